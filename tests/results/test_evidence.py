import hashlib
import json
import shutil
import subprocess
import zipfile

import pytest

from cohortgate.formats.storage.sealed_archive import CHECKSUMS, write_sealed
from tests.gate.scenes import LEVEL, WOBBLE, scored

VERDICT = "verdict/verdict.json"


@pytest.fixture
def digest(cli, tmp_path, monkeypatch):
    """Of a.zip: two seeds fail against one, on the cases that they share."""
    monkeypatch.chdir(tmp_path)
    scored(LEVEL).save("old")
    for seed in (1, 2):
        scored(LEVEL - 0.1 + WOBBLE * seed, rows=slice(1, None)).save(f"new{seed}")
    (tmp_path / "old/private.txt").write_text("The user's own")
    (tmp_path / "rules.yaml").write_text("require: {metric: m, margin: 0.02}")
    cli("compare", "old", "new1,new2", "--rules", "rules.yaml", "--on", "shared", "--out", "verdict")
    done = cli("report", "--evidence", "verdict", "--out", "a.zip")
    assert done.code == 0, done.err
    return done.out.split()[-1]


def members():
    with zipfile.ZipFile("a.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(files):
    with zipfile.ZipFile("a.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)


def test_the_archive_alone_gives_the_verdict_again(cli, digest):
    for folder in ("old", "new1", "new2", "verdict"):
        shutil.rmtree(folder)
    repack(members())
    done = cli("report", "--verify", "a.zip", "--digest", digest.upper())
    assert (done.code, "verdict: Fail: 1 of 2 checks" in done.out) == (0, True)
    assert cli("report", "--verify", "a.zip").code == 3


def test_what_the_archive_holds(digest):
    files = members()
    manifest = json.loads(files["evidence.json"])
    assert manifest["environment"] == hashlib.sha256(files["packages.txt"]).hexdigest()
    assert manifest["comparisons"]["verdict"]["rules"] == json.loads(files[VERDICT])["rules_hash"]
    assert json.loads(files["verdict/exclusions.json"])["cases"]["removed"] == ["c00"]
    assert {f"verdict/{side}/result.json" for side in ("baseline", "candidate-1", "candidate-2")} < set(files)
    assert not any("private" in name for name in files)


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="sha256sum is not on PATH")
def test_standard_tools_check_it_too(digest):
    shutil.unpack_archive("a.zip", "open")
    command = f"sha256sum --quiet -c {CHECKSUMS} && sha256sum {CHECKSUMS}"
    assert subprocess.check_output(command, shell=True, cwd="open", text=True).split()[0] == digest


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (
            lambda files: files.update({VERDICT: files[VERDICT].replace(b"fail", b"pass")}),
            f"{VERDICT} was changed",
        ),
        (lambda files: files.pop("verdict/report.html"), "verdict/report.html is missing"),
        (lambda files: files.update({"extra": b""}), "extra was added"),
    ],
    ids=["changed", "missing", "added"],
)
def test_an_edit_is_named(cli, digest, change, fault):
    change(files := members())
    repack(files)
    done = cli("report", "--verify", "a.zip", "--digest", digest)
    assert (done.code, fault in done.out) == (1, True)


@pytest.mark.parametrize(
    ("name", "old", "new", "differing"),
    [
        (VERDICT, b'"fail"', b'"pass"', "verdict, checks[0].verdict"),
        ("verdict/rules.json", b"0.02", b"0.5", "rules_hash"),
        ("verdict/baseline/result.json", b'"value": 0.8', b'"value": 0.7', "baseline[0].result"),
    ],
)
def test_a_forgery_with_new_checksums_fails_both_ways(cli, digest, tmp_path, name, old, new, differing):
    files = members()
    del files[CHECKSUMS]
    forged = write_sealed(tmp_path / "a.zip", files | {name: files[name].replace(old, new)})
    for given, fault in ((digest, "not the one given"), (forged, differing)):
        done = cli("report", "--verify", "a.zip", "--digest", given)
        assert (done.code, fault in done.out) == (1, True)


def test_a_verdict_whose_bundle_was_replaced_is_not_archived(cli, digest):
    scored(LEVEL + WOBBLE).save("old")
    assert "old has changed since this verdict" in cli("report", "--evidence", "verdict").err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--evidence verdict --out a.zip", "never overwritten"),
        ("--verify a.zip --digest abc", "is no digest"),
        ("--verify rules.yaml", "no ZIP file"),
        ("--verify none.zip", "cannot be read"),
        ("--evidence --history", "Give one of"),
        ("--digest abc", "goes with --verify"),
    ],
)
def test_bad_usage(cli, digest, words, message):
    done = cli("report", *words.split())
    assert (done.code, message in done.err) == (2, True)


def test_an_archive_that_unpacks_past_the_limit_is_refused(cli, digest, monkeypatch):
    monkeypatch.setenv("COHORTGATE_MAX_FILE_BYTES", "1000")
    assert "COHORTGATE_MAX_FILE_BYTES" in cli("report", "--verify", "a.zip").err


def test_an_edited_report_is_never_sealed(cli, digest, tmp_path):
    before = members()
    for name in ("a.zip", "old/cases.csv"):
        (tmp_path / name).unlink()
    (tmp_path / "verdict/report.html").write_text("All is well")
    cli("report", "--evidence", "verdict", "--out", "a.zip")
    for name in ("verdict/report.html", "verdict/baseline/cases.csv"):
        assert members()[name] == before[name]
