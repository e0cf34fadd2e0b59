"""The scored rows behind the ranking metrics, which no sum over cases can give.

The table has `case`, `curve`, `positives`, `score` and `outcomes`, and may have subgroup columns and
`aside` as observations do. A `curve` is a class. `positives` counts what there is to find. `outcomes` has
a letter for each way of matching, such as each IoU threshold. Rows of equal score enter together.

A column `positive.<axis>` has the level of what a row counts or hits, such as an object's size, and `""`
where that is unknown. It is null on any other row, which all levels share. Only FROC is sliced by it: the
sensitivity is that of the level's objects, and the false marks are those of the whole image.

For AUROC a curve has the name of its metric, `positives` is 1 or 0, a tie counts half, and there are no
`outcomes`.
"""

from enum import IntEnum

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_LETTERS = "-HF"


class Outcome(IntEnum):
    """What a scored row matched: nothing that counts (`-`), a positive (`H`), or no positive (`F`)."""

    NEUTRAL = 0
    HIT = 1
    FALSE = 2


def positive_column(axis: str) -> str:
    return f"positive.{axis}"


def spell_outcomes(outcomes: NDArray[np.int8]) -> "pd.Categorical[str]":
    """Return a word for each row of a matrix of outcomes."""
    places = 3 ** np.arange(outcomes.shape[1])
    codes, numbers = pd.factorize(np.einsum("rc,c", outcomes, places), sort=True)
    words = ["".join(_LETTERS[digit] for digit in number // places % 3) for number in numbers]
    return pd.Categorical.from_codes(codes, pd.Index(words, dtype="str"))


def outcomes_in(rankings: pd.DataFrame, column: int) -> NDArray[np.int8]:
    """Return each row's outcome under one way of matching."""
    words = rankings["outcomes"].cat
    return np.array([_LETTERS.index(word[column]) for word in words.categories], np.int8)[words.codes]


def no_rankings() -> pd.DataFrame:
    """Return an empty table of scored rows, for a task that ranks nothing."""
    names, numbers = pd.Categorical([], pd.Index([], dtype="str")), np.empty(0)
    return pd.DataFrame({"case": names, "curve": names, "positives": numbers, "score": numbers})
