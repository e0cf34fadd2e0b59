"""Read one run's folder: a course run's `summary.json`, a bundle's `result.json`, or both."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from cohortgate.core.errors import InputError
from cohortgate.core.scorecard import Summary
from cohortgate.formats.documents import read_json
from cohortgate.results.result import RESULT_FILE, read_summary
from cohortgate.tasks.segmentation.aggregate.case_rows import ROWS_FILE, CaseRow, read_rows
from cohortgate.tasks.segmentation.aggregate.measures import MEASURES
from cohortgate.tasks.segmentation.aggregate.run import FOREGROUND, Run

SUMMARY_FILE = "summary.json"
_FIGURE = re.compile(rf"val_({'|'.join(MEASURES)})_(.+)", re.DOTALL)

Content = TypeVar("Content")
Scores = dict[tuple[str, str], float | None]


@dataclass(frozen=True)
class PossibleRun:
    """A folder where a run may lie, and the names that its path gives it."""

    folder: Path
    category: Path
    experiment: str
    name: str


def holds_run(place: PossibleRun) -> bool:
    if _is_bundle(place.folder):
        return not _is_other_task(place.folder)
    return place.folder.parent != place.category and (place.folder / SUMMARY_FILE).exists()


def read_run(place: PossibleRun, wanted: str) -> Run | None:
    """Read a run, or return None if its experiment's name lacks `wanted`. An error lists every bad file."""
    folder, is_bundle, problems = place.folder, _is_bundle(place.folder), []

    def attempt(read: Callable[[], Content]) -> Content | None:
        try:
            return read()
        except InputError as error:
            problems.append(str(error))
            return None

    path = folder / SUMMARY_FILE
    document = (attempt(lambda: _read_document(path, named=not is_bundle)) if path.exists() else None) or {}
    names = {"experiment": place.experiment, "run": place.name} | document
    if wanted not in names["experiment"] and (document or is_bundle):
        if problems:
            raise InputError(problems[0])  # The damaged file may name a wanted experiment.
        return None

    figures = attempt(lambda: {block: _figures(document, block, path) for block in ("best", "eval")})
    result = attempt(lambda: _read_result(folder)) if is_bundle else None
    rows: tuple[CaseRow, ...] | None = None
    if is_bundle or (folder / ROWS_FILE).exists():
        rows = attempt(lambda: read_rows(folder / ROWS_FILE, validation_only=not is_bundle))
    if problems or figures is None:
        raise InputError("\n".join(problems))

    fields, scores = dict(_flattened(names)), figures["eval"]
    classes = tuple(dict.fromkeys(name for _, name in scores if name != FOREGROUND))
    if result:
        scores = _bundle_scores(result)
        classes = tuple(name.removeprefix("dice/") for name in result.declarations["dice/fg"].components)
        fields |= {f"eval.val_{metric}_{name}": value for (metric, name), value in scores.items()}
        fields |= {f"fingerprints.{role}": value for role, value in result.fingerprints}
        fields.setdefault("eval.val_patients", result.cases.expected)
    training = {name: value for (metric, name), value in figures["best"].items() if metric == "dice"}
    training.pop("legacy_fg", None)
    run = Run(
        experiment=names["experiment"],
        name=names["run"],
        folder=folder,
        category=place.category,
        fields=fields,
        classes=classes,
        scores=scores,
        training_dice=training,
        rows=rows,
        result=result,
    )
    if len(run.miss_rules) > 1:
        raise InputError(
            f"{folder}: the files give a missed class NaN distances in one place and the diagonal in "
            "another, so they come from different evaluations. Evaluate the run again."
        )
    return run


def _is_bundle(folder: Path) -> bool:
    """Return whether cohortgate wrote the folder's `result.json`. A damaged one counts, to be reported."""
    if not (folder / RESULT_FILE).exists():
        return False
    try:
        content = read_json(folder / RESULT_FILE, allow_nan=True)
    except InputError:
        return True
    return isinstance(content, dict) and "fingerprints" in content


def _is_other_task(folder: Path) -> bool:
    try:
        return read_summary(folder).task != "segmentation"
    except InputError:
        return False


def _read_document(path: Path, *, named: bool) -> dict[str, Any]:
    document = read_json(path, allow_nan=True)
    if not isinstance(document, dict):
        raise InputError(f"{path}: not a JSON object, so it is no run's summary. Restore or remove it.")
    for key in ("experiment", "run"):
        if named and key not in document:
            raise InputError(
                f"{path}: `{key}` is missing. Add it, or if this is a bundle, put its {RESULT_FILE} back."
            )
        if key in document and not (isinstance(document[key], str) and document[key].strip()):
            raise InputError(f"{path}: `{key}` is {_shown(document[key])}. Give it a name, in quotes.")
    return document


def _figures(document: Mapping[str, Any], block: str, path: Path) -> Scores:
    content = {} if document.get(block) is None else document[block]
    if not isinstance(content, dict):
        raise InputError(f"{path}: `{block}` is {_shown(content)}, not an object of figures. Correct it.")
    figures: Scores = {}
    for key, value in content.items():
        if not (found := _FIGURE.fullmatch(key)):
            continue
        measure = MEASURES[found[1]]
        if _is_undefined(value):
            figures[found[1], found[2]] = None
        elif type(value) in (int, float) and measure.admits(value):
            figures[found[1], found[2]] = float(value)
        else:
            raise InputError(
                f"{path}: {f'{block}.{key}'!r} is {_shown(value)}, but {measure.needed}, or null. "
                "Correct it, or evaluate the run again."
            )
    return figures


def _read_result(folder: Path) -> Summary:
    result = read_summary(folder)
    if "dice/fg" not in result.declarations or "dice/fg" not in result.metrics:
        raise InputError(f"{folder / RESULT_FILE} has no dice/fg. Score again, or restore the bundle.")
    return result


def _bundle_scores(result: Summary) -> Scores:
    named = ((*key.partition("/"), estimate) for key, estimate in result.metrics.items())
    return {(metric, name): estimate.value for metric, _, name, estimate in named if metric in MEASURES}


def _flattened(document: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in document.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            yield prefix + key, json.dumps(value, ensure_ascii=False)
        else:
            yield prefix + key, None if _is_undefined(value) else value


def _is_undefined(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _shown(value: object) -> str:
    return json.dumps(value)[:60]
