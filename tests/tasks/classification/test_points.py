"""Operating points, and the metrics that are derived from other metrics' rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn import metrics as oracle

import cohortgate
from cohortgate import InputError, Result
from tests.compatibility import studies
from tests.tasks.classification.test_task import NAMES, one, scene, score, values, wide

ASKED = {"average_precision": True, "at_specificity": 0.9, "at_sensitivity": 0.8, "prevalence": 0.02}
GRADES = ["none", "mild", "moderate", "severe"]


def expected(labels, scores, threshold=0.5):
    called = scores >= threshold
    false, true, _ = oracle.roc_curve(labels, scores, drop_intermediate=False)
    weights = np.where(labels, 0.02 / labels.sum(), 0.98 / (1 - labels).sum())
    return {
        "accuracy": oracle.accuracy_score(labels, called),
        "balanced_accuracy": oracle.balanced_accuracy_score(labels, called),
        "average_precision": oracle.average_precision_score(labels, scores),
        "sensitivity_at_specificity_0.9": np.interp(0.1, false, true),
        "specificity_at_sensitivity_0.8": np.interp(0.2, (1 - true[::-1]).round(14), 1 - false[::-1]),
        "ppv_at_prevalence_0.02": oracle.precision_score(labels, called, sample_weight=weights),
        "npv_at_prevalence_0.02": oracle.precision_score(labels, called, pos_label=0, sample_weight=weights),
    }


def assert_as_oracle(found, names, labels, scores, threshold=0.5):
    table = pd.DataFrame([expected(*own, threshold) for own in zip(labels.T, scores.T, strict=True)], names)
    table.loc["macro"] = table.mean()
    for (name, family), value in table.stack().items():
        own = found[f"{family}/{name}"]
        assert own.value == pytest.approx(value, abs=1e-10), (family, name)
        assert own.low <= own.value <= own.high > own.low


def test_values_equal_scikit_learns_with_ties_and_in_subgroups():
    (labels, scores), site = scene(240), np.arange(240) % 2
    cohort = wide(np.c_[np.arange(240) // 3, site], ["patient", "site"])
    result = score(wide(labels), wide(scores), cohort, **ASKED)
    assert_as_oracle(result.metrics, NAMES, labels, scores)
    assert_as_oracle(result.subgroups["site"]["1"], NAMES, labels[site == 1], scores[site == 1])


@pytest.mark.realdata
def test_values_equal_scikit_learns_on_nih(real_data):
    labels, scores = (pd.read_csv(real_data / f"classification/nih/{n}.csv.gz") for n in ("labels", "test1"))
    columns = ["Effusion", "Hernia", "Mass"]
    result = score(labels, scores, findings=columns, threshold=0.01, **ASKED)
    scores = scores.set_index("Image Index").loc[labels["Image Index"]]
    names = [name.lower() for name in columns]
    assert_as_oracle(result.metrics, names, labels[columns].to_numpy(), scores[columns].to_numpy(), 0.01)


def test_the_best_point_with_exactly_the_stated_specificity_counts():
    result = score(one(0, 1, 1, *[0] * 9, 1), one(*range(13, 0, -1)), threshold=5, at_specificity=0.9)
    found = result.metrics["sensitivity_at_specificity_0.9/edema"]
    assert found.value == pytest.approx(2 / 3)
    assert found.low == 0, "ten negatives cannot place that threshold"


def test_copies_of_a_patients_case_do_not_narrow_an_interval():
    labels, scores = scene(200)
    patients = wide(np.arange(800) // 4, ["patient"])
    once = score(wide(labels), wide(scores), patients[:200].assign(patient=range(200)), **ASKED)
    often = score(wide(labels.repeat(4, 0)), wide(scores.repeat(4, 0)), patients, **ASKED)
    for family in expected(labels[:, 0], scores[:, 0]):
        a, b = (own.metrics[f"{family}/edema"] for own in (once, often))
        assert b.high - b.low == pytest.approx(a.high - a.low, rel=0.03), family


def test_a_model_with_no_error_is_not_certain_and_proves_no_small_margin():
    labels = one(*[1, 0] * 20)
    result = score(labels, one(*[0.9, 0.1] * 20), **ASKED)
    for family in expected(np.array([1, 0]), np.array([0.9, 0.1])):
        assert result.metrics[f"{family}/edema"].low < 1
        rules = {"require": [{"metric": f"{family}/edema", "margin": 0.001}]}
        assert cohortgate.compare(result, result, rules=rules).verdict == "inconclusive"


def test_a_finding_with_one_class_has_no_value():
    result = score(one(0, 0, 0), one(0.1, 0.6, 0.3), **ASKED)
    found = {family: result.metrics[f"{family}/edema"].value for family in expected(*np.eye(2, dtype=int))}
    assert found == dict.fromkeys(found) | {"accuracy": pytest.approx(2 / 3)}


def test_each_finding_may_have_its_own_prevalence():
    result = score(*map(wide, scene()), prevalence={"Edema": 0.1, "mass/nodule": 0.2})
    stated = [name for name in result.metrics if name.startswith("ppv_at")]
    assert stated == ["ppv_at_prevalence_0.1/edema", "ppv_at_prevalence_0.2/mass/nodule"]


def test_a_released_baseline_is_gated_on_metrics_that_it_never_declared():
    old = Result.load(Path(studies.__file__).with_name("v1") / "classification")
    new = score(*studies.classification(None), studies.COHORT, **ASKED)
    assert old.fingerprints == new.fingerprints
    assert cohortgate.compare(old, new).judgement.checks == cohortgate.compare(old, old).judgement.checks
    added = sorted(new.metrics.keys() - old.metrics.keys())
    checks = cohortgate.compare(
        old, new, rules={"require": [{"metric": added, "margin": 0.1}]}
    ).judgement.checks
    found = {check.metric: check.baseline for check in checks if check.rule == "require"}
    assert found == pytest.approx({name: new.metrics[name].value for name in added})


def test_a_worse_model_fails_and_is_ranked_last_on_each_metric():
    labels, scores = scene(600)
    noise = special.expit(np.random.default_rng(1).normal(size=scores.shape))
    good, bad = (score(wide(labels), wide(own), **ASKED) for own in (scores, noise))
    names = [f"{family}/macro" for family in expected(labels[:, 0], scores[:, 0])]
    checks = cohortgate.compare(good, bad, rules={"require": [{"metric": names, "margin": 0.001}]})
    assert [own.verdict for own in checks.judgement.checks if own.rule == "require"] == ["fail"] * len(names)
    contests = cohortgate.rank({"bad": bad, "good": good}, metric=names).summary.contests
    assert {name: own[0].name for name, own in contests.items()} == dict.fromkeys(names, "good")


def graded(spread, **options):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 4, 200)
    given = (truth + rng.normal(0, spread, 200)).round().clip(0, 3).astype(int)
    tables = (wide(np.take(GRADES, own), ["label"]) for own in (truth, given))
    return truth, given, score(*tables, wide(np.arange(200) % 2, ["site"]), **options)


def test_graded_classes_equal_scikit_learns():
    truth, given, result = graded(0.8, grades=GRADES)
    for found, rows in ((result.metrics, slice(None)), (result.subgroups["site"]["1"], slice(1, None, 2))):
        pair = truth[rows], given[rows]
        wanted = {f"kappa_{w}": oracle.cohen_kappa_score(*pair, weights=w) for w in ("linear", "quadratic")}
        wanted["accuracy"] = oracle.accuracy_score(*pair)
        wanted["balanced_accuracy"] = oracle.balanced_accuracy_score(*pair)
        assert {name: found[name].value for name in wanted} == pytest.approx(wanted, abs=1e-10)


def test_kappa_is_gated_and_ranked_but_never_across_orders():
    good, bad = (graded(spread, grades=GRADES)[2] for spread in (0.4, 1.5))
    rules = {"require": [{"metric": "kappa_*", "margin": 0.05}]}
    assert cohortgate.compare(graded(0.4)[2], bad, rules=rules).verdict == "fail"
    assert cohortgate.compare(bad, good, rules=rules).verdict == "pass"
    places = cohortgate.rank({"bad": bad, "good": good}, metric="kappa_linear").summary.contests[
        "kappa_linear"
    ]
    assert [own.value for own in places] == pytest.approx(
        [o.metrics["kappa_linear"].value for o in (good, bad)]
    )
    with pytest.raises(InputError, match="kappa_linear: inputs"):
        cohortgate.compare(good, graded(1.5, grades=sorted(GRADES))[2])


def test_a_case_with_no_grade_counts_as_given_the_furthest():
    reference = wide(np.array(GRADES * 2), ["label"])
    result = score(reference, reference[1:], grades=GRADES, missing="empty")
    kappa = oracle.cohen_kappa_score([0, 1, 2, 3] * 2, [3, 1, 2, 3, 0, 1, 2, 3], weights="linear")
    assert values(result, "kappa_linear") == pytest.approx([kappa])


TUNABLE = (
    one(1, 1, 0, 1, 1, 0, 0, 0, 1, 0).assign(split=["tune"] * 8 + ["test"] * 2),
    one(9, 8, 7, 6, 5, 4, 3, 2, 6, 3),
)


@pytest.mark.parametrize(
    ("options", "threshold"),
    [({"target_specificity": 1}, 8), ({"target_specificity": 0.5}, 4), ({"youden": True}, 5)],
)
def test_thresholds_are_tuned_for_a_specificity_or_by_youdens_index(options, threshold):
    assert score(*TUNABLE, **options).summary.options["threshold"] == {"edema": threshold}


@pytest.fixture
def locked(tmp_path):
    """A result whose threshold is 4/7, which rounds up when it is stored."""
    scores = one(0.9, 0.8, 0.7, 0.6, 4 / 7, 0.4, 0.3, 0.2, 0.6, 0.3)
    score(TUNABLE[0], scores, youden=True).save(tmp_path / "locked")
    return tmp_path / "locked"


def elsewhere(*cases):
    return one(1, 0).assign(case=cases), one(4 / 7, 0.57).assign(case=cases)


def test_locked_thresholds_are_applied_exactly_and_say_where_they_came_from(locked):
    result = score(*elsewhere("x", "y"), thresholds_from=locked)
    assert values(result, "sensitivity/edema", "specificity/edema") == [1, 1]
    origin = f"result locked ({Result.load(locked).digest[:12]}), where they were chosen by Youden's index"
    assert any(origin in note for note in result.notes)
    assert not any("Warning" in note for note in result.notes)
    assert result.fingerprints == score(*elsewhere("x", "y"), threshold={"edema": 4 / 7}).fingerprints


def test_patients_shared_with_the_locked_result_are_refused_or_named(locked, tmp_path):
    score(*elsewhere("x", "y"), thresholds_from=locked).save(tmp_path / "second")
    cohort = pd.DataFrame({"case": ["v", "w"], "patient": ["c001", "w"]})
    for source in (locked, tmp_path / "second"):
        with pytest.raises(InputError, match=r"chosen on 1 patient \(c001\)"):
            score(*elsewhere("v", "w"), cohort, thresholds_from=source)
    notes = score(*elsewhere("c009", "y"), thresholds_from=locked).notes
    assert any("Warning: locked also has 1 patient (c009)" in note for note in notes)


def test_locked_thresholds_must_fit_the_findings_and_the_scale(locked):
    reference, prediction = elsewhere("x", "y")
    with pytest.raises(InputError, match="another scale"):
        score(reference, prediction.assign(edema=[3, -2]), thresholds_from=locked)
    with pytest.raises(InputError, match="no threshold for mass"):
        score(reference.assign(mass=1), prediction.assign(mass=0.5), thresholds_from=locked)


@pytest.mark.parametrize(
    ("tables", "options", "message"),
    [
        (TUNABLE, {"youden": True, "target_specificity": 0.9}, "Keep one"),
        (TUNABLE, {"at_specificity": 90}, "less than 1"),
        (TUNABLE, {"threshold": 5, "prevalence": {"mass": 0.1}}, "not scored"),
        (TUNABLE, {"threshold": 5, "grades": ["a", "b"]}, "hold findings"),
        ((TUNABLE[0].assign(edema=1), TUNABLE[1]), {"youden": True}, "No threshold gives"),
        ((TUNABLE[0].assign(edema=0), TUNABLE[1]), {"target_specificity": 1}, "No threshold gives"),
        ([wide(np.array(GRADES), ["label"])] * 2, {"grades": GRADES[1:]}, "List every class"),
    ],
)
def test_refusals(tables, options, message):
    with pytest.raises(InputError, match=message):
        score(*tables, **options)
