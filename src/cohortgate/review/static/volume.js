// A volume in three linked planes, with its controls. `state` is what the page keeps in its address.

import { Plane } from "./volume-plane.js";

// Sky blue, yellow and vermilion stay apart in the common kinds of colour blindness.
const REFERENCE = "#38b6ff";
const UNDER_REVIEW = "#ff6a1f";
const OTHERS = ["#f5ec5a", "#ffffff", "#d98cc0", "#2fd0a0"];
const ZOOM_STEP = 1.25;
const WHEEL_NOTCH = 40;

export function mountVolume(element, subject, state, onState) {
  const stop = new AbortController();
  const query = new URLSearchParams(subject);
  const status = make("p", { className: "volume-status", role: "status" }, "Reading the volume…");
  const root = make("div", { className: "volume" }, status);
  element.replaceChildren(root);

  async function get(path, read) {
    try {
      const response = await fetch(`/api/volume${path}?${query}`, { signal: stop.signal });
      if (!response.ok) throw new Error(await response.text());
      const content = await read(response);
      status.textContent = "";
      return stop.signal.aborted ? null : content;
    } catch (error) {
      if (!stop.signal.aborted) status.textContent = `The volume cannot be shown. ${error.message}`;
      return null;
    }
  }

  const load = (axis, index) => get(`/${axis}/${index}`, (response) => response.arrayBuffer());
  get("", (response) => response.json()).then(
    (volume) => volume && new Viewer(root, volume, state ?? {}, onState, load, stop.signal),
  );
  return () => {
    stop.abort();
    root.remove();
  };
}

class Viewer {
  constructor(root, volume, state, onState, load, signal) {
    Object.assign(this, { volume, onState });
    this.view = viewOf(volume, state);
    this.readout = make("span", { className: "volume-readout" });
    this.planes = volume.planes.map((plane) => this.addPlane(plane, load));
    this.active = this.planes[0];
    const help = "Wheel or ↑ ↓: slices. Click: crosshair. Drag: pan. Ctrl and wheel, or + −: zoom. r, b, c: outlines. w: window.";
    root.prepend(
      this.toolbar(),
      make("div", { className: "volume-planes" }, ...this.planes.map((plane) => plane.figure)),
      make("p", { className: "volume-help" }, this.readout, make("span", {}, help)),
    );
    const resized = new ResizeObserver(() => this.planes.forEach((plane) => plane.draw()));
    this.planes.forEach((plane) => resized.observe(plane.canvas));
    signal.addEventListener("abort", () => resized.disconnect());
    document.addEventListener("keydown", (event) => this.onKey(event), { signal });
    this.refresh();
  }

  addPlane(description, load) {
    const { volume, view } = this;
    const { axis } = description;
    const name = volume.oriented ? description.name : volume.planes.length > 1 ? `Across axis ${"ijk"[axis]}` : "Image";
    const canvas = make("canvas", { role: "img", ariaLabel: name });
    const caption = make("span", {}, name);
    const slider = make("input", { type: "range", min: 0, max: volume.shape[axis] - 1, ariaLabel: `${name} slice` });
    slider.hidden = volume.shape[axis] === 1;
    const onDrawn = ({ slice, value }) => {
      if (!slider.hidden) caption.textContent = `${name} ${slice.index + 1} of ${volume.shape[axis]}`;
      if (value !== undefined) this.readout.textContent = `Value at the crosshair: ${Number(value.toPrecision(5))}.`;
    };
    const plane = new Plane(canvas, description, volume, view, { load, onDrawn });
    plane.slider = slider;
    plane.figure = make("figure", {}, canvas, make("figcaption", {}, caption, slider));
    plane.figure.onpointerenter = slider.onfocus = () => this.activate(plane);
    slider.oninput = () => this.step(plane, slider.valueAsNumber - view.at[axis]);
    this.followWheel(plane);
    this.followPointer(plane);
    return plane;
  }

  toolbar() {
    const { volume, view } = this;
    const button = (text, onclick, ariaLabel = null) => make("button", { type: "button", onclick, ariaLabel }, text);
    this.switches = view.sides.map((side) => make("input", { type: "checkbox", onchange: () => this.toggle(side) }));
    const sides = view.sides.map((side, at) => {
      const swatch = make("i");
      swatch.style.background = side.colour;
      return make("label", {}, this.switches[at], swatch, make("bdi", {}, side.name));
    });
    this.windows = make("select", { ariaLabel: "Window" }, ...volume.windows.map(({ name }) => new Option(name)));
    this.windows.hidden = !volume.windows.length;
    this.windows.onchange = () => this.change({ window: volume.windows[this.windows.selectedIndex] });
    const whole = Math.max(...volume.shape.map((length, axis) => length * volume.spacing[axis]));
    return make(
      "div",
      { className: "volume-tools" },
      make("strong", { hidden: !volume.label }, volume.label),
      ...sides,
      make("span", { className: "volume-gap" }),
      this.windows,
      button("−", () => this.zoom(1 / ZOOM_STEP), "Zoom out"),
      button("+", () => this.zoom(ZOOM_STEP), "Zoom in"),
      button("Whole", () => this.change({ field: whole, centre: volume.shape.map((length) => length / 2) })),
      button("Largest error", () => this.change(opening(volume))),
    );
  }

  // A mouse's notch is one slice. A touchpad sends many small moves, which add up to one.
  followWheel(plane) {
    let turned = 0;
    const onWheel = (event) => {
      event.preventDefault();
      const amount = event.deltaY * (event.deltaMode ? WHEEL_NOTCH : 1);
      if (event.ctrlKey || event.metaKey || plane.slider.hidden) {
        this.zoom(ZOOM_STEP ** clamp(-amount / WHEEL_NOTCH, -1, 1), plane.pointAt(event));
      } else if (Math.abs((turned += amount)) >= WHEEL_NOTCH) {
        this.step(plane, -Math.sign(turned));
        turned = 0;
      }
    };
    plane.canvas.addEventListener("wheel", onWheel, { passive: false });
  }

  followPointer(plane) {
    const { canvas } = plane;
    let held = null;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      held = { point: plane.pointAt(event), x: event.offsetX, y: event.offsetY, dragged: false };
    };
    canvas.onpointermove = (event) => {
      if (!held || !(held.dragged ||= Math.hypot(event.offsetX - held.x, event.offsetY - held.y) > 4)) return;
      const point = plane.pointAt(event);
      this.change({ centre: this.view.centre.map((own, axis) => own + (axis === plane.axis ? 0 : held.point[axis] - point[axis])) });
    };
    canvas.onpointerup = (event) => {
      if (held && !held.dragged && event.button === 0) this.change({ at: plane.pointAt(event).map(Math.floor) });
      held = null;
    };
    canvas.onpointercancel = () => (held = null);
  }

  onKey(event) {
    const isTyping = event.target.matches("textarea, select, input:not([type=checkbox], [type=range])");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    const { sides, window } = this.view;
    const { windows } = this.volume;
    const named = (name) => sides.find((side) => side.name === name);
    const action = {
      ArrowUp: () => this.step(this.active, 1),
      ArrowDown: () => this.step(this.active, -1),
      "+": () => this.zoom(ZOOM_STEP),
      "=": () => this.zoom(ZOOM_STEP),
      "-": () => this.zoom(1 / ZOOM_STEP),
      r: () => this.toggle(named("reference")),
      b: () => this.toggle(sides.slice(0, -1).find((side) => side.name !== "reference")),
      c: () => this.toggle(sides.at(-1)),
      w: () => this.change({ window: windows[(windows.indexOf(window) + 1) % windows.length] }),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  activate(plane) {
    this.active = plane;
    this.planes.forEach((own) => own.figure.classList.toggle("active", own === plane));
  }

  step({ axis }, slices) {
    this.change({ at: this.view.at.with(axis, this.view.at[axis] + slices) });
  }

  // The point `around` stays where it is on the screen.
  zoom(factor, around = this.view.at.map((index) => index + 0.5)) {
    const field = fieldWithin(this.volume, this.view.field / factor);
    const kept = field / this.view.field;
    this.change({ field, centre: this.view.centre.map((own, axis) => around[axis] + (own - around[axis]) * kept) });
  }

  toggle(side) {
    if (side) side.shown = !side.shown;
    this.change({});
  }

  change(changes) {
    Object.assign(this.view, changes);
    Object.assign(this.view, within(this.volume, this.view));
    this.frame ??= requestAnimationFrame(() => this.refresh());
    this.onState(stateOf(this.volume, this.view));
  }

  refresh() {
    this.frame = null;
    const { at, sides, window } = this.view;
    this.switches.forEach((box, index) => (box.checked = sides[index].shown));
    this.windows.value = window?.name;
    this.activate(this.active);
    for (const plane of this.planes) {
      plane.slider.value = at[plane.axis];
      plane.update();
    }
  }
}

function opening({ focus, centre, field }) {
  return { at: focus, centre, field };
}

function within(volume, { at, centre, field }) {
  return {
    at: at.map((own, axis) => clamp(Math.floor(own), 0, volume.shape[axis] - 1)),
    centre: centre.map((own, axis) => clamp(own, 0, volume.shape[axis])),
    field: fieldWithin(volume, field),
  };
}

function fieldWithin({ shape, spacing }, field) {
  return clamp(field, 4 * Math.min(...spacing), 2 * Math.max(...shape.map((length, axis) => length * spacing[axis])));
}

function viewOf(volume, state) {
  const triple = (text) => {
    const numbers = (text ?? "").split(",").map(Number);
    return numbers.length === 3 && numbers.every(Number.isFinite) ? numbers : null;
  };
  const names = [...new Set([...volume.masks, ...volume.shapes.map((shape) => shape.side)])];
  const models = names.filter((name) => name !== "reference");
  const sides = names.map((name, at) => {
    const isLast = name === (models.includes("candidate") ? "candidate" : name !== "baseline" && models.at(-1));
    const colour = name === "reference" ? REFERENCE : isLast ? UNDER_REVIEW : OTHERS[models.indexOf(name) % OTHERS.length];
    const usual = name === "reference" || isLast || models.length <= 2;
    return { name, colour, shown: state.outlines?.[at] ? state.outlines[at] === "1" : usual };
  });
  const place = {
    at: triple(state.at) ?? volume.focus,
    centre: triple(state.centre) ?? volume.centre,
    field: Number(state.field) || volume.field,
  };
  const window = volume.windows.find(({ name }) => name === state.window) ?? volume.windows[0];
  return { ...within(volume, place), sides, window };
}

// Return what differs from how the case opens.
function stateOf(volume, view) {
  const written = ({ at, centre, field, window, sides }) => ({
    at: at.join(),
    centre: centre.map((own) => Number(own.toFixed(1))).join(),
    field: String(Number(field.toPrecision(4))),
    window: window?.name,
    outlines: sides.map((side) => Number(side.shown)).join(""),
  });
  const usual = written(viewOf(volume, {}));
  return Object.fromEntries(Object.entries(written(view)).filter(([key, value]) => value !== usual[key]));
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}
