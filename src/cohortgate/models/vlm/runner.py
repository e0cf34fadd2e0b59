"""Ask a model every task some number of times, and keep each answer as soon as it comes."""

import time
from collections.abc import Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.hashing import digest
from cohortgate.execution.progress import track
from cohortgate.formats.images.rendering import render
from cohortgate.formats.storage.journal import journal
from cohortgate.llm.asking import ask_all
from cohortgate.llm.messages import ProviderError, Question, Reply
from cohortgate.llm.parameters import sent_settings
from cohortgate.llm.spec import ModelSpec
from cohortgate.models.vlm.prompts import prompt
from cohortgate.tasks.vlm.corpus.images import Corpus
from cohortgate.tasks.vlm.records import Transcript, TrialKey, jsonl_text, read_trials
from cohortgate.tasks.vlm.specs import TaskSpec


def ask_tasks(
    name: str,
    model: ModelSpec,
    specs: Mapping[str, TaskSpec],
    corpus: Corpus,
    path: Path,
    *,
    trials: int,
    concurrency: int,
    cache: Path | None,
) -> list[Transcript]:
    """Append to the transcripts at `path` the trials that it lacks, and return those that got no answer."""
    images = _image_hashes(specs, corpus)
    about = {task: _metadata(model, spec, corpus, *images[task]) for task, spec in specs.items()}

    @lru_cache(concurrency + 1)
    def pixels(task: str) -> bytes:
        return render(corpus.path(specs[task]), corpus.preset(specs[task])).png

    def question(key: TrialKey) -> Question:
        return Question(prompt(specs[key.task_id]), images=(pixels(key.task_id),), trial=key.trial)

    lost = []
    with journal(path) as append:
        done = _answered(path, name, about)
        if any(key.trial >= trials for key in done):
            raise InputError(
                f"{path} holds more than {counted(trials, 'trial')} of {name}. Name a new output folder."
            )
        keys = [TrialKey(task, name, trial) for task in specs for trial in range(trials)]
        waiting = {key: partial(question, key) for key in keys if key not in done}
        replies = ask_all(model, waiting, cache=cache, concurrency=concurrency) if waiting else ()
        for key, reply in track(replies, f"Asking {name}", len(waiting)):
            line = _transcript(key, specs[key.task_id], reply, about[key.task_id] | _sent(model, reply))
            append(jsonl_text([line]))
            lost += [line] * line.is_lost
    return lost


def was_asked_as(name: str, model: ModelSpec, path: Path) -> bool:
    """Return whether the transcripts hold answers of this model with just its temperature and limit."""
    own = {"temperature": model.temperature, "max_tokens": model.max_tokens, "rejected": None}
    if not path.is_file():
        return False
    with journal(path):  # It mends a line that a killed run left half written.
        saved = _saved(path)
    return any(
        line.model == name and not line.is_lost and all(line.metadata.get(key) == own[key] for key in own)
        for line in saved
    )


def _saved(path: Path) -> list[Transcript]:
    return read_trials(path, Transcript) if path.stat().st_size else []


def _image_hashes(specs: Mapping[str, TaskSpec], corpus: Corpus) -> dict[str, tuple[str, float]]:
    """Return each image's hash and pixel aspect. Every unreadable one is reported before any is paid for."""
    found, problems = {}, []
    for task, spec in specs.items():
        try:
            found[task] = corpus.image_hash(spec), render(corpus.path(spec), corpus.preset(spec)).aspect
        except InputError as error:
            problems.append(str(error))
    if problems:
        more = [f"and {len(problems) - 10} more."] if len(problems) > 10 else []
        raise InputError(
            "\n  ".join([f"{counted(len(problems), 'task')} cannot be asked:", *problems[:10], *more])
        )
    return found


def _metadata(model: ModelSpec, spec: TaskSpec, corpus: Corpus, image: str, aspect: float) -> dict[str, Any]:
    settings = model.answer_settings
    stretch = [aspect] * (aspect != 1)  # An answer to the unstretched picture must not be resumed.
    more = [model.further_settings] if model.further_settings else []
    asked = digest([settings, model.base_url, prompt(spec), image, corpus.preset(spec), *stretch, *more])
    seen = {"posed": spec.posed, "image_sha256": image, "window": corpus.preset(spec) or "none"}
    return settings | seen | {"vendor": model.maker, "asked": asked}


def _sent(model: ModelSpec, reply: Reply | ProviderError) -> dict[str, Any]:
    """Return the settings with which a reply was really obtained."""
    if isinstance(reply, ProviderError):
        return {}
    used = model.without(reply.rejected)
    return used.model_dump(mode="json", include={*used.answer_settings, "seed"}) | {
        "sent": sent_settings(used)
    }


def _transcript(
    key: TrialKey, spec: TaskSpec, reply: Reply | ProviderError, about: dict[str, Any]
) -> Transcript:
    line: dict[str, Any] = key._asdict() | {
        "prompt": [{"role": "user", "content": prompt(spec)}],
        "timestamp": time.time(),
    }
    if isinstance(reply, ProviderError):
        return Transcript(**line, error=str(reply) or type(reply).__name__, metadata=about)
    own = {"latency_ms", "cached", "truncated"}
    usage = reply.model_dump(exclude={"text", *own})
    return Transcript(**line, **reply.model_dump(include=own), response=reply.text, metadata=about | usage)


def _answered(path: Path, name: str, about: Mapping[str, Mapping[str, Any]]) -> set[TrialKey]:
    lines = [
        line for line in _saved(path) if line.model == name and line.task_id in about and not line.is_lost
    ]
    if stale := {
        line.task_id for line in lines if line.metadata.get("asked") != about[line.task_id]["asked"]
    }:
        raise InputError(
            f"{path} holds answers that {name} gave with another server, settings, prompts or images, for "
            f"{listing(sorted(stale), limit=5)}. Name a new output folder. Answers to unchanged questions "
            "will come from the cache."
        )
    return {line.key for line in lines}
