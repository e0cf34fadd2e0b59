"""Any setting can be sent, and one that the server rejects stops the run. The errors are as reported."""

import pytest

from cohortgate.core.errors import InputError
from cohortgate.llm.messages import ProviderError
from cohortgate.llm.spec import ModelSpec
from cohortgate.models.agent.episode import Episode
from cohortgate.models.agent.loop import llm_agent
from tests.llm.scenes import ask, ask_numbers
from tests.llm_servers import NO_TEMPERATURE, NO_TOOLS_WHILE_REASONING, HttpError, Raw, in_turn

TOO_LONG = HttpError(400, "'max_tokens' is too large: 4096. This model's maximum context length is 4096")


def test_parameters_are_merged_into_the_body_and_null_removes(server, provider):
    given = {"temperature": None, "thinking": {"budget": 5}}
    given = {"generation_config": given} if provider == "google" else given
    ask(server.settings(provider, temperature=0, max_tokens=77, parameters=given))
    body = server.requests[0].body
    if provider == "google":
        assert body["generationConfig"] == {"maxOutputTokens": 77, "thinking": {"budget": 5}}
    else:
        assert (body["max_tokens"], body["thinking"], "temperature" in body) == (77, {"budget": 5}, False)


@pytest.mark.parametrize("name", ["messages", "stream", "system_instruction"])
def test_parameters_cannot_replace_the_question(name):
    with pytest.raises(InputError, match=f"{name} is part of the question"):
        ModelSpec.parse({"provider": "openai", "model_id": "m", "parameters": {name: 1}}, source="test")


@pytest.mark.parametrize(
    ("provider", "settings", "failure", "words"),
    [
        ("anthropic", {"temperature": 0}, NO_TEMPERATURE, "`temperature: null`"),
        ("openai", {}, NO_TOOLS_WHILE_REASONING, "parameters: {reasoning_effort: none}"),
        ("anthropic", {}, HttpError(400, "max_tokens: 2048 > 1024, the most allowed"), "Change max_tokens"),
        ("openai", {"seed": 1}, HttpError(400, "Bad value", fields={"param": "seed"}), "Change seed"),
        (
            "google",
            {"parameters": {"generationConfig": {"thinkingConfig": {"thinkingLevel": "x"}}}},
            HttpError(400, "Invalid value at 'generation_config.thinking_config.thinking_level'"),
            "Change parameters.generationConfig.thinkingConfig.thinkingLevel",
        ),
        ("google", {}, Raw({"candidates": [{"finishReason": "PUP_LIMITED_DISABLED"}]}), "this account"),
        ("google", {}, HttpError(400, "User location is not supported for the API use."), "this account"),
        ("openai", {}, HttpError(400, "gemma3:4b does not support tools"), "Give a model_id"),
    ],
)
def test_an_error_that_will_hit_every_call_stops_the_run(server, provider, settings, failure, words):
    server.script = failure
    with pytest.raises(InputError, match=words):
        ask_numbers(server.settings(provider, **settings), 20)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "failure",
    [
        TOO_LONG,
        HttpError(400, "Invalid prompt: repetitive patterns", fields={"code": "invalid_prompt"}),
        HttpError(400, "max_tokens must be at least 1, got -312."),
        HttpError(400, "With this max_tokens, the prompt is too long"),
        HttpError(400, "This model does not support images larger than 20MB"),
    ],
)
def test_a_fault_of_one_question_stops_nothing(server, failure):
    server.script = in_turn(failure, "ok")
    first, second = ask_numbers(server.settings(), 2)
    assert (type(first), second.text) == (ProviderError, "ok")


def test_the_agents_loop_stops_and_the_named_setting_mends_it(server):
    server.script = lambda request: "ok" if "reasoning_effort" in request.body else NO_TOOLS_WHILE_REASONING
    with pytest.raises(InputError, match="reasoning_effort: none"):
        llm_agent(ModelSpec(**server.settings()), cache=None)(Episode("Which side?", {}))
    mended = ModelSpec(**server.settings(parameters={"reasoning_effort": "none"}))
    assert llm_agent(mended, cache=None)(Episode("Which side?", {})) == "ok"


def test_an_optional_setting_is_dropped_once_and_the_replay_says_so(server, provider, tmp_path):
    server.script = lambda request: NO_TEMPERATURE if "temperature" in str(request.body) else "ok"
    settings = server.settings(provider, temperature=0, if_accepted="temperature")
    for _ in range(2):
        assert [own.rejected for own in ask_numbers(settings, 3, cache=tmp_path)] == [("temperature",)] * 3
    assert len(server.requests) == 4


def test_an_optional_limit_gives_way_only_where_it_does_not_fit(server):
    server.script = in_turn(TOO_LONG, "ok")
    ask_numbers(server.settings(max_tokens=4096, if_accepted="max_tokens"), 2)
    assert [request.body["max_tokens"] for request in server.requests] == [4096, 2048, 4096]


@pytest.mark.parametrize(
    "given",
    [{"api_key": "s3cret"}, {"extra_headers": {"x": "s3cret"}}, {"servers": [{"Authorization": "s3cret"}]}],
)
def test_a_key_among_the_parameters_is_refused_and_not_shown(given):
    with pytest.raises(InputError, match="api_key_env") as refusal:
        ModelSpec.parse({"provider": "openai", "model_id": "m", "parameters": given}, source="test")
    assert "s3cret" not in str(refusal.value)


def test_settings_that_only_sound_like_keys_are_taken():
    given = {"prompt_cache_key": "a", "max_tokens": 5, "eos_token": "x", "pad_token": "y"}
    assert ModelSpec(provider="openai", model_id="m", parameters=given).parameters == given
