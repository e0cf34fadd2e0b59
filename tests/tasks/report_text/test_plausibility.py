import pytest

from tests.tasks.report_text.scenes import NORMAL, notes, reports, score

TRUE, OWN = reports()
MISTAKES = {
    "equals the reference in 60 of 60": TRUE,
    "shifted by one: each reference fits the next": OWN[-1:] + OWN[:-1],
    "beside the wrong ids": OWN[7:] + OWN[:7],
    "not to be in English in 60 cases": ["Kein Erguss, kein Pneumothorax. Das Herz ist normal groß."] * 60,
    "not to be in English in 30 cases": ["两肺未见明显异常。", NORMAL] * 30,
    "Remove any prompt or thoughts": [text * 5 for text in OWN],
    "not cut short": [text[:15] for text in OWN],
    "wrote the same text 60 times": [NORMAL] * 60,
    "A constant report does as well": [NORMAL] * 60,
    "same labels in every case": [f"Findings: {text}" for text in TRUE],
}


@pytest.mark.parametrize("note", MISTAKES)
def test_a_usual_mistake_is_named(note):
    assert note in notes(score(TRUE, MISTAKES[note]))


@pytest.mark.parametrize("seed", range(3))
def test_a_fair_model_gets_only_the_count_of_texts_and_the_constants_scores(seed):
    assert len(score(*reports(seed=seed)).summary.notes) == 3
