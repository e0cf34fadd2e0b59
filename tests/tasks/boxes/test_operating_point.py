import hashlib

import numpy as np
import pandas as pd
import pytest

import cohortgate
from cohortgate import InputError, NothingScoredError
from tests.tasks.boxes import oracle
from tests.tasks.boxes.scenes import Manifest, line, random_scene, sheet, values, write_lines

FACE, NEAR = [100, 100, 100, 100], [106, 106, 88, 88, 0.9]
TUNE = {image: [NEAR, [300, 300, 30, 30, 0.6 if image == "a" else 0.3]] for image in "abcd"}


@pytest.fixture
def manifest(tmp_path):
    return Manifest.of(tmp_path, {image: [FACE] for image in "abcdr"}, splits=["tune"] * 4 + ["report"])


@pytest.mark.parametrize(("reported", "missed"), [([NEAR], 0), ([[130, 130, 40, 40, 0.9], [*FACE, 0.3]], 1)])
def test_the_point_is_chosen_on_tune_alone_and_reported_on_report(manifest, reported, missed):
    result = manifest.score(TUNE | {"r": reported}, operating_point=True)
    assert [result.summary.options[key] for key in ("threshold", "pad", "split")] == [0.31, 0.1, "report"]
    assert (result.cases.scored, result.metrics["miss_rate"].value) == (1, missed)
    assert any(
        "threshold 0.31, pad 0.1: miss rate 0.000" in note and "0.250 false" in note for note in result.notes
    )
    fixed = manifest.score(TUNE | {"r": reported}, threshold=0.31, pad=0.1)
    assert (fixed.metrics, fixed.fingerprints.cohort) == (result.metrics, result.fingerprints.cohort)
    grid = sheet(result, "operating_grid.csv")
    assert (len(grid), grid[grid["chosen"]]["false_masks_per_image"].tolist()) == (95 * 21, [0.25])


def test_both_rules_are_options(manifest):
    options = manifest.score(
        TUNE | {"r": []}, operating_point=True, min_complete_share=0, max_false_masks=0
    ).summary.options
    assert (options["threshold"], options["pad"]) == (0.61, 0)


def test_a_point_that_misses_too_much_is_refused_with_the_nearest(manifest, cli, tmp_path):
    found = TUNE | {"d": [], "r": []}
    assert any("miss rate 0.250" in note for note in manifest.score(found, operating_point=True).notes)
    path = write_lines(tmp_path / "d.jsonl", [line(*own) for own in found.items()])
    done = cli(
        "score",
        "boxes",
        manifest.folder,
        path,
        "operating_point=true",
        "max_miss_rate=0.1",
        "--out",
        tmp_path / "out",
    )
    assert (done.code, "threshold 0.31, pad 0.1: miss rate 0.250" in done.err) == (3, True)
    with pytest.raises(NothingScoredError, match="no object is found"):
        manifest.score({image: [] for image in found}, operating_point=True)


@pytest.mark.parametrize(
    "options", [{"tune_split": "report"}, {"split": "all"}, {"tune_split": "val", "split": "val"}]
)
def test_tuning_on_what_is_reported_is_refused(manifest, options):
    with pytest.raises(InputError, match="may not be tuned on the images that it is reported on"):
        manifest.score(TUNE | {"r": []}, operating_point=True, **options)


def test_tune_images_need_predictions_too(manifest):
    with pytest.raises(InputError, match="no prediction for 4 cases"):
        manifest.score({"r": []}, operating_point=True)
    notes = manifest.score(TUNE, operating_point=True, split="tune").notes
    assert any("look better than they would" in note for note in notes)


def test_the_grid_agrees_with_shapely(tmp_path):
    faces, boxes = random_scene(1)
    manifest = Manifest.of(tmp_path, faces, (100, 100), splits="tune")
    result = manifest.score(
        boxes, operating_point=True, split="tune", min_complete_share=0, max_false_masks=9
    )
    for point in sheet(result, "operating_grid.csv").sample(25, random_state=0).itertuples():
        judged = [oracle.judge(faces[i], boxes[i], (100, 100), point.threshold, point.pad) for i in faces]
        coverage, found = (np.concatenate([own[part] for own in judged]) for part in (0, 1))
        assert [point.miss_rate, point.complete_of_found, point.false_masks_per_image] == pytest.approx(
            [
                np.mean(coverage < 0.9),
                np.mean(coverage[found > 0] > 1 - 1e-9),
                np.mean([own[2] for own in judged]),
            ]
        )
    result.save(tmp_path / "bundle")
    assert "Miss rate, on the tune split" in (tmp_path / "bundle/report.html").read_text()


def test_without_splits_the_hash_rule_deals_whole_patients(tmp_path):
    def is_tune(name):
        return int.from_bytes(hashlib.sha256(f"solid-mask:split:0:{name}".encode()).digest()) % 5 == 0

    images = [f"i{number:02}" for number in range(40)]
    manifest, found = (
        Manifest.of(tmp_path, {image: [FACE] for image in images}),
        {image: [NEAR] for image in images},
    )
    assert list(manifest.score(found, split="tune").case_table["case"]) == list(filter(is_tune, images))
    cohort = pd.DataFrame({"case": images, "patient": [f"p{number // 2}" for number in range(40)]})
    reported = manifest.score(found, cohort, operating_point=True).case_table
    assert list(reported["patient"]) == [patient for patient in cohort["patient"] if not is_tune(patient)]


@pytest.mark.realdata
def test_the_real_manifest(real_data, tmp_path):
    folder = real_data / "boxes/solid_mask_excerpt"
    images = pd.read_csv(folder / "images.csv", dtype=str)
    path = write_lines(tmp_path / "d.jsonl", [line(image, []) for image in images["imageId"]])
    result = cohortgate.score("boxes", folder, path)
    assert (result.cases.scored, values(result, "miss_rate")) == (6, [1])
    assert [result.metrics[name].denominator for name in ("miss_rate", "depiction_miss_rate")] == [14, 1]
    assert [found["miss_rate"].denominator for found in result.subgroups["size"].values()] == [0, 7, 3, 1, 3]

    images.drop(columns="split").to_csv(tmp_path / "images.csv", index=False)
    (tmp_path / "faces.csv").write_bytes((folder / "faces.csv").read_bytes())
    assert cohortgate.score("boxes", tmp_path, path, split="report").fingerprints == result.fingerprints
