"""The unweighted mean of other metrics, such as one for each class. Those that are undefined are left out.

Its intervals and guards are those of its components' estimator.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cohortgate.core.metric import Metric
from cohortgate.stats.estimator import Estimator, Sample
from cohortgate.stats.estimators.ratio import ESTIMATOR as RATIO
from cohortgate.stats.sums import Floats, Indices, Mask, defined_mean, ratio
from cohortgate.stats.system import View


@dataclass(frozen=True, eq=False)
class Mean(Sample):
    classes: Sequence[Sample]

    @classmethod
    def of(cls, metric: Metric, classes: Sequence[Sample]) -> "Mean":
        sizes = sum((own.sizes for own in classes[1:]), classes[0].sizes)
        return cls(classes[0].estimator, metric, sizes, classes)

    @property
    def parts(self) -> Sequence[Sample]:
        return self.classes

    @property
    def inputs(self) -> Sequence[str]:
        return [name for part in self.parts for name in part.inputs]

    def formula(self, ratios: Floats) -> Floats:
        own = np.hsplit(ratios, np.cumsum([len(part.inputs) for part in self.parts[:-1]], dtype=np.intp))
        return defined_mean(np.array([part.formula(r) for part, r in zip(self.parts, own, strict=True)]), 0)

    def values(self, weights: Floats) -> Floats:
        return defined_mean(np.array([part.values(weights) for part in self.parts]), axis=0)

    def among(self, kept: Mask) -> "Mean":
        return Mean.of(self.metric, [part.among(kept) for part in self.parts])

    @cached_property
    def value(self) -> float:
        return float(defined_mean(np.array([part.value for part in self.parts])))

    @cached_property
    def groups(self) -> Indices | None:
        return self.parts[0].groups

    @cached_property
    def replicates(self) -> Floats:
        total, count = np.zeros((2, len(self.parts[0].replicates)))
        for part in self.parts:  # One at a time, since a cohort may have 100 classes and 100,000 patients.
            defined = ~np.isnan(replicates := part.replicates)
            np.add(total, replicates, out=total, where=defined)
            count += defined
        return ratio(total, count)


class Macro(Estimator):
    """The mean of a metric's components. With none, it is a ratio that has no rows, and so is undefined."""

    def sample(self, view: View, name: str, metric: Metric) -> Sample:
        classes = [view.sample(component) for component in metric.components]
        return Mean.of(metric, classes) if classes else RATIO.sample(view, name, metric)

    def case_values(self, view: View, name: str, metric: Metric) -> Floats:
        classes = [view.case_values(component) for component in metric.components]
        return defined_mean(np.array(classes), axis=0) if classes else super().case_values(view, name, metric)


ESTIMATOR = Macro()
