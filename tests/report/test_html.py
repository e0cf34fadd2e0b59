"""What the pages say. `test_browser.py` checks how they look and behave."""

import csv
import html
import re
import time

import numpy as np
import pytest

import cohortgate
from cohortgate.core.figures import HeatMap, LinePlot, Series
from cohortgate.report import wording
from cohortgate.report.html import comparison_report, goal_report, result_report
from cohortgate.report.html.forest import Forest, ForestRow
from cohortgate.report.html.scale import Scale
from tests.report import scenes


def words(page):
    body = page.decode().partition("<main>")[2].partition("</main>")[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


@pytest.mark.parametrize("scene", scenes.SCENES)
def test_the_verdict_comes_first_and_no_figure_is_garbled(scene):
    comparison = scene()
    pages = comparison_report(comparison), result_report(comparison.arms.candidate[0])
    assert words(pages[0]).startswith(wording.sentence(comparison.judgement))
    for page in pages:
        assert not re.search(r"\b(nan|inf|None)\b", page.decode().partition("<main>")[2])
        assert "not a medical device" in words(page)


def test_the_same_input_gives_the_same_page_wherever_it_is_saved(tmp_path):
    for folder in (tmp_path / "a", tmp_path / "b"):
        scenes.every_rule().save(folder)
    assert (tmp_path / "a/report.html").read_bytes() == (tmp_path / "b/report.html").read_bytes()


def test_a_comparison_states_its_history_denominators_fingerprints_and_limits():
    comparison = scenes.every_rule()
    text, judgement = words(comparison_report(comparison)), comparison.judgement
    for expected in (
        "the first of 3 promoted",
        "judged 7 candidates",
        "With 119 patients, a kind of failure that strikes up to about 2.5%",
        "not tested: distance in site = C",
        "Candidate 120 120 119 0 1",
        "A: 60 (60), B: 57 (57), C: 2 (2)",
        "overlap in case c000003",
        judgement.rules_hash,
        judgement.baseline[0].result,
        *judgement.candidate[0].fingerprints.model_dump().values(),
    ):
        assert expected in text
    assert "c000001" in text.partition("open a few and look")[2]


def test_a_denominator_leaves_out_what_the_other_side_did_not_score():
    before = scenes.result({"m": [0.5, 0.5, 0.5, np.nan]})
    after = scenes.result({"m": [0.5] * 4}, unscored=["c000000"])
    assert "3 2 → 3 Denominators" in words(comparison_report(cohortgate.compare(before, after)))


def test_a_comparison_keeps_the_notes_from_scoring():
    sides = [scenes.result({"m": [1]}, notes=notes) for notes in (("Shared.",), ("Shared.", "Own."))]
    assert ". Shared. Candidate: Own." in words(comparison_report(cohortgate.compare(*sides)))


@pytest.mark.parametrize("seeds", [1, 3])
def test_a_page_of_goals_speaks_of_no_baseline(seeds):
    checked = scenes.goals(seeds)
    text = words(goal_report(checked, scenes.figures()[:1]))
    assert text.startswith(wording.sentence(checked.judgement))
    assert not re.search(r"baseline|paired|broken|fixed|both sides|difference|\b(nan|inf|None)\b", text, re.I)
    own = checked.checks[0]
    assert f"overlap {own.candidate:.3f} {own.low:.3f} to {own.high:.3f} 120" in text
    assert ("means over 3 seeds" in text) == (seeds == 3)


def test_each_statistic_and_guard_has_its_own_plot():
    page = comparison_report(scenes.guards()).decode()
    assert sorted(re.findall(r'class="forest">\n<h3>(.*)</h3>', page)) == [
        *["bias (years)"] * 3,
        *("distance (mm)", "median distance (mm)"),
        *("overlap", "overlap, no guard", "overlap, worst-case guard"),
        "p95 distance (mm)",
    ]


def test_the_worst_case_is_shown_whichever_guard_decides():
    comparison = scenes.guards()
    text, usual = words(comparison_report(comparison)), comparison.checks[0]
    assert text.count(f"worst case {usual.worst_case:+.3f}") == 3
    assert f"guarded {usual.guarded:+.3f} worst case" in text
    assert "A pass needs it on the good side" in text
    assert "however the patients' values are distributed" in text


def test_a_bias_that_changes_sign_is_drawn_by_its_distance_from_zero():
    before = -2 + np.arange(12) / 100
    sides = [
        scenes.result({"b": own}, {"b": scenes.BIAS}, axes={"site": ["A"] * 10 + ["B"] * 2})
        for own in (before, -before - 0.5)
    ]
    text = words(comparison_report(cohortgate.compare(*sides)))
    assert "Change in distance from zero 95% interval" in text
    assert "2 patients -0.500 no interval too small to tell" in text
    assert "0 got worse, 12 got better" in text
    assert "Changes in distance from zero: median -0.500" in text
    assert words(result_report(sides[0])).count("nearer zero is better") >= 2


def test_what_no_rule_looks_at_is_named():
    text = words(comparison_report(scenes.seeds()))
    assert "No rule looks at site = A, site = B, site = C, size = large, size = small." in text
    assert "No rule checks the cohort's distance, found." in text
    assert "3 of the baseline and 2 of the candidate" in text


def test_every_check_of_many_classes_is_drawn_or_counted():
    comparison = scenes.classes()
    page = comparison_report(comparison)
    failed, passed = re.search(r"in any plot: (\d+) failed, (\d+) passed", words(page)).groups()
    for verdict, hidden in (("fail", failed), ("pass", passed)):
        drawn = page.count(f'<tr class="{verdict}'.encode())
        assert drawn + int(hidden) == sum(check.verdict == verdict for check in comparison.checks)
    assert "overlap/organ 7 0.050 0.050" in words(page).partition("open a few and look")[2]
    assert len(page) < 200_000
    assert "The 40 worst are shown. 64 more rows" in words(result_report(comparison.arms.candidate[0]))


def test_a_signed_bias_is_worst_furthest_from_zero():
    values = np.array([0.0, 1, -9, 5, *np.linspace(-0.5, 0.5, 41)])
    declared = {"bias": scenes.Metric(direction="zero", headline=True)}
    page = words(
        result_report(scenes.result({"bias": values}, declared, axes={"site": [f"s{n}x" for n in range(45)]}))
    )
    assert re.findall(r"bias (-?\d\.\d+)", page.partition("The worst cases")[2])[:3] == [
        "-9.000",
        "5.000",
        "1.000",
    ]
    forest = page.partition("Case by case")[0]
    assert ["site = s2x" in forest, "site = s3x" in forest, "site = s0x" in forest] == [True, True, False]
    assert "nearer zero is better" in page
    assert "lower is better" not in page


def test_many_cases_are_binned(monkeypatch):
    monkeypatch.setattr("cohortgate.stats.bootstrap.RESAMPLES", 16)
    random = np.random.default_rng(0)
    comparison = cohortgate.compare(*(scenes.result({"m": random.random(100_000)}) for _ in "ab"))
    start = time.process_time()
    page = comparison_report(comparison)
    assert time.process_time() - start < 2
    assert len(page) < 250_000
    assert "snapped to a 50 by 50 grid" in words(page)
    assert f"{comparison.judgement.broken_cases - 200:,} more rows are in cases.csv" in words(page)


def test_large_figures_are_thinned_or_left_out_in_so_many_words():
    labels = {"x_label": "x", "y_label": "y"}
    steps = np.linspace(0, 1, 50_000).tolist()
    series = [Series(name="long", points=zip(steps, steps, strict=True))]
    series += [Series(name=str(index), points=[(0, None)]) for index in range(25)]
    figures = [
        LinePlot(title="ROC", series=series, diagonal=True, **labels),
        HeatMap(
            title="Vast",
            x_ticks=range(150),
            y_ticks=range(150),
            values=[[0] * 150] * 150,
            value_label="n",
            **labels,
        ),
        HeatMap(title="Blank", x_ticks=["a"], y_ticks=["b"], values=[[None]], value_label="n", **labels),
    ]
    page = result_report(scenes.result({"m": [1]}), figures)
    assert len(page) < 60_000
    assert "2 more curves are in figures.json" in words(page)
    assert "22,500 cells are too many to draw" in words(page)


def test_a_figure_of_one_side_says_so():
    page = comparison_report(scenes.passing(), (), scenes.figures()[:1])
    assert "The baseline has no such figure." in words(page)


def test_a_bound_never_rounds_onto_the_limit():
    forest = Forest("", "", "", [], "higher", limit=-0.06, signed=True)
    assert forest.figures(ForestRow("", "", -0.055, -0.06004, -0.05, 20)) == ("-0.055", "-0.06004 to -0.050")


@pytest.mark.parametrize(
    "values", [[], [None], [0], [0.3, 0.1 + 0.2], [-1e-14, 1e-14], [5, 3e12], [1e6, 1e6 + 0.01]]
)
@pytest.mark.parametrize("make", [Scale.over, Scale.tight])
def test_an_axis_holds_its_values_under_distinct_ticks(make, values):
    scale = make(values)
    assert all(-1e-6 <= scale.share(value) <= 1 + 1e-6 for value in values if value is not None)
    assert 2 <= len({tick.label for tick in scale.labelled}) == len(scale.ticks) <= 8


def test_no_cell_of_a_csv_is_a_formula(tmp_path):
    comparison = scenes.hostile()
    comparison.save(tmp_path / "comparison")
    comparison.arms.candidate[0].save(tmp_path / "result")
    for folder in ("comparison", "result"):
        cells = {
            cell
            for row in csv.reader((tmp_path / folder / "cases.csv").read_text().splitlines())
            for cell in row
        }
        assert {"'=1+1", "'@=1+10", *scenes.HOSTILE[1:]} <= cells
        assert not [cell for cell in cells if re.match(r"[=+@]|-\D", cell)]


@pytest.mark.parametrize(
    ("shift", "remark"),
    [(0, "The same on both sides"), (0.001, "Almost the same on both sides"), (0.1, None)],
)
def test_a_hidden_baseline_curve_is_named(shift, remark):
    text = words(comparison_report(scenes.passing(), scenes.figures()[:1], scenes.figures(shift)[:1]))
    found = re.search(r"\. ([\w ]+), so the candidate's curve hides the baseline's: All\.", text)
    assert (found and found[1]) == remark


def test_a_results_page_names_its_model(cli, tmp_path):
    def page(*options, column=""):
        table = tmp_path / "unet-v2.csv"
        table.write_text(f"case,dice{column and ',model'}\na,0.5{column}\nb,0.7{column}\n")
        assert cli("score", "table", cases, table, *options, "--out", tmp_path / "out").code == 0
        return words((tmp_path / "out/report.html").read_bytes())

    cases = tmp_path / "cases.csv"
    cases.write_text("case\na\nb\n")
    assert "Model: unet-v2.csv" in page()
    assert "Model: swin" in page(column=",swin")
    assert "Model: swin" in page("model=swin", column=",swin")
    assert "name no model" in words(result_report(scenes.result({"m": [1]})))
