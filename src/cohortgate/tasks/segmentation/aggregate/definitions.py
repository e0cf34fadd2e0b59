"""Sort the runs into groups whose figures mean the same, so that no column mixes two meanings."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cohortgate.core.errors import listing
from cohortgate.core.options import Role
from cohortgate.core.scorecard import Summary
from cohortgate.tasks.segmentation.aggregate.run import FOREGROUND, MissRule, Run, grouped

_NEUTRAL_SETTINGS = {
    "task",
    "task_version",
    "classes",
    "labels",
    "tolerance_mm",
    "metrics",
    "lesion_iou",
    "lesion_connectivity",
}
"""The settings that leave version 1's Dice, HD95 and ASSD equal to the course pipeline's."""


@dataclass(frozen=True)
class Definition:
    """Runs that may share a column."""

    number: int
    runs: Sequence[Run]

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(name for run in self.runs for name in run.classes))

    @property
    def description(self) -> str:
        parts = [f"classes {listing(self.classes, limit=200) or 'unknown'}"]
        parts += {rule.value for run in self.runs for rule in run.miss_rules}
        if result := next((run.result for run in self.runs if run.result), None):
            settings = json.dumps(result.settings.get(Role.DEFINITION, {}), ensure_ascii=False)
            parts.append(f"definition fingerprint {result.fingerprints.definition[:12]}, from {settings}")
        return f"Definition {self.number}: {'; '.join(parts)}."


def split_by_definition(runs: Sequence[Run]) -> list[Definition]:
    families = grouped(runs, lambda run: run.base)
    groups = [
        same_fingerprint
        for same_classes in grouped(runs, lambda run: _class_set(run, families[run.base])).values()
        for same_rule in _by_rule(same_classes)
        for same_fingerprint in _by_fingerprint(same_rule)
    ]
    groups.sort(key=lambda group: min((run.experiment, run.name) for run in group))
    return [Definition(number, group) for number, group in enumerate(groups, start=1)]


def _class_set(run: Run, family: Iterable[Run]) -> frozenset[str]:
    """Return a run's classes. One with no 3D figures takes those of an evaluated run trained alike."""
    if run.scores:
        return frozenset(run.classes)
    trained = set(run.training_dice) - {FOREGROUND}
    alike = (
        other
        for other in family
        if other.scores and trained in (set(), set(other.training_dice) - {FOREGROUND})
    )
    return frozenset(next((other.classes for other in alike), trained))


def _by_rule(runs: list[Run]) -> Iterable[list[Run]]:
    """Group runs by how they score a miss. One that shows no rule stays with its experiment's seeds."""
    shown = {
        base: {rule for run in family for rule in run.miss_rules}
        for base, family in grouped(runs, lambda run: run.base).items()
    }
    anywhere = set[MissRule]().union(*shown.values())
    return grouped(
        runs, lambda run: (run.miss_rules or shown[run.base] or anywhere) == {MissRule.NAN}
    ).values()


def _by_fingerprint(runs: list[Run]) -> Iterable[list[Run]]:
    """Group runs by definition fingerprint. Course runs have none, and join bundles that mean the same."""
    fitting = {run.result.fingerprints.definition for run in runs if run.result and _like_course(run.result)}
    course = fitting.pop() if len(fitting) == 1 else None
    return grouped(runs, lambda run: run.result.fingerprints.definition if run.result else course).values()


def _like_course(result: Summary) -> bool:
    settings = result.settings.get(Role.DEFINITION, {})
    return settings.get("task_version") == 1 and settings.keys() <= _NEUTRAL_SETTINGS
