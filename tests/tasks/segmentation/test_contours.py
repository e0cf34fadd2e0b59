"""RTSTRUCT as its writers mean it."""

import numpy as np
import pydicom
import pytest
from nibabel.affines import from_matvec
from nibabel.eulerangles import euler2mat

from cohortgate import InputError
from cohortgate.formats.case_files import CaseFile
from cohortgate.formats.volumes.segment_files import ReadSettings, read_segments
from tests.dicom_scenes import LPS, RAS, SHAPE, around, edited, write_rtstruct, write_series
from tests.tasks.segmentation.scenes import block, family, score, voxel_counts
from tests.volumes import write_label_map

SQUARE = from_matvec(np.diag([0.7, 0.7, 2.5]), (-200.3, 71.9, 100))
TO_RAS = np.diag([-1, -1, 1, 1])
GTV = [(z, around((2, 6), (3, 8))) for z in (1, 2)]


def read(path):
    return read_segments([CaseFile(path)], ReadSettings())


def traced(folder, masks, affine=SQUARE, heights=None, **options):
    """Write masks, by name, with rt-utils."""
    rt_utils = pytest.importorskip("rt_utils", exc_type=ImportError)
    write_series(folder, np.zeros(next(iter(masks.values())).shape), affine, heights)
    made = rt_utils.RTStructBuilder.create_new(str(folder))
    for name, mask in masks.items():
        made.add_roi(mask.swapaxes(0, 1).astype(bool), name=name, **options)
    made.save(str(folder / "rs.dcm"))
    return folder / "rs.dcm"


def ball(shape, centre, radius):
    return np.linalg.norm(np.moveaxis(np.indices(shape), 0, -1) - centre, axis=-1) <= radius


def awkward_masks():
    shape, rng = (24, 24, 6), np.random.default_rng(0)
    x, y, _ = np.indices(shape)
    return {
        "ball": ball(shape, (11, 12, 2), 6),
        "pixel": block(shape, (4, 5), (9, 10), (3, 4)) > 0,
        "line": block(shape, (4, 5), (2, 19), (3, 4)) > 0,
        "diagonal": x == y,
        "thin rings": np.isin(abs(x - 11) + abs(y - 12), (1, 4, 9)),
        "frames": np.maximum(abs(x - 11), abs(y - 12)) % 2 == 0,
        **{f"noise {share}": rng.random(shape) < share for share in (0.2, 0.4, 0.6, 0.9)},
    }


class TestRtUtils:
    @pytest.mark.parametrize(
        ("axes", "is_misplaced"),
        [
            (SQUARE[:3, :3], False),
            (euler2mat(0.3, -0.4, 1.1) @ SQUARE[:3, :3], False),
            (LPS[:3, :3], True),
            (euler2mat(0.3, -0.4, 1.1) @ np.diag([1, 2, 3]), True),
            ([[0.7, 0, 0], [0, 0.7, 0.9], [0, 0, 2.5]], True),
        ],
        ids=["axial", "oblique", "oblong pixels", "oblique and oblong", "tilted gantry"],
    )
    @pytest.mark.parametrize("approximate", [True, False])
    def test_every_mask_comes_back(self, tmp_path, axes, is_misplaced, approximate):
        masks, affine = awkward_masks(), from_matvec(np.array(axes), SQUARE[:3, 3])
        found = read(traced(tmp_path, masks, affine, approximate_contours=approximate))
        wrong = [name for own, name in found.parts if not np.array_equal(own.voxels(), masks[name])]
        assert (len(found.parts), wrong) == (len(masks), [])
        assert ["misplaces" in note for note in found.notes] == [True] * is_misplaced
        assert any("on a contour count as inside" in own for own in found.corrections)

    def test_pin_holes_lose_only_the_channel_that_rt_utils_cuts(self, tmp_path):
        ring = ball((24, 24, 3), (12, 12, 1), 9) & ~ball((24, 24, 3), (12, 12, 1), 4)
        path = traced(tmp_path, {"ring": ring}, use_pin_hole=True)
        from rt_utils.image_helper import create_pin_hole_mask

        cut = np.stack([create_pin_hole_mask(sheet, True) for sheet in ring.T]).T
        assert 0 < (ring & ~cut).sum() < ring.sum() / 5
        assert np.array_equal(read(path).parts[0].label_map.voxels(), cut)

    @pytest.mark.parametrize("affine", [SQUARE, LPS])
    def test_without_the_series_a_flipped_nifti_lends_its_grid(self, tmp_path, affine):
        mask = awkward_masks()["ball"]
        path = traced(tmp_path / "scan", {"ball": mask}, affine).rename(tmp_path / "a.dcm")
        (tmp_path / "alone").mkdir()
        path = path.rename(tmp_path / "alone/a.dcm")
        flip = from_matvec(np.diag([1, -1, 1]), (0, 23, 0))
        volume = write_label_map(
            tmp_path / "a.nii.gz", mask[:, ::-1].astype(np.uint8), affine=TO_RAS @ affine @ flip
        )
        assert family(score(volume, path)) == {"1": 1}
        assert family(score(path, volume, images=str(volume))) == {"ball": 1}

    def test_an_uneven_series_keeps_each_contour_on_its_slice(self, tmp_path):
        mask = block((12, 12, 9), (2, 7), (3, 9), (1, 4))
        found = read(traced(tmp_path, {"x": mask}, heights=[0, 1, 2, 3, 4, 5, 6, 8, 9]))
        assert np.array_equal(found.parts[0].label_map.voxels(0, 9), mask)


OUTER, HOLE, ISLAND = around((1, 10), (1, 10)), around((3, 8), (3, 8)), around((5, 6), (5, 6))


@pytest.mark.parametrize(
    ("contours", "voxels", "is_corrected"),
    [
        ([OUTER], 81, False),
        ([HOLE, ISLAND, OUTER], 81 - 25 + 1, False),
        ([OUTER, around((1, 4), (1, 4))], 81 - 9, False),
        ([OUTER, (OUTER - 5) * 0.98 + 5, HOLE], 25, False),
        ([np.vstack([OUTER, OUTER[:1], HOLE, HOLE[:1]])], 81 - 25, False),
        ([OUTER + 0.5], 100, True),
        ([OUTER, OUTER], 81, True),
        ([OUTER, np.roll(OUTER, 1, axis=0)[::-1]], 81, True),
        ([OUTER + 0.5, OUTER[::-1] + 0.5], 100, True),
        ([OUTER, OUTER + 0.2], 81, True),
        ([OUTER, HOLE, OUTER[::-1], HOLE[::-1]], 81 - 25, True),
        ([HOLE, HOLE + 2], 25 + 25 - 9, True),
        ([OUTER, HOLE, around((6, 12), (5, 6))], 81 - 25 + 2 + 2, True),
    ],
)
def test_contours_are_united_and_one_inside_another_is_a_hole(tmp_path, contours, voxels, is_corrected):
    found = read(write_rtstruct(tmp_path / "rs", write_series(tmp_path), {"x": [(2, c) for c in contours]}))
    assert (found.parts[0].label_map.voxels().sum(), bool(found.corrections)) == (voxels, is_corrected)


def test_contours_that_ask_for_xor_cancel_where_they_overlap(tmp_path):
    path = write_rtstruct(tmp_path / "rs", write_series(tmp_path), {"x": [(2, HOLE), (2, HOLE + 2)]})
    with edited(path) as dataset:
        for contour in dataset.ROIContourSequence[0].ContourSequence:
            contour.ContourGeometricType = "CLOSEDPLANAR_XOR"
    assert voxel_counts(score(path, path)) == {"x": 2 * (25 - 9)}


def test_a_contour_of_over_64_kb(tmp_path):
    ends = zip(OUTER, np.roll(OUTER, -1, axis=0), strict=True)
    dense = np.vstack([np.linspace(*own, 1200, endpoint=False) for own in ends])
    path = write_rtstruct(tmp_path / "rs.dcm", write_series(tmp_path), {"x": [(2, dense)]})
    assert pydicom.dcmread(path).ROIContourSequence[0].ContourSequence[0]["ContourData"].VR == "UN"
    volume = write_label_map(tmp_path / "a.nii", block(SHAPE, (1, 10), (1, 10), (2, 3)), affine=RAS)
    assert family(score(path, volume)) == {"x": 1}


def test_a_reference_is_drawn_on_a_scan_that_is_nifti(tmp_path):
    write_rtstruct(tmp_path / "rt/a.dcm", write_series(tmp_path / "elsewhere"), {"GTV": GTV})
    write_label_map(tmp_path / "scans/a_0000.nii.gz", np.zeros(SHAPE, np.int16), affine=RAS)
    write_label_map(tmp_path / "pred/a.nii.gz", block(SHAPE, (2, 6), (3, 8), (1, 3)), affine=RAS)
    assert family(score(tmp_path / "rt", tmp_path / "pred", images=str(tmp_path / "scans"))) == {"GTV": 1}


class TestThinnerSlicesThanContours:
    def scored(self, folder, mask, contours):
        series = write_series(folder / "elsewhere")
        path = write_rtstruct(folder / "rt/a.dcm", series, {"x": contours}, np.eye(4))
        return score(write_label_map(folder / "a.nii", mask.astype(np.uint8), affine=TO_RAS), path)

    @pytest.mark.parametrize("heights", [np.arange(5, 28, 2), np.arange(5.5, 28, 2), np.arange(6, 28, 2.5)])
    def test_a_ball_is_interpolated(self, tmp_path, heights):
        turn = np.linspace(0, 2 * np.pi, 60, endpoint=False)
        circle = np.column_stack([np.cos(turn), np.sin(turn)])
        contours = [(z, 16 + circle * np.sqrt(11.7**2 - (z - 16) ** 2)) for z in heights]
        result = self.scored(tmp_path, ball((32, 32, 32), (16, 16, 16), 11.7), contours)
        assert family(result)["1"] > 0.97
        assert "were interpolated" in result.notes[-1]

    def test_a_true_gap_stays_empty(self, tmp_path):
        mask = block((12, 12, 20), (1, 10), (1, 10), (2, 7)) | block((12, 12, 20), (1, 10), (1, 10), (12, 15))
        assert family(self.scored(tmp_path, mask, [(z, OUTER) for z in (2, 4, 6, 12, 14)])) == {"1": 1}

    @pytest.mark.parametrize("heights", [[2, 4], [2, 4, 6, 7]])
    def test_gaps_that_show_no_thicker_slices_are_not_filled(self, tmp_path, heights):
        mask = block((12, 12, 9), (1, 10), (1, 10)) * np.isin(range(9), heights)
        assert family(self.scored(tmp_path, mask, [(z, OUTER) for z in heights])) == {"1": 1}


class TestWhatIsNotScored:
    @pytest.fixture
    def path(self, tmp_path):
        outlines = {"BODY": [(z, OUTER) for z in range(SHAPE[2] + 1)], "GTV": GTV}
        return write_rtstruct(tmp_path / "rs.dcm", write_series(tmp_path), outlines)

    @pytest.mark.parametrize("options", [{"labels": {1: "GTV"}}, {"reference_map": {"BODY": 0}}])
    def test_a_body_past_the_scan_is_left_out(self, path, options):
        result = score(path, path, **options)
        assert family(result) == {"GTV": 1}
        assert any("left out: BODY" in note for note in result.notes)

    def test_a_class_outside_fg_ends_with_the_scan(self, path):
        result = score(path, path, classes=["GTV"])
        assert voxel_counts(result) == {"BODY": 81 * SHAPE[2], "GTV": 40}
        assert "BODY past the end of its scan" in result.notes[0]

    def test_a_body_that_is_scored_is_refused(self, path):
        with pytest.raises(InputError, match=r"'BODY' lies on no slice.*labels="):
            score(path, path)

    def test_damaged_contours_are_left_out(self, path):
        with edited(path) as dataset:
            del dataset.ROIContourSequence[0].ContourSequence[0].ContourData
        assert family(score(path, path, labels={1: "GTV"})) == {"GTV": 1}


class TestUnevenSeries:
    def written(self, folder, heights, **sides):
        series = write_series(folder, np.zeros((13, 11, len(heights))), heights=heights)
        return [
            write_rtstruct(folder / f"{side}.dcm", series, {"x": [(z, HOLE) for z in own]})
            for side, own in sides.items()
        ]

    @pytest.mark.parametrize(
        "heights",
        [
            [0, 1, 2, 3, 4, 5, 6, 8, 9],
            [0, 1, 2, 3, 4, 5, 6, 7.5, 8.5],
            [0, 1, 2, 3, 4, 5, 6, 6],
            [-9.3, -8.3, -7.3, -6.3, -5.3, -4.3, -3.3, -2.3, -1.3, 0, 1, 2, 3, 4, 5],
            [*range(-20, 0, 2), 0, 1, 2, 3, 4, 5],
        ],
    )
    def test_a_gap_far_from_the_structure_changes_nothing(self, tmp_path, heights):
        result = score(*self.written(tmp_path, heights, ref=[1, 2, 3], pred=[2, 3, 4]))
        assert family(result) == pytest.approx({"x": 2 / 3})
        assert family(result, "hd95") == pytest.approx({"x": 2.5})

    def test_a_false_positive_beyond_the_gap_counts(self, tmp_path):
        paths = self.written(tmp_path, [0, 1, 2, 3, 4, 5.5, 6.5, 7.5, 8.5], ref=[1, 2], pred=[1, 2, 6.5, 7.5])
        assert family(score(*paths)) == pytest.approx({"x": 2 / 3})

    def test_a_gap_within_the_structure_is_refused(self, tmp_path):
        with pytest.raises(InputError, match="unevenly spaced at 'x'"):
            score(*self.written(tmp_path, [0, 1, 2, 4, 5, 6], ref=[1, 2, 4], pred=[1]))
