"""The tools that say what reports say: one looks a case up, and one searches them all."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any

from pydantic import BeforeValidator, Field
from pydantic.json_schema import SkipJsonSchema

from cohortgate.core.validation import Settings, Text, not_boolean
from cohortgate.models.agent.cases import Cases
from cohortgate.models.agent.tool import Tool
from cohortgate.models.retrieval.ranking import Retriever
from cohortgate.models.retrieval.retrievers import RetrieverName, build_retriever
from cohortgate.tasks.retrieval.reports import Report


class Lookup(Settings):
    image_id: Text = Field(description="The image's id or file name, or the report's uid.")


class SearchArguments(Settings):
    query: Text = Field(description="The finding to look for, in a radiologist's words.")
    k: Annotated[int, Field(ge=1, le=20), BeforeValidator(not_boolean)] = Field(
        3, description="The most reports to return."
    )
    without: SkipJsonSchema[Text | None] = None
    """A case to leave out. A model is not offered this, since the schema keys its cached replies."""


def report_tools(reports: Sequence[Report], retriever: RetrieverName = "bm25") -> list[Tool[Any]]:
    """Return the lookup and search tools. Results can be quoted, so they never repeat the arguments."""
    cases, searching = Cases(reports), threading.Lock()

    @cache
    def index() -> Retriever:
        return build_retriever(retriever, reports)

    def look_up(arguments: Lookup) -> dict[str, Any]:
        report = cases.find(arguments.image_id)
        return {"found": True, **_shown(report)} if report else {"found": False}

    def search(arguments: SearchArguments) -> dict[str, Any]:
        if not reports:
            return {"results": []}
        left_out = cases.find(arguments.without or "")
        with searching:  # A dense retriever's tokenizer serves one thread at a time.
            ranked = index().rank(arguments.query, arguments.k + bool(left_out), hits_only=True)
        hits = [
            {**_shown(reports[at]), "score": round(float(score), 4)}
            for at, score in zip(*ranked, strict=True)
            if reports[at] is not left_out
        ]
        return {"results": hits[: arguments.k]}

    return [
        Tool(
            "get_report_by_image",
            "The radiologist's report of exactly this image, or `found: false`. Use it for what a case's "
            "report says. XXXX marks words that were removed for privacy: keep it in quotes.",
            Lookup,
            look_up,
        ),
        Tool(
            "search_reports",
            "The reports in the whole collection that best match some words. They are other cases, and "
            "never stand in for a missing report. A match may deny the finding, so read it.",
            SearchArguments,
            search,
        ),
    ]


def _shown(report: Report) -> dict[str, Any]:
    return {
        "image_id": report.image_id,
        "uid": report.uid,
        "findings": report.findings,
        "impression": report.impression,
    }
