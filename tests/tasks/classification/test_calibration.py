import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special
from sklearn import metrics as oracle

import cohortgate
from cohortgate import InputError, Verdict
from cohortgate.core.figures import LinePlot, Series
from cohortgate.report.html.task_figures import figure_plates
from cohortgate.stats.threshold_curves import Sweep

RNG = np.random.default_rng(0)
PATIENTS = np.sort(RNG.integers(0, 600, 1500))
LOGITS = RNG.normal(-1, 1.5, 1500)
LABELS = special.ndtr(RNG.normal(size=600)[PATIENTS]) < special.expit(LOGITS)
SITES = np.where(PATIENTS % 2, "A", "B")


def score(probabilities, labels=LABELS, **options):
    def table(**columns):
        return pd.DataFrame({"case": range(len(labels)), **columns})

    cohort = table(patient=PATIENTS, site=SITES) if labels is LABELS else None
    tables = table(edema=np.array(labels, int)), table(edema=probabilities), cohort
    return cohortgate.score("classification", *tables, **options)


def test_the_metrics_of_a_subgroup_follow_statsmodels_and_their_definitions():
    scores = special.expit(1.4 * LOGITS + 0.5).round(2)  # With ties, and some of exactly 0 and 1.
    found = score(scores, calibration=True, net_benefit=0.1).subgroups["site"]["A"]
    p, y, patients = (own[SITES == "A"] for own in (scores, LABELS * 1, PATIENTS))
    x = special.logit(p.clip(1e-7, 1 - 1e-7))
    models = {
        "calibration_slope": sm.GLM(y, sm.add_constant(x), sm.families.Binomial()),
        "calibration_intercept": sm.GLM(y, np.ones(len(y)), sm.families.Binomial(), offset=x),
        "net_benefit_0.1": sm.OLS((p >= 0.1) * (y - (1 - y) / 9), np.ones(len(y))),
    }
    for name, model in models.items():
        fit, own = model.fit(cov_type="cluster", cov_kwds={"groups": patients}), found[f"{name}/edema"]
        assert own.value == pytest.approx(fit.params[-1], abs=1e-7)
        assert own.high - own.low == pytest.approx(3.92 * fit.bse[-1], rel=0.1)
    gaps = pd.Series(y - p).groupby(pd.qcut(p, 10), observed=True).sum()
    assert found["ece/edema"].value == pytest.approx(gaps.abs().sum() / len(y))


def test_the_interval_of_a_calibrated_models_ece_reaches_zero():
    ece = score(special.expit(LOGITS), calibration=True).metrics["ece/edema"]
    assert ece.low == 0 < ece.value < ece.high


def test_a_slope_is_judged_by_its_distance_from_one_even_against_a_baseline_without_it():
    good, timid = score(special.expit(LOGITS)), score(special.expit(LOGITS / 2), calibration=True)
    asked = score(special.expit(LOGITS), calibration=True)
    assert asked.fingerprints == good.fingerprints

    def check(baseline, candidate, **test):
        rules = {"require": {"metric": "calibration_slope/edema", **test}}
        checks = cohortgate.compare(baseline, candidate, rules=rules).judgement.checks
        return next(own for own in checks if own.metric)

    worse = check(good, timid, margin=0.2)
    assert worse.verdict is Verdict.FAIL
    assert worse.estimate == pytest.approx(abs(worse.candidate - 1) - abs(worse.baseline - 1))
    assert check(timid, good, margin=0.2).verdict is Verdict.PASS
    assert check(good, asked, within=0.4).verdict is Verdict.PASS
    assert check(good, timid, within=0.4).verdict is Verdict.FAIL


def test_separation_leaves_no_slope_and_certain_errors_are_told():
    result = score([0.1, 0.2, 0.7, 0.8], [0, 0, 1, 1], calibration=True)
    assert result.metrics["calibration_slope/edema"].value is None
    assert any("do not overlap" in note for note in result.notes)
    result = score([0.1, 0.2, 0, 0.8], [0, 0, 1, 1], calibration=True)
    assert any("1 score for edema" in note for note in result.notes)
    with pytest.raises(InputError, match="need probabilities"):
        score([0, 1], [0, 1], net_benefit=0.1)


def test_the_curves_areas_and_the_decision_band_follow_their_oracles():
    scores = special.expit(LOGITS).round(2)
    sweep = Sweep(scores, LABELS, PATIENTS)
    assert sweep.auroc == pytest.approx(oracle.roc_auc_score(LABELS, scores))
    assert sweep.average_precision == pytest.approx(oracle.average_precision_score(LABELS, scores))
    assert oracle.auc(*sweep.precision_recall().T) == pytest.approx(sweep.average_precision, abs=0.005)
    model = sm.OLS((scores >= 0.2) * np.where(LABELS, 1, -0.25), np.ones(len(scores)))
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": PATIENTS, "use_correction": False})
    np.testing.assert_allclose(sweep.net_benefit(np.array([0.2]))[0], [*fit.params, *fit.conf_int()[0]])


def test_copies_of_a_patients_case_do_not_narrow_a_band():
    scores, alone = special.expit(LOGITS), np.arange(len(LABELS))
    once, thrice = (Sweep(*(np.repeat(own, n) for own in (scores, LABELS, alone))) for n in (1, 3))
    np.testing.assert_allclose(thrice.roc_band(), once.roc_band(), atol=1e-6)
    np.testing.assert_allclose(thrice.precision_band(), once.precision_band(), atol=1e-6)


def test_a_plot_of_the_first_release_is_drawn_with_a_new_one():
    new = next(own for own in score(special.expit(LOGITS)).figures if own.title == "Calibration")
    series = Series(name="edema", points=((0.1, 0.2), (0.6, 0.5)))
    old = LinePlot(title=new.title, x_label=new.x_label, y_label=new.y_label, series=(series,))
    assert series.model_dump().keys() == {"name", "points"}
    (plate,) = figure_plates({"baseline": [old], "candidate": [new]})
    styles = {mark.style for mark in plate.charts[0].marks}
    assert {"curve s1 baseline", "curve s0 candidate", "range s0", "counts s0"} <= styles
