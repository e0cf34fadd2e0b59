"""Score replies to questions about images."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.figures import Table as TableFigure
from cohortgate.core.hashing import digest
from cohortgate.core.ids import unique_ids
from cohortgate.core.ordering import natural
from cohortgate.core.task import Measurement, Request, Task
from cohortgate.core.views import ShowCase, ViewRequest
from cohortgate.formats.tables import Table, model_of, one_system
from cohortgate.llm.judging import maker_of, refuse_same_vendor
from cohortgate.llm.thoughts import split_thoughts
from cohortgate.tasks.vqa.judge import ask_judge, graded_by
from cohortgate.tasks.vqa.marks import ANSWERS_FILE, Mark, answers_file, observations
from cohortgate.tasks.vqa.options import VqaOptions
from cohortgate.tasks.vqa.plausibility import doubts
from cohortgate.tasks.vqa.questions import Question, read_questions
from cohortgate.tasks.vqa.reading import read_reply
from cohortgate.tasks.vqa.sheet import SEVERAL, find, read_sheet, require
from cohortgate.tasks.vqa.wording import spelling

_MOST_LISTED = 20


def measure(request: Request[VqaOptions]) -> Measurement:
    options = request.options
    grader = graded_by(options.judge) if options.judge else None
    if options.graded_by not in (None, grader):
        raise InputError(
            f"graded_by is {options.graded_by}, but the judge is {grader}. Pass the judge that graded_by "
            "names, or leave out graded_by."
        )
    asked = read_sheet(request.reference, options, what="reference")
    said = asked if request.prediction is None else read_sheet(request.prediction, options, what="prediction")
    is_one_file = said is asked or said.name == asked.name
    said = one_system(said, "model", options.model)
    questions, cohort = read_questions(
        said if is_one_file else asked, request.listed, options, holds_replies=is_one_file
    )
    replies, failures = _replies(said, questions, options)
    cohort = cohort.match(replies, options, source=said.name)

    marks = {
        case: Mark(own, reply, read_reply(reply, own), failure=failures.get(case, ""))
        for case, own in questions.items()
        for reply in [replies.get(case, "")]
    }
    marks |= _judged(marks, said, options)
    metrics, rows = observations(marks)
    return Measurement(
        options=options.resolved(graded_by=grader),
        cohort=cohort,
        declarations=metrics,
        rows=rows,
        reference_hashes={
            case: digest([own.text, own.answers, dict(own.options), own.closed])
            for case, own in questions.items()
        },
        prediction_hashes={case: digest(replies[case]) for case in questions if case in replies},
        unscored=[case for case, mark in marks.items() if mark.failure],
        notes=(
            *doubts([marks[case] for case in sorted(marks, key=natural) if not marks[case].failure]),
            *_notes(marks),
        ),
        figures=tuple(_unanswered(marks)),
        files={ANSWERS_FILE: answers_file(marks)},
        may_be_undefined=metrics.keys() - {"accuracy", "unanswered_rate"},
        model=model_of(said),
    )


def _replies(
    table: Table, questions: Mapping[str, Question], options: VqaOptions
) -> tuple[dict[str, str], dict[str, str]]:
    """Return each case's reply, and the `error` of each that a provider failed to answer."""
    cases = unique_ids(table.filled(require(table, "case")), options, source=table.name)
    replies = dict(zip(cases, table.text(require(table, "reply", options.prediction_column)), strict=True))
    if several := [case for case, reply in replies.items() if reply == SEVERAL]:
        raise InputError(
            f"{table.name} has several replies to {listing(several)}. Keep one for each question."
        )
    # lmms-eval's `doc_id` counts rows, and may well equal the id of another question.
    if find(table, "case") == "doc_id" and (column := find(table, "question")):
        for case, text in zip(cases, table.text(column), strict=True):
            if text and case in questions and spelling(questions[case].text) not in spelling(text):
                raise InputError(
                    f"{table.name}: doc_id {case} is another question than the reference's {case}, since "
                    "doc_id counts rows. Score this file alone: it holds the answers too."
                )
    errors = zip(cases, table.text("error"), strict=True) if "error" in table.columns else ()
    lost = {case: error for case, error in errors if error.lower() not in ("", "false", "0")}
    return replies, {case: error for case, error in lost.items() if not replies[case]}


def _judged(marks: Mapping[str, Mark], said: Table, options: VqaOptions) -> dict[str, Mark]:
    """Return the open answers with their verdicts.

    Exact matches are sent too: otherwise they alone would be scored while the judge is down.
    """
    if not (judge := options.judge):
        return {}
    model, vendors = model_of(said), said.text("vendor") if "vendor" in said.columns else ()
    if not options.same_vendor and (model == judge.model_id or maker_of(judge) in set(vendors)):
        refuse_same_vendor(judge, [model or said.name])
    waiting = {
        case: (mark.question, split_thoughts(mark.reply).answer)
        for case, mark in marks.items()
        if not mark.question.closed and mark.outcome in ("correct", "wrong")
    }
    return {
        case: replace(marks[case], failure=own) if isinstance(own, str) else replace(marks[case], verdict=own)
        for case, own in ask_judge(judge, waiting, options).items()
    }


def _notes(marks: Mapping[str, Mark]) -> Iterator[str]:
    if cases := [case for case, mark in marks.items() if mark.outcome == "unanswered"]:
        yield (
            f"Counted {counted(len(cases), 'unanswered question')} as wrong: {listing(cases)}. "
            f"{ANSWERS_FILE} shows what was read from each reply."
        )
    if failures := [mark.failure for mark in marks.values() if mark.failure]:
        yield f"Could not score {counted(len(failures), 'question')}. The first reason: {failures[0]}"


def _unanswered(marks: Mapping[str, Mark]) -> Iterator[TableFigure]:
    rows = [(case, mark.read.why_not) for case, mark in marks.items() if mark.outcome == "unanswered"]
    if rows:
        title = "Unanswered questions" + f": the first {_MOST_LISTED}" * (len(rows) > _MOST_LISTED)
        yield TableFigure(title=title, headings=("Case", "The reply"), rows=tuple(rows[:_MOST_LISTED]))


def _view(request: ViewRequest[VqaOptions]) -> ShowCase:
    from cohortgate.tasks.vqa.view import open_view

    return open_view(request)


TASK = Task(name="vqa", version=1, options=VqaOptions, measure=measure, view=_view)
