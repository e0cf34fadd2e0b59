"""The options of the classification task."""

from collections.abc import Mapping
from typing import Annotated, Literal, TypeAlias

from pydantic import BeforeValidator, Field, field_validator

from cohortgate.core.errors import listing
from cohortgate.core.options import Options, Role, stored_if_set
from cohortgate.core.ordering import natural
from cohortgate.core.validation import Names, Number, Share, as_list
from cohortgate.formats.tables import column_key
from cohortgate.formats.tables.label_table import spell_status

Rule: TypeAlias = Literal["positive", "negative", "ignore"]
Target: TypeAlias = Annotated[Share, Field(gt=0)]
Risks: TypeAlias = Annotated[list[Annotated[Number, Field(gt=0, lt=1)]], BeforeValidator(as_list)]
ByFinding: TypeAlias = float | dict[str, float]


class ClassificationOptions(Options):
    findings: Annotated[Names | None, Role.DEFINITION] = Field(None, min_length=1)
    """The columns to score. By default all, and then both sides must have the same."""
    classes: Annotated[Names | None, Role.DEFINITION] = Field(None, min_length=2)
    """Of which each case has one. By default, those in a reference that is one column of class names."""
    uncertain: Annotated[Rule | None, Role.DEFINITION] = None
    """What a reference of -1 counts as, and a blank one unless `blank` says otherwise."""
    blank: Annotated[Rule | None, Role.DEFINITION] = None

    threshold: Annotated[Number | dict[str, Number] | None, Role.PREDICTION] = None
    """The lowest score that is positive. Only probabilities have a default, of 0.5."""
    target_sensitivity: Annotated[Target | dict[str, Target] | None, Role.PREDICTION] = None
    tune_split: Annotated[str, Role.PREDICTION] = "tune"
    model: Annotated[str | None, Role.PREDICTION] = None

    UNHASHED = ("calibration", "net_benefit")
    calibration: Annotated[bool | None, Role.DEFINITION] = stored_if_set()
    """Whether to report the calibration slope and intercept, and the expected calibration error."""
    net_benefit: Annotated[Risks | None, Role.DEFINITION] = stored_if_set()
    """The risks from which a case would be treated, at each of which to report the net benefit."""

    @property
    def idle(self) -> dict[str, str]:
        return {} if self.target_sensitivity is None else {"threshold": "target_sensitivity chooses it"}

    @field_validator("findings")
    @classmethod
    def _as_columns(cls, names: list[str] | None) -> list[str] | None:
        """Spell and sort the names one way, so that equal lists have equal fingerprints."""
        return names and sorted(set(map(column_key, names)), key=natural)

    @field_validator("classes")
    @classmethod
    def _as_statuses(cls, names: list[str] | None) -> list[str] | None:
        return names and sorted(set(map(spell_status, names)), key=natural)

    @field_validator("threshold", "target_sensitivity")
    @classmethod
    def _by_column(cls, values: ByFinding | None) -> ByFinding | None:
        if not isinstance(values, Mapping):
            return values
        spelled = {column_key(name): values[name] for name in sorted(values, key=column_key)}
        if len(spelled) < len(values):
            raise ValueError(f"one finding is named twice, among {listing(values)}. Keep one")
        return spelled
