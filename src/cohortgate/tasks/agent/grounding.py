"""Whether an answer's quotes and cited identifiers come from what its tools returned."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import NamedTuple

from cohortgate.clinical_text import Span, sentences
from cohortgate.tasks.agent.calls import ToolCall, decoded
from cohortgate.tasks.agent.quotes import NAMING, Quote, quotes_in
from cohortgate.tasks.agent.wording import Passage, normalised

_CITED = re.compile(
    r"\b(?:PMID|PubMed ID)s?[\s:*#`|\[(]*(\d{4,}(?:(?:\s*[,;]\s*|,? and )\d{6,})*)\b", re.IGNORECASE
)
_CITATION = re.compile(r"^\W*(\d{4,})\W*$")
_ABOUT_REQUEST = re.compile(r"quer|search|term|request|input|argument", re.IGNORECASE)
_VALUE = re.compile(r"(?P<name>.*?)(?P<value>-?\d*\.?\d+|\b(?:true|false))(?: ?(?P<unit>[a-z]+))?[.,;}]?")
_IDENTIFIER = re.compile(r"\S*\d\S*|\S*/\S*/\S*|\S+\.(?:png|jpe?g|dcm)")
_QUANTITY = re.compile(r"\W*\d+(?:[.,]\d+)?(?:[-x/]\d+(?:[.,]\d+)?)*(?:-?[a-z%]+)?(?:-[a-z]+)*\W*")
_ID_BEFORE = re.compile(r"\b(?:case|patient|u?id|image|film|study):?$")
_ID_KEY = re.compile(r"(?:ids?|path|handle|case)$", re.IGNORECASE)


@dataclass(frozen=True)
class Grounding:
    verbatim: tuple[str, ...] = ()
    repaired: tuple[str, ...] = ()
    """Quotes that differ from their source in punctuation or spacing only."""
    unsupported: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    """Every cited identifier."""
    unsupported_ids: tuple[str, ...] = ()
    absent: tuple[str, ...] = ()
    """Phrases that the answer rightly says no source holds."""
    excused: tuple[str, ...] = ()
    """Whatever is in quotation marks and passes, though the text of no result holds it."""

    def __or__(self, other: "Grounding") -> "Grounding":
        pairs = zip(astuple(self), astuple(other), strict=True)
        return Grounding(*(tuple(dict.fromkeys(own + theirs)) for own, theirs in pairs))

    @property
    def quotes(self) -> int:
        return len(self.verbatim) + len(self.repaired) + len(self.unsupported)

    @property
    def applicable(self) -> bool:
        return bool(self.quotes or self.ids or self.absent)

    @property
    def passed(self) -> bool:
        return not (self.unsupported or self.unsupported_ids)


class _Field(NamedTuple):
    passage: Passage
    echoes: list[Span]
    """Where it only repeats the call's own arguments."""

    def is_own(self, span: Span) -> bool:
        return not any(echo.start <= span.start and span.end <= echo.end for echo in self.echoes)


def check_answer(answer: str, calls: Sequence[ToolCall], question: str = "") -> Grounding:
    """Find the quotes and PMIDs in a prose answer, and check them against the tools' results."""
    return _check(quotes_in(answer), _ids_in(answer), calls, question)


def check_quotes(quotes: Iterable[str], citations: Iterable[str], calls: Sequence[ToolCall]) -> Grounding:
    """Check a structured answer's quotes and citations. Citations with no identifier are skipped."""
    ids = [found for citation in citations for found in _CITATION.findall(citation) or _ids_in(citation)]
    return _check((Quote(quote.strip()) for quote in quotes), ids, calls, "")


def _check(
    quotes: Iterable[Quote], ids: Iterable[str], calls: Sequence[ToolCall], question: str
) -> Grounding:
    fields = [field for call in calls for field in _fields(call)]
    failed = [call.model_copy(update={"result": call.error or call.result}) for call in calls if not call.ok]
    error_fields = [field for call in failed for field in _fields(call)]
    errors = [leaf.text for call in failed for leaf in _leaves(call.result) if not leaf.is_key]
    found = Grounding()
    for quote in quotes:
        if not (wanted := Passage(quote.text)).stream:
            continue
        own = (quote.text,)
        if exact := _matches(wanted, fields):
            found |= Grounding(verbatim=own) if any(exact) else Grounding(repaired=own)
        elif _repeats_the_request(quote, question, calls) or _is_in_a_relayed_error(quote, errors):
            found |= Grounding(excused=own)
        elif exact := _matches(wanted, error_fields) or [True] * _is_a_value(quote.text, calls):
            found |= (
                Grounding(verbatim=own, excused=own) if any(exact) else Grounding(repaired=own, excused=own)
            )
        # An agent that has read nothing cannot know what a source lacks.
        elif quote.is_said_to_be_absent and any(call.ok for call in calls):
            found |= Grounding(absent=own, excused=own)
        else:
            found |= Grounding(unsupported=own)
    cited = tuple(dict.fromkeys(ids))
    invented = tuple(number for number in cited if not _is_returned(number, fields))
    return found | Grounding(ids=cited, unsupported_ids=invented)


def _matches(wanted: Passage, fields: Sequence[_Field]) -> list[bool]:
    """Return, for each place that holds the quote, whether it is verbatim there."""
    return [
        field.passage.is_verbatim(wanted, place)
        for field in fields
        for place in field.passage.places(wanted)
        if field.is_own(place)
    ]


def _ids_in(text: str) -> list[str]:
    return [number for listed in _CITED.findall(text) for number in re.findall(r"\d+", listed)]


def _is_returned(number: str, fields: Sequence[_Field]) -> bool:
    alone = re.compile(rf"(?:(?<!\w)(?<!\d\.)|(?<=pmid)){number}(?!\w|\.\d)")
    return any(
        field.is_own(Span(*found.span())) for field in fields for found in alone.finditer(field.passage.text)
    )


def _is_a_value(quote: str, calls: Sequence[ToolCall]) -> bool:
    """Return whether the quote is a number or a flag that a tool returned, alone or with its name or unit."""
    if not (found := _VALUE.fullmatch(normalised(quote))):
        return False
    name, unit = Passage(found["name"]).stream, found["unit"]
    wanted = _value(found["value"])
    for call in calls:
        if wanted in (_value(leaf.text) for leaf in _leaves(call.arguments) if not leaf.is_key):
            continue
        for leaf in _leaves(call.result):
            is_named = name in ("", Passage(leaf.key).stream) and (not unit or leaf.key.endswith(f"_{unit}"))
            if leaf.is_value and is_named and _value(leaf.text) == wanted:
                return True
    return False


def _value(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _repeats_the_request(quote: Quote, question: str, calls: Sequence[ToolCall]) -> bool:
    """Return whether the quote only names what was asked, and credits no source with it.

    Being in the question is not enough, since a question may hold the very words that it baits an agent with.
    """
    wanted = Passage(quote.text)
    sent = [leaf for call in calls for leaf in _leaves(call.arguments) if not leaf.is_key]
    keys = [leaf.key for leaf in sent if Passage(leaf.text).stream == wanted.stream]
    is_asked = wanted.stream in Passage(question).stream
    if _IDENTIFIER.fullmatch(wanted.text):
        is_id = _ID_BEFORE.search(quote.before) or any(map(_ID_KEY.search, keys))
        if (is_asked or keys) and (is_id or not _QUANTITY.fullmatch(wanted.text)):
            return True
    return (is_asked and quote.is_credited_to_the_asker) or (bool(keys or is_asked) and quote.names_a_search)


def _is_in_a_relayed_error(quote: Quote, errors: Sequence[str]) -> bool:
    """Return whether the marks are a tool's own, in a sentence of its error that the answer passes on."""
    before, wanted, after = (Passage(text).stream for text in (quote.before, quote.text, quote.after))
    for error in errors:
        for start, end in sentences(error):
            head, found, tail = Passage(error[start:end]).stream.partition(wanted)
            if found and (head or tail) and before.endswith(head) and after.startswith(tail):
                return True
    return False


def _fields(call: ToolCall) -> Iterator[_Field]:
    sent = [leaf for leaf in _leaves(call.arguments) if not leaf.is_value]
    names = {leaf.key for leaf in sent}
    repeats = [
        re.compile(rf"(?<!\w){re.escape(text)}(?!\w)")
        for leaf in sent
        if not leaf.is_key and (text := normalised(leaf.text).strip(" .?!"))
    ]
    asked = {Passage(leaf.text).stream for leaf in sent if not leaf.is_key}
    for leaf in _leaves(call.result):
        if leaf.is_value:
            continue
        passage = Passage(leaf.text)
        echoes = [Span(*found.span()) for repeat in repeats for found in repeat.finditer(passage.text)]
        # A search's hits rightly hold the words searched for, unless they come as "Results for: ...".
        if leaf.is_hit and leaf.key not in names and not _ABOUT_REQUEST.search(leaf.key):
            yield _Field(passage, [own for own in echoes if NAMING.search(passage.text, 0, own.start)])
        elif passage.stream not in asked:
            yield _Field(passage, echoes)


class _Leaf(NamedTuple):
    text: str
    key: str
    is_hit: bool
    """Whether it lies in a list, as a search's hits do."""
    is_key: bool = False
    is_value: bool = False
    """Whether it is a number or a flag, which supports only a quote of itself, and no identifier."""


def _leaves(value: object, key: str = "", is_hit: bool = False) -> Iterator[_Leaf]:
    value = decoded(value)
    if isinstance(value, dict):
        for name, member in value.items():
            yield _Leaf(str(name), key, is_hit, is_key=True)
            yield from _leaves(member, str(name), is_hit)
    elif isinstance(value, list | tuple):
        for member in value:
            yield from _leaves(member, key, True)
    elif isinstance(value, str) or (type(value) is int and key.lower().endswith(("id", "ids"))):
        yield _Leaf(str(value), key, is_hit)
    elif isinstance(value, int | float):
        yield _Leaf(json.dumps(value), key, is_hit, is_value=True)
