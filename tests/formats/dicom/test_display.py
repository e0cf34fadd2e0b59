import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_modality_lut, apply_windowing, get_decoder

from cohortgate.core.errors import InputError
from cohortgate.formats.images.rendering import PRESETS, render
from tests.dicom_scenes import SECRET, dataset
from tests.formats.pictures import shown, table, write_image

BYTE = {"WindowCenter": 128, "WindowWidth": 256}
"""The window that leaves 0 to 255 as they are."""


@pytest.fixture
def row(tmp_path):
    def first_row(pixels, preset=None, **tags):
        return shown(write_image(tmp_path / "image", pixels, **tags), preset)[0].tolist()

    return first_row


def test_monochrome1_is_inverted(row):
    assert row([0, 4095], colours="MONOCHROME1", WindowCenter=2048, WindowWidth=4096) == [255, 0]


@pytest.mark.parametrize(
    "tags",
    [
        {"colours": "MONOCHROME1"},
        {"colours": "MONOCHROME1", "PresentationLUTShape": "INVERSE"},
        {"PresentationLUTShape": "INVERSE"},
    ],
)
def test_inversion_comes_last_and_once(row, tags):
    rescale = {"RescaleSlope": 2, "RescaleIntercept": -100}
    assert row([50, 75, 4000], **BYTE, **rescale, **tags) == [255, 205, 0]


def test_the_first_of_several_windows_is_used(row):
    assert row([-160, 40, 239], WindowCenter=[40, -600], WindowWidth=[400, 1500]) == [0, 128, 255]


def test_a_fractional_centre_is_kept(row):
    assert row([1905, 1906, 1907], WindowCenter="1906.5", WindowWidth=3) == [0, 128, 255]


def test_a_width_of_one_is_a_threshold(row):
    assert row([9, 10], WindowCenter=10, WindowWidth=1) == [0, 255]


def test_a_negative_slope_is_applied_before_the_window(row):
    rescale = {"RescaleSlope": -10, "RescaleIntercept": 3000}
    assert row([0, 255], **rescale, WindowCenter=1725.5, WindowWidth=2551) == [255, 0]
    assert row([0, 255], **rescale, WindowCenter=450, WindowWidth=256)[1] == 128


def test_preset_then_table_then_window_then_automatic(tmp_path):
    curve = {"VOILUTSequence": table([0, 257 * 10, 257 * 200], first=40)}
    scenes = [
        ("ct_brain", curve | BYTE, "preset", [0, 132, 255]),
        ("xray_default", curve | BYTE, "VOI table", [0, 10, 200]),
        (None, BYTE, "file's window", [0, 41, 100]),
        (None, {"WindowCenter": None, "WindowWidth": None}, "automatic", [0, 105, 255]),
    ]
    for preset, tags, window, expected in scenes:
        path = write_image(tmp_path / "image", [0, 41, 100], **tags)
        assert (render(path, preset).window, shown(path, preset)[0].tolist()) == (window, expected)


def test_a_table_may_start_below_zero_and_pack_bytes(row):
    assert row([-5, -1, 0, 9], VOILUTSequence=table([1, 2, 3, 4], 65536 - 2, bits=8)) == [1, 2, 3, 4]


def test_a_modality_table_comes_before_the_window(row):
    assert row([0, 11, 99], ModalityLUTSequence=table([7, 90, 30], first=10), **BYTE) == [7, 90, 30]


@pytest.mark.parametrize(
    ("preset", "function"),
    [(name, "LINEAR") for name in PRESETS if PRESETS[name]] + [(None, "SIGMOID"), (None, "LINEAR_EXACT")],
)
def test_windows_agree_with_pydicom(tmp_path, preset, function):
    window = PRESETS[preset or "ct_liver"]
    tags = {"WindowCenter": window.centre, "WindowWidth": window.width, "VOILUTFunction": function}
    stored = np.arange(4096).reshape(64, 64)
    path = write_image(tmp_path / "ct", stored, RescaleSlope=1, RescaleIntercept=-1500, **tags)
    source = pydicom.dcmread(path)
    brightness = (apply_windowing(apply_modality_lut(stored, source), source) + 32768 + 1500) / 65535
    assert np.abs(shown(path, preset) - brightness * 255).max() <= 0.5 + 1e-6


def test_the_middle_frame_has_its_own_rescale_and_the_shared_window(row):
    own = [
        dataset(PixelValueTransformationSequence=[dataset(RescaleSlope=n, RescaleIntercept=n)])
        for n in (1, 2, 3, 4)
    ]
    shared = [dataset(FrameVOILUTSequence=[dataset(**BYTE)])]
    groups = {"PerFrameFunctionalGroupsSequence": own, "SharedFunctionalGroupsSequence": shared}
    assert row([[[n, 10 * n]] for n in range(4)], **groups) == [9, 63]


def test_the_automatic_window_spans_all_frames(row):
    assert row([[[0] * 4], [[0, 20, 40, 60]], [[255] * 4]]) == [0, 20, 40, 60]


def test_the_automatic_window_passes_over_padding(row):
    assert row([-2000, 0, 0, 51, 255, 255], PixelPaddingValue=-2000) == [0, 0, 0, 51, 255, 255]


def test_a_speck_on_a_flat_image_is_seen(row):
    assert row([0] * 500 + [100, 500])[-3:] == [0, 51, 255]


def test_fractional_pixels_fill_the_range(row):
    assert row([0, 0, 0.002, 0.01, 0.01, np.nan], dtype="<f4") == [0, 0, 51, 255, 255, 0]


def palette(**channels):
    tags = {"dtype": "u1", "colours": "PALETTE COLOR"}
    for colour, entries in channels.items():
        tags[f"{colour}PaletteColorLookupTableDescriptor"] = [len(entries), 0, 16]
        tags[f"{colour}PaletteColorLookupTableData"] = np.array(entries, "<u2").tobytes()
    return tags


@pytest.mark.parametrize("full", [65535, 255])
def test_a_palette_gives_pure_colours(row, full):
    assert row([0, 1], **palette(Red=[full, 0], Green=[0, 0], Blue=[0, full])) == [[255, 0, 0], [0, 0, 255]]


def test_a_dark_image_does_not_change_its_palette(row):
    assert row([0], **palette(Red=[200, 65535], Green=[0, 0], Blue=[0, 0])) == [[1, 0, 0]]


def test_ybr_is_converted_once(row):
    assert row([[76, 85, 255]], dtype="u1", colours="YBR_FULL") == [[254, 0, 0]]


def test_colour_takes_the_middle_frame_and_no_window(row):
    frames = [[[[n, 2 * n, 3 * n]]] for n in (1, 2, 3)]
    assert row(frames, "ct_lung", dtype="u1", colours="RGB", **BYTE) == [[2, 4, 6]]


def test_deep_colour_is_scaled_by_its_bits(row):
    assert row([[819, 0, 0]], dtype="<u2", colours="RGB", BitsStored=12) == [[51, 0, 0]]


@pytest.mark.parametrize(
    ("tags", "reason"),
    [
        ({"WindowCenter": 0, "WindowWidth": 0}, "WindowWidth is 0"),
        (BYTE | {"VOILUTFunction": "GAMMA"}, "VOILUTFunction"),
        ({"RescaleSlope": 0}, "RescaleSlope is 0"),
        ({"RescaleSlope": "1e999"}, "not a finite number"),
        ({"PixelPaddingValue": 1}, "nothing but padding"),
        ({"colours": "HSV", "dtype": "u1"}, "PhotometricInterpretation"),
        ({"PixelData": b""}, "no pixels"),
        ({"Rows": 9}, "truncated or damaged"),
        (
            {"PerFrameFunctionalGroupsSequence": [dataset(), dataset(FrameVOILUTSequence=[dataset(**BYTE)])]},
            "only some of its frames",
        ),
    ],
)
def test_refusals_name_the_file_and_no_patient(tmp_path, tags, reason):
    with pytest.raises(InputError, match=f"scan: .*{reason}") as refusal:
        render(write_image(tmp_path / "scan", [[1, 1, 1], [1, 1, 1]], **tags))
    assert SECRET not in str(refusal.value)


def test_a_short_table_is_refused(row):
    short = table([1, 2])
    short[0].LUTDescriptor = [9, 0, 16]
    with pytest.raises(InputError, match="shorter than it declares"):
        row([1], VOILUTSequence=short)


@pytest.mark.parametrize(
    ("syntax", "kept", "remedy"),
    [
        (uid.JPEGLosslessSV1, (), r"needs a codec.*cohortgate\[codecs\]"),
        (uid.JPEGExtended12Bit, ("pillow",), r"another codec.*cohortgate\[codecs\]"),
        (uid.JPEGExtended12Bit, ("pillow", "pylibjpeg"), "cannot be decoded. Export"),
        (uid.MPEG4HP41, None, "no codec reads"),
    ],
)
def test_a_missing_codec_names_the_extra(tmp_path, monkeypatch, syntax, kept, remedy):
    source = pydicom.dcmread(write_image(tmp_path / "scan", [1, 2]))
    source.file_meta.TransferSyntaxUID = syntax
    source.PixelData = encapsulate([b"\xff\xd8 not an image \xff\xd9"])
    source["PixelData"].VR = "OB"
    source.save_as(tmp_path / "scan")
    if kept is not None:
        plugins = get_decoder(syntax)._available
        monkeypatch.setattr(get_decoder(syntax), "_available", {name: plugins[name] for name in kept})
    with pytest.raises(InputError, match=remedy):
        render(tmp_path / "scan")


def test_damaged_run_lengths_are_refused(tmp_path):
    source = pydicom.dcmread(write_image(tmp_path / "scan", [1, 2, 3, 4], dtype="u1"))
    source.file_meta.TransferSyntaxUID = uid.RLELossless
    source.PixelData = encapsulate([np.array([1, 64] + [0] * 14, "<u4").tobytes() + b"\xff\x07"])
    source["PixelData"].VR = "OB"
    source.save_as(tmp_path / "scan")
    with pytest.raises(InputError, match="cannot be decoded"):
        render(tmp_path / "scan")
