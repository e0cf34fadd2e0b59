// One plane of a volume: it fetches its slices, and draws the scan, outlines, marks and rulers.

const ARRAYS = { uint8: Uint8Array, int16: Int16Array, uint16: Uint16Array, float32: Float32Array, rgb: Uint8Array };
const KEPT_SLICES = 24;
const STRIPE = 5;
const MASK_GREY = 28;

export class Plane {
  // `view` is what all planes share: the crosshair, the centre, the field of view, the window and the sides.
  constructor(canvas, plane, volume, view, { load, onDrawn }) {
    Object.assign(this, plane, { canvas, volume, view, load, onDrawn });
    this.columns = volume.shape[plane.across];
    this.rows = volume.shape[plane.down];
    this.slices = new Map();
    this.backdrop = new OffscreenCanvas(this.columns, this.rows);
  }

  // Only one request is under way at a time, so a fast wheel skips slices and never queues them.
  async update() {
    const index = this.view.at[this.axis];
    this.slice = this.slices.get(index) ?? this.slice;
    this.draw();
    if (this.slices.has(index) || this.loading) return;
    this.loading = true;
    const content = await this.load(this.axis, index);
    this.loading = false;
    if (!content) return;
    this.slice = this.unpack(index, content);
    this.slices.set(index, this.slice);
    if (this.slices.size > KEPT_SLICES) this.slices.delete(this.slices.keys().next().value);
    this.update();
  }

  unpack(index, content) {
    const { scan, masks } = this.volume;
    const pixels = this.columns * this.rows;
    const values = scan && new ARRAYS[scan](content, 0, pixels * (scan === "rgb" ? 3 : 1));
    const bytes = Math.ceil(pixels / 8);
    const start = values ? values.byteLength : 0;
    return { index, values, masks: masks.map((_, at) => new Uint8Array(content, start + at * bytes, bytes)) };
  }

  // Where the slice lies on the canvas, in CSS pixels, and how large its voxels are there.
  get layout() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const { centre, field } = this.view;
    const perMm = Math.min(width, height) / field;
    const [dx, dy] = [this.across, this.down].map((axis) => this.volume.spacing[axis] * perMm);
    const left = width / 2 - centre[this.across] * dx;
    const top = height / 2 - this.row(centre[this.down]) * dy;
    return { width, height, perMm, dx, dy, left, top };
  }

  row(position) {
    return this.upward ? this.rows - position : position;
  }

  // Return the point under the pointer, in voxels from the volume's corner.
  pointAt({ offsetX, offsetY }) {
    const { left, top, dx, dy } = this.layout;
    const point = this.view.at.map((index) => index + 0.5);
    point[this.across] = (offsetX - left) / dx;
    point[this.down] = this.row((offsetY - top) / dy);
    return point;
  }

  get value() {
    const { at } = this.view;
    if (this.slice?.index !== at[this.axis] || !this.volume.windows.length) return undefined;
    return this.slice.values[Math.floor(this.row(at[this.down] + 0.5)) * this.columns + at[this.across]];
  }

  draw() {
    const { layout, canvas } = this;
    if (!this.slice || !layout.width) return;
    canvas.width = Math.round(layout.width * devicePixelRatio);
    canvas.height = Math.round(layout.height * devicePixelRatio);
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "600 13px system-ui, sans-serif";
    this.prepare();
    pen.imageSmoothingEnabled = Boolean(this.volume.scan);
    pen.drawImage(this.backdrop, layout.left, layout.top, this.columns * layout.dx, this.rows * layout.dy);
    if (this.volume.planes.length > 1) this.drawCrosshair(pen, layout);
    this.drawOutlines(pen, layout);
    this.drawShapes(pen, layout);
    this.drawRulers(pen, layout);
    canvas.dataset.slice = this.slice.index;
    this.onDrawn(this);
  }

  // Work out the greys and the edges, which stay as they are while the view only pans or zooms.
  prepare() {
    const sides = this.view.sides.filter((side) => side.shown && this.volume.masks.includes(side.name));
    const key = JSON.stringify([this.slice.index, this.view.window, sides]);
    if (key === this.prepared) return;
    this.prepared = key;
    const inside = new Uint32Array(this.columns * this.rows);
    sides.forEach((side, bit) => {
      const packed = this.slice.masks[this.volume.masks.indexOf(side.name)];
      for (let byte = 0; byte < packed.length; byte++) {
        for (let rest = packed[byte], at = byte * 8; rest; rest >>= 1, at++) inside[at] |= (rest & 1) << bit;
      }
    });
    this.edges = [...edgesOf(inside, this.columns, this.rows)].map(([bits, path]) => ({
      path,
      colours: sides.filter((_, bit) => (bits >> bit) & 1).map((side) => side.colour),
    }));
    this.backdrop.getContext("2d").putImageData(this.greys(inside), 0, 0);
  }

  greys(inside) {
    const image = new ImageData(this.columns, this.rows);
    const { data } = image;
    const { values } = this.slice;
    const { centre = 0, width = 1 } = this.view.window ?? {};
    const isColour = this.volume.scan === "rgb";
    for (let at = 0, to = 0; at < inside.length; at++, to += 4) {
      if (isColour) for (let own = 0; own < 3; own++) data[to + own] = values[at * 3 + own];
      else if (values) data[to] = data[to + 1] = data[to + 2] = ((values[at] - centre) / width + 0.5) * 255;
      else data[to] = data[to + 1] = data[to + 2] = MASK_GREY * (inside[at] ? 2.5 : 1);
      data[to + 3] = 255;
    }
    return image;
  }

  // Every outline lies exactly on its voxels' edges. Where several share an edge, their colours alternate.
  drawOutlines(pen, { left, top, dx, dy }) {
    const placed = this.edges.map(({ path, colours }) => {
      const moved = new Path2D();
      moved.addPath(path, new DOMMatrix([dx, 0, 0, dy, left, top]));
      return [moved, colours.length > 1 ? stripes(pen, colours) : colours[0]];
    });
    pen.lineCap = "square";
    Object.assign(pen, { lineWidth: 3.5, strokeStyle: "#0009" });
    for (const [path] of placed) pen.stroke(path);
    for (const [path, strokeStyle] of placed) Object.assign(pen, { lineWidth: 2, strokeStyle }).stroke(path);
  }

  drawShapes(pen, { left, top, dx, dy }) {
    const { index } = this.slice;
    const sides = this.view.sides.filter((side) => side.shown);
    const labels = [];
    sides.forEach(({ name, colour }, order) => {
      for (const { side, low, high, round, outcome, label } of this.volume.shapes) {
        if (side !== name || low[this.axis] >= index + 1 || high[this.axis] <= index) continue;
        const [x, y] = [left + low[this.across] * dx, top + this.row(low[this.down]) * dy];
        const [w, h] = [left + high[this.across] * dx - x, top + this.row(high[this.down]) * dy - y];
        pen.beginPath();
        if (round) pen.ellipse(x + w / 2, y + h / 2, Math.abs(w / 2), Math.abs(h / 2), 0, 0, 2 * Math.PI);
        else pen.rect(x, y, w, h);
        // Each later side has shorter dashes, through which an equal shape beneath it shows.
        pen.setLineDash(order ? [STRIPE * 2 / order, 3 * STRIPE - STRIPE * 2 / order] : []);
        Object.assign(pen, { lineWidth: 2, lineCap: "butt", strokeStyle: colour }).stroke();
        pen.setLineDash([]);
        const words = outcome === "reference" ? label : `${outcome} ${label}`;
        // A label moves down until it covers no other, since "ignored" must not hide "missed".
        const own = { from: x + w + 5, to: x + w + 5 + pen.measureText(words).width, y: y + h / 2 - 15 };
        while (labels.some((other) => other.from < own.to && own.from < other.to && Math.abs(other.y - own.y) < 14)) own.y += 5;
        if (words) labels.push(own);
        write(pen, words, own.from, own.y, "left", colour);
      }
    });
  }

  // The lines leave a gap at the voxel itself, so as not to hide what they point at.
  drawCrosshair(pen, { left, top, dx, dy, width, height }) {
    const x = left + (this.view.at[this.across] + 0.5) * dx;
    const y = top + this.row(this.view.at[this.down] + 0.5) * dy;
    const gap = 14;
    Object.assign(pen, { lineWidth: 1, strokeStyle: "#9be7c480" });
    pen.stroke(new Path2D(`M0 ${y}H${x - gap}M${x + gap} ${y}H${width}M${x} 0V${y - gap}M${x} ${y + gap}V${height}`));
  }

  drawRulers(pen, { width, height, perMm }) {
    if (this.volume.oriented) {
      const places = [[12, height / 2], [width - 12, height / 2], [width / 2, 12], [width / 2, height - 12]];
      places.forEach(([x, y], at) => write(pen, this.letters[at], x, y, "center"));
    }
    const most = width / 4 / perMm;
    const power = 10 ** Math.floor(Math.log10(most));
    const length = Number(([5, 2, 1].find((step) => step * power <= most) * power).toPrecision(1));
    pen.fillStyle = "black";
    pen.fillRect(9, height - 13, length * perMm + 2, 5);
    pen.fillStyle = "white";
    pen.fillRect(10, height - 12, length * perMm, 3);
    write(pen, `${length} ${this.volume.unit}`, 10, height - 23, "left");
  }
}

// Return the edges between pixels, as one path for each set of masks that end there.
function edgesOf(inside, columns, rows) {
  const paths = new Map();
  const add = (bits, x, y, toX, toY) => {
    if (!paths.has(bits)) paths.set(bits, new Path2D());
    paths.get(bits).moveTo(x, y);
    paths.get(bits).lineTo(toX, toY);
  };
  for (let y = 0, at = 0; y < rows; y++) {
    for (let x = 0; x < columns; x++, at++) {
      const own = inside[at];
      const [before, above] = [own ^ (x ? inside[at - 1] : 0), own ^ (y ? inside[at - columns] : 0)];
      if (before) add(before, x, y, x, y + 1);
      if (above) add(above, x, y, x + 1, y);
      if (own && x === columns - 1) add(own, columns, y, columns, y + 1);
      if (own && y === rows - 1) add(own, x, rows, x + 1, rows);
    }
  }
  return paths;
}

// Return a chequer of colours, which a line in any direction crosses in turn.
function stripes(pen, colours) {
  const tile = new OffscreenCanvas(STRIPE * colours.length, STRIPE * colours.length);
  const own = tile.getContext("2d");
  for (const x of colours.keys()) {
    for (const y of colours.keys()) {
      own.fillStyle = colours[(x + y) % colours.length];
      own.fillRect(x * STRIPE, y * STRIPE, STRIPE, STRIPE);
    }
  }
  return pen.createPattern(tile, "repeat");
}

function write(pen, text, x, y, textAlign, fillStyle = "white") {
  Object.assign(pen, { textAlign, fillStyle, textBaseline: "middle", strokeStyle: "black", lineWidth: 3, lineJoin: "round" });
  pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
}
