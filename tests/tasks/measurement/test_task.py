import numpy as np
import pandas as pd
import pingouin
import pytest
from scipy import stats

import cohortgate
from cohortgate import InputError, Result
from tests.tasks.measurement.scenes import ages, figures, score, table

REFERENCE, PREDICTION = ages()
ERRORS = PREDICTION - REFERENCE


def values(metrics):
    return {name.partition("/")[0]: own.value for name, own in metrics.items()}


def test_a_scene_worked_by_hand():
    result = score([10, 20, 30, 40], [11, 19, 33, 45], units="months", tolerance=3)
    reach = 1.96 * (20 / 3) ** 0.5
    # The mean squares of cases, sides and error are 1170 / 3, 8 and 10 / 3.
    icc = (390 - 10 / 3) / (390 + 10 / 3 + (8 - 10 / 3) / 2)
    expected = {"mae": 2.5, "rmse": 3, "bias": 2, "loa_low": 2 - reach, "loa_high": 2 + reach, "icc": icc}
    assert values(result.metrics) == pytest.approx(expected | {"within": 0.75})
    assert values(result.statistics["median"].metrics) == {"mae": 2, "bias": 2}
    assert [name for name, own in result.declarations.items() if own.headline] == ["mae/age", "bias/age"]
    assert [own.unit for own in result.declarations.values()] == ["months"] * 5 + [""] * 2


def test_an_error_equal_to_the_tolerance_is_within_it():
    assert score([0.1, 1e6], [0.4, 1e6 + 0.300001], tolerance=0.3).metrics["within/age"].value == 0.5


def test_each_subgroup_has_the_intervals_of_scipy_and_pingouin(monkeypatch):
    monkeypatch.setitem(pingouin.options, "round.column.CI95", None)
    site = np.arange(60) % 3
    result = score(table(REFERENCE, site=np.array(list("abc"))[site]), PREDICTION)
    for rows, found in ((site >= 0, result.metrics), (site == 1, result.subgroups["site"]["b"])):
        errors, count = ERRORS[rows], rows.sum()
        assert figures(found["bias/age"])[1:] == pytest.approx(
            stats.ttest_1samp(errors, 0).confidence_interval()
        )
        limit, error = errors.mean() - 1.96 * errors.std(ddof=1), (3 * errors.var(ddof=1) / count) ** 0.5
        expected = limit, *stats.t.interval(0.95, count - 1, limit, error)
        assert figures(found["loa_low/age"]) == pytest.approx(expected)
        long = table(a=REFERENCE, b=PREDICTION)[rows].melt("case")
        oracle = pingouin.intraclass_corr(long, "case", "variable", "value").iloc[1]
        assert figures(found["icc/age"]) == pytest.approx((oracle["ICC"], *oracle["CI95"]))


def test_limits_add_the_variances_between_and_within_patients():
    patients = np.random.default_rng(1).integers(0, 15, 60)
    errors = ERRORS + patients % 4
    found = score(table(REFERENCE, patient=patients), REFERENCE + errors).metrics["loa_high/age"]
    groups = [errors[patients == own] for own in np.unique(patients)]
    within = sum(((own - own.mean()) ** 2).sum() for own in groups) / (60 - len(groups))
    divisor = (60**2 - sum(len(own) ** 2 for own in groups)) / ((len(groups) - 1) * 60)
    between = (stats.f_oneway(*groups).statistic - 1) * within / divisor
    assert found.value == pytest.approx(errors.mean() + 1.96 * (between + within) ** 0.5)


@pytest.mark.parametrize("name", ["bias/age", "loa_low/age", "icc/age"])
def test_copies_of_a_patients_case_add_no_certainty(name):
    def copied(times):
        reference = table(np.tile(REFERENCE, times), patient=np.tile(np.arange(60), times))
        found = score(reference, np.tile(PREDICTION, times)).metrics[name]
        return found.value, found.high - found.low, found.patients

    # A single case a patient gives the ICC another method.
    assert copied(6) == pytest.approx(copied(2 if name == "icc/age" else 1), rel=0.02)


def test_a_model_in_the_cohort_table_makes_no_subgroups(tmp_path):
    grades = np.arange(60) % 4
    table(grade=grades, site="A", old=grades + 1, new=grades - 1).to_csv(
        path := tmp_path / "t.csv", index=False
    )
    for model in ("old", "new"):
        options = {"reference_column": "grade", "prediction_column": model}
        assert list(cohortgate.score("measurement", path, path, path, **options).subgroups) == ["site"]


def test_large_values_keep_their_digits():
    reference, prediction = REFERENCE / 30, PREDICTION / 30
    small, large = score(reference, prediction).metrics, score(reference + 1e6, prediction + 1e6).metrics
    for name in small:
        assert figures(large[name]) == pytest.approx(figures(small[name]), abs=1e-8)
    offset = score(reference, prediction + 1e6).metrics["loa_high/age"]
    assert np.array(figures(offset)) - 1e6 == pytest.approx(figures(small["loa_high/age"]), abs=1e-4)


@pytest.mark.parametrize(
    ("reference", "prediction", "expected"),
    [
        ([5], [6], {"bias": 1, "loa_low": None, "icc": None}),
        ([5, 5, 5], [5, 5, 5], {"bias": 0, "loa_low": 0, "icc": None}),
        ([1, 2, 3], [1, 2, 3], {"bias": 0, "loa_low": 0, "icc": 1}),
    ],
)
def test_what_is_undefined_is_null(reference, prediction, expected, tmp_path):
    result = score(reference, prediction)
    result.save(tmp_path / "out")
    assert expected.items() <= values(result.metrics).items()


def test_a_missing_or_blank_prediction_is_refused():
    with pytest.raises(InputError, match=r"no prediction for 1 case: c002.*missing=empty"):
        score([1, 2, 3], [1, 2])
    with pytest.raises(InputError, match=r"'age' has no value.*blank for 1 case: c001"):
        score([1, 2, 3], [1, None, 3])


@pytest.mark.parametrize("shift", [-3, 0, 3])
@pytest.mark.parametrize("count", [1, 10, 55])
def test_withholding_the_worst_predictions_helps_no_metric(shift, count):
    prediction = PREDICTION + shift
    whole = score(REFERENCE, prediction, tolerance=2)
    prediction[np.argsort(-np.abs(prediction - REFERENCE))[:count]] = np.nan
    partial = score(REFERENCE, prediction, tolerance=2, missing="empty")
    assert partial.cases.missing == count
    for name, metric in whole.declarations.items():
        before, after = (metric.sign * metric.score(own.metrics[name].value) for own in (whole, partial))
        assert after <= before, name
    assert cohortgate.compare(whole, partial).verdict != "pass"


def test_a_blank_is_within_no_tolerance():
    result = score([5, 6, 7], [5, 6.5, np.nan], tolerance=10, missing="empty")
    assert result.metrics["within/age"].value == pytest.approx(2 / 3)


def test_a_blank_reference_leaves_that_quantity_out_and_says_so():
    result = score(table([1, 2, 3], ef=[50, None, 70]), table([2, 3, 4], ef=[52, None, 74]))
    assert (result.metrics["mae/ef"].value, result.metrics["mae/ef"].denominator) == (3, 2)
    assert (result.cases.missing, result.metrics["mae/age"].denominator) == (0, 3)
    assert "The reference has no ef for 1 case" in result.notes[0]


def test_one_file_holds_both_sides_and_two_models(tmp_path):
    wide = table(male=np.arange(60) % 2 == 0, Age=REFERENCE, old=PREDICTION, new=PREDICTION + 4)
    wide.rename(columns={"case": "id"}).to_csv(path := tmp_path / "all.csv", index=False)
    old, new = (
        cohortgate.score(
            "measurement", path, reference_column="Age", prediction_column=own, bins={"age": [50]}
        )
        for own in ("old", "new")
    )
    assert sorted(old.subgroups) == ["age", "male"]
    assert old.metrics == score(REFERENCE, PREDICTION).metrics
    assert cohortgate.compare(old, new).verdict == "fail"


def test_the_columns_that_are_scored():
    flag = np.arange(60) % 2
    result = score(table(REFERENCE, male=flag, height=REFERENCE), table(PREDICTION, male=flag, sd=ERRORS))
    assert (result.summary.options["units"], list(result.subgroups)) == ({"age": ""}, ["male"])
    assert [note.split(",")[0] for note in result.notes] == [
        "Only the reference has height",
        "Only the prediction has sd",
    ]


def test_fingerprints_follow_the_content():
    both = table(REFERENCE, ef=PREDICTION), table(PREDICTION, ef=REFERENCE)
    plain = score(*both, units="mm")
    renamed = both[1].rename(columns={"age": "a", "ef": "b"})[::-1]
    options = {"reference_column": ["ef", "age"], "prediction_column": ["b", "a"]}
    other = score(both[0], renamed, units={"EF": "mm", "age": "mm"}, **options).fingerprints
    assert (other.cohort, other.definition) == (plain.fingerprints.cohort, plain.fingerprints.definition)
    for changed in (score(*both, units="cm"), score(*both, units="mm", reference_column="age")):
        with pytest.raises(InputError):
            cohortgate.compare(plain, changed)


def test_repeated_readings_are_like_two_cases_of_one_patient():
    wide = table(m1=REFERENCE[:30], m2=REFERENCE[30:], w1=PREDICTION[:30], w2=PREDICTION[30:])
    found = score(wide, wide, reference_column=["m1", "m2"], prediction_column=["w1", "w2"], repeats=True)
    long = score(table(m=REFERENCE, patient=[*wide["case"]] * 2), table(m=PREDICTION))
    for name, own in long.metrics.items():
        assert figures(found.metrics[name]) == pytest.approx(figures(own))


@pytest.mark.parametrize(
    ("prediction", "options", "message"),
    [
        (table(guess=[1, 2, 3]), {}, "share no column of numbers.*prediction_column="),
        (table([1, 2, 3]), {"prediction_column": "aeg"}, "no column 'aeg'"),
        (table([1, 2, 3], b=[1, 2, 3]), {"prediction_column": ["age", "b"]}, "names 2 columns"),
        (table(["1", "<5", "3"]), {}, "'<5' in column 'age' is not a number"),
        (table([1, 2, 3]), {"tolerance": -1}, "0 or more"),
        (table([1, 2, 3]), {"units": {"ag": "mm"}}, "units names 'ag'"),
        (table([1, 2, 3]), {"repeats": True}, "repeats needs"),
    ],
)
def test_refusals(prediction, options, message):
    with pytest.raises(InputError, match=message):
        score([1, 2, 4], prediction, **options)


@pytest.mark.parametrize(
    ("rule", "worse"),
    [
        ({"metric": "bias/age", "within": 1.5}, ERRORS - 3),
        ({"metric": "bias/age", "margin": 0.5}, ERRORS - 3),
        ({"metric": "loa_low/age", "margin": 1}, ERRORS * 2),
        ({"metric": "loa_high/age", "at_most": 5.5}, ERRORS * 2),
        ({"metric": "icc/age", "margin": 0.005}, ERRORS * 2),
        ({"metric": "icc/age", "at_least": 0.985}, ERRORS * 2),
        ({"metric": "rmse/age", "margin": 0.3}, ERRORS * 2),
        ({"metric": "mae/age", "margin": 0.3, "statistic": "median"}, ERRORS * 2),
    ],
)
def test_the_gate_passes_a_better_model_and_fails_a_worse(rule, worse):
    old, better, bad = (score(REFERENCE, REFERENCE + own) for own in (ERRORS, ERRORS * 0.8, worse))
    verdicts = [cohortgate.compare(old, new, {"require": [rule]}).verdict for new in (better, bad)]
    assert verdicts == ["pass", "fail"]


def test_a_metric_of_many_cases_has_no_broken_ones():
    old = score(REFERENCE, PREDICTION)
    with pytest.raises(InputError, match="no value for a single case"):
        cohortgate.compare(old, old, {"require": [{"metric": "icc/age", "broken_by": 0.1, "max_share": 0.1}]})


def test_the_plots_show_the_results_own_figures(tmp_path):
    reference, prediction = ages(4000)
    prediction[7] += 50
    score(reference, prediction, units="<b>").save(tmp_path / "out")
    result = Result.load(tmp_path / "out")
    plot, scatter = result.figures
    for level, name in zip(plot.levels, ["loa_high/age", "bias/age", "loa_low/age"], strict=True):
        assert (level.y, level.low, level.high) == pytest.approx(figures(result.metrics[name]))
    assert len(plot.points) == 2500
    assert pytest.approx((reference[7], prediction[7])) in scatter.points
    cohortgate.compare(result, result).save(tmp_path / "verdict")
    # A result draws its plot wide and for a phone, and a comparison draws one for each side.
    for folder in ("out", "verdict"):
        page = (tmp_path / folder / "report.html").read_text()
        assert (page.count('class="band"'), "(<b>)" in page) == (2 * 3, False)


@pytest.mark.realdata
def test_bland_and_altmans_peak_flows(real_data):
    path = real_data / "measurements/bland_altman_1986_pefr.csv"
    found = cohortgate.score("measurement", path, path, reference_column="mini1", prediction_column="wright1")
    assert [
        np.round(figures(found.metrics[f"{n}/mini1"]), 2).tolist() for n in ("bias", "loa_low", "loa_high")
    ] == [
        [-2.12, -22.05, 17.81],
        [-78.10, -112.62, -43.58],
        [73.86, 39.34, 108.38],
    ]


@pytest.mark.realdata
@pytest.mark.parametrize(
    ("split", "column", "expected"),
    [("valid", 3, [5.890, 4.333]), ("valid", 4, [5.985, 4.220]), ("test", 3, [5.392, 4.346])],
)
def test_bone_ages(real_data, split, column, expected):
    path = real_data / f"measurements/bone_age/{split}.csv"
    model = pd.read_csv(path).columns[column]
    found = cohortgate.score("measurement", path, path, reference_column="boneage", prediction_column=model)
    errors = [own.metrics["mae/boneage"].value for own in (found, found.statistics["median"])]
    assert errors == pytest.approx(expected, abs=0.0005)
    assert list(found.subgroups) == ["male"]


@pytest.mark.parametrize("bias", [0, 0.2, 5])
def test_the_detectable_growth_of_a_bias_is_found_and_half_of_it_is_not(bias):
    shared, own = np.tile([3, -3], 30), np.tile([0.5, 0.5, -0.5, -0.5], 15)

    def watched(growth):
        sides = (score(REFERENCE, REFERENCE + shared + bias + added) for added in (0, own + growth))
        return cohortgate.compare(*sides, {"watch": [{"metric": "bias/age"}]}).checks[0]

    growth = watched(0).detectable
    assert (watched(growth).verdict, watched(growth / 2).verdict) == ("fail", "pass")
