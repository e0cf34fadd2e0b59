"""What another package needs to add a task or an estimator. Later releases keep these names."""

from importlib import import_module
from typing import TYPE_CHECKING

from cohortgate.clinical_text.choices import chosen_options
from cohortgate.clinical_text.labeller import CHEST_FINDINGS, Labeller
from cohortgate.core.arrays import Inputs
from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError
from cohortgate.core.figures import (
    Casebook,
    Entry,
    Excerpt,
    Gallery,
    HeatMap,
    Histogram,
    Level,
    LinePlot,
    MarkedCell,
    MarkedPoint,
    Picture,
    Scatter,
    Series,
    Table,
)
from cohortgate.core.hashing import digest
from cohortgate.core.ids import unique_ids
from cohortgate.core.metric import Metric
from cohortgate.core.options import Options, Role
from cohortgate.core.task import Measurement, Request, Task
from cohortgate.core.views import REFERENCE, CaseView, Fact, Film, Shape, ShowCase, Side, ViewRequest, Volume
from cohortgate.execution.case_cache import CacheRecipe, CaseInputs
from cohortgate.execution.executor import Executor
from cohortgate.formats.case_files import CaseFile, find_case_files
from cohortgate.formats.documents import read_jsonl
from cohortgate.formats.images.case_images import CaseImages
from cohortgate.formats.tables import csv_bytes, read_table
from cohortgate.formats.tables.arrays import arrays_as_tables
from cohortgate.formats.tables.cohort_table import cohort_in
from cohortgate.formats.text import read_text
from cohortgate.llm.judging import Judge, ask_verdicts, json_objects
from cohortgate.llm.messages import Question
from cohortgate.llm.thoughts import split_thoughts
from cohortgate.results.by_case import ByCase
from cohortgate.results.case_records import CaseRows
from cohortgate.results.paired_values import PairedValues
from cohortgate.results.task_check import check_task
from cohortgate.stats.estimator import Estimator, Sample
from cohortgate.stats.families import FunctionOfCases, FunctionOfRatios

if TYPE_CHECKING:
    from cohortgate.formats.images.photos import read_rgb
    from cohortgate.formats.images.rendering import render
    from cohortgate.formats.volumes.case_reader import on_grid, read_label_map, read_structures
    from cohortgate.formats.volumes.grid import Grid
    from cohortgate.formats.volumes.label_map import LabelMap

__all__ = [
    "CHEST_FINDINGS",
    "REFERENCE",
    "ByCase",
    "CacheRecipe",
    "CaseFile",
    "CaseImages",
    "CaseInputs",
    "CaseRows",
    "CaseView",
    "Casebook",
    "Cohort",
    "Entry",
    "Estimator",
    "Excerpt",
    "Executor",
    "Fact",
    "Film",
    "FunctionOfCases",
    "FunctionOfRatios",
    "Gallery",
    "Grid",
    "HeatMap",
    "Histogram",
    "InputError",
    "Inputs",
    "Judge",
    "LabelMap",
    "Labeller",
    "Level",
    "LinePlot",
    "MarkedCell",
    "MarkedPoint",
    "Measurement",
    "Metric",
    "Options",
    "PairedValues",
    "Picture",
    "Question",
    "Request",
    "Role",
    "Sample",
    "Scatter",
    "Series",
    "Shape",
    "ShowCase",
    "Side",
    "Table",
    "Task",
    "ViewRequest",
    "Volume",
    "arrays_as_tables",
    "ask_verdicts",
    "check_task",
    "chosen_options",
    "cohort_in",
    "csv_bytes",
    "digest",
    "find_case_files",
    "json_objects",
    "on_grid",
    "read_jsonl",
    "read_label_map",
    "read_rgb",
    "read_structures",
    "read_table",
    "read_text",
    "render",
    "split_thoughts",
    "unique_ids",
]  # fmt: skip
_READERS = {
    "read_rgb": "images.photos",
    "render": "images.rendering",
    **dict.fromkeys(
        ["Grid", "LabelMap", "on_grid", "read_label_map", "read_structures"], "volumes.case_reader"
    ),
}


def __getattr__(name: str) -> object:
    """Import a reader when it is first used, so that a task of tables waits for no imaging library."""
    if name not in _READERS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"cohortgate.formats.{_READERS[name]}"), name)
