"""The warnings that go beside a table of runs."""

import math
from collections.abc import Hashable, Iterator, Sequence

from cohortgate.core.errors import listing
from cohortgate.formats.tables.cells import tidy
from cohortgate.tasks.segmentation.aggregate.case_rows import ROWS_FILE
from cohortgate.tasks.segmentation.aggregate.cohorts import cohort_notes
from cohortgate.tasks.segmentation.aggregate.measures import MEASURES, mean
from cohortgate.tasks.segmentation.aggregate.run import (
    ADVISED_SEEDS,
    FOREGROUND,
    MissRule,
    Run,
    by_experiment,
    grouped,
)

_RECIPE = ("optim", "lr", "epochs", "data_hash")


def caveats(runs: Sequence[Run]) -> list[str]:
    """Return the warnings about runs of one definition."""
    experiments = by_experiment(runs)
    seeds = {name: len({_seed(run) for run in own if run.scores}) for name, own in experiments.items()}
    findings = {
        "Fewer than three seeds, too few to tell a difference from chance": [
            f"{name} ({count})" for name, count in seeds.items() if count < ADVISED_SEEDS
        ],
        "Runs repeat a seed or a prediction, so the deviation is too small": [
            name for name, own in experiments.items() if _repeats(own)
        ],
        "Runs differ in model or loss, and the first run's are shown": [
            name
            for name, own in experiments.items()
            if any(len({run.fields.get(key) for run in own} - {None}) > 1 for key in ("model", "loss"))
        ],
        "Runs were trained with different settings or data, so they are not seeds of one model": [
            name for name, own in experiments.items() if len({_recipe(run) for run in own} - {()}) > 1
        ],
        "No 3D figures": [run.label for run in runs if not run.scores],
        "Undefined, and so left out of its cell and of that run's fg": [
            f"{run.label} ({', '.join(names)})" for run in runs if (names := _undefined(run))
        ],
        f"The figures are not the means of {ROWS_FILE}, so one of the files is stale or incomplete": [
            run.label for run in runs if _contradicts_rows(run)
        ],
        f"No {ROWS_FILE}, so the patients, the misses and the rule for a miss cannot be checked": [
            run.label for run in runs if run.scores and run.rows is None
        ],
        "Scored on another split than val, or on several": [
            run.label for run in runs if {row.split for row in run.rows or ()} - {"val", "all", ""}
        ],
    }
    notes = [f"{text}: {listing(names, limit=len(names))}." for text, names in findings.items() if names]
    if len({frozenset(run.training_dice) for run in runs if set(run.training_dice) - {FOREGROUND}}) > 1:
        notes.append("The runs were trained on different classes, so their 2D Dice may not compare.")
    return [*notes, *cohort_notes(runs), *(note for own in experiments.values() for note in _misses(own))]


def _seed(run: Run) -> Hashable:
    return run.name if run.fields.get("seed") is None else run.fields["seed"]


def _recipe(run: Run) -> tuple[tuple[str, str], ...]:
    keys = (key for key in sorted(run.fields) if key.startswith("settings.") or key in _RECIPE)
    return tuple((key, str(run.fields[key])) for key in keys)


def _repeats(runs: Sequence[Run]) -> bool:
    predictions = [run.result.fingerprints.prediction for run in runs if run.result]
    return len(grouped(runs, _seed)) < len(runs) or len(set(predictions)) < len(predictions)


def _undefined(run: Run) -> list[str]:
    names = [*run.classes, FOREGROUND] if run.scores else []
    return [f"{metric} {name}" for name in names for metric in MEASURES if run.score(metric, name) is None]


def _contradicts_rows(run: Run) -> bool:
    if run.rows is None:
        return False
    for name in run.classes:
        written = tidy(name)
        rows = [row for row in run.rows if row.name == written]
        for metric in MEASURES:
            stated, found = run.score(metric, name), mean(row.values[metric] for row in rows)
            if stated is None or found is None:
                if stated != found and (metric, name) in run.scores:
                    return True
            elif not math.isclose(stated, found, abs_tol=10 ** -MEASURES[metric].decimals):
                return True
    return False


def _misses(runs: Sequence[Run]) -> Iterator[str]:
    """Yield a note that counts missed and invented classes, which distort the mean distances."""
    counts = []
    for name in dict.fromkeys(name for run in runs for name in run.classes):
        written = tidy(name)
        rows = [row for run in runs for row in run.rows or () if row.name == written]
        kinds = {"missed": sum(row.missed for row in rows), "invented": sum(row.invented for row in rows)}
        counts += [f"{name} {kind} in {count} of {len(rows)}" for kind, count in kinds.items() if count]
    if counts:
        rule = MissRule.NAN if any(MissRule.NAN in run.miss_rules for run in runs) else MissRule.DIAGONAL
        yield f"{runs[0].experiment}: {', '.join(counts)} volumes over all runs; {rule}."
