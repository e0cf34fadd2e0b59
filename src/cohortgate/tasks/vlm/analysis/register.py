"""The risk register's file: dangerous misses that nobody has resolved. Only people close an entry."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Self

from pydantic import Field
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from cohortgate.core.errors import InputError, listing
from cohortgate.core.validation import Lenient, Names, Text, as_list
from cohortgate.formats.documents import parse_yaml
from cohortgate.formats.text import read_text
from cohortgate.tasks.vlm.analysis.edited_yaml import edit_yaml, section


class Entry(Lenient):
    id: Text
    task_id: str = ""
    failure_class: str = ""
    severity: str = ""
    models_affected: Names = Field(default_factory=list)
    campaigns: Names = Field(default_factory=list)
    status: str = "open"

    @property
    def is_open(self) -> bool:
        return self.status.strip().lower() == "open"

    @property
    def label(self) -> str:
        return self.failure_class.strip().upper()


class _Register(Lenient):
    entries: list[Entry] = Field(default_factory=list)


@dataclass(frozen=True)
class RegisterFile:
    path: Path
    text: str
    entries: list[Entry]

    @classmethod
    def read(cls, path: Path, *, may_be_new: bool = False) -> Self:
        if not (may_be_new or path.exists()):
            raise InputError(f"{path} does not exist. Give the risk register, or add --update to start one.")
        text = read_text(path) if path.exists() else ""
        content = parse_yaml(text, source=str(path))
        if isinstance(content, dict) and "entries" not in content:
            raise InputError(f"{path} has no `entries`. Give a risk register, or add `entries: []` to it.")
        entries = _Register.parse({} if content is None else content, source=str(path)).entries
        if twice := [name for name, times in Counter(own.id for own in entries).items() if times > 1]:
            raise InputError(f"{path}: several entries have the id {listing(twice)}. Give each its own.")
        return cls(path, text, entries)

    def free_ids(self) -> Iterator[str]:
        """Yield the ids that follow the highest in the file, in its style."""
        numbered = [found for own in self.entries if (found := re.fullmatch(r"(.*?)(\d+)", own.id))]
        last = max(numbered, key=lambda found: int(found[2]), default=None)
        prefix, digits = last.groups() if last else ("RD-RS-", "000")
        return (f"{prefix}{number:0{len(digits)}}" for number in count(int(digits) + 1))

    def update(
        self,
        added: Sequence[Mapping[str, Any]],
        extended: Mapping[str, Mapping[str, Sequence[str]]],
        harms: Mapping[str, Mapping[str, str | None]],
    ) -> None:
        """Append entries, add names to others' lists (by id), and set the `tier4` of each task's entries."""

        def edit(document: Any) -> None:
            if added and not document["entries"]:
                document["entries"] = []  # In place of `[]`, which would put all entries on one line.
            for new in added:
                document["entries"].append(CommentedMap({key: _on_a_line(own) for key, own in new.items()}))
            for entry in document["entries"] or ():
                for key, names in extended.get(str(entry["id"]).strip(), {}).items():
                    if not isinstance(entry.get(key), list):
                        entry[key] = _on_a_line(as_list(entry.get(key) or []))
                    entry[key].extend(names)
                if harm := harms.get(str(entry.get("task_id"))):
                    if "tier4" not in entry and isinstance(entry, CommentedMap):
                        # The comments under an entry's last line head the next entry.
                        entry.insert(len(entry) - 1, "tier4", {})
                    section(entry, "tier4", {}).update(harm)

        edit_yaml(self.path, self.text, edit, first_key="entries")


def _on_a_line(value: object) -> object:
    if not isinstance(value, list):
        return value
    names = CommentedSeq(value)
    names.fa.set_flow_style()
    return names
