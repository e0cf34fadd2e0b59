"""The option `statistics`: medians and percentiles in a result."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cohortgate
from cohortgate import InputError, Result
from cohortgate.results.registry import NAMES
from cohortgate.stats.estimators.quantile import quantile
from tests.compatibility import studies

LEVELS = {"median": 0.5, "p5": 0.05, "p95": 0.95}
RANDOM = np.random.default_rng(0)
COHORT = pd.DataFrame(
    {
        "case": [f"c{n:02}" for n in range(60)],
        "patient": [f"p{n:02}" for n in RANDOM.integers(0, 40, 60)],
        "site": list("AB") * 30,
    }
)
SCORES = COHORT[["case"]].assign(
    hd95=np.where(np.arange(60) % 7, RANDOM.lognormal(1, 1, 60), np.nan), found=[0, 1, 1] * 20
)


def score(scores=SCORES, **options):
    return cohortgate.score("table", COHORT, scores, blanks="undefined", lower_is_better="hd95", **options)


def oracle(rows, column, level):
    """NumPy's quantile of the cases, and SciPy's bootstrap over their patients."""
    patients = [own.to_numpy() for _, own in rows.dropna(subset=column).groupby("patient")[column]]

    def statistic(drawn):
        return np.quantile(np.concatenate([patients[n] for n in drawn]), level)

    everyone = np.arange(len(patients))
    found = stats.bootstrap(
        [everyone], statistic, n_resamples=10_000, method="percentile", rng=np.random.default_rng(0)
    )
    return [statistic(everyone), *found.confidence_interval, len(patients)]


def figures(estimate):
    return pytest.approx([estimate.value, estimate.low, estimate.high, estimate.patients], rel=1e-9)


@pytest.mark.parametrize("statistic", LEVELS)
def test_values_and_intervals_are_numpys_and_scipys(statistic):
    found, rows = score(statistics=statistic).statistics[statistic], COHORT.merge(SCORES)
    assert oracle(rows, "hd95", LEVELS[statistic]) == figures(found.metrics["hd95"])
    assert oracle(rows[rows.site == "B"], "hd95", LEVELS[statistic]) == figures(
        found.subgroups["site"]["B"]["hd95"]
    )


@pytest.mark.realdata
def test_published_dice_scores(real_data):
    path = real_data / "scores/touchstone/models/MedNeXt/dsc.csv"
    rows = pd.read_csv(path).rename(columns={"name": "case"})[["case", "pancreas"]]
    result = cohortgate.score("table", rows[["case"]], rows, blanks="undefined", statistics="p5")
    assert oracle(rows.assign(patient=rows.case), "pancreas", 0.05) == figures(
        result.statistics["p5"].metrics["pancreas"]
    )


@pytest.mark.parametrize("cases", [1, 2, 3, 16, 17, 99])
@pytest.mark.parametrize("level", [0.01, 0.5, 0.99])
def test_a_weighted_quantile_is_that_of_the_repeated_cases(cases, level):
    random = np.random.default_rng(cases)
    scores, counts = np.sort(random.random(cases)), random.poisson(0.4, (200, cases))
    counts = counts[counts.any(axis=1)]
    expected = [np.quantile(np.repeat(scores, row), level) for row in counts]
    assert quantile(scores, counts.astype(float), level) == pytest.approx(expected)


@pytest.mark.parametrize("task", [name for name in NAMES if name != "measurement"])  # It always has a median.
def test_any_task_takes_it_and_changes_nothing_else(task, monkeypatch):
    plain = studies.scored(task).summary.document
    assert "statistics" not in {*plain, *plain["options"]}
    monkeypatch.setitem(studies.OPTIONS, task, studies.OPTIONS.get(task, {}) | {"statistics": ["median"]})
    asked = studies.scored(task).summary.document
    assert asked["options"].pop("statistics") == ["median"]
    assert asked.pop("statistics", None) or "There is no median" in asked["notes"].pop()
    assert asked == plain


def test_equal_lists_give_equal_results():
    assert list(score(statistics=["p95", "p5", "mean", "median", "p5"]).statistics) == list(LEVELS)
    assert score(statistics=[]).digest == score(statistics="mean").digest == score().digest


@pytest.mark.parametrize("name", ["p100", "p0", "average", 95])
def test_an_unknown_statistic_is_refused(name):
    with pytest.raises(InputError, match="is not a known statistic"):
        score(statistics=[name])


def test_a_subgroup_with_no_value_is_undefined():
    found = score(SCORES.assign(hd95=[1.5, np.nan] * 30), statistics="median").statistics["median"]
    assert [own["hd95"].value for own in found.subgroups["site"].values()] == [1.5, None]
    assert list(found.metrics) == ["hd95"]


def test_a_goal_shows_the_results_interval():
    result = score(statistics="median")
    rules = {"require": [{"metric": "hd95", "statistic": "median", "at_most": 9}]}
    (check,), found = (
        cohortgate.compare(score(), result, rules).checks,
        result.statistics["median"].metrics["hd95"],
    )
    assert [check.estimate, check.low, check.high, check.patients] == figures(found)


def test_the_command_prints_saves_and_draws_them(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    COHORT.to_csv("cases.csv", index=False)
    SCORES.to_csv("scores.csv", index=False)
    done = cli(
        "score",
        "table",
        "cases.csv",
        "scores.csv",
        "--out",
        "out",
        "blanks=undefined",
        "statistics=[median,p95]",
    )
    found = Result.load("out").statistics
    assert found == score(statistics=["median", "p95"]).statistics
    for own in (found["median"].metrics["hd95"], found["median"].subgroups["site"]["A"]["hd95"]):
        for text in (done.out, (tmp_path / "out/report.html").read_text()):
            assert (
                f"{own.low:.3f} to {own.high:.3f}"
                in text.partition("The median of")[2].partition("The p95 of")[0]
            )

    stored = json.loads((tmp_path / "out/result.json").read_text())
    stored["statistics"]["median"]["metrics"]["other"] = stored["metrics"]["hd95"]
    (tmp_path / "out/result.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match="was edited"):
        Result.load("out")
