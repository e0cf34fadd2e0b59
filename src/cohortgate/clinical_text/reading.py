"""What a text asserts, denies and leaves open, character by character."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property

from cohortgate.clinical_text.cues import (
    DIFFERENTIAL_HEADING,
    FAVOURED,
    NEGATIVE_HEADING,
    NORMAL,
    PHRASE_BREAK,
    VERB,
    words,
)
from cohortgate.clinical_text.layout import Span, lines_under, sentences
from cohortgate.clinical_text.scopes import REACH, CueScope, Stance, alternatives, scopes

_VERB = words(VERB)


def masked(text: str, spans: Iterable[Span]) -> str:
    """Replace each character of the spans with a NUL, keeping line ends and the text's length."""
    characters = list(text)
    for start, end in spans:
        characters[start:end] = re.sub(r"[^\n]", "\0", text[start:end])
    return "".join(characters)


class Reading:
    """The stances of a `plain` text. The caller may mark spans as `quoted` from someone else."""

    def __init__(self, text: str, *, quoted: Iterable[Span] = ()) -> None:
        self.text = text
        self.sentences = sentences(text)
        self.scopes: list[CueScope] = []
        self.alternatives: list[list[Span]] = []
        """Lists such as "A or B" that would be asserted but for the "or"."""
        self._stances = bytearray(len(text))
        self._read_lists()
        for sentence in self.sentences:
            self._read_sentence(sentence)
        for span in quoted:
            self._mark(span, Stance.QUOTED)

    def stance_at(self, position: int) -> Stance:
        return Stance(self._stances[position])

    def showing(self, *stances: Stance) -> str:
        """Return the text with everything of another stance masked."""
        hidden = re.escape(bytes(stance for stance in Stance if stance not in stances))
        runs = re.finditer(b"[" + hidden + b"]+", self._stances) if hidden else ()
        return masked(self.text, (Span(*run.span()) for run in runs))

    def phrase_number(self, position: int) -> int:
        """Return the number of the phrase at a position. Punctuation and linking words end a phrase."""
        return bisect_right(self._phrase_starts, position) - 1

    def phrase_at(self, position: int) -> Span:
        starts, number = self._phrase_starts, self.phrase_number(position)
        end = starts[number + 1] if number + 1 < len(starts) else len(self.text)
        return Span(max(starts[number], position - REACH), min(end, position + REACH))

    def is_called_normal(self, position: int) -> bool:
        return bool(NORMAL.search(self.text, *self.phrase_at(position)))

    @cached_property
    def _phrase_starts(self) -> list[int]:
        return [0, *(match.end() for match in PHRASE_BREAK.finditer(self.text))]

    def _mark(self, span: Span, stance: Stance) -> None:
        self._stances[span.start : span.end] = bytes([stance]) * (span.end - span.start)

    def _read_lists(self) -> None:
        for line in lines_under(self.text, DIFFERENTIAL_HEADING):
            if not FAVOURED.search(self.text, *line):
                self._mark(line, Stance.HEDGED)
        for line in lines_under(self.text, NEGATIVE_HEADING):
            if not _VERB.search(self.text, *line):
                self._mark(line, Stance.NEGATED)

    def _read_sentence(self, sentence: Span) -> None:
        if self.text[sentence.end - 1] == "?":
            self._mark(sentence, Stance.HEDGED)
            return
        for scope in scopes(self.text, sentence):
            outer = self.stance_at(scope.cue.start)
            is_doubly_negated = outer == Stance.NEGATED and self.text.startswith("absen", scope.cue.start)
            if not is_doubly_negated and outer != Stance.HEDGED:
                self.scopes.append(scope)
            # "No lucency that could be a fracture" stays a denial, and "if there is no fracture" a doubt.
            stance = scope.stance if outer == Stance.ASSERTED else outer
            self._mark(scope.cue, stance)
            self._mark(scope.governed, stance)
        lists = [
            (items, [item for item in items if self.stance_at(item.end - 1) == Stance.ASSERTED])
            for items in alternatives(self.text, sentence)
        ]
        for items, asserted in lists:
            if self.stance_at(items[-1].start) == Stance.NEGATED:
                continue
            if asserted == items:
                self.alternatives.append(items)
            for item in asserted:
                self._mark(item, Stance.HEDGED)
