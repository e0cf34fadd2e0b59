"""Files as Ultralytics, CVAT, Roboflow, VinDr and WIDER FACE write them."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from cohortgate import InputError
from cohortgate.core.task import Request
from cohortgate.formats.tables import MissingColumnsError
from cohortgate.tasks.boxes.options import BoxOptions
from cohortgate.tasks.boxes.task import measure
from tests.tasks.boxes.scenes import Manifest, folder, line, score, table, values, write_coco, write_lines

BOX, FAR = [10, 10, 50, 50], [120, 120, 50, 50]
XYWH = {"reference_format": "xywh", "prediction_format": "xywh"}
OBJECTS = table("case,x,y,w,h a,10,10,50,50 b,10,10,50,50 c,10,10,50,50")
FOUND = OBJECTS.assign(score=[0.7, 0.8, 0.9])


def corrections(reference, prediction, **options):
    return " ".join(measure(Request(reference, prediction, None, BoxOptions(**options), None)).corrections)


def edit(path, key, **columns):
    document = json.loads(path.read_text())
    for name, cells in columns.items():
        for entry, cell in zip(document[key], cells, strict=True):
            entry[name] = cell
    path.write_text(json.dumps(document))


@pytest.mark.parametrize(("stems", "corrected"), [((1, 3, 2), True), ((1, 10, 2), False), ((1, 2, 3), False)])
def test_ultralytics_results_are_matched_by_file_name(tmp_path, stems, corrected):
    objects = [{"image_id": n, "bbox": [50 * n, 10, 40, 40]} for n in (1, 2, 3)]
    results = [
        own | {"image_id": n, "file_name": f"{n}.jpg", "score": 0.9}
        for own, n in zip(objects, stems, strict=True)
    ]
    paths = write_coco(tmp_path, objects, results, images=(1, 2, 3))
    edit(paths[0], "images", file_name=[f"{n}.jpg" for n in stems])
    assert values(score(*paths), "recall_iou50") == [1]
    assert ("file_name" in corrections(*paths)) == corrected


def test_ultralytics_counts_categories_from_one(tmp_path):
    paths = write_coco(
        tmp_path, [{"bbox": BOX}], [{"bbox": BOX, "score": 1, "category_id": 1}], categories=(0,)
    )
    with pytest.raises(InputError, match="class_offset=-1"):
        score(*paths)
    assert values(score(*paths, class_offset=-1), "ap") == [1]


@pytest.mark.parametrize(
    ("degrees", "upright"),
    [
        (0.0, [60, 90, 80, 20]),
        (180.0, [60, 90, 80, 20]),
        (90.0, [90, 60, 20, 80]),
        (270, [90, 60, 20, 80]),
        (135.0, [100 - 25 * 2**0.5] * 2 + [50 * 2**0.5] * 2),
    ],
)
def test_cvats_rotation(tmp_path, degrees, upright):
    drawn = {
        "bbox": [60, 90, 80, 20],
        "segmentation": [],
        "attributes": {"occluded": False, "rotation": degrees},
    }
    paths = write_coco(tmp_path, [drawn], [{"bbox": upright, "score": 0.9}])
    result = score(*paths)
    assert values(result, "ap") == [1]
    assert any("at a slant" in note for note in result.notes) == bool(degrees % 90)
    assert ("rotation" in corrections(*paths)) == bool(degrees % 180)


def test_no_attribute_stops_the_run(tmp_path):
    attributes = {
        "a": "total",
        "size": "big",
        "Size ": "big",
        "class": 1,
        "": 2,
        "site": "x",
        "list": [1, {}],
    }
    paths = write_coco(tmp_path, [{"bbox": BOX, "attributes": attributes}], [{"bbox": BOX, "score": 0.9}])
    result = score(*paths, table("case,site 1,A"))
    assert values(result, "ap") == [1]
    assert (list(result.subgroups["size_attribute"]), list(result.subgroups["site"])) == (["big"], ["A"])
    assert values(score(OBJECTS.assign(size="big"), OBJECTS.assign(remark="sure"), **XYWH), "ap") == [1]


def test_an_ignored_object_needs_no_area():
    reference = pd.concat([OBJECTS.assign(ignore=0), OBJECTS[:1].assign(w=0, ignore=1)])
    assert values(score(reference, FOUND, **XYWH), "ap") == [1]


def test_category_ids_written_as_floats(tmp_path):
    paths = write_coco(
        tmp_path, [{"bbox": BOX, "category_id": 1}], [{"bbox": BOX, "score": 0.9}], categories=(1.0,)
    )
    assert values(score(*paths), "ap") == [1]


def test_a_score_that_is_text_is_shown_as_it_was_written(tmp_path):
    paths = write_coco(tmp_path, [{"bbox": BOX, "category_id": 1}], [{"bbox": BOX, "score": "hi"}])
    with pytest.raises(InputError, match="found 'hi', but `score` must be a number"):
        score(*paths)


def test_roboflows_empty_category_and_renamed_files(tmp_path):
    found = [{"bbox": BOX, "score": 0.9, "category_id": 1, "image_id": "a", "file_name": "a.png"}]
    paths = write_coco(tmp_path, [{"bbox": BOX, "category_id": 1}], found, images=(0,), categories=(0, 1))
    edit(paths[0], "categories", name=["nodule", "nodule"], supercategory=["none", "nodule"])
    edit(paths[0], "images", file_name=[f"a_png.rf.{'0f' * 16}.jpg"])
    assert values(score(*paths), "ap") == values(score(*paths, table("case a.png")), "ap") == [1]
    with pytest.raises(InputError, match="lacks 1 image"):
        score(paths[0], FOUND[:1].assign(case=f"a_png.rf.{'1e' * 16}.jpg"), prediction_format="xywh")


def test_letter_case_does_not_split_a_class():
    tidy, found = OBJECTS.assign(label="nodule"), FOUND.assign(label="nodule")
    typed = OBJECTS.assign(label=["nodule", "NODULE", "nodule"])
    result = score(typed, found, **XYWH)
    assert (values(result, "ap"), result.fingerprints) == ([1], score(tidy, found, **XYWH).fingerprints)
    assert "Read the reference's class 'NODULE' as 'nodule'." in result.notes
    assert values(score(tidy, FOUND.assign(label="Nodule"), classes=["NODULE"], **XYWH), "ap") == [1]
    assert (bool(corrections(typed, found, **XYWH)), corrections(tidy, found, **XYWH)) == (True, "")
    assert (
        len(score(*(side.assign(label=list("aAa")) for side in (tidy, found)), **XYWH).subgroups["class"])
        == 2
    )


def test_vindrs_class_names_and_ids():
    both, ids = {"class_name": ["ILD", "Nodule/Mass", "ILD"], "class_id": [5, 8, 5]}, {"class_id": [5, 8, 5]}
    reference = pd.concat([OBJECTS.assign(**both), table("case,class_name,class_id d,None,14")])
    result = score(reference, FOUND.assign(**ids), **XYWH)
    assert (values(result, "ap"), list(result.subgroups["class"])) == ([1], ["ILD", "Nodule/Mass"])
    assert values(score(OBJECTS.assign(**ids), FOUND.assign(**both), **XYWH), "ap") == [1]


def test_patient_ids_group_the_images(tmp_path):
    ids = ["p", "p", "q"]
    paths = write_coco(tmp_path, [{"bbox": BOX}], [], images=(1, 2, 3))
    edit(paths[0], "images", patient_id=ids)
    OBJECTS[["case"]].assign(PatientID=ids).to_csv(tmp_path / "list.csv", index=False)
    faces = {case: [[*BOX, {"patient_id": own}]] for case, own in zip("abc", ids, strict=True)}
    for result in (
        score(OBJECTS.assign(patient_id=ids), FOUND, **XYWH),
        score(OBJECTS.assign(patient_id=ids), FOUND, table("case a b c"), **XYWH),
        score(OBJECTS, FOUND, images=tmp_path / "list.csv", **XYWH),
        score(*paths),
        Manifest.of(tmp_path, faces).score({case: [] for case in faces}),
    ):
        assert (result.case_table["patient"].tolist(), "patient_id" in result.subgroups) == (ids, False)
    assert "patient ids" in corrections(*paths)
    assert score(*paths, table("case,patient 1,x 2,y 3,z")).summary.patients == 3
    assert not corrections(OBJECTS.assign(patient_id=list("pqr")), FOUND, **XYWH)
    with pytest.raises(InputError, match="gives no patient for c"):
        score(OBJECTS.assign(patient_id=["p", "p", ""]), FOUND, **XYWH)


def test_patients_that_are_not_used_get_a_note(tmp_path):
    lines = write_lines(tmp_path / "found.jsonl", [line(case, [], patient_id="p") for case in "abc"])
    for sides in (
        (OBJECTS, lines),
        (OBJECTS, FOUND.assign(patient="p")),
        (OBJECTS.assign(subject="p"), FOUND),
    ):
        assert any("intervals are too narrow" in note for note in score(*sides, **XYWH).notes)


def test_a_missing_column_is_reported_as_by_every_table():
    for found in (FOUND.drop(columns="x"), FOUND.rename(columns={"score": "p"})):
        with pytest.raises(MissingColumnsError):
            score(OBJECTS, found, **XYWH)


def test_json_is_read_by_what_it_holds(tmp_path):
    run = [{"run": {}}, *(line(case, [[*BOX, 0.9]]) for case in "abc")]
    results = [{"image_id": case, "bbox": BOX, "score": 0.9} for case in "abc"]
    folder(tmp_path, {"run.json": json.dumps(run), "coco.jsonl": "\n".join(map(json.dumps, results))})
    for name in ("run.json", "coco.jsonl"):
        assert values(score(OBJECTS, tmp_path / name, **XYWH), "ap") == [1]
    with pytest.raises(InputError, match="Give the reference first"):
        score(tmp_path / "coco.jsonl", FOUND, **XYWH)


def test_an_array_where_json_lines_are_wanted(tmp_path):
    run = [{"run": {}}, *(line(case, [[*BOX, 0.9]]) for case in "abc")]
    assert values(
        score(OBJECTS, folder(tmp_path, {"a.jsonl": json.dumps(run)}) / "a.jsonl", **XYWH), "ap"
    ) == [1]


def test_compressed_files(tmp_path):
    def packed(path):
        (own := path.with_name(f"{path.name}.gz")).write_bytes(gzip.compress(path.read_bytes()))
        return own

    OBJECTS.to_csv(tmp_path / "objects.csv", index=False)
    lines = write_lines(tmp_path / "found.jsonl", [line(case, [[*BOX, 0.9]]) for case in "abc"])
    coco = write_coco(tmp_path, [{"bbox": BOX}], [{"bbox": BOX, "score": 0.9}])
    for paths in ((tmp_path / "objects.csv", lines), coco):
        assert values(score(*map(packed, paths), **XYWH), "ap") == [1]


@pytest.mark.parametrize(
    "text",
    [
        "0 .6 .2 .8 .2 .7 .4",
        "0 .6 .2 .8 .2 .8 .3 .7 .4 .6 .4",
        "0 .7 .2 .8 .3 .7 .4 .6 .3",
        "0 .7 .3 .2 .2 .65 .25 2 0 0 0 .75 .35 1",
        "0 .7 .3 .2 .2 .65 .25 .7 .3 .75 .35",
    ],
    ids=["triangle", "pentagon", "rotated", "pose", "pose in 2D"],
)
def test_yolos_longer_lines_are_their_boxes(tmp_path, text):
    def lines(name, own):
        return folder(tmp_path / name, {"a.txt": own})

    plain = lines("plain", "0 .7 .3 .2 .2")
    assert values(score(lines("long", text), plain), "ap") == [1]
    assert values(score(plain, lines("long", text)), "ap") == [1]
    for ending in (" .4", " .4 7"):  # A score, and a tracker's id.
        assert values(score(plain, lines("scored", text + ending)), "ap", "recall_iou50") == [1, 0]


def test_yolo_lines_may_mix_boxes_and_polygons_or_declare_keypoints(tmp_path):
    plain = folder(tmp_path / "plain", {"a.txt": "0 .7 .3 .2 .2\n0 .2 .2 .2 .2"})
    mixed = folder(tmp_path / "mixed", {"a.txt": "0 .6 .2 .8 .2 .7 .4\n0 .2 .2 .2 .2"})
    strays = folder(tmp_path / "pose", {"a.txt": "0 .7 .3 .2 .2 .9 .9 .1 .8\n0 .2 .2 .2 .2 .9 .9 .1 .7"})
    assert values(score(mixed, plain), "ap") == values(score(plain, strays, kpt_shape=[1, 3]), "ap") == [1]
    with pytest.raises(InputError, match="line 1: 7 numbers after the class cannot be a box or a polygon"):
        score(folder(tmp_path / "odd", {"a.txt": "0 .6 .2 .8 .2 .7 .4 .9"}), plain)


def cells(*members):
    array = np.empty((len(members), 1), object)
    for row, member in enumerate(members):
        array[row, 0] = member
    return array


def test_wider_faces_lists(tmp_path):
    whole = {
        "event_list": cells("0--A", "1--B"),
        "file_list": cells(cells("one", "two"), cells("three")),
        "face_bbx_list": cells(
            cells(np.array([BOX, FAR, [5, 5, 0, 0]]), np.empty((0, 0))), cells(np.array([BOX]))
        ),
        "blur_label_list": cells(cells(np.array([[2], [0], [0]]), np.empty((0, 0))), cells(np.array([[1]]))),
    }
    easy = {"gt_list": cells(cells(np.array([[1]]), np.empty((0, 0))), cells(np.empty((0, 0))))}
    hard = {"gt_list": cells(cells(np.array([[1], [2]]), np.empty((0, 0))), cells(np.array([[1]])))}
    for name, lists in {"face": whole, "easy": easy, "hard": whole | hard}.items():
        savemat(tmp_path / f"wider_{name}_val.mat", lists)
    files = {"one": "2\n10 10 50 50 .8\n120 120 50 50 .9", "two": "0", "three": "0"}
    found = folder(tmp_path / "found", {f"{name}.txt": f"{name}\n{text}" for name, text in files.items()})
    assert values(score(tmp_path / "wider_easy_val.mat", found), "recall_iou50", "ap") == [1, 1]
    result = score(tmp_path / "wider_hard_val.mat", found)
    assert (values(result, "recall_iou50"), list(result.subgroups["blur"])) == (
        [pytest.approx(2 / 3)],
        ["0", "1", "2"],
    )

    savemat(tmp_path / "wider_face_val.mat", {"other": 1})
    with pytest.raises(InputError, match="lacks WIDER FACE's"):
        score(tmp_path / "wider_easy_val.mat", found)
    with pytest.raises(InputError, match="no MATLAB file"):
        score(folder(tmp_path, {"text.mat": "words"}) / "text.mat", found)
