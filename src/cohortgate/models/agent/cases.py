"""Find a case by any of its names, in one way for every tool."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from cohortgate.models.agent.tool import Tool, ToolError
from cohortgate.tasks.retrieval.reports import Report, image_key


class Cases:
    """A corpus's reports by uid, image id and file name. Only a whole name matches."""

    def __init__(self, reports: Iterable[Report] = ()) -> None:
        self._known: dict[str, Report | None] = {}
        reports = list(reports)
        for report in reports:
            # A file name that two reports share names neither.
            key = image_key(report.filename)
            self._known[key] = None if key in self._known else report
        self._known |= {image_key(name): own for own in reports for name in (own.uid, own.image_id)}
        self._known.pop("", None)

    def find(self, name: str) -> Report | None:
        return self._known.get(image_key(name))

    def id_of(self, name: str) -> str:
        """Return the id of the case that has this name, or the name itself if none has."""
        return report.case_id if (report := self.find(name)) else name


def by_any_name(tool: Tool[Any], cases: Cases, films: Collection[str]) -> Tool[Any]:
    """Return an imaging tool whose `image_id` may be any name of a case."""
    if "image_id" not in tool.arguments.model_fields:
        return tool

    def run(arguments: Any) -> dict[str, Any]:
        if arguments.image_id in films or not (report := cases.find(arguments.image_id)):
            return tool.run(arguments)
        if report.case_id not in films:
            raise ToolError(f"The case {report.case_id} has a report, but no image.")
        return tool.run(arguments.model_copy(update={"image_id": report.case_id}))

    return replace(tool, run=run)
