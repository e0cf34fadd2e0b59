"""The options of the measurement task."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Self, TypeVar

from pydantic import Field, field_validator, model_validator

from cohortgate.core.errors import InputError, listing, suggestion
from cohortgate.core.options import Options, Role
from cohortgate.core.ordering import natural
from cohortgate.core.validation import Names, Number
from cohortgate.formats.tables import column_key

_Value = TypeVar("_Value")


class MeasurementOptions(Options):
    UNHASHED = ("reference_column",)

    reference_column: Annotated[Names | None, Role.DEFINITION] = Field(None, min_length=1)
    """The columns to score, which name the quantities. By default, the numeric ones that both sides have."""
    repeats: Annotated[bool, Role.DEFINITION] = False
    """Whether those columns are repeated readings of one quantity."""
    units: Annotated[str | dict[str, str] | None, Role.DEFINITION] = None
    tolerance: Annotated[Number | dict[str, Number] | None, Role.DEFINITION] = None
    """The largest error that `within` counts as right: for all quantities, or by name."""
    prediction_column: Annotated[Names | None, Role.PREDICTION] = Field(None, min_length=1)
    """The prediction's columns, in the order of `reference_column`, if they have other names."""
    model: Annotated[str | None, Role.PREDICTION] = None

    @field_validator("reference_column", "prediction_column")
    @classmethod
    def _as_columns(cls, names: list[str] | None) -> list[str] | None:
        keys = list(map(column_key, names or []))
        if len(set(keys)) < len(keys):
            raise ValueError(f"a column is named twice among {listing(keys)}. Name each once")
        return keys or None

    @field_validator("tolerance")
    @classmethod
    def _not_negative(cls, given: float | dict[str, float] | None) -> float | dict[str, float] | None:
        if min(given.values() if isinstance(given, dict) else [given or 0], default=0) < 0:
            raise ValueError("it is the size of an error, so give 0 or more")
        return given

    @model_validator(mode="after")
    def _repeats_are_named(self) -> Self:
        if self.repeats and len(self.reference_column or []) < 2:
            raise ValueError("repeats needs the readings' columns, as in reference_column=[first,second]")
        return self

    def for_quantities(self, names: Sequence[str]) -> Self:
        """Return these options with a unit for each quantity, which puts their names in the definition."""
        return self.resolved(
            units=dict.fromkeys(names, "") | _by_quantity("units", self.units, names),
            tolerance=_by_quantity("tolerance", self.tolerance, names) or None,
        )

    def unit_of(self, name: str) -> str:
        return self.units[name] if isinstance(self.units, dict) else self.units or ""

    def tolerance_of(self, name: str) -> float | None:
        return self.tolerance.get(name) if isinstance(self.tolerance, dict) else self.tolerance

    def with_median(self) -> Self:
        return self.resolved(statistics=sorted({"median", *self.asked_statistics}, key=natural))


def _by_quantity(
    option: str, given: _Value | Mapping[str, _Value] | None, names: Sequence[str]
) -> dict[str, _Value]:
    if not isinstance(given, Mapping):
        return {} if given is None else dict.fromkeys(names, given)
    found = {column_key(name): value for name, value in given.items()}
    for name in found:
        if name not in names:
            raise InputError(f"{option} names {name!r}, which is not scored. {suggestion(name, names)}")
    return found
