"""Which findings a radiology report asserts, denies or doubts.

Each sentence that names a finding is reworded where radiologists' idiom differs from everyday use, and
then read by the negation and hedging rules that the whole package shares.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from cohortgate.clinical_text.chest import CHEST_FINDINGS, LOOK_ALIKES, NO_FINDING, SUPPORT_DEVICES
from cohortgate.clinical_text.findings import SPARE_WORDS, terms, terms_at
from cohortgate.clinical_text.layout import Span
from cohortgate.clinical_text.reading import Reading
from cohortgate.clinical_text.reports import calls_normal, reworded, statements
from cohortgate.clinical_text.scopes import Stance
from cohortgate.core.errors import InputError

__all__ = ["CHEST_FINDINGS", "VERSION", "Label", "Labeller"]

VERSION = 1
"""Raise this whenever a text could get other labels, by a change to the shared rules too."""

Label: TypeAlias = Literal["asserted", "denied", "doubted"]

_LABELS: Mapping[Stance, Label] = {
    Stance.ASSERTED: "asserted",
    Stance.HEDGED: "doubted",
    Stance.NEGATED: "denied",
}
_SIZE = terms("enlarged widened dilated")


class Mention(NamedTuple):
    finding: str
    stance: Stance
    last_word: int | None
    """Where its last word starts in the reworded sentence. An organ that is called normal has none."""


class _Phrase(NamedTuple):
    finding: str
    terms: frozenset[str]
    breaks: int
    """How many phrase breaks, such as "with", its own wording has."""
    is_organ: bool = False
    """It is the "heart" of "enlarged heart": calling it normal denies the finding."""


def _phrases(finding: str, wordings: Sequence[str]) -> Iterator[_Phrase]:
    if isinstance(wordings, str):
        wordings = [wordings]
    for wording in wordings or [finding]:
        reading = Reading(reworded(wording.lower()))
        if not (own := terms(reading.text)):
            raise InputError(f"The phrase {wording!r} of {finding!r} names nothing. Reword or remove it.")
        if reading.scopes:
            raise InputError(
                f"The phrase {wording!r} of {finding!r} holds a denial or a doubt, so it could never be "
                'asserted. Name the thing alone: "flow", which "absent flow" then denies.'
            )
        yield _Phrase(finding, own, reading.phrase_number(len(reading.text)))
        if own & _SIZE and own - _SIZE:
            yield _Phrase(finding, own - _SIZE, 0, is_organ=True)


class Labeller:
    """Labels reports with findings, each given as its name and the plain phrases that name it.

    A phrase's words may come in any order and with any ending. A finding with no phrases is named by its
    name, except "no finding": it is asserted when nothing but support devices is asserted or doubted.
    """

    def __init__(self, findings: Mapping[str, Sequence[str]] = CHEST_FINDINGS) -> None:
        self._names = list(findings)
        self._derives_no_finding = NO_FINDING in findings and not findings[NO_FINDING]
        self._phrases_by_term: dict[str, list[_Phrase]] = defaultdict(list)
        for finding, wordings in findings.items():
            if wordings or finding != NO_FINDING:
                for phrase in _phrases(finding, wordings):
                    for term in phrase.terms:
                        self._phrases_by_term[term].append(phrase)
        self._look_alikes = {
            finding: re.compile(pattern)
            for finding, pattern in LOOK_ALIKES.items()
            if tuple(findings.get(finding, ())) == CHEST_FINDINGS[finding]
        }

    def label(self, text: str) -> dict[str, Label]:
        """Return the findings that a report mentions. An assertion outranks a doubt, and that a denial."""
        stances: dict[str, Stance] = {}
        sentences = statements(text)
        for sentence in sentences:
            for finding, stance, _ in _mentions(self, sentence):
                stances[finding] = min(stance, stances.get(finding, stance))
        present = {finding for finding, stance in stances.items() if stance != Stance.NEGATED}
        if self._derives_no_finding and sentences and present <= {SUPPORT_DEVICES}:
            stances[NO_FINDING] = Stance.ASSERTED
        return {name: _LABELS[stances[name]] for name in self._names if name in stances}

    def read_sentence(self, sentence: str) -> Iterator[Mention]:
        """Yield each mention of a finding in one of a report's `statements`."""
        text = reworded(sentence)
        reading = None
        for phrase, starts in self._matches(text):
            if phrase.is_organ:
                if calls_normal(text, Span(starts[0], starts[-1])):
                    yield Mention(phrase.finding, Stance.NEGATED, None)
                continue
            reading = reading or Reading(text)
            breaks = reading.phrase_number(starts[-1]) - reading.phrase_number(starts[0])
            if breaks <= phrase.breaks and not self._is_look_alike(phrase.finding, text, starts):
                yield Mention(phrase.finding, max(map(reading.stance_at, starts)), starts[-1])

    def _matches(self, text: str) -> Iterator[tuple[_Phrase, list[int]]]:
        """Yield each phrase whose words stand close together, with where they start."""
        latest: dict[str, tuple[int, int]] = {}
        for index, (term, start, _) in enumerate(terms_at(text)):
            latest[term] = index, start
            for phrase in self._phrases_by_term.get(term, ()):
                if phrase.terms <= latest.keys():
                    places = sorted(latest[own] for own in phrase.terms)
                    if index - places[0][0] < len(places) + SPARE_WORDS:
                        yield phrase, [at for _, at in places]

    def _is_look_alike(self, finding: str, text: str, starts: Sequence[int]) -> bool:
        matches = self._look_alikes[finding].finditer(text) if finding in self._look_alikes else ()
        return any(match.start() <= start < match.end() for match in matches for start in starts)


@lru_cache(maxsize=2**16)
def _mentions(labeller: Labeller, sentence: str) -> tuple[Mention, ...]:
    """Read a sentence once: reports repeat their stock sentences."""
    return tuple(labeller.read_sentence(sentence))
