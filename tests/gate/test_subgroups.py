import json

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import cohortgate
from cohortgate import InputError
from cohortgate.report import wording
from cohortgate.report.contents import Contents
from cohortgate.report.html import result_report
from cohortgate.report.junit import junit_xml
from cohortgate.report.standing import Standing
from tests.gate.scenes import compared, replaced, scored, verdicts

SEX, SITE = np.repeat(["F", "M"], 40), np.tile(np.repeat(["a", "b"], 20), 2)
NOISE = np.random.default_rng(0).normal(0, 0.02, 80)
CORNER = (SEX == "F") & (SITE == "b")


def gap_checks(values, rule=(), **columns):
    rules = {"require": {"metric": "m", "by": "sex", "max_gap": 0.05, **dict(rule)}}
    return cohortgate.check(scored(values, **{"sex": SEX} | columns), rules)


def classified(sick=(0.4, 0.4), shift=1.5, **options):
    random, cases = np.random.default_rng(1), np.arange(400)
    labels = pd.DataFrame({name: random.random(400) < 0.4 for name in "abc"}).astype(int)
    labels["c"] = (random.random(400) < np.array(sick)[cases % 2]).astype(int)
    scores = 1 / (1 + np.exp(1 - shift * labels - random.normal(size=labels.shape)))
    cohort = pd.DataFrame({"case": cases, "patient": cases // 4, "view": np.array(["AP", "PA"])[cases % 2]})
    return cohortgate.score(
        "classification", labels.assign(case=cases), scores.assign(case=cases), cohort, **options
    )


def test_a_rule_crosses_the_axes_of_results_that_were_scored_without():
    rules = {"require": {"metric": "m", "margin": 0.07, "by": "Sex * site"}}
    found = compared(0.8 + NOISE, 0.8 + NOISE - 0.1 * CORNER, rules, sex=SEX, site=SITE)
    assert verdicts(found) == {None: "pass", "F, a": "pass", "F, b": "fail", "M, a": "pass", "M, b": "pass"}
    assert found.checks[2].subject == "m in sex*site = F, b"


def test_a_crossed_axis_equals_a_column_of_its_levels_and_changes_no_fingerprint_or_default_rule():
    plain = scored(0.8 + NOISE, sex=SEX, site=SITE)
    crossed = scored(0.8 + NOISE, sex=SEX, site=SITE, options={"cross": "sex*site"})
    by_hand = scored(0.8 + NOISE, both=[f"{sex}, {site}" for sex, site in zip(SEX, SITE, strict=True)])
    assert crossed.subgroups["sex*site"] == by_hand.subgroups["both"]
    assert crossed.fingerprints == plain.fingerprints
    assert {check.axis for check in cohortgate.compare(plain, crossed).checks} == {None, "sex", "site"}


def test_models_are_ranked_in_crossed_subgroups():
    models = {
        name: scored(0.8 + NOISE + own, sex=SEX, site=SITE)
        for name, own in {"x": 0, "y": 0.05 - 0.1 * CORNER}.items()
    }
    found = cohortgate.rank(models, by="sex*site").details.subgroups
    assert [own.overall[0].name for own in found] == ["y", "x", "y", "y"]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"by": "sex*cite"}, "Did you mean 'site'"),
        ({"by": "sex*sex"}, "different axes"),
        ({"by": []}, "needs `by`"),
        ({"by": "planet"}, "only one level"),
        ({"guard": "worst_case"}, "no worst case"),
    ],
)
def test_a_gap_that_cannot_be_judged_is_refused(rule, message):
    with pytest.raises(InputError, match=message):
        gap_checks(0.8 + NOISE, rule, site=SITE, planet="earth")


def test_the_gap_of_two_proportions_has_newcombes_interval():
    """His (1998) first example: 56/70 against 48/80."""
    outcomes = [1] * 56 + [0] * 14 + [1] * 48 + [0] * 32
    gap, _ = scored(outcomes, arm=["a"] * 70 + ["b"] * 80).gaps()
    assert (gap.gap, gap.low, gap.high) == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)


def test_patients_on_both_sides_give_the_paired_t_interval():
    values = np.tile(np.linspace(0.2, 0.9, 40), 2) + NOISE
    gap, _ = scored(values, sex=SEX, patient=np.tile(range(40), 2)).gaps()
    assert (gap.low, gap.high) == pytest.approx(
        stats.ttest_rel(values[:40], values[40:]).confidence_interval()
    )
    assert gap.shared_patients == 40


def test_the_rest_is_every_other_level_for_any_statistic():
    values = 0.8 + NOISE - 0.1 * CORNER
    gap = scored(values, sex=SEX, site=SITE).gaps(by="sex*site", statistic="median")[1]
    assert gap.gap == pytest.approx(np.median(values[CORNER]) - np.median(values[~CORNER]))
    assert gap.low < -0.1 < gap.high < 0


@pytest.mark.parametrize(("loss", "verdict"), [(0, "pass"), (0.05, "inconclusive"), (0.1, "fail")])
@pytest.mark.parametrize("way", [1, -1])
def test_only_the_worse_subgroup_is_held_to_the_gap(loss, verdict, way):
    options = {"lower_is_better": ["m"]} if way < 0 else None
    found = gap_checks(0.8 + NOISE - way * loss * (SEX == "F"), options=options)
    assert verdicts(found) == {"F": verdict, "M": "pass"}


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("collapse", [{3: 0}, {3: -50}, {3: -50, 7: -900}, {50: 70}])
def test_a_collapsed_patient_does_not_hide_a_gap(paired, collapse):
    values = 0.8 + NOISE - 0.08 * (SEX == "F") + paired * np.tile(np.linspace(-0.3, 0.2, 40), 2)
    patients = np.arange(80) % (40 if paired else 80)
    assert verdicts(gap_checks(values, patient=patients))["F"] == "fail"
    assert verdicts(gap_checks(replaced(values, collapse), patient=patients))["F"] == "fail"


@pytest.mark.parametrize("patients", [80, 40])
def test_a_few_patients_who_all_agree_prove_no_small_gap(patients):
    assert gap_checks(np.ones(80), patient=np.arange(80) % patients).verdict == "inconclusive"


def test_a_small_subgroup_is_inconclusive():
    check = gap_checks(0.8 + NOISE, sex=["F"] * 5 + ["M"] * 75).checks[0]
    assert check.verdict == "inconclusive"
    assert "too few patients: 5" in check.reason


def test_a_comparison_judges_the_candidates_gap_and_reports_it(tmp_path):
    rules = {"require": {"metric": "m", "by": "sex", "max_gap": 0.05}}
    found = compared(0.8 + NOISE, 0.8 + NOISE - 0.1 * (SEX == "F"), rules, sex=SEX)
    found.save(tmp_path / "out")
    stored = json.loads((tmp_path / "out/verdict.json").read_text())["checks"][0]
    assert stored["estimate"] == pytest.approx(stored["candidate"] - stored["rest"])
    assert (stored["verdict"], stored["limit"], stored["patients"]) == ("fail", -0.05, 40)
    assert "in the rest of the cohort, a gap -0.1" in wording.evidence(found.checks[0])
    assert "m, gap to the rest" in (tmp_path / "out/report.html").read_text()
    assert "m in sex = F: gap at most 0.05" in junit_xml(
        [Standing("run", found.verdict, "", found.judgement)]
    )
    assert any("closes when the rest of the cohort gets worse" in note for note in found.notes)


def test_a_class_that_one_side_lacks_leaves_both_means():
    result = classified(sick=(0, 0.4))
    gap, _ = result.gaps("auroc/macro")
    assert gap.lacking == ["auroc/c"]
    assert gap.gap == pytest.approx(np.mean([result.gaps(f"auroc/{name}")[0].gap for name in "ab"]))
    rule = {"metric": ["auroc/macro", "sensitivity/macro"], "by": {"view": "AP"}, "max_gap": 0.5}
    found = cohortgate.check(result, {"require": rule})
    assert [check.verdict for check in found.checks] == ["pass", "inconclusive"]
    assert any("leave out auroc/c" in note for note in found.notes)


def test_the_map_has_each_class_in_each_subgroup_and_marks_the_small_cells():
    result = classified(sick=(0.02, 0.4))
    contents = Contents.of(result_report(result).content)
    (chart,) = contents.figures["auroc/*, by class and subgroup"].charts
    cells = np.reshape([label.text for label in chart.labels], (4, 3))
    assert [cell.startswith("(") for cell in cells.flat] == [False] * 10 + [True, False]
    assert float(cells[1, 2]) == pytest.approx(result.subgroups["view"]["PA"]["auroc/a"].value, abs=0.005)
    assert len(contents.tables["auroc/*, by class and subgroup"].rows) == 12


def test_a_comparisons_map_is_exported(tmp_path):
    cohortgate.compare(classified(), classified(shift=0.5)).save(tmp_path / "out")
    stored = json.loads((tmp_path / "out/report_contents.json").read_text())
    assert "auroc/*, differences by class and subgroup" in stored["contents"]["figures"]


def calibrated(seed, slope=1.0, **options):
    """The subgroup, which is four fifths of the cohort, has this calibration slope, and the rest has 1."""
    random, cases = np.random.default_rng(seed), np.arange(2000)
    logits, inside = random.normal(0, 1.5, 2000), cases < 1600
    labels = random.random(2000) < special.expit(np.where(inside, slope, 1) * logits)
    tables = {"x": labels * 1}, {"x": special.expit(logits)}, {"sex": np.where(inside, "F", "M")}
    return cohortgate.score(
        "classification",
        *(pd.DataFrame({"case": cases, **own}) for own in tables),
        calibration=True,
        **options,
    )


@pytest.mark.parametrize(("slope", "verdict"), [(1, "pass"), (-0.5, "fail"), (2.5, "fail")])
def test_a_gap_in_slopes_is_centred_on_zero_and_bounded_both_ways(slope, verdict):
    rule = {"metric": "calibration_slope/x", "by": {"sex": "F"}, "max_gap": 0.6}
    (check,) = cohortgate.check(calibrated(0, slope), {"require": rule}).checks
    assert (check.verdict, check.ideal, check.good_side) == (verdict, 0, "within")
    assert check.low < slope - 1 < check.high


def test_the_chance_in_a_small_sides_calibration_error_hides_no_gap():
    result = calibrated(0, 0.6)
    gap, _ = result.gaps("ece/x")
    inside, rest = (result.subgroups["sex"][level]["ece/x"] for level in "FM")
    assert gap.high == pytest.approx(inside.high - rest.low)
