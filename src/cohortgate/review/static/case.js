// One case: what the task shows of it, each side's values, and the reviewer's mark.

import { ask, go, link, note, only, PICTURE, state, under } from "./address.js";
import { chip, choice, h, named, onKeys, show } from "./dom.js";
import { mountFilms } from "./film.js";
import { marking, saved } from "./marks.js";
import { mountVolume } from "./volume.js";

// Someone who holds a key down to pass over cases should not make the server read each one's scan.
const SETTLE_MS = 60;
const ADDRESS_MS = 150;

export async function showCase(main, outline, signal) {
  await saved();
  const found = await ask("case", { signal });
  const metric = state().metric ?? outline.metric;
  const toCase = (id) => () => id && go({ ...only(PICTURE), case: id });
  const toList = () => ({ ...only(PICTURE), case: null, page: found.page > 1 ? found.page : null });
  const [previous, next] = [toCase(found.previous), toCase(found.next)];
  onKeys({ j: next, ArrowRight: next, k: previous, ArrowLeft: previous, Escape: () => go(toList()) }, signal);

  const stage = h("section", { class: "stage" }, h("p", { class: "empty" }, "Reading the case…"));
  const [warnings, facts, texts] = [h("div"), h("section"), h("section", { class: "texts" })];
  const metrics = Object.keys(outline.metrics).map((name) => [name, name]);
  const place = found.position ? `${found.position.toLocaleString("en")} of ${found.total.toLocaleString("en")}` : "Not in the list";
  const about = { ...(found.patient !== found.case && { patient: found.patient }), ...found.subgroups };
  Object.assign(main, { className: "case", inert: false });
  show(
    main,
    h(
      "nav",
      null,
      link(toList, { class: "button" }, h("kbd", null, "Esc"), " List"),
      h("h2", null, named(found.case)),
      chip(found.values[0].change),
      chip(found.status),
      h("span", { class: "grow" }),
      choice("Metric", metrics, metric, (own) => go({ ...only(PICTURE), metric: own, cell: null })),
      h("button", { onclick: previous, disabled: !found.previous }, h("kbd", null, "k"), " Previous"),
      h("span", { id: "place" }, place),
      h("button", { onclick: next, disabled: !found.next }, h("kbd", null, "j"), " Next"),
    ),
    stage,
    h(
      "aside",
      null,
      marking(found, outline, signal),
      warnings,
      facts,
      texts,
      h("section", null, h("h3", null, ["Scores", ...found.within].join(" of the items with ")), values(found.values, outline)),
      h("dl", null, Object.entries(about).map(([key, text]) => [h("dt", null, named(key)), h("dd", null, named(text))])),
    ),
  );

  await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
  const view = await ask("view", { signal }).catch((error) => {
    show(stage);
    throw error;
  });
  const sides = ["reference", ...outline.sides];
  const told = view.texts.map(({ label, text, code }) => [h("h3", null, label), h(code ? "pre" : "p", { dir: "auto" }, text)]);
  const tabled = view.facts.length > 0 && [h("h3", null, "What each says"), factTable(view.facts, sides)];
  show(warnings, view.warnings.map((text) => h("p", { class: "warning" }, text)));
  if (!view.volume && !view.films.length) {
    const words = tabled || told.length ? [tabled, told] : h("p", { class: "empty" }, "There is no picture of this case.");
    const hint = tabled && !view.warnings.length && h("p", { class: "empty" }, "This case has no image here. --images says where images are.");
    show(stage, h("div", { class: "texts" }, words, hint));
    return;
  }
  show(facts, tabled);
  show(texts, told);
  show(stage);
  const { model, against } = state();
  const subject = { case: found.case, metric, ...(model && { model }), ...(against && { against }) };
  const keep = keeper(signal);
  const picture = () => stage.appendChild(h("div", { class: "picture" }));
  if (view.films.length) mountFilms(picture(), view.films, sides, under(PICTURE), keep("films"), signal);
  if (view.volume) {
    signal.addEventListener("abort", mountVolume(picture(), subject, under(PICTURE), keep("volume")));
  }
}

/** Keep each picture's state in the address. Browsers limit how often that may change, so it waits a little. */
function keeper(signal) {
  const states = {};
  let timer;
  signal.addEventListener("abort", () => clearTimeout(timer));
  return (picture) => (own) => {
    states[picture] = own;
    clearTimeout(timer);
    timer = setTimeout(() => note(only(PICTURE, Object.assign({}, ...Object.values(states)))), ADDRESS_MS);
  };
}

function grid(headings, rows) {
  const head = h("tr", null, h("td"), headings.map((text) => h("th", null, text)));
  const body = rows.map(([label, ...cells]) => h("tr", null, h("th", { scope: "row" }, named(label)), cells));
  return h("div", { class: "scroll" }, h("table", { class: "grid" }, h("thead", null, head), h("tbody", null, body)));
}

function values(rows, { sides, metrics }) {
  const keys = sides.length > 1 ? ["baseline", "candidate", "difference"] : ["candidate"];
  const cell = (row) => (key) => h("td", { class: "number", "data-kind": key === "difference" && row.change }, row[key]);
  const headings = [...sides, "change"].slice(0, keys.length).map(named);
  const label = ({ metric }) => (metrics[metric].unit ? `${metric} (${metrics[metric].unit})` : metric);
  const isOneSided = rows.some((row) => row.change && [row.baseline, row.candidate].includes("–"));
  return [
    grid(headings, rows.map((row) => [label(row), ...keys.map(cell(row))])),
    isOneSided && h("small", { class: "quiet" }, "A side with no value had nothing to get wrong, and counts as perfect."),
  ];
}

function factTable(facts, sides) {
  const telling = sides.filter((side) => facts.some((fact) => Object.hasOwn(fact.values, side)));
  const cells = (fact) => telling.map((side) => h("td", { dir: "auto", class: fact.aside && "quiet" }, fact.values[side]));
  return grid(telling.map(named), facts.toSorted((one, other) => one.aside - other.aside).map((fact) => [fact.label, ...cells(fact)]));
}
