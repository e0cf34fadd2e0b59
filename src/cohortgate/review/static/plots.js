// The forest plot and the scatter. Each row, point and bar is a link to its cases.

import { link, only, state, SUBGROUP, svgLink, under } from "./address.js";
import { counted, h, named, svg } from "./dom.js";

const better = ({ direction, ideal }) => `${{ higher: "Higher", lower: "Lower", zero: `Nearer ${ideal ?? "zero"}` }[direction]} is better.`;
const PLOT = { left: 52, right: 408, top: 12, width: 420 };

const scale = (low, high, from, to) => (value) => from + ((value - low) / (high - low || 1)) * (to - from);
const brief = (value) => String(Number(value.toPrecision(6)));

/** Round values between two ends, about `count` of them. */
function ticks(low, high, count) {
  if (!(high > low)) return [low];
  const power = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = [1, 2, 5, 10].map((own) => own * power).find((own) => (high - low) / own <= count);
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, at) => (first + at) * step);
}

export function forest(rows, metric, { sides, metrics }) {
  const isPaired = sides.length > 1;
  const ends = rows.flatMap((row) => [row.low, row.value, row.high, ...row.limits]).filter((own) => own != null);
  if (isPaired || !ends.length) ends.push(0);
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  const share = low < high ? scale(low, high, 5, 95) : () => 50;
  const x = (value) => `${share(value)}%`;
  const rule = isPaired ? 0 : rows[0].value;
  const chosen = JSON.stringify(under(SUBGROUP));

  const drawn = rows.map((row, at) => {
    const subgroup = row.axis ? { [row.axis]: row.level } : {};
    const title = [`${row.detail}, ${counted(row.patients, "patient")}`, ...row.checks].join("\n");
    return [
      row.axis && row.axis !== rows[at - 1].axis && h("h3", null, named(row.axis)),
      link(
        { ...only(SUBGROUP, subgroup), page: null, cell: null },
        { class: "tree", title, "data-kind": row.verdict, "aria-current": String(JSON.stringify(subgroup) === chosen) },
        named(row.level ?? "Whole cohort"),
        h("span", { class: "number quiet" }, row.patients.toLocaleString("en")),
        svg(
          "svg",
          null,
          rule != null && svg("line", { class: "rule", x1: x(rule), x2: x(rule), y1: 0, y2: "100%" }),
          row.limits.map((own) => svg("line", { class: "limit", x1: x(own), x2: x(own), y1: 0, y2: "100%" })),
          row.low != null && row.high != null && svg("line", { x1: x(row.low), x2: x(row.high), y1: "50%", y2: "50%" }),
          row.value != null && svg("circle", { cx: x(row.value), cy: "50%", r: 3.5 }),
        ),
        h("span", { class: "number" }, row.text),
        h("span", { class: "sign" }, { fail: "✕", inconclusive: "?", pass: "✓" }[row.verdict]),
      ),
    ];
  });
  const axis = ticks(low, high, 3).map((own) => svg("text", { x: x(own), y: 15 }, brief(own)));
  const key = [
    rows.some((row) => row.limits.length) && ` A dashed line is the rule's ${isPaired ? "margin" : "goal"}.`,
    rows.some((row) => row.verdict) && " A row's worst check is ✓ pass, ? inconclusive or ✕ fail. Point at it for its rules.",
  ];
  const what = isPaired ? `The value of ${sides[1]} minus ${sides[0]}` : "The value";
  return [
    h("h2", null, named(metric), " by subgroup"),
    h("p", { class: "quiet" }, `${what}, with its 95% interval and patients. ${better(metrics[metric])}`, key),
    drawn,
    h("div", { class: "tree axis" }, h("span"), h("span"), svg("svg", null, axis)),
  ];
}

export function scatter({ metric, span, bars, points, undefined: lacking }, { sides, metrics }) {
  const bottom = bars ? 170 : 330;
  const x = scale(...span, PLOT.left + 10, PLOT.right - 10);
  const most = Math.max(1, ...points.map((own) => own.count));
  const y = bars ? scale(0, most, bottom, PLOT.top) : scale(...span, bottom - 10, PLOT.top + 10);
  const width = (x(span[1]) - x(span[0])) / bars;
  const unit = metrics[metric].unit && ` (${metrics[metric].unit})`;

  const mark = (own) =>
    bars
      ? svg("rect", {
          x: x(span[0]) + own.cell * width,
          width: width - 1,
          y: Math.min(y(own.count), bottom - 4),
          height: Math.max(bottom - y(own.count), 4),
        })
      : svg("circle", { cx: x(own.x), cy: y(own.y), r: 3.2 + Math.log10(own.count) * 1.2 });
  const marks = points.map((own) =>
    svgLink(
      own.case ? { case: own.case, cell: null, page: null } : { cell: own.cell, page: null },
      { class: "point", tabindex: -1, "data-kind": own.change, "aria-current": String(`${own.cell}` === state().cell) },
      svg("title", null, own.case ?? counted(own.count, "case")),
      mark(own),
    ),
  );
  const levels = bars ? ticks(0, most, 4).filter(Number.isInteger) : ticks(...span, 5);
  const middle = (PLOT.top + bottom) / 2;
  const plot = svg(
    "svg",
    { viewBox: `0 0 ${PLOT.width} ${bottom + 42}` },
    levels.map((own) => [
      svg("line", { class: "grid", x1: PLOT.left, x2: PLOT.right, y1: y(own), y2: y(own) }),
      svg("text", { class: "end", x: PLOT.left - 5, y: y(own) + 4 }, brief(own)),
    ]),
    ticks(...span, 5).map((own) => [
      svg("line", { class: "grid", x1: x(own), x2: x(own), y1: PLOT.top, y2: bottom }),
      svg("text", { x: x(own), y: bottom + 16 }, brief(own)),
    ]),
    !bars && svg("line", { class: "rule", x1: x(span[0]), y1: y(span[0]), x2: x(span[1]), y2: y(span[1]) }),
    svg("text", { x: (PLOT.left + PLOT.right) / 2, y: bottom + 36 }, (bars ? metric : sides[0]) + unit),
    svg("text", { transform: `translate(11 ${middle}) rotate(-90)` }, bars ? "cases" : sides[1] + unit),
    marks,
  );
  return [
    h("h2", null, named(metric), " by case"),
    h(
      "p",
      { class: "quiet" },
      bars ? "A bar leads to its cases." : "A point leads to its case. A larger one holds several.",
      lacking > 0 && ` Not drawn, for want of a value: ${counted(lacking, "case")}.`,
    ),
    points.length > 0 && plot,
  ];
}
