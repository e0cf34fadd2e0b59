import codecs

import pytest

from cohortgate.core.errors import InputError
from cohortgate.formats.text import decode, read_text

TEXT = "case,site\n007,Zürich €\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_every_encoding_and_line_end_gives_the_same_text(tmp_path, encoding, line_end):
    path = tmp_path / "cohort.csv"
    path.write_bytes(TEXT.replace("\n", line_end).encode(encoding))
    assert read_text(path) == TEXT


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("heading", ["BMI", "MZ", "ID3", "PAR1"])
def test_a_first_heading_is_not_taken_for_a_file_signature(heading, encoding):
    assert decode(f"{heading},{TEXT}".encode(encoding), source="cohort.csv") == f"{heading},{TEXT}"


def test_the_whole_file_decides_the_encoding():
    text = "a,b\n" * 500_000 + TEXT
    for encoding in ("utf-8", "cp1252"):
        assert decode(text.encode(encoding), source="cohort.csv") == text


@pytest.mark.parametrize(("data", "text"), [(b"", ""), (b"case\r\n\x1a", "case\n")])
def test_an_empty_file_and_the_end_mark_of_dos(data, text):
    assert decode(data, source="cohort.csv") == text


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "binary"),
        (b"case\na\x00b\n", "binary"),
        (b"case\na\x00b\n" + b"c\n" * 100, "line 2: binary"),
        ("site\n\u6771\u4eac\u3000\n".encode("cp932"), "line 2: not readable"),
        (codecs.BOM_UTF16_LE + b"a\x00b", "not readable"),
    ],
    ids=["image", "zero byte", "zero byte in a long file", "other code page", "truncated"],
)
def test_what_would_be_garbled_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        decode(data, source="cohort.csv")


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent", "no such file"), (".", "folder"), ("x" * 5000, "cannot be read"), ("a\0", "file name")],
    ids=["missing", "folder", "too long", "impossible"],
)
def test_a_path_that_cannot_be_read_says_why(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path / name)


@pytest.mark.parametrize("first", ["site\nZürich\n" * 15, "\ufeffsite\nBern\n"])
def test_rows_that_were_added_in_another_encoding_are_refused(first):
    with pytest.raises(InputError, match="it as UTF-8"):
        decode(first.encode() + "Zürich\n".encode("cp1252") * 5, source="cohort.csv")
