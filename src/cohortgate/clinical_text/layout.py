"""The shape of a text: Markdown, sentences, and the lists under a heading."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2212\u2022", "''\"\"----")
# A search is several times as quick when it starts with a character, so look-behinds follow theirs.
_REWRITES = [
    (re.compile(pattern, re.IGNORECASE | re.MULTILINE), replacement)
    for pattern, replacement in [
        (r"[\u00ad\u200b-\u200f\u2060\ufeff\0]", ""),
        (r"\r\n?|<br ?/?>", "\n"),
        (r"^( *)[*+] ", r"\1- "),
        (r"[*`]|</?(?:b|i|em|strong|u)>|_(?<![^\W_]_)|_(?![^\W_])", ""),
        (r"\[([^\[\]\n]{1,200})\]\([^()\s]{1,400}\)", r"\1"),
        (r"  (?<=\S  ) *", " "),
        (r" (?<=\S )$", ""),
        (r"\u2014|\u2013(?<= \u2013)", " - "),
        (r"\u2013", "-"),
        (r"  (?<=\S  ) *", " "),
        (r"\bcan(?:'t| not)\b", "cannot"),
        (r"n't\b", " not"),
        (r"'(?<=\bi')m\b", " am"),
        (r"'(?:(?<=\bthere')|(?<=\bit')|(?<=\bthat'))s\b", " is"),
    ]
]
# A line that was wrapped, and not ended: it is long or breaks off, and the next starts in lower case.
_WRAPPED = re.compile(
    r"(?=\n)(?:(?<=[^\n]{50}\w)|(?<=,)|(?<= or)|(?<= of)|(?<= and)|(?<=\b[Nn]o))\n(?=[a-z]+\b(?![:.)] ))"
)
_SENTENCE_END = re.compile(
    r"\n|[.!](?<!\bvs.)(?<!\be\.g.)(?<!\bi\.e.)(?<!\bapprox.)(?<!\bdr.)[\"')]?(?=\s|$)"
    r"|\?(?! ?(?:no|yes)\b ?(?:[.,;!\n]|$))(?=\s|$)",
    re.IGNORECASE,
)
MARKER = re.compile(r"( *)(#{1,6} ?|- |\d{1,2}[.)] |\|)?")
_CONCLUSION = re.compile(
    r"(?:(?:final|primary|main|overall|most likely|leading) )?(?:impression|conclusion|diagnosis"
    r"|answer|summary|findings)"
    r" ?(?::|$)",
    re.IGNORECASE,
)


class Span(NamedTuple):
    start: int
    end: int


@lru_cache(maxsize=256)
def plain(text: str) -> str:
    """Remove emphasis, contractions and invisible characters. Headings and list markers stay."""
    text = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION).replace("\t", "  ")
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return _WRAPPED.sub(" ", text).strip()


def sentences(text: str) -> list[Span]:
    """Return the span of each sentence, with its closing mark. A line's end also ends a sentence."""
    ends = [match.end() for match in _SENTENCE_END.finditer(text)]
    spans = map(Span, [0, *ends], [*ends, len(text)])
    return [span for span in spans if text[span.start : span.end].strip()]


class _Line(NamedTuple):
    span: Span
    indent: int
    marker: str
    words: str


def _lines(text: str) -> Iterator[_Line]:
    for line in re.finditer(r"[^\n]+", text):
        if (lead := MARKER.match(line[0])) and (words := line[0][lead.end() :].strip()):
            marker = (lead[2] or "").strip()
            kind = "1" if marker[:1].isdigit() else marker
            yield _Line(Span(*line.span()), len(lead[1]), kind, re.sub(r"^\d{1,2}[.)] ", "", words))


def _is_under(line: _Line, lead: _Line, is_first: bool) -> bool:
    if _CONCLUSION.match(line.words) and line.indent <= lead.indent:
        return False
    if lead.marker.startswith("#"):
        return not line.marker.startswith("#") or len(line.marker) > len(lead.marker)
    if line.indent > lead.indent:
        return True
    if not line.marker:
        return is_first and ":" not in line.words
    return not line.marker.startswith("#") and line.marker != lead.marker


def lines_under(text: str, heading: re.Pattern[str]) -> Iterator[Span]:
    """Yield the lines under each heading, or lead-in to a list, that the pattern matches in full."""
    lead, is_first = None, False
    for line in _lines(text):
        if lead and _is_under(line, lead, is_first):
            is_first = False
            yield line.span
        else:
            lead, is_first = line if heading.fullmatch(line.words[-200:]) else None, True
