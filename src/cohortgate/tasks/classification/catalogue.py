"""What each metric of the classification task means, for the manual."""

from cohortgate.core.metric import Metric
from cohortgate.tasks.classification import calibration, metrics
from cohortgate.tasks.classification.decisions import ScoreKind
from cohortgate.tasks.classification.derived import derived_declarations
from cohortgate.tasks.classification.options import ClassificationOptions

MEANINGS = {
    "sensitivity": "The share of positive cases that are called positive: TP / (TP + FN).",
    "specificity": "The share of negative cases that are called negative: TN / (TN + FP).",
    "ppv": "The positive predictive value, or the share of positive calls that are right: TP / (TP + FP).",
    "npv": "The negative predictive value, or the share of negative calls that are right: TN / (TN + FN).",
    "f1": "The harmonic mean of sensitivity and PPV: 2 TP / (2 TP + FP + FN).",
    "accuracy": (
        "The share of calls that are right. The bare name is for multi-class data, over all classes."
    ),
    "balanced_accuracy": (
        "The mean of sensitivity and specificity. The bare name is for multi-class data, and is the mean of "
        "the classes' sensitivities."
    ),
    "auroc": (
        "The area under the ROC curve: the share of pairs of a positive and a negative case in which the "
        "positive scores higher. A tie counts half. It needs scores."
    ),
    "brier": "The mean squared error of the probability. It needs probabilities.",
    "sensitivity_at_specificity_0.9": (
        "With `at_specificity=0.9`, the sensitivity at that point of the ROC curve. Tied scores are crossed "
        "in a straight line, as in pROC's `coords`."
    ),
    "specificity_at_sensitivity_0.9": (
        "With `at_sensitivity=0.9`, the specificity at that point of the ROC curve."
    ),
    "average_precision": (
        "With `average_precision=true`, the mean precision at each positive case's score, as in "
        "scikit-learn. It depends on the prevalence."
    ),
    "ppv_at_prevalence_0.02": (
        "With `prevalence=0.02`, the PPV at that prevalence. Bayes' rule gives it from the sensitivity and "
        "specificity at the threshold."
    ),
    "npv_at_prevalence_0.02": "With `prevalence=0.02`, the NPV at that prevalence.",
    "kappa_linear": "With `grades`, Cohen's kappa over all classes, with linear weights.",
    "kappa_quadratic": "With `grades`, Cohen's kappa over all classes, with quadratic weights.",
    "calibration_slope": (
        "With `calibration=true`, the b of the logistic regression logit P(positive) = a + b logit(p). "
        "Under 1, the probabilities are too extreme."
    ),
    "calibration_intercept": (
        "With `calibration=true`, the a of that regression when b is held at 1, also called calibration in "
        "the large. Under 0, the probabilities are too high."
    ),
    "ece": (
        "With `calibration=true`, the expected calibration error: the mean gap between the probability and "
        "the share of positive cases, in ten groups of equal size."
    ),
    "net_benefit_0.1": (
        "With `net_benefit=0.1`, the gain from treating each case whose probability is 0.1 or more: (TP - "
        "FP * 0.1 / 0.9) / cases."
    ),
}


def declared() -> dict[str, Metric]:
    """Return every metric of findings and of graded classes, with an example for each option's value."""
    names, kind = ["<finding>"], ScoreKind.PROBABILITIES
    options = ClassificationOptions(
        at_specificity=[0.9],
        at_sensitivity=[0.9],
        average_precision=True,
        prevalence=[0.02],
        calibration=True,
        net_benefit=[0.1],
    )
    return (
        metrics.declarations(names, kind)
        | calibration.declarations(names, kind, options)
        | derived_declarations(names, kind, options, exclusive=False)
        | derived_declarations(names, kind, ClassificationOptions(grades=names), exclusive=True)
    )
