// Where the views are: moving them, marking a place, and keeping the address in step.
// An address ends in #ranges or #ranges;marked, each as the search box reads it.

import { pairText } from "./genome.js";
import { boxPath, debounce, layer, svgElement, tracks } from "./maps.js";
import { ask, data } from "./server.js";

// Without an animation, HiGlass neither repaints nor moves linked views.
const ZOOM_MS = 300;
const SETTLE_MS = 200;
const MARGIN_PX = 4;

const box = document.forms.search.elements.text;
const said = document.getElementById("said");
let marked = null;

// The last map shows the calls.
const mainMap = () => tracks("heatmap").at(-1);
const middle = ([from, to]) => (from + to) / 2;
const around = (centre, width) => [centre - width / 2, centre + width / 2];
const encode = (text) =>
  encodeURIComponent(text.replace(" & ", "&")).replace(/%3A|%2C|%26/g, decodeURIComponent);

// The square in the middle of the map, which every layout and window can show whole.
export function viewText() {
  const { object, isBand } = mainMap();
  const ranges = [object.xScale().domain(), (isBand ? object.xScale() : object.yScale()).domain()];
  const side = Math.min(...ranges.map(([from, to]) => to - from));
  const step = 10 ** Math.max(Math.floor(Math.log10(side / 500)), 0);
  return pairText(...ranges.map((range) => around(middle(range), side)), step);
}

function hash(view) {
  return `#${encode(view)}${marked ? `;${encode(pairText(marked.x, marked.y))}` : ""}`;
}

// The ranges that show all of x and y in this layout. HiGlass itself fits only x.
function fitted([x, y], focus) {
  const { object, isBand } = mainMap();
  const aspect = object.dimensions[0] / object.dimensions[1];
  if (!isBand) return [around(middle(x), Math.max(x[1] - x[0], (y[1] - y[0]) * aspect)), y];
  // In a band, a pixel lies above the middle of its anchors, at half of their distance.
  const distance = focus ? focus.x[1] - focus.y[0] : Math.abs(middle(x) - middle(y));
  const width = Math.max(x[1] - x[0], y[1] - y[0], 0.65 * distance * aspect);
  const range = around(middle([middle(x), middle(y)]), width);
  return [range, range];
}

function show(place) {
  if (place.marked) marked = place;
  // A marked place that lies in the window must stay in view, whatever the layout.
  const holds = (range, own) => range[0] <= middle(own) && middle(own) <= range[1];
  const inView = marked && holds(place.window[0], marked.x) && holds(place.window[1], marked.y);
  const [x, y] = fitted(place.window, inView && marked);
  window.higlass.zoomTo(mainMap().view, ...x, ...y, ZOOM_MS);
  window.higlass.getComponent().animate();
  said.value = place.note ?? "";
}

// A new step in the browser's history.
export function goTo(place) {
  followView.cancel();
  history.replaceState(null, "", hash(viewText()));
  marked = place.marked ? place : null;
  const address = hash(pairText(...place.window));
  if (place.resolution && place.resolution !== data.resolution) {
    const query = new URLSearchParams(location.search);
    query.set("resolution", place.resolution);
    return location.assign(`?${query}${address}`);
  }
  show(place);
  history.pushState(null, "", address);
}

const followView = debounce(() => {
  if (document.activeElement !== box) box.value = viewText();
  history.replaceState(null, "", hash(viewText()));
}, SETTLE_MS);

async function followAddress() {
  followView.cancel();
  try {
    const [view, mark] = location.hash.slice(1).split(";").map(decodeURIComponent);
    const find = (text, options) => text && ask("find", { text, ...options });
    const [place, spot] = await Promise.all([find(view, { exact: 1 }), find(mark, { mark: 1 })]);
    marked = spot || null;
    if (place || spot) show(place || spot);
    else followView();
  } catch (error) {
    said.value = error.message;
  }
}

function drawMarker() {
  const layers = (marked ? tracks("heatmap") : []).map((track) => {
    const scale = track.object.xScale();
    const margin = scale.invert(MARGIN_PX) - scale.invert(0);
    const d = boxPath(track, ...[marked.x, marked.y].map(([a, b]) => [a - margin, b + margin]));
    const line = (stroke, width) =>
      svgElement("path", { d, stroke, "stroke-width": width, fill: "none" });
    return layer(track, line("#fff", 3.5), line("#000", 1.5));
  });
  document.getElementById("marks").replaceChildren(...layers);
}

export const currentHash = () => hash(viewText());

export function connectPlace() {
  window.higlass.on("location", followView, mainMap().view);
  window.higlass.getComponent().pixiRenderer.on("postrender", drawMarker);
  window.addEventListener("popstate", followAddress);
  box.addEventListener("focus", () => box.select());
  document.forms.search.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (!box.value.trim()) return;
    try {
      goTo(await ask("find", { text: box.value }));
      box.blur();
    } catch (error) {
      said.value = error.message;
    }
  });
  document.getElementById("copy").addEventListener("click", async () => {
    await navigator.clipboard.writeText(location.href);
    said.value = "The link is copied. It opens this view for as long as this viewer runs.";
  });
  return followAddress();
}
