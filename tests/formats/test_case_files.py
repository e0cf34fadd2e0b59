import sys

import pytest

from cohortgate import InputError
from cohortgate.formats.case_files import find_case_files, passed_over
from cohortgate.formats.storage.atomic import write_file

SUFFIXES = (".nii.gz", ".nii")


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flat = ["1.2.3.nii.gz", "B.NII", "._B.NII", "notes.txt", "c.nrrd"]
    nested = ["a/GT.nii", "a/a_seg.nii", "b/GT.nii", "b/a_seg.nii", "c/gt.nrrd", "readme"]
    for name in [*(f"flat/{name}" for name in flat), *(f"set [1]/{name}" for name in nested)]:
        write_file(tmp_path / name, "")


@pytest.mark.parametrize(
    ("source", "cases", "lost"),
    [
        ("flat", ["1.2.3", "B"], ["c"]),
        ("flat/1.2.3.nii.gz", ["1.2.3"], []),
        ("./flat/1.{case}.nii.gz", ["2.3"], []),
        ("set [1]/{case}/GT.nii", ["a", "b"], ["c"]),
        ("set [1]/{case}/{case}_seg.nii", ["a"], ["b", "c"]),
        ("set [1]/{case}/*_{class}.nii", ["a", "b"], ["c"]),
        ("set [1]/{case}/{class}*.nii", ["a", "b"], ["c"]),
        ("set [1]", ["a", "b"], ["c"]),
    ],
)
def test_cases_found_and_passed_over(source, cases, lost):
    found = find_case_files(source, SUFFIXES)
    assert [case for case, files in found if all(file.path.is_file() for file in files)] == cases
    assert passed_over(source, [".nrrd"]) == lost


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("nowhere", "does not exist"),
        ("~no-such-user/labels", "does not exist"),
        ("x" * 300, "cannot be read|does not exist"),
        ("flat/{case}.mha", "No file matches"),
        ("set [1]/c", r"give a pattern such as set \[1\]/c/\{case\}"),
    ],
)
def test_a_source_without_cases_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        find_case_files(source, SUFFIXES)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names themselves")
def test_a_name_in_another_encoding_is_refused(tmp_path):
    (tmp_path / "flat/m\udcfcller.nii").touch()
    with pytest.raises(InputError, match="not valid UTF-8"):
        find_case_files("flat", SUFFIXES)
