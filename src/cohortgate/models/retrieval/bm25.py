"""Okapi BM25 with rank_bm25's constants and floor.

A term's contribution to each document that has it is worked out once, so a query only adds up a few arrays.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cohortgate.models.retrieval.ranking import RankedDocuments

WORD = re.compile(r"[a-z0-9]+")
_K1, _B, _FLOOR = 1.5, 0.75, 0.25


def tokens(text: str) -> list[str]:
    return WORD.findall(text.lower())


class Index:
    def __init__(self, documents: Sequence[Sequence[str]]) -> None:
        self._size = len(documents)
        occurrences: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for position, document in enumerate(documents):
            for term, count in Counter(document).items():
                occurrences[term].append((position, count))
        idfs = {
            term: math.log(self._size - len(found) + 0.5) - math.log(len(found) + 0.5)
            for term, found in occurrences.items()
        }
        floor = _FLOOR * sum(idfs.values()) / max(len(idfs), 1)
        lengths = np.array([len(document) for document in documents])
        average = lengths.mean()
        self._postings: dict[str, tuple[NDArray[np.intp], NDArray[np.float64]]] = {}
        for term, found in occurrences.items():
            positions, counts = np.array(found, np.intp).T.copy()
            saturated = counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * lengths[positions] / average))
            self._postings[term] = positions, (idfs[term] if idfs[term] >= 0 else floor) * saturated

    def scores(self, terms: Sequence[str]) -> NDArray[np.float64]:
        scores = np.zeros(self._size)
        for term in terms:
            if term in self._postings:
                positions, weights = self._postings[term]
                scores[positions] += weights
        return scores


class Bm25:
    def __init__(self, texts: Sequence[str]) -> None:
        self._index = Index([tokens(text) for text in texts])

    def rank(self, query: str, depth: int | None = None, *, hits_only: bool = False) -> RankedDocuments:
        ranking = RankedDocuments.by_score(self._index.scores(tokens(query)), depth)
        return ranking.where(ranking.scores > 0) if hits_only else ranking
