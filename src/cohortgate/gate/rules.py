"""The rules of the gate, as users write them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias, get_args

from pydantic import BeforeValidator, Field, PrivateAttr, StrictInt, field_validator, model_validator

from cohortgate.core.errors import InputError
from cohortgate.core.hashing import digest
from cohortgate.core.validation import (
    Names,
    NonNegative,
    Number,
    Positive,
    Settings,
    Share,
    Statistic,
    as_list,
)
from cohortgate.formats.documents import read_yaml
from cohortgate.stats.guards import Guard

Test: TypeAlias = Literal["margin", "at_most", "at_least", "within", "broken_by", "max_gap"]
_TESTS: tuple[Test, ...] = get_args(Test)
GOALS = ("at_most", "at_least", "within", "max_gap")
"""The tests of the candidate's own values, which need no baseline."""

Allowance = Annotated[StrictInt, Field(ge=0)] | Share
"""A whole number counts cases; a fraction is a share of the cohort."""


class Scope(Settings):
    """Which metrics a rule is about, and in which subgroups beside the whole cohort."""

    metric: Annotated[Names, Field(min_length=1)]
    """Names, in which `*` stands for anything."""
    by: Names | dict[str, Annotated[Names, Field(min_length=1)]] = Field(default_factory=list)
    """Axes, `all`, or the levels wanted of each axis. `sex*age` crosses two."""
    statistic: Statistic = "mean"
    """The metric as it is declared, or the `median` or a percentile of its cases."""


class Requirement(Scope):
    """A `require` rule: something that must be shown."""

    margin: NonNegative | None = None
    at_most: Number | None = None
    at_least: Number | None = None
    within: Positive | None = None
    broken_by: Positive | None = None
    max_share: Annotated[Number, Field(gt=0, lt=1)] | None = None
    max_gap: NonNegative | None = None
    guard: Guard | None = None

    @model_validator(mode="after")
    def _one_test(self) -> Self:
        if sum(getattr(self, test) is not None for test in _TESTS) != 1:
            raise ValueError("give exactly one of margin, at_most, at_least, within, broken_by and max_gap")
        if self.max_gap is not None and not self.by:
            raise ValueError("max_gap compares each subgroup with the rest, so it needs `by`")
        if (self.broken_by is None) != (self.max_share is None):
            raise ValueError("broken_by and max_share go together: give both")
        if self.broken_by is not None and self.statistic != "mean":
            raise ValueError("broken_by counts single cases, so it takes no statistic")
        return self

    @property
    def test(self) -> Test:
        return next(test for test in _TESTS if getattr(self, test) is not None)

    @property
    def amount(self) -> float:
        """The number given with the test."""
        return float(getattr(self, self.test))


class Watch(Scope):
    """A `watch` rule: somewhere to look for harm."""

    margin: NonNegative = 0.0


def _as_rules(value: object) -> object:
    return [] if value is None else [value] if isinstance(value, Mapping) else value


def _not_decimal(case: object) -> object:
    if isinstance(case, float):
        raise ValueError(
            f"{case} was read as a number, so 1.1 and 1.10 would be one case. Put the id in quotes"
        )
    return case


class Rules(Settings):
    guard: Guard = "usual"
    """What protects the pass of each `require` that names no guard of its own."""
    require: Annotated[list[Requirement], BeforeValidator(_as_rules)] = Field(default_factory=list)
    watch: Annotated[list[Watch], BeforeValidator(_as_rules)] = Field(default_factory=list)
    never_worse: Names = Field(default_factory=list)
    sentinels: Annotated[list[Annotated[str, BeforeValidator(_not_decimal)]], BeforeValidator(as_list)] = (
        Field(default_factory=list)
    )
    max_unscored: Allowance = 0.05
    max_missing: Allowance = 0
    _source: str = PrivateAttr("rules")

    @field_validator("never_worse", "sentinels", mode="before")
    @classmethod
    def _blank_is_empty(cls, names: object) -> object:
        return [] if names is None else names

    @property
    def source(self) -> str:
        """What to call these rules in messages."""
        return self._source

    def called(self, source: str) -> Self:
        named = self.model_copy()
        named._source = source
        return named

    @property
    def is_silent(self) -> bool:
        """Whether no rule says anything of the scores."""
        return not (self.require or self.watch or self.never_worse or self.sentinels)

    @property
    def needing_baseline(self) -> list[str]:
        """The kinds of rule here that compare two models."""
        tests = [rule.test for rule in self.require if rule.test not in GOALS]
        others = [kind for kind in ("watch", "never_worse", "sentinels") if getattr(self, kind)]
        return [*dict.fromkeys(tests), *others]

    @property
    def stated(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    @property
    def digest(self) -> str:
        return digest(self.stated)


RulesSource: TypeAlias = Rules | Mapping[str, Any] | Path | str | None


def read_rules(source: RulesSource) -> Rules:
    if source is None or isinstance(source, Rules):
        return source or Rules()
    if isinstance(source, Mapping):
        return Rules.parse(source, source="rules")
    content = read_yaml(Path(source))
    if content is None:
        raise InputError(
            f"{source} is empty. Write a rule in it, or leave it out to watch the headline metrics."
        )
    return Rules.parse(content, source=str(source)).called(str(source))
