"""Verdicts that a release gave by an earlier statistical method still verify, and can be packed."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cohortgate
from cohortgate.formats.storage.sealed_archive import CHECKSUMS, write_sealed
from cohortgate.gate import verdict
from cohortgate.gate.verdict import METHOD
from cohortgate.results.recomputation import differences
from cohortgate.stats import system

KEPT = Path(__file__).with_name("method1")


@pytest.fixture(autouse=True)
def _unpacked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.unpack_archive(KEPT / "evidence.zip", tmp_path)


def verify_edited(cli, change):
    """Verify the archive with one verdict changed, and with checksums and a digest to match."""
    files = {path.as_posix(): path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    del files[CHECKSUMS]
    change(document := json.loads(files["same/verdict.json"]))
    digest = write_sealed(Path("a.zip"), files | {"same/verdict.json": json.dumps(document).encode()})
    return cli("report", "--verify", "a.zip", "--digest", digest)


def test_the_archive_verifies_and_says_what_today_would_give(cli):
    digest = (KEPT / "evidence.digest").read_text()
    done = cli("report", "--verify", KEPT / "evidence.zip", "--digest", digest)
    same, its_remark, changed, remark, _ = done.out.splitlines()
    assert (done.code, same[:11], changed[:22]) == (0, "same: Fail:", "changed: Inconclusive:")
    assert its_remark.endswith("were not compared. Today's verdict would be the same: fail.")
    assert remark.endswith("Today's verdict would differ. Fail: 1 of 1 check failed: quality.")
    assert cli("report", "--verify", KEPT / "evidence.zip").code == 3


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda found: found["checks"][0].update(difference=0.5), "checks[0].difference"),
        (lambda found: found["checks"][0].update(patients=99), "checks[0].patients"),
        (lambda found: found["checks"].pop(0), "checks"),
        (lambda found: found["untested"][0].update(candidate=0.1), "watched["),
        (lambda found: found.update(verdict="pass"), "verdict"),
        (lambda found: found.update(broken=[]), "broken"),
    ],
)
def test_what_no_method_changes_is_still_compared(cli, change, named):
    done = verify_edited(cli, change)
    assert (done.code, f"These differ: {named}" in done.out) == (1, True)


def test_a_large_cohorts_median_from_method_2_verifies_though_it_drew_every_patient(monkeypatch):
    cases = pd.DataFrame({"case": np.arange(200)})
    scores = np.random.default_rng(0).normal(size=(2, 200))
    old, new = (cohortgate.score("table", cases, cases.assign(m=own)) for own in scores)
    rules = {"require": {"metric": "m", "statistic": "median", "margin": 1}}
    recorded = cohortgate.compare(old, new, rules).judgement.model_copy(update={"method": 2})
    assert differences(recorded, cohortgate.compare(old, new, rules).judgement) == []
    moved = recorded.model_copy(update={"checks": [recorded.checks[0].model_copy(update={"low": -9.0})]})
    assert differences(moved, recorded) == ["checks[0].low"]  # A small cohort's intervals are still compared.

    for module in (system, verdict):
        monkeypatch.setattr(module, "LARGE_FROM", len(cases))
    today = cohortgate.compare(old, new, rules).judgement
    assert today.checks != recorded.checks
    assert differences(recorded, today) == []


def test_a_later_method_asks_for_an_upgrade(cli):
    done = verify_edited(cli, lambda found: found.update(method=METHOD + 1))
    assert (done.code, "Upgrade cohortgate" in done.err) == (2, True)


def test_a_verdict_is_packed_only_if_today_agrees(cli):
    done = cli("report", "--evidence", "changed", "--out", "a.zip")
    assert (done.code, "would be fail by today's. Compare again." in done.err) == (2, True)

    digest = cli("report", "--evidence", "same", "--out", "a.zip").out.split()[-1]
    assert cli("report", "--verify", "a.zip", "--digest", digest).code == 0
    shutil.unpack_archive("a.zip", "again")
    assert Path("again/same/verdict.json").read_bytes() == Path("same/verdict.json").read_bytes()
    assert "earlier statistical method" in Path("again/README.txt").read_text()
