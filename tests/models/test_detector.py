import json

import numpy as np
import pytest
from PIL import Image

from cohortgate import InputError
from cohortgate.formats.images.photos import read_rgb
from cohortgate.models.dataset import Dataset
from cohortgate.models.detector import predict
from tests.tasks.boxes.scenes import Manifest, score, sheet

TRANSFORMS = ["none", "rot30", "rot90", "dark1"]


def red_box(pixels):
    rows, columns = np.nonzero(pixels[..., 0] > pixels[..., 1].astype(int) + 60)
    return [[columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1, 0.9]]


@pytest.fixture
def dataset(tmp_path):
    """A JPEG stored 100 wide and 40 high, which is 40 by 100 when upright, with a red patch low down."""
    upright = Image.new("RGB", (40, 100))
    upright.paste("red", (8, 68, 24, 92))
    sideways = Image.Exif()
    sideways[0x0112] = 6
    (tmp_path / "images").mkdir()
    for name in ("a", "unlisted"):
        upright.rotate(90, expand=True).save(
            tmp_path / f"images/{name}.jpg", exif=sideways, quality=100, subsampling=0
        )
    manifest = Manifest.of(tmp_path, {"a": [[8, 68, 16, 24]]}, size=(40, 100))
    return Dataset(reference=str(manifest.folder), images=str(tmp_path / "images"))


def test_pixels_and_geometry_agree_under_every_transform(dataset, tmp_path):
    path = predict(dataset=dataset, out=tmp_path, detector=red_box, transforms=TRANSFORMS, input_size=640)
    run, first, *_ = map(json.loads, path.read_text().splitlines())
    assert (run["run"]["model"], list(run["run"]["manifestSha256"])) == (
        "red_box",
        ["images.csv", "faces.csv"],
    )
    assert first == {
        "imageId": "a",
        "transform": "none",
        "inputSize": 640,
        "tiling": {"kind": "none"},
        "boxes": [[8, 68, 16, 24, 0.9]],
    }
    objects = sheet(score(dataset.reference, path))
    assert sorted(objects["transform"]) == sorted(TRANSFORMS)
    assert (objects["coverage"] > 0.99).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"detector": lambda _: None}, r"a\.jpg under none: the detector returned None"),
        ({"detector": lambda _: [[1, 2, 3, 4]]}, "Return a row of x, y, width, height and score"),
        ({"detector": "my.detect"}, "_partial_"),
        ({"detector": red_box, "transforms": "blur"}, "is no transform"),
    ],
)
def test_a_mistake_is_explained(dataset, tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        predict(dataset=dataset, out=tmp_path, **arguments)


def test_labels_of_the_stored_orientation_and_damaged_files_are_refused(dataset, tmp_path):
    Manifest.of(tmp_path, {"a": []}, size=(100, 40))
    with pytest.raises(InputError, match="is 40 by 100 when upright"):
        predict(dataset=dataset, out=tmp_path, detector=red_box)
    (tmp_path / "images/a.jpg").write_bytes(b"not an image")
    with pytest.raises(InputError, match=r"a\.jpg cannot be read as an image"):
        predict(dataset=dataset, out=tmp_path, detector=red_box)


def test_16_bit_grey_keeps_its_range(tmp_path):
    Image.fromarray(np.linspace(0, 65535, 1024).astype(np.uint16)[None]).save(tmp_path / "ramp.png")
    assert len(np.unique(read_rgb(tmp_path / "ramp.png"))) == 256
