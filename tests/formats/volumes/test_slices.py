import numpy as np
import pytest
from PIL import Image
from skimage.transform import resize

from cohortgate import InputError
from cohortgate.formats.volumes.slices import find_slices, resized, stitch
from tests.models.scenes import nearest, write_slices


def test_every_pair_of_lengths_is_resized_as_by_scikit_image():
    lengths = [*range(1, 30), 96, 256, 288, 500, 512]
    for old in lengths:
        for new in lengths:
            expected = resize(np.arange(old), (new,), order=0, anti_aliasing=False, preserve_range=True)
            assert resized(np.arange(old), (new,)).tolist() == expected.tolist(), (old, new)


@pytest.mark.parametrize(("shape", "any_depth"), [((13, 20, 4), False), ((5, 7, 9), True)])
def test_slices_are_stitched_with_no_flip_or_transpose(tmp_path, shape, any_depth):
    volume = np.random.default_rng(0).integers(0, 255, (9, 6, 4), np.uint8)
    write_slices(tmp_path, "Patient_01", volume)
    (tmp_path / "._Patient_01_0000.png").touch()
    ((case, slices),) = find_slices(tmp_path).items()
    assert case == "Patient_01"
    np.testing.assert_array_equal(stitch(slices, shape, any_depth=any_depth), nearest(volume, shape))


@pytest.mark.parametrize(
    ("change", "depth", "message"),
    [
        (lambda path: path.unlink(), 3, "missing: 1"),
        (lambda path: None, 4, "missing: 3"),
        (lambda path: None, 2, "there are 3 slices"),
        (lambda path: Image.new("L", (3, 3)).save(path), 3, "differ in size"),
        (lambda path: path.with_suffix(".PNG").touch(), 3, "the same slice"),
    ],
)
def test_slices_that_are_not_the_volume_are_refused(tmp_path, change, depth, message):
    write_slices(tmp_path, "a", np.zeros((2, 2, 3)))
    change(tmp_path / "a_0001.png")
    with pytest.raises(InputError, match=message):
        stitch(find_slices(tmp_path)["a"], (2, 2, depth))
