"""The retriever protocol, its result, and the fusion of several retrievers."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

_FUSED_DEPTH, _FUSION_OFFSET = 50, 60


class RankedDocuments(NamedTuple):
    """Documents by their position in the corpus, the best first."""

    positions: NDArray[np.intp]
    scores: NDArray[np.float64]

    @classmethod
    def by_score(cls, scores: NDArray[np.float64], depth: int | None) -> "RankedDocuments":
        """Rank the documents by falling score, down to `depth`. Ties keep the corpus's order."""
        positions = np.arange(len(scores))
        if depth is not None and depth < len(scores):
            positions = np.flatnonzero(scores >= np.partition(scores, -depth)[-depth])
        positions = positions[np.argsort(-scores[positions], kind="stable")[:depth]]
        return cls(positions, scores[positions])

    def where(self, kept: NDArray[np.bool_]) -> "RankedDocuments":
        return RankedDocuments(self.positions[kept], self.scores[kept])


class Retriever(Protocol):
    def rank(self, query: str, depth: int | None = None, *, hits_only: bool = False) -> RankedDocuments:
        """Return the first `depth` documents, or all. `hits_only` drops those too unlike the query."""
        ...


class Fused:
    """Reciprocal rank fusion. Ties keep the order in which the parts, in turn, first gave the documents."""

    def __init__(self, parts: Sequence[Retriever]) -> None:
        self._parts = parts

    def rank(self, query: str, depth: int | None = None, *, hits_only: bool = False) -> RankedDocuments:
        sums: dict[int, float] = {}
        for part in self._parts:
            found = part.rank(query, _FUSED_DEPTH, hits_only=hits_only).positions.tolist()
            for rank, position in enumerate(found, start=1):
                sums[position] = sums.get(position, 0) + 1 / (_FUSION_OFFSET + rank)
        order, scores = RankedDocuments.by_score(np.array(list(sums.values()), np.float64), depth)
        return RankedDocuments(np.array(list(sums), np.intp)[order], scores)
