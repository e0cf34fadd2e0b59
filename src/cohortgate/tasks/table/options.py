"""The options of the table task."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, field_validator, model_validator

from cohortgate.core.errors import InputError, listing, suggestion
from cohortgate.core.options import Options, Role, stored_if_set
from cohortgate.core.ordering import natural
from cohortgate.core.validation import Names, Number
from cohortgate.formats.tables import column_key

Ranges: TypeAlias = dict[str, tuple[Number | None, Number | None]]


class TableOptions(Options):
    metrics: Annotated[Names | None, Role.DEFINITION] = Field(None, min_length=1)
    """The columns to score, such as `[dice,hd95]`. By default, all the columns of numbers that do not
    describe the case. The fingerprint covers the set, whether or not you name it."""
    lower_is_better: Annotated[Names | None, Role.DEFINITION] = None
    """The errors and distances, such as `[hd95]`. Higher is better for the other columns, since a direction
    is never guessed from a name."""
    near_zero: Annotated[Names | None, Role.DEFINITION] = stored_if_set()
    """The signed errors, for which either side of zero is worse, such as `[bias]`. A column cannot also be in
    `lower_is_better`."""
    ranges: Annotated[Ranges | None, Role.DEFINITION] = stored_if_set()
    """The lowest and highest score possible in each column, such as `{dice:[0,1],hd95:[0,null]}`. `null` is
    an open end. A score outside its range is an error that names the row."""
    blanks: Annotated[Literal["error", "undefined", "unscored"], Role.DEFINITION] = "error"
    """What a blank or `NA` score means. With `undefined`, that metric does not apply to the case. With
    `unscored`, the whole case was lost."""
    model: Annotated[str | None, Role.PREDICTION] = None
    """The model to score when a `model` column names several, such as `v2`."""

    @field_validator("metrics", "lower_is_better", "near_zero")
    @classmethod
    def _as_columns(cls, names: list[str] | None) -> list[str] | None:
        """Spell and sort the names one way, so that equal lists have equal fingerprints."""
        return sorted(set(map(column_key, names or [])), key=natural) or None

    @field_validator("ranges", mode="before")
    @classmethod
    def _two_ends(cls, ranges: object) -> object:
        for name, ends in ranges.items() if isinstance(ranges, dict) else ():
            if not isinstance(ends, list | tuple) or len(ends) != 2:
                raise ValueError(f"{name} needs its lowest and highest score, such as [0,1] or [0,null]")
        return ranges

    @field_validator("ranges")
    @classmethod
    def _by_column(cls, ranges: Ranges | None) -> Ranges | None:
        """Give equal ranges one spelling and order. One with two open ends says nothing."""
        found: Ranges = {}
        for name, (low, high) in sorted((ranges or {}).items(), key=lambda own: natural(column_key(own[0]))):
            if low is not None and high is not None and low >= high:
                raise ValueError(f"the ends of {name} must rise, such as [0,1]")
            if found.setdefault(column_key(name), (low, high)) != (low, high):
                raise ValueError(f"{column_key(name)} has two ranges. Keep one")
        return {name: ends for name, ends in found.items() if ends != (None, None)} or None

    @model_validator(mode="after")
    def _one_direction(self) -> Self:
        if both := [name for name in self.near_zero or [] if name in (self.lower_is_better or [])]:
            raise ValueError(
                f"both near_zero and lower_is_better name {listing(both)}. Use near_zero for an error that "
                "can be negative or positive, and lower_is_better for any other"
            )
        return self

    @field_validator("missing")
    @classmethod
    def _nothing_is_empty(cls, missing: str) -> str:
        if missing == "empty":
            raise ValueError(
                "a table of scores has no empty prediction to fill a gap with. Give every case a row, and "
                "pass blanks=unscored if some must stay blank"
            )
        return missing

    def with_metrics(self, metrics: list[str]) -> Self:
        """Return these options with the metrics written out, so that they are part of the definition."""
        for option in ("lower_is_better", "near_zero", "ranges"):
            for name in getattr(self, option) or []:
                if name not in metrics:
                    raise InputError(
                        f"{option} names {name!r}, which is not scored. {suggestion(name, metrics)}"
                    )
        return self.model_copy(update={"metrics": metrics})

    def direction(self, name: str) -> Literal["higher", "lower", "zero"]:
        """Return which way is better for a column."""
        if name in (self.near_zero or []):
            return "zero"
        return "lower" if name in (self.lower_is_better or []) else "higher"
