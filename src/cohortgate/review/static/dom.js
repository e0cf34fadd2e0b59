// Build elements. Children that are strings become text, so no id or comment is ever read as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return show(element, children);
}

export const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replace an element's children. Those that are false, null or empty are left out. */
export function show(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** A name of the user's, which may run from right to left. */
export const named = (text) => h("bdi", null, text);

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const chip = (kind, text = kind) => kind && h("span", { class: "chip", "data-kind": kind }, text);

/** A labelled drop-down of [value, text] pairs. */
export function choice(label, options, value, onchange) {
  const select = h(
    "select",
    { "aria-label": label, onchange: () => onchange(select.value) },
    options.map(([own, text]) => h("option", { value: own, selected: own === (value ?? "") }, text)),
  );
  return h("label", { class: "field" }, h("span", null, label), select);
}

/** Call the handler of each key that is pressed outside a field, until the signal aborts. */
export function onKeys(handlers, signal) {
  const listener = (event) => {
    const isTaken =
      event.target.closest("textarea, select, [type=search], dialog[open]") ||
      (event.target.type === "range" && event.key.startsWith("Arrow"));
    if (isTaken || event.ctrlKey || event.metaKey || event.altKey || !handlers[event.key]) return;
    event.preventDefault();
    handlers[event.key]();
  };
  document.addEventListener("keydown", listener, { signal });
}

/** Show what went wrong, with the means to leave an address that cannot be shown. */
export function complain(error) {
  if (error.name === "AbortError") return;
  const fault = document.getElementById("fault");
  show(fault, error.message, " ", h("a", { href: "/" }, "All cases")).hidden = false;
}
