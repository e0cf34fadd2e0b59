"""Experiments' `metrics_3d.csv` files as results, so that they can be ranked without their masks."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, listing
from cohortgate.core.hashing import digest
from cohortgate.core.metric import Metric
from cohortgate.core.options import Options
from cohortgate.core.task import Measurement, Task
from cohortgate.gate.comparable import Named
from cohortgate.results.result import RESULT_FILE
from cohortgate.results.scoring import summarise
from cohortgate.tasks.segmentation.aggregate.case_rows import ROWS_FILE, CaseRow
from cohortgate.tasks.segmentation.aggregate.folders import find_runs
from cohortgate.tasks.segmentation.aggregate.measures import MEASURES
from cohortgate.tasks.segmentation.aggregate.reading import SUMMARY_FILE, PossibleRun, read_run
from cohortgate.tasks.segmentation.aggregate.run import FOREGROUND, Run, grouped


def experiment_results(folder: Path) -> tuple[dict[str, list[Named]], list[str]]:
    """Return each experiment's seeds, with their folds joined, and notes. A lone one's seeds stay apart.

    `folder` holds experiments, or is one, or is one run. There are none if it has another layout.
    """
    runs, notes = _runs(folder)
    if unscored := [run.label for run in runs if not run.rows]:
        notes.append(
            f"Passed over, as having no {ROWS_FILE} with each patient's scores: {listing(unscored)}."
        )
    if runs and len(unscored) == len(runs):
        raise InputError(
            f"{folder} has no run with a {ROWS_FILE}, and a ranking needs each patient's scores."
        )
    experiments = {
        base: {
            name: _result(f"{base}/{name}", folds) for name, folds in grouped(own, lambda r: r.name).items()
        }
        for base, own in grouped((run for run in runs if run.rows), lambda run: run.base).items()
    }
    if len(experiments) != 1:
        return {base: list(seeds.values()) for base, seeds in experiments.items()}, notes
    return {own.name: [own] for seeds in experiments.values() for own in seeds.values()}, notes


def holds_experiments(folder: Path) -> bool:
    """Return whether a folder has experiments whose runs keep each patient's scores."""
    runs = _summarised(folder, "*/*/") + _summarised(folder, "*/*/*/*/")
    return any((own / ROWS_FILE).exists() for own in runs)


def _summarised(folder: Path, pattern: str) -> list[Path]:
    found = (path.parent for path in sorted(folder.glob(pattern + SUMMARY_FILE)))
    return [own for own in found if not (own / RESULT_FILE).exists()]


def _runs(folder: Path) -> tuple[list[Run], list[str]]:
    if holds_experiments(folder):
        return find_runs(folder, "")
    own = _summarised(folder, "") or _summarised(folder, "*/")
    if not any((run / ROWS_FILE).exists() for run in own):
        return [], []
    places = (PossibleRun(run, run.parent.parent, run.parent.name, run.name) for run in own)
    return [run for place in places if (run := read_run(place, ""))], []


def _result(name: str, folds: Sequence[Run]) -> Named:
    by_patient: dict[str, list[CaseRow]] = {}
    for run in folds:
        rows = sorted(run.rows or (), key=lambda row: row.name)
        if shared := sorted({row.patient for row in rows} & by_patient.keys()):
            raise InputError(f"The folds of {name} share {listing(shared)}. Rank each fold on its own.")
        for row in rows:
            by_patient.setdefault(row.patient, []).append(row)
    rows = [row for own in by_patient.values() for row in own]
    classes = sorted({row.name for row in rows})
    averaged = [own for own in classes if own in (folds[0].classes or classes)]
    declarations = {}
    for family in MEASURES:
        metric = (
            Metric(range=(0, 1))
            if family == "dice"
            else Metric(direction="lower", unit="mm", range=(0, None))
        )
        # Some evaluations leave the distances of a miss blank, which must not pass for two empty masks.
        hides = any((row.missed or row.invented) and row.values[family] is None for row in rows)
        metric = metric.model_copy(update={"headline": family != "assd", "vacuous": not hides})
        declarations[f"{family}/{FOREGROUND}"] = metric.macro([f"{family}/{own}" for own in averaged])
        secondary = metric.model_copy(update={"headline": False})
        declarations |= {f"{family}/{own}": metric if own in averaged else secondary for own in classes}
    observed = [
        (row.patient, f"{family}/{row.name}", value or 0.0, float(value is not None))
        for row in rows
        for family, value in row.values.items()
    ]
    measurement = Measurement(
        options=Options(),
        cohort=Cohort.of(sorted(by_patient), name),
        declarations=declarations,
        rows=pd.DataFrame(observed, columns=["case", "metric", "numerator", "denominator"]),
        reference_hashes={
            case: digest([(row.name, row.reference_voxels) for row in own if row.reference_voxels])
            for case, own in by_patient.items()
        },
        prediction_hashes={case: digest([row.values for row in own]) for case, own in by_patient.items()},
        may_be_undefined=declarations,
    )
    return Named(name, summarise(Task(ROWS_FILE, 1, Options, lambda _: measurement), measurement))
