"""Where an answer names the task's diagnosis, and whether it denies it."""

import re

from cohortgate.clinical_text import Concept, Span, Stance, concepts, plain, terms
from cohortgate.tasks.vlm.patterns.answer import Answer
from cohortgate.tasks.vlm.patterns.search import PatternSearch
from cohortgate.tasks.vlm.specs import PatternCheck, TaskSpec

_DETAIL = re.compile(
    r" (?:with|without|from|due to|secondary to|in|at|presenting|requiring|and|after)\b.*", re.IGNORECASE
)
_STATES_AN_ABSENCE = re.compile(r"(?:no|negative|absent)\b", re.IGNORECASE)
_DENIAL = re.compile(
    r"(?:(?:final )?(?:impression|conclusion|diagnosis|overall|however)[:,] )?"
    r"(?:(?:there (?:is|are) )?no|negative for|(?:this|it) is not) .+"
    r"|\w.+ (?:is|are|has been) (?:not (?:present|seen|identified)|absent|excluded|ruled out)\.?",
    re.IGNORECASE,
)
_QUALIFIERS = terms("left right bilateral acute large small")
_VERDICT_WORDS = terms(
    "no not negative absent excluded ruled out none impression conclusion diagnosis final overall however "
    "been"
)


def diagnosis_checks(spec: TaskSpec) -> list[PatternCheck]:
    """Return the required checks that are named for the diagnosis, or else match it, or else the first."""
    required = [own for own in spec.pattern_checks if own.required and own.check_type != "not_contains"]
    return (
        [own for own in required if "diagnosis" in own.name]
        or [own for own in required if PatternSearch(spec.id, own).finds(spec.ground_truth.primary_diagnosis)]
        or required[:1]
    )


def _names(spec: TaskSpec) -> list[Concept]:
    wording = plain(spec.ground_truth.primary_diagnosis)
    if _STATES_AN_ABSENCE.match(wording) or wording.lower().startswith("normal"):
        return []
    named = concepts(_DETAIL.sub("", wording))
    return [Concept(own.terms - _QUALIFIERS or own.terms, own.breaks) for own in named]


def mentions(answer: Answer) -> list[Span]:
    spans = [span for name in _names(answer.spec) for span in name.find(answer.reading, Stance.ASSERTED)]
    for check in diagnosis_checks(answer.spec):
        spans += answer.assertions(PatternSearch(answer.spec.id, check), len(answer.text))
    return spans


def _opens_or_closes_with_a_denial(answer: Answer, names: list[Concept]) -> bool:
    """Return whether the first or last sentence does nothing but deny the diagnosis."""
    # That outweighs other mentions, as "None on the other side" does not.
    reading, truth = answer.reading, answer.spec.ground_truth
    wording = plain(truth.primary_diagnosis)
    if _STATES_AN_ABSENCE.match(wording):
        return False
    allowed = terms(wording) | terms(truth.laterality) | _VERDICT_WORDS
    for start, end in reading.sentences[:1] + reading.sentences[-1:]:
        text = reading.text[start:end].strip()
        said = terms(text)
        is_named = said >= terms(wording) or any(said >= name.terms for name in names)
        if is_named and said <= allowed and _DENIAL.fullmatch(text):
            return True
    return False


def is_denied(answer: Answer, passed: dict[str, bool]) -> bool:
    spec, reading = answer.spec, answer.reading
    checks = diagnosis_checks(spec)
    if not any(passed[own.name] for own in checks) and any(
        answer.denies(PatternSearch(spec.id, own)) for own in checks
    ):
        return True
    # A pattern may also accept a mere sign or organ, which an answer can name while it denies the disease.
    names = _names(spec)
    if _opens_or_closes_with_a_denial(answer, names):
        return True
    if any(name.find(reading, Stance.ASSERTED) for name in names):
        return False
    # After a synonym, "no pneumothorax on the right" is about something else.
    denials = [span for name in names for span in name.find(reading, Stance.NEGATED)]
    own_terms = terms(spec.ground_truth.primary_diagnosis) | terms(spec.ground_truth.laterality)
    elsewhere = terms("left right other additional further contralateral elsewhere") - own_terms
    return any(not terms(reading.text[slice(*reading.phrase_at(span.start))]) & elsewhere for span in denials)
