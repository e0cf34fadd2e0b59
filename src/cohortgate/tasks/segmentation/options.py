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
    """The classes that `fg` averages, such as `[1,heart]`. By default these are the regions, or else the
    labels that occur in the references. Other classes that occur still get their own metrics."""
    labels: Annotated[dict[Label, str] | File | None, Role.DEFINITION] = None
    """Names for the labels, such as `{1:esophagus,2:heart}`, or the path of a `dataset.json` from nnU-Net or
    the Medical Segmentation Decathlon. Without it, a class is called by its number. The names `fg`, `macro`
    and `all` are reserved."""
    regions: Annotated[dict[str, Classes] | None, Role.DEFINITION] = None
    """More classes, each the union of some labels, such as `{whole:[1,2,3],core:[2,3]}`."""
    ignore_label: Annotated[Label | None, Field(gt=0), Role.DEFINITION] = None
    """A label of the reference, such as `4`, that marks voxels to leave out. Both masks are cleared there,
    and the cut gives both of them new surfaces."""
    tolerance_mm: Annotated[ByClass, Role.DEFINITION] = DEFAULT_TOLERANCE_MM
    """The distance within which NSD counts two surfaces as agreeing. Give one for all classes, such as `1`,
    or one for each, such as `{heart:3,all:1}`, where `all` stands for the rest."""
    hd95: Annotated[Literal["directed", "pooled"], Role.DEFINITION] = "directed"
    """With `directed`, HD95 is the larger of the two directions' 95th percentiles. With `pooled`, it is the
    95th percentile of all the distances together, as in MedPy."""
    metrics: Annotated[list[Extra] | None, BeforeValidator(as_list), Role.DEFINITION] = None
    """More metrics to compute, such as `[iou,hd]`. The choices are `iou`, `precision`, `recall`,
    `volume_error`, `hd`, `lesions` and `volumetry`."""
    lesion_iou: Annotated[Share, Role.DEFINITION] = 0.1
    """The least IoU, such as `0.25`, at which a predicted lesion can pair with one of the reference."""
    lesion_connectivity: Annotated[Literal[6, 18, 26], Role.DEFINITION] = 26
    """Which neighbouring voxels belong to the same lesion: the `6` that share a face, the `18` that share at
    least an edge, or the `26` that share at least a corner."""
    volume_tolerance: Annotated[ByClass | None, Role.DEFINITION] = stored_if_set()
    """The error that `volume_within` allows, such as `5` or `{liver:50,all:5}`. It is in mL, or in the
    references' own unit if they have no volume in mL. It needs `metrics=[volumetry]`."""

    reference_scale: Annotated[Positive | None, Role.COHORT] = None
    """Divides the reference's stored values, which must be exact multiples of it. With `63`, the greys 63 and
    126 become labels 1 and 2."""
    reference_map: Annotated[Relabelling | None, Role.COHORT] = None
    """Renumbers, merges or drops the reference's labels: `{3:2,4:0}` merges 3 into 2, drops 4, and leaves the
    others alone. It applies once, after the scale, and `classes`, `labels` and `tolerance_mm` refer to its
    result. A key may also be a structure's name, or a colour such as `rgb_0_128_0`."""
    reference_cutoff: Annotated[Level | None, Role.COHORT] = stored_if_set()
    """Makes a reference with grey levels binary. With `128`, values from 128 up become label 1. It takes the
    place of `reference_scale`."""
    planar: Annotated[bool | None, Role.COHORT] = stored_if_set()
    """With `true`, a volume of one slice is taken as a 2D map, so that its surface is its outline."""
    pixel_mm: Annotated[Positive | None, Role.COHORT] = None
    """The size of a pixel, such as `0.2`, in references that are pictures, or TIFF stacks with no spacing.
    Without it, distances count each pixel as 1 mm."""
    images: Annotated[File | None, Role.COHORT] = None
    """The scans, as a folder or a pattern such as `scans/{case}`, holding volumes or DICOM series. They give
    DICOM masks their geometry, and are shown in overlays and in review."""

    prediction_scale: Annotated[Positive | None, Role.PREDICTION] = None
    """Divides the prediction's stored values, such as by `63`, as `reference_scale` does for the
    reference."""
    prediction_map: Annotated[Relabelling | None, Role.PREDICTION] = None
    """Changes the prediction's labels, as `reference_map` does for the reference. `{1:2,2:1}` swaps two of
    them."""
    prediction_cutoff: Annotated[Level | None, Role.PREDICTION] = stored_if_set()
    """Makes a prediction with grey levels binary. With `128`, values from 128 up become label 1. It takes the
    place of `prediction_scale` and `threshold`."""
    prediction_axes: Annotated[list[str] | None, BeforeValidator(as_list), Role.PREDICTION] = stored_if_set()
    """Swaps or reverses the prediction's axes, once it is on the reference's grid. With `[j,-i,k]`, its
    second axis becomes the first, and its first, reversed, becomes the second."""
    resample: Annotated[Literal["nearest"] | None, Role.PREDICTION] = None
    """With `nearest`, a prediction on another grid is scored instead of refused. Each voxel of the reference
    takes the predicted label under its centre, and what lies outside the reference's grid is not scored.
    Notes report both."""
    threshold: Annotated[Share | None, Role.PREDICTION] = None
    """Reads the prediction as probabilities, after `prediction_scale`, and keeps the voxels at or above this
    value, such as `0.5`. A single map is class 1, and several classes need a file or a channel each. The
    resulting classes may overlap."""
    pad_mm: Annotated[NonNegative, Role.PREDICTION] = 0.0
    """Grows each predicted class by this distance, such as `2`, measured between voxel centres. The grown
    classes may overlap."""
    overlays: Annotated[Label, Field(le=50), Role.PREDICTION] = 0
    """How many of the worst cases to draw in the report, such as `6`. With `images`, this puts the patients'
    pixels into the bundle, and so into MLflow. Without it, only outlines are drawn."""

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
                "prediction_cutoff takes the place of threshold and prediction_scale. Leave those two out"
            )
        if self.reference_cutoff and self.reference_scale:
            raise ValueError("reference_cutoff takes the place of reference_scale. Keep only one of them")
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
                    f"two labels are named {self.names[label]!r}. To score them as one, use a region, as in "
                    "'regions={kidneys:[2,3]}'"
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
                suggestion(str(name), by_name)
                if by_name
                else "Name the labels first, as in 'labels={1:heart,2:aorta}'."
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
