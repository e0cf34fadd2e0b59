"""The options of the vqa task."""

from typing import Annotated

from pydantic import Field, PositiveInt

from cohortgate.core.options import Options, Role, stored_if_set
from cohortgate.llm.judging import Judge


class VqaOptions(Options):
    UNHASHED = ("reference_column", "first_option", "judge", "same_vendor", "cache", "concurrency")

    reference_column: Annotated[str | None, Role.DEFINITION] = None
    """The column of right answers, if it has none of the usual names."""
    first_option: Annotated[Annotated[int, Field(ge=0, le=1)] | None, Role.DEFINITION] = stored_if_set()
    """The number of option A, 0 or 1, where right answers are given as numbers."""
    judge: Annotated[Judge | None, Role.DEFINITION] = None
    """The model that grades open answers. Without one they are matched word for word."""
    same_vendor: Annotated[bool, Role.DEFINITION] = False
    graded_by: Annotated[str | None, Role.DEFINITION] = None
    """Filled in from the judge. If it is given, any other judge is refused."""
    cache: Annotated[bool, Role.DEFINITION] = True
    concurrency: Annotated[PositiveInt, Role.DEFINITION] = 5

    prediction_column: Annotated[str | None, Role.PREDICTION] = None
    model: Annotated[str | None, Role.PREDICTION] = None
