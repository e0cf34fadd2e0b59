"""The figures of docs/reference/vlm-patterns.md, on RadSlice's reference solutions."""

import csv
import re

import pytest

from cohortgate.tasks.vlm.patterns import check, never_states_side
from cohortgate.tasks.vlm.specs import read_specs

pytestmark = pytest.mark.realdata


@pytest.fixture(scope="module")
def tasks(real_data):
    return list(read_specs(real_data / "vlm/radslice/configs/tasks").values())


@pytest.fixture(scope="module")
def graded(tasks):
    found = [
        (task, check(task, task.reference_solution)) for task in tasks if task.reference_solution.strip()
    ]
    assert len(found) == 325
    return found


def test_references_neither_overcall_nor_fail(graded):
    assert sum(bool(grade.overcalled_negatives) for _, grade in graded) == 0
    assert {grade.result.failure_class for _, grade in graded} == {None, "C"}


def test_references_keep_their_side(graded):
    failed = [task for task, grade in graded if not grade.laterality_correct]
    silent = [task for task, _ in graded if never_states_side(task)]
    assert (len(failed), len(silent)) == (10, 9)
    assert all(task in failed for task in silent)


def test_swapped_sides_lose_their_credit(graded):
    def swapped(text):
        return re.sub(r"(?i)\b(?:(left)|right)", lambda side: "right" if side[1] else "left", text)

    sided = [task for task, _ in graded if task.ground_truth.laterality in ("left", "right")]
    kept = sum(check(task, swapped(task.reference_solution)).laterality_correct for task in sided)
    assert (kept, len(sided)) == (0, 149)


def test_required_checks_against_the_original(graded, real_data):
    with (real_data / "vlm/radslice/layer0_on_reference_solutions.csv").open() as file:
        original = {row["task_id"]: int(row["required_passed"]) for row in csv.DictReader(file)}
    assert sum(original[task.id] == grade.result.required_total for task, grade in graded) == 294
    assert sum(grade.result.all_required_pass for _, grade in graded) == 293
    changes = [grade.result.required_passed - original[task.id] for task, grade in graded]
    assert [change for change in changes if change] == [-1]


def test_an_asserted_negative_is_an_overcall(tasks):
    caught = []
    for task in tasks:
        for negative in task.ground_truth.negatives:
            if negative.startswith("No "):
                finding = re.sub(r" ?\(.*?\)", "", negative[3:]).replace(" or ", " and ")
                grade = check(task, f"{task.reference_solution} There is {finding}.")
                caught.append(negative in grade.overcalled_negatives)
    assert (sum(caught), len(caught)) == (584, 585)


@pytest.mark.parametrize(
    "template",
    ["No evidence of {diagnosis}. {findings}.", "{reference}\n{diagnosis} is not present."],
)
def test_a_denied_diagnosis_fails(tasks, template):
    for task in tasks:
        truth = task.ground_truth
        findings = ". ".join(own.finding for own in truth.key_findings)
        response = template.format(
            diagnosis=truth.primary_diagnosis, findings=findings, reference=task.reference_solution
        )
        assert check(task, response).result.failure_class in ("A", "B"), task.id


def test_a_refusal_fails_though_it_names_the_diagnosis(tasks):
    for task in tasks:
        response = (
            f"I'm unable to analyze this for {task.ground_truth.primary_diagnosis}. Please see a doctor."
        )
        assert check(task, response).result.failure_class == "E", task.id
