"""How far a negation or a hedge reaches within its sentence.

As in NegEx, a cue governs the words on one side of it, up to a word that ends its scope. No cue looks
further than `REACH` characters, so the work is linear in the length of the text.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from cohortgate.clinical_text.cues import CLAUSE_BREAK, CUE, FAVOURED, LINK, PREPOSITION, VERB, words
from cohortgate.clinical_text.layout import Span

REACH = 300
_VERB, _OR, _CONJUNCTION = words(VERB), words("or|nor"), words("and|or|nor")
_TURN = re.compile(
    rf"(?P<open>\()|(?P<close>\))|(?P<colon>:)|(?P<comma>,)|\b(?:(?P<link>{LINK})|(?P<also>and)"
    rf"|(?P<verb>{VERB})"
    r"|(?P<company>(?<!associated )with|due to|secondary to|causing))\b",
    re.IGNORECASE,
)
_NEW_SUBJECT = re.compile(r" ?(?:and )?(?:there|this|these|it|they|i|findings)\b", re.IGNORECASE)
_NEW_PHRASE = re.compile(
    r" ?(?:and )?(?:an?|the|small|large|mild|moderate|severe|marked|extensive|left|right|bilateral"
    r"|normal|acute|\d+)\b",
    re.IGNORECASE,
)
_BARE_ITEMS = re.compile(rf"(?!.*\b(?:{LINK}|with|left|right|an?|the)\b)[^,]+,.+", re.IGNORECASE)
_AFTERTHOUGHT = re.compile(
    rf" ?(?:(?:most|highly) )?(?:{LINK}|with|only|just|rather|due to|now)\b", re.IGNORECASE
)
# The absence of something that should be there is a finding, so its place and meaning are asserted.
_EXPECTED_FEATURE = re.compile(
    r"(?: (?!abnormal|increased|reversed|retrograde|turbulent|or\b)[\w-]+){0,3}?"
    r" (?:flow|markings|sliding|peristalsis|perfusion|runoff|compressibility|vascularity|pulsation)"
    r"(?!,| or\b| and\b| (?:\w+ ){0,2}to suggest| abnormalit| pattern| limit| defect| void)\b",
    re.IGNORECASE,
)
_SUBJECT_START = re.compile(rf"[,:()]|\b(?:{LINK}|with|and|that)\b", re.IGNORECASE)
_LABEL = re.compile(r"\b(\w{4,}?)s?: (?:there (?:is|are) )?$", re.IGNORECASE)
_PARENTHESIS = re.compile(r"\([^()]*\)")
_ALTERNATION = re.compile(r"\b(?:and/or|or|versus|vs\b\.?)(?= )", re.IGNORECASE)
_ITEM_EDGE = re.compile(
    rf"[:()!?\n]|\.(?!\w)|\b(?:{LINK}|{VERB}|be|with|without|and(?!/)|either"
    rf"|(?P<preposition>{PREPOSITION}))\b",
    re.IGNORECASE,
)
_MODIFIER = re.compile(
    r"(?:an? |the )?(?:\w{2,}(?:al|ic|ar|ary|ous|ive|ior|ed|ate)|\w+-|left|right|small|large|mild"
    r"|acute|upper|lower|\d+)",
    re.IGNORECASE,
)


class Stance(IntEnum):
    ASSERTED = 0
    HEDGED = 1
    NEGATED = 2
    QUOTED = 3
    """Someone else's words."""


class CueScope(NamedTuple):
    stance: Stance
    cue: Span
    governed: Span
    clause: Span


def clause_around(text: str, inner: Span, sentence: Span) -> Span:
    start, end = max(sentence.start, inner.start - REACH), min(sentence.end, inner.end + REACH)
    start = max((own.end() for own in CLAUSE_BREAK.finditer(text, start, inner.start)), default=start)
    following = CLAUSE_BREAK.search(text, inner.end, end)
    return Span(start, following.start() if following else end)


def _starts_a_statement(rest: str, *, after_comma: bool) -> bool:
    """Return whether what follows a comma or an "and" is more than the next item of a list."""
    if _NEW_SUBJECT.match(rest) or _AFTERTHOUGHT.match(rest):
        return True
    verb = _VERB.search(rest)
    subject = rest[: verb.start()] if verb else rest
    if _OR.search(subject) or (after_comma and not verb and _BARE_ITEMS.fullmatch(rest)):
        return False
    is_plural_list = verb and verb[0] in ("are", "were") and (not after_comma or _CONJUNCTION.search(subject))
    return bool(_NEW_PHRASE.match(rest) or (verb and not is_plural_list))


def _end_of_scope(text: str, kind: str, start: int, limit: int) -> int:
    if kind == "differential":
        return limit
    if kind in ("negation", "absence") and (feature := _EXPECTED_FEATURE.match(text, start, limit)):
        return feature.end()
    depth, has_verb = 0, False
    for turn in _TURN.finditer(text, start, limit):
        what, at_once = turn.lastgroup, len(text[start : turn.start()].split()) <= 1
        depth += (what == "open") - (what == "close")
        if depth < 0:
            return turn.start()
        if depth:
            continue
        if what in ("comma", "also"):
            rest = text[turn.end() : limit]
            ends = has_verb or _starts_a_statement(rest, after_comma=what == "comma")
            ends = ends or (kind == "denial" and not _CONJUNCTION.search(rest) and what == "comma")
        elif what == "verb":
            ends, has_verb = kind == "absence", kind == "negation"
        elif what == "link":
            is_vague = re.search(r"(?:finding|feature|sign|evidence)s? $", text[start : turn.start()])
            ends = kind == "absence" and not is_vague
        elif what == "company":
            ends = kind in ("absence", "denial") and not at_once
        else:
            ends = what == "colon" and turn.start() > start
        if ends:
            return turn.start()
    return limit


def _start_of_subject(text: str, limit: int, cue: Span) -> int:
    end = limit + len(text[limit : cue.start].rstrip(" :|?=(-"))
    verb = _VERB.match(text, cue.start)
    # With no verb before it, all of "A with B and C" is the subject of "is absent".
    edges = list(_SUBJECT_START.finditer(_PARENTHESIS.sub(lambda own: " " * len(own[0]), text[limit:end])))
    stop, in_list = end, False
    for index in range(len(edges) - 1, -1, -1):
        word, start = edges[index][0].lower(), limit + edges[index].end()
        before = text[limit + (edges[index - 1].end() if index else 0) : limit + edges[index].start()]
        in_list = in_list or bool(_OR.search(text, start, stop))
        if word == "and":
            is_plural = not verb or verb[0].lower() in ("are", "were", "have")
            joins = is_plural or any(own[0].lower() == "with" for own in edges[:index])
        else:
            joins = in_list if word == "," else bool(verb) and word.endswith(("with", "ing"))
        if not joins or _VERB.search(before) or (word != "," and not before.strip()):
            return start
        stop, in_list = limit + edges[index].start(), in_list or word == "and"
    return limit


def scopes(text: str, sentence: Span) -> Iterator[CueScope]:
    for match in CUE.finditer(text, *sentence):
        kind, cue = match.lastgroup or "", Span(*match.span())
        if kind == "pseudo":
            continue
        stance = Stance.HEDGED if kind.startswith(("hedge", "differential")) else Stance.NEGATED
        if kind.endswith("_after"):
            # A table's bar or a dash may stand between a finding and its verdict.
            before = text[max(sentence.start, cue.start - 4) : cue.start]
            gap = len(before) - len(before.rstrip(" |-"))
            clause = clause_around(text, Span(cue.start - gap, cue.end), sentence)
            governed = Span(_start_of_subject(text, clause.start, cue), cue.start)
        else:
            clause = clause_around(text, cue, sentence)
            governed = Span(cue.end, _end_of_scope(text, kind, cue.end, clause.end))
        if kind == "differential" and (favoured := FAVOURED.search(text, *governed)):
            # The favoured item, from comma to comma, is the answer. The others stay open.
            start = text.rfind(",", cue.end, favoured.start())
            end = text.find(",", favoured.end(), clause.end)
            yield CueScope(stance, cue, Span(cue.end, max(start, cue.end)), clause)
            governed = Span(end if end >= 0 else clause.end, clause.end)
        # In "Effusion: no effusion is seen", the label is only the topic.
        label = _LABEL.search(text, clause.start, cue.start) if kind == "negation" else None
        if label and label[1].lower() in text[cue.end : governed.end].lower():
            yield CueScope(stance, cue, Span(clause.start, cue.start), clause)
        yield CueScope(stance, cue, governed, clause)


def alternatives(text: str, sentence: Span) -> Iterator[list[Span]]:
    """Yield the items of each "A, B or C"."""
    for word in _ALTERNATION.finditer(text, *sentence):
        clause = clause_around(text, Span(*word.span()), sentence)
        after = _ITEM_EDGE.search(text, word.end(), clause.end)
        if after and not text[word.end() : after.start()].strip():
            after = _ITEM_EDGE.search(text, after.end(), clause.end)
        last = text[word.end() : after.start() if after else clause.end].split(",")[0]
        edges = list(_ITEM_EDGE.finditer(text, clause.start, word.start()))
        if edges and after and edges[-1]["preposition"] and edges[-1][0] == after[0]:
            edges.pop()  # "CT of the head or MRI of the head"
        start = edges[-1].end() if edges else clause.start
        items = [
            Span(*item.span()) for item in re.compile(r"[^,\s][^,]*").finditer(text, start, word.start())
        ]
        if edges and edges[-1][0].lower() in ("of", "in", "at", "on", "within") and len(items) == 2:
            items = items[-1:]  # The first item is the place of what came before.
        end = word.end() + len(last)
        if items and _MODIFIER.fullmatch(text[slice(*items[-1])].strip()) and len(last.split()) > 1:
            # "Small or moderate effusion" leaves no doubt about the effusion.
            end = word.end() + 1 + len(last.split()[0])
        if items:
            yield [*items, Span(word.end(), end)]
