"""Layer 2: have another model mark the answers, and accept only verdicts that are whole."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, ValidationError

from cohortgate.core.hashing import digest
from cohortgate.core.validation import Lenient, Number
from cohortgate.llm.judging import CUT, UNREADABLE, ask_verdicts, json_objects
from cohortgate.llm.messages import Question, Reply
from cohortgate.llm.spec import ModelSpec
from cohortgate.tasks.vlm import rubric
from cohortgate.tasks.vlm.records import DIMENSIONS, FailureClass, JudgeResult, Severity
from cohortgate.tasks.vlm.specs import TaskSpec

K = TypeVar("K")
OFF_SCALE = "The judge gave a score outside 0 to 1, and then no sound verdict. Bypass the cache to ask anew."
_USAGE = ("prompt_tokens", "completion_tokens", "cost_usd", "latency_ms")


def _word(written: object) -> object:
    if not isinstance(written, str):
        return written
    word = written.strip()
    if word.lower() in ("", "null", "none", "n/a", "pass"):
        return None
    return word.upper() if len(word) == 1 else word.lower()


class _Verdict(Lenient):
    dimension_scores: dict[str, Number]
    failure_class: Annotated[FailureClass | None, BeforeValidator(_word)] = None
    severity: Annotated[Severity | None, BeforeValidator(_word)] = None
    reasoning: Annotated[str, BeforeValidator(str)] = ""


def ask_judge(
    judge: ModelSpec,
    answers: Mapping[K, tuple[TaskSpec, str]],
    saved: Iterable[JudgeResult],
    *,
    cache: Path | None,
    concurrency: int,
) -> dict[K, JudgeResult | str]:
    """Return each answer's verdict, or why it has none. Saved and repeated questions are not asked."""
    asked = {key: _identity(judge, rubric.question(*answer)) for key, answer in answers.items()}
    found: dict[str | None, JudgeResult | str] = {verdict.asked: verdict for verdict in saved}
    waiting = {
        asked[key]: partial(rubric.question, *answer)
        for key, answer in answers.items()
        if asked[key] not in found
    }
    verdicts = ask_verdicts(judge, waiting, partial(_outcome, judge), cache=cache, concurrency=concurrency)
    found.update(verdicts.items())
    return {key: found[name] for key, name in asked.items()}


def _identity(judge: ModelSpec, question: Question) -> str:
    model = judge.provider, judge.model_id, judge.revision
    return digest([*model, rubric.version(judge), question.system, question.prompt])


def _outcome(judge: ModelSpec, asked: str, replies: Sequence[Reply]) -> JudgeResult | str:
    reply = replies[-1]
    off_scale = any(not _is_on_scale(found) for own in replies for found in _verdicts(own.text))
    if reply.truncated:
        return CUT
    if (verdict := read_verdict(reply.text)) is None:
        return OFF_SCALE if off_scale else UNREADABLE
    spent = {key: [getattr(own, key) for own in replies] for key in _USAGE}
    return verdict.model_copy(
        update={
            "judge_model": judge.model_id,
            "judge_version": reply.model_version,
            "rubric": rubric.version(judge),
            "asked": asked,
            "asked_again_for_scale": off_scale or None,
            "usage": {key: None if None in values else float(sum(values)) for key, values in spent.items()},
        }
    )


def read_verdict(text: str) -> JudgeResult | None:
    """Return the one verdict in the text, whatever is around it, or None if there is not exactly one."""
    verdicts = _verdicts(text)
    is_one = verdicts and all(other == verdicts[0] for other in verdicts)
    return verdicts[0] if is_one and _is_on_scale(verdicts[0]) else None


def _verdicts(text: str) -> list[JudgeResult]:
    return [verdict for found in json_objects(text) if (verdict := _validated(found))]


def _is_on_scale(verdict: JudgeResult) -> bool:
    """Return whether all scores are from 0 to 1. A 1.9 may be out of 2 or of 10, so it is not clamped."""
    return all(0 <= score <= 1 for score in verdict.dimension_scores.values())


def _validated(found: dict[str, Any]) -> JudgeResult | None:
    """Return the verdict, or None if the judge left out its class or a score."""
    scores = found.get("dimension_scores", found)
    if "failure_class" not in found or not isinstance(scores, dict):
        return None
    try:
        verdict = _Verdict.model_validate(
            found | {"dimension_scores": {n: scores.get(n) for n in DIMENSIONS}}
        )
    except ValidationError:
        return None
    return JudgeResult(**verdict.model_dump())
