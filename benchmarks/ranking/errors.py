"""How often the pair tests err and succeed, and how often a range of ranks holds the true rank.

Each simulated study is one column of the models' score tables, and so one contest of a single ranking.
"""

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

import cohortgate
from cohortgate.gate.comparable import Named
from cohortgate.ranking.contest import Contest
from cohortgate.ranking.field import Field
from cohortgate.ranking.orders import places
from cohortgate.ranking.summary import Method

MODELS = 5


class Scenario(NamedTuple):
    kind: str
    method: Method
    patients: int
    cases_each: int = 1


SCENARIOS = [
    Scenario("Dice", "mean", 15),
    Scenario("Dice", "mean", 50, 3),
    Scenario("Dice", "median", 50, 3),
    Scenario("Dice", "mean_rank", 50, 3),
    Scenario("yes or no", "mean", 100),
]


def simulate(scenario: Scenario, step: float, studies: int) -> list[Contest]:
    """Return contests in which each model is better than the last by `step` of the noise's deviation.

    A model does well or badly on all of a patient's cases together, which a test over cases would miss.
    """
    generator, count = np.random.default_rng(0), scenario.patients * scenario.cases_each
    patient = np.arange(count) // scenario.cases_each
    cohort = pd.DataFrame({"case": np.arange(count), "patient": patient})
    difficulty, models = generator.normal(1.5, 1, (scenario.patients, studies))[patient], {}
    for model in range(MODELS):
        shared = generator.normal(0, 1, (scenario.patients, studies))[patient]
        skill = difficulty + model * step + (shared + generator.normal(0, 1, (count, studies))) / np.sqrt(2)
        values = special.expit(skill) if scenario.kind == "Dice" else 1.0 * (skill > 1.5)
        table = pd.DataFrame(values).add_prefix("study").copy().assign(case=cohort["case"])
        models[str(model)] = [Named(str(model), cohortgate.score("table", cohort, table))]
    field = Field(models, ())
    return [Contest(field, name, scenario.method) for name in field.contests]


def covered(contests: list[Contest]) -> float:
    """Return the share of ranges that hold the model's true rank."""
    found = (place for own in contests for place in places(own.field.names, own.values[0], own.ranks))
    return float(np.mean([own.rank_low <= MODELS - int(own.name) <= own.rank_high for own in found]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=400)
    studies = parser.parse_args().studies
    print("| Scores | Size | Method | False difference | Power | Coverage, apart | Coverage, close |")
    print("|---|---|---|--:|--:|--:|--:|")
    for scenario in SCENARIOS:
        equal, apart, close = (simulate(scenario, step, studies) for step in (0, 0.25, 0.02))
        shares = [
            np.mean([own.beaten[0].any() for own in equal]),
            np.mean([own.beaten[0, -1, 0] for own in apart]),
            covered(apart),
            covered(close),
        ]
        size = f"{scenario.patients} x {scenario.cases_each}"
        print(
            f"| {scenario.kind} | {size} | `{scenario.method}` | {' | '.join(f'{s:.1%}' for s in shares)} |"
        )


if __name__ == "__main__":
    main()
