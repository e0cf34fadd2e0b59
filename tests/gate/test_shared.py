import numpy as np
import pandas as pd
import pytest

import cohortgate
from cohortgate import InputError, NothingScoredError, Result
from cohortgate.results.comparison import read_judgement
from tests.gate.scenes import scored

RULES = {"require": {"metric": "recall", "margin": 0.3, "by": "site"}}
RANDOM = np.random.default_rng(0)
CASES = pd.DataFrame({"case": [f"c{n:02}" for n in range(70)], "patient": [f"p{n // 2}" for n in range(70)]})
CASES["site"] = ["A", "B"] * 30 + ["C"] * 10
LABELS = CASES[["case"]].assign(mass=RANDOM.random(70) < 0.7, fluid=RANDOM.random(70) < 0.7)
OLD, NEW = (LABELS.assign(mass=LABELS["mass"] ^ (RANDOM.random(70) < 0.2)) for _ in range(2))


def result(model, cohort, labels=LABELS):
    return cohortgate.score("findings", labels, model, cohort)


@pytest.fixture(scope="module")
def sides():
    """Ten cases of a new site are added, c00 is removed, c01 is relabelled, and c02 moves to site B."""
    labels, cohort = LABELS.copy(), CASES[1:].copy()
    labels.loc[1, "fluid"] ^= True
    cohort.loc[2, "site"] = "B"
    return result(OLD, CASES[:60]), result(NEW, cohort, labels)


def test_the_refusal_lists_the_changes_and_the_way_on(sides):
    with pytest.raises(InputError) as refusal:
        cohortgate.compare(*sides)
    for part in (
        "added cases, only in the candidate: c60, c61",
        "removed cases, only in the baseline: c00\n",
        "relabelled cases, whose reference differs: c01\n",
        "regrouped cases, whose subgroup 'site' differs: c02\n",
        "--on shared",
    ):
        assert part in str(refusal.value)


def test_the_checks_are_those_of_both_models_scored_on_the_shared_cases_alone(sides):
    shared = cohortgate.compare(*sides, RULES | {"max_missing": 3}, on="shared")
    alone = cohortgate.compare(result(OLD, CASES[3:60]), result(NEW, CASES[3:60]), RULES)
    assert shared.checks[:-1] == alone.checks
    assert shared.judgement.differences == alone.judgement.differences
    assert (shared.verdict, shared.broken) == ("pass", alone.broken)
    assert [side.result for side in shared.judgement.baseline] == [sides[0].digest]


def test_the_verdict_records_what_was_left_out(sides, tmp_path):
    cohortgate.compare(*sides, RULES, on="shared").save(tmp_path)
    change = read_judgement(tmp_path / "verdict.json").cohort_change
    assert (change.shared, change.removed, change.relabelled, change.regrouped) == (
        57,
        ["c00"],
        ["c01"],
        ["c02"],
    )
    assert (change.added, change.ungated_subgroups) == (CASES["case"][60:].tolist(), ["site = C"])
    assert change.apart["added"][0]["recall"] == result(NEW, CASES[60:]).metrics["recall"]
    assert "The cohort has changed" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("allowed", "verdict"), [(0, "inconclusive"), (2, "inconclusive"), (3, "pass"), (0.05, "pass")]
)
def test_dropped_cases_count_against_max_missing(sides, allowed, verdict):
    comparison = cohortgate.compare(*sides, RULES | {"max_missing": allowed}, on="shared")
    assert (comparison.verdict, comparison.checks[-1].estimate) == (verdict, 3)


def test_added_cases_alone_cost_nothing(sides):
    assert cohortgate.compare(sides[0], result(NEW, CASES), RULES, on="shared").verdict == "pass"


@pytest.mark.parametrize("case", ["c00", "c01", "c65"])
def test_a_sentinel_that_is_not_shared_is_inconclusive(sides, case):
    check = cohortgate.compare(*sides, {"sentinels": [case]}, on="shared").checks[0]
    assert (check.verdict, check.reason) == ("inconclusive", "the case is not shared by the two cohorts")


@pytest.mark.parametrize("described", [0, 1])
def test_an_axis_that_one_side_has_slices_both(described):
    site, values = {"site": ["A", "B"] * 12}, [np.tile([0.8, 0.81, 0.82], 8), np.tile([0.9, 0.7], 12)]
    sides = [scored(own, **(site if side == described else {})) for side, own in enumerate(values)]
    found = cohortgate.compare(*sides, on="shared")
    assert found.checks == cohortgate.compare(*(scored(own, **site) for own in values)).checks
    assert found.verdict == "fail"


def test_one_cohort_is_compared_as_ever(sides):
    assert cohortgate.compare(sides[0], sides[0], on="shared").judgement.cohort_change is None


def test_what_sharing_cannot_mend_is_still_refused(sides):
    old, new = sides
    with pytest.raises(InputError, match="different cohorts"):
        cohortgate.compare([old, new], new, on="shared")
    with pytest.raises(InputError, match="same predictions"):
        cohortgate.compare([old, result(NEW, CASES[:60])], new, on="shared")
    with pytest.raises(InputError, match="define their metrics differently"):
        cohortgate.compare(
            old, cohortgate.score("findings", LABELS, NEW, CASES, findings=["mass"]), on="shared"
        )
    with pytest.raises(InputError, match="split is null against"):
        cohortgate.compare(
            old, cohortgate.score("findings", LABELS, NEW, CASES.assign(split="a"), split="a"), on="shared"
        )
    with pytest.raises(NothingScoredError):
        cohortgate.compare(old, result(NEW, CASES[60:]), on="shared")
    with pytest.raises(InputError, match="Give 'shared'"):
        cohortgate.compare(old, new, on="all")


def test_ranking_metrics_are_narrowed_too(tmp_path):
    scores = CASES[["case"]].assign(mass=RANDOM.random(70) + 0.4 * LABELS["mass"])
    models = [scores, scores.assign(mass=scores["mass"] + RANDOM.normal(0, 0.2, 70))]

    def ranked(model, cohort):
        cohortgate.score("classification", LABELS[["case", "mass"]], model, cohort, threshold=0.7).save(
            tmp_path
        )
        return Result.load(tmp_path)

    shared = cohortgate.compare(ranked(models[0], CASES[:60]), ranked(models[1], CASES[5:]), on="shared")
    alone = cohortgate.compare(*(ranked(model, CASES[5:60]) for model in models))
    assert shared.judgement.differences == alone.judgement.differences


def test_the_command_prints_the_new_cases_apart(sides, cli, tmp_path):
    for name, side in zip("ab", sides, strict=True):
        side.save(tmp_path / name)
    done = cli("compare", tmp_path / "a", tmp_path / "b", "--on", "shared")
    assert done.code == 3
    for part in (
        "Left out of the verdict, as added: 10 cases",
        "On the added cases,",
        "its 57 shared cases",
        "raise max_missing",
    ):
        assert part in done.out
