"""BM25 in which a denied word is another term than the same word stated.

In "the heart is not enlarged" only "enlarged" is denied, and "heart" alone would still make it a hit for
"enlarged heart". So a report also scores 0 if it denies one of the query's words of another.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import permutations, product

from cohortgate.clinical_text import Reading, Span, Stance, plain
from cohortgate.clinical_text.cues import PREPOSITION, VERB
from cohortgate.models.retrieval.bm25 import WORD, Index, tokens
from cohortgate.models.retrieval.ranking import RankedDocuments

_DENIED = "-"
_GRAMMAR = {*PREPOSITION.split("|"), *tokens(VERB), "a", "an", "the", "and", "or", "with", "be", "there"}


class NegationAwareBm25:
    """BM25 that tells denied words from stated or hedged ones, in queries as in reports."""

    def __init__(self, texts: Sequence[str]) -> None:
        readings = [_read(text) for text in texts]
        self._index = Index([_terms(reading) for reading in readings])
        self._deniers: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for position, reading in enumerate(readings):
            for pair in _denials(reading):
                # "The right lung is not collapsed. The left lung is collapsed." stays a hit.
                if not any(set(pair).issubset(_terms(reading, own)) for own in reading.sentences):
                    self._deniers[pair].append(position)

    def rank(self, query: str, depth: int | None = None, *, hits_only: bool = False) -> RankedDocuments:
        terms = _terms(_read(query))
        scores = self._index.scores(terms)
        for pair in self._deniers.keys() & permutations(set(terms), 2):
            scores[self._deniers[pair]] = 0
        ranking = RankedDocuments.by_score(scores, depth)
        return ranking.where(ranking.scores > 0) if hits_only else ranking


def _read(text: str) -> Reading:
    return Reading(plain(text).lower())


def _terms(reading: Reading, span: Span | None = None) -> list[str]:
    return [
        _DENIED + word[0] if reading.stance_at(word.start()) == Stance.NEGATED else word[0]
        for word in WORD.finditer(reading.text, *(span or (0, len(reading.text))))
    ]


def _denials(reading: Reading) -> Iterator[tuple[str, str]]:
    """Yield each word before a "not" in its clause, paired with each word that the "not" denies."""

    def content(span: Span) -> set[str]:
        return set(WORD.findall(reading.text, *span)) - _GRAMMAR

    for scope in reading.scopes:
        if scope.stance == Stance.NEGATED and reading.text[slice(*scope.cue)] == "not":
            yield from product(content(Span(scope.clause.start, scope.cue.start)), content(scope.governed))
