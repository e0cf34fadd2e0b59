"""Tables as their writers head them: `columns`, the patients, compression, and the command in an error."""

import gzip
import json
import shlex
from typing import Annotated

import pandas as pd
import pytest
from openpyxl import Workbook

import cohortgate
from cohortgate import InputError, plugin
from cohortgate.core.errors import as_typed
from cohortgate.execution.executor import Executor
from cohortgate.formats.documents import read_jsonl
from cohortgate.pipeline.runs.overrides import parse_assignments
from cohortgate.results.scoring import score_task

CASES = [f"film{number}" for number in range(12)]
PATIENTS = [f"p{number // 3}" for number in range(12)]
LABELS = pd.DataFrame({"case": CASES, "patient": PATIENTS, "edema": [0, 1] * 6})
SCORES = pd.DataFrame({"case": CASES, "edema": [0.2, 0.7, 0.6, 0.9] * 3})


def offered(error):
    """Return the words of the command that an error ends with."""
    return shlex.split(error.rpartition("Try this command:")[2])[1:]


@pytest.mark.parametrize("task", ["classification", "findings", "table"])
def test_other_headings_give_the_result_of_ours(task):
    prediction = LABELS.drop(columns="patient") if task == "findings" else SCORES
    reference = LABELS.drop(columns="edema") if task == "table" else LABELS
    theirs = cohortgate.score(
        task,
        reference.rename(columns={"case": "Film", "patient": "Who"}).iloc[:, ::-1],
        prediction.rename(columns={"case": "file"}).iloc[:, ::-1],
        columns={"case": ["film", "File"], "patient": "who"},
    )
    ours = cohortgate.score(task, reference, prediction)
    assert (theirs.fingerprints, theirs.metrics) == (ours.fingerprints, ours.metrics)
    assert theirs.summary.patients == 4


def test_a_heading_that_no_table_has_is_refused():
    with pytest.raises(InputError, match=r"is the column 'persn', but no table.*Did you mean 'person'"):
        cohortgate.score(
            "table",
            pd.DataFrame({"case": CASES, "person": PATIENTS}),
            SCORES,
            columns={"patient": "persn"},
        )


def plugged_in(options):
    def read(source, _):
        table = plugin.read_table(source, required=["case", "edema"])
        return zip(table.filled("case"), table.numbers("edema").tolist(), strict=True)

    metrics = {"error": plugin.Metric(direction="lower", headline=True)}
    by_case = plugin.ByCase(read=read, score=lambda a, b, _: {"error": abs(a - b)}, metrics=metrics)
    return plugin.Task("own", 1, options, by_case)


def test_a_plug_in_takes_columns_without_knowing_of_it():
    sides = (own.rename(columns={"case": "film"}) for own in (LABELS, SCORES))
    result = score_task(plugged_in(plugin.Options), *sides, None, {"columns": {"case": "film"}}, Executor())
    assert result.metrics["error"].value == pytest.approx(0.3)


@pytest.mark.parametrize("name", ["columns", "statistics"])
def test_a_plug_ins_own_option_of_a_shared_name_stays_its_own(name):
    fields = {"__annotations__": {name: Annotated[str, plugin.Role.DEFINITION]}, name: "all"}
    task = plugged_in(type("Own", (plugin.Options,), fields))
    first, second = (score_task(task, LABELS, SCORES, None, {name: own}, Executor()) for own in "ab")
    assert first.fingerprints.definition != second.fingerprints.definition


@pytest.mark.parametrize("heading", ["patient_id", "Patient ID", "SubjectID", "MRN"])
def test_a_patient_id_names_the_patients(heading):
    theirs = LABELS.rename(columns={"patient": heading})
    expected = cohortgate.score("classification", LABELS, SCORES)
    for reference, cohort in ((theirs, None), (LABELS[["case", "edema"]], theirs.drop(columns="edema"))):
        result = cohortgate.score("classification", reference, SCORES, cohort)
        assert (result.fingerprints, result.metrics) == (expected.fingerprints, expected.metrics)
        assert f"The column {heading!r} names the patients." in result.notes


def test_patients_that_only_the_prediction_names_get_a_note():
    result = cohortgate.score("classification", LABELS[["case", "edema"]], SCORES.assign(patient=PATIENTS))
    assert any("the prediction's 'patient' suggests that some" in note for note in result.notes)


def test_two_columns_that_could_name_the_patients_are_refused():
    cohort = pd.DataFrame({"case": CASES, "patient_id": PATIENTS, "mrn": PATIENTS})
    with pytest.raises(InputError, match="each of 'patient_id', 'mrn' could name the patients"):
        cohortgate.score("table", cohort, SCORES)


@pytest.mark.parametrize("mark", ["#N/A", "#REF!", "NA"])
def test_a_mark_in_place_of_a_patient_is_refused_with_its_rows(mark, tmp_path):
    book = Workbook()
    for row in [("case", "patient"), *zip(CASES, [*PATIENTS[:6], *[mark] * 6], strict=True)]:
        book.active.append(row)
    book.save(tmp_path / "cohort.xlsx")
    with pytest.raises(InputError, match=rf"row 8 \(also at 9, 10, 11, 12, 13\): `patient` holds .*{mark}"):
        cohortgate.score("table", tmp_path / "cohort.xlsx", SCORES)


def test_row_names_from_r_are_the_cases(tmp_path):
    rows = [f'"{case}",{score}' for case, score in SCORES.to_numpy()]
    (tmp_path / "r.csv").write_text("\n".join(['"","edema"', *rows]))
    for task, reference in (("classification", LABELS), ("table", LABELS[["case"]])):
        found, expected = (cohortgate.score(task, reference, own) for own in (tmp_path / "r.csv", SCORES))
        assert found.fingerprints == expected.fingerprints


@pytest.mark.parametrize("task", ["classification", "table"])
def test_numeric_row_names_get_no_guess_at_another_column(task, tmp_path):
    labels = pd.DataFrame({"case": ["101", "205"], "edema": [1, 0], "mass": [0, 1]})
    reference = labels if task == "classification" else labels[["case"]]
    text = '"{}","edema","mass"\n"101",0.9,0.3\n"205",0.2,0.8\n'
    (path := tmp_path / "r.csv").write_text(text.format(""))
    with pytest.raises(InputError, match=r"skipped as row numbers.*write `case` as its heading") as caught:
        cohortgate.score(task, reference, path)
    assert not caught.value.mend
    path.write_text(text.format("case"))
    assert cohortgate.score(task, reference, path).cases.expected == 2


@pytest.mark.parametrize("written", ["1e+05", "100000.0"])
def test_an_id_written_as_a_float_is_matched_on_request(written):
    cohort, scores = pd.DataFrame({"case": ["100000"]}), pd.DataFrame({"case": [written], "dice": [0.5]})
    with pytest.raises(InputError, match="differ only in notation: if they are one case, pass ids=integer"):
        cohortgate.score("table", cohort, scores)
    assert cohortgate.score("table", cohort, scores, ids="integer").metrics["dice"].value == 0.5


def test_compressed_text_is_read_and_a_cut_one_refused(tmp_path):
    LABELS.to_csv(packed := tmp_path / "labels.csv.gz", index=False)
    found, expected = (cohortgate.score("classification", own, SCORES) for own in (packed, LABELS))
    assert found.fingerprints == expected.fingerprints
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(b'{"a": 1}\n') + gzip.compress(b'{"a": 2}\n'))
    assert list(read_jsonl(tmp_path / "a.jsonl.gz")) == [(1, {"a": 1}), (2, {"a": 2})]
    packed.write_bytes(packed.read_bytes()[:-12])
    with pytest.raises(InputError, match=r"labels\.csv\.gz: the gzip data is damaged"):
        plugin.read_table(packed)


def test_a_compressed_file_may_not_unpack_past_the_limit(tmp_path, monkeypatch):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"case\n" + b"a\n" * 5000))
    monkeypatch.setenv("COHORTGATE_MAX_FILE_BYTES", "1000")
    with pytest.raises(InputError, match="unpacks to at least 10,005 bytes"):
        plugin.read_table(tmp_path / "a.csv.gz")


def test_a_json_array_is_read_where_lines_are_wanted(tmp_path):
    (path := tmp_path / "a.jsonl").write_text(json.dumps([{"a": "]"}, {"a": [2]}], indent=1))
    assert list(read_jsonl(path)) == [(2, {"a": "]"}), (5, {"a": [2]})]


def test_a_row_after_zero_bytes_is_left_out_only_if_it_is_a_repeat(tmp_path):
    cohort, path = pd.DataFrame({"case": ["a", "b"]}), tmp_path / "scores.csv"
    path.write_bytes(b"case,dice\n" + b"\0" * 40 + b"b,0.5\na,0.7\nb,0.5\n")
    result = cohortgate.score("table", cohort, path)
    assert result.metrics["dice"].value == pytest.approx(0.6)
    assert "Left out 1 row that repeats another after a run of zero bytes." in result.notes
    path.write_bytes(b"case,dice\n" + b"\0" * 40 + b"b,0.1\na,0.7\nb,0.5\n")
    with pytest.raises(InputError, match="binary data"):
        cohortgate.score("table", cohort, path)


@pytest.mark.parametrize(
    "value", [{"case": ["Image Index", "007", "null", 'a "b"'], "left: lung": "é,1"}, [0.5, 2, True, None]]
)
def test_an_offered_option_reads_back_as_itself(value):
    assert parse_assignments([f"own={as_typed(value)}"]) == {"own": value}


def test_the_offered_command_mends_every_table_at_once(cli, tmp_path):
    cohort, scores = tmp_path / "my cohort.csv", tmp_path / "scores.csv"
    pd.DataFrame({"site": "A", "image_id": CASES}).to_csv(cohort, index=False)
    pd.DataFrame({"name": CASES, "dice": [None] + [0.5] * 11}).to_csv(scores, index=False)
    refused = cli("score", "table", cohort, scores, "--out", tmp_path / "out", "ranges={dice:[0,1]}")
    assert refused.code == 2
    assert "If the model failed there" in refused.err
    assert cli(*offered(refused.err)).code == 0
    assert cohortgate.Result.load(tmp_path / "out").declarations["dice"].range == (0, 1)


@pytest.mark.realdata
def test_nihs_labels_serve_as_reference_and_cohort(cli, real_data, tmp_path):
    labels, scores = (real_data / f"classification/nih/{name}.csv.gz" for name in ("labels", "retrain_25"))
    refused = cli("score", "classification", labels, scores, "--cohort", labels, "--out", tmp_path / "out")
    assert cli(*offered(refused.err)).code == 0
    result = cohortgate.Result.load(tmp_path / "out")
    assert (result.summary.patients, sorted(result.subgroups)) == (6187, ["sex", "view"])
    assert result.metrics["auroc/macro"].value == pytest.approx(0.8282, abs=5e-5)


@pytest.mark.realdata
def test_touchstones_files_are_scored_by_the_offered_command(cli, real_data, tmp_path):
    folder = real_data / "scores/touchstone"
    scores = folder / "models/UCTransNet/dsc.csv"
    refused = cli("score", "table", folder / "metaTotalSeg.csv", scores, "--out", tmp_path / "out")
    assert cli(*offered(refused.err)).code == 0
    lines = dict.fromkeys(scores.read_text().replace("\0", "").splitlines()[1:])
    expected = pd.Series([line.split(",")[1] for line in lines], dtype=float).mean()
    assert cohortgate.Result.load(tmp_path / "out").metrics["aorta"].value == pytest.approx(expected)
