"""Mark each reply, and turn the marks into observations and the bundle's table."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from cohortgate.core.metric import Metric
from cohortgate.formats.tables import csv_bytes
from cohortgate.llm.thoughts import split_thoughts
from cohortgate.tasks.vqa.judge import Verdict
from cohortgate.tasks.vqa.questions import Question
from cohortgate.tasks.vqa.reading import Read
from cohortgate.tasks.vqa.wording import tokens

ANSWERS_FILE = "answers.csv"
_OVERLAP = Metric(direction="higher", range=(0, 1))
METRICS = {
    "accuracy": Metric.share(headline=True),
    "accuracy/closed": Metric.share(),
    "accuracy/open": Metric.share(),
    "token_recall": _OVERLAP,
    "token_f1": _OVERLAP,
    "unanswered_rate": Metric.share("lower"),
}


@dataclass(frozen=True)
class Mark:
    """One reply, and what became of it."""

    question: Question
    reply: str
    read: Read
    verdict: Verdict | None = None
    failure: str = ""
    """Why the provider gave no reply, or the judge no verdict."""

    @property
    def outcome(self) -> str:
        if self.failure:
            return "unscored"
        if self.read.why_not:
            return "unanswered"
        return "correct" if (self.verdict or self.read).correct else "wrong"

    def values(self) -> dict[str, float]:
        """Return the value of each metric that applies to this question."""
        correct, closed = self.outcome == "correct", self.question.closed
        found: dict[str, float] = {
            "accuracy": correct,
            "accuracy/closed" if closed else "accuracy/open": correct,
            "unanswered_rate": self.outcome == "unanswered",
        }
        if not closed:
            reply = split_thoughts(self.reply).answer
            recalls, f1s = zip(*(_overlap(own, reply) for own in self.question.answers), strict=True)
            found |= {"token_recall": max(recalls), "token_f1": max(f1s)}
        return found


def _overlap(answer: str, reply: str) -> tuple[float, float]:
    """Return the recall and F1 of the answer's words. Articles are left out, unless there is nothing else."""
    right, said = (
        Counter([word for word in words if word not in ("a", "an", "the")] or words)
        for words in (tokens(answer) or [answer], tokens(reply) or [reply])
    )
    shared = (right & said).total()
    return shared / right.total(), 2 * shared / (right.total() + said.total())


def observations(marks: Mapping[str, Mark]) -> tuple[dict[str, Metric], pd.DataFrame]:
    """Return the metrics that apply to any question, and the rows of the scored ones."""
    values = {case: mark.values() for case, mark in marks.items()}
    metrics = {name: own for name, own in METRICS.items() if any(name in found for found in values.values())}
    rows = [
        (case, name, float(found.get(name, 0)), float(name in found))
        for case, found in values.items()
        if not marks[case].failure
        for name in metrics
    ]
    return metrics, pd.DataFrame(rows, columns=["case", "metric", "numerator", "denominator"])


def answers_file(marks: Mapping[str, Mark]) -> bytes:
    rows = [
        {
            "case": case,
            "type": "closed" if mark.question.closed else "open",
            "image": "|".join(mark.question.images),
            "question": mark.question.posed,
            "answer": " | ".join(mark.question.answers),
            "reply": mark.reply,
            "read": mark.read.text,
            "outcome": mark.outcome,
            "reason": mark.failure or mark.read.why_not,
            "judge": mark.verdict.reasoning if mark.verdict else "",
        }
        for case, mark in marks.items()
    ]
    return csv_bytes(pd.DataFrame(rows))
