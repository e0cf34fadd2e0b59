// Flat images with their shapes. Colour tells the side, and the line's pattern tells the outcome.

import { query } from "./address.js";
import { h, named, onKeys, show, svg } from "./dom.js";

const OUTCOMES = ["reference", "hit", "missed", "invented", "ignored"];
const MOST_ZOOM = 32;

/** `sides` starts with the reference. `given` and `onState` carry the zoom and what is hidden. */
export function mountFilms(element, films, sides, given, onState, signal) {
  const roles = sides.length > 2 ? ["reference", "baseline", "candidate"] : ["reference", "candidate"];
  const roleOf = (shape) => roles[sides.indexOf(shape.side)];
  const hidden = new Set(given.hide?.split(",").filter(Boolean));
  const frame = { zoom: Number(given.zoom) || 1, x: Number(given.x) || 0.5, y: Number(given.y) || 0.5 };
  const shapes = films.flatMap((film) => film.shapes);
  const canvases = films.map((film, number) => {
    const image = { href: `/api/film/${number}?${query()}`, width: film.width, height: film.height, preserveAspectRatio: "none" };
    const ground = svg("rect", { class: "ground", width: film.width, height: film.height });
    return svg("svg", null, ground, film.pixels && svg("image", image), svg("g"));
  });

  function draw() {
    frame.zoom = Math.min(Math.max(frame.zoom, 1), MOST_ZOOM);
    const half = 0.5 / frame.zoom;
    for (const axis of "xy") frame[axis] = Math.min(Math.max(frame[axis], half), 1 - half);
    films.forEach(({ width, height, shapes }, at) => {
      const canvas = canvases[at];
      const box = [(frame.x - half) * width, (frame.y - half) * height, 2 * half * width, 2 * half * height];
      canvas.setAttribute("viewBox", box.join(" "));
      const pixel = 1 / (canvas.getScreenCTM().a || 1);
      const shown = shapes.filter((own) => !hidden.has(roleOf(own)) && !hidden.has(`is-${own.outcome}`));
      show(canvas.lastChild, shown.map((own) => outline(own, roleOf(own), pixel)));
    });
    for (const [key, button] of toggles) button.ariaPressed = String(!hidden.has(key));
    magnified.textContent = `${frame.zoom.toFixed(1)}×`;
  }

  function change(changes) {
    Object.assign(frame, changes);
    draw();
    const { zoom, x, y } = frame;
    onState({ hide: [...hidden].join(","), ...(zoom > 1 && { zoom: zoom.toFixed(2), x: x.toFixed(4), y: y.toFixed(4) }) });
  }
  const zoomBy = (factor) => () => change({ zoom: frame.zoom * factor });
  const flip = (key) => () => {
    if (!hidden.delete(key)) hidden.add(key);
    change();
  };

  films.forEach((film, at) => {
    const canvas = canvases[at];
    const onWheel = (event) => {
      event.preventDefault();
      const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(canvas.getScreenCTM().inverse());
      const zoom = Math.min(Math.max(frame.zoom * (event.deltaY < 0 ? 1.25 : 0.8), 1), MOST_ZOOM);
      const about = (fixed, middle) => fixed + ((middle - fixed) * frame.zoom) / zoom;
      change({ zoom, x: about(point.x / film.width, frame.x), y: about(point.y / film.height, frame.y) });
    };
    canvas.addEventListener("wheel", onWheel, { passive: false });
    canvas.addEventListener("pointerdown", (event) => canvas.setPointerCapture(event.pointerId));
    canvas.addEventListener("pointermove", (event) => {
      if (!event.buttons) return;
      const size = canvas.getScreenCTM().a;
      change({ x: frame.x - event.movementX / size / film.width, y: frame.y - event.movementY / size / film.height });
    });
  });

  const toggle = (key, attributes, ...label) => {
    const swatch = svg("svg", { class: "swatch" }, svg("line", { class: "shape", x2: 22, y1: 5, y2: 5, ...attributes }));
    return [key, h("button", { onclick: flip(key) }, swatch, label)];
  };
  const toggles = [
    ...roles
      .filter((role) => shapes.some((own) => roleOf(own) === role))
      .map((role) => toggle(role, { "data-role": role }, named(sides[roles.indexOf(role)]), " ", h("kbd", null, role[0]))),
    ...OUTCOMES.slice(1)
      .filter((outcome) => shapes.some((own) => own.outcome === outcome))
      .map((outcome) => toggle(`is-${outcome}`, { "data-outcome": outcome }, outcome)),
  ];
  const magnified = h("button", { title: "Fit", onclick: () => change({ zoom: 1 }) });
  const zoom = [
    h("button", { "aria-label": "Zoom out", onclick: zoomBy(1 / 1.5) }, "−"),
    magnified,
    h("button", { "aria-label": "Zoom in", onclick: zoomBy(1.5) }, "+"),
  ];
  show(
    element,
    h("div", { class: "key" }, toggles.map(([, button]) => button), h("span", { class: "grow" }), zoom),
    h("div", { class: "films" }, films.map((film, at) => h("figure", null, canvases[at], h("figcaption", null, named(film.label))))),
  );
  const keys = Object.fromEntries(roles.map((role) => [role[0], flip(role)]));
  onKeys({ ...keys, "+": zoomBy(1.5), "=": zoomBy(1.5), "-": zoomBy(1 / 1.5) }, signal);
  const resizing = new ResizeObserver(draw);
  resizing.observe(element);
  signal.addEventListener("abort", () => resizing.disconnect());
  draw();
}

/** One shape with its label. Each side's label has a corner of its own, since their boxes often coincide. */
function outline({ low, high, round, outcome, label }, role, pixel) {
  // A miss is the reference's own box, so it is drawn around it, further out for each side.
  const gap = outcome === "missed" ? (role === "baseline" ? 4 : 8) * pixel : 0;
  const [x, y] = [low[0] - gap, low[1] - gap];
  const [width, height] = [high[0] + gap - x, high[1] + gap - y];
  const marks = { class: "shape", "data-role": role, "data-outcome": outcome };
  const lift = { reference: y - 12 * pixel, baseline: y + height + 21 * pixel, candidate: y + height + 35 * pixel };
  const text = [outcome !== "reference" && outcome, label].filter(Boolean).join(" ");
  return [
    round
      ? svg("ellipse", { ...marks, cx: x + width / 2, cy: y + height / 2, rx: width / 2, ry: height / 2 })
      : svg("rect", { ...marks, x, y, width, height }),
    svg("text", { "data-role": role, transform: `translate(${x} ${lift[role] ?? y}) scale(${pixel})` }, text),
  ];
}
