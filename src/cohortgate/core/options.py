"""The base of every task's options. Each option declares the fingerprint that it belongs to."""

from collections.abc import Mapping
from enum import StrEnum
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, field_validator

from cohortgate.core.ordering import natural
from cohortgate.core.validation import Number, Settings, Statistic, as_list


class Role(StrEnum):
    """The three fingerprints. Annotate each option with one."""

    COHORT = "cohort"
    DEFINITION = "definition"
    PREDICTION = "prediction"


def stored_if_set() -> Any:
    """Declare an option that is not stored while it is None, so that results without it keep their hash."""
    return Field(None, exclude_if=lambda value: value is None)


class Options(Settings):
    """The options that all tasks share."""

    FILES: ClassVar[tuple[str, ...]] = ()
    """The options that may name a file or folder."""
    UNHASHED: ClassVar[tuple[str, ...]] = ()
    """The options that are in no fingerprint, as they say only how files are read or drawn."""

    split: Annotated[str | None, Role.COHORT] = None
    bins: Annotated[dict[str, list[Number] | Literal["each"]] | None, Role.COHORT] = None
    ids: Annotated[Literal["string", "integer"], Role.COHORT] = "string"
    missing: Annotated[Literal["error", "empty"], Role.PREDICTION] = "error"
    statistics: Annotated[list[Statistic] | None, BeforeValidator(as_list), Role.DEFINITION] = stored_if_set()
    """Medians and percentiles to report. Both sides of a run share them, but they are in no fingerprint."""

    @field_validator("bins")
    @classmethod
    def _edges_rise(cls, bins: Mapping[str, list[float] | str] | None) -> Any:
        for axis, edges in (bins or {}).items():
            if isinstance(edges, list) and (not edges or any(a >= b for a, b in pairwise(edges))):
                raise ValueError(f"the edges of {axis!r} must be a rising list, such as [40,60]")
        return bins or None

    @field_validator("statistics")
    @classmethod
    def _each_once(cls, names: list[str] | None) -> list[str] | None:
        """Give equal lists one order, and drop the mean, which every result has."""
        return sorted(set(names or []) - {"mean"}, key=natural) or None

    @property
    def paths(self) -> dict[str, str]:
        """The options that name a file or folder, so that the pipeline notices when it changes."""
        return {key: value for key in self.FILES if isinstance(value := getattr(self, key), str)}

    @property
    def idle(self) -> dict[str, str]:
        """The options that others leave without effect, and why. They must not name a run, or be swept."""
        return {}

    def resolved(self, **found: object) -> Self:
        """Return these options with the values `found` in the data, and each path cut to its file name."""
        return self.model_copy(update={key: Path(path).name for key, path in self.paths.items()} | found)

    @classmethod
    def role(cls, name: str) -> Role:
        """Return the fingerprint that covers an option."""
        (role,) = (mark for mark in cls.model_fields[name].metadata if isinstance(mark, Role))
        return role

    def fingerprinted(self, role: Role) -> dict[str, Any]:
        """Return the options of one fingerprint, as JSON values.

        Those at their default are left out, so that a new option changes no stored fingerprint.
        For the same reason a default must never change.
        """
        changed = self.model_dump(mode="json", exclude_defaults=True, exclude={*self.UNHASHED, "statistics"})
        return {name: value for name, value in changed.items() if self.role(name) is role}
