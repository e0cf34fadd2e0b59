"""Hold a task to the rules that results and the gate rely on, on its author's own example."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from cohortgate.core.arrays import Data
from cohortgate.core.errors import InputError, listing
from cohortgate.core.task import Source, Task
from cohortgate.execution.executor import Executor
from cohortgate.formats.tables import read_table
from cohortgate.formats.text import read_text
from cohortgate.results.faults import FaultyTaskError
from cohortgate.results.registry import checked_task, load_task
from cohortgate.results.result import Result
from cohortgate.results.scoring import score_task

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def check_task(
    task: Task[Any] | str,
    reference: Data,
    prediction: Data | None = None,
    cohort: Data | None = None,
    **options: Any,
) -> Result:
    """Score an example as `score` does, and raise an `InputError` that lists the task's faults, if any.

    `task` is a `Task`, which need not be installed, or an installed one's name. Beyond the checks of every
    measurement, the result must be the same on a second run, and with each table's rows in other orders.
    """
    if isinstance(task, str):
        task = load_task(task)
    try:
        checked_task(task, getattr(task, "name", ""))
    except InputError as error:
        raise InputError(f"The task cannot be used: {error}.") from None
    sources: dict[str, Any] = {"reference": reference, "prediction": prediction, "cohort": cohort}

    def scored(**changed: Any) -> Result:
        return score_task(task, options=options, executor=Executor(), **(sources | changed))

    result = scored()
    if changes := _changes(result, scored()):
        fault = f"A second run changed {changes}. Seed what is random, and keep no state between runs."
        raise FaultyTaskError(task.name, [fault])

    def change_with(role: str, source: Source) -> str:
        try:
            changes = _changes(result, scored(**{role: source}))
        except Exception as error:  # The task managed the same rows in their first order.
            return f"raised {type(error).__name__}: {str(error).rstrip('.')}"
        return changes and f"changed {changes}"

    faults = []
    with tempfile.TemporaryDirectory() as scratch:
        for role, source in sources.items():
            copies = _copies(source, Path(scratch))
            if (same := next(copies, None)) is not None and (found := change_with(role, same)):
                warnings.warn(f"The {role}'s row order is not checked, as a mere copy {found}.", stacklevel=2)
            elif found := next(filter(None, (change_with(role, copy) for copy in copies)), ""):
                faults.append(f"Another order of the {role}'s rows {found}. Match rows by id, and sort them.")
    if faults:
        raise FaultyTaskError(task.name, faults)
    return result


def _changes(one: Result, other: Result) -> str:
    """Name what differs. Notes are left out, as they may name a file or a line."""
    a, b = one.summary, other.summary
    metrics = [
        name
        for name, own in a.metrics.items()
        if (own, a.declarations[name]) != (b.metrics.get(name), b.declarations.get(name))
    ]
    hashes = [
        f"the {role} fingerprint" for role, own in a.fingerprints if own != getattr(b.fingerprints, role)
    ]
    tables = [f"the {name} table" for name, own in a.tables.items() if own != b.tables.get(name)]
    return listing([*metrics, *hashes] or tables, limit=5)


def _copies(source: Source | None, scratch: Path) -> Iterator[Source]:
    """Yield a table in the form that it came in: first as it is, then reordered. Other sources give none."""
    if isinstance(source, pd.DataFrame):
        for frame in _orders(source):
            yield frame.reset_index(drop=True) if source.index.names == [None] else frame
    elif isinstance(source, str | PathLike) and Path(source).is_file():
        copy = scratch / Path(source).name
        for write in _writers(Path(source)):
            write(copy)
            yield str(copy) if isinstance(source, str) else copy


def _writers(path: Path) -> Iterator[Callable[[Path], object]]:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        yield from (frame.to_parquet for frame in _orders(pd.read_parquet(path)))
    elif suffix == ".xlsx":
        cells = pd.read_excel(path, dtype=object, keep_default_na=False)
        yield from (partial(frame.to_excel, index=False) for frame in _orders(cells))
    elif suffix == ".jsonl":
        lines = pd.DataFrame({"line": read_text(path).rstrip().split("\n")})
        for frame in _orders(lines):
            yield partial(Path.write_bytes, data="".join(frame["line"] + "\n").encode())
    elif suffix in _SEPARATORS:
        table = read_table(path)
        cells = pd.DataFrame({table.heading(name): table.text(name) for name in table.columns})
        yield from (partial(frame.to_csv, sep=_SEPARATORS[suffix], index=False) for frame in _orders(cells))


def _orders(frame: pd.DataFrame) -> list[pd.DataFrame]:
    """Return the rows as they are, reversed, and shuffled twice."""
    return [frame, frame.iloc[::-1], *(frame.sample(frac=1, random_state=seed) for seed in range(2))]
