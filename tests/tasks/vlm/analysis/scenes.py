"""Builders of runs."""

from tests.tasks.vlm.scenes import grade, write_lines

TASKS = [f"CT-{number:02}" for number in range(24)]


def trials(outcomes, model="m", **fields):
    """The grades of `{"CT-00": "110"}`, where u is unscored and t truncated. Both claim to pass."""
    statuses = {"u": "unscored", "t": "truncated"}
    return [
        grade(task, mark != "0", trial, model, status=statuses.get(mark, "graded"), **fields)
        for task, marks in outcomes.items()
        for trial, mark in enumerate(marks)
    ]


def judged(judge="j", label=None, **verdict):
    return {"detection_layer": 2, "judge_result": {"judge_model": judge, "failure_class": label} | verdict}


def run(folder, *groups):
    return write_lines(folder / "grades.jsonl", [line for lines in groups for line in lines]).parent
