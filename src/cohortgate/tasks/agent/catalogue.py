"""The agent task's metrics in words, for the manual."""

from cohortgate.core.metric import Metric
from cohortgate.tasks.agent.metrics import DECLARATIONS

MEANINGS = {
    "tool_selection": "The share of cases that pass every check of tools. Extra calls are allowed.",
    "tool_recall": "The share of a case's expected calls that were made, averaged over the cases.",
    "tool_precision": "The share of a case's tried calls that were wanted, averaged over the cases.",
    "answer_checks": "Of the cases that check the answer's text, the share that pass every such check.",
    "groundedness": (
        "Of the answers that quote or cite, the share with no quote or PubMed id that the tools did not give."
    ),
    "verbatim_rate": (
        "The share of quotes that are exact. A quote that differs only in punctuation is supported, "
        "but not verbatim."
    ),
    "cited_identifiers": "The share of cited PubMed ids that a tool returned.",
    "convergence": "The share of cases in which the agent reached an answer.",
    "cost_usd": "The mean cost of a case. One call with no price makes it unknown.",
    "latency_s": "The mean time that a case took.",
    "llm_calls": "The mean number of calls to a language model in a case.",
}


def declared() -> dict[str, Metric]:
    """Return every metric that the task can give."""
    return DECLARATIONS
