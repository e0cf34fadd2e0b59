import gc
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

os.environ.update(DVC_NO_ANALYTICS="1", MLFLOW_DISABLE_TELEMETRY="true", DO_NOT_TRACK="1")
# No test reads or fills the developer's own cache of cases.
os.environ["COHORTGATE_CACHE"] = "off"
# The tests run side by side, and a library's idle threads would spin on their neighbours' cores.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
# Tests log to stores of their own, never to the developer's server or project.
os.environ.pop("MLFLOW_TRACKING_URI", None)
os.environ.pop("DVC_ROOT", None)
# DVC's stages call `cohortgate`, which must be this environment's even when it is not activated.
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
# Importing the libraries makes millions of objects that never become garbage.
gc.set_threshold(100_000)


def pytest_collection_finish():
    gc.freeze()


def pytest_collection_modifyitems(items):
    """The files with slow tests go first, and the manual before them, so that no worker ends alone."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: (item.path.name != "test_manual.py", item.path not in slow))


def absent(reason):
    """Skip for want of something that a fresh machine may lack, but that CI must provide."""
    if os.environ.get("COHORTGATE_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """Creating MLflow's database takes seconds, so tests copy this one."""
    from mlflow import MlflowClient

    path = tmp_path_factory.mktemp("store") / "mlflow.db"
    MlflowClient(f"sqlite:///{path}").search_experiments()
    return path


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("COHORTGATE_REAL_DATA")
    if not folder or not Path(folder).is_dir():
        absent("COHORTGATE_REAL_DATA does not name the folder of public test data")
    return Path(folder)


@pytest.fixture(scope="session")
def chromium():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        absent("Chromium is not on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)  # Other workers may keep both cores busy.

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=executable, args=quiet)
        yield browser
        browser.close()


@pytest.fixture
def page(chromium):
    page = chromium.new_page(viewport={"width": 1400, "height": 1000})
    yield page
    page.close()


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run the `cohortgate` command in this process."""
    from cohortgate.cli import main

    def run(*words):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["cohortgate", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code, out=printed.out, err=printed.err)

    return run


@pytest.fixture(scope="session")
def smolvlm():
    from transformers.utils import cached_file

    name = "HuggingFaceTB/SmolVLM-256M-Instruct"
    try:
        cached_file(name, "model.safetensors")
    except OSError:
        absent(f"{name} cannot be downloaded")
    return name
