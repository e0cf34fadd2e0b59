"""What a task shows of one case, as plain data. The viewer and the report draw it, and know no task."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.figures import Excerpt
from cohortgate.core.observations import SUBGROUP_ONLY
from cohortgate.core.options import Options
from cohortgate.core.scorecard import Scorecard

TaskOptions = TypeVar("TaskOptions", bound=Options)
REFERENCE = "reference"


class Observed(NamedTuple):
    """One of a case's observations."""

    item: str
    metric: str
    numerator: float
    denominator: float


@dataclass(frozen=True, eq=False)
class Side(Generic[TaskOptions]):
    """One of the results on show."""

    name: str
    """`baseline` or `candidate`, `prediction` for a lone result, or a model's name in a ranking."""
    result: Scorecard
    """The side's scores."""
    options: TaskOptions
    """The options with which it was scored."""
    files: Mapping[str, bytes]
    """The task's own files in the bundle."""
    prediction: Path | None
    """Where the predictions are, if that is known and they are still there."""

    def case(self, case: str) -> dict[str, str]:
        """Return a case's `status`, hashes and subgroups, or nothing if this result lacks it."""
        if case not in self._cases:
            return {}
        row = self._cases.get_loc(case)
        return {name: column[row] for name, column in self._case_columns.items()}

    def observed(self, case: str) -> list[Observed]:
        """Return a case's observations, without those that count only in the task's own subgroups."""
        columns = self._observation_columns
        cases = columns["case"]  # They are in order.
        if case not in cases.categories:
            return []
        code = cases.codes.dtype.type(cases.categories.get_loc(case))
        rows = np.arange(cases.codes.searchsorted(code), cases.codes.searchsorted(code, "right"))
        rows = rows[~np.asarray(columns[SUBGROUP_ONLY][rows])] if SUBGROUP_ONLY in columns else rows
        return list(map(Observed, *(np.asarray(columns[name][rows]).tolist() for name in Observed._fields)))

    # Taking rows of a DataFrame is several times as slow, and a report asks for hundreds of cases.
    @cached_property
    def _observation_columns(self) -> dict[str, Any]:
        return {str(name): column.array for name, column in self.result.observations.items()}

    @cached_property
    def _case_columns(self) -> dict[str, Any]:
        return {str(name): column.array for name, column in self.result.case_table.items()}

    @cached_property
    def _cases(self) -> "pd.Index[str]":
        cases: pd.Index[str] = pd.Index(self.result.case_table["case"])
        return cases


@dataclass(frozen=True, eq=False)
class ViewRequest(Generic[TaskOptions]):
    """The results whose cases are to be shown. The last side is the one under review."""

    reference: Path | None
    """Where the reference is, if that is known and it is still there."""
    sides: tuple[Side[TaskOptions], ...]
    """A `Side` for each result."""
    images: str | None = None
    """Where the user says the images are: a folder, or a pattern with `{case}`."""


@dataclass(frozen=True)
class Shape:
    """A box in a picture or a volume, in pixels or voxels from the corner of the first one."""

    side: str
    outcome: Literal["hit", "missed", "invented", "ignored", "reference"]
    low: tuple[float, ...]
    high: tuple[float, ...]
    """Opposite corners: (x, y) in a film, and the array's three axes in a volume."""
    label: str = ""
    round: bool = False
    """Draw the ellipse inside the box, as for a nodule with a centre and a diameter."""


@dataclass(frozen=True, eq=False)
class Film:
    """A flat image, with what each side found in it."""

    width: int
    height: int
    pixels: NDArray[np.uint8] | None = None
    """Rows, columns and RGB. Without them the shapes are drawn on black."""
    label: str = ""
    shapes: tuple[Shape, ...] = ()


@dataclass(frozen=True, eq=False)
class Volume:
    """A scan and each side's mask on one grid, whose axes run to the patient's left, back and head."""

    shape: tuple[int, int, int]
    spacing_mm: tuple[float, float, float]
    focus: tuple[int, int, int]
    """The voxel at which to open, such as the middle of the largest error."""
    scan: NDArray[np.number] | None = None
    """Grey values, or with a fourth axis, 8-bit RGB. A flat image has its columns first, and one slice."""
    masks: Mapping[str, NDArray[np.bool_]] = field(default_factory=dict)
    """The chosen class, by `REFERENCE` and each side's name."""
    shapes: tuple[Shape, ...] = ()
    oriented: bool = True
    """Whether the files say how the patient lies. If not, no side labels are drawn."""
    measured: bool = True
    """Whether the files give the spacing. If not, the scale bar counts pixels."""
    label: str = ""
    """What the masks are of, such as the name of the class."""


@dataclass(frozen=True)
class Fact:
    """One thing that the reference and the sides each say of a case, such as its volume or its label."""

    label: str
    values: Mapping[str, str]
    """By `REFERENCE` and each side's name. One that says nothing is left out.

    A comparison's report quotes them, so they hold no free text, such as a model's answer in full.
    """
    aside: bool = False
    """Whether it has no bearing on the metric being looked at. The report then leaves it out."""


@dataclass(frozen=True, eq=False)
class CaseView:
    """All that is shown of one case."""

    volume: Volume | None = None
    """A scan with its masks and shapes, drawn in three planes."""
    films: tuple[Film, ...] = ()
    """Flat images, each with its shapes by side and outcome."""
    facts: tuple[Fact, ...] = ()
    """The rows of a table, with a column for the reference and for each side."""
    texts: tuple[Excerpt, ...] = ()
    """Longer texts, such as an answer or a trace."""
    warnings: tuple[str, ...] = ()
    """A sentence for each file that is missing, or has changed since it was scored."""


ShowCase: TypeAlias = Callable[[str, str, bool], CaseView]
"""Takes a case, the metric being looked at, and whether pixels are wanted.

Without pixels it reads no image or mask, and gives the facts and texts that the bundles hold.
"""
