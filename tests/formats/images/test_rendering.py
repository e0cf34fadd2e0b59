import io
import struct
import sys

import numpy as np
import pydicom
import pytest
from PIL import ExifTags, Image, PngImagePlugin
from pydicom.encaps import get_frame

from cohortgate.core.errors import InputError
from cohortgate.formats.images.rendering import render
from tests.dicom_scenes import dataset
from tests.formats.dicom.test_samples import SAMPLES
from tests.formats.pictures import shown, write_image


def chunks(png):
    at, names = 8, set()
    while at < len(png):
        length, name = struct.unpack_from(">I4s", png, at)
        names.add(name)
        at += length + 12
    return names


def turned(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif[ExifTags.Base.Artist] = "Quintessa"
    return exif


@pytest.mark.parametrize("top", [65535, 4095])
def test_a_16_bit_ramp_has_256_levels(tmp_path, top):
    ramp = np.linspace(0, top, 256).round().astype(np.uint16)
    Image.fromarray(ramp[None]).save(tmp_path / "ramp.png")
    assert shown(tmp_path / "ramp.png")[0].tolist() == list(range(256))
    assert render(tmp_path / "ramp.png").window == "pixel range"


def test_8_bit_pictures_keep_their_values_whatever_the_preset(tmp_path):
    Image.new("L", (1, 1), 77).save(tmp_path / "ct.png")
    assert shown(tmp_path / "ct.png", "ct_lung").tolist() == [[77]]
    assert render(tmp_path / "ct.png", "ct_lung").window == "none"


def test_what_is_transparent_is_black(tmp_path):
    Image.new("RGBA", (1, 1), (9, 9, 9, 0)).save(tmp_path / "a.png")
    assert shown(tmp_path / "a.png").tolist() == [[[0, 0, 0]]]


def test_exif_orientation_turns_the_pixels(tmp_path):
    image = Image.new("L", (100, 40))
    image.paste(255, (0, 0, 16, 16))
    image.save(tmp_path / "a.jpg", exif=turned(6))
    pixels = shown(tmp_path / "a.jpg")
    assert pixels.shape == (100, 40)
    assert pixels[0, -1] > 250 > 5 > pixels[0, 0]


def test_only_pixels_are_kept(tmp_path):
    text = PngImagePlugin.PngInfo()
    text.add_text("Patient", "Quintessa")
    Image.new("RGB", (4, 4)).save(tmp_path / "a.png", pnginfo=text, exif=turned(1), icc_profile=b"Quintessa")
    for path in (tmp_path / "a.png", write_image(tmp_path / "b", [1, 2])):
        assert chunks(render(path).png) == {b"IHDR", b"IDAT", b"IEND"}


@pytest.mark.parametrize(("size", "expected"), [((3000, 1001), (2048, 683)), ((1, 5000), (1, 2048))])
def test_a_long_side_is_shrunk(tmp_path, size, expected):
    Image.new("L", size).save(tmp_path / "a.png")
    assert Image.open(io.BytesIO(render(tmp_path / "a.png").png)).size == expected


def test_content_decides_the_format(tmp_path):
    Image.new("L", (1, 1)).save(tmp_path / "picture.dcm", format="PNG")
    assert render(tmp_path / "picture.dcm").window == "none"
    assert render(write_image(tmp_path / "scan.png", [1, 2])).window == "automatic"


def test_dicom_without_its_header_is_known_by_its_suffix(tmp_path):
    bare = pydicom.Dataset(pydicom.dcmread(write_image(tmp_path / "a", [1, 2])))
    bare.preamble, bare.file_meta = None, pydicom.FileMetaDataset()
    bare.save_as(tmp_path / "a.dcm", implicit_vr=True)
    assert render(tmp_path / "a.dcm") == render(tmp_path / "a")


@pytest.mark.parametrize("name", ["JPEG-LL", "JPGExtended"])
def test_a_jpeg_of_16_or_12_bits(tmp_path, monkeypatch, name):
    source, path = pydicom.dcmread(SAMPLES[name]), tmp_path / "deep.jpg"
    jpeg, stored, exif = (
        get_frame(source.PixelData, 0, number_of_frames=1),
        source.pixel_array,
        turned(6).tobytes(),
    )
    path.write_bytes(jpeg[:2] + b"\xff\xe1" + (len(exif) + 2).to_bytes(2) + exif + jpeg[2:])
    expected = (stored - stored.min()) / np.ptp(stored) * 255
    assert np.abs(shown(path) - np.rot90(expected, -1)).max() <= 0.5 + 1e-6

    path.write_bytes(jpeg[: len(jpeg) // 2])
    with pytest.raises(InputError, match="truncated"):
        render(path)
    monkeypatch.setitem(sys.modules, "libjpeg", None)
    with pytest.raises(InputError, match=r"cohortgate\[codecs\]"):
        render(path)


def test_bad_input_is_explained(tmp_path):
    (tmp_path / "page.png").write_text("<html>")
    Image.new("F", (1, 1)).save(tmp_path / "float.tif")
    for name, reason in [("page.png", "as an image"), ("none.png", "No such file"), ("float.tif", "32-bit")]:
        with pytest.raises(InputError, match=f"{name}.*{reason}"):
            render(tmp_path / name)
    with pytest.raises(InputError, match="Did you mean 'ct_lung'"):
        render(tmp_path / "page.png", "ct_lungs")


@pytest.mark.parametrize(
    "tags",
    [
        {"PixelSpacing": [2, 1], "ImagerPixelSpacing": [1, 1]},
        {"PixelSpacing": [0, 0], "ImagerPixelSpacing": [0.4, 0.2]},
        {"PixelAspectRatio": [2, 1]},
        {"SharedFunctionalGroupsSequence": [dataset(PixelMeasuresSequence=[dataset(PixelSpacing=[2, 1])])]},
    ],
)
def test_a_disc_with_tall_pixels_is_shown_as_a_disc(tmp_path, tags):
    rows, columns = np.indices((40, 80))
    disc = np.hypot((rows - 19.5) * 2, columns - 39.5) < 30
    seen = shown(write_image(tmp_path / "a.dcm", disc * 100, **tags)) > 127
    assert (seen.shape, seen.any(axis=0).sum(), seen.any(axis=1).sum()) == ((80, 80), 60, 60)


@pytest.mark.parametrize(
    ("spacing", "shape"), [([1, 3], (8, 30)), ([0.70312, 0.703125], (8, 10)), ([1e9, 1], (2048, 1))]
)
def test_pixels_are_stretched_along_their_longer_side(tmp_path, spacing, shape):
    path = write_image(tmp_path / "a.dcm", np.arange(80).reshape(8, 10), PixelSpacing=spacing)
    assert shown(path).shape == shape
