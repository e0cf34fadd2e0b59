"""How often a `watch` blocks a model that is no worse, and how often it finds one harmed subgroup.

Each cohort is watched as a whole and in 20 subgroups: axes of equal levels, assigned at random. The standard
method is a one-sided paired t test on each patient's change, under Holm's correction.
"""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy import special

from benchmarks.gate import auroc, cohorts
from benchmarks.gate.scenarios import Draw
from cohortgate.gate.claim import MIN_PATIENTS, Claim, HarmTest, scan
from cohortgate.gate.verdict import Verdict
from cohortgate.stats.contrast import Contrast
from cohortgate.stats.families import Ratios

LAYOUTS = ((20, 2), (50, 5), (200, 20), (200, 2))
"""Patients, and levels of each axis."""


def skewed(rng: Generator, patients: int) -> Contrast:
    before, after = rng.lognormal(size=(2, patients))
    return cohorts.changed_by(after - before, np.ones(patients, np.intp))


def lopsided(rng: Generator, patients: int) -> Contrast:
    """Equal means, but not exchangeable: most patients lose a little, and a few gain much."""
    return cohorts.changed_by(-cohorts.NOISES["lognormal"](rng, patients), np.ones(patients, np.intp))


_LOPSIDED = "Most lose a little, a few gain much"
_COIN = partial(cohorts.clustered, outcomes=cohorts.binary(0.15, 0.15), correlation=0.5)
EQUAL: dict[str, Draw] = {
    "Normal differences": partial(cohorts.continuous, shift=0),
    "Normal, 1 or 10 cases": partial(cohorts.continuous, shift=0, sizes="1 or 10 cases", correlation=0.5),
    "Lognormal on both sides": skewed,
    _LOPSIDED: lopsided,
    "One binary outcome": partial(_COIN, sizes="1 case"),
    "Binary, 1-4 cases": partial(_COIN, sizes="1-4 cases"),
    "A macro mean with a rare organ": partial(cohorts.organs, loss=0, rarest=0.2),
    "Three seeds a side": partial(cohorts.retrained, shift=0, seeds=3, spread=0.2),
    "AUROC": auroc.Scenario(margin=0, prevalence=0.5).contrast,
}


def watched(rng: Generator, whole: Contrast, levels: int, loss: float = 0) -> tuple[bool, bool, float]:
    """Return whether the gate fails, whether it blocks at all, and whether the t tests fail.

    Each case of the first subgroup loses `loss` more. The t tests are NaN for anything but a mean.
    """
    axes = [rng.permutation(len(whole.present)) % levels for _ in range(20 // levels)]
    groups = [axis == level for axis in axes for level in range(levels)]
    if loss:
        (own,) = whole.candidate
        harmed = replace(own, numerators=own.numerators - loss * own.sizes * groups[0][:, None])
        whole = Contrast(whole.baseline, [harmed])
    claims = [Claim.no_worse(contrast, 0) for contrast in [whole, *map(whole.among, groups)]]
    tests = {
        claim: test for claim in claims if (test := HarmTest.of(claim, is_subgroup=claim is not claims[0]))
    }
    verdict = Verdict.worst(found.verdict for found in scan(tests, lambda own: own, lambda _: whole).values())
    return verdict is Verdict.FAIL, verdict is not Verdict.PASS, _by_t(whole, groups)


def rates(draw: Draw, patients: int, levels: int, trials: int, loss: float = 0) -> np.ndarray:
    rng = np.random.default_rng([patients, levels])
    return np.mean([watched(rng, draw(rng, patients), levels, loss) for _ in range(trials)], axis=0)


def _by_t(whole: Contrast, groups: list[np.ndarray]) -> float:
    if not isinstance(whole.candidate[0], Ratios):
        return np.nan
    change = whole.coefficients @ [(own.numerators / own.sizes)[:, 0] for own in whole.samples]
    parts = [own for own in [change, *(change[group] for group in groups)] if len(own) >= MIN_PATIENTS]
    least = min(
        special.stdtr(len(own) - 1, own.mean() / max(own.std(ddof=1), 1e-12) * len(own) ** 0.5)
        for own in parts
    )
    return least * len(parts) <= 0.05


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1_000)
    trials = parser.parse_args().trials
    headings = " | ".join(f"{patients} patients, by {patients // levels}" for patients, levels in LAYOUTS)
    print(f"| Fails / blocks (t tests) | {headings} |\n|---|{'--:|' * len(LAYOUTS)}")
    rows = [(name, draw, 0) for name, draw in EQUAL.items()]
    rows += [(f"Power: {name}", EQUAL[name], 1) for name in ("Normal differences", _LOPSIDED)]
    for name, draw, loss in rows:
        own = trials // 2 if loss or name in ("Three seeds a side", "AUROC") else trials
        cells = ("{:.1%} / {:.1%} ({:.1%})".format(*rates(draw, *layout, own, loss)) for layout in LAYOUTS)
        print(f"| {name} | {' | '.join(cells).replace(' (nan%)', '')} |", flush=True)


if __name__ == "__main__":
    main()
