"""The options of the classification task."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from cohortgate.core.errors import listing
from cohortgate.core.options import Options, Role, stored_if_set
from cohortgate.core.ordering import natural
from cohortgate.core.validation import File, Names, Number, Share, as_list
from cohortgate.formats.tables import column_key
from cohortgate.formats.tables.label_table import spell_status

Rule: TypeAlias = Literal["positive", "negative", "ignore"]
Target: TypeAlias = Annotated[Share, Field(gt=0)]
ByFinding: TypeAlias = float | dict[str, float]
_Level: TypeAlias = Annotated[Number, Field(gt=0, lt=1)]
_Levels: TypeAlias = Annotated[
    list[_Level], BeforeValidator(as_list), AfterValidator(lambda levels: sorted(set(levels)))
]
_Switch: TypeAlias = Annotated[bool | None, AfterValidator(lambda on: on or None)]
_MORE_METRICS = (
    "average_precision",
    "at_specificity",
    "at_sensitivity",
    "prevalence",
    "grades",
    "calibration",
    "net_benefit",
)
_SOURCES = ("target_sensitivity", "target_specificity", "youden", "thresholds_from")


class ClassificationOptions(Options):
    FILES: ClassVar = ("thresholds_from",)
    # The thresholds themselves are hashed, and the other metrics add no rows.
    UNHASHED: ClassVar = (*FILES, *_MORE_METRICS)

    findings: Annotated[Names | None, Role.DEFINITION] = Field(None, min_length=1)
    """The findings to score, such as `[edema,mass]`. The other columns may then hold anything. By default all
    are scored, and both sides must have the same."""
    classes: Annotated[Names | None, Role.DEFINITION] = Field(None, min_length=2)
    """The classes, of which each case has exactly one, such as `[benign,cyst,malignant]`. By default, those
    in a reference that is one column of class names."""
    uncertain: Annotated[Rule | None, Role.DEFINITION] = None
    """What a reference label of -1 or `uncertain` counts as: `positive`, `negative` or `ignore`. It covers
    blanks too, unless `blank` is given."""
    blank: Annotated[Rule | None, Role.DEFINITION] = None
    """What a blank reference label counts as: `positive`, `negative` or `ignore`."""

    average_precision: Annotated[_Switch, Role.DEFINITION] = stored_if_set()
    """With `true`, the average precision is reported. It needs scores."""
    at_specificity: Annotated[_Levels | None, Role.DEFINITION] = stored_if_set()
    """The specificities at which to report the sensitivity, such as `0.9` or `[0.9,0.95]`."""
    at_sensitivity: Annotated[_Levels | None, Role.DEFINITION] = stored_if_set()
    """The sensitivities at which to report the specificity, such as `0.9` or `[0.9,0.95]`."""
    prevalence: Annotated[_Levels | dict[str, _Level] | None, Role.DEFINITION] = stored_if_set()
    """The prevalences at which to report PPV and NPV. Give `0.02`, a list, or one for each finding, such as
    `{edema:0.02,mass:0.05}`."""
    grades: Annotated[Names | None, Role.DEFINITION] = stored_if_set()
    """The classes from the lowest to the highest, such as `[none,mild,severe]`, which adds weighted kappa.
    Two results with different orders cannot be compared."""
    calibration: Annotated[_Switch, Role.DEFINITION] = stored_if_set()
    """With `true`, the calibration slope and intercept and the expected calibration error are reported. They
    need probabilities."""
    net_benefit: Annotated[_Levels | None, Role.DEFINITION] = stored_if_set()
    """The risks from which a case would be treated, such as `[0.05,0.1]`. The net benefit is reported at
    each, and needs probabilities."""

    threshold: Annotated[Number | dict[str, Number] | None, Role.PREDICTION] = None
    """The lowest score that is positive: one number, or one for each finding, such as `{edema:0.3,mass:0.4}`.
    It is 0.5 for probabilities, and other scores need it given."""
    target_sensitivity: Annotated[Target | dict[str, Target] | None, Role.PREDICTION] = None
    """Chooses as each threshold the highest score that reaches this sensitivity on the tune split. Give one
    number, such as `0.9`, or one for each finding."""
    target_specificity: Annotated[Target | dict[str, Target] | None, Role.PREDICTION] = stored_if_set()
    """Chooses as each threshold the lowest score that reaches this specificity on the tune split. Give one
    number, such as `0.9`, or one for each finding."""
    youden: Annotated[_Switch, Role.PREDICTION] = stored_if_set()
    """With `true`, each threshold is the score with the greatest sum of sensitivity and specificity on the
    tune split. If several tie, it is the highest of them."""
    thresholds_from: Annotated[File | None, Role.PREDICTION] = stored_if_set()
    """The folder of an earlier result whose thresholds to apply, such as `data/locked`. The thresholds enter
    the prediction fingerprint, and the path does not."""
    tune_split: Annotated[str, Role.PREDICTION] = "tune"
    """The split on which thresholds are chosen, such as `validation`."""
    model: Annotated[str | None, Role.PREDICTION] = None
    """The model to score when the prediction's `model` column names several, such as `v2`."""

    @property
    def threshold_source(self) -> str | None:
        """The option that chooses the thresholds in place of `threshold`, if any does."""
        return next((name for name in _SOURCES if getattr(self, name) is not None), None)

    @property
    def tunes(self) -> bool:
        """Whether the thresholds are chosen on the tune split."""
        return self.threshold_source not in (None, "thresholds_from")

    @property
    def idle(self) -> dict[str, str]:
        return {"threshold": f"{self.threshold_source} chooses it"} if self.threshold_source else {}

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if len(given := [name for name in _SOURCES if getattr(self, name) is not None]) > 1:
            raise ValueError(f"{' and '.join(given)} each choose the thresholds. Keep one")
        return self

    @field_validator("grades")
    @classmethod
    def _in_order(cls, names: list[str] | None) -> list[str] | None:
        spelled = names and list(map(spell_status, names))
        if spelled and len(set(spelled)) < len(spelled):
            raise ValueError(f"one class is named twice, among {listing(spelled)}. Keep one")
        return spelled

    @field_validator("findings")
    @classmethod
    def _as_columns(cls, names: list[str] | None) -> list[str] | None:
        """Spell and sort the names one way, so that equal lists have equal fingerprints."""
        return names and sorted(set(map(column_key, names)), key=natural)

    @field_validator("classes")
    @classmethod
    def _as_statuses(cls, names: list[str] | None) -> list[str] | None:
        return names and sorted(set(map(spell_status, names)), key=natural)

    @field_validator("threshold", "target_sensitivity", "target_specificity", "prevalence")
    @classmethod
    def _by_column(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        spelled = {column_key(name): values[name] for name in sorted(values, key=column_key)}
        if len(spelled) < len(values):
            raise ValueError(f"one finding is named twice, among {listing(values)}. Keep one")
        return spelled
