"""Each mistake gets a note, and the options that the note gives mend it."""

import re

import numpy as np
import pandas as pd
import pytest

from cohortgate.formats.documents import parse_yaml
from tests.tasks.boxes.scenes import doubts_in, folder, score, values, write_coco

XYWH = {"reference_format": "xywh", "prediction_format": "xywh"}
RNG = np.random.default_rng(0)
OBJECTS = pd.DataFrame(
    {"case": [str(n) for n in range(30)], "image_width": RNG.integers(900, 1500, 30), "image_height": 900}
    | {name: RNG.uniform(100, 700, 30) for name in "xy"}
    | {name: RNG.uniform(30, 90, 30) for name in "wh"}
)
FOUND = OBJECTS.assign(x=OBJECTS["x"] + RNG.normal(0, 1, 30), score=RNG.uniform(0.5, 1, 30))
CENTRES = OBJECTS[["case"]].assign(**{name: RNG.uniform(-150, 100, 30) for name in "xyz"}, diameter=10)
MARKS = CENTRES.drop(columns="diameter").assign(score=FOUND["score"])


def moved(table, **formulas):
    return table.assign(**{name: table.eval(formula) for name, formula in formulas.items()})


def resized(across, down, margin="0"):
    return moved(FOUND, x=f"x * {across}", w=f"w * {across}", y=f"y * {down} + {margin}", h=f"h * {down}")


def remedy(result):
    (note,) = doubts_in(result)
    return {
        key: parse_yaml(value.replace(":", ": "), source="")
        for key, value in re.findall(r"(\w+)=(\S+?)(?=\"|\.?$| )", note.split(". If its")[0])
    }


FIT = "640 / image_width"
MISTAKES = [
    (moved(FOUND, x="y", y="x", w="h", h="w"), {"prediction_axes": ["y", "x"]}),
    (moved(FOUND, y="900 - y - h"), {"prediction_axes": ["x", "-y"]}),
    (moved(FOUND, x="x + w / 2", y="y + h / 2"), {"prediction_format": "cxcywh"}),
    (resized(FIT, "640 / 900"), {"prediction_size": 640}),
    (resized(FIT, FIT), {"prediction_size": 640, "prediction_padding": "end"}),
    (resized(FIT, FIT, f"(640 - 900 * {FIT}) / 2"), {"prediction_size": 640, "prediction_padding": "centre"}),
    (resized("0.2", "0.4"), {"prediction_scale": pytest.approx([5, 2.5], rel=0.01)}),
    (pd.concat([FOUND, FOUND]), {"drop_repeats": True}),
    (pd.concat([FOUND.assign(score=0.1), FOUND.assign(x=0, score=0.9)]), {"reverse_scores": True}),
]


@pytest.mark.parametrize(("found", "wanted"), MISTAKES)
def test_the_notes_options_mend_the_mistake(found, wanted):
    options = remedy(score(OBJECTS, found, **XYWH))
    assert options == wanted
    mended = score(OBJECTS, found, **XYWH | options)
    assert (values(mended, "recall_iou50", "precision_iou50"), doubts_in(mended)) == ([1, 1], [])


@pytest.mark.parametrize(
    ("objects", "found", "words"),
    [
        (OBJECTS, moved(FOUND, x="x + w / 4", y="y + h / 4", w="w / 2", h="h / 2"), "doubled, as from radii"),
        (OBJECTS, FOUND.assign(case=np.roll(FOUND["case"], -1)), "boxes of the next one"),
        (OBJECTS.assign(case=sorted(OBJECTS["case"])), FOUND, "10 before 2|by number"),
        (OBJECTS, moved(FOUND, x="x + 150"), "Check that both files"),
        (OBJECTS, moved(FOUND, score="score * 100"), "keeps every detection"),
        (pd.concat([OBJECTS, OBJECTS]), FOUND, "reference's 60 rows, 30 are exact repeats"),
        (CENTRES, moved(MARKS, x="(x + 180) / 0.7", y="(y + 180) / 0.7", z="z + 300"), "voxel indices"),
        (CENTRES.assign(diameter=5), moved(MARKS, x="x + 3"), "call that column `radius`"),
    ],
)
def test_a_mistake_in_the_file_is_named(objects, found, words):
    assert re.search(words, score(objects, found, **{} if "z" in objects else XYWH).notes[0])


def test_a_column_of_radii():
    assert values(
        score(CENTRES.drop(columns="diameter").assign(radius=5), moved(MARKS, x="x + 3")), "froc"
    ) == [1]


def test_a_weak_detector_raises_no_alarm():
    for share in (1, 0.5, 0.1):
        found = FOUND.assign(x=FOUND["x"].where(np.arange(30) < 30 * share, RNG.uniform(0, 800, 30)))
        assert not doubts_in(score(OBJECTS, found, **XYWH))


def coco(tmp_path, objects, found, **more):
    def entries(table):
        rows = table.to_dict("records")
        return [
            {"image_id": int(row["case"]), "bbox": [row[name] for name in "xywh"]}
            | {key: row[key] for key in ("score", "category_id") if key in row}
            for row in rows
        ]

    return write_coco(tmp_path, entries(objects), entries(found), range(30), size=(900, 900), **more)


def test_corners_that_are_read_as_sizes(tmp_path):
    objects, found = (moved(side, w="x + w", h="y + h") for side in (OBJECTS, FOUND))
    assert remedy(score(*coco(tmp_path, OBJECTS, found))) == {"prediction_format": "xyxy"}
    assert remedy(score(*coco(tmp_path, objects, FOUND))) == {"reference_format": "xyxy"}
    both = doubts_in(score(*coco(tmp_path, objects, found)))
    assert [note.split()[-1] for note in both] == ["reference_format=xyxy.", "prediction_format=xyxy."]


def test_shares_that_are_corners(tmp_path):
    shares = moved(FOUND, x="x / 900", y="y / 900", w="(x + w) / 900", h="(y + h) / 900")
    paths = coco(tmp_path, OBJECTS, shares)
    assert values(score(*paths, **remedy(score(*paths, prediction_format="yolo"))), "recall_iou50") == [1]


def test_ids_that_are_the_stems_of_other_files(tmp_path):
    paths = coco(tmp_path, OBJECTS, FOUND.assign(case=29 - np.arange(30)))
    paths[0].write_text(re.sub(r"photo(\d+)", lambda found: str(29 - int(found[1])), paths[0].read_text()))
    assert remedy(score(*paths)) == {"match_by": "file"}
    assert values(score(*paths, match_by="file"), "recall_iou50") == [1]


@pytest.mark.parametrize("numbers", [(1, 2, 3, 4, 5), (1, 0, 2, 3, 4)], ids=["shifted", "swapped"])
def test_classes_that_are_numbered_otherwise(tmp_path, numbers):
    sides = OBJECTS.assign(category_id=np.tile(range(5), 6)), FOUND.assign(category_id=np.tile(numbers, 6))
    paths = coco(tmp_path, *sides, categories=range(5))
    assert values(score(*paths, **remedy(score(*paths))), "recall_iou50") == [1]


def test_yolo_files_that_were_appended_to(tmp_path):
    labels = folder(tmp_path / "labels", {"a.txt": "0 .5 .5 .2 .2\n"})
    found = folder(tmp_path / "found", {"a.txt": "0 .5 .5 .2 .2 .9\n" * 2})
    result = score(labels, found)
    assert (values(result, "precision_iou50"), "1 are exact repeats" in result.notes[0]) == ([0.5], True)


def test_the_cap_counts_what_it_drops():
    faces = pd.DataFrame({"case": "a", "x": 20 * np.arange(150), "y": 5, "w": 10, "h": 10})
    found = faces.assign(score=np.linspace(1, 0.5, 150))
    capped = score(faces, found, **XYWH)
    assert (values(capped, "ap50"), remedy(capped)) == (pytest.approx([67 / 101]), {"max_detections": 150})
    assert "dropped 50 in 1 image" in capped.notes[0]
    assert values(score(faces, found, max_detections=150, **XYWH), "ap50") == [1]
    assert score(faces, found, max_detections=100, **XYWH).digest == capped.digest


def test_marks_in_ras():
    marks = moved(MARKS, x="-x", y="-y")
    assert remedy(score(CENTRES, marks)) == {"prediction_axes": ["-x", "-y", "z"]}
    assert (
        score(CENTRES, marks, prediction_axes=["-x", "-y", "z"]).fingerprints
        == score(CENTRES, MARKS).fingerprints
    )


@pytest.mark.realdata
def test_luna16s_marks_in_ras(real_data):
    luna = real_data / "boxes/luna16"
    marks = moved(pd.read_csv(luna / "dpn26bs32.csv", sep="\t"), coordX="-coordX", coordY="-coordY")
    result = score(luna / "newannotations.csv", marks, images=luna / "newseriesuids.csv", ids="integer")
    assert remedy(result) == {"prediction_axes": ["-x", "-y", "z"]}


def test_a_single_mark_in_ras_gets_its_note():
    result = score(CENTRES[:1], moved(MARKS[:1], x="-x", y="-y"))
    assert remedy(result) == {"prediction_axes": ["-x", "-y", "z"]}


def test_a_triangle_that_passes_for_a_keypoint_gets_the_option_that_mends_it(tmp_path):
    triangle = folder(tmp_path / "labels", {"a.txt": "0 .5 .5 .8 .2 .2 .45"})
    found = folder(tmp_path / "found", {"a.txt": "0 .5 .35 .6 .3 .9"})
    assert "pass kpt_shape=[0,0]" in str(score(triangle, found).notes)
    assert values(score(triangle, found, kpt_shape=[0, 0]), "ap") == [1]
