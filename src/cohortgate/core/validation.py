"""Turn what users write into frozen typed objects, or into an error that they can act on."""

import os
import re
import reprlib
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from cohortgate.core.errors import InputError, suggestion

_MOST_PROBLEMS = 10
_BRIEFLY = reprlib.Repr()
_BRIEFLY.maxlevel, _BRIEFLY.maxstring = 2, 80


def not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("a number is needed, not true or false")
    return value


def as_list(value: object) -> object:
    """Let one value stand for a list of one."""
    return [value] if isinstance(value, str | int | float) else value


def _statistic(name: str) -> str:
    if not re.fullmatch("mean|median|p[1-9][0-9]?", name):
        raise ValueError(
            f"{name!r} is not a known statistic. Give mean, median, or a percentile from p1 to p99"
        )
    return name


Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(not_boolean)]
NonNegative = Annotated[Number, Field(ge=0)]
Positive = Annotated[Number, Field(gt=0)]
Share = Annotated[Number, Field(ge=0, le=1)]
File = Annotated[
    str, BeforeValidator(lambda path: os.fspath(path) if isinstance(path, os.PathLike) else path)
]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Names = Annotated[list[str], BeforeValidator(as_list)]
Statistic = Annotated[str, AfterValidator(_statistic)]


class Settings(BaseModel):
    """A frozen model that refuses unknown keys and suggests the nearest known one."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping):
            for key in values:
                if key not in cls.model_fields:
                    raise ValueError(f"unknown key {key!r}. {suggestion(str(key), cls.model_fields)}")
        return values

    @classmethod
    def parse(cls, values: object, *, source: str) -> Self:
        """Validate `values`. `source` says in errors where they came from."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = dict.fromkeys(
                _describe(problem, values) for problem in _relevant_errors(error, values)
            )
            raise InputError(f"{source}: {' '.join([*problems][:_MOST_PROBLEMS])}") from None


class Lenient(Settings):
    """Settings of another tool's file: unknown keys are ignored, and a null is a key left out."""

    model_config = ConfigDict(extra="ignore")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        return {key: value for key, value in values.items() if value is not None}


def _relevant_errors(error: ValidationError, values: Any) -> list[ErrorDetails]:
    """Return the errors worth showing, without those of a union's branches that the user did not mean."""
    placed = [(_place(problem, values), problem) for problem in error.errors()]

    def outranked(place: str) -> bool:
        return any(
            other.startswith((f"{place}.", f"{place}[")) or (other == place and not _is_mistyped(rival))
            for other, rival in placed
        )

    return [problem for place, problem in placed if not (_is_mistyped(problem) and outranked(place))]


def _is_mistyped(problem: ErrorDetails) -> bool:
    return problem["type"].endswith("_type")


def _describe(problem: ErrorDetails, values: Any) -> str:
    place = _place(problem, values)
    if problem["type"] == "missing":
        return f"{place} is missing. Add it."
    if problem["type"] == "value_error":
        message = str(problem["ctx"]["error"])
    elif problem["type"] == "model_type":
        message = f"found {_BRIEFLY.repr(problem['input'])}, but `key: value` pairs are needed"
    else:
        message = f"found {_BRIEFLY.repr(problem['input'])}, but {problem['msg'].replace('Input', 'it', 1)}"
    message = message if message.endswith((".", "?")) else f"{message}."
    return f"{place}: {message}" if place else message


def _place(problem: ErrorDetails, values: Any) -> str:
    """Return the path to a problem as the user wrote it, without the names of a union's branches."""
    place = ""
    for step in problem["loc"]:
        if isinstance(values, list | tuple) and isinstance(step, int):
            place, values = f"{place}[{step}]", values[step]
        elif isinstance(values, Mapping) and (step in values or problem["type"] == "missing"):
            place, values = f"{place}.{step}", values.get(step)
    return place.removeprefix(".")
