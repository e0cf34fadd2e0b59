"""What can be checked of the manual without running its examples."""

import re

import pytest

from manual.pages import generated
from tests.manual import examples

each_page = pytest.mark.parametrize(
    "page", examples.PAGES, ids=lambda page: f"{page.parent.name}/{page.stem}"
)


@each_page
def test_links_resolve(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@each_page
def test_commands_that_cannot_run_here_have_real_flags_and_options(page):
    for block in examples.blocks(page):
        for command, _ in examples.commands(block) if block.language == "console" else ():
            examples.check_words(command)


@pytest.mark.parametrize("command", ["compare a b --rule r.yaml", "score table a b --out c blank=undefined"])
def test_a_misspelt_command_is_noticed(command):
    with pytest.raises(Exception, match=r"--rule|blank"):
        examples.check_words(f"cohortgate {command}")


@pytest.mark.parametrize("shown", ["fail 0.81", "0.80\nfail", "pass … 0.80"])
def test_output_that_was_not_printed_is_noticed(shown):
    examples.assert_shown("fail … 0.80", "fail  dice   0.80")
    with pytest.raises(AssertionError):
        examples.assert_shown(shown, "fail  dice   0.80")


def test_the_generated_pages_are_up_to_date():
    assert [path.name for path, text in generated().items() if path.read_text() != text] == [], (
        "Run `make docs`."
    )


def test_every_option_and_argument_has_a_meaning():
    pages = {path.stem: text for path, text in generated().items()}
    assert re.findall(r"^\| (`\w+`) \| [^|]* \|  \|", pages["options"], re.MULTILINE) == []
    assert re.findall(r"^\| (`[^`]+`) \| (?:\[.*\])? \|$", pages["commands"], re.MULTILINE) == []
    assert re.findall(r"^### (\w+)\n\n(?:```py\n.*\n```\n\n)?\n", pages["python"], re.MULTILINE) == []
