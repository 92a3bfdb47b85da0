// Starts HiGlass and connects the page's controls. `window.higlass` is HiGlass' API.

import { connectList } from "./list.js";
import { mendMaps, tracks } from "./maps.js";
import { connectPlace, currentHash } from "./place.js";
import { connectSaving } from "./save.js";
import { data, root, watchConnection } from "./server.js";

const VIEW_FRAME_PX = 40;
const LOWEST_BAND_PX = 90;
const LOWEST_MAP_PX = 280;
const frame = document.getElementById("frame");

function viewconf() {
  const conf = JSON.parse(JSON.stringify(data.viewconf), (key, value) =>
    value === "/api/v1" ? `${root}api/v1` : value,
  );
  conf.views.forEach(fitHeight);
  // The page has its own search box and exports, for all views together.
  return { ...conf, hideHeader: true };
}

// HiGlass fits a square map to the window, but not the rotated ones.
function fitHeight(view) {
  const top = view.tracks.top ?? [];
  const bands = top.filter((track) => (track.contents?.[0] ?? track).type === "linear-heatmap");
  const others = top.filter((track) => !bands.includes(track));
  const used = others.reduce((sum, track) => sum + (track.height ?? 0), VIEW_FRAME_PX);
  frame.style.minHeight = `${used + (bands.length * LOWEST_BAND_PX || LOWEST_MAP_PX)}px`;
  for (const band of bands) band.height = Math.floor((frame.clientHeight - used) / bands.length);
}

function connectChoices() {
  const form = document.getElementById("choices");
  form?.addEventListener("change", () => {
    const query = new URLSearchParams(location.search);
    for (const name of ["resolution", "layout", "level"]) query.delete(name);
    for (const [name, value] of new FormData(form)) query.append(name, value);
    location.assign(`?${query}${currentHash()}`);
  });
  // Back may bring this page out of the browser's cache, with the choice that left it.
  window.addEventListener("pageshow", () => form?.reset());
}

async function start() {
  const waiting = document.getElementById("waiting");
  if (!(window.React && window.ReactDOM && window.PIXI && window.hglib?.viewer)) {
    waiting.querySelector("h2").textContent = "HiGlass did not load";
    return;
  }
  waiting.hidden = true;
  PIXI.utils.skipHello();
  if (!PIXI.utils.isWebGLSupported()) {
    document.getElementById("no-webgl").hidden = false;
    return;
  }
  watchConnection();
  const element = document.getElementById("higlass");
  window.higlass = await hglib.viewer(element, viewconf(), { bounded: true });
  const isReady = ({ object }) => object?.tilesetInfo && object.dimensions[1] > 1;
  while (!tracks("heatmap").every(isReady)) await new Promise((done) => setTimeout(done, 50));
  mendMaps();
  connectChoices();
  connectSaving();
  connectList();
  await connectPlace();
  document.body.dataset.ready = true;
}

start();
