"""Tier-1 adjudications: a reviewer's verdict on whether a task's image shows what the task says."""

import datetime
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, field_validator

from cohortgate.core.errors import InputError, listing
from cohortgate.core.validation import Lenient, Text
from cohortgate.formats.documents import read_yaml


class Adjudication(Lenient):
    task_id: Text
    verdict: Annotated[
        Literal["CONFIRMED", "REJECTED", "NEEDS_RESOURCE"],
        BeforeValidator(lambda word: word.strip().upper() if isinstance(word, str) else word),
    ]
    adjudication_tier: Literal[1, "1"] = 1
    date: datetime.datetime | None = None

    @field_validator("date", mode="before")
    @classmethod
    def _iso_date(cls, written: object) -> datetime.datetime | None:
        """Parse an ISO date. Pydantic would take 20260306 for a count of seconds."""
        if written == "":
            return None
        try:
            moment = datetime.datetime.fromisoformat(str(written).strip())
        except ValueError:
            raise ValueError(f"{written!r} is no date. Write it as 2026-03-06") from None
        return moment if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)


def excluded_tasks(path: Path) -> dict[str, str]:
    """Return the latest verdict of each task that is not CONFIRMED, from one file or a folder."""
    by_task: dict[str, list[tuple[Adjudication, Path]]] = defaultdict(list)
    for file in _files(path):
        content = read_yaml(file)
        for entry in content if isinstance(content, list) else [content]:
            adjudication = Adjudication.parse(entry, source=str(file))
            by_task[adjudication.task_id].append((adjudication, file))
    verdicts = {task: _latest_verdict(task, by_task[task]) for task in sorted(by_task)}
    return {task: verdict for task, verdict in verdicts.items() if verdict != "CONFIRMED"}


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = (file for file in sorted(path.rglob("*")) if file.suffix.lower() in (".yaml", ".yml"))
    if files := [file for file in found if not file.name.startswith(".")]:
        return files
    raise InputError(f"{path} holds no .yaml file. Give an adjudication file, or a folder of them.")


def _latest_verdict(task: str, entries: list[tuple[Adjudication, Path]]) -> str:
    """Return a task's latest verdict. An undated one may be the latest, so it must agree."""
    last = max((entry.date for entry, _ in entries if entry.date), default=None)
    rivals = [(entry.verdict, file) for entry, file in entries if entry.date in (last, None)]
    if len({verdict for verdict, _ in rivals}) > 1:
        raise InputError(
            f"{listing(f'{file} ({verdict})' for verdict, file in rivals)}: the verdicts on {task} differ, "
            "and their dates do not say which is the latest. Add a date or a time to each, or remove one."
        )
    return rivals[0][0]
