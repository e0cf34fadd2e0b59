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
    """The column to score, or a list of them. Each names a quantity, so `boneage` gives `mae/boneage`. By
    default, every column of numbers that both sides have."""
    repeats: Annotated[bool, Role.DEFINITION] = False
    """With `true`, the columns are repeated readings of one quantity, so `[mini1,mini2]` gives `bias/mini`. A
    case's value in `cases.csv`, and in a median, is the mean over its readings."""
    units: Annotated[str | dict[str, str] | None, Role.DEFINITION] = None
    """The unit to show, such as `mm` or `{age:years,ef:"%"}`. Values are never converted, and results in
    different units cannot be compared."""
    tolerance: Annotated[Number | dict[str, Number] | None, Role.DEFINITION] = None
    """The largest error that the metric `within` counts as right. Give one number, such as `1.5`, or one for
    each quantity."""
    prediction_column: Annotated[Names | None, Role.PREDICTION] = Field(None, min_length=1)
    """The prediction's columns if they have other names, such as `xception`, in the order of
    `reference_column`. In a project, each model's file gives its own under `eval`."""
    model: Annotated[str | None, Role.PREDICTION] = None
    """The model to score when the prediction's `model` column names several, such as `v2`."""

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
