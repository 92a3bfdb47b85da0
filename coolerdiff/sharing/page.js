// The search, the rows of the tables, and the mouse.

const LISTED = 12;
const element = (id) => document.getElementById(id);
const made = (tag, properties, ...children) => {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
};
const [index, genes, tables] = await Promise.all(
  ["index", "genes", "tables"].map(async (name) => (await unpacked(element(`${name}-data`).textContent)).json()));
const maps = new Maps(element("maps"), index, genes, tables.find((own) => own.name === "loops"));
const thousands = (n) => n.toLocaleString("en-US");
const placeName = (chrom, start, end) => `${index.chroms[chrom]?.[0] ?? "?"}:${thousands(start)}-${thousands(end)}`;
const symbols = genes.gene.map((name) => name.toLowerCase());

/** The place that a text names, if any: a gene's symbol or id, a chromosome, a position or a range. */
function find(text) {
  const lower = text.toLowerCase(), bare = (name) => name.toLowerCase().replace(/^chr/, "");
  const isId = (id) => id && [id, id.replace(/\.\d+$/, "")].some((own) => own.toLowerCase() === lower);
  const gene = [genes.gene.indexOf(text), symbols.indexOf(lower), genes.gene_id.findIndex(isId)].find((k) => k >= 0);
  const [, name, first, last] = text.match(/^(.+):\s*([\d,.]+\s*[km]?)b?(?:\s*[-–]\s*([\d,.]+\s*[km]?)b?)?$/i) ?? [0, text];
  const chrom = index.chroms.findIndex(([own]) => bare(own) === bare(name));
  if (gene !== undefined && chrom < 0) {
    return { gene, name: genes.gene[gene], chrom: genes.chrom[gene], start: genes.start[gene], end: genes.end[gene] };
  }
  const bp = (own) => Math.round(parseFloat(own.replaceAll(",", "")) * ({ k: 1e3, m: 1e6 }[own.trim().at(-1).toLowerCase()] ?? 1));
  const length = index.chroms[chrom]?.[1], start = first ? bp(first) : 0;
  const end = Math.min(last ? bp(last) : first ? start + 1 : length, length);
  return start < end ? { chrom, start, end } : undefined;
}

function rowPlace(table, k) {
  const [chrom, start, end, chrom2, start2, end2] = table.places.map((own) => own[k]);
  if (chrom2 !== chrom) return { chrom, start, end };
  return { chrom, start: Math.min(start, start2), end: Math.max(end, end2), pair: [start, end, start2, end2] };
}

function row(table, k) {
  const ends = [0, 3].filter((n) => table.places[n]).map((n) => placeName(...table.places.slice(n, n + 3).map((own) => own[k])));
  const go = made("button", { textContent: ends.join(" with "), disabled: table.places[0][k] < 0 });
  go.onclick = () => { maps.show(rowPlace(table, k)); element("search").scrollIntoView(); };
  const cells = table.columns.map((column, n) => {
    const value = column[k], tiny = typeof value === "number" && value !== 0 && Math.abs(value) < 0.001;
    const cell = made("td", { textContent: tiny ? value.toExponential(1) : Number.isInteger(value) ? thousands(value) : value ?? "" });
    cell.dataset.heading = table.headings[n];
    return cell;
  });
  const quiet = ["none", "untested"].includes(table.columns[table.change]?.[k]);
  return made("tr", { className: quiet ? "quiet" : "" }, made("td", {}, go), ...cells);
}

/** A table's rows with an end in the place, those that changed first. */
function listing(table, place) {
  const touches = (k, n) => table.places[n]?.[k] === place.chrom && table.places[n + 1][k] < place.end && table.places[n + 2][k] > place.start;
  const found = [...table.places[0].keys()].filter((k) => touches(k, 0) || touches(k, 3));
  const held = table.places[0].length, body = made("tbody", {}), more = made("button", {});
  const cut = held < table.total ? ` This file has the ${thousands(held)} strongest of its ${thousands(table.total)} rows.` : "";
  if (!found.length) return made("p", { className: "note", textContent: `${table.title}: no row here.${cut}` });
  more.onclick = () => {
    const n = body.children.length;
    body.append(...found.slice(n, n ? n + 200 : LISTED).map((k) => row(table, k)));
    Object.assign(more, { hidden: body.children.length === found.length, textContent: `Show more of the ${thousands(found.length)}` });
  };
  more.onclick();
  const head = made("thead", {}, made("tr", {}, ...["Place", ...table.headings].map((textContent) => made("th", { textContent }))));
  return made("section", { id: `rows-${table.name}` }, made("h3", { textContent: table.title }),
    made("div", { className: "scroll" }, made("table", { className: "several" }, head, body)), more,
    made("p", { className: "note", textContent: cut }));
}

function open(place) {
  const where = placeName(place.chrom, place.start, place.end);
  element("said").textContent = place.name ? `${place.name} lies at ${where}. Its rows are below the picture.` : `The rows of ${where} are below the picture.`;
  maps.show(place);
  const parts = tables.map((table) => listing(table, place));
  element("rows").replaceChildren(...parts.sort((a, b) => (a.tagName === "P") - (b.tagName === "P")));
}

element("search").onsubmit = (event) => {
  event.preventDefault();
  const text = element("query").value.trim(), place = find(text);
  if (place) open(place);
  else element("said").textContent = `There is no ${genes.gene.length ? "gene or " : ""}place “${text}”. A place looks like ${index.chroms[0][0]}:100k-200k.`;
};
element("query").oninput = ({ target }) => {
  const typed = target.value.trim().toLowerCase();
  const names = typed.length < 2 ? [] : genes.gene.filter((_, k) => symbols[k].startsWith(typed)).slice(0, 20);
  element("names").replaceChildren(...names.map((value) => made("option", { value })));
};
const places = index.places.map(([, chrom, start, end]) => ({ chrom, start, end }));
element("places").append(...index.places.map(([textContent], value) => made("option", { textContent, value })));
element("places").onchange = ({ target }) => target.value && open(places[target.value]);
element("in").onclick = () => maps.zoom(0.5);
element("out").onclick = () => maps.zoom(2);

const canvas = element("maps");
canvas.ondblclick = (event) => maps.zoom(0.5, event.offsetX / canvas.clientWidth);
canvas.onwheel = (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  maps.zoom(2 ** Math.max(Math.min(event.deltaY / 200, 1), -1), event.offsetX / canvas.clientWidth);
};
canvas.onpointerdown = (down) => {
  const { chrom, start, end } = maps.view;
  canvas.setPointerCapture(down.pointerId);
  canvas.onpointermove = (event) => maps.move(chrom, start - (event.clientX - down.clientX) / canvas.clientWidth * (end - start), end - start);
};
canvas.onpointerup = canvas.onpointercancel = () => { canvas.onpointermove = null; };
addEventListener("resize", () => maps.draw());
open(places[0] ?? { chrom: 0, start: 0, end: index.chroms[0][1] });
