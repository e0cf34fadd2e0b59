"""The files that pydicom and pydicom-data ship, found by listing their folders: nothing is downloaded."""

from importlib.util import find_spec
from pathlib import Path

import highdicom as hd
import numpy as np
import pydicom
import pytest
from pydicom.pixels import apply_modality_lut, apply_windowing

from cohortgate.core.errors import InputError
from cohortgate.formats.dicom.identity import identity_warnings
from cohortgate.formats.images.rendering import render
from tests.formats.pictures import shown

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

BUNDLED, EXTRA = (Path(find_spec(name).origin).parent / "data" for name in ("pydicom", "data_store"))
SAMPLES = {
    path.stem: path
    for folder in (BUNDLED / "test_files", BUNDLED / "charset_files", BUNDLED / "palettes", EXTRA)
    for path in sorted(folder.glob("*.dcm"))
}
BROKEN = {
    "JPEG-lossy": "cannot be decoded",
    "JPEG2000-embedded-sequence-delimiter": "cannot be decoded",
    "MR_truncated": "truncated",
    "badVR": "damaged",
    "emri_small_jpeg_2k_lossless_too_short": "cut short",
}


@pytest.mark.parametrize("name", SAMPLES)
def test_every_sample_renders_or_is_refused_with_a_reason(name):
    header = pydicom.dcmread(SAMPLES[name], force=True)
    if name in BROKEN or not ("Rows" in header and "PixelData" in header):
        with pytest.raises(InputError, match=BROKEN.get(name, "no pixels|truncated or damaged")):
            render(SAMPLES[name])
        return
    pixels = shown(SAMPLES[name])
    assert pixels.dtype == np.uint8
    assert max(pixels.shape[:2]) == min(2048, max(header.Rows, header.Columns))
    assert np.ptp(pixels) > 0
    identity_warnings(SAMPLES[name])


@pytest.mark.parametrize(
    "names",
    [
        "MR_small MR_small_RLE MR_small_bigendian MR_small_implicit MR_small_jp2klossless MR_small_padded",
        "emri_small emri_small_big_endian emri_small_jpeg_ls_lossless emri_small_jpeg_2k_lossless",
        "OBXXXX1A OBXXXX1A_expb OBXXXX1A_rle",
        "gdcm-US-ALOKA-16 gdcm-US-ALOKA-16_big",
        "SC_rgb SC_rgb_expb SC_rgb_16bit SC_rgb_expb_16bit SC_rgb_32bit SC_rgb_rle",
        "US1_UNCR US1_J2KR",
        "color-pl color-px",
    ],
    ids=lambda names: names.split()[0],
)
def test_the_encoding_does_not_change_the_picture(names):
    assert len({render(SAMPLES[name]).png for name in names.split()}) == 1


@pytest.mark.parametrize("name", ["693_UNCR", "RG3_UNCR", "vlut_04", "eCT_Supplemental"])
def test_grey_agrees_with_highdicom(name):
    image = hd.imread(SAMPLES[name])
    expected = image.get_frame(
        image.number_of_frames // 2 + 1,
        apply_real_world_transform=False,
        apply_voi_transform=True,
        apply_palette_color_lut=False,
        apply_icc_profile=False,
    )
    assert np.abs(shown(SAMPLES[name]) - expected * 255).max() <= 0.5 + 1e-6


def test_a_fractional_slope_agrees_with_pydicom():
    """highdicom folds the slope into the window, and is then a third of a grey level off the standard."""
    source = pydicom.dcmread(SAMPLES["MR2_UNCR"])
    windowed = apply_windowing(apply_modality_lut(source.pixel_array, source), source)
    low, high = apply_windowing(np.array([-1e9, 1e9]), source)
    assert np.abs(shown(SAMPLES["MR2_UNCR"]) - (windowed - low) / (high - low) * 255).max() <= 0.5 + 1e-6
