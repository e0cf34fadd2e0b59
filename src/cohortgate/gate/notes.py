"""What a reader of a verdict should know beside its checks."""

import math
from collections.abc import Sequence

import numpy as np

from cohortgate.core.errors import counted, listing
from cohortgate.core.observations import WHOLE
from cohortgate.gate.arms import Arms, Target
from cohortgate.gate.claim import COULD_LACK_GAINS
from cohortgate.gate.comparable import Named
from cohortgate.gate.overlap import predicts_alike
from cohortgate.gate.verdict import Check, Verdict

ENOUGH_SEEDS = 3
_MOST_WORST_SEEDS = 3
_FEWEST_FOR_SCALE = 5
_GOALS_NEEDED = {"higher": ["at_least"], "lower": ["at_most"], "zero": ["at_least", "at_most"]}


def notes_on(arms: Arms, checks: Sequence[Check], metrics: list[str]) -> list[str]:
    """Return a verdict's notes. `metrics` are those by which single cases are judged."""
    return [
        *(
            f"{name} is not compared: it depends on the whole cohort, which changed."
            for name in arms.incomparable
        ),
        *_on_scales(arms, metrics),
        *_on_checks(checks, arms),
        *_on_sides(arms, metrics),
        *_from_scoring(arms),
    ]


def worst_seed_notes(candidate: Sequence[Named], checks: Sequence[Check], arms: Arms) -> list[str]:
    """Name the candidate's worst seed, which a mean can hide. The checks that block come first."""
    if len(candidate) < 2:
        return []
    ordered = sorted(checks, key=lambda check: (check.verdict is Verdict.PASS, check.slice != WHOLE))
    relevant = [c for c in ordered if c.metric and (c.slice == WHOLE or c.verdict is not Verdict.PASS)]
    notes = []
    for target in dict.fromkeys(Target(str(c.metric), c.slice, c.statistic or "mean") for c in relevant):
        contrast, metric = arms.contrast(*target), arms.declarations[target.metric]
        values = np.array([sample.value for sample in contrast.candidate])
        if np.ptp(values) > contrast.noise:
            worst = int(np.argmin(metric.sign * metric.score(values)))
            subject = arms.difference(*target).subject
            notes.append(
                f"The candidate's worst seed for {subject} is {candidate[worst].name}, "
                f"with {values[worst]:.3g}. The others average {np.delete(values, worst).mean():.3g}."
            )
        if len(notes) == _MOST_WORST_SEEDS:
            break
    return notes


def _on_scales(arms: Arms, metrics: list[str]) -> list[str]:
    """Return a note on scores that differ by one power of ten in case after case, as other units would."""
    notes = []
    for name in metrics if arms.baseline else ():
        values = arms.case_values(name)
        usable = (values.baseline > 0) & (values.candidate > 0)
        if usable.sum() < _FEWEST_FOR_SCALE or arms.declarations[name].unit:
            continue
        low, middle, high = np.log10(
            np.percentile(values.candidate[usable] / values.baseline[usable], [25, 50, 75])
        )
        if (power := round(middle)) and power - 0.15 < low <= high < power + 0.15:
            notes.append(
                f"The candidate's {name} is about {10.0**power:g} times the baseline's in most cases, so the "
                "two may be in other units, or a share and a percentage. If so, give them one scale."
            )
    return notes


def _on_checks(checks: Sequence[Check], arms: Arms) -> list[str]:
    passed = [c for c in checks if c.rule == "require" and c.verdict is Verdict.PASS and c.low is not None]
    flat = {c.label for c in passed if c.axis is None and c.low == c.high == c.guarded}
    goals = {(str(c.metric), c.test) for c in checks if c.test in ("at_most", "at_least")}
    contrary = {
        name
        for name, _ in goals
        if not {(name, test) for test in _GOALS_NEEDED[arms.declarations[name].direction]} <= goals
    }
    watched = [c for c in checks if c.rule == "watch" and c.verdict is Verdict.PASS]
    lacking = {c.subject for c in watched if c.reason == COULD_LACK_GAINS}
    spared = {
        c.subject
        for c in watched
        if c.low is not None and c.high is not None
        if (c.high < c.limit if c.good_side == "above" else c.low > c.limit)
    }
    gapped = {c.label for c in checks if c.test == "max_gap"} - {
        c.label for c in checks if c.test != "max_gap"
    }
    remarks = {
        "A gap also closes when the rest of the cohort gets worse, and no rule would catch that for {}. Add "
        "a rule with a margin or a goal, such as at_least.": gapped,
        "These look worse by their own interval, and pass only after the correction for multiple "
        "comparisons, so they deserve a look: {}.": spared - lacking,
        "These look worse, but that may be chance. A few patients in the cohort improved greatly, small "
        "subgroups can easily include none of them, and otherwise these patients changed much as the rest "
        "did: {}.": lacking,
        "No patient differs from the others in {}, so the interval has no width and overstates the "
        "certainty. If this is a yes-or-no outcome, score it as 1 and 0, which gets a proper interval.": flat,
        "The goal for {} points against the metric's direction, so a very poor model would pass it. Check "
        "whether at_least and at_most are mixed up.": contrary,
    }
    narrowed = [f"In the gap of {c.subject}, {c.reason}." for c in passed if c.test == "max_gap" and c.reason]
    return [*(text.format(listing(sorted(names))) for text, names in remarks.items() if names), *narrowed]


def _from_scoring(arms: Arms) -> list[str]:
    """Return the results' own notes. Each says whose it is, unless every result has it."""
    owners: dict[str, list[str]] = {}
    for side, cards in (("Baseline", arms.baseline), ("Candidate", arms.candidate)):
        for seed, card in enumerate(cards, start=1):
            for note in dict.fromkeys(card.notes):
                owners.setdefault(note, []).append(side if len(cards) == 1 else f"{side} {seed}")
    everyone = len(arms.baseline) + len(arms.candidate)
    return [note if len(own) == everyone else f"{listing(own)}: {note}" for note, own in owners.items()]


def _on_sides(arms: Arms, metrics: list[str]) -> list[str]:
    notes = []
    seeds = {"baseline": len(arms.baseline), "candidate": len(arms.candidate)}
    if any(card.summary.by_readers for card in [*arms.baseline, *arms.candidate]):
        notes.append(
            "The verdict is about these readers. For one that holds for other readers too, use `cohortgate "
            "agreement --reference`."
        )
    elif not arms.baseline and len(arms.candidate) == 1:
        notes.append(
            "This is one training seed: training the model again with another random seed could change the "
            "verdict."
        )
    elif max(seeds.values()) == 1:
        notes.append(
            "Each side is one training seed: the verdict is about these two models, and retraining either "
            "could change it. To allow for that, give three seeds or more of each."
        )
        if predicts_alike(arms.baseline[0], arms.candidate[0]):
            notes.append("The baseline and the candidate are the same predictions.")
    else:
        notes += [
            f"The {side} has {counted(count, 'training seed')}, fewer than three, "
            f"so its spread between seeds is {'poorly known' if count > 1 else 'left out'}."
            for side, count in seeds.items()
            if 0 < count < ENOUGH_SEEDS
        ]
    if arms.unscored.any():
        lost = arms.case_table["case"][arms.unscored]
        why = " of both sides, as unscored on one" if arms.baseline else ", as unscored"
        notes.append(f"Left out{why}: {listing(lost)}.")
    for name in metrics:
        if uneven := [part for part in arms.declarations[name].components if _is_one_sided(part, arms)]:
            notes.append(
                f"{name} averages {listing(uneven, limit=5)} for only one of the two models: it is undefined "
                "for the other."
            )
        values = arms.case_values(name)
        dropped = np.isnan(values.candidate) & ~np.isnan(values.baseline)
        if dropped.any():
            cases = listing(arms.case_table["case"].iloc[values.cases[dropped]], limit=5)
            notes.append(f"{name} is defined for the baseline but not the candidate in: {cases}.")
    return notes


def _is_one_sided(metric: str, arms: Arms) -> bool:
    outline = arms.outline(metric)
    return math.isnan(outline.baseline) != math.isnan(outline.candidate)
