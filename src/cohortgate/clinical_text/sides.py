"""Where a text names a side of the body, and to what end."""

import re
from typing import Literal, NamedTuple, TypeAlias

from cohortgate.clinical_text.cues import words
from cohortgate.clinical_text.reading import Reading
from cohortgate.clinical_text.scopes import Stance

Side: TypeAlias = Literal["left", "right", "bilateral"]
Role: TypeAlias = Literal["finding", "name", "normal", "context"]

_SIDE = words(
    r"(?P<bilateral>(?:left|right)(?: and (?:the )?|/| ?& ?)(?:left|right)|bilateral(?:ly)?"
    r"|both(?! (?:the \w+|\w+(?<!s)) and\b)"
    r"|bi-?(?:basal|basilar|frontal|temporal|parietal|apical|hemispheric))",
    r"(?P<left>left|lt|l[ul][lq])",
    r"(?P<right>right|rt|r[uml]l|r[ul]q)",
)
_NO_SIDE_AFTER = re.compile(
    r"[ -](?:away|now|untreated|alone|out|in place|answer|diagnosis|to[ -](?:left|right))\b"
    r"|(?:[ -]hand)?(?: side)? of the (?:image|picture|film|screen|frame)",
    re.IGNORECASE,
)
_NO_SIDE_BEFORE = re.compile(
    r"\b(?:(?:left|right)[ -]to[ -]|(?:viewer|image)(?:'s)? |all |you are )$", re.IGNORECASE
)
_COMPARISON = re.compile(
    r"\b(?:(?:compared (?:with|to)|relative to|than|contralateral|opposite|towards?"
    r"|away from)(?: [\w-]+){0,2}"
    r"|(?:shift|deviat|displac|push|bow)\w*(?: \w+){0,4} to(?: the)?) \(?$",
    re.IGNORECASE,
)
_DEVICE = re.compile(r"(?:[ -]\w+){0,5}? (?:catheter|pacemaker|picc|port|decubitus)\b", re.IGNORECASE)
_NAME = re.compile(r" (?:ventric|atri|heart|bundle)", re.IGNORECASE)


class SideMention(NamedTuple):
    side: Side
    position: int
    role: Role
    """Placing a finding; part of a name, as in "left atrium"; called normal; or a comparison or direction."""


def _role(reading: Reading, start: int, end: int) -> Role:
    text = reading.text
    if _COMPARISON.search(text, max(start - 60, 0), start) or _DEVICE.match(text, end):
        return "context"
    if reading.is_called_normal(start):
        return "normal"
    return "name" if _NAME.match(text, end) else "finding"


def side_mentions(reading: Reading, stance: Stance = Stance.ASSERTED) -> list[SideMention]:
    found, text = [], reading.text
    for match in _SIDE.finditer(text):
        start, end = match.span()
        is_idiom = _NO_SIDE_AFTER.match(text, end) or _NO_SIDE_BEFORE.search(text, max(start - 12, 0), start)
        if reading.stance_at(start) == stance and not is_idiom:
            side: Side = "left" if match["left"] else "right" if match["right"] else "bilateral"
            found.append(SideMention(side, start, _role(reading, start, end)))
    return found
