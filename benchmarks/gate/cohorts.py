"""Random cohorts whose true difference is known exactly, as the samples that the gate judges."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator
from scipy.optimize import brentq

from cohortgate.core.metric import Metric
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimator import Sample
from cohortgate.stats.estimators import estimator_named
from cohortgate.stats.estimators.macro import Mean
from cohortgate.stats.estimators.ratio import sample_of
from cohortgate.stats.families import CaseScores, FunctionOfRatios, Ratios
from cohortgate.stats.sums import Floats, Indices

PLAIN, SHARE, DICE = Metric(), Metric.share(), Metric(range=(0, 1))

SIZES: dict[str, Callable[[Generator, int], Indices]] = {
    "1 case": lambda rng, patients: np.ones(patients, np.intp),
    "1-4 cases": lambda rng, patients: rng.integers(1, 5, patients),
    "5 cases": lambda rng, patients: np.full(patients, 5),
    "1 or 10 cases": lambda rng, patients: np.where(rng.random(patients) < 0.1, 10, 1),
}
"""How many cases each patient has. In the last, a tenth of the patients hold about half of the cases."""

NOISES: dict[str, Callable[[Generator, int], Floats]] = {
    "normal": lambda rng, count: rng.standard_normal(count),
    "exponential": lambda rng, count: 1 - rng.standard_exponential(count),
    "lognormal": lambda rng, count: math.exp(0.5) - rng.lognormal(size=count),
}
"""Each has mean 0. A long tail is on the side of harm, where it causes false passes."""


def means(metric: Metric, *seeds: Floats) -> list[Sample]:
    """One side, with one case a patient."""
    return [sample_of(metric, values, np.ones(len(values))) for values in seeds]


def changed_by(totals: Floats, cases: Indices) -> Contrast:
    """From each patient's total change over their cases."""
    return Contrast([sample_of(PLAIN, 0.0 * cases, cases)], [sample_of(PLAIN, totals, cases)])


def continuous(
    rng: Generator,
    patients: int,
    shift: float,
    noise: str = "normal",
    sizes: str = "1 case",
    correlation: float = 1,
) -> Contrast:
    """A case's change is `shift`, a part that its patient's cases share, and a normal part of its own."""
    cases = SIZES[sizes](rng, patients)
    shared = math.sqrt(correlation) * cases * NOISES[noise](rng, patients)
    own = np.sqrt((1 - correlation) * cases) * rng.standard_normal(patients)
    return changed_by(shift * cases + shared + own, cases)


def dice(rng: Generator, patients: int, loss: float) -> Contrast:
    """Each side's Dice is beta, with a mean near 0.8 and a deviation of 0.06."""
    before, after = (rng.beta(40 * mean, 40 * (1 - mean), patients) for mean in (0.8, 0.8 - loss))
    return Contrast(means(DICE, before), means(DICE, after))


def collapsing(rng: Generator, patients: int, loss: float) -> Contrast:
    """Dice moves by about 0.02 either way, except in the few cases where it falls by 0.8."""
    after = 0.9 + 0.02 * rng.standard_normal(patients) - 0.8 * (rng.random(patients) < loss / 0.8)
    return Contrast(means(DICE, np.full(patients, 0.9)), means(DICE, after))


def organs(rng: Generator, patients: int, loss: float, rarest: float) -> Contrast:
    """A macro mean of four organs' Dice, of which only a share of the patients have the last."""
    present = rng.random((patients, 4)) < (1, 1, 1, rarest)
    change = 0.06 * (rng.standard_normal((patients, 1)) + rng.standard_normal((patients, 4))) - loss
    before, after = (
        Mean.of(DICE, [sample_of(DICE, *own) for own in zip((values * present).T, present.T, strict=True)])
        for values in (0.55, 0.55 + change)
    )
    return Contrast([before], [after])


def retrained(rng: Generator, patients: int, shift: float, seeds: int, spread: float) -> Contrast:
    """Each training seed moves all patients alike, with a standard deviation of `spread`."""

    def side(mean: float) -> list[Sample]:
        recipe = mean + math.sqrt(0.5) * rng.standard_normal(patients)
        return means(
            PLAIN, *(recipe + rng.normal(0, spread, (seeds, 1)) + rng.normal(0, 0.2, (seeds, patients)))
        )

    return Contrast(side(0), side(shift))


def errors(rng: Generator, patients: int) -> Floats:
    """Two rows of standard normal values, with a correlation of 0.8."""
    return 0.8**0.5 * rng.standard_normal(patients) + 0.2**0.5 * rng.standard_normal((2, patients))


def distances(rng: Generator, patients: int, loss: float, statistic: str) -> Contrast:
    """A quantile of lognormal distances, such as HD95. The baseline's median is 3 and its p95 is 8."""
    metric = Metric(direction="lower", range=(0, None)).quantile("", statistic)
    before, after = (
        CaseScores(estimator_named("quantile"), metric, np.ones((patients, 1)), np.sort(own), np.argsort(own))
        for own in 3 * np.exp(0.6 * errors(rng, patients)) + [[0], [loss]]
    )
    return Contrast([before], [after])


def root_mean_square(rng: Generator, patients: int, loss: float) -> Contrast:
    """The RMSE of normal errors, which is 1 for the baseline."""
    metric, ones = Metric(direction="lower", range=(0, None)), np.ones((patients, 1))
    before, after = (
        Ratios(FunctionOfRatios(np.sqrt), metric, ones, own[:, None] ** 2)
        for own in errors(rng, patients) * [[1], [1 + loss]]
    )
    return Contrast([before], [after])


def biased(rng: Generator, patients: int, loss: float, bias: float = 0) -> Contrast:
    """Signed errors with a deviation of 1, whose mean is `bias` for the baseline."""
    metric, (before, after) = Metric(direction="zero"), errors(rng, patients) + bias
    return Contrast(means(metric, before), means(metric, after + loss))


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The kinds of outcome that a trial can have on the two sides."""

    chances: Floats
    worth: Floats
    """What each kind adds to the baseline's numerator and denominator, and then to the candidate's."""
    trials_per_case: int = 1

    @property
    def difference(self) -> float:
        totals = self.worth @ self.chances
        return float(totals[2] / totals[3] - totals[0] / totals[1])


@cache
def binary(gained: float, lost: float) -> Outcomes:
    """Cases that only the candidate gets right, that only the baseline does, and that both do."""
    worth = np.array([[0, 1, 1], [1, 1, 1], [1, 0, 1], [1, 1, 1]], np.float64)
    return Outcomes(np.array([gained, lost, 1 - gained - lost]), worth)


@cache
def micro_f1(errors: float, drop: float, harm: str) -> Outcomes:
    """Three findings a case, 40% of them present. The baseline errs on a share, `errors`, of each kind.

    The candidate mends half of those errors and makes as many others. It then makes enough further
    `misses` or `false findings` to lower F1 by `drop`.
    """
    present = np.repeat([1, 0], 4)
    calls = [np.where(present, right, 1 - right) for right in np.tile([[1, 1, 0, 0], [1, 0, 1, 0]], 2)]
    worth = np.array([part for call in calls for part in (2 * present * call, present + call)], np.float64)

    def outcomes(further: float) -> Outcomes:
        extra = (further, 0) if harm == "misses" else (0, further)
        chances = [[1 - 1.5 * errors - more, errors / 2 + more, errors / 2, errors / 2] for more in extra]
        return Outcomes((np.array(chances) * [[0.4], [0.6]]).ravel(), worth, 3)

    return outcomes(brentq(lambda further: outcomes(further).difference + drop, -0.01, 0.7, xtol=1e-15))


def clustered(
    rng: Generator, patients: int, outcomes: Outcomes, sizes: str, correlation: float, model: str = "beta"
) -> Contrast:
    """Any two trials of a patient have this correlation, by one of two models.

    `beta` gives each patient chances of their own, from a Dirichlet distribution. In `all or none`, that
    share of the patients have one outcome in all their trials, and the others' trials are independent.
    """
    trials, chances = SIZES[sizes](rng, patients) * outcomes.trials_per_case, outcomes.chances
    if model == "beta" and 0 < correlation < 1:
        counts = rng.multinomial(trials, rng.dirichlet(chances * (1 / correlation - 1), patients))
    else:
        repeats = np.where(rng.random(patients) < correlation, trials, 1)
        counts = rng.multinomial(trials // repeats, chances) * repeats[:, None]
    totals = outcomes.worth @ counts.T
    return Contrast([sample_of(SHARE, *totals[:2])], [sample_of(SHARE, *totals[2:])])
