"""`vlm run` and `vlm grade`, against servers on loopback."""

import json
import subprocess
import threading
from pathlib import Path

import pytest
from filelock import FileLock
from PIL import Image

from cohortgate import Result
from tests.llm_servers import HttpError, LlmServer, Truncated, in_turn
from tests.tasks.vlm.scenes import task, verdict, write_corpus, write_lines, write_tasks

RIGHT = "There is a left pneumothorax."
RUN = ("vlm", "run", "matrix.yaml", "--out", "out")
IDS = ("T-1", "T-2")


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tasks(Path("tasks"), *map(task, IDS))
    write_corpus(Path("corpus"), *IDS)
    with LlmServer(RIGHT) as running:
        write_matrix(running)
        yield running


def write_matrix(server, providers=("openai",), **settings):
    models = [{"name": own} | server.settings(own, max_retries=0, **settings) for own in providers]
    Path("matrix.yaml").write_text(json.dumps({"tasks_dir": "tasks", "max_concurrency": 1, "models": models}))


def write_judge(server, **settings):
    Path("judge.yaml").write_text(json.dumps(server.settings(model_id="judge", **settings)))
    return "--judge", "judge.yaml"


def lines(name):
    return [json.loads(line) for line in Path("out", name).read_text().splitlines()]


def test_three_providers_are_asked_judged_and_gated(server, cli):
    server.script = lambda request: verdict() if request.model == "judge" else RIGHT
    write_matrix(server, ("openai", "anthropic", "google"), price_in=1, price_out=2)
    done = cli(*RUN, *write_judge(server))
    assert (done.code, done.out.count("(version judge-001"), done.out.count("at $")) == (0, 3, 3)
    asked = [request for request in server.requests if request.model != "judge"]
    assert [len(request.images) for request in asked] == [1] * 18
    assert not any("neumothorax" in request.prompt for request in asked)
    assert [grade["passed"] for grade in lines("grades.jsonl")] == [True] * 18
    assert {line["metadata"]["model_version"] for line in lines("transcripts.jsonl")} == {"scripted-001"}
    assert cli("compare", "out/openai", "out/google").code == 3
    assert cli("vlm", "analyze", "out", "--tasks", "tasks").code == 0
    assert "which these would replace" in cli(*RUN).err


def test_a_quota_wall_stops_the_run_and_it_resumes(server, cli):
    server.script = in_turn(RIGHT, Truncated(RIGHT), HttpError(429, fields={"code": "insufficient_quota"}))
    done = cli(*RUN, "--no-cache")
    assert (done.code, len(server.requests), "4 of 6 trials went unscored" in done.out) == (3, 3, True)
    server.script = RIGHT
    assert (cli(*RUN, "--no-cache").code, len(server.requests)) == (0, 7)
    assert Result.load("out/openai").metrics["pass_rate"].value == pytest.approx(5 / 6)


@pytest.mark.slow
def test_after_a_kill_no_answer_is_lost_or_paid_for_twice(server, cli):
    reached, killed = threading.Event(), threading.Event()

    def script(request):
        if len(server.requests) == 4:
            reached.set()
            killed.wait(60)
        return RIGHT

    server.script = script
    with subprocess.Popen(["cohortgate", *RUN]) as process:
        assert reached.wait(120)
        process.kill()
    killed.set()
    with Path("out/transcripts.jsonl").open("a") as file:
        file.write('{"task_id": "T-')
    assert (cli(*RUN).code, len(lines("transcripts.jsonl")), len(server.requests)) == (0, 6, 4 + 3)


def test_the_cache_serves_another_folder_until_an_image_changes(server, cli):
    assert (cli(*RUN).code, cli(*RUN[:-1], "copy").code, len(server.requests)) == (0, 0, 6)
    Image.new("L", (8, 8), 99).save("corpus/images/T-1.png")
    assert "prompts or images, for T-1" in cli(*RUN).err
    assert (
        "image changed for T-1"
        in cli("vlm", "grade", "out", "--tasks", "tasks", "--out", "x", "corpus=corpus").err
    )
    assert (cli(*RUN[:-1], "new").code, len(server.requests)) == (0, 9)


def test_faults_are_found_before_anything_is_paid_for(server, cli):
    write_matrix(server, vendor="acme")
    assert "same_vendor=true" in cli(*RUN, *write_judge(server, vendor="acme")).err
    assert "NO_SUCH_KEY" in cli(*RUN, *write_judge(server, api_key_env="NO_SUCH_KEY")).err
    Path("out").mkdir(exist_ok=True)
    with FileLock("out/.transcripts.jsonl.lock"):
        assert "Another run" in cli(*RUN).err
    Path("corpus/images/T-2.png").write_bytes(b"no image")
    assert "T-2.png" in cli(*RUN).err
    for name in IDS:
        Path(f"corpus/images/{name}.png").unlink()
    assert "2 tasks cannot be asked" in cli(*RUN).err
    assert server.requests == []


def test_saved_transcripts_are_graded_again_by_the_judge_that_is_named(server, cli):
    assert "Pattern-only" in cli(*RUN).out
    server.script = verdict(0, failure_class="B")
    assert cli("vlm", "grade", "out", "--tasks", "tasks", "--out", "out", *write_judge(server)).code == 0
    assert {(grade["failure_class"], grade["detection_layer"]) for grade in lines("grades.jsonl")} == {
        ("B", 2)
    }


def test_the_audit_names_the_references_that_fail_or_are_absent(server, cli):
    audit = ("vlm", "grade", "--solvability", "--tasks", "tasks", "--out", "out")
    assert cli(*audit).code == 0
    write_tasks(Path("tasks"), task("T-2", reference_solution="Clear."), task("T-3", reference_solution=""))
    done = cli(*audit)
    assert (done.code, "1 of 2" in done.out, "No reference solution: T-3" in done.out) == (1, True, True)


def test_verdicts_are_kept_counted_and_not_paid_for_twice(server, cli):
    assert cli(*RUN).code == 0
    judge = write_judge(server, price_in=1, price_out=1)
    server.script = lambda request: "???" if "Second" in request.prompt else verdict(reasoning=["Sound."])
    write_tasks(Path("tasks"), task("T-2", name="Second"))
    assert [cli(*RUN, *judge).code, cli(*RUN, *judge).code, len(server.requests)] == [3, 3, 6 + 3]
    server.script = verdict()
    done = cli(*RUN, *judge, "--no-cache")
    assert (done.code, cli(*RUN, *judge).code, len(server.requests)) == (0, 0, 6 + 4)
    assert "The verdicts, cached or not, took" in done.out
    assert "which these would replace" in cli(*RUN, *write_judge(server, temperature=1)).err


def test_a_folder_of_another_length_or_window_is_not_scored_quietly(server, cli):
    assert cli(*RUN).code == 0
    score = ("score", "vlm", "tasks", "out", "--out", "scored")
    matrix = json.loads(Path("matrix.yaml").read_text())
    Path("matrix.yaml").write_text(json.dumps(matrix | {"n_trials": 1}))
    assert "more than 1 trial" in cli(*RUN).err
    write_lines(Path("out/grades.jsonl"), lines("grades.jsonl")[1:])
    assert "1 answer that grades.jsonl lacks" in cli(*score).err
    write_tasks(Path("tasks"), task("T-1", window_preset="ct_bone"))
    assert "window preset changed for T-1" in cli("vlm", "grade", "out", "--tasks", "tasks", "--out", "x").err


@pytest.mark.parametrize("name", ["solvability.jsonl", "grades.jsonl", "transcripts.jsonl"])
def test_a_users_file_is_refused_before_anything_is_paid_for(server, cli, name):
    Path("out").mkdir()
    mine = "My notes" if "transcripts" in name else '{"type": "header", "mine": 1}'
    Path("out", name).write_text(mine)
    audit = ("vlm", "grade", "--solvability", "--tasks", "tasks", "--out", "out")
    assert "did not write" in cli(*(audit if "solvability" in name else RUN)).err
    assert (Path("out", name).read_text(), server.requests) == (mine, [])
