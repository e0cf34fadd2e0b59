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
    """The metric that the rule is about, such as `dice/fg`, or a list of them. `*` stands for any text,
    as in `"dice/*"`."""
    by: Names | dict[str, Annotated[Names, Field(min_length=1)]] = Field(default_factory=list)
    """The subgroups in which the rule applies, as well as in the whole cohort. Give axes such as `[site,
    sex]`, `all` for every axis, or chosen levels such as `{size: [small, medium]}`. `sex*age` crosses two
    axes."""
    statistic: Statistic = "mean"
    """`mean` is the metric as usually reported, `median` is the median of the cases, and `p1` to `p99`
    are their percentiles. The two models' medians are compared, which is not the median of the cases'
    differences. The results need not have been scored with `statistics`."""


class Requirement(Scope):
    """A `require` rule: something that must be shown."""

    margin: NonNegative | None = None
    """How much worse than the baseline the candidate may be, in the metric's unit, such as `0.02`. Write
    a positive number whether higher or lower is better. A margin that could never be exceeded, such as 2
    for Dice, is an error."""
    at_most: Number | None = None
    """A goal: the highest value that the candidate may have, such as `10` for an HD95 in mm."""
    at_least: Number | None = None
    """A goal: the lowest value that the candidate may have, such as `0.8`."""
    within: Positive | None = None
    """A goal for any metric that can be negative, such as a bias. With `2`, the candidate's value must
    lie between -2 and 2."""
    broken_by: Positive | None = None
    """A case is broken if it is worse than the baseline's by this much or more, such as `0.3`. Give
    `max_share` with it. It does not apply to AUROC, AP or FROC, and nor do sentinels or percentiles."""
    max_share: Annotated[Number, Field(gt=0, lt=1)] | None = None
    """The largest share of patients who may have a broken case, such as `0.05`."""
    max_gap: NonNegative | None = None
    """A goal: how much worse each subgroup of `by` may be than the rest of the cohort, such as `0.05`. It
    judges the candidate alone. A subgroup may be better by any amount, except in a signed bias or a
    calibration slope."""
    guard: Guard | None = None
    """The guard of this rule alone, such as `worst_case`, in place of the file's."""

    @model_validator(mode="after")
    def _one_test(self) -> Self:
        if sum(getattr(self, test) is not None for test in _TESTS) != 1:
            raise ValueError(
                "give exactly one of margin, at_most, at_least, within, broken_by and max_gap, as in "
                "`margin: 0.02`. For two of them, write two rules"
            )
        if self.max_gap is not None and not self.by:
            raise ValueError(
                "max_gap compares each subgroup with the rest, so it needs `by`, as in `by: site`"
            )
        if (self.broken_by is None) != (self.max_share is None):
            raise ValueError(
                "broken_by and max_share go together: give both. For example, `broken_by: 0.1` with "
                "`max_share: 0.05` lets at most 5% of patients get worse by 0.1 or more"
            )
        if self.broken_by is not None and self.statistic != "mean":
            raise ValueError(
                "broken_by counts single cases, so it takes no statistic. Remove `statistic` from this rule"
            )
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
    """The loss to tolerate, in the metric's unit, such as `0.01`. The watch fails only if a larger one is
    shown."""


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
    """The second bound that a `require` must clear to pass, unless it names its own. `usual` suits most
    work, and allows for skew and for patients who all agree or rank alike. Choose `worst_case`, which
    assumes no distribution, where a rare collapse matters, or `none` to follow a published analysis plan."""
    require: Annotated[list[Requirement], BeforeValidator(_as_rules)] = Field(default_factory=list)
    """What must be shown, such as `[{metric: dice/fg, margin: 0.02}]`. Each rule has exactly one of
    `margin`, `at_most`, `at_least`, `within`, `broken_by` and `max_gap`."""
    watch: Annotated[list[Watch], BeforeValidator(_as_rules)] = Field(default_factory=list)
    """Where to look for harm, such as `[{metric: "dice/*", by: all}]`. If there is no `require`, `watch`,
    `never_worse` or `sentinels`, the headline metrics are watched in every subgroup."""
    never_worse: Names = Field(default_factory=list)
    """Metrics that fail if they are worse by any amount, in the whole cohort or in any subgroup, such as
    `[missed/fg]`. The check is inconclusive where either model has no value."""
    sentinels: Annotated[list[Annotated[str, BeforeValidator(_not_decimal)]], BeforeValidator(as_list)] = (
        Field(default_factory=list)
    )
    """Cases that fail if they are worse on any headline metric, such as `[case-007, "1.10"]`, with quotes
    around an id that looks like a decimal. A sentinel is inconclusive if it is unscored, has no headline
    value, or was perfect and now has no value. It is also inconclusive if only one model has a value for
    a metric with no best value."""
    max_unscored: Allowance = 0.05
    """How many cases may be unscored on either side before the verdict is inconclusive; it never fails. A
    whole number such as `3` counts cases, and a number with a decimal point is a share of the cohort. A
    case that lost some of its trials counts in part."""
    max_missing: Allowance = 0
    """How many cases may lack a prediction on either side before the verdict is inconclusive. It is
    written like `max_unscored`, such as `3` or `0.01`."""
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
            f"{source} is empty. Write a rule in it, such as `require: {{metric: NAME, margin: 0.02}}`. Or "
            "leave out --rules, and the main metrics are checked for a drop in every subgroup."
        )
    return Rules.parse(content, source=str(source)).called(str(source))
