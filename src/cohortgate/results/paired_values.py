"""Reference and predicted values of one quantity, as a task's declarations, rows, figures and notes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cohortgate.core.figures import Level, Scatter
from cohortgate.core.metric import Metric
from cohortgate.report.wording import figure
from cohortgate.stats.estimates import estimate
from cohortgate.stats.estimators import agreement_limit, signed_mean
from cohortgate.stats.families import Ratios
from cohortgate.stats.sums import Floats, Indices, Mask
from cohortgate.stats.trend import trend

KINDS = ("mae", "rmse", "bias", "loa_low", "loa_high", "icc", "within")
DEVIATIONS = 1.96
MOST_POINTS = 2500
_NOTED_TREND = 0.2
"""A weaker rank correlation changes the limits too little to matter, however sure it is."""


@dataclass(frozen=True, eq=False)
class PairedValues:
    """One quantity's values in each case. A case in which either is NaN has no value in any metric.

    The metrics are named `<prefix><kind>/<name>`, such as `mae/age` or `volume_bias/liver`.
    """

    name: str
    cases: Sequence[str]
    patients: Sequence[str]
    reference: Floats
    prediction: Floats
    unit: str = ""
    tolerance: float | None = None
    """With one, `within` is the share of cases whose error is at most this."""
    prefix: str = ""
    headlines: Collection[str] = ("mae", "bias")
    kinds: Collection[str] = KINDS
    """The metrics to give. The ICC needs `bias`."""
    label: str = ""
    """What the figures and notes call the quantity, such as `liver volume`, if not by its name."""
    items: Sequence[str] | None = None
    """What tells apart several readings of one case."""
    missing: Mask | None = None
    """Where the model owed a prediction and gave none. Those count as errors of the size of `penalty`."""

    @cached_property
    def penalty(self) -> float:
        """An error that is worse than any prediction: twice the largest, plus the span of the reference."""
        known = self.reference[~np.isnan(self.reference)]
        largest = np.abs(self._errors[self._defined]).max(initial=0)
        return float(2 * largest + np.ptp(known)) or float(np.abs(known).max()) or 1.0

    def metric_name(self, kind: str) -> str:
        return f"{self.prefix}{kind}/{self.name}"

    def declarations(self) -> dict[str, Metric]:
        return {
            self.metric_name(kind): metric.model_copy(update={"headline": kind in self.headlines})
            for kind, metric in self._metrics.items()
            if kind in self.kinds and (kind != "within" or self.tolerance is not None)
        }

    def rows(self) -> pd.DataFrame:
        """Return the observations: `case`, `metric`, `numerator` and `denominator`."""
        errors, low, high = (self._counted(side) for side in (0, -1, 1))
        size, defined = np.abs(errors), ~np.isnan(errors)
        # 0.4 - 0.1 is within 0.3, although its nearest floating-point number is not.
        rounding = 4 * np.spacing(np.maximum(np.abs(self.reference), np.abs(self.prediction)))
        numerators = {
            "mae": size,
            "rmse": size**2,
            "bias": errors,
            "loa_low": low,
            "loa_high": high,
            "icc": self.reference,
            "within": np.abs(self._errors) <= (self.tolerance or 0) + rounding,
        }
        declared = self.declarations()
        own = {name: row for kind, row in numerators.items() if (name := self.metric_name(kind)) in declared}
        return pd.DataFrame(
            {
                **({} if self.items is None else {"item": list(self.items) * len(own)}),
                "case": list(self.cases) * len(own),
                "metric": np.repeat(list(own), len(self.cases)),
                "numerator": np.where(defined, np.array(list(own.values())), 0.0).ravel(),
                "denominator": np.tile(1.0 * defined, len(own)),
            }
        )

    def figures(self) -> tuple[Scatter, ...]:
        """Return the Bland-Altman plot and the scatter plot, or nothing where no case has a value."""
        if not self._defined.any():
            return ()
        label, unit = self.label or self.name, f" ({self.unit})" if self.unit else ""
        shown, total = self._shown, int(self._defined.sum())
        thinned = f" Of {total:,} cases, the largest errors and an even share of the rest are drawn."
        thinned *= len(shown) < total

        def points(x: Floats, y: Floats) -> tuple[tuple[float, float], ...]:
            return tuple(zip(x[shown].tolist(), y[shown].tolist(), strict=True))

        return (
            Scatter(
                title=f"Bland-Altman plot of {label}",
                caption="The lines are the bias and the 95% limits of agreement, and the bands their 95% "
                "intervals."
                + "".join(f" {note.partition(': its mean')[0]}." for note in self.notes())
                + thinned,
                x_label=f"Mean of the two{unit}",
                y_label=f"Prediction − reference{unit}",  # noqa: RUF001
                points=points(self._means, self._errors),
                levels=self._levels(),
            ),
            Scatter(
                title=f"Predicted against reference {label}",
                caption="A case on the diagonal has no error." + thinned,
                x_label=f"Reference{unit}",
                y_label=f"Prediction{unit}",
                points=points(self.reference, self.prediction),
                diagonal=True,
            ),
        )

    def notes(self) -> list[str]:
        """Say so if the error changes with the size, since one pair of limits then fits no size."""
        means, errors = self._means[self._defined], self._errors[self._defined]
        patients, label = self._places(self._defined), self.label or self.name

        def by_thirds(sizes: Floats, values: Floats) -> str:
            low, _, high = np.array_split(values[np.argsort(sizes, kind="stable")], 3)
            low_mean, high_mean = (f"{figure(own.mean())} {self.unit}".strip() for own in (low, high))
            return f"its mean is {low_mean} in the lowest third of the cases, and {high_mean} in the highest"

        if abs(growth := trend(np.abs(means), np.abs(errors), patients)) >= _NOTED_TREND:
            return [
                f"The error of {label} {'grows' if growth > 0 else 'shrinks'} with its size: "
                f"{by_thirds(np.abs(means), np.abs(errors))}. One pair of limits of agreement does not fit "
                "all sizes, so read them by size."
            ]
        if abs(trend(means, errors, patients)) >= _NOTED_TREND:
            return [
                f"The bias of {label} changes with its size: {by_thirds(means, errors)}. Read it by size."
            ]
        return []

    def _counted(self, side: int) -> Floats:
        """Return the errors, with each missing one below (-1), above (1) or on the side of the bias (0)."""
        if self.missing is None or not self.missing.any():
            return self._errors
        side = side or (-1 if self._errors[self._defined].sum() < 0 else 1)
        return np.where(self.missing, side * self.penalty, self._errors)

    @cached_property
    def _metrics(self) -> dict[str, Metric]:
        bias, unit = (self.metric_name("bias"),), self.unit
        size = Metric(direction="lower", unit=unit, range=(0, None), vacuous=False)
        limit = Metric(estimator="agreement_limit", unit=unit, by_case=False, vacuous=False)
        return {
            "mae": size,
            "rmse": size.model_copy(update={"estimator": "root_mean", "by_case": False}),
            "bias": Metric(estimator="signed_mean", direction="zero", unit=unit, vacuous=False),
            "loa_low": limit.model_copy(update={"parameters": {"deviations": -DEVIATIONS}}),
            "loa_high": limit.model_copy(
                update={"parameters": {"deviations": DEVIATIONS}, "direction": "lower"}
            ),
            "icc": Metric(estimator="intraclass", beside=bias, range=(None, 1), by_case=False, vacuous=False),
            "within": Metric.share().model_copy(update={"vacuous": False}),
        }

    @cached_property
    def _errors(self) -> Floats:
        return self.prediction - self.reference

    @cached_property
    def _means(self) -> Floats:
        return (self.prediction + self.reference) / 2

    @cached_property
    def _defined(self) -> Mask:
        return ~np.isnan(self._errors)

    def _places(self, chosen: Mask) -> Indices:
        """Return a number for the patient of each chosen case."""
        return pd.factorize(np.asarray(self.patients, object)[chosen], sort=True)[0]

    @cached_property
    def _shown(self) -> Indices:
        """The cases to draw. A thinned plot keeps its outliers."""
        order = np.flatnonzero(self._defined)
        if len(order) <= MOST_POINTS:
            return order
        order, worst = order[np.argsort(-np.abs(self._errors[order]), kind="stable")], MOST_POINTS // 25
        spread = np.linspace(worst, len(order) - 1, MOST_POINTS - worst).astype(np.intp)
        return np.sort(np.concatenate([order[:worst], order[spread]]))

    def _levels(self) -> tuple[Level, ...]:
        counted = ~np.isnan(self._counted(0))
        errors, places, metrics = self._counted(0)[counted], self._places(counted), self._metrics
        totals, sizes = (np.bincount(places, own)[:, None].astype(np.float64) for own in (errors, None))
        low, high = (
            agreement_limit.ESTIMATOR.sample_of(
                metrics[kind], self._counted(side)[counted, None], places, len(sizes)
            )
            for kind, side in (("loa_low", -1), ("loa_high", 1))
        )
        bias = Ratios(signed_mean.ESTIMATOR, metrics["bias"], sizes, totals)
        return tuple(
            Level(label=label, y=found.value, low=found.low, high=found.high, dashed=sample is not bias)
            for label, sample in (("upper limit", high), ("bias", bias), ("lower limit", low))
            if (found := estimate(sample)).value is not None
        )
