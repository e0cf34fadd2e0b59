"""The options of the retrieval task."""

from typing import Annotated, Literal

from cohortgate.core.options import Options, Role


class RetrievalOptions(Options):
    order: Annotated[Literal["auto", "rank", "score"], Role.PREDICTION] = "auto"
    """The column that orders each query's documents, such as `score`.

    With `auto`, a table that has ranks is ordered by them. Any other table, and a TREC run, is ordered by
    score.
    """
    model: Annotated[str | None, Role.PREDICTION] = None
    """The system to score when the file holds several, such as `bm25`.

    It is looked for in a table's `model` column, or in a TREC run's tag.
    """
