"""The base of every task's options. Each option declares the fingerprint that it belongs to."""

from collections.abc import Mapping
from difflib import get_close_matches
from enum import StrEnum
from inspect import get_annotations
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from cohortgate.core.ordering import natural
from cohortgate.core.validation import Names, Number, Settings, Statistic, as_list


class Role(StrEnum):
    """The fingerprint that an option belongs to: `COHORT`, `DEFINITION` or `PREDICTION`."""

    COHORT = "cohort"
    DEFINITION = "definition"
    PREDICTION = "prediction"


def stored_if_set() -> Any:
    """Declare an option that is not stored while it is None, so that results without it keep their hash."""
    return Field(None, exclude_if=lambda value: value is None)


def _each_once(names: list[str] | None) -> list[str] | None:
    """Give equal lists of statistics one order, and drop the mean, which every result has."""
    return sorted(set(names or []) - {"mean"}, key=natural) or None


_Statistics = Annotated[list[Statistic] | None, BeforeValidator(as_list), AfterValidator(_each_once)]


class Options(Settings):
    """The options that all tasks share."""

    FILES: ClassVar[tuple[str, ...]] = ()
    """The options that may name a file or folder."""
    OF_ONE_MODEL: ClassVar[tuple[str, ...]] = ()
    """The options that hold one model's output, which `init` never gives to the baseline too."""
    UNHASHED: ClassVar[tuple[str, ...]] = ()
    """The options that are in no fingerprint, as they say only how files are read or drawn."""

    split: Annotated[str | None, Role.COHORT] = None
    """Score only the cases that have this value in the cohort table's `split` column, such as `test`.
    Without it, every row is scored."""
    bins: Annotated[dict[str, list[Number] | Literal["each"]] | None, Role.COHORT] = None
    """How to group the cohort table's columns into subgroups. `{age:[40,60]}` gives `<40`, `40-60` and
    `>=60`, and each group includes its lower edge. `{scanner:each}` keeps every value, however many there
    are."""
    ids: Annotated[Literal["string", "integer"], Role.COHORT] = "string"
    """How the ids of cases and patients are matched. As `string`, `007` and `7` are different ids. As
    `integer` they are the same, and so are `100000`, `100000.0` and R's `1e+05`."""
    columns: Annotated[dict[str, Annotated[Names, Field(min_length=1)]] | None, Role.COHORT] = stored_if_set()
    """Your tables' own headings for the columns that cohortgate looks for, such as `{case:file}`. Where
    the tables differ, list their headings: `{case:[image_id,name]}`. A table that lacks the heading is
    read as it is, but a heading that no table has is an error."""
    missing: Annotated[Literal["error", "empty"], Role.PREDICTION] = "error"
    """What to do with a case that has no prediction. `error` stops the command. `empty` scores the case
    as an empty prediction, and counts it as `missing`."""
    statistics: Annotated[_Statistics, Role.DEFINITION] = stored_if_set()
    """Medians and percentiles of the cases to report beside the means, such as `[median,p95]`.
    Percentiles run from `p1` to `p99`, and `p95` is always the high end, so ask for `p5` to see the poor
    cases of Dice. Changing this option repeats no prediction and keeps the cache of cases valid."""
    cross: Annotated[Names | None, Role.COHORT] = stored_if_set()
    """Combinations of subgroup axes to report, such as `[sex*age]`. Rules and rankings can cross axes
    without this option."""

    @field_validator("bins")
    @classmethod
    def _edges_rise(cls, bins: Mapping[str, list[float] | str] | None) -> Any:
        for axis, edges in (bins or {}).items():
            if isinstance(edges, list) and (not edges or any(a >= b for a, b in pairwise(edges))):
                raise ValueError(f"the edges of {axis!r} must be a rising list, such as [40,60]")
        return bins or None

    @field_validator("columns")
    @classmethod
    def _patient_is_spelled_right(cls, columns: Any) -> Any:
        """Any name may be given to a column, so a slip here would make the patients a subgroup axis."""
        for name in map(str.lower, () if cls._redefines("columns") else columns or ()):
            is_near = len(name) <= len("patients") and get_close_matches(name, ["patient"], cutoff=0.85)
            if is_near and name != "patient":
                raise ValueError(f"no task looks for a column called {name!r}. Did you mean 'patient'?")
        return columns

    @classmethod
    def _redefines(cls, name: str) -> bool:
        """Return whether a plug-in has an option of its own under the name of a shared one."""
        return any(name in get_annotations(own) for own in cls.__mro__[: cls.__mro__.index(Options)])

    @property
    def headings(self) -> Mapping[str, list[str]]:
        """The shared option `columns`."""
        return {} if self._redefines("columns") else self.columns or {}

    @property
    def asked_statistics(self) -> list[str]:
        """The shared option `statistics`."""
        return [] if self._redefines("statistics") else self.statistics or []

    @property
    def crossed_axes(self) -> list[str]:
        """The shared option `cross`."""
        return [] if self._redefines("cross") else self.cross or []

    @classmethod
    def unhashed_shared(cls) -> set[str]:
        """Return the shared options that change no case's scores, and are in no fingerprint."""
        return {name for name in ("columns", "statistics", "cross") if not cls._redefines(name)}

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
        unhashed = {*self.UNHASHED, *self.unhashed_shared()}
        changed = self.model_dump(mode="json", exclude_defaults=True, exclude=unhashed)
        return {name: value for name, value in changed.items() if self.role(name) is role}
