"""What a reader must know: who graded, what was lost, what it cost, and whose the images are."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from cohortgate.core.errors import counted, listing
from cohortgate.llm.parameters import flattened
from cohortgate.tasks.vlm.corpus.images import Corpus
from cohortgate.tasks.vlm.graders import Grading
from cohortgate.tasks.vlm.records import Grade, Transcript
from cohortgate.tasks.vlm.specs import TaskSpec


def on_grades(grades: Sequence[Grade], grader: Grading, trials: int) -> Iterator[str]:
    if grader.pattern_only:
        yield "Pattern-only: no judge read these answers, and they cannot be compared with judged ones."
    else:
        yield f"The answers were {grader}."
    verdicts = {
        grade.judge_result.asked: grade.judge_result.usage for grade in grades if grade.judge_result.usage
    }
    yield from _on_usage("verdicts", list(verdicts.values()))
    if lost := [grade for grade in grades if grade.is_lost]:
        causes = Counter(str(grade.metadata.get("error", "No cause was saved."))[:200] for grade in lost)
        yield (
            f"{len(lost):,} of {counted(len(grades), 'trial')} went unscored, and count in no figure, in "
            f"{listing(sorted({grade.task_id for grade in lost}), limit=5)}. "
            f"The commonest cause: {causes.most_common(1)[0][0]}"
        )
    if cut := sum(grade.status == "truncated" for grade in grades):
        yield f"{counted(cut, 'answer')} stopped at the limit on tokens and scored 0. Raise max_tokens."
    saved = Counter(grade.task_id for grade in grades)
    if short := [task for task, count in saved.items() if count < trials]:
        yield f"Fewer than the others' {trials} trials were saved for {listing(short, limit=5)}."


def on_answers(transcripts: Sequence[Transcript]) -> Iterator[str]:
    answered = [line.metadata for line in transcripts if not line.is_lost]
    if versions := sorted({str(about["model_version"]) for about in answered if about.get("model_version")}):
        yield f"Answered by {listing(versions)}{', which are not one model' * (len(versions) > 1)}."
    yield from _on_settings(answered)
    yield from _on_usage("answers", answered)


def _on_settings(answered: Sequence[Mapping[str, object]]) -> Iterator[str]:
    ways: Counter[str] = Counter()
    for about in answered:
        if isinstance(sent := about.get("sent"), dict):
            way = ", ".join(f"{name} {json.dumps(value)}" for name, value in sorted(flattened(sent).items()))
            if isinstance(rejected := about.get("rejected"), list):
                way += f", after the server rejected the {' and '.join(map(str, rejected))} first sent"
            ways[way or "no settings"] += 1
    for way, count in sorted(ways.items()):
        yield f"The settings sent for {counted(count, 'answer')}: {way}."


def _on_usage(what: str, usage: Sequence[Mapping[str, object]]) -> Iterator[str]:
    def total(key: str) -> float | None:
        values = [own.get(key) for own in usage]
        numbers = [value for value in values if isinstance(value, int | float)]
        return sum(numbers) if numbers and len(numbers) == len(values) else None

    read, written, cost = total("prompt_tokens"), total("completion_tokens"), total("cost_usd")
    if read is not None and written is not None:
        price = "an unknown cost" if cost is None else f"${cost:,.4f}"
        yield f"The {what}, cached or not, took {read:,.0f} tokens in and {written:,.0f} out, at {price}."


def on_images(specs: Mapping[str, TaskSpec], corpus: Corpus | None) -> Iterator[str]:
    if corpus is None:
        yield (
            "The cohort's fingerprint does not cover the images, so a changed image would go unnoticed. "
            "Pass corpus=FOLDER to include them."
        )
    else:
        yield f"Images: {'; '.join(sorted({credit(spec, corpus) for spec in specs.values()}))}."


def credit(spec: TaskSpec, corpus: Corpus) -> str:
    return corpus.attribution(spec) or "source not stated"
