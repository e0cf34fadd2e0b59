"""Thumbnails of the tasks that fared worst, as the model saw them."""

import base64
import io
from collections.abc import Mapping, Sequence

from PIL import Image

from cohortgate.core.errors import counted
from cohortgate.core.figures import Gallery, Picture
from cohortgate.tasks.vlm.corpus.images import Corpus
from cohortgate.tasks.vlm.notes import credit
from cohortgate.tasks.vlm.records import Grade
from cohortgate.tasks.vlm.specs import TaskSpec

_SIDE = 256


def worst_tasks(
    specs: Mapping[str, TaskSpec], trials: Mapping[str, Sequence[Grade]], corpus: Corpus, count: int
) -> Gallery:
    from cohortgate.formats.images.rendering import render  # Only a gallery waits for pydicom.

    passed = {task: sum(grade.passed for grade in grades) for task, grades in trials.items()}
    failing = [task for task in trials if passed[task] < len(trials[task])]
    worst = sorted(failing, key=lambda task: passed[task] / len(trials[task]))[:count]
    pictures = [
        Picture(
            label=f"{task}: {passed[task]} of {len(trials[task])} passed. {credit(specs[task], corpus)}",
            png=_thumbnail(render(corpus.path(specs[task]), corpus.preset(specs[task])).png),
        )
        for task in worst
        if corpus.may_be_shown(specs[task])
    ]
    withheld = len(worst) - len(pictures)
    caption = f"Withheld for their licence: {counted(withheld, 'image')}." if withheld else ""
    return Gallery(title="The tasks that fared worst", caption=caption, pictures=tuple(pictures))


def _thumbnail(png: bytes) -> str:
    image, saved = Image.open(io.BytesIO(png)), io.BytesIO()
    image.thumbnail((_SIDE, _SIDE))
    image.save(saved, "PNG")
    return base64.b64encode(saved.getvalue()).decode()
