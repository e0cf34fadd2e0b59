import math

import numpy as np
import pytest
from scipy import stats

from benchmarks.gate import cohorts, ranking, standard
from benchmarks.gate.cohorts import PLAIN, SHARE, means
from cohortgate.stats.confidence import Binomial, Tango
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimators.macro import Mean
from cohortgate.stats.estimators.ratio import sample_of
from cohortgate.stats.guards import guarded_bound


def bounds(contrast, guard="none", copies=1):
    return tuple(guarded_bound(contrast, guard, side, copies) for side in (-1, 1))


def random_contrast(classes, metric=PLAIN, patients=slice(None)):
    rng = np.random.default_rng(classes)
    trials = rng.integers(0, 5, (2, classes, 15))
    sums = np.stack([rng.binomial(trials, 0.7), trials], axis=2)[..., patients]
    return Contrast(*([Mean.of(metric, [sample_of(metric, *own) for own in side])] for side in sums))


def test_a_mean_gets_the_paired_t_interval():
    before, after = np.random.default_rng(0).lognormal(size=(2, 12))
    expected = tuple(stats.ttest_rel(after, before).confidence_interval())
    assert Contrast(means(PLAIN, before), means(PLAIN, after)).interval() == pytest.approx(expected)


def test_the_usual_guard_allows_for_skew_only_on_the_side_of_the_long_tail():
    after = np.random.default_rng(0).lognormal(size=30)
    low, high = bounds(Contrast(means(PLAIN, 0 * after), means(PLAIN, after)), "usual")
    plain = stats.ttest_1samp(after, 0).confidence_interval()
    assert low == pytest.approx(plain.low)
    assert high > plain.high + 0.01


@pytest.mark.parametrize("classes", [1, 3])
def test_the_jackknife_is_what_leaving_each_patient_out_gives(classes):
    contrast = random_contrast(classes)
    left_out = [
        random_contrast(classes, patients=rest).value for rest in ~np.eye(15, dtype=bool)[contrast.present]
    ]
    assert contrast.sampling.error == pytest.approx(math.sqrt((len(left_out) - 1) * np.var(left_out)))
    assert contrast.sampling.skewness == pytest.approx(-stats.skew(left_out) / math.sqrt(len(left_out)))


@pytest.mark.parametrize("classes", [1, 3])
def test_the_patients_shares_add_up_to_the_difference(classes):
    contrast = random_contrast(classes)
    assert (contrast.shares.change.sum(), contrast.shares.weight.sum()) == pytest.approx((contrast.value, 1))


def test_a_few_large_patients_or_a_rare_class_cost_degrees_of_freedom():
    place = np.arange(22)
    uneven = Contrast([], [sample_of(PLAIN, place, [10, 10, *[1] * 20])])
    assert uneven.sampling.freedom == pytest.approx(40**2 / 220 - 1)
    classes = [sample_of(PLAIN, 0 * place, np.ones(22)), sample_of(PLAIN, place * (place < 3), place < 3)]
    assert Contrast([], [Mean.of(PLAIN, classes)]).sampling.freedom == pytest.approx(2)


def test_one_binary_outcome_a_patient_gets_the_binary_methods():
    before, after = means(SHARE, [1, 1, 0, 1, 0]), means(SHARE, [0, 0, 1, 1, 0])
    paired = Contrast(before, after)
    assert (paired.sampling, Contrast([], after).sampling) == (Tango(1, 2, 5), Binomial(2, 5))
    assert bounds(paired, "usual") == pytest.approx(standard.tango(paired))


@pytest.mark.parametrize("cases", [2, 5, 1000])
def test_patients_who_all_agree_are_guarded_as_one_outcome_each(cases):
    side = [sample_of(SHARE, np.full(20, cases), np.full(20, cases))]
    assert bounds(Contrast(side, side)) == (0, 0)
    assert bounds(Contrast(side, side), "usual") == pytest.approx(Tango(0, 0, 20).bounds())


def test_the_guards_of_four_classes_combine_as_independent_errors():
    one = sample_of(SHARE, np.ones(50), np.ones(50))
    four = [Mean.of(SHARE, [sample_of(SHARE, *[np.arange(200) // 50 == own] * 2) for own in range(4)])]
    assert bounds(Contrast(four, four), "usual")[0] == pytest.approx(Contrast([one], [one]).interval()[0] / 2)


@pytest.mark.parametrize("name", ["ap", "froc"])
def test_ap_and_froc_get_about_the_width_of_a_patient_bootstrap(name):
    rng = np.random.default_rng(0)
    contrasts = [Contrast(*([side.sample(name)] for side in ranking.systems(rng, 200))) for _ in range(10)]
    widths = [np.ptp(own.interval()) / np.ptp(standard.bootstrap(own)) for own in contrasts]
    assert 0.85 < min(widths) < max(widths) < 1.2


@pytest.mark.parametrize("statistic", ["median", "p95"])
def test_a_quantile_gets_scipys_paired_bootstrap(statistic):
    contrast = cohorts.distances(np.random.default_rng(0), 60, 0.5, statistic)
    level = contrast.metric.parameters["level"]
    expected = stats.bootstrap(
        [own.scores[np.argsort(own.patients)] for own in contrast.samples],
        lambda before, after, axis: np.quantile(after, level, axis) - np.quantile(before, level, axis),
        paired=True,
        n_resamples=10_000,
        method="percentile",
        rng=np.random.default_rng(0),
    )
    assert contrast.interval() == pytest.approx(tuple(expected.confidence_interval))


def test_seeds_alone_give_welchs_interval():
    before, after = [0.80, 0.83, 0.81], [0.78, 0.85, 0.80, 0.90]
    ease = np.linspace(-0.1, 0.1, 12)
    contrast = Contrast(*(means(PLAIN, *(ease + seed for seed in side)) for side in (before, after)))
    expected = stats.ttest_ind(after, before, equal_var=False).confidence_interval()
    assert contrast.interval() == pytest.approx(tuple(expected))


def test_the_variances_of_seeds_and_patients_add_up():
    change, seeds = np.linspace(-0.1, 0.1, 12), np.array([-0.02, 0, 0.02])
    parts = np.array([stats.sem(change), stats.sem(seeds)]) ** 2
    freedom = parts.sum() ** 2 / (parts**2 / [11, 2]).sum()
    contrast = Contrast(means(PLAIN, 0 * change), means(PLAIN, *(change + seed for seed in seeds)))
    assert contrast.interval() == pytest.approx(stats.t.interval(0.95, freedom, 0, math.sqrt(parts.sum())))


@pytest.mark.parametrize("guard", ["none", "usual", "worst_case"])
@pytest.mark.parametrize("classes", [1, 3])
def test_swapping_shuffling_and_copying_patients(classes, guard):
    contrast = random_contrast(classes, SHARE)
    low, high = bounds(contrast, guard)
    assert bounds(Contrast(contrast.candidate, contrast.baseline), guard) == pytest.approx((-high, -low))
    assert bounds(random_contrast(classes, SHARE, np.arange(15)[::-1]), guard) == pytest.approx((low, high))
    tripled = np.ptp(bounds(random_contrast(classes, SHARE, np.tile(np.arange(15), 3)), guard))
    assert tripled == pytest.approx(np.ptp(bounds(contrast, guard, copies=3)), rel=0.2)


def test_patients_without_a_denominator_do_not_count():
    contrast = Contrast(
        [sample_of(PLAIN, np.zeros(3), [1, 0, 0])], [sample_of(PLAIN, np.zeros(3), [1, 1, 0])]
    )
    assert (contrast.patients, contrast.fewest_patients, contrast.confidence()) == (2, 1, None)
