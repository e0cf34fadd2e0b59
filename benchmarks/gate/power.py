"""False passes and power of every estimator under every guard, beside those of the field's standard method.

A cell has two rates: how often a model passes that is worse by exactly the margin, and how often one passes
that is as good as the baseline.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from benchmarks.gate import auroc, cohorts, points, ranking, standard
from benchmarks.gate.scenarios import passes
from cohortgate.gate.claim import Claim
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.guards import Guard

GUARDS: tuple[Guard, ...] = ("none", "usual", "worst_case")


@dataclass(frozen=True)
class Design:
    """One kind of data."""

    title: str
    draw: Callable[[Generator, int, float], Contrast]
    """A random cohort of so many patients, in which the candidate is truly worse by so much."""
    margin: float
    standard: Callable[[Contrast], tuple[float, float]] = standard.bootstrap
    trials: int = 2_000

    def rates(self, patients: int, loss: float, trials: int) -> np.ndarray:
        """Return how often the standard method passes, and then each guard. NaN is one with no bound."""
        rng, found = np.random.default_rng([patients, bool(loss)]), []
        for _ in range(trials):
            contrast = self.draw(rng, patients, loss)
            claim = Claim.no_worse(contrast, self.margin)
            worst = min(claim.sign * bound for bound in self.standard(contrast))
            found.append([worst >= -self.margin, *(passes(replace(claim, guard=own)) for own in GUARDS)])
        has_bound = not claim.is_testable() or np.isfinite(claim.guarded("worst_case"))
        return np.mean(found, axis=0) * [1, 1, 1, 1 if has_bound else np.nan]


def outcomes(sizes: str) -> Callable[[Generator, int, float], Contrast]:
    """Each side alone is right in 5% of the cases, and the correlation within patients is 0.5."""
    return lambda rng, patients, loss: cohorts.clustered(
        rng, patients, cohorts.binary(0.05, 0.05 + loss), sizes, 0.5
    )


def micro_f1(rng: Generator, patients: int, loss: float) -> Contrast:
    return cohorts.clustered(rng, patients, cohorts.micro_f1(0.15, loss, "misses"), "1-4 cases", 0.5)


def areas(findings: int) -> Callable[[Generator, int, float], Contrast]:
    scenario = auroc.Scenario(correlation=0.9, findings=findings)
    return lambda rng, patients, loss: replace(scenario, margin=loss).contrast(rng, patients)


def detections(name: str) -> Design:
    def draw(rng: Generator, patients: int, loss: float) -> Contrast:
        skills = ranking.SKILLS if loss else ranking.SKILLS[:1] * 2
        baseline, candidate = ranking.systems(rng, patients, skills)
        return Contrast([baseline.sample(name)], [candidate.sample(name)])

    return Design(name.upper(), draw, -float(np.diff(ranking.true_values()[name])[0]), trials=1_000)


def derived(name: str) -> Design:
    point = points.POINTS[name]
    return Design(point.title, point.contrast, 0.1 if name.startswith("at-") else 0.05, trials=1_000)


def bias(rng: Generator, patients: int, loss: float) -> Contrast:
    return cohorts.biased(rng, patients, loss, bias=1)


DESIGNS: dict[str, Callable[[], Design]] = {
    "dice": partial(Design, "Mean Dice", cohorts.dice, 0.05, standard.paired_t),
    "collapse": partial(
        Design, "Mean Dice, with rare collapses", cohorts.collapsing, 0.05, standard.paired_t
    ),
    "macro": partial(Design, "Macro mean of four organs", partial(cohorts.organs, rarest=0.2), 0.05),
    "binary": partial(Design, "One binary outcome a patient", outcomes("1 case"), 0.05, standard.tango),
    "clustered": partial(Design, "A proportion, 1-4 cases a patient", outcomes("1-4 cases"), 0.05),
    "uneven": partial(Design, "A proportion, 1 or 10 cases a patient", outcomes("1 or 10 cases"), 0.05),
    "f1": partial(Design, "Micro F1, 1-4 cases a patient", micro_f1, 0.05),
    "rmse": partial(Design, "RMSE, a function of ratios", cohorts.root_mean_square, 0.15),
    "bias": partial(Design, "A signed bias", bias, 0.2, standard.paired_t),
    "median": partial(Design, "Median", partial(cohorts.distances, statistic="median"), 1, trials=500),
    "p95": partial(Design, "95th percentile", partial(cohorts.distances, statistic="p95"), 3, trials=500),
    "auroc": partial(Design, "AUROC", areas(1), 0.05, standard.delong),
    "auroc-macro": partial(Design, "Macro mean of five AUROCs", areas(5), 0.05, standard.delong),
    "ap": partial(detections, "ap"),
    "froc": partial(detections, "froc"),
    **{name: partial(derived, name) for name in points.POINTS},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(DESIGNS), help=f"any of {', '.join(DESIGNS)}")
    parser.add_argument("--effort", type=float, default=1, help="multiplies the number of random cohorts")
    parser.add_argument("--patients", type=int, nargs="+", default=[50, 100, 400])
    arguments = parser.parse_args()
    print(f"| Data | Margin | Patients | Standard | {' | '.join(GUARDS)} |\n|---|{'--:|' * 6}")
    for design in (DESIGNS[name]() for name in arguments.parts):
        trials = round(design.trials * arguments.effort)
        for patients in arguments.patients:
            false, true = (design.rates(patients, loss, trials) for loss in (design.margin, 0))
            cells = ["" if np.isnan(a) else f"{a:.1%} / {b:.0%}" for a, b in zip(false, true, strict=True)]
            print(f"| {design.title} | {design.margin:.2g} | {patients} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
