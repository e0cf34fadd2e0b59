import dataclasses
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations, product
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from nibabel.affines import from_matvec
from nibabel.eulerangles import euler2mat

from cohortgate.core.errors import InputError
from cohortgate.formats.case_files import CaseFile
from cohortgate.tasks.segmentation.case import CaseFiles
from cohortgate.tasks.segmentation.pair import Scorer
from cohortgate.tasks.segmentation.relabel import Relabel
from tests.tasks.segmentation.oracle import assert_equals_oracle
from tests.volumes import write_label_map

REFERENCE = np.zeros((12, 10, 8), np.uint8)
REFERENCE[1:5, 2:8, 1:4] = 1
REFERENCE[5:9, 2:5, 1:7] = 2
PREDICTION = np.roll(REFERENCE, (1, 1), (0, 2))
AFFINE = from_matvec(np.diag([0.7, 1.1, 2.5]), (-40, 12, 300))


def score(reference, prediction, **options):
    scorer = Scorer(**{key.removesuffix("_relabel"): value for key, value in options.items()})
    return scorer.score(CaseFiles([CaseFile(Path(reference))], prediction and [CaseFile(Path(prediction))]))


def dice(pair):
    return {label: result.dice for label, result in pair.classes.items()}


@pytest.fixture
def write(tmp_path):
    def write_file(name, array, affine=AFFINE, **options):
        return write_label_map(tmp_path / f"{name}.nii.gz", array, affine=affine, **options)

    return write_file


@pytest.fixture
def reference(write):
    return write("reference", REFERENCE)


@pytest.fixture
def prediction(write):
    return write("prediction", PREDICTION)


def test_two_files_score_as_scipy_scores_them(reference, prediction):
    pair = score(reference, prediction)
    assert_equals_oracle(pair.classes, REFERENCE, PREDICTION, np.float32([0.7, 1.1, 2.5]).tolist(), 2.0)
    assert pair.reference_grid == pair.prediction_grid
    assert pair.notes == ()


def test_no_prediction_is_an_empty_one(reference, write):
    empty = score(reference, write("empty", 0 * REFERENCE))
    assert score(reference, None) == dataclasses.replace(empty, prediction_grid=None)
    assert dice(empty) == {1: 0, 2: 0}


def test_each_hash_depends_on_its_own_file_alone(reference, prediction):
    pair, swapped = score(reference, prediction), score(prediction, reference)
    assert pair.reference_hash == swapped.prediction_hash == score(reference, None).reference_hash
    assert pair.prediction_hash == swapped.reference_hash != pair.reference_hash


def test_without_fingerprints_only_the_hashes_go(reference, prediction):
    unhashed = dataclasses.replace(score(reference, prediction), reference_hash="", prediction_hash="")
    assert score(reference, prediction, fingerprint=False) == unhashed


def test_fingerprints_need_no_second_reading(reference, prediction, monkeypatch):
    opened, open_file = [], Path.open

    def recording_open(path, *arguments, **options):
        opened.append(path)
        return open_file(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", recording_open)
    pair = score(reference, prediction)
    assert pair.reference_hash != pair.prediction_hash
    assert [path for path in opened if path in (reference, prediction)] == [reference, prediction]


def test_threads_give_the_same_results(write):
    rng = np.random.default_rng(0)
    paths = [write(f"case_{case}", rng.integers(0, 4, (70, 30, 20), np.uint8)) for case in range(12)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(score, paths, paths[::-1])) == list(map(score, paths, paths[::-1]))


class TestGrids:
    @pytest.mark.parametrize("affine", [AFFINE, from_matvec(euler2mat(np.pi / 4, 0.3)) @ AFFINE])
    def test_all_48_orientations_score_alike(self, write, affine):
        reference, prediction = write("reference", REFERENCE, affine), write("prediction", PREDICTION, affine)
        expected = score(reference, prediction).classes
        for axes, signs in product(permutations(range(3)), product((1, -1), repeat=3)):
            turned = nib.load(prediction).as_reoriented(np.column_stack([axes, signs]))
            pair = score(reference, write("turned", np.asarray(turned.dataobj), turned.affine))
            assert pair.classes == expected
            assert pair.prediction_grid.shape == turned.shape
            assert bool(pair.notes) == ((axes, signs) != ((0, 1, 2), (1, 1, 1)))

    def test_a_reorientation_is_noted(self, reference, write):
        lps = AFFINE @ from_matvec(np.diag([-1, -1, 1]), (11, 9, 0))
        pair = score(reference, write("lps", REFERENCE[::-1, ::-1], lps))
        assert dice(pair) == {1: 1, 2: 1}
        assert (pair.reference_grid.orientation, pair.prediction_grid.orientation) == ("RAS", "LPS")
        assert pair.notes == (
            "The prediction is stored as LPS and was reoriented, without loss, to the reference's RAS.",
        )

    def test_the_same_array_under_a_flipped_affine_is_not_perfect(self, reference, write):
        same_extent = AFFINE @ from_matvec(np.diag([-1, -1, 1]), (11, 9, 0))
        assert max(dice(score(reference, write("mirrored", REFERENCE, same_extent))).values()) < 0.5
        with pytest.raises(InputError, match="differs in origin"):
            score(reference, write("elsewhere", REFERENCE, AFFINE * [-1, -1, 1, 1]))

    @pytest.mark.parametrize(
        ("array", "affine", "cause"),
        [
            (REFERENCE[..., :7], AFFINE, "shape"),
            (REFERENCE, AFFINE * [1, 1, 2, 1], "spacing"),
            (REFERENCE, AFFINE @ from_matvec(np.eye(3), (0.5, 0, 0)), "origin"),
            (REFERENCE, from_matvec(euler2mat(0.05) @ AFFINE[:3, :3], AFFINE[:3, 3]), "direction"),
        ],
    )
    def test_a_mismatch_shows_both_grids_and_the_remedy(self, reference, write, array, affine, cause):
        prediction = write("prediction", array, affine)
        with pytest.raises(InputError) as caught:
            score(reference, prediction)
        headline, predicted, referred, remedy = str(caught.value).splitlines()
        assert headline == f"{prediction}: its grid differs in {cause} from that of {reference}."
        assert referred == "  reference:  12x10x8 voxels of 0.7x1.1x2.5 mm, RAS, origin (-40, 12, 300) mm"
        assert predicted == f"  prediction: {score(prediction, None).reference_grid}"
        assert remedy.startswith("Pass resample=nearest")

    @pytest.mark.parametrize(
        ("array", "options"),
        [
            (REFERENCE, {"pixdim": [1, 0.7, 1.1, 2.5, 40, 0, 0, 0]}),
            (REFERENCE, {"xyzt_units": 0}),
            (REFERENCE, {"xyzt_units": 1, "affine": np.diag([1e-3, 1e-3, 1e-3, 1]) @ AFFINE}),
            (REFERENCE, {"affine": AFFINE @ from_matvec(np.eye(3), (0.001, 0, 0))}),
            (REFERENCE[..., None], {}),
            (REFERENCE * 0.99999, {}),
        ],
        ids=["time step", "no unit", "metres", "rounded origin", "trailing axis", "near-integers"],
    )
    def test_harmless_differences_pass_without_a_note(self, reference, write, array, options):
        pair = score(reference, write("prediction", array, **options))
        assert (dice(pair), pair.notes) == ({1: 1, 2: 1}, ())

    def test_conflicts_are_noted_by_side_and_the_sform_gives_the_distances(self, write):
        voxel = np.array([[[1, 0, 0]]], np.uint8)
        pair = score(
            write("reference", voxel, np.diag([2, 2, 2, 1]), qform_code=0, pixdim=1),
            write("prediction", voxel[..., ::-1], np.diag([2, 2, 2, 1]), qoffset_x=10),
        )
        assert pair.classes[1].hd95_mm == 4
        assert pair.notes == (
            "The reference has a pixdim that contradicts its sform; the spacing comes from the sform.",
            "The prediction has a qform that contradicts its sform; the sform is used.",
        )

    @pytest.mark.parametrize("planes", list(product([np.s_[..., 2], np.s_[..., 2:3]], repeat=2)))
    def test_the_reference_decides_between_2d_and_one_slice(self, write, planes):
        one, other = REFERENCE[planes[0]], PREDICTION[planes[1]]
        pair = score(write("reference", one), write("prediction", other))
        spacing = np.float32([0.7, 1.1, 2.5]).tolist()[: one.ndim]
        assert_equals_oracle(pair.classes, one, other.reshape(one.shape), spacing, 2.0)
        assert any("2D" in note for note in pair.notes) == (one.ndim == 2)

    def test_a_2d_prediction_is_reoriented_within_its_plane(self, write):
        plane = REFERENCE[..., 2]
        transposed = write("prediction", plane.T, AFFINE[:, [1, 0, 2, 3]])
        assert dice(score(write("reference", plane), transposed)) == {1: 1, 2: 1}


class TestRelabelling:
    @pytest.mark.parametrize("options", [{"scale": 255}, {"mapping": {255: 1}}])
    def test_0_and_255_match_0_and_1_by_scale_or_by_map(self, write, options):
        mask = (REFERENCE > 0).astype(np.uint8)
        files = write("reference", mask), write("prediction", mask * 255)
        assert dice(score(*files)) == {1: 0, 255: 0}
        pair = score(*files, prediction_relabel=Relabel("prediction", **options))
        assert dice(pair) == {1: 1}
        assert pair.prediction_hash == pair.reference_hash

    def test_merged_labels_lose_the_surface_between_them(self, reference, write):
        merged = np.minimum(PREDICTION, 1)
        pair = score(
            reference, write("merged", merged), reference_relabel=Relabel("reference", mapping={2: 1})
        )
        assert_equals_oracle(
            pair.classes, np.minimum(REFERENCE, 1), merged, pair.reference_grid.spacing_mm, 2.0
        )

    @pytest.mark.parametrize(
        ("stored", "options", "labels"),
        [
            ([0, 63, 126], {"scale": 63, "mapping": {2: 700}}, [0, 1, 700]),
            ([0, 1, 2], {"mapping": {1: 2, 2: 1, 9: 9}}, [0, 2, 1]),
            ([0, 1, 2], {"mapping": {1: 0}}, [0, 0, 2]),
            ([0, 1, 2], {"mapping": {0: 5}}, [5, 1, 2]),
            ([0, 5, 10], {"scale": 2.5}, [0, 2, 4]),
            ([0, 3, 7], {"scale": 0.1}, [0, 30, 70]),
        ],
    )
    def test_scale_comes_first_and_the_map_applies_once(self, write, stored, options, labels):
        relabel = Relabel("reference", **options)
        relabelled = score(write("stored", np.array([[stored]], np.uint8)), None, reference_relabel=relabel)
        assert relabelled == score(write("labels", np.array([[labels]], np.int16)), None)

    @pytest.mark.parametrize("side", ["reference", "prediction"])
    def test_a_value_that_is_no_multiple_of_the_scale_is_refused(self, reference, prediction, side):
        with pytest.raises(
            InputError, match=rf"{side}\.nii\.gz: holds the value 1, .* {side}_scale=255.*{side}_map"
        ):
            score(reference, prediction, **{f"{side}_relabel": Relabel(side, scale=255)})

    @pytest.mark.parametrize(
        ("options", "named"),
        [
            ({"scale": 0}, "prediction_scale"),
            ({"scale": -63}, "prediction_scale"),
            ({"scale": np.nan}, "prediction_scale"),
            ({"mapping": {1: -1}}, "prediction_map"),
        ],
    )
    def test_impossible_settings_are_refused(self, options, named):
        with pytest.raises(InputError, match=named):
            Relabel("prediction", **options)


@pytest.mark.realdata
@pytest.mark.parametrize(
    ("folder", "names", "classes"),
    [
        ("totalsegmentator", ("example_seg", "example_seg_fast"), 41),
        ("panoptica_spine/semantic", ("ref", "pred"), 14),
        ("panoptica_spine/matched_instance", ("ref", "pred"), 22),
    ],
)
def test_real_pairs_score_as_scipy_scores_them(real_data, folder, names, classes):
    paths = [real_data / "segmentation" / folder / f"{name}.nii.gz" for name in names]
    images = [nib.load(path) for path in paths]
    spacing = [float(step) for step in images[0].header.get_zooms()]
    pair = score(*paths)
    assert_equals_oracle(pair.classes, *(np.asarray(image.dataobj) for image in images), spacing, 2.0)
    assert (len(pair.classes), pair.notes) == (classes, ())
