"""What a metric declares about itself. Intervals, the gate and reports know nothing else of it."""

from collections.abc import Mapping
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

RESERVED_NAMES = frozenset({"fg", "macro", "all"})
"""Names of summaries over classes or findings, which no class or finding may take."""
Values = TypeVar("Values", float, NDArray[np.float64])


class Ranking(BaseModel):
    """Which of the scored rows' outcomes a ranking metric reads. Its value is the mean over them."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: tuple[int, ...]
    """The positions in each row's `outcomes` to read. Empty for `auroc`, which reads none."""
    rates: tuple[float, ...] = ()
    """For `froc`: the false marks per image at which sensitivity is averaged."""


class Metric(BaseModel):
    """The declaration of one metric."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    estimator: str = "ratio"
    """The name of a built-in estimator or a plug-in's. `ratio` is sum(numerator) / sum(denominator)."""
    components: tuple[str, ...] = ()
    """The metrics that a macro mean averages."""
    inputs: tuple[str, ...] = Field((), exclude_if=lambda names: not names)
    """The other metrics that the estimator reads. Without any, it reads this metric's own rows."""
    beside: tuple[str, ...] = Field((), exclude_if=lambda names: not names)
    """The other metrics that the estimator reads together with this metric's own rows."""
    by_case: bool = Field(True, exclude_if=lambda given: given)
    """False for a metric that only describes many cases together, such as a correlation."""
    cohort_dependent: bool = Field(False, exclude_if=lambda given: not given)
    """True where a case's value depends on the cohort's other cases, so that two cohorts never compare."""
    parameters: dict[str, float] = Field(default_factory=dict, exclude_if=lambda given: not given)
    """What else the estimator needs, such as a quantile's level."""
    ranking: Ranking | None = None
    """What a metric that ranks many cases reads. Such a metric has no value for a single case."""
    direction: Literal["higher", "lower", "zero"] = "higher"
    """Which way is better. `zero` is for a signed bias, which is best at its `ideal`."""
    ideal: float = Field(0.0, exclude_if=lambda value: not value)
    """Where the direction is `zero`, the value that has no bias, such as 1 for a slope."""
    unit: str = ""
    range: tuple[float | None, float | None] = (None, None)
    proportion: bool = False
    """The numerator counts successes among the denominator's trials."""
    headline: bool = False
    vacuous: bool = True
    """Whether a case with no value counts as perfect, when it is compared with a model that has one there.

    True suits precision: a model that predicts nothing has made no wrong prediction. Set it to False where
    no value means unknown, as with a latency that was not recorded. It never changes a metric's mean.
    """

    @classmethod
    def share(cls, direction: Literal["higher", "lower"] = "higher", *, headline: bool = False) -> "Metric":
        """Declare a proportion."""
        return cls(direction=direction, range=(0, 1), proportion=True, headline=headline)

    @property
    def sign(self) -> int:
        """1 where a larger `score` is better, and -1 where a smaller one is."""
        return 1 if self.direction == "higher" else -1

    def score(self, values: Values) -> Values:
        """Return what the direction is about: the values, or for a signed bias their distance from ideal."""
        return abs(values - self.ideal) if self.direction == "zero" else values

    @property
    def parts(self) -> tuple[str, ...]:
        """The other metrics that this one is computed from."""
        return self.components or self.inputs

    @property
    def has_rows(self) -> bool:
        """Whether the observations hold rows of this metric itself."""
        return not (self.ranking or self.parts)

    @property
    def has_case_values(self) -> bool:
        """Whether a single case has a value."""
        return self.by_case and not self.ranking

    def reads(self, name: str) -> tuple[str, ...]:
        """Return the metrics that this one, which is called `name`, is computed from."""
        return self.parts or (name,)

    @property
    def best(self) -> float | None:
        """The best value possible, where there is one."""
        return {"higher": self.range[1], "lower": self.range[0], "zero": self.ideal}[self.direction]

    @property
    def stand_in(self) -> float | None:
        """What a case with no value counts as, where the other side has one."""
        return self.best if self.vacuous else None

    def macro(self, components: list[str]) -> "Metric":
        """Declare the unweighted mean of `components`, which are declared like this metric."""
        return self.model_copy(update={"estimator": "macro", "components": tuple(components), "inputs": ()})

    def quantile(self, name: str, statistic: str) -> "Metric":
        """Declare a `median` or a percentile, such as `p95`, of the cases of this metric, called `name`."""
        level = 0.5 if statistic == "median" else int(statistic.removeprefix("p")) / 100
        kept = self.model_dump(include={"direction", "ideal", "unit", "range"})
        return Metric(estimator="quantile", inputs=(name,), parameters={"level": level}, **kept)


def leading_metrics(declarations: Mapping[str, Metric]) -> list[str]:
    """Return the headlines to show where there is little room: a macro mean stands for its components."""
    headlines = {name: metric for name, metric in declarations.items() if metric.headline}
    covered = {component for metric in headlines.values() for component in metric.components}
    return [name for name in headlines if name not in covered]


def overall_metrics(declarations: Mapping[str, Metric]) -> list[str]:
    """Return the leading metrics, and the others that are about no single class."""
    leading = leading_metrics(declarations)
    return [
        name
        for name in declarations
        if name in leading or "/" not in name or name.rpartition("/")[2] in RESERVED_NAMES
    ]


def case_metrics(declarations: Mapping[str, Metric]) -> dict[str, Metric]:
    """Return the metrics that have a value for a single case."""
    return {name: metric for name, metric in declarations.items() if metric.has_case_values}
