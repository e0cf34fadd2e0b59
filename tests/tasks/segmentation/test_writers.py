"""Masks as nnU-Net, MONAI, 3D Slicer, CVAT, Roboflow and picture editors write them."""

import io
import json
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
import SimpleITK
import tifffile
from PIL import Image
from scipy import ndimage

from cohortgate import InputError
from cohortgate.core.task import Request
from cohortgate.execution.executor import Executor
from cohortgate.tasks.segmentation.options import SegmentationOptions
from cohortgate.tasks.segmentation.task import TASK
from tests.tasks.segmentation.scenes import block, converted, family, score, voxel_counts
from tests.volumes import write_label_map

SHAPE = (12, 10, 8)
LABELS = block(SHAPE, (1, 5), (2, 8), (1, 4)) + block(SHAPE, (5, 9), (2, 5), (1, 7), label=2)
PLANE = LABELS[:, :, 2]
SQUARE = block((64, 64), (10, 50), (10, 50))
BLACK, WHITE, RED, GREEN, BLUE = (0, 0, 0), (255, 255, 255), (255, 0, 0), (0, 255, 0), (0, 0, 255)
PERFECT = {"1": 1, "2": 1}


@pytest.fixture(autouse=True)
def _folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ref").mkdir(), Path("pred").mkdir()


def corrections(reference="ref", prediction="pred"):
    request = Request(
        reference=reference,
        prediction=prediction,
        listed=None,
        options=SegmentationOptions(),
        executor=Executor(),
    )
    return " ".join(TASK.measure(request).corrections)


def disc(radius):
    return (np.hypot(*np.mgrid[-60:68, -66:62]) < radius).astype(np.uint8)


def through_jpeg(values, quality=95):
    content = io.BytesIO()
    Image.fromarray(values).save(content, "JPEG", quality=quality)
    return Image.open(content)


def indexed(path, labels, colours, order=None):
    """Draw each label in its colour, with the palette listing the labels in `order`."""
    order = order or range(len(colours))
    picture = Image.fromarray(
        np.uint8([list(order).index(own) if own in order else 0 for own in range(9)])[labels]
    )
    picture.putpalette([part for label in order for part in colours[label]])
    picture.save(path)


class TestGreyLevels:
    WAYS: ClassVar = {
        "a.jpg": lambda mask: Image.fromarray(mask * 255).convert("RGB"),
        "grey.png": lambda mask: through_jpeg(mask * 255),
        "best.png": lambda mask: through_jpeg(mask * 255, 100),
        "rgb.png": lambda mask: through_jpeg(mask * 255).convert("RGB"),
        "red.png": lambda mask: through_jpeg(np.uint8([BLACK, RED])[mask]),
        "palette.png": lambda mask: through_jpeg(mask * 255).convert("RGB").quantize(),
        "smooth.png": lambda mask: Image.fromarray(mask * 255).resize((256, 256)).resize((128, 128)),
        "soft.tif": lambda mask: Image.fromarray(ndimage.gaussian_filter(mask * 255, 3)),
    }

    @pytest.mark.parametrize("name", WAYS)
    def test_they_are_refused_and_the_named_options_binarise_either_side(self, name):
        self.WAYS[name](disc(40)).save(f"ref/{name}")
        self.WAYS[name](disc(28)).save(f"pred/{name}")
        Image.fromarray(disc(40)).save("clean.png")
        for sides in (("ref", "pred"), (f"ref/{name}", "clean.png"), ("clean.png", f"pred/{name}")):
            with pytest.raises(InputError, match=r"grey levels.*reference_cutoff=128, prediction_cutoff=128"):
                score(*sides)
        half = pytest.approx({"1": 2 * 28**2 / (28**2 + 40**2)}, abs=0.02)
        assert family(score("ref", "pred", reference_cutoff=128, prediction_cutoff=128)) == half
        assert family(score("clean.png", f"pred/{name}", prediction_cutoff=128)) == half
        assert family(score(f"ref/{name}", "clean.png", reference_cutoff=128))["1"] > 0.98

    def test_a_square_a_scale_a_volume_and_a_file_for_each_class_get_the_same_cause(self):
        through_jpeg(SQUARE * 255).save("ref/heart.png")
        write_label_map("soft.nii", ndimage.gaussian_filter(np.dstack([disc(30)] * 3) * 255, 2))
        for source, options in (
            ("ref", {}),
            ("ref", {"reference_scale": 255}),
            ("ref/{class}.png", {}),
            ("soft.nii", {}),
        ):
            with pytest.raises(InputError, match="grey levels"):
                score(source, source, **options)

    def test_a_whole_folder_is_refused_in_two_lines(self):
        for case in range(30):
            through_jpeg(disc(10 + case) * 255).save(f"ref/{case}.png")
        with pytest.raises(InputError, match="and 27 more: it holds grey") as error:
            score("ref", "ref")
        assert len(str(error.value).splitlines()) == 2

    def test_too_few_levels_to_be_sure_get_a_note(self):
        Image.fromarray(disc(40) * 255).reduce(2).save("a.png")
        assert any("anti-aliasing" in note for note in score("a.png", "a.png").notes)

    def test_a_map_of_every_level_still_binarises(self):
        through_jpeg(disc(40) * 255).save("a.png")
        levels = {level: int(level >= 128) for level in range(256)}
        assert family(score("a.png", "a.png", reference_map=levels, prediction_map=levels)) == {"1": 1}

    @pytest.mark.parametrize("side", [1, 3, 8])
    def test_255_instances_are_labels(self, side):
        Image.fromarray(np.arange(256, dtype=np.uint8).reshape(16, 16).repeat(side, 0).repeat(side, 1)).save(
            "a.png"
        )
        result = score("a.png", "a.png")
        assert (len(family(result)), "cutoff" in str(result.notes)) == (255, False)

    def test_a_cutoff_that_empties_a_side_is_noted(self):
        Image.fromarray(SQUARE).save("a.png")
        assert "Every prediction is empty" in score("a.png", "a.png", prediction_cutoff=128).notes[0]

    @pytest.mark.realdata
    def test_jpegs_values_are_refused_wherever_they_lie(self):
        noise = np.arange(64, dtype=np.uint8)[:, None] // 8
        Image.fromarray(np.where(SQUARE, 255 - noise, noise).astype(np.uint8)).save("a.png")
        with pytest.raises(InputError, match="reference_cutoff=128"):
            score("a.png", "a.png")

    def test_thin_classes_with_a_void_border_are_labels(self):
        rings = sum((disc(7 * label + 2) - disc(7 * label)) * label for label in range(1, 8))
        Image.fromarray(np.where(ndimage.binary_dilation(rings) > rings, 255, rings)).save("a.png")
        result = score("a.png", "a.png", ignore_label=255)
        assert (list(family(result)), "cutoff" in str(result.notes)) == (list("1234567"), False)

    def test_thin_classes_that_look_like_grey_levels_can_be_named(self):
        rings = sum((disc(7 * ring + 2) - disc(7 * ring)) * 30 * ring for ring in range(1, 8))
        Image.fromarray(np.where(disc(3), 255, rings)).save("a.png")
        with pytest.raises(InputError, match="name each of them, as in 'labels="):
            score("a.png", "a.png")
        labels = {30 * ring: f"ring{ring}" for ring in range(1, 8)}
        assert len(family(score("a.png", "a.png", labels=labels, ignore_label=255))) == 7

    def test_many_classes_that_each_lie_in_several_places_are_labels(self):
        patches = np.random.default_rng(0).integers(1, 151, (24, 24), np.uint8)
        Image.fromarray(patches.repeat(8, 0).repeat(8, 1)).save("a.png")
        assert len(family(score("a.png", "a.png"))) == len(np.unique(patches))

    def test_wingspans_masks_are_anti_aliased(self, real_data):
        path = min((real_data / "agent/wingspan/mask/heart").iterdir())
        with pytest.raises(InputError, match="grey levels"):
            score(path, path)
        result = score(path, path, reference_cutoff=128, prediction_cutoff=128)
        assert voxel_counts(result) == {"1": (np.asarray(Image.open(path)) >= 128).sum()}


class TestColours:
    @pytest.mark.parametrize("odd", ["ref/b.png", "pred/b.png"])
    def test_a_palette_that_lists_white_first(self, odd):
        for name in ("ref/a.png", "ref/b.png", "pred/a.png", "pred/b.png"):
            indexed(name, SQUARE, [BLACK, WHITE])
        before = score("ref", "pred")
        assert not corrections()
        indexed(odd, SQUARE, [BLACK, WHITE], [1, 0])
        after = score("ref", "pred")
        assert (family(after), after.fingerprints) == ({"1": 1}, before.fingerprints)
        assert "by colour" in corrections()
        assert voxel_counts(score("ref/b.png", "pred/b.png")) == {"1": 1600}
        assert family(score("ref/{class}.png", "pred/{class}.png")) == {"a": 1, "b": 1}

    def test_an_optimiser_drops_unused_colours(self):
        for case, labels, order in (("a", PLANE, None), ("b", PLANE * (PLANE == 2), [0, 2])):
            indexed(f"ref/{case}.png", labels, [BLACK, RED, GREEN], order)
            Image.fromarray(labels).save(f"pred/{case}.png")
        assert family(score("ref", "pred")) == PERFECT

    def test_indices_hold_under_another_palette_and_with_black_as_a_class(self):
        indexed("ref/a.png", PLANE, [BLACK, RED, GREEN])
        indexed("pred/a.png", PLANE, [BLUE, GREEN, BLACK])
        assert (family(score("ref", "pred")), corrections()) == (PERFECT, "")

    def test_a_doubtful_palette_is_noted(self):
        indexed("a.png", SQUARE, [BLACK, WHITE], [1, 0])
        assert "make black the class" in score("a.png", "a.png").notes[0]
        assert voxel_counts(score("a.png", "a.png", reference_map={"rgb_255_255_255": 1})) == {"1": 1600}

    def test_one_flat_colour_is_label_1(self):
        for case, mask in (("a", SQUARE), ("empty", 0 * SQUARE)):
            Image.fromarray(np.uint8([BLACK, (250, 50, 83)])[mask]).save(f"ref/{case}.png")
            Image.fromarray(mask).save(f"pred/{case}.png")
        assert family(score("ref", "pred")) == family(score("ref", "ref")) == {"1": 1}

    @pytest.mark.parametrize("cases", [[PLANE], [PLANE * (PLANE == 1), PLANE * (PLANE == 2)]])
    def test_several_need_the_map_that_the_error_gives(self, cases):
        for case, labels in enumerate(cases):
            Image.fromarray(np.uint8([BLACK, RED, GREEN])[labels]).save(f"ref/{case}.png")
            Image.fromarray(labels).save(f"pred/{case}.png")
        with pytest.raises(InputError, match=r"reference_map=\{rgb_255_0_0:1,rgb_0_255_0:2\}"):
            score("ref", "pred")
        colours = {"rgb_255_0_0": 1, "rgb_0_255_0": 2}
        for prediction in ("pred", "ref"):
            assert family(score("ref", prediction, reference_map=colours)) == PERFECT
        with pytest.raises(InputError, match="its colours rgb_0_255_0"):
            score("ref", "pred", reference_map={"rgb_255_0_0": 1})

    def test_roboflows_masks_lie_beside_their_photographs(self):
        Image.fromarray(PLANE).save("ref/a_jpg.rf.1f_mask.png")
        Image.new("RGB", (10, 12), "tan").save("ref/a_jpg.rf.1f.jpg")
        Image.fromarray(PLANE).save("pred/a_jpg.rf.1f.png")
        assert family(score("ref/{case}_mask.png", "pred")) == family(score("ref", "ref")) == PERFECT


class TestOneSlice:
    @pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
    def test_nnunets_999_is_a_picture(self, suffix):
        for side, mask in (("ref", SQUARE), ("pred", np.roll(SQUARE, 5, 0))):
            image = SimpleITK.GetImageFromArray(mask[None])
            image.SetSpacing((1, 1, 999))
            SimpleITK.WriteImage(image, f"{side}/a{suffix}")
            Image.fromarray(mask).save(f"{side}.png")
        for name in ("nsd", "hd95", "dice"):
            expected = family(score("ref.png", "pred.png"), name)
            assert family(score("ref", "pred"), name) == expected
        assert family(score("ref", "pred"), "nsd") == {"1": 0.5}
        assert family(score(f"pred/a{suffix}", "pred.png")) == {"1": 1}
        assert "999 mm" in corrections()

    @pytest.mark.parametrize("axis", range(3))
    def test_any_other_thickness_gets_a_note_and_an_option(self, axis):
        for side, mask in (("ref", SQUARE), ("pred", np.roll(SQUARE, 5, 0))):
            write_label_map(f"{side}/a.nii", np.expand_dims(mask, axis))
        assert any("planar=true" in note for note in score("ref", "pred").notes)
        assert family(score("ref", "pred", planar=True), "nsd") == {"1": 0.5}


@pytest.mark.parametrize(
    ("geometry", "mm"),
    [
        ('space: LPS\nspace directions: (1000,0,0) (0,1000,0) (0,0,1000)\nspace units: "um" "um" "um"', 1),
        ('space: LPS\nspace directions: (1,0,0) (0,1,0) (0,0,2)\nspace units: "mm" "mm" "mm"', 2),
        ('spacings: 1000 1000 1000\nunits: "microns" "microns" "microns"', 1),
        ('spacings: 1 1 0.3\nunits: "mm" "mm" "cm"', 3),
    ],
)
def test_nrrds_units_become_millimetres(geometry, mm):
    header = f"NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2 2 2\n{geometry}\nencoding: raw\n\n".encode()
    Path("ref/a.nrrd").write_bytes(header + bytes([1] * 4 + [0] * 4))
    Path("pred/a.nrrd").write_bytes(header + bytes([0] * 4 + [1] * 4))
    assert family(score("ref", "pred"), "hd95") == {"1": mm}
    assert bool(corrections()) == (mm != 2)


@pytest.mark.parametrize("layer", [{}, {"Segment0_Layer": "0", "Segment1_Layer": "0"}])
@pytest.mark.parametrize("suffix", [".seg.nrrd", ".seg.nhdr", ".nhdr", ".mha", ".seg.mha", ".mhd"])
def test_slicers_segments_in_any_container_with_or_without_a_layer(suffix, layer):
    names = {"Segment0_Name": "heart", "Segment1_Name": "aorta"}
    for path, labels, values in (
        (f"ref/c{suffix}", LABELS, "12"),
        ("pred/c.seg.nrrd", (3 - LABELS) % 3, "21"),
    ):
        fields = {f"Segment{number}_LabelValue": value for number, value in enumerate(values)}
        converted(write_label_map("a.nii", labels), Path(path), **names, **fields, **layer)
    assert family(score("ref", "pred")) == {"heart": 1, "aorta": 1}


def test_monais_folder_for_each_case():
    for case in ("a", "b_1"):
        write_label_map(f"ref/{case}.nii.gz", LABELS)
        write_label_map(f"pred/{case}/{case}_seg.nii.gz", LABELS[..., None].astype(np.float32))
    assert family(score("ref", "pred")) == PERFECT


@pytest.mark.parametrize("suffix", [".nii", ".nrrd"])
def test_labels_near_whole_numbers_are_rounded_with_a_note(suffix):
    reference = write_label_map("ref.nii", LABELS)

    def scored(*values):
        return score(
            reference, converted(write_label_map("a.nii", np.float32(values)[LABELS]), Path(f"b{suffix}"))
        )

    result = scored(0, 0.988, 2.024)
    assert (family(result), "rounded" in result.notes[0]) == (PERFECT, True)
    with pytest.raises(InputError, match=r"value 0\.5"):
        scored(0, 0.5, 2)


class TestChannels:
    ONE_HOT = np.eye(3, dtype=np.uint8)[LABELS]

    @pytest.mark.parametrize("values", [ONE_HOT, ONE_HOT[..., 1:], ONE_HOT[..., None, :].astype(np.float32)])
    def test_one_hot_equals_its_label_map(self, values):
        reference = write_label_map("ref.nii", LABELS)
        result = score(reference, write_label_map("a.nii.gz", values))
        assert (family(result), result.fingerprints) == (PERFECT, score(reference, reference).fingerprints)

    @pytest.mark.parametrize("is_vector", [True, False])
    def test_itks_vectors_and_fourth_axis(self, is_vector):
        for name, values in (("ref.mha", LABELS.T), ("a.mha", self.ONE_HOT.T)):
            own = is_vector and values.ndim == 4
            SimpleITK.WriteImage(
                SimpleITK.GetImageFromArray(np.moveaxis(values, 0, -1) if own else values, own), name
            )
        assert family(score("ref.mha", "a.mha")) == PERFECT

    def test_probabilities_need_a_threshold_and_time_points_are_refused(self):
        reference, soft = (
            write_label_map("ref.nii", LABELS),
            write_label_map("a.nii", self.ONE_HOT * 0.7 + 0.1),
        )
        with pytest.raises(InputError, match=r"threshold=0\.5"):
            score(reference, soft)
        assert family(score(reference, soft, threshold=0.5)) == PERFECT
        for frame in (LABELS, LABELS > 0):
            with pytest.raises(InputError, match="not one-hot"):
                score(reference, write_label_map("cine.nii", np.stack([frame, frame], axis=-1)))


class TestTiff:
    @pytest.mark.parametrize("dtype", ["uint8", "uint16", "int64", "float32"])
    def test_a_picture_equals_its_png(self, dtype):
        Image.fromarray(PLANE).save("ref/a.png")
        tifffile.imwrite("pred/a.tif", PLANE.astype(dtype))
        assert family(score("ref", "pred")) == family(score("pred", "ref")) == PERFECT

    @pytest.mark.parametrize(("name", "options"), [("a.tiff", {"compression": "tiff_lzw"}), ("a.bmp", {})])
    def test_pillows_own(self, name, options):
        Image.fromarray(PLANE).save("ref/a.png")
        Image.fromarray(PLANE).save(f"pred/{name}", **options)
        assert family(score("ref", "pred")) == PERFECT

    @pytest.mark.filterwarnings("ignore::DeprecationWarning")
    @pytest.mark.parametrize("depth", [3, 8])
    def test_nnunets_stack_scores_as_its_nifti(self, depth):
        for side, labels in (("ref", LABELS), ("pred", np.roll(LABELS, (1, 1), (0, 2)))):
            tifffile.imwrite(f"{side}/a.tif", labels[..., :depth].T, compression="zlib")
            Path(f"{side}/a.json").write_text(json.dumps({"spacing": [4, 2, 0.5]}))
            write_label_map(f"{side}.nii", labels[..., :depth], spacing=(0.5, 2, 4))
        expected = family(score("ref.nii", "pred.nii"), "assd")
        for sides in (("ref", "pred"), ("ref.nii", "pred/a.tif"), ("ref/a.tif", "pred.nii")):
            assert family(score(*sides), "assd") == expected
        Path("ref/a.json").unlink()
        assert any("in pixels" in note for note in score("ref", "pred").notes)

    def test_the_spacing_is_in_the_caches_key(self):
        for side, labels in (("ref", LABELS), ("pred", np.roll(LABELS, 1, 0))):
            tifffile.imwrite(f"{side}/a.tif", labels.T)
        for mm in (1, 3):
            Path("ref/a.json").write_text(json.dumps({"spacing": [mm] * 3}))
            assert family(score("ref", "pred", case_cache="cache"), "hd95") == {"1": mm, "2": mm}

    def test_a_damaged_stack_is_refused(self):
        tifffile.imwrite("a.tif", LABELS.T, compression="zlib")
        whole = Path("a.tif").read_bytes()
        for length in range(0, len(whole) - 40, 37):
            Path("b.tif").write_bytes(whole[:length])
            with pytest.raises(InputError, match=r"b\.tif"):
                score("a.tif", "b.tif")
