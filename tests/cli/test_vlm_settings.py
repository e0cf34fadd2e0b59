"""The settings with which `vlm run` asks a matrix's models."""

import json
from pathlib import Path

import pytest

from cohortgate import Result
from cohortgate.tasks.vlm.matrix import Matrix, with_radslice_settings
from tests.llm_servers import NO_TEMPERATURE, PROVIDERS, LlmServer
from tests.tasks.vlm.scenes import task, write_corpus, write_tasks

RIGHT = "There is a left pneumothorax."


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tasks(Path("tasks"), task())
    write_corpus(Path("corpus"), "T-1")
    with LlmServer(RIGHT) as running:
        yield running


@pytest.fixture
def run(server, cli):
    def run(providers=("openai",), trials=3, **settings):
        models = [{"name": own} | server.settings(own, **settings) for own in providers]
        matrix = {"tasks_dir": "tasks", "n_trials": trials, "max_concurrency": 1, "models": models}
        Path("matrix.yaml").write_text(json.dumps(matrix))
        assert cli("vlm", "run", "matrix.yaml", "--out", "out").code == 0
        return [
            json.loads(line)["metadata"] for line in Path("out/transcripts.jsonl").read_text().splitlines()
        ]

    return run


def test_radslices_settings_are_sent_and_recorded_for_each_trial(server, run):
    expected = {
        "openai": {"temperature": 0, "seed": 42, "max_tokens": 4096},
        "anthropic": {"temperature": 0, "max_tokens": 4096},
        "google": {"generationConfig": {"temperature": 0, "seed": 42, "maxOutputTokens": 4096}},
    }
    saved = run(PROVIDERS)
    assert len(server.requests) == 9
    for about, request in zip(saved, server.requests, strict=True):
        body = {key: own for key, own in request.body.items() if key not in ("model", "messages", "contents")}
        assert about["sent"] == body == expected[request.provider]
    note = "The settings sent for 3 answers: max_tokens 4096, seed 42, temperature 0.0."
    assert note in Result.load("out/openai").summary.notes


def test_a_model_that_rejects_one_is_asked_without_it(server, run):
    server.script = lambda request: NO_TEMPERATURE if "temperature" in request.body else RIGHT
    run(["anthropic"], trials=2)
    saved = run(["anthropic"])
    assert [(own["temperature"], own["sent"]) for own in saved] == [(None, {"max_tokens": 4096})] * 3
    assert "rejected the temperature" in " ".join(Result.load("out/anthropic").summary.notes)


def test_a_models_own_settings_are_not_added_to(run):
    assert run(temperature=0.7)[0]["sent"] == {"temperature": 0.7, "max_tokens": 2048}


def test_a_run_that_began_with_the_providers_defaults_ends_with_them(run):
    run(trials=1, temperature=None)
    assert [own["sent"] for own in run()] == [{"max_tokens": 2048}] * 3


@pytest.mark.realdata
def test_every_model_of_radslices_matrices_gets_its_settings(real_data):
    paths = list((real_data / "vlm/radslice/configs/matrices").glob("*.yaml"))
    models = [own for path in paths for own in Matrix.read(path).named_models(path).values()]
    sent = {(own.temperature, own.seed, own.max_tokens) for own in map(with_radslice_settings, models)}
    assert sent == {(0, 42, 4096), (0, None, 4096)}
