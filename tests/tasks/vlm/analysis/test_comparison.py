import pytest

from cohortgate.stats.confidence import Tango
from tests.tasks.vlm.analysis.scenes import TASKS, run, trials


@pytest.fixture
def compared(vlm, tmp_path):
    def compare(prior, current, *options):
        before, now = run(tmp_path / "a", trials(prior, "old")), run(tmp_path / "b", trials(current))
        result = vlm("analyze", now, "--compare", before, *options)
        return result.json["models"]["m"]["regression"] if result.json else result.err

    return compare


def test_a_regression_in_one_modality(compared):
    found = compared(dict.fromkeys(TASKS, "1"), dict.fromkeys(TASKS, "1") | dict.fromkeys(TASKS[:8], "0"))
    assert found["z_scores"] == {"ct": 0, "xray": -3.464}
    assert (found["regressed_modalities"], found["paired_verdict"]) == (["xray"], "fail")
    assert (found["current_rates"]["xray"], found["prior_rates"]["xray"]) == (0.333, 1)
    assert (found["overall"]["low"], found["overall"]["high"]) == pytest.approx(Tango(0, 8, 24).bounds())


def test_replayed_trials_fool_only_the_z_test(compared):
    prior = dict.fromkeys(TASKS[:12], "1" * 5)
    found = compared(prior, prior | {"CT-00": "0" * 5})
    assert (found["overall_regression"], found["paired_verdict"]) == (True, "pass")


def test_categories(compared):
    found = compared(
        dict(zip(TASKS, ["10", "00", "01", "00", "11"], strict=False)),
        dict(zip(TASKS, ["01", "00", "00", "10", "uu"], strict=False)),
    )
    names = ["STABLE_PASS", "STABLE_FAIL", "DEGRADED", "IMPROVED"]
    assert found["categories"] == {name: [task] for name, task in zip(names, TASKS, strict=False)}
    assert (found["left_out"]["unscored_in_either"], found["paired_verdict"]) == (["CT-04"], "inconclusive")
    assert found["overall"]["prior"] == {"passed": 2, "trials": 8}


def test_differing_tasks_are_refused_or_named(compared):
    prior, current = {"CT-00": "1", "CT-01": "1"}, {"CT-00": "1", "CT-02": "0"}
    assert all(text in compared(prior, current) for text in ["CT-01", "CT-02", "--on shared"])
    found = compared(prior, current, "--on", "shared")
    assert (found["overall"]["difference"], found["left_out"]["only_in_prior"]) == (0, ["CT-01"])
    assert "scored in both" in compared(prior, {"CT-02": "0"}, "--on", "shared")


def test_models_are_paired_by_name(vlm, tmp_path):
    prior = run(tmp_path / "a", trials({"CT-00": "1"}, "a"), trials({"CT-00": "0"}, "b"))
    result = vlm("analyze", run(tmp_path / "b", trials({"CT-00": "1"}, "b")), "--compare", prior)
    assert result.json["models"]["b"]["regression"]["overall"]["difference"] == 1
    assert "only one run has them: a." in result.out
    stranger = run(tmp_path / "c", trials({"CT-00": "1"}, "c"))
    assert "--prior-model" in vlm("analyze", stranger, "--compare", prior).err


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("task_sha256", "task file of CT-00"),
        ("image_sha256", "image of CT-00"),
        ("patterns_version", "patterns 2"),
    ],
)
def test_a_changed_task_or_grader_is_refused(vlm, tmp_path, key, message):
    prior, now = (run(tmp_path / value, trials({"CT-00": "1"}, metadata={key: value})) for value in "12")
    assert message in vlm("analyze", now, "--compare", prior).err
    assert message in vlm("saturation", prior, now).err
