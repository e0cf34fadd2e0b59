"""Where a table is read leniently, no other column is scored than the one meant, and no patient is lost."""

import pandas as pd
import pytest

import cohortgate
from cohortgate import InputError
from cohortgate.formats.tables.label_lists import CORRECTION

CASES = [f"film{number}" for number in range(36)]
PATIENTS = [f"p{number // 3}" for number in range(36)]
LISTS = ["Edema|Mass", "Mass|Edema", "Mass", "No Finding"] * 9
REORDERED = ["|".join(cell.split("|")[::-1]) for cell in LISTS]


def table(**columns):
    return pd.DataFrame({"case": CASES, **columns})


LABELS, SCORES = table(edema=[0, 1] * 18), table(edema=[0.2, 0.7, 0.6, 0.9] * 9)


@pytest.mark.parametrize("task", ["classification", "table"])
def test_the_references_patient_goes_before_a_guess(task):
    reference = (LABELS if task == "classification" else table()).assign(patient=PATIENTS)
    result = cohortgate.score(task, reference, SCORES, table(pid=["x", "y"] * 18))
    assert result.summary.patients == 12
    assert not any("names the patients" in note for note in result.notes)


def test_patients_that_columns_names_are_never_lost():
    with pytest.raises(InputError, match="no task looks for a column called 'patinet'"):
        cohortgate.score("classification", LABELS, SCORES, table(who=PATIENTS), columns={"patinet": "who"})
    with pytest.raises(InputError, match="patients are not read from the table"):
        cohortgate.score("findings", LABELS, LABELS.assign(who=PATIENTS), columns={"patient": "who"})


def test_the_patients_of_judged_documents_are_not_the_queries():
    judged = pd.concat([table(document=name, relevance=1, patient_id=name) for name in "ab"])
    result = cohortgate.score("retrieval", judged, table(document="a", score=1))
    assert (result.summary.patients, result.summary.corrections) == (36, [])
    judged = table(document="a", relevance=1, patient=PATIENTS)
    result = cohortgate.score("retrieval", judged, table(document="a", score=1))
    assert (result.summary.patients, len(result.summary.corrections)) == (12, 1)


@pytest.mark.parametrize("copied", [["site"], ["site", "grade"]])
def test_a_copied_column_is_not_scored_in_place_of_the_models_classes(copied):
    reference = table(grade=["low", "high"] * 18, site=["A", "B", "C"] * 12)
    prediction = reference[["case", *copied]].assign(predicted=["low", "high", "high", "high"] * 9)
    with pytest.raises(InputError, match="'predicted' holds the classes of the reference's 'grade'") as error:
        cohortgate.score("classification", reference, prediction)
    result = cohortgate.score("classification", reference, prediction, **error.value.mend)
    assert result.metrics["sensitivity/low"].value == 0.5


def test_a_column_copied_among_decisions_gets_a_note():
    male = [0, 0, 1, 1] * 9
    result = cohortgate.score("classification", LABELS.assign(male=male), table(edema=male, male=male))
    assert "equals the reference in every case for male." in result.notes[0]


def test_a_column_left_out_is_named_and_changes_no_fingerprint():
    reference, cohort = LABELS.assign(mass=[*"01" * 17, "0", "1?"]), table(site="A")
    result = cohortgate.score("classification", reference, SCORES, cohort)
    assert "Only the reference has mass, which are not scored." in result.notes
    chosen = cohortgate.score("classification", reference, SCORES, cohort, findings=["edema"])
    assert result.fingerprints.cohort == chosen.fingerprints.cohort


def test_a_class_that_the_cohort_table_has_stays_an_axis():
    assert "edema" in cohortgate.score("classification", LABELS, LABELS, LABELS, classes=["0", "1"]).subgroups


@pytest.mark.parametrize("heading", ["label", "prediction"])
def test_lists_are_read_beside_other_bars_and_under_a_generic_heading(heading):
    reference = table(label=LISTS, **({"about": "PA|AP"} if heading == "label" else {}))
    result = cohortgate.score("classification", reference, table(**{heading: REORDERED}))
    assert result.metrics["sensitivity/edema"].value == result.metrics["sensitivity/macro"].value == 1


def test_findings_reads_a_chosen_list_and_remarks_on_one_among_others():
    sides = table(label=LISTS, site="A"), table(label=REORDERED, site="A")
    assert cohortgate.score("findings", *sides, findings=["label"]).metrics["f1"].value == 1
    assert "score it alone" in cohortgate.score("findings", *sides).notes[0]


@pytest.mark.parametrize(("task", "metric"), [("findings", "f1"), ("classification", "sensitivity/macro")])
def test_readers_lists_agree_in_any_order(task, metric):
    readers = {"a": table(label=LISTS, mrn=PATIENTS), "b": table(label=REORDERED, mrn=PATIENTS)}
    result = cohortgate.compare_readers(task, readers).pooled.reader
    assert result.metrics[metric].value == 1
    assert CORRECTION in result.summary.corrections
    assert len(result.summary.corrections) == 2
