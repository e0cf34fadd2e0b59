// The list of cases, with its filters and the plots that lead into it.

import { ask, go, link, only, state, SUBGROUP, under } from "./address.js";
import { chip, choice, complain, counted, h, named, onKeys, show } from "./dom.js";
import { saved } from "./marks.js";
import { forest, scatter } from "./plots.js";

const CHANGES = ["broken", "worse", "unchanged", "better", "fixed"];
const SHOWN_CHECKS = 3;
const AFRESH = { page: null, cell: null };
const same = (values) => values.map((value) => [value, value]);

export async function showList(main, outline, signal) {
  await saved();
  const page = await ask("cases", { signal });
  const metric = state().metric ?? outline.metric;
  const plots = [h("section", { id: "forest" }), h("section", { id: "scatter" })];
  // The plots that are on show stay until the new ones come, so that nothing jumps.
  for (const plot of plots) show(plot, [...(document.getElementById(plot.id)?.children ?? [])]);
  const focused = document.activeElement.getAttribute("aria-label");
  const scrolled = main.querySelector(".plots")?.scrollTop ?? 0;
  Object.assign(main, { className: "overview", inert: false });
  show(
    main,
    h("aside", { class: "plots" }, verdict(outline), models(outline), plots),
    h("section", { class: "worklist" }, filters(outline, metric), caption(outline, page, metric), table(outline, page)),
  );
  main.querySelector(".plots").scrollTop = scrolled;
  if (focused) main.querySelector(`.filters [aria-label="${CSS.escape(focused)}"]`)?.focus();

  const links = [...main.querySelectorAll("tbody a")];
  const step = (by) => () => links[Math.max(links.indexOf(document.activeElement) + by, 0)]?.focus();
  const find = () => main.querySelector("input").focus();
  onKeys({ j: step(1), ArrowRight: step(1), k: step(-1), ArrowLeft: step(-1), "/": find }, signal);
  await Promise.all([
    ask("forest", { signal }).then(({ rows }) => show(plots[0], forest(rows, metric, outline))),
    ask("scatter", { signal }).then((found) => show(plots[1], scatter(found, outline))),
  ]).catch(complain);
}

function verdict({ sentence, blocking, notes }) {
  const links = blocking.map((check) => {
    const subgroup = only(SUBGROUP, check.axis ? { [check.axis]: check.level } : {});
    return h("li", null, link({ ...AFRESH, ...subgroup, metric: check.metric }, null, chip(check.verdict), named(check.subject)));
  });
  const rest = links.slice(SHOWN_CHECKS);
  return (
    (sentence || notes.length > 0) &&
    h(
      "section",
      { class: "verdict" },
      sentence && h("p", null, sentence),
      h("ul", null, links.slice(0, SHOWN_CHECKS)),
      rest.length > 0 && h("details", null, h("summary", null, `${rest.length} more`), h("ul", null, rest)),
      notes.map((text) => h("p", { class: "warning" }, text)),
    )
  );
}

function models({ models, chosen }) {
  if (!models) return null;
  const options = models.map(({ name, rank }) => [name, `${rank}. ${name}`]);
  const others = options.filter(([name]) => name !== chosen.at(-1));
  return h(
    "section",
    { class: "filters" },
    choice("Model", options, chosen.at(-1), (model) => go({ ...AFRESH, model, against: null })),
    others.length > 0 && choice("Against", others, chosen[0], (against) => go({ ...AFRESH, against })),
  );
}

function filters(outline, metric) {
  const now = state();
  const set = (key) => (value) => go({ page: null, [key]: value });
  const all = ["", "All"];
  const search = h("input", { type: "search", value: now.search, "aria-label": "Find", placeholder: "Case or patient" });
  search.addEventListener("keydown", (event) => event.key === "Escape" && search.blur());
  search.addEventListener("change", () => set("search")(search.value.trim()));
  const marks = [all, ["none", "not marked"], ["any", "marked"], ...same(outline.marks)];
  return h(
    "div",
    { class: "filters" },
    choice("Metric", same(Object.keys(outline.metrics)), metric, (own) => go({ ...AFRESH, metric: own })),
    outline.sides.length > 1 && choice("Change", [all, ...same(CHANGES)], now.change, set("change")),
    Object.entries(outline.subgroups).map(([axis, levels]) =>
      choice(axis, [all, ...same(levels)], now[SUBGROUP + axis], set(SUBGROUP + axis)),
    ),
    choice("Mark", marks, now.mark, set("mark")),
    h("label", { class: "field" }, h("span", null, "Find"), search),
  );
}

function caption(outline, page, metric) {
  const { change, mark, search, cell, sort, reverse } = state();
  const isNarrowed = change || mark || search || cell || Object.keys(under(SUBGROUP)).length > 0;
  const cleared = { ...AFRESH, ...only(SUBGROUP), change: null, mark: null, search: null };
  const turn = (to, text, label) =>
    h("button", { disabled: to < 1 || to > page.pages, "aria-label": label, onclick: () => go({ page: to }) }, text);
  return h(
    "div",
    { class: "caption" },
    h("strong", { id: "total" }, counted(page.total, "case")),
    cell && h("span", null, "in one part of the plot"),
    isNarrowed && link(cleared, null, "Clear filters"),
    sort || reverse ? link({ sort: null, reverse: null, page: null }, null, "Worst first") : h("span", null, "worst first"),
    page.metric !== metric && h("span", null, `A single case has no ${metric}, so the list shows ${page.metric}.`),
    h("span", { class: "grow", title: outline.marks_file }, `${page.marked.toLocaleString("en")} marked`),
    turn(page.page - 1, "‹", "Previous page"),
    h("span", null, `${page.page} / ${page.pages}`),
    turn(page.page + 1, "›", "Next page"),
  );
}

function heading(key, text, attributes) {
  const { sort, reverse } = state();
  const order = sort === key && (reverse ? "descending" : "ascending");
  const changes = { sort: key, reverse: order === "ascending" ? 1 : null, page: null };
  return h("th", { "aria-sort": order, ...attributes }, link(changes, null, named(text)));
}

function table({ sides }, page) {
  if (!page.total) return h("p", { class: "empty" }, "No case passes these filters.");
  const isPaired = sides.length > 1;
  const numbers = isPaired
    ? { baseline: sides[0], candidate: sides[1], difference: "difference" }
    : { candidate: page.metric };
  const axes = Object.keys(page.rows[0].subgroups);
  const limit = Number(page.limit) === 0 ? "any change" : `a change of ${page.limit} or more`;
  const row = (own) =>
    h(
      "tr",
      { onclick: (event) => event.target.closest("a") || go({ case: own.case }) },
      h("th", { scope: "row" }, link({ case: own.case }, null, named(own.case)), " ", chip(own.status)),
      Object.keys(numbers).map((key) => h("td", { class: "number" }, own[key])),
      isPaired && h("td", null, chip(own.change)),
      h("td", { class: "remark", title: own.comment }, chip(own.mark), own.outdated && chip("outdated"), named(own.comment)),
      axes.map((axis) => h("td", { class: "quiet" }, named(own.subgroups[axis]))),
    );
  const headings = [
    heading("case", "case"),
    Object.entries(numbers).map(([key, text]) => heading(key, text, { class: "number" })),
    isPaired && h("th", { title: `A case is broken or fixed by ${limit}.` }, "change"),
    ["mark", ...axes].map((text) => h("th", null, named(text))),
  ];
  return h(
    "div",
    { class: "rows" },
    h("table", null, h("thead", null, h("tr", null, headings)), h("tbody", null, page.rows.map(row))),
  );
}
