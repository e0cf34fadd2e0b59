"""Edit a YAML file that people write in too. It takes ruamel.yaml, because PyYAML drops their comments."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import RoundTripRepresenter

from cohortgate.core.errors import InputError
from cohortgate.formats.documents import parse_yaml
from cohortgate.formats.storage.atomic import write_file


class _Representer(RoundTripRepresenter):
    """Writes `null`, as RadSlice's files do, where ruamel.yaml would leave a blank."""


_Representer.add_representer(
    type(None), lambda own, _: own.represent_scalar("tag:yaml.org,2002:null", "null")
)


def edit_yaml(path: Path, text: str, edit: Callable[[Any], None], *, first_key: str) -> None:
    """Write `text` to `path` as `edit` changes it, if it does. An empty text starts with `first_key`."""
    yaml = YAML()
    yaml.Representer, yaml.preserve_quotes, yaml.width = _Representer, True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    before = parse_yaml(text, source=str(path))
    text = f"{text}\n{first_key}:\n".lstrip() if before is None else text
    # The plain reading shares nothing between aliases, so it shows what the edit must come to.
    expected = parse_yaml(text, source=str(path))
    edit(expected)
    if expected == before:
        return
    edit(document := yaml.load(text))
    yaml.dump(document, written := io.StringIO())
    if parse_yaml(written.getvalue(), source=str(path)) != expected:
        raise InputError(
            f"{path} cannot be updated without changing other values. "
            "Quote task ids that look like numbers, and write out YAML aliases."
        )
    write_file(path, written.getvalue())


def section(mapping: Any, key: str, empty: object) -> Any:
    """Return the value under a key, having set it to `empty` if it is absent or null."""
    if mapping.get(key) is None:
        mapping[key] = empty
    return mapping[key]
