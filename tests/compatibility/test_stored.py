"""What each schema version stored still opens, and still compares with what is scored today."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import cohortgate
from cohortgate import Result
from cohortgate.core.scorecard import SCHEMA_VERSION
from cohortgate.pipeline.baselines.ledger import Ledger
from cohortgate.pipeline.runs.plan import Plan
from cohortgate.results.evidence import verify_evidence
from cohortgate.results.registry import NAMES
from cohortgate.results.stored import read_stored
from tests.compatibility.studies import scored

VERSIONS = [Path(__file__).with_name(f"v{version}") for version in range(1, SCHEMA_VERSION + 1)]
pytestmark = pytest.mark.parametrize("kept", VERSIONS, ids=lambda folder: folder.name)


@pytest.mark.parametrize("task", NAMES)
def test_a_kept_bundle_opens_whole_and_compares_with_todays(kept, task, tmp_path):
    old, new = Result.load(kept / task), scored(task)
    assert old.summary.document == json.loads((kept / task / "result.json").read_text())
    assert sorted(old.files) == old.summary.files
    assert old.fingerprints == new.fingerprints
    for name, estimate in old.metrics.items():
        found, expected = (pd.Series(own.model_dump(), dtype=float) for own in (estimate, new.metrics[name]))
        pd.testing.assert_series_equal(found, expected, rtol=1e-9)

    comparison = cohortgate.compare(old, new)
    assert {found.difference for found in comparison.judgement.differences} - {None} == {0}
    assert comparison.verdict != "fail"
    comparison.save(tmp_path / "verdict")
    old.save(tmp_path / "again")
    assert Result.load(tmp_path / "again").digest == old.digest


def test_kept_evidence_verifies(kept):
    found = verify_evidence(kept / "evidence.zip", (kept / "evidence.digest").read_text())
    assert (found.faults, found.verdicts["verdict"].verdict) == ([], "fail")


@pytest.mark.parametrize(("name", "kind"), [("baselines.json", Ledger), ("plan.json", Plan)])
def test_a_projects_records_open_whole(kept, name, kind):
    document = read_stored(kept / name, kind, remedy="").model_dump(mode="json", exclude_unset=True)
    assert document == json.loads((kept / name).read_text())


def test_a_newer_bundle_is_refused_whatever_else_it_holds(kept, cli, tmp_path):
    newer = shutil.copytree(kept / "table", tmp_path / "newer")
    (newer / "result.json").write_text(json.dumps({"schema_version": SCHEMA_VERSION + 1, "other": "keys"}))
    done = cli("compare", kept / "table", newer)
    assert done.code == 2
    assert (
        f"schema version {SCHEMA_VERSION + 1}, and this release reads up to {SCHEMA_VERSION}. Upgrade"
        in done.err
    )
