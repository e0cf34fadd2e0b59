"""Coverage, false passes and power of the measurement task's bias, limits of agreement and ICC.

References have a deviation of 3 and errors one of 1. Half of an error's variance is its patient's, and two
models' errors have a correlation of 0.5.
"""

import argparse
import math

import numpy as np

from cohortgate.gate.claim import Claim
from cohortgate.gate.quantity import Quantity
from cohortgate.results.paired_values import DEVIATIONS, PairedValues
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimator import Sample
from cohortgate.stats.estimators import agreement_limit, intraclass, signed_mean
from cohortgate.stats.families import Ratios
from cohortgate.stats.sums import Floats, Indices

METRICS = PairedValues("x", [], [], np.empty(0), np.empty(0)).declarations()
SHAPES = {
    "1 case": ([1], math.inf),
    "1-4 cases": ([1, 2, 3, 4], math.inf),
    "1 or 10 cases": ([1] * 9 + [10], math.inf),
    "1 case, heavy tails": ([1], 5),
}
WORSE, SHIFT = 1.3, 0.4
"""How many times larger a worse model's errors are, and its bias."""


def true_icc(deviation: float) -> float:
    return 18 / (18 + deviation**2)


def draw(rng: np.random.Generator, shape: str, count: int) -> tuple[Indices, Floats, Floats, Floats]:
    """Return each case's patient, its reference, and two equally good models' errors."""
    sizes, freedom = SHAPES[shape]
    patients = np.repeat(np.arange(count), rng.choice(sizes, count))
    parts = (rng.normal(size=(4, count))[:, patients] + rng.normal(size=(4, len(patients)))) / math.sqrt(2)
    errors = (parts[1] + parts[2:]) / math.sqrt(2)
    if math.isfinite(freedom):
        errors *= np.sqrt((freedom - 2) / rng.chisquare(freedom, len(patients)))
    return patients, 3 * parts[0], errors[0], errors[1]


def sample(kind: str, patients: Indices, reference: Floats, errors: Floats) -> Sample:
    metric, count = METRICS[f"{kind}/x"], int(patients.max()) + 1
    if kind == "bias":
        sizes, totals = (np.bincount(patients, own)[:, None].astype(np.float64) for own in (None, errors))
        return Ratios(signed_mean.ESTIMATOR, metric, sizes, totals)
    if kind == "icc":
        ratings = np.column_stack([reference, reference + errors])
        return intraclass.ESTIMATOR.sample_of(metric, ratings, patients, count)
    return agreement_limit.ESTIMATOR.sample_of(metric, errors[:, None], patients, count)


def trial(rng: np.random.Generator, shape: str, count: int) -> dict[str, list[bool]]:
    """Return whether each interval covers, and whether each rule passes a worse and an equal model."""
    patients, reference, old, new = draw(rng, shape, count)
    found = {}
    for kind, truth, worse, loss in (
        ("bias", 0.0, new + SHIFT, SHIFT),
        ("loa_high", DEVIATIONS, new * WORSE, DEVIATIONS * (WORSE - 1)),
        ("icc", true_icc(1), new * WORSE, true_icc(1) - true_icc(WORSE)),
    ):
        baseline, *candidates = (sample(kind, patients, reference, own) for own in (old, worse, new))
        low, high = baseline.estimator.interval(baseline)
        sign = baseline.metric.sign
        margins = [Claim.no_worse(Contrast([baseline], [own]), loss) for own in candidates]
        alone = [Contrast([], [own], own.estimator.interval(own)) for own in candidates]
        goals = [Claim(Quantity(own, kind == "bias"), truth - sign * loss, sign) for own in alone]
        found[f"{kind}: coverage"] = [low <= truth <= high]
        found[f"{kind}: margin"] = [claim.verdict() == "pass" for claim in margins]
        found[f"{kind}: goal"] = [claim.verdict() == "pass" for claim in goals]
    return found


def rates(shape: str, count: int, cohorts: int) -> dict[str, Floats]:
    rng = np.random.default_rng(0)
    trials = [trial(rng, shape, count) for _ in range(cohorts)]
    return {name: np.mean([own[name] for own in trials], axis=0) for name in trials[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=1000)
    cohorts = parser.parse_args().cohorts
    for row, (shape, count) in enumerate((shape, count) for shape in SHAPES for count in (30, 200)):
        found = rates(shape, count, cohorts)
        if not row:
            print(f"| Data | Patients | {' | '.join(found)} |\n|---|{'--:|' * (len(found) + 1)}")
        cells = (" / ".join(f"{100 * rate:.1f}" for rate in own) for own in found.values())
        print(f"| {shape} | {count} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
