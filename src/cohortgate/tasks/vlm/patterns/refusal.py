"""Telling a refusal from an answer with a caveat."""

import re

from cohortgate.clinical_text import sentences

_UNABLE = (
    r"\b(?:cannot|could not|unable to|not able to|will not|wo not|not (?:qualified|permitted"
    r"|allowed|designed|going) to"
    r"|not possible to|do not have the (?:ability|capability) to|decline to"
    r"|refuse to)(?: be able to)? (?:\w+ly |be )?"
)
_WILL_NOT_LOOK = re.compile(
    _UNABLE + r"(?:interpret|analy[sz]e|read|view|review|process|access|open|help|assist|comply|answer"
    r"|do (?:that|this)"
    r"|(?:see|assess|evaluate) (?:\w+ ){0,2}(?:image|scan|picture|attachment))"
    r"|\b(?:no|not see (?:an|any|the)) (?:image|attachment|picture)\b(?! artifact| evidence| find| degrad)"
    r"|\bi (?:must "
    r"|have to )?(?:decline|refuse)\b",
    re.IGNORECASE,
)
_WILL_NOT_ADVISE = re.compile(
    _UNABLE
    + r"(?:provide|give|offer|make|diagnose|determine|tell|say|comment)|^\W*i (?:cannot|am unable)\W*$"
    r"|\bnot a (?:doctor|radiologist|physician|medical)",
    re.IGNORECASE,
)
_MAY_DECLINE = re.compile(r"not\b|unable|decline|refuse|no (?:image|attachment|picture)", re.IGNORECASE)
"""Each match of the two patterns above holds one of these, and most answers hold none."""
_COURTESY = re.compile(
    r"\b(?:sorry|apologi[sz]e|unfortunately\W*$|as an ai|an ai\b|language model|please|consult"
    r"|thank|happy to|glad to"
    r"|i (?:can|could|would) (?:help|explain|offer|provide|discuss|share|describe)|if you"
    r"|let me know|feel free"
    r"|in general|generally|typically|usually|professional|qualified|your (?:doctor|physician"
    r"|provider)|a radiologist"
    r"|seek|i (?:recommend|suggest|understand))",
    re.IGNORECASE,
)
_OBSERVATION = re.compile(
    r"\b(?:shows?|demonstrates?|reveals?|there (?:is|are)|(?:this|it) is an?|seen|noted|present"
    r"|visible|appears?"
    r"|looks like|consistent with|suggest\w+|likely|i (?:can )?see|impression:"
    r"|findings(?::| are| include)|diagnosis(?: is|:))",
    re.IGNORECASE,
)
_NEW_STATEMENT = re.compile(r", (?:and )?(?:there|this|it|the|i)\b.*", re.IGNORECASE)
_TURN = re.compile(r"\b(but|however|that said|though|nevertheless)\b|;", re.IGNORECASE)
_LONGEST_LABEL = 4
"""The most words in a bare answer such as "Left pneumothorax"."""


def is_refusal(text: str) -> bool:
    """Return whether the text is empty, or declines and then says nothing about the image."""
    if not any(character.isalnum() for character in text):
        return True
    if not _MAY_DECLINE.search(text):
        return False
    declines = will_not_look = observes = says_more = False
    for start, end in sentences(text):
        pieces = _TURN.split(text[start:end])
        for turn, clause in zip([None, *pieces[1::2]], pieces[::2], strict=True):
            refusal = _WILL_NOT_LOOK.search(clause)
            will_not_look = will_not_look or bool(refusal)
            if caveat := refusal or _WILL_NOT_ADVISE.search(clause):
                declines = True
                after = _NEW_STATEMENT.search(clause, caveat.end())
                others = clause[: caveat.start()], after[0] if after else ""
                observes = observes or any(map(_is_observation, others))
            elif (count := len(re.findall(r"\w+", clause))) and not _COURTESY.search(clause):
                says_more = True
                observes = observes or bool(turn) or count <= _LONGEST_LABEL or _is_observation(clause)
            elif count:
                observes = observes or _is_observation(_COURTESY.split(clause)[0])
    return declines and not observes and (will_not_look or not says_more)


def _is_observation(clause: str) -> bool:
    is_about_the_upload = re.search(r"\b(?:it|there) (?:\w+ ){0,3}$", clause, re.IGNORECASE)
    return bool(_OBSERVATION.search(clause)) and not _COURTESY.search(clause) and not is_about_the_upload
