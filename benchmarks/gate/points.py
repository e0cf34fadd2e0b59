"""Random cohorts for a classifier's derived metrics, and how often a result's own interval holds the truth.

Scores are normal within each class, so the true values are known. Half of their variance is the patient's.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.random import Generator
from scipy import optimize, special

from cohortgate.core.metric import Metric
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.estimates import estimate
from cohortgate.stats.estimator import Sample
from cohortgate.stats.estimators import (
    average_precision,
    balanced_accuracy,
    pooled,
    predictive_value,
    roc_point,
    weighted_kappa,
)
from cohortgate.stats.families import Ratios
from cohortgate.stats.scored_rows import Curves

_PREVALENCE, _CORRELATION, _THRESHOLD = 0.3, 0.9, 1.0
_SEPARATION = 2.0
"""Of the baseline's classes, in deviations of the scores: an AUROC of 0.92."""
_GRADES = np.array([0.35, 0.3, 0.2, 0.15])
_CUTS = np.array([0.5, 1.5, 2.5])


@dataclass(frozen=True)
class Point:
    """One metric, on patients who have 1 to `most_cases` cases."""

    title: str
    metric: Metric
    truth: Callable[[float], float]
    """The true value at a separation of the classes."""
    most_cases: int = 1

    def contrast(self, rng: Generator, patients: int, loss: float) -> Contrast:
        patient = np.repeat(np.arange(patients), rng.integers(1, self.most_cases + 1, patients))

        def noise() -> np.ndarray:
            return (rng.normal(size=patients)[patient] + rng.normal(size=len(patient))) / 2**0.5

        shares = _GRADES if self.metric.estimator == "weighted_kappa" else [1 - _PREVALENCE, _PREVALENCE]
        labels, shared = special.ndtri(np.cumsum(shares)[:-1]).searchsorted(noise()), noise()
        baseline, candidate = (
            self._sample(
                labels, _CORRELATION**0.5 * shared + (1 - _CORRELATION) ** 0.5 * noise(), own, patient
            )
            for own in (_SEPARATION, _separation(self.truth, loss))
        )
        return Contrast([baseline], [candidate])

    def coverage(self, patients: int, trials: int) -> float:
        """The share of the baseline's own intervals that hold its true value, among those that exist."""
        rng, truth = np.random.default_rng(patients), self.truth(_SEPARATION)
        found = [estimate(self.contrast(rng, patients, 0).baseline[0]) for _ in range(trials)]
        return float(np.mean([own.low <= truth <= own.high for own in found if own.low is not None]))

    def _sample(
        self, labels: np.ndarray, noise: np.ndarray, separation: float, patient: np.ndarray
    ) -> Sample:
        metric, count, scores = self.metric, patient[-1] + 1, noise + separation * labels
        if metric.estimator == "weighted_kappa":
            grades = np.column_stack([labels, _CUTS.searchsorted(scores / separation)])
            return weighted_kappa.ESTIMATOR.of_grades(metric, grades, patient, count)
        if family := _OF_CURVES.get(metric.estimator):
            order, images = np.argsort(-scores), np.bincount(patient).astype(float)
            curves = Curves(
                None, order, patient[order], 0 * order, scores[order], 1.0 * labels[order], images
            )
            return family.sample_of(metric, curves)
        trials = np.column_stack([labels, 1 - labels])
        right = trials * ((scores >= _THRESHOLD) == labels)[:, None]
        sums = [np.column_stack([np.bincount(patient, own) for own in table.T]) for table in (trials, right)]
        if metric.estimator == "pooled":
            sums = [own.sum(axis=1, keepdims=True) for own in sums]
        return Ratios(_OF_COUNTS[metric.estimator], metric, *sums)


@cache
def _separation(truth: Callable[[float], float], loss: float) -> float:
    return (
        optimize.brentq(lambda own: truth(own) - truth(_SEPARATION) + loss, 0.1, 5) if loss else _SEPARATION
    )


def _rates(separation: float) -> np.ndarray:
    """The sensitivity and the specificity at the threshold."""
    return special.ndtr([separation - _THRESHOLD, _THRESHOLD])


def _average_precision(separation: float) -> float:
    recalls = (np.arange(20_000) + 0.5) / 20_000
    false = special.ndtr(special.ndtri(recalls) - separation)
    return float(np.mean(recalls * _PREVALENCE / (recalls * _PREVALENCE + false * (1 - _PREVALENCE))))


def _kappa(power: int) -> Point:
    def truth(separation: float) -> float:
        ranks = np.arange(len(_GRADES))
        below = special.ndtr((np.r_[-np.inf, _CUTS, np.inf] - ranks[:, None]) * separation)
        joint, costs = _GRADES[:, None] * np.diff(below), np.abs(ranks[:, None] - ranks) ** power
        return 1 - (joint * costs).sum() / (_GRADES @ costs @ joint.sum(axis=0))

    inputs = ("",) * 2 * len(_GRADES)
    metric = Metric(estimator="weighted_kappa", inputs=inputs, parameters={"power": power}, range=(-1, 1))
    return Point(f"{'Linear' if power == 1 else 'Quadratic'} kappa", metric, truth)


def _share(estimator: str, **parameters: float) -> Metric:
    return Metric(estimator=estimator, parameters=parameters, range=(0, 1), proportion=estimator == "pooled")


def _at(found: str, fixed: str, level: float) -> Point:
    metric = _share("roc_point", **{fixed: level})
    return Point(f"{found} at {fixed} {level}", metric, lambda own: special.ndtr(own - special.ndtri(level)))


_OF_CURVES = {"roc_point": roc_point.ESTIMATOR, "average_precision": average_precision.ESTIMATOR}
_OF_COUNTS = {
    "pooled": pooled.ESTIMATOR,
    "balanced_accuracy": balanced_accuracy.ESTIMATOR,
    "predictive_value": predictive_value.ESTIMATOR,
}
POINTS = {
    "at-specificity": _at("Sensitivity", "specificity", 0.9),
    "at-sensitivity": _at("Specificity", "sensitivity", 0.9),
    "average-precision": Point("Average precision", _share("average_precision"), _average_precision),
    "accuracy": Point("Accuracy", _share("pooled"), lambda own: _rates(own) @ [_PREVALENCE, 1 - _PREVALENCE]),
    "balanced": Point("Balanced accuracy", _share("balanced_accuracy"), lambda own: _rates(own).mean()),
    "ppv": Point(
        "PPV at prevalence 0.1",
        _share("predictive_value", prevalence=0.1),
        lambda own: 1 / (1 + 9 * (1 - _rates(own)[1]) / _rates(own)[0]),
    ),
    "kappa-linear": _kappa(1),
    "kappa-quadratic": _kappa(2),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(POINTS), help=f"any of {', '.join(POINTS)}")
    parser.add_argument("--trials", type=int, default=1_000)
    parser.add_argument("--patients", type=int, nargs="+", default=[50, 100, 400])
    arguments = parser.parse_args()
    print(f"| Coverage | {' | '.join(f'{size} patients' for size in arguments.patients)} |")
    print(f"|---|{'--:|' * len(arguments.patients)}")
    for point in (POINTS[name] for name in arguments.parts):
        designs = point, replace(point, most_cases=4)
        cells = (
            "{:.1%} ({:.1%})".format(*(own.coverage(size, arguments.trials) for own in designs))
            for size in arguments.patients
        )
        print(f"| {point.title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
