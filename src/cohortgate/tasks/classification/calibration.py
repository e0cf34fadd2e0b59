"""Declare the metrics of calibration and net benefit. They read the rows that every result has."""

from cohortgate.core.errors import InputError, counted, listing
from cohortgate.core.metric import Metric
from cohortgate.stats.recalibration import NEAREST
from cohortgate.tasks.classification.decisions import ScoreKind
from cohortgate.tasks.classification.options import ClassificationOptions
from cohortgate.tasks.classification.study import ClassificationStudy

_CALIBRATION = {
    "calibration_slope": Metric(estimator="calibration_slope", direction="zero", ideal=1, by_case=False),
    "calibration_intercept": Metric(estimator="calibration_intercept", direction="zero", by_case=False),
    "ece": Metric(estimator="ece", direction="lower", range=(0, 1), by_case=False),
}


def declarations(
    names: list[str], score_kind: ScoreKind, options: ClassificationOptions
) -> dict[str, Metric]:
    """Return the metrics that the options ask for."""
    families = dict(_CALIBRATION) if options.calibration else {}
    for risk in options.net_benefit or ():
        families[f"net_benefit_{risk}"] = Metric(
            estimator="net_benefit", parameters={"risk": risk}, range=(-risk / (1 - risk), 1), by_case=False
        )
    if families and score_kind is not ScoreKind.PROBABILITIES:
        held = "decisions" if score_kind is ScoreKind.DECISIONS else "scores outside 0 to 1"
        raise InputError(
            f"Calibration and net benefit need probabilities, but the prediction holds {held}. Give "
            "probabilities from 0 to 1, or leave out calibration= and net_benefit=."
        )
    declared: dict[str, Metric] = {}
    for family, metric in families.items():
        components = {
            f"{family}/{name}": metric.model_copy(update={"inputs": (f"brier/{name}", f"sensitivity/{name}")})
            for name in names
        }
        # In a mean of signed errors, one finding's would cancel another's.
        if metric.direction != "zero":
            declared[f"{family}/macro"] = metric.macro(list(components))
        declared |= components
    return declared


def notes(study: ClassificationStudy, options: ClassificationOptions) -> list[str]:
    """Say where the slope rests on clipped probabilities, or does not exist."""
    if not options.calibration:
        return []
    scores, found = study.scores.clip(NEAREST, 1 - NEAREST), []
    wrong = (study.positive & (study.scores < NEAREST)) | (study.negative & (study.scores > 1 - NEAREST))
    if wrong.any():
        names = [name for name, own in zip(study.names, wrong.T, strict=True) if own.any()]
        found.append(
            f"A wrong probability of 0 or 1 counts as {NEAREST:g} from it, and weighs heavily on the "
            f"calibration slope. That applies to {counted(int(wrong.sum()), 'score')} for {listing(names)}."
        )
    separated = [
        name
        for name, own, positive, negative in zip(
            study.names, scores.T, study.positive.T, study.negative.T, strict=True
        )
        if positive.any() and negative.any()
        if own[positive].min() >= own[negative].max() or own[negative].min() >= own[positive].max()
    ]
    if separated:
        found.append(
            f"The positives' and negatives' probabilities do not overlap for {listing(separated)}, so there "
            "is no calibration slope."
        )
    return found
