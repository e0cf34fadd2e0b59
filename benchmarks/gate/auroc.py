"""How often AUROC passes with the true loss exactly at the margin, and how often its own interval holds.

Scores are normal within each class, so the true areas are known. Half of their variance is the patient's.
"""

import argparse
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.random import Generator
from scipy import special

from benchmarks.gate.scenarios import passes
from cohortgate.core.metric import Metric, Ranking
from cohortgate.gate.claim import Claim
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimates import estimate
from cohortgate.stats.estimators.auroc import Area
from cohortgate.stats.estimators.macro import Mean

AUROC = Metric(estimator="auroc", ranking=Ranking(columns=()), range=(0, 1))
SIZES = (50, 100, 200, 1000)
GUARDS = ("usual", "worst_case")
_SEED_SPREAD = 0.2
"""The deviation of a seed's separation of the classes, in deviations of the scores."""


@dataclass(frozen=True)
class Scenario:
    auroc: float = 0.85
    """The baseline's."""
    margin: float = 0.05
    prevalence: float = 0.3
    correlation: float = 0.5
    """Between the two sides' scores."""
    most_cases: int = 1
    findings: int = 1
    seeds: int = 1
    harm: str = "shift"
    """`shift` moves all positives a little. `collapse` ranks a few patients' last, and changes no others."""

    def contrast(self, rng: Generator, patients: int) -> Contrast:
        patient = np.repeat(np.arange(patients), rng.integers(1, self.most_cases + 1, patients))
        separations = self._separations(rng)

        def noise() -> np.ndarray:
            return (rng.normal(size=patients)[patient] + rng.normal(size=len(patient))) / 2**0.5

        areas: list[list[Area]] = [[] for _ in separations]
        for _ in range(self.findings):
            positive, shared = noise() < special.ndtri(self.prevalence), noise()
            collapsed = positive & (rng.random(patients) < self.margin / self.auroc)[patient]
            for system, separation in enumerate(separations):
                scores = self.correlation**0.5 * shared + (1 - self.correlation) ** 0.5 * noise()
                scores += separation * positive
                if self.harm == "collapse" and system >= self.seeds:
                    scores[collapsed] = -np.inf
                areas[system].append(Area.of(AUROC, scores, positive, patient, patients))
        systems = [Mean.of(AUROC, own) if len(own) > 1 else own[0] for own in areas]
        return Contrast(systems[: self.seeds], systems[self.seeds :])

    def false_passes(self, patients: int, trials: int, seed: int = 0) -> np.ndarray:
        """The rates under the usual guard and under `worst_case`."""
        rng = np.random.default_rng([seed, patients])
        contrasts = (self.contrast(rng, patients) for _ in range(trials))
        found = [[passes(Claim.no_worse(own, self.margin, guard)) for guard in GUARDS] for own in contrasts]
        return np.mean(found, axis=0)

    def coverage(self, patients: int, trials: int) -> float:
        """The share of the baseline's own intervals that hold its true area, among those that exist."""
        rng = np.random.default_rng(patients)
        found = [estimate(self.contrast(rng, patients).baseline[0]) for _ in range(trials)]
        return float(np.mean([own.low <= self.auroc <= own.high for own in found if own.low is not None]))

    def _separations(self, rng: Generator) -> np.ndarray:
        """Such that the mean area over all seeds is the stated one."""
        areas = [self.auroc, self.auroc - (self.margin if self.harm == "shift" else 0)]
        spread = _SEED_SPREAD if self.seeds > 1 else 0
        centres = np.repeat(special.ndtri(areas) * (2 + spread**2) ** 0.5, self.seeds)
        return centres + spread * rng.normal(size=len(centres))


def varied(base: Scenario, **values: tuple[float, ...]) -> list[Scenario]:
    return [replace(base, **dict(zip(values, own, strict=True))) for own in product(*values.values())]


MARGINS = (0.05, 0.15)
FAMILIES = {
    "AUROC 0.75": varied(Scenario(0.75), margin=MARGINS, prevalence=(0.1, 0.5), correlation=(0.5, 0.9)),
    "AUROC 0.95": varied(Scenario(0.95), margin=MARGINS, prevalence=(0.1, 0.5), correlation=(0.5, 0.9)),
    "AUROC 0.999": varied(Scenario(0.999), margin=MARGINS, prevalence=(0.2, 0.5)),
    "1-4 cases a patient": varied(Scenario(most_cases=4), auroc=(0.75, 0.95), prevalence=(0.1, 0.5)),
    "Three seeds a side": varied(Scenario(seeds=3), auroc=(0.75, 0.95)),
    "The mean of five findings": varied(Scenario(0.95, findings=5), prevalence=(0.1, 0.3)),
    "Identical, but a few positives are ranked last": varied(
        Scenario(0.95, prevalence=0.5, correlation=1, harm="collapse"), margin=(0.02, 0.035, 0.07, 0.14)
    ),
    "Correlated 0.9, and a few positives are ranked last": varied(
        Scenario(0.95, prevalence=0.5, correlation=0.9, harm="collapse"), margin=(0.02, 0.035, 0.07, 0.14)
    ),
}


def worst_rate(scenarios: list[Scenario], patients: int, trials: int) -> np.ndarray:
    """The highest of many noisy rates overstates it, so the worst scenario is measured on fresh cohorts."""
    rates = [scenario.false_passes(patients, trials // 5, seed=1).sum() for scenario in scenarios]
    return scenarios[np.argmax(rates)].false_passes(patients, trials)


def show(title: str, cells: Iterable[str]) -> None:
    print(f"| {title} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2_000)
    trials = parser.parse_args().trials
    show("", (f"{size:,} patients" for size in SIZES))
    show("---", ["--:"] * len(SIZES))
    for auroc, prevalence in product((0.75, 0.95), (0.1, 0.5)):
        rates = (Scenario(auroc, prevalence=prevalence).coverage(size, trials) for size in SIZES)
        show(f"Coverage: AUROC {auroc}, prevalence {prevalence}", map("{:.1%}".format, rates))
    for title, scenarios in FAMILIES.items():
        show(title, ("{:.1%} ({:.1%})".format(*worst_rate(scenarios, size, trials)) for size in SIZES))


if __name__ == "__main__":
    main()
