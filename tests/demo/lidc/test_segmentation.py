import importlib.util

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from cohortgate.core.errors import InputError
from cohortgate.demo.lidc import build
from cohortgate.demo.lidc.database import find_database, read_scans
from tests.demo.lidc.scenes import Scene, around, write_database

# Four readers of one nodule, who see it as 2, 4, 6 and 8 pixels long and 2 wide.
BARS = [[around((100, 100 + length), (202, 204))] for length in (2, 4, 6, 8)]


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    def built(*scenes, name="corpus"):
        database = write_database(tmp_path / f"{name}.sqlite", *scenes)
        monkeypatch.setattr("cohortgate.demo.lidc.corpus.find_database", lambda: database)
        build(tmp_path / name)
        return tmp_path / name

    return built


def load(out, folder, case="P1_0001"):
    return nib.load(out / folder / f"{case}.nii.gz")


@pytest.mark.parametrize(("scan", "reader", "majority"), [(4, 2, 6), (5, 4, 6), (6, 6, 4), (7, 8, 4)])
def test_readers_take_turns_and_the_other_three_vote(corpus, scan, reader, majority):
    out = corpus(Scene(BARS, id=scan))

    for folder, length in [("reader", reader), ("reference", majority)]:
        # The contours span x 99-108 and y 201-204; with room and even bounds, x 94-113 and y 196-209.
        expected = np.zeros((20, 14, 3), dtype=np.uint8)
        expected[6 : 6 + length, 6:8, 1] = 1
        np.testing.assert_array_equal(np.asarray(load(out, folder).dataobj), expected, strict=True)


@pytest.mark.parametrize("folder", ["reference", "reader"])
def test_the_affine_places_the_crop_and_uses_slice_spacing_not_thickness(corpus, folder):
    image = load(corpus(Scene(BARS, thickness_mm=2.5, pixel_mm=0.5)), folder)

    expected = [[-0.5, 0, 0, -47], [0, -0.5, 0, -98], [0, 0, 2, 2], [0, 0, 0, 1]]
    np.testing.assert_array_equal(image.affine, expected)
    np.testing.assert_allclose(image.get_qform(coded=True)[0], expected, atol=1e-6)
    assert image.header.get_xyzt_units()[0] == "mm"


def test_the_crop_stays_inside_the_scan(corpus):
    image = load(corpus(Scene([[around((1, 3), (509, 511), z_mm=0)]] * 4)), "reference")

    assert image.shape == (8, 8, 2)
    assert image.affine[:3, 3].tolist() == [0, -252, 0]


def test_a_gap_in_the_slices_matters_only_at_the_nodule(corpus):
    far = corpus(Scene(BARS, positions_mm=(-90, -60, -30, 3, 4, 5)), name="far")
    assert load(far, "reference").header.get_zooms() == (0.5, 0.5, 1)

    with pytest.raises(InputError, match="P1: slices at a nodule are 2 to 4 mm apart"):
        corpus(Scene(BARS, positions_mm=(0, 2, 4, 8)), name="near")


def test_the_cohort_lists_four_reader_nodules_in_order_with_their_subgroups(corpus):
    out = corpus(
        Scene(BARS, id=1, patient="P2", thickness_mm=1.5, contrast=True),
        Scene([*BARS[:3], [around((9, 12), (9, 12))]], id=2, patient="P3"),
        Scene(BARS, id=3, patient="P1", thickness_mm=2.0),
        Scene(BARS, id=4, patient="P1", thickness_mm=1.0),
    )

    assert (out / "cohort.csv").read_bytes() == (
        b"case,patient,size,slice_thickness,contrast\n"
        b"P1_0009,P1,small,thick,no-contrast\n"
        b"P1_0013,P1,small,thin,no-contrast\n"
        b"P2_0001,P2,small,thin,contrast\n"
    )
    for folder in ("reference", "reader"):
        names = sorted(path.name for path in (out / folder).iterdir())
        assert names == ["P1_0009.nii.gz", "P1_0013.nii.gz", "P2_0001.nii.gz"]


# A voxel is 0.5 mm³. Spheres of 6 and 20 mm hold 113.1 and 4,188.8 mm³: 226.2 and 8,377.6 voxels.
@pytest.mark.parametrize(
    ("length", "width", "size"),
    [(226, 1, "small"), (227, 1, "medium"), (349, 24, "medium"), (59, 142, "large")],
)
def test_size_follows_the_volume_of_the_reference_alone(corpus, length, width, size):
    held_out = [around((10, 11), (10, 11))]
    out = corpus(Scene([held_out, *[[around((10, 10 + length), (10, 10 + width))]] * 3]))

    assert pd.read_csv(out / "cohort.csv")["size"].tolist() == [size]


def test_the_bytes_depend_on_neither_time_nor_place(corpus):
    first, second = corpus(Scene(BARS), name="first"), corpus(Scene(BARS), name="second")

    for name in ("reference/P1_0001.nii.gz", "reader/P1_0001.nii.gz"):
        assert (first / name).read_bytes() == (second / name).read_bytes()
        gzip_time = (first / name).read_bytes()[4:8]
        assert gzip_time == bytes(4)


@pytest.mark.skipif(importlib.util.find_spec("pylidc") is None, reason="needs pylidc, from the demo extra")
def test_the_real_outlines_make_a_corpus(tmp_path, monkeypatch):
    scans = read_scans(find_database())
    assert len(scans) == 1018
    assert len({scan.patient for scan in scans}) == 1010
    assert sum(len(scan.outlines) for scan in scans) == 6859

    monkeypatch.setattr("cohortgate.demo.lidc.corpus.read_scans", lambda database: scans[::5])
    build(tmp_path)

    cohort = pd.read_csv(tmp_path / "cohort.csv")
    assert cohort["case"].is_unique
    assert len(cohort) > cohort["patient"].nunique() >= 250 / 5
    assert cohort[["size", "slice_thickness", "contrast"]].nunique().tolist() == [3, 2, 2]
    dice = []
    for case in cohort["case"]:
        reference, reader = (load(tmp_path, folder, case).get_fdata() for folder in ("reference", "reader"))
        assert reference.shape[0] % 2 == reference.shape[1] % 2 == 0
        dice.append(2 * (reference * reader).sum() / (reference.sum() + reader.sum()))
    assert min(dice) > 0
    assert 0.75 < np.mean(dice) < 0.9

    seats = tmp_path / "readers" / "outlines"
    cases = pd.read_csv(tmp_path / "readers" / "cohort.csv")["case"]
    assert 0 < len(cases) == len(list((seats / "1").iterdir()))
    for case in cases:
        *panel, fourth = (load(seats, seat, case).get_fdata() for seat in "1234")
        assert ((sum(panel) >= 2) == load(tmp_path, "reference", case).get_fdata()).all()
        assert (fourth == load(tmp_path, "reader", case).get_fdata()).all()
