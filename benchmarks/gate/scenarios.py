"""What is simulated. Every trial ends in a decision of `cohortgate.gate.claim`, as `compare` does."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product

from numpy.random import Generator
from scipy import stats

from benchmarks.gate import cohorts
from cohortgate.gate.claim import Claim
from cohortgate.gate.quantity import Quantity
from cohortgate.gate.verdict import Verdict
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.guards import Guard

Draw = Callable[[Generator, int], Contrast]
Trial = Callable[[Generator, int, Guard], bool]
"""Whether the gate errs on one random cohort of this many patients, under a guard."""
Scenarios = Iterator[tuple[str, Trial]]

PATIENTS = (20, 22, 25, 28, 31, 35, 40, 45, 50, 56, 63, 70, 80, 90, 100, 115, 130, 150, 175, 200)
CLUSTERS = ("1-4 cases", "5 cases", "1 or 10 cases")
MARGINS = (0.02, 0.05, 0.1)
UP_TO_HALF = ((0.0, "beta"), (0.5, "beta"), (0.5, "all or none"))


@dataclass(frozen=True, eq=False)
class Family:
    """One row of the table."""

    title: str
    scenarios: dict[str, Trial]
    target: float | None = None
    trials: int = 8_000
    """How many cohorts each stage of the search may draw."""
    patients: Sequence[int] = PATIENTS
    bounded: bool = False
    """Whether the metric has a finite range, and so a worst case."""


def passes(claim: Claim) -> bool:
    """No guard passes what the standard interval does not, and that is the quickest to ask."""
    return claim.clears("none") and claim.verdict() is Verdict.PASS


def false_pass(draw: Draw, margin: float) -> Trial:
    return lambda rng, patients, guard: passes(Claim.no_worse(draw(rng, patients), margin, guard))


def shifted(draw: Callable[..., Contrast], **options: object) -> Trial:
    return false_pass(partial(draw, shift=-1.0, **options), 1.0)


def normal() -> Scenarios:
    yield "1 case", shifted(cohorts.continuous)
    for sizes, correlation in product(("1-4 cases", "1 or 10 cases"), (0, 0.5, 0.9)):
        trial = shifted(cohorts.continuous, sizes=sizes, correlation=correlation)
        yield f"{sizes}, correlation {correlation}", trial


def _proportions(
    kinds: dict[str, cohorts.Outcomes], dependences: Sequence[tuple[float, str]]
) -> Iterator[tuple[str, Draw, cohorts.Outcomes]]:
    for (kind, outcomes), sizes, (correlation, model) in product(kinds.items(), CLUSTERS, dependences):
        draw = partial(
            cohorts.clustered, outcomes=outcomes, sizes=sizes, correlation=correlation, model=model
        )
        yield (
            f"{kind}, {sizes}, correlation {correlation:g}" + f" ({model})" * (0 < correlation < 1),
            draw,
            outcomes,
        )


def clustered_binary(dependences: Sequence[tuple[float, str]]) -> Scenarios:
    kinds = {
        f"margin {margin}, {gained:.0%} gained": cohorts.binary(gained, gained + margin)
        for margin, gained in product(MARGINS, (0, 0.02, 0.1))
    }
    for name, draw, outcomes in _proportions(kinds, dependences):
        yield name, false_pass(draw, -outcomes.difference)


def micro_f1(dependences: Sequence[tuple[float, str]]) -> Scenarios:
    kinds = {
        f"margin {margin}, {errors:.0%} errors, more {harm}": cohorts.micro_f1(errors, margin, harm)
        for margin, errors, harm in product(MARGINS, (0.01, 0.15), ("misses", "false findings"))
    }
    for name, draw, outcomes in _proportions(kinds, dependences):
        yield name, false_pass(draw, -outcomes.difference)


def clustered_goal() -> Scenarios:
    def trial(draw: Draw, goal: float) -> Trial:
        return lambda rng, patients, guard: passes(
            Claim(Quantity(Contrast([], draw(rng, patients).candidate)), goal, 1, guard)
        )

    kinds = {f"at least {goal}": cohorts.binary(0, 1 - goal) for goal in (0.8, 0.9, 0.95)}
    for name, draw, outcomes in _proportions(kinds, UP_TO_HALF):
        yield name, trial(draw, 1 + outcomes.difference)


def seeds(count: int) -> Scenarios:
    for spread in (0.05, 0.2, 1):
        yield (
            f"seeds' deviation {spread} of the patients'",
            shifted(cohorts.retrained, seeds=count, spread=spread),
        )


def lost_power() -> Scenarios:
    """The gate never passes where the t test does not, so the share of these trials is the gap in power."""

    @cache
    def critical(patients: int) -> float:
        return float(stats.t.isf(0.025, patients - 1))

    def trial(rng: Generator, patients: int, guard: Guard, power: float) -> bool:
        lead = (critical(patients) + reach[power]) / math.sqrt(patients)
        contrast = cohorts.continuous(rng, patients, lead - 1)
        excess = contrast.candidate[0].numerators + 1
        by_t = excess.mean() / excess.std(ddof=1) * math.sqrt(patients) >= critical(patients)
        return bool(by_t) and not passes(Claim.no_worse(contrast, 1, guard))

    reach = {power: float(stats.norm.ppf(power)) for power in (0.3, 0.5, 0.8)}
    for power in reach:
        yield f"t test's power about {power:.0%}", partial(trial, power=power)


def hardest(family: Family, kind: str) -> Family:
    """The scenarios where harm is rare and takes whole patients.

    A family's search spreads over so many cells that it can drop these by chance.
    """
    scenarios = {
        name: trial for name, trial in family.scenarios.items() if kind in name and "all or none" in name
    }
    return replace(family, title=f"{family.title}, hardest scenarios", scenarios=scenarios)


def families() -> dict[str, Family]:
    def skewed(noise: str) -> Family:
        return Family(f"Skewed differences, {noise}", {"1 case": shifted(cohorts.continuous, noise=noise)})

    collapse = false_pass(partial(cohorts.collapsing, loss=0.02), 0.02)
    rare = {
        f"{share:.0%} have it": false_pass(partial(cohorts.organs, loss=0.05, rarest=share), 0.05)
        for share in (0.05, 0.2)
    }
    biases = {
        f"the baseline's bias is {bias}": false_pass(partial(cohorts.biased, loss=0.3, bias=bias), 0.3)
        for bias in (0, 0.1, 1)
    }
    identical = dict(clustered_binary([(1, "")])) | dict(micro_f1([(1, "")]))
    bounded = partial(Family, bounded=True)
    binary = bounded(
        "Clustered binary, correlation up to 0.5", dict(clustered_binary(UP_TO_HALF)), 0.05, 120_000
    )
    f1 = bounded("Micro F1, correlation up to 0.5", dict(micro_f1(UP_TO_HALF)), 0.05, 120_000)
    return {
        "normal": Family("Normal differences", dict(normal()), 0.035, 60_000),
        "clustered": binary,
        "clustered-hardest": hardest(binary, ", 0% gained"),
        "f1": f1,
        "f1-hardest": hardest(f1, ", 1% errors"),
        "power": Family("Power lost against a paired t test", dict(lost_power()), 0.05, 20_000),
        "goal": bounded("A goal for a clustered proportion", dict(clustered_goal()), trials=30_000),
        "correlation-1": bounded("Clustered binary and micro F1, correlation 1", identical, trials=50_000),
        "exponential": skewed("exponential"),
        "lognormal": skewed("lognormal"),
        "collapse": bounded("Dice collapses by 0.8 in 2.5% of cases", {"margin 0.02": collapse}),
        "rare-organ": bounded("A macro mean with one rare organ", rare),
        "bias": Family("A margin on a signed bias", biases),
        "3-seeds": Family("Three training seeds a side", dict(seeds(3)), trials=15_000),
        "2-seeds": Family("Two training seeds a side", dict(seeds(2)), trials=15_000),
        "1-seed": Family("One seed a side, read as a verdict on the recipe", dict(seeds(1))),
    }
