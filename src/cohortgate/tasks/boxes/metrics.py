"""The metrics of boxes and of 3D centres: their declarations, and how each is measured."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortgate.core.metric import Metric, Ranking
from cohortgate.stats.sums import Floats
from cohortgate.tasks.boxes import kernel
from cohortgate.tasks.boxes.kernel import DEPICTION, FALSE, HIT, NEUTRAL, SCORED
from cohortgate.tasks.boxes.options import COCO_MOST_DETECTIONS, BoxOptions
from cohortgate.tasks.boxes.rows import BoxMatches
from cohortgate.tasks.boxes.sources.records import CENTRE
from cohortgate.tasks.boxes.study import BoxStudy

FROC_RATES = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
_PER_IMAGE = Metric(direction="lower", range=(0, None), headline=True)
_AP_COLUMNS = {"ap": tuple(range(len(kernel.COCO_IOUS))), "ap50": (0,), "ap75": (5,)}


def declarations(study: BoxStudy) -> dict[str, Metric]:
    if "z" in study.objects:
        return centre_declarations()
    return box_declarations(has_depictions=_has_depictions(study))


def centre_declarations() -> dict[str, Metric]:
    return {"sensitivity": Metric.share(headline=True), "false_marks_per_image": _PER_IMAGE, **_froc(0, True)}


def box_declarations(*, has_depictions: bool) -> dict[str, Metric]:
    depictions = {"depiction_miss_rate": Metric.share("lower")} if has_depictions else {}
    return {
        "miss_rate": Metric.share("lower", headline=True),
        "complete_share": Metric.share(),
        "recall_iou50": Metric.share(headline=True),
        "precision_iou50": Metric.share(),
        "false_masks_per_image": _PER_IMAGE,
        **depictions,
        **{
            name: Metric(estimator="ap", ranking=Ranking(columns=own), range=(0, 1))
            for name, own in _AP_COLUMNS.items()
        },
        **_froc(len(kernel.COCO_IOUS), False),
    }


def measure_boxes(study: BoxStudy, transform: str, options: BoxOptions) -> BoxMatches:
    scene, boxes = study.scene(transform), study.boxes_under(transform)
    coverage, protected_at, complete_at, is_false = kernel.cover(scene, options.threshold, options.pad)
    found_at, outcomes = kernel.find(scene, options.threshold)
    protected, complete, found = (np.isfinite(at) for at in (protected_at, complete_at, found_at))
    hits, claims = _count(study, boxes, outcomes == HIT), _count(study, boxes, outcomes != NEUTRAL)
    ranked, hit = kernel.rank(
        scene, len(study.classes), options.froc_iou, options.max_detections or COCO_MOST_DETECTIONS
    )
    return BoxMatches(
        by_object={
            "miss_rate": (~protected, SCORED),
            "complete_share": (complete, SCORED),
            "recall_iou50": (found, SCORED),
            **({"depiction_miss_rate": (~protected, DEPICTION)} if _has_depictions(study) else {}),
        },
        by_image={
            "precision_iou50": (hits, claims),
            "false_masks_per_image": (_count(study, boxes, is_false), np.ones(len(study.images))),
        },
        details={
            "coverage": coverage.round(12),
            "protected": protected,
            "complete": complete,
            "found": found,
        },
        marks=boxes.assign(hit=hit),
        outcomes=ranked,
        kept=boxes.assign(outcome=outcomes, false_mask=is_false)[scene.scores >= options.threshold],
    )


def measure_centres(study: BoxStudy, transform: str, options: BoxOptions) -> BoxMatches:
    """Match marks to objects by LUNA16's rules."""
    # An object takes the best score within its radius, and only marks within no object are false.
    objects, marks = study.objects, study.boxes_under(transform)
    centres, labels = objects[CENTRE].to_numpy(), objects["label"].to_numpy()
    radii = objects["diameter"].to_numpy() / 2
    points, scores, claimed = marks[CENTRE].to_numpy(), marks["score"].to_numpy(), marks["label"].to_numpy()
    found_at, outcomes = np.full(len(objects), -np.inf), np.full(len(marks), FALSE, np.int8)
    scored = objects["kind"].to_numpy() == SCORED
    object_starts, mark_starts = study.starts(objects), study.starts(marks)
    for image in range(len(study.images)):
        own, near = slice(*object_starts[image : image + 2]), slice(*mark_starts[image : image + 2])
        inside = ((centres[own, None] - points[near]) ** 2).sum(axis=2) < radii[own, None] ** 2
        inside &= labels[own, None] == claimed[near]
        found_at[own] = np.where(inside, scores[near], -np.inf).max(axis=1, initial=-np.inf)
        outcomes[near][inside.any(axis=0)] = NEUTRAL
        outcomes[near][inside[scored[own]].any(axis=0)] = HIT
    is_false = outcomes == FALSE
    hits = objects.assign(score=found_at, hit=np.arange(len(objects)))[np.isfinite(found_at) & scored]
    found = found_at >= options.threshold
    false_marks = _count(study, marks, is_false & (scores >= options.threshold))
    return BoxMatches(
        by_object={"sensitivity": (found, SCORED)},
        by_image={"false_marks_per_image": (false_marks, np.ones(len(study.images)))},
        details={"best_score": np.where(np.isfinite(found_at), found_at, np.nan), "found": found},
        marks=pd.concat(
            [own[["image", "label", "score", "hit"]] for own in (hits, marks[is_false].assign(hit=-1))]
        ),
        outcomes=np.repeat(np.array([[HIT], [FALSE]], np.int8), [len(hits), is_false.sum()], axis=0),
        kept=marks.assign(outcome=outcomes)[scores >= options.threshold],
    )


def _has_depictions(study: BoxStudy) -> bool:
    return bool((study.objects["kind"] == DEPICTION).any())


def _count(study: BoxStudy, boxes: pd.DataFrame, chosen: NDArray[np.bool_]) -> Floats:
    return np.bincount(boxes["image"].to_numpy()[chosen], minlength=len(study.images)).astype(np.float64)


def _froc(column: int, headline: bool) -> dict[str, Metric]:
    def at(*rates: float, headline: bool = False) -> Metric:
        return Metric(
            estimator="froc", ranking=Ranking(columns=(column,), rates=rates), range=(0, 1), headline=headline
        )

    return {"froc": at(*FROC_RATES, headline=headline), **{f"froc/{rate:g}": at(rate) for rate in FROC_RATES}}
