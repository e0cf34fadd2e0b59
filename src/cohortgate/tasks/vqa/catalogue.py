"""What each metric of the vqa task means, for the manual."""

from cohortgate.core.metric import Metric
from cohortgate.tasks.vqa.marks import METRICS

MEANINGS = {
    "accuracy": "The share of questions that are answered correctly.",
    "accuracy/closed": "The accuracy on closed questions, such as those with options or a yes-or-no answer.",
    "accuracy/open": "The accuracy on open questions.",
    "token_recall": (
        "The share of the right answer's words that the reply has, without articles. It is averaged over "
        "open questions."
    ),
    "token_f1": "The F1 of the same words, which also falls when the reply has words to spare.",
    "unanswered_rate": "The share of replies that are empty, decline, or choose nothing or several things.",
}


def declared() -> dict[str, Metric]:
    return dict(METRICS)
