import pytest

from cohortgate.llm.thoughts import split_thoughts
from tests.llm.scenes import ask

MARKERS = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<unused94>thought\n", "<unused95>"),
    ("[THINK]", "[/THINK]"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
]


@pytest.mark.parametrize(("opening", "closing"), MARKERS)
def test_only_the_answer_is_kept(opening, closing):
    assert split_thoughts(f" {opening}Right?\nNo.{closing}\n\nLeft") == ("Left", False)
    assert split_thoughts(f"Right?{closing}Left") == ("Left", False)
    assert split_thoughts(f"Left{opening}Right?{closing}") == ("Left", False)
    assert split_thoughts(f"{opening}Right?{closing}{opening}Or{closing}Left") == ("Left", False)
    assert split_thoughts(f"\n{opening}It could be right") == ("", True)


@pytest.mark.parametrize("text", [" I think it is <3 cm.\n", '{"reasoning": "It has a <think> tag"}'])
def test_other_text_is_untouched(text):
    assert split_thoughts(text) == (text, False)


@pytest.mark.parametrize(
    ("script", "expected"),
    [("<unused94>Right?<unused95>Left", ("Left", False)), ("<unused94>Right?", ("", True))],
)
def test_thoughts_are_split_whoever_serves_the_model(server, provider, script, expected):
    server.script = script
    reply = ask(server.settings(provider))
    assert (reply.text, reply.truncated) == expected
