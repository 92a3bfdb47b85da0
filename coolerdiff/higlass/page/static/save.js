// Saving the views as a picture that can stand alone.

import { boxPath, layer, svgElement, tracks } from "./maps.js";

const LINE_PX = 18;
const MARGIN_PX = 12;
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

function legend() {
  let x = 0;
  return [...document.querySelectorAll("footer .key")].flatMap((key) => {
    const style = getComputedStyle(key.querySelector("i"));
    const look = key.querySelector(".call")
      ? { fill: "none", stroke: style.borderColor }
      : { fill: style.backgroundColor };
    const swatch = svgElement("rect", { x, y: -10, width: 11, height: 11, ...look });
    const text = svgElement("text", { x: x + 16, ...FONT }, key.textContent.trim());
    x += key.offsetWidth + 2 * MARGIN_PX;
    return [swatch, text];
  });
}

function picture() {
  const frame = document.getElementById("frame");
  const lines = [...document.querySelectorAll("h1, #top p")].map((own) => own.textContent);
  const heading = lines.map((line, k) => {
    const weight = k ? {} : { "font-size": 15, "font-weight": "bold" };
    return svgElement("text", { y: LINE_PX * (k + 1), ...FONT, ...weight }, line);
  });
  const top = LINE_PX * lines.length + MARGIN_PX;
  const bottom = top + frame.clientHeight + LINE_PX;
  const group = (y, parts) => svgElement("g", { transform: `translate(${MARGIN_PX},${y})` }, ...parts);
  const size = { width: frame.clientWidth + 2 * MARGIN_PX, height: bottom + MARGIN_PX };
  return svgElement(
    "svg",
    size,
    svgElement("rect", { ...size, fill: "#fff" }),
    group(0, heading),
    group(top, views()),
    group(bottom, legend()),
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
  Object.assign(document.createElement("a"), { href, download: `coolerdiff.${format}` }).click();
}

export function connectSaving() {
  for (const button of document.querySelectorAll("[data-save]")) {
    button.addEventListener("click", () => save(button.dataset.save));
  }
}
