"""What each metric of the vlm task means, for the manual."""

from cohortgate.core.metric import Metric
from cohortgate.tasks.vlm.metrics import declarations

MEANINGS = {
    "pass_rate": "The share of scored trials that pass.",
    "pass_at_<k>": (
        "The chance that at least one of k trials of a task passes. The estimate is unbiased, and is "
        "averaged over the tasks that have at least k scored trials."
    ),
    "pass_all_<k>": "The chance that all of k trials of a task pass, estimated in the same way.",
    "score": "The mean of the trials' weighted scores, from 0 to 1.",
    "critical_miss_rate": (
        "The share of scored trials that the judge calls critical. Where no judge gives a severity, a trial "
        "counts if it fails a task that has a critical severity, incidental finding or report error."
    ),
    "truncated_rate": "The share of scored trials whose answer was cut off.",
}


def declared() -> dict[str, Metric]:
    return {name.replace("_1", "_<k>"): metric for name, metric in declarations([1]).items()}
