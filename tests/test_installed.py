"""The wheel, and the manual's plug-in, in an environment that has only the wheel's own dependencies."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.manual.examples import blocks
from tests.projects import REPOSITORY, Project

pytestmark = pytest.mark.slow


def example():
    shown = blocks(REPOSITORY / "docs/guides/add-a-task.md")
    return {Path(block.file).name: block.text for block in shown if block.file}


def build(source, target, out):
    command = [sys.executable, "-m", "hatchling", "build", "--target", target, "--directory", out]
    subprocess.run(command, cwd=source, check=True)
    (built,) = out.iterdir()
    return built


def closure(package):
    """The installed packages that `package` needs with no extras."""
    seen, waiting = set(), [(package, "")]
    while waiting:
        owner, extra = waiting.pop()
        for need in map(Requirement, owner.requires or []):
            if not need.marker or need.marker.evaluate({"extra": extra}):
                new = {(canonicalize_name(need.name), own) for own in ("", *need.extras)} - seen
                seen |= new
                waiting += [(metadata.distribution(name), own) for name, own in new]
    return [metadata.distribution(name) for name in {name for name, _ in seen}]


class Machine(Project):
    """Its environment is never activated."""

    @property
    def site(self):
        return Path(sysconfig.get_path("purelib", vars={"base": self.root / "env"}))

    def run(self, command, code=0):
        tools = os.pathsep.join([str(Path(shutil.which("git")).parent), os.defpath])
        return self.shell(f"unset PYTHONPATH; PATH={tools}; bin={self.root}/env/bin; {command}", code)


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("machine"))
    root = machine.root
    with tarfile.open(build(REPOSITORY, "sdist", root / "dist")) as sdist:
        sdist.extractall(root / "source", filter="data")
    for name, text in example().items():
        machine.write(f"source/plugin/{name}", text)
    wheels = [build(source, "wheel", root / "wheels" / source.name) for source in (root / "source").iterdir()]
    shutil.rmtree(root / "source")

    venv.create(root / "env", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", root / "env/bin/python", "install"]
    subprocess.run([*pip, "--quiet", "--no-deps", "--no-index", "--no-compile", *wheels], check=True)
    (wheel,) = metadata.distributions(name="cohortgate", path=[str(machine.site)])
    entries = {
        Path(package.locate_file(file.parts[0])) for package in closure(wheel) for file in package.files
    }
    for entry in entries:
        if entry.name not in ("..", "__pycache__"):
            (machine.site / entry.name).symlink_to(entry)

    # The old model is off by 1 mm. The new one is off by 1 mm at site A, and by 3 or 4 mm at site B.
    machine.write("cohort.csv", "case,site\n" + "".join(f"c{n},{'AB'[n // 12]}\n" for n in range(24)))
    errors = {"truth": [0] * 24, "old": [1] * 24, "new": [1] * 12 + [3, 4] * 6}
    for name, own in errors.items():
        machine.write(f"{name}.csv", "case,mm\n" + "".join(f"c{n},{10 + n + own[n]}\n" for n in range(24)))
    return machine


def test_the_example_is_about_25_lines():
    assert 0 < example()["diameters.py"].count("\n") <= 25


def test_every_task_and_command_loads_with_no_extra(machine):
    machine.write(
        "probe.py",
        "import importlib.util, cohortgate.cli\n"
        "from cohortgate.results.registry import NAMES, load_task\n"
        "print(cohortgate.__file__, [load_task(name).name for name in NAMES] == list(NAMES),\n"
        "      any(map(importlib.util.find_spec, ['torch', 'pytest', 'distributed'])))",
    )
    assert machine.run("$bin/python probe.py").split() == [
        f"{machine.site}/cohortgate/__init__.py",
        "True",
        "False",
    ]
    static = "cohortgate/review/static"
    assert set(os.listdir(machine.site / static)) == set(os.listdir(REPOSITORY / "src" / static))  # noqa: PTH208
    assert "needs the extra `demo`" in machine.run("$bin/cohortgate init demo --demo", 2)


def test_a_plugin_is_scored_gated_and_outdated_by_an_upgrade(machine):
    for name in ("old", "new"):
        machine.run(f"$bin/cohortgate score diameter truth.csv {name}.csv --out {name} tolerance_mm=3")
    machine.run("$bin/cohortgate compare old new", 1)

    machine.run(
        "$bin/cohortgate init gate --task diameter --reference truth.csv --prediction new.csv "
        "--baseline old.csv --cohort cohort.csv tolerance_mm=3"
    )
    requirements = (machine.root / "gate/requirements-cohortgate.txt").read_text()
    assert re.findall(r"^(\w+) @ file://\S+\.whl", requirements, re.MULTILINE) == ["cohortgate", "diameters"]
    repro = "cd gate && $bin/python -m dvc repro"
    assert "logged to MLflow" in machine.run(repro)
    assert machine.read("gate/metrics/diameter/scores.json") == {"error": 2.25, "within": 0.75}
    assert "site = B" in machine.run("cd gate && $bin/cohortgate check", 1)

    assert "error" in machine.run("cd gate && $bin/cohortgate run diameter eval.tolerance_mm=1 baseline=none")

    for module in ("cohortgate/stats/estimates.py", "diameters.py"):
        with (machine.site / module).open("a") as file:
            file.write("# The next release.\n")
    stale = " ".join(machine.run("cd gate && $bin/cohortgate check", 2).split())
    assert "the installed cohortgate, the installed diameters" in stale
    assert "Running stage 'score@diameter'" in machine.run(f"{repro} score")
