"""The page of options, from the classes that check them."""

import json
from collections.abc import Iterable
from pkgutil import resolve_name

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from cohortgate.core.options import Options
from cohortgate.results.registry import NAMES, load_task
from manual import docstrings
from manual.markdown import prose, table

_OPENING = """# Options

Give an option as `name=value` after the files of `cohortgate score`, as a keyword in Python, or under
`eval` in a project. [Writing options](results.md#options) has the syntax. Two results can be compared
only if they agree on every option of the cohort and the definition
[fingerprints](results.md#fingerprints). Those of the prediction may differ."""

_FILES = {
    "A rules file": "gate.rules:Rules",
    "A require rule": "gate.rules:Requirement",
    "A watch rule": "gate.rules:Watch",
    "A run in params.yaml": "pipeline.runs.project:RunEntry",
    "A dataset's file": "models.dataset:Dataset",
    "Training in params.yaml": "training.recipe:Recipe",
    "Predicting with a torch model": "models.segmentation.settings:Inference",
    "Stitching saved slices": "models.segmentation.settings:Stitching",
    "A language model": "llm.spec:ModelSpec",
    "A gold case": "tasks.agent.gold:GoldCase",
    "An agent's file": "models.agent.bench:BenchSettings",
    "An agent's network": "models.agent.imaging.settings:NetworkSettings",
    "An agent's literature search": "models.agent.literature:LiteratureSettings",
}
"""The other settings that users write, by their headings."""


def page() -> str:
    shared = list(Options.model_fields)
    parts = [_OPENING, "## Every task", _table(Options, shared)]
    for name in NAMES:
        options = load_task(name).options
        own = [option for option in options.model_fields if option not in shared]
        parts += [f"## {name}", _table(options, own) if own else "This task has no options of its own."]
    for heading, path in _FILES.items():
        settings = resolve_name(f"cohortgate.{path}")
        parts += [f"## {heading}", _table(settings, settings.model_fields)]
    return "\n\n".join(parts)


def _table(settings: type[BaseModel], names: Iterable[str]) -> str:
    meanings = docstrings.of_attributes(settings)
    rows = {name: [f"`{name}`", _default(settings, name), prose(meanings.get(name, ""))] for name in names}
    if not issubclass(settings, Options):
        return table(["Key", "Default", "Meaning"], rows.values())
    unhashed = {*settings.UNHASHED, *settings.unhashed_shared()}
    return table(
        ["Option", "Default", "Meaning", "Fingerprint"],
        ([*row, "none" if name in unhashed else settings.role(name)] for name, row in rows.items()),
    )


def _default(settings: type[BaseModel], name: str) -> str:
    if (field := settings.model_fields[name]).is_required():
        return "required"
    value = to_jsonable_python(field.get_default(call_default_factory=True))
    return (
        ""
        if value in (None, "", [], {})
        else f"`{json.dumps(value, separators=(',', ':'))}`".replace('"', "")
    )
