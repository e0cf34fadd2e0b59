"""What a result or a verdict does not show, as pairs of a heading and its sentences."""

from collections.abc import Iterable

from cohortgate.core.errors import listing
from cohortgate.core.metric import leading_metrics
from cohortgate.core.observations import WHOLE, Slice
from cohortgate.core.scorecard import Scorecard
from cohortgate.gate.claim import MIN_PATIENTS
from cohortgate.gate.judge import ComparisonData
from cohortgate.report import wording

_NO_SUBGROUPS = (
    "Subgroups",
    "The cohort has none, so poor scores at one site, scanner or size could hide in the mean.",
)
_ELSEWHERE = (
    "Other patients",
    "The figures hold for this cohort and its reference. Other sites, scanners and populations may differ.",
)
_OTHER_READERS = (
    "Other readers",
    "The intervals show how the figures could vary with other patients, but not with other readers.",
)
_NO_DEVICE = "cohortgate is an evaluation tool, not a medical device."


def result_caveats(card: Scorecard) -> list[tuple[str, str]]:
    sizes = {
        Slice(axis, level): max((estimate.patients for estimate in found.values()), default=0)
        for axis, levels in card.subgroups.items()
        for level, found in levels.items()
    }
    patients = card.case_table["patient"][card.case_table["status"] != "unscored"].nunique()
    caveats = [_rare(patients, sizes.items())]
    if not sizes:
        caveats.append(_NO_SUBGROUPS)
    if small := [part for part, size in sizes.items() if size < MIN_PATIENTS]:
        text = f"Intervals are too narrow with under {MIN_PATIENTS} patients, as in {listing(small)}."
        caveats.append(("Small subgroups", text))
    return [
        *caveats,
        (
            "Better or worse",
            "Two models can differ even when their intervals overlap. To find out, run cohortgate compare, "
            "which compares them patient by patient.",
        ),
        _OTHER_READERS
        if card.summary.by_readers
        else ("Retraining", "This is one model. The intervals leave out the spread between training seeds."),
        _ELSEWHERE,
        ("Clinical safety", _NO_DEVICE),
    ]


def verdict_caveats(ruling: ComparisonData) -> list[tuple[str, str]]:
    judgement, slices = ruling.judgement, ruling.arms.slices
    checks = [check for check in judgement.checks if check.metric and check.case is None]
    caveats = [_rare(judgement.patients, [(c.slice, c.patients) for c in checks if c.slice != WHOLE])]
    if any(check.rule == "watch" and check.verdict == "pass" for check in checks):
        text = (
            "A watch passes when it finds no harm, which does not prove that there is none. To show that the "
            "candidate is no worse, write a require rule with a margin."
        )
        caveats.append(("Absence of harm", text))
    if judgement.untested:
        small = listing(dict.fromkeys(own.subject for own in judgement.untested))
        caveats.append(
            ("Too small to tell", f"With under {MIN_PATIENTS} patients, these were not tested: {small}.")
        )
    if not slices:
        caveats.append(_NO_SUBGROUPS)
    looked_at = {figures.slice for figures in [*checks, *judgement.untested]}
    if unseen := [part for part in slices if part not in looked_at]:
        caveats.append(("Unchecked subgroups", f"No rule looks at {listing(unseen)}."))
    named = {figures.metric for figures in [*checks, *judgement.untested]}
    if free := [name for name in leading_metrics(judgement.declarations) if name not in named]:
        caveats.append(("Unchecked metrics", f"No rule checks the cohort's {listing(free)}."))
    return [
        *caveats,
        _OTHER_READERS
        if any(card.summary.by_readers for card in [*ruling.arms.baseline, *ruling.arms.candidate])
        else ("Retraining", _seeds(len(judgement.baseline), len(judgement.candidate))),
        _ELSEWHERE,
        ("Clinical safety", f"{_NO_DEVICE} A pass means that the stated rules held on this cohort."),
    ]


def _rare(patients: int, subgroups: Iterable[tuple[Slice, int]]) -> tuple[str, str]:
    text = wording.unseen_failures(patients)
    smallest = min((found for found in subgroups if found[1]), key=lambda found: found[1], default=None)
    if smallest and smallest[1] < patients:
        text += f" In {smallest[0]}, with {smallest[1]:,}, that is {wording.unseen_share(smallest[1])}."
    return "Rare failures", text


def _seeds(baseline: int, candidate: int) -> str:
    if max(baseline, candidate) == 1:
        return "The intervals leave out the spread between training seeds."
    seeds = (
        f"seeds: {baseline} of the baseline and {candidate} of the candidate"
        if baseline
        else f"{candidate} seeds"
    )
    return (
        f"Values are means over {seeds}. "
        "The intervals include the spread between them, but a single seed may do worse than the mean."
    )
