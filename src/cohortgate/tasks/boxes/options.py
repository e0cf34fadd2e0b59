"""The options of the boxes task."""

from typing import Annotated, ClassVar, Literal, TypeAlias

from pydantic import Field, field_validator

from cohortgate.core.options import Options, Role
from cohortgate.core.ordering import natural
from cohortgate.core.validation import File, Names, NonNegative, Number, Share
from cohortgate.tasks.boxes.transforms import NONE, Transform

Layout: TypeAlias = Literal["xywh", "xyxy", "cxcywh", "yolo"]
Labels: TypeAlias = dict[int, str] | list[str] | File
"""Class names by number, in order from 0, or in a file with one on each line."""


class BoxOptions(Options):
    FILES: ClassVar = ("images", "ignore", "labels", "prediction_labels")
    UNHASHED: ClassVar = (*FILES, "reference_format", "prediction_format", "score_position", "invalid")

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

    threshold: Annotated[Number, Role.PREDICTION] = 0.5
    pad: Annotated[NonNegative, Role.PREDICTION] = 0.0
    model: Annotated[str | None, Role.PREDICTION] = None
    setting: Annotated[str | None, Role.PREDICTION] = None
    prediction_format: Annotated[Layout | None, Role.PREDICTION] = None
    score_position: Annotated[Literal["last", "second"] | None, Role.PREDICTION] = None
    prediction_labels: Annotated[Labels | None, Role.PREDICTION] = None
    operating_point: Annotated[bool, Role.PREDICTION] = False
    tune_split: Annotated[str, Role.PREDICTION] = "tune"
    min_complete_share: Annotated[Share, Role.PREDICTION] = 0.99
    max_false_masks: Annotated[NonNegative, Role.PREDICTION] = 0.25
    max_miss_rate: Annotated[Share | None, Role.PREDICTION] = None

    @property
    def idle(self) -> dict[str, str]:
        tuned = ("threshold", "pad") if self.operating_point else ()
        return dict.fromkeys(tuned, "operating_point=true chooses it")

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
