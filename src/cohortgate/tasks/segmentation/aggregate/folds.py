"""A cross-validation: the runs of the experiments `<base>_fold<k>` that share a definition."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, islice

import pandas as pd

from cohortgate.core.errors import listing
from cohortgate.core.ordering import natural
from cohortgate.formats.tables import csv_bytes
from cohortgate.tasks.segmentation.aggregate.case_rows import ROWS_FILE, CaseRow
from cohortgate.tasks.segmentation.aggregate.definitions import Definition
from cohortgate.tasks.segmentation.aggregate.measures import MEASURES, mean
from cohortgate.tasks.segmentation.aggregate.run import ADVISED_SEEDS, FOREGROUND, Run, grouped

_UNSAFE = re.compile(r"[^\w .,+=@-]")


@dataclass(frozen=True)
class CrossValidation:
    base: str
    definition: Definition
    folds: dict[int, list[Run]]
    divided: bool
    """Whether other runs of this base have another definition."""

    @property
    def runs(self) -> list[Run]:
        return [run for runs in self.folds.values() for run in runs]

    @property
    def title(self) -> str:
        return f"{self.base} (definition {self.definition.number})" if self.divided else self.base

    @property
    def pooled_name(self) -> str:
        suffix = f"~definition{self.definition.number}" if self.divided else ""
        return f"cv_pooled_{file_safe(self.base)}{suffix}.csv"

    @property
    def completeness(self) -> str:
        """A line on the runs found, of folds 0 to the last (two or more) by all seeds (three or more)."""
        found = {(run.fold, run.name) for run in self.runs}
        seeds = {name for _, name in found}
        further = (name for number in count() if (name := f"seed{number}") not in seeds)
        names = sorted([*seeds, *islice(further, max(0, ADVISED_SEEDS - len(seeds)))], key=natural)
        expected = [(fold, name) for fold in range(max(1, *self.folds) + 1) for name in names]
        missing = [f"fold{fold}/{name}" for fold, name in expected if (fold, name) not in found]
        state = f"INCOMPLETE, missing {listing(missing, limit=100)}" if missing else "complete"
        return f"{len(found)}/{len(expected)} runs found: {state}"

    def pooled_csv(self) -> bytes | None:
        """Return each patient's mean over seeds, or None if no run has its rows."""
        seeds: dict[tuple[str, str, int], list[CaseRow]] = {}
        for fold, runs in self.folds.items():
            for run in runs:
                for row in run.rows or ():
                    seeds.setdefault((row.patient, row.name, fold), []).append(row)
        cells = []
        for (patient, name, fold), rows in sorted(seeds.items()):
            means = [mean(row.values[metric] for row in rows) for metric in MEASURES]
            cells.append([patient, fold, name, len(rows), *means])
        columns = ["patient", "fold", "class_name", "n_seeds", *MEASURES]
        return csv_bytes(pd.DataFrame(cells, columns=columns), missing="nan") if cells else None


def cross_validations(definitions: Sequence[Definition]) -> list[CrossValidation]:
    families = [
        (base, definition, runs)
        for definition in definitions
        for base, runs in grouped(filter(_is_scored_fold, definition.runs), lambda run: run.base).items()
    ]
    parts = Counter(base for base, _, _ in families)
    return [
        CrossValidation(
            base, definition, dict(sorted(grouped(runs, lambda run: run.fold or 0).items())), parts[base] > 1
        )
        for base, definition, runs in sorted(families, key=lambda family: family[0])
    ]


def fold_notes(study: CrossValidation, everything: Sequence[CrossValidation]) -> list[str]:
    """Return notes on runs without rows, and on last folds that other studies suggest are lost."""
    notes, last, furthest = [], max(study.folds), max(max(other.folds) for other in everything)
    if last < furthest:
        notes.append(
            f"{study.title} ends at fold {last} and others at fold {furthest}, so folds may be missing."
        )
    if lacking := [run.label for run in study.runs if run.rows is None]:
        effect = "is not written" if len(lacking) == len(study.runs) else "leaves them out"
        notes.append(f"{listing(lacking)}: no {ROWS_FILE}, so {study.pooled_name} {effect}.")
    return notes


def file_safe(text: str) -> str:
    """Return the text as part of a file name, with separators and the like escaped as in a URL."""
    return _UNSAFE.sub(
        lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode(errors="surrogatepass")), text
    )


def _is_scored_fold(run: Run) -> bool:
    return run.fold is not None and ("dice", FOREGROUND) in run.scores
