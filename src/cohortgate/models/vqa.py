"""Put a file's questions to a provider's model, and keep each reply as soon as it comes."""

from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic import PositiveInt

from cohortgate.core.errors import InputError, NothingScoredError, counted, listing
from cohortgate.core.hashing import digest
from cohortgate.core.validation import Settings
from cohortgate.execution.progress import track
from cohortgate.formats.documents import read_jsonl
from cohortgate.formats.images.case_images import CaseImages
from cohortgate.formats.images.rendering import render
from cohortgate.formats.storage.atomic import jsonl_text, write_file
from cohortgate.formats.storage.journal import journal
from cohortgate.formats.storage.ownership import check_ours
from cohortgate.formats.tables.cohort_table import read_cohort
from cohortgate.llm import messages
from cohortgate.llm.asking import DEFAULT_CACHE, ask_all
from cohortgate.llm.spec import ModelSpec
from cohortgate.models.dataset import Dataset
from cohortgate.tasks.vqa.options import VqaOptions
from cohortgate.tasks.vqa.questions import Question, read_questions
from cohortgate.tasks.vqa.sheet import read_sheet

REPLIES_FILE = "replies.jsonl"
_LINE_START = b'{"asked": '


class _Asking(Settings):
    concurrency: PositiveInt = 5
    cache: bool = True
    blind: bool = False
    """Send no image, to learn what the words alone give away."""


def predict(dataset: Dataset, out: Path, *, resume: bool = True, **settings: Any) -> Path:
    """Ask the questions that `out` has no reply to. `settings` are a `ModelSpec`'s and those of `_Asking`."""
    own = {key: settings.pop(key) for key in _Asking.model_fields if key in settings}
    asking, model = _Asking.parse(own, source="the model"), ModelSpec.parse(settings, source="the model")
    options = VqaOptions.parse(dataset.eval, source="the options")
    listed = read_cohort(dataset.cohort, options) if dataset.cohort else None
    table = read_sheet(dataset.reference, options, what="reference")
    questions, _ = read_questions(table, listed, options, holds_replies=False)
    if blank := [case for case, question in questions.items() if not question.text]:
        raise InputError(f"{table.name} has no `question` for {listing(blank)}. Add the text to be asked.")
    if dataset.images is None and not asking.blind:
        raise InputError("No images are given. Name their folder, or ask without them with blind: true.")
    images = CaseImages(dataset.images, options)
    paths = {
        case: [] if asking.blind else [images.find(name) for name in question.images or [case]]
        for case, question in questions.items()
    }
    # Every image is read here, so that a bad one is found before any reply is paid for.
    seen = cache(lambda path: digest(render(path).png.hex()))
    setup = [model.answer_settings, model.base_url, model.further_settings]
    asked = {case: digest([setup, prompt(questions[case]), [*map(seen, paths[case])]]) for case in questions}

    def question(case: str) -> messages.Question:
        return messages.Question(
            prompt(questions[case]), images=tuple(render(own).png for own in paths[case])
        )

    path, lost = out / REPLIES_FILE, []
    check_ours(path, lambda own: _LINE_START.startswith(own.read_bytes()[: len(_LINE_START)]))
    if not resume:
        path.unlink(missing_ok=True)
    with journal(path) as append:
        lines = _saved(path, asked)
        waiting = {case: partial(question, case) for case in questions if case not in lines}
        folder = DEFAULT_CACHE if asking.cache else None
        replies = ask_all(model, waiting, cache=folder, concurrency=asking.concurrency)
        for case, reply in track(replies, f"Asking {model.model_id}", len(waiting)):
            if isinstance(reply, messages.ProviderError):
                lost.append(reply)
                continue
            about = {"model": model.model_id, "vendor": model.maker, "truncated": reply.truncated}
            lines[case] = {"asked": asked[case], "case": case, "reply": reply.text, **about}
            append(jsonl_text([lines[case]]))
    if lost:
        raise NothingScoredError(
            f"{model.model_id} gave no reply to {counted(len(lost), 'question')}: {lost[0]} "
            "The other replies are kept. Run the command again to ask for these."
        )
    write_file(path, jsonl_text(lines[case] for case in sorted(lines)))
    return path


def prompt(question: Question) -> str:
    """Return what the model is asked. It must not depend on the right answer, which it would give away."""
    form = "the letter of one option" if question.options else "one word or a short phrase"
    return f"{question.posed}\nAnswer with {form}."


def _saved(path: Path, asked: dict[str, str]) -> dict[str, dict[str, Any]]:
    lines = {line["case"]: line for _, line in read_jsonl(path)} if path.stat().st_size else {}
    if stale := [case for case, line in lines.items() if asked.get(case, line["asked"]) != line["asked"]]:
        raise InputError(
            f"{path} holds replies from another model, settings, question or image, for "
            f"{listing(stale, limit=5)}. Name a new output folder. Replies to unchanged questions will come "
            "from the cache."
        )
    return lines
