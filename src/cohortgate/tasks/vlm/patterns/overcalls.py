"""The listed negatives that an answer contradicts."""

import re

from cohortgate.clinical_text import Concept, Reading, Stance, concepts, plain, terms
from cohortgate.tasks.vlm.patterns.answer import Answer
from cohortgate.tasks.vlm.specs import GroundTruth

_ABSENT = re.compile(
    r"(?:there (?:is|are) )?(?:no|not|without|absent|absence of|negative for) (.+)"
    r"|(.+?):? (?:is |are )?(?:absent|not seen|not present)\.?",
    re.IGNORECASE,
)
_PRESENT = re.compile(r"(?:normal )?(.+?) (?:is |are )?(?:present|preserved)\b(.*)", re.IGNORECASE)
_NORMAL = re.compile(r"(?:normal|intact) (.+)|(.+?) (?:is|are|appears?) (?:normal|intact)\.?", re.IGNORECASE)
_REMARK = re.compile(r"\b(?:is|are|may|can|should)\b", re.IGNORECASE)
_LOOSE = terms("focal acute significant discrete frank underlying associated osseous obvious")
_CONTRALATERAL, _ABNORMAL = terms("contralateral"), terms("abnormal")
_OTHER_SIDE = {"left": "right", "right": "left"}


def _wordings(concept: Concept, truth: GroundTruth) -> list[Concept]:
    found = [concept]
    if concept.terms >= _CONTRALATERAL and (side := _OTHER_SIDE.get(truth.laterality.lower())):
        found.append(Concept(concept.terms - _CONTRALATERAL | terms(side), concept.breaks))
    # "No focal consolidation" forbids any consolidation, unless the task has one of another kind.
    bare = concept.terms - _LOOSE
    if bare and bare != concept.terms:
        true = [truth.primary_diagnosis, *(f"{own.finding} {own.location}" for own in truth.key_findings)]
        true += [f"{own.finding} {own.location}" for own in truth.incidental_findings]
        if not any(bare <= terms(text) for text in true):
            found.append(Concept(bare, concept.breaks))
    return found


def _asserts(reading: Reading, concept: Concept) -> bool:
    spans = concept.find(reading, Stance.ASSERTED)
    return any(not reading.is_called_normal(span.start) for span in spans)


def _contradicts(reading: Reading, negative: str, truth: GroundTruth) -> bool:
    if absent := _ABSENT.fullmatch(negative):
        forbidden = concepts(absent[1] or absent[2])
    elif present := _PRESENT.fullmatch(negative):
        return any(own.find(reading, Stance.NEGATED) for own in concepts(present[1]))
    elif normal := _NORMAL.fullmatch(negative):
        named = concepts(normal[1] or normal[2])
        forbidden = tuple(Concept(own.terms | _ABNORMAL, own.breaks) for own in named)
    else:
        forbidden = () if _REMARK.search(negative) else concepts(negative)
    return any(_asserts(reading, wording) for own in forbidden for wording in _wordings(own, truth))


def overcalled(answer: Answer) -> list[str]:
    truth = answer.spec.ground_truth
    return [own for own in truth.negatives if _contradicts(answer.reading, plain(own), truth)]
