"""Each class by itself: its name beside a region's, its volume, and its Dice by size."""

import io
import json

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cohortgate import InputError
from tests.tasks.segmentation.scenes import family, score, score_arrays, voxel_counts
from tests.volumes import write_label_map

KITS = {1: "kidney", 2: "tumor", 3: "cyst"}


def row(*labels):
    return np.array(labels, np.uint8).reshape(-1, 1, 1)


def volumetry(result):
    return pd.read_csv(io.BytesIO(result.files["volumetry.csv"]), dtype={"class": str})


REFERENCE, PREDICTION = row(1, 1, 1, 2, 2, 3, 0), row(1, 2, 2, 2, 3, 3, 0)


class TestRegionsNamedLikeLabels:
    @pytest.mark.parametrize("tumor", [[2], ["tumor"], ["tumor", 2]])
    def test_a_region_of_one_label_is_that_label(self, tmp_path, tumor):
        regions = {"kidney_and_masses": [1, 2, 3], "masses": ["tumor", "cyst"]}
        result = score_arrays(
            tmp_path, REFERENCE, PREDICTION, labels=KITS, regions=regions | {"tumor": tumor}
        )
        assert family(result) == pytest.approx(
            {"kidney": 0.5, "tumor": 0.4, "cyst": 2 / 3, "kidney_and_masses": 1, "masses": 0.75}
        )
        assert result.metrics["dice/fg"].value == pytest.approx((1 + 0.75 + 0.4) / 3)
        plain = score_arrays(
            tmp_path, REFERENCE, PREDICTION, labels=KITS, regions=regions, classes=["tumor", *regions]
        )
        assert result.fingerprints == plain.fingerprints

    def test_a_wider_region_takes_the_name_and_the_label_stays_apart(self, tmp_path):
        options = {"labels": KITS, "regions": {"kidney": ["kidney", "tumor", "cyst"]}}
        result = score_arrays(tmp_path, REFERENCE, PREDICTION, **options)
        assert voxel_counts(result) == {"kidney_label": 3, "tumor": 2, "cyst": 1, "kidney": 6}
        assert (family(result)["kidney"], result.metrics["dice/fg"].value) == (1, 1)
        assert "The class kidney is the region. Label 1 by itself is the class kidney_label." in result.notes
        both = score_arrays(tmp_path, REFERENCE, PREDICTION, classes=["kidney", "kidney_label"], **options)
        assert both.metrics["dice/fg"].value == 0.75

    def test_the_stored_options_score_the_same_again(self, tmp_path):
        regions, tolerances = {"kidney": [1, 2, 3], "tumor": [2]}, {"kidney": 5, "kidney_label": 0}
        first = score_arrays(
            tmp_path, REFERENCE, PREDICTION, labels=KITS, regions=regions, tolerance_mm=tolerances
        )
        again = score_arrays(tmp_path, REFERENCE, PREDICTION, **first.summary.options)
        assert (again.fingerprints, again.metrics) == (first.fingerprints, first.metrics)
        assert family(first, "nsd")["kidney_label"] == 0.5

    def test_labels_from_a_dataset_file(self, tmp_path):
        path = tmp_path / "dataset.json"
        path.write_text(json.dumps({"labels": {"background": 0, "kidney": 1, "tumor": 2, "cyst": 3}}))
        regions = {"kidney": [1, 2, 3], "masses": [2, 3], "tumor": [2]}
        given = score_arrays(tmp_path, REFERENCE, PREDICTION, labels=str(path), regions=regions)
        path.write_text(json.dumps({"labels": {"background": 0, **regions, "tumor": 2}}))
        read = score_arrays(tmp_path, REFERENCE, PREDICTION, labels=str(path))
        assert [own.metrics["dice/fg"].value for own in (given, read)] == pytest.approx([2.15 / 3] * 2)

    def test_structures_in_files_of_their_own(self, tmp_path):
        for side, labels in (("ref", REFERENCE), ("pred", PREDICTION)):
            for label, name in KITS.items():
                write_label_map(tmp_path / side / "a" / f"{name}.nii.gz", np.uint8(labels == label))
        regions = {"kidney": list(KITS.values()), "tumor": ["tumor"]}
        result = score(tmp_path / "ref", tmp_path / "pred", regions=regions)
        assert voxel_counts(result) == {"kidney_label": 3, "tumor": 2, "cyst": 1, "kidney": 6}
        write_label_map(tmp_path / "pred/a/kidney_label.nii.gz", np.uint8(PREDICTION == 1))
        with pytest.raises(InputError, match="'kidney_label', which is the name of another class"):
            score(tmp_path / "ref", tmp_path / "pred", regions=regions)

    @pytest.mark.parametrize(
        ("labels", "regions", "message"),
        [
            (KITS, {"tumor": [1, 3]}, "has the name of label 2, but does not hold it"),
            (KITS | {3: "kidney_label"}, {"kidney": [1, 2]}, "kept for the label"),
            (KITS | {3: "tumor"}, {"tumor": [2, 3]}, "two labels are named 'tumor'"),
            (KITS, {"masses": [2, 3], "kidney": [1, "masses"]}, "names another region"),
        ],
    )
    def test_names_that_would_mislead_are_refused(self, tmp_path, labels, regions, message):
        with pytest.raises(InputError, match=message):
            score_arrays(tmp_path, REFERENCE, PREDICTION, labels=labels, regions=regions)


class TestVolumes:
    def test_a_scene_worked_by_hand(self, tmp_path):
        result = score_arrays(
            tmp_path, row(1, 1, 2, 0), row(1, 1, 1, 0), spacing=(5, 10, 10), regions={"both": [1, 2]}
        )
        assert result.files["volumetry.csv"].decode().splitlines() == [
            "case,class,reference_voxels,prediction_voxels,reference_ml,prediction_ml",
            "ref,1,2,3,1.0,1.5",
            "ref,2,1,0,0.5,0.0",
            "ref,both,3,3,1.5,1.5",
        ]

    def test_a_tilted_gantry_adds_no_volume(self, tmp_path):
        """Slices 8 mm apart, each shifted by 6 mm: the step is 10 mm long, and the voxel holds 0.8 mL."""
        affine = np.diag([10.0, 10, 8, 1])
        affine[1, 2] = 6
        sides = (("ref", row(1, 1, 0)), ("pred", row(1, 0, 0)))
        paths = [write_label_map(tmp_path / f"{name}.nii", own, affine=affine) for name, own in sides]
        result = score(*paths, metrics=["volume_error"])
        assert volumetry(result)["reference_ml"].tolist() == pytest.approx([1.6])
        assert result.metrics["volume_error/1"].value == pytest.approx(0.8)
        assert "sheared" in result.summary.corrections[0]

    @pytest.mark.parametrize(
        ("pixel_mm", "areas"), [(None, {}), (0.5, {"reference_mm2": 1.5, "prediction_mm2": 1.5})]
    )
    def test_a_picture_has_an_area_or_only_its_pixels(self, tmp_path, pixel_mm, areas):
        Image.fromarray(np.ones((2, 3), np.uint8)).save(path := tmp_path / "a.png")
        (found,) = volumetry(score(path, path, pixel_mm=pixel_mm)).to_dict("records")
        assert found == {"case": "a", "class": "1", "reference_voxels": 6, "prediction_voxels": 6} | areas

    @pytest.mark.realdata
    @pytest.mark.parametrize(
        "files",
        [
            ("panoptica_spine/semantic/ref.nii.gz", "panoptica_spine/semantic/pred.nii.gz"),
            ("totalsegmentator/example_seg.nii.gz", "totalsegmentator/example_seg_fast.nii.gz"),
        ],
    )
    def test_real_volumes_are_those_of_nibabel(self, real_data, files):
        paths = [real_data / "segmentation" / name for name in files]
        table = volumetry(score(*paths))
        assert len(table) > 10
        for side, image in zip(("reference", "prediction"), map(nib.load, paths), strict=True):
            voxel_ml, labels = abs(np.linalg.det(image.affine)) / 1000, np.asarray(image.dataobj)
            expected = [(labels == int(label)).sum() * voxel_ml for label in table["class"]]
            assert table[f"{side}_ml"].tolist() == pytest.approx(expected, rel=1e-5)


class TestDiceBySize:
    @staticmethod
    def plots(folder, classes):
        """Class `n` has from 20n to 31n voxels of 1 mL, and the last class is missed while it is small."""
        for size in range(20, 32):
            reference = np.repeat(np.arange(1, classes + 1), size * np.arange(1, classes + 1))
            prediction = np.where((reference == classes) & (size < 24), 0, reference)
            for side, labels in (("ref", reference), ("pred", prediction)):
                write_label_map(folder / side / f"c{size}.nii", row(*labels), spacing=(10, 10, 10))
        return score(folder / "ref", folder / "pred").figures

    def test_each_class_has_its_own_plot_though_it_spans_no_doubling(self, tmp_path):
        first, second = self.plots(tmp_path, 2)
        assert [own.title for own in (first, second)] == [
            f"Dice by size of the reference: class {n}" for n in "12"
        ]
        assert first.x_label == "Reference volume (mL)"
        assert {dice for _, dice in first.series[0].points} == {1}
        assert second.series[0].points == ((43, 0), (51, 1), (59, 1))

    def test_many_classes_share_a_figure_with_the_worst_first(self, tmp_path):
        (plot,) = self.plots(tmp_path, 8)
        assert [series.name for series in plot.series] == list("81234567")

    def test_one_class_has_the_title_and_axis_of_stored_results(self, tmp_path):
        (plot,) = self.plots(tmp_path, 1)
        assert (plot.title, plot.x_label) == ("Dice by size of the reference", "Reference volume (mm³)")
        assert plot.series[0].points[0] == (21_500, 0)
