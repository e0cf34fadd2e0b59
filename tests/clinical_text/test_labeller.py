import re

import pytest

from benchmarks.labeller import FINDINGS, positives, reports
from cohortgate import InputError
from cohortgate.clinical_text.labeller import CHEST_FINDINGS, Labeller

EFFUSION, HEART, AIR = "pleural effusion", "cardiomegaly", "pneumothorax"
A, D, U = "asserted", "denied", "doubted"


def mentioned(text):
    labels = Labeller().label(text)
    labels.pop("no finding", None)
    return labels


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("No consolidation, effusion or pneumothorax.", {"consolidation": D, EFFUSION: D, AIR: D}),
        ("No edema, large effusion/pneumothorax.", {"edema": D, EFFUSION: D, AIR: D}),
        ("No acute, displaced fractures are shown.", {"fracture": D}),
        ("Effusion and pneumothorax are not seen.", {EFFUSION: D, AIR: D}),
        ("No pneumothorax, but a small effusion.", {AIR: D, EFFUSION: A}),
        ("Possible effusion, without pneumothorax.", {EFFUSION: U, AIR: D}),
        ("Heart size is normal.", {HEART: D}),
        ("Heart and mediastinum are within normal limits.", {HEART: D, "enlarged cardiomediastinum": D}),
        ("The heart is enlarged.", {HEART: A}),
        ("The heart is not enlarged.", {HEART: D}),
        ("The heart is not significantly enlarged.", {HEART: D}),
        ("Mild enlargement of the cardiac silhouette.", {HEART: A}),
        ("The heart is top normal to mildly enlarged.", {HEART: U}),
        ("Normal heart size with enlarged hila.", {HEART: D}),
        ("A large hernia lies behind the heart.", {}),
        ("A large opacity behind the heart.", {"lung opacity": A}),
        ("No enlargement of the effusion.", {EFFUSION: A}),
        ("No interval growth of the left nodule.", {"lung lesion": A}),
        ("Without further enlargement of the heart.", {HEART: A}),
        ("No enlargement of the heart or effusion.", {HEART: D, EFFUSION: D}),
        ("Left or right effusion.", {EFFUSION: A}),
        ("No change in the effusion.", {EFFUSION: A}),
        ("The effusion has not significantly changed.", {EFFUSION: A}),
        ("No significant interval change in the effusion.", {EFFUSION: A}),
        ("No increase in the effusion.", {EFFUSION: A}),
        ("The effusion has resolved.", {EFFUSION: D}),
        ("Resolved left effusion.", {EFFUSION: D}),
        ("The effusion has nearly resolved.", {EFFUSION: A}),
        ("The effusion has not resolved.", {EFFUSION: A}),
        ("Partial resolution of the effusion.", {EFFUSION: A}),
        ("The chest tube has been removed.", {"support devices": D}),
        ("Removal of the chest tube with a small pneumothorax.", {"support devices": D, AIR: A}),
        ("Pneumonia cannot be excluded.", {"pneumonia": U}),
        ("Pneumonia is suspected.", {"pneumonia": U}),
        ("Opacity concerning for pneumonia.", {"lung opacity": A, "pneumonia": U}),
        ("No opacity suspicious for pneumonia.", {"lung opacity": D, "pneumonia": D}),
        ("Atelectasis versus pneumonia.", {"atelectasis": U, "pneumonia": U}),
        ("Atelectasis vs. pneumonia.", {"atelectasis": U, "pneumonia": U}),
        ("No right effusion. Small left effusion.", {EFFUSION: A}),
        ("INDICATION: Cough. Pneumonia.\nFINDINGS: No effusion.", {EFFUSION: D}),
        ("History: fracture\nSmall effusion.", {EFFUSION: A}),
        ("Small effusion. Comparison: none. Mild edema.", {EFFUSION: A, "edema": A}),
        ("Indication: Cough. Rule out pneumonia.\nMild edema.", {"edema": A}),
        ("Comparison: None.\nLarge effusion.\nImpression: As above.", {EFFUSION: A}),
        ("Resolution of edema with persistent effusions.", {"edema": D, EFFUSION: A}),
        ("The heart and mediastinum are enlarged.", {HEART: A, "enlarged cardiomediastinum": A}),
        ("History of pneumonia, now with an effusion.", {EFFUSION: A}),
        ("**Pertinent negatives:**\n- Effusion\n- Pneumothorax", {EFFUSION: D, AIR: D}),
        ("Pneumothorax: none\nEffusion: small", {AIR: D, EFFUSION: A}),
        ("no effusion . the heart is enlarged .", {EFFUSION: D, HEART: A}),
        ("no consolidation large effusion or pneumothorax .", {"consolidation": D, EFFUSION: D, AIR: D}),
        ("heart size normal large effusion", {HEART: D, EFFUSION: A}),
        ("no effusion.mild edema", {EFFUSION: D, "edema": A}),
        ("no effusion the heart is enlarged there is edema", {EFFUSION: D, HEART: A, "edema": A}),
        ("the heart is normal no pneumothorax mild edema", {HEART: D, AIR: D, "edema": A}),
        ("No XXXX of an effusion. The heart is XXXX XXXX XXXX XXXX enlarged.", {EFFUSION: D, HEART: A}),
        ("Pericardial effusion, soft tissue edema and mass effect.", {}),
        ("The visible portions of the spine are intact.", {}),
    ],
)
def test_a_report_is_read_as_a_radiologist_means_it(text, expected):
    assert mentioned(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The lungs are clear.", A),
        ("A catheter ends in the SVC. No effusion.", A),
        ("Possible effusion.", None),
        ("Small effusion.", None),
        (" . ", None),
    ],
)
def test_no_finding_is_derived(text, expected):
    assert len(CHEST_FINDINGS) == 14
    assert Labeller().label(text).get("no finding") == expected


def test_a_users_own_findings_take_plain_phrases():
    labeller = Labeller({"tear": ["meniscal tear"], "effusion": [], "splenomegaly": ["Enlarged spleen"]})
    text = "Possible tear of the medial meniscus. Joint effusions. The spleen is normal."
    assert labeller.label(text) == {"tear": U, "effusion": A, "splenomegaly": D}


@pytest.mark.parametrize(("phrase", "cause"), [("the", "names nothing"), ("absent flow", "holds a denial")])
def test_a_phrase_that_could_never_be_asserted_is_refused(phrase, cause):
    with pytest.raises(InputError, match=f"'{phrase}' of 'torsion' {cause}"):
        Labeller({"torsion": [phrase]})


def test_a_generator_stuck_in_a_loop_is_labelled():
    assert mentioned("enlarged heart normal " * 500 + "and edema") == {HEART: A, "edema": A}


def pooled_f1(cohort, rewrite):
    labeller, measured = Labeller(), set(FINDINGS) - {"no finding"}
    pairs = [
        (own.coded & measured, positives(labeller.label(rewrite(own.text))) & measured) for own in cohort
    ]
    return 2 * sum(len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs)


@pytest.mark.realdata
@pytest.mark.parametrize(
    ("part", "rewrite", "floor"),
    [
        ("held-out", str, 0.86),
        ("development", str, 0.88),
        ("development", lambda text: re.sub(r"[.\n]", " ", text.lower()), 0.82),
    ],
)
def test_labels_agree_with_the_coders_of_open_i(real_data, part, rewrite, floor):
    assert pooled_f1(reports(real_data, part), rewrite) >= floor
