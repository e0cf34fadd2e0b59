"""How often the gate errs, in the worst cell of each family of scenarios, from 20 to 200 patients.

The highest of many noisy rates overstates the highest true one. So a search first narrows the cells in
stages, and the rate reported is then measured on fresh cohorts.
"""

import argparse
import math
import time
import zlib

import numpy as np

from benchmarks.gate import exact
from benchmarks.gate.exact import Cell
from benchmarks.gate.scenarios import Family, families
from cohortgate.stats.confidence import TAIL
from cohortgate.stats.guards import Guard

_FINALISTS = 2
_STAGES = 3


def errors(
    family: Family, scenario: str, patients: int, trials: int, stream: tuple[int, int], guard: Guard = "usual"
) -> int:
    """Each cell has random numbers of its own, whatever else is run."""
    rng = np.random.default_rng([*stream, patients, zlib.crc32(f"{family.title}{scenario}".encode())])
    return sum(family.scenarios[scenario](rng, patients, guard) for _ in range(trials))


def worst_cell(family: Family, effort: float, seed: int, guard: Guard = "usual") -> tuple[Cell, float]:
    """The cell, and the standard error of its rate."""
    budget = family.trials * effort
    counts = {(scenario, patients): 0 for scenario in family.scenarios for patients in family.patients}
    kept = (_FINALISTS / len(counts)) ** (1 / _STAGES)
    for stage in range(_STAGES):
        trials = math.ceil(budget / len(counts))
        counts = {
            cell: sofar + errors(family, *cell, trials, (seed, stage), guard)
            for cell, sofar in counts.items()
        }
        ranked = sorted(counts.items(), key=lambda entry: -entry[1])
        counts = dict(ranked[: _FINALISTS if stage == _STAGES - 1 else math.ceil(kept * len(counts))])
    trials = math.ceil(min(budget, 40_000 * effort) / _FINALISTS)
    worst = max(
        Cell(errors(family, scenario, patients, trials, (seed, _STAGES), guard) / trials, patients, scenario)
        for scenario, patients in counts
    )
    return worst, math.sqrt(worst.rate * (1 - worst.rate) / trials)


def print_row(title: str, target: float | None, cell: Cell, error: float | None = None) -> None:
    rate = f"{cell.rate:.2%}, exact" if error is None else f"{cell.rate:.1%} ± {100 * error:.2f}"
    wanted = "" if target is None else f"{target:.1%}" + " (missed)" * (cell.rate > target)
    print(f"| {title} | {wanted} | {rate} | {cell.patients} | {cell.scenario} |", flush=True)


def main() -> None:
    known = families()
    names = ["exact", *known]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=names, help=f"any of {', '.join(names)}; default: all")
    parser.add_argument("--effort", type=float, default=1, help="multiplies the number of random cohorts")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--guard", choices=("usual", "worst_case"), default="usual")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(names):
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")

    print("| Data | Target | Worst rate | Patients | Scenario |\n|---|--:|--:|--:|---|")
    guard, strict = arguments.guard, arguments.guard == "worst_case"
    for name in arguments.parts:
        if name == "exact":
            worst = exact.worst_margin(range(20, 201), guard)
            print_row("One binary outcome a patient", TAIL if strict else 0.035, worst)
            print_row("`broken_by`", TAIL, exact.worst_share(range(20, 201), guard))
        elif (family := known[name]).bounded or not strict:
            found = worst_cell(family, arguments.effort, arguments.seed, guard)
            print_row(family.title, TAIL if strict else family.target, *found)
    print(
        f"\nCohorts of 20 identical patients that pass a margin of 0.05: {exact.identical_passes(20, 0.05)}."
    )
    print(f"CPU time: {time.process_time():.0f} s.")


if __name__ == "__main__":
    main()
