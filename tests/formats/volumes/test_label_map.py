import hashlib

import numpy as np
import pytest

from cohortgate.formats.volumes.grid import Reorientation
from cohortgate.formats.volumes.label_map import LabelMap
from cohortgate.formats.volumes.nifti import read_nifti
from tests.volumes import label_map_of, voxels_of, write_label_map

LABELS = (np.arange(6 * 5 * 4).reshape(6, 5, 4, order="F") // 7 % 3).astype(np.uint8)
AFFINE = np.array([[-0.78125, 0, 0, 199.3], [0, 0.98, 0, -20.1], [0, 0, 2.5, 0], [0, 0, 0, 1]])


def documented_hash(array, affine):
    flat = array.ravel(order="F")
    starts = np.flatnonzero(np.r_[True, flat[1:] != flat[:-1]])
    rounded = [round(float(np.float32(mm)) * 4096) for mm in affine[:3].ravel()]
    numbers = [array.ndim, *(*array.shape, 1)[:3], *rounded, *starts, *flat[starts]]
    content = b"".join(int(number).to_bytes(8, "little", signed=True) for number in numbers)
    return hashlib.sha256(b"cohortgate label map 1\n" + content).hexdigest()


@pytest.fixture
def hash_of(tmp_path):
    def stored_hash(array, name="case.nii.gz", affine=AFFINE, **options):
        return read_nifti(write_label_map(tmp_path / name, array, affine=affine, **options)).content_hash()

    return stored_hash


def test_the_hash_never_changes(hash_of):
    assert hash_of(LABELS) == "bd6769ef2f9f0ab0a915c5e5a44d11ae8598ad22ffc4040a3e578244cd0f8265"


@pytest.mark.parametrize("seed", range(10))
def test_the_hash_is_the_documented_one(hash_of, seed):
    rng = np.random.default_rng(seed)
    array = rng.choice([0, 0, 0, 1, 300, 2**40], rng.integers(1, 12, 3)).repeat(rng.integers(1, 40), axis=0)
    assert hash_of(array) == documented_hash(array, AFFINE)


def test_the_hash_of_a_2d_map_has_the_unit_normal_as_its_third_axis(hash_of):
    assert hash_of(LABELS[..., 0]) == documented_hash(LABELS[..., 0], AFFINE * [1, 1, -1 / 2.5, 1])


def test_storage_does_not_change_the_hash(hash_of):
    jitter = np.random.default_rng(0).uniform(-1e-4, 1e-4, LABELS.shape)
    hashes = {
        hash_of(LABELS),
        hash_of(LABELS, "case.nii"),
        hash_of(LABELS[..., None]),
        hash_of(LABELS.astype(np.int32), version=2, byte_order=">"),
        hash_of(LABELS + jitter),
        hash_of(LABELS * 4 + 8, scl_slope=0.25, scl_inter=-2),
        hash_of(LABELS, sform_code=0),
        hash_of(LABELS, affine=np.diag([1e-3, 1e-3, 1e-3, 1]) @ AFFINE, xyzt_units=1),
        hash_of(LABELS, descrip=b"exported again"),
    }
    assert len(hashes) == 1


def test_every_single_voxel_changes_the_hash():
    hashes = {label_map_of(LABELS).content_hash()}
    for voxel in np.ndindex(LABELS.shape):
        changed = LABELS.copy()
        changed[voxel] = (changed[voxel] + 1) % 3
        hashes.add(label_map_of(changed).content_hash())
    assert len(hashes) == LABELS.size + 1


def test_shape_and_geometry_change_the_hash(hash_of):
    moved = AFFINE.copy()
    moved[0, 3] += 0.01
    hashes = [
        hash_of(LABELS),
        hash_of(LABELS.reshape(5, 6, 4, order="F")),
        hash_of(LABELS, affine=moved),
        hash_of(LABELS, affine=AFFINE * [1, 1, 1.001, 1]),
        hash_of(LABELS[..., 0], affine=np.eye(4)),
        hash_of(LABELS[..., :1], affine=np.eye(4)),
    ]
    assert len(set(hashes)) == len(hashes)


def test_relabelling_joins_runs_and_leaves_the_original_alone():
    original = label_map_of(LABELS)
    merged = original.relabelled(lambda label: min(label, 1))
    assert merged.content_hash() == label_map_of(np.minimum(LABELS, 1)).content_hash()
    np.testing.assert_array_equal(voxels_of(original), LABELS)


def test_reorienting_keeps_more_labels_than_a_byte_holds():
    array = np.arange(7 * 8 * 9).reshape(7, 8, 9) * 10**12
    turned = label_map_of(array).reoriented(Reorientation((2, 0, 1), (True, False, False)))
    np.testing.assert_array_equal(voxels_of(turned), array.transpose(2, 0, 1)[::-1])


def test_slabs_must_fill_the_grid():
    with pytest.raises(ValueError, match="119 voxels do not fill"):
        LabelMap.from_slabs(label_map_of(LABELS).grid, [LABELS.ravel()[1:]], decode=lambda stored: stored)
