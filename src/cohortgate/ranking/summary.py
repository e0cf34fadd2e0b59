"""The records of a ranking: `ranking.json` holds the orders, and `details.json` the evidence on them."""

from typing import Literal, TypeAlias

from cohortgate.core.record import Record

Method: TypeAlias = Literal["mean", "median", "mean_rank", "significance"]


class Place(Record):
    """One model's place in one order."""

    name: str
    rank: int
    value: float | None
    """What the method ranks by. In the overall order it is the mean rank over the contests."""
    rank_low: int
    rank_high: int
    """The ranks between these two hold at least 95% of the resamples."""
    first_share: float
    """The share of resamples in which it is first, alone or tied."""


class Orders(Record):
    """The order in each contest, and over all of them."""

    contests: dict[str, list[Place]]
    overall: list[Place]


class RankingSummary(Record):
    """The content of `ranking.json`."""

    schema_version: int = 1
    method: Method
    contests: dict[str, list[Place]]
    overall: list[Place]


class Figure(Record):
    """A value with its 95% interval."""

    value: float | None
    low: float | None
    high: float | None


class Pair(Record):
    """The test of two models. `better` has the better value, or comes first where they tie."""

    better: str
    worse: str
    p_value: float | None
    """Two-sided, before Holm's correction. None where the pair cannot be tested."""
    adjusted: float | None
    differs: bool


class Stability(Record):
    """How one order changes with the patients and with the method."""

    tau: Figure
    """Kendall's tau-b between the order and that of a resample: the median, and the middle 95%."""
    by_method: dict[Method, dict[str, int]]
    """Each model's rank under each method that applies."""


class ContestDetails(Stability):
    figures: dict[str, Figure]
    """By model. Under `significance` they are the metric's own values."""
    pairs: list[Pair]
    like_best: list[str]
    """The winners, and the models that no winner is shown to beat."""


class Subgroup(Orders):
    axis: str
    level: str
    patients: int


class Details(Record):
    """The content of `details.json`."""

    schema_version: int = 1
    resamples: int
    contests: dict[str, ContestDetails]
    overall: Stability
    subgroups: list[Subgroup]
    notes: list[str]


def winners(ranks: dict[str, int]) -> list[str]:
    return [name for name, rank in ranks.items() if rank == 1]
