import numpy as np
import pytest

from cohortgate.stats.bootstrap import Group, percentiles, resampled_ratios
from cohortgate.stats.large_bootstrap import resampled_values
from cohortgate.stats.sums import Sums, defined_mean

PATIENTS = 4_000


def scene():
    rng, everyone = np.random.default_rng(3), np.ones(PATIENTS)

    def first(count):
        return 1.0 * (np.arange(PATIENTS) < count)

    cases = rng.geometric(0.3, PATIENTS) * 1.0
    return {
        "even": (rng.beta(8, 1, PATIENTS), everyone),
        "heavy tail": (rng.lognormal(0, 2, PATIENTS), everyone),
        "one outlier": (rng.lognormal(0, 2, PATIENTS) + 1e6 * first(1), everyone),
        "few events": (first(5), everyone),
        "few patients": (rng.lognormal(size=PATIENTS) * first(12), first(12)),
        "clusters": (rng.binomial(cases.astype(int), rng.beta(1, 3, PATIENTS)) * 1.0, cases),
        "rare class": (first(2), first(2)),
        "always": (cases, cases),
        "never": (0 * cases, cases),
    }


SCENE = scene()


def sums(name):
    return Sums(*(own[:, None] for own in SCENE[name]))


@pytest.fixture(scope="module")
def drawn():
    """Each column's ratio when every patient is drawn."""
    table = Sums(*(np.column_stack(own) for own in zip(*SCENE.values(), strict=True)))
    (ratios,) = resampled_ratios([Group(np.arange(PATIENTS), table)], PATIENTS)
    return dict(zip(SCENE, ratios.T, strict=True))


@pytest.mark.parametrize(
    "names",
    [*([name] for name in list(SCENE)[:6]), ["even", "clusters"], ["even", "clusters", "rare class"]],
    ids=str,
)
def test_the_bounds_lie_at_the_full_bootstraps_percentiles(names, drawn):
    full = defined_mean(np.column_stack([drawn[name] for name in names]))
    bounds = percentiles(resampled_values([sums(name) for name in names], defined_mean))
    for bound, level in zip(bounds, (0.025, 0.975), strict=True):
        # Three standard errors of the difference between two runs.
        least, most = np.nanquantile(full, [level - 0.007, level + 0.007])
        lattice = 0.005 if names == ["few events"] else 0  # Whole counts, over a denominator that varies.
        assert least * (1 - lattice) <= bound <= most * (1 + lattice)


@pytest.mark.parametrize(("name", "value"), [("always", 1), ("never", 0)])
def test_patients_who_all_agree_do_so_in_every_resample(name, value):
    assert set(resampled_values([sums(name)], defined_mean)) == {value}


def test_no_patients_give_no_value():
    assert np.isnan(resampled_values([Sums(*np.zeros((2, 9, 1)))], defined_mean)).all()
