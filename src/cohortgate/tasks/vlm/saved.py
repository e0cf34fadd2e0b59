"""Read one model's saved transcripts or grades, and refuse those that belong to other tasks."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from cohortgate.core.errors import InputError, counted, listing, suggestion
from cohortgate.formats.documents import read_jsonl
from cohortgate.tasks.vlm.corpus.images import Corpus
from cohortgate.tasks.vlm.records import GRADES_FILE, TRANSCRIPTS_FILE, Grade, Line, Transcript, read_trials
from cohortgate.tasks.vlm.specs import TaskSpec


def saved_file(path: Path, *, regrade: bool) -> Path:
    """Return the file to read: of a folder, its grades, or its transcripts if they are to be regraded."""
    if not path.is_dir():
        return path
    names = (TRANSCRIPTS_FILE, GRADES_FILE) if regrade else (GRADES_FILE, TRANSCRIPTS_FILE)
    for name in names:
        if (path / name).is_file():
            return path / name
    raise InputError(f"{path} holds neither {GRADES_FILE} nor {TRANSCRIPTS_FILE}. Give one of those files.")


def holds_grades(path: Path) -> bool:
    """Return whether a file holds grades, judged by its content, since files get renamed."""
    lines = [line if isinstance(line, dict) else {} for _, line in read_jsonl(path)]
    kinds = {"passed" in line or "weighted_score" in line for line in lines if line.get("type") != "header"}
    if len(kinds) != 1:
        found = "both grades and other lines" if kinds else "no trials"
        raise InputError(f"{path} holds {found}. Give a {TRANSCRIPTS_FILE} or a {GRADES_FILE}.")
    return kinds.pop()


def one_model(path: Path, kind: type[Line], chosen: str | None) -> list[Line]:
    lines = read_trials(path, kind)
    models = sorted({line.model for line in lines})
    if chosen is None and len(models) > 1:
        raise InputError(
            f"{path} holds several models: {listing(models, limit=30)}. "
            f"Score one at a time, as in model={models[0]}."
        )
    if chosen is not None and chosen not in models:
        raise InputError(f"{path} has no model {chosen!r}. {suggestion(chosen, models)}")
    return [line for line in lines if chosen in (None, line.model)]


def refuse_stale(
    path: Path,
    lines: Sequence[Transcript] | Sequence[Grade],
    specs: Mapping[str, TaskSpec],
    corpus: Corpus | None,
) -> None:
    """Refuse lines whose image, question or task has changed since. Other tools' lines are trusted."""
    ask, regrade = "Ask the model again.", f"Grade its {TRANSCRIPTS_FILE} again."
    images = {task: corpus.image_hash(spec) for task, spec in specs.items()} if corpus else {}
    presets = {task: corpus.preset(spec) if corpus else spec.window_preset for task, spec in specs.items()}
    # Without the corpus, a task with no preset of its own may have had its source's.
    windows = {task: preset or "none" for task, preset in presets.items() if corpus or preset}
    for key, now, what, remedy in (
        ("image_sha256", images, "image", ask),
        ("window", windows, "window preset", ask),
        ("posed", {task: spec.posed for task, spec in specs.items()}, "question", ask),
        ("task_sha256", {task: spec.digest for task, spec in specs.items()}, "task file", regrade),
    ):
        changed = {
            line.task_id
            for line in lines
            if line.task_id in now
            and not line.is_lost
            and line.metadata.get(key) not in (None, now[line.task_id])
        }
        if changed:
            raise InputError(
                f"{path} was made before the {what} changed for {listing(sorted(changed))}. {remedy}"
            )


def refuse_unfinished(path: Path, grades: Sequence[Grade], specs: Mapping[str, TaskSpec]) -> None:
    """Refuse grades that lack some of the answers beside them, as an interrupted run leaves them."""
    if not (beside := path.with_name(TRANSCRIPTS_FILE)).is_file():
        return
    graded, models = {grade.key for grade in grades}, {grade.model for grade in grades}
    answers = (line for line in read_trials(beside, Transcript) if not line.is_lost)
    if ungraded := [
        own for own in answers if own.model in models and own.task_id in specs and own.key not in graded
    ]:
        raise InputError(
            f"{beside} has {counted(len(ungraded), 'answer')} that {path.name} lacks. "
            "Finish with `cohortgate vlm grade`, or score the transcripts."
        )
