"""Finding a named finding in a text, whatever the order and endings of its words."""

import re
from dataclasses import dataclass
from functools import lru_cache

from cohortgate.clinical_text.cues import LINK, PHRASE_BREAK, PREPOSITION, VERB, words
from cohortgate.clinical_text.layout import Span
from cohortgate.clinical_text.reading import Reading
from cohortgate.clinical_text.scopes import Stance

_WORD = re.compile(r"(?:(?:non|x)-)?[^\W_]+", re.IGNORECASE)
_FILLER = words(
    PREPOSITION,
    VERB,
    "an?|the|any|and|with|there|this|s|sided?|evidence|signs?|features?|findings?|formation",
    "identified|seen|visuali[sz]ed|visible|noted|present|detectable|confirmed|expected|definite|clearly",
    "delineated",
)
_ENDING = re.compile(
    r"(?<=\w{4})(?:at(?:ions?|ed)|ions?|ing|ed|ies|osis|oses|ic|ical|al|ar|ous|um|us|es|is|[aeiy]|(?<!s)s)$"
)
_SYNONYMS = {
    word: group.split()[0]
    for group in (
        "hemorrhage haemorrhage bleed bleeding",
        "hematoma haematoma",
        "edema oedema edematous",
        "dilation dilatation dilated",
        "thrombus clot thrombotic",
        "embolus embolism",
        "calculus stone stones",
        "hepatic liver",
        "renal kidney kidneys",
        "pulmonary lung lungs",
        "splenic spleen",
        "air gas",
        "rib ribs",
        "tear tears torn",
        "mri mr",
        "xray radiograph",
    )
    for word in group.split()
}
_COMMENT = re.compile(
    rf" (?:{LINK}|to (?:suggest|indicate)|such as|despite|other than|causing|as|on|by (?!the)|expected)\b.*",
    re.IGNORECASE | re.DOTALL,
)
_ADJECTIVE = re.compile(r"(?:al|ic|ar|ary|ous|ive|ior|-|\bleft|\bright)$", re.IGNORECASE)
_SELF_CONTAINED = re.compile(
    r"itis|thorax|peritoneum|mediastinum|megaly|cephalus|nephrosis|pathy|ascites", re.IGNORECASE
)
SPARE_WORDS = 3
"""How many other words may stand among a finding's own."""


@lru_cache(maxsize=4096)
def _stem(word: str) -> str | None:
    """Return a word's stem, or None if it carries no meaning."""
    if _FILLER.fullmatch(word):
        return None
    word = word.lower().replace("-", "")
    return _ENDING.sub("", _SYNONYMS.get(word, word))


def terms_at(text: str) -> list[tuple[str, int, int]]:
    """Return the stem, start and end of each word that carries meaning."""
    return [(stem, *word.span()) for word in _WORD.finditer(text) if (stem := _stem(word[0])) is not None]


@lru_cache(maxsize=1024)
def terms(text: str) -> frozenset[str]:
    """Return the stems of the words that carry meaning."""
    return frozenset(term for term, _, _ in terms_at(text))


@lru_cache(maxsize=4)
def _terms_of(reading: Reading) -> list[tuple[str, int, int]]:
    return terms_at(reading.text)


@dataclass(frozen=True)
class Concept:
    terms: frozenset[str]
    breaks: int = 0
    """How many phrase breaks, such as "with", its own wording has."""

    def find(self, reading: Reading, stance: Stance) -> list[Span]:
        """Return where all the terms stand close together in one phrase, with that stance."""
        found = []
        latest: dict[str, tuple[int, int]] = {}
        for index, (term, at, end) in enumerate(_terms_of(reading)):
            if term not in self.terms or reading.stance_at(at) != stance:
                continue
            latest[term] = index, at
            first, start = min(latest.values())
            if (
                len(latest) == len(self.terms)
                and index - first < len(self.terms) + SPARE_WORDS
                and reading.phrase_number(at) - reading.phrase_number(start) <= self.breaks
            ):
                found.append(Span(start, end))
        return found


@lru_cache(maxsize=1024)
def concepts(wording: str) -> tuple[Concept, ...]:
    """Return the findings that a noun phrase names: two for "renal or splenic injury (on CT)"."""
    wording = _COMMENT.sub("", re.sub(r"\([^()]*\)", "", wording))
    items = [item.split() for item in re.split(r",? n?or |, ", wording) if item.strip()]
    named = []
    for index, item in enumerate(items):
        if index + 1 < len(items) and _ADJECTIVE.search(item[-1]):
            item = item + items[-1][-1:]
        elif index and len(item) == 1 and not _SELF_CONTAINED.search(item[0]):
            item = items[0][:-1] + item
        named.append(" ".join(item))
    return tuple(Concept(terms(own), len(PHRASE_BREAK.findall(own))) for own in named if terms(own))
