"""The metrics that are computed from other metrics' rows.

They add none, so a result that never declared one, such as an old baseline, can still be compared on it.
A stated value is part of the metric's name, and so only like is compared with like.
"""

from collections.abc import Iterator, Mapping

from cohortgate.core.errors import InputError, listing
from cohortgate.core.metric import Metric, Ranking
from cohortgate.tasks.classification.decisions import ScoreKind, refuse_unscored
from cohortgate.tasks.classification.options import ClassificationOptions

_KAPPA_POWERS = {"linear": 1, "quadratic": 2}


def derived_declarations(
    names: list[str], score_kind: ScoreKind, options: ClassificationOptions, *, exclusive: bool
) -> dict[str, Metric]:
    declared = _of_all_classes(names) if exclusive else {}
    families = [
        *(() if exclusive else _accuracies(names)),
        *_at_prevalences(names, options.prevalence or []),
        *_of_curves(names, score_kind, options),
    ]
    for family, by_name in families:
        own = {f"{family}/{name}": metric for name, metric in by_name.items()}
        if len(own) == len(names):
            declared[f"{family}/macro"] = by_name[names[0]].macro(list(own))
        declared |= own
    return declared | _kappas(names, options.grades, exclusive=exclusive)


def _of_all_classes(names: list[str]) -> dict[str, Metric]:
    recalls = [f"sensitivity/{name}" for name in names]
    return {
        "accuracy": Metric(estimator="pooled", inputs=tuple(recalls), range=(0, 1), proportion=True),
        "balanced_accuracy": Metric.share().macro(recalls),
    }


def _accuracies(names: list[str]) -> Iterator[tuple[str, dict[str, Metric]]]:
    yield "accuracy", _each(names, Metric(estimator="pooled", proportion=True), "sensitivity", "specificity")
    yield (
        "balanced_accuracy",
        _each(names, Metric(estimator="balanced_accuracy"), "sensitivity", "specificity"),
    )


def _at_prevalences(
    names: list[str], stated: list[float] | Mapping[str, float]
) -> Iterator[tuple[str, dict[str, Metric]]]:
    if isinstance(stated, Mapping):
        refuse_unscored(stated, names, "prevalence")
        wanted = {level: [name for name in names if stated.get(name) == level] for level in stated.values()}
    else:
        wanted = dict.fromkeys(stated, names)
    for level, own in wanted.items():
        for family, share, inputs in (
            ("ppv", level, ("sensitivity", "specificity")),
            ("npv", 1 - level, ("specificity", "sensitivity")),
        ):
            metric = Metric(estimator="predictive_value", parameters={"prevalence": share})
            yield f"{family}_at_prevalence_{level}", _each(own, metric, *inputs)


def _of_curves(
    names: list[str], score_kind: ScoreKind, options: ClassificationOptions
) -> Iterator[tuple[str, dict[str, Metric]]]:
    wanted = {"average_precision": Metric(estimator="average_precision")} if options.average_precision else {}
    for found, fixed, levels in (
        ("sensitivity", "specificity", options.at_specificity),
        ("specificity", "sensitivity", options.at_sensitivity),
    ):
        for level in levels or ():
            wanted[f"{found}_at_{fixed}_{level}"] = Metric(estimator="roc_point", parameters={fixed: level})
    if score_kind is not ScoreKind.DECISIONS:  # The two sides of a run share their options.
        for family, metric in wanted.items():
            yield family, _each(names, metric.model_copy(update={"ranking": Ranking(columns=())}), "auroc")


def _kappas(names: list[str], grades: list[str] | None, *, exclusive: bool) -> dict[str, Metric]:
    if grades is None:
        return {}
    if not exclusive:
        raise InputError(
            "grades puts classes in order, but these tables hold findings, of which a case may have several. "
            "Give the reference as one column of grades, or name its columns with classes=[...]."
        )
    if set(grades) != set(names):
        raise InputError(
            f"grades lists {listing(grades)}, but the classes are {listing(names)}. List every class, from "
            "the lowest to the highest. If no case has one of the grades, give them all as classes= too."
        )
    inputs = tuple(f"{family}/{grade}" for family in ("sensitivity", "ppv") for grade in grades)
    kappa = Metric(estimator="weighted_kappa", inputs=inputs, by_case=False, range=(-1, 1))
    return {
        f"kappa_{weights}": kappa.model_copy(update={"parameters": {"power": float(power)}})
        for weights, power in _KAPPA_POWERS.items()
    }


def _each(names: list[str], metric: Metric, *families: str) -> dict[str, Metric]:
    """Declare a share for each finding, which reads that finding's metrics of these families."""
    shared = {"range": (0.0, 1.0), "by_case": False}
    return {
        name: metric.model_copy(update=shared | {"inputs": tuple(f"{family}/{name}" for family in families)})
        for name in names
    }
