import numpy as np
import pytest

from tests.tasks.measurement.scenes import ages, score, table

REFERENCE, PREDICTION = ages(200)
ERRORS = PREDICTION - REFERENCE


@pytest.mark.parametrize(
    ("prediction", "expected"),
    [
        (PREDICTION * 12, "divided by 12, as between months and years"),
        (PREDICTION / 1000, "multiplied by 1000"),
        (-PREDICTION, "the other sign"),
        ((PREDICTION - 50) / 17, "on another scale"),
        (np.roll(PREDICTION, 1), "fits the next case's prediction"),
        (np.random.default_rng(1).permutation(PREDICTION), "beside the wrong ids"),
        (np.full(200, 50), "is 50 in every case"),
        (REFERENCE, "equals the reference"),
        (np.append(PREDICTION[:-2], [-1, -1]), "is -1 in 2 cases"),
        (REFERENCE + ERRORS * (REFERENCE / 50) ** 2, "error of age grows with its size"),
        (REFERENCE + ERRORS + (REFERENCE - 50) / 15, "bias of age changes with its size"),
    ],
)
def test_a_mistake_is_named(prediction, expected):
    (note,) = score(REFERENCE, prediction).notes
    assert expected in note


def test_swapped_columns_are_named():
    width, measured = ages(200, seed=1)
    notes = score(table(REFERENCE, width=width), table(measured, width=PREDICTION)).notes
    assert "the reference's age fits the prediction's width" in notes[0]


@pytest.mark.parametrize("seed", range(5))
def test_a_fair_or_merely_weak_model_raises_no_doubt(seed):
    reference, prediction = ages(80, seed)
    assert score(reference, prediction).notes == []
    assert not [
        note for note in score(reference, reference + 6 * (prediction - reference)).notes if "may" in note
    ]
