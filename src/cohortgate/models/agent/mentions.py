"""Find the cases that a question names, for the planner.

A word that may name a case is never passed over, since the picked case would then answer for it.
"""

import re
from typing import NamedTuple

from cohortgate.models.agent.cases import Cases
from cohortgate.tasks.retrieval.reports import image_key

NAMED = "\N{OBJECT REPLACEMENT CHARACTER}"
"""Stands for a case's name in `Mentions.text`, so that no part of an id is read as a word."""


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_WORD = _pattern(r"\w(?:[^\s,;?!\"'\u2019\u201d()]*\w)?")
_NOUN = r"(?:case|patient|uid|id|mrn|accession|subject|study|image|film|x-?ray|report)s?"
_NUMBERED = _pattern(rf"(?:\b{_NOUN}(?: number| no\.?)?:? ?|#|{NAMED},? (?:(?:and|or|vs\.?) )?)[#\"']?$")
_OWNER = _pattern(
    r"\b(?:(?:report|impression|ratio|ctr|heart size) (?:for|of)|(?:for|of) (?:patient|case)|similar to"
    r"|classify)(?: the| my| our| an?)? [\"']?$"
)
_TITLE = _pattern(r"\b(?:(?:patient|case|mrs?|ms)\.?|on|in|about|show|is|has) $")
_DOES, _HAVE = _pattern(r"\b(?:does|did)(?: my| our)? $"), _pattern(r"(?: \w+)? (?:have|show)\b")
_BARE_TITLE = _pattern(r"(?<!this )(?<!that )(?<!the )\bpatient $")
_POSSESSOR = _pattern(r"['\u2019]s (?:\w+ )?(?:report|impression|ratio|ctr|heart|film|image|x-?ray)")
_NO_NAME = _pattern(
    rf"{_NOUN}|the|this|that|it|an?|my|our|me|picked|selected|current|radiologist|what|heart|chest|number"
    r"|s?he|his|her|its|cxr|scan"
)
_QUANTITY = _pattern(
    r"\d*\.\d+(?![\w-]|\.\d)|[\d.]+[ -]?(?:%|(?:[cm]m|percent|years?|months?|days?|views)\b)"
)
_SOMEONE_ELSE = _pattern(rf"\b(?:an)?(?:other|next|previous|prior|last|first|second|different) {_NOUN}\b")


class Mentions(NamedTuple):
    names: list[str]
    """Each case that is named, once, whether or not the corpus has it."""
    unclear: list[str]
    """Words that may or may not mean a case, such as a bare number."""
    text: str


def find_mentions(question: str, cases: Cases) -> Mentions:
    question = " ".join(question.split())
    names: dict[str, str] = {}
    unclear, text, end = _SOMEONE_ELSE.findall(question), "", 0
    for found in _WORD.finditer(question):
        word, text, end = found[0], text + question[end : found.start()], found.end()
        if _QUANTITY.match(question, found.start()) and not _is_dotted_id(word, text):
            text += word
            continue
        is_name = _is_name(word, text, question[end:], cases)
        if is_name:
            names.setdefault(cases.id_of(word), word)
        elif is_name is None:
            unclear.append(word)
        text += NAMED if is_name else word
    return Mentions(list(names.values()), unclear, text + question[end:])


def _is_dotted_id(word: str, before: str) -> bool:
    """Return whether a decimal is a case's id, as in "case 1.2"."""
    return "." in word and bool(_NUMBERED.search(before))


def _is_name(word: str, before: str, after: str, cases: Cases) -> bool | None:
    """Return whether a word names a case, or None if that cannot be told."""
    if _NO_NAME.fullmatch(word):
        return False
    digits = sum(map(str.isdigit, word))
    is_owner = bool(_OWNER.search(before) or _POSSESSOR.match(after) or _BARE_TITLE.search(before))
    if digits and (is_owner or _NUMBERED.search(before)):
        return True
    # A bare number may be a uid by chance, as in "Does it show 2 nodules?".
    if not word.isdigit() and (digits >= 3 or image_key(word) != word.lower() or cases.find(word)):
        return True
    is_person = (word.istitle() and _TITLE.search(before)) or (_DOES.search(before) and _HAVE.match(after))
    return None if digits or is_owner or is_person else False
