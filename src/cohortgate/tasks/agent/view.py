"""Show a case's question and image, with each side's answer, trace and faults."""

from contextlib import suppress
from functools import cache, cached_property
from typing import Any

from cohortgate.core.errors import InputError
from cohortgate.core.figures import Casebook, Excerpt
from cohortgate.core.ids import spelled_if_possible
from cohortgate.core.options import Options
from cohortgate.core.views import REFERENCE, CaseView, Fact, ShowCase, Side, ViewRequest
from cohortgate.formats.images.case_images import CaseImage, CaseImages
from cohortgate.results.case_records import CaseLines
from cohortgate.tasks.agent.calls import ToolCall
from cohortgate.tasks.agent.figures import call_excerpts
from cohortgate.tasks.agent.gold import GoldCase, read_gold
from cohortgate.tasks.agent.records import RECORDS_FILE, TRACES_FILE

_CHECKS = {
    "tool_selection": "choice of tools",
    "answer_checks": "answer",
    "groundedness": "grounding",
    "convergence": "finishing",
}


class _Run:
    """What one side's bundle holds."""

    def __init__(self, side: Side[Options]) -> None:
        self.side = side
        self._records = CaseLines(side.files.get(RECORDS_FILE), "id", side.options)
        self._events = CaseLines(side.files.get(TRACES_FILE), "case", side.options)

    def record(self, case: str) -> dict[str, Any]:
        return next(iter(self._records.of(case)), {})

    def calls(self, case: str) -> list[ToolCall]:
        events = self._events.of(case)
        return [ToolCall.parse(own, source=TRACES_FILE) for own in events if own["event"] == "tool_call"]

    def failed_checks(self, case: str) -> str:
        rows = self.side.observed(case)
        failed = {own.metric for own in rows if own.numerator < own.denominator}
        named = ", ".join(words for name, words in _CHECKS.items() if name in failed)
        return named or ("none" if rows else "unscored")

    def texts(self, case: str) -> list[Excerpt]:
        record, told = self.record(case), []
        if record:
            told += [Excerpt(label="Answer", text=record.get("answer") or "None.")]
        if record.get("error"):
            told += [Excerpt(label="Error", text=record["error"])]
        if faults := self._faults.get(record.get("id", case)):
            told += [Excerpt(label="Faults", text="\n".join(faults))]
        return [
            own.model_copy(update={"label": f"{self.side.name}: {own.label.lower()}"})
            for own in (*told, *call_excerpts(self.calls(case)))
        ]

    @cached_property
    def _faults(self) -> dict[str, tuple[str, ...]]:
        """The faults as they were told at scoring time, by the gold set's id."""
        books = [own for own in getattr(self.side.result, "figures", ()) if isinstance(own, Casebook)]
        return {entry.heading.rpartition(" (")[0]: entry.faults for book in books for entry in book.entries}


def open_view(request: ViewRequest[Options]) -> ShowCase:
    last, runs = request.sides[-1], [_Run(side) for side in request.sides]
    images = CaseImages(request.images, last.options)

    @cache
    def gold_set() -> dict[str, GoldCase]:
        with suppress(InputError):
            cases = read_gold(request.reference) if request.reference else {}
            return {spelled_if_possible(name, last.options): own for name, own in cases.items()}
        return {}

    def show(case: str, metric: str, pixels: bool) -> CaseView:
        gold, warnings = gold_set().get(case) if pixels else None, []
        if pixels and request.reference and (gold and gold.digest) != last.case(case).get("reference_hash"):
            gold, warnings = None, [f"{request.reference} no longer has this case as it was scored."]
        records = {run.side.name: record for run in runs if (record := run.record(case))}
        calls = {run.side.name: run.calls(case) for run in runs if run.side.name in records}
        tools = {side: ", ".join(call.tool for call in own) or "none" for side, own in calls.items()}
        if gold and gold.expected_tools:
            tools = {REFERENCE: ", ".join(own.tool for own in gold.expected_tools), **tools}
        facts = [Fact("Failed checks", {run.side.name: run.failed_checks(case) for run in runs})]
        facts += [Fact("Tools", tools)] if tools else []

        asked = [gold.question] if gold else [own.get("question") for own in records.values()]
        texts = [Excerpt(label="Question", text=question) for question in filter(None, asked)][:1]
        texts += [text for run in reversed(runs) for text in run.texts(case)]
        named = [gold.picked_case, gold.case_id] if gold else []
        named += [own.get("picked_case") for own in records.values()]
        arguments = [call.arguments for own in calls.values() for call in own]
        named += [own.get("image_id") for own in arguments if isinstance(own, dict)]
        # Only the first: an agent that went on to open another patient's film does not make it this case's.
        name = next((own for own in named if own and isinstance(own, str)), None)
        image = images.show(name) if pixels and name else CaseImage()
        return CaseView(None, image.films, tuple(facts), tuple(texts), (*warnings, *image.warnings))

    return show
