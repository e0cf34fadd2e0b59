"""The options of the vqa task."""

from typing import Annotated

from pydantic import Field, PositiveInt

from cohortgate.core.options import Options, Role, stored_if_set
from cohortgate.llm.judging import Judge


class VqaOptions(Options):
    UNHASHED = ("reference_column", "first_option", "judge", "same_vendor", "cache", "concurrency")

    reference_column: Annotated[str | None, Role.DEFINITION] = None
    """The column of right answers, such as `gold`. Without it, the column is found as `answer`, `target`,
    `ground_truth` or `gt_answer`."""
    first_option: Annotated[Annotated[int, Field(ge=0, le=1)] | None, Role.DEFINITION] = stored_if_set()
    """The number of option A, `0` or `1`, where the right answers are given as numbers."""
    judge: Annotated[Judge | None, Role.DEFINITION] = None
    """The language model that grades open answers, such as `anthropic:claude-opus-4-6`. It gets the question,
    the right answer and the reply, but no image. Without a judge, open answers are matched word for word."""
    same_vendor: Annotated[bool, Role.DEFINITION] = False
    """With `true`, the judge may grade replies whose `model` or `vendor` is its own. That is otherwise
    refused."""
    graded_by: Annotated[str | None, Role.DEFINITION] = None
    """What graded the open answers. It is filled in from the judge, so results with different judges cannot
    be compared. If you give it, any other judge is refused."""
    cache: Annotated[bool, Role.DEFINITION] = True
    """With `false`, the judge is asked anew, and its replies are neither read from the cache nor kept
    there."""
    concurrency: Annotated[PositiveInt, Role.DEFINITION] = 5
    """How many answers the judge grades at once, such as `10`."""

    prediction_column: Annotated[str | None, Role.PREDICTION] = None
    """The column of replies, such as `output`. Without it, the column is found as `reply`, `response`,
    `resps`, `filtered_resps`, `prediction` or `text`."""
    model: Annotated[str | None, Role.PREDICTION] = None
    """The model to score, such as `new`, where a `model` column names several."""
