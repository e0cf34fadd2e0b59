"""The options of the findings task."""

from typing import Annotated

from pydantic import Field, field_validator

from cohortgate.core.options import Options, Role
from cohortgate.core.validation import Names
from cohortgate.formats.tables import column_key


class FindingsOptions(Options):
    findings: Annotated[Names | None, Role.DEFINITION] = Field(None, min_length=1)
    """The findings to score on both sides, such as `[mass,edema]`. By default, all that either side names."""
    model: Annotated[str | None, Role.PREDICTION] = None
    """The model to score when the prediction's `model` column names several, such as `v2`."""

    @field_validator("findings")
    @classmethod
    def _as_names(cls, names: list[str] | None) -> list[str] | None:
        """Spell and sort the names one way, so that equal lists have equal fingerprints."""
        return sorted(set(map(column_key, names or []))) or None
