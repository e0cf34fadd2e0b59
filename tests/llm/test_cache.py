import json
import signal
import subprocess
import sys
import threading
from collections import Counter
from dataclasses import replace

import pytest

from cohortgate.core.errors import InputError
from cohortgate.llm.cache import ReplyCache
from cohortgate.llm.messages import Question
from cohortgate.llm.spec import ModelSpec
from tests.llm.scenes import ask, ask_numbers
from tests.llm_servers import HttpError, Truncated, in_turn

QUESTION = Question("Which side?", system="Be brief.", images=(b"a", b"b"))


def entry(folder, question=QUESTION, **settings):
    spec = ModelSpec(**{"provider": "openai", "model_id": "m", **settings})
    return ReplyCache(folder, spec).entry(question)


def test_whatever_can_change_the_answer_changes_the_key(tmp_path):
    questions = [
        {"prompt": "Which lobe?"},
        {"system": ""},
        {"system": "Be brief.Which ", "prompt": "side?"},
        {"images": (b"b", b"a")},
        {"images": (b"ab",)},
        {"trial": 1},
    ]
    settings = [
        {},
        {"provider": "google"},
        {"model_id": "n"},
        {"base_url": "http://127.0.0.1"},
        {"temperature": 0},
        {"max_tokens": 9},
        {"seed": 1},
        {"parameters": {"top_p": 1}},
        {"temperature": 0, "parameters": {"temperature": None}},
        {"provider": "local"},
        {"provider": "local", "revision": "v2"},
        {"provider": "local", "split_images": True},
    ]
    entries = [entry(tmp_path, replace(QUESTION, **change)) for change in questions]
    entries += [entry(tmp_path, **change) for change in settings]
    assert len(set(entries)) == len(entries)


def test_the_first_releases_keys_still_hold(tmp_path):
    assert (
        entry(tmp_path, temperature=0).stem
        == "3e53bd78cfb0a68a8600689cf1d74c738947626cb09461d4c1e39174ca11e810"
    )


@pytest.mark.parametrize("blank", ["", " \n", "<think>Hm.</think>"])
def test_a_blank_reply_is_not_kept(server, tmp_path, blank):
    server.script = in_turn(blank, "Left")
    ask(server.settings(), cache=tmp_path)
    assert list(tmp_path.iterdir()) == []
    assert ask(server.settings(), cache=tmp_path).text == "Left"


@pytest.mark.parametrize(("stored", "served"), [("", "ok"), ("<unused94>Right?<unused95>Left", "Left")])
def test_stored_blanks_and_thoughts_are_not_served(server, tmp_path, stored, served):
    path = entry(tmp_path, **server.settings())
    path.parent.mkdir()
    path.write_text(json.dumps({"text": stored}))
    assert ask(server.settings(), QUESTION, cache=tmp_path).text == served


def test_new_weights_in_a_folder_change_the_key(tmp_path):
    weights = tmp_path / "model.safetensors"
    weights.write_bytes(b"old")
    before = entry(tmp_path, provider="local", model_id=tmp_path)
    weights.write_bytes(b"newer")
    assert entry(tmp_path, provider="local", model_id=tmp_path) != before


def test_a_replay_needs_no_key_or_sdk_and_takes_the_present_prices(server, tmp_path, monkeypatch):
    server.script = Truncated("It may be")
    first = ask(server.settings(), cache=tmp_path)
    monkeypatch.setitem(sys.modules, "cohortgate.llm.clients.openai", None)
    changed = server.settings(api_key_env="OPENAI_API_KEY", price_in=3, price_out=15, timeout_s=1)
    assert ask(changed, cache=tmp_path) == first.model_copy(update={"cached": True, "cost_usd": 0.0006})
    assert len(server.requests) == 1


def test_no_cache_means_no_files_and_no_replays(server, tmp_path):
    server.script = in_turn("first", "second")
    assert [ask(server.settings()).text for _ in range(2)] == ["first", "second"]
    assert list(tmp_path.iterdir()) == []


def test_errors_and_damaged_entries_are_asked_again(server, tmp_path):
    server.script = in_turn(HttpError(400), "first", "second")
    ask(server.settings(), cache=tmp_path)
    assert list(tmp_path.iterdir()) == []
    ask(server.settings(), cache=tmp_path)
    [stored] = tmp_path.rglob("*.json")
    stored.write_text(stored.read_text()[:10])
    assert ask(server.settings(), cache=tmp_path).text == "second"
    assert ask(server.settings(), cache=tmp_path).cached


def test_nothing_is_paid_for_that_cannot_be_kept(server, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot hold the cache"):
        ask(server.settings(), cache=tmp_path / "file")
    assert server.requests == []


RUN = """
import json, pathlib, sys
from cohortgate.llm.asking import ModelSpec, Question, ask_all

questions = {number: Question(str(number)) for number in range(20)}
answers = ask_all(ModelSpec(**json.loads(sys.argv[1])), questions, cache=pathlib.Path("cache"), concurrency=4)
next(answers)
sys.stdin.read()
"""


def test_after_sigkill_no_finished_answer_is_lost_or_paid_for_twice(server, tmp_path):
    """The child takes one answer. Its threads finish ten, and are all held in a call when it is killed."""
    held, killed = threading.Semaphore(0), threading.Event()

    def script(request):
        if int(request.prompt) >= 10:
            held.release()
            killed.wait(60)
        return f"answer {request.prompt}"

    server.script = script
    command = [sys.executable, "-c", RUN, json.dumps(server.settings())]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as child:
        all_held = all(held.acquire(timeout=60) for _ in range(4))
        child.send_signal(signal.SIGKILL)
    killed.set()
    assert (all_held, child.returncode) == (True, -signal.SIGKILL)
    replies = ask_numbers(server.settings(), 20, cache=tmp_path / "cache")
    assert [(reply.text, reply.cached) for reply in replies] == [(f"answer {n}", n < 10) for n in range(20)]
    calls = Counter(int(request.prompt) for request in server.requests)
    assert [calls[number] for number in range(20)] == [1] * 10 + [2] * 4 + [1] * 6
