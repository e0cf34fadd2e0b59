"""Find a quote in a text, allowing for other punctuation and spacing."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate

from cohortgate.clinical_text import Reading, Span, Stance

_PLAIN = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | dict.fromkeys("\u2018\u2019\u201a\u201b", "'")
    | dict.fromkeys("\u201c\u201d\u201e", '"')
    | dict.fromkeys("*_`~", "")
    | {"\u2026": "..."}
)
_TOKEN = re.compile(r"(?P<number>(?:(?<![\w.])-?\.?)?\d+(?:[.,/]\d+)*)|[^\W\d]+|[<>=\u2264\u2265\u00b1%+]")
_DENIAL_BEFORE = re.compile(
    r"(?:\b(?:no|not|non|never|without|nor)|n't)(?: (?!(?:and|but|from|in|of|to|with) )[a-z]+){0,2}[ -]$"
)
_BOUND_BEFORE = re.compile(r"(?:[<>\u2264\u2265]=?|\d ?(?:-|to|x)) ?$")
# "No. Effusion" is not "No effusion", and "a symptomatic" is not "asymptomatic".
_TELLING = re.compile(r"\b(?:no|not)[.;:,](?= \w)|\b(?:an?|in)\b(?!-)")


def normalised(text: str) -> str:
    """Return the text in lower case, with plain punctuation, single spaces and no Markdown emphasis."""
    return " ".join(text.translate(_PLAIN).split()).lower()


class Passage:
    """A text as its words, numbers and signs. Other punctuation and spacing may differ in a quote."""

    def __init__(self, text: str) -> None:
        self.text = normalised(text)
        self._tokens = list(_TOKEN.finditer(self.text))
        # Words may be joined, as in "cardio-mediastinal", but "1 5" is not "15".
        pieces = [f"({token[0]})" if token["number"] else token[0] for token in self._tokens]
        self.stream = "".join(pieces)
        self._edges = {at: index for index, at in enumerate(accumulate(map(len, pieces), initial=0))}

    def places(self, quote: "Passage") -> Iterator[Span]:
        """Yield where the quote stands as whole words, with every denial that governs them."""
        at = self.stream.find(quote.stream) if quote.stream else -1
        while at >= 0:
            first, after = self._edges.get(at), self._edges.get(at + len(quote.stream))
            if first is not None and after is not None:
                span = Span(self._tokens[first].start(), self._tokens[after - 1].end())
                alike = _TELLING.findall(self.text[span.start : span.end]) == _TELLING.findall(quote.text)
                cut = self._tokens[first]["number"] and _BOUND_BEFORE.search(self.text, 0, span.start)
                if alike and not cut and not self._loses_denial(span):
                    yield span
            at = self.stream.find(quote.stream, at + 1)

    def is_verbatim(self, quote: "Passage", place: Span) -> bool:
        start = place.start - quote._tokens[0].start()
        return start >= 0 and self.text.startswith(quote.text, start)

    @cached_property
    def _denials(self) -> list[tuple[Span, Span]]:
        scopes = Reading(self.text).scopes
        return [(scope.cue, scope.governed) for scope in scopes if scope.stance == Stance.NEGATED]

    def _loses_denial(self, span: Span) -> bool:
        def touches(other: Span) -> bool:
            return other.start < span.end and span.start < other.end

        def holds(cue: Span) -> bool:
            return span.start <= cue.start and cue.end <= span.end

        if _DENIAL_BEFORE.search(self.text, max(0, span.start - 60), span.start):
            return True
        return any(touches(governed) and not holds(cue) for cue, governed in self._denials)
