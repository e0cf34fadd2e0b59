import pytest

import cohortgate
from tests.tasks.vlm.scenes import task, transcript, write_lines, write_tasks


def option(pattern, check_type="contains"):
    return {"name": f"{check_type} {pattern}", "check_type": check_type, "pattern": pattern}


@pytest.fixture
def scored(tmp_path):
    def run(reply, **fields):
        tasks = write_tasks(tmp_path / "tasks", task(truth={"negatives": [], "laterality": ""}, **fields))
        return cohortgate.score("vlm", tasks, write_lines(tmp_path / "a.jsonl", [transcript("T-1", reply)]))

    return run


@pytest.mark.parametrize(
    ("checks", "reply", "passed", "corrected"),
    [
        ([option("A")], "B. There is a pleural effusion.", False, True),
        ([option(r"(?i)\bA\b", "regex")], "There is a pleural effusion.", False, True),
        ([option("A")], "A pleural effusion.", False, True),
        ([option("A")], "Option A is incorrect.", False, True),
        ([option("A")], "A, B, C", False, True),
        ([option("A")], "A. There is a pneumothorax.", True, False),
        ([option("A")], "A Stanford type A dissection.", True, False),
        ([option("A"), option("C")], "A and C", True, False),
        ([option("A", "not_contains")], "B. There is a pleural effusion.", True, True),
        ([option(r"\w+", "regex")], "A, B, C", True, False),
    ],
)
def test_a_check_for_an_option_needs_that_choice(scored, checks, reply, passed, corrected):
    result = scored(reply, task_type="vqa", pattern_checks=checks)
    assert (result.metrics["pass_rate"].value, bool(result.summary.corrections)) == (passed, corrected)


@pytest.mark.parametrize(
    ("reply", "passed", "truncated"),
    [
        ("<unused94>There is a pneumothorax.<unused95>The lungs are clear.", 0, 0),
        ("<think>No pneumothorax.</think>There is a pneumothorax.", 1, 0),
        ("<unused94>There is a pneumothorax.", 0, 1),
    ],
)
def test_saved_thoughts_are_kept_and_not_graded(scored, reply, passed, truncated):
    result = scored(reply)
    assert (result.metrics["pass_rate"].value, result.metrics["truncated_rate"].value) == (passed, truncated)
    assert "thoughts" in result.summary.corrections[0]
    assert reply.encode() in result.files["transcripts.jsonl"]
