import itertools
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from cohortgate import InputError
from cohortgate.plugin import Cohort, check_task
from cohortgate.results.registry import NAMES
from tests.compatibility.studies import COHORT, OPTIONS, STUDIES
from tests.results.errors_task import CASES, FOUND, TRUTH, measure, read, task, without

WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False, sep=";"),
    "tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": pd.DataFrame.to_parquet,
}


def by_position(request):
    paired = pd.DataFrame({"case": CASES, "mm": list(read(request.prediction).values())})
    return measure(replace(request, prediction=paired))


@pytest.mark.filterwarnings("ignore:The prediction's row order is not checked.*trace of")
@pytest.mark.parametrize("name", NAMES)
def test_the_built_in_tasks_pass(name, tmp_path):
    cohort = None if name == "table" else COHORT
    assert check_task(name, *STUDIES[name](tmp_path), cohort, **OPTIONS.get(name, {})).cases.scored == 24


def test_a_faulty_measurement_is_refused():
    with pytest.raises(InputError, match="skipped 2 cases"):
        check_task(task(rows=without()), TRUTH, FOUND)


def test_a_task_that_could_not_be_installed_is_refused():
    with pytest.raises(InputError, match="cannot be used: a name starts with a letter"):
        check_task(replace(task(), name="My task"), TRUTH, FOUND)


def test_a_second_run_must_agree():
    runs = itertools.count(1)
    drifting = task(rows=lambda rows: rows.assign(denominator=next(runs)))
    with pytest.raises(InputError, match="second run changed error, within"):
        check_task(drifting, TRUTH, FOUND)


@pytest.mark.parametrize("kind", [None, *WRITERS])
def test_rows_that_are_paired_by_position_are_found(kind, tmp_path):
    prediction = FOUND
    if kind:
        WRITERS[kind](FOUND, prediction := tmp_path / f"found.{kind}")
    assert check_task(task(), TRUTH, prediction).metrics["error"].value == 3.5
    with pytest.raises(InputError, match=r"1 fault.*\n.*order of the prediction's rows changed"):
        check_task(replace(task(), measure=by_position), TRUTH, prediction)


def test_the_lines_of_a_file_are_reordered_and_a_crash_is_a_fault(tmp_path):
    def trusting(request):
        found = pd.read_json(request.prediction, lines=True)
        assert found["case"].is_monotonic_increasing
        return measure(replace(request, prediction=found))

    FOUND.to_json(tmp_path / "found.jsonl", orient="records", lines=True)
    with pytest.raises(InputError, match="prediction's rows raised AssertionError"):
        check_task(replace(task(), measure=trusting), TRUTH, tmp_path / "found.jsonl")


def test_a_cohort_in_the_order_of_a_file_is_found():
    def unsorted(request):
        return replace(measure(request), cohort=Cohort.of(read(request.reference), "the truth"))

    with pytest.raises(InputError, match=r"reference's rows changed .*the cohort fingerprint"):
        check_task(replace(task(), measure=unsorted), TRUTH, FOUND)


def test_a_table_that_needs_its_folder_gets_a_warning(tmp_path):
    def beside(request):
        return measure(replace(request, reference=Path(request.prediction).with_name("truth.csv")))

    TRUTH.to_csv(tmp_path / "truth.csv", index=False)
    FOUND.to_csv(tmp_path / "found.csv", index=False)
    with pytest.warns(UserWarning, match="prediction's row order is not checked"):
        check_task(replace(task(), measure=beside), TRUTH, tmp_path / "found.csv")
