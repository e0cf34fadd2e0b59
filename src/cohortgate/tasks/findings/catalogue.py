"""What each metric of the findings task means, for the manual."""

from cohortgate.core.metric import Metric
from cohortgate.tasks.findings.metrics import DECLARATIONS

MEANINGS = {
    "precision": "The share of the prediction's labels that the reference has too: TP / (TP + FP).",
    "recall": "The share of the reference's labels that the prediction has too: TP / (TP + FN).",
    "f1": "The harmonic mean of precision and recall: 2 TP / (2 TP + FP + FN).",
    "exact_match_rate": "The share of cases in which both sides have exactly the same labels.",
}


def declared() -> dict[str, Metric]:
    """Return every metric that the task can give."""
    return DECLARATIONS
