// The reviewer's mark and comment. Each change is sent at once, and shown as saved only when it is on disk.

import { ask, state } from "./address.js";
import { complain, h, onKeys } from "./dom.js";

let sending = Promise.resolve();

/** Resolves when all the changes so far have been answered. */
export const saved = () => sending;

export function marking(found, outline, signal) {
  const { model = null, against = null } = state();
  const status = h("p", { class: "quiet", role: "status" });
  const outdated = h("p", { class: "warning", hidden: !found.outdated }, "This mark was made on another reference or prediction. Mark again to renew it.");
  let { mark, comment } = found;

  // One after the other, so that the file ends with the last key pressed.
  function send(cells, onSaved) {
    const request = { method: "PUT", body: JSON.stringify(cells), keepalive: true };
    status.textContent = "Saving…";
    sending = sending
      .then(() => ask("mark", request, { case: found.case, model, against }))
      .then(() => {
        status.textContent = `Saved in ${outline.marks_file.split(/[\\/]/).at(-1)}`;
        onSaved();
      })
      .catch((error) => {
        status.textContent = "Not saved.";
        alert(`${found.case} was not saved. ${error.message}`);
        complain(error);
      });
  }

  const setMark = (own) =>
    send({ mark: own }, () => {
      mark = own;
      outdated.hidden = true;
      buttons.forEach((button, at) => (button.ariaPressed = String(outline.marks[at] === own)));
    });
  const buttons = outline.marks.map((own, at) =>
    h(
      "button",
      { "data-kind": own, "aria-pressed": String(own === mark), onclick: () => setMark(own === mark ? "" : own) },
      h("kbd", null, at + 1),
      ` ${own}`,
    ),
  );

  const field = h("textarea", { rows: 2, dir: "auto", "aria-label": "Comment", placeholder: "Comment (m)" }, comment);
  const saveComment = () => {
    const text = field.value.trim();
    if (text !== comment) send({ comment: text }, () => (comment = text));
  };
  field.addEventListener("blur", saveComment, { signal });
  field.addEventListener("keydown", (event) => {
    if (event.isComposing || !(event.key === "Escape" || (event.key === "Enter" && !event.shiftKey))) return;
    event.preventDefault();
    field.blur();
  });
  // Going back, or closing the tab, takes the field away with no blur.
  addEventListener("pagehide", saveComment, { signal });
  signal.addEventListener("abort", () => document.activeElement === field && saveComment());

  const keys = Object.fromEntries(["", ...outline.marks].map((own, at) => [at, () => setMark(own)]));
  onKeys({ ...keys, m: () => field.focus() }, signal);
  return h("section", { class: "marking" }, outdated, h("div", null, buttons), field, status);
}
