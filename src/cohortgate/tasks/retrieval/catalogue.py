"""The retrieval task's metrics in words, for the manual."""

from cohortgate.core.metric import Metric
from cohortgate.tasks.retrieval.metrics import DECLARATIONS

MEANINGS = {
    "ndcg_at_10": (
        "Normalised discounted cumulative gain, averaged over the queries. It is the sum of "
        "relevance / log2(rank + 1) over the first ten documents, divided by the best possible sum."
    ),
    "mrr": (
        "Mean reciprocal rank. A query scores 1 over the rank of the first relevant document in its whole "
        "ranking, or 0 if there is none."
    ),
    "precision_at_10": "The relevant documents among the first ten, over 10 even if fewer were ranked.",
}


def declared() -> dict[str, Metric]:
    """Return every metric that the task can give."""
    return DECLARATIONS
