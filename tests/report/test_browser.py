"""The pages in Chromium, at the width of MLflow's artifact pane."""

import re

import numpy as np
import pytest

import cohortgate
from cohortgate.core.figures import Casebook, Entry
from tests.report import scenes

pytestmark = pytest.mark.browser

BOXES = "nodes => nodes.map(node => node.getBoundingClientRect().toJSON())"
OVERFLOWING = "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth).map(box => box.innerText)"


@pytest.fixture
def show(page, tmp_path):
    def open_report(outcome):
        folder = tmp_path / type(outcome).__name__
        outcome.save(folder)
        page.set_viewport_size({"width": 650, "height": 900})
        page.goto((folder / "report.html").as_uri())
        return page

    return open_report


def centres(locator, axis="x"):
    size = "width" if axis == "x" else "height"
    return [box[axis] + box[size] / 2 for box in locator.evaluate_all(BOXES)]


def reader(ticks, axis="x", number=float):
    """Turns pixels into values as a person would, by the labels on the axis."""
    fit = np.polyfit(centres(ticks, axis), list(map(number, ticks.all_text_contents())), 1)
    return lambda pixels: np.polyval(fit, pixels)


def column(table, index):
    return table.locator(f"tbody td:nth-child({index})").evaluate_all(
        "cells => cells.map(c => c.firstChild.data)"
    )


@pytest.mark.parametrize("scene", [*scenes.SCENES, scenes.goals])
def test_a_page_fits_fetches_nothing_and_raises_nothing(scene, show, page):
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    comparison = scene()
    for outcome in (comparison, comparison.arms.candidate[0]):
        show(outcome)
        assert not page.locator("html, .long, .short, .forest td.n, .forest .status").evaluate_all(
            OVERFLOWING
        )
    assert [url.rpartition("/")[2] for url in requests] == ["report.html"] * 2
    assert not complaints


def test_users_text_stays_text(show):
    comparison = scenes.hostile()
    for outcome in (comparison, comparison.arms.candidate[0]):
        page = show(outcome)
        assert page.locator("script").count() == 1
        assert page.locator("img, i, td b, h1 *").count() == 0
        assert all(name in page.inner_text("main") for name in scenes.HOSTILE)
        assert f"Sensitivity{scenes.HOSTILE[2]}" in page.locator("svg text").all_text_contents()


def test_a_table_sorts_by_number_and_by_name_in_a_sandboxed_frame(page, tmp_path):
    def side(values):
        return scenes.result({"d": values}, {"d": scenes.DISTANCE}, cases=["c1", "c2", "c10", "c3"])

    cohortgate.compare(side([1, 1, np.nan, 1]), side([9, 1200, 30, 100])).save(tmp_path / "out")
    page.set_content('<iframe sandbox="allow-scripts" width="650" height="900"></iframe>')
    page.locator("iframe").evaluate(
        "(frame, text) => frame.srcdoc = text", (tmp_path / "out/report.html").read_text()
    )
    table = page.frame_locator("iframe").locator("#broken")

    def sorted_by(heading):
        table.get_by_role("button", name=heading).click()
        return column(table, 1)

    assert sorted_by("Candidate") == ["c1", "c10", "c3", "c2"]
    assert sorted_by("Candidate") == ["c2", "c3", "c10", "c1"]
    assert sorted_by("Case") == ["c1", "c2", "c3", "c10"]
    assert sorted_by("Baseline")[-1] == sorted_by("Baseline")[-1] == "c10"


@pytest.mark.parametrize(
    ("subtitle", "rule", "test"),
    [
        ("not worse by more than 0.04", "require", "margin"),
        ("at most 3.2", "require", "at_most"),
        ("at least 0.7", "require", "at_least"),
        ("worse by 0.15 or more", "require", "broken_by"),
        ("Watched", "watch", "margin"),
        ("Never worse", "never_worse", None),
    ],
)
def test_a_forest_plot_puts_each_figure_where_its_axis_says(subtitle, rule, test, show):
    comparison = scenes.every_rule()
    forest = show(comparison).locator(".forest", has_text=subtitle)
    read = reader(forest.locator(".x-tick"))
    pixel = read(1) - read(0)
    checks = [check for check in comparison.checks if (check.rule, check.test) == (rule, test)]
    assert checks
    for check in checks:
        row = forest.locator("tbody tr", has_text=str(check.slice))
        strip, interval, shade = (
            row.locator(part).evaluate_all(BOXES)[0] for part in (".strip", ".interval", ".bad-side")
        )
        ends = np.clip([check.low, check.high], *read([strip["left"], strip["right"]]))
        drawn = [
            *centres(row.locator(".estimate")),
            *centres(row.locator(".limit")),
            interval["left"],
            interval["right"],
        ]
        assert read(drawn) == pytest.approx([check.estimate, check.limit, *ends], abs=1.5 * pixel)
        assert row.locator(".arrow").count() == (ends != [check.low, check.high]).sum()
        assert (read(shade["x"] + shade["width"] / 2) < check.limit) == (check.good_side == "above")
        assert check.verdict in row.locator(".status").inner_text()


def test_bounds_and_both_limits_of_within_are_where_the_axis_says(show):
    checked = scenes.goals()
    page = show(checked)
    for check, limits in ((checked.checks[0], [0.77]), (checked.checks[-1], [-1.5, 1.5])):
        forest = page.locator(".forest", has_text=check.metric)
        read, row = reader(forest.locator(".x-tick")), forest.locator("tbody tr", has_text=str(check.slice))
        bounds = [np.copysign(own, check.estimate) for own in (check.guarded, check.worst_case) if own]
        drawn = [*centres(row.locator(".limit")), *centres(row.locator(".guarded, .worst-case"))]
        assert read(drawn) == pytest.approx([*limits, *bounds], abs=1.5 * (read(1) - read(0)))
    left, right = read(centres(row.locator(".bad-side")))
    assert (left < -1.5, right > 1.5) == (True, True)


def test_a_pair_of_values_is_drawn_where_the_axes_say(show):
    page = show(
        cohortgate.compare(scenes.result({"m": [0.9, 0.2, 0.5]}), scenes.result({"m": [0.4, 0.6, 0.5]}))
    )
    scatter, histogram = page.locator("#distribution .chart > svg").all()
    x, y = reader(scatter.locator(".x-tick")), reader(scatter.locator(".y-tick"), "y")
    for kind, values in {"broken": (0.9, 0.4), "fixed": (0.2, 0.6), "plain": (0.5, 0.5)}.items():
        point = scatter.locator(f".point.{kind}")
        assert [*x(centres(point)), *y(centres(point, "y"))] == pytest.approx(values, abs=0.01)
    x = reader(histogram.locator(".x-tick"))
    assert x(centres(histogram.locator(".bar"))) == pytest.approx([-0.5, 0, 0.4], abs=0.01)
    assert x(centres(histogram.locator(".limit"))) == pytest.approx([-0.1, 0.1], abs=0.01)


def test_the_bars_of_a_histogram_add_up_to_the_cases(show):
    page = show(scenes.result({"m": [*np.linspace(0, 1, 101), np.nan]}))
    chart = page.locator("#distribution .chart > svg")
    y = reader(chart.locator(".y-tick"), "y")
    assert sum(round(y(box["top"])) for box in chart.locator(".bar").evaluate_all(BOXES)) == 101


def test_a_tasks_figures_are_drawn_for_both_sides(show):
    def power(label):
        return -np.log2(float(label[2:])) if "/" in label else np.log2(float(label))

    page = show(scenes.every_rule())
    curves, *grids = page.locator("#figures .chart > svg").all()[:3]
    x, y = reader(curves.locator(".x-tick"), number=power), reader(curves.locator(".y-tick"), "y")
    for side, shift in (("baseline", 0), ("candidate", 0.1)):
        ring, curve = curves.locator(f".ring.{side}"), curves.locator(f".curve.{side}")
        assert [*x(centres(ring)), *y(centres(ring, "y"))] == pytest.approx([0, 1 / 1.4 - shift], abs=0.01)
        assert y(curve.evaluate_all(BOXES)[0]["top"]) == pytest.approx(8 / 8.4 - shift, abs=0.01)
    for grid in grids:
        x, y, ring = (
            reader(grid.locator(".x-tick")),
            reader(grid.locator(".y-tick"), "y"),
            grid.locator(".ring"),
        )
        assert [*x(centres(ring)), *y(centres(ring, "y"))] == pytest.approx([0.5, 0.1], abs=0.004)
    assert re.findall(r"Pad 0.1\): (\S+)", page.inner_text("#figures")) == ["0.307", "0.407"]


def test_print_cuts_long_tables_and_says_so(show):
    page = show(scenes.classes())
    page.emulate_media(media="print")
    assert page.locator("#broken tbody tr:visible").count() == 20
    assert "The first 20 of this table's 200 rows are printed." in page.inner_text("#changes")


CHART_TYPE = """texts => texts.filter(text => text.getClientRects().length).map(
    text => parseFloat(getComputedStyle(text).fontSize)
        * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b))"""
PLACES = """(root, pattern) => {
    const found = [], walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    const wanted = new RegExp(pattern, "g");
    while (walker.nextNode()) for (const match of walker.currentNode.data.matchAll(wanted)) {
        const range = new Range();
        range.setStart(walker.currentNode, match.index);
        range.setEnd(walker.currentNode, match.index + match[0].length);
        const boxes = [...range.getClientRects()];
        found.push({text: match[0], lines: new Set(boxes.map(box => box.top)).size, left: boxes[0]?.left});
    }
    return found;
}"""
NUMBER = r"(?<![\w.-])[-+]?\d[\d,]*\.\d+(e-\d+)?"


def in_pane(page, folder, width):
    """Opens a report as MLflow's Artifacts pane does: in a sandboxed frame within a wide window."""
    page.set_viewport_size({"width": 1400, "height": 1000})
    page.goto("about:blank")
    page.set_content(f'<iframe sandbox="allow-scripts" width="{width}" height="900"></iframe>')
    page.locator("iframe").evaluate(
        "(frame, text) => frame.srcdoc = text", (folder / "report.html").read_text()
    )
    frame = page.frame_locator("iframe")
    frame.locator("#fingerprints").wait_for()
    return frame


def assert_legible(view):
    assert not view.locator("html, .folds, .forest td.n, .forest .status").evaluate_all(OVERFLOWING)
    assert min(view.locator("svg text").evaluate_all(CHART_TYPE)) >= 9.5
    assert not [own for own in view.locator("main").evaluate(PLACES, NUMBER) if own["lines"] > 1]
    scales, strips = (view.locator(part).evaluate_all(BOXES) for part in (".scale", ".strip"))
    assert {(box["left"], box["width"]) for box in strips} == {(box["left"], box["width"]) for box in scales}
    assert all(box["width"] >= 140 for box in strips)
    lefts, rights = (view.locator(f".forest .hint.{end}").evaluate_all(BOXES) for end in ("start", "end"))
    assert all(left["right"] < right["left"] for left, right in zip(lefts, rights, strict=True))


@pytest.mark.parametrize("scene", [scenes.every_rule, scenes.guards, scenes.goals, scenes.small_rates])
def test_a_page_is_legible_on_a_phone_and_in_a_narrow_pane(scene, page, tmp_path):
    comparison = scene()
    for outcome in (comparison, comparison.arms.candidate[0]):
        folder = tmp_path / type(outcome).__name__
        outcome.save(folder)
        page.set_viewport_size({"width": 390, "height": 844})
        page.goto((folder / "report.html").as_uri())
        assert_legible(page)
        for width in (480, 620):
            assert_legible(in_pane(page, folder, width))


def test_a_phone_gets_the_same_curve(show):
    page = show(scenes.every_rule())
    page.set_viewport_size({"width": 390, "height": 844})
    chart = page.locator("#figures svg[role=img]:visible").first
    y = reader(chart.locator(".y-tick"), "y")
    assert y(centres(chart.locator(".ring.baseline"), "y")) == pytest.approx([1 / 1.4], abs=0.01)
    assert chart.evaluate_all(BOXES)[0]["right"] <= 390


def test_unchanged_cases_stand_under_neither_better_nor_worse(show):
    sides = [
        scenes.result({"m": np.arange(60) >= n}, {"m": scenes.Metric.share(headline=True)}) for n in (0, 20)
    ]
    page = show(cohortgate.compare(*sides))
    for chart in (page.locator("#distribution .chart > svg").last, page.locator(".forest .scale")):
        (zero,) = centres(chart.locator(".x-tick").get_by_text("0", exact=True))
        left, right = chart.locator(".hint").evaluate_all(BOXES)
        assert left["right"] < zero < right["left"]


@pytest.mark.parametrize("values", [[1.0] * 12, [0.0] * 12, [1.0] * 11 + [0.9]])
def test_no_axis_runs_past_a_metrics_range(values, show):
    card = scenes.result({"m": values}, axes={"site": ["A", "B"] * 6})
    for outcome, ticks in (
        (card, "section:not(#gaps) .x-tick"),
        (cohortgate.compare(card, card), "#distribution .chart:first-child :is(.x-tick, .y-tick)"),
        (cohortgate.check(card, {"require": {"metric": "m", "at_least": 0.95}}), ".x-tick"),
    ):
        labels = show(outcome).locator(ticks).all_text_contents()
        assert labels
        assert all(0 <= float(label) <= 1 for label in labels), labels


def test_print_opens_every_failed_case(show):
    entries = [Entry(heading=f"case {n}", faults=(f"fault {n}",), excerpts=()) for n in range(6)]
    page = show(scenes.result({"m": [1]}, figures=(Casebook(title="Failed", entries=entries),)))
    assert page.locator(".entry li:visible").count() == 3
    page.emulate_media(media="print")
    assert page.locator(".entry li:visible").count() == 6


def test_right_to_left_names_leave_their_line_in_order(show):
    first, second = "חיפה", "مستشفى 3"
    page = show(scenes.result({"m": [0.5] * 12}, axes={"site": [first] * 5 + [second] * 7}))
    line = page.locator("#denominators dd")
    places = line.evaluate(PLACES, r"חיפה|مستشفى|3|[57](?= )|\([57]\)")
    seen = [own["text"] for own in sorted(places, key=lambda own: own["left"])]
    assert seen == [first, "5", "(5)", "3", "مستشفى", "7", "(7)"]
