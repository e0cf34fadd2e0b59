"""The figures of a ranking, against plain pandas and SciPy."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cohortgate
from cohortgate import InputError
from cohortgate.ranking.orders import kendall_taus
from cohortgate.ranking.run import METHODS
from tests.gate.scenes import replaced, scored
from tests.tasks.vlm.scenes import task, transcript, write_lines, write_tasks

CASES = 40
UNDEFINED = {"blanks": "undefined"}


def scores(seed=0, shifts=(0.0, 0.01, 0.02, 0.08)):
    generator = np.random.default_rng(seed)
    difficulty = generator.normal(0.7, 0.1, (CASES, 1))
    noise = generator.normal(0, 0.04, (CASES, len(shifts)))
    return pd.DataFrame(difficulty + noise + shifts, columns=list("abcd"[: len(shifts)]))


def ranked(table, method="mean", by=None, **described):
    return cohortgate.rank({name: scored(table[name], **described) for name in table}, method=method, by=by)


def column(order, field):
    return {place.name: getattr(place, field) for place in order}


def holm(p):
    ordered = sorted(p, key=p.get)
    return {
        key: min(1, max((len(p) - i) * p[k] for i, k in enumerate(ordered[: at + 1])))
        for at, key in enumerate(ordered)
    }


def pairs(board, field):
    return {
        tuple(sorted((own.better, own.worse))): getattr(own, field)
        for own in board.details.contests["m"].pairs
    }


def draws(patients):
    return np.random.default_rng(0).integers(0, patients, (1000, patients), dtype=np.int32)


@pytest.mark.parametrize("direction", ["higher", "lower", "zero"])
@pytest.mark.parametrize("method", ["mean", "median", "mean_rank"])
def test_values_and_ranks_are_those_of_pandas(method, direction):
    table = (scores() - 0.73).round(2)
    badness = {"higher": np.negative, "lower": np.positive, "zero": np.abs}[direction]
    options = {"higher": {}, "lower": {"lower_is_better": ["m"]}, "zero": {"near_zero": ["m"]}}[direction]
    if method == "mean_rank":
        order = values = badness(table).rank(axis=1, method="min").mean()
    else:
        order = badness(values := table.agg(method))
    found = ranked(table, method, options=options).contests["m"]
    assert column(found, "value") == pytest.approx(values.to_dict())
    assert column(found, "rank") == order.round(10).rank(method="min").to_dict()
    assert [place.rank for place in found] == sorted(place.rank for place in found)


@pytest.mark.parametrize("method", ["mean", "median"])
def test_ranges_shares_and_tau_come_from_shared_resamples_of_patients(method):
    table, patients = scores(1, (0, 0.005, 0.01, 0.015)), np.arange(CASES) // 2
    board = ranked(table, method, patient=[f"p{own:02}" for own in patients])
    rows = (np.concatenate([2 * drawn, 2 * drawn + 1]) for drawn in draws(CASES // 2))
    ranks = np.array([stats.rankdata(-getattr(np, method)(table.values[own], axis=0), "min") for own in rows])
    for place in board.contests["m"]:
        own = np.sort(ranks[:, "abcd".index(place.name)])
        assert (place.rank_low, place.rank_high) == (own[24], own[974])
        assert place.first_share == pytest.approx(np.mean(own == 1))
    taus = [stats.kendalltau(-table.agg(method), own).statistic for own in ranks]
    tau = board.details.contests["m"].tau
    assert (tau.value, tau.low) == pytest.approx((np.median(taus), np.percentile(taus, 2.5)))


def test_tau_allows_for_ties():
    ranks = np.array([[1, 1, 3, 4, 4], [2, 1, 2, 5, 4], [5, 4, 3, 1, 1.0]])
    assert kendall_taus(ranks) == pytest.approx([stats.kendalltau(ranks[0], r).statistic for r in ranks[1:]])


def test_pairs_get_the_paired_t_test_over_patients_and_holms_correction():
    table, patients = scores(), np.arange(CASES) // 2
    board = ranked(table, "significance", patient=patients)
    means = table.groupby(patients).mean()
    p = {(a, b): stats.ttest_rel(means[a], means[b]).pvalue for a, b in combinations(table, 2)}
    assert pairs(board, "p_value") == pytest.approx(p)
    assert pairs(board, "adjusted") == pytest.approx(holm(p))
    winners = [max(pair, key=means.mean().get) for pair, own in holm(p).items() if own < 0.05]
    assert 0 < len(winners) < len(p)
    assert column(board.contests["m"], "value") == {name: winners.count(name) for name in table}


def test_models_that_cannot_be_told_from_the_best_are_named():
    assert sorted(ranked(scores(2, (0, 0.1, 0.101))).details.contests["m"].like_best) == ["b", "c"]


def test_opposite_biases_of_one_size_do_not_differ():
    noise = np.tile([-0.1, 0.1, 0.05, -0.05], 10)
    table = pd.DataFrame({"a": 2 + noise, "b": -2.001 + noise[::-1] * 2, "c": 5 - noise})
    board = ranked(table, options={"near_zero": ["m"]})
    assert pairs(board, "differs") == {("a", "b"): False, ("a", "c"): True, ("b", "c"): True}


@pytest.mark.parametrize(("cases", "differs"), [(3, False), (20, True)])
def test_a_constant_lead_needs_enough_patients(cases, differs):
    table = pd.DataFrame({"a": [0.5] * cases, "b": [0.6] * cases})
    assert pairs(ranked(table), "differs") == {("a", "b"): differs}


@pytest.mark.parametrize("method", METHODS)
def test_ties_share_the_lowest_rank(method):
    table = scores(shifts=(0.1, 0)).assign(twin=lambda own: own["a"])
    board = ranked(table, method)
    assert column(board.overall, "rank") == {"a": 1, "twin": 1, "b": 3}
    assert column(board.overall, "first_share") == {"a": 1, "twin": 1, "b": 0}


def test_the_overall_order_is_by_mean_rank_and_not_by_mean_value():
    levels = {"a": (0.51, 0.51, 0.1), "b": (0.5, 0.5, 0.9)}
    results = {
        n: scored({f"d/{at}": np.full(12, v) for at, v in enumerate(own)}) for n, own in levels.items()
    }
    board = cohortgate.rank(results, metric="d/*")
    assert list(board.contests) == ["d/0", "d/1", "d/2"]
    assert column(board.overall, "value") == pytest.approx({"a": 4 / 3, "b": 5 / 3})


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("blanks", ["undefined", "unscored"])
@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_hiding_hard_cases_never_helps(method, blanks, direction):
    table = scores(shifts=(0, 0.03))
    hidden = table.assign(a=table["a"].mask(table["a"] < table["a"].median()))
    sign, options = (1, {}) if direction == "higher" else (-1, {"lower_is_better": ["m"]})
    board = ranked(sign * hidden, method, options={"blanks": blanks, **options})
    assert column(board.overall, "rank") == {"b": 1, "a": 2}
    assert "a lacks what a rival has, and gets the worst value, in 20 cases of m." in board.notes
    if method == "mean":
        expected = sign * hidden.fillna(hidden.min().min()).mean()
        assert column(board.contests["m"], "value") == pytest.approx(expected.to_dict())


@pytest.mark.parametrize("method", ["mean", "mean_rank", "significance"])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("blanks", ["undefined", "unscored"])
def test_one_blank_lets_no_model_escape_a_steady_loss(method, sign, blanks):
    table = scores(shifts=(0, 0.05))
    table.loc[3, "a"] = np.nan
    options = {"blanks": blanks, "ranges": {"m": [-9, 9]}, "lower_is_better": ["m"] * (sign < 0)}
    board = ranked(sign * table, method, options=options)
    assert column(board.overall, "rank") == {"b": 1, "a": 2}
    assert column(board.overall, "first_share")["a"] < 0.1
    assert board.details.contests["m"].like_best == ["b"]
    if method == "mean":
        expected = stats.ttest_rel(table["a"], table["b"], nan_policy="omit").pvalue
        assert pairs(board, "p_value")["a", "b"] == pytest.approx(expected)


def test_a_lead_in_the_other_patients_shows_no_loss():
    table = scores(shifts=(0.05, 0))
    table.loc[3, "a"] = np.nan
    board = ranked(table, options={**UNDEFINED, "ranges": {"m": [-9, 9]}})
    assert board.details.contests["m"].like_best == ["b", "a"]


def test_a_blank_takes_the_end_of_the_range_unless_every_model_has_it():
    table = pd.DataFrame({"a": [np.nan, np.nan, 0.9, 0.9], "b": [np.nan, 0.7, 0.7, 0.7]})
    board = ranked(table, options={**UNDEFINED, "ranges": {"m": [0, 1]}})
    assert column(board.contests["m"], "value") == pytest.approx({"a": 0.6, "b": 0.7})


def test_a_blank_cancels_no_bias():
    table = pd.DataFrame({"a": replaced([-1] * 4, {0: np.nan}), "b": [3, -1, -1, -1.2]})
    board = ranked(table, options={**UNDEFINED, "near_zero": ["m"]})
    assert column(board.contests["m"], "value")["a"] == pytest.approx(-1.5)


def classified(values, cases=None, **options):
    labels = pd.DataFrame({"case": range(60), "ill": np.arange(60) % 2})
    return cohortgate.score("classification", labels, labels.assign(ill=values)[:cases], **options)


def noisy(noise):
    return 1 / (1 + np.exp(1 - np.arange(60) % 2 * 2 + np.random.default_rng(noise).normal(0, noise, 60)))


def test_auroc_ranks_under_the_shared_resamples():
    results = {f"n{noise}": classified(noisy(noise)) for noise in (2, 3)}
    board, ill = cohortgate.rank(results, "auroc/ill"), np.arange(60) % 2 == 1

    def area(values, rows):
        own, positive = values[rows], ill[rows]
        return (
            stats.mannwhitneyu(own[positive], own[~positive], method="asymptotic").statistic
            / positive.sum()
            / (~positive).sum()
        )

    values, patients = {name: noisy(int(name[1])) for name in results}, np.array(sorted(range(60), key=str))
    expected = {name: area(own, patients) for name, own in values.items()}
    assert column(board.contests["auroc/ill"], "value") == pytest.approx(expected)
    first = [area(values["n2"], patients[own]) >= area(values["n3"], patients[own]) for own in draws(60)]
    assert column(board.overall, "first_share")["n2"] == pytest.approx(np.mean(first))
    assert list(board.details.overall.by_method) == ["mean", "significance"]
    for method in ("median", "mean_rank"):
        with pytest.raises(InputError, match="needs a value for each case, and there is none for auroc/ill"):
            cohortgate.rank(results, "auroc/ill", method)


def test_a_missing_case_puts_a_model_last_in_auroc_and_is_wrong_in_a_share():
    options = {"missing": "empty", "threshold": 0.5}
    perfect = np.arange(60) % 2 * 0.8 + 0.1
    results = {"partial": classified(perfect, 58, **options), "whole": classified(noisy(3), **options)}
    board = cohortgate.rank(results, ["auroc/ill", "specificity/ill", "ppv/ill"])
    assert [(own.name, own.value) for own in board.contests["auroc/ill"]][1] == ("partial", None)
    assert column(board.contests["specificity/ill"], "value")["partial"] == pytest.approx(29 / 30)
    assert column(board.contests["ppv/ill"], "value")["whole"] == results["whole"].metrics["ppv/ill"].value
    assert any(note.startswith("partial is put last in auroc/ill (it lacks 2 cases)") for note in board.notes)


def test_two_empty_masks_are_no_gap_but_an_empty_prediction_hides_no_precision(tmp_path):
    import nibabel

    def folder(name, *sizes):
        (tmp_path / name).mkdir()
        for case, size in enumerate(sizes):
            mask = (np.arange(64) < size).reshape(4, 4, 4).astype(np.uint8)
            nibabel.Nifti1Image(mask, np.eye(4)).to_filename(tmp_path / name / f"{case}.nii.gz")
        return tmp_path / name

    reference, options = folder("reference", 8, 8, 0), {"labels": {1: "x"}, "metrics": ["precision"]}
    sizes = {"shy": (8, 0, 0), "bold": (8, 16, 4)}
    results = {
        n: cohortgate.score("segmentation", reference, folder(n, *s), **options) for n, s in sizes.items()
    }
    board = cohortgate.rank(results, ["dice/x", "precision/x"])
    assert column(board.contests["dice/x"], "value") == {
        n: r.metrics["dice/x"].value for n, r in results.items()
    }
    assert column(board.contests["precision/x"], "value") == {"shy": 0.5, "bold": 0.5}


def test_seeds_are_averaged_and_their_spread_widens_the_test():
    table = scores(shifts=(0, 0.2, -0.08, 0.0))
    seeds, rival = [scored(table[name]) for name in "abc"], scored(table["d"])
    board = cohortgate.rank({"seeds": seeds, "rival": rival})
    assert column(board.contests["m"], "value")["seeds"] == pytest.approx(table[list("abc")].mean().mean())
    assert stats.ttest_rel(table[list("abc")].mean(axis=1), table["d"]).pvalue < 0.001
    assert pairs(board, "differs") == {("rival", "seeds"): False}
    assert column(board.overall, "rank_high")["seeds"] == 2
    with pytest.raises(InputError, match="hold the same predictions"):
        cohortgate.rank({"seeds": [rival, rival], "rival": seeds})


def test_a_value_has_the_interval_of_its_result():
    results = {name: scored(own) for name, own in scores().items()}
    found, own = cohortgate.rank(results).details.contests["m"].figures["a"], results["a"].metrics["m"]
    assert (found.value, found.low, found.high) == (own.value, own.low, own.high)


def test_subgroups_are_ranked_apart():
    site = np.where(np.arange(CASES) < 10, "small", "large")
    table = scores(shifts=(0, 0.1))
    table.loc[site == "small", "a"] += 0.25
    board = ranked(table, by="site", site=site)
    assert board.overall[0].name == "b"
    for own in board.details.subgroups:
        assert column(own.contests["m"], "value") == pytest.approx(table[site == own.level].mean().to_dict())
    assert [(own.level, own.patients, own.overall[0].name) for own in board.details.subgroups] == [
        ("large", 30, "b"),
        ("small", 10, "a"),
    ]


@pytest.mark.parametrize(
    ("other", "arguments", "message"),
    [
        ({"rows": slice(30)}, {}, "different cohorts(.|\n)*Score both models again"),
        ({"options": {"lower_is_better": ["m"]}}, {}, "define their metrics differently"),
        ({}, {"metric": "dice*"}, "No metric matches 'dice\\*'"),
        ({}, {"method": "medain"}, "Did you mean 'median'"),
        ({}, {"by": "site"}, "no subgroup axis 'site'"),
    ],
)
def test_bad_input_is_refused(other, arguments, message):
    table = scores()
    with pytest.raises(InputError, match=message):
        cohortgate.rank(
            {"a": scored(table["a"]), "b": scored(table["b"]), "c": scored(table["c"], **other)}, **arguments
        )


def test_a_lost_trial_counts_as_a_failure(tmp_path):
    write_tasks(tmp_path / "tasks", task("T-1"), task("T-2"))

    def graded(name, *lines):
        return cohortgate.score("vlm", tmp_path / "tasks", write_lines(tmp_path / f"{name}.jsonl", lines))

    whole = [
        transcript(case, "Left pneumothorax. No pleural effusion.", trial)
        for case in ("T-1", "T-2")
        for trial in range(2)
    ]
    results = {
        "whole": graded("whole", *whole),
        "lossy": graded("lossy", *whole[:3], transcript("T-2", "", 1, error="timeout")),
    }
    assert results["lossy"].metrics["pass_rate"].value == 1
    assert column(cohortgate.rank(results, "pass_rate").contests["pass_rate"], "value") == {
        "whole": 1,
        "lossy": 0.75,
    }
