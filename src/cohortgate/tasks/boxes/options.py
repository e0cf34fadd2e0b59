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
    """Lists every image, with its size where known, as in `images=photos`. Give a folder of images, a COCO
    file, a list of ids, or a table of `case` with any of `width`, `height`, `patient` and `split`."""
    ignore: Annotated[File | None, Role.COHORT] = None
    """A table of more objects that need not be found, and on which a box is not false, as in
    `ignore=excluded.csv`. It is laid out as the reference."""
    reference_format: Annotated[Layout | None, Role.COHORT] = None
    """How the reference writes a box: `xywh` (left, top and size), `xyxy` (two corners), `cxcywh` (centre and
    size) or `yolo` (`cxcywh` as shares of the image). A table must say which. COCO defaults to `xywh`, and a
    YOLO folder to `yolo`."""
    labels: Annotated[Labels | None, Role.COHORT] = None
    """The names of the reference's class numbers. Give `[person,cat]`, `{1:person}`, a file with one name on
    each line, or a YOLO dataset's YAML file."""

    classes: Annotated[Names | None, Role.DEFINITION] = Field(None, min_length=1)
    """The classes to keep on both sides, such as `[face]`. By default, all are scored."""
    merge_classes: Annotated[bool, Role.DEFINITION] = False
    """With `true`, all classes count as one."""
    transforms: Annotated[Names | None, Role.DEFINITION] = Field(None, min_length=1)
    """The transforms to score, such as `[none,rot45]`. By default, all that the prediction holds."""
    main_transform: Annotated[str, Role.DEFINITION] = NONE
    """The transform that gives the figures of the whole cohort, and of every axis but `transform`. An example
    is `rot45`."""
    froc_iou: Annotated[Share, Field(gt=0), Role.DEFINITION] = 0.5
    """The intersection over union from which FROC counts a box as a hit, such as `0.3`."""
    invalid: Annotated[Literal["error", "ignore"], Role.DEFINITION] = "error"
    """A box with NaN, a negative size or inverted corners is an error that names its line, and so is an
    object with no area. With `ignore`, these are dropped and counted."""
    max_detections: Annotated[Annotated[_Whole, Field(ge=1, le=10**9)] | None, Role.DEFINITION] = (
        stored_if_set()
    )
    """How many boxes of an image and class count in average precision, such as `1000`. The default is COCO's
    100, and a note counts the boxes that are dropped."""
    drop_repeats: Annotated[bool | None, Role.DEFINITION] = stored_if_set()
    """With `true`, identical rows count once, on both sides."""
    kpt_shape: Annotated[tuple[Annotated[_Whole, Field(ge=0)], Literal[0, 2, 3]] | None, Role.DEFINITION] = (
        stored_if_set()
    )
    """How many keypoints follow the box on a YOLO line, and how many numbers each has, such as `[17,3]`.
    `[0,0]` says that the lines are polygons."""

    threshold: Annotated[Number, Role.PREDICTION] = 0.5
    """The lowest score at which a box is kept, such as `0.3`."""
    pad: Annotated[NonNegative, Role.PREDICTION] = 0.0
    """How far each side of a kept box grows to make a mask, as a share of the box's width or height. `0.1`
    adds a tenth on each side."""
    model: Annotated[str | None, Role.PREDICTION] = None
    """The model to score when the file holds several, such as `v2`."""
    setting: Annotated[str | None, Role.PREDICTION] = None
    """The detector's setting to score when the file holds several, such as `640-tiles-1920-0.25`."""
    prediction_format: Annotated[Layout | None, Role.PREDICTION] = None
    """How the prediction writes a box, such as `xyxy`. It has the choices and defaults of
    `reference_format`."""
    score_position: Annotated[Literal["last", "second"] | None, Role.PREDICTION] = None
    """Where a YOLO line has its score: `last`, or `second` if it follows the class."""
    prediction_labels: Annotated[Labels | None, Role.PREDICTION] = None
    """The names of the prediction's class numbers, such as `[person,cat]`, in any form that `labels`
    takes."""
    class_offset: Annotated[_Whole | None, Role.PREDICTION] = stored_if_set()
    """A number to add to the prediction's class numbers before they are named. `-1` suits a model that counts
    from 1 when the reference counts from 0."""
    match_by: Annotated[Literal["id", "file"] | None, Role.PREDICTION] = stored_if_set()
    """Whether the prediction names images by their files (`file`) or by COCO's ids (`id`)."""
    reverse_scores: Annotated[bool | None, Role.PREDICTION] = stored_if_set()
    """With `true`, each score becomes 1 minus that score."""
    prediction_size: Annotated[_PerAxis | None, Role.PREDICTION] = stored_if_set()
    """The size to which images were resized for the detector, if its boxes are in those pixels. Give one
    side, such as `640`, or `[width,height]`. For shares of the image, give `1`."""
    prediction_padding: Annotated[Padding | None, Role.PREDICTION] = stored_if_set()
    """Says that the resize to `prediction_size` kept the proportions. `centre` means that both sides were
    padded, and `end` the right and bottom."""
    prediction_axes: Annotated[list[str] | None, Role.PREDICTION] = stored_if_set()
    """Where x, y and z come from after any scaling, such as `[-x,-y,z]`. A minus negates a 3D centre's
    coordinate, and mirrors a box in its image."""
    prediction_scale: Annotated[_PerAxis | None, Role.PREDICTION] = stored_if_set()
    """Multiplies the prediction's coordinates by one factor, such as `2`, or by one for each axis."""
    operating_point: Annotated[bool, Role.PREDICTION] = False
    """With `true`, `threshold` and `pad` are chosen on the tune split."""
    tune_split: Annotated[str, Role.PREDICTION] = "tune"
    """The split on which the operating point is chosen, such as `validation`."""
    min_complete_share: Annotated[Share, Role.PREDICTION] = 0.99
    """The share of the found objects that the operating point must cover completely, such as `0.95`."""
    max_false_masks: Annotated[NonNegative, Role.PREDICTION] = 0.25
    """The most false masks per image that the operating point may make, such as `0.5`."""
    max_miss_rate: Annotated[Share | None, Role.PREDICTION] = None
    """The highest miss rate that the operating point may have, such as `0.05`. By default there is no
    limit."""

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
