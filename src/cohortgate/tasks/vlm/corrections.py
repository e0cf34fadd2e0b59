"""The rules by which these answers are graded otherwise than in the first release."""

from collections.abc import Mapping, Sequence

from cohortgate.tasks.vlm import patterns
from cohortgate.tasks.vlm.judge import OFF_SCALE
from cohortgate.tasks.vlm.records import Grade, Transcript
from cohortgate.tasks.vlm.specs import TaskSpec


def corrections(
    specs: Mapping[str, TaskSpec], transcripts: Sequence[Transcript], grades: Sequence[Grade]
) -> list[str]:
    graded = {grade.key for grade in grades if grade.status == "graded"}
    applies = {
        "A model's thoughts are not graded, and an answer whose thoughts never end is truncated.": any(
            line.without_thoughts() != line for line in transcripts
        ),
        "A check for an option's letter passes only if the answer chooses that option.": any(
            patterns.turns_on_a_choice(specs[line.task_id], line.without_thoughts().response)
            for line in transcripts
            if line.key in graded
        ),
        "A verdict with a score outside 0 to 1 is not used.": any(
            grade.judge_result.asked_again_for_scale or grade.metadata.get("error") == OFF_SCALE
            for grade in grades
        ),
    }
    return [rule for rule, found in applies.items() if found]
