"""Turn a claim into the figures and reasons of a check."""

import math
from typing import Any

import numpy as np

from cohortgate.core.errors import InputError, listing
from cohortgate.core.hashing import rounded
from cohortgate.core.metric import Metric
from cohortgate.gate.arms import Arms, Target
from cohortgate.gate.claim import MIN_PATIENTS, Claim
from cohortgate.gate.verdict import Check
from cohortgate.stats.contrast import Contrast


def check_of(claim: Claim, target: Target, arms: Arms, **stated: Any) -> Check:
    """Return a check with a claim's figures. What is `stated` takes their place."""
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
    return Check(**arms.difference(*target).model_dump() | rounded(figures | stated), limit=claim.limit + 0.0)


def refuse_idle_margin(name: str, metric: Metric, margin: float) -> None:
    """Refuse a margin as wide as the metric's range. Often it was written in percent."""
    lowest, highest = metric.range
    if lowest is not None and highest is not None and margin >= highest - lowest:
        raise InputError(
            f"{name} runs from {lowest:g} to {highest:g}, so it can never be worse by more than {margin:g}. "
            "Give the amount in the metric's own unit: 2 points are 0.02."
        )


def too_small(contrast: Contrast) -> str:
    """Say why a contrast cannot be tested."""
    patients, sample = contrast.fewest_patients, contrast.candidate[0].parts[0]
    if contrast.metric.ranking and contrast.patients and not patients:
        return "one side has no scores to rank"
    if patients >= MIN_PATIENTS:
        return "the value is undefined, or becomes so when one patient is left out"
    return f"too few patients: {patients} {sample.BASIS}, and {MIN_PATIENTS} are needed"


def capped_losses(claim: Claim, target: Target, arms: Arms) -> str | None:
    """Say why a claim fails though its interval reaches the limit, and name the cases behind that."""
    if claim.is_past_limit() or not claim.harm.is_capped:
        return None
    if claim.harm.is_hidden_by_seeds:
        return (
            "the spread between seeds widens the interval, but the patients and the seeds each show the harm"
        )
    patients = np.array(arms.patient_ids(*target[:2]))[claim.harm.worst_patients()]
    values = arms.case_values(*target[:2])
    table = arms.case_table.iloc[values.cases].assign(gain=values.gain(arms.declarations[target.metric]))
    theirs = table[table["patient"].isin(patients)].sort_values("gain", kind="stable")
    named = theirs.drop_duplicates("patient")["case"] if len(theirs) else patients
    return (
        f"the loss in {listing(named, limit=5)} widens the interval, "
        "and the harm is shown when no loss counts for more than a cap"
    )
