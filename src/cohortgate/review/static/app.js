// Draw the view that the address names: the list with its plots, or one case.

import { ask, link, note, only, PICTURE, state } from "./address.js";
import { showCase } from "./case.js";
import { chip, complain, counted, h, named, onKeys, show } from "./dom.js";
import { showList } from "./list.js";

const main = document.querySelector("main");
const help = document.getElementById("help");
const outlines = new Map();
let leaving = new AbortController();

async function draw() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const { model, against, case: id } = state();
  const sides = JSON.stringify([model, against]);
  document.getElementById("fault").hidden = true;
  main.ariaBusy = "true";
  // A case that is being left takes no more marks. Each view lifts this when it has drawn itself.
  main.inert = main.className === "case";
  if (!outlines.has(sides)) outlines.set(sides, await ask("outline", { signal }));
  const outline = outlines.get(sides);
  document.title = [id, outline.name, "cohortgate review"].filter(Boolean).join(" · ");
  show(
    document.getElementById("bar"),
    link(() => ({ case: null, ...only(PICTURE) }), { class: "brand" }, "cohortgate ", h("span", null, "review")),
    h("h1", null, named(outline.name)),
    chip(outline.verdict),
    h("p", null, [outline.task, counted(outline.cases, "case"), outline.title].filter(Boolean).join(" · ")),
    h("button", { onclick: () => help.showModal() }, h("kbd", null, "?"), " Keys"),
  );
  await (id ? showCase : showList)(main, outline, signal);
  main.ariaBusy = "false";
}

note({ token: null });
onKeys({ "?": () => help.showModal() });
addEventListener("popstate", () => draw().catch(complain));
draw().catch(complain);
