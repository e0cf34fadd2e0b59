import json
import re
import shutil
import socket
import zipfile
from pathlib import Path

import pytest

import cohortgate
from cohortgate import InputError, Result
from cohortgate.formats.storage.atomic import replace_folder
from cohortgate.results.registry import NAMES
from tests.projects import REPOSITORY
from tests.review.scenes import NEW, OLD, WORST_FIRST, listed, opened, score, write_volumes

RELEASED = REPOSITORY / "tests/compatibility/v1"


def test_a_moved_project_finds_its_bundles_and_files(monkeypatch):
    write_volumes()
    moved = Path.cwd().rename(Path.cwd().with_name("moved"))
    monkeypatch.chdir(moved.parent)
    view = opened("moved/verdict").view({"case": "a"})
    assert {name: int(mask.sum()) for name, mask in view.volume.masks.items()} == {
        "reference": 2,
        "baseline": 2,
        "candidate": 1,
    }
    assert not view.warnings


def test_files_that_were_named_by_a_pattern_are_found_again():
    write_volumes()
    cohortgate.score("segmentation", "new-files/ref/{case}.nii.gz", "new-files/pred/{case}.nii.gz").save(
        "new"
    )
    assert list(opened("new").view({"case": "a"}).volume.masks) == ["reference", "prediction"]


def test_a_scan_that_changed_since_scoring_is_flagged_and_a_moved_one_is_not():
    write_volumes()
    shutil.copytree("new-files/ref", "scans")
    cohortgate.score("segmentation", "new-files/ref", "new-files/pred", images="scans").save("new")
    shutil.copy("new-files/pred/a.nii.gz", "scans/a.nii.gz")
    (warning,) = opened("new").view({"case": "a"}).warnings
    assert "a.nii.gz is not the image that was there" in warning
    assert not opened("new").view({"case": "b"}).warnings
    assert not opened("new", images="old-files/ref/{case}.nii.gz").view({"case": "a"}).warnings


def test_a_ranking_of_score_tables_says_what_to_do(tables, cli):
    cli("rank", "old.csv", "new.csv", "--out", "ranking")
    with pytest.raises(InputError, match=r"names no bundles.*cohortgate score --out"):
        opened("ranking")


def test_paths_change_no_hash_and_lead_from_where_a_draft_ends_up(tables):
    with replace_folder(Path("deep/results")) as draft:
        Result.load("new").save(draft / "candidate")
    assert (
        json.loads(Path("deep/results/candidate/locations.json").read_text())["prediction"]
        == "../../../new.csv"
    )
    assert Path("deep/results/candidate/result.json").read_bytes() == Path("new/result.json").read_bytes()


def test_a_users_file_of_that_name_is_not_overwritten(tables):
    Path("new/locations.json").write_text('{"liver": [1, 2]}')
    assert listed(opened("verdict")) == WORST_FIRST
    with pytest.raises(InputError, match=r"would overwrite new/locations\.json"):
        score("new", NEW)


def test_flags_stand_in_for_the_paths_that_the_first_release_did_not_keep():
    write_volumes()
    for path in Path().glob("*/locations.json"):
        path.unlink()
    assert opened("verdict").view({"case": "a"}).volume is None
    Path("old").rename("archived")
    with pytest.raises(InputError, match=r"judged old as its baseline.*not found.*--baseline DIR"):
        opened("verdict")
    files = {
        "reference": "new-files/ref",
        "prediction": "new-files/pred",
        "baseline_prediction": "old-files/pred",
    }
    review = opened("verdict", baseline="archived", **{key: Path(own) for key, own in files.items()})
    assert [int(mask.sum()) for mask in review.view({"case": "a"}).volume.masks.values()] == [2, 2, 1]


def test_a_bundle_that_was_replaced_is_not_shown_under_the_old_verdict(tables):
    score("new", OLD)
    with pytest.raises(InputError, match=r"new holds another result.*compare again"):
        opened("verdict")


@pytest.mark.parametrize("task", sorted(own.name for own in RELEASED.iterdir() if own.name in NAMES))
def test_every_metric_of_a_released_bundle_can_be_reviewed(task):
    shutil.copytree(RELEASED / task, "bundle")
    cohortgate.compare("bundle", "bundle").save("verdict")
    for review in map(opened, ["bundle", "verdict"]):
        outline = review.outline({})
        for metric in outline["metrics"]:
            page = review.page({"metric": metric})
            assert page["total"] == outline["cases"]
            address = {"metric": metric, "case": page["rows"][0]["case"]}
            json.dumps(
                [own(address) for own in (review.case, review.forest, review.scatter)], allow_nan=False
            )
        assert review.view(address).volume is None


def test_an_unpacked_evidence_archive_opens():
    zipfile.ZipFile(RELEASED / "evidence.zip").extractall()
    folder = next(Path().rglob("verdict.json")).parent
    assert opened(folder).page({})["total"] == Result.load(folder / "candidate").cases.expected


def test_a_run_and_its_metrics_stand_for_its_verdict(tables):
    cohortgate.compare("old", "new").save("data/runs/main/comparison")
    Path("metrics/main").mkdir(parents=True)
    Path("metrics/main/plan.json").write_text("{}")
    assert listed(opened("metrics/main")) == listed(opened("data/runs/main")) == WORST_FIRST
    assert opened("metrics/main").outline({})["name"] == "main"
    shutil.rmtree("data")
    with pytest.raises(InputError, match="dvc pull"):
        opened("metrics/main")


def test_a_ranking_shows_any_two_models_and_marks_each_apart(tables):
    score("best", [1] * 6)
    cohortgate.rank({name: name for name in ("old", "new", "best")}, "dice").save("ranking")
    review = opened("ranking")
    assert review.outline({})["sides"] == ["old", "best"]
    assert listed(review, model="new", against="old") == WORST_FIRST
    review.mark({"case": "c2", "model": "new"}, {"mark": "model wrong"})
    assert [listed(review, model=name, mark="any") for name in ("new", "old")] == [["c2"], []]
    score("best", OLD)
    assert re.search(r"Left out.*changed: best", opened("ranking").study.notes[0])


def test_a_file_of_marks_is_not_ranked_as_a_model(tables, cli):
    for name in ("old", "new"):
        Result.load(name).save(f"models/{name}")
    opened("models/new").mark({"case": "c2"}, {"mark": "unclear"})
    assert cli("rank", "models", "--out", "ranking").code == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["."], "has none of"),
        (["new", "--baseline", "old"], "--baseline cannot apply"),
        (["new", "--reference", "nowhere"], "nowhere does not exist"),
        (["new", "--marks", "cohort.csv"], "mark"),
        (["new", "--marks", "marks.xlsx"], "ends in .csv"),
    ],
)
def test_bad_input_is_refused(tables, cli, words, message):
    run = cli("review", *words)
    assert run.code == 2
    assert message in run.err


def test_a_taken_port_is_refused(tables, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Give another --port" in cli("review", "new", "--port", taken.getsockname()[1]).err


def test_without_the_extra_the_error_names_it(cli, monkeypatch):
    monkeypatch.setattr("cohortgate.cli.review.find_spec", lambda name: None)
    assert "cohortgate[review]" in cli("review", "new").err
