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
    """The columns to score. By default all, and then both sides must have the same."""
    classes: Annotated[Names | None, Role.DEFINITION] = Field(None, min_length=2)
    """Of which each case has one. By default, those in a reference that is one column of class names."""
    uncertain: Annotated[Rule | None, Role.DEFINITION] = None
    """What a reference of -1 counts as, and a blank one unless `blank` says otherwise."""
    blank: Annotated[Rule | None, Role.DEFINITION] = None

    average_precision: Annotated[_Switch, Role.DEFINITION] = stored_if_set()
    at_specificity: Annotated[_Levels | None, Role.DEFINITION] = stored_if_set()
    """The specificities at which to report the sensitivity."""
    at_sensitivity: Annotated[_Levels | None, Role.DEFINITION] = stored_if_set()
    prevalence: Annotated[_Levels | dict[str, _Level] | None, Role.DEFINITION] = stored_if_set()
    """At which to report PPV and NPV."""
    grades: Annotated[Names | None, Role.DEFINITION] = stored_if_set()
    """The classes from the lowest to the highest, for weighted kappa."""
    calibration: Annotated[_Switch, Role.DEFINITION] = stored_if_set()
    """Whether to report the calibration slope and intercept, and the expected calibration error."""
    net_benefit: Annotated[_Levels | None, Role.DEFINITION] = stored_if_set()
    """The risks from which a case would be treated, at each of which to report the net benefit."""

    threshold: Annotated[Number | dict[str, Number] | None, Role.PREDICTION] = None
    """The lowest score that is positive. Only probabilities have a default, of 0.5."""
    target_sensitivity: Annotated[Target | dict[str, Target] | None, Role.PREDICTION] = None
    target_specificity: Annotated[Target | dict[str, Target] | None, Role.PREDICTION] = stored_if_set()
    youden: Annotated[_Switch, Role.PREDICTION] = stored_if_set()
    """Whether to choose the thresholds with the highest sum of sensitivity and specificity."""
    thresholds_from: Annotated[File | None, Role.PREDICTION] = stored_if_set()
    """The folder of a result whose thresholds to apply."""
    tune_split: Annotated[str, Role.PREDICTION] = "tune"
    model: Annotated[str | None, Role.PREDICTION] = None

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
