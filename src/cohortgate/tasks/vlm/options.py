"""The options of the vlm task."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, field_validator

from cohortgate.core.options import Options, Role
from cohortgate.core.validation import File, as_list
from cohortgate.llm.asking import DEFAULT_CACHE
from cohortgate.llm.judging import Judge, maker_of, refuse_same_vendor


class VlmOptions(Options):
    FILES = ("matrix", "exclude", "corpus", "verdicts")
    UNHASHED = (*FILES, "judge", "same_vendor", "cache", "concurrency", "thumbnails")

    matrix: Annotated[File | None, Role.COHORT] = None
    """Score only the tasks that this matrix selects."""
    exclude: Annotated[File | None, Role.COHORT] = None
    """Adjudication files. The tasks whose image or ground truth they do not confirm are left out."""
    corpus: Annotated[File | None, Role.COHORT] = None
    """With it, the images' bytes are part of the cohort."""

    judge: Annotated[Judge | None, Role.DEFINITION] = None
    same_vendor: Annotated[bool, Role.DEFINITION] = False
    graded_by: Annotated[str | None, Role.DEFINITION] = None
    """Filled in from the grades. If it is given, grades by anything else are refused."""
    k: Annotated[Annotated[list[PositiveInt], BeforeValidator(as_list)] | None, Role.DEFINITION] = Field(
        None, min_length=1
    )
    verdicts: Annotated[File | None, Role.DEFINITION] = None
    """Earlier grades, whose verdicts by the same judge on the same answers are not paid for again."""
    cache: Annotated[bool, Role.DEFINITION] = True
    concurrency: Annotated[PositiveInt, Role.DEFINITION] = 5
    thumbnails: Annotated[NonNegativeInt, Role.DEFINITION] = 0

    model: Annotated[str | None, Role.PREDICTION] = None

    @field_validator("k")
    @classmethod
    def _in_order(cls, k: list[int] | None) -> list[int] | None:
        return k and sorted(set(k))

    @property
    def cache_folder(self) -> Path | None:
        return DEFAULT_CACHE if self.cache else None

    @property
    def judge_maker(self) -> str:
        return maker_of(self.judge) if self.judge else ""

    def refuse_same_vendor(self, models: Sequence[str]) -> None:
        """Refuse these models, which come from the judge's own vendor, unless `same_vendor` is set."""
        if self.judge and not self.same_vendor:
            refuse_same_vendor(self.judge, models)
