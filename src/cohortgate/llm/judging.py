"""What every use of a model as a judge needs: its settings, and the JSON in its replies."""

import json
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator

from cohortgate.llm.spec import ModelSpec


def _settings(judge: object) -> object:
    if isinstance(judge, str):
        provider, colon, model_id = judge.partition(":")
        if not colon:
            raise ValueError(f"write {judge!r} as provider:model_id, such as openai:{judge}")
        judge = {"provider": provider, "model_id": model_id}
    return {"temperature": 0, "max_tokens": 1024, **judge} if isinstance(judge, Mapping) else judge


Judge = Annotated[ModelSpec, BeforeValidator(_settings)]
"""`provider:model_id`, or a model's settings."""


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
