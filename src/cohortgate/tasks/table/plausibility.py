"""Look for columns that are no scores, and for scores on another scale than their neighbours."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from cohortgate.core.errors import counted, listing
from cohortgate.stats.sums import Floats
from cohortgate.tasks.table.options import TableOptions

_BOOKKEEPING = re.compile(r"(.*[ _.-])?(fold|seed|epoch|index|idx|id|run|step|row)|\.*x?\.*1?")
_PLACEHOLDERS = (-1, -99, -999, -9999, 999, 9999, 99999)
_FEWEST_CASES = 10


def doubts(columns: Mapping[str, Floats], options: TableOptions) -> list[str]:
    """Return a note on each likely mistake in the scores. `options` are as the user gave them."""
    defined = {name: values[~np.isnan(values)] for name, values in columns.items()}
    notes = [] if options.metrics else [*_no_scores(defined)]
    for name, values in defined.items():
        if len(values) >= _FEWEST_CASES and name not in (options.ranges or {}):
            notes += [*_placeholders(name, values)] or _two_scales(name, values)
    return notes


def _no_scores(columns: Mapping[str, Floats]) -> Iterator[str]:
    def counts_rows(values: Floats) -> bool:
        return len(values) >= _FEWEST_CASES and bool((np.diff(np.sort(values)) == 1).all())

    whole = {name: values for name, values in columns.items() if (values % 1 == 0).all()}
    if found := [
        name for name, values in whole.items() if _BOOKKEEPING.fullmatch(name) or counts_rows(values)
    ]:
        yield (
            f"These columns are scored and gated, but look like a fold, seed or id: {listing(found)}. "
            "Name the real scores with metrics=[...]."
        )


def _placeholders(name: str, values: Floats) -> Iterator[str]:
    """Yield a note on a round value that lies far outside all the others."""
    for mark in _PLACEHOLDERS:
        others = values[values != mark]
        if not len(values) / 2 <= len(others) < len(values):
            continue
        if (others.min() >= 0 > mark) or abs(mark) > 5 * max(np.abs(others).max(), 1):
            yield (
                f"{name} is {mark} in {counted(len(values) - len(others), 'case')}, which counts as a score. "
                "If it stands for no value, leave those cells blank and see blanks=. If not, give ranges=."
            )


def _two_scales(name: str, values: Floats) -> Iterator[str]:
    """Yield a note on shares and percentages in one column: two groups a hundredfold apart."""
    shares, percentages = values[(values > 0) & (values <= 1)], values[values > 1]
    if min(len(shares), len(percentages)) < 3 or values.max() > 100 or values.min() < 0:
        return
    if percentages.min() > 10 and 0.8 < np.median(percentages) / np.median(shares) / 100 < 1.25:
        yield (
            f"{name} is at most 1 in {counted(len(shares), 'case')} and about a hundred times that in "
            f"{len(percentages):,}, so it may mix shares with percentages. Use one scale, and give ranges=."
        )
