import io

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

import cohortgate
from cohortgate import InputError
from tests.results.study import Study, rod
from tests.tasks.segmentation.oracle import class_score
from tests.volumes import write_label_map


def values(result, *names):
    return [result.metrics[name].value for name in names]


def noted(result, text):
    return any(text in note for note in result.notes)


class TestEmptyMasks:
    @pytest.mark.parametrize("has_file", [True, False])
    def test_a_miss_scores_the_diagonal_and_stays_in_the_mean(self, tmp_path, has_file):
        empty, reference, near = np.zeros((3, 30, 40, 120), np.uint8)
        reference[5, 5, 5] = near[5, 5, 9] = 1
        study = Study.of(tmp_path, {"a": (reference, near), "b": (reference, empty if has_file else None)})
        result = study.score(missing="empty")
        assert values(result, "hd95/1", "hd95/fg", "assd/fg", "missed/fg") == [67, 67, 67, 0.5]
        assert result.metrics["hd95/fg"].denominator == 2
        assert (result.cases.scored, result.cases.missing) == ((2, 0) if has_file else (1, 1))

    def test_a_case_with_no_prediction_is_an_error_by_default(self, tmp_path):
        with pytest.raises(InputError, match=r"no prediction for 1 case: b\..*missing=empty"):
            Study.of(tmp_path, {"a": (rod(1), rod(1)), "b": (rod(1), None)}).score()

    def test_fg_is_the_mean_of_class_means_over_the_cases_that_have_each(self, tmp_path):
        pairs = {
            "both": (rod(1, 2, 2, 2), rod(1, 2, 0, 0)),
            "neither": (rod(1, 0, 0, 0), rod(1, 0, 0, 0)),
            "invented": (rod(1, 0, 0, 0), rod(1, 2, 0, 0)),
        }
        result = Study.of(tmp_path, pairs).score()
        assert values(result, "dice/1", "dice/2", "dice/fg", "invented/2") == [1, 0.25, 0.625, 0.5]
        assert [result.metrics[name].denominator for name in ("dice/1", "dice/2")] == [3, 2]

    def test_a_chosen_class_that_occurs_nowhere_is_undefined(self, tmp_path):
        result = Study.perfect(tmp_path, "ab").score(classes=[1, 2])
        assert values(result, "dice/2", "hd95/2", "dice/fg") == [None, None, 1]
        assert noted(result, "occur in no reference: 2")

    def test_wholly_empty_volumes_give_no_dice_at_all(self, tmp_path):
        result = Study.of(tmp_path, {"a": (rod(0), rod(0))}).score()
        assert values(result, "dice/fg", "hd95/fg", "cases_with_invented") == [None, None, 0]
        assert noted(result, "Every reference is empty")
        assert cohortgate.compare(result, result).verdict == "inconclusive"


class TestClasses:
    def test_one_that_only_the_prediction_has_is_counted_outside_fg(self, tmp_path):
        result = Study.of(tmp_path, {"a": (rod(1, 0), rod(1, 9))}).score()
        assert values(result, "dice/fg", "dice/9", "invented/9", "cases_with_invented") == [1, 0, 1, 1]
        assert not result.declarations["dice/9"].headline
        assert noted(result, "the mean over classes: 9")

    def test_classes_chooses_fg_and_the_others_keep_their_rows(self, tmp_path):
        study = Study.of(tmp_path, {"a": (rod(1, 2), rod(1, 0))})
        result = study.score(labels={1: "heart", 2: "aorta"}, classes="heart")
        assert values(result, "dice/fg", "dice/aorta", "missed/fg", "missed/aorta") == [1, 0, 0, 1]
        assert noted(result, "never predicted: aorta")

    @pytest.mark.parametrize(
        ("tolerance", "nsd"), [(2, [1, 1]), (0, [0, 0]), ({"heart": 0}, [1, 0]), ({2: 1, "all": 0}, [0, 1])]
    )
    def test_each_may_have_its_own_tolerance(self, tmp_path, tolerance, nsd):
        study = Study.of(tmp_path, {"a": (rod(1, 2), rod(2, 1))})
        assert values(study.score(labels={2: "heart"}, tolerance_mm=tolerance), "nsd/1", "nsd/heart") == nsd

    @pytest.mark.parametrize(
        "remedy", [{"prediction_scale": 255}, {"prediction_map": {255: 1}}, {"reference_map": {1: 255}}]
    )
    def test_0_and_255_against_0_and_1_is_an_error_until_translated(self, tmp_path, remedy):
        study = Study.of(tmp_path, {"a": (rod(0, 1), rod(0, 255))})
        with pytest.raises(InputError, match=r"none in common.*prediction_scale.*prediction_map"):
            study.score()
        assert values(study.score(**remedy), "dice/fg") == [1]

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({"classes": [0]}, "background"),
            ({"classes": []}, "at least 1"),
            ({"classes": True}, "not true or false"),
            ({"classes": ["hart"], "labels": {1: "heart"}}, "Did you mean 'heart'"),
            ({"labels": {1: "FG"}}, "reserved"),
            ({"labels": {1: "2"}}, "reserved"),
            ({"labels": {1: "lung", 2: "lung"}}, "two labels are named"),
            ({"labels": {1: "heart"}, "tolerance_mm": {1: 1, "heart": 3}}, "two tolerances"),
            ({"tolerance_mm": {"heart": 1}}, "Name the labels"),
            ({"tolerance_mm": float("nan")}, "finite"),
            ({"prediction_scale": 0}, "greater than 0"),
            ({"prediction_map": {1: True}}, "not true or false"),
        ],
    )
    def test_bad_options_are_refused_before_any_voxel_is_read(self, tmp_path, options, message):
        for side in ("ref", "pred"):
            (tmp_path / side).mkdir()
            (tmp_path / side / "a.nii").touch()
        with pytest.raises(InputError, match=message):
            Study(tmp_path).score(**options)


class TestPairing:
    def test_two_files_pair_whatever_their_names(self, tmp_path, monkeypatch):
        monkeypatch.setenv("HOME", str(tmp_path))
        for name in ("truth.nii", "guess.nii.gz"):
            write_label_map(tmp_path / name, rod(1))
        result = cohortgate.score("segmentation", "~/truth.nii", "~/guess.nii.gz")
        assert result.case_table["case"].tolist() == ["truth"]

    def test_two_files_for_one_case_are_refused(self, tmp_path):
        write_label_map(tmp_path / "pred/a.nii", rod(0, 1))
        with pytest.raises(InputError, match="more than once: a"):
            Study.perfect(tmp_path, "a").score()

    def test_a_reference_in_an_unread_format_does_not_vanish(self, tmp_path):
        study = Study.perfect(tmp_path, "a")
        for name in ("a.mgz", "b.mgz", "dataset.json"):
            (tmp_path / "ref" / name).touch()
        assert study.score().notes == ["Left out 1 possible case with no reference that is read: 'b'."]


def test_the_added_files_of_a_scene_worked_by_hand(tmp_path):
    reference = np.zeros((3, 4, 12), np.uint8)
    reference[0, 0, 0] = 1
    study = Study.of(tmp_path, {"b": (reference, None), "a": (reference, reference)})
    cohort = pd.DataFrame({"case": ["b", "a"], "split": "val"})
    files = study.score(cohort, labels={1: "heart"}, classes=[1, 2], missing="empty").files
    assert files["metrics_3d.csv"].decode().split("\r\n") == [
        "split,patient,class_idx,class_name,gt_voxels,pred_voxels,dice,hd95,assd",
        "val,a,1,heart,1,1,1.0,0.0,0.0",
        "val,a,2,2,0,0,nan,nan,nan",
        "val,b,1,heart,1,0,0.0,13.0,13.0",
        "val,b,2,2,0,0,nan,nan,nan",
        "",
    ]


def test_a_reoriented_prediction_is_noted_and_recorded_as_it_is_stored(tmp_path):
    write_label_map(tmp_path / "ref/a.nii", rod(1, 0, 0), spacing=(1, 1, 5))
    lps = np.diag([-1.0, -1, 5, 1])
    lps[0, 3] = 2
    write_label_map(tmp_path / "pred/a.nii", rod(0, 0, 1), affine=lps)
    result = Study(tmp_path).score()
    assert values(result, "dice/fg") == [1]
    assert noted(result, "to the reference's RAS. This holds for 1 case: a.")
    assert result.files["volumes.csv"].decode().splitlines()[1:] == [
        "a,reference,RAS,3,1,1,1.0,1.0,5.0",
        "a,prediction,LPS,3,1,1,1.0,1.0,5.0",
    ]


@pytest.mark.realdata
def test_a_real_cohort_has_the_means_that_scipy_gives(real_data, tmp_path):
    references = real_data / "segmentation/msd_hippocampus/labels"
    expected = []
    for number, path in enumerate(sorted(references.glob("*.nii.gz"))):
        image = nib.load(path)
        reference = np.asarray(image.dataobj)
        prediction = np.roll(reference, number % 4, axis=number % 3)
        write_label_map(tmp_path / path.name, prediction, affine=image.affine)
        spacing = image.header.get_zooms()
        expected += [class_score(reference == label, prediction == label, spacing, 2) for label in (1, 2)]
    expected = pd.DataFrame(expected)

    result = cohortgate.score("segmentation", references, tmp_path, jobs=2)
    means = expected[["dice", "hd95_mm", "assd_mm", "nsd"]].mean().tolist()
    assert values(result, "dice/fg", "hd95/fg", "assd/fg", "nsd/fg") == pytest.approx(means, abs=1e-9)
    rows = pd.read_csv(io.BytesIO(result.files["metrics_3d.csv"]))
    assert rows["assd"].tolist() == pytest.approx(expected["assd_mm"].tolist(), abs=1e-9)
