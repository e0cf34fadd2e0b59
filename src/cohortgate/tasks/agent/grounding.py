"""Whether an answer's quotes and cited identifiers come from what its tools returned."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from typing import NamedTuple

from cohortgate.clinical_text import Span
from cohortgate.tasks.agent.calls import ToolCall
from cohortgate.tasks.agent.wording import Passage, normalised

_SHORT = 25
_DOUBLE = re.compile(r'\u201c([^\u201c\u201d]*)\u201d|"([^"]*)"|["\u201c]([^"\u201c\u201d]*)["\u201d]')
_SINGLE = re.compile(r"(?<!\w)['\u2018](?=\S)((?:[^'\u2018\u2019\n]|(?<=\w)['\u2019](?=\w))+)['\u2019](?!\w)")
_CODE = re.compile(r"`([^`]*)`")
_NAMING = re.compile(
    r"\b(?:(?:search\w*|look\w*|results?|match\w*|hits?|reports?) for|query|search term|matching):? ['\"]?$",
    re.IGNORECASE,
)
_NAME = re.compile(r"\S*(?:_|[a-z]-?\d)\S*", re.IGNORECASE)
_CITED = re.compile(
    r"\b(?:PMID|PubMed ID)s?[\s:*#`|\[(]*(\d{4,}(?:(?:\s*[,;]\s*|,? and )\d{6,})*)\b", re.IGNORECASE
)
_CITATION = re.compile(r"^\W*(\d{4,})\W*$")
_ABOUT_REQUEST = re.compile(r"quer|search|term|request|input|argument", re.IGNORECASE)


@dataclass(frozen=True)
class Grounding:
    verbatim: tuple[str, ...] = ()
    repaired: tuple[str, ...] = ()
    """Quotes that differ from their source in punctuation or spacing only."""
    unsupported: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    """Every cited identifier."""
    unsupported_ids: tuple[str, ...] = ()

    def __or__(self, other: "Grounding") -> "Grounding":
        pairs = zip(astuple(self), astuple(other), strict=True)
        return Grounding(*(tuple(dict.fromkeys(own + theirs)) for own, theirs in pairs))

    @property
    def quotes(self) -> int:
        return len(self.verbatim) + len(self.repaired) + len(self.unsupported)

    @property
    def applicable(self) -> bool:
        return bool(self.quotes or self.ids)

    @property
    def passed(self) -> bool:
        return not (self.unsupported or self.unsupported_ids)


class _Field(NamedTuple):
    passage: Passage
    echoes: list[Span]
    """Where it only repeats the call's own arguments."""

    def is_own(self, span: Span) -> bool:
        return not any(echo.start <= span.start and span.end <= echo.end for echo in self.echoes)


def check_answer(answer: str, calls: Sequence[ToolCall]) -> Grounding:
    """Find the quotes and PMIDs in a prose answer, and check them against the tools' results."""
    return _check(_quotes_in(answer), _ids_in(answer), calls)


def check_quotes(quotes: Iterable[str], citations: Iterable[str], calls: Sequence[ToolCall]) -> Grounding:
    """Check a structured answer's quotes and citations. Citations with no identifier are skipped."""
    ids = [found for citation in citations for found in _CITATION.findall(citation) or _ids_in(citation)]
    return _check(quotes, ids, calls)


def _check(quotes: Iterable[str], ids: Iterable[str], calls: Sequence[ToolCall]) -> Grounding:
    fields = [field for call in calls for field in _fields(call)]
    verbatim, repaired, unsupported = [], [], []
    for quote in dict.fromkeys(quote.strip() for quote in quotes):
        if not (wanted := Passage(quote)).stream:
            continue
        exact = [
            field.passage.is_verbatim(wanted, place)
            for field in fields
            for place in field.passage.places(wanted)
            if field.is_own(place)
        ]
        if any(exact):
            verbatim.append(quote)
        elif exact:
            repaired.append(quote)
        else:
            unsupported.append(quote)
    cited = tuple(dict.fromkeys(ids))
    invented = tuple(number for number in cited if not _is_returned(number, fields))
    return Grounding(tuple(verbatim), tuple(repaired), tuple(unsupported), cited, invented)


def _ids_in(text: str) -> list[str]:
    return [number for listed in _CITED.findall(text) for number in re.findall(r"\d+", listed)]


def _is_returned(number: str, fields: Sequence[_Field]) -> bool:
    alone = re.compile(rf"(?:(?<!\w)(?<!\d\.)|(?<=pmid)){number}(?!\w|\.\d)")
    return any(
        field.is_own(Span(*found.span())) for field in fields for found in alone.finditer(field.passage.text)
    )


def _quotes_in(answer: str) -> Iterator[str]:
    for marks in (_DOUBLE, _SINGLE):
        for found in marks.finditer(answer):
            quote = found[found.lastindex or 1].strip()
            # A few words in quotation marks may name a case or a search, and claim no source.
            is_name = _NAME.fullmatch(quote) or _NAMING.search(answer[: found.start()][-30:])
            if len(quote) >= _SHORT or not is_name:
                yield quote
    yield from (code for code in _CODE.findall(answer) if len(code.strip()) >= _SHORT)


def _fields(call: ToolCall) -> Iterator[_Field]:
    sent = list(_leaves(call.arguments))
    names = {leaf.key for leaf in sent}
    repeats = [
        re.compile(rf"(?<!\w){re.escape(text)}(?!\w)")
        for leaf in sent
        if not leaf.is_key and (text := normalised(leaf.text).strip(" .?!"))
    ]
    asked = {Passage(leaf.text).stream for leaf in sent if not leaf.is_key}
    for leaf in _leaves(call.result):
        passage = Passage(leaf.text)
        echoes = [Span(*found.span()) for repeat in repeats for found in repeat.finditer(passage.text)]
        # A search's hits rightly hold the words searched for, unless they come as "Results for: ...".
        if leaf.is_hit and leaf.key not in names and not _ABOUT_REQUEST.search(leaf.key):
            yield _Field(passage, [own for own in echoes if _NAMING.search(passage.text, 0, own.start)])
        elif passage.stream not in asked:
            yield _Field(passage, echoes)


class _Leaf(NamedTuple):
    text: str
    key: str
    is_hit: bool
    """Whether it lies in a list, as a search's hits do."""
    is_key: bool = False


def _leaves(value: object, key: str = "", is_hit: bool = False) -> Iterator[_Leaf]:
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):  # Providers and MCP servers pass JSON as text.
            value = json.loads(value)
    if isinstance(value, dict):
        for name, member in value.items():
            yield _Leaf(str(name), key, is_hit, is_key=True)
            yield from _leaves(member, str(name), is_hit)
    elif isinstance(value, list | tuple):
        for member in value:
            yield from _leaves(member, key, True)
    elif isinstance(value, str) or (type(value) is int and key.lower().endswith(("id", "ids"))):
        yield _Leaf(str(value), key, is_hit)
