import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import SimpleITK

from cohortgate import InputError
from cohortgate.core.hashing import digest
from cohortgate.execution import software
from cohortgate.execution.case_cache import CacheRecipe, CaseCache, CaseInputs
from cohortgate.execution.executor import Executor
from cohortgate.tasks.segmentation import sources
from cohortgate.tasks.segmentation.pair import Scorer
from tests.dicom_scenes import LPS, RAS, SECRET, SHAPE, around, write_rtstruct, write_seg, write_series
from tests.own_source import EDITS
from tests.scale.scenes import begun, bundle, write_cohort, write_rod
from tests.tasks.segmentation.scenes import block, converted, score
from tests.volumes import write_label_map

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture
def scored(monkeypatch):
    """The cases that were really read since it was last called."""
    names, read = [], Scorer.read_reference

    def counting(scorer, case):
        names.append(case.reference[0].path.name.split(".")[0])
        return read(scorer, case)

    def take():
        found, names[:] = sorted(names), []
        return found

    monkeypatch.setattr(Scorer, "read_reference", counting)
    return take


@pytest.fixture
def command(cli, monkeypatch, tmp_path):
    """With the cache on."""
    monkeypatch.setenv("COHORTGATE_CACHE", str(tmp_path / "cache"))
    return cli


def cached(*arguments, **options):
    return score(*(arguments or ("ref", "pred")), case_cache="cache", **options).summary


def fresh(*arguments, **options):
    return score(*(arguments or ("ref", "pred")), **options).summary


def entries():
    return sorted(path for path in Path("cache").rglob("*") if path.is_file())


def test_asking_for_a_median_rescores_no_case(scored):
    write_cohort(3)
    cached()
    scored()
    assert cached(statistics=["median"]).statistics
    assert scored() == []


def test_one_changed_prediction_among_many_rescores_one(scored):
    write_cohort(50)
    before = cached()
    assert len(scored()) == 50

    path, old = Path("pred/c017.nii"), Path("pred/c017.nii").stat()
    write_rod(path, 35)
    os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns))
    assert path.stat().st_size == old.st_size
    after = cached()
    assert scored() == ["c017"]
    assert before != after == fresh()


def test_the_bundle_is_the_same_bytes_and_only_the_terminal_tells(command, scored, monkeypatch):
    write_cohort(6)
    write_rod("pred/c001.nii", 9, label=2)
    Path("pred/c002.nii").unlink()
    words = [
        "score",
        "segmentation",
        "ref",
        "pred",
        "missing=empty",
        "regions={all2:[1,2]}",
        "metrics=[lesions,hd]",
        "--out",
    ]
    first, second = command(*words, "first"), command(*words, "second")
    assert len(scored()) == 6
    assert "cache" not in first.out
    assert "Scoring volumes: 6 of 6 cases came from the cache." in second.out

    monkeypatch.setenv("COHORTGATE_CACHE", "off")
    assert command(*words, "plain").code == 0
    assert len(scored()) == 6
    assert bundle("first") == bundle("second") == bundle("plain")


@pytest.mark.slow
def test_a_killed_run_resumes(command, scored):
    write_cohort(10)
    Path("once-c006").touch()
    words = ["score", "segmentation", "ref", "pred", "--out", "out"]
    program = (
        "from tests.scale.scenes import set_trap; from cohortgate.cli import main; set_trap('.'); main()"
    )
    path = os.pathsep.join([str(REPOSITORY), *filter(None, [os.environ.get("PYTHONPATH")])])
    killed = subprocess.run([sys.executable, "-c", program, *words], env=os.environ | {"PYTHONPATH": path})
    assert (killed.returncode, len(begun("."))) == (-signal.SIGKILL, 7)

    assert "6 of 10 cases came from the cache" in command(*words).out
    assert scored() == ["c006", "c007", "c008", "c009"]


@pytest.mark.parametrize(
    "option",
    [
        {"tolerance_mm": 0.1},
        {"hd95": "pooled"},
        {"pad_mm": 1},
        {"metrics": ["lesions"]},
        {"regions": {"whole": [1]}},
        {"reference_map": {1: 2}, "prediction_map": {1: 2}},
    ],
    ids=lambda option: next(iter(option)),
)
def test_an_option_that_changes_a_case_is_in_its_key(option):
    write_cohort(3)
    assert cached().metrics != cached(**option).metrics == fresh(**option).metrics


def test_moved_files_and_another_cohort_rescore_nothing(scored):
    write_cohort(4)
    cached()
    shutil.move("ref", "labels")
    Path("cohort.csv").write_text("case,site\nc000,A\nc003,B\n")
    scored()
    found = cached("labels", "pred", "cohort.csv", classes=[1])
    assert scored() == []
    assert found == fresh("labels", "pred", "cohort.csv", classes=[1])


def test_a_new_class_in_one_reference_reaches_the_cached_cases():
    write_cohort(3)
    cached()
    write_rod("ref/c001.nii", 9, label=2)
    assert "dice/2" in cached().metrics
    assert cached() == fresh()


def test_the_search_for_twins_is_cached_and_still_finds_them(monkeypatch):
    write_cohort(3)
    Path("cohort.csv").write_text("case,split\nc000,test\nc001,test\nc002,train\n")
    cached("ref", "pred", "cohort.csv", split="test")
    read, real = [], sources.read_segments
    monkeypatch.setattr(sources, "read_segments", lambda own, how: read.append(own) or real(own, how))
    shutil.copy("ref/c000.nii", "ref/c002.nii")
    with pytest.raises(InputError, match="identical references"):
        cached("ref", "pred", "cohort.csv", split="test")
    assert len(read) == 1


def test_other_software_shares_no_entry(scored, monkeypatch):
    write_cohort(1)
    cached()
    upgraded = software.versions() | {"numpy": "99"}
    monkeypatch.setattr(software, "_installed", lambda: upgraded)
    cached()
    assert (len(scored()), len(entries())) == (2, 1), "a process that was upgraded under stores nothing"
    monkeypatch.setattr(software, "_IMPORTED", upgraded)
    cached()
    assert (len(scored()), len(entries())) == (1, 2)


def test_an_edit_to_the_source_is_another_version(edit_source):
    found = set()
    for text in ("x = 1", "x = 2", "x = 1"):
        edit_source("kernel/metrics.py", text)
        found.add(software.versions()["cohortgate"])
    assert len(found) == 2


@pytest.mark.parametrize(("edited", "outdates"), EDITS.items())
def test_only_the_tasks_code_and_the_spine_outdate_its_cases(scored, edit_source, edited, outdates):
    write_cohort(1)
    cached()
    scored()
    edit_source(edited)
    cached()
    assert bool(scored()) == outdates


def test_a_lower_limit_refuses_a_cached_file(monkeypatch):
    write_cohort(1)
    cached()
    monkeypatch.setenv("COHORTGATE_MAX_VOXELS", "10")
    with pytest.raises(InputError, match="COHORTGATE_MAX_VOXELS"):
        cached()


@pytest.mark.parametrize("is_restored_at_once", [False, True])
def test_a_file_that_changes_while_it_is_scored_is_not_kept(monkeypatch, is_restored_at_once):
    write_cohort(1)
    path, real = Path("pred/c000.nii"), Scorer.score
    original, expected = path.read_bytes(), fresh()

    def meddling(scorer, case):
        write_rod(path, 35)
        found = real(scorer, case)
        if is_restored_at_once:
            path.write_bytes(original)
        return found

    with monkeypatch.context() as patch:
        patch.setattr(Scorer, "score", meddling)
        assert cached() != expected
    path.write_bytes(original)
    assert cached() == expected


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, other: own[:-20],
        lambda own, other: b"",
        lambda own, other: own.replace(b'"dice":0.', b'"dice":1.'),
        lambda own, other: other,
    ],
    ids=["torn", "empty", "one digit", "another case's"],
)
def test_a_damaged_entry_is_scored_again_and_mended(scored, damage):
    write_cohort(2)
    expected, (first, second) = cached(), entries()
    first.write_bytes(damage(first.read_bytes(), second.read_bytes()))
    scored()
    assert cached() == cached() == expected
    assert len(scored()) == 1


def test_a_cache_that_cannot_be_written_costs_only_time():
    write_cohort(2)
    Path("cache").write_text("a file in its place")
    assert cached() == fresh()


def test_writers_side_by_side_agree():
    Path("file").write_text("content")
    recipe = CacheRecipe(list[float], None, lambda number: CaseInputs([Path("file")], number))
    work = {str(number): number for number in range(60)}

    def thirds(number):
        return [number / 3, float("inf")] * 500

    with ThreadPoolExecutor(4) as pool:
        found = pool.map(
            lambda _: Executor(2, cache=CaseCache.at("cache")).map(thirds, work, "", recipe), range(8)
        )
    assert list(found) == [Executor().map(thirds, work, "")] * 8


def test_the_entries_used_longest_ago_make_room():
    store = CaseCache(str(Path("cache").absolute()), most_bytes=256 * 3 * 4096)
    keys = [f"ab{digest(number)[:61]}1" for number in range(5)]
    for age, key in enumerate(keys):
        store.write(key, b"[]")
        os.utime(Path("cache/ab", key), (age, age))
    Path("cache/ab/notes.txt").touch()
    assert store.read(keys[0]) == b"[]"
    store.write("ab" + "0" * 62, b"[]")
    assert {path.name for path in entries()} == {keys[0], keys[4], "ab" + "0" * 62, "notes.txt"}


@pytest.mark.parametrize(
    ("suffix", "is_kept"), [(".nrrd", True), (".mha", True), (".nhdr", False), (".mhd", False)]
)
def test_voxels_that_are_kept_beside_their_header_are_always_read(scored, suffix, is_kept):
    write_cohort(1)

    def predict(length):
        image = SimpleITK.ReadImage(converted(write_rod("rod.nii", length), Path("rod.mha")))
        SimpleITK.WriteImage(image, f"c000{suffix}")
        return cached("ref/c000.nii", f"c000{suffix}")

    assert predict(8) != predict(35) == predict(35)
    assert len(scored()) == (2 if is_kept else 3)


@pytest.mark.parametrize("images", [None, "scans", "scans/{case}"])
def test_a_dicom_objects_series_is_in_its_key_and_no_identity_is_in_the_cache(scored, images):
    series = write_series(Path("scans/a"))
    write_rtstruct(Path("scans/a/rt.dcm"), series, {"liver": [(1, around((1, 6), (2, 9)))]})
    write_seg(Path("pred/a.dcm"), series, {"liver": block(SHAPE, (1, 6), (2, 9), (1, 3))})
    sides = "scans/{case}/rt.dcm", "pred"
    before = cached(*sides, images=images)
    assert cached(*sides, images=images) == before
    assert scored() == ["rt"]

    (stored,) = (path.read_text() for path in entries())
    assert SECRET not in stored
    assert "1.2.826" not in stored
    assert json.loads(stored.partition("\n")[2])[0]["classes"]

    next(Path("scans/a").glob("IM*-0")).unlink()
    after = cached(*sides, images=images)
    assert scored() == ["rt"]
    assert before != after == fresh(*sides, images=images)


def test_the_grid_of_a_scan_is_in_the_key_of_a_cropped_file():
    series = write_series(Path("series"), affine=LPS)
    mask = block(SHAPE, (1, 6), (2, 9), (1, 3))
    write_seg(Path("ref/a.dcm"), series, {"liver": mask, "spleen": np.roll(mask, 6, axis=0)})
    write_seg(Path("pred/a.dcm"), series, {"liver": mask})
    distances = []
    for slices in (SHAPE[2], 40):
        write_label_map(Path("scans/a.nii"), np.zeros((*SHAPE[:2], slices), np.uint8), affine=RAS)
        distances.append(cached(images="scans").metrics["hd95/spleen"].value)
    assert distances[0] < distances[1] == fresh(images="scans").metrics["hd95/spleen"].value


def test_readers_are_cached_by_case(command, monkeypatch):
    write_cohort(4)
    shutil.copytree("ref", "third")
    words = ["agreement", "segmentation", "ref", "pred", "third", "--out"]
    command(*words, "first")
    write_rod("third/c002.nii", 35)
    assert "Scoring readers: 3 of 4 cases came from the cache." in command(*words, "second").out
    monkeypatch.setenv("COHORTGATE_CACHE", "off")
    command(*words, "plain")
    assert bundle("first") != bundle("second") == bundle("plain")


def test_the_cache_is_the_users_own_unless_it_is_named(monkeypatch, tmp_path):
    monkeypatch.delenv("COHORTGATE_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert CaseCache.of_user().folder == str(tmp_path / "cohortgate/cases")
