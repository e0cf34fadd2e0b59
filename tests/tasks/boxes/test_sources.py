import hashlib
import json

import pandas as pd
import pytest
from PIL import Image

import cohortgate
from cohortgate import InputError
from tests.tasks.boxes.scenes import Manifest, doubts_in, folder, line, score, table, values, write_coco

BOX = [100, 100, 50, 50]
XYWH = {"reference_format": "xywh", "prediction_format": "xywh"}
VOC = (
    "aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse motorbike person "
    "pottedplant sheep sofa train tvmonitor"
)


OBJECTS, FOUND = table("case,x,y,w,h a,100,100,50,50"), table("case,x,y,w,h,score a,100,100,50,50,0.9")
SHARES = table("case,x,y,w,h,score a,.7,.7,.2,.2,.9")


def test_a_tables_format_is_declared_and_never_guessed():
    corners, centred = table("image_id,x1,y1,x2,y2 a,100,100,150,150"), table("case,x,y,w,h a,125,125,50,50")
    results = [
        score(reference, FOUND, reference_format=layout, prediction_format="xywh")
        for reference, layout in ((OBJECTS, "xywh"), (corners, "xyxy"), (centred, "cxcywh"))
    ]
    assert {(result.metrics["ap"].value, result.fingerprints) for result in results} == {
        (1, results[0].fingerprints)
    }
    assert any("size of 1 image is unknown" in note for note in results[0].notes)
    for side in ("reference", "prediction"):
        with pytest.raises(InputError, match=f"go unnoticed. Pass {side}_format="):
            score(OBJECTS, FOUND, **XYWH | {f"{side}_format": None})


@pytest.mark.parametrize(
    ("reference", "prediction", "options", "message"),
    [
        (
            table("case,x1,y1,x2,y2 a,0,0,5,5 b,9,0,5,5"),
            FOUND,
            {"reference_format": "xyxy"},
            "row 2.*'b' has inverted",
        ),
        (table("case,x,y,w,h a,0,0,5,5 a,0,0,0,5"), FOUND, {}, "row 2.*has no area"),
        (OBJECTS, table("case,x,y,w,h,score a,0,0,-1,5,1"), {}, "row 1.*negative size"),
        (OBJECTS, table("case,x,y,w,h,score a,NaN,0,1,5,1"), {}, "row 1.*not finite"),
        (OBJECTS, table("case,x,y,w,h,score a,0,0,1,5,"), {}, "row 1.*a score that is blank"),
    ],
)
def test_degenerate_boxes_are_errors_or_are_dropped_and_counted(reference, prediction, options, message):
    with pytest.raises(InputError, match=f"{message}.*invalid=ignore"):
        score(reference, prediction, **XYWH | options)
    result = score(reference, prediction, invalid="ignore", **XYWH | options)
    assert result.metrics["miss_rate"].denominator == 1
    assert any(note.startswith("Dropped 1 invalid box") for note in result.notes)


@pytest.mark.parametrize(
    ("reference", "prediction", "options", "message"),
    [
        (OBJECTS, None, {}, "needs a prediction"),
        (OBJECTS, FOUND.assign(case="b"), {}, "lacks 1 image of the prediction: b.*images=FILE"),
        (OBJECTS, FOUND.rename(columns={"score": "p"}), {}, "no column named 'score'.*may be in p"),
        (OBJECTS, FOUND, {"threshold": 50}, "scores run from 0 to 1"),
        (OBJECTS, FOUND, {"pad": -1}, "pad"),
        (OBJECTS, FOUND, {"max_miss_rate": 0.1}, "Add operating_point=true"),
        (OBJECTS, FOUND, {"transforms": ["rot45"]}, "has no transform 'rot45'"),
        (OBJECTS, FOUND.assign(transform="rot45"), {}, "needs the size of a"),
        (OBJECTS, pd.concat([FOUND, FOUND]).assign(setting=["s", "t"]), {}, "several settings: s, t"),
        (OBJECTS.assign(label="cat"), FOUND.assign(label="dog"), {}, "none in common"),
        (pd.concat([OBJECTS, OBJECTS]).assign(label=["cat", "dog"]), FOUND, {}, "has no classes"),
        (OBJECTS.assign(label="cat"), FOUND, {"classes": ["cut"]}, "Did you mean 'cat'"),
        (OBJECTS.assign(ignore="maybe"), FOUND, {}, "row 1: `ignore` is 'maybe'"),
        (pd.concat([OBJECTS, OBJECTS]).assign(patient=["p", "q"]), FOUND, {}, "row 2.*another size, patient"),
        (OBJECTS, SHARES, {"prediction_format": "yolo"}, "size of a is unknown"),
        (OBJECTS, FOUND, {"prediction_format": "yolo"}, "far above 1"),
        (OBJECTS, SHARES, {}, "look like fractions"),
        (OBJECTS.assign(z=5), FOUND.assign(z=80), {}, "both have the column 'z'"),
        (OBJECTS.assign(class_name="cat"), FOUND.assign(class_name="dog"), {}, "none in common"),
        (OBJECTS, FOUND, {"prediction_axes": ["x", "x"]}, "each axis once"),
        (OBJECTS, FOUND, {"prediction_axes": ["x", "y", "z"]}, "needs 2 axes"),
        (OBJECTS, FOUND, {"prediction_axes": ["x", "-y"]}, "needs the size of a"),
        (OBJECTS, FOUND, {"prediction_padding": "end"}, "needs prediction_size"),
        (OBJECTS, FOUND.assign(transform="rot0"), {"operating_point": True}, "rot0 with main_transform="),
        (OBJECTS, FOUND.assign(z=1), {"prediction_format": None}, "has 3D centres, and the other boxes"),
    ],
)
def test_bad_input_is_explained(reference, prediction, options, message):
    with pytest.raises(InputError, match=message):
        score(reference, prediction, **XYWH | options)


def test_images_without_objects_count_however_they_are_listed(tmp_path):
    found = pd.concat([FOUND, FOUND.assign(case="b")])
    listed = folder(tmp_path, {"list.txt": "a\nb\n"}) / "list.txt"
    results = [
        score(OBJECTS, found, table("case a b"), **XYWH),
        score(OBJECTS, found, images=listed, **XYWH),
        score(table("case,x,y,w,h a,100,100,50,50 b,,,,"), found, **XYWH),
    ]
    assert {(result.metrics["false_masks_per_image"].value, result.fingerprints) for result in results} == {
        (0.5, results[0].fingerprints)
    }
    assert results[1].summary.options["images"] == "list.txt"
    with pytest.raises(InputError, match="differ only in letter case"):
        score(OBJECTS, found, table("case A b"), **XYWH)


def test_a_score_of_zero_counts_at_a_threshold_of_zero():
    assert values(score(OBJECTS, FOUND.assign(score=0), threshold=0, **XYWH), "miss_rate") == [0]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([line("a", []), line("b", []), line("c", [])], "line 4.*lacks 1 image of the prediction: c"),
        ([line("a", []), line("a", [])], "line 3.*as on line 2"),
        ([line("a", []), line("b", [BOX])], "line 3.*exactly 5 numbers"),
        ([line("a", [[*BOX, "0.9"]])], "line 2.*exactly 5 numbers"),
        ([line("a", []), line("b", [[*BOX, float("nan")]])], "line 3.*not finite"),
        ([line("a", [[0, 0, 10**400, 1, 1]])], "line 2.*not finite"),
        ([line("a", [], "blur2")], "line 2: 'blur2' is no transform"),
        ([{"imageId": "a"}], "line 2.*list of `boxes`"),
        ([line("a", [])], "no prediction for 1 case: b.*missing=empty"),
        ([], "no prediction for 2 cases"),
        (
            [line("a", []), line("b", []), line("a", [], "dark1")],
            "under dark1, has no prediction for 1 case: b",
        ),
    ],
)
def test_bad_detections_name_their_line(tmp_path, lines, message):
    with pytest.raises(InputError, match=message):
        Manifest.of(tmp_path, {"a": [BOX], "b": []}).score(lines)


def test_an_absent_image_stays_in_the_denominator(tmp_path):
    result = Manifest.of(tmp_path, {"a": [BOX], "b": [BOX]}).score({"a": [[*BOX, 1]]}, missing="empty")
    assert (result.metrics["miss_rate"].value, result.cases.missing) == (0.5, 1)


def test_each_setting_is_its_own_system(tmp_path):
    tiles = {"tiling": {"kind": "tiles", "longSide": 1920, "overlap": 0.25}}
    manifest, lines = Manifest.of(tmp_path, {"a": [BOX]}), [line("a", []), line("a", [[*BOX, 1]], **tiles)]
    with pytest.raises(InputError, match=r"several settings: 640, 640-tiles-1920-0\.25"):
        manifest.score(lines)
    missed = [
        manifest.score(lines, setting=name).metrics["miss_rate"].value
        for name in (640, "640-tiles-1920-0.25")
    ]
    assert missed == [1, 0]


def test_the_run_line_must_be_there_and_fit_the_manifest(tmp_path):
    manifest = Manifest.of(tmp_path, {"a": [BOX]})
    faces = manifest.folder / "faces.csv"
    run = {"run": "r1", "manifestSha256": {"faces.csv": hashlib.sha256(faces.read_bytes()).hexdigest()}}
    faces.write_bytes(b"\xef\xbb\xbf" + faces.read_bytes().replace(b"\n", b"\r\n"))
    assert manifest.score({"a": []}, run=run).cases.scored == 1
    for stale in (run, {"run": run}):
        with pytest.raises(InputError, match=r"line 1: manifestSha256 does not match faces\.csv"):
            Manifest.of(tmp_path, {"a": [[1, 1, 5, 5]]}).score({"a": []}, run=stale)
    with pytest.raises(InputError, match="line 1: the first line must describe the run"):
        manifest.score([], run=line("a", []))


def test_yolo_needs_no_sizes_and_takes_them_from_upright_images(tmp_path):
    labels = folder(
        tmp_path / "labels", {"a.txt": "0 0.5 0.5 0.5 0.2", "b.txt": "0 .5 .5 .1 .1\n", "classes.txt": "face"}
    )
    found = folder(tmp_path / "found", {"a.txt": "0.000000e+00 0.5 0.5 0.4 0.2 0.9\n"})
    assert values(score(labels, found), "recall_iou50", "miss_rate") == [0.5, 1]

    (tmp_path / "images").mkdir()
    sideways = Image.Exif()
    sideways[0x0112] = 6
    for name in ("a.jpg", "b.tif", "c.png"):
        Image.new("RGB", (100, 40)).save(tmp_path / "images" / name, exif=sideways)
    pixels = table("file_name,x,y,w,h,score a.jpg,10,40,20,20,1 b.tif,18,45,4,10,1")
    result = score(labels, pixels, images=tmp_path / "images", prediction_format="xywh")
    assert (values(result, "ap", "complete_share"), result.cases.scored) == ([1, 1], 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 .5 .5 .2 .2 .9\n\n0 .5 .5 .2", r"a\.txt, line 3.*a score are needed"),
        ("0 50 50 20 20 .9", "line 1.*far above 1"),
    ],
)
def test_bad_yolo_lines(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        score(
            folder(tmp_path / "labels", {"a.txt": "0 .5 .5 .2 .2"}),
            folder(tmp_path / "found", {"a.txt": text}),
        )


def test_wider_face(tmp_path):
    truth = "0--A/one.jpg\n2\n1 2 30 40 2 0 0 0 1 0 \n90 90 9 9 0 0 0 1 0 0 \n"
    truth += "0--A/two.jpg\n0\n0 0 0 0 0 0 0 0 0 0 \n"
    reference = folder(tmp_path, {"gt.txt": truth}) / "gt.txt"
    found = folder(
        tmp_path / "found",
        {"0--A/one.txt": "one\n1\n1 2 30 40 0.9\n", "0--A/two.txt": "0--A/two.jpg\n1\n0 0 5 5 0.6"},
    )
    result = score(reference, found)
    assert values(result, "recall_iou50", "false_masks_per_image") == [1, 0.5]
    assert (list(result.subgroups["blur"]), list(result.subgroups["occlusion"])) == (["2"], ["1"])

    (found / "0--A/two.txt").unlink()
    with pytest.raises(InputError, match="no prediction for 1 case"):
        score(reference, found)
    reference.write_text(truth.replace("\n2\n", "\n1\n"))
    with pytest.raises(InputError, match="line 4: an image's name is expected"):
        score(reference, found)


def test_coco_cases_are_ids_or_the_cohort_tables_file_names(tmp_path):
    paths = write_coco(
        tmp_path, [{"bbox": BOX}, {"bbox": BOX, "image_id": 2}], [{"bbox": BOX, "score": 1}], images=(1, 2)
    )
    assert (values(score(*paths), "miss_rate"), score(*paths).cases.missing) == ([0.5], 0)
    for case in ("1", "photo1.jpg", "photo1"):
        assert values(score(*paths, table(f"case {case}")), "miss_rate") == [0]


def test_a_file_name_is_not_mistaken_for_another_images_id(tmp_path):
    reference, _ = write_coco(tmp_path, [{"bbox": BOX}], [], images=(1, 2))
    reference.write_text(reference.read_text().replace("photo1", "2").replace("photo2", "1"))
    found = folder(tmp_path / "found", {"2.txt": "0 .625 .625 .25 .25 .9"})
    assert values(score(reference, found), "ap") == [1]
    with pytest.raises(InputError, match="ids or its file names"):
        score(reference, FOUND.assign(case="2"), prediction_format="xywh")


@pytest.mark.parametrize(
    ("objects", "results", "message"),
    [
        ([{"bbox": BOX, "image_id": 5}], [], r"annotation 1 \(id 1\): `image_id` is 5"),
        ([{"bbox": BOX[:3]}], [], "`bbox` is 4 numbers"),
        ([{"bbox": BOX}], [{"bbox": BOX}, {"bbox": BOX, "score": 1}], "annotation 1.*score that is blank"),
        (
            [{"bbox": BOX}],
            [{"bbox": BOX, "score": 1}, {"bbox": BOX, "score": 1, "image_id": 5}],
            "lacks 1 image",
        ),
        ([{"bbox": BOX}, {"bbox": BOX, "iscrowd": 2}], [], r"annotation 2 \(id 2\): `iscrowd` is 2"),
        (
            [{"bbox": BOX}],
            [{"bbox": BOX, "score": 1}, {"bbox": BOX, "score": True}],
            "2: .*`score` must be a number",
        ),
        ([{"bbox": BOX}], [{"bbox": [1, 2, 3, "4"], "score": 1}], "`bbox` is 4 numbers"),
        ([{"bbox": BOX}], [{"bbox": BOX, "score": 10**400}], "score that is blank or not finite"),
        ([{"bbox": BOX}], [{"bbox": [9, 9, -2, 2], "score": 1}], "annotation 1.*negative size"),
    ],
)
def test_bad_coco(tmp_path, objects, results, message):
    with pytest.raises(InputError, match=message):
        score(*write_coco(tmp_path, objects, results))


@pytest.mark.realdata
def test_every_form_of_the_voc_boxes_agrees(real_data):
    voc = real_data / "boxes/voc100"
    first, second = (
        voc / "gts/coco_format_v1/instances_default.json",
        voc / "gts/coco_format_v2/instances_v2.json",
    )
    yolo, results = voc / "gts/yolo_format/obj_train_data", voc / "dets/coco_format/coco_dets.json"
    names, second_place = {"labels": voc / "gts/yolo_format/obj.names"}, {"score_position": "second"}
    numbered = second_place | {"prediction_labels": VOC.split()}
    forms = [
        score(first, results),
        score(second, results),
        score(yolo, results, images=first, **names),
        score(yolo, voc / "dets/rel_xywh", **names, **numbered),
        score(first, voc / "dets/abs_xywh", prediction_format="xywh", **numbered),
    ]
    assert len(json.loads(first.read_text())["annotations"]) == forms[0].metrics["ap"].denominator
    assert forms[0].metrics["ap50"].value > 0.5
    assert not [note for result in forms for note in doubts_in(result)]
    for result in forms[1:]:
        assert values(result, "ap50", "recall_iou50") == pytest.approx(
            values(forms[0], "ap50", "recall_iou50"), abs=0.005
        )

    with pytest.raises(InputError, match="score_position=second"):
        score(yolo, voc / "dets/rel_xywh")
    with pytest.raises(InputError, match="may number their classes differently"):
        score(first, voc / "dets/rel_xywh", **second_place)
    assert any(
        "with the right class" in note for note in score(yolo, voc / "dets/rel_xywh", **second_place).notes
    )


@pytest.mark.parametrize(("image", "options"), [("a", {}), ("a.png", {}), ("a", {"labels": ["nodule"]})])
def test_objects_to_ignore_take_the_references_ids_and_classes(tmp_path, image, options):
    ignore = folder(tmp_path, {"ignore.csv": f"case,class,x,y,w,h\n{image},0,0,0,9,9"}) / "ignore.csv"
    found = table("case,class,x,y,w,h,score a,0.0,100,100,50,50,0.6 a,0,0,0,9,9,0.9")
    result = score(OBJECTS.assign(**{"class": "0"}), found, ignore=ignore, **XYWH, **options)
    assert values(result, "ap", "false_masks_per_image") == [1, 0]


def test_a_list_of_images_gives_patients_splits_and_the_references_spelling(tmp_path):
    listed = "case,patient,split\n./in/a.png,p,report\n./in/b.png,p,report\n./in/c.png,q,tune"
    images = folder(tmp_path, {"list.csv": listed}) / "list.csv"
    for suffix in ("", ".png"):
        result = score(OBJECTS.assign(case=f"a{suffix}"), FOUND, images=images, **XYWH)
        assert result.case_table[["case", "patient"]].to_numpy().tolist() == [
            [f"a{suffix}", "p"],
            [f"b{suffix}", "p"],
        ]


def test_a_cohorts_misspelt_image_does_not_become_an_empty_one():
    with pytest.raises(InputError, match="look like one image"):
        score(pd.concat([OBJECTS, OBJECTS.assign(case="b")]), FOUND, table("case a b.png"), **XYWH)


def test_labels_rename_cocos_categories_on_both_sides(tmp_path):
    paths = write_coco(tmp_path, [{"bbox": BOX}], [{"bbox": BOX, "score": 1}], categories=(1, 2))
    assert values(score(*paths, labels={1: "x", 2: "y"}), "ap") == [1]


def test_a_name_that_fits_several_images_is_refused():
    objects = pd.concat([OBJECTS.assign(case=name) for name in ("p/a.png", "q/a.png", "b")])
    with pytest.raises(InputError, match="could be any of the images"):
        score(objects, pd.concat([FOUND, FOUND.assign(case="b")]), objects[["case"]], **XYWH)


def test_objects_that_share_an_id_are_still_two():
    reference = pd.DataFrame({"case": "a", "object": "1", "x": [1, 50], "y": 1, "w": 10, "h": 10})
    found = reference[:1].drop(columns="object").assign(score=0.9)
    result = cohortgate.score("boxes", reference, found, reference_format="xywh", prediction_format="xywh")
    assert result.metrics["recall_iou50"].value == 0.5
    assert set(result.observations["item"]) == {"", "1", "1 #2"}
