import json

import pandas as pd
import pytest

from cohortgate import InputError, Result
from tests.results.study import Study, contents, varied_cohort


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return Study.varied(tmp_path_factory.mktemp("study")).score(varied_cohort())


@pytest.fixture
def bundle(result, tmp_path):
    result.save(tmp_path / "bundle")
    return tmp_path / "bundle"


def edit(bundle, **changes):
    path = bundle / "result.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_loaded_result_is_the_saved_one(result, bundle, tmp_path):
    loaded = Result.load(bundle)
    assert loaded.digest == result.digest == Result.load(bundle / "result.json").digest
    pd.testing.assert_frame_equal(loaded.observations, result.observations)
    loaded.save(tmp_path / "copy")
    for name in ("result.json", "cases.csv", "metrics_3d.csv", "volumes.csv"):
        assert (tmp_path / "copy" / name).read_bytes() == (bundle / name).read_bytes()


def test_the_document_has_twelve_digits_and_null_for_undefined(bundle):
    document = json.loads((bundle / "result.json").read_text(), parse_constant=pytest.fail)
    assert document["schema_version"] == 1
    dice = document["subgroups"]["site"]["A"]["dice/fg"]
    assert list(dice) == ["value", "low", "high", "patients", "denominator"]
    assert dice["value"] == float(f"{dice['value']:.12g}") != float(f"{dice['value']:.9g}")
    assert document["metrics"]["invented/1"]["value"] is None


def test_the_case_sheet_agrees_with_the_summary(result, bundle):
    sheet = pd.read_csv(bundle / "cases.csv")
    assert list(sheet.columns[:6]) == ["case", "patient", "status", "age", "site", "dice/fg"]
    assert sheet["hd95/2"].mean() == pytest.approx(result.metrics["hd95/2"].value)
    assert sheet["dice/fg"].tolist() == pytest.approx(sheet[["dice/1", "dice/2"]].mean(axis=1).tolist())
    assert sheet["invented/1"].isna().all()


def test_an_axis_cannot_shadow_a_column_of_the_case_sheet(tmp_path):
    Study.perfect(tmp_path, "a").score(pd.DataFrame({"case": ["a"], "status": ["ill"]})).save(
        tmp_path / "out"
    )
    (row,) = pd.read_csv(tmp_path / "out/cases.csv").to_dict("records")
    assert (row["status"], row["subgroup.status"]) == ("scored", "ill")


def test_saving_again_drops_the_old_tasks_files_and_keeps_the_users(result, bundle):
    edit(bundle, files=[*result.files, "stale.csv"])
    (bundle / "stale.csv").touch()
    (bundle / "mine.txt").touch()
    result.save(bundle)
    assert "mine.txt" in contents(bundle)
    assert "stale.csv" not in contents(bundle)


def test_a_damaged_bundle_can_be_replaced(result, bundle):
    (bundle / "result.json").write_text('{"schema_ver')
    result.save(bundle)
    assert Result.load(bundle).digest == result.digest


def test_another_tools_result_json_is_not_overwritten(result, tmp_path):
    (tmp_path / "result.json").write_text('{"accuracy": 0.9}')
    with pytest.raises(InputError, match="not written by cohortgate"):
        result.save(tmp_path)
    assert contents(tmp_path) == {"result.json": b'{"accuracy": 0.9}'}


def test_a_full_disk_leaves_the_earlier_bundle_whole(result, bundle, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    before = contents(bundle)
    monkeypatch.setattr("pathlib.Path.write_bytes", fail)
    with pytest.raises(InputError, match="No space left"):
        result.save(bundle)
    assert contents(bundle) == before
    assert list(bundle.parent.iterdir()) == [bundle]


def halve(path):
    table = pd.read_parquet(path)
    table.assign(numerator=table["numerator"] / 2).to_parquet(path)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda b: b.rename(b.with_name("gone")), "does not exist"),
        (lambda b: (b / "result.json").unlink(), "has no result.json"),
        (lambda b: (b / "cohort.parquet").unlink(), "cohort.parquet is missing"),
        (lambda b: (b / "observations.parquet").write_text("text"), "cannot be read as Parquet"),
        (lambda b: halve(b / "observations.parquet"), "edited or replaced"),
        (lambda b: edit(b, schema_version=2), "Upgrade cohortgate"),
        (lambda b: edit(b, declarations={}), "disagrees with itself"),
        (
            lambda b: edit(b, fingerprints=dict.fromkeys(("cohort", "definition", "prediction"), "0")),
            "disagrees",
        ),
        (lambda b: edit(b, schema_version=None), "did not write it"),
        (lambda b: edit(b, metrics=[]), r"damaged or of another kind \(metrics"),
    ],
)
def test_damage_is_refused(bundle, damage, message):
    damage(bundle)
    with pytest.raises(InputError, match=message):
        Result.load(bundle)
