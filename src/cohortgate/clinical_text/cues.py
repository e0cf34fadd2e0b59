"""The words that negate, hedge or join English clinical statements."""

import re


def words(*alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(alternatives)})\b", re.IGNORECASE)


_ADVERB = r"(?:(?:\w+ly|very|also|still|now|yet|be|been|well|all|both) ){0,3}"
_BE = rf"(?:is|are|was|were|has|have|appears?|seems?|remains?|can) {_ADVERB}"
_SEEN = (
    "seen|identified|present|visuali[sz]ed|visible|detected|demonstrated|evident|apparent|appreciated|noted"
    "|observed|found|shown|suspected|supported|confirmed|likely|favou?red|the (?:diagnosis|case|cause)"
)
_EXCLUDE = "exclude|rule out|ruled out|excluded"
_AT_THE_END = r"(?= ?(?:[.,;|)!\n]|- |\(|$))"
_EVIDENCE = r"(?: (?:\w+ )?(?:evidence|signs?) (?:of|for))?"

VERB = (
    "is|are|was|were|has|have|appears?|seems?|remains?|shows?|demonstrates?|reveals?|measures?|indicates?"
    "|suggests?|represents?|confirms?|supports?|extends?|involves?|contains?|lies|persists?|should|may|can"
)
LINK = (
    "consistent with|compatible with|in keeping with|suggestive of|suspicious for|concerning for"
    "|diagnostic of|indicative of|typical of|characteristic of|suggesting|indicating|confirming"
    "|representing|reflecting|supporting|raising|favou?ring|likely|probably|probable"
)
CONTRAST = (
    "but|however|although|though|yet|except|apart from|aside from|other than|besides|whereas|while|despite"
    "|because|since|therefore|thus|hence|so|instead|(?<=, )which|making|nevertheless|requiring|given"
    "|in the (?:clinical )?(?:setting|context) of"
)
PREPOSITION = (
    "of|in|within|at|on|along|from|into|through|throughout|over|under|beyond|to|for|by|as|involving|across"
)

# At one position, the first kind that matches wins.
_KINDS = {
    "pseudo": [
        r"no (?:(?:significant|interval|appreciable) ){0,2}(?:change|increase|decrease|improvement"
        r"|doubt|question)",
        r"not (?:only|just|absent|unlikely|changed|resolved|surprising\w*)",
        rf"(?:not|never) {_ADVERB}(?:mention|report|describe|document|comment|address)\w*",
        r"no (?:mention|comment|description)",
        r"(?:(?:is|are|was|were) )?(?:not \w+|absent|excluded) (?:in|by|from) the (?:\w+ )?report",
        r"without (?:(?:iv|intravenous|oral) )?(?:contrast(?! extravasation| enhancement| opacif)"
        r"|gadolinium)",
        r"without (?:a )?(?:doubt|delay|question)",
        r"(?:if|where|when|as soon as) (?:not|possible)",
        rf"(?<=or )(?:no|not){_AT_THE_END}",
    ],
    "hedge_after": [
        rf"(?:cannot|(?:could|is|are|was|were|has|have) not|not) {_ADVERB}(?:excluded|ruled out)",
        rf"cannot {_ADVERB}(?:confirmed|determined|assessed|evaluated)",
        rf"(?:should|must|may|might|could|needs? to) {_ADVERB}(?:considered|excluded|ruled out|present)",
        rf"{_BE}(?:possible|uncertain|questionable|equivocal|(?:considered )?less likely)(?! to\b| that\b)",
        rf"{_BE}(?:an?|another) (?:\w+ ){{0,2}}(?:possibility|consideration|alternative)",
        rf"{_BE}(?:in|on) the differential",
        rf"(?:possible|less likely|uncertain|equivocal){_AT_THE_END}",
    ],
    "negation_after": [
        rf"(?:{_BE})?(?:not|no longer) {_ADVERB}(?:{_SEEN})(?! (?:to (?:be|have|represent)|an?|the|any)\b)",
        rf"{_BE}(?:absent(?= (?:{PREPOSITION}|and|but|with|here|\w+ly)\b|{_AT_THE_END})|excluded|ruled out)",
        rf"{_BE}(?:resolved|negative(?! for)|(?:considered )?(?:unlikely|improbable)(?! to\b| that\b))",
        rf"(?:absent|excluded|ruled out|unlikely|resolved){_AT_THE_END}",
        rf"(?:(?<=[:|?=] )|(?<=[:|?=(])|(?<=\w - ))(?:no|none|negative|nil"
        rf"|no evidence)(?: (?:{_SEEN}))?{_AT_THE_END}",
    ],
    "hedge": [
        rf"(?:cannot|not|unable to|difficult to|impossible to) {_ADVERB}(?:able to )?(?:{_EXCLUDE})",
        r"(?:cannot|unable to|not) (?:\w+ly )?(?:be )?(?:determine|tell|say|confirm|sure|certain)",
        r"to (?:exclude|rule out|prevent|avoid|assess|evaluate)|r/o|(?<!\w )rule out",
        r"(?:evaluat|assess|monitor|watch|look|check|screen|observ|search)(?:e|ing|ion"
        r"|ment)? (?:closely )?for",
        r"possibl[ey]|possibility of|perhaps|maybe|questionable|equivocal for|query|may|might|could"
        r"|whether|if",
        r"(?:likely|probable) than|less likely|risk (?:of|for)|consider|(?:sensitivity|sensitive) for",
    ],
    "differential": [
        r"(?:differentials?|ddx)(?: diagnos[ie]s| considerations?)?(?= ?:| (?:\w+ ){0,3}(?:includ"
        r"|is\b|are\b|of\b))",
        r"(?:possibilities|considerations|alternatives|options)(?= ?:| (?:would )?includ| are\b)"
        r"|alternatively",
    ],
    "negation": [
        rf"no(?!{_AT_THE_END}|[-:/]| or\b){_EVIDENCE}|neither|nor|nothing|none of|negative for|denies",
    ],
    "denial": [
        r"not|never|cannot (?:see|find|identify|detect)|fails? to (?:show|demonstrate|reveal)|unlikely",
        r"rul(?:es?|ing) out|exclud(?:es?|ing)|argu(?:es?|ing) against",
        r"(?<=\bi )doubt|low (?:suspicion|probability|likelihood) (?:for|of)",
        r"rather than|instead of|as opposed to|unlike|mimick?(?:s|ing)",
    ],
    "absence": [
        rf"(?:without|w/o){_EVIDENCE}|absent|absence of|lack(?:s|ing| of)|(?:free|clear) of|resolution of"
    ],
}
CUE = re.compile(
    r"\b(?=\w)(?:"
    + "|".join(f"(?P<{kind}>{'|'.join(own)})" for kind, own in _KINDS.items())
    + r")(?:\b|(?<= ))",
    re.IGNORECASE,
)
CLAUSE_BREAK = re.compile(rf"[;|]| - |\b(?:{CONTRAST})\b", re.IGNORECASE)
PHRASE_BREAK = re.compile(
    rf"[,;|()\n]|[.!?](?!\S)| - |\b(?:and|or|without|{CONTRAST}|{LINK}|with|causing|due to|secondary to)\b",
    re.IGNORECASE,
)
NORMAL = words(
    r"(?<!loss of )(?<!loss of the )(?<!not )(?<!than )(?<!than the )(?<!above )"
    r"(?:normal(?:ly)?|unremarkable|clear|intact|preserved|patent|spared|unaffected|healthy)",
    r"well.aerated|(?:fully|well).expanded",
)
DIFFERENTIAL_HEADING = re.compile(
    r"(?:(?:the|key|main|top|other|possible) )?(?:differentials?|ddx|alternatives?"
    r"|possibilities)\b(?:[^:.]{0,60})[:]?"
    r"|(?:other|possible|less likely) (?:\w+ )?(?:diagnos[ie]s|considerations|causes):?"
    r"|.*\b(?:could be|may represent|could represent|one of|cannot exclude|rule out|(?:monitor"
    r"|watch) for)[\w ]{0,20}:"
    r"|(?:potential|possible) complications:?",
    re.IGNORECASE,
)
NEGATIVE_HEADING = re.compile(
    r"(?:(?:pertinent|relevant|important|key) )?(?:negatives|negative findings|absent findings):?"
    r"|(?:.*\b)?(?:no(?: \w+)? (?:evidence|signs?) of|negative for|not (?:seen|present|identified)"
    r"|ruled out|no|absent):",
    re.IGNORECASE,
)
FAVOURED = words(r"(?<!not )(?:most likely|most probable|favou?red|leading|preferred|primary diagnosis)")
