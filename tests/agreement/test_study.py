import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score, cohen_kappa_score, roc_auc_score, roc_curve
from typer.testing import CliRunner

from cohortgate import InputError, Verdict, compare_readers, score, study_readers
from cohortgate.agreement.terminal import print_agreement
from cohortgate.cli import app
from cohortgate.export.sources import read_contents
from cohortgate.stats.matched import matched_samples
from cohortgate.stats.reader_contrast import ReaderContrast, across_readers

CASES = np.array([f"c{number:03}" for number in range(80)])
TRUTH = np.arange(80) % 2


def table(values, kept=slice(None)):
    return pd.DataFrame({"case": CASES, "x": values}).iloc[kept]


def ratings(separation, seed):
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=80)
    return {name: np.round(shared + rng.normal(size=80) + TRUTH * separation) for name in "abcd"}


def tables(found):
    return {name: table(own) for name, own in found.items()}


def test_van_dykes_published_figures():
    # Van Dyke et al. (1993), analysed by Hillis, Berbaum and Metz (2008), as MRMCaov and RJafroc print it.
    spin_echo = np.array([0.9196457, 0.8587762, 0.9038647, 0.9731079, 0.8297907])
    cine = np.array([0.9478261, 0.9053140, 0.9217391, 0.9993559, 0.9299517])
    variance, cov1, cov2, cov3 = 0.0008022883, 0.0003466137, 0.0003440748, 0.0002390284
    same = np.eye(5, dtype=bool)
    found = across_readers(cine - spin_echo, 2 * np.where(same, variance - cov1, cov2 - cov3))
    assert found.freedom == pytest.approx(15.25967, abs=1e-3)
    assert found.bounds() == pytest.approx((-0.0003588544, 0.0879594986), abs=1e-6)
    assert 2 * found.tails(0)[0] == pytest.approx(0.05166569, abs=1e-6)
    alone = across_readers(spin_echo, np.where(same, 0.0010141028, 0.0004839618))
    assert alone.error == pytest.approx(0.0331736, abs=1e-6)


@pytest.mark.parametrize("is_complete", [True, False])
def test_the_interval_equals_a_plain_jackknife_over_patients(is_complete):
    alone, aided, patients = ratings(1, 0), ratings(2, 1), np.arange(80) // 4
    read = {name: is_complete | (patients % 4 != place) for place, name in enumerate(alone)}
    summary = study_readers(
        "classification",
        tables(alone),
        table(TRUTH),
        aided={name: table(own, read[name]) for name, own in aided.items()},
        cohort=pd.DataFrame({"case": CASES, "patient": patients}),
        positive_from=1,
    ).summary

    def gains(kept):
        return [
            roc_auc_score(TRUTH[rows], aided[name][rows]) - roc_auc_score(TRUTH[rows], alone[name][rows])
            for name in alone
            for rows in [kept & read[name]]
        ]

    whole, left_out = gains(patients >= 0), np.array([gains(patients != own) for own in range(20)])
    shared = (np.cov(left_out.T, ddof=0) * 19)[np.triu_indices(4, 1)].mean()
    spread = np.var(whole, ddof=1)
    total = spread + 4 * max(shared, 0)
    expected = stats.t.interval(0.95, 3 * (total / spread) ** 2, np.mean(whole), (total / 4) ** 0.5)
    gap = summary.mean.aided.gaps["auroc/x"]
    assert (gap.low, gap.high) == pytest.approx(expected)
    assert any("read only one way" in note for note in summary.notes) != is_complete


@pytest.mark.parametrize("digits", [0, 6])
def test_the_matched_sensitivity_is_read_off_the_roc_curve_in_each_resample(digits):
    rng = np.random.default_rng(0)
    scores, called = np.round(TRUTH + rng.normal(size=80), digits), TRUTH + rng.normal(size=80) > 0.8
    _, model = matched_samples(scores, TRUTH == 1, called, np.arange(80), 80)
    weights = rng.integers(1, 4, (20, 80)).astype(float)
    for own, found in zip(weights, model.values(weights), strict=True):
        false, true, _ = roc_curve(TRUTH, scores, sample_weight=own)
        allowed = np.average(called[TRUTH == 0], weights=own[TRUTH == 0])
        assert found == pytest.approx(np.interp(allowed + 1e-12, false, true))


@pytest.mark.parametrize(("separation", "verdict"), [(4, Verdict.PASS), (-1, Verdict.FAIL)])
def test_rules_judge_a_model_at_the_readers_specificities_and_in_subgroups(separation, verdict):
    found = study_readers(
        "classification",
        {name: table((own >= 1) * 1) for name, own in ratings(1, 0).items()},
        table(TRUTH),
        model=table(np.random.default_rng(2).normal(size=80) + (TRUTH - 0.5) * separation),
        cohort=pd.DataFrame({"case": CASES, "site": np.arange(80) // 40}),
        options={"threshold": 0},
        rules={"require": {"metric": ["matched_sensitivity/x", "sensitivity/x"], "margin": 0.1, "by": "all"}},
    )
    assert found.verdict is verdict
    assert len(found.summary.judgement.checks) == 4
    assert len(found.summary.figures[0].marks) == 4


def test_a_gain_that_only_some_readers_show_proves_nothing_of_others():
    alone = ratings(0.2, 0)
    aided = alone | {name: alone[name] + 5 * TRUTH for name in "ab"}
    rules = {"guard": "none", "require": {"metric": "auroc/x", "margin": 0}}
    found = study_readers(
        "classification", tables(alone), table(TRUTH), aided=tables(aided), positive_from=1, rules=rules
    )
    assert [own.aided.gaps["auroc/x"].low > 0 for own in found.summary.by_reader.values()] == [1, 1, 0, 0]
    assert found.verdict is Verdict.INCONCLUSIVE


def test_measurements_in_columns_and_findings_take_a_reference():
    truth = np.arange(80.0)
    readers = pd.DataFrame({"case": CASES, "a": truth + 1, "b": truth - 3})
    mean = study_readers("measurement", readers, table(truth), model=table(truth + 0.5)).summary.mean
    assert mean.reader["mae/value"].value == 2
    assert mean.model.gaps["mae/value"].difference == -1.5
    seen = np.where(TRUTH, "present", "absent")
    found = study_readers("findings", {"a": table(seen), "b": table(["present"] * 80)}, table(seen))
    assert found.summary.mean.reader["exact_match_rate"].value == 0.75


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"positive_from": None}, "--positive-from 3"),
        ({"aided": {"a": table(TRUTH), "z": table(TRUTH)}}, "named alike"),
        ({"rules": {"require": {"metric": "auroc/x", "by": "all", "max_gap": 0.1}}}, "max_gap cannot allow"),
        ({"rules": {"watch": {"metric": "auroc/x"}}}, "watch cannot allow for other readers"),
        ({"rules": {"require": {"metric": "auroc/x", "margin": 0}}}, "nothing for the rules to judge"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(InputError, match=message):
        study_readers("classification", tables(ratings(1, 0)), table(TRUTH), **{"positive_from": 1} | given)


def test_the_command_writes_a_folder_that_is_replaced_and_exported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, own in (ratings(1, 0) | {"truth": TRUTH, "model": TRUTH + np.sin(np.arange(80))}).items():
        table(own).to_csv(f"reader-{name}.csv" if len(name) == 1 else f"{name}.csv", index=False)
    words = "agreement classification reader-{rater}.csv --reference truth.csv --positive-from 1 --out study"
    for more in (" --model model.csv threshold=0.5", " --model model.csv threshold=0.4"):
        run = CliRunner().invoke(app, (words + more).split())
        assert run.exit_code == 0, run.output
    assert "no verdict" in run.output
    contents = read_contents(tmp_path / "study")
    assert "Readers on the model's ROC curve: x" in contents.figures
    assert len(contents.tables["The model at each reader's specificity"].rows) == 4
    assert "seed" not in (tmp_path / "study/by-reader/a/reader/report.html").read_text()


def test_many_findings_fit_a_screen_and_readers_are_no_seeds(capsys):
    rng = np.random.default_rng(0)
    truth = rng.random((80, 14)) < 0.4

    def reading():
        return pd.DataFrame(1 * (truth ^ (rng.random(truth.shape) < 0.1))).add_prefix("f").assign(case=CASES)

    found = compare_readers("classification", {name: reading() for name in "abcde"}, reading())
    print_agreement(found.summary, found.comparison.judgement)
    printed = capsys.readouterr().out
    assert len(printed.splitlines()) < 50
    assert "seed" not in printed


def test_derived_metrics_are_each_readers_own():
    found, options = ratings(1, 0), {"average_precision": True, "at_specificity": 0.8, "prevalence": 0.1}
    study = study_readers("classification", tables(found), table(TRUTH), positive_from=1, options=options)
    mean = study.summary.mean.reader
    expected = np.mean([average_precision_score(TRUTH, own) for own in found.values()])
    assert mean["average_precision/x"].value == pytest.approx(expected)
    assert mean["accuracy/x"].value == pytest.approx(np.mean([(own >= 1) == TRUTH for own in found.values()]))
    for name in ("sensitivity_at_specificity_0.8/x", "ppv_at_prevalence_0.1/x"):
        assert mean[name].low < mean[name].value < mean[name].high


def test_weighted_kappa_pools_each_readers_grades():
    rng, names = np.random.default_rng(0), np.array(["low", "mid", "top"])
    first, second = (np.clip(np.arange(80) % 3 + rng.integers(-1, 2, 80), 0, 2) for _ in "ab")
    readers, options = {"a": table(names[first]), "b": table(names[second])}, {"grades": list(names)}
    summary = compare_readers("classification", readers, options=options).summary
    for found, pair in (
        (summary.pairs[0].metrics, (first, second)),
        (summary.pooled.reader, ([*first, *second], [*second, *first])),
    ):
        assert found["kappa_quadratic"].value == pytest.approx(cohen_kappa_score(*pair, weights="quadratic"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"calibration": True}, "no probabilities"),
        ({"net_benefit": 0.1}, "no probabilities"),
        ({"at_specificity": 0.9}, "no curve"),
        ({"youden": True}, "thresholds_from="),
    ],
)
def test_options_that_readers_cannot_meet_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        compare_readers(
            "classification", {name: table(TRUTH) for name in "ab"}, table(TRUTH), options=options
        )


def test_a_study_takes_locked_thresholds_and_shows_itself_in_a_notebook(tmp_path):
    scores = TRUTH + 2 * np.sin(np.arange(80))
    score("classification", table(TRUTH), table(scores), threshold=0.7).save(tmp_path / "locked")
    readers = {name: table((own >= 1) * 1) for name, own in ratings(1, 0).items()}
    options = {"thresholds_from": str(tmp_path / "locked")}
    study = study_readers("classification", readers, table(TRUTH), model=table(scores), options=options)
    assert any("Thresholds locked in the result locked" in note for note in study.summary.notes)
    frame = study.to_frame()
    means = frame[frame["reader"].isna()].set_index(["side", "metric"])["value"]
    assert means["model", "sensitivity/x"] == pytest.approx(np.mean(scores[TRUTH == 1] >= 0.7))
    assert means["model - reader", "matched_sensitivity/x"] == study.summary.matched["x"].mean.gap.difference
    assert "Model - reader" in repr(study)
    assert [own.get_label() for own in study.plot()] == ["Readers on the model's ROC curve: x"]
    study.save(tmp_path / "study")

    found = compare_readers("classification", readers, table(scores), options=options)
    assert set(found.to_frame()["reader"].dropna()) == set(readers)
    assert found.verdict.value in repr(found).lower()
    assert found.plot()


def test_measurements_and_findings_can_be_aided():
    truth, seen = np.arange(80.0), np.where(TRUTH, "present", "absent")
    alone, aided = ({"a": table(truth + off), "b": table(truth - 2 * off)} for off in (2, 1))
    mean = study_readers("measurement", alone, table(truth), aided=aided).summary.mean
    assert mean.aided.gaps["mae/x"].difference == -1.5
    alone, aided = ({name: table(own) for name in "ab"} for own in (["present"] * 80, seen))
    mean = study_readers("findings", alone, table(seen), aided=aided).summary.mean
    assert mean.aided.gaps["exact_match_rate"].difference == 0.5


def test_the_matched_interval_also_reaches_from_the_resamples_mean():
    scores = TRUTH + np.random.default_rng(3).normal(size=80)
    pairs = [
        matched_samples(scores, TRUTH == 1, own >= 1, np.arange(80), 80) for own in ratings(1, 0).values()
    ]
    matched = ReaderContrast(*zip(*pairs, strict=True), bootstrapped=True)
    values = np.array([model.value - reader.value for reader, model in pairs])
    low, high = across_readers(values, np.cov(matched.draws)).bounds()
    shift = matched.draws.mean() - values.mean()
    assert abs(shift) > 0.001
    assert matched.interval() == pytest.approx((min(low, low + shift), max(high, high + shift)))
