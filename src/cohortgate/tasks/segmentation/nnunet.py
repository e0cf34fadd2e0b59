"""The labels, regions and ignore label of an nnU-Net or Decathlon `dataset.json`."""

from pathlib import Path
from typing import Any

from cohortgate.core.errors import InputError
from cohortgate.formats.documents import read_json


def options_in(path: Path) -> dict[str, Any]:
    """Read the file as segmentation options. With regions, `fg` averages every entry."""
    content = read_json(path)
    entries = content.get("labels") if isinstance(content, dict) else None
    if not isinstance(entries, dict):
        raise InputError(f"{path} has no `labels`. Give nnU-Net's dataset.json, or write labels={{1:name}}.")
    if all(key.isdecimal() and isinstance(name, str) for key, name in entries.items()):
        return {"labels": entries}
    labels: dict[int | str, str] = {}
    regions, ignored = {}, entries.get("ignore")
    for name, value in entries.items():
        value = int(value) if isinstance(value, float) and value.is_integer() else value
        if name == "ignore" or value in (0, "0", [0]):
            continue
        if isinstance(value, list):
            regions[name] = value
        elif not isinstance(value, int | str) or labels.setdefault(value, name) != name:
            raise InputError(
                f"{path}: {name!r} needs a label number of its own, or a list of them. Correct it."
            )
    chosen = {"regions": regions, "classes": [*labels, *regions]} if regions else {}
    return {"labels": labels, "ignore_label": ignored, **chosen}
