import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import cohortgate
from cohortgate import InputError
from cohortgate.tasks.vlm.matrix import Matrix
from cohortgate.tasks.vlm.specs import read_specs
from tests.tasks.vlm.scenes import grade, task, transcript, write_corpus, write_lines, write_tasks

RIGHT, WRONG = "There is a left pneumothorax.", "There is no pneumothorax."
BOTH = [transcript("T-1", RIGHT), transcript("T-2", WRONG)]


@pytest.fixture(autouse=True)
def _two_tasks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tasks(Path("tasks"), task("T-1"), task("T-2", {"severity": "critical"}, modality="ct"))


def score(lines, **options):
    return cohortgate.score("vlm", "tasks", write_lines(Path("saved.jsonl"), lines), **options)


def values(result):
    return {name: estimate.value for name, estimate in result.metrics.items()}


def test_the_worked_example():
    checks = [{"name": name, "check_type": "contains", "pattern": name} for name in ("pneumothorax", "shift")]
    write_tasks(Path("one"), task(pattern_checks=checks))
    result = cohortgate.score("vlm", "one", write_lines(Path("a.jsonl"), [transcript("T-1", RIGHT)]))
    saved = json.loads(result.files["grades.jsonl"])
    assert (saved["weighted_score"], saved["failure_class"], saved["passed"]) == (0.625, "C", True)
    assert "Pattern-only" in result.notes[0]


def test_trials_are_counted_as_every_draw_of_k_would():
    outcomes = {"T-1": [True, True, False, True], "T-2": [False, False, True, False]}
    result = score([grade(own, ok, n) for own, oks in outcomes.items() for n, ok in enumerate(oks)])
    found = values(result)
    for k in (1, 2, 3, 4):
        draws = [draw for oks in outcomes.values() for draw in combinations(oks, k)]
        assert found[f"pass_at_{k}"] == pytest.approx(np.mean([any(draw) for draw in draws]))
        assert found[f"pass_all_{k}"] == pytest.approx(np.mean([all(draw) for draw in draws]))
    assert (found["pass_rate"], found["critical_miss_rate"]) == (0.5, 3 / 8)
    assert result.summary.subgroups["modality"]["ct"]["pass_rate"].value == 0.25


def test_errors_are_unscored_and_truncated_answers_fail():
    lines = [transcript("T-1", RIGHT, n, error="503" if n < 3 else None) for n in range(5)]
    lines += [transcript("T-2", RIGHT, n, truncated=n == 0) for n in range(5)]
    result = score(lines)
    assert values(result)["pass_rate"] == pytest.approx(6 / 7)
    assert values(result)["truncated_rate"] == pytest.approx(1 / 7)
    assert result.metrics["pass_at_3"].patients == 1
    assert "3 of 10 trials went unscored" in " ".join(result.notes)
    for allowance, verdict in ((0.29, "inconclusive"), (0.3, "pass"), (0, "inconclusive")):
        checks = cohortgate.compare(result, result, {"max_unscored": allowance}).checks
        assert [check.verdict for check in checks if check.rule == "max_unscored"] == [verdict]


def test_an_answer_that_the_provider_marks_as_refused_fails():
    result = score([transcript(own, RIGHT, metadata={"refused": own == "T-1"}) for own in ("T-1", "T-2")])
    assert values(result)["pass_rate"] == 0.5


def test_a_fallback_on_patterns_among_judged_grades_is_unscored():
    judged = {"detection_layer": 2, "judge_result": {"judge_model": "j"}}
    result = score([grade("T-1", False, **judged), grade("T-2", True)])
    assert (values(result)["pass_rate"], result.summary.cases.unscored) == (0, 1)
    with pytest.raises(InputError, match="cannot be pooled"):
        score([grade("T-1", False, **judged), grade("T-2", True, detection_layer=2)])


def test_an_unanswered_task_never_just_leaves():
    with pytest.raises(InputError, match="no prediction for 1 case: T-2"):
        score(BOTH[:1])
    assert values(score(BOTH[:1], missing="empty"))["pass_rate"] == 0.5
    Path("matrix.yaml").write_text("task_ids: [T-1]")
    Path("review.yaml").write_text("{task_id: T-2, verdict: REJECTED}")
    for option in ({"matrix": "matrix.yaml"}, {"exclude": "review.yaml"}):
        result = score(BOTH[:1], **option)
        assert (values(result)["pass_rate"], result.notes[0][:15]) == (1, "Left out 1 task")


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ([*BOTH, transcript("T-1", RIGHT, model="n")], {}, "several models: m, n"),
        (BOTH, {"model": "x"}, "has no model 'x'"),
        (BOTH, {"k": 2}, "k=2 needs that many trials"),
        (BOTH, {"graded_by": "a judge"}, "not a judge"),
        (BOTH, {"thumbnails": 1}, "Pass corpus="),
        (BOTH, {"judge": "gpt"}, "provider:model_id"),
        ([BOTH[0], grade("T-2", True)], {}, "both grades and other lines"),
        ([{"type": "header"}], {}, "no trials"),
        ([{"task_id": "T-1", "model": "m", "trial": 0, "answer": RIGHT}], {}, "response is missing"),
        ([grade("T-1", True), grade("T-2", True)], {"judge": "openai:j"}, "graded already"),
    ],
)
def test_refusals(lines, options, message):
    with pytest.raises(InputError, match=message):
        score(lines, **options)


def test_a_task_that_any_answer_would_pass_is_refused():
    write_tasks(Path("tasks"), task("T-2", pattern_checks=[]))
    with pytest.raises(InputError, match="any answer would pass: T-2"):
        score(BOTH)


def test_the_order_of_lines_changes_nothing():
    assert score(BOTH).summary == score([{"type": "header"}, *BOTH[::-1]]).summary


def test_grades_of_a_task_that_has_changed_are_refused():
    before = score(BOTH)
    before.save("bundle")
    assert values(cohortgate.score("vlm", "tasks", "bundle")) == values(before)
    write_tasks(Path("tasks"), task("T-1", tags=["filed anew"]))
    assert score(BOTH).fingerprints == before.fingerprints
    write_tasks(Path("tasks"), task("T-1", {"laterality": "right"}))
    assert score(BOTH).fingerprints.cohort != before.fingerprints.cohort
    with pytest.raises(InputError, match="before the task file changed for T-1"):
        cohortgate.score("vlm", "tasks", "bundle")


@pytest.mark.parametrize(("tier", "shown"), [("commercial_safe", 1), ("research_only", 0), ("", 0)])
def test_images_are_credited_hashed_and_shown_only_where_allowed(tier, shown):
    corpus = write_corpus(Path("corpus"), "T-1", "T-2", tier=tier)
    result = score(BOTH, corpus=corpus, thumbnails=5)
    assert (len(result.figures[0].pictures), result.notes[-1]) == (shown, "Images: atlas, CC-BY-4.0.")
    Image.new("L", (8, 8), 99).save("corpus/images/T-1.png")
    assert score(BOTH, corpus=corpus).fingerprints.cohort != result.fingerprints.cohort


@pytest.mark.parametrize("on", [{}, {"on": "shared"}])
def test_a_result_scored_without_its_images_is_refused_for_that(on):
    corpus = write_corpus(Path("corpus"), "T-1", "T-2")
    score(BOTH, corpus=corpus).save("run")
    score(BOTH).save("graded")
    for sides in (("run", "graded"), ("graded", "run")):
        with pytest.raises(InputError, match=r"run was scored with its images .* graded again with corpus="):
            cohortgate.compare(*sides, **on)


@pytest.mark.realdata
def test_the_published_matrices_and_pass_rates(real_data):
    root = real_data / "vlm/radslice"
    specs = read_specs(root / "configs/tasks")
    for path in root.glob("configs/matrices/*.yaml"):
        matrix = Matrix.read(path)
        assert matrix.tasks_folder(path) == (root / "configs/tasks").resolve()
        assert matrix.named_models(path)
        assert len(matrix.select(specs, path)) == len(matrix.task_ids or specs)

    deltas = json.loads((root / "results/rc11-delta-analysis.json").read_text())
    for model, counts in {"gpt52": (33, 13, 10), "opus46": (23, 8, 7)}.items():
        rows = deltas[f"{model}_deltas"]
        lines = [grade(row["task_id"], n < int(row["rc11_passes"][0]), n) for row in rows for n in range(3)]
        saved, matrix = write_lines(Path("grades.jsonl"), lines), root / "configs/matrices/rc11_gpt.yaml"
        found = values(cohortgate.score("vlm", root / "configs/tasks", saved, matrix=matrix))
        totals = found["pass_rate"] * 132, found["pass_at_3"] * 44, found["pass_all_3"] * 44
        assert totals == pytest.approx(counts)
