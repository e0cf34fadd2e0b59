"""Structure an answer: by its language model, or else by reading each finding off a tool's result."""

from collections.abc import Iterator
from typing import Any

from cohortgate.core.errors import NothingScoredError
from cohortgate.llm.messages import ProviderError
from cohortgate.models.agent.bench import BenchSettings
from cohortgate.models.agent.episode import Episode
from cohortgate.models.agent.structured import AgentAnswer, checked, structure
from cohortgate.tasks.agent.grounding import Grounding
from cohortgate.tasks.agent.language import diagnostic_language
from cohortgate.tasks.agent.records import NOTICE


def structured_answer(
    settings: BenchSettings, episode: Episode, answer: str
) -> tuple[AgentAnswer, Grounding]:
    text = answer.removesuffix(NOTICE).strip()
    try:
        if settings.llm:
            found = structure(episode, text, settings.llm, cache=settings.cache_folder)
        else:
            found = checked(_from_calls(episode, text), episode)
    except ProviderError as error:
        raise NothingScoredError(f"The answer could not be structured: {error}") from None
    if found.answer is None or found.grounding is None:
        raise NothingScoredError(f"The structured answer is invalid, even after a repair: {found.error}")
    return found.answer, found.grounding


def _from_calls(episode: Episode, text: str) -> AgentAnswer:
    findings = [own for call in episode.calls if call.ok for own in _findings(call.tool, call.result)]
    summary = "The findings hold what the tools gave." if diagnostic_language(text) else text
    arguments = [call.arguments for call in episode.calls if isinstance(call.arguments, dict)]
    images = {given.get("image_id") for given in arguments} - {None}
    return AgentAnswer.model_validate(
        {
            "summary": summary,
            "findings": findings,
            "case_id": images.pop() if len(images) == 1 else None,
            "unanswerable": not findings,
            "refusal_reason": None if findings else summary,
        }
    )


def _findings(tool: str, result: dict[str, Any]) -> Iterator[dict[str, Any]]:
    def finding(label: str, source: str, detail: str, **evidence: str) -> dict[str, Any]:
        return {
            "label": label,
            "present": "indeterminate",
            "evidence": [{"source": source, "detail": detail, **evidence}],
        }

    if tool == "classify_xray":
        for label, score in result["scores"].items():
            present = "suggested" if label in result["above_threshold"] else "not_suggested"
            yield finding(label, "classifier", f"Score {score:.3f}") | {"present": present}
    elif tool == "compute_ctr":
        ratio = finding("Cardiothoracic ratio", "measurement", result["interpretation"])
        yield ratio | {"ctr_value": result["ctr"]}
    elif tool == "search_literature":
        for paper in result["results"]:
            yield finding("A paper", "literature", paper["title"] or "No title", citation=paper["pmid"])
    elif tool in ("get_report_by_image", "search_reports"):
        for report in result.get("results", [result]):
            for part in ("findings", "impression"):
                if report.get(part):
                    yield finding(
                        f"The report's {part}", "report", f"Report {report['uid']}", quote=report[part]
                    )
