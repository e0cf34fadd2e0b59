import io
import json
import re
import shutil
from dataclasses import replace

import pytest
from PIL import Image

from cohortgate.core.errors import InputError
from cohortgate.llm.asking import ask_all
from cohortgate.llm.messages import ProviderError, Question
from cohortgate.llm.spec import ModelSpec
from tests.llm.scenes import ask, ask_numbers

pytestmark = pytest.mark.slow


def png(colour):
    file = io.BytesIO()
    Image.new("RGB", (64, 64), colour).save(file, "PNG")
    return file.getvalue()


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A text model with random weights and no token that ends a reply."""
    import tokenizers
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("tiny")
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({str(n): n for n in range(50)}, unk_token="0"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    template = "{% for turn in messages %}{{ turn.content }} {% endfor %}"
    transformers.PreTrainedTokenizerFast(tokenizer_object=words, chat_template=template).save_pretrained(
        folder
    )
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.LlamaConfig(vocab_size=50, max_position_embeddings=16, eos_token_id=None, **sizes)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        transformers.LlamaForCausalLM(config).save_pretrained(folder)
    return {"provider": "local", "model_id": folder}


def test_smolvlm_sees_images_and_answers_text(smolvlm):
    colour = Question("What colour is this image? Answer in one word.", images=(png("red"),))
    questions = {
        "red": colour,
        "blue": replace(colour, images=(png("blue"),)),
        "text": Question("Write a long story about a dog.", system="You are a writer."),
        "token": replace(colour, prompt="What is <image>?"),
    }
    replies = dict(
        ask_all(ModelSpec(provider="local", model_id=smolvlm, max_tokens=6), questions, cache=None)
    )
    for name in ("red", "blue"):
        assert name in replies[name].text.lower()
        assert not replies[name].truncated
    assert replies["red"].prompt_tokens < 128, "the image was cut into tiles"
    assert (replies["text"].truncated, replies["text"].completion_tokens) == (True, 6)
    assert re.fullmatch("[0-9a-f]{40}", replies["text"].model_version)
    assert isinstance(replies["token"], ProviderError)


def test_parameters_reach_generate_and_an_unknown_one_stops_the_run(tiny):
    only_seven = {"suppress_tokens": [number for number in range(50) if number != 7]}
    assert ask(tiny | {"max_tokens": 2, "parameters": only_seven}, Question("1")).text == "7 7"
    with pytest.raises(InputError, match=r"parameters\.top_q"):
        ask(tiny | {"parameters": {"top_q": 1}}, Question("1"))


def test_thoughts_are_found_between_special_tokens(tiny, tmp_path):
    import tokenizers
    import transformers

    folder = shutil.copytree(tiny["model_id"], tmp_path / "thinker")
    names = ["0", "[THINK]", "2", "[/THINK]", *map(str, range(4, 50))]
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({n: i for i, n in enumerate(names)}, "0"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    words.add_special_tokens(["[THINK]", "[/THINK]"])
    transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(folder)
    counting = {"sequence_bias": [[[1], 50.0], *([[n, n + 1], 100.0] for n in (1, 2, 3))]}
    settings = tiny | {"model_id": folder, "max_tokens": 4, "parameters": counting}
    assert ask(settings, Question("9 9")).text == "4"


def test_sampling_depends_on_the_trial_and_not_on_the_order(tiny):
    spec = ModelSpec(**tiny, temperature=1)
    questions = {trial: Question("1 2", trial=trial) for trial in range(3)}
    forwards, backwards = (
        {trial: reply.text for trial, reply in ask_all(spec, ordered, cache=None)}
        for ordered in (questions, dict(reversed(questions.items())))
    )
    assert forwards == backwards
    assert len(set(forwards.values())) == 3


def test_without_a_temperature_trials_are_alike(tiny):
    assert ask(tiny, Question("1", trial=0)).text == ask(tiny, Question("1", trial=1)).text


def test_a_full_context_truncates_the_reply_or_rejects_the_question(tiny):
    reply = ask(tiny, Question("1 " * 10))
    assert (reply.truncated, reply.completion_tokens) == (True, 6)
    assert reply.model_version.startswith("sha256:")
    assert "reads 16" in str(ask(tiny, Question("1 " * 16)))


def test_a_text_model_is_not_silently_blind(tiny):
    with pytest.raises(InputError, match="text only"):
        ask(tiny, Question("1", images=(png("red"),)))


def test_missing_weights_are_not_made_up(tiny, tmp_path):
    folder = shutil.copytree(tiny["model_id"], tmp_path / "deeper")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps({**config, "num_hidden_layers": 2}))
    with pytest.raises(InputError, match="lack the weights"):
        ask({**tiny, "model_id": folder})


def test_an_unusable_folder_or_device_is_bad_input(tiny, tmp_path):
    with pytest.raises(InputError, match="cannot be loaded"):
        ask_numbers({**tiny, "model_id": tmp_path}, 3)
    with pytest.raises(InputError, match="device 'abacus'"):
        ask({**tiny, "device": "abacus"})
