"""The tools that say what reports say: one looks a case up, and one searches them all."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from cohortgate.core.validation import Settings, Text, not_boolean
from cohortgate.models.agent.tool import Tool
from cohortgate.models.retrieval.ranking import Retriever
from cohortgate.models.retrieval.retrievers import RetrieverName, build_retriever
from cohortgate.tasks.retrieval.reports import Report, image_key


class Lookup(Settings):
    image_id: Text = Field(description="The image's id or file name, or the report's uid.")


class SearchArguments(Settings):
    query: Text = Field(description="The finding to look for, in a radiologist's words.")
    k: Annotated[int, Field(ge=1, le=20), BeforeValidator(not_boolean)] = Field(
        3, description="The most reports to return."
    )


def report_tools(reports: Sequence[Report], retriever: RetrieverName = "bm25") -> list[Tool[Any]]:
    """Return the lookup and search tools. Results can be quoted, so they never repeat the arguments."""
    known = {image_key(name): report for report in reports for name in (report.uid, report.image_id)}
    known.pop("", None)

    @cache
    def index() -> Retriever:
        return build_retriever(retriever, reports)

    def look_up(arguments: Lookup) -> dict[str, Any]:
        report = known.get(image_key(arguments.image_id))
        return {"found": True, **_shown(report)} if report else {"found": False}

    def search(arguments: SearchArguments) -> dict[str, Any]:
        if not reports:
            return {"results": []}
        hits = zip(*index().rank(arguments.query, arguments.k, hits_only=True), strict=True)
        return {"results": [{**_shown(reports[at]), "score": round(float(score), 4)} for at, score in hits]}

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
