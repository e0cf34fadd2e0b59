"""Files that are misread easily, and the notes on results that are probably a mistake."""

import numpy as np
import pandas as pd
import pytest

import cohortgate
from cohortgate import InputError
from cohortgate.execution.executor import Executor
from cohortgate.results.scoring import measure_task
from cohortgate.tasks.classification.task import TASK

NAMES = ["edema", "mass", "nodule"]
DOUBTS = ("swapped", "reversed", "wrong cases", "than chance", "percentages", "equals the", "of its own")


def study(cases=300, seed=0, signal=2.0):
    random = np.random.default_rng(seed)
    labels = pd.DataFrame(random.random((cases, 3)) < 0.3, columns=NAMES).astype(int)
    scores = 1 / (1 + np.exp(1 - signal * labels - random.normal(size=labels.shape)))
    return (own.set_axis(pd.Index(range(1, cases + 1), name="case")) for own in (labels, scores))


def doubts(labels, scores, cohort=None, **options):
    notes = measure_task(TASK, labels, scores, cohort, options, Executor())[0].notes
    return [note for note in notes if any(words in note for words in DOUBTS)]


@pytest.mark.parametrize(
    ("mistake", "options", "expected"),
    [
        (
            lambda s: s.set_axis(["mass", "edema", "nodule"], axis=1),
            {},
            "'edema' fits the prediction's 'mass'",
        ),
        (lambda s: s.assign(mass=1 - s["mass"]), {}, "far worse than chance for mass"),
        (lambda s: s.apply(np.roll, shift=-1), {}, "the ids one row further down"),
        (lambda s: s.set_axis(s.index[::-1]), {}, "the order of the reference's rows"),
        (lambda s: s.loc[sorted(s.index, key=str)].set_axis(s.index), {}, "the ids as text"),
        (lambda s: s.sample(frac=1, random_state=0).set_axis(s.index), {}, "no better than chance"),
        (lambda s: s * 100, {"threshold": 0.5}, "look like percentages"),
    ],
)
def test_each_mistake_gets_one_note_that_names_it(mistake, options, expected):
    labels, scores = study()
    (note,) = doubts(labels, mistake(scores), **options)
    assert expected in note


def test_a_copied_column_is_named():
    labels, scores = study()
    (note,) = doubts(labels, scores.assign(mass=labels["mass"]))
    assert "in every case for mass." in note


def test_shifted_class_numbers_are_named():
    classes = pd.DataFrame({"case": range(60), "grade": [0, 1, 2] * 20})
    (note,) = doubts(classes, classes.assign(grade=(classes["grade"] + 1) % 3))
    assert "'0' fits the prediction's '1' (AUROC 1.00" in note


def test_sound_studies_raise_no_alarm():
    scenes = [
        study(cases, seed, signal) for cases in (10, 40, 300) for signal in (0.7, 2) for seed in range(15)
    ]
    assert [note for labels, scores in scenes for note in doubts(labels, scores)] == []


@pytest.mark.realdata
@pytest.mark.parametrize("model", ["zech_pretrained", "test1"])
def test_nihs_models_raise_no_alarm_until_two_related_findings_are_swapped(real_data, model):
    labels, scores = (pd.read_csv(real_data / f"classification/nih/{n}.csv.gz") for n in ("labels", model))
    assert doubts(labels, scores) == []
    (note,) = doubts(labels, scores.rename(columns={"Edema": "Effusion", "Effusion": "Edema"}))
    assert "'edema' fits the prediction's 'effusion'" in note


def test_a_probability_just_past_one_is_one():
    labels = pd.DataFrame({"case": range(4), "kind": ["a", "b", "a", "b"]})
    exact = pd.DataFrame({"case": range(4), "a": [1.0, 0.4, 0.3, 0.1], "b": [0.0, 0.6, 0.7, 0.9]})
    found, expected = (
        cohortgate.score("classification", labels, own)
        for own in (exact.replace({"a": {1.0: 1.0000001}}), exact)
    )
    assert (found.fingerprints, found.metrics) == (expected.fingerprints, expected.metrics)
    assert "brier/a" in found.metrics


LISTS = pd.DataFrame({"case": range(4), "Finding Labels": ["Edema|Mass", "Mass", "No Finding", "Edema"]})
WIDE = pd.DataFrame({"case": range(4), "edema": [1, 0, 0, 1], "mass": [1, 1, 0, 0]})


@pytest.mark.parametrize("options", [{}, {"findings": ["Finding Labels"]}, {"findings": ["edema", "mass"]}])
def test_a_list_of_findings_equals_a_column_for_each(options):
    singles = LISTS.assign(**{"Finding Labels": ["Edema", "Mass", "No Finding", "Edema"]})
    expected = cohortgate.score("classification", WIDE, WIDE.assign(mass=[0, 1, 0, 0]))
    found = cohortgate.score("classification", LISTS, singles, **options)
    assert (found.fingerprints, found.metrics) == (expected.fingerprints, expected.metrics)
    assert cohortgate.score("findings", LISTS, singles, **options).metrics["recall"].value == 3 / 4


def test_a_list_of_findings_is_the_reference_of_scores():
    result = cohortgate.score(
        "classification", LISTS.assign(age=[50, 60, 70, 80]), WIDE.replace(1, 0.9).assign(case=range(4))
    )
    assert result.metrics["auroc/macro"].value == 1
    assert result.summary.options["findings"] == ["edema", "mass"]


def test_a_finding_that_is_listed_and_has_a_column_too_is_refused():
    both = LISTS.assign(mass=0)
    with pytest.raises(InputError, match="mass is in 'Finding Labels' and has a column of its own"):
        cohortgate.score("classification", both, both)
    assert cohortgate.score("classification", both, both, findings="mass").summary.corrections == []


def test_a_table_that_is_reference_and_cohort_is_sliced_by_what_describes_the_cases():
    labels, scores = study(40)
    whole = labels.assign(sex=["F", "M"] * 20, smoker=[0, 0, 1, 1] * 10)
    result = cohortgate.score("classification", whole, scores.assign(path="scans/a.png"), whole)
    assert (sorted(result.subgroups), result.summary.options["findings"]) == (["sex", "smoker"], NAMES)
    assert "Only the reference has smoker, which are not scored." in result.notes
