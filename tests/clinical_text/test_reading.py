import pytest

from cohortgate.clinical_text import Reading, Stance, concepts, plain, side_mentions

ASSERTED = [
    "No effusion, but a pneumothorax",
    "No effusion. Pneumothorax.",
    "No effusion; pneumothorax at the apex",
    "No effusion, large pneumothorax",
    "No effusion is seen and a pneumothorax is present",
    "Nothing abnormal apart from a pneumothorax",
    "No change in the pneumothorax",
    "Not only a pneumothorax but also a fracture",
    "CT without contrast shows a pneumothorax",
    "A film without rotation shows a pneumothorax",
    "Pneumothorax without tension",
    "Pneumothorax (not under tension)",
    "Rib fracture (no displacement) and pneumothorax",
    "Pneumothorax, effusion not seen",
    "Pneumothorax is present and effusion is absent",
    "Pneumothorax with lung markings absent",
    "Absent lung markings consistent with pneumothorax",
    "There are no lung markings at the apex, indicating pneumothorax",
    "In the absence of trauma, the pneumothorax is spontaneous",
    "Likely pneumothorax",
    "Differential: pneumothorax (most likely), bulla, skin fold",
    "The pneumothorax is not identified in the report",
    "Pneumothorax: no shift of the heart",
    "Appearances are suspicious for pneumothorax",
    "The pneumothorax has not resolved",
    "The pneumothorax is not large",
    "Pneumothorax, possibly from a bleb",
    "Pneumothorax due to trauma or a bleb",
    "Small or moderate pneumothorax",
    "Pneumothorax rather than a skin fold",
    "This is not a bulla, it is a pneumothorax",
    "Pneumothorax: yes\nEffusion: no",
    "No, there is a pneumothorax",
    "No effusion\nPneumothorax",
    "Pneumothorax, and a fracture cannot be excluded",
    "The report does not mention the pneumothorax",
    "## Differential\n- Bulla\n## Impression\nPneumothorax",
    "Differential:\n1. Pneumothorax (most likely)\n2. Bulla",
    "1. **Differential**:\n   - Bulla\n2. **Answer**: pneumothorax",
    "Negative findings:\n- Effusion\n\nA pneumothorax is present.",
]
NEGATED = [
    "No sign of pneumothorax or effusion",
    "No sign of effusion or pneumothorax",
    "No consolidation, large effusion, or pneumothorax is seen",
    "No effusion, pneumothorax, consolidation",
    "Neither effusion nor pneumothorax",
    "Lungs clear, without effusion, edema or pneumothorax",
    "There isn\u2019t a **pneumothorax**",
    "I don't see any pneumothorax",
    "Negative for pneumothorax",
    "Pneumothorax with collapse is not present",
    "Pneumothorax: no pneumothorax is seen",
    "No findings which suggest pneumothorax",
    "No mass, acute pneumothorax, edema",
    "I doubt pneumothorax",
    "Pneumothorax is not seen",
    "Pneumothorax, edema and effusion are absent",
    "Pneumothorax has been ruled out",
    "Pneumothorax is very unlikely",
    "The pneumothorax has resolved",
    "**Pneumothorax:** None",
    "| Pneumothorax | No |",
    "Pneumothorax? No.",
    "Pneumothorax - absent",
    "No pleural line to suggest pneumothorax",
    "No lucency is seen to suggest a pneumothorax",
    "The findings are not consistent with pneumothorax",
    "A skin fold rather than a pneumothorax",
    "Sliding is preserved, which rules out pneumothorax",
    "No evidence of:\n- effusion\n- pneumothorax",
    "No 1.5 cm nodule or pneumothorax",
    "On this frontal view of the chest there is no sign of a\npneumothorax",
    "n\u200bo pneumothorax",
]
HEDGED = [
    "Pneumothorax cannot be excluded",
    "Pneumothorax is not entirely ruled out",
    "I can't rule out a small pneumothorax",
    "Possible pneumothorax",
    "Differential: bulla (most likely), pneumothorax",
    "A bulla is more likely than a pneumothorax",
    "Pneumothorax or bulla",
    "Bulla vs. pneumothorax",
    "Consistent with pneumothorax, bulla or a skin fold",
    "The differential includes bulla, skin fold and pneumothorax",
    "## Differential diagnosis\n1. Bulla\n2. Pneumothorax",
    "**Differential Diagnosis**\n\n- Bulla\n- Pneumothorax",
    "CT is advised to exclude pneumothorax",
    "If a pneumothorax develops, drain it",
    "Is there a pneumothorax?",
    "Pneumothorax is less likely",
]


@pytest.mark.parametrize(
    ("text", "stance"),
    [(text, Stance.ASSERTED) for text in ASSERTED]
    + [(text, Stance.NEGATED) for text in NEGATED]
    + [(text, Stance.HEDGED) for text in HEDGED],
)
def test_stance(text, stance):
    reading = Reading(plain(text))
    assert reading.stance_at(reading.text.lower().index("pneumothorax")) == stance


@pytest.mark.parametrize(
    ("text", "sides"),
    [
        ("A bright spot", []),
        ("Left-sided effusion. The right lung is clear.", ["left"]),
        ("Mass in the RUL, with shift to the left", ["right"]),
        ("The left kidney is larger than the right", ["left"]),
        ("Left and right effusions", ["bilateral"]),
        ("Left or right effusion", []),
        ("No flow in the left testis", ["left"]),
        ("No effusion on the left", []),
        ("Loss of the normal contour of the left globe", ["left"]),
        ("Treat it right away: it is fatal if left untreated", []),
        ("Mass in the patient's left lung (right side of the image)", ["left"]),
    ],
)
def test_sides_of_findings(text, sides):
    assert [own.side for own in side_mentions(Reading(text)) if own.role == "finding"] == sides


@pytest.mark.parametrize(
    ("wording", "text", "found"),
    [
        ("rib fracture", "Fractures of two left ribs", True),
        ("rib fracture", "Fracture of the clavicle, ribs intact", False),
        ("pleural effusion", "Pericardial effusion and pleural thickening", False),
        ("renal or splenic laceration", "The kidney is lacerated", True),
        ("renal or splenic laceration", "Renal cyst", False),
        ("gastric wall edema or mass", "Ovarian mass", False),
        ("lobar collapse or pneumonitis", "Pneumonitis", True),
        ("cerebral hemorrhage seen on this scan", "Cerebral haemorrhage", True),
    ],
)
def test_concepts(wording, text, found):
    assert any(concept.find(Reading(text), Stance.ASSERTED) for concept in concepts(wording)) == found
