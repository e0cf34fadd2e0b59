"""Split a reasoning model's thoughts from its answer, so that only the answer is graded."""

import re
from typing import NamedTuple

_MARKERS = [
    *((f"<{tag}>", f"</{tag}>") for tag in ("think", "thinking", "thought", "reasoning", "seed:think")),
    ("<unused94>", "<unused95>"),  # MedGemma
    ("<|channel>thought", "<channel|>"),  # Gemma
    ("[THINK]", "[/THINK]"),  # Mistral
    ("◁think▷", "◁/think▷"),  # Kimi
    ("<|channel|>analysis<|message|>", "<|channel|>final<|message|>"),  # gpt-oss
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
]


class Split(NamedTuple):
    answer: str
    unfinished: bool
    """The reply opens with thoughts that never end."""


def split_thoughts(text: str) -> Split:
    """Return the text without its marked thoughts. A text that has none comes back unchanged."""
    answer = text
    for opening, closing in _MARKERS:
        if closing in answer:
            answer = re.sub(f"{re.escape(opening)}.*?{re.escape(closing)}", "", answer, flags=re.DOTALL)
            # Where the chat template opened the block, the reply only closes it.
            answer = answer.rpartition(closing)[2].lstrip()
    if answer.lstrip().startswith(tuple(opening for opening, _ in _MARKERS)):
        return Split("", unfinished=True)
    return Split(answer, unfinished=False)
