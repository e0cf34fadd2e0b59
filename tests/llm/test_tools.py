import hashlib
import json
from dataclasses import replace

import pytest

from cohortgate.core.errors import InputError
from cohortgate.llm import asking
from cohortgate.llm.cache import ReplyCache
from cohortgate.llm.messages import ProviderError, Question, Reply
from cohortgate.llm.spec import ModelSpec
from cohortgate.llm.tools import Offer, Round, Turn, Use
from tests.llm.scenes import ask
from tests.llm_servers import HttpError, Raw, ToolCalls, in_turn

SCHEMA = {"type": "object", "properties": {"case_id": {"type": "string"}}, "additionalProperties": False}
LOOK = Offer("look", "Look at a case.", SCHEMA)
QUESTION = Question("Which side?", tools=(LOOK,))


def after(reply, *results):
    return replace(QUESTION, rounds=(Round(turn=reply.turn, results=results),))


def test_calls_and_results_make_the_round_trip_even_from_the_cache(server, provider, tmp_path):
    calls = [("look", {"case_id": "é", "not_given": None}), ("look", {})]
    results = ({"ok": True, "left_side": "≥ 1.5", "none": None}, {"ok": False, "error": "No."})
    server.script = in_turn(ToolCalls(*calls), "Left.")
    fresh, cached = (ask(server.settings(provider), QUESTION, cache=tmp_path) for _ in range(2))
    assert [(use.name, use.arguments) for use in fresh.turn.uses] == calls
    assert cached.cached
    assert cached.turn == fresh.turn
    answer = ask(server.settings(provider), after(cached, *results))
    assert (answer.text, answer.turn) == ("Left.", None)
    assert server.requests[-1].results == results
    assert server.requests[-1].tools == {"look": SCHEMA}
    if provider == "anthropic":
        blocks = server.requests[-1].body["messages"][-1]["content"]
        assert [block["is_error"] for block in blocks] == [False, True]
        assert "≥" in blocks[0]["content"]


@pytest.mark.parametrize(
    "thoughts",
    [
        {"reasoning": "Which tool?"},
        {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Which tool?"}]}]},
        {"content": "<think>Which tool?"},
    ],
)
def test_reasoning_goes_back_with_its_call(server, thoughts):
    message = {**thoughts, "tool_calls": [{"id": "1", "function": {"name": "look", "arguments": "{}"}}]}
    server.script = in_turn(Raw({"choices": [{"message": message, "finish_reason": "tool_calls"}]}), "Left")
    reply = ask(server.settings(), QUESTION)
    ask(server.settings(), after(reply, {"ok": True}))
    assert not reply.truncated
    assert server.requests[-1].body["messages"][1].items() >= thoughts.items()


def test_the_server_refuses_a_turn_that_lost_its_signature(server):
    server.script = ToolCalls(("look", {}))
    reply = ask(server.settings("google"), QUESTION)
    del reply.turn.message["parts"][0]["thought_signature"]
    assert "bad history" in str(ask(server.settings("google"), after(reply, {"ok": True})))


def test_a_question_without_tools_says_nothing_of_them(server, provider):
    assert "turn" not in ask(server.settings(provider)).model_dump()
    assert "tools" not in server.requests[0].body


def test_a_question_without_tools_keeps_its_cache_key(tmp_path):
    model = {
        "provider": "openai",
        "model_id": "m",
        "max_tokens": 2048,
        "device": "cpu",
        "split_images": False,
    }
    stored = json.dumps([[1, model, None], "", "Which side?", [], 0], sort_keys=True)
    entry = ReplyCache(tmp_path, ModelSpec(**model)).entry(Question("Which side?"))
    assert entry.stem == hashlib.sha256(stored.encode()).hexdigest()


def test_tools_calls_and_results_are_part_of_the_key(tmp_path):
    first, second = (Reply(text="", turn=Turn(uses=[Use(id="1", name="look", arguments=n)])) for n in (1, 2))
    offers = [(), (LOOK,), (replace(LOOK, description="See."),), (replace(LOOK, schema={}),)]
    questions = [replace(QUESTION, tools=tools) for tools in offers]
    questions += [after(first, {"ok": True}), after(first, {"ok": False}), after(second, {"ok": True})]
    cache = ReplyCache(tmp_path, ModelSpec(provider="openai", model_id="m"))
    assert len(set(map(cache.entry, questions))) == len(questions)


def test_a_loose_compatible_server_is_understood_and_gets_its_own_fields_back(server):
    extra = {"google": {"thought_signature": "signed"}}
    calls = [
        {"function": {"name": "look", "arguments": {"case_id": "a"}}, "extra_content": extra},
        {"id": "", "type": "function", "function": {"name": "look", "arguments": ""}},
    ]
    message = {"role": "assistant", "tool_calls": calls, "reasoning_content": "Hm.", "annotations": []}
    server.script = in_turn(Raw({"choices": [{"message": message, "finish_reason": None}]}), "Left.")
    reply = ask(server.settings(), QUESTION)
    assert [use.arguments for use in reply.turn.uses] == [{"case_id": "a"}, {}]
    assert len({use.id for use in reply.turn.uses}) == 2
    assert ask(server.settings(), after(reply, {"ok": True}, {"ok": True})).text == "Left."
    sent = server.requests[-1].body["messages"][1]
    assert sent.keys() == {"role", "tool_calls", "reasoning_content"}
    assert sent["tool_calls"][0]["extra_content"] == extra


def test_a_key_or_half_a_character_in_a_call_is_not_stored(server, provider, tmp_path, monkeypatch):
    key = "made-up-key-0123456789"
    monkeypatch.setenv("OUR_KEY", key)
    server.script = ToolCalls(("look", {"case_id": f"{key} \ud83d"}))
    reply = ask(server.settings(provider, api_key_env="OUR_KEY"), QUESTION, cache=tmp_path)
    assert reply.turn.uses[0].arguments == {"case_id": "[key] \ufffd"}
    [entry] = tmp_path.rglob("*.json")
    assert key not in entry.read_text()


def test_a_rejected_call_is_an_error_where_no_tool_was_offered(server):
    server.script = HttpError(400, fields={"code": "tool_use_failed"})
    assert isinstance(ask(server.settings()), ProviderError)
    assert len(server.requests) == 1


def test_a_conversation_has_one_client(server, monkeypatch):
    clients, connect = [], asking.connect
    monkeypatch.setattr(asking, "connect", lambda *given: clients.append(connect(*given)) or clients[-1])
    with asking.conversation(ModelSpec(**server.settings()), cache=None) as say:
        assert [say(Question(prompt)).text for prompt in "ab"] == ["ok", "ok"]
    assert len(clients) == 1


def test_a_local_model_refuses_tools_before_it_is_loaded():
    with pytest.raises(InputError, match="provider local cannot call tools"):
        ask({"provider": "local", "model_id": "."}, QUESTION)
