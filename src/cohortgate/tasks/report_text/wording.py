"""How far two texts share their words: BLEU's counts, ROUGE-L and CIDEr-D, as pycocoevalcap defines them."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np

from cohortgate.stats.estimators.bleu import bleu

ORDERS = (1, 2, 3, 4)
Words: TypeAlias = tuple[str, ...]
_WORD = re.compile(r"[^\W_]+")
_ROUGE_BETA, _CIDER_SIGMA = 1.2, 6.0
_TRIED = 50
"""How many texts are tried as a constant for ROUGE-L. Trying all would take quadratic time."""


def words_of(text: str) -> Words:
    """Return the runs of letters and digits, in lower case."""
    return tuple(_WORD.findall(text.lower()))


class Phrases:
    """A text's n-grams, counted for each of `ORDERS`."""

    def __init__(self, words: Words) -> None:
        self.words = words
        self.counts = [Counter(zip(*(words[at:] for at in range(n)), strict=False)) for n in ORDERS]


def bleu_counts(reference: Phrases, prediction: Phrases) -> list[tuple[int, int]]:
    """Return, for each order, how many of the prediction's n-grams the reference has, and of how many."""
    return [
        (sum(min(own[gram], true[gram]) for gram in own.keys() & true.keys()), own.total())
        for true, own in zip(reference.counts, prediction.counts, strict=True)
    ]


def rouge_l(reference: Words, prediction: Words) -> float:
    if not (common := _longest_common_subsequence(reference, prediction)):
        return 0.0
    return (1 + _ROUGE_BETA**2) * common / (len(prediction) + _ROUGE_BETA**2 * len(reference))


def _longest_common_subsequence(one: Words, other: Words) -> int:
    """Return its length. A row of the usual table is kept as an integer, with a 0 bit where it rises."""
    places: dict[str, int] = {}
    for at, word in enumerate(one):
        places[word] = places.get(word, 0) | 1 << at
    row = full = (1 << len(one)) - 1
    for word in other:
        matched = row & places.get(word, 0)
        row = ((row + matched) | (row - matched)) & full
    return len(one) - row.bit_count()


class Cider:
    """CIDEr-D, which weighs each n-gram by how few of these references have it."""

    def __init__(self, references: Sequence[Phrases]) -> None:
        having = Counter(gram for own in references for counts in own.counts for gram in counts)
        self._unseen = math.log(len(references)) ** 2
        self._squares = {gram: math.log(len(references) / count) ** 2 for gram, count in having.items()}
        self._norms: dict[Words, list[float]] = {}

    def score(self, reference: Phrases, prediction: Phrases) -> float:
        total = 0.0
        norms = map(math.prod, zip(self._norms_of(reference), self._norms_of(prediction), strict=True))
        for true, own, norm in zip(reference.counts, prediction.counts, norms, strict=True):
            # A set's order differs between runs, and fsum does not depend on it.
            shared = (min(own[g], true[g]) * true[g] * self._squares[g] for g in own.keys() & true.keys())
            total += math.fsum(shared) / norm if norm else 0.0
        gap = reference.counts[1].total() - prediction.counts[1].total()
        return 10 * total / len(ORDERS) * math.exp(-(gap**2) / (2 * _CIDER_SIGMA**2))

    def _norms_of(self, text: Phrases) -> list[float]:
        if text.words not in self._norms:
            self._norms[text.words] = [
                math.sqrt(sum(n * n * self._squares.get(gram, self._unseen) for gram, n in counts.items()))
                for counts in text.counts
            ]
        return self._norms[text.words]


def best_for_rouge(references: Sequence[Phrases], ranked: Sequence[int]) -> tuple[int, float]:
    """Return which of the most typical texts has the best ROUGE-L against the others, and its mean on all."""
    counts = Counter(own.words for own in references)
    first: dict[Words, int] = {}
    for at in ranked:
        first.setdefault(references[at].words, at)
    totals = {
        at: sum(count * rouge_l(true, words) for true, count in counts.items())
        for words, at in list(first.items())[:_TRIED]
    }
    best = max(totals, key=totals.__getitem__)
    return best, totals[best] / len(references)


def by_typicality(references: Sequence[Phrases]) -> list[int]:
    """Order the references by their corpus BLEU-4 as the prediction for all the others, best first."""

    def occurrences(counts: Counter[Words]) -> Iterable[tuple[Words, int]]:
        return ((gram, nth) for gram, count in counts.items() for nth in range(count))

    if not (others := len(references) - 1):
        return [0]
    precisions = []
    for order in range(len(ORDERS)):
        texts = [own.counts[order] for own in references]
        having = Counter(found for own in texts for found in occurrences(own))
        matched = [sum(having[found] - 1 for found in occurrences(own)) for own in texts]
        precisions.append(np.array(matched) / [max(1, own.total()) * others for own in texts])
    lengths = np.array([len(own.words) for own in references])
    scores = bleu(lengths * others / (lengths.sum() - lengths), *precisions)
    return [int(at) for at in np.argsort(-scores, kind="stable")]
