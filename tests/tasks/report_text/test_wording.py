import re

import numpy as np
import pandas as pd
import pytest
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

import cohortgate
from tests.tasks.report_text.scenes import NORMAL, notes, reports, score, table, values

NAMES = ["bleu_1", "bleu_2", "bleu_3", "bleu_4", "rouge_l", "cider_d"]


def as_coco(texts):
    return {n: [" ".join(re.findall("[a-z0-9]+", text.lower()))] for n, text in enumerate(texts)}


def coco_bleu(*sides):
    return Bleu(4).compute_score(*map(as_coco, sides), verbose=0)[0]


def coco(*sides):
    return [*coco_bleu(*sides), *(own().compute_score(*map(as_coco, sides))[0] for own in (Rouge, Cider))]


def constants(result):
    return {name: value for name, _, value in result.figures[0].rows}


@pytest.mark.parametrize("seed", range(3))
def test_every_figure_is_pycocoevalcaps(seed):
    random = np.random.default_rng(seed)
    true, own = ([" ".join(random.choice(list("abcd"), n)) for n in random.integers(1, 90, 30)] for _ in "ab")
    own[0] = ""
    assert values(score(true, own, missing="empty"), *NAMES) == pytest.approx(coco(true, own), rel=1e-6)


def test_a_subgroup_has_its_own_bleu_and_the_whole_cohorts_weights():
    true, own = reports()
    found = score(table(true, site=["A", "B"] * 30), own).subgroups["site"]["A"]
    assert found["bleu_4"].value == pytest.approx(coco_bleu(true[::2], own[::2])[3])
    by_case = Cider().compute_score(as_coco(true), as_coco(own))[1]
    assert found["cider_d"].value == pytest.approx(by_case[::2].mean())


def test_copies_of_a_patients_report_leave_the_interval_as_it_is():
    true, own = reports(30)
    once = score(true, own).metrics["bleu_4"]
    thrice = score(table(true * 3, patient=[f"c{n:03}" for n in range(30)] * 3), own * 3).metrics["bleu_4"]
    assert (thrice.low, thrice.high) == pytest.approx((once.low, once.high))


def test_predictions_with_no_words_score_zero():
    assert values(score([NORMAL] * 2, ["...", "?"]), *NAMES) == [0] * 6


def test_the_constant_is_the_reference_that_best_predicts_the_others():
    true, own = reports(25)
    best = max(range(25), key=lambda n: coco_bleu(true[:n] + true[n + 1 :], [true[n]] * 24)[3])
    result = score(true, own)
    assert f"that of c{best:03}" in notes(result)
    alike = score(true, [true[best]] * 25)
    expected = {name: alike.metrics[name].value for name in constants(result)}
    expected["rouge_l"] = max(coco(true, [text] * 25)[4] for text in true)
    assert constants(result) == pytest.approx(expected, abs=6e-4)


def test_a_given_constant_changes_no_fingerprint():
    true, own = reports(25)
    result = score(true, own, constant=NORMAL)
    assert [constants(result)[name] for name in NAMES] == pytest.approx(coco(true, [NORMAL] * 25), abs=6e-4)
    assert result.fingerprints == score(true, own).fingerprints


@pytest.mark.realdata
@pytest.mark.parametrize(
    ("model", "published", "texts"),
    [
        ("moerad", [0.3735, 0.2544, 0.1823, 0.1306, 0.3507, 0.4312], "25 distinct texts"),
        ("aamn", [0.4062, 0.2583, 0.1788, 0.1251, 0.3016, 0.3243], "the same text 590 times"),
    ],
)
def test_two_published_systems(real_data, model, published, texts):
    path = real_data / "reports/open_i_generated.csv"
    result = cohortgate.score("report_text", path, reference_column="reference", prediction_column=model)
    assert values(result, *NAMES) == pytest.approx(published, abs=5e-5)
    both = pd.read_csv(path)
    assert values(result, *NAMES) == pytest.approx(coco(both["reference"], both[model]))
    assert texts in notes(result)
    assert not result.subgroups
