import itertools
import subprocess
import sys

import pytest

from cohortgate import InputError
from cohortgate.results.registry import load_task
from tests.projects import Project

MODULES = (f"plugged_{number}" for number in itertools.count())
SOUND = """
from cohortgate.plugin import Options, Task
class Loose(Options):
    size: int = 1
TASK = Task("mine", 1, Options, print)
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(code, name="mine"):
        module = next(MODULES)
        site = Project(tmp_path / module)
        site.write(f"{module}.py", code)
        site.write(f"{module}-1.dist-info/METADATA", f"Name: {module}\nVersion: 1\n")
        site.write(f"{module}-1.dist-info/entry_points.txt", f"[cohortgate.tasks]\n{name} = {module}:TASK\n")
        monkeypatch.syspath_prepend(site.root)
        return module

    return install


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import absent_library", "No module named 'absent_library'"),
        ("raise SystemExit(0)", "SystemExit"),
        ("", "no attribute 'TASK'"),
        ("TASK = {}", "it is a dict"),
        (SOUND.replace('"mine"', '"table"'), "it calls itself 'table'"),
        (SOUND.replace("1, Options", "1, dict"), "not a subclass"),
        (SOUND.replace("1, Options", "1, Loose"), "its option size needs one Role"),
    ],
    ids=["import", "exit", "empty", "type", "name", "options", "role"],
)
def test_a_broken_plugin_is_named_with_the_cause(install, code, cause):
    package = install(code)
    with pytest.raises(InputError, match=f"{cause}.*reinstall the package {package}"):
        load_task("mine")


def test_a_name_must_suit_a_file_and_a_stage(install):
    install(SOUND.replace("mine", "my task"), "my task")
    with pytest.raises(InputError, match="has only a-z"):
        load_task("my task")


def test_a_plugin_cannot_take_a_built_in_name(install):
    module = install(SOUND.replace("mine", "table"), "table")
    assert load_task("table").measure.__module__ == "cohortgate.tasks.table.task"
    assert module not in sys.modules


def test_a_plugin_is_suggested_and_two_of_one_name_are_refused(install):
    first = install(SOUND)
    install("raise RuntimeError", "another")
    assert load_task("mine").measure is print
    with pytest.raises(InputError, match="Did you mean 'mine'"):
        load_task("mines")
    install(SOUND)
    with pytest.raises(InputError, match=f"Several packages.*{first}"):
        load_task("mine")


def test_help_and_score_import_only_what_they_need():
    script = """
import sys, cohortgate, cohortgate.cli
assert not {"pandas", "cohortgate.execution.plugins"} & set(sys.modules)
cohortgate.score
assert "cohortgate.agreement" not in sys.modules
print(cohortgate.compare_readers.__module__, cohortgate.Agreement.__module__)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == ["cohortgate.agreement.run", "cohortgate.agreement.outputs"]
