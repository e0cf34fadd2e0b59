"""The `_target_`s of conf/model/ that answer a vlm dataset's tasks."""

import io
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import PositiveInt

from cohortgate.core.errors import InputError, NothingScoredError, counted, listing
from cohortgate.core.validation import Settings
from cohortgate.formats.images.rendering import render
from cohortgate.formats.storage.atomic import write_file
from cohortgate.formats.tables.cohort_table import read_cohort
from cohortgate.llm.asking import DEFAULT_CACHE
from cohortgate.llm.spec import ModelSpec
from cohortgate.models.dataset import Dataset
from cohortgate.models.vlm.prompts import prompt
from cohortgate.models.vlm.runner import ask_tasks
from cohortgate.tasks.vlm.corpus.images import Corpus
from cohortgate.tasks.vlm.options import VlmOptions
from cohortgate.tasks.vlm.records import TRANSCRIPTS_FILE, Transcript, jsonl_text
from cohortgate.tasks.vlm.selection import select
from cohortgate.tasks.vlm.specs import TaskSpec

_THUMBNAIL = (16, 16)


class _Asking(Settings):
    trials: PositiveInt = 1
    concurrency: PositiveInt = 5
    cache: bool = True


def predict(dataset: Dataset, out: Path, *, resume: bool = True, **settings: Any) -> Path:
    """Ask a provider's model or a local one. `settings` are a `ModelSpec`'s, and those of `_Asking`.

    A trial with no answer stops the stage, since DVC would otherwise keep the gap for good.
    """
    own = {key: settings.pop(key) for key in _Asking.model_fields if key in settings}
    asking, model = _Asking.parse(own, source="the model"), ModelSpec.parse(settings, source="the model")
    path = out / TRANSCRIPTS_FILE
    if not resume:
        path.unlink(missing_ok=True)
    lost = ask_tasks(
        model.model_id,
        model,
        _tasks(dataset)[0],
        _corpus(dataset),
        path,
        trials=asking.trials,
        concurrency=asking.concurrency,
        cache=DEFAULT_CACHE if asking.cache else None,
    )
    if lost:
        raise NothingScoredError(
            f"{model.model_id} gave no answer to {counted(len(lost), 'trial')}: {lost[0].error} "
            "The other answers are kept. Run the command again to ask for these."
        )
    return path


def blind(dataset: Dataset, out: Path) -> Path:
    """Answer each prompt with its commonest reference solution, without seeing any image."""
    specs, _ = _tasks(dataset)
    answers: dict[str, str] = {}
    for tasks in _by_prompt(specs):
        ((commonest, _),) = Counter(specs[task].reference_solution for task in tasks).most_common(1)
        answers |= dict.fromkeys(tasks, commonest)
    return _write("blind", specs, answers, out)


def lookalike(dataset: Dataset, out: Path) -> Path:
    """Answer with the solution of the most similar image that has the same prompt and another patient."""
    (specs, patients), corpus = _tasks(dataset), _corpus(dataset)
    looks = {task: _thumbnail(spec, corpus) for task, spec in specs.items()}
    answers = dict.fromkeys(specs, "")
    for tasks in _by_prompt(specs):
        for task in tasks:
            distances = {
                other: int(np.abs(looks[task] - looks[other]).sum())
                for other in tasks
                if patients[other] != patients[task] and specs[other].image_ref != specs[task].image_ref
            }
            if distances:
                answers[task] = specs[min(distances, key=distances.__getitem__)].reference_solution
    return _write("lookalike", specs, answers, out)


def _tasks(dataset: Dataset) -> tuple[dict[str, TaskSpec], dict[str, str]]:
    """Return the tasks that the dataset selects, and their patients."""
    options = VlmOptions.parse(dataset.eval, source="the dataset's eval")
    listed = read_cohort(dataset.cohort, options) if dataset.cohort else None
    specs, cohort = select(Path(dataset.reference), listed, options)
    return specs, dict(zip(cohort.cases, cohort.patients, strict=True))


def _corpus(dataset: Dataset) -> Corpus:
    if dataset.images is None:
        raise InputError("The dataset names no images. Add `images`, the folder of image_sources.yaml.")
    return Corpus.read(Path(dataset.images))


def _by_prompt(specs: Mapping[str, TaskSpec]) -> list[list[str]]:
    if bare := [task for task, spec in specs.items() if not spec.reference_solution.strip()]:
        raise InputError(f"This baseline needs a reference_solution for {listing(bare)}. Add them.")
    groups = defaultdict(list)
    for task, spec in specs.items():
        groups[prompt(spec)].append(task)
    return list(groups.values())


def _thumbnail(spec: TaskSpec, corpus: Corpus) -> NDArray[np.int64]:
    image = Image.open(io.BytesIO(render(corpus.path(spec), corpus.preset(spec)).png))
    return np.asarray(image.convert("RGB").resize(_THUMBNAIL, Image.Resampling.BOX), np.int64)


def _write(name: str, specs: Mapping[str, TaskSpec], answers: Mapping[str, str], out: Path) -> Path:
    lines = (
        Transcript(
            task_id=task,
            model=name,
            trial=0,
            prompt=[{"role": "user", "content": prompt(spec)}],
            response=answers[task],
            metadata={"posed": spec.posed},
        )
        for task, spec in specs.items()
    )
    write_file(out / TRANSCRIPTS_FILE, jsonl_text(lines))
    return out / TRANSCRIPTS_FILE
