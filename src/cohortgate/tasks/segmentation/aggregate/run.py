"""One run: an experiment trained or scored once, as its folder describes it."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from cohortgate.core.scorecard import Summary
from cohortgate.tasks.segmentation.aggregate.case_rows import CaseRow

FOREGROUND = "fg"
ADVISED_SEEDS = 3
_FOLD = re.compile(r"(?P<base>.+)_fold(?P<fold>[0-9]{1,4})", re.DOTALL)

Key = TypeVar("Key", bound=Hashable)


class MissRule(StrEnum):
    """How distances are scored for a class that only one of the two masks has."""

    DIAGONAL = "a miss scores the diagonal"
    NAN = "a miss is left out of the distances"


@dataclass(frozen=True, eq=False)
class Run:
    experiment: str
    name: str
    folder: Path
    category: Path
    """The folder that holds the experiment's folder."""
    fields: Mapping[str, Any]
    """All that is recorded, under keys joined with dots."""
    classes: tuple[str, ...]
    """What `fg` averages."""
    scores: Mapping[tuple[str, str], float | None]
    """The 3D figures by metric and class, with `fg`. Empty for a run that was not evaluated."""
    training_dice: Mapping[str, float | None]
    """The best epoch's 2D validation Dice by class, with `fg`."""
    rows: tuple[CaseRow, ...] | None
    result: Summary | None

    @property
    def label(self) -> str:
        return f"{self.experiment}/{self.name}"

    @property
    def base(self) -> str:
        """The experiment without its fold."""
        return found["base"] if (found := _FOLD.fullmatch(self.experiment)) else self.experiment

    @property
    def fold(self) -> int | None:
        return int(found["fold"]) if (found := _FOLD.fullmatch(self.experiment)) else None

    def score(self, metric: str, name: str) -> float | None:
        return self.scores.get((metric, name))

    @cached_property
    def miss_rules(self) -> frozenset[MissRule]:
        """The rules that the files show. A run with no miss has the same figures under both."""
        shown = {MissRule.DIAGONAL} if self.result else set()
        for row in self.rows or ():
            if row.missed or row.invented:
                shown.add(MissRule.NAN if row.values["hd95"] is None else MissRule.DIAGONAL)
        for name in self.classes:
            if self.score("dice", name) == 0 and self.scores.get(("hd95", name), 0) is None:
                shown.add(MissRule.NAN)
        return frozenset(shown)


def grouped(runs: Iterable[Run], key: Callable[[Run], Key]) -> dict[Key, list[Run]]:
    """Group the runs by key, keeping their order."""
    groups: dict[Key, list[Run]] = {}
    for run in runs:
        groups.setdefault(key(run), []).append(run)
    return groups


def by_experiment(runs: Iterable[Run]) -> dict[str, list[Run]]:
    return dict(sorted(grouped(runs, lambda run: run.experiment).items()))
