import csv
from pathlib import Path

import pytest

import cohortgate
from cohortgate import InputError
from cohortgate.review.marks import marks_path
from tests.results.study import contents
from tests.review.scenes import CASES, NEW, listed, opened, score

pytestmark = pytest.mark.usefixtures("tables")
FILE = Path("verdict.marks.csv")


def rows():
    with FILE.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    "comment",
    ["=SUM(A1)", "'=quoted", "- a, b; c", "@x", "-5", 'two\n"lines"', "NA", "#N/A", "1,50", "œdème שלום"],
)
def test_a_comment_comes_back_as_typed_and_is_no_formula(comment):
    opened("verdict").mark({"case": "c2"}, {"comment": comment})
    opened("verdict").mark({"case": "c5"}, {"mark": "unclear"})
    assert opened("verdict").case({"case": "c2"})["comment"] == comment
    assert comment == "-5" or not rows()[0]["comment"].startswith(tuple("=+-@"))


def test_marks_change_no_result_and_outlive_a_new_one():
    before = [contents(Path(name)) for name in ("old", "new", "verdict")]
    for case in ("007", "c2"):
        opened("verdict").mark({"case": case}, {"mark": "model wrong"})
    assert [contents(Path(name)) for name in ("old", "new", "verdict")] == before
    score("new", [0.1, *NEW[1:]])
    cohortgate.compare("old", "new").save("verdict")
    review = opened("verdict")
    review.mark({"case": "007"}, {"comment": "still?"})
    marked = review.page({"mark": "model wrong"})["rows"]
    assert [(row["case"], row["outdated"]) for row in marked] == [("007", True), ("c2", False)]
    review.mark({"case": "007"}, {"mark": "model wrong"})
    assert not review.case({"case": "007"})["outdated"]


def test_a_spreadsheets_edits_are_read_and_kept():
    review = opened("verdict")
    review.mark({"case": "007"}, {"mark": "unclear"})
    key = rows()[0]["key"]
    edited = (
        f"Case;Mark;comment;key;Second opinion\r\n7;Reference Wrong;œdème;{key};agreed\r\ngone;unclear;;;\r\n"
    )
    FILE.write_bytes(edited.encode("cp1252"))
    assert listed(review, mark="reference wrong") == ["007"]
    review.mark({"case": "c2"}, {"mark": "unclear"})
    assert [(row["Case"], row["comment"], row["Second opinion"]) for row in rows()] == [
        ("007", "œdème", "agreed"),
        ("gone", "", ""),
        ("c2", "", ""),
    ]


def test_removing_the_last_mark_leaves_a_file_that_opens():
    for mark in ("unclear", ""):
        opened("verdict").mark({"case": "c2"}, {"mark": mark})
    assert rows() == []
    assert len(listed(opened("verdict"), mark="none")) == len(CASES)


@pytest.mark.parametrize("text", ["case,mark\nc2,maybe\n", "case,mark\nc2,unclear\nc2,\n", "my,notes\n1,2\n"])
def test_a_file_that_cannot_be_read_is_not_overwritten(text):
    review = opened("verdict")
    FILE.write_text(text)
    with pytest.raises(InputError, match=r"verdict\.marks\.csv"):
        review.mark({"case": "c5"}, {"mark": "unclear"})
    assert FILE.read_text() == text


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("data/runs/main/comparison", "reviews/main-comparison"),
        ("data/runs/main/results/candidate", "reviews/main-results-candidate"),
        ("own/new", "reviews/own-new"),
        ("results/new", "results/new"),
    ],
)
def test_marks_stay_out_of_dvcs_outputs(folder, expected):
    Path("dvc.yaml").write_text("stages: {}\n")
    Path("dvc.lock").write_text("stages:\n  mine:\n    outs:\n      - path: own\n")
    assert marks_path(Path(folder)) == Path(f"{expected}.marks.csv").resolve()
