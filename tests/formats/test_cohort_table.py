import pandas as pd
import pytest

from cohortgate import InputError
from cohortgate.core.options import Options
from cohortgate.formats.tables.cohort_table import read_cohort


def read(options=None, **columns):
    table = pd.DataFrame(columns)
    if "case" not in table:
        table["case"] = table.index.astype(str)
    return read_cohort(table, Options(**options or {}))


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["EU", "", None, "NA"], ["EU", "unknown", "unknown", "NA"]),
        (["1,50", "2,0", "NA", "n.a."], ["1.5", "2", "unknown", "unknown"]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["01", "1"], ["01", "1"]),
        (["n.a.", ""], ["n.a.", "unknown"]),
    ],
)
def test_cells_become_levels(cells, levels):
    assert read(x=cells).table["x"].tolist() == levels


def test_a_bin_includes_its_lower_edge():
    cohort = read({"bins": {"Age": [0, 60.5]}}, age=[-1, 0, 60.4, 60.5, None])
    assert cohort.table["age"].tolist() == ["<0", "0-60.5", "0-60.5", ">=60.5", "unknown"]


@pytest.mark.parametrize(
    ("prefix", "distinct", "rows", "sliced"),
    [
        ("", 12, 200, True),
        ("", 13, 200, False),
        ("s", 50, 200, True),
        ("s", 51, 200, False),
        ("s", 20, 30, False),
    ],
)
def test_many_values_are_sliced_only_on_request(prefix, distinct, rows, sliced):
    cells = [f"{prefix}{row % distinct}" for row in range(rows)]
    cohort = read(x=cells)
    assert (cohort.axes, len(cohort.notes)) == ((["x"], 0) if sliced else ([], 1))
    assert read({"bins": {"x": "each"}}, x=cells).table["x"].tolist() == cells


def test_other_splits_have_no_say_in_how_one_is_sliced():
    cohort = read({"split": "test"}, split=["test"] * 2 + ["train"] * 20, scanner=range(22))
    assert cohort.table["scanner"].tolist()[:2] == ["0", "1"]


def test_integer_ids_join_a_patients_spellings():
    assert read({"ids": "integer"}, patient=["007", "7", "P07"]).patients == ["7", "7", "P07"]


@pytest.mark.parametrize(
    ("columns", "note"),
    [
        ({"Subject": ["a", "a"]}, "rename it `patient`"),
        ({"sex": ["F", "f"]}, "'F', 'f' of 'sex' differ only in letter case"),
        ({"patient": ["p07", "P7"]}, "separate patients: 'P7' and 'p07'"),
    ],
)
def test_likely_slips_are_noted(columns, note):
    (found,) = read(**columns).notes
    assert note in found


@pytest.mark.parametrize(
    ("options", "columns", "message"),
    [
        ({}, {"case": ["a", "a"]}, "more than once: a"),
        ({"ids": "integer"}, {"case": ["07", "7"]}, "more than once: 7"),
        ({"ids": "integer"}, {"case": ["1e3"]}, "not integers: 1e3"),
        ({}, {"case": ["a", ""], "x": [1, 2]}, "`case` is blank"),
        ({}, {"patient": ["a", None]}, "`patient` is blank"),
        ({}, {"All": ["a"]}, "Rename that column"),
        ({"bins": {"ages": [40]}}, {"age": [1]}, "Did you mean 'age'"),
        ({"bins": {"age": [40]}}, {"age": ["90+"]}, "not a number"),
    ],
)
def test_bad_tables_are_refused(options, columns, message):
    with pytest.raises(InputError, match=message):
        read(options, **columns)
