import os
import shutil
import subprocess
import sys
from importlib.resources import files

import numpy as np
import pytest

from tests.volumes import write_label_map

pytestmark = pytest.mark.slow

# Scores files of other types and sizes than `compile` does, and prints what numba had to compile.
LATER_RUN = """
import cohortgate
from numba.core import event

formats = {"reference_format": "xyxy", "prediction_format": "xyxy"}
with event.install_recorder("numba:compile") as compilations:
    for result in [
        cohortgate.score("segmentation", "reference.nii.gz", "prediction.nii.gz", labels={1: "a", 2: "b"}),
        cohortgate.score("boxes", "boxes.csv", "found.csv", **formats),
        cohortgate.score("classification", [0, 1] * 20, [0.1, 0.2, 0.3, 0.4] * 10, average_precision=True),
    ]:
        cohortgate.compare(result, result)
print(*{found.data["dispatcher"].__name__ for _, found in compilations.buffer})
"""


def run(folder, *words, **settings):
    environment = os.environ | {"PYTHONPATH": str(folder), "NUMBA_CACHE_DIR": "", **settings}
    return subprocess.check_output([sys.executable, *words], cwd=folder, env=environment, text=True).strip()


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    shutil.copytree(files("cohortgate"), folder / "cohortgate", ignore=shutil.ignore_patterns("__pycache__"))
    labels = np.zeros((150, 9, 9), np.int16)
    labels[:5], labels[9] = 1, 2
    write_label_map(folder / "reference.nii.gz", labels)
    write_label_map(folder / "prediction.nii.gz", labels[::-1].astype(np.float32))
    rows = [f"image-{number},{'ab'[number % 2]},1.5,2,30,{40 + number}" for number in range(20)]
    (folder / "boxes.csv").write_text("\n".join(["case,class,x1,y1,x2,y2", *rows]))
    (folder / "found.csv").write_text(
        "\n".join(["case,class,x1,y1,x2,y2,score", *(f"{row},0.7" for row in rows)])
    )
    run(folder, "-m", "cohortgate", "compile")
    return folder


def test_nothing_is_compiled_afterwards(install):
    assert run(install, "-c", LATER_RUN) == ""


def test_another_cache_starts_with_the_installed_code(install, tmp_path):
    assert run(install, "-c", LATER_RUN, NUMBA_CACHE_DIR=str(tmp_path)) == ""
    assert any(tmp_path.rglob("*.nbc"))


def test_the_installed_code_is_used_where_numba_finds_no_folder_to_write(install, tmp_path):
    """Root may write anywhere, so numba is limited to NUMBA_CACHE_DIR, which is not set."""
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "TMPDIR": str(tmp_path)}
    assert run(install, "-c", LATER_RUN, **nowhere) == ""
    assert list(tmp_path.iterdir()) == []


def test_compiling_with_no_folder_to_write_is_an_error(install, capfd):
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}
    with pytest.raises(subprocess.CalledProcessError):
        run(install, "-m", "cohortgate", "compile", **nowhere)
    assert "The compiled code cannot be kept" in capfd.readouterr().err


def test_changed_source_is_compiled_again(install, tmp_path):
    shutil.copytree(install, tmp_path, dirs_exist_ok=True)
    with (tmp_path / "cohortgate/stats/estimators/average_precision.py").open("a") as source:
        source.write("# Changed.\n")
    assert "_summed_precisions" in run(tmp_path, "-c", LATER_RUN, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
