import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn import metrics as oracle

import cohortgate
from cohortgate import InputError, Result

NAMES = ["edema", "pleural effusion", "mass/nodule"]


def wide(values, names=NAMES):
    table = pd.DataFrame(np.reshape(values, (len(values), -1)), columns=names)
    table.insert(0, "case", [f"c{number:03}" for number in range(len(table))])
    return table


def one(*values):
    return wide(np.array(values, object), ["edema"])


def score(reference, prediction, cohort=None, **options):
    return cohortgate.score("classification", reference, prediction, cohort, **options)


def scene(cases=120, prevalence=0.3, seed=0):
    rng = np.random.default_rng(seed)
    labels = (rng.random((cases, 3)) < prevalence).astype(int)
    return labels, special.expit(1.5 * labels - 0.5 + rng.normal(size=labels.shape)).round(1)


def values(result, *names):
    return [result.metrics[name].value for name in names]


def expected(labels, scores, called):
    return {
        "sensitivity": oracle.recall_score(labels, called),
        "specificity": oracle.recall_score(labels, called, pos_label=0),
        "ppv": oracle.precision_score(labels, called),
        "npv": oracle.precision_score(labels, called, pos_label=0),
        "f1": oracle.f1_score(labels, called),
        "auroc": oracle.roc_auc_score(labels, scores),
        "brier": oracle.brier_score_loss(labels, scores),
    }


def assert_as_oracle(found, names, labels, scores, called):
    table = pd.DataFrame(list(map(expected, labels.T, scores.T, called.T)), names)
    table.loc["macro"] = table.mean()
    wanted = {f"{family}/{name}": value for (name, family), value in table.stack().items()}
    assert {name: found[name].value for name in wanted} == pytest.approx(wanted, abs=1e-12, rel=0)


def test_values_equal_scikit_learns_with_ties_and_in_subgroups():
    labels, scores = scene()
    site = np.arange(120) % 2
    result = score(wide(labels), wide(scores), wide(np.c_[np.arange(120) // 3, site], ["patient", "site"]))
    for found, rows in ((result.metrics, site < 2), (result.subgroups["site"]["1"], site == 1)):
        assert_as_oracle(found, NAMES, labels[rows], scores[rows], scores[rows] >= 0.5)
    assert any("equal to the threshold as positive" in note for note in result.notes)


@pytest.mark.parametrize(("offset", "step"), [(1, 2.0**-50), (-1e300, 1e300)], ids=["close", "huge"])
def test_auroc_is_exact_for_any_scores_after_saving(tmp_path, offset, step):
    labels, scores = scene()
    scores = offset + step * (scores * 10).round()
    score(wide(labels), wide(scores), threshold=offset + 5 * step).save(tmp_path / "result")
    result = Result.load(tmp_path / "result")
    found = {own.metric: own.candidate for own in cohortgate.compare(result, result).judgement.differences}
    exact = pytest.approx(oracle.roc_auc_score(labels, scores), abs=1e-12, rel=0)
    assert result.metrics["auroc/macro"].value == exact
    assert found["auroc/macro"] == exact
    assert "brier/macro" not in found


def test_long_shuffled_and_worded_tables_give_the_wide_result():
    labels, scores = scene(30)
    reference = wide(np.where(labels, "Yes", "no")).melt("case", var_name="name", value_name="status")
    prediction = wide(scores, [name.upper() for name in NAMES]).melt("case", var_name="finding")
    found = score(reference[::-1], prediction.sample(frac=1, random_state=0))
    assert found.digest == score(wide(labels), wide(scores)).digest


def test_a_model_that_always_says_no_wins_on_findings_and_fails_here():
    labels, scores = scene(200, prevalence=0.1)
    sides = wide((scores >= 0.5) * 1), wide(labels * 0)
    real, idle = (cohortgate.score("findings", wide(labels), side).metrics["f1"].value for side in sides)
    assert idle > real
    comparison = cohortgate.compare(*(score(wide(labels), side) for side in sides))
    assert "sensitivity/macro" in {check.metric for check in comparison.checks if check.verdict == "fail"}


def test_decisions_cannot_escape_a_baselines_auroc():
    labels, scores = scene()
    scored, decided = score(wide(labels), wide(scores)), score(wide(labels), wide(scores >= 0.5))
    assert "auroc/macro" not in decided.metrics
    comparison = cohortgate.compare(scored, decided)
    assert comparison.verdict == "inconclusive"
    assert {check.reason for check in comparison.checks} == {
        None,
        "one side has no scores to rank, and this metric needs scores such as probabilities",
    }
    assert cohortgate.compare(decided, scored).verdict == "pass"


def test_rare_findings_and_subgroups_of_one_class_do_not_hold_up_the_watch():
    labels, scores = scene()
    labels[3:, 2] = 0
    result = score(wide(labels), wide(scores), wide(labels[:, 0], ["ward"]))
    assert result.subgroups["ward"]["1"]["auroc/edema"].value is None
    assert cohortgate.compare(result, result).verdict == "pass"


def test_a_perfect_auroc_is_as_certain_as_its_rarer_class():
    labels = np.arange(100) < 5
    estimate = score(one(*labels), one(*np.linspace(1, 0, 100))).metrics["auroc/edema"]
    assert (estimate.value, estimate.low) == (1, pytest.approx(5 / (5 + 1.96**2), abs=1e-4))


@pytest.mark.parametrize(
    ("rules", "sensitivity", "specificity"),
    [
        ({"uncertain": "ignore"}, 1, 1),
        ({"uncertain": "negative"}, 1, 2 / 3),
        ({"uncertain": "positive", "blank": "negative"}, 1 / 2, 1 / 2),
        ({"uncertain": "ignore", "blank": "positive"}, 1, 1),
        ({"uncertain": "negative", "blank": "ignore"}, 1, 1),
    ],
)
def test_rules_for_uncertain_and_blank_labels(rules, sensitivity, specificity):
    reference = one(1, 0, -1, None).rename(columns={"case": "Path"}).assign(Sex="F", Age=61)
    result = score(reference, one(1, 0, 0, 1), findings=["Edema"], **rules)
    assert values(result, "sensitivity/edema", "specificity/edema") == pytest.approx(
        [sensitivity, specificity]
    )


def test_each_option_changes_its_own_fingerprint():
    labels, scores = scene(20)
    labels[0, 0] = -1

    def fingerprints(**options):
        return dict(score(wide(labels), wide(scores), **{"uncertain": "ignore"} | options).fingerprints)

    first = fingerprints()

    def changed(**options):
        return {role for role, value in fingerprints(**options).items() if value != first[role]}

    assert changed(threshold=0.5, findings=NAMES) == set()
    assert changed(threshold=0.4) == {"prediction"}
    assert changed(uncertain="negative") == {"definition"}
    assert changed(findings=["edema"]) == {"definition", "prediction"}
    labels[1, 1] ^= 1
    assert changed() == {"cohort"}


def test_each_finding_may_have_its_own_threshold():
    labels, scores = scene()
    limits = np.array([0.3, 0.5, 0.7])
    result = score(wide(labels), wide(scores), threshold=dict(zip(NAMES, limits, strict=True)))
    assert_as_oracle(result.metrics, NAMES, labels, scores, scores >= limits)


def test_absent_predictions_are_negative_ranked_last_and_counted():
    result = score(one(1, 1, 0, 0, 1), one(0.9, None, 0.2, 0.1), missing="empty")
    assert values(result, "sensitivity/edema", "auroc/edema") == pytest.approx([1 / 3, 1 / 3])
    assert values(result, "brier/edema") == pytest.approx([2.06 / 5])
    assert result.cases.missing == 2


TUNABLE = one(1, 1, 1, 1, 0, 1, 1, 0).assign(split=["tune"] * 5 + ["test"] * 3), one(9, 7, 5, 2, 1, 5, 4, 3)


def test_thresholds_are_tuned_on_the_tune_split_alone():
    result = score(*TUNABLE, target_sensitivity=0.75)
    assert result.summary.options["threshold"] == {"edema": 5}
    assert values(result, "sensitivity/edema", "specificity/edema") == [0.5, 1]
    assert cohortgate.compare(score(*TUNABLE, threshold=3, split="test"), result).judgement.cases == 3


def test_classes_are_scored_against_the_rest_by_the_highest_score():
    rng, classes = np.random.default_rng(0), ["benign", "cyst", "malignant"]
    truth = rng.integers(0, 3, 90)
    labels = np.eye(3, dtype=int)[truth]
    scores = special.softmax(labels + rng.normal(size=labels.shape), axis=1)
    reference, best = wide(np.take(classes, truth), ["label"]), scores.argmax(axis=1)
    result = score(reference, wide(scores, classes))
    assert_as_oracle(result.metrics, classes, labels, scores, np.eye(3, dtype=int)[best])
    np.testing.assert_array_equal(result.figures[0].values, oracle.confusion_matrix(truth, best))
    assert score(wide(labels, classes), wide(scores, classes), classes=classes).digest == result.digest
    assert score(reference, wide(np.take(classes, best), ["label"])).figures == result.figures[:1]


def test_logits_of_classes_are_ranked_as_their_softmax():
    rng, truth = np.random.default_rng(0), np.arange(90) % 3
    logits = np.eye(3)[truth] + rng.normal(size=(90, 3)) + 3 * rng.normal(size=(90, 1))
    reference, prediction = wide(truth, ["label"]), wide(logits, [*"012"])
    result = score(reference, prediction)
    wanted = oracle.roc_auc_score(truth, special.softmax(logits, axis=1), multi_class="ovr")
    assert values(result, "auroc/macro") == pytest.approx([wanted], abs=1e-12, rel=0)
    assert any("log-softmax" in note for note in result.notes)
    ranked = np.r_[-1e9, special.log_softmax(logits, axis=1)[1:, 0]]
    lacking = score(reference, prediction[1:], missing="empty")
    assert values(lacking, "auroc/0") == pytest.approx([oracle.roc_auc_score(truth == 0, ranked)])


def test_the_word_uncertain_is_a_class_only_if_listed():
    sides = one("a", "b", "Uncertain"), one("a", "b", "b")
    assert values(score(*sides, uncertain="ignore"), "sensitivity/macro", "specificity/macro") == [1, 1]
    assert values(score(*sides, classes=["a", "b", "uncertain"]), "sensitivity/uncertain") == [0]


def hashes(reference, side="reference", prediction=None):
    prediction = one(0.9, 0.1, 0.8) if prediction is None else prediction
    result = score(reference, prediction, findings=["edema"], uncertain="ignore", threshold=0.5)
    return result.case_table[f"{side}_hash"].tolist()


def test_a_cases_hashes_depend_on_no_other_case():
    old, new = one(1, 0).assign(mass=[0, 1], comment=None), one(1, 0, 1)
    wide_table = new.assign(mass=[0, 1, "see report"], comment=[None, None, "second read"])
    long_table = new.assign(mass=[0, 1, None], cyst=[None, None, 1]).melt("case", var_name="name").dropna()
    assert hashes(old) == hashes(wide_table)[:2] == hashes(long_table)[:2]
    assert hashes(old, "prediction", one(1, 0)) == hashes(new, "prediction", one(1, 0, -2.5))[:2]


def test_any_change_to_a_cases_labels_changes_its_hash():
    labels = [(edema, mass) for edema in (1, 0, -1, None) for mass in (1, 0, -1, None)]
    assert len(set(hashes(wide(labels, ["edema", "mass"]), prediction=one(*[0.5] * 16)))) == 16


def test_lone_columns_that_name_no_finding_are_paired():
    reference, scores = wide([1, 0, 1, 0], ["label"]), np.array([0.9, 0.6, 0.4, 0.1])
    assert values(score(reference, wide(scores, ["probability"])), "auroc/label") == [0.75]
    softmax = wide(np.c_[1 - scores, scores], ["0", "1"])
    with pytest.raises(InputError, match=r"classes=\[0,1\]"):
        score(reference, softmax)
    assert values(score(reference, softmax, classes=[0, 1]), "auroc/1") == [0.75]


@pytest.mark.parametrize("missing", ["error", "empty"])
def test_the_top_class_and_its_confidence_are_refused_with_a_remedy_that_works(missing):
    reference, top = one(*"abc"), wide([*"abb"], ["class"]).assign(score=[0.9, 0.5, 0.6])
    with pytest.raises(InputError, match=r"at most 1 of the 3 classes.*under the heading 'edema'"):
        score(reference, top, missing=missing)
    decisions = top[["case", "class"]].rename(columns={"class": "edema"})
    assert values(score(reference, decisions), "sensitivity/macro") == pytest.approx([2 / 3])


def test_a_tie_for_the_highest_score_is_told():
    result = score(one("a", "b"), wide([[0.5, 0.5], [0.9, 0.1]], ["b", "a"]))
    assert values(result, "sensitivity/macro") == [1]
    assert any("tie" in note and "c000" in note for note in result.notes)


def test_figures_follow_scikit_learns_curves():
    rng = np.random.default_rng(0)
    scores = rng.random(3000)
    labels = (rng.random(3000) < scores) * 1
    confusion, roc, _, calibration, _ = score(one(*labels), one(*scores)).figures
    assert list(confusion.values[0]) == list(oracle.confusion_matrix(labels, scores >= 0.5).ravel()[::-1])
    points = np.array(roc.series[0].points)
    assert len(points) <= 401
    assert oracle.auc(*points.T) == pytest.approx(oracle.roc_auc_score(labels, scores), abs=1e-3)
    highest = scores >= scores.max() * (11 / 12) ** 2
    assert calibration.series[0].points[-1] == pytest.approx((scores[highest].mean(), labels[highest].mean()))


LONG = pd.DataFrame({"case": ["c000", "c000"], "finding": ["edema", "Edema"], "score": [0.1, 0.2]})
REFUSALS = {
    "1 uncertain label, starting with 'edema' of case 'c001'": (one(1, -1), one(1, 0), {}),
    "1 blank label": (one(1, None), one(1, 0), {}),
    "would make both positive": (one(-1, None), one(1, 0), {"uncertain": "positive"}),
    "no label to score": (one(-1, None), one(1, 0), {"uncertain": "ignore"}),
    "from -2 to 3, which are not probabilities": (one(1, 0), one(3, -2), {}),
    "threshold is 50": (one(1, 0), one(0.9, 0.1), {"threshold": 50}),
    "threshold is 0,": (one(1, 0), one(1, 0), {"threshold": 0}),
    "Did you mean 'edema'": (one(1, 0), one(0.9, 0.1), {"threshold": {"oedema": 0.5}}),
    "has no value for edema": (one(1, 0), one(0.9, 0.1), {"threshold": {}}),
    "named twice": (one(1, 0), one(0.9, 0.1), {"threshold": {"edema": 0.5, "Edema": 0.4}}),
    "lacks 1 value: edema of c001": (one(1, 0), one(0.9, None), {}),
    "no prediction for 1 case": (one(1, 0), one(0.9), {}),
    "'high' in column 'edema' is not a number": (one(1, 0), one(0.9, "high"), {}),
    "Only the reference has mass": (one(1, 0).assign(mass=0), one(1, 0), {}),
    "'sex' is 'f', but a label is": (one(1, 0).assign(sex="F"), one(1, 0).assign(sex="F"), {}),
    "row 3: 'edema' is '1\\?'": (one(1, 0, "1?"), one(1, 0, 1), {}),
    "findings names 'mass'": (one(1, 0), one(1, 0), {"findings": ["mass"]}),
    "would also be scored": (*[one(1, 0).assign(mass=0)] * 2, {"cohort": one(1, 0)}),
    "kept for metrics": (wide([1, 0], ["Macro"]), wide([1, 0], ["Macro"]), {}),
    "more than once": (one(1, 0), one(1, 0).assign(case="c000"), {}),
    "row 2: case 'c000' has 'edema' twice": (one(1), LONG, {}),
    "label, score mean the same": (one(1), LONG.assign(label=1), {}),
    "no column of labels": (one(1)[["case"]], one(1), {}),
    "needs a table": (one(1), None, {}),
    "several models": (one(1, 0), one(1, 0).assign(model=["a", "b"]), {}),
    "may not be reported": (*TUNABLE, {"target_sensitivity": 0.9, "split": "tune"}),
    "which no case is in": (one(1, 0), one(0.9, 0.1), {"target_sensitivity": 0.9}),
    "holds decisions": (TUNABLE[0], one(*[1] * 8), {"target_sensitivity": 0.9}),
    "No threshold gives": (TUNABLE[0].assign(edema=0), TUNABLE[1], {"target_sensitivity": 0.9}),
    "holds 'c', but the classes are a, b": (one("a", "b"), one("a", "c"), {}),
    "one column for each class": (one("a", "b"), wide([0.1, 0.9], ["b"]), {}),
    "holds neither labels": (one("a", "a"), one("a", "a"), {}),
    "Leave out threshold": (one("a", "b"), one("a", "b"), {"threshold": 0.5}),
    "needs exactly one class": (one("a", "b", -1), one("a", "b", "a"), {"uncertain": "negative"}),
    "exactly one of the classes": (wide([[1, 1, 0]]), wide([[1, 0, 0]]), {"classes": NAMES}),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(message):
    reference, prediction, options = REFUSALS[message]
    with pytest.raises(InputError, match=message):
        score(reference, prediction, **options)
