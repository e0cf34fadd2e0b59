"""A kill, a full disk or a second writer leaves the old bundle or the new one, and the user's files."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.faults.writers import REFUSED

KEPT = Path(__file__).parents[1] / "compatibility/v1"
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The faults are made with Linux's calls")


@pytest.fixture
def outcomes(tmp_path):
    """The writers' exit codes, each with what it left. The two bundles have different files."""

    def run(fault):
        bundles = [KEPT / "segmentation", KEPT / "table", tmp_path / "out"]
        command = [sys.executable, "-m", "tests.faults.writers", fault, *bundles]
        printed = subprocess.check_output(command, text=True, cwd=KEPT.parents[2])
        assert [path.name for path in tmp_path.iterdir()] == ["out"]
        return {(int(code), left) for code, left in map(str.split, printed.splitlines())}

    return run


def test_a_kill_before_each_call_on_the_file_system(outcomes):
    assert outcomes("kill") == {(-9, "old"), (-9, "new"), (0, "new")}


@pytest.mark.parametrize("fault", ["no-space", "size-limit"])
def test_a_full_disk(outcomes, fault):
    assert outcomes(fault) - {(REFUSED, "new")} == {(REFUSED, "old"), (0, "new")}


def test_two_writers_and_a_reader(outcomes):
    assert {(0, "old"), (0, "new")} >= outcomes("race") != set()
