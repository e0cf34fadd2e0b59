import re

import numpy as np
import pandas as pd
import pytest

import cohortgate
from cohortgate import InputError
from tests.gate.scenes import LEVEL, WOBBLE, compared, replaced, scored
from tests.results.study import Study, rod

EVERY_RULE = {
    "require": [
        {"metric": "*", "margin": 0.02, "by": "all"},
        {"metric": "*", "at_least": 0.5},
        {"metric": "*", "broken_by": 0.3, "max_share": 0.5, "by": "site"},
    ],
    "watch": {"metric": "*", "by": "all"},
    "never_worse": "*",
    "sentinels": "c07",
}


def segmented(folder, first, second=(1, 1, 0, 0)):
    """Twelve cases of organ 1. Only the last has organ 2, and the first two get these predictions."""
    pairs = {f"c{i:02}": (rod(1, 1, 0, 0),) * 2 for i in range(11)} | {"c11": (rod(1, 1, 2, 0),) * 2}
    pairs |= {"c00": (rod(1, 1, 0, 0), rod(*first)), "c01": (rod(1, 1, 0, 0), rod(*second))}
    return Study.of(folder, pairs).score()


def test_an_organ_that_only_the_candidate_invents_counts(tmp_path):
    clean, invents = segmented(tmp_path / "a", (1, 1, 0, 0)), segmented(tmp_path / "b", (1, 1, 2, 0))
    rules = {"never_worse": ["dice/2", "dice/fg"], "sentinels": "c00"}
    found = cohortgate.compare(clean, invents, rules)
    assert [(c.baseline, c.candidate, c.verdict) for c in found.checks[:2]] == [
        (1, 0.5, "fail"),
        (1, 0.75, "fail"),
    ]
    assert {c.metric for c in found.checks[2:] if c.verdict == "fail"} == {
        "dice/2",
        "dice/fg",
        "hd95/2",
        "hd95/fg",
    }
    assert ({change.case for change in found.broken}, found.fixed) == ({"c00"}, [])
    mended = cohortgate.compare(invents, clean, rules)
    assert (mended.verdict, {change.case for change in mended.fixed}) == ("pass", {"c00"})


def test_a_class_that_no_reference_has_is_judged_through_the_cases_with_one(tmp_path):
    sides = segmented(tmp_path / "a", (1, 1, 0, 0)), segmented(tmp_path / "b", (1, 1, 7, 0))
    found = cohortgate.compare(*sides, {"never_worse": ["dice/fg", "cases_with_invented", "dice/7"]})
    assert [check.verdict for check in found.checks] == ["pass", "fail", "inconclusive"]


def test_a_mean_of_other_classes_on_each_side_is_noted(tmp_path):
    sides = (Study.of(tmp_path / str(n), {"x": (rod(1, 0), rod(1, n))}).score(classes=[1, 2]) for n in (0, 2))
    assert any(
        note.startswith("dice/fg averages dice/2 for only one") for note in cohortgate.compare(*sides).notes
    )


def test_inventing_an_organ_in_more_seeds_is_worse(tmp_path):
    once = [((1, 1, 2, 0), (1, 1, 0, 0)), ((1, 1, 0, 0), (1, 0, 0, 0))]
    always = [((1, 1, 2, 0), (0, 1, 0, 0)), ((1, 1, 2, 0), (1, 1, 1, 0))]
    seeds = [segmented(tmp_path / str(i), *pair) for i, pair in enumerate(once + always)]
    found = cohortgate.compare(seeds[:2], seeds[2:], {"sentinels": "c00"})
    assert [(c.baseline, c.candidate, c.verdict) for c in found.checks if c.metric == "dice/2"] == [
        (0.5, 0, "fail")
    ]


def test_row_order_changes_nothing_and_swapping_the_sides_mirrors():
    rng = np.random.default_rng(0)
    sides = [{"m": rng.random(60), "right": rng.integers(0, 2, 60)} for _ in range(2)]
    cohort = {"patient": rng.integers(0, 40, 60), "site": rng.choice(["A", "B"], 60)}
    found = compared(*sides, EVERY_RULE, **cohort).judgement
    assert compared(*sides, EVERY_RULE, rows=rng.permutation(60), **cohort).judgement == found
    swapped = compared(*sides[::-1], EVERY_RULE, **cohort).judgement
    for one, other in zip(found.differences, swapped.differences, strict=True):
        assert (one.difference, one.low, one.high) == pytest.approx(
            (-other.difference, -other.high, -other.low)
        )
    assert [change.case for change in found.broken] == [change.case for change in swapped.fixed]


def test_broken_and_fixed_cases_come_largest_first():
    after = replaced(LEVEL, {3: 0.5, 4: 0.1, 5: 0.7, 6: 1.2})
    found = compared(LEVEL, after, {"require": {"metric": "m", "broken_by": 0.3, "max_share": 0.5}})
    assert [(change.case, change.difference) for change in found.broken] == [("c04", -0.7), ("c03", -0.3)]
    assert ([change.case for change in found.fixed], found.judgement.broken_cases) == (["c06"], 2)


def test_a_case_that_both_sides_fail_puts_the_reference_in_doubt():
    before = replaced(LEVEL + WOBBLE, {2: 0.1, 3: 0.1})
    assert compared(before, replaced(before, {3: 0.8})).judgement.check_reference.cases == ["c02"]


@pytest.mark.parametrize("values", [LEVEL, np.ones(20)])
def test_a_value_that_only_the_candidate_lacks_is_noted(values):
    found = compared(values, replaced(values, {4: np.nan}), options={"blanks": "undefined"})
    assert "m is defined for the baseline but not the candidate in: c04." in found.notes


def test_seeds_widen_the_interval_and_single_cases_are_judged_on_their_mean():
    baseline, seeds = scored(LEVEL), [scored(LEVEL + WOBBLE + shift) for shift in (0, -0.03, 0.03)]
    rules = {"require": {"metric": "m", "margin": 0.02}, "sentinels": "c01"}
    one, two, three = (cohortgate.compare(baseline, seeds[:count], rules) for count in (1, 2, 3))
    assert [(check.verdict, check.candidate) for check in three.checks] == [
        ("inconclusive", 0.8),
        ("pass", 0.81),
    ]
    assert (one.verdict, three.checks[0].patients_needed) == ("pass", None)
    assert "were taken as training seeds of one model" in " ".join(three.notes)
    assert "without more seeds" in three.checks[0].reason
    assert [sum("three" in note for note in found.notes) for found in (one, two, three)] == [
        1,
        2,
        1,
    ]


def test_the_same_predictions_twice_are_refused_among_seeds():
    a, twin, b = scored(LEVEL), scored(LEVEL, rows=slice(None, None, -1)), scored(LEVEL + WOBBLE)
    for sides in (([a, twin], b), (b, [a, twin]), (a, [b, twin])):
        with pytest.raises(InputError, match="the same predictions"):
            cohortgate.compare(*sides)
    assert "The baseline and the candidate are the same predictions." in cohortgate.compare(a, twin).notes


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rows": slice(1, None)}, "removed cases, only in the baseline: c00"),
        ({"site": ["A", "B", "B"]}, "whose subgroup 'site' differs: c01"),
        ({"patient": ["c00", "c01", "c01"]}, "whose patient differs: c02"),
        ({"sex": ["F", "M", "F"]}, "subgroup axes only in the candidate: sex"),
        ({"options": {"lower_is_better": "m"}}, 'lower_is_better is null against ["m"]'),
    ],
)
def test_another_cohort_or_definition_is_refused_with_what_differs(changes, message):
    cohort = {"site": ["A", "A", "B"]}
    with pytest.raises(InputError, match=re.escape(message)):
        cohortgate.compare(scored([1, 2, 3], **cohort), scored([1, 2, 3], **cohort | changes))


def test_another_reference_or_task_is_refused(tmp_path):
    a, b = (Study.of(tmp_path / str(n), {"x": (rod(1, n), rod(1, 0))}).score() for n in (0, 1))
    with pytest.raises(InputError, match="whose reference differs: x"):
        cohortgate.compare(a, b)
    with pytest.raises(InputError, match="different tasks"):
        cohortgate.compare(a, scored([1]))


def test_the_verdict_carries_what_would_mislead():
    rules = {"require": [{"metric": "m", "margin": 5}, {"metric": "m", "at_most": 200}], "sentinels": None}
    notes = " ".join(compared([0] + [100] * 19, [0] + [100] * 19, rules).notes)
    for part in ("the interval has no width", "points against the metric", "Higher counts as better for m"):
        assert part in notes
    assert "no width" not in " ".join(compared(LEVEL, LEVEL + WOBBLE).notes)


def test_a_blank_score_is_no_success():
    found = compared([0, 1] * 10, [np.nan, 1] * 10, {"sentinels": "c00"}, options={"blanks": "undefined"})
    assert (found.verdict, found.fixed) == ("inconclusive", [])


@pytest.mark.parametrize(("wrong", "listed"), [(10, 10), (11, 0)])
def test_common_failures_single_out_no_reference(wrong, listed):
    outcomes = [0] * wrong + [1] * 30
    assert len(compared(outcomes, outcomes).judgement.check_reference.cases) == listed


@pytest.mark.parametrize(("hits", "verdict"), [(20, "inconclusive"), (0, "pass")])
def test_a_mean_cannot_pass_by_losing_a_class_that_the_baseline_had_partly_right(hits, verdict):
    number = np.arange(200)
    labels = pd.DataFrame({"case": number.astype(str), "a": number % 2, "b": number < hits})
    old, new = (cohortgate.score("classification", labels, labels.assign(b=b)) for b in (number < 60, False))
    rules = {"require": {"metric": "ppv/macro", "margin": 0.1}, "never_worse": "ppv/macro"}
    assert [check.verdict for check in cohortgate.compare(old, new, rules).checks] == [verdict] * 2
