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
    """A matrix file, such as `matrix.yaml`. Only the tasks that it selects are scored."""
    exclude: Annotated[File | None, Role.COHORT] = None
    """A file or folder of physicians' records, such as `adjudication`. A task is left out if they do not
    confirm its image (tier 1) or its ground truth (tier 2)."""
    corpus: Annotated[File | None, Role.COHORT] = None
    """The folder that holds `images/`, such as `data/vlm/corpus`. With it, the cohort's fingerprint covers
    the images' bytes, and the report credits their sources."""

    judge: Annotated[Judge | None, Role.DEFINITION] = None
    """The language model that grades the answers, such as `anthropic:claude-opus-4-6`. You can give a model's
    settings instead, which here default to temperature 0 and 1,024 tokens. Without a judge, the patterns
    alone grade."""
    same_vendor: Annotated[bool, Role.DEFINITION] = False
    """With `true`, the judge may come from the model's own vendor. That is otherwise refused, since judges
    favour their own kind."""
    graded_by: Annotated[str | None, Role.DEFINITION] = None
    """The judge's version, the rubric with its temperature, and the patterns' version. It is filled in from
    the grades. If you give it, grades by anything else are refused."""
    k: Annotated[Annotated[list[PositiveInt], BeforeValidator(as_list)] | None, Role.DEFINITION] = Field(
        None, min_length=1
    )
    """The numbers of trials for `pass_at_<k>` and `pass_all_<k>`, such as `[1,3]`. By default they are 1, 2,
    3, 5 and 10, as far as the trials go, and the number of trials. Give both sides the same `k` to compare
    runs of different lengths."""
    verdicts: Annotated[File | None, Role.DEFINITION] = None
    """Earlier grades, such as `results/grades.jsonl`, so that the same judge is not paid twice for one
    answer. `vlm run` and `vlm grade` use those in `--out`, and never replace another judge's."""
    cache: Annotated[bool, Role.DEFINITION] = True
    """With `false`, the judge is asked anew, and its replies are neither read from the cache nor kept
    there."""
    concurrency: Annotated[PositiveInt, Role.DEFINITION] = 5
    """How many answers the judge grades at once, such as `10`."""
    thumbnails: Annotated[NonNegativeInt, Role.DEFINITION] = 0
    """How many of the worst tasks the report shows with their images, such as `6`. It needs `corpus`, and
    only images whose `license_tier` is `commercial_safe` appear."""

    model: Annotated[str | None, Role.PREDICTION] = None
    """The model to score, such as `new`, where the file holds several."""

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
