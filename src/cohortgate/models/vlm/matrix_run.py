"""Ask the models of a matrix, and grade their answers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cohortgate.llm.keys import find_key
from cohortgate.models.vlm.runner import ask_tasks, was_asked_as
from cohortgate.tasks.vlm import grading
from cohortgate.tasks.vlm.commands import (
    SOURCE,
    Graded,
    bundle_folders,
    chosen_models,
    earlier_grades,
    grade_models,
    selected_tasks,
)
from cohortgate.tasks.vlm.corpus.images import Corpus
from cohortgate.tasks.vlm.matrix import Matrix, with_radslice_settings
from cohortgate.tasks.vlm.options import VlmOptions
from cohortgate.tasks.vlm.records import TRANSCRIPTS_FILE


def run_matrix(
    path: Path, corpus: Path, out: Path, cohort: Path | None, options: Mapping[str, Any]
) -> dict[str, Graded]:
    """Ask for the trials that `out` lacks, and grade them all. Checks come before any paid call."""
    matrix = Matrix.read(path)
    given = {"concurrency": matrix.max_concurrency, **options, "matrix": path, "corpus": corpus}
    parsed, folder = VlmOptions.parse(given, source=SOURCE), matrix.tasks_folder(path)
    models = chosen_models(matrix.named_models(path), parsed, path)
    specs, images = selected_tasks(folder, cohort, parsed), Corpus.read(corpus)
    bundle_folders(out, list(models))
    earlier_grades(out)
    grading.refuse_unmarkable(specs, parsed)
    if parsed.judge:
        parsed.refuse_same_vendor(
            [name for name, own in models.items() if (own.maker or own.model_id) == parsed.judge_maker]
        )
        find_key(parsed.judge)
    for name, model in models.items():
        # A run that began with the provider's defaults ends with them.
        begun = was_asked_as(name, model, out / TRANSCRIPTS_FILE)
        ask_tasks(
            name,
            model if begun else with_radslice_settings(model),
            specs,
            images,
            out / TRANSCRIPTS_FILE,
            trials=matrix.n_trials,
            concurrency=parsed.concurrency,
            cache=parsed.cache_folder,
        )
    return grade_models(folder, out / TRANSCRIPTS_FILE, list(models), out, cohort, given)
