"""Simulate the coverage of the calibration metrics and the curves' bands, and the gate's passes.

A patient has one to five cases, which share most of their risk and of their luck. The calibrated model gives
the true logit, the flawed one 1.3 times that plus 1.2, and a twin the true one with a little noise. True
values come from a cohort of 400,000 patients.
"""

import argparse
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from cohortgate.core.metric import Metric
from cohortgate.gate.claim import Claim
from cohortgate.gate.quantity import Quantity
from cohortgate.gate.verdict import Verdict
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimator import Sample
from cohortgate.stats.estimators import estimator_named
from cohortgate.stats.forecasts import FunctionOfForecasts
from cohortgate.stats.sums import Floats, Indices, Mask
from cohortgate.stats.threshold_curves import Sweep

METRICS = {
    "slope": Metric(estimator="calibration_slope", direction="zero", ideal=1),
    "intercept": Metric(estimator="calibration_intercept", direction="zero"),
    "ECE": Metric(estimator="ece", direction="lower", range=(0, 1)),
    "net benefit": Metric(estimator="net_benefit", parameters={"risk": 0.1}, range=(-1 / 9, 1)),
}
SCENES = ((200, -1.8), (2000, -1.8), (1000, -5.6))
"""The patients and their mean logit, for a prevalence of about 21% and 1%."""
RATES = np.array([0.2, 0.5, 0.8])


class Cohort(NamedTuple):
    logits: Floats
    noise: Floats
    positive: Mask
    patients: Indices

    @classmethod
    def draw(cls, rng: np.random.Generator, count: int, centre: float) -> "Cohort":
        patients = np.repeat(np.arange(count), rng.choice([1, 1, 2, 5], count))
        risk, luck = 0.8 * rng.normal(size=(2, count))[:, patients] + 0.6 * rng.normal(
            size=(2, len(patients))
        )
        logits = centre + 1.5 * risk
        return cls(logits, rng.normal(size=len(risk)), special.ndtr(luck) < special.expit(logits), patients)

    def sample(self, metric: Metric, *, flawed: bool, noise: float = 0) -> Sample:
        estimator = estimator_named(metric.estimator)
        assert isinstance(estimator, FunctionOfForecasts)
        logits = (self.logits * 1.3 + 1.2 if flawed else self.logits) + noise * self.noise
        count = int(self.patients[-1]) + 1
        return estimator.sample_of(metric, special.expit(logits), self.positive, self.patients, count)

    def sweep(self) -> Sweep:
        return Sweep(special.expit(self.logits), self.positive, self.patients)


def trial(cohort: Cohort, metric: Metric, truths: list[float]) -> Iterator[bool]:
    good, flawed = (cohort.sample(metric, flawed=own) for own in (False, True))
    for sample, truth in zip((good, flawed), truths, strict=True):
        low, high = sample.estimator.interval(sample)
        yield low <= truth <= high
    scores = [metric.score(truth) for truth in truths]
    harm = metric.sign * (scores[0] - scores[1])
    goal = Quantity(Contrast([], [flawed]), from_zero=metric.direction == "zero")
    yield Claim(goal, scores[1], metric.sign).verdict() is Verdict.PASS
    yield Claim.no_worse(Contrast([good], [flawed]), harm).verdict() is Verdict.PASS
    twin = Contrast([good], [cohort.sample(metric, flawed=False, noise=0.1)])
    yield Claim.no_worse(twin, harm).verdict() is Verdict.PASS
    yield Claim.no_worse(Contrast([good], [flawed]), 0).verdict() is Verdict.FAIL


def bands(cohort: Cohort, truth: Sweep) -> list[float]:
    """Return the share of three points of each curve at which its band holds the true curve."""
    sweep, found = cohort.sweep(), []
    for band, curve in ((sweep.roc_band(), truth.roc()), (sweep.precision_band(), truth.precision_recall())):
        low, high = (np.interp(RATES, band[:, 0], band[:, end]) for end in (1, 2))
        true = np.interp(RATES, *curve.T)
        found.append(float(np.mean((low <= true) & (true <= high))))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials, rng = parser.parse_args().trials, np.random.default_rng(0)
    print(
        "| Patients | Prevalence | Metric | Covers, calibrated | Covers, flawed | False pass, goal "
        "| False pass, margin | Passes a twin | Fails the flawed |"
    )
    for count, centre in SCENES:
        population = Cohort.draw(rng, 400_000, centre)
        cohorts = [Cohort.draw(rng, count, centre) for _ in range(trials)]
        lead = f"| {count:,} | {population.positive.mean():.0%} |"
        for name, metric in METRICS.items():
            truths = [population.sample(metric, flawed=own).value for own in (False, True)]
            if name != "net benefit":
                truths[0] = metric.best or 0.0
            rates = np.mean([list(trial(cohort, metric, truths)) for cohort in cohorts], axis=0)
            print(lead, name, "|", *(f"{rate:.1%} |" for rate in rates), f"flawed: {truths[1]:.3g}")
        truth = population.sweep()
        rates = np.mean([bands(cohort, truth) for cohort in cohorts], axis=0)
        print(lead, f"The ROC band covers {rates[0]:.1%}, and the precision's {rates[1]:.1%}.", flush=True)


if __name__ == "__main__":
    main()
