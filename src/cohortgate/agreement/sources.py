"""Name the readers' sources, and have a task read them as a panel."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from cohortgate.core.errors import InputError, listing
from cohortgate.core.options import Options, Role
from cohortgate.core.panel import REFERENCE, Panel, PanelRequest
from cohortgate.core.task import Source, Task
from cohortgate.execution.executor import Executor
from cohortgate.formats.case_files import expanded
from cohortgate.formats.reader_files import name_readers
from cohortgate.formats.tables.cohort_table import read_cohort
from cohortgate.formats.tables.headings import named_columns
from cohortgate.results.registry import NAMES, load_task
from cohortgate.results.scoring import for_task, parse_options

AIDED = " (aided)"
"""Ends the name under which a reader's second reading sits in a panel."""
Readers: TypeAlias = Source | Sequence[Path | str] | Mapping[str, Source]


def open_panel(
    task: Task[Any],
    sources: Mapping[str, Source],
    model: Source | None,
    cohort: Source | None,
    options: Mapping[str, Any],
    executor: Executor,
    positive_from: float | None = None,
) -> Panel:
    assert task.panel is not None
    parsed = parse_options(task, options)
    is_column = len(sources.keys() - {REFERENCE}) == 1 and getattr(parsed, "prediction_column", None)
    _refuse_repeats(sources, None if is_column else model)
    if model is None:
        _refuse_model_options(parsed)
    with named_columns(parsed.headings, needed=True):
        listed = None if cohort is None else read_cohort(cohort, parsed)
        request = PanelRequest(sources, model, listed, parsed, for_task(executor, task.name), positive_from)
        panel = task.panel(request)
    _refuse_odd_names(panel.cases)
    return panel


def paths_of(readers: Readers) -> list[Path | str]:
    if isinstance(readers, Mapping | pd.DataFrame):
        return []
    return [readers] if isinstance(readers, str | Path) else list(readers)


def named_readers(readers: Readers, task: Task[Any]) -> dict[str, Source]:
    """Return each reader's source by name."""
    if task.panel is None:
        able = [name for name in NAMES if load_task(name).panel]
        raise InputError(f"The {task.name} task has no majority of readers. Choose one of {listing(able)}.")
    sources: dict[str, Source] = {}
    if isinstance(readers, pd.DataFrame):
        sources["table"] = readers
    elif isinstance(readers, Mapping):
        sources |= {str(name): source for name, source in readers.items()}
    else:
        paths = paths_of(readers)
        if not all(isinstance(path, str | Path) for path in paths):
            raise InputError("Readers that are not paths need names. Give a dict, such as {'a': table, ...}.")
        sources |= name_readers(paths)
    if len(sources) < (1 if task.readers_in_columns else 2):
        raise InputError(
            f"Agreement needs two readers or more, and has {listing(sources.values()) or 'none'}. Give a "
            "path for each, or one pattern with {rater}, in quotes."
        )
    _refuse_odd_names(sources)
    if taken := [name for name in sources if name == REFERENCE or name.endswith(AIDED)]:
        raise InputError(f"A reader cannot be called {taken[0]!r}, which has a meaning here. Rename them.")
    return sources


def _refuse_odd_names(names: Iterable[str]) -> None:
    if odd := [name for name in names if name in ("", "..") or Path(name).name != name]:
        raise InputError(
            f"Each reader gets a folder of their name, and {odd[0]!r} cannot name a folder. Choose another."
        )


def _refuse_repeats(readers: Mapping[str, Source], model: Source | None) -> None:
    """Refuse a source that is given twice, since it would vote in the majority that it is held to."""
    seen: dict[object, str] = {}
    for who, source in [*((f"reader {name}", own) for name, own in readers.items()), ("the model", model)]:
        key = os.path.realpath(expanded(source)) if isinstance(source, str | Path) else id(source)
        if seen.setdefault(key, who) != who:
            what = "One table" if isinstance(source, pd.DataFrame) else source
            raise InputError(
                f"{what} is both {seen[key]} and {who}, who would agree by definition. Give it once."
            )


def _refuse_model_options(options: Options) -> None:
    changed = options.model_dump(exclude_defaults=True)
    idle = [name for name in changed if options.role(name) is Role.PREDICTION]
    if idle:
        raise InputError(
            f"There is no model for {listing(idle)} to apply to. Readers are references, and take only a "
            "reference's options. Add --model, or leave that out."
        )
