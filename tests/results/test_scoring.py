import shutil
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

import cohortgate
from cohortgate import InputError, NothingScoredError
from cohortgate.core.cohort import Cohort
from cohortgate.core.metric import Metric
from cohortgate.core.options import Options
from cohortgate.core.task import Measurement, Task
from cohortgate.results import scoring
from tests.results.study import Study, contents, rod, varied_cohort
from tests.volumes import write_label_map


@pytest.fixture
def study(tmp_path):
    return Study.varied(tmp_path / "study")


def changed(before, after):
    return {name for name, value in before.fingerprints if getattr(after.fingerprints, name) != value}


def rewrite(path, change, target=None):
    image = nib.load(path)
    array = change(np.asarray(image.dataobj).copy())
    path.unlink()
    write_label_map(target or path, array, affine=image.affine)


class TestFingerprints:
    @pytest.mark.parametrize(
        ("options", "expected"),
        [
            ({"bins": {"age": [40]}}, {"cohort"}),
            ({"reference_map": {1: 2, 2: 1}}, {"cohort"}),
            ({"classes": [1]}, {"definition"}),
            ({"labels": {1: "heart"}}, {"definition"}),
            ({"tolerance_mm": 0}, {"definition"}),
            ({"tolerance_mm": {2: 3}}, {"definition"}),
            ({"prediction_map": {2: 0}}, {"prediction"}),
            ({"prediction_map": {2: 9}}, {"prediction"}),  # An invented class is outside the definition.
            ({"prediction_scale": 0.5}, {"prediction"}),
            ({"missing": "empty"}, {"prediction"}),
            ({"classes": [2, 1, 2], "labels": {0: "background"}, "tolerance_mm": {1: 2, "all": 2}}, set()),
            ({"reference_scale": 1, "reference_map": {1: 1}, "prediction_map": {}, "bins": {}}, set()),
        ],
    )
    def test_an_option_changes_its_own_alone(self, study, options, expected):
        assert changed(study.score(varied_cohort()), study.score(varied_cohort(), **options)) == expected

    @pytest.mark.parametrize(("side", "expected"), [("ref", "cohort"), ("pred", "prediction")])
    def test_one_voxel_changes_its_sides(self, study, side, expected):
        def one_voxel(array):
            array[0, 0, 0] = (array[0, 0, 0] + 1) % 3
            return array

        before = study.score()
        rewrite(study.folder / side / "c3.nii.gz", one_voxel)
        assert changed(before, study.score()) == {expected}

    @pytest.mark.parametrize("column", ["patient", "site"])
    def test_one_cell_changes_the_cohorts(self, study, column):
        edited = varied_cohort()
        edited.loc[2, column] = "other"
        assert changed(study.score(varied_cohort()), study.score(edited)) == {"cohort"}

    def test_cases_outside_the_cohort_change_none(self, study):
        before = study.score(varied_cohort())
        Study.of(study.folder, {"extra": (rod(7), rod(8))})
        assert changed(before, study.score(varied_cohort())) == set()

    def test_they_never_change_between_releases(self, tmp_path):
        """Users keep baselines for years."""
        result = Study.of(tmp_path, {"a": (rod(1, 1, 0), rod(1, 0, 0))}).score()
        assert [value[:16] for _, value in result.fingerprints] == [
            "828f0831f14d0d60",
            "9eed7773b73b247a",
            "e43b88a59878a1ab",
        ]


def test_the_bundle_is_the_same_bytes_however_the_input_is_kept(study, tmp_path, monkeypatch):
    options = {"bins": {"age": [40], "site": "each"}, "prediction_map": {1: 2, 2: 1}}
    study.score(varied_cohort(), **options).save(tmp_path / "first")

    moved = shutil.move(study.folder, tmp_path / "elsewhere")
    monkeypatch.chdir(moved)
    for path in list(Path("ref").iterdir()):
        rewrite(path, lambda array: array.astype(np.float32), Path("train", path.name[:2], "GT.nii"))
    varied_cohort().iloc[::-1, ::-1].to_csv("cohort.csv", sep=";", index=False, encoding="utf-8-sig")
    options = {"prediction_map": {2: 1, 1: 2}, "bins": {"site": "each", "Age": [40.0]}}
    second = cohortgate.score("segmentation", "train/{case}/GT.nii", "pred", "cohort.csv", jobs=3, **options)
    second.save(tmp_path / "second")

    for name in ("first", "second"):
        (tmp_path / name / "locations.json").unlink()  # Its one job is to say where the input is kept.
    assert contents(tmp_path / "second") == contents(tmp_path / "first")
    assert str(tmp_path) not in (tmp_path / "first/result.json").read_text()


def test_values_are_means_over_cases_and_patients_are_counted_once(tmp_path):
    whole, half = (rod(1, 1, 1), rod(1, 1, 1)), (rod(1, 1, 1), rod(1, 0, 0))
    study = Study.of(tmp_path, {"a": whole, "b": half, "c": half})
    result = study.score(
        pd.DataFrame({"case": list("abc"), "patient": list("ppq"), "site": ["A", None, "A"]})
    )
    assert result.metrics["dice/fg"].model_dump() == pytest.approx(
        {"value": 2 / 3, "low": 0.5, "high": 0.75, "patients": 2, "denominator": 3}
    )
    assert {level: found["dice/fg"].value for level, found in result.subgroups["site"].items()} == {
        "A": 0.75,
        "unknown": 0.5,
    }


def test_ids_that_look_like_numbers_or_blanks_stay_distinct_behind_a_bom(tmp_path):
    study = Study.perfect(tmp_path, ["007", "7", "1e3", "NA"])
    (tmp_path / "cohort.csv").write_text("case,site\n007,a\n7,b\n1e3,c\nNA,d\n", encoding="utf-8-sig")
    study.score(tmp_path / "cohort.csv").save(tmp_path / "out")
    table = cohortgate.Result.load(tmp_path / "out").case_table
    assert dict(table[["case", "subgroup.site"]].values) == {"007": "a", "7": "b", "1e3": "c", "NA": "d"}


def test_padded_ids_pair_only_on_request(tmp_path):
    study = Study.of(tmp_path, {"007": (rod(1), None), "7": (None, rod(1))})
    with pytest.raises(InputError, match=r"zero padding.*ids=integer"):
        study.score()
    assert study.score(ids="integer").metrics["dice/fg"].value == 1


@pytest.mark.parametrize("options", [{}, {"split": "test"}])
def test_a_patient_in_two_splits_is_refused(study, options):
    cohort = varied_cohort().assign(split=["train", *["test"] * 5])
    with pytest.raises(InputError, match=r"more than one split: p0 \(test and train\)"):
        study.score(cohort, **options)


@pytest.mark.parametrize(
    ("cohort", "options", "message"),
    [
        (None, {"bins": {"age": [40]}}, "no cohort table was given"),
        (varied_cohort(), {"bins": {"age": [40], "Age": [50]}}, "one column twice"),
        (None, {"clases": [1]}, "Did you mean 'classes'"),
        (None, {"jobs": 0}, "1 or more"),
    ],
)
def test_bad_arguments_are_value_errors(study, cohort, options, message):
    with pytest.raises(ValueError, match=message):
        study.score(cohort, **options)


class TestUnscoredCases:
    @pytest.fixture
    def score(self, monkeypatch):
        def score(unscored):
            rows = pd.DataFrame({"case": ["a", "b"], "metric": "m", "numerator": [1, 0], "denominator": 1})
            hashes = {"a": "1", "b": "2"}
            measurement = Measurement(
                Options(),
                Cohort.of(["a", "b"], "toy"),
                {"m": Metric.share()},
                rows[~rows["case"].isin(unscored)],
                hashes,
                hashes,
                unscored,
            )
            task = Task("toy", 1, Options, lambda _: measurement)
            monkeypatch.setattr(scoring, "load_task", lambda _: task)
            return cohortgate.score("toy", "reference")

        return score

    def test_they_are_counted_and_not_held_against_the_model(self, score):
        result = score(["b"])
        assert dict(result.cases) == {"expected": 2, "scored": 1, "missing": 0, "unscored": 1}
        assert result.metrics["m"].value == 1

    def test_a_cohort_of_nothing_else_has_no_result(self, score):
        with pytest.raises(NothingScoredError) as caught:
            score(["a", "b"])
        assert caught.value.exit_code == 3
