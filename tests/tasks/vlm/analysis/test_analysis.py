import numpy as np
import pytest
from scipy import stats

from tests.tasks.vlm.analysis.scenes import TASKS, judged, run, trials


def test_a_run_by_hand(vlm, tmp_path):
    outcomes = {"CT-00": "110", "CT-01": "0t0", "CT-12": "11u", "CT-13": "uuu"}
    result = vlm("analyze", run(tmp_path, trials(outcomes)), "-k", 2, "-k", 3, "-k", 4)
    own = result.json["models"]["m"]
    whole = own["overall"]
    assert (whole["passed"], whole["total_grades"], whole["unscored"], whole["tasks"]) == (4, 8, 4, 3)
    assert (whole["truncated_rate"], whole["mean_score"], whole["failure_classes"]) == (1 / 8, 0.5, {"A": 3})
    assert [whole["pass_at"][k]["value"] for k in "234"] == [pytest.approx(2 / 3), 0.5, None]
    assert [whole["pass_all"][k]["value"] for k in "234"] == [pytest.approx(4 / 9), 0, None]
    assert (whole["pass_at_k"], whole["pass_pow_k"]) == pytest.approx((2 / 3, 1 / 3))
    assert {name: part["passed"] for name, part in own["by_modality"].items()} == {"ct": 2, "xray": 2}
    assert own["by_modality"]["ct"]["bootstrap_ci"] == pytest.approx([0.2065, 1], abs=1e-4)
    assert own["always_fail"] == ["CT-01"]
    assert own["grading"]["pattern_only"]
    for text in [
        "m: pattern-only",
        "[b]head[/b]",
        "left out: 4",
        "rate 0.125",
        "leave out 1 task with under 3",
    ]:
        assert text in result.out


def test_intervals_equal_scipys(vlm, tmp_path):
    passed = np.random.default_rng(1).integers(0, 4, 24)
    outcomes = {task: ("1" * count).ljust(3, "0") for task, count in zip(TASKS, passed, strict=True)}
    whole = vlm("analyze", run(tmp_path, trials(outcomes)[::-1])).json["models"]["m"]["overall"]
    resampled = stats.bootstrap(
        [passed / 3], np.mean, n_resamples=10_000, method="percentile", rng=np.random.default_rng(0)
    )
    assert whole["bootstrap_ci"] == pytest.approx(tuple(resampled.confidence_interval))
    wilson = stats.binomtest(int(passed.sum()), 72).proportion_ci(method="wilson")
    assert whole["wilson_ci"] == pytest.approx(tuple(wilson), abs=1e-5)


def test_models_are_pooled_only_when_asked(vlm, tmp_path):
    first, second = trials({"CT-00": "11", "CT-01": "00"}, "a"), trials({"CT-00": "00", "CT-01": "00"}, "b")
    folder = run(tmp_path, first, second, trials({"CT-00": "u"}, "lost"))
    apart = vlm("analyze", folder).json["models"]
    assert [own["overall"]["pass_rate"] for own in apart.values()] == [0.5, 0, None]
    (pooled,) = vlm("analyze", folder, "--pool").json["models"].values()
    assert pooled["overall"]["pass_at"]["2"]["value"] == pooled["overall"]["pass_at_k"] == 0.25
    assert list(vlm("analyze", folder, "--model", "b").json["models"]) == ["b"]
    assert "Did you mean 'lost'" in vlm("analyze", folder, "--model", "lots").err


@pytest.mark.parametrize("other", [{}, judged("k"), judged(rubric="new"), judged(judge_version="2")])
def test_gradings_are_never_mixed(vlm, tmp_path, other):
    first = trials({"CT-00": "1"}, **judged())
    mixed = vlm("analyze", run(tmp_path, first, trials({"CT-01": "0"}, **other)))
    if other:
        assert "cannot be pooled" in mixed.err
    else:
        whole = mixed.json["models"]["m"]["overall"]
        assert (whole["pass_rate"], whole["unscored"], "1 pattern-only grade" in mixed.out) == (1, 1, True)
    two = run(tmp_path, first, trials({"CT-00": "1"}, "n", **other))
    assert "do not compare" in vlm("analyze", two).out
    assert vlm("analyze", two, "--pool").code == 2
    assert "cannot be compared" in vlm("analyze", two, "--model=m", "--compare", two, "--prior-model=n").err


def test_a_truncated_answer_needs_no_judge(vlm, tmp_path):
    folder = run(tmp_path, trials({"CT-00": "0"}, **judged(severity="major")), trials({"CT-01": "t"}))
    own = vlm("analyze", folder).json["models"]["m"]
    assert (own["grading"]["judge_model"], own["overall"]["severities"]) == ("j", {"major": 1})


def test_adjudication_excludes_tasks(vlm, tmp_path):
    (verdict := tmp_path / "verdict.yaml").write_text("task_id: CT-01\nverdict: REJECTED\n")
    result = vlm("analyze", run(tmp_path, trials({"CT-00": "1", "CT-01": "0"})), "--exclude", verdict)
    assert result.json["models"]["m"]["overall"]["pass_rate"] == 1
    assert "CT-01 (REJECTED)" in result.out


def test_shared_blind_spots(vlm, tmp_path):
    folder = run(tmp_path, trials(dict.fromkeys(TASKS[1:9], "00") | {"CT-00": "01"}))
    table = tmp_path / "other.csv"
    for text in ["Passed\nS0;no\nS1;FALSE\nS1;yes\nS2;", "Pass_Rate\nS0;0\nS1;0,5\nS2;"]:
        table.write_text(f"Scenario_ID;{text}\n")
        assert vlm("analyze", folder, "--blind-spots", table).json["blind_spots"] == {
            "shared": {"S0": ["CT-01"]},
            "passed_there": {"S1": ["CT-02", "CT-03"]},
            "not_tested_there": {"S2": ["CT-04", "CT-05"], "S3": ["CT-06", "CT-07"]},
            "no_scenario": ["CT-08"],
            "blank_rows": 1,
        }
    faults = {"passed\nS0,maybe": "true or false", "passed\nX,1": "same ids", "score\nS0,1": "'pass_rate'"}
    for text, message in faults.items():
        table.write_text(f"scenario_id,{text}\n")
        assert message in vlm("analyze", folder, "--blind-spots", table).err


@pytest.mark.parametrize(
    ("outcomes", "code", "message"),
    [({}, 3, "no grades"), ({"CT-00": "u"}, 3, "is unscored"), ({"X": "1"}, 2, "lacks: X")],
)
def test_unusable_grades(vlm, tmp_path, outcomes, code, message):
    result = vlm("analyze", run(tmp_path, trials(outcomes)))
    assert (result.code, message in result.err, "grades.jsonl" in result.err) == (code, True, True)


def test_grades_are_not_overwritten(cli, task_folder, tmp_path):
    folder = run(tmp_path, trials({"CT-00": "1"}))
    result = cli("vlm", "analyze", folder, "--tasks", task_folder, "--out", folder / "grades.jsonl")
    assert "one of the inputs" in result.err
