"""The segmentation metrics' declarations, and the observations that one cohort's scores become."""

import math
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from cohortgate.core.metric import Metric
from cohortgate.core.observations import subgroup_column
from cohortgate.tasks.segmentation.lesions import Lesions
from cohortgate.tasks.segmentation.options import SegmentationOptions
from cohortgate.tasks.segmentation.pair import PairScore

_DISTANCE, _OVERLAP = Metric(direction="lower", unit="mm", range=(0, None)), Metric(range=(0, 1))
_MEANS = {
    "dice": _OVERLAP.model_copy(update={"headline": True}),
    "hd95": _DISTANCE.model_copy(update={"headline": True}),
    "assd": _DISTANCE,
    "nsd": _OVERLAP,
}
_EXTRA_MEANS = {
    "iou": _OVERLAP,
    "precision": _OVERLAP,
    "recall": _OVERLAP,
    "volume_error": Metric(direction="lower", unit="ml", range=(0, None)),
    "hd": _DISTANCE,
}
_POOLED = {"missed": Metric.share("lower"), "invented": Metric.share("lower")}
"""The metrics whose `fg` pools the classes' counts. The others average the classes."""
_LESIONS = {
    "lesion_recall": Metric.share(),
    "lesion_precision": Metric.share(),
    "false_lesions": Metric(direction="lower", range=(0, None)),
}
_ANY_INVENTED = "cases_with_invented"
"""The share of cases with an invented class. Any two models have the same denominator for it."""
_LESION_SIZES = {"<6 mm": 6.0, "6-10 mm": 10.0, "10-20 mm": 20.0, ">=20 mm": math.inf}
_NO_LESIONS = Lesions((), (), 0)
_COLUMNS = ["case", "item", "metric", "numerator", "denominator"]


def declarations(
    names: Mapping[int, str], foreground: Sequence[int], options: SegmentationOptions
) -> dict[str, Metric]:
    """Declare each metric for every class. Only those in `foreground` make `fg` or a headline."""
    declared, wanted = {}, options.metrics or []
    for family, metric in _means(options).items():
        declared[f"{family}/fg"] = metric.macro([f"{family}/{names[label]}" for label in foreground])
        secondary = metric.model_copy(update={"headline": False})
        declared |= {
            f"{family}/{name}": metric if label in foreground else secondary for label, name in names.items()
        }
    for family, metric in (_POOLED | (_LESIONS if "lesions" in wanted else {})).items():
        declared |= {f"{family}/{name}": metric for name in ["fg", *names.values()]}
    return declared | {_ANY_INVENTED: Metric.share("lower")}


def observations(
    scores: Mapping[str, PairScore],
    names: Mapping[int, str],
    foreground: Sequence[int],
    options: SegmentationOptions,
) -> pd.DataFrame:
    families = _means(options) | _POOLED
    rows = [
        (case, name, f"{family}/{member}", numerator, denominator)
        for case, pair in scores.items()
        for label, name in names.items()
        for family, (numerator, denominator) in _observe(pair, label).items()
        if family in families
        for member in ([name, "fg"] if family in _POOLED and label in foreground else [name])
    ]
    rows += [
        (case, "", _ANY_INVENTED, any(not score.reference_voxels for score in pair.classes.values()), 1)
        for case, pair in scores.items()
    ]
    table = pd.DataFrame(rows, columns=_COLUMNS)
    if "lesions" not in (options.metrics or ()):
        return table
    lesions = [(case, *row) for case, pair in scores.items() for row in _lesion_rows(pair, names, foreground)]
    return pd.concat([table, pd.DataFrame(lesions, columns=[*_COLUMNS, subgroup_column("lesion_size")])])


def _means(options: SegmentationOptions) -> dict[str, Metric]:
    return _MEANS | {
        family: metric for family, metric in _EXTRA_MEANS.items() if family in (options.metrics or ())
    }


def _observe(pair: PairScore, label: int) -> dict[str, tuple[float, int]]:
    """Return each metric's numerator and denominator for one class. Two empty masks have no means."""
    if (score := pair.classes.get(label)) is None:
        return dict.fromkeys([*_MEANS, *_EXTRA_MEANS, "missed"], (0.0, 0)) | {"invented": (0, 1)}
    expected, predicted, shared = score.reference_voxels, score.prediction_voxels, score.shared_voxels
    voxel_mm3 = None if pair.reference_grid.planar else pair.reference_grid.voxel_size
    return {
        "dice": (score.dice, 1),
        "hd95": (score.hd95_mm, 1),
        "assd": (score.assd_mm, 1),
        "nsd": (score.nsd, 1),
        "iou": (shared / (expected + predicted - shared), 1),
        "precision": (shared / predicted, 1) if predicted else (0, 0),
        "recall": (shared / expected, 1) if expected else (0, 0),
        "volume_error": (abs(predicted - expected) * voxel_mm3 / 1000, 1) if voxel_mm3 else (0, 0),
        "hd": (score.hd_mm, 1),
        "missed": (int(not predicted), int(expected > 0)),
        "invented": (int(not expected), int(not expected)),
    }


def _lesion_rows(
    pair: PairScore, names: Mapping[int, str], foreground: Sequence[int]
) -> Iterator[tuple[str, str, float, int, str | None]]:
    """Yield one case's lesion observations. Recall has a row for each lesion, to be sliced by size."""
    for label, name in names.items():
        lesions = pair.lesions.get(label, _NO_LESIONS)
        for member in [name, "fg"] if label in foreground else [name]:
            for number, (voxels, hit) in enumerate(zip(lesions.voxels, lesions.hit, strict=True), start=1):
                yield f"{name} {number}", f"lesion_recall/{member}", hit, 1, _size(voxels, pair)
            yield name, f"lesion_precision/{member}", sum(lesions.hit), sum(lesions.hit) + lesions.false, None
        yield name, f"false_lesions/{name}", lesions.false, 1, None
    false_lesions = sum(pair.lesions.get(label, _NO_LESIONS).false for label in foreground)
    yield "", "false_lesions/fg", false_lesions, 1, None


def _size(voxels: int, pair: PairScore) -> str:
    """Return a lesion's size bin, by the diameter of a ball, or in 2D a disc, of the same size."""
    size, is_planar = voxels * pair.reference_grid.voxel_size, pair.reference_grid.planar
    diameter = math.sqrt(4 * size / math.pi) if is_planar else math.cbrt(6 * size / math.pi)
    return next(level for level, below in _LESION_SIZES.items() if diameter < below)
