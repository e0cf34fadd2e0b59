"""The suites file: which tasks measure capability, guard against regression, are retired or are blocked."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt

from cohortgate.core.errors import InputError
from cohortgate.core.validation import Lenient
from cohortgate.formats.documents import parse_yaml
from cohortgate.formats.text import read_text
from cohortgate.tasks.vlm.analysis.edited_yaml import edit_yaml, section
from cohortgate.tasks.vlm.specs import TaskSpec


class Membership(Lenient):
    suite: Literal["capability", "regression", "retired", "blocked"] = "capability"
    consecutive_all_pass: NonNegativeInt = 0
    consecutive_any_fail: NonNegativeInt = 0

    def after(self, *, all_passed: bool) -> Self:
        return self.model_copy(
            update={
                "consecutive_all_pass": self.consecutive_all_pass + 1 if all_passed else 0,
                "consecutive_any_fail": 0 if all_passed else self.consecutive_any_fail + 1,
            }
        )


class CountedRun(Lenient):
    """A run that the counters include, so that it is not counted again."""

    sha256: str
    grading: dict[str, str]


class Suites(Lenient):
    tasks: dict[str, Membership | None] = Field(default_factory=dict)
    counted_runs: list[CountedRun] = Field(default_factory=list)


@dataclass(frozen=True)
class SuitesFile:
    path: Path
    text: str
    suites: Suites

    @classmethod
    def read(cls, path: Path, *, may_be_new: bool = False) -> Self:
        text = "" if may_be_new and not path.exists() else read_text(path)
        content = parse_yaml(text, source=str(path))
        if isinstance(content, dict) and content and "tasks" not in content:
            raise InputError(f"{path} has no `tasks`. Give a suites file, or add `tasks: {{}}` to this one.")
        return cls(path, text, Suites.parse({} if content is None else content, source=str(path)))

    def update(
        self, members: Mapping[str, Membership], runs: list[CountedRun], specs: Mapping[str, TaskSpec]
    ) -> None:
        """Write these tasks' suites and counters, and add the runs. Other keys and the comments stay."""
        edit_yaml(self.path, self.text, lambda own: self._edit(own, members, runs, specs), first_key="tasks")

    def _edit(
        self,
        document: Any,
        members: Mapping[str, Membership],
        runs: list[CountedRun],
        specs: Mapping[str, TaskSpec],
    ) -> None:
        tasks = section(document, "tasks", {})
        today = datetime.datetime.now(datetime.UTC).date().isoformat()
        for task, member in members.items():
            entry = section(tasks, task, {})
            entry.update(member.model_dump())
            if member.suite != (former := (self.suites.tasks.get(task) or Membership()).suite):
                entry["retired_date" if member.suite == "retired" else "promoted_date"] = today
                if member.suite == "retired":
                    entry["retired_reason"] = "saturated"
                _shift_tally(document.get(former), specs[task].modality, -1)
                _shift_tally(document.get(member.suite), specs[task].modality, 1)
        section(document, "counted_runs", []).extend(run.model_dump() for run in runs)


def _shift_tally(tally: object, modality: str, step: int) -> None:
    """Add `step` to a suite's size in a modality, where the file states it, as RadSlice's does."""
    if isinstance(tally, dict):
        for key in (modality, "total"):
            if isinstance(tally.get(key), int):
                tally[key] += step
