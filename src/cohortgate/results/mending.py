"""Work out the options under which a refused command would work."""

from collections.abc import Mapping
from typing import Any

from cohortgate.core.errors import InputError
from cohortgate.core.task import Source, Task
from cohortgate.core.validation import as_list
from cohortgate.execution.executor import Executor
from cohortgate.results.scoring import measure_task

_MOST_ROUNDS = 6


def mend_options(
    error: InputError,
    task: Task[Any],
    sources: tuple[Source, Source | None, Source | None],
    options: Mapping[str, Any],
) -> tuple[dict[str, Any], list[str]]:
    """Return the options with what the error suggests, and the further errors that were met on the way.

    `sources` are the reference, the prediction and the cohort. A task that is quick is tried again with
    each suggestion, so that a user with several faults to mend learns of them all at once.
    """
    mended, further = _merged(options, error.mend), []
    for _ in range(_MOST_ROUNDS if task.quick else 0):
        try:
            measure_task(task, *sources, mended, Executor())
            break
        except InputError as later:
            if not (later.mend and "columns" in later.mend):
                further.append(str(later))
            if (again := _merged(mended, later.mend)) == mended:
                break
            mended = again
    return mended, further


def _merged(options: Mapping[str, Any], mend: Mapping[str, Any]) -> dict[str, Any]:
    """Add the suggested options. A heading joins those that the user gave, since tables may differ."""
    merged = {**options, **mend}
    if "columns" in mend:
        merged["columns"] = dict(options.get("columns") or {})
        for name, heading in mend["columns"].items():
            given: Any = as_list(merged["columns"].get(name, []))
            merged["columns"][name] = list(dict.fromkeys([*given, heading])) if given else heading
    return merged
