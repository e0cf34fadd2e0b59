import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import SimpleITK
from nibabel.affines import from_matvec
from nibabel.eulerangles import euler2mat
from PIL import Image
from skimage.transform import resize

from cohortgate import InputError
from tests.tasks.segmentation.scenes import block, converted, family, score, voxel_counts
from tests.volumes import write_label_map

SHAPE = (12, 10, 8)
HEART, AORTA = block(SHAPE, (1, 5), (2, 8), (1, 4)), block(SHAPE, (5, 9), (2, 5), (1, 7))
LABELS = HEART + 2 * AORTA
MOVED = np.roll(LABELS, 1, axis=0)
OBLIQUE = from_matvec(euler2mat(0.3, 0.1) @ np.diag([0.7, -1.1, 2.5]), (-40, 12, 300))


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name, array, affine=OBLIQUE: write_label_map(
        tmp_path / f"{name}.nii.gz", array, affine=affine
    )


@pytest.mark.parametrize("suffix", [".nrrd", ".nhdr", ".mha", ".mhd"])
def test_itks_formats_score_as_their_nifti(write, tmp_path, suffix):
    reference, prediction = write("ref/a", LABELS), write("pred/a", MOVED)
    converted(reference, tmp_path / f"other_ref/a{suffix}")
    converted(prediction, tmp_path / f"other_pred/a{suffix}")
    expected = score("ref", "pred")
    for found in (score("other_ref", "pred"), score("ref", "other_pred")):
        assert (found.fingerprints.cohort, found.notes) == (expected.fingerprints.cohort, [])
        assert family(found, "assd") == pytest.approx(family(expected, "assd"))


@pytest.mark.realdata
@pytest.mark.parametrize("name", ["brain1", "lung1", "lung2"])
def test_real_nrrd_equals_its_nifti_conversion(real_data, tmp_path, name):
    source = real_data / f"segmentation/pyradiomics_nrrd/{name}_label.nrrd"
    assert family(score(source, converted(source, tmp_path / "a.nii.gz"))) == {"1": 1}


def test_slicers_segments_are_named_cropped_and_layered(write, tmp_path):
    layers = SimpleITK.Compose(
        [SimpleITK.ReadImage(write(f"layer{n}", own)) for n, own in enumerate([LABELS, HEART | AORTA])]
    )
    image = layers[1:9, 2:8, 1:7]
    for number, (name, layer, value) in enumerate([("Aorta", 0, 2), ("both", 1, 1), ("Heart", 0, 1)]):
        for key, text in {"Name": name, "Layer": layer, "LabelValue": value}.items():
            image.SetMetaData(f"Segment{number}_{key}", str(text))
    SimpleITK.WriteImage(image, tmp_path / "a.seg.nrrd")
    result = score(write("ref", LABELS), "a.seg.nrrd", labels={1: "heart", 2: "aorta"})
    assert family(result) == {"heart": 1, "aorta": 1}
    assert "left out: both." in result.notes[0]


def test_every_bad_file_is_in_one_error(write, tmp_path):
    for case in "abcd":
        write(f"ref/{case}", LABELS)
    converted(tmp_path / "ref/a.nii.gz", tmp_path / "pred/a.nrrd")
    converted(tmp_path / "ref/a.nii.gz", tmp_path / "pred/b.mha")
    write("pred/c", LABELS[1:])
    (tmp_path / "pred/d.nhdr").write_text("no header")
    for name in ("ref/a.nii.gz", "pred/a.nrrd", "pred/b.mha"):
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-30])
    with pytest.raises(InputError) as error:
        score("ref", "pred")
    for name in ("ref/a.nii.gz", "pred/a.nrrd", "pred/b.mha", "pred/c.nii.gz", "pred/d.nhdr"):
        assert f"{name}: " in str(error.value)


class TestPng:
    PLANE = LABELS[:, :, 2]

    @pytest.mark.parametrize("mode", ["L", "P", "RGB", "RGBA", "I;16"])
    def test_a_mask_equals_its_nifti_however_it_is_saved(self, write, mode):
        picture = Image.fromarray(self.PLANE).convert(mode)
        if mode == "P":
            picture.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0])
        picture.save("a.png")
        assert family(score(write("ref", self.PLANE), "a.png")) == {"1": 1, "2": 1}

    def test_itk_writes_one_image_alike_in_both_formats(self, write):
        for name in ("a.png", "a.mha"):
            SimpleITK.WriteImage(SimpleITK.GetImageFromArray(self.PLANE[:10]), name)
        assert family(score("a.png", "a.mha")) == family(score("a.mha", "a.png")) == {"1": 1, "2": 1}

    def test_distances_are_in_pixels_unless_their_size_is_given(self, write):
        for name, shift in (("a.png", 0), ("b.png", 3)):
            Image.fromarray(block((9, 9), (shift, shift + 1), (4, 5)) > 0).save(name)
        assert any("in pixels" in note for note in score("a.png", "b.png").notes)
        assert [family(score("a.png", "b.png", pixel_mm=mm), "hd95") for mm in (None, 0.5)] == [
            {"1": 3},
            {"1": 1.5},
        ]

    def test_colours_and_other_sizes_are_refused(self, write):
        Image.fromarray(np.uint8([[0, 0, 0], [255, 0, 0], [0, 255, 0]])[self.PLANE]).save("red.png")
        Image.fromarray(self.PLANE).save("a.png")
        Image.fromarray(self.PLANE.repeat(2, 0).repeat(2, 1)).save("large.png")
        with pytest.raises(InputError, match="are colours"):
            score("a.png", "red.png")
        with pytest.raises(InputError, match="resample=nearest"):
            score("a.png", "large.png")
        assert family(score("a.png", "large.png", resample="nearest")) == {"1": 1, "2": 1}

    def test_slices_are_stitched_to_the_reference(self, write, tmp_path):
        small = np.random.default_rng(0).integers(0, 3, (5, 7, 8), np.uint8)
        write("train/Patient_01/GT", resize(small, SHAPE, order=0, anti_aliasing=False, preserve_range=True))
        (tmp_path / "pred").mkdir()
        for z in range(8):
            Image.fromarray(small[:, :, z] * 63).save(f"pred/Patient_01_{z:04}.png")
        assert family(score("train/{case}/GT.nii.gz", "pred", prediction_scale=63)) == {"1": 1, "2": 1}
        (tmp_path / "pred/Patient_01_0007.png").unlink()
        with pytest.raises(InputError, match="missing: 7"):
            score("train/{case}/GT.nii.gz", "pred", prediction_scale=63)


class TestStructureFiles:
    @pytest.fixture
    def folders(self, write):
        for side, labels in (("ref", LABELS), ("pred", MOVED)):
            write(f"maps/{side}/a", labels)
            write(f"{side}/a/heart", labels == 1)
            write(f"{side}/a/aorta", (labels == 2) * np.uint8(255))

    def test_any_mix_with_label_maps_gives_the_same_scores(self, folders):
        labels = {1: "Heart", 2: "Aorta"}
        expected = score("maps/ref", "maps/pred", labels=labels).metrics
        for sides in (("ref", "maps/pred"), ("maps/ref", "pred"), ("ref/{case}/{class}.nii.gz", "pred")):
            assert score(*sides, labels=labels).metrics == expected
        assert (
            family(score("ref", "pred"))
            == family(score("ref/a/{class}.nii.gz", "pred/a/{class}.nii.gz"))
            == {"heart": 0.75, "aorta": 0.75}
        )

    def test_names_are_never_paired_with_numbers_by_guess(self, folders):
        for sides in (("ref", "maps/pred"), ("maps/ref", "pred")):
            with pytest.raises(InputError, match="Say which is which"):
                score(*sides)
        with pytest.raises(InputError, match="none in common"):
            score("maps/ref", "pred", labels={1: "cor", 2: "vessel"})
        assert family(score("maps/ref", "pred", prediction_map={"Heart": 1})) == {"1": 0.75, "2": 0}

    def test_a_structure_that_only_the_prediction_has_changes_no_definition(self, folders, write):
        before = score("ref", "pred")
        write("pred/a/atrium", HEART)
        after = score("ref", "pred")
        assert (family(after)["atrium"], after.metrics["dice/fg"].value) == (0, 0.75)
        assert (after.fingerprints.cohort, after.fingerprints.definition) == (
            before.fingerprints.cohort,
            before.fingerprints.definition,
        )

    def test_files_of_one_class_are_united_and_classes_may_overlap(self, write):
        for name, mask in {
            "kidney_instance-1": HEART,
            "kidney_instance-2": AORTA,
            "tumor_instance-1": HEART,
        }.items():
            for rater in (1, 2):
                write(f"kits/a/{name}_annotation-{rater}", np.roll(mask, rater - 1, axis=0))
        result = score(*(f"kits/{{case}}/{{class}}_instance-*_annotation-{rater}.nii.gz" for rater in (1, 2)))
        assert voxel_counts(result) == {"kidney": 144, "tumor": 72}
        assert family(result) == pytest.approx({"kidney": 117 / 144, "tumor": 0.75})

    def test_names_of_regions_and_of_the_ignore_label(self, folders, write):
        write("ref/a/ignore", HEART)
        (Path("pred/a/aorta.nii.gz")).rename("pred/a/A_orta.nii.gz")
        assert family(score("ref", "pred", labels={1: "heart", 2: "aorta"}, ignore_label=3)) == {
            "heart": 0,
            "aorta": 0.75,
        }
        with pytest.raises(InputError, match="heart, named like a region"):
            score("ref", "pred", labels={2: "aorta"}, regions={"heart": [1, 2]})

    def test_a_label_map_is_not_taken_for_one_structure(self, write):
        write("train/a/GT", LABELS)
        with pytest.raises(InputError, match=r"pattern such as train/\{case\}/GT\.nii\.gz"):
            score("train", "train")

    def test_a_cases_files_share_one_grid(self, folders, write):
        write("pred/a/aorta", AORTA[1:])
        with pytest.raises(InputError, match="on one grid"):
            score("ref", "pred")


class TestNames:
    @pytest.mark.parametrize(
        "labels", [{"background": 0, "heart": 1, "aorta": 2}, {"0": "background", "1": "heart", "2": "aorta"}]
    )
    def test_a_dataset_json_names_the_labels(self, write, tmp_path, labels):
        (tmp_path / "dataset.json").write_text(json.dumps({"labels": labels}))
        sides = write("ref", LABELS), write("pred", MOVED)
        assert (
            score(*sides, labels=tmp_path / "dataset.json").digest
            == score(*sides, labels={1: "heart", 2: "aorta"}).digest
        )

    def test_regions_unite_labels_and_ignored_voxels_leave_both_sides(self, write, tmp_path):
        labels = {"background": 0, "whole": [1, 2], "aorta": 2, "ignore": 3}
        (tmp_path / "dataset.json").write_text(json.dumps({"labels": labels}))
        reference = LABELS.copy()
        reference[9:] = 3
        sides = write("ref", reference), write("pred", MOVED)
        result = score(*sides, labels="dataset.json", tolerance_mm={"whole": 0})
        kept = MOVED * (reference != 3)
        whole = score(write("whole_ref", LABELS > 0), write("whole_pred", kept > 0), tolerance_mm=0)
        for name in ("dice", "hd95", "nsd"):
            assert family(result, name)["whole"] == family(whole, name)["1"]
        assert family(result)["aorta"] == pytest.approx(2 * 54 / (72 + 54))
        assert result.declarations["dice/fg"].components == ("dice/aorta", "dice/whole")
        written = {
            "labels": {2: "aorta"},
            "regions": {"whole": ["aorta", 1]},
            "classes": ["whole", 2],
            "ignore_label": 3,
        }
        assert score(*sides, tolerance_mm={"whole": 0}, **written).digest == result.digest


class TestResampling:
    @pytest.mark.parametrize("seed", range(4))
    def test_it_happens_only_when_asked_and_equals_itks(self, write, seed):
        rng = np.random.default_rng(seed)
        axes = euler2mat(*rng.normal(0, 0.2, 3)) @ OBLIQUE[:3, :3] * rng.uniform(0.6, 1.7, 3)
        other = from_matvec(axes, OBLIQUE[:3, 3] + rng.normal(size=3))
        prediction = write("pred", rng.integers(0, 3, (9, 11, 7), np.uint8), other)
        images = map(SimpleITK.ReadImage, (prediction, write("grid", LABELS)))
        moved = SimpleITK.Resample(*images, SimpleITK.Transform(), SimpleITK.sitkNearestNeighbor)
        reference = write("ref", SimpleITK.GetArrayFromImage(moved).T)
        with pytest.raises(InputError, match="Pass resample=nearest"):
            score(reference, prediction)
        result = score(reference, prediction, resample="nearest")
        assert (
            min(family(result).values()) > 0.995
        )  # A centre within rounding of a border may fall either way.
        assert any("was resampled" in note for note in result.notes)

    def test_a_prediction_somewhere_else_is_refused(self, write):
        with pytest.raises(InputError, match="all of it lies outside"):
            score(write("ref", LABELS), write("pred", LABELS, np.eye(4)), resample="nearest")


def test_the_submission_files_and_the_eval_block(write):
    for case, (reference, prediction) in {"file": (LABELS, MOVED), "b": (HEART, HEART)}.items():
        write(f"ref/{case}", reference), write(f"pred/{case}", prediction)
    result = score(
        "ref", "pred", labels={1: "heart", 2: "aorta"}, regions={"all_of_it": [1, 2]}, classes=[1, 2]
    )
    dice = np.load(pd.io.common.BytesIO(result.files["dice.npz"]))
    np.testing.assert_allclose(
        [dice["file"], dice["b"]], [[np.nan, 0.75, 0.75, 117 / 144], [np.nan, 1, np.nan, 1]]
    )
    block = json.loads(result.files["summary.json"])["eval"]
    names = [f"{metric}/{name}" for metric in ("dice", "hd95", "assd") for name in ("heart", "aorta", "fg")]
    expected = {f"val_{name.replace('/', '_')}": result.metrics[name].value for name in names} | {
        "val_patients": 2
    }
    assert (list(block), block) == (list(expected), pytest.approx(expected))
