"""The options of the segmentation task."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, ClassVar, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, NonNegativeInt, field_validator, model_validator

from cohortgate.core.errors import InputError, suggestion
from cohortgate.core.metric import RESERVED_NAMES
from cohortgate.core.options import Options, Role, stored_if_set
from cohortgate.core.validation import File, NonNegative, Positive, Share, as_list, not_boolean
from cohortgate.formats.case_files import expanded
from cohortgate.tasks.segmentation import nnunet

DEFAULT_TOLERANCE_MM = 2.0
NUMBER = re.compile(r"\d{1,4000}", re.ASCII)

Label = Annotated[NonNegativeInt, BeforeValidator(not_boolean)]
Classes = Annotated[list[Label | str], BeforeValidator(as_list), Field(min_length=1)]
Relabelling = dict[Label | str, Label]
Extra: TypeAlias = Literal["iou", "precision", "recall", "volume_error", "hd", "lesions", "volumetry"]
ByClass = NonNegative | dict[Label | str, NonNegative]
Level = Annotated[Label, Field(gt=0, le=65535)]


class SegmentationOptions(Options):
    """A region is known by a negative label: -1 for the first by name, and so on.

    A region may have the name of one of its labels. If it holds no other, it is that label. If it does, the
    class of that name is the region, and the label's class is `<name>_label`.
    """

    FILES: ClassVar = ("labels", "images")
    UNHASHED: ClassVar = ("images", "overlays")

    classes: Annotated[Classes | None, Role.DEFINITION] = None
    """What `fg` averages. By default the regions, or else the labels that occur in the reference."""
    labels: Annotated[dict[Label, str] | File | None, Role.DEFINITION] = None
    regions: Annotated[dict[str, Classes] | None, Role.DEFINITION] = None
    ignore_label: Annotated[Label | None, Field(gt=0), Role.DEFINITION] = None
    tolerance_mm: Annotated[ByClass, Role.DEFINITION] = DEFAULT_TOLERANCE_MM
    """NSD's tolerance: one for all classes, or one for each label or name, with `all` for the rest."""
    hd95: Annotated[Literal["directed", "pooled"], Role.DEFINITION] = "directed"
    metrics: Annotated[list[Extra] | None, BeforeValidator(as_list), Role.DEFINITION] = None
    lesion_iou: Annotated[Share, Role.DEFINITION] = 0.1
    lesion_connectivity: Annotated[Literal[6, 18, 26], Role.DEFINITION] = 26
    volume_tolerance: Annotated[ByClass | None, Role.DEFINITION] = stored_if_set()
    """The error that `volume_within` allows, in mL, or else in the unit that the references have."""

    reference_scale: Annotated[Positive | None, Role.COHORT] = None
    reference_map: Annotated[Relabelling | None, Role.COHORT] = None
    reference_cutoff: Annotated[Level | None, Role.COHORT] = stored_if_set()
    """The grey level from which a pixel is label 1."""
    planar: Annotated[bool | None, Role.COHORT] = stored_if_set()
    """Whether a volume of one slice is a 2D map."""
    pixel_mm: Annotated[Positive | None, Role.COHORT] = None
    images: Annotated[File | None, Role.COHORT] = None

    prediction_scale: Annotated[Positive | None, Role.PREDICTION] = None
    prediction_map: Annotated[Relabelling | None, Role.PREDICTION] = None
    prediction_cutoff: Annotated[Level | None, Role.PREDICTION] = stored_if_set()
    prediction_axes: Annotated[list[str] | None, BeforeValidator(as_list), Role.PREDICTION] = stored_if_set()
    """Which of the prediction's axes to lay along each of the reference's, with `-` to reverse it."""
    resample: Annotated[Literal["nearest"] | None, Role.PREDICTION] = None
    threshold: Annotated[Share | None, Role.PREDICTION] = None
    pad_mm: Annotated[NonNegative, Role.PREDICTION] = 0.0
    overlays: Annotated[Label, Field(le=50), Role.PREDICTION] = 0

    @field_validator("labels")
    @classmethod
    def _named_in_order(cls, labels: dict[int, str] | str | None) -> dict[int, str] | str | None:
        if isinstance(labels, str):
            return labels
        return {label: name.strip() for label, name in sorted((labels or {}).items()) if label} or None

    @field_validator("regions")
    @classmethod
    def _regions_in_order(
        cls, regions: dict[str, list[int | str]] | None
    ) -> dict[str, list[int | str]] | None:
        return dict(sorted((regions or {}).items())) or None

    @field_validator("metrics")
    @classmethod
    def _metrics_in_order(cls, metrics: list[Extra] | None) -> list[Extra] | None:
        return sorted(set(metrics or ())) or None

    @field_validator("reference_scale", "prediction_scale")
    @classmethod
    def _one_is_no_scale(cls, scale: float | None) -> float | None:
        return None if scale == 1 else scale

    @field_validator("reference_map", "prediction_map")
    @classmethod
    def _only_changes(cls, mapping: dict[int | str, int] | None) -> dict[int | str, int] | None:
        """Sort a map and drop what it leaves unchanged, so that equal maps have equal fingerprints."""
        pairs = [
            (int(old) if NUMBER.fullmatch(str(old)) else old, new) for old, new in (mapping or {}).items()
        ]
        pairs.sort(key=lambda pair: (isinstance(pair[0], str), pair[0]))
        return {old: new for old, new in pairs if old != new} or None

    @field_validator("planar")
    @classmethod
    def _false_is_unset(cls, planar: bool | None) -> bool | None:
        return planar or None

    @field_validator("prediction_axes")
    @classmethod
    def _each_axis_once(cls, axes: list[str] | None) -> list[str] | None:
        if axes is None:
            return None
        axes = [*axes, "k"] if len(axes) == 2 else axes
        if sorted(axis.removeprefix("-") for axis in axes) != list("ijk"):
            raise ValueError("name each of i, j and k once, as in [j,i,k] or [-i,j,k]")
        return None if axes == list("ijk") else axes

    @model_validator(mode="after")
    def _one_way_to_cut(self) -> Self:
        if self.prediction_cutoff and (self.threshold is not None or self.prediction_scale):
            raise ValueError(
                "prediction_cutoff takes the place of threshold and prediction_scale. Keep it alone"
            )
        if self.reference_cutoff and self.reference_scale:
            raise ValueError("reference_cutoff takes the place of reference_scale. Keep it alone")
        return self

    @model_validator(mode="after")
    def _tolerance_is_used(self) -> Self:
        if self.volume_tolerance is not None and "volumetry" not in (self.metrics or ()):
            raise ValueError("volume_tolerance needs volumetry among the metrics. Add 'metrics=[volumetry]'")
        return self

    @model_validator(mode="after")
    def _usable_names(self) -> Self:
        times = Counter(self._class_names.values())
        for label, name in self._class_names.items():
            if (
                not name
                or name.casefold() in RESERVED_NAMES
                or (NUMBER.fullmatch(name) and name != str(label))
            ):
                what = "a region" if label < 0 else f"label {label}"
                raise ValueError(
                    f"{name!r} cannot name {what}: blanks, numbers, fg, macro and all are reserved"
                )
            if times[name] > 1:
                raise ValueError(
                    f"two labels are named {self.names[label]!r}. To merge them, use regions"
                    if list(self._label_names.values()).count(self.names[label]) > 1
                    else f"{name!r} is kept for the label that is named like a region. Rename the other class"
                )
        return self

    @property
    def names(self) -> dict[int, str]:
        """The names of labels and regions as they were given, by which structures in files match."""
        spellings = {name: {name, str(label)} for label, name in self._label_names.items()}
        regions = [
            name
            for name, members in (self.regions or {}).items()
            if not set(map(str, members)) <= spellings.get(name, set())
        ]
        return self._label_names | {-number: name for number, name in enumerate(regions, start=1)}

    @property
    def _label_names(self) -> dict[int, str]:
        return self.labels if isinstance(self.labels, dict) else {}

    @property
    def _class_names(self) -> dict[int, str]:
        names = self.names
        regions = {name for label, name in names.items() if label < 0}
        return {
            label: f"{name}_label" if label > 0 and name in regions else name for label, name in names.items()
        }

    def name(self, label: int) -> str:
        """Return the name of a label's or a region's class, which no other class has."""
        return self._class_names.get(label, str(label))

    def with_labels_read(self) -> Self:
        """Return these options, filled in from the `dataset.json` that `labels` may name."""
        if not isinstance(self.labels, str):
            return self
        own = self.model_dump(exclude={"labels"}, exclude_none=True)
        found = nnunet.options_in(expanded(self.labels)) | ({"classes": None} if self.regions else {})
        return self.parse(found | own, source=self.labels)

    def region_labels(self) -> dict[int, list[int]]:
        """Return the labels that each region unites."""
        regions = {}
        numbers = {name: label for label, name in self._label_names.items()}
        for name, members in (self.regions or {}).items():
            labels = sorted({self._label(numbers.get(str(own), own), "regions") for own in members})
            if labels[0] < 0:
                raise InputError(f"The region {name!r} names another region. List its labels instead.")
            if name in numbers and numbers[name] not in labels:
                raise InputError(
                    f"The region {name!r} has the name of label {numbers[name]}, but does not hold it. Add "
                    "that label to the region, or rename one of them."
                )
            if (region := self._label(name, "regions")) < 0:
                regions[region] = labels
        return regions

    def chosen_labels(self) -> list[int] | None:
        chosen = self.classes or self.regions
        return None if chosen is None else in_order({self._label(name, "classes") for name in chosen})

    def tolerances(self) -> tuple[dict[int, float], float]:
        """Return the tolerances of particular labels, and that of all the others."""
        own, others = self._by_class("tolerance_mm", DEFAULT_TOLERANCE_MM)
        assert others is not None
        return own, others

    def volume_tolerances(self) -> tuple[dict[int, float], float | None]:
        """Return the volume tolerances of particular labels, and that of all the others, if any."""
        return self._by_class("volume_tolerance", None)

    def _by_class(self, option: str, default: float | None) -> tuple[dict[int, float], float | None]:
        if not isinstance(given := getattr(self, option), dict):
            return {}, given
        others = given.get("all", default)
        own: dict[int, float] = {}
        for name, value in given.items():
            if name != "all" and own.setdefault(label := self._label(name, option), value) != value:
                raise InputError(f"{option} gives label {label} two tolerances. Keep one.")
        return {label: value for label, value in sorted(own.items()) if value != others}, others

    def canonical(self, classes: Iterable[int]) -> Self:
        """Return these options in one spelling, so that equal definitions have equal fingerprints."""

        def spelled(label: int) -> int | str:
            return label if label > 0 else self.name(label)

        def by_class(own: dict[int, float], others: float | None) -> dict[str, float] | float | None:
            rest = {} if others is None else {"all": others}
            return {str(spelled(label)): value for label, value in own.items()} | rest if own else others

        return self.resolved(
            classes=list(map(spelled, classes)),
            regions={self.name(region): labels for region, labels in self.region_labels().items()} or None,
            tolerance_mm=by_class(*self.tolerances()),
            volume_tolerance=by_class(*self.volume_tolerances()),
        )

    def _label(self, name: int | str, option: str) -> int:
        by_name = {text: label for label, text in self._class_names.items()}
        if not NUMBER.fullmatch(str(name)) and str(name) not in by_name:
            remedy = (
                suggestion(str(name), by_name) if by_name else "Name the labels with labels={1:name,...}."
            )
            raise InputError(f"{option} names {name!r}, which is no label. {remedy}")
        label = by_name[str(name)] if str(name) in by_name else int(name)
        if label in (0, self.ignore_label):
            raise InputError(
                f"{option} names label {label}, which is {'ignored' if label else 'the background'}. Remove "
                "it."
            )
        return label


def in_order(labels: Iterable[int]) -> list[int]:
    """Sort labels by number, followed by regions by name."""
    return sorted(labels, key=lambda label: (label < 0, abs(label)))
