"""Make every table in memory, and only then write them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cohortgate.core.errors import InputError, listing
from cohortgate.formats.storage.atomic import write_file
from cohortgate.formats.storage.ownership import check_ours, opens_with
from cohortgate.tasks.segmentation.aggregate.caveats import caveats
from cohortgate.tasks.segmentation.aggregate.comparison import comparison_markdown, runs_csv
from cohortgate.tasks.segmentation.aggregate.cv_summary import cv_markdown
from cohortgate.tasks.segmentation.aggregate.definitions import split_by_definition
from cohortgate.tasks.segmentation.aggregate.folders import CATEGORIES, find_runs
from cohortgate.tasks.segmentation.aggregate.folds import cross_validations, file_safe, fold_notes

_CV_SUMMARY = "cv_summary.md"
_LAYOUTS = {
    "comparison.md": r"(?:## Definition 1\n\n.*\n\n)?\| experiment \| model \| loss \| seeds \|",
    "comparison_runs.csv": r"(?=(?:.*,)?experiment[,\n])(?:.*,)?run[,\n]",
    _CV_SUMMARY: r"## (?s:.*)\n\| std of fold means \|",
    "cv_pooled_*.csv": "patient,fold,class_name,n_seeds,",
}
"""How each table begins."""
_LONGEST_NAME_BYTES = 240
"""File systems take 255, and the atomic writer's draft has a longer name than its file."""


@dataclass(frozen=True)
class Tables:
    files: Mapping[Path, bytes]
    runs: int
    experiments: int
    notes: Sequence[str]

    def save(self) -> None:
        """Write all the files, or none if one of them is seen to be unwritable."""
        if problems := [problem for path in self.files if (problem := _obstacle(path))]:
            raise InputError("\n".join(dict.fromkeys(problems)))
        for path in self.files:
            check_ours(path, _is_earlier_table)
        for path, content in self.files.items():
            write_file(path, content)


def aggregate(root: Path, wanted: str = "") -> Tables:
    """Return the tables of the runs below `root` whose experiment's name holds `wanted`."""
    runs, remarks = find_runs(root, wanted)
    definitions = split_by_definition(runs)
    studies = cross_validations(definitions)
    out = root / f"filtered_{file_safe(wanted)}" if wanted else root
    if wanted:
        remarks.append(f"Only experiments whose name holds {wanted!r} are included.")

    files = {
        out / "comparison.md": comparison_markdown(definitions, remarks),
        out / "comparison_runs.csv": runs_csv(runs, definitions),
    }
    for study in studies:
        if pooled := study.pooled_csv():
            files[(out if wanted else study.runs[0].category) / study.pooled_name] = pooled
    if studies:
        files[out / _CV_SUMMARY] = cv_markdown(studies, remarks)

    notes = list(remarks)
    if len(definitions) > 1:
        notes.append(f"The runs have {len(definitions)} definitions, and each has tables of its own.")
        notes += [definition.description for definition in definitions]
    notes += [note for definition in definitions for note in caveats(definition.runs)]
    for study in studies:
        notes += [f"{study.title}: {study.completeness}.", *fold_notes(study, studies)]
    if stale := [path for path in _earlier(out) if path not in files]:
        notes.append(f"Left from an earlier aggregation, and not renewed: {listing(stale)}.")
    return Tables(files, runs=len(runs), experiments=len({run.experiment for run in runs}), notes=notes)


def _earlier(out: Path) -> list[Path]:
    if not os.path.isdir(out):  # noqa: PTH112 (never raises)
        return []
    patterns = [_CV_SUMMARY, "cv_pooled_*.csv", f"{CATEGORIES}/*/cv_pooled_*.csv"]
    return sorted(path for pattern in patterns for path in out.glob(pattern))


def _is_earlier_table(path: Path) -> bool:
    return any(path.match(name) and opens_with(path, layout) for name, layout in _LAYOUTS.items())


def _obstacle(path: Path) -> str | None:
    if any(len(os.fsencode(part.name)) > _LONGEST_NAME_BYTES for part in (path, path.parent)):
        return f"{path} cannot be written: the name is too long. Shorten the experiment's name or the filter."
    if path.is_dir():
        return f"{path} cannot be written: it is a folder. Move it away."
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        return f"{folder} is not a folder that can be written to. Check its permissions, or work on a copy."
    return None
