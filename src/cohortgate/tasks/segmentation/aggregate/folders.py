"""Find the runs below a metrics folder."""

from collections.abc import Iterator
from pathlib import Path

from cohortgate.core.errors import InputError, counted, listing
from cohortgate.results.result import RESULT_FILE
from cohortgate.tasks.segmentation.aggregate.case_rows import ROWS_FILE
from cohortgate.tasks.segmentation.aggregate.reading import SUMMARY_FILE, PossibleRun, holds_run, read_run
from cohortgate.tasks.segmentation.aggregate.run import Run, grouped

CATEGORIES = "augmentation_metrics"
_LONE_RUN = "bundle"
"""The run's name for a bundle that lies directly in its experiment's folder."""


def find_runs(root: Path, wanted: str) -> tuple[list[Run], list[str]]:
    """Return the runs whose experiment's name holds `wanted`, and notes on the folders skipped."""
    if not root.is_dir():
        found = "is not a folder" if root.exists() else "does not exist"
        raise InputError(f"{root} {found}. Give the folder that holds the experiments with --metrics-dir.")
    runs, passed_over, problems = [], [], list[str]()
    for place in _places(root, problems):
        try:
            if not holds_run(place):
                if wanted in place.experiment:
                    passed_over.append(place.folder.relative_to(root))
            elif run := read_run(place, wanted):
                runs.append(run)
        except InputError as error:
            problems += str(error).splitlines()
    problems = list(dict.fromkeys([*problems, *_clashes(runs)]))
    if len(problems) > 1:
        raise InputError(
            "\n  ".join([f"{counted(len(problems), 'problem')}; nothing was written:", *problems])
        )
    if problems:
        raise InputError(problems[0])
    if not runs and wanted:
        raise InputError(f"{root} has no run whose experiment's name holds {wanted!r}. Change --filter.")
    if not runs:
        raise InputError(
            f"{root} has no runs. Give a --metrics-dir with a {SUMMARY_FILE} or a segmentation bundle in "
            f"<experiment>/<run>/ or {CATEGORIES}/<category>/<experiment>/<run>/."
        )
    note = f"Passed over, as no segmentation runs in a known layout: {listing(passed_over)}."
    return runs, [note] if passed_over else []


def _places(root: Path, problems: list[str]) -> Iterator[PossibleRun]:
    def entries(folder: Path) -> list[Path]:
        # Hidden folders include the drafts of bundles that are being written.
        try:
            return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
        except OSError as error:
            problems.append(f"{folder}: cannot be read ({error.strerror}). Check its permissions.")
            return []

    def folders(parent: Path) -> list[Path]:
        return [entry for entry in entries(parent) if entry.is_dir()]

    def has_results(folder: Path) -> bool:
        return any(entry.name in (SUMMARY_FILE, RESULT_FILE, ROWS_FILE) for entry in entries(folder))

    nested = folders(root / CATEGORIES) if (root / CATEGORIES).is_dir() else []
    for category in [root, *nested]:
        for experiment in folders(category):
            places = [PossibleRun(experiment, category, experiment.name, _LONE_RUN)]
            places += [
                PossibleRun(folder, category, experiment.name, folder.name) for folder in folders(experiment)
            ]
            yield from (place for place in places if has_results(place.folder))


def _clashes(runs: list[Run]) -> list[str]:
    problems = [
        f"{listing(run.folder for run in same)} are all run {same[0].name!r} of experiment "
        f"{same[0].experiment!r}. Remove the copies, or give each its own name."
        for same in grouped(runs, lambda run: (run.base, run.fold, run.name)).values()
        if len(same) > 1
    ]
    for base, folds in grouped((run for run in runs if run.fold is not None), lambda run: run.base).items():
        if len(categories := grouped(folds, lambda run: run.category)) > 1:
            problems.append(
                f"The folds of {base!r} are spread over {listing(categories)}. Move them into one."
            )
    return problems
