import shlex
import shutil
from pathlib import Path

import pytest

from cohortgate import NothingScoredError, Result
from cohortgate.cli import main
from tests.results.study import Study, contents, varied_cohort


@pytest.fixture
def score(tmp_path, monkeypatch, capsys):
    """Run the command in a study's folder, for its exit code and all that it printed."""
    Study.varied(tmp_path)
    varied_cohort().to_csv(tmp_path / "cohort.csv", index=False)
    monkeypatch.chdir(tmp_path)

    def score(words):
        monkeypatch.setattr("sys.argv", ["cohortgate", "score", "--out", "out", *shlex.split(words)])
        with pytest.raises(SystemExit) as caught:
            main()
        return caught.value.code, "".join(capsys.readouterr())

    return score


def test_the_command_gives_what_python_gives(score, tmp_path):
    code, text = score(
        "segmentation ref pred --cohort cohort.csv --jobs 2 "
        "'labels={1:esophagus,2:heart}' classes=[heart] 'tolerance_mm={heart:1}' bins.age=[40,60]"
    )
    assert code == 0
    assert all(part in text for part in ("6 cases of 4 patients", "heart", "age = 40-60", "Wrote out"))
    options = {"labels": {1: "esophagus", 2: "heart"}, "classes": [2], "tolerance_mm": {2: 1}}
    expected = Study(tmp_path).score(varied_cohort(), bins={"age": [40, 60]}, **options)
    assert Result.load("out").digest == expected.digest


def test_an_option_may_be_longer_than_any_path(score):
    labels = ",".join(f"{label}:organ_{label}" for label in range(1, 118))
    assert score(f"segmentation ref pred labels={{{labels}}}")[0] == 0


def test_a_folder_that_looks_like_an_option_is_a_path(score):
    shutil.move("pred", "lr=0.1")
    assert score("segmentation ref lr=0.1")[0] == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("segmentaton ref pred", "Did you mean 'segmentation'"),
        ("segmentation ref", "needs a prediction"),
        ("segmentation ref pred pred", "One prediction is expected"),
        ("segmentation ref nowhere", "nowhere does not exist"),
        ("segmentation ref pred --cohort nowhere.csv", "nowhere.csv: no such file"),
        ("segmentation ref pred --jobs 0", "--jobs"),
        ("segmentation ref pred jobs=2", "unknown key 'jobs'"),
        ("segmentation ref pred labels=1:a labels=2:b", "in quotes"),
        ("segmentation ref pred --out ref", "not an earlier output"),
    ],
)
def test_bad_usage_exits_2_and_writes_nothing(score, words, message):
    code, text = score(words)
    assert code == 2
    assert message in text
    assert "Traceback" not in text
    assert not Path("out").exists()


def test_bad_files_are_named_together_and_the_earlier_bundle_stays(score):
    score("segmentation ref pred")
    before = contents(Path("out"))
    for case in ("c1", "c4"):
        Path(f"pred/{case}.nii.gz").write_text("no image")
    code, text = score("segmentation ref pred")
    assert code == 2
    assert "pred/c1.nii.gz" in text
    assert "pred/c4.nii.gz" in text
    assert contents(Path("out")) == before


@pytest.mark.parametrize(("error", "expected"), [(NothingScoredError("none"), 3), (KeyError("bug"), 4)])
def test_other_failures_never_look_like_a_failed_gate(score, monkeypatch, error, expected):
    def fail(*_):
        raise error

    monkeypatch.setattr("cohortgate.results.scoring.score_with", fail)
    assert score("segmentation ref pred")[0] == expected
