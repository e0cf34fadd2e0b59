// The address holds all of the page's state, so every view can be reloaded, bookmarked and gone back to.

import { h, svg } from "./dom.js";

/** The prefixes of the keys that choose a subgroup, and of those that belong to a case's picture. */
export const SUBGROUP = "in.";
export const PICTURE = "v.";

export const state = () => Object.fromEntries(new URLSearchParams(location.search));

export const query = (changes = {}) =>
  new URLSearchParams(Object.entries({ ...state(), ...changes }).filter(([, own]) => own != null && own !== ""));

/** The keys with a prefix, without it. */
export const under = (prefix) =>
  Object.fromEntries(
    Object.entries(state())
      .filter(([key]) => key.startsWith(prefix))
      .map(([key, value]) => [key.slice(prefix.length), value]),
  );

/** The changes that make `values` the only keys with a prefix. */
export const only = (prefix, values = {}) =>
  Object.fromEntries([
    ...Object.keys(under(prefix)).map((key) => [prefix + key, null]),
    ...Object.entries(values).map(([key, value]) => [prefix + key, value]),
  ]);

/** Change the address without drawing the page again. */
export const note = (changes) => history.replaceState(null, "", `/?${query(changes)}`);

export function go(changes) {
  history.pushState(null, "", `/?${query(changes)}`);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** A real link, which opens in a new tab too. `changes` may be a function, if the address changes meanwhile. */
function linkOf(build) {
  return (changes, attributes, ...children) => {
    const now = () => (typeof changes === "function" ? changes() : changes);
    const onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      go(now());
    };
    return build("a", { href: `/?${query(now())}`, onclick, ...attributes }, ...children);
  };
}
export const link = linkOf(h);
export const svgLink = linkOf(svg);

/** Ask the server about the present address. */
export async function ask(route, options = {}, changes = {}) {
  const response = await fetch(`/api/${route}?${query(changes)}`, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server has stopped. Run `cohortgate review` again.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
