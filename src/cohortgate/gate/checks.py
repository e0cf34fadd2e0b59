"""Turn a claim into the figures and reasons of a check."""

import math
from typing import Any

import numpy as np

from cohortgate.core.errors import InputError, listing
from cohortgate.core.hashing import rounded
from cohortgate.core.metric import Metric
from cohortgate.gate.arms import Arms, Target
from cohortgate.gate.claim import MIN_PATIENTS, Claim
from cohortgate.gate.verdict import Check, Verdict
from cohortgate.stats.contrast import Contrast


def check_of(claim: Claim, target: Target, arms: Arms, **stated: Any) -> Check:
    """Return a check with a claim's figures. What is `stated` takes their place."""
    return Check(**figures_of(claim, target, arms) | rounded(stated))


def figures_of(claim: Claim, target: Target, arms: Arms) -> dict[str, Any]:
    """Return the fields of a check that follow from its claim alone."""
    low, high = claim.quantity.interval()
    worst_case = claim.guarded("worst_case")
    figures = {
        "estimate": claim.quantity.value,
        "low": low,
        "high": high,
        "worst_case": worst_case if math.isfinite(worst_case) else None,
        "patients": claim.contrast.patients,
        "from_zero": claim.quantity.from_zero,
        "ideal": claim.contrast.metric.ideal,
        "good_side": "above" if claim.sign > 0 else "below",
    }
    return {**arms.difference(*target).model_dump(), **rounded(figures), "limit": claim.limit + 0.0}


def guard_and_doubt(claim: Claim, target: Target, verdict: Verdict) -> dict[str, Any]:
    """Return a `require` check's guard and, if it is inconclusive, why and what would settle it."""
    guard, guarded = claim.guard, claim.guarded(claim.guard)
    if guard == "worst_case" and claim.has_interval and math.isnan(guarded):
        raise InputError(
            f"{target.metric} has no worst case: `guard: worst_case` needs a metric with a lowest and a "
            "highest possible value, as Dice has, or a percentile. Give this rule `guard: usual` or "
            "`statistic: median`. For a score table, state the range when you score it, as in "
            "'ranges={dice:[0,1]}'."
        )
    stated: dict[str, Any] = {"guard": guard, "guarded": guarded if math.isfinite(guarded) else None}
    if verdict is Verdict.INCONCLUSIVE:
        stated["patients_needed"], stated["would_settle_as"] = claim.patients_needed() or (None, None)
        stated["reason"] = _doubt(claim, can_be_settled=stated["patients_needed"] is not None)
    return stated


def _doubt(claim: Claim, *, can_be_settled: bool) -> str:
    contrast = claim.contrast
    if not claim.is_testable():
        return too_small(contrast)
    if claim.clears("none") and claim.guard == "none":
        return "every patient gave the same value, and an interval with no width proves nothing"
    if claim.clears("none"):
        return (
            f"the interval clears the limit, but the {claim.guard} guard does not. The guard is a stricter "
            "bound, which allows for rare failures that a cohort of this size could have missed"
        )
    if can_be_settled:
        return "the interval spans the limit"
    if contrast.has_seeds:
        return (
            "the interval spans the limit, and the seeds differ so much that more patients would not settle "
            "it without more seeds"
        )
    return "the estimate is at the limit, so more patients are unlikely to settle it"


def refuse_idle_margin(name: str, metric: Metric, margin: float) -> None:
    """Refuse a margin as wide as the metric's range. Often it was written in percent."""
    lowest, highest = metric.range
    if lowest is not None and highest is not None and margin >= highest - lowest:
        raise InputError(
            f"{name} runs from {lowest:g} to {highest:g}, so it can never be worse by more than {margin:g}. "
            "Give the amount in the metric's own unit: for 2 percentage points, write 0.02."
        )


def too_small(contrast: Contrast) -> str:
    """Say why a contrast cannot be tested."""
    patients, sample = contrast.fewest_patients, contrast.candidate[0].parts[0]
    if contrast.metric.ranking and contrast.patients and not patients:
        return "one side has no scores to rank, and this metric needs scores such as probabilities"
    if patients >= MIN_PATIENTS:
        return "the value is undefined, or becomes so when one patient is left out"
    return f"too few patients: {patients} {sample.BASIS}, and {MIN_PATIENTS} are needed"


def capped_losses(claim: Claim, target: Target, arms: Arms) -> str | None:
    """Say why a claim fails though its interval reaches the limit, and name the cases behind that."""
    if claim.is_past_limit() or not claim.harm.is_capped:
        return None
    if claim.harm.is_hidden_by_seeds:
        return (
            "the spread between training seeds widens the interval, but a test over the patients and a test "
            "over the seeds each show the harm"
        )
    patients = np.array(arms.patient_ids(*target[:2]))[claim.harm.worst_patients()]
    values = arms.case_values(*target[:2])
    table = arms.case_table.iloc[values.cases].assign(gain=values.gain(arms.declarations[target.metric]))
    theirs = table[table["patient"].isin(patients)].sort_values("gain", kind="stable")
    named = (
        listing(theirs.drop_duplicates("patient")["case"], limit=5)
        if len(theirs)
        else f"patient{'s' * (len(patients) > 1)} {listing(patients, limit=5)}"
    )
    return (
        f"the loss in {named} is so large that it widens the interval. With such extreme losses capped, the "
        "candidate is clearly worse"
    )
