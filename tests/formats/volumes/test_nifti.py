import gzip
import re

import nibabel as nib
import numpy as np
import pytest

from cohortgate.core.errors import InputError
from cohortgate.formats.volumes import nifti
from cohortgate.formats.volumes.nifti import read_nifti
from tests.volumes import voxels_of, write_label_map

LABELS = np.random.default_rng(0).integers(0, 7, (9, 7, 5), np.uint8).repeat(3, axis=0)
TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "case.nii.gz"


def refusal(path):
    with pytest.raises(InputError) as caught:
        read_nifti(path)
    assert str(caught.value).startswith(f"{path}: ")
    return str(caught.value)


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_version_and_byte_order_reads_alike(path, dtype, version, byte_order):
    write_label_map(path, LABELS.astype(dtype), spacing=(0.5, 2, 3), version=version, byte_order=byte_order)
    label_map = read_nifti(path)
    np.testing.assert_array_equal(voxels_of(label_map), LABELS)
    assert label_map.grid.spacing_mm == (0.5, 2, 3)
    assert label_map.notes == ()


@pytest.mark.parametrize("slab_bytes", [8, 72, 200, 1024])
@pytest.mark.parametrize("dtype", ["u1", "i2", "f8"])
def test_the_slab_size_changes_nothing(path, monkeypatch, dtype, slab_bytes):
    whole = read_nifti(write_label_map(path, LABELS.astype(dtype)))
    monkeypatch.setattr(nifti, "SLAB_BYTES", slab_bytes)
    assert read_nifti(path).content_hash() == whole.content_hash()


@pytest.mark.parametrize(("written", "named"), [("a.nii", "b.nii.gz"), ("a.nii.gz", "b.nii")])
def test_content_decides_on_compression_not_the_name(tmp_path, written, named):
    path = write_label_map(tmp_path / written, LABELS).rename(tmp_path / named)
    np.testing.assert_array_equal(voxels_of(read_nifti(path)), LABELS)


def test_a_gzip_of_many_members_is_one_file(path):
    plain = gzip.decompress(write_label_map(path, LABELS).read_bytes())
    path.write_bytes(b"".join(gzip.compress(plain[at : at + 100]) for at in range(0, len(plain), 100)))
    np.testing.assert_array_equal(voxels_of(read_nifti(path)), LABELS)


def test_header_extensions_are_skipped(path):
    image = nib.Nifti1Image(LABELS, np.eye(4))
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"label names" * 10_000))
    nib.save(image, path)
    np.testing.assert_array_equal(voxels_of(read_nifti(path)), LABELS)


def test_an_offset_of_zero_means_straight_after_the_header(path):
    np.testing.assert_array_equal(voxels_of(read_nifti(write_label_map(path, LABELS, vox_offset=0))), LABELS)


class TestValues:
    def test_near_integers_round_and_never_truncate(self, path):
        write_label_map(path, np.array([[[3.00005, 5.999999999, -1e-7, -0.0, 3.0]]]))
        assert voxels_of(read_nifti(path)).ravel().tolist() == [3, 6, 0, 0, 3]

    def test_slope_and_intercept_are_applied(self, path):
        write_label_map(path, 10 * LABELS.astype(np.int16) - 30, scl_slope=0.1, scl_inter=3)
        np.testing.assert_array_equal(voxels_of(read_nifti(path)), LABELS)

    def test_floats_that_nibabel_scaled_into_integers_come_back(self, path):
        nib.save(nib.Nifti1Image(LABELS * 19.0, np.eye(4), dtype=np.int16), path)
        assert nib.load(path).dataobj.slope != 1
        np.testing.assert_array_equal(voxels_of(read_nifti(path)), LABELS * 19)

    @pytest.mark.parametrize("slope", [0, np.nan])
    def test_an_unset_slope_turns_scaling_off(self, path, slope):
        write_label_map(path, LABELS, scl_slope=slope, scl_inter=5)
        np.testing.assert_array_equal(voxels_of(read_nifti(path)), LABELS)

    def test_labels_too_large_for_a_float_stay_distinct(self, path):
        labels = [2**63 - 1, 2**63 - 2, 0]
        write_label_map(path, np.array([[labels]], np.uint64))
        assert voxels_of(read_nifti(path)).ravel().tolist() == labels

    @pytest.mark.parametrize(
        ("value", "cause"),
        [
            (np.float32(0.7), "value 0.7, but labels are whole numbers"),
            (np.float64(2.05), "value 2.05"),
            (np.float32("nan"), "NaN"),
            (np.float64("inf"), "infinite"),
            (np.int8(-1), "negative value -1"),
            (np.float32(-1024), "negative value -1024"),
            (np.uint64(2**63), "too large"),
            (np.float32(1e30), "too large"),
        ],
    )
    def test_one_voxel_that_is_no_label_is_refused(self, path, value, cause):
        volume = LABELS.astype(value.dtype)
        volume[-1, -1, -1] = value
        assert cause in refusal(write_label_map(path, volume))

    @pytest.mark.parametrize("datatype", [32, 128, 9999])
    def test_complex_colour_and_unknown_types_are_refused(self, path, datatype):
        assert "not plain numbers" in refusal(write_label_map(path, LABELS, datatype=datatype))


class TestDamage:
    @pytest.mark.parametrize("name", ["case.nii", "case.nii.gz"])
    def test_a_file_cut_anywhere_is_refused(self, tmp_path, name):
        path = write_label_map(tmp_path / name, LABELS[:4, :3, :2])
        whole = path.read_bytes()
        for length in range(len(whole)):
            path.write_bytes(whole[:length])
            assert re.search("truncated|not a NIfTI file", refusal(path))

    def test_no_flipped_bit_in_a_gzip_changes_the_labels_silently(self, path):
        intact = read_nifti(write_label_map(path, LABELS)).content_hash()
        whole = path.read_bytes()
        refused = 0
        for at in range(len(whole)):
            damaged = bytearray(whole)
            damaged[at] ^= 1 << at % 8
            path.write_bytes(damaged)
            try:
                assert read_nifti(path).content_hash() == intact
            except InputError:
                refused += 1
        assert refused > 0.9 * len(whole)

    def test_the_checksum_is_verified_after_the_last_voxel(self, path):
        damaged = bytearray(write_label_map(path, np.zeros((128, 128, 128), np.uint8)).read_bytes())
        damaged[-8] ^= 1
        path.write_bytes(damaged)
        assert "corrupt" in refusal(path)

    def test_data_beyond_the_last_voxel_is_noted(self, path):
        write_label_map(path, LABELS, dim=[3, 27, 7, 4, 1, 1, 1, 1])
        assert "more data than its header describes" in read_nifti(path).notes[0]

    def test_a_header_that_promises_a_vast_volume_is_only_truncated(self, path):
        write_label_map(path, LABELS, version=2, dim=[3, 1500, 1500, 1500, 1, 1, 1, 1])
        assert "truncated" in refusal(path)

    def test_an_impossible_offset_is_refused(self, path):
        assert "header is corrupt" in refusal(write_label_map(path, LABELS, vox_offset=np.nan))

    def test_another_kind_of_file_is_refused(self, path):
        path.write_text("version https://git-lfs.github.com/spec/v1\n")
        assert "not a NIfTI file" in refusal(path)

    def test_the_header_of_a_two_file_image_is_refused(self, path):
        assert ".hdr/.img" in refusal(write_label_map(path, LABELS, magic=b"ni1"))

    def test_a_missing_file_and_a_folder_are_refused(self, path):
        assert "cannot be read" in refusal(path)
        assert "cannot be read" in refusal(path.parent)


class TestShape:
    @pytest.mark.parametrize(
        ("stored", "shape", "planar"),
        [
            ((8, 8, 8, 1), (8, 8, 8), False),
            ((8, 8, 8, 1, 1), (8, 8, 8), False),
            ((8, 8, 1), (8, 8, 1), False),
            ((8, 8), (8, 8, 1), True),
        ],
    )
    def test_axes_of_length_one(self, path, stored, shape, planar):
        grid = read_nifti(write_label_map(path, np.ones(stored, np.uint8))).grid
        assert (grid.shape, grid.planar) == (shape, planar)

    @pytest.mark.parametrize("shape", [(8, 8, 8, 2), (8, 8, 8, 1, 3), (8,)])
    def test_other_numbers_of_axes_are_refused(self, path, shape):
        assert f"shape is {'x'.join(map(str, shape))}," in refusal(
            write_label_map(path, np.ones(shape, "u1"))
        )

    @pytest.mark.parametrize("dim", [[0, 8, 8, 8], [9, 8, 8, 8], [3, 8, 0, 8], [3, -8, -8, 8]])
    def test_impossible_dimensions_are_refused(self, path, dim):
        assert "header is corrupt" in refusal(write_label_map(path, LABELS, dim=[*dim, 1, 1, 1, 1]))

    def test_a_2d_map_needs_no_third_axis(self, path):
        write_label_map(
            path, LABELS[..., 0], spacing=(2, 3, 1), srow_z=[0, 0, 0, 0], pixdim=[1, 2, 3, 0, 0, 0, 0, 0]
        )
        label_map = read_nifti(path)
        assert str(label_map.grid) == "27x7 voxels of 2x3 mm, RAS, origin (0, 0, 0) mm"
        assert label_map.notes == ()


class TestGeometry:
    OBLIQUE = nib.affines.from_matvec(
        nib.eulerangles.euler2mat(0.3, -0.2, 0.1) * (-0.7, 0.9, 2.5), (90, -120, 33)
    )

    @pytest.mark.parametrize("codes", [{}, {"sform_code": 0}, {"qform_code": 0}])
    def test_either_form_gives_the_affine_and_pixdim_the_spacing(self, path, codes):
        label_map = read_nifti(write_label_map(path, LABELS, affine=self.OBLIQUE, **codes))
        np.testing.assert_allclose(label_map.grid.affine, self.OBLIQUE, atol=1e-5)
        assert label_map.grid.spacing_mm == tuple(np.float32([0.7, 0.9, 2.5]).tolist())
        assert label_map.grid.orientation == "LAS"
        assert label_map.notes == ()

    @pytest.mark.parametrize("angle", np.geomspace(1e-5, 1e-1, 13))
    def test_a_quaternions_rounding_near_a_half_turn_is_no_conflict(self, path, angle):
        affine = nib.affines.from_matvec(
            nib.eulerangles.euler2mat(np.pi + angle, angle / 3), (250, 250, -800)
        )
        assert read_nifti(write_label_map(path, LABELS, affine=affine)).notes == ()

    @pytest.mark.parametrize("qform", [{"qoffset_x": 10}, {"quatern_d": 1}, {"quatern_b": 5}])
    def test_the_sform_beats_a_qform_that_disagrees(self, path, qform):
        label_map = read_nifti(write_label_map(path, LABELS, **qform))
        np.testing.assert_array_equal(label_map.grid.affine, np.eye(4))
        assert label_map.notes == ("has a qform that contradicts its sform; the sform is used.",)

    @pytest.mark.parametrize("pixdim", [1, 0, np.nan])
    def test_the_sform_beats_a_pixdim_that_disagrees(self, path, pixdim):
        label_map = read_nifti(write_label_map(path, LABELS, spacing=(2, 2, 2), qform_code=0, pixdim=pixdim))
        assert label_map.grid.spacing_mm == (2, 2, 2)
        assert label_map.notes == (
            "has a pixdim that contradicts its sform; the spacing comes from the sform.",
        )

    def test_without_either_form_pixdim_decides(self, path):
        write_label_map(
            path, LABELS, affine=self.OBLIQUE, sform_code=0, qform_code=0, pixdim=[0, -2, 3, 4, 0, 0, 0, 0]
        )
        label_map = read_nifti(path)
        np.testing.assert_array_equal(label_map.grid.affine, np.diag([2, 3, 4, 1]))
        assert "neither an sform nor a qform" in label_map.notes[0]

    def test_shear_is_noted(self, path):
        write_label_map(path, LABELS, qform_code=0, srow_y=[0, 1, 0.6, 0], srow_z=[0, 0, 0.8, 0])
        assert ["sheared" in note for note in read_nifti(path).notes] == [True]

    @pytest.mark.parametrize(("code", "unit_mm"), [(0, 1), (1, 1000), (2, 1), (3, 0.001), (1 | 8, 1000)])
    def test_units_become_millimetres(self, path, code, unit_mm):
        affine = nib.affines.from_matvec(np.diag([1, 0.7, 2.5]) / unit_mm, np.array([10, 20, 30]) / unit_mm)
        grid = read_nifti(write_label_map(path, LABELS, affine=affine, xyzt_units=code)).grid
        assert grid.spacing_mm == (1, float(np.float32(0.7)), 2.5)
        np.testing.assert_allclose(np.array(grid.affine)[:3, 3], [10, 20, 30], rtol=1e-6)

    @pytest.mark.parametrize(
        ("fields", "cause"),
        [
            ({"xyzt_units": 5}, "unknown code 5"),
            ({"srow_z": [0, 0, 0, 0]}, "sform gives no valid"),
            ({"srow_x": [1, 0, 0, np.nan]}, "sform gives no valid"),
            ({"srow_x": [1, 1, 0, 0], "srow_y": [0, 0, 0, 0]}, "not independent"),
            ({"sform_code": 0, "quatern_b": 5}, "qform gives no valid"),
            ({"sform_code": 0, "qform_code": 0, "pixdim": 0}, "pixdim gives no valid"),
        ],
    )
    def test_unusable_geometry_is_refused(self, path, fields, cause):
        assert cause in refusal(write_label_map(path, LABELS, **fields))


@pytest.mark.realdata
def test_real_files_read_as_nibabel_reads_them(real_data):
    folder = real_data / "segmentation"
    paths = [*folder.glob("totalsegmentator/example_seg*.gz"), *folder.glob("msd_hippocampus/labels/*.nii*")]
    assert len(paths) > 40
    for path in paths:
        label_map, image = read_nifti(path), nib.load(path)
        np.testing.assert_array_equal(voxels_of(label_map), image.get_fdata())
        np.testing.assert_array_equal(label_map.grid.affine, image.affine)
        assert label_map.grid.spacing_mm == tuple(map(float, image.header.get_zooms()))
        assert label_map.notes == ()
