"""Look for the usual causes of an absurdly low score: ids that differ, and rankings that run backwards."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from cohortgate.core.errors import listing
from cohortgate.core.ids import near_misses
from cohortgate.core.ordering import natural
from cohortgate.tasks.retrieval.metrics import observe
from cohortgate.tasks.retrieval.sources import Judgements, Rankings

_FAR = 0.2
"""In nDCG. Another reading must also score twice as much."""
_FEWEST_CASES = 8


def doubts(judged: Judgements, ranked: Rankings, gains: Mapping[str, Mapping[str, float]]) -> list[str]:
    """Return a note on each likely mistake in the files. `gains` has each case's relevant documents."""
    relevant = {case: gains[case] for case in sorted(gains, key=natural) if gains[case]}
    return [*_spelled_otherwise(judged, ranked), *_read_otherwise(ranked, relevant)]


def _spelled_otherwise(judged: Judgements, ranked: Rankings) -> Iterator[str]:
    known = {document for own in judged.grades.values() for document in own}
    given = {document for own in ranked.documents.values() for document in own}
    hint = near_misses(known - given, given - known).replace("one case", "one document")
    if given and not known & given:
        yield (
            f"None of the ranked documents ({listing(sorted(given), limit=3)}) is among the judged ones "
            f"({listing(sorted(known), limit=3)}). Check the ids.{hint}"
        )
    elif hint:
        yield hint.strip()


def _read_otherwise(ranked: Rankings, gains: Mapping[str, Mapping[str, float]]) -> Iterator[str]:
    def ndcg(rankings: Sequence[Sequence[str]]) -> float:
        return fmean(observe(*own)["ndcg_at_10"][0] for own in zip(rankings, gains.values(), strict=True))

    def moved(step: int) -> list[list[str]]:
        return [
            [str(int(d) + step) if d.isdecimal() and len(d) < 19 else d for d in own[:10]] for own in given
        ]

    given = [ranked.documents.get(case, []) for case in gains]
    if len(given) < _FEWEST_CASES or (own := ndcg(given)) > 0.5:
        return
    mispaired = "The ids may pair the wrong cases: each ranking fits the {} query far better"
    readings = {
        "The rankings may run backwards, as distances do: reversed, they fit far better": (
            [documents[::-1] for documents in given],
            "Negate the scores, or give a `rank` column and order=rank.",
        ),
        mispaired.format("previous"): ([*given[1:], []], "Give each query the same id in both files."),
        mispaired.format("next"): ([[], *given[:-1]], "Give each query the same id in both files."),
        "The documents' ids may be shifted: adding 1 fits far better": (
            moved(1),
            "Give each document the same id in both files.",
        ),
        "The documents' ids may be shifted: taking away 1 fits far better": (
            moved(-1),
            "Give each document the same id in both files.",
        ),
    }
    for cause, (rankings, remedy) in readings.items():
        if (found := ndcg(rankings)) > max(own + _FAR, 2 * own):
            yield f"{cause} (nDCG@10 {found:.2f}, against {own:.2f}). {remedy}"
