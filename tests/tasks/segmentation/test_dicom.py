import shutil

import numpy as np
import pydicom
import pytest
import shapely
from nibabel.affines import from_matvec
from nibabel.eulerangles import euler2mat
from PIL import Image

from cohortgate import InputError
from tests.dicom_scenes import LPS, RAS, SECRET, SHAPE, around, write_rtstruct, write_seg, write_series
from tests.tasks.segmentation.scenes import block, family, score, voxel_counts
from tests.volumes import write_label_map

LIVER, SPLEEN = block(SHAPE, (1, 6), (2, 9), (1, 3)), block(SHAPE, (8, 12), (1, 4), (4, 5))
LABELS = LIVER + 2 * SPLEEN
NAMES = {1: "liver", 2: "spleen"}
OUTLINES = {"Liver": [(z, around((1, 6), (2, 9))) for z in (1, 2)], "Spleen": [(4, around((8, 12), (1, 4)))]}


@pytest.fixture
def series(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_label_map(tmp_path / "maps/a.nii.gz", LABELS, affine=RAS)
    return write_series(tmp_path / "scans/a")


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_a_seg_equals_its_label_map_on_either_side(series, tmp_path, kind):
    """A frame of 13 by 11 bits does not end on a byte, and the first and last slices are left out."""
    write_seg(tmp_path / "segs/a.dcm", series, {"liver": LIVER, "spleen": SPLEEN}, kind)
    assert family(score("maps", "segs")) == {"1": 1, "2": 1}
    assert family(score("segs", "maps")) == {"liver": 1, "spleen": 1}


def test_a_prediction_beyond_a_cropped_reference_counts(series, tmp_path):
    write_seg(tmp_path / "ref/a.dcm", series, {"spleen": SPLEEN})
    write_seg(tmp_path / "pred/a.dcm", series, {"spleen": SPLEEN + np.roll(SPLEEN, -4, axis=2)})
    alone, placed = score("ref", "pred"), score("ref", "pred", images="scans/{case}")
    assert family(alone) == family(placed) == pytest.approx({"spleen": 2 / 3})
    assert family(alone, "hd95") == family(placed, "hd95") == {"spleen": 10}
    assert alone.fingerprints.cohort == placed.fingerprints.cohort

    coarse = write_label_map(
        tmp_path / "coarse/a.nii",
        (SPLEEN + np.roll(SPLEEN, -4, axis=2))[:, :, ::2],
        affine=RAS @ np.diag([1, 1, 2, 1]),
    )
    assert family(score("ref", coarse.parent, resample="nearest"))["spleen"] < 2 / 3


def test_a_miss_on_a_cropped_reference_is_flagged_unless_its_scan_is_given(series, tmp_path):
    write_seg(tmp_path / "ref/a.dcm", series, {"spleen": SPLEEN, "liver": np.roll(SPLEEN, 1, axis=1)})
    write_seg(tmp_path / "pred/a.dcm", series, {"spleen": SPLEEN})
    assert "may be far too small" in score("ref", "pred").notes[-1]
    for images in ("scans", "maps"):
        result = score("ref", "pred", images=images)
        assert family(result, "hd95")["liver"] == pytest.approx(
            np.linalg.norm(np.multiply(SHAPE, (0.8, 0.6, 2.5)))
        )
        assert "too small" not in result.notes[-1]


def test_slices_may_lie_further_apart_than_they_are_thick(series, tmp_path):
    path = write_seg(tmp_path / "segs/a.dcm", series, {"liver": LIVER, "spleen": SPLEEN})
    dataset = pydicom.dcmread(path)
    measures = dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
    measures.SliceThickness, measures.SpacingBetweenSlices = 1.25, None
    dataset.save_as(path)
    assert family(score("maps", "segs")) == {"1": 1, "2": 1}


@pytest.mark.parametrize(
    ("mapping", "dice"),
    [
        ({"liver": 1, "spleen": 2}, {"1": 1, "2": 1}),
        ({"spleen": 0}, {"liver": 1}),
        ({"spleen": 7}, {"7": 1, "liver": 1}),
    ],
)
def test_a_map_of_names_never_lets_segment_numbers_decide(series, tmp_path, mapping, dice):
    write_seg(tmp_path / "ref/a.dcm", series, {"liver": LIVER, "spleen": SPLEEN})
    write_seg(tmp_path / "pred/a.dcm", series, {"Spleen": SPLEEN, "Liver": LIVER})
    assert family(score("ref", "pred", reference_map=mapping)) == dice


def test_pictures_of_dicom_slices_have_dicoms_rows(series, tmp_path):
    write_seg(tmp_path / "scans/a/seg.dcm", series, {"liver": LIVER, "spleen": SPLEEN})
    (tmp_path / "pred").mkdir()
    for z in range(SHAPE[2]):
        Image.fromarray(LABELS[:, :, z].T.copy()).save(f"pred/a_{z:04}.png")
    result = score("scans/{case}/seg.dcm", "pred")
    assert family(result) == {"liver": 1, "spleen": 1}
    assert result.notes[0].startswith("Took the reference's liver as 1, spleen as 2.")


def test_an_overlay_never_shows_another_cases_scan(series, tmp_path):
    write_label_map(tmp_path / "pred/a.nii", LIVER, affine=RAS)
    (tmp_path / "scans/a").rename("scans/other")
    with pytest.raises(InputError, match="has no scan named for the case"):
        score("maps", "pred", images="scans", overlays=1)


def test_overlapping_segments_match_by_name_whatever_their_numbers(series, tmp_path):
    masks = {"body": LIVER | SPLEEN, "liver": LIVER}
    for case, order in (("a", 1), ("b", -1)):
        write_seg(tmp_path / f"ref/{case}.dcm", series, dict(list(masks.items())[::order]))
        write_seg(tmp_path / f"pred/{case}.dcm", series, {"LIVER": LIVER, "Body": LIVER})
    assert family(score("ref", "pred", jobs=2)) == pytest.approx({"body": 140 / 152, "liver": 1})


def test_a_case_may_have_a_seg_for_each_structure(series, tmp_path):
    for name, mask in (("liver", LIVER), ("spleen", SPLEEN)):
        write_seg(tmp_path / f"segs/a/{name}.dcm", series, {name: mask})
    assert family(score("maps", "segs/{case}/*.dcm", labels=NAMES)) == {"liver": 1, "spleen": 1}


def test_fractions_need_a_threshold(series, tmp_path):
    write_seg(tmp_path / "segs/a.dcm", series, {"liver": LIVER * 0.8, "spleen": SPLEEN * 0.4}, "FRACTIONAL")
    with pytest.raises(InputError, match="holds fractions"):
        score("maps", "segs")
    assert [family(score("maps", "segs", threshold=t))["2"] for t in (0.3, 0.5)] == [1, 0]


def test_contours_are_drawn_on_their_series_or_the_references_grid(series, tmp_path):
    write_rtstruct(tmp_path / "rt/a.dcm", series, OUTLINES | {"Isocentre": [(2, [(3, 3)])]})
    shutil.copy("rt/a.dcm", "scans/a/RS.1.2")
    for sides, options in (
        (("rt", "maps"), {"images": "scans"}),
        (("scans/{case}/RS*", "maps"), {}),
        (("maps", "rt"), {}),
    ):
        result = score(*sides, labels=NAMES, **options)
        assert (family(result), result.notes) == ({"liver": 1, "spleen": 1}, [])
    with pytest.raises(InputError, match="their series was not found"):
        score("rt", "maps", labels=NAMES)
    with pytest.raises(InputError, match="Say which is which"):
        score("maps", "rt")


@pytest.mark.parametrize("seed", range(4))
def test_contours_with_holes_agree_with_shapely_on_an_oblique_series(tmp_path, seed):
    rng = np.random.default_rng(seed)
    affine = from_matvec(euler2mat(*rng.normal(size=3)) @ LPS[:3, :3], LPS[:3, 3])
    angles = np.sort(rng.uniform(0, 2 * np.pi, 12))
    outer = (6, 5) + rng.uniform(3, 8, (12, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    hole, expected = around((5, 7), (4, 6)), np.zeros(SHAPE, np.uint8)
    first, second = shapely.Polygon(outer), shapely.Polygon(hole)
    expected[..., 3] = shapely.contains_xy(
        first - second if first.contains(second) else first | second, *np.indices(SHAPE[:2])
    )
    path = write_rtstruct(
        tmp_path / "rs.dcm", write_series(tmp_path, affine=affine), {"x": [(3, outer), (3, hole)]}, affine
    )
    assert family(
        score(path, write_label_map(tmp_path / "a.nii", expected, affine=np.diag([-1, -1, 1, 1]) @ affine))
    ) == {"x": 1}


@pytest.mark.parametrize(
    ("lost", "message"),
    [("*-3", "missing, repeated or unevenly spaced"), ("*-[45]", "'Spleen' lies on no slice")],
)
def test_an_incomplete_series_is_refused(series, tmp_path, lost, message):
    path = write_rtstruct(tmp_path / "scans/a/rs.dcm", series, OUTLINES)
    for file in path.parent.glob(lost):
        file.unlink()
    with pytest.raises(InputError, match=message):
        score(path, path)


@pytest.mark.parametrize("kind", ["seg", "rtstruct", "open-ended"])
def test_a_truncated_object_never_scores_otherwise(series, tmp_path, kind):
    path = tmp_path / "objects/a.dcm"
    write_seg(path, series, {"liver": LIVER, "spleen": SPLEEN}) if kind == "seg" else write_rtstruct(
        path, series, OUTLINES
    )
    if kind == "open-ended":
        dataset = pydicom.dcmread(path)
        for element in dataset.iterall():
            element.is_undefined_length = element.VR == "SQ"
        dataset.save_as(path)
    whole = path.read_bytes()
    for length in [*range(0, len(whole), 97), *range(len(whole) - 330, len(whole) - 4, 10)]:
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"a\.dcm") as error:
            score("maps", "objects", labels=NAMES)
        assert SECRET not in str(error.value)


def test_no_identity_reaches_the_bundle(series, tmp_path):
    write_seg(tmp_path / "segs/a.dcm", series, {"liver": np.roll(LIVER, 1, axis=0)})
    score("segs", "maps", images="scans/{case}", overlays=1).save("bundle")
    assert not any(b"Zabriskie" in path.read_bytes() for path in (tmp_path / "bundle").iterdir())


@pytest.mark.realdata
class TestRealFiles:
    def test_dcmqis_liver(self, real_data):
        folder = real_data / "dicom/dcmqi_seg"
        result = score(folder / "liver.dcm", folder / "liver_seg.nrrd")
        assert (family(result), voxel_counts(result)) == ({"Liver": 1}, {"Liver": 107_098})

    def test_dcmqis_overlapping_segments(self, real_data):
        folder = real_data / "dicom/dcmqi_seg"
        result = score(folder / "partial_overlaps-*.nrrd", folder / "partial_overlaps.dcm")
        assert family(result) == dict.fromkeys("12345", 1)

    def test_rt_utils_phantom(self, real_data):
        path = real_data / "dicom/rt_utils/rt.dcm"
        centres = np.indices((512, 512)) * 0.488281 - 125
        contours = pydicom.dcmread(path).ROIContourSequence[0].ContourSequence
        outer, hole = (shapely.Polygon(np.reshape(own.ContourData, (-1, 3))[:, :2]) for own in contours)
        assert {own.ContourData[2] for own in contours} == {60}
        assert voxel_counts(score(path, path)) == {"ROI-1": shapely.contains_xy(outer ^ hole, *centres).sum()}

    def test_a_clinical_structure_set_on_its_one_saved_slice(self, real_data, tmp_path):
        folder = real_data / "dicom/dicompyler_rtstruct"
        with pytest.raises(InputError, match="lies on no slice"):
            score(folder / "rtss.dcm", folder / "rtss.dcm")
        dataset = pydicom.dcmread(folder / "rtss.dcm")
        for roi in dataset.ROIContourSequence:
            roi.ContourSequence = [
                c for c in roi.get("ContourSequence", []) if abs(c.ContourData[2] - 168.56) < 0.1
            ]
        dataset.save_as(tmp_path / "a.dcm")
        area = sum(
            shapely.Polygon(np.reshape(c.ContourData, (-1, 3))[:, :2]).area
            for c in dataset.ROIContourSequence[0].ContourSequence
        )
        counts = voxel_counts(score(tmp_path / "a.dcm", tmp_path / "a.dcm", images=folder))
        assert counts["BODY"] * 1.074219**2 == pytest.approx(area, rel=0.01)
