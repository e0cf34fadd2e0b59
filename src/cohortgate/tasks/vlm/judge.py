"""Layer 2: have another model mark the answers, and accept only verdicts that are whole."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from cohortgate.core.hashing import digest
from cohortgate.core.validation import Lenient, Number
from cohortgate.llm.asking import ask_all
from cohortgate.llm.judging import json_objects
from cohortgate.llm.messages import ProviderError, Question, Reply
from cohortgate.llm.spec import ModelSpec
from cohortgate.tasks.vlm import rubric
from cohortgate.tasks.vlm.records import DIMENSIONS, FailureClass, JudgeResult, Severity
from cohortgate.tasks.vlm.specs import TaskSpec

K = TypeVar("K")
_UNREADABLE = "The judge's verdict could not be read, twice. Bypass the cache to ask for it anew."
_USAGE = ("prompt_tokens", "completion_tokens", "cost_usd", "latency_ms")


def _word(written: object) -> object:
    if not isinstance(written, str):
        return written
    word = written.strip()
    if word.lower() in ("", "null", "none", "n/a", "pass"):
        return None
    return word.upper() if len(word) == 1 else word.lower()


# A slip past either end is clamped. A 7 or an 85 is on another scale, and must not become full marks.
_Score = Annotated[Number, Field(gt=-1, lt=2), AfterValidator(lambda score: min(max(score, 0.0), 1.0))]


class _Verdict(Lenient):
    dimension_scores: dict[str, _Score]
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
    waiting = {asked[key]: answer for key, answer in answers.items() if asked[key] not in found}
    paid: dict[str, list[Reply]] = defaultdict(list)
    for again in (False, True):
        questions = {name: rubric.question(*answer, again=again) for name, answer in waiting.items()}
        for name, reply in ask_all(judge, questions, cache=cache, concurrency=concurrency):
            if isinstance(reply, ProviderError):
                found[name] = f"The judge gave no reply: {reply}"
            else:
                paid[name].append(reply)
                found[name] = _outcome(judge, name, paid[name])
        waiting = {name: answer for name, answer in waiting.items() if found[name] is _UNREADABLE}
    return {key: found[name] for key, name in asked.items()}


def _identity(judge: ModelSpec, question: Question) -> str:
    model = judge.provider, judge.model_id, judge.revision
    return digest([*model, rubric.version(judge), question.system, question.prompt])


def _outcome(judge: ModelSpec, asked: str, replies: Sequence[Reply]) -> JudgeResult | str:
    reply = replies[-1]
    if reply.truncated or (verdict := read_verdict(reply.text)) is None:
        return _UNREADABLE
    spent = {key: [getattr(own, key) for own in replies] for key in _USAGE}
    return verdict.model_copy(
        update={
            "judge_model": judge.model_id,
            "judge_version": reply.model_version,
            "rubric": rubric.version(judge),
            "asked": asked,
            "usage": {key: None if None in values else float(sum(values)) for key, values in spent.items()},
        }
    )


def read_verdict(text: str) -> JudgeResult | None:
    """Return the one verdict in the text, whatever is around it, or None if there is not exactly one."""
    verdicts = [verdict for found in json_objects(text) if (verdict := _validated(found))]
    return verdicts[0] if verdicts and all(other == verdicts[0] for other in verdicts) else None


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
