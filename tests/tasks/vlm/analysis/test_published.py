"""RadSlice's published figures. It published no grades, so they are rebuilt from its result files."""

import csv
import json
import shutil
from collections import Counter
from functools import cache

import pytest
import yaml

from cohortgate.tasks.vlm.analysis import runs
from cohortgate.tasks.vlm.specs import read_specs
from tests.tasks.vlm.analysis.scenes import judged, run, trials
from tests.tasks.vlm.scenes import grade

pytestmark = pytest.mark.realdata
read_once = cache(read_specs)


@pytest.fixture
def radslice(real_data):
    return real_data / "vlm/radslice"


@pytest.fixture
def command(vlm, radslice, monkeypatch):
    monkeypatch.setattr(runs, "read_specs", read_once)
    return lambda *words: vlm(*words, tasks=radslice / "configs/tasks")


@pytest.fixture
def delta(radslice):
    return json.loads((radslice / "results/rc11-delta-analysis.json").read_text())


def rc11(rows, judge):
    """The file gives each task's classes and its count of passes, not which trials passed."""
    return [
        grade(row["task_id"], trial < int(row["rc11_passes"][0]), trial, row["model"], **judged(judge, label))
        | {"failure_class": label, "weighted_score": row["rc11_mean_score"]}
        for row in rows
        for trial, label in enumerate(row["rc11_failure_classes"])
    ]


def both(task, trial, layer0_passes, judge_passes):
    patterns = {"all_required_pass": layer0_passes}
    return grade(
        task, judge_passes, trial, pattern_result=patterns, **judged(label=None if judge_passes else "B")
    )


def test_the_tasks(radslice):
    specs = read_once(radslice / "configs/tasks")
    assert (len(specs), len({spec.condition_id for spec in specs.values()})) == (330, 141)


def test_the_regrade(command, radslice, tmp_path):
    rows = json.loads((radslice / "results/regrade-gpt52-rc10-20260306.json").read_text())["grades"]
    before = run(tmp_path / "a", [grade(row["task_id"], row["was_pass"], row["trial"]) for row in rows])
    # This kappa is between the two pass rules, so they stand in for the labels.
    after = run(tmp_path / "b", [both(r["task_id"], r["trial"], r["was_pass"], r["now_pass"]) for r in rows])
    for folder, passed in [(before, 86), (after, 27)]:
        whole = command("analyze", folder).json["models"]["m"]["overall"]
        assert (whole["passed"], whole["total_grades"]) == (passed, 153)
    whole = command("calibration", after).json["models"]["m"]["layer0"]["overall"]
    assert (round(whole["binary_kappa"], 4), whole["confusion_matrix"]["PASS"]["B"]) == (0.2861, 59)
    assert command("analyze", after, "--compare", before).code == 2


def test_the_headline_rates(command, delta, tmp_path):
    folder = run(tmp_path, rc11(delta["gpt52_deltas"], "opus"), rc11(delta["opus46_deltas"], "gpt"))
    found = command("analyze", folder).json
    gpt, opus = (own["overall"] for own in found["models"].values())
    for whole, passed, once, always, missed in [(gpt, 33, 13, 10, 10), (opus, 23, 8, 7, 45)]:
        assert (whole["passed"], whole["total_grades"], whole["failure_classes"]["A"]) == (
            passed,
            132,
            missed,
        )
        assert whole["pass_at"]["3"]["value"] == whole["pass_at_k"] == pytest.approx(once / 44)
        assert whole["pass_all"]["3"]["value"] == whole["pass_pow_k"] == pytest.approx(always / 44)
    assert gpt["wilson_ci"] == pytest.approx([0.18391, 0.33023], abs=5e-6)
    assert gpt["bootstrap_ci"] == pytest.approx([0.129, 0.379], abs=0.01)
    assert found["always_fail"] == delta["summary"]["always_fail_both_rc11"]
    assert len(found["always_fail"]) == 29


def test_the_z_score(command, delta, tmp_path):
    """Only with the judges' names withheld, since the two models had different ones."""
    prior, now = (run(tmp_path / key, rc11(delta[key], "")) for key in ["gpt52_deltas", "opus46_deltas"])
    found = command("analyze", now, "--compare", prior).json["models"]["opus-4-6"]["regression"]
    assert round(found["overall"]["z_score"], 4) == -1.5055
    assert "Neither run names its judge" in found["notes"][0]


def test_the_kappa_tables(command, radslice, tmp_path):
    specs = read_once(radslice / "configs/tasks").values()
    *rows, total = csv.DictReader((radslice / "kappa_0281_tables.csv").read_text().splitlines())
    modalities = {"CT": "ct", "MRI": "mri", "US": "ultrasound", "XRAY": "xray"}
    cells = {"both_pass": (1, 1), "l0_only_pass": (1, 0), "judge_only_pass": (0, 1), "both_fail": (0, 0)}
    lines = []
    for row in rows:
        task = next(spec.id for spec in specs if spec.modality == modalities[row["scope"]])
        pairs = Counter({pair: int(row[cell]) for cell, pair in cells.items()}).elements()
        lines += [both(task, trial, *map(bool, pair)) for trial, pair in enumerate(pairs)]
    result = command("calibration", run(tmp_path, lines))
    found = result.json["models"]["m"]["layer0"]
    for row in [*rows, total]:
        own = found["overall"] if row is total else found["by_modality"][modalities[row["scope"]]]
        assert round(own["binary_kappa"], 3) == float(row["published_kappa"])
        assert round(own["binary_agreement"], 3) == float(row["published_agreement"])
    assert (result.code, round(found["overall"]["binary_kappa"], 4)) == (1, 0.2812)


def test_the_suites_file_keeps_its_content(command, radslice, tmp_path):
    suites = shutil.copyfile(radslice / "results/suite_membership.yaml", tmp_path / "suites.yaml")
    before = suites.read_text()
    folder = run(
        tmp_path, trials({"CT-048": "1", "CT-097": "1"}), trials({"CT-048": "0", "CT-097": "0"}, "n")
    )
    assert command("saturation", folder, "--suites", suites, "--update").json["promotions"] == ["CT-048"]
    after = suites.read_text()
    assert all(line[line.index("#") :] in after for line in before.splitlines() if "#" in line)
    old, new = (yaml.safe_load(text)["tasks"] for text in (before, after))
    assert new.pop("CT-048")["note"] == old.pop("CT-048")["note"]
    assert new == old
