"""The declarations, and each case's numerators and denominators."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from cohortgate.core.metric import Metric
from cohortgate.stats.estimators.bleu import ESTIMATOR as BLEU
from cohortgate.stats.sums import Floats, Mask, ratio
from cohortgate.tasks.report_text.labels import Labels
from cohortgate.tasks.report_text.options import Doubted
from cohortgate.tasks.report_text.wording import ORDERS, Cider, Phrases, bleu_counts, rouge_l

Fractions: TypeAlias = dict[str, Floats]
"""By metric, a numerator and a denominator for each case."""

CLINICAL = {
    "finding_recall": Metric.share(headline=True),
    "finding_precision": Metric.share(headline=True),
    "finding_f1": Metric.share(),
}
_BLEU_INPUTS = ("length_ratio", *(f"precision_{n}gram" for n in ORDERS))
WORDING = {
    **{
        f"bleu_{n}": Metric(estimator="bleu", inputs=_BLEU_INPUTS[: n + 1], range=(0, 1), by_case=False)
        for n in ORDERS
    },
    "rouge_l": Metric(range=(0, 1)),
    "cider_d": Metric(range=(0, 10), cohort_dependent=True),
}


class Report(NamedTuple):
    """One text, as it is scored."""

    phrases: Phrases
    labels: Labels


def declarations(findings: Sequence[str]) -> dict[str, Metric]:
    return {
        **CLINICAL,
        **WORDING,
        "length_ratio": Metric(direction="zero", ideal=1, range=(0, None)),
        **dict.fromkeys(_BLEU_INPUTS[1:], Metric(range=(0, 1), vacuous=False)),
        **{f"{metric}/{name}": Metric.share() for metric in CLINICAL for name in findings},
    }


def finding_fractions(
    references: Sequence[Report], predictions: Sequence[Report], findings: Sequence[str], doubted: Doubted
) -> Fractions:
    def marked(reports: Sequence[Report], *said: str) -> Mask:
        return np.array([[own.labels.get(name) in said for name in findings] for own in reports])

    positive = ("asserted", "doubted") if doubted == "asserted" else ("asserted",)
    true, called = marked(references, *positive), marked(predictions, *positive)
    if doubted == "ignored":  # Never by the prediction's doubt, or hedging would take a miss out.
        called &= ~marked(references, "doubted")
    hits, found = 1.0 * (true & called), {}
    for metric, sides in zip(
        CLINICAL, ((hits, true), (hits, called), (2 * hits, 1.0 * true + called)), strict=True
    ):
        counts = np.stack(sides, axis=-1)
        found[metric] = counts.sum(axis=1)
        found |= {f"{metric}/{name}": counts[:, at] for at, name in enumerate(findings)}
    return found


def wording_fractions(references: Sequence[Report], predictions: Sequence[Report], cider: Cider) -> Fractions:
    cases = [
        [
            (rouge_l(true.words, own.words), 1),
            (cider.score(true, own), 1),
            (len(own.words), len(true.words)),
            *bleu_counts(true, own),
        ]
        for (true, _), (own, _) in zip(references, predictions, strict=True)
    ]
    return dict(zip(("rouge_l", "cider_d", *_BLEU_INPUTS), np.array(cases).swapaxes(0, 1), strict=True))


def rows_of(fractions: Fractions, cases: Sequence[str]) -> pd.DataFrame:
    rows = pd.DataFrame(np.concatenate(list(fractions.values())), columns=["numerator", "denominator"])
    return rows.assign(case=list(cases) * len(fractions), metric=np.repeat(list(fractions), len(cases)))


def values_of(fractions: Fractions) -> Mapping[str, float]:
    """Return each metric that has a value in the whole cohort."""
    values = {name: ratio(*own.sum(axis=0)[:, None]) for name, own in fractions.items()}
    for name, metric in WORDING.items():
        if metric.inputs:
            values[name] = BLEU.evaluate(np.column_stack([values[own] for own in metric.inputs]), metric)
    return {name: float(own[0]) for name, own in values.items() if not np.isnan(own[0])}
