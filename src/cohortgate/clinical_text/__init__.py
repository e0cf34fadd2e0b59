"""English clinical text by rule: sentences, negation, hedges, sides and findings."""

from cohortgate.clinical_text.choices import chosen_options
from cohortgate.clinical_text.findings import Concept, concepts, terms
from cohortgate.clinical_text.layout import Span, plain, sentences
from cohortgate.clinical_text.reading import Reading, masked
from cohortgate.clinical_text.scopes import CueScope, Stance
from cohortgate.clinical_text.sides import Side, SideMention, side_mentions

__all__ = [
    "Concept",
    "CueScope",
    "Reading",
    "Side",
    "SideMention",
    "Span",
    "Stance",
    "chosen_options",
    "concepts",
    "masked",
    "plain",
    "sentences",
    "side_mentions",
    "terms",
]
