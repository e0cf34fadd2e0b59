import json
import math
import subprocess
import sys

import numpy as np
import pydicom
import pytest
import torch
from PIL import Image

from cohortgate.models.agent.imaging import Film, overlay_path
from cohortgate.models.agent.imaging.chest_films import draw_film
from cohortgate.models.unet import UNet
from tests.models.agent.imaging.scenes import (
    CLASSIFIER,
    SEGMENTER,
    Constant,
    Recorder,
    caller,
    one_film,
    saved_masks,
)

RECORDER = {"factory": f"{Recorder.__module__}.Recorder", "size": 64}
IMAGE_TOOLS = ("classify_xray", "segment_lungs")


def constant(labels, scores, **settings):
    arguments = {"pathologies": labels, "scores": scores}
    return {"factory": f"{Constant.__module__}.Constant", "arguments": arguments, **settings}


def dicom(folder, pixels, colours="MONOCHROME2", **tags):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.ComputedRadiographyImageStorage
    dataset.set_pixel_data(pixels, colours, min(12, 8 * pixels.itemsize))
    dataset.update({"Modality": "CR", "WindowCenter": 2048, "WindowWidth": 4096, **tags})
    dataset.save_as(folder / "film.dcm", enforce_file_format=True)
    return {"film": Film(folder / "film.dcm")}


@pytest.fixture
def films(tmp_path):
    return one_film(tmp_path, draw_film(0, 0.6))


@pytest.mark.parametrize("effusion", [False, True])
@pytest.mark.parametrize(("seed", "ctr"), list(enumerate([0.12, 0.25, 0.42, 0.48, 0.52, 0.64, 0.8, 0.92])))
def test_the_phantoms_read_what_was_drawn(tmp_path, seed, ctr, effusion):
    call = caller(tmp_path, one_film(tmp_path, draw_film(seed, ctr, effusion=effusion)))
    classified, segmented = (call(tool, image_id="film") for tool in IMAGE_TOOLS)
    assert set(classified["above_threshold"]) == {*["Cardiomegaly"] * (ctr > 0.5), *["Effusion"] * effusion}
    assert "synthetic films only" in classified["caveat"]
    found = call("compute_ctr", mask_handle=segmented["mask_handle"])["ctr"]
    assert found == (pytest.approx(ctr, abs=0.004) if 0.2 < ctr < 0.85 else None)


def test_a_handle_is_the_same_anywhere_and_needs_no_torch(tmp_path, films):
    first, second = (caller(tmp_path / work, films)("segment_lungs", image_id="FILM.png") for work in "ab")
    assert first == second
    assert len(json.dumps(first)) < 400
    assert str(tmp_path) not in json.dumps(first)
    script = (
        "import pathlib, sys; sys.modules['torch'] = None\n"
        "from cohortgate.models.agent.imaging import imaging_tools\n"
        "tool = imaging_tools({}, None, None, pathlib.Path(sys.argv[1]))[2]\n"
        "print(tool.run(tool.arguments(mask_handle=sys.argv[2]))['ctr'])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "a", first["mask_handle"]])
    assert float(printed) == pytest.approx(0.6, abs=0.004)


def test_the_overlay_colours_the_masks_and_nothing_else(tmp_path, films):
    masks = saved_masks(tmp_path, caller(tmp_path, films)("segment_lungs", image_id="film")["mask_handle"])
    coloured = np.ptp(np.asarray(Image.open(overlay_path(tmp_path, "film"))), axis=2) > 0
    assert np.array_equal(coloured, sum(masks.values()) > 0)
    assert masks["Right Lung"].nonzero()[1].max() < masks["Left Lung"].nonzero()[1].min()
    assert overlay_path(tmp_path, "a/b") != overlay_path(tmp_path, "a_b")
    assert overlay_path(tmp_path, "../b").parent == tmp_path / "overlays"


@pytest.mark.parametrize("form", ["png", "rgb", "16 bits", "jpg", "MONOCHROME1", "MONOCHROME2"])
def test_every_format_is_scaled_alike(tmp_path, form):
    ramp = np.tile(np.linspace(0, 1, 64), (64, 1))
    if form.startswith("MONO"):
        films = dicom(tmp_path, (4095 * (1 - ramp if form[-1] == "1" else ramp)).astype(np.uint16), form)
    elif form == "16 bits":
        films = one_film(tmp_path, Image.fromarray((4095 * ramp).astype(np.uint16)))
    else:
        image = Image.fromarray((255 * ramp).astype(np.uint8)).convert("RGB" if form == "rgb" else "L")
        films = one_film(tmp_path, image, "film.jpg" if form == "jpg" else "film.png")
    assert caller(tmp_path, films, segmenter=RECORDER)("segment_lungs", image_id="film")["ok"]
    assert Recorder.given.shape == (1, 1, 64, 64)
    np.testing.assert_allclose(Recorder.given[0, 0], 2048 * ramp - 1024, atol=24 if form == "jpg" else 9)


def test_an_8_bit_dicom_with_no_window_is_not_stretched(tmp_path):
    pixels = np.tile(np.arange(100, 164, dtype=np.uint8), (64, 1))
    films = dicom(tmp_path, pixels, WindowCenter=None, WindowWidth=None)
    caller(tmp_path, films, segmenter=RECORDER)("segment_lungs", image_id="film")
    np.testing.assert_allclose(Recorder.given[0, 0], pixels / 255 * 2048 - 1024, atol=0.01)


@pytest.mark.parametrize("tags", [{"WindowCenter": 128, "WindowWidth": 256}, {"WindowCenter": None}])
def test_a_film_with_wide_pixels_is_measured_in_its_true_shape(tmp_path, tags):
    film = draw_film(0, 0.6)
    squeezed = np.asarray(film.resize((film.width // 2, film.height)))
    call = caller(tmp_path, dicom(tmp_path, squeezed, ImagerPixelSpacing=[0.2, 0.4], **tags))
    handle = call("segment_lungs", image_id="film")["mask_handle"]
    height, width = saved_masks(tmp_path, handle)["Heart"].shape
    assert height / width == pytest.approx(film.height / film.width, abs=0.01)
    assert call("compute_ctr", mask_handle=handle)["ctr"] == pytest.approx(0.6, abs=0.01)


@pytest.mark.parametrize("shape", [(301, 500), (500, 301), (600, 1024)])
def test_a_square_stays_square_and_in_its_place(tmp_path, shape):
    pixels = np.zeros(shape, np.uint8)
    pixels[20:180, 100:260] = 255
    call = caller(tmp_path, one_film(tmp_path, Image.fromarray(pixels)), segmenter=RECORDER | {"size": 128})
    heart = saved_masks(tmp_path, call("segment_lungs", image_id="film")["mask_handle"])["Heart"]
    assert np.ptp([np.ptp(axis) for axis in np.nonzero(Recorder.given[0, 0].numpy() > 0)]) <= 1
    scale = min(1, 512 / max(shape))
    assert heart.shape == tuple(side * scale for side in shape)
    edges = [edge for axis in heart.nonzero() for edge in (axis.min(), axis.max() + 1)]
    np.testing.assert_allclose(edges, np.array([20, 180, 100, 260]) * scale, atol=1)


def test_a_classifier_may_see_the_central_square(tmp_path):
    pixels = np.zeros((64, 100), np.uint8)
    pixels[:, 18:82] = 255
    films = one_film(tmp_path, Image.fromarray(pixels))
    caller(tmp_path, films, RECORDER | {"square": "crop"})("classify_xray", image_id="film")
    assert (Recorder.given == 1024).all()


def test_untrained_labels_are_dropped_and_a_half_is_the_operating_point(tmp_path, films, capsys):
    network = constant(["Mass", "", "Edema", "Hernia", "Nodule", ""], [0.5, 0.5, math.nan, 0.51, 0.9, 0.7])
    result = caller(tmp_path, films, network)("classify_xray", image_id="film")
    assert result["scores"] == {"Nodule": 0.9, "Hernia": 0.51, "Mass": 0.5}
    assert (result["above_threshold"], result["threshold"]) == (["Nodule", "Hernia"], 0.5)
    assert not capsys.readouterr().out


@pytest.mark.parametrize(("channels", "scores"), [("independent", [0.9, 0.5]), ("exclusive", [0.9, 0.1])])
def test_logits_become_scores(tmp_path, films, channels, scores):
    network = constant(["A", "B"], [math.log(9), 0], returns="logits", channels=channels)
    assert (
        list(caller(tmp_path, films, network)("classify_xray", image_id="film")["scores"].values()) == scores
    )


def test_our_unet_is_loaded_from_its_weights(tmp_path, films):
    state = UNet(classes=3).state_dict()
    state["last.bias"] = torch.tensor([50.0, 10.0, 90.0])
    torch.save({"model": state}, tmp_path / "unet.pt")
    network = {
        "factory": "cohortgate.models.unet.UNet",
        "arguments": {"classes": 3},
        "weights": tmp_path / "unet.pt",
        "weights_key": "model",
        "labels": ["", "Left Lung", "Heart"],
        "channels": "exclusive",
        "size": 32,
    }
    Image.fromarray(np.uint8([[127, 128], [128, 127]])).save(films["film"].path)
    assert caller(tmp_path, films, None, network)("segment_lungs", image_id="film")["structures"] == ["Heart"]


@pytest.mark.parametrize(
    ("tool", "network", "message"),
    [
        ("classify_xray", None, "No classifier is configured"),
        ("segment_lungs", None, "No segmenter is configured"),
        ("classify_xray", {"factory": "torch.nn.Absent"}, "cannot be built"),
        ("classify_xray", {"factory": "torchxrayvision.absent.Network"}, "cohortgate[xray]"),
        ("classify_xray", {"factory": "builtins.dict"}, "no torch module"),
        ("classify_xray", {"factory": "torch.nn.Identity"}, "Name its outputs"),
        ("classify_xray", CLASSIFIER | {"weights": "/no such/folder/w.pt"}, ": w.pt is not a file"),
        ("classify_xray", CLASSIFIER | {"labels": ["A"]}, "(1, 2), where (1, 1) is needed"),
        ("classify_xray", CLASSIFIER | {"labels": ["A", "A"]}, "named A"),
        ("classify_xray", SEGMENTER, "where (1, 3) is needed"),
        ("classify_xray", constant(["A"], [-2.0]), "returns: logits"),
        ("classify_xray", constant(["A"], [math.nan]), "no label a score"),
        ("segment_lungs", constant(["A"], [[[math.nan]]]), "not finite"),
        ("segment_lungs", constant(["A"], [[[0.1, 0.9]]]), "returns: probabilities"),
        ("segment_lungs", SEGMENTER | {"returns": "probabilities"}, "returns: logits"),
        ("segment_lungs", SEGMENTER | {"square": "crop"}, "square: pad"),
    ],
)
def test_a_network_that_cannot_serve_says_why(tmp_path, films, tool, network, message):
    assert message in caller(tmp_path, films, network, network)(tool, image_id="film")["error"]


@pytest.mark.parametrize("tool", IMAGE_TOOLS)
def test_a_film_that_cannot_serve_says_why(tmp_path, tool):
    def error(films, image_id="film"):
        message = caller(tmp_path, films)(tool, image_id=image_id)["error"]
        assert str(tmp_path) not in message
        return message

    pixels = np.arange(4096, dtype=np.uint16).reshape(64, 64)
    assert "frontal films only" in error(
        one_film(tmp_path, draw_film(0, 0.5, lateral=True), projection="Lateral")
    )
    assert "frontal films only" in error(dicom(tmp_path, pixels, ViewPosition="LL"))
    assert "radiographs only" in error(dicom(tmp_path, pixels, Modality="CT"))
    assert "synthetic films only" in error(dicom(tmp_path, pixels, ViewPosition="PA"))
    films = one_film(tmp_path, Image.new("L", (9, 9)))
    assert "blank" in error(films)
    assert error(films, "film1") == "There is no image with the id 'film1'."
    films["film"].path.write_text("no image")
    assert "cannot be read as an image" in error(films)
    films["film"].path.unlink()
    assert "not in the corpus" in error(films)


@pytest.mark.realdata
def test_real_films_are_scaled_and_the_phantoms_refuse_them(real_data, tmp_path):
    films = {path.name: Film(path) for path in (real_data / "agent" / "nih_samples").iterdir()}
    call = caller(tmp_path, films, segmenter=RECORDER)
    assert len(films) == 3
    for name, film in films.items():
        assert call("segment_lungs", image_id=name)["ok"]
        assert "synthetic films only" in call("classify_xray", image_id=name)["error"]
        is_dicom = name.endswith(".dcm")
        stored = pydicom.dcmread(film.path).pixel_array if is_dicom else Image.open(film.path).convert("L")
        assert float(Recorder.given.mean()) == pytest.approx(np.mean(stored) / 255 * 2048 - 1024, abs=8)
