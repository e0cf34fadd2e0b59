import json
from collections import Counter

import pytest

from cohortgate.tasks.vlm.patterns import check
from cohortgate.tasks.vlm.specs import read_specs
from tests.llm_servers import HttpError, LlmServer, in_turn

pytestmark = pytest.mark.slow


@pytest.fixture
def questions(project, cli):
    assert cli("stage", "questions", "data/vlm").code == 0
    project.set_run(
        task="vlm", dataset="dicom-questions", model="lookalike", eval={}, baseline="blind", rules="default"
    )
    return read_specs(project.root / "data/vlm/tasks")


def transcripts(project, role="candidate"):
    (path,) = project.root.glob(f"outputs/ours/*/results/{role}/transcripts.jsonl")
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_only_the_one_right_choice_passes(questions):
    for spec in questions.values():
        choices = spec.question.partition(": ")[2].partition("?")[0].replace(" or ", ", ").split(", ")
        passing = [own for own in [*choices, spec.question] if check(spec, own).result.all_required_pass]
        assert passing == [spec.ground_truth.primary_diagnosis]


def test_the_blind_baseline_scores_the_commonest_answers(project, questions, cli):
    assert cli("run", "ours", "model=blind", "baseline=none").code == 0
    answers = Counter((spec.condition_id, spec.reference_solution) for spec in questions.values())
    best = [max(n for (own, _), n in answers.items() if own == topic) for topic in ("modality", "body-part")]
    (run,) = project.logged()
    assert run.data.metrics["pass_rate"] == pytest.approx(sum(best) / len(questions))
    logged = {
        file.path.rpartition("/")[2] for file in project.mlflow.list_artifacts(run.info.run_id, "bundle")
    }
    assert {"transcripts.jsonl", "grades.jsonl"} <= logged


def test_a_provider_fault_stops_the_run_and_it_resumes(project, questions, cli):
    with LlmServer(in_turn(HttpError(503), "CT")) as server:
        settings = server.settings(max_retries=0, cache=False, concurrency=1)
        project.write("conf/model/hosted.yaml", {"_target_": "cohortgate.models.vlm.predict", **settings})
        assert [cli("run", "ours", "model=hosted").code for _ in range(2)] == [3, 0]
    assert len(server.requests) == len(questions) + 1
    assert {line["response"] for line in transcripts(project)} == {"CT"}


def test_smolvlm_answers_the_questions(project, questions, cli, smolvlm):
    asked = {spec.reference_solution: name for name, spec in questions.items() if name.startswith("modality")}
    heading, *rows = (project.root / "data/vlm/cohort.csv").read_text().splitlines()
    kept = [row for row in rows if row.partition(",")[0] in asked.values()]
    project.write("data/vlm/cohort.csv", "\n".join([heading, *kept]))
    done = cli("run", "ours", "model=smolvlm")
    assert done.code == 0, done.err
    lines = transcripts(project)
    assert [line["task_id"] for line in lines] == sorted(asked.values())
    assert all(line["metadata"]["completion_tokens"] for line in lines)
    assert len({line["response"] for line in lines}) > 1
    assert "smolvlm against blind" in done.out
