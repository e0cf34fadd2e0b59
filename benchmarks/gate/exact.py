"""Error rates with one binary outcome a patient, summed over every possible cohort."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import stats

from benchmarks.gate import scenarios
from benchmarks.gate.cohorts import SHARE, means
from cohortgate.gate.claim import Claim
from cohortgate.gate.quantity import Quantity
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimators.ratio import sample_of
from cohortgate.stats.guards import Guard
from cohortgate.stats.sums import Floats, Indices

MARGINS = (0, 0.02, 0.05, 0.1, 0.15, 0.2)
GAINS = np.concatenate([np.arange(0, 0.05, 0.0025), np.arange(0.05, 0.401, 0.01)])
"""The chance that only the candidate is right. That only the baseline is, is higher by the margin."""
SHARES = (0.01, 0.025, 0.05, 0.1, 0.2)


class Cell(NamedTuple):
    rate: float
    patients: int
    scenario: str


def passes(gained: int, lost: int, patients: int, margin: float, guard: Guard = "usual") -> bool:
    place = np.arange(patients)
    contrast = Contrast(means(SHARE, place >= gained), means(SHARE, place < patients - lost))
    return scenarios.passes(Claim.no_worse(contrast, margin, guard))


def most_lost(patients: int, margin: float, guard: Guard) -> Indices:
    """For each count of gains, the most losses that pass, or -1. A gain never turns a pass into none."""
    found, lost = [], -1
    for gained in range(patients + 1):
        while gained + lost < patients and passes(gained, lost + 1, patients, margin, guard):
            lost += 1
        found.append(lost)
    return np.array(found)


def false_passes(patients: int, margin: float, guard: Guard = "usual") -> Floats:
    """One rate for each of `GAINS`."""
    gained, gain = np.arange(patients + 1), GAINS[:, None]
    few_lost = stats.binom.cdf(
        most_lost(patients, margin, guard), patients - gained, (gain + margin) / (1 - gain)
    )
    return (stats.binom.pmf(gained, patients, gain) * few_lost).sum(axis=1)


def worst_margin(sizes: Iterable[int], guard: Guard = "usual") -> Cell:
    return max(
        Cell(float(rate), patients, f"margin {margin}, {gain:.2%} gained")
        for patients in sizes
        for margin in MARGINS
        for gain, rate in zip(GAINS, false_passes(patients, margin, guard), strict=True)
    )


def worst_share(sizes: Iterable[int], guard: Guard = "usual") -> Cell:
    """`broken_by`, when the share of patients broken is exactly `max_share`."""

    def rate(patients: int, share: float) -> float:
        def allowed(broken: int) -> bool:
            outcomes = Contrast([], means(SHARE, np.arange(patients) < broken))
            return scenarios.passes(Claim(Quantity(outcomes), share, -1, guard))

        first_refused = next(broken for broken in range(patients + 1) if not allowed(broken))
        return float(stats.binom.cdf(first_refused - 1, patients, share))

    return max(Cell(rate(n, share), n, f"`max_share` {share}") for n in sizes for share in SHARES)


def identical_passes(patients: int, margin: float) -> int:
    """How many cohorts pass, of those on which both sides agree in every case."""
    layouts = [np.full(patients, cases) for cases in (1, 2, 5, 100, 10_000)]
    layouts += [np.where(np.arange(patients) < large, 10_000, 1) for large in (1, 2, 10)]
    sides = [
        [sample_of(SHARE, cases * (np.arange(patients) < right), cases)]
        for cases in layouts
        for right in range(patients + 1)
    ]
    return sum(scenarios.passes(Claim.no_worse(Contrast(side, side), margin)) for side in sides)
