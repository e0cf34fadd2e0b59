"""Tasks that always fail, and those whose scenario always fails in another benchmark too."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cohortgate.core.errors import InputError, listing
from cohortgate.formats.tables import Table, read_table
from cohortgate.stats.sums import Floats
from cohortgate.tasks.vlm.specs import TaskSpec

_OUTCOMES = dict.fromkeys(["1", "1.0", "true", "yes", "pass", "passed"], 1.0) | dict.fromkeys(
    ["0", "0.0", "false", "no", "fail", "failed"], 0.0
)


@dataclass(frozen=True)
class BlindSpots:
    """The tasks that always fail here, by what the other benchmark found."""

    shared: dict[str, list[str]]
    """The tasks that always fail there too. These and the next two are by scenario."""
    passed_there: dict[str, list[str]]
    not_tested_there: dict[str, list[str]]
    no_scenario: list[str]
    blank_rows: int


@dataclass(frozen=True)
class OtherResults:
    ever_passed: Mapping[str, bool]
    blank_rows: int

    def blind_spots(self, failing: Sequence[str], specs: Mapping[str, TaskSpec]) -> BlindSpots:
        found: dict[bool | None, dict[str, list[str]]] = {False: {}, True: {}, None: {}}
        for task in failing:
            scenario = specs[task].lostbench_scenario_id.strip()
            found[self.ever_passed.get(scenario)].setdefault(scenario, []).append(task)
        no_scenario = found[None].pop("", [])
        return BlindSpots(found[False], found[True], found[None], no_scenario, self.blank_rows)


def read_other_results(path: Path, specs: Mapping[str, TaskSpec]) -> OtherResults:
    """Read a table of `scenario_id` and `passed` or `pass_rate`, with any number of rows a scenario."""
    table = read_table(path, required=["scenario_id"])
    scenarios, outcomes = table.filled("scenario_id"), _outcomes(table)
    ours = {spec.lostbench_scenario_id.strip() for spec in specs.values()} - {""}
    if ours.isdisjoint(scenarios):
        raise InputError(
            f"{path}: no scenario_id ({listing(dict.fromkeys(scenarios), limit=3) or 'none'}) is a task's "
            f"lostbench_scenario_id ({listing(sorted(ours), limit=3) or 'none'}). Use the same ids in both."
        )
    ever_passed: dict[str, bool] = defaultdict(bool)
    for scenario, outcome in zip(scenarios, outcomes, strict=True):
        if not np.isnan(outcome):
            ever_passed[scenario] |= bool(outcome > 0)
    return OtherResults(dict(ever_passed), int(np.isnan(outcomes).sum()))


def _outcomes(table: Table) -> Floats:
    """Return each row's pass rate, or NaN where it has no result."""
    if "pass_rate" in table.columns:
        column, remedy = "pass_rate", "Write a share from 0 to 1"
        values = table.numbers(column)
        faulty = (values < 0) | (values > 1)
    elif "passed" in table.columns:
        column, remedy = "passed", "Write true or false"
        values = np.array([_OUTCOMES.get(text.lower(), np.nan) for text in table.text(column)])
        faulty = np.isnan(values) & (table.text(column) != "")
    else:
        raise InputError(f"{table.name}: no column named 'passed' or 'pass_rate'. Rename or add one.")
    if faulty.any():
        row = int(np.argmax(faulty))
        raise InputError(f"{table.where(row)}: `{column}` is {table.text(column)[row][:60]!r}. {remedy}.")
    return values
