"""Structures that share a name, segments of radiographs, and segments that are not scored."""

import numpy as np
import pytest
from PIL import Image
from pydicom.uid import DigitalXRayImageStorageForPresentation

from cohortgate import InputError
from tests.dicom_scenes import RAS, SHAPE, around, dataset, edited, write_rtstruct, write_seg, write_series
from tests.tasks.segmentation.scenes import block, family, score
from tests.volumes import write_label_map

LEFT, RIGHT = block(SHAPE, (8, 12), (1, 4), (1, 3)), block(SHAPE, (1, 6), (2, 9), (1, 3))


@pytest.fixture
def series(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_series(tmp_path / "scans/a")


def kidneys(path, series, by="description", **masks):
    with edited(write_seg(path, series, masks)) as made:
        for segment, side in zip(made.SegmentSequence, masks, strict=True):
            segment.SegmentLabel = "Kidney"
            if by == "description":
                segment.SegmentDescription = f"{side} kidney"
            elif by == "modifier":
                segment.SegmentDescription = f"Drawn for {path.parent.name}, {side}"
                code = segment.SegmentedPropertyTypeCodeSequence[0]
                code.SegmentedPropertyTypeModifierCodeSequence = [dataset(CodeMeaning=side)]
    return path


class TestNamesakes:
    @pytest.mark.parametrize(("by", "name"), [("description", "{} kidney"), ("modifier", "Kidney {}")])
    def test_swapped_kidneys_score_0_and_a_lone_one_keeps_its_side(self, series, tmp_path, by, name):
        kidneys(tmp_path / "ref/a.dcm", series, by, Left=LEFT, Right=RIGHT)
        kidneys(tmp_path / "ref/b.dcm", series, by, Right=RIGHT)
        kidneys(tmp_path / "good/a.dcm", series, by, Right=RIGHT, Left=LEFT)
        kidneys(tmp_path / "good/b.dcm", series, by, Right=RIGHT)
        kidneys(tmp_path / "bad/a.dcm", series, by, Left=RIGHT, Right=LEFT)
        kidneys(tmp_path / "bad/b.dcm", series, by, Left=RIGHT)
        good, bad, names = (
            score("ref", "good"),
            score("ref", "bad"),
            [name.format("Left"), name.format("Right")],
        )
        assert (family(good), family(bad)) == (dict.fromkeys(names, 1), dict.fromkeys(names, 0))
        assert good.fingerprints.cohort == bad.fingerprints.cohort
        assert "told apart" in good.notes[0]

    def test_rois_are_told_apart_too(self, series, tmp_path):
        outlines = {"a": [(1, around((1, 4), (1, 4)))], "b": [(1, around((6, 9), (1, 4)))]}
        for folder, sides in (("ref", ["left", "right"]), ("pred", ["right", "left"])):
            with edited(write_rtstruct(tmp_path / folder / "a.dcm", series, outlines)) as made:
                for roi, side in zip(made.StructureSetROISequence, sides, strict=True):
                    roi.ROIName, roi.ROIDescription = "Lung", side
        assert family(score("ref", "pred", images="scans")) == {"Lung left": 0, "Lung right": 0}

    def test_a_label_map_pairs_with_either_side(self, series, tmp_path):
        path = kidneys(tmp_path / "seg/a.dcm", series, Left=LEFT, Right=RIGHT)
        volume = write_label_map(tmp_path / "a.nii", LEFT + 2 * RIGHT, affine=RAS)
        assert family(score(volume, path)) == {"1": 1, "2": 1}
        assert family(score(path, volume)) == {"Left kidney": 1, "Right kidney": 1}

    def test_a_prediction_that_states_no_side_is_refused_until_they_are_united(self, series, tmp_path):
        kidneys(tmp_path / "ref/a.dcm", series, Left=LEFT, Right=RIGHT)
        write_seg(tmp_path / "pred/a.dcm", series, {"Kidney": LEFT | RIGHT})
        with pytest.raises(InputError, match=r"Left kidney, Right kidney.*labels=\{1:'Kidney'\}"):
            score("ref", "pred")
        for result in (score("ref", "pred", labels={1: "Kidney"}), score("pred", "ref")):
            assert family(result) == {"Kidney": 1}
            assert "called Kidney, and are united" in result.notes[0]

    def test_namesakes_that_are_not_scored_stop_nothing(self, series, tmp_path):
        with edited(write_seg(tmp_path / "ref/a.dcm", series, {"a": LEFT, "b": RIGHT, "x": LEFT})) as made:
            for segment in made.SegmentSequence[:2]:
                segment.SegmentLabel, segment.SegmentDescription = "Kidney", segment.SegmentLabel * 2
        write_seg(tmp_path / "pred/a.dcm", series, {"Kidney": LEFT | RIGHT, "x": LEFT})
        for options in ({"labels": {1: "x"}}, {"classes": ["x"]}):
            assert family(score("ref", "pred", **options))["x"] == 1


class TestRadiograph:
    def written(self, folder, **masks):
        (film,) = write_series(folder, np.zeros((*SHAPE[:2], 1)))
        for tag in ["FrameOfReferenceUID", "ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing"]:
            delattr(film, tag)
        film.SOPClassUID, film.Modality = DigitalXRayImageStorageForPresentation, "DX"
        film.PatientOrientation = ["L", "F"]
        return [write_seg(folder / f"{side}.dcm", [film], {"lung": own}) for side, own in masks.items()]

    def test_it_pairs_with_its_like_and_with_a_png(self, tmp_path):
        mask = RIGHT[..., 1:2]
        reference, moved = self.written(tmp_path, ref=mask, moved=np.roll(mask, 2, axis=0))
        Image.fromarray(mask[..., 0].T.copy()).save(tmp_path / "a.png")
        for other in (reference, tmp_path / "a.png"):
            assert family(score(reference, other)) == {"lung": 1}
        assert any("distances are in pixels" in note for note in score(reference, moved).notes)
        assert family(score(reference, moved, pixel_mm=0.5), "hd95") == {"lung": 1}

    def test_its_own_spacing_gives_the_distances(self, tmp_path):
        mask = RIGHT[..., 1:2]
        reference, moved = self.written(tmp_path, ref=mask, moved=np.roll(mask, 2, axis=0))
        with edited(reference) as made:
            made.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence = [dataset(PixelSpacing=[7, 3])]
        assert family(score(reference, moved), "hd95") == {"lung": 6}


class TestWhatIsNotScored:
    def test_fractions_in_another_segment(self, series, tmp_path):
        path = write_seg(tmp_path / "a.dcm", series, {"heat": LEFT * 0.4, "x": RIGHT * 1.0}, "FRACTIONAL")
        assert family(score(path, path, labels={1: "x"})) == {"x": 1}

    def test_an_empty_frame_beyond_an_uneven_gap(self, tmp_path):
        series = write_series(tmp_path, heights=[0, 1, 2, 3, 4, 5.37])
        measures = [dataset(PixelSpacing=[0.6, 0.8], SliceThickness=2.5)]
        path = write_seg(tmp_path / "a.dcm", series, {"x": RIGHT}, omit_empty_frames=False)
        with edited(path) as made:
            made.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence = measures
        assert family(score(path, write_label_map(tmp_path / "a.nii", RIGHT, affine=RAS))) == {"x": 1}

    @pytest.mark.parametrize("fault", ["damaged", "another grid", "several labels"])
    def test_a_file_of_another_structure(self, tmp_path, fault):
        write_label_map(tmp_path / "maps/a/liver.nii.gz", RIGHT)
        values = LEFT[1:] if fault == "another grid" else LEFT + 2 * RIGHT
        path = write_label_map(tmp_path / "maps/a/aorta.nii.gz", values)
        if fault == "damaged":
            path.write_bytes(path.read_bytes()[:40])
        result = score(tmp_path / "maps", tmp_path / "maps", labels={1: "liver"})
        assert family(result) == {"liver": 1}
        assert "left out: aorta" in result.notes[0]
        with pytest.raises(InputError, match="aorta"):
            score(tmp_path / "maps", tmp_path / "maps")
