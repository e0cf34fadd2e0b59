"""How often AP and FROC pass at the margin, and how often a result's own interval holds the true value.

A patient has one image, 1.5 objects and 2 false marks on average. Patients differ in both counts and in how
hard their objects are, and the two systems share half of the variance of each score.
"""

import argparse

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.gate.auroc import GUARDS
from benchmarks.gate.scenarios import passes
from cohortgate.core.metric import Metric, Ranking
from cohortgate.core.rankings import Outcome, spell_outcomes
from cohortgate.gate.claim import Claim
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimates import estimate
from cohortgate.stats.system import System, View
from cohortgate.tasks.boxes.metrics import FROC_RATES

DECLARATIONS = {
    "ap": Metric(estimator="ap", ranking=Ranking(columns=(0,)), range=(0, 1)),
    "froc": Metric(estimator="froc", ranking=Ranking(columns=(0,), rates=FROC_RATES), range=(0, 1)),
}
SKILLS = (2.0, 1.6)
"""By how much each side's hits outscore its false marks."""


def systems(rng: Generator, patients: int, skills: tuple[float, float] = SKILLS) -> list[View]:
    objects, marks = (rng.negative_binomial(2, 2 / (2 + mean), patients) for mean in (1.5, 2))
    owner = np.repeat(np.tile(np.arange(patients), 2), np.append(objects, marks))
    is_object = np.arange(len(owner)) < objects.sum()
    shared = 0.5 * rng.normal(size=patients)[owner] + 0.5 * rng.normal(size=len(owner))
    cases = pd.DataFrame({"case": range(patients), "patient": range(patients), "status": "scored"})
    views = []
    for skill in skills:
        scores = shared + 0.5**0.5 * rng.normal(size=len(owner)) + skill * is_object
        outcomes = np.where(is_object, np.where(scores > 0, Outcome.HIT, Outcome.NEUTRAL), Outcome.FALSE)
        rows = {
            "case": pd.Categorical(owner),
            "curve": pd.Categorical(owner * 0),
            "positives": is_object * 1.0,
            "score": scores,
            "outcomes": spell_outcomes(outcomes[:, None]),
        }
        views.append(View(System(pd.DataFrame(), pd.DataFrame(rows), cases, DECLARATIONS)))
    return views


def true_values(patients: int = 400_000) -> dict[str, list[float]]:
    sides = systems(np.random.default_rng(0), patients)
    return {name: [side.sample(name).value for side in sides] for name in DECLARATIONS}


def rates(truth: dict[str, list[float]], patients: int, trials: int) -> np.ndarray:
    """For each metric, the share of false passes under each guard, and of intervals that hold the truth."""
    rng, found = np.random.default_rng(patients), []
    for _ in range(trials):
        baseline, candidate = systems(rng, patients)
        for name, (before, after) in truth.items():
            contrast = Contrast([baseline.sample(name)], [candidate.sample(name)])
            own = estimate(baseline.sample(name))
            found.append([passes(Claim.no_worse(contrast, before - after, guard)) for guard in GUARDS])
            found[-1].append(own.low is not None and own.low <= before <= own.high)
    return np.reshape(found, (trials, len(DECLARATIONS), -1)).mean(axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2_000)
    trials, truth = parser.parse_args().trials, true_values()
    print(f"True values: {truth}\n")
    print("| Patients | AP: usual | worst_case | Coverage | FROC: usual | worst_case | Coverage |")
    print("|--:" * 7 + "|")
    for patients in (20, 50, 100, 200, 1000):
        cells = (f"{rate:.1%}" for rate in rates(truth, patients, trials).ravel())
        print(f"| {patients:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
