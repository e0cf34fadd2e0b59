"""What each segmentation metric means, for the manual. Scoring does not import this."""

from typing import get_args

import numpy as np

from cohortgate.core.metric import Metric
from cohortgate.tasks.segmentation import metrics, volumetry
from cohortgate.tasks.segmentation.options import Extra, SegmentationOptions

MEANINGS = {
    "dice": "Twice the overlap of the two masks, divided by the sum of their sizes.",
    "hd95": "The 95th percentile of the distances from one mask's surface to the other's, with linear "
    "interpolation. It is taken in both directions, and the larger counts.",
    "assd": "The average symmetric surface distance: the mean of both directions' distances, pooled.",
    "nsd": "The normalised surface Dice: the share of both directions' distances that are at most "
    "`tolerance_mm`.",
    "missed": "Among the cases whose reference has the class, the share with none of it predicted. `fg` "
    "pools the counts of its classes.",
    "invented": "Among the cases whose reference lacks the class, the share with some of it predicted. `fg` "
    "pools the counts of its classes.",
    "cases_with_invented": "The share of all cases in which any class is invented, whether or not it is "
    "among `classes`.",
    "iou": "The overlap of the two masks, divided by their union. It needs `metrics=[iou]`.",
    "precision": "The share of the predicted mask that lies in the reference. It is undefined where the "
    "prediction is empty, and needs `metrics=[precision]`.",
    "recall": "The share of the reference's mask that is predicted. It is undefined where the reference is "
    "empty, and needs `metrics=[recall]`.",
    "volume_error": "The absolute difference of the two volumes. It is undefined in 2D, and needs "
    "`metrics=[volume_error]`.",
    "hd": "The Hausdorff distance: the largest distance between the surfaces in either direction. It needs "
    "`metrics=[hd]`.",
    "lesion_recall": "The share of the reference's lesions that a predicted lesion hits. It is also given by "
    "`lesion_size`, the diameter of a ball of equal volume, in groups that start at 0, 6, 10 and 20 mm. The "
    "three lesion metrics need `metrics=[lesions]`.",
    "lesion_precision": "The share of predicted lesions that hit a lesion of the reference.",
    "false_lesions": "The number of predicted lesions per scan that hit none.",
    "volume_mae": "The mean absolute error of the predicted volume. It and the metrics below need "
    "`metrics=[volumetry]`.",
    "volume_rmse": "The root mean squared error of the predicted volume.",
    "volume_bias": "The mean of the predicted volume minus the reference's.",
    "volume_loa_low": "The lower 95% limit of agreement of the two volumes.",
    "volume_loa_high": "The upper 95% limit of agreement of the two volumes.",
    "volume_icc": "The intraclass correlation of the two volumes for absolute agreement, ICC(A,1).",
    "volume_within": "The share of cases whose error is at most `volume_tolerance`, for each class that has "
    "such a tolerance.",
}


def declared() -> dict[str, Metric]:
    """Return every metric that the task can give, for one class."""
    name, options = "<class>", SegmentationOptions(metrics=list(get_args(Extra)))
    no_sizes = np.zeros(0), np.zeros(0)
    volumes = volumetry.paired_sizes(
        name, [], [], no_sizes, unit="mL", quantity="volume", tolerance=1, in_foreground=True
    )
    return metrics.declarations({1: name}, [1], options) | volumetry.declarations({1: volumes}, [1])
