"""The options of the boxes task."""

from typing import Annotated, ClassVar, Literal, TypeAlias

from pydantic import BeforeValidator, Field, field_validator

from cohortgate.core.options import Options, Role, stored_if_set
from cohortgate.core.ordering import natural
from cohortgate.core.validation import File, Names, NonNegative, Number, Positive, Share, as_list, not_boolean
from cohortgate.tasks.boxes.transforms import NONE, Transform

COCO_MOST_DETECTIONS = 100
Layout: TypeAlias = Literal["xywh", "xyxy", "cxcywh", "yolo"]
Labels: TypeAlias = dict[int, str] | list[str] | File
"""Class names by number, in order from 0, or in a file with one on each line."""
Padding: TypeAlias = Literal["centre", "end"]
_Whole: TypeAlias = Annotated[int, BeforeValidator(not_boolean)]
_PerAxis: TypeAlias = Annotated[list[Positive], BeforeValidator(as_list), Field(min_length=1, max_length=3)]
PLACEMENT = ("prediction_size", "prediction_padding", "prediction_axes", "prediction_scale")
"""The options that move a prediction's coordinates."""


class BoxOptions(Options):
    FILES: ClassVar = ("images", "ignore", "labels", "prediction_labels")
    UNHASHED: ClassVar = (
        *FILES,
        *PLACEMENT,
        *("reference_format", "prediction_format", "score_position", "invalid", "drop_repeats"),
        *("kpt_shape", "match_by", "class_offset", "reverse_scores"),
    )

    images: Annotated[File | None, Role.COHORT] = None
    """Every image, and its size where known, for a reference that does not list them."""
    ignore: Annotated[File | None, Role.COHORT] = None
    """A table of more objects, laid out as the reference, that are neither to be found nor false."""
    reference_format: Annotated[Layout | None, Role.COHORT] = None
    labels: Annotated[Labels | None, Role.COHORT] = None

    classes: Annotated[Names | None, Role.DEFINITION] = Field(None, min_length=1)
    merge_classes: Annotated[bool, Role.DEFINITION] = False
    transforms: Annotated[Names | None, Role.DEFINITION] = Field(None, min_length=1)
    main_transform: Annotated[str, Role.DEFINITION] = NONE
    """The transform of the whole cohort's figures, and of every subgroup axis but `transform`."""
    froc_iou: Annotated[Share, Field(gt=0), Role.DEFINITION] = 0.5
    invalid: Annotated[Literal["error", "ignore"], Role.DEFINITION] = "error"
    max_detections: Annotated[Annotated[_Whole, Field(ge=1, le=10**9)] | None, Role.DEFINITION] = (
        stored_if_set()
    )
    """How many boxes of an image and class AP ranks, if not COCO's 100."""
    drop_repeats: Annotated[bool | None, Role.DEFINITION] = stored_if_set()
    kpt_shape: Annotated[tuple[Annotated[_Whole, Field(ge=0)], Literal[0, 2, 3]] | None, Role.DEFINITION] = (
        stored_if_set()
    )
    """How many keypoints follow a YOLO line's box, and how many numbers each has."""

    threshold: Annotated[Number, Role.PREDICTION] = 0.5
    pad: Annotated[NonNegative, Role.PREDICTION] = 0.0
    model: Annotated[str | None, Role.PREDICTION] = None
    setting: Annotated[str | None, Role.PREDICTION] = None
    prediction_format: Annotated[Layout | None, Role.PREDICTION] = None
    score_position: Annotated[Literal["last", "second"] | None, Role.PREDICTION] = None
    prediction_labels: Annotated[Labels | None, Role.PREDICTION] = None
    class_offset: Annotated[_Whole | None, Role.PREDICTION] = stored_if_set()
    match_by: Annotated[Literal["id", "file"] | None, Role.PREDICTION] = stored_if_set()
    reverse_scores: Annotated[bool | None, Role.PREDICTION] = stored_if_set()
    prediction_size: Annotated[_PerAxis | None, Role.PREDICTION] = stored_if_set()
    """The width and height to which every image was resized for the detector."""
    prediction_padding: Annotated[Padding | None, Role.PREDICTION] = stored_if_set()
    prediction_axes: Annotated[list[str] | None, Role.PREDICTION] = stored_if_set()
    prediction_scale: Annotated[_PerAxis | None, Role.PREDICTION] = stored_if_set()
    operating_point: Annotated[bool, Role.PREDICTION] = False
    tune_split: Annotated[str, Role.PREDICTION] = "tune"
    min_complete_share: Annotated[Share, Role.PREDICTION] = 0.99
    max_false_masks: Annotated[NonNegative, Role.PREDICTION] = 0.25
    max_miss_rate: Annotated[Share | None, Role.PREDICTION] = None

    @property
    def idle(self) -> dict[str, str]:
        tuned = ("threshold", "pad") if self.operating_point else ()
        return dict.fromkeys(tuned, "operating_point=true chooses it")

    @field_validator("max_detections")
    @classmethod
    def _unless_cocos(cls, most: int | None) -> int | None:
        return None if most == COCO_MOST_DETECTIONS else most

    @field_validator("prediction_axes")
    @classmethod
    def _each_axis_once(cls, axes: list[str] | None) -> list[str] | None:
        if axes is not None and sorted(axis.removeprefix("-") for axis in axes) not in ([*"xy"], [*"xyz"]):
            raise ValueError("name each axis once, with a minus if it is flipped, as in [y,x] or [-x,-y,z]")
        return axes

    @field_validator("classes", "transforms")
    @classmethod
    def _in_one_order(cls, names: list[str] | None) -> list[str] | None:
        return names and sorted(set(names), key=natural)

    @field_validator("transforms", "main_transform")
    @classmethod
    def _known_transforms(cls, names: list[str] | str | None) -> list[str] | str | None:
        for name in [names] if isinstance(names, str) else names or []:
            Transform.named(name)
        return names
