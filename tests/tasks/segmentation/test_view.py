import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import SimpleITK
from PIL import Image

from cohortgate import Result
from cohortgate.results.viewing import case_viewer, view_request
from tests.dicom_scenes import RAS, SHAPE, write_seg, write_series
from tests.tasks.segmentation.scenes import block, converted, score
from tests.volumes import write_in_orientation, write_label_map

SIZE = (24, 20, 12)
ORGAN = block(SIZE, (3, 12), (2, 9), (2, 8))
LOST = block(SIZE, (3, 6), (2, 5), (5, 8))
SPECK = block(SIZE, (22, 23), (18, 19), (11, 12))
SCAN = np.arange(np.prod(SIZE), dtype=np.int16).reshape(SIZE)


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shown(metric="dice/fg", case="a", images=None, pixels=True, **results):
    return case_viewer(view_request(results, images=images))(case, metric, pixels)


def written(**folders):
    for folder, values in folders.items():
        write_in_orientation(f"{folder}/a.nii.gz", values)


@pytest.mark.parametrize(
    ("reference", "prediction", "scan"), [("LPS", "RAS", "PIR"), ("RAS", "SLA", "LAS"), ("PIR", "PIR", "IRP")]
)
def test_every_stored_orientation_is_shown_in_lps(reference, prediction, scan):
    write_in_orientation("ref/a.nii.gz", ORGAN, reference)
    write_in_orientation("new/a.nii.gz", ORGAN - LOST, prediction)
    write_in_orientation("scans/a_0000.nii.gz", SCAN, scan)
    view = shown(images="scans", prediction=score("ref", "new"))
    volume = view.volume
    assert (volume.spacing_mm, volume.focus, view.warnings) == ((1, 2, 3), (4, 3, 6), ())
    assert volume.oriented
    np.testing.assert_array_equal(volume.scan, SCAN)
    np.testing.assert_array_equal(volume.masks["reference"], ORGAN)
    np.testing.assert_array_equal(volume.masks["prediction"], ORGAN - LOST)


def test_a_distance_opens_at_the_furthest_error_and_a_perfect_case_at_the_baselines():
    written(ref=ORGAN, new=ORGAN - LOST + SPECK)
    result = score("ref", "new")
    assert shown("hd95/1", prediction=result).volume.focus == (22, 18, 11)
    assert shown("dice/1", prediction=result).volume.focus == (4, 3, 6)
    assert shown(baseline=result, candidate=score("ref", "ref")).volume.focus == (4, 3, 6)


def test_a_mean_shows_the_class_that_lost_most_and_its_volumes_need_no_files():
    other = block(SIZE, (14, 20), (10, 18), (1, 5), label=2)
    written(ref=ORGAN + other, old=ORGAN, new=ORGAN - LOST)
    options = {"labels": {1: "liver", 2: "=spleen"}}
    old, new = score("ref", "old", **options), score("ref", "new", **options)
    shutil.rmtree("ref")
    (lost,) = shown(pixels=False, baseline=old, candidate=new).facts
    assert (lost.label, lost.values) == (
        "Volume of liver",
        {"reference": "2.268 mL", "baseline": "2.268 mL", "candidate": "2.106 mL"},
    )
    (worst,) = shown(pixels=False, prediction=new).facts
    assert (worst.label, worst.values["prediction"]) == ("Volume of =spleen", "not predicted")


def test_a_bundle_of_the_first_release_gives_voxels():
    result = Result.load(Path(__file__).parents[2] / "compatibility/v1/segmentation")
    view = shown(case=result.case_table["case"][0], prediction=result)
    assert view.facts[0].values["reference"].endswith(" voxels")
    assert view.volume is None
    assert "--reference" in view.warnings[0]


def test_relabelling_regions_and_what_is_ignored_are_as_scored():
    written(ref=ORGAN + LOST + 9 * SPECK, new=7 * (ORGAN + SPECK))
    result = score("ref", "new", regions={"both": [1, 2]}, prediction_map={7: 1}, ignore_label=9)
    masks = shown("dice/both", prediction=result).volume.masks
    np.testing.assert_array_equal([masks["reference"], masks["prediction"]], [ORGAN, ORGAN])


def test_a_structure_that_only_one_side_names_is_found_through_a_pattern():
    for path, values in {"ref/a/liver": ORGAN, "new/a/liver": ORGAN, "new/a/cyst": LOST}.items():
        write_in_orientation(f"{path}.nii.gz", values)
    score("ref", "new/{case}/{class}.nii.gz").save("bundle")
    masks = shown("dice/cyst", baseline=score("ref", "ref"), candidate=Result.load("bundle")).volume.masks
    assert {name: mask.sum() for name, mask in masks.items()} == {
        "reference": 0,
        "baseline": 0,
        "candidate": 27,
    }


def test_files_that_changed_or_went_are_named_and_the_rest_is_drawn():
    written(ref=ORGAN, old=ORGAN, new=ORGAN - LOST, scans=SCAN)
    results = {"baseline": score("ref", "old"), "candidate": score("ref", "new", images="scans")}
    assert shown(**results).volume.scan is not None
    written(ref=ORGAN + SPECK, new=ORGAN)
    shutil.rmtree("old")
    Path("scans").rename("moved")
    view = shown(**results)
    assert (list(view.volume.masks), view.volume.scan) == (["reference", "candidate"], None)
    for warning, words in zip(
        view.warnings,
        ["a.nii.gz, has changed", "baseline is not drawn", "a.nii.gz, has changed", "--images"],
        strict=True,
    ):
        assert words in warning
    assert shown(images="moved/{case}.nii.gz", **results).volume.scan is not None


def test_a_case_with_no_prediction_is_drawn_empty():
    written(ref=ORGAN, new=ORGAN)
    write_in_orientation("ref/b.nii.gz", LOST)
    view = shown(case="b", prediction=score("ref", "new", missing="empty"))
    assert (view.facts[0].values["prediction"], view.warnings) == ("no prediction", ())
    assert not view.volume.masks["prediction"].any()


class TestScans:
    def test_a_crop_is_shown_within_its_scan(self):
        written(whole=ORGAN, scans=SCAN)
        Path("ref").mkdir()
        nib.save(nib.load("whole/a.nii.gz").slicer[2:14, 1:10, 2:9], "ref/a.nii.gz")
        volume = shown(images="scans", prediction=score("ref", "ref")).volume
        np.testing.assert_array_equal([volume.scan, volume.masks["reference"]], [SCAN, ORGAN])
        assert ORGAN[volume.focus]

    def test_a_coarser_scan_is_interpolated_and_one_from_elsewhere_is_not_drawn(self):
        written(ref=ORGAN, whole=SCAN)
        result, whole = score("ref", "ref"), nib.load("whole/a.nii.gz")
        nib.save(whole.slicer[::2], "a.nii")
        converted("a.nii", Path("coarse/a.nrrd"))
        np.testing.assert_allclose(shown(images="coarse", prediction=result).volume.scan[:23], SCAN[:23])
        write_label_map("far/a.nii", SCAN, affine=nib.affines.from_matvec(np.eye(3), (500, 0, 0)))
        assert "does not cover" in shown(images="far", prediction=result).warnings[0]

    def test_stored_values_are_scaled(self):
        write_label_map("ref/a.nii", ORGAN)
        write_label_map("scans/a.nii", 0 * SCAN + 6, byte_order=">", scl_slope=4, scl_inter=-1024)
        assert (shown(images="scans", prediction=score("ref", "ref")).volume.scan == -1000).all()

    def test_a_dicom_object_finds_its_series_among_others(self, tmp_path):
        liver = block(SHAPE, (1, 6), (2, 9), (1, 3))
        write_series(tmp_path / "archive/1")
        write_seg(tmp_path / "ref/a.dcm", write_series(tmp_path / "archive/2"), {"liver": liver})
        write_label_map("new/a.nii", liver, affine=RAS)
        view = shown(images="archive", prediction=score("ref", "new"))
        assert (view.volume.scan.shape, view.warnings) == (SHAPE, ())
        np.testing.assert_array_equal(view.volume.masks["reference"], liver)

    def test_a_photograph_keeps_its_colours_and_stays_upright(self):
        mask = block((10, 16), (1, 3), (9, 15))
        photo = np.uint8([(0, 0, 90), (200, 30, 0)])[mask]
        for folder, pixels in {"ref": mask, "photos": photo.repeat(2, axis=0).repeat(2, axis=1)}.items():
            Path(folder).mkdir()
            Image.fromarray(pixels).save(f"{folder}/a.png")
        volume = shown(images="photos", prediction=score("ref", "ref")).volume
        assert (volume.shape, volume.oriented, volume.measured) == ((16, 10, 1), False, False)
        np.testing.assert_array_equal(volume.masks["reference"][:, :, 0], mask.T)
        np.testing.assert_array_equal(volume.scan[:, :, 0], photo.swapaxes(0, 1))


@pytest.mark.realdata
@pytest.mark.parametrize(
    ("labels", "scan"),
    [("example_seg.nii.gz", "example_ct_sm.nii.gz"), ("example_seg_dicom.nii.gz", "example_ct_dicom")],
)
def test_a_real_liver_is_soft_tissue_on_the_right_as_itk_has_it(real_data, labels, scan):
    folder = real_data / "segmentation/totalsegmentator"
    result = score(folder / labels, folder / labels, classes=[5])
    volume = shown("dice/5", labels.split(".")[0], str(folder / scan), prediction=result).volume
    by_itk = SimpleITK.DICOMOrient(SimpleITK.ReadImage(folder / labels), "LPS")
    liver = volume.masks["reference"]
    np.testing.assert_array_equal(liver, SimpleITK.GetArrayFromImage(by_itk).T == 5)
    assert np.argwhere(liver)[:, 0].mean() < volume.shape[0] / 2
    assert np.mean(np.abs(volume.scan[liver] - 70) < 90) > 0.97
