import json

import pytest

from cohortgate.llm.messages import ProviderError, Question
from cohortgate.llm.parameters import token_limit_name
from cohortgate.llm.spec import ModelSpec
from tests.llm.scenes import ask
from tests.llm_servers import HttpError, Raw, Refused, Truncated


def completion(message, reason="stop", **more):
    return Raw({"choices": [{"message": message, "finish_reason": reason}], **more})


def test_a_question_arrives_whole_and_its_reply_is_measured(server, provider):
    server.script = "Left, 3 cm²"
    question = Question("Which side?", system="Be brief.", images=(bytes(range(256)), b"second"))
    reply = ask(server.settings(provider, price_in=3, price_out=15), question)
    [request] = server.requests
    assert (request.provider, request.model) == (provider, "scripted")
    assert Question(request.prompt, request.system, request.images) == question
    assert reply.model_dump(exclude={"latency_ms"}) == {
        "text": "Left, 3 cm²",
        "truncated": False,
        "refused": False,
        "model_version": "scripted-001",
        "prompt_tokens": 100,
        "completion_tokens": 20,
        "cost_usd": 0.0006,
        "cached": False,
    }


def test_only_the_given_settings_are_sent(server, provider):
    ask(server.settings(provider))
    ask(server.settings(provider, temperature=0, max_tokens=77))
    plain, tuned = (request.body for request in server.requests)
    assert "temperature" not in json.dumps(plain)
    assert "system" not in json.dumps(plain)
    if provider == "google":
        assert tuned["generationConfig"] == {"temperature": 0, "maxOutputTokens": 77}
    else:
        assert (tuned["temperature"], tuned["max_tokens"]) == (0, 77)


def test_the_token_limit_has_the_name_that_the_server_reads(server):
    assert token_limit_name(ModelSpec(provider="openai", model_id="m")) == "max_completion_tokens"
    ask(server.settings(model_id="gpt-oss:20b"))
    ask(server.settings(model_id="gpt-5"))
    ask(server.settings(token_limit_name="max_completion_tokens"))
    names = [name for request in server.requests for name in request.body if name.startswith("max_")]
    assert names == ["max_tokens", "max_completion_tokens", "max_completion_tokens"]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (Truncated("It may be"), ("It may be", True, False)),
        (Truncated(""), ("", True, False)),
        (Refused(), ("", False, True)),
        ("", ("", False, False)),
    ],
)
def test_cut_blocked_and_empty_replies_are_answers(server, provider, script, expected):
    server.script = script
    reply = ask(server.settings(provider))
    assert (reply.text, reply.truncated, reply.refused) == expected
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("provider", "script", "text"),
    [
        ("openai", completion({"content": None, "refusal": "I can't."}), "I can't."),
        ("openai", HttpError(400, fields={"code": "content_policy_violation"}), ""),
        ("openai", HttpError(400, "Invalid prompt, for safety", fields={"code": "invalid_prompt"}), ""),
        ("anthropic", HttpError(400, "Output blocked by content filtering policy"), ""),
        ("google", Raw({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}), ""),
    ],
)
def test_each_providers_other_ways_to_refuse(server, provider, script, text):
    server.script = script
    reply = ask(server.settings(provider))
    assert (reply.text, reply.refused) == (text, True)


def test_an_error_for_the_output_limit_is_a_truncated_answer(server):
    server.script = HttpError(400, "Could not finish: max_tokens or model output limit was reached.")
    assert ask(server.settings()).truncated


def test_content_may_be_a_list_of_chunks(server):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Right?"}]}
    server.script = completion({"content": [thought, *({"type": "text", "text": own} for own in "Le")]})
    assert (ask(server.settings()).text, len(server.requests)) == ("Le", 1)


REASONED = {
    "openai": completion(
        {"content": "<think>Right?\nNo.</think>\n\nLeft"},
        usage={"prompt_tokens": 10, "completion_tokens": 1, "total_tokens": 61},
    ),
    "anthropic": Raw(
        {
            "content": [{"type": "thinking", "thinking": "Right?"}, {"type": "text", "text": "Left"}],
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 4, "cache_read_input_tokens": 6, "output_tokens": 51},
        }
    ),
    "google": Raw(
        {
            "candidates": [
                {
                    "content": {"parts": [{"text": "Right?", "thought": True}, {"text": "Left"}]},
                    "finishReason": "STOP",
                }
            ],
            "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 1, "thoughtsTokenCount": 50},
        }
    ),
}


def test_reasoning_is_counted_but_is_not_the_answer(server, provider):
    server.script = REASONED[provider]
    reply = ask(server.settings(provider))
    assert (reply.text, reply.prompt_tokens, reply.completion_tokens) == ("Left", 10, 51)


@pytest.mark.parametrize(
    ("script", "text"), [(Truncated("<think>It could be right"), ""), ("Right?</think> Left", "Left")]
)
def test_half_marked_reasoning_is_no_answer(server, script, text):
    server.script = script
    assert ask(server.settings()).text == text


def test_a_server_that_counts_no_tokens_has_no_cost(server):
    server.script = completion({"content": "Left"})
    reply = ask(server.settings(price_in=1, price_out=1))
    assert (reply.prompt_tokens, reply.cost_usd, reply.model_version) == (None, None, None)


@pytest.mark.parametrize("body", [None, "<html>Sign in</html>", {}, {"error": {"message": "upstream"}}])
def test_a_garbled_reply_is_an_error_and_not_an_empty_answer(server, provider, body):
    server.script = Raw(body)
    assert type(ask(server.settings(provider, max_retries=1))) is ProviderError
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("provider", "script"),
    [
        ("openai", completion({"content": "It is"}, "abort")),
        ("anthropic", Raw({"content": [], "stop_reason": "pause_turn", "usage": {}})),
        ("google", Raw({"candidates": [{"finishReason": "OTHER"}]})),
    ],
)
def test_a_reply_that_the_server_broke_off_is_an_error(server, provider, script):
    server.script = script
    assert "finish reason" in str(ask(server.settings(provider, max_retries=0)))


def test_half_a_surrogate_pair_can_be_stored(server, tmp_path):
    server.script = "Left \ud83d"
    assert ask(server.settings(), cache=tmp_path).text == "Left \ufffd"
