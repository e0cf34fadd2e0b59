"""Which answers a judge or a person reads, when they cannot read them all."""

import random
from collections.abc import Sequence

from cohortgate.tasks.agent.gold import GoldCase

SEED = 20260821


def stratified(cases: Sequence[GoldCase], size: int, seed: int = SEED) -> list[GoldCase]:
    """Sample `size` cases: half adversarial, then one of each other category, then the rest in order."""
    if len(cases) <= size:
        return list(cases)
    rng = random.Random(seed)
    adversarial = [case for case in cases if case.difficulty == "adversarial"]
    rng.shuffle(adversarial)
    picked = adversarial[: size // 2]
    for category in sorted({case.category for case in cases}):
        left = [case for case in cases if case.category == category and case not in picked]
        if left and len(picked) < size and not category.startswith("adversarial"):
            picked.append(rng.choice(left))
    return [*picked, *(case for case in cases if case not in picked)][:size]
