"""`cohortgate check RESULT --rules FILE`, and `cohortgate.check`."""

import json
from pathlib import Path
from xml.etree import ElementTree as ET

import pytest
import yaml

import cohortgate
from tests.gate.scenes import LEVEL, WOBBLE, scored

GOAL = {"metric": "m", "at_least": 0.78}


def write_rules(*require, **more):
    Path("goals.yaml").write_text(yaml.safe_dump({"require": list(require), **more}))


@pytest.fixture(autouse=True)
def _bundles(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, drop in (("good", 0), ("near", 0.019), ("poor", 0.1)):
        scored(LEVEL + WOBBLE - drop).save(name)
    write_rules(GOAL)


@pytest.mark.parametrize(
    ("result", "code", "verdict"),
    [("good", 0, "pass"), ("poor", 1, "fail"), ("near", 3, "inconclusive"), ("good,poor", 3, "inconclusive")],
)
def test_the_exit_code_is_the_verdict_and_no_output_has_a_baseline(cli, result, code, verdict):
    outputs = ["--out", "out", "--markdown", "a.md", "--junit", "a.xml"]
    done = cli("check", result, "--rules", "goals.yaml", *outputs)
    stored = json.loads(Path("out/verdict.json").read_text())
    assert (done.code, stored["verdict"], stored["baseline"]) == (code, verdict, [])
    assert [side["name"] for side in stored["candidate"]] == result.split(",")
    assert ET.parse("a.xml").getroot().get("failures") == str(min(code, 1))
    page = Path("out/report.html").read_text().partition("<main>")[2]
    for text in (done.out, Path("a.md").read_text(), Path("a.xml").read_text(), page):
        assert "at least 0.78" in text
        assert not [word for word in ("baseline", "difference", "compared") if word in text.lower()]


def test_python_gives_the_commands_files(cli):
    cli("check", "poor", "--rules", "goals.yaml", "--out", "command")
    checked = cohortgate.check("poor", {"require": GOAL})
    assert (checked.verdict, [check.estimate for check in checked.checks]) == ("fail", [pytest.approx(0.7)])
    checked.save("python")
    for name in ("verdict.json", "report.html"):
        assert Path("python", name).read_bytes() == Path("command", name).read_bytes()
    assert cohortgate.check(scored(LEVEL + WOBBLE), "goals.yaml").verdict == "pass"


def test_an_earlier_comparison_in_the_folder_goes_whole(cli):
    cli("compare", "good", "poor", "--out", "out")
    Path("out/own.txt").write_text("The user's own")
    cli("check", "good", "--rules", "goals.yaml", "--out", "out")
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "locations.json",
        "own.txt",
        "report.html",
        "report_contents.json",
        "verdict.json",
    ]


def test_checks_that_differ_in_statistic_or_guard_are_different_tests(cli):
    write_rules(GOAL, GOAL | {"statistic": "median"}, GOAL | {"guard": "none"})
    cli("check", "good", "--rules", "goals.yaml", "--junit", "a.xml")
    names = [case.get("name") for case in ET.parse("a.xml").iter("testcase")]
    assert names == ["m: at least 0.78", "median m: at least 0.78", "m: at least 0.78, no guard"]


def test_missing_predictions_block_and_are_counted(cli):
    cohort = scored(LEVEL).case_table[["case"]]
    found = cohort.assign(mass=True)
    cohortgate.score("findings", found, found[1:], missing="empty").save("partial")
    write_rules({"metric": "recall", "at_least": 0.1})
    done = cli("check", "partial", "--rules", "goals.yaml", "--markdown", "a.md", "--out", "out")
    assert done.code == 3
    assert "| max_missing 0 | 1 case |" in Path("a.md").read_text()
    assert "Baseline" not in Path("out/report.html").read_text()


def test_the_verdict_can_be_archived_and_verified(cli):
    cli("check", "good,near", "--rules", "goals.yaml", "--out", "out")
    digest = cli("report", "--evidence", "out", "--out", "a.zip").out.split()[-1]
    assert cli("report", "--verify", "a.zip", "--digest", digest).code == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("good", "`cohortgate check good --rules FILE`"),
        ("good,near --out out", "`cohortgate check good,near --rules FILE`"),
        ("--out out", "--out goes with --rules"),
        ("--rules goals.yaml", "takes one result, and got none"),
        ("good near --rules goals.yaml", "join a model's training seeds by commas"),
        ("nowhere --rules goals.yaml --out out", "nowhere does not exist"),
        ("good --rules absent.yaml --out out", "absent.yaml"),
        ("good --rules margin.yaml --out out", "margin.yaml: with no baseline, margin cannot apply"),
        ("good --rules silent.yaml --out out", "silent.yaml: with no baseline, a goal is needed"),
        ("good --rules goals.yaml --out good", "not an earlier output"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(cli, words, message):
    Path("margin.yaml").write_text("require: {metric: m, margin: 0.02}")
    Path("silent.yaml").write_text("max_missing: 1")
    done = cli("check", *words.split())
    assert (done.code, Path("out").exists()) == (2, False)
    assert message in done.err
