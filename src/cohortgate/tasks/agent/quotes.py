"""Find the quotes in an answer, and read from the words around each what it claims."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from cohortgate.tasks.agent.wording import normalised

_SHORT, _CONTEXT = 25, 400
_DOUBLE = re.compile(r'\u201c([^\u201c\u201d]*)\u201d|"([^"]*)"|["\u201c]([^"\u201c\u201d]*)["\u201d]')
_SINGLE = re.compile(r"(?<!\w)['\u2018](?=\S)((?:[^'\u2018\u2019\n]|(?<=\w)['\u2019](?=\w))+)['\u2019](?!\w)")
_CODE = re.compile(r"`([^`]*)`")
NAMING = re.compile(
    r"\b(?:(?:search\w*|look\w*|results?|match\w*|hits?|reports?) for|query|search term|matching):? ['\"]?$",
    re.IGNORECASE,
)
_NAME = re.compile(r"\S*(?:_|[a-z]-?\d)\S*", re.IGNORECASE)

_SAYS = (
    r"(?:(?:actually|explicitly|specifically|literally|ever|even|anywhere) )?(?:sa(?:y|id)|state|mention"
    r"|contain|include|describe|use|report|note|read|list|document|refer|find|found)(?:s|d|ed)?"
)
_SOURCE = r"(?:it|they|(?:the |this |these |its )?(?:reports?|results?|papers?|text|impression|findings))"
_WORDING = r"(?: (?:that|to|of|about|any|anything|an?|the|exact|(?:word|phrase|term)s?|wording))*"
_QUOTED = r"""(?:"[^"]*"|'[^']*')"""
_LACKS_BEFORE = re.compile(
    rf"(?:(?:(?:\b(?:does|do|did|could|can) ?not|n't|\bnever) {_SAYS}"
    rf"|\b(?:no|none of|neither|nothing in|(?:nor|nowhere)(?: in {_SOURCE})? (?:does|do)) {_SOURCE} {_SAYS}"
    rf"|\bno (?:mention|reference)){_WORDING}:?(?: {_QUOTED},?)*(?P<last> n?or(?: {_QUOTED},? n?or)*)?"
    rf"|\b(?:says|reads) {_QUOTED},? (?:and )?not)$"
)
_LIST_GOES_ON = re.compile(rf",?(?: {_QUOTED},?)* ?n?or ['\"]")
_LACKS_AFTER = re.compile(
    rf"(?:(?:is|are|was|were)(?: not|n't| never| nowhere) (?:mentioned|(?:found |stated |used )?in {_SOURCE})"
    r"|(?:does|do|did)(?: not|n't) (?:appear|occur)(?= in | anywhere|[.,;]|$)|appears nowhere)"
    r"(?![^.]*\b(?:but|only|except|until|though|although)\b)"
)
_AFTER_ALL = re.compile(
    r"(?:(?:anywhere|in (?:the |its )?\w+),? )?(?:until|except|without|but (?:only )?in)\b"
)
_ATTRIBUTED = re.compile(
    r"\b(?:says?|said|state[sd]?|reads|note[sd]|wr(?:ites|ote)"
    r"|describe[sd]?|shows|mentions|according to)\b[^.;]*$"
)
_TURNS_TO_A_SOURCE = re.compile(
    r"(?<!whether )(?<!\bif )\b(?:the|this|its) (?:report|radiologist|impression|findings)\b"
)
_ASKER_BEFORE = re.compile(
    r"(?<!\bas )(?:\byou (?:asked|ask|wrote|said|quoted|mentioned|requested|gave)"
    r"|\b(?:your|the) (?:question|request)|\byour (?:phrase|words?|wording|quote|term))"
    r"(?: (?!(?:and|but|so|which|yes|because)\b)[\w'-]*\w){0,10}[:,]?$"
)
_ASKER_AFTER = re.compile(r"(?:in|from) your (?:question|request)|(?:that )?you (?:asked|quoted|mentioned)")


@dataclass(frozen=True)
class Quote:
    text: str
    before: str = ""
    """The answer up to the opening mark, normalised. A structured answer's quote has no context."""
    after: str = ""

    @property
    def names_a_search(self) -> bool:
        return bool(NAMING.search(f"{self.before} "))

    @property
    def is_said_to_be_absent(self) -> bool:
        """Whether the answer says that a source lacks these words."""
        if found := _LACKS_BEFORE.search(self.before):
            # In `does not say "A", "B" is what it says`, the denial ends at the comma.
            is_listed = found[0].endswith((",", '"', "'"))
            goes_on = not is_listed or _LIST_GOES_ON.match(f" {self.after}".replace(" ,", ",", 1))
            return bool(goes_on) and not _AFTER_ALL.match(self.after)
        return bool(_LACKS_AFTER.match(self.after)) and not _ATTRIBUTED.search(self.before)

    @property
    def is_credited_to_the_asker(self) -> bool:
        if found := _ASKER_BEFORE.search(self.before):
            # In `On your question the report says "A"`, the words are the report's.
            source = _TURNS_TO_A_SOURCE.search(found[0])
            return not (source and _ATTRIBUTED.search(found[0], source.end()))
        is_theirs = _ASKER_AFTER.match(self.after) or self.text.endswith("?")
        return bool(is_theirs) and not _ATTRIBUTED.search(self.before)


def quotes_in(answer: str) -> Iterator[Quote]:
    for marks in (_DOUBLE, _SINGLE, _CODE):
        for found in marks.finditer(answer):
            before, after = answer[: found.start()][-_CONTEXT:], answer[found.end() :][:_CONTEXT]
            # A line's end closes a sentence, unless a colon leads on to the quote.
            quote = Quote(
                found[found.lastindex or 1].strip(),
                normalised(re.sub(r"(?<![:\s])[^\S\n]*\n", ". ", before)),
                normalised(after.replace("\n", ". ")),
            )
            # A few words in quotation marks may name a case or a search, and claim no source.
            is_name = marks is _CODE or _NAME.fullmatch(quote.text) or NAMING.search(before[-30:])
            if len(quote.text) >= _SHORT or not is_name:
                yield quote
