"""The manual's two short plug-ins, installed and run as their users would."""

import importlib
import re
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cohortgate
from cohortgate import InputError, Result, plugin
from cohortgate.execution import plugins
from tests.compatibility import diameters as released
from tests.manual.examples import blocks
from tests.projects import REPOSITORY, Project
from tests.volumes import label_map_of, write_label_map

EXAMPLES = {
    Path(block.file).stem: block.text
    for page in ("guides/add-a-task.md", "reference/plugins.md")
    for block in blocks(REPOSITORY / "docs" / page)
    if block.file and block.language == "python"
}
TRUTH = pd.DataFrame({"case": list("abcd"), "mm": [10, 20, 30, 40]})
FOUND = TRUTH.assign(mm=[11, 20, 34, 37])


def restart(monkeypatch):
    """Stand in for a new process."""
    for module in EXAMPLES:
        sys.modules.pop(module, None)
    monkeypatch.setattr(plugins, "_STARTED", time.time())
    time.sleep(0.02)  # A file's times are coarser than the clock's.


def write_cube(path, slices):
    write_label_map(path, np.arange(8) < np.full((2, 2, 1), slices), spacing=(5, 5, 10))  # 1 mL a slice


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    site = Project(tmp_path / "site")
    for module, text in EXAMPLES.items():
        site.write(f"{module}.py", text)
    site.write("mine-1.dist-info/METADATA", "Name: mine\nVersion: 1\n")
    points = "[cohortgate.tasks]\ndiameter = diameters:TASK\nvolume = volumes:TASK\n"
    site.write("mine-1.dist-info/entry_points.txt", points)
    monkeypatch.syspath_prepend(site.root)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COHORTGATE_CACHE", str(tmp_path / "cache"))
    for case, slices in zip("abc", (5, 2, 4), strict=True):
        write_cube(f"ref/{case}.nii.gz", 4)
        write_cube(f"pred/{case}.nii.gz", slices)
    restart(monkeypatch)
    yield site
    for module in EXAMPLES:
        sys.modules.pop(module, None)


@pytest.fixture
def volume(cli):
    def score(*words):
        """Return the mean error, and how many cases came from the cache."""
        run = cli("score", "volume", "ref", "pred", "--out", "out", "--jobs", 2, *words)
        assert run.code == 0, run.err
        reused = re.search(r"(\d) of 3 cases came from the cache", run.out)
        return Result.load("out").metrics["error"].value, int(reused[1]) if reused else 0

    return score


def test_the_short_form_gives_the_result_of_the_released_long_form():
    short, long = (
        plugin.check_task(task, TRUTH, FOUND, tolerance_mm=3) for task in ("diameter", released.TASK)
    )
    assert {name: own.value for name, own in long.metrics.items()} == {"error": 2, "within": 0.75}
    assert short.digest == long.digest


def test_label_maps_are_read_drawn_and_served_from_the_cache(volume):
    assert volume() == (1, 0)
    first = {path.name: path.read_bytes() for path in Path("out").iterdir()}
    assert Result.load("out").figures[0].series[0].points == ((1, 0), (2, 1), (3, 2))
    assert b"Errors in order" in first["report.html"]
    assert volume() == (1, 3)
    assert {path.name: path.read_bytes() for path in Path("out").iterdir()} == first
    write_cube("pred/a.nii.gz", 8)
    assert volume() == (2, 2)


def test_an_edited_plugin_gets_none_of_the_old_codes_scores(volume, site, monkeypatch):
    volume()
    site.write("volumes.py", EXAMPLES["volumes"].replace("/ 1000", "/ 100"))
    assert volume() == volume() == (1, 0)  # The old code is still loaded, and must store nothing.
    restart(monkeypatch)
    assert [volume(), volume()] == [(10, 0), (10, 3)]
    site.write("library-2.dist-info/METADATA", "Name: library\nVersion: 2\n")
    assert volume() == (10, 0)


def test_options_are_part_of_the_key():
    results = (cohortgate.score("diameter", TRUTH, FOUND, case_cache=True, tolerance_mm=mm) for mm in (1, 3))
    assert [own.metrics["within"].value for own in results] == [0.5, 0.75]


def test_fingerprints_cover_the_voxels_and_not_the_bytes():
    before = cohortgate.score("volume", "ref", "pred").fingerprints
    Path("pred/a.nii.gz").unlink()
    write_cube("pred/a.nii", 5)
    assert cohortgate.score("volume", "ref", "pred").fingerprints == before
    write_cube("pred/a.nii", 3)
    assert cohortgate.score("volume", "ref", "pred").fingerprints.prediction != before.prediction


def test_a_missing_prediction_is_refused_or_scored_as_empty(volume):
    Path("pred/c.nii.gz").unlink()
    with pytest.raises(InputError, match=r"no prediction for 1 case: c.*missing=empty"):
        cohortgate.score("volume", "ref", "pred")
    assert volume("missing=empty")[0] == pytest.approx(7 / 3)
    assert Result.load("out").cases.missing == 1
    with pytest.raises(InputError, match=r"1 case: d. Add them.$"):
        cohortgate.score("diameter", TRUTH, FOUND[:3])
    with pytest.raises(InputError, match="Leave out missing=empty"):
        cohortgate.score("diameter", TRUTH, FOUND[:3], missing="empty")
    with pytest.raises(InputError, match="Give the predictions too"):
        cohortgate.score("diameter", TRUTH)


def test_bad_files_are_reported_together():
    for case in "ac":
        Path(f"pred/{case}.nii.gz").write_text("no volume")
    with pytest.raises(InputError, match=r"(?s)2 cases cannot be used.*Case a: pred/a.*Case c: pred/c"):
        cohortgate.score("volume", "ref", "pred")


def test_ratios_undefined_values_and_arrays():
    def checked(**changes):
        task = importlib.import_module("diameters").TASK
        return plugin.check_task(replace(task, measure=replace(task.measure, **changes)), TRUTH, FOUND)

    def score(reference, prediction, options):
        return {"error": None if reference[0] == 10 else 1, "within": (1, reference[0])}

    found = checked(load=np.atleast_1d, score=score).metrics
    assert (found["error"].patients, found["within"].value) == (3, 0.04)
    with pytest.raises(InputError, match="a set cannot be hashed"):
        checked(load=lambda mm: {mm})


def test_a_prediction_is_put_on_the_references_grid():
    voxels = np.arange(8, dtype=np.uint8).reshape(2, 2, 2)
    flip = np.array([[-1, 0, 0, 1], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    flipped = plugin.read_label_map(write_label_map("flipped.nii", voxels[::-1], affine=flip))
    assert (plugin.on_grid(flipped, label_map_of(voxels).grid).voxels() == voxels).all()
    with pytest.raises(InputError, match="does not lie on the grid"):
        plugin.on_grid(flipped, label_map_of(voxels, (2, 2, 2)).grid)


def test_a_folder_of_masks_is_read_by_name():
    for name in ("liver", "spleen"):
        write_cube(f"masks/a/{name}.nii.gz", 2)
    ((_, files),) = plugin.find_case_files("masks", [".nii.gz"])
    assert list(plugin.read_structures(files)) == ["liver", "spleen"]
    with pytest.raises(InputError, match="holds 2 structures"):
        plugin.read_label_map(files)


def test_a_worker_with_other_code_is_refused(site, monkeypatch):
    sent = plugins.on_same_code(plugins.find_plugin("volume"), abs)
    site.write("volumes.py", EXAMPLES["volumes"] + "# The next release.\n")
    restart(monkeypatch)
    with pytest.raises(InputError, match="other code for volumes"):
        sent(1)


@pytest.mark.slow
def test_dasks_workers_score_a_plugin_and_fill_the_cache(volume):
    assert [volume("--executor", "dask"), volume()] == [(1, 0), (1, 3)]


def test_the_imaging_libraries_are_imported_only_on_use():
    script = (
        "import sys, cohortgate.plugin; print(*{'nibabel', 'numba', 'pydicom', 'PIL'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


def test_the_labels_of_a_row_and_the_mask_of_an_array_are_hashed():
    def fingerprint(value):
        measure = plugin.ByCase(
            read=lambda source, options: [("a", value)],
            score=lambda reference, prediction, options: {"m": 1},
            metrics={"m": plugin.Metric()},
        )
        return plugin.check_task(
            plugin.Task("own", 1, plugin.Options, measure), TRUTH, FOUND
        ).fingerprints.prediction

    values = [pd.Series([1, 2], list(labels)) for labels in ("lr", "rl")]
    values += [np.ma.masked_array([1, 2], mask) for mask in ([0, 1], [1, 0])]
    assert len(set(map(fingerprint, values))) == 4
