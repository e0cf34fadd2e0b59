"""An edit to code that a model can run outdates its predictions. An edit to other code does not."""

import importlib
import io
import pickle
import shutil
import sys
import zipfile
from importlib.machinery import PathFinder
from types import SimpleNamespace

import joblib
import numpy as np
import pytest
import yaml

from cohortgate.core.errors import InputError
from cohortgate.execution.own_source import source_digest
from cohortgate.pipeline.runs import model_code
from cohortgate.pipeline.runs.agents import claim_folder
from cohortgate.pipeline.runs.config import compose
from cohortgate.pipeline.runs.plan import Plan
from cohortgate.pipeline.stages.check import changes_since
from tests.own_source import EDITS
from tests.projects import REPOSITORY

AGENT = {"_target_": "cohortgate.models.agent.runner.predict"}
ENTRY = {"_target_": "entry.predict"}
BUILD = "import edited\ndef build(): ..."


@pytest.fixture(autouse=True)
def search_path(project, monkeypatch):
    """`elsewhere` is on PYTHONPATH, and `site-packages` holds what is installed."""
    project.write("entry.py", "")
    monkeypatch.setattr(
        sys, "path", [*sys.path, *(str(project.root / name) for name in ("elsewhere", "site-packages"))]
    )


def plan():
    return Plan.of(compose("ours")[0])


def outdates(project, name):
    """Whether an edit changes the stamp. `check` must agree."""
    before = plan()
    with (project.root / name).open("a") as file:
        file.write("\n# changed")
    is_outdated = plan().stamp("candidate") != before.stamp("candidate")
    assert bool(changes_since(before, "ours")[0]) == is_outdated
    return is_outdated


def set_up(project, model, files):
    for name, content in files.items():
        project.write(name, content)
    project.write("conf/model/v2.yaml", model)


@pytest.mark.parametrize(
    ("model", "named"),
    [
        (AGENT | {"classifier": {"factory": "nets.build"}}, "nets.py"),
        (AGENT | {"segmenter": {"factory": "nets.inner.build"}}, "nets/inner.py"),
        (AGENT | {"segmenter": {"factory": "nets.build"}}, "src/nets/__init__.py"),
        (AGENT | {"tools": [{"_target_": "nets.build"}]}, "elsewhere/nets.py"),
        (AGENT | {"agent": {"_target_": "hydra.utils.get_method", "path": "nets.build"}}, "nets.py"),
        (ENTRY | {"network": "nets:build"}, "nets.py"),
        (ENTRY | {"network": "tools/nets.py:build"}, "tools/nets.py"),
        (ENTRY | {"script": "tools/nets.py"}, "tools/nets.py"),
        (ENTRY | {"command": "python tools/nets.py --fast"}, "tools/nets.py"),
        (ENTRY | {"depends_on": "tools/nets.py"}, "tools/nets.py"),
        (ENTRY | {"depends_on": "tools/*.py"}, "tools/nets.py"),
        (ENTRY | {"depends_on": "tools"}, "tools/deep/nets.py"),
    ],
)
def test_code_that_a_models_file_names_counts_with_its_imports(project, model, named):
    set_up(project, model, {named: BUILD, "edited.py": "", "unrelated.py": ""})
    assert outdates(project, named)
    assert outdates(project, "edited.py")
    assert not outdates(project, "unrelated.py")


@pytest.mark.parametrize(
    ("code", "loaded"),
    [
        ("from nets.inner import build", "src/nets/inner.py"),
        ("import nets", "elsewhere/nets.py"),
        ("importlib.import_module('nets')", "nets.py"),
        ("import_module(name='.inner', package='nets')", "nets/inner.py"),
        ("import_module(f'nets.{name}')", "nets/inner.py"),
        ("NAME = 'nets'\n__import__(NAME)", "nets.py"),
        ("instantiate({'_target_': 'nets.build'})", "nets.py"),
        ("sys.path.insert(0, 'lib')\nimport nets", "lib/nets.py"),
        ("sys.path += ['lib']\nimport nets", "lib/nets.py"),
        (
            "HERE = Path(__file__).resolve().parents[0]\nsys.path.append(str(HERE / 'a' / 'b'))\nimport nets",
            "a/b/nets.py",
        ),
        ("sys.path.append(os.path.join(os.path.dirname(__file__), 'lib'))\nimport nets", "lib/nets.py"),
        ("spec_from_file_location('x', Path(__file__).parent / 'lib' / 'nets.py')", "lib/nets.py"),
        ("runpy.run_path(Path(__file__).with_name('nets.py'))", "nets.py"),
        ("subprocess.run([sys.executable, 'lib/nets.py'])", "lib/nets.py"),
    ],
)
def test_code_that_a_model_loads_counts_with_its_imports(project, code, loaded):
    set_up(project, ENTRY, {"entry.py": code, loaded: BUILD, "edited.py": "", "lib/unrelated.py": ""})
    assert outdates(project, loaded)
    assert outdates(project, "edited.py")
    assert not outdates(project, "lib/unrelated.py")


@pytest.mark.parametrize(
    ("code", "loaded"),
    [
        ("import near", "tools/run/near.py"),
        ("from . import near", "tools/run/near.py"),
        ("from . import VALUE", "tools/run/__init__.py"),
        ("from ..above.inner import build", "tools/above/inner.py"),
    ],
)
def test_a_file_that_is_loaded_by_path_brings_its_neighbours(project, code, loaded):
    files = {"tools/run/main.py": code, loaded: "", "tools/run/unrelated.py": ""}
    set_up(project, ENTRY | {"script": "tools/run/main.py"}, files)
    assert outdates(project, loaded)
    assert not outdates(project, "tools/run/unrelated.py")


def test_a_folder_that_a_later_import_adds_to_the_path_is_searched(project):
    files = {"entry.py": "import paths, nets", "paths.py": "sys.path.append('lib')", "lib/nets.py": ""}
    set_up(project, ENTRY, files)
    assert outdates(project, "lib/nets.py")


def test_an_editable_install_with_its_own_finder_counts(project, monkeypatch):
    def find_spec(name, *_):
        return PathFinder.find_spec(name, [str(project.root / "checkout")])

    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path, SimpleNamespace(find_spec=find_spec)])
    set_up(project, ENTRY, {"entry.py": "import nets", "checkout/nets/__init__.py": ""})
    assert outdates(project, "checkout/nets/__init__.py")


def zipped(value, file):
    """As `torch.save` writes it."""
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps(value, 2))


@pytest.mark.parametrize(
    "save",
    [
        pickle.dump,
        lambda value, file: pickle.dump(value, file, 0),
        lambda value, file: pickle.dump({sys.intern("nets"): value}, file),
        lambda value, file: joblib.dump([np.full(9, 255, np.uint8), value], file),
        zipped,
    ],
)
def test_the_class_of_a_pickled_model_counts(project, save):
    set_up(project, ENTRY | {"weights": "model.pkl"}, {"elsewhere/nets.py": "class Net: ...", "train.py": ""})
    importlib.invalidate_caches()
    with (project.root / "model.pkl").open("wb") as file:
        save([importlib.import_module("nets").Net(), "train"], file)
    del sys.modules["nets"]
    assert outdates(project, "elsewhere/nets.py")
    assert not outdates(project, "train.py")


@pytest.mark.parametrize("content", [b"", b"\x80\x04\x93", b"\x80\x04h\x07\xff", b"PK\x03\x04", None])
def test_weights_that_are_no_pickle_name_no_code(project, content):
    zipped([], damaged := io.BytesIO())
    (project.root / "w.pt").write_bytes(damaged.getvalue()[20:] if content is None else content)
    assert list(model_code.targets_in({"weights": "w.pt"})) == []


@pytest.mark.parametrize(
    "other", ["train.py", "mlflow/notes.py", "site-packages/library.py", "nets/.ipynb_checkpoints/old.py"]
)
def test_what_only_looks_like_a_models_code_does_not_count(project, other):
    code = '"""train.py"""\nimport cohortgate, library, mlflow, nets, absent\nA = A / "train.csv"'
    files = {"entry.py": code, "nets/__init__.py": "import entry\n", "nets/broken.py": "def (", other: ""}
    set_up(project, ENTRY | {"split": "train", "log": "train.log"}, files)
    assert not outdates(project, other)


def test_an_installed_package_counts_when_a_factory_names_it(project):
    set_up(project, AGENT | {"classifier": {"factory": "library.Net"}}, {"site-packages/library.py": ""})
    assert outdates(project, "site-packages/library.py")


def test_a_clone_has_the_same_plan_however_it_installs_the_project(project, monkeypatch, tmp_path_factory):
    files = {
        "src/nets/__init__.py": "import edited, cohortgate\nrun_path(Path(__file__).parents[2] / 'lib/a.py')",
        "edited.py": "",
        "lib/a.py": "import b",
        "lib/b.py": "",
    }
    set_up(project, {"_target_": "nets.build", "depends_on": "lib"}, files)
    monkeypatch.syspath_prepend(project.root / "src")
    here = plan()
    sys.path.remove(str(project.root / "src"))
    monkeypatch.chdir(shutil.copytree(project.root, tmp_path_factory.mktemp("other") / "clone"))
    assert plan() == here
    shutil.copytree("src", project.root / "site-packages")
    assert plan() == here
    assert str(project.root) not in here.model_dump_json()


@pytest.mark.parametrize(("edited", "outdates"), EDITS.items())
def test_only_the_tasks_code_and_the_spine_outdate_its_run(edit_source, edited, outdates):
    before, of_plugin = plan(), source_digest("plug")
    edit_source(edited)
    assert (plan() != before) == (plan().for_scoring != before.for_scoring) == outdates
    assert changes_since(before, "ours")[0] == ["the installed cohortgate"] * outdates
    assert plan().for_predicting == before.for_predicting
    assert (source_digest("plug") != of_plugin) == (outdates or edited.startswith("tasks/"))


def test_a_runs_stages_depend_on_source_only_through_its_plan():
    stages = yaml.safe_load((REPOSITORY / "dvc.yaml").read_text())["stages"]
    for name in ("corpus", "predict", "score", "compare"):
        assert not [path for path in stages[name]["do"]["deps"] if path.startswith("src/")]


def test_a_shipped_model_counts_with_the_models_that_it_imports():
    files = model_code.code_files(AGENT["_target_"], source="")
    assert {"agent", "retrieval"} <= (folders := {file.parent.name for file in files})
    assert folders.isdisjoint({"vlm", "stats"})


def test_a_plugin_counts_with_its_imports(project, monkeypatch):
    entry = SimpleNamespace(module="plug.task", dist=SimpleNamespace(name="pytest"))
    monkeypatch.setattr(model_code, "find_plugin", lambda _: entry)
    set_up(project, ENTRY, {"elsewhere/plug/task.py": BUILD, "elsewhere/edited.py": ""})
    before = model_code.scoring_code("plug")
    project.write("elsewhere/edited.py", "# changed")
    assert model_code.scoring_code("plug") != before


def test_code_that_an_option_names_is_scored_again_and_not_predicted_again(project):
    project.write("nets.py", BUILD)
    project.set_run(eval={"labels": {1: "nets.build"}})
    before = plan()
    project.write("edited.py", "# changed")
    assert plan().for_scoring != before.for_scoring
    assert plan().for_predicting == before.for_predicting


def test_an_agent_does_not_resume_after_its_factory_changed(project):
    set_up(project, AGENT | {"classifier": {"factory": "nets.build"}}, {"nets.py": BUILD})
    bench = SimpleNamespace(settings=SimpleNamespace(corpus="data/labels"))
    arguments = project.root / "answers", project.root / "conf/model/v2.yaml", bench
    claim_folder(*arguments)
    project.write("answers/records.jsonl", "{}")
    claim_folder(*arguments)
    project.write("edited.py", "# changed")
    with pytest.raises(InputError, match="other settings, code or data"):
        claim_folder(*arguments)


def test_a_stored_plan_can_be_checked(project):
    stored = Plan.model_validate_json((REPOSITORY / "tests/compatibility/v1/plan.json").read_bytes())
    changed, absent = changes_since(stored, "ours")
    assert "the installed cohortgate" in changed
    assert "data/lidc/reader" in absent


@pytest.mark.slow
def test_dvc_predicts_again_after_an_edit_behind_a_factory(project, cli):
    entry = """
import pkgutil, shutil
def predict(dataset, out, factory):
    shutil.copytree(pkgutil.resolve_name(factory)(), out, dirs_exist_ok=True)
"""
    files = {
        "entry.py": entry,
        "nets.py": "from chosen import FOLDER\ndef build(): return FOLDER",
        "chosen.py": "FOLDER = 'data/labels'",
    }
    set_up(project, ENTRY | {"factory": "nets.build"}, files)
    project.warm_shell("dvc repro compare@ours")
    assert cli("check").code == 0
    project.write("chosen.py", "FOLDER = 'data/v2'")
    done = cli("check")
    assert (done.code, "the code of nets.build" in done.out) == (2, True)
    project.warm_shell("dvc repro compare@ours")
    assert cli("check").code == 1
