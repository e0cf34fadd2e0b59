"""The idiom of radiology reports: sections, tokenised text, and phrases that only look like denials."""

import re

from cohortgate.clinical_text.cues import CONTRAST, DIFFERENTIAL_HEADING, NEGATIVE_HEADING
from cohortgate.clinical_text.layout import Span, lines_under, plain, sentences

_REFERRAL = r"(?:clinical )?(?:indications?|history|information)|reason for (?:the )?(?:exam\w*|study)"
# Background runs to the findings' heading. Failing that, a referral fills its line, and the rest a sentence.
_BACKGROUND_SECTION = re.compile(
    rf"(?:^|(?<=\. ))[ #-]*(?:(?P<referral>{_REFERRAL})|comparisons?|technique|recommendations?) ?(?::|$)\s*"
    r"(?:.*?(?=\bfindings? ?:|^[ #]*findings$)"
    r"|(?(referral)[^\n]*?(?=\n|\bimpression ?:)|(?!))|[^\n.]*)",
    re.MULTILINE | re.DOTALL,
)
_SPACED_MARK = re.compile(r" (?=[.,;:?)](?!\d))|(?<=\() ")
_UNSPACED_STOP = re.compile(r"(?<=[a-z]{3})\.(?=[a-z]{2}|\d\.)")
# Where a sentence begins although no full stop says so.
_OPENING = re.compile(
    r"(?<=,) (?=without )|(?<=[\w,]) (?=there (?:is|are)\b|no (?!longer)"
    r"|(?:the )?(?:heart size is|lungs are|heart is)\b"
    r"|the (?:heart|lungs|cardi\w+|mediastin\w+) (?:\w+ ){0,4}?(?:is|are)\b)"
    r"|(?:(?<=thorax)|(?<=effusion)|(?<=effusions)|(?<=consolidation)|(?<=abnormality)|(?<=disease)"
    r"|(?<=normal)|(?<=limits)|(?<=clear))"
    r" (?=(?:the|mild(?:ly)?|moderate|minimal|small|stable|left|right|bilateral|bibasilar|\d) )"
    r"|(?<=normal) (?=large )"
)
_RUNS_ON = re.compile(
    r"\b(?:and|or|but|with|if|that|whether|of|the|in|is|are|has|have|shows?|demonstrates?|as|when)$"
)
_REWORDINGS = [
    (re.compile(rf"\b(?:{pattern})\b"), replacement)
    for pattern, replacement in [
        # What has not grown is still there. An organ that shows no enlargement is normal.
        (
            r"(?:no|without)(?: (?:significant|interval|further))* (?:enlargement|growth|expansion) (?:of|in)"
            r"(?= the (?:\w+ ){0,3}?(?:effusions?|pneumothora\w+|nodules?|mass(?:es)?|opacit\w+)\b)"
            r"(?! the (?:heart|cardi|mediastin))|(?:no|without) further(?= enlargement)",
            "stable",
        ),
        (r"enlargement", "enlarged"),
        (r"prominence", "prominent"),
        (r"(?<=stable )and(?= enlarged)|(?<=heart )and(?= (?:\w+ ){1,3}are (?:\w+ly )?enlarged)", "also"),
        (r"with(?= persistent| residual| new)", "but"),
        (r"portions?", "part"),  # Its stem is that of "port".
        (r"(?<=lungs are )xxxx of|(?<=lungs are )clear(?= (?:focal|airspace|air space)\b)", "clear of"),
        (r"(?<=no )(\w+(?:te|al|ed|nt|ge)), (?=displaced|focal|acute)", r"\1 "),
        (
            r"(?:(?:at|in|within) )?(?:the )?(?:(?:upper|top|high)[ -])?(?:limits? )?(?:of )?normal"
            r" (?:or|to|versus) (?:\w+ )?enlarged",
            "possibly enlarged",
        ),
        (
            r"(?:no|without|not)(?: (?:significant|substantial|appreciable|interval|definite)(?:ly)?){0,3}"
            r" (?:changed?|increased?(?= in\b| of\b)|worsening|progression|improve(?:ment|d))",
            "stable",
        ),
        (
            r"(?:(?:partial|incomplete|near|almost)(?:ly)?|mostly|largely|not(?: yet)?)"
            r"(?:[ -](?:complete|completely|fully|interval))* (?:resol(?:ved|ution)|cleared|clearing)",
            "improved",
        ),
        (r"(?<=been )removed|(?<=was )removed|(?<=has )cleared|(?<=have )cleared|removed$", "resolved"),
        (r"removal of|clearing of|^resolved(?= \w)|(?<=, )resolved(?= \w)", "resolution of"),
        (r"(?:to (?:ensure|document|confirm)|until) resolution", "to assess"),
        (r"(?<!no )(?<!not )(?:suspicious|concerning|worrisome|concern|suspicion) (?:for|of)", "possibly"),
        (r"(?<=is )suspected|(?<=are )suspected|(?<!not )suspected$", "possible"),
        (r"question(?: of)?|suspected(?= \w)|correlat\w+ (?:clinically )?for", "possibly"),
    ]
]
_HISTORY = re.compile(r"\b(?:history|hx) of\b.*?(?=[,;]|\b(?:there|now|with|no|the)\b|$)")
_CLAUSE_END = re.compile(rf"[;|]|\b(?:{CONTRAST}|with)\b")
_NORMAL = re.compile(r"\b(?:normal|unremarkable)\b")
_NOT_NORMAL = re.compile(r"\b(?:enlarged|widened|dilated|(?:not|than|above) normal)\b")


def statements(report: str) -> list[str]:
    """Return a report's sentences in lower case, without its indication, history and the like."""
    text = _UNSPACED_STOP.sub(". ", _SPACED_MARK.sub("", plain(report).lower()))
    leads: list[tuple[Span, str]] = []
    if ":" in text or "\n" in text:
        text = _BACKGROUND_SECTION.sub("\n", text)
    if "\n" in text and (":" in text or "\n-" in text or "\n1" in text):
        leads += [(line, "no ") for line in lines_under(text, NEGATIVE_HEADING)]
        leads += [(line, "possibly ") for line in lines_under(text, DIFFERENTIAL_HEADING)]
    found = []
    for start, end in sentences(text):
        lead = next((word for line, word in leads if line.start <= start < line.end), "")
        for part in _split_run_on(text[start:end].strip(" \n.#-")):
            if any(map(str.isalpha, part)):
                found.append(lead + part)
    return found


def _split_run_on(sentence: str) -> list[str]:
    cuts = [
        opening.start()
        for opening in _OPENING.finditer(sentence)
        if not _RUNS_ON.search(sentence, max(opening.start() - 13, 0), opening.start())
    ]
    return [sentence[start:end].strip() for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def reworded(sentence: str) -> str:
    """Put a lower-case sentence in words that the shared rules read as a radiologist means them."""
    for pattern, replacement in _REWORDINGS:
        sentence = pattern.sub(replacement, sentence)
    if sentence.startswith("no "):
        sentence = sentence.replace("/", " or ")
    # Open-i hides words behind XXXX, which would only hold a phrase's words apart.
    return _HISTORY.sub("", sentence).replace("xxxx ", "")


def calls_normal(sentence: str, organ: Span) -> bool:
    """Return whether the clause that names an organ calls it normal."""
    start = max((own.end() for own in _CLAUSE_END.finditer(sentence, 0, organ.start)), default=0)
    following = _CLAUSE_END.search(sentence, organ.end)
    clause = sentence[start : following.start() if following else None]
    return bool(_NORMAL.search(clause)) and not _NOT_NORMAL.search(clause)
