import re
import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import yaml
from PIL import Image
from scipy import ndimage

from cohortgate import InputError
from cohortgate.tasks.segmentation import plausibility
from cohortgate.tasks.segmentation.pair import Scorer
from tests.tasks.segmentation.scenes import block, family, score
from tests.volumes import write_label_map

SHAPE = (40, 40, 24)


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def organs(case):
    """Three L-shaped organs, whose places and sizes differ from case to case."""
    labels = np.zeros(SHAPE, np.uint8)
    for label, (x, y, z) in enumerate([(2, 3, 1), (22, 6, 4), (6, 22, 8)], start=1):
        labels[x + case : x + 10 + 2 * case, y : y + 4, z : z + 6 + label] = label
        labels[x + case : x + 4 + case, y : y + 10 + label, z : z + 4] = label
    return labels


def cohort(change, cases=3):
    for case in range(cases):
        write_label_map(f"ref/c{case}.nii", organs(case))
        write_label_map(f"pred/c{case}.nii", change(organs(case)))
    return score("ref", "pred")


def mended(note, *sides):
    """Score again with the option that the note gives, read as the command line reads it."""
    option, value = re.search(r"'(prediction_\w+)=(.*?)'", note).groups()
    return family(score(*(sides or ("ref", "pred")), **{option: yaml.safe_load(value.replace(":", ": "))}))


def only(label, change):
    return lambda labels: np.where(change(labels == label), label, labels * (labels != label)).astype(
        np.uint8
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda labels: np.uint8([0, 2, 1, 3])[labels], "swapped or shifted"),
        (lambda labels: np.uint8([0, 2, 3, 4])[labels], "swapped or shifted"),
        (lambda labels: np.uint8([0, 1, 2, 9])[labels], "swapped or shifted"),
        (lambda labels: labels[::-1], r"[-i,j,k]"),
        (lambda labels: labels[::-1, ::-1], r"[-i,-j,k]"),
        (lambda labels: labels[:, :, ::-1], r"[i,j,-k]"),
        (lambda labels: labels.swapaxes(0, 1), r"[j,i,k]"),
        (np.rot90, r"[j,-i,k]"),
    ],
)
def test_the_first_note_names_the_cause_and_its_option_mends_it(change, cause):
    note, *others = cohort(change).notes
    assert (cause in note, "look" in str(others)) == (True, False)
    assert mended(note) == {"1": 1, "2": 1, "3": 1}


def test_the_remedy_keeps_a_map_that_is_in_use():
    square = block((64, 64), (10, 30), (10, 30))
    Image.fromarray(square).save("a.png"), Image.fromarray(255 - 255 * square).save("b.png")
    note = score("a.png", "b.png", prediction_map={255: 1}).notes[0]
    assert mended(note, "a.png", "b.png") == {"1": 1}

    labels = square + block((64, 64), (40, 60), (5, 60), label=2)
    Image.fromarray(labels).save("a.png")
    Image.fromarray(np.uint8([(0, 0, 0), (255, 0, 0), (0, 255, 0)])[labels]).save("b.png")
    note = score("a.png", "b.png", prediction_map={"rgb_255_0_0": 2, "rgb_0_255_0": 1}).notes[0]
    assert mended(note, "a.png", "b.png") == {"1": 1, "2": 1}


def test_one_case_shows_an_organ_of_the_same_shape_elsewhere():
    assert "class 3 looks displaced" in cohort(only(3, lambda mask: np.roll(mask, 5, 1)), cases=1).notes[0]


def test_one_organ_that_lies_elsewhere():
    assert (
        "class 3 looks displaced by (0, 5, 0)" in cohort(only(3, lambda mask: np.roll(mask, 5, 1))).notes[0]
    )
    note = cohort(only(3, lambda mask: mask[::-1])).notes[0]
    assert re.search(r"class 3 looks flipped.*\[-i,j,k\].*other classes fit", note)


def test_one_organ_that_is_also_turned():
    def moved(mask):
        return ndimage.rotate(np.roll(mask, 12, 0), 30, reshape=False, order=0)

    assert re.search("class 3 looks displaced.*turned by about 30", cohort(only(3, moved)).notes[0])


def test_one_flipped_case_among_good_ones():
    cohort(lambda labels: labels, 4)
    write_label_map("pred/c2.nii", organs(2)[::-1])
    assert re.search(r"flipped.*\(c2\)", score("ref", "pred").notes[0])


def test_inverted_and_transposed_pictures():
    mask = block((30, 40), (3, 12), (5, 30)) * 255
    for name, values in (("a.png", mask), ("inverted.png", 255 - mask), ("transposed.png", mask.T)):
        Image.fromarray(values).save(name)
    note = score("a.png", "inverted.png").notes[0]
    assert ("inverted" in note, mended(note, "a.png", "inverted.png")) == (True, {"255": 1})
    with pytest.raises(InputError, match="looks transposed") as error:
        score("a.png", "transposed.png")
    assert mended(str(error.value), "a.png", "transposed.png") == {"255": 1}


@pytest.mark.parametrize("order", [[1, 2, 3, 4, 0], [0, 3, 2, 1, 4]])
def test_ids_that_pair_the_wrong_cases(order):
    rng = np.random.default_rng(0)
    fields = [ndimage.gaussian_filter(rng.normal(size=SHAPE), 2) for _ in order]
    for case, other in enumerate(order):
        write_label_map(f"ref/c{case}.nii", fields[case] > 0.05)
        write_label_map(f"pred/c{case}.nii", fields[other] > 0.052)
    assert re.search(r"wrong cases.*c\d with that of c\d", score("ref", "pred").notes[0])


def test_other_scales_and_units():
    with pytest.raises(InputError, match="prediction_scale=63"):
        cohort(lambda labels: labels * 63, 1)
    microns = write_label_map("um.nii", organs(0), spacing=(1000, 1000, 1000))
    assert "over 5 m" in score(microns, microns).notes[0]
    with pytest.raises(InputError, match="factor of 1,000"):
        score("ref/c0.nii", microns)
    write_label_map("ref/c1.nii", organs(0), spacing=(0.001, 0.001, 0.001))
    assert "finer than the others: c1" in score("ref", "ref").notes[0]


@pytest.mark.parametrize(
    "change",
    [
        ndimage.binary_erosion,
        lambda mask: ndimage.binary_dilation(mask, iterations=3),
        lambda mask: np.roll(mask, np.random.default_rng(int(mask.sum())).integers(-9, 9, 3), (0, 1, 2)),
        np.zeros_like,
    ],
)
def test_a_model_that_is_merely_poor_raises_no_alarm(change):
    result = cohort(only(3, change), 4)
    assert (family(result)["3"] < 0.5, "look" in str(result.notes)) == (True, False)


def test_a_cached_run_gives_the_same_note_without_reading(monkeypatch):
    notes = cohort(only(3, lambda mask: np.roll(mask, 5, 1))).notes
    score("ref", "pred", case_cache="cache", jobs=2)
    monkeypatch.setattr(Scorer, "read_reference", None)
    assert score("ref", "pred", case_cache="cache").notes == notes != []


def test_ordinary_scores_read_no_case_again(monkeypatch):
    monkeypatch.setattr(plausibility, "findings_in", None)
    assert cohort(lambda labels: np.roll(labels, 1, 0)).notes == []


@pytest.mark.parametrize("axes", [["i", "i", "k"], ["x", "y"], ["k", "j", "i"]])
def test_impossible_axes_are_refused(axes):
    path = write_label_map("a.nii", organs(0))
    with pytest.raises(InputError, match="prediction_axes"):
        score(path, path, prediction_axes=axes)


@pytest.mark.realdata
@pytest.mark.parametrize(
    "names",
    [
        ("totalsegmentator/example_seg", "totalsegmentator/example_seg_fast"),
        ("totalsegmentator/example_seg", "totalsegmentator/example_seg_fast_body_seg"),
        ("totalsegmentator/example_seg", "totalsegmentator/example_seg_roi_subset"),
        ("panoptica_spine/matched_instance/ref", "panoptica_spine/matched_instance/pred"),
    ],
)
def test_real_pairs_raise_no_alarm(real_data, names):
    notes = score(*(real_data / f"segmentation/{name}.nii.gz" for name in names)).notes
    assert not re.search("look|cutoff|unit", str(notes))


@pytest.mark.realdata
def test_the_real_spine_has_two_labels_swapped(real_data):
    sides = [real_data / f"segmentation/panoptica_spine/semantic/{name}.nii.gz" for name in ("ref", "pred")]
    result = score(*sides)
    (note,) = result.notes
    assert max(family(result)[label] for label in ("60", "61")) < 0.05
    assert min(mended(note, *sides)[label] for label in ("60", "61")) > 0.9


@pytest.mark.realdata
def test_a_real_prediction_that_is_mirrored(real_data):
    folder = real_data / "segmentation/totalsegmentator"
    shutil.copy(folder / "example_seg.nii.gz", "a.nii.gz")
    image = nib.load(folder / "example_seg_fast.nii.gz")
    write_label_map(Path("b.nii"), np.asarray(image.dataobj)[::-1], affine=image.affine)
    assert "'prediction_axes=[-i,j,k]'" in score("a.nii.gz", "b.nii").notes[0]
