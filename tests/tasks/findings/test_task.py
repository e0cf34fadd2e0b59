from io import StringIO

import pandas as pd
import pytest

import cohortgate
from cohortgate import InputError, Result
from cohortgate.results.registry import load_task
from tests.tasks.findings.scenes import by_hand, random_cases, write_manifest


def table(text):
    return pd.read_csv(StringIO(text.replace(" ", "\n")), dtype=str, keep_default_na=False)


def score(reference, prediction=None, **options):
    sides = (table(side) if isinstance(side, str) else side for side in (reference, prediction))
    return cohortgate.score("findings", *sides, **options)


def fractions(estimates):
    return {name: (found.value, found.denominator) for name, found in estimates.items()}


def expected_fractions(hits, extra, missed):
    pairs = {
        "precision": (hits, hits + extra),
        "recall": (hits, hits + missed),
        "f1": (2 * hits, 2 * hits + extra + missed),
    }
    return {name: (pytest.approx(top / bottom), bottom) for name, (top, bottom) in pairs.items()}


def wide(cases, side):
    return pd.DataFrame([{"study": case} | sides[side] for case, sides in cases.items()])


def long(cases, side):
    rows = [(case, *label) for case, sides in cases.items() for label in sides[side].items() or [("", "")]]
    return pd.DataFrame(rows, columns=["case", "name", "status"])


@pytest.mark.parametrize("seed", range(3))
def test_figures_match_sets_worked_out_apart(seed, tmp_path):
    cases = random_cases(seed)
    result = score(write_manifest(tmp_path, cases))
    exact = sum(expected == actual for expected, actual, _ in cases.values())
    assert fractions(result.metrics) == expected_fractions(*by_hand(cases)) | {
        "exact_match_rate": (pytest.approx(exact / 30), 30)
    }
    assert len(result.subgroups["finding"]) == 4
    for finding, found in result.subgroups["finding"].items():
        counts = by_hand(cases, lambda _, name, finding=finding: name == finding)
        assert fractions(found) == expected_fractions(*counts)
    left = expected_fractions(*by_hand(cases, lambda case, _: cases[case][2] == "left"))
    assert fractions(result.subgroups["subgroup"]["left"])["f1"] == left["f1"]


def test_every_form_of_the_same_labels_gives_one_result(tmp_path):
    cases = random_cases(0)
    manifest = write_manifest(tmp_path, cases)
    groups = pd.DataFrame({"case": list(cases), "subgroup": [sides[2] for sides in cases.values()]})
    results = [
        score(manifest),
        score(manifest, wide(cases, 1)),
        score(wide(cases, 0), long(cases, 1)[::-1], cohort=groups),
        score(long(cases, 0).merge(groups), wide(cases, 1)),
    ]
    assert len({result.digest for result in results}) == 1


def test_a_wide_table_by_hand():
    result = score("case,mass,edema a,1,0 b,,1 c,NA,none", "id,Edema,mass c,None, b,0,1.0 a,0.0,True")
    assert fractions(result.metrics) == expected_fractions(3, 2, 1) | {
        "exact_match_rate": (pytest.approx(2 / 3), 3)
    }
    assert result.files["disagreements.csv"] == b"case,finding,reference,prediction\nb,edema,1,0\nb,mass,,1\n"


@pytest.mark.parametrize(
    ("plain", "saved"),
    [
        ("1", "1.000e+00"),
        ("1", "1,0"),
        ("0", "-0.0"),
        ("10", "10.0"),
        ("-1", "\u22121"),
        ("2.5", "\uff12.50"),
    ],
)
def test_a_number_is_one_status_however_it_is_saved(plain, saved):
    sides = (pd.DataFrame({"case": ["a"], "grade": [status]}) for status in (plain, saved))
    assert score(*sides).metrics["recall"].value == 1


def test_words_that_only_one_side_uses_are_noted():
    notes = score("case,mass a,no b,yes", "case,mass a,no b,yes.").notes
    assert notes[0].endswith("match nothing: 'yes.'.")
    assert notes[1].endswith("never predicted: 'yes'.")


def test_findings_selects_among_differing_columns():
    sides = "case,mass,edema a,1,0", "case,mass,hernia a,1,1"
    with pytest.raises(InputError, match=r"Only the reference has edema\. Only the prediction has hernia"):
        score(*sides)
    chosen = score(*sides, findings="Mass")
    assert (chosen.metrics["f1"].value, list(chosen.subgroups["finding"])) == (1, ["mass"])
    with pytest.raises(InputError, match="define their metrics differently"):
        cohortgate.compare(chosen, score(sides[0], sides[0]))


def test_patients_splits_and_models_are_not_findings():
    reference = "case,patient,split,mass a,p,test,1 b,p,test,1 c,q,train,1"
    result = score(reference, "model,id,patient,mass v1,a,p,1 v1,b,p, v2,a,p,", split="test", model="v1")
    assert (result.metrics["recall"].value, result.summary.patients) == (0.5, 1)


def test_a_cohort_without_labels_is_undefined_and_survives_saving(tmp_path):
    score("case,mass a, b,", "case,mass a, b,").save(tmp_path / "empty")
    assert [found.value for found in Result.load(tmp_path / "empty").metrics.values()] == [None] * 3 + [1]
    rules = {"never_worse": ["exact_match_rate"]}
    assert (
        cohortgate.compare(tmp_path / "empty", score("case,mass a, b,", "case,mass a,1 b,"), rules).verdict
        == "fail"
    )


def test_a_finding_that_only_the_candidate_names_counts(tmp_path):
    reference = "case,name,status a,mass,yes b,mass,yes"
    candidate = score(reference, reference + " a,hernia,yes")
    candidate.save(tmp_path / "new")
    assert candidate.notes[0].endswith("count as false positives: 'hernia'.")
    checks = cohortgate.compare(
        score(reference, reference), tmp_path / "new", {"never_worse": "precision"}
    ).checks
    assert checks[0].difference == pytest.approx(-1 / 3)


def test_one_changed_label_changes_the_cohort():
    with pytest.raises(InputError, match="whose reference differs: b"):
        cohortgate.compare(*(score(f"case,mass a,1 b,{label}", "case,mass a,1 b,1") for label in "01"))


def test_an_absent_report_is_an_error_unless_it_is_said_to_be_empty(tmp_path):
    manifest = write_manifest(tmp_path, dict.fromkeys("ab", ({"acl": "torn"}, {"acl": "torn"})))
    linked_files = load_task("findings").linked_files
    assert linked_files(manifest) == [tmp_path / "reports/0.json", tmp_path / "reports/1.json"]
    (tmp_path / "reports/1.json").unlink()
    with pytest.raises(InputError, match=r"1.json \(case 'b'\).*missing=empty"):
        score(manifest)
    result = score(manifest, missing="empty")
    assert (result.cases.missing, result.metrics["recall"].value, len(linked_files(manifest))) == (1, 0.5, 1)


def test_a_manifest_is_no_prediction_and_has_no_models(tmp_path):
    manifest = write_manifest(tmp_path, {"a": ({"a b": "1", "a  b": "1"}, {})})
    with pytest.raises(InputError, match="needs a label table as the prediction"):
        score(manifest, manifest)
    with pytest.raises(InputError, match="model= chooses rows"):
        score(manifest, model="v1")
    with pytest.raises(InputError, match="cannot tell apart"):
        score(manifest, "case,mass a,1")


MANY = "case,mass " + " ".join(f"c{number},0.{number}1" for number in range(30))


@pytest.mark.parametrize(
    ("reference", "prediction", "options", "message"),
    [
        ("case,mass a,1", None, {}, "needs a label table"),
        ("case,mass a,1 b,1", "case,name,status a,mass,1", {}, "no prediction for 1 case: b"),
        ("case,mass a,1 a,0", "case,mass a,1", {}, "more than once: a"),
        ("case,name,status a,mass,1 a,MASS,1", "case,mass a,1", {}, "row 2: case 'a' has 'mass' twice"),
        ("case,name,status a,,1", "case,mass a,1", {}, "no `name`"),
        ("case,name,status ,mass,1", "case,mass a,1", {}, "`case` is blank"),
        ("case,finding,status a,mass,1", "case,finding,status a,mass,1", {}, "not a label table"),
        ("case,name,status a,edema,1", "case,mass a,1", {}, "Only the reference has edema"),
        ("case,patient,name,status a,p,x,1 a,q,y,1", "case,x a,1", {}, "the patient 'q', but 'p'"),
        ("case,mass a,1 b,0", "case,mass a,yes b,no", {}, "none in common"),
        ("case,mass a,#REF!", "case,mass a,1", {}, "row 1: 'mass' holds the spreadsheet error #REF!"),
        (MANY, MANY, {}, "30 different values"),
        ("case,mass a,1", "case,mass a,1", {"findings": ["mas"]}, "Did you mean 'mass'"),
        ("case,mass a,1", "case,edema a,1", {"findings": ["mass"]}, "the prediction lacks"),
        ("case,mass a,1", "case,model,mass a,v1,1 a,v2,1", {}, "several models: v1, v2"),
        ("case,mass a,1", "case,mass a,1", {"bins": {"age": [40]}}, "no cohort table was given"),
        ("case,site,x a,A,1", "case,site,x a,A,1", {"cohort": table("case,site a,A")}, "also be scored"),
    ],
)
def test_bad_input(reference, prediction, options, message):
    with pytest.raises(InputError, match=message):
        score(reference, prediction, **options)


@pytest.mark.parametrize(
    "columns", [{"study": ["s1", "s2"], "name": ["a", "b"], "status": 1}, {"study_id": [1, 2], "mass": 1}]
)
def test_a_patient_is_not_taken_for_the_case(columns):
    table = pd.DataFrame({"subject_id": ["p1", "p2"], **columns})
    with pytest.raises(InputError, match="looks like the patient"):
        cohortgate.score("findings", table, table)


def test_a_patients_id_is_neither_a_finding_nor_a_metric():
    table = pd.DataFrame({"case": ["a", "b"], "patient_id": [7, 7], "mass": [1, 1]})
    result = cohortgate.score("findings", table, table.assign(mass=[1, 0]))
    assert result.metrics["recall"].value == 0.5
    assert result.summary.patients == 1
    assert list(cohortgate.score("table", table[["case"]], table).metrics) == ["mass"]


def test_a_finding_that_always_matches_is_noted():
    notes = score("case,sex,mass a,f,1 b,m,1", "case,sex,mass a,f,0 b,m,1").notes
    assert any("match in every case: sex." in note for note in notes)
