"""Damage that ITK would crash on, hang on, or read as other voxels."""

from contextlib import suppress

import numpy as np
import pytest
import SimpleITK

from cohortgate import InputError
from cohortgate.formats.volumes.itk import read_itk

LABELS = np.random.default_rng(0).integers(0, 100, (6, 11, 13), np.uint8)


def write(path):
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(LABELS), path, useCompression=True)
    return path


@pytest.mark.parametrize(
    ("name", "data"), [("a.mha", "a.mha"), ("a.nrrd", "a.nrrd"), ("a.mhd", "a.zraw"), ("a.nhdr", "a.raw.gz")]
)
def test_a_flipped_bit_in_compressed_voxels_never_gives_other_labels(tmp_path, name, data):
    path = write(tmp_path / name)
    assert np.array_equal(read_itk(path).parts[0].label_map.voxels().T, LABELS)
    clean = (tmp_path / data).read_bytes()
    for at in range(len(clean) - 150, len(clean) - 10, 3):
        (tmp_path / data).write_bytes(clean[:at] + bytes([clean[at] ^ 4]) + clean[at + 1 :])
        with suppress(InputError):  # A few bits can be flipped without changing what is unpacked.
            assert np.array_equal(read_itk(path).parts[0].label_map.voxels().T, LABELS)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.mha", b"NDims = 3", b"NDims = -1e308"),
        ("a.mha", b"Matrix = 1 0", b"Matrix = 1 1e308"),
        pytest.param("a.nrrd", b"unsigned char", b"9" * 5000, id="a long field"),
    ],
)
def test_an_impossible_header_never_reaches_itk(tmp_path, name, old, new):
    path = write(tmp_path / name)
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(InputError, match="header is corrupt"):
        read_itk(path)
