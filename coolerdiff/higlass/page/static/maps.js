// HiGlass' tracks: finding them, and mending what they say and draw.

import { chromosomeAt, holds, lengthText, rangeText } from "./genome.js";

const TILE_CELLS = 256;
const SCALE_MS = 100;
const FLUSH_MS = 1000;
const WATCH_MS = 400;
const TICK_PX = 110;

// The tracks whose type ends in `kind`, each with its view, its uid and its object.
export function tracks(kind) {
  return Object.values(window.higlass.getComponent().state.views).flatMap((view) =>
    Object.values(view.tracks)
      .flat()
      .flatMap((track) => track.contents ?? [track])
      .filter((track) => track.type.endsWith(kind))
      .map(({ uid, type }) => ({
        view: view.uid,
        uid,
        isBand: type.startsWith("linear"),
        object: window.higlass.getComponent().getTrackObject(view.uid, uid),
      })),
  );
}

// Where a point of the map is drawn, from its track's corner. A band shows the upper triangle.
export function project({ object, isBand }, x, y) {
  const scale = object.xScale();
  if (!isBand) return [scale(x), object.yScale()(y)];
  return [scale((x + y) / 2), object.dimensions[1] - (scale(x) - scale(y)) / 2];
}

export function svgElement(name, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

// Shapes in a track's own coordinates, cut off at its edges.
export function layer({ object }, ...shapes) {
  const [[x, y], [width, height]] = [object.position, object.dimensions];
  return svgElement("svg", { x, y, width, height }, ...shapes);
}

export function boxPath(track, [x0, x1], [y0, y1]) {
  const corners = [[x0, y0], [x1, y0], [x1, y1], [x0, y1]];
  return `M${corners.map(([x, y]) => project(track, x, y)).join("L")}Z`;
}

const cellSize = (map) => map.tilesetInfo.resolutions[map.calculateZoomLevel()];
const binSize = (map) => Math.max(cellSize(map), map.tilesetInfo.bin_size);

function binAt(position, size) {
  const own = chromosomeAt(position);
  const start = own.first + Math.floor((position - own.first) / size) * size;
  return [start, Math.min(start + size, own.first + own.size)];
}

// Tiles hold the upper triangle. This is undefined while the tile is on its way.
function valueAt(map, x, y) {
  const cells = [Math.min(x, y), Math.max(x, y)].map((at) => Math.floor(at / cellSize(map)));
  const wanted = String(cells.map((cell) => Math.floor(cell / TILE_CELLS)));
  const tile = map.visibleAndFetchedTiles().find((own) => `${own.tileData.tilePos}` === wanted);
  return tile?.tileData.dense?.[(cells[1] % TILE_CELLS) * TILE_CELLS + (cells[0] % TILE_CELLS)];
}

function tooltip(map, isBand, left, top) {
  let [x, y] = [map.xScale().invert(left), map.yScale().invert(top)];
  if (isBand) {
    const height = map.dimensions[1] - top;
    [x, y] = [left + height, left - height].map(map.xScale().invert);
  }
  if (!holds(x) || !holds(y)) return "";
  const apart = chromosomeAt(x) !== chromosomeAt(y);
  const size = (apart && map.tilesetInfo.trans_bin_size) || binSize(map);
  const bins = [binAt(x, size), binAt(y, size)];
  const middles = bins.map(([start, end]) => (start + end - 1) / 2);
  const value = valueAt(map, ...middles) ?? valueAt(map, x, y);
  if (value === undefined) return "";
  let said = Number.isNaN(value) ? "masked" : `contacts: ${+value.toPrecision(3)}`;
  if (map.options.heatmapValueScaling === "linear") {
    said = Number.isNaN(value) ? "not tested" : `${map.options.name}: ${value.toFixed(3)}`;
  }
  const box = document.createElement("div");
  box.innerText = [...bins.map((bin) => rangeText(bin)), said].join("\n");
  return box.innerHTML;
}

// HiGlass' lock of colour scales misses tiles that arrive late.
function shareScale(maps) {
  const drawn = maps.filter(({ object }) => object.visibleAndFetchedTiles().length);
  const low = Math.min(...drawn.map(({ object }) => object.minVisibleValue(true) ?? Infinity));
  const high = Math.max(...drawn.map(({ object }) => object.maxVisibleValue(true) ?? 0));
  if (!(low > 0 && low < high && high < Infinity)) return;
  for (const { view, uid, object } of maps) {
    if (object.fixedValueScaleMin === low && object.fixedValueScaleMax === high) continue;
    window.higlass.setTrackValueScaleLimits(view, uid, low, high);
  }
}

export function debounce(action, ms) {
  let timer;
  const cancel = () => clearTimeout(timer);
  return Object.assign(() => (cancel(), (timer = setTimeout(action, ms))), { cancel });
}

// HiGlass rounds neighbouring ticks to one label, and cuts off those at the ends.
function mendAxis(axis) {
  const drawTicks = axis.drawTicks.bind(axis);
  Object.assign(axis, { tickWidth: TICK_PX, formatTick: lengthText });
  axis.drawTicks = (chromosome) => {
    const n = drawTicks(chromosome);
    for (const text of axis.tickTexts[chromosome.chr]) {
      text.visible = Math.min(text.x, axis.dimensions[0] - text.x) >= text.width / 2;
    }
    return n;
  };
}

// HiGlass leaves a tile that has not come as grey as an untested one, so a map says that it loads.
// Under slow repaints it can also miss the last move, so a map that is behind is asked again.
function watchLoading(maps) {
  let before = 0;
  setInterval(() => {
    const behind = maps.filter(({ object }) => {
      object.calculateVisibleTiles();
      return !object.areAllVisibleTilesLoaded();
    });
    for (const { object } of behind) object.refreshTiles();
    if (behind.length < before) window.higlass.getComponent().animate();
    before = behind.length;
    const veil = () => [
      svgElement("rect", { width: "100%", height: "100%", fill: "#fff", opacity: 0.6 }),
      svgElement("text", { x: "50%", y: "50%", "text-anchor": "middle" }, "Loading…"),
    ];
    document.getElementById("loading").replaceChildren(...behind.map((map) => layer(map, ...veil())));
  }, WATCH_MS);
}

export function mendMaps() {
  const maps = tracks("heatmap").filter(({ object }) => object.tilesetInfo.bin_size);
  for (const { object, isBand } of maps) {
    object.getMouseOverHtml = (left, top) => tooltip(object, isBand, left, top);
    object.getName = () => `${object.options.name} · ${lengthText(binSize(object))}`;
    object.drawLabel();
  }
  for (const { object } of tracks("chromosome-labels")) {
    mendAxis(object.originalTrack ?? object);
    object.draw();
  }
  // HiGlass misplaces the white box behind a gene's name, so that it covers the name before.
  for (const { object } of tracks("gene-annotations")) object.renderTextBg = () => {};
  // HiGlass' queue of tile requests strands one that comes between its two timers, and the map then
  // stays grey until the next move. An empty request sends it off.
  const { _tileSource: queue, dataConfig } = maps[0].object.dataFetcher;
  setInterval(() => queue.fetchTiles({ id: "none", server: dataConfig.server, tileIds: [] }), FLUSH_MS);
  watchLoading(maps);
  const locked = maps.filter(
    ({ view, uid, object }) =>
      window.higlass.getComponent().isValueScaleLocked(view, uid) &&
      !("valueScaleMax" in object.options),
  );
  const share = debounce(() => shareScale(locked), SCALE_MS);
  for (const { object } of locked) object.on("dataChanged", share);
  window.higlass.on("location", share, maps.at(-1).view);
  share();

  document.getElementById("outlines").addEventListener("change", ({ target }) => {
    for (const { object } of tracks("rectangle-domains")) object.pBase.visible = target.checked;
    window.higlass.getComponent().animate();
  });
}
