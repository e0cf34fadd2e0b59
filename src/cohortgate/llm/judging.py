"""What every use of a model as a judge needs: its settings, the asking, and the JSON in its replies."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator

from cohortgate.core.errors import InputError, listing
from cohortgate.llm.asking import ask_all
from cohortgate.llm.messages import ProviderError, Question, Reply
from cohortgate.llm.spec import ModelSpec

V = TypeVar("V")
UNREADABLE = "The judge's verdict could not be read, twice. Bypass the cache to ask for it anew."
CUT = "The judge's verdict stopped at the limit on tokens. Raise the judge's max_tokens."


def _settings(judge: object) -> object:
    if isinstance(judge, str):
        provider, colon, model_id = judge.partition(":")
        if not colon:
            raise ValueError(f"write {judge!r} as provider:model_id, such as openai:{judge}")
        judge = {"provider": provider, "model_id": model_id}
    return {"temperature": 0, "max_tokens": 1024, **judge} if isinstance(judge, Mapping) else judge


Judge = Annotated[ModelSpec, BeforeValidator(_settings)]
"""`provider:model_id`, or a model's settings."""


def maker_of(judge: ModelSpec) -> str:
    """Return the judge's vendor, or its id if that is unknown, so that it still cannot mark itself."""
    return judge.maker or judge.model_id


def refuse_same_vendor(judge: ModelSpec, models: Sequence[str]) -> None:
    """Refuse these models, if there are any, which come from the judge's own vendor."""
    if models:
        raise InputError(
            f"The judge {judge.model_id} is from {maker_of(judge)}, like {listing(models)}, and judges "
            "favour their own vendor's models. Choose a judge from another vendor, or keep this one with "
            "same_vendor=true."
        )


def ask_verdicts(
    judge: ModelSpec,
    questions: Mapping[str, Callable[..., Question]],
    read: Callable[[str, Sequence[Reply]], V | str],
    *,
    cache: Path | None,
    concurrency: int,
) -> dict[str, V | str]:
    """Return each question's verdict, or the reason why it has none.

    `read` gets a question's name and its replies so far. If it returns a reason in place of a verdict, the
    question is built with `again=True` and asked once more.
    """
    found: dict[str, V | str] = {}
    paid: dict[str, list[Reply]] = defaultdict(list)
    waiting = list(questions)
    for again in (False, True):
        asked = {name: questions[name](again=again) for name in waiting}
        for name, reply in ask_all(judge, asked, cache=cache, concurrency=concurrency):
            if isinstance(reply, ProviderError):
                found[name] = f"The judge gave no reply: {reply}"
            else:
                paid[name].append(reply)
                found[name] = read(name, paid[name])
        waiting = [name for name in waiting if name in paid and isinstance(found[name], str)]
    return found


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """Yield each outermost JSON object, whatever prose, fences or invisible characters are around it."""
    visible = "".join(letter for letter in text if unicodedata.category(letter) != "Cf")
    decoder, end = json.JSONDecoder(strict=False), 0
    while (start := visible.find("{", end)) >= 0:
        try:
            found, end = decoder.raw_decode(visible, start)
        except (ValueError, RecursionError):
            end = start + 1
        else:
            yield found
