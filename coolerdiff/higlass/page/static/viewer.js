// Starts HiGlass and connects the list of regions. `window.higlass` is HiGlass' API.
"use strict";

// Without an animation, HiGlass neither repaints nor moves linked views.
const ZOOM_MS = 300;
const VIEW_FRAME_PX = 60;
const element = document.getElementById("higlass");
const data = JSON.parse(document.getElementById("data").textContent);

function viewconf() {
  // Relative, so that the page also works behind a proxy's prefix.
  const api = new URL(`${data.resolution}/api/v1`, location.href).href;
  const conf = JSON.parse(JSON.stringify(data.viewconf), (key, value) =>
    value === "/api/v1" ? api : value,
  );
  const at = location.hash.slice(1).split(",").map(Number);
  if (at.length === 4 && at.every(Number.isFinite)) {
    for (const view of conf.views) {
      view.initialXDomain = at.slice(0, 2);
      view.initialYDomain = at.slice(2);
    }
  }
  conf.views.filter((view) => !view.tracks.center?.length).forEach(stretchBands);
  return conf;
}

// HiGlass fits a square map to the window, but not the rotated ones.
function stretchBands(view) {
  const tracks = view.tracks.top ?? [];
  const bands = tracks.filter((track) => (track.contents?.[0] ?? track).type === "linear-heatmap");
  const used = tracks.reduce((sum, track) => sum + track.height, VIEW_FRAME_PX);
  const extra = Math.floor((element.clientHeight - used) / bands.length);
  for (const band of bands) band.height = Math.max(band.height + extra, 60);
}

// The view on the right shows the calls.
const lastView = () => window.higlass.getViewConfig().views.at(-1);

function squareMap() {
  const view = lastView();
  const map = view.tracks.center?.[0];
  return map && window.higlass.getTrackObject(view.uid, (map.contents?.[0] ?? map).uid);
}

function goTo([[x0, x1], [y0, y1]]) {
  // HiGlass fits only the x range, so a wide map needs a wider one to show all of y.
  const [width, height] = squareMap()?.dimensions ?? [0, 1];
  const margin = Math.max(0, ((y1 - y0) * width) / height - (x1 - x0)) / 2;
  window.higlass.zoomTo(lastView().uid, x0 - margin, x1 + margin, y0, y1, ZOOM_MS);
}

function mark(place) {
  const track = squareMap();
  if (!track) return;
  const [left, right] = place.x.map(track.xScale());
  const [top, bottom] = place.y.map(track.yScale());
  const marker = element.appendChild(document.createElement("div"));
  marker.className = "marker";
  Object.assign(marker.style, {
    left: `${track.position[0] + left}px`,
    top: `${track.position[1] + top}px`,
    width: `${right - left}px`,
    height: `${bottom - top}px`,
  });
  marker.animate({ opacity: [1, 1, 0] }, 1800).finished.then(() => marker.remove());
}

function connectPlaces() {
  const buttons = document.querySelectorAll("#places button");
  buttons.forEach((button, index) =>
    button.addEventListener("click", () => {
      const place = data.places[index];
      buttons.forEach((other) => other.removeAttribute("aria-current"));
      button.setAttribute("aria-current", "true");
      goTo(place.window);
      setTimeout(() => button.hasAttribute("aria-current") && mark(place), ZOOM_MS + 150);
    }),
  );
}

function connectChoices() {
  const form = document.getElementById("choices");
  form?.addEventListener("change", () => {
    const view = lastView();
    const { xDomain, yDomain } = window.higlass.getLocation(view.uid);
    // A band has no y axis; a square map then opens on the diagonal.
    const at = [...xDomain, ...(view.tracks.center?.length ? yDomain : xDomain)].map(Math.round);
    location.assign(`?${new URLSearchParams(new FormData(form))}#${at}`);
  });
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
  window.higlass = await hglib.viewer(element, viewconf(), { bounded: true });
  connectPlaces();
  connectChoices();
}

start();
