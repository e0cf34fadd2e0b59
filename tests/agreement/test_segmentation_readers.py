import json
import re

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
import SimpleITK

import cohortgate
from cohortgate import InputError, Result
from cohortgate.agreement import compare_readers
from cohortgate.agreement.tables import agreement_tables
from cohortgate.agreement.terminal import print_agreement
from tests.volumes import write_label_map

SHAPE, SPACING = (6, 5, 4), (0.5, 1, 2)
CASES = [f"c{number:02d}" for number in range(12)]


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def row(*labels):
    return np.array(labels, np.uint8).reshape(-1, 1, 1)


def write_rows(folder, **readers):
    for name, labels in readers.items():
        write_label_map(folder / name / "c.nii.gz", row(*labels))
    return [folder / name for name in readers]


def voxels(path):
    return np.asarray(nib.load(path).dataobj)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    masks = {name: {case: rng.random(SHAPE) < 0.6 for case in CASES} for name in "abcm"}
    del masks["c"]["c00"]
    for name, cases in masks.items():
        for case, mask in cases.items():
            place = folder / ("model" if name == "m" else f"readers/{name}")
            write_label_map(
                place / f"{case}.nii.gz", mask * np.uint8(7 if name == "m" else 1), spacing=SPACING
            )
    cohort = pd.DataFrame({"case": CASES, "patient": ["p", "p", *CASES[2:]]})
    readers, options = folder / "readers" / "{rater}", {"prediction_scale": 7}
    return folder, masks, compare_readers("segmentation", readers, folder / "model", cohort, options=options)


def test_every_figure_is_the_mean_of_dice_worked_out_with_numpy(study):
    _, masks, found = study
    for pair in found.summary.pairs:
        first, second = (masks[name] for name in pair.readers)
        expected = [dice(first[case], second[case]) for case in first.keys() & second.keys()]
        assert (pair.cases, pair.metrics["dice/fg"].value) == (
            len(expected),
            pytest.approx(np.mean(expected)),
        )
    pooled = []
    for name, own in found.summary.by_reader.items():
        scores = []
        for case, mask in masks[name].items():
            others = [masks[other][case] for other in "abc" if other != name and case in masks[other]]
            majority = np.mean(others, axis=0) > 0.5
            scores.append((dice(majority, mask), dice(majority, masks["m"][case])))
        assert (own.reader["dice/fg"].value, own.model["dice/fg"].value) == pytest.approx(np.mean(scores, 0))
        pooled += scores
    reader, model = np.mean(pooled, axis=0)
    assert found.summary.pooled.gaps["dice/fg"].difference == pytest.approx(model - reader)


def test_a_patient_counts_once_however_many_read_their_cases(study):
    *_, found = study
    assert (found.comparison.judgement.cases, found.comparison.judgement.patients) == (12, 11)
    assert found.summary.pooled.reader["dice/fg"].denominator == 35
    assert found.summary.read == {"a": 12, "b": 12, "c": 11}
    assert any("Reader c has nothing for 1 case" in note for note in found.summary.notes)


def test_the_folder_holds_ordinary_bundles(study, tmp_path):
    *_, found = study
    found.save(tmp_path)
    again = cohortgate.compare(tmp_path / "reader", tmp_path / "model")
    assert again.checks == found.comparison.checks
    assert Result.load(tmp_path / "by-reader/c/model").cases.expected == 11
    assert json.loads((tmp_path / "agreement.json").read_text())["verdict"] == again.verdict


def test_the_majority_keeps_the_geometry_is_scored_and_is_never_overwritten(study, tmp_path):
    folder, masks, found = study
    found.write_majority(tmp_path / "new")
    image = nib.load(tmp_path / "new/c01.nii.gz")
    assert (np.asarray(image.dataobj) == (sum(masks[name]["c01"] * 1 for name in "abc") >= 2)).all()
    assert (image.affine == np.diag([*SPACING, 1])).all()
    assert cohortgate.score("segmentation", tmp_path / "new", folder / "readers/a").cases.scored == 12
    with pytest.raises(InputError, match="never overwritten"):
        found.write_majority(tmp_path / "new")


def test_labels_that_tie_leave_no_hole_and_a_tie_with_background_is_background(tmp_path):
    readers = write_rows(tmp_path, a=(1, 2, 2, 1, 0), b=(1, 1, 2, 0, 0), c=(2, 2, 2, 2, 1), d=(2, 0, 1, 0, 0))
    compare_readers("segmentation", readers).write_majority(tmp_path / "new")
    assert voxels(tmp_path / "new/c.nii.gz").ravel().tolist() == [1, 2, 2, 0, 0]


def test_what_one_reader_ignores_counts_for_nobody(tmp_path):
    readers = write_rows(tmp_path, a=(1, 9, 0), b=(1, 1, 0), c=(1, 1, 0))
    found = compare_readers("segmentation", readers, options={"ignore_label": 9})
    assert found.summary.pooled.reader["dice/fg"].value == 1
    found.write_majority(tmp_path / "new")
    assert voxels(tmp_path / "new/c.nii.gz").ravel().tolist() == [1, 9, 0]


def test_a_references_options_apply_to_every_reader_and_not_to_the_model(tmp_path):
    readers = write_rows(tmp_path, a=(2, 2, 0), b=(2, 0, 0))
    write_label_map(tmp_path / "model/c.nii.gz", np.array([0.9, 0.6, 0.1], np.float32).reshape(3, 1, 1))
    options = {"reference_map": {2: 1}, "threshold": 0.7}
    own = compare_readers("segmentation", readers, tmp_path / "model", options=options).summary.by_reader["a"]
    assert (own.reader["dice/1"].value, own.model["dice/1"].value) == (pytest.approx(2 / 3), 1)


@pytest.mark.parametrize("case", ["case_*", "{case}"])
@pytest.mark.parametrize("rater", ["{rater}", "<rater>"])
def test_instance_files_are_united_case_by_case(tmp_path, case, rater):
    files = {
        (0, 1, 1): (1, 0, 0),
        (0, 2, 1): (0, 0, 1),
        (0, 1, 2): (1, 0, 0),
        (1, 1, 1): (0, 1, 0),
        (1, 1, 2): (0, 1, 0),
    }
    name = "{}/instances/tumor_instance-{}_annotation-{}.nii.gz"
    for (number, instance, reader), labels in files.items():
        write_label_map(tmp_path / name.format(f"case_{number}", instance, reader), row(*labels))
    (tmp_path / "case_2").mkdir()
    summary = compare_readers("segmentation", tmp_path / name.format(case, "*", rater)).summary
    assert summary.pairs[0].metrics["dice/fg"].value == pytest.approx((2 / 3 + 1) / 2)
    assert any("1 possible case" in note and "case_2" in note for note in summary.notes)
    assert any("Reader 2 has fewer files" in note and "case_0" in note for note in summary.notes)


def test_overlapping_structures_are_voted_on_and_written_one_by_one(tmp_path):
    for reader, tumor in {"a": (0, 1, 1), "b": (0, 1, 0), "c": (1, 1, 1)}.items():
        write_label_map(tmp_path / reader / "c/kidney.nii.gz", row(1, 1, 1))
        write_label_map(tmp_path / reader / "c/tumor.nii.gz", row(*tumor))
    compare_readers("segmentation", [tmp_path / name for name in "abc"]).write_majority(tmp_path / "new")
    metrics = cohortgate.score("segmentation", tmp_path / "new", tmp_path / "a").metrics
    assert (metrics["dice/kidney"].value, metrics["dice/tumor"].value) == (1, 1)


def test_orientation_may_differ_but_the_grid_may_not(tmp_path):
    (first,) = write_rows(tmp_path, a=(1, 1, 0))
    flipped = np.diag([-1.0, 1, 1, 1])
    flipped[0, 3] = 2
    write_label_map(tmp_path / "b/c.nii.gz", row(0, 1, 1), affine=flipped)
    assert (
        compare_readers("segmentation", [first, tmp_path / "b"]).summary.pooled.reader["dice/fg"].value == 1
    )
    write_label_map(tmp_path / "b/c.nii.gz", row(1, 1, 0), spacing=(2, 1, 1))
    with pytest.raises(InputError, match="different grids"):
        compare_readers("segmentation", [first, tmp_path / "b"])


@pytest.mark.parametrize(
    ("readers", "more", "message"),
    [
        ("a", {}, "two readers or more"),
        ("a b a", {}, "agree by definition"),
        ("a b", {"model": "a"}, "reader a and the model"),
        ("a b scaled", {}, "none in common"),
        ("a b", {"model": "scaled"}, "prediction_scale"),
        ("a b", {"options": {"threshold": 0.5}}, "no model for threshold"),
        ("a b", {"rules": {}}, "no model for rules"),
        ("a b", {"model": "other"}, "no prediction for 1 case"),
        ("a b other", {}, "Reader other has no case"),
        ("{rater}/*.nii.gz", {}, "which part names the case"),
        ("{rater}/none.nii", {}, "No file matches"),
    ],
)
def test_bad_input_is_refused(tmp_path, monkeypatch, readers, more, message):
    write_rows(tmp_path, a=(1, 0), b=(1, 1), scaled=(255, 0))
    write_label_map(tmp_path / "other/d.nii.gz", row(1, 0))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        compare_readers("segmentation", readers.split(), **more)


def test_a_model_that_is_a_copy_of_a_reader_is_pointed_out(tmp_path):
    *readers, model = write_rows(tmp_path, a=(1, 0), b=(1, 1), copy=(1, 1))
    notes = compare_readers("segmentation", readers, model).summary.notes
    assert [note for note in notes if "exactly the answers" in note and "reader b" in note]


def test_a_case_that_the_model_lacks_may_count_as_empty_and_holds_up_the_verdict(tmp_path):
    *readers, model = write_rows(tmp_path, a=(1, 0), b=(1, 0), model=(1, 0))
    for reader in readers:
        write_label_map(reader / "d.nii.gz", row(0, 1))
    found = compare_readers("segmentation", readers, model, options={"missing": "empty"})
    assert (found.pooled.model.metrics["dice/fg"].value, found.pooled.model.cases.missing) == (0.5, 1)
    assert "max_missing" in {check.rule for check in found.comparison.checks}


def test_cropped_files_meet_on_the_grid_that_holds_them_all(tmp_path):
    for name, (origin, length) in {"a": (0, 3), "b": (1, 3), "c": (2, 3)}.items():
        image = SimpleITK.GetImageFromArray(np.ones((2, 2, length), np.uint8))
        image.SetOrigin((float(origin), 0, 0))
        for key, value in {"ID": "s", "Name": "tumor", "LabelValue": "1", "Layer": "0"}.items():
            image.SetMetaData(f"Segment0_{key}", value)
        SimpleITK.WriteImage(image, tmp_path / f"{name}.seg.nrrd")
    found = compare_readers("segmentation", tmp_path / "{rater}.seg.nrrd")
    assert [pair.metrics["dice/tumor"].value for pair in found.summary.pairs] == pytest.approx(
        [2 / 3, 1 / 3, 2 / 3]
    )
    assert "cropped" in found.write_majority(tmp_path / "new")[0]
    (written,) = (tmp_path / "new").rglob("tumor.nii.gz")
    assert voxels(written)[:, 0, 0].tolist() == [0, 1, 1, 1, 0]


def write_named(folder, layout, raters):
    for case in ("c_1", "c_2"):
        for rater in raters:
            write_label_map(folder / layout.format(case=case, rater=rater), row(1, 0))
    return folder / layout


def test_a_model_that_the_readers_pattern_matches_is_refused(tmp_path):
    write_named(tmp_path, "{case}/{rater}.nii.gz", ["r1", "r2", "model"])
    model = tmp_path / "{case}/model.nii.gz"
    with pytest.raises(InputError, match="both reader model and the model"):
        compare_readers("segmentation", tmp_path / "c_*/{rater}.nii.gz", model)
    assert [*compare_readers("segmentation", tmp_path / "c_*/r{rater}.nii.gz", model).by_reader] == ["1", "2"]


def test_links_are_one_reader_only_if_every_file_is_shared(tmp_path):
    write_named(tmp_path, "{rater}/{case}.nii.gz", "ab")
    readers, first, second = tmp_path / "{rater}", *sorted((tmp_path / "b").iterdir())
    first.unlink()
    first.symlink_to(tmp_path / "a" / first.name)
    assert compare_readers("segmentation", readers).summary.cases == 2
    second.unlink()
    second.symlink_to(tmp_path / "a" / second.name)
    with pytest.raises(InputError, match="both reader a and reader b"):
        compare_readers("segmentation", readers)


@pytest.mark.parametrize("pattern", ["{rater}", "<rater>/{case}.nii.gz"])
def test_a_majority_folder_among_the_readers_is_refused(tmp_path, pattern):
    write_rows(tmp_path, a=(1, 0), b=(1, 1))
    with pytest.raises(InputError, match="take the majority for a reader"):
        compare_readers("segmentation", tmp_path / pattern).write_majority(tmp_path / "majority")


@pytest.mark.parametrize("layout", ["{case}_{rater}.nii.gz", "{rater}_{case}.nii.gz"])
def test_names_that_hold_the_separator_invent_no_cases(tmp_path, layout):
    raters = ["dr_lee", "dr_kim", "res_lee"]
    with pytest.raises(InputError, match="parts of readers' names"):
        compare_readers("segmentation", write_named(tmp_path, layout, raters))
    each = [tmp_path / layout.replace("{rater}", name) for name in raters]
    assert compare_readers("segmentation", each).summary.cases == 2


def test_sides_that_every_reader_has_are_cases(tmp_path):
    readers = write_named(tmp_path, "{case}_{rater}.nii.gz", ["left_a", "right_a", "left_b", "right_b"])
    assert compare_readers("segmentation", readers).summary.read == {"a": 4, "b": 4}


def test_each_class_is_in_the_terminal_the_page_and_the_json(tmp_path, capsys):
    readers = write_rows(tmp_path, a=(1, 1, 2, 2), b=(1, 1, 2, 2), c=(1, 1, 2, 0))
    (model,) = write_rows(tmp_path, m=(1, 1, 0, 0))
    options = {"labels": {1: "kidney", 2: "tumor"}, "regions": {"kidney": [1, 2], "tumor": [2]}}
    found = compare_readers("segmentation", readers, model, options=options)
    found.save(tmp_path / "out")
    rows = {row[0].text: row[1:] for row in agreement_tables(found.summary)["Each class"].rows}
    assert [cell.key for cell in rows["dice/tumor"]] == pytest.approx([2 / 3, 2 / 3, 0, -2 / 3])
    assert [cell.key for cell in rows["dice/kidney_label"]] == [1, 1, 1, 0]
    print_agreement(found.summary, None)
    assert "dice/tumor" in capsys.readouterr().out
    page = (tmp_path / "out/report.html").read_text()
    assert '<td>tumor</td><td>a and b</td><td class="n" data-key="1.0">' in page
    stored = json.loads((tmp_path / "out/agreement.json").read_text())
    assert stored["pooled"]["gaps"]["dice/tumor"]["difference"] == pytest.approx(-2 / 3)


def test_of_many_classes_the_terminal_shows_those_where_the_model_lags(tmp_path, capsys):
    labels = range(1, 21)
    *readers, model = write_rows(tmp_path, a=labels, b=labels, m=[*labels[:-1], 0])
    summary = compare_readers("segmentation", readers, model).summary
    print_agreement(summary, None)
    shown = re.findall(r"dice/(\d+)", capsys.readouterr().out)
    assert (shown[0], len(shown), len(agreement_tables(summary)["Each class"].rows)) == ("20", 2, 40)


def test_readers_against_a_fixed_reference_with_and_without_aid(tmp_path):
    rng, places = np.random.default_rng(0), ["truth", "alone/a", "alone/b", "aided/a", "aided/b", "model"]
    truth = rng.random((len(CASES), *SHAPE)) < 0.5
    masks = {
        place: truth ^ (rng.random(truth.shape) < flipped)
        for place, flipped in zip(places, [0, 0.3, 0.32, 0.1, 0.11, 0.2], strict=True)
    }
    for place, own in masks.items():
        for case, mask in zip(CASES, own, strict=True):
            write_label_map(tmp_path / place / f"{case}.nii.gz", mask.astype(np.uint8))
    found = cohortgate.study_readers(
        "segmentation",
        tmp_path / "alone/{rater}",
        tmp_path / "truth",
        aided=tmp_path / "aided/{rater}",
        model=tmp_path / "model",
        rules={"require": {"metric": "dice/fg", "margin": 0.2}},
    )
    means = {place: np.mean(list(map(dice, truth, own))) for place, own in masks.items()}
    alone, aided = ((means[f"{way}/a"] + means[f"{way}/b"]) / 2 for way in ("alone", "aided"))
    mean = found.summary.mean
    assert mean.reader["dice/fg"].value == pytest.approx(alone)
    assert mean.model.gaps["dice/fg"].difference == pytest.approx(means["model"] - alone)
    assert found.summary.judgement.checks[0].estimate == pytest.approx(aided - alone)
