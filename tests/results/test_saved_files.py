"""Faults of manifests and splits that other tools have had, through the public API."""

import json

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

import cohortgate
from cohortgate import InputError
from cohortgate.evaluation import evaluate_manifest
from tests.tasks.findings.scenes import random_cases, write_manifest

IDS = ["007", "7", "1e3", "NA"]
TASKS = pytest.mark.parametrize("task", ["table", "findings"])


def score(task, folder, cohort, predicted=IDS, encoding="utf-8", **options):
    """Every reference says 1, and so does the prediction of each case but 7."""
    texts = {
        "cohort": cohort,
        "reference": ["case,mass", *(f"{case},1" for case in IDS)],
        "prediction": ["case,mass", *(f"{case},{int(case != '7')}" for case in predicted)],
    }
    for name, lines in texts.items():
        (folder / name).write_text("\n".join(lines), encoding=encoding)
    if task == "table":
        return cohortgate.score(task, folder / "cohort", folder / "prediction", **options)
    return cohortgate.score(task, folder / "reference", folder / "prediction", folder / "cohort", **options)


@TASKS
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_tables_encoding_changes_nothing(task, encoding, tmp_path):
    cohort = ["case,site", *(f"{case},Zürich" for case in IDS)]
    assert score(task, tmp_path, cohort, encoding=encoding).digest == score(task, tmp_path, cohort).digest


def test_a_bom_changes_nothing_in_a_manifest_report_or_baseline(tmp_path):
    manifest, baseline = write_manifest(tmp_path, random_cases(0, size=5)), tmp_path / "baseline.json"
    baseline.write_text(json.dumps(evaluate_manifest(manifest)))
    plain = evaluate_manifest(manifest, baseline), cohortgate.score("findings", manifest).digest
    for path in tmp_path.rglob("*.json"):
        path.write_text(path.read_text(), encoding="utf-8-sig")
    assert (evaluate_manifest(manifest, baseline), cohortgate.score("findings", manifest).digest) == plain


@TASKS
def test_ids_that_look_like_numbers_or_blanks_stay_apart(task, tmp_path):
    score(task, tmp_path, ["case", *IDS]).save(tmp_path / "bundle")
    rows = cohortgate.Result.load(tmp_path / "bundle").observations
    rows = rows[rows["metric"].isin(["mass", "recall"])]
    assert dict(zip(rows["case"], rows["numerator"], strict=True)) == {"007": 1, "7": 0, "1e3": 1, "NA": 1}


@TASKS
@pytest.mark.parametrize(
    ("case", "written", "cause"), [("007", "07", "zero padding"), ("NA", "na", "letter case")]
)
def test_unmatched_ids_are_listed_with_a_hint(task, case, written, cause, tmp_path):
    with pytest.raises(InputError, match=f"no prediction for 1 case: {case}.*differ only in {cause}"):
        score(task, tmp_path, ["case", *IDS], [written if other == case else other for other in IDS])


@TASKS
@pytest.mark.parametrize("split", [None, "test"])
def test_a_patient_in_two_splits_is_named(task, split, tmp_path):
    cohort = ["case,patient,split", "007,p,train", "7,p,test", "NA,q,test"]
    with pytest.raises(InputError, match=r"more than one split: p \(test and train\)"):
        score(task, tmp_path, cohort, split=split)


@TASKS
def test_equal_labels_in_two_splits_are_no_leak(task, tmp_path):
    assert score(task, tmp_path, ["case,split", "007,train", "NA,test"]).cases.scored == 2


def score_masks(folder, voxels, splits, **options):
    for case, size in zip("abc", voxels, strict=True):
        mask = (np.arange(27) < size).astype(np.uint8).reshape(3, 3, 3)
        nib.Nifti1Image(mask, np.eye(4)).to_filename(folder / (case + (".nii" if case == "a" else ".nii.gz")))
    cohort = pd.DataFrame({"case": list("abc"), "split": splits.split()})
    return cohortgate.score("segmentation", folder, folder, cohort, **options)


@pytest.mark.parametrize("split", [None, "test"])
def test_one_image_under_two_names_in_two_splits_is_refused(split, tmp_path):
    with pytest.raises(InputError, match=r"two names: a \(train\) and c \(test\)\."):
        score_masks(tmp_path, [5, 6, 5], "train test test", split=split)


@pytest.mark.parametrize(
    ("voxels", "splits"), [([0, 6, 0], "train test test"), ([5, 6, 5], "test train test")]
)
def test_empty_references_and_twins_within_a_split_are_no_leak(voxels, splits, tmp_path):
    assert score_masks(tmp_path, voxels, splits).cases.scored == 3
