"""The parts of a report audit that repeat the report under audit."""

import re
from collections.abc import Iterator

from cohortgate.clinical_text import Span, plain, sentences

_QUOTATION = re.compile(r"\"[^\"\n]{1,600}\"|(?<!\w)'[^'\n]{1,600}'(?!\w)|^ *>.*", re.MULTILINE)
_ATTRIBUTION = re.compile(
    r"(?:\b(?:report|radiologist|impression|author|it) (?:\w+ly |also )?"
    r"(?:state[sd]|says|said|describe[sd]|claim(?:s|ed)|reads|call(?:s|ed)|mention(?:s|ed)|note[sd]"
    r"|report(?:s|ed)"
    r"|conclude[sd]|identifie[sd]|list(?:s|ed)|label(?:s|l?ed)|place[sd]|diagnose[sd])\b"
    r"|\b(?:reported|described|labell?ed) as\b|\baccording to the report,?|\bthe (?:reported"
    r"|described|claimed)\b"
    r"|^[- \d.]{0,8}(?:claim|(?:original |provided )?report(?:ed)?(?: text| claim)?):)"
    r"(?P<claim>.{1,300}?)(?=[.;!](?!\w)|$| - |\||, (?:and|which|it|the|this)\b"
    r"|\b(?:but|however|whereas|while|when|although|yet|instead|rather|actually|in fact|should"
    r"|despite|missing|omitting"
    r"|(?:is|are|was|does) (?:not|wrong|incorrect|false|an error|hallucinated|fabricated)"
    r"|and (?:missed|misses|omit\w+|fail\w+))\b)",
    re.IGNORECASE | re.MULTILINE,
)
_SHORTEST_ECHO = 4
"""The fewest words in a repeated sentence. A shorter one may match the report by chance."""


def _wording(text: str) -> str:
    return " " + " ".join(re.findall(r"\w+", text.lower())) + " "


def quoted_spans(text: str, report: str) -> Iterator[Span]:
    source = _wording(plain(report))
    for quotation in _QUOTATION.finditer(text):
        if all(_wording(part) in source for part in quotation[0].split("...") if _wording(part).strip()):
            yield Span(*quotation.span())
    for attribution in _ATTRIBUTION.finditer(text):
        yield Span(*attribution.span("claim"))
    whole = {_wording(plain(report)[start:end]) for start, end in sentences(plain(report))}
    for sentence in sentences(text):
        wording = _wording(text[sentence.start : sentence.end])
        if wording in whole or (len(wording.split()) >= _SHORTEST_ECHO and wording in source):
            yield sentence
