import pytest

from cohortgate.core.errors import InputError
from cohortgate.llm.spec import ModelSpec

ELSEWHERE = {"provider": "openai", "base_url": "http://127.0.0.1/v1"}


@pytest.mark.parametrize(
    ("settings", "maker"),
    [
        ({"provider": "google", "model_id": "anything"}, "google"),
        ({"provider": "openai", "model_id": "gpt-5", "vendor": "Acme"}, "acme"),
        ({**ELSEWHERE, "model_id": "gpt-oss:20b"}, "openai"),
        ({**ELSEWHERE, "model_id": "us.anthropic.claude-opus-4"}, "anthropic"),
        ({**ELSEWHERE, "model_id": "models/gemini-2.5-pro"}, "google"),
        ({**ELSEWHERE, "model_id": "llama3.2-vision:11b"}, "meta"),
        ({**ELSEWHERE, "model_id": "unsloth/medgemma-4b-it"}, "google"),
        ({**ELSEWHERE, "model_id": "deepseek-r1-distill-llama-70b"}, "deepseek"),
        ({**ELSEWHERE, "model_id": "Acme/reader-GPTQ"}, "acme"),
        ({**ELSEWHERE, "model_id": "dolphin"}, None),
        ({"provider": "local", "model_id": "HuggingFaceTB/SmolVLM-256M-Instruct"}, "huggingface"),
        ({"provider": "local", "model_id": "./ours"}, None),
    ],
)
def test_the_maker(settings, maker):
    assert ModelSpec(**settings).maker == maker


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"model_id": "chatgpt-4o-latest"}, "allow_floating"),
        ({"model_id": "llava:latest"}, "allow_floating"),
        ({"price_in": 1}, "both or neither"),
        ({"max_tokens": 0}, "max_tokens"),
        ({"max_retries": True}, "max_retries"),
        ({"base_url": "127.0.0.1:8000"}, "http://"),
        ({"base_url": "http://me:secret@127.0.0.1"}, "a password"),
        ({"base_url": "http://127.0.0.1?key=secret"}, "a password"),
        ({"api_key_env": "gsk_secret"}, "never the key"),
        ({"api_key": "secret"}, "api_key_env"),
        ({"revision": "main"}, "no meaning"),
        ({**ELSEWHERE, "provider": "local"}, "no meaning"),
    ],
)
def test_bad_settings_are_refused_without_showing_a_key(settings, words):
    with pytest.raises(InputError, match=words) as caught:
        ModelSpec.parse({"provider": "openai", "model_id": "m", **settings}, source="model")
    assert "secret" not in str(caught.value)


def test_a_floating_alias_is_taken_from_a_user_who_insists():
    spec = ModelSpec(provider="openai", model_id="chatgpt-4o-latest", allow_floating=True)
    assert ModelSpec(**spec.model_dump()) == spec


def test_cost_needs_prices_and_counts():
    priced = ModelSpec(provider="openai", model_id="m", price_in=2, price_out=10)
    assert priced.cost_usd(500_000, 100_000) == 2
    assert priced.cost_usd(None, 1) is None
    assert ModelSpec(provider="openai", model_id="m").cost_usd(1, 1) is None
    assert ModelSpec(provider="openai", model_id="m", price_in=0, price_out=0).cost_usd(1, 1) == 0
