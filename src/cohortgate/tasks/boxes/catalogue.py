"""What each metric of the boxes task means, for the manual."""

from cohortgate.core.metric import Metric
from cohortgate.tasks.boxes.metrics import box_declarations, centre_declarations

MEANINGS = {
    "miss_rate": "The share of objects that have less than 0.9 of their area covered by masks.",
    "complete_share": "The share of objects that are covered completely by masks.",
    "recall_iou50": (
        "The share of objects that are found by a kept box of their class, with an intersection over union "
        "(IoU) of at least 0.5."
    ),
    "precision_iou50": "The share of kept boxes that find an object.",
    "false_masks_per_image": (
        "The mean number of masks in an image whose IoU with every object is under 0.1."
    ),
    "depiction_miss_rate": (
        "The miss rate of depictions, such as a face on a poster, if the reference has any."
    ),
    "ap": (
        "COCO's average precision: the mean precision at 101 recalls, over IoUs from 0.5 to 0.95 and over "
        "classes. It counts the best `max_detections` boxes of each image and class."
    ),
    "ap50": "The average precision at an IoU of 0.5.",
    "ap75": "The average precision at an IoU of 0.75.",
    "froc": (
        "The sensitivity at each of seven numbers of false boxes per image, and the mean of the seven. A "
        "hit needs an IoU of `froc_iou`, and more boxes on an object that is already hit are not false. The "
        "mean is a headline for 3D centres."
    ),
    "sensitivity": "For 3D centres, the share of objects that are hit by a mark at `threshold`.",
    "false_marks_per_image": (
        "For 3D centres, the mean number of marks in a scan that hit nothing, at `threshold`."
    ),
}


def declared() -> dict[str, Metric]:
    """Return the metrics of boxes and of 3D centres. One that both have is declared as for boxes."""
    return centre_declarations() | box_declarations(has_depictions=True)
