import pytest
import yaml

from tests.tasks.vlm.analysis.scenes import judged, run, trials

SUITES = """\
# Kept by hand.
capability:
  xray: 3  # one is new
  total: 3
blocked:
  xray: 1
tasks:
  # Waiting for an image.
  CT-00:
    suite: blocked
    note: "Wrong image — see log"
  CT-01:
    suite: capability
    consecutive_all_pass: 4  # nearly
    note: easy
"""


def history(folder, *outcomes):
    return [run(folder / str(number), trials(own)) for number, own in enumerate(outcomes)]


def test_saturation_needs_a_streak_and_a_rate(vlm, tmp_path):
    good = dict.fromkeys(["CT-00", "CT-01", "CT-02", "CT-03"], "11111")
    first = good | {"CT-00": "11110", "CT-01": "11100"}
    gap = {task: marks for task, marks in good.items() if task != "CT-02"}
    result = vlm("saturation", *history(tmp_path, first, good, gap, good | {"CT-03": "1111t"}))
    assert result.json["saturated_tasks"] == ["CT-00"]
    assert [own["m"]["streak"] for own in result.json["tasks"].values()] == [3, 3, 1, 0]
    assert "pattern-only" in result.out


def test_every_model_must_saturate(vlm, tmp_path):
    runs = history(tmp_path, *[{"CT-00": "1"}] * 3)
    assert vlm("saturation", *runs).json["saturated_tasks"] == ["CT-00"]
    result = vlm("saturation", run(tmp_path / "old", trials({"CT-00": "1"}, "n")), *runs)
    assert (result.json["saturated_tasks"], "lacks n" in result.out) == ([], True)


@pytest.mark.parametrize(
    ("marks", "promoted"), [("0", False), ("01", True), ("00", False), ("011", False), ("001", True)]
)
def test_promotion(vlm, tmp_path, marks, promoted):
    folder = run(tmp_path, *(trials({"CT-00": mark}, f"m{number}") for number, mark in enumerate(marks)))
    assert vlm("saturation", folder).json["promotions"] == ["CT-00"] * promoted


def test_judges_are_not_compared(vlm, tmp_path):
    two = run(tmp_path / "a", trials({"CT-00": "1"}, **judged()), trials({"CT-00": "0"}, "n", **judged("k")))
    assert vlm("saturation", two).json["promotions"] == []
    for lines in [trials({"CT-00": "1"}, **judged("k")), trials({"CT-00": "1"}, "other")]:
        assert "cannot be pooled" in vlm("saturation", two, run(tmp_path / "b", lines)).err
    assert "given twice" in vlm("saturation", two, two / "grades.jsonl").err


def test_suites_are_updated_only_when_asked_and_once(vlm, tmp_path):
    (suites := tmp_path / "suites.yaml").write_text(SUITES)
    outcomes = {"CT-00": "1", "CT-01": "1", "CT-02": "1"}
    folder = run(tmp_path, trials(outcomes), trials(outcomes | {"CT-00": "0", "CT-02": "0"}, "n"))
    found = vlm("saturation", folder, "--suites", suites).json
    assert (found["promotions"], found["retirements"], suites.read_text()) == (["CT-02"], ["CT-01"], SUITES)

    assert vlm("saturation", folder, "--suites", suites, "--update").code == 0
    text = suites.read_text()
    for kept in [
        "# Kept by hand.",
        "# one is new",
        "# Waiting",
        "# nearly",
        '"Wrong image — see log"',
        "easy",
    ]:
        assert kept in text
    written = yaml.safe_load(text)
    assert [own["suite"] for own in written["tasks"].values()] == ["blocked", "retired", "regression"]
    assert (written["capability"], written["blocked"]) == ({"xray": 1, "total": 1}, {"xray": 1})
    assert written["tasks"]["CT-02"]["consecutive_any_fail"] == 1

    assert "already include 1 run" in vlm("saturation", folder, "--suites", suites, "--update").out
    assert suites.read_text() == text
    older = run(tmp_path / "older", trials(outcomes))
    assert "oldest first" in vlm("saturation", older, folder, "--suites", suites).err
    regraded = run(tmp_path / "regraded", trials(outcomes, **judged()))
    assert "were pattern-only" in vlm("saturation", regraded, "--suites", suites).err


def test_a_new_suites_file(vlm, tmp_path):
    runs, suites = history(tmp_path, *[{"CT-00": "1"}] * 5), tmp_path / "new.yaml"
    for number, suite in [(4, "capability"), (5, "retired")]:
        vlm("saturation", *runs[:number], "--suites", suites, "--update")
        entry = yaml.safe_load(suites.read_text())["tasks"]["CT-00"]
        assert (entry["suite"], entry["consecutive_all_pass"]) == (suite, number)


def test_an_update_never_spills_through_an_alias(vlm, tmp_path):
    text = "tasks:\n  CT-00: &usual {suite: capability}\n  CT-01: *usual\n"
    (suites := tmp_path / "suites.yaml").write_text(text)
    result = vlm("saturation", *history(tmp_path, {"CT-00": "1"}), "--suites", suites, "--update")
    assert (result.code, suites.read_text()) == (2, text)
