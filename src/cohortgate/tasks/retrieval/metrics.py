"""One query's scores, as trec_eval defines them."""

import math
from collections.abc import Iterable, Mapping, Sequence

from cohortgate.core.metric import Metric

CUTOFF = 10
DECLARATIONS = {
    "ndcg_at_10": Metric(range=(0, 1), headline=True),
    "mrr": Metric(range=(0, 1)),
    "precision_at_10": Metric.share(),
}


def observe(ranked: Sequence[str], gains: Mapping[str, float]) -> dict[str, tuple[float, float]]:
    """Return each metric's numerator and denominator. `gains` has the relevant documents only."""
    if not gains:
        return dict.fromkeys(DECLARATIONS, (0, 0))
    top = [gains.get(document, 0) for document in ranked[:CUTOFF]]
    ideal = sorted(gains.values(), reverse=True)[:CUTOFF]
    reciprocals = (1 / rank for rank, document in enumerate(ranked, start=1) if document in gains)
    return {
        "ndcg_at_10": (_discounted(top) / _discounted(ideal), 1),
        "mrr": (next(reciprocals, 0), 1),
        "precision_at_10": (sum(gain > 0 for gain in top), CUTOFF),
    }


def _discounted(gains: Iterable[float]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, start=1))
