"""Read the questions, their right answers, and what their file says of the cohort."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from cohortgate.clinical_text.choices import LETTERS, listed_options
from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.ids import is_like_id, is_surely_patient, unique_ids
from cohortgate.formats.tables import Table, column_key
from cohortgate.formats.tables.cohort_table import cohort_in
from cohortgate.tasks.vqa.options import VqaOptions
from cohortgate.tasks.vqa.sheet import HEADINGS, cells, find, require
from cohortgate.tasks.vqa.wording import bare_yes_or_no, spelling

_CHOICE = re.compile(r"multi(ple)?[ _-]?choice|mcq?|choice")
_CLOSED = re.compile(rf"closed?([ _-]ended)?|yes[ _/-]?no|binary|{_CHOICE.pattern}")
_OPEN = re.compile(r"open([ _-]ended)?|short[ _-]answer|free[ _-]?(form|text)")
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_AXES = {
    *("subject", "subfield", "topic_difficulty", "category", "modality", "location", "content_type"),
    *("base_type", "q_lang", "image_organ", "question_type", "phrase_type", "site", "sex", "split"),
}
"""The subgroups of a file that holds replies too, where any other column may be the model's own output."""
_LETTER_COLUMNS = LETTERS.lower()


@dataclass(frozen=True)
class Question:
    text: str
    answers: tuple[str, ...]
    """Any one of these is right. Where there are options, they are letters."""
    options: Mapping[str, str]
    closed: bool
    images: tuple[str, ...] = ()

    @property
    def is_yes_or_no(self) -> bool:
        return not self.options and bare_yes_or_no(self.answers[0]) is not None

    @property
    def posed(self) -> str:
        """The question with its options, one to a line."""
        unlisted = {} if listed_options(self.text) else self.options
        lines = [f"{letter}. {text}" for letter, text in unlisted.items() if text]
        return "\n".join([self.text, *lines]).strip()


def read_questions(
    table: Table, listed: Cohort | None, options: VqaOptions, *, holds_replies: bool
) -> tuple[dict[str, Question], Cohort]:
    """Return the selected questions by case, and their cohort."""
    ids, answer = table.filled(require(table, "case")), require(table, "answer", options.reference_column)
    rows = {case: row for row, case in enumerate(unique_ids(ids, options, source=table.name))}
    known = _described(table.with_columns({"case": ids}), answer, listed, options, holds_replies)
    cohort = known.select(listed, options) if listed else Cohort.of(rows, table.name).select(known, options)

    table = table.rows(cohort.table.index.map(rows).to_numpy())
    columns = (cells(table, name) for name in ("question", "type", "image"))
    questions = {}
    for row, own in enumerate(zip(table.filled(answer), _options(table), *columns, strict=True)):
        try:
            questions[cohort.table.index[row]] = _question(*own, first=options.first_option)
        except InputError as error:
            raise InputError(f"{table.where(row)}: {error}") from None
    return questions, _with_patients(cohort, questions)


def _question(
    answer: str,
    written: Mapping[str, str] | str,
    text: str,
    kind: str,
    image: str,
    *,
    first: int | None = None,
) -> Question:
    kind, answers = kind.lower(), _members(answer) or [answer]
    options = _lettered(written) if isinstance(written, str) else written
    if not options and not _OPEN.fullmatch(kind):
        options = listed_options(text)
    if not options and _CHOICE.fullmatch(kind):
        options = dict.fromkeys(LETTERS, "")
    if options:
        answers = [_letter(own, options, first) for own in answers]
        if len(set(answers)) > 1:
            raise InputError(
                f"the answer {answer!r} names several options. Keep only questions with one right option."
            )
    closed = bool(
        options or _CLOSED.fullmatch(kind) or (bare_yes_or_no(answer) and not _OPEN.fullmatch(kind))
    )
    # Some tables hold the picture itself, in base64, where others hold its name.
    images = [name for name in _members(image) or [image] if 0 < len(name) < 500 and name[0] != "{"]
    return Question(text, tuple(answers), options, closed, tuple(images))


def _options(table: Table) -> list[Mapping[str, str] | str]:
    """Return each row's options: one cell, or those of the columns A, B and so on."""
    if find(table, "options") or not {"a", "b"} <= set(table.columns):
        return list(cells(table, "options"))
    columns = {name.upper(): table.text(name) for name in _LETTER_COLUMNS if name in table.columns}
    return [{letter: own[row] for letter, own in columns.items() if own[row]} for row in range(len(table))]


def _lettered(cell: str) -> dict[str, str]:
    if cell in ("", "[]", "{}"):
        return {}
    if isinstance(found := _literal(cell), dict):
        options = {str(letter).upper(): str(text) for letter, text in found.items()}
    else:
        texts = _members(cell) or re.split(r"\s*\|\s*" if "|" in cell else r"\s*[;\n]\s*", cell)
        if len(texts) > len(LETTERS):
            raise InputError(f"there are {len(texts)} options, and at most {len(LETTERS)} can be read.")
        options = listed_options("\n".join(texts))
        if len(options) < len(texts):
            options = dict(zip(LETTERS, texts, strict=False))
    if len(options) < 2 or not options.keys() <= set(LETTERS):
        raise InputError(f'{cell[:60]!r} is not a list of options. Write them as ["CT", "MRI"] or CT|MRI.')
    return options


def _letter(answer: str, options: Mapping[str, str], first: int | None) -> str:
    is_index = re.fullmatch(r"\d{1,2}(?:\.0)?", answer)
    if is_index and first is not None:
        if letter := dict(enumerate(sorted(options), first)).get(int(float(answer))):
            return letter
        raise InputError(
            f"there is no option {answer} among {len(options)} counted from {first}. Check first_option."
        )
    if (bare := answer.strip("(). ").upper()) in options:
        return bare
    for letter, text in options.items():
        if spelling(answer) in (spelling(text), spelling(f"{letter} {text}")):
            return letter
    remedy = (
        "If it is an option's number, set first_option=0 or 1."
        if is_index
        else "Give its letter or its text."
    )
    raise InputError(f"the answer {answer[:60]!r} is none of the options {listing(options)}. {remedy}")


def _members(cell: str) -> list[str]:
    """Return the members of a list that JSON, Python or NumPy wrote into a cell."""
    if not cell.startswith("["):
        return []
    if re.fullmatch(rf"\[(?:(?:{_QUOTED})\s*)+\]", cell):  # NumPy writes no commas.
        return [str(_literal(text)) for text in re.findall(_QUOTED, cell)]
    return list(map(str, found)) if isinstance(found := _literal(cell), list) else []


def _literal(cell: str) -> object:
    with suppress(ValueError, SyntaxError, TypeError, RecursionError):
        return ast.literal_eval(cell) if cell.startswith(("[", "{", "'", '"')) else None
    return None


def _described(
    table: Table, answer: str, listed: Cohort | None, options: VqaOptions, holds_replies: bool
) -> Cohort:
    """Return the patients, splits and subgroups that the questions' own file gives."""
    content = {answer, "triple", *_LETTER_COLUMNS, *(name for own in HEADINGS.values() for name in own)}
    asked = {*_AXES, *options.headings.keys() - content, *map(column_key, options.bins or {})}
    if find(table, "type") == "question_type" and all(map(_is_kind, table.text("question_type"))):
        asked.remove("question_type")  # It is closed or open, which the metrics tell apart already.
    is_mixed = holds_replies or find(table, "reply")
    unused = [
        name
        for name in table.columns
        if not (name == "case" or name in asked or is_surely_patient(name))
        and (is_mixed or name in content or is_like_id(name))
    ]
    if listed:
        options = options.model_copy(update={"split": None, "bins": None})
    own = cohort_in(table.without(unused), options, skip=listed.table.columns if listed else ())
    # Beside `question_type`, as in MMMU, a subject is a field of study and no patient.
    is_field = "question_type" in table.columns
    return replace(own, notes=tuple(note for note in own.notes if not (is_field and "'subject'" in note)))


def _is_kind(text: str) -> bool:
    return bool(_CLOSED.fullmatch(text.lower()) or _OPEN.fullmatch(text.lower()))


def _with_patients(cohort: Cohort, questions: Mapping[str, Question]) -> Cohort:
    """Give questions that share an image to one patient, unless the patients are named."""
    if "patient" in cohort.table:
        return cohort
    groups: dict[str, set[str]] = {}
    for question in questions.values():
        joined = set(question.images).union(*(groups.get(image, ()) for image in question.images))
        groups |= dict.fromkeys(joined, joined)
    if not groups:
        return cohort.noting(
            "No image or patient is named, so each question counts as its own patient. If questions share "
            "images, add an `image` column: otherwise the intervals are too narrow."
        )
    patients = [
        min(groups[own.images[0]]) if own.images else f"case {case}" for case, own in questions.items()
    ]
    cohort = replace(cohort, table=cohort.table.assign(patient=patients).astype(object))
    return cohort.noting(
        f"Questions on one image count as one patient, which makes {counted(len(set(patients)), 'patient')}."
    )
