"""An agent's saved answers, and the traces that they point to."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from cohortgate.core.errors import InputError, listing
from cohortgate.core.options import stored_if_set
from cohortgate.core.validation import Lenient, NonNegative, Text
from cohortgate.formats.documents import read_json, read_jsonl
from cohortgate.formats.text import plain_suffix
from cohortgate.llm.thoughts import split_thoughts
from cohortgate.tasks.agent.gold import GoldCase

RECORDS_FILE = "records.jsonl"
TRACES_FILE = "traces.jsonl"
NOTICE = "For research only. This is not a diagnosis, and must not guide anyone's care."

# 429 counts only as a status: first in the message, or after a word that says so.
_QUOTA_WALL = re.compile(
    r"resource_exhausted|(?<![a-z])quota(?![a-z])|rate[ _-]?limit|too many requests"
    r"|(?:^|(?:http|status|code|error)\W{0,4})429(?![\w-]|\.\w)",
    re.IGNORECASE,
)


class _Cost(Lenient):
    wall_time_s: NonNegative | None = None


class AgentRecord(Lenient):
    id: Text
    question: str = ""
    picked_case: Text | None = stored_if_set()
    answer: str | None = None
    error: str | None = None
    converged: bool | None = None
    """Where it is not stated, the trace says."""
    trace_path: str | None = None
    """Relative to the records file."""
    unscored: bool = False
    """Lost to a quota wall or a provider's fault."""
    cost: _Cost | None = Field(None, exclude=True)
    """RadReport-Agent keeps the wall time here."""

    @property
    def graded_text(self) -> str:
        """The answer without a model's thoughts. A run that ended in an error has none."""
        return "" if self.error else split_thoughts(self.answer or "").answer

    @property
    def is_lost(self) -> bool:
        """Whether a provider's fault left the case unscored. If the record does not say, its error does."""
        if "unscored" in self.model_fields_set:
            return self.unscored
        return is_quota_wall(self.error)


def is_quota_wall(error: str | None) -> bool:
    return bool(_QUOTA_WALL.search(error or ""))


def records_file(path: Path) -> Path:
    return path / RECORDS_FILE if path.is_dir() else path


def read_records(path: Path | str) -> dict[str, AgentRecord]:
    """Read the last record of each id, from JSON Lines, JSON with `records`, or a run's folder."""
    file = records_file(Path(path))
    if plain_suffix(file) == ".json":
        document = read_json(file, allow_nan=True)
        listed = document.get("records") if isinstance(document, dict) else document
        if not isinstance(listed, list):
            raise InputError(f"{file} has no list of `records`. Give the file of an agent's answers.")
        lines = [(f"record {number}", line) for number, line in enumerate(listed, start=1)]
    else:
        lines = [(f"line {number}", line) for number, line in read_jsonl(file, allow_nan=True)]
    records = {}
    for place, line in lines:
        record = AgentRecord.parse(line, source=f"{file}, {place}")
        if not line.keys() & {"answer", "error", "converged", "trace_path", "unscored"}:
            raise InputError(f"{file}, {place}: there is no `answer`. Give the file of an agent's answers.")
        records[record.id] = record
    return records


def read_trace(path: Path | str) -> list[dict[str, Any]]:
    events = []
    for number, event in read_jsonl(Path(path), allow_nan=True):
        if not isinstance(event, dict) or not isinstance(event.get("event"), str):
            raise InputError(f"{path}, line {number}: there is no `event`. Give an agent's trace.")
        events.append(event)
    return events


def refuse_stale(records: Mapping[str, AgentRecord], gold: Mapping[str, GoldCase], source: Path) -> None:
    stale = [
        case
        for case, record in records.items()
        if case in gold
        and (
            (record.question and record.question.split() != gold[case].question.split())
            or record.picked_case not in (None, gold[case].picked_case)
        )
    ]
    if stale:
        raise InputError(
            f"{source} is stale: it answers other questions than the gold set's for {listing(stale)}. "
            "Run the agent on them again."
        )
