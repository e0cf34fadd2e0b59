"""A retriever as a model of the pipeline."""

from pathlib import Path

import pandas as pd

from cohortgate.core.errors import InputError
from cohortgate.formats.storage.atomic import write_file
from cohortgate.models.dataset import Dataset
from cohortgate.models.retrieval.dense import MINILM
from cohortgate.models.retrieval.retrievers import RetrieverName, build_retriever
from cohortgate.tasks.retrieval.queries import QUERIES, read_queries
from cohortgate.tasks.retrieval.reports import read_reports


def predict(
    *,
    dataset: Dataset,
    out: Path,
    retriever: RetrieverName,
    depth: int | None = None,
    model_id: str = MINILM,
    device: str = "cpu",
) -> Path:
    """Rank the reports for each query. `depth` keeps only the first so many, which can lower `mrr`."""
    if dataset.images is None:
        raise InputError(
            f"A retriever needs the dataset's `images`: the folder with reports.csv and {QUERIES}. Add it."
        )
    if depth is not None and (type(depth) is not int or depth < 1):
        raise InputError(f"depth is {depth!r}. Give a whole number from 1, or null to rank every report.")
    queries, reports = read_queries(Path(dataset.images) / QUERIES), read_reports(dataset.images)
    index = build_retriever(retriever, reports, model_id=model_id, device=device)
    rows = [
        (case, reports[position].uid, rank, score)
        for case, query in queries.items()
        for rank, (position, score) in enumerate(zip(*index.rank(query, depth), strict=True), start=1)
    ]
    path = out / "ranking.csv"
    table = pd.DataFrame(rows, columns=["case", "document", "rank", "score"])
    write_file(path, table.to_csv(index=False, lineterminator="\n", float_format="%.6f"))
    return path
