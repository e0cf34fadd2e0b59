"""What a task is: a function from a reference and a prediction to observations."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeAlias, TypeVar

import pandas as pd

from cohortgate.core.arrays import Inputs
from cohortgate.core.cohort import Cohort
from cohortgate.core.figures import Figure
from cohortgate.core.metric import Metric
from cohortgate.core.options import Options
from cohortgate.core.waiver import Waiver

if TYPE_CHECKING:
    from cohortgate.core.panel import Panel, PanelRequest
    from cohortgate.core.views import ShowCase, ViewRequest
    from cohortgate.execution.executor import Executor

Source: TypeAlias = Path | str | pd.DataFrame
TaskOptions = TypeVar("TaskOptions", bound=Options)


@dataclass(frozen=True, eq=False)
class Request(Generic[TaskOptions]):
    """What the user asked to have scored."""

    reference: Source
    prediction: Source | None
    listed: Cohort | None
    """The user's cohort table, if any."""
    options: TaskOptions
    executor: "Executor"


@dataclass(frozen=True, eq=False)
class Measurement:
    """What a task found. Everything downstream is computed from this, by code that knows no task."""

    options: Options
    """The request's options, with those that default to something in the data filled in."""
    cohort: Cohort
    declarations: Mapping[str, Metric]
    rows: pd.DataFrame
    """`case`, `metric`, `numerator` and `denominator`; optionally `item` and items' own subgroup columns."""
    reference_hashes: Mapping[str, str]
    prediction_hashes: Mapping[str, str]
    """Hashes of each case's logical content. A case with no prediction hash is `missing`."""
    unscored: Collection[str] = ()
    """Cases lost to a failure that is not the model's."""
    lost_shares: Mapping[str, float] = field(default_factory=dict)
    """The share of each scored case's items, such as trials, that was lost to such a failure."""
    unlisted: Collection[str] = ()
    """Cases that the prediction file never mentions, in a format that lists only detections, such as COCO's.

    They are scored as "nothing found", and are not `missing`. But the model may never have seen them, so a
    promoted baseline's old predictions do not count as covering a new case that is unlisted.
    """
    notes: tuple[str, ...] = ()
    files: Mapping[str, bytes] = field(default_factory=dict)
    """More files for the bundle, by name."""
    figures: tuple[Figure, ...] = ()
    """The task's own figures for the report, each with a title of its own."""
    rankings: pd.DataFrame | None = None
    """The scored rows of the ranking metrics, as `cohortgate.core.rankings` describes them."""
    may_be_undefined: Collection[str] = ()
    """Metrics that by definition have no value in some cases, or whose gaps the task's own notes explain.

    For any other, the result gets a note that names the cases with no value.
    """
    model: str | None = None
    """What the predictions call the model that made them, if they say.

    `compare` then warns when different models are given as seeds of one.
    """
    corrections: Collection[str] = ()
    """A sentence for each way in which these very files are read otherwise than by the first release.

    A comparison with a result of that release quotes them, and asks for it to be scored again.
    """
    by_readers: bool = False
    """Whether the predictions are human readers', of whom there are no training seeds."""


@dataclass(frozen=True)
class Task(Generic[TaskOptions]):
    """One kind of scoring."""

    name: str
    """The name that commands know it by, which must be its entry point's too."""
    version: int
    """Part of the definition fingerprint. It rises when an existing metric changes its meaning."""
    options: type[TaskOptions]
    """Its class of options: `Options`, or a subclass."""
    measure: Callable[[Request[TaskOptions]], Measurement]
    """A `ByCase`, or a function from a `Request` to a `Measurement`."""
    linked_files: Callable[[Path], Iterable[Path]] | None = None
    """The files that a reference points to, so that the pipeline notices when they change."""
    panel: "Callable[[PanelRequest[TaskOptions]], Panel] | None" = None
    """Reads several readers' labels, for a task in which they have a majority."""
    model_in: Callable[[Mapping[str, bytes]], str | None] | None = None
    """Names the model, or its recipe, that the task's files in a bundle show."""
    quick: bool = False
    """Whether measuring takes seconds and is free, so that a command can be tried before it is offered."""
    waivers: tuple[Waiver, ...] = ()
    """The definition settings that `compare --waive` may let differ."""
    readers_in_columns: bool = False
    """Whether the panel takes a single table too, whose columns are the readers."""
    view: "Callable[[ViewRequest[TaskOptions]], ShowCase] | None" = None
    """Opens results for review, and returns the function that shows one of their cases."""
    arrays: Callable[[Inputs], AbstractContextManager[Inputs]] | None = None
    """A context manager that lets `score` take arrays and Series.

    It gets the `Inputs`, and yields them with paths or DataFrames in place of the arrays. It stays open while
    they are scored.
    """
