"""From transcripts to grades: the patterns, the judge if there is one, and the pass rule."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cohortgate.core.errors import InputError, listing
from cohortgate.execution.progress import track
from cohortgate.tasks.vlm import patterns, rubric
from cohortgate.tasks.vlm.judge import ask_judge
from cohortgate.tasks.vlm.options import VlmOptions
from cohortgate.tasks.vlm.records import Grade, JudgeResult, Transcript, TrialKey, read_trials
from cohortgate.tasks.vlm.specs import TaskSpec

PASS_MARK = 0.5
FAILING_CLASSES = ("A", "B", "E")
_OVERCALLS = "false_positive_control"


def grade(
    specs: Mapping[str, TaskSpec], transcripts: Sequence[Transcript], options: VlmOptions
) -> list[Grade]:
    refuse_unmarkable({line.task_id: specs[line.task_id] for line in transcripts}, options)
    transcripts = [line.without_thoughts() for line in transcripts]
    whole = [line for line in transcripts if not (line.is_lost or line.truncated)]
    verdicts: dict[TrialKey, JudgeResult | str] = {}
    if options.judge:
        refuse_own_vendor(transcripts, options)
        earlier = read_trials(Path(options.verdicts), Grade) if options.verdicts else []
        verdicts = ask_judge(
            options.judge,
            {line.key: (specs[line.task_id], line.response) for line in whole},
            (own.judge_result for own in earlier),
            cache=options.cache_folder,
            concurrency=options.concurrency,
        )
    digests = {task: specs[task].digest for task in {line.task_id for line in transcripts}}
    return [
        _grade(specs[line.task_id], digests[line.task_id], line, verdicts.get(line.key), options)
        for line in track(transcripts, "Grading")
    ]


def refuse_own_vendor(transcripts: Sequence[Transcript], options: VlmOptions) -> None:
    """Refuse a judge from a model's own vendor. In RadSlice's lines, the provider is the vendor."""
    same_vendor = {
        line.model
        for line in transcripts
        for about in [line.metadata]
        if options.judge_maker == about.get("vendor", about.get("provider"))
        or (options.judge and options.judge.model_id == about.get("model_id", line.model))
    }
    options.refuse_same_vendor(sorted(same_vendor))


def _grade(
    spec: TaskSpec, digest: str, line: Transcript, verdict: JudgeResult | str | None, options: VlmOptions
) -> Grade:
    about: dict[str, Any] = {
        key: line.metadata[key] for key in ("posed", "image_sha256", "window") if key in line.metadata
    }
    about |= {"task_sha256": digest, "patterns_version": patterns.VERSION}
    judge = options.judge
    nothing: dict[str, Any] = line.key._asdict() | {
        "passed": False,
        "weighted_score": 0.0,
        "detection_layer": 2 if judge else 0,
        "judge_result": JudgeResult(judge_model=judge.model_id, rubric=rubric.version(judge))
        if judge
        else JudgeResult(),
        "metadata": about,
    }

    def unscored(why: object) -> Grade:
        return Grade(**nothing | {"status": "unscored", "metadata": about | {"error": str(why)}})

    if line.is_lost or isinstance(verdict, str):
        return unscored(line.error or verdict)
    if line.truncated:
        return Grade(**nothing, status="truncated")
    try:
        found = patterns.check(spec, line.response)
    except patterns.PatternTimeoutError as error:
        return unscored(error)

    scores, failure = found.dimension_scores, found.result.failure_class
    if verdict:
        stricter = min(scores[_OVERCALLS], verdict.dimension_scores[_OVERCALLS])
        scores, failure = verdict.dimension_scores | {_OVERCALLS: stricter}, verdict.failure_class
    failure = "E" if line.metadata.get("refused") is True else failure
    score = rubric.weighted_score(spec, scores)
    earned = {
        "passed": failure not in FAILING_CLASSES and score >= PASS_MARK,
        "weighted_score": score,
        "dimension_scores": scores,
        "failure_class": failure,
        "pattern_result": found.result,
        "judge_result": verdict or JudgeResult(),
        "overcalled_negatives": found.overcalled_negatives,
        "laterality_correct": found.laterality_correct,
    }
    return Grade(**nothing | earned)


def refuse_unmarkable(specs: Mapping[str, TaskSpec], options: VlmOptions) -> None:
    """Refuse tasks with no required check when there is no judge, since any answer would pass."""
    unchecked = [
        task for task, spec in specs.items() if not any(check.required for check in spec.pattern_checks)
    ]
    if unchecked and not options.judge:
        raise InputError(
            f"These tasks have no required pattern check, so without a judge any answer would pass: "
            f"{listing(unchecked)}. Add a check to each, leave them out, or give a judge."
        )
