"""Run the examples of one page of the manual. CONTRIBUTING.md says what each kind of block means."""

import os
import re
import shlex
import signal
import subprocess
import sys
from typing import NamedTuple

import typer

from cohortgate.cli import app
from cohortgate.pipeline.runs.overrides import parse_assignments
from cohortgate.results.registry import NAMES, load_task
from cohortgate.results.scoring import parse_options
from tests.projects import REPOSITORY, Project

PAGES = [*sorted(REPOSITORY.glob("*.md")), *sorted((REPOSITORY / "docs").rglob("*.md"))]
# These install cohortgate, or run the tests themselves.
_NOT_RUN = re.compile(r"make |\. \.venv|pip |python -m venv")
_BENCHMARK = re.compile(r"python -m (benchmarks[\w.]+)")
_SERVER = re.compile(r"cohortgate (ui|review)\b")
_BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```\n?', re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    language: str
    file: str | None
    text: str
    is_output: bool


def blocks(page):
    text, earlier = page.read_text(encoding="utf-8"), None
    for found in _BLOCK.finditer(text):
        follows = (
            earlier and earlier[1] in ("sh", "python") and not text[earlier.end() : found.start()].strip()
        )
        yield Block(*found.groups(), is_output=bool(follows and found[1] == "text"))
        earlier = found


def commands(block):
    """Yield each line of a block, with the exit code that its comment promises."""
    for line in block.text.replace("\\\n", "").splitlines():
        if line.strip() and not line.startswith("#"):
            promised = re.search(r"# exits (\d)", line)
            yield line.removeprefix("$ "), int(promised[1]) if promised else 0


def runs_anything(page):
    return any(block.language in ("sh", "python") and not block.file for block in blocks(page))


def run(page, project):
    printed, demo = "", project
    for block in blocks(page):
        if block.file:
            project.write(block.file, block.text)
        elif block.language == "sh":
            printed = ""
            for command, code in commands(block):
                if folder := re.fullmatch(r"cd (\S+)", command):
                    project = Project(project.root / folder[1])
                elif command != "dvc repro" or project is not demo:  # The demo has just run it.
                    printed += _run_command(command, code, project)
        elif block.language == "python":
            printed = project.shell(shlex.join([sys.executable, "-c", block.text]))
        elif block.is_output:
            assert_shown(block.text, printed)


def assert_shown(shown, printed):
    """The shown lines must come in this order. Spacing does not count, and … stands for anything."""
    rest = " ".join(printed.split())
    for piece in filter(None, (" ".join(part.split()) for part in re.split("[\n…]", shown))):
        assert piece in rest, f"The page shows\n{piece}\nwhich is not next in\n{printed}"
        rest = rest.partition(piece)[2]


def _run_command(command, code, project):
    if benchmark := _BENCHMARK.match(command):  # They take minutes, and most need the public data.
        assert (REPOSITORY / f"{benchmark[1].replace('.', '/')}.py").is_file()
    if benchmark or _NOT_RUN.match(command):
        return ""
    return _serve(command, project) if _SERVER.match(command) else project.warm_shell(command, code)


def _serve(command, project):
    """Start a server, and stop it as soon as it says that it is ready."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, shell=True, cwd=project.root, start_new_session=True, **pipes) as server:
        printed = ""
        for line in server.stdout:
            printed += line
            if "Ctrl+C" in line:
                os.killpg(server.pid, signal.SIGTERM)
                return printed
    raise AssertionError(f"{command}\n{printed}")


def check_words(command):
    """Parse a command that no test can run, so that at least its flags and options are real."""
    program, *words = shlex.split(command, comments=True)
    if program != "cohortgate":
        return
    parser = typer.main.get_command(app)
    while hasattr(parser, "commands"):
        parser = parser.commands[words.pop(0)]
    task = parser.make_context(parser.name, words.copy()).params.get("task")
    if task in NAMES:
        parse_options(
            load_task(task), parse_assignments([word for word in words if re.match(r"[\w.]+=", word)])
        )
