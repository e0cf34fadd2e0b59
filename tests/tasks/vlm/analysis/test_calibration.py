import numpy as np
import pytest
from scipy import stats

from cohortgate.tasks.vlm.analysis.calibration import pearson
from tests.tasks.vlm.analysis.scenes import TASKS, judged, run, trials
from tests.tasks.vlm.scenes import grade, write_lines


def labelled(layer0, judge, model="m"):
    """One trial a task. A dot is a pass, and F a failed check with no class."""
    return [
        grade(task, True, model=model, **judged(label=second.strip(".") or None))
        | {"pattern_result": {"all_required_pass": first == ".", "failure_class": first.strip(".F") or None}}
        for task, first, second in zip(TASKS, layer0, judge, strict=False)
    ]


def test_class_and_binary_kappa(vlm, tmp_path):
    result = vlm("calibration", run(tmp_path, labelled("..AF", "..AB"), trials({"CT-09": "ut1"})))
    own = result.json["models"]["m"]
    whole = own["layer0"]["overall"]
    assert (whole["kappa"], whole["agreement"], whole["binary_kappa"]) == pytest.approx((7 / 11, 0.75, 1))
    assert whole["confusion_matrix"]["FAIL"]["B"] == 1
    assert (result.code, own["unscored"], own["truncated"], own["not_judged"]) == (0, 2, 1, 0)
    for limit, code in [("--min-kappa=0.64", 1), ("--min-agreement=0.76", 1), ("--min-agreement=0.75", 0)]:
        assert vlm("calibration", tmp_path, limit).code == code
    assert vlm("calibration", tmp_path, "--min-kappa=nan").code == 2


def test_no_data_is_not_no_drift(vlm, tmp_path):
    result = vlm("calibration", run(tmp_path, trials({"CT-00": "1"})))
    assert (result.code, "pattern-only" in result.out) == (3, True)
    assert vlm("calibration", run(tmp_path, trials({"CT-00": "1"}, pattern_result={}, **judged()))).code == 3
    empty = write_lines(tmp_path / "human.jsonl", [])
    assert vlm("calibration", run(tmp_path, labelled(".A", ".A")), "--human", empty).code == 3


def test_the_calibration_set(vlm, tmp_path):
    folder, chosen = run(tmp_path, labelled(".A..", ".ABB")), tmp_path / "set.yaml"
    assert vlm("calibration", folder).code == 1
    for ids, code, text in [
        ("CT-00, CT-01, X", 0, "no scored trial: X"),
        ("CT-00", 0, "nothing"),
        ("X", 3, ""),
    ]:
        chosen.write_text(f"task_ids: [{ids}]")
        result = vlm("calibration", folder, "--calibration-set", chosen)
        assert (result.code, text in result.out) == (code, True)


def test_physicians_meet_every_trial(vlm, tmp_path):
    def scores(value):
        return {"dimension_scores": {"diagnostic_accuracy": value}}

    verdicts = [("CT-00", 0, "A", 0), ("CT-00", 1, None, 1), ("CT-01", 0, "A", 0), ("CT-01", 1, None, 1)]
    folder = run(tmp_path, [grade(t, True, n, **judged(label=c, **scores(s))) for t, n, c, s in verdicts])
    readings = [
        {"task_id": "CT-00", "failure_class": None} | scores(1),
        {"task_id": "CT-01", "trial": 0, "failure_class": "a"} | scores(0),
        {"task_id": "CT-05", "failure_class": "B"},
    ]
    result = vlm("calibration", folder, "--human", write_lines(tmp_path / "human.jsonl", readings))
    found = result.json["models"]["m"]["physicians"]
    assert found["overall"]["confusion_matrix"] == {"PASS": {"PASS": 1, "A": 1}, "A": {"PASS": 0, "A": 1}}
    assert found["pearson"] == {"diagnostic_accuracy": {"r": 0.5, "pairs": 3}}
    assert (result.code, found["overall"]["kappa"], "Left out 1 of" in result.out) == (1, 0.4, True)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([{"failure_class": None}], "whose answer"),
        ([{"model": "m"}], "failure_class is missing"),
        ([{"model": "m", "failure_class": "A"}] * 2, "also on line 1"),
        ([{"failure_class": "A", "dimension_scores": {"diagnostic_acuracy": 1}}], "Did you mean"),
    ],
)
def test_unclear_physicians_grades(vlm, tmp_path, lines, message):
    folder = run(tmp_path, labelled(".", "."), labelled(".", ".", "n"))
    human = write_lines(tmp_path / "human.jsonl", [{"task_id": "CT-00"} | line for line in lines])
    assert message in vlm("calibration", folder, "--human", human).err


def test_judges_are_not_pooled(vlm, tmp_path):
    folder = run(tmp_path, labelled(".", "."), trials({"CT-00": "1"}, "n", **judged("k")))
    assert "cannot be pooled" in vlm("calibration", folder, "--pool").err


def test_pearson_equals_scipys():
    first, second = np.random.default_rng(0).random((2, 20)).tolist()
    assert pearson(first, second) == pytest.approx(stats.pearsonr(first, second).statistic)
    assert np.isnan(pearson([0.1] * 3, [1, 2, 3]))


def test_tier_3_records_give_kappa_sensitivity_and_specificity(vlm, tmp_path):
    """Physicians fail four trials, of which the judge fails three, and pass two, of which it passes one."""
    judge, physician = "AAA--A", "AAAA--"
    folder = run(
        tmp_path / "rc1",
        [
            grade("CT-00", own == "-", n, **judged(label=own.strip("-") or None))
            for n, own in enumerate(judge)
        ],
    )
    for name, labels in [("rc1", physician), ("rc0", "------")]:
        (records := tmp_path / "adjudication/tier3" / name).mkdir(parents=True)
        for trial, own in enumerate(labels):
            text = f"failure_class: {own.strip('-')}\npassed: {own == '-'}\nreviewer: {{name: A}}"
            (records / f"CT-00_trial{trial}.yaml").write_text(text)
    done = vlm("calibration", folder, "--human", tmp_path / "adjudication")
    found = done.json["models"]["m"]
    assert (found["detection"]["sensitivity"], found["detection"]["specificity"]) == (0.75, 0.5)
    assert found["physicians"]["overall"]["kappa"] == pytest.approx(0.25)
    assert "fails 3 of the 4" in done.out
    renamed = folder.rename(tmp_path / "other")
    assert "records of rc0, rc1" in vlm("calibration", renamed, "--human", tmp_path / "adjudication").err
    assert (
        vlm("calibration", renamed, "--human", records).json["models"]["m"]["detection"]["sensitivity"]
        is None
    )
