"""Say when an accuracy means less than it seems to, or the files are probably not what the user meant."""

from collections import Counter
from collections.abc import Iterator, Sequence

from cohortgate.tasks.vqa.marks import Mark
from cohortgate.tasks.vqa.wording import bare_yes_or_no, spelling

_FEWEST = 10


def doubts(marks: Sequence[Mark]) -> Iterator[str]:
    """Yield a note for each doubt about the scored replies, which come in the order of their ids."""
    for kind, closed in (("closed", True), ("open", False)):
        yield from _commonest([mark for mark in marks if mark.question.closed == closed], kind)
    if len(marks) < _FEWEST:
        return
    if all(mark.reply == mark.question.answers[0] for mark in marks):
        yield (
            "Every reply equals the right answer. Check that prediction_column names the column of the "
            "model's replies."
        )
    if len({mark.reply for mark in marks}) == 1:
        yield "Every reply is the same text. Check that the model was given the questions and the images."
    if sum(bool(mark.question.text) and mark.question.text in mark.reply for mark in marks) > len(marks) / 2:
        yield "Most replies repeat their question. If they begin with the prompt, cut it off before scoring."
    yield from _shifted([mark for mark in marks if mark.question.closed])
    wordy = [
        mark
        for mark in marks
        if mark.outcome == "wrong" and not mark.verdict and mark.values().get("token_recall") == 1
    ]
    if len(wordy) >= max(3, sum(not mark.question.closed for mark in marks) / 10):
        yield (
            f"{len(wordy)} open replies hold all of the answer's words among others, and count as wrong. "
            "Ask the model for a word or phrase, or have them graded by a language model with "
            "judge=PROVIDER:MODEL."
        )


def _right(mark: Mark) -> str:
    answer = mark.question.answers[0]
    return answer if mark.question.options else bare_yes_or_no(answer) or spelling(answer)


def _commonest(marks: Sequence[Mark], kind: str) -> Iterator[str]:
    counts = Counter(sorted(map(_right, marks)))
    correct = sum(mark.outcome == "correct" for mark in marks)
    for answer, count in counts.most_common(1):
        if count >= max(correct, 2):
            yield (
                f"Always giving the commonest answer, {answer!r}, would do as well on the {len(marks)} "
                f"{kind} questions: {count} right, against the model's {correct}."
            )


def _shifted(marks: Sequence[Mark]) -> Iterator[str]:
    right, said = list(map(_right, marks)), [mark.read.text for mark in marks]
    correct = sum(mark.outcome == "correct" for mark in marks)
    for step, neighbour in ((1, "next"), (-1, "previous")):
        fitting = sum(a == b for a, b in zip(said, right[step:] + right[:step], strict=True))
        if len(marks) >= 2 * _FEWEST and fitting - correct > max(len(marks) / 5, 2 * len(marks) ** 0.5):
            yield (
                f"The ids may be shifted by one: {fitting} replies fit the {neighbour} closed question, and "
                f"{correct} their own. Check whether one side counts from 0."
            )
