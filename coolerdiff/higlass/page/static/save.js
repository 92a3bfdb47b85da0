// Saving the views as a picture that can stand alone.

import { boxPath, layer, svgElement, tracks } from "./maps.js";
import { viewText } from "./place.js";

const LINE_PX = 18;
// The first and the last label of an axis reach beyond its map.
const MARGIN_PX = 40;
const PNG_SCALE = 2;
const FONT = { "font-family": "Arial, sans-serif", "font-size": 12, fill: "#202124" };

// HiGlass exports outlines in grey, and those of a band not at all.
function outlines(track) {
  const { options } = track.object;
  const scale = track.object.xScale();
  const flipped = track.isBand || options.flipDiagonal === "yes";
  const edges = track.object
    .visibleAndFetchedTiles()
    .flatMap((tile) => (Array.isArray(tile.tileData) ? tile.tileData : []))
    .map(({ xStart, xEnd, yStart, yEnd }) => [[xStart, xEnd], [yStart, yEnd]])
    .filter((ranges) => ranges.some(([a, b]) => scale(b) - scale(a) > (options.rectangleMinSize ?? 0)));
  const d = edges.map((ranges) => boxPath(track, ...(flipped ? ranges.reverse() : ranges))).join("");
  const stroke = options.rectangleDomainStrokeColor;
  return layer(track, svgElement("path", { d, stroke, fill: "none" }));
}

function views() {
  const calls = tracks("rectangle-domains");
  const nothing = () => [document.createElement("g")];
  for (const { object } of calls) object.exportSVG = nothing;
  const stock = new DOMParser().parseFromString(window.higlass.exportAsSvg(), "image/svg+xml");
  const shown = calls.filter(({ object }) => object.pBase.visible);
  const marks = document.getElementById("marks").cloneNode(true);
  return [...stock.documentElement.children, ...shown.map(outlines), ...marks.children];
}

const ruler = new OffscreenCanvas(1, 1).getContext("2d");

function textWidth(text, font) {
  ruler.font = `${font["font-weight"] ?? ""} ${font["font-size"]}px ${font["font-family"]}`;
  return ruler.measureText(text).width;
}

// Lines that fit the width, broken at a space where there is one.
function wrapped(text, font, width) {
  let end = text.length;
  while (end > 1 && textWidth(text.slice(0, end), font) > width) end--;
  if (end === text.length) return [text];
  if (text.lastIndexOf(" ", end) > 0) end = text.lastIndexOf(" ", end);
  return [text.slice(0, end), ...wrapped(text.slice(end).trim(), font, width)];
}

// Its shapes, and its height.
function legend(width) {
  let [x, y] = [0, 0];
  const shapes = [...document.querySelectorAll("footer .key")].flatMap((key) => {
    const text = key.textContent.trim(), marks = [...key.querySelectorAll("i")];
    const own = 16 * marks.length + textWidth(text, FONT);
    if (x && x + own > width) [x, y] = [0, y + LINE_PX];
    const swatches = marks.map((mark, k) => {
      const { borderColor, backgroundColor } = getComputedStyle(mark);
      const look = mark.matches(".outline") ? { fill: "none", stroke: borderColor } : { fill: backgroundColor };
      return svgElement("rect", { x: x + 16 * k, y: y - 10, width: 11, height: 11, ...look });
    });
    const label = svgElement("text", { x: x + 16 * marks.length, y, ...FONT }, text);
    x += own + LINE_PX;
    return [...swatches, label];
  });
  return [shapes, y];
}

function picture() {
  const frame = document.getElementById("frame");
  let top = 0;
  const heading = [...document.querySelectorAll("h1, #top p")].flatMap(({ textContent }, k) => {
    const font = k ? FONT : { ...FONT, "font-size": 15, "font-weight": "bold" };
    const lines = wrapped(textContent, font, frame.clientWidth);
    return lines.map((line) => svgElement("text", { y: (top += LINE_PX), ...font }, line));
  });
  top += LINE_PX;
  const bottom = top + frame.clientHeight + LINE_PX, [keys, keysHeight] = legend(frame.clientWidth);
  const group = (y, parts) => svgElement("g", { transform: `translate(${MARGIN_PX},${y})` }, ...parts);
  const size = { width: frame.clientWidth + 2 * MARGIN_PX, height: bottom + keysHeight + LINE_PX };
  return svgElement(
    "svg",
    size,
    svgElement("rect", { ...size, fill: "#fff" }),
    group(0, heading),
    group(top, views()),
    group(bottom, keys),
  );
}

async function asPng(url) {
  const image = Object.assign(new Image(), { src: url });
  await image.decode();
  const canvas = new OffscreenCanvas(PNG_SCALE * image.width, PNG_SCALE * image.height);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return URL.createObjectURL(await canvas.convertToBlob());
}

async function save(format) {
  const text = new XMLSerializer().serializeToString(picture());
  const url = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
  const href = format === "png" ? await asPng(url) : url;
  const words = `${document.querySelector("h1").textContent.slice(0, 80)} ${viewText().replaceAll(",", "")}`;
  const download = `${words.replace(/[^\p{L}\p{N}-]+/gu, "_")}.${format}`;
  Object.assign(document.createElement("a"), { href, download }).click();
}

export function connectSaving() {
  for (const button of document.querySelectorAll("[data-save]")) {
    button.addEventListener("click", () => save(button.dataset.save));
  }
}
