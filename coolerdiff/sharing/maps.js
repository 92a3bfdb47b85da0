// The picture: maps as triangles, above the loops, tracks and genes of one range.

const INK = "#1f2933", SOFT = "#52606d", MUTED = "#9aa5b1";
const SIDES = ["#009e73", "#e69f00"], CALLS = { gained: "#c5302c", lost: "#2166ac", differs: "#7b3294" };
const TRACK = 54, LANE = 22, LANES = 4;

async function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

function formatBp(bp) {
  const [unit, name] = bp >= 1e6 ? [1e6, "Mb"] : bp >= 1e3 ? [1e3, "kb"] : [1, "bp"];
  return `${+(bp / unit).toPrecision(7)} ${name}`;
}

class Maps {
  constructor(canvas, index, genes, loops) {
    Object.assign(this, { canvas, index, genes, loops, images: new Map() });
    this.sizes = Object.keys(index.panels).map(Number).sort((a, b) => a - b);
    this.context = canvas.getContext("2d");
  }

  /** The tiles of one bin size that a range touches, with undefined for those not in the file. */
  tiles(size, { chrom, start, end }) {
    const span = size * this.index.width, found = [];
    const last = Math.min(end, this.index.chroms[chrom][1]);
    for (let k = Math.max(Math.floor(start / span), 0); k * span < last; k++) {
      found.push({ start: k * span, end: (k + 1) * span, tile: this.index.tiles[`${size} ${chrom} ${k}`] });
    }
    return found;
  }

  /** The finest bins that hold the middle of a range and fill its height, or else the coarsest. */
  sizeFor(range) {
    const middle = (range.start + range.end) / 2, point = { ...range, start: middle, end: middle + 1 };
    const held = this.sizes.filter((size) => this.tiles(size, point)[0]?.tile);
    const inView = this.sizes.filter((size) => this.tiles(size, range).some((own) => own.tile));
    const choices = held.length ? held : inView;
    return choices.find((size) => range.end - range.start <= 3 * this.index.reach * size) ?? choices.at(-1);
  }

  show(place) {
    const size = this.sizeFor({ ...place, start: 2 * place.start - place.end, end: 2 * place.end - place.start })
      ?? this.sizes[0] ?? 1e4;
    const width = Math.max(this.index.view * size, 3 * (place.end - place.start));
    this.place = place;
    this.move(place.chrom, (place.start + place.end - width) / 2, width);
  }

  move(chrom, start, width) {
    const length = this.index.chroms[chrom][1];
    width = Math.min(Math.max(width, 20 * (this.sizes[0] ?? 1e3)), length);
    start = Math.min(Math.max(start, 0), length - width);
    this.view = { chrom, start, end: start + width };
    this.draw();
  }

  zoom(factor, share = 0.5) {
    const { chrom, start, end } = this.view;
    this.move(chrom, start + share * (end - start) * (1 - factor), (end - start) * factor);
  }

  /** A tile's maps. A pixel is two dots wide, so that odd diagonals lie half a bin to the right. */
  async paint(tile, panels) {
    this.images.set(tile, []);
    const { width, reach } = this.index;
    const shades = new Uint8Array(await (await unpacked(tile.maps)).arrayBuffer());
    this.images.set(tile, panels.map((panel, p) => {
      const colours = panel.colours.map((hex) => [1, 3, 5].map((k) => parseInt(hex.substr(k, 2), 16)).concat(255));
      const image = new ImageData(2 * width + 1, reach);
      for (let d = 0; d < reach; d++) {
        for (let k = 0; k < 2 * width; k++) {
          const shade = shades[(p * reach + d) * width + (k >> 1)];
          image.data.set(colours[shade], 4 * ((reach - 1 - d) * image.width + k + (d & 1)));
        }
      }
      const canvas = Object.assign(document.createElement("canvas"), { width: image.width, height: reach });
      canvas.getContext("2d").putImageData(image, 0, 0);
      return canvas;
    }));
    this.draw();
  }

  draw() {
    const { canvas, context, view, index } = this, width = canvas.clientWidth;
    const size = this.sizeFor(view), tiles = size ? this.tiles(size, view) : [];
    const rows = (index.panels[size] ?? []).map((panel, k) => [
      panel.title, Math.round(width / 6), (height) => this.map(size, tiles, k, height)]);
    if (!size) rows.push(["The maps of this place are not in this file. Its sender can add them.", 0, () => {}]);
    if (this.loops) rows.push(["Loops: gained in red, lost in blue", TRACK, (height) => this.arcs(height)]);
    if (size) rows.push(...index.tracks.map((title, k) => [title, TRACK, (height) => this.track(size, tiles, k, height)]));
    if (this.genes.gene.length) rows.push(["Genes", LANE * LANES, () => this.geneLanes()]);
    const head = width < 700 ? 36 : 20; // On a phone, the key has a line of its own.
    const heights = rows.map(([, height]) => head + height + 6), whole = heights.reduce((a, b) => a + b, 24);
    Object.assign(canvas, { width: width * devicePixelRatio, height: whole * devicePixelRatio });
    Object.assign(canvas.dataset, { size: size ?? "", start: Math.round(view.start), end: Math.round(view.end) });
    context.scale(devicePixelRatio, devicePixelRatio);
    context.imageSmoothingEnabled = false;
    this.width = width;
    this.box(0, 0, width, whole, "white");
    if (this.place.chrom === view.chrom) {
      const left = this.x(this.place.start);
      this.box(left, 0, Math.max(this.x(this.place.end) - left, 2), whole, "#f0f2f5");
    }
    this.axis();
    context.translate(0, 24);
    rows.forEach(([title, height, draw], k) => {
      this.text(title, 0, 14, INK, "left", "600 13px");
      context.save();
      context.translate(0, head);
      draw(height);
      context.restore();
      context.translate(0, heights[k]);
    });
  }

  x(bp) { return (bp - this.view.start) / (this.view.end - this.view.start) * this.width; }

  box(x, y, width, height, colour) {
    this.context.fillStyle = colour;
    this.context.fillRect(x, y, width, height);
  }

  text(text, x, y, colour = SOFT, align = "left", font = "11px") {
    Object.assign(this.context, { fillStyle: colour, textAlign: align, font: `${font} system-ui, sans-serif` });
    this.context.fillText(text, x, y);
    return this.context.measureText(text).width;
  }

  clip(height) {
    this.context.beginPath();
    this.context.rect(0, 0, this.width, height);
    this.context.clip();
  }

  axis() {
    const { chrom, start, end } = this.view, rough = (end - start) * 130 / this.width;
    const unit = 10 ** Math.floor(Math.log10(rough)), step = [1, 2, 5, 10].find((k) => k * unit >= rough) * unit;
    const taken = this.text(this.index.chroms[chrom][0], 0, 12, INK, "left", "600 13px");
    for (let at = Math.ceil(start / step) * step; at < end; at += step) {
      this.box(this.x(at), 16, 1, 5, SOFT);
      if (this.x(at) > taken + 35 && this.x(at) < this.width - 30) this.text(formatBp(at), this.x(at), 12, SOFT, "center");
    }
    this.box(0, 21, this.width, 1, SOFT);
  }

  map(size, tiles, k, height) {
    const panel = this.index.panels[size][k], bin = this.x(size) - this.x(0), tall = this.index.reach * bin / 2;
    const key = this.width - this.text(panel.values.at(-1), this.width, -5, SOFT, "right") - 4 - panel.colours.length;
    panel.colours.slice(1).forEach((colour, n) => this.box(key + n, -13, 1, 9, colour));
    this.text(`${panel.quantity}   ${panel.values[0]}`, key - 4, -5, SOFT, "right");
    this.clip(height);
    for (const { start, end, tile } of tiles) {
      const left = this.x(start), width = this.x(end) - left, image = this.images.get(tile)?.[k];
      if (tile && !this.images.has(tile)) this.paint(tile, this.index.panels[size]);
      if (image) this.context.drawImage(image, left, height - tall, width + bin / 2, tall);
      else this.text(tile ? "Loading…" : "Not in this file", (Math.max(left, 0) + Math.min(left + width, this.width)) / 2, height / 2, SOFT, "center");
    }
    const pair = this.place.chrom === this.view.chrom && this.place.pair;
    if (pair) {
      const [a, b, c, d] = pair.map((bp) => this.x(bp));
      this.context.beginPath();
      for (const [i, j] of [[a - 3, c - 3], [a - 3, d + 3], [b + 3, d + 3], [b + 3, c - 3]]) {
        this.context.lineTo((i + j) / 2, height - (j - i) / 2);
      }
      this.context.closePath();
      this.context.stroke();
    }
  }

  arcs(height) {
    const { context, view } = this, { places: [chrom, a, b, , c, d], columns, change } = this.loops;
    this.clip(height);
    for (let k = chrom.length - 1; k >= 0; k--) {
      if (chrom[k] !== view.chrom || d[k] < view.start || a[k] > view.end) continue;
      const left = this.x((a[k] + b[k]) / 2), radius = Math.abs(this.x((c[k] + d[k]) / 2) - left) / 2;
      const colour = CALLS[columns[change][k]];
      Object.assign(context, { strokeStyle: colour ?? MUTED, lineWidth: colour ? 2 : 1 });
      context.beginPath();
      context.ellipse(left + radius, 0, radius, Math.min(radius, height - 2), 0, 0, Math.PI);
      context.stroke();
    }
  }

  track(size, tiles, k, height) {
    const held = tiles.filter((own) => own.tile), { context } = this;
    const limit = Math.max(0.1, ...held.flatMap((own) => own.tile.tracks[k].flat().map(Math.abs)));
    let right = this.width - this.text(`−${limit} to ${limit}`, this.width, -5, SOFT, "right") - 12;
    for (const side of [1, 0]) right -= this.text(this.index.sides[side], right, -5, SIDES[side], "right", "600 11px") + 12;
    this.box(0, height / 2, this.width, 0.5, MUTED);
    SIDES.forEach((colour, side) => {
      Object.assign(context, { strokeStyle: colour, lineWidth: 1.5 });
      context.beginPath();
      let last = NaN;
      for (const { start, tile } of held) {
        tile.tracks[k][side].forEach((value, n) => {
          if (value === null) return;
          const at = start + (n + 0.5) * size;
          context[at - last === size ? "lineTo" : "moveTo"](this.x(at), height / 2 * (1 - value / limit));
          last = at;
        });
      }
      context.stroke();
    });
  }

  geneLanes() {
    const { genes, view, place } = this, taken = Array.from({ length: LANES - 1 }, () => []), shown = [];
    genes.chrom.forEach((chrom, k) => {
      if (chrom === view.chrom && genes.end[k] > view.start && genes.start[k] < view.end) shown.push(k);
    });
    const rank = (k) => (k === place.gene ? 1e12 : genes.end[k] - genes.start[k]);
    for (const k of shown.sort((a, b) => rank(b) - rank(a))) {
      const name = { "+": `${genes.gene[k]}→`, "-": `←${genes.gene[k]}` }[genes.strand[k]] ?? genes.gene[k];
      const start = this.x(genes.start[k]), end = Math.max(this.x(genes.end[k]), start + 1), half = 4 * name.length;
      const middle = Math.min(Math.max((Math.max(start, 0) + Math.min(end, this.width)) / 2, half), this.width - half);
      const left = Math.min(start, middle - half), right = Math.max(end, middle + half);
      const lane = taken.findIndex((own) => own.every(([a, b]) => b < left || a > right));
      const colour = k === place.gene ? CALLS.gained : lane < 0 ? MUTED : INK;
      this.box(start, LANE * (lane < 0 ? LANES - 1.3 : lane) + 13, end - start, 4, colour);
      if (lane < 0) continue;
      taken[lane].push([left, right]);
      this.text(name, middle, LANE * lane + 10, colour, "center", "italic 11px");
    }
  }
}
