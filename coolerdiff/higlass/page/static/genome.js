// Positions on HiGlass' genome-wide axis, as people write them.

import { data } from "./server.js";

let length = 0;
const chromosomes = data.chromosomes.map(([name, size]) => {
  length += size;
  return { name, size, first: length - size };
});

export const chromosomeAt = (position) =>
  chromosomes.findLast((own) => own.first <= position) ?? chromosomes[0];

export const holds = (position) => position >= 0 && position < length;

export const thousands = (number) => number.toLocaleString("en-US");

export function lengthText(bp) {
  const [unit, name] = bp >= 1e6 ? [1e6, "Mb"] : bp >= 1e3 ? [1e3, "kb"] : [1, "bp"];
  return `${bp / unit} ${name}`;
}

// The ends are rounded to a multiple of `step` within their chromosomes.
export function rangeText([from, to], step = 1) {
  const slack = Math.min(step, to - from) / 2;
  const [first, last] = [chromosomeAt(from + slack), chromosomeAt(to - slack)];
  const within = (own, at) =>
    Math.min(Math.max(Math.round((at - own.first) / step) * step, 0), own.size);
  const [start, end] = [within(first, from), within(last, to)];
  if (first === last && start >= end) return first.name;
  const other = first === last ? "" : `${last.name}:`;
  return `${first.name}:${thousands(start)}-${other}${thousands(end)}`;
}

export const pairText = (x, y, step) =>
  [...new Set([x, y].map((range) => rangeText(range, step)))].join(" & ");
