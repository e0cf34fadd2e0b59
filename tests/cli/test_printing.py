"""What reaches a terminal or a summary, whatever users' names and values hold."""

import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from xml.etree import ElementTree as ET

import pandas as pd
import pytest

from cohortgate import InputError

ODD = "A\x1b[2J\x07\x9b\u202e\rB\nPass: forged"
CONTROL = re.compile("[\x1b\x07\x9b\u202e\r]|^Pass: forged", re.MULTILINE)


def test_control_characters_are_written_out(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cases = [f"c{number}" for number in range(12)]
    pd.DataFrame({"case": cases, "site": ODD}).to_parquet("cohort.parquet")
    pd.DataFrame({"case": cases, "quality": range(12)}).to_csv("new.csv", index=False)
    Path("goals.yaml").write_text("require: [{metric: quality, at_least: 50, by: site}]")
    scored = cli("score", "table", "cohort.parquet", "new.csv", "--out", "new")
    checked = cli("check", "new", "--rules", "goals.yaml", "--markdown", "s.md", "--junit", "s.xml")
    assert (scored.code, checked.code) == (0, 1)
    junit = "\n".join(f"{own.text} {' '.join(own.attrib.values())}" for own in ET.parse("s.xml").iter())
    page = Path("new/report.html").read_bytes().decode().replace("\n", " ")  # As a browser shows it.
    files = [page, Path("s.md").read_bytes().decode()]
    for text in [scored.out, checked.out, junit, *files, cli("compare", ODD, "new").err]:
        assert "x1b" in text
        assert not CONTROL.search(text)


@pytest.mark.parametrize("value", ["x" * 700_000, "x " * 300_000, "x\n" * 5000, "\x1b" * 1900], ids=len)
def test_an_error_fits_on_a_screen_with_its_cause_and_remedy(cli, monkeypatch, value):
    def refuse(*_):
        raise InputError(f"a.csv: {value} is no number. Correct it.")

    monkeypatch.setattr("cohortgate.cli.results.bundles", refuse)
    error = cli("compare", "a", "b").err
    assert (error[:14], error[-26:]) == ("Error: a.csv: ", "is no number. Correct it.\n")
    assert len(error) < 2100
    assert error.count("\n") <= 30


def test_the_version_needs_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "cohortgate", "--version"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout == f"cohortgate {version('cohortgate')}\n"
    assert not re.search(r"\| +(numpy|pydantic|hydra)$", done.stderr, re.MULTILINE)
