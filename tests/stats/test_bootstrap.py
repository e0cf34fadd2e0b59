import numpy as np
import pytest
from scipy import stats

from cohortgate.stats import bootstrap
from cohortgate.stats.bootstrap import Group, percentiles, resample_counts, resampled_ratios
from cohortgate.stats.sums import Sums


def intervals(groups, patients):
    return [[percentiles(column) for column in own.T] for own in resampled_ratios(groups, patients)]


def random_sums(patients):
    generator = np.random.default_rng(patients)
    denominator = generator.integers(1, 5, (patients, 2)).astype(float)
    return Sums(denominator * generator.random(denominator.shape), denominator)


@pytest.mark.parametrize("patients", [2, 31, 333])
def test_ratios_have_scipys_intervals(patients):
    sums = random_sums(patients)

    def of_resamples(drawn, axis):
        return (sums.numerator[drawn].sum(-2) / sums.denominator[drawn].sum(-2)).T

    everyone = np.arange(patients)
    expected = stats.bootstrap(
        [everyone], of_resamples, n_resamples=10_000, method="percentile", rng=np.random.default_rng(0)
    )
    (found,) = intervals([Group(everyone, sums)], patients)
    np.testing.assert_allclose(np.transpose(found), expected.confidence_interval, rtol=1e-12)


def test_a_subgroup_uses_the_resamples_that_draw_any_of_its_patients():
    members, sums = np.array([1, 4, 5]), random_sums(3)
    draws = np.random.default_rng(0).integers(0, 9, (10_000, 9))
    counts = (draws[:, :, None] == members).sum(1)
    counts = counts[counts.any(1)]
    expected = np.percentile(counts @ sums.numerator[:, 0] / (counts @ sums.denominator[:, 0]), [2.5, 97.5])
    np.testing.assert_allclose(intervals([Group(members, sums)], 9)[0][0], expected)


def test_the_bounds_on_memory_change_nothing(monkeypatch):
    groups = [Group(np.arange(size), random_sums(size)) for size in (7, 5, 3)]
    expected = intervals(groups, 7)
    monkeypatch.setattr(bootstrap, "_BLOCK_CELLS", 7 * 333)
    monkeypatch.setattr(bootstrap, "_STATISTICS_PER_PASS", 1)
    assert len(list(resample_counts(7))) > 1
    np.testing.assert_allclose(intervals(groups, 7), expected, rtol=1e-12)


@pytest.mark.parametrize("patients", [1, 7, 5_001, 100_003])
def test_the_resamples_are_numpys(patients, monkeypatch):
    monkeypatch.setattr(bootstrap, "RESAMPLES", 60)
    monkeypatch.setattr(bootstrap, "_BLOCK_RESAMPLES", 33)
    found = np.concatenate([counts for _, counts in resample_counts(patients)])
    draws = np.random.default_rng(0).integers(0, patients, (60, patients))
    np.testing.assert_array_equal(found, [np.bincount(row, minlength=patients) for row in draws])
