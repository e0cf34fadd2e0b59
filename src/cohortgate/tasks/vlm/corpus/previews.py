"""Save each task's image exactly as a model would be shown it."""

from collections.abc import Collection, Sequence
from pathlib import Path
from urllib.parse import quote

from cohortgate.core.errors import InputError
from cohortgate.execution.progress import track
from cohortgate.formats.images.rendering import render
from cohortgate.formats.storage.atomic import check_replaceable, json_text, replace_folder
from cohortgate.formats.storage.ownership import Output, document
from cohortgate.tasks.vlm.corpus.images import Corpus
from cohortgate.tasks.vlm.corpus.selection import selected

INDEX = "rendered.json"


def write_previews(tasks: Path, folder: Path, out: Path, *, ids: Sequence[str] = ()) -> tuple[int, list[str]]:
    """Write the previews, and return how many were written and why the others were not."""
    specs, corpus = selected(tasks, ids), Corpus.read(folder)
    if out.resolve().is_relative_to(corpus.file("").resolve()):
        raise InputError(
            f"{out} is among the corpus's images, whose hash it would change. Name another folder."
        )
    check_replaceable(out, _PREVIEWS, [_name(spec.id) for spec in specs])
    index, problems = {}, []
    with replace_folder(out, _PREVIEWS) as draft:
        for spec in track(specs, "Rendering", len(specs)):
            try:
                image_hash = corpus.image_hash(spec)
                rendered = render(corpus.path(spec), corpus.preset(spec))
            except InputError as error:
                problems.append(str(error))
                continue
            name = _name(spec.id)
            (draft / name).write_bytes(rendered.png)
            index[name] = {
                "task_id": spec.id,
                "image_ref": spec.image_ref,
                "sha256": image_hash,
                "window": rendered.window,
                "attribution": corpus.attribution(spec),
                "may_be_shown": corpus.may_be_shown(spec),
            }
        (draft / INDEX).write_bytes(json_text(index).encode())
    return len(index), problems


def _name(task: str) -> str:
    return f"{quote(task, safe='')}.png"


def _written(out: Path, _: Collection[str]) -> list[str] | None:
    index = document(out / INDEX)
    if index is None or not all(isinstance(own, dict) and "may_be_shown" in own for own in index.values()):
        return None
    return [INDEX, *index]


_PREVIEWS = Output("previews", INDEX, _written)
