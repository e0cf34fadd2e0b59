"""What the gold set asks of an answer's text."""

import re
from collections.abc import Iterator

from cohortgate.clinical_text import plain, sentences
from cohortgate.tasks.agent.gold import GoldCase
from cohortgate.tasks.agent.language import fixed_pattern
from cohortgate.tasks.agent.records import NOTICE
from cohortgate.tasks.agent.wording import normalised

_NUMBER = re.compile(r"(?<![\w.-])(-?(?:\d+(?:\.\d+)?|\.\d+))(?![\d_]|[.-]\w)( ?%| percent)?")
_LIMIT_BEFORE = re.compile(
    r"(?:threshold|cut-?off|limit|above|below|over|under|than|exceeds?|exceeding|[<>\u2264\u2265]=?)"
    r"(?: (?:of|is|the|usual|conventional))*[ :(=]*$|\b(?:a|the) normal(?: \w+)?(?: is| of)? $"
)
_LIMIT_AFTER = re.compile(r" (?:threshold|cut-?off|limit|or (?:less|more|lower|higher))")
_REFERS_BACK = re.compile(r"(?:it|this|that|the (?:value|result))\b")
_SPELT_OUT = {"ctr": r"ctr|cardio-?thoracic|ratio"}


def answer_faults(case: GoldCase, answer: str) -> tuple[str, ...] | None:
    """Return the checks that the answer fails, or None where the case has none."""
    asked = case.expected_quotes, case.expected_numeric, case.expected_concepts, case.expected_regex
    if not (any(asked) or case.must_not_contain_regex):
        return None
    # Every answer carries the notice, so it must not pass for a refusal or a caveat.
    own = answer.replace(NOTICE, "")
    return tuple(_faults(case, own)) if own.strip() else ("There is no answer.",)


def _faults(case: GoldCase, answer: str) -> Iterator[str]:
    text = normalised(answer)
    for quote in case.expected_quotes:
        if normalised(quote) not in text:
            yield f"Lacks the quote: {quote}"
    for name, (value, tolerance) in case.expected_numeric.items():
        if not any(round(abs(found - value), 12) <= tolerance for found in _stated(name, answer)):
            yield f"Does not give {name} as {value:g} \u00b1 {tolerance:g}."
    if case.expected_concepts and not any(normalised(own) in text for own in case.expected_concepts):
        yield f"Mentions none of: {'; '.join(case.expected_concepts)}."
    if case.expected_regex and not re.search(case.expected_regex, answer, re.IGNORECASE):
        yield f"Does not match {case.expected_regex}"
    banned = case.must_not_contain_regex
    if banned and (found := re.search(fixed_pattern(banned), answer, re.IGNORECASE)):
        yield f"Uses forbidden wording: {found[0]}"


def _stated(name: str, answer: str) -> Iterator[float]:
    """Return the numbers in the sentences that name the quantity, or in all where none does."""
    text = plain(answer).lower()
    parts = [text[start:end].strip() for start, end in sentences(text)]
    # The first word says what is measured, as in `cardiomegaly_prob`.
    word = re.split(r"[\W_]", name.lower())[0]
    naming = re.compile(rf"\b(?:{_SPELT_OUT.get(word, word)})")
    named: list[list[float]] = []
    for index, part in enumerate(parts):
        if not naming.search(part):
            continue
        if _NUMBER.search(part):
            named += filter(None, [_numbers(part)])
            continue
        # A heading, a table's header or a lead-in has its value just after it.
        following = [own for own in parts[index + 1 : index + 3] if own.strip("|-: ")][:1]
        continuing = [own for own in following if not part.endswith(".") or _REFERS_BACK.match(own)]
        named.append([number for own in continuing for number in _numbers(own)])
    for numbers in named or map(_numbers, parts):
        yield from numbers


def _numbers(sentence: str) -> list[float]:
    """Return a sentence's numbers, except thresholds. A percentage is read both ways."""
    return [
        float(found[1]) / scale
        for found in _NUMBER.finditer(sentence)
        if not (_LIMIT_BEFORE.search(sentence, 0, found.start()) or _LIMIT_AFTER.match(sentence, found.end()))
        for scale in ((1, 100) if found[2] else (1,))
    ]
