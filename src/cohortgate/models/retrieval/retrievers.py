"""The retrievers by name."""

from collections.abc import Sequence
from typing import Literal, TypeAlias, get_args

from cohortgate.core.errors import InputError, suggestion
from cohortgate.models.retrieval.bm25 import Bm25
from cohortgate.models.retrieval.dense import MINILM, Dense, Encoder
from cohortgate.models.retrieval.negation import NegationAwareBm25
from cohortgate.models.retrieval.ranking import Fused, Retriever
from cohortgate.tasks.retrieval.reports import Report

RetrieverName: TypeAlias = Literal["bm25", "negation", "dense", "fused"]


def indexed_text(report: Report) -> str:
    """Return a report's text without the XXXX of removed identifiers, which would match each other."""
    return f"{report.findings} {report.impression}".replace("XXXX", " ")


def build_retriever(
    name: RetrieverName, reports: Sequence[Report], *, model_id: str = MINILM, device: str = "cpu"
) -> Retriever:
    if name not in get_args(RetrieverName):
        raise InputError(f"There is no retriever {name!r}. {suggestion(str(name), get_args(RetrieverName))}")
    texts = [indexed_text(report) for report in reports]
    if name == "bm25":
        return Bm25(texts)
    if name == "negation":
        return NegationAwareBm25(texts)
    dense = Dense(texts, Encoder(model_id, device))
    return dense if name == "dense" else Fused([Bm25(texts), dense])
