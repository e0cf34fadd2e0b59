"""A line of promoted baselines, and what changed from each to the next."""

from collections.abc import Sequence
from typing import NamedTuple

from cohortgate.core.errors import listing
from cohortgate.pipeline.baselines.promotion import Promotion
from cohortgate.report import wording
from cohortgate.report.terminal import print_table, say

_MOST_PRINTED = 3


class Step(NamedTuple):
    """One promotion in a line of baselines, and how it differs from the one before."""

    promotion: Promotion
    moved: str
    """`cohort` or `definition`, if it differs from the step before, so that their figures do not compare."""
    change: str


def steps(line: Sequence[Promotion]) -> list[Step]:
    return [Step(line[0], "", "first baseline"), *map(_step, line, line[1:])]


def line_title(line: Sequence[Promotion]) -> str:
    return f"Baselines of {line[-1].dataset or 'the cohort'}, now cohort {line[-1].cohort[:12]}"


def headlines_of(line: Sequence[Promotion]) -> list[str]:
    return list(dict.fromkeys(name for promotion in reversed(line) for name in promotion.headlines))


def print_history(lines: Sequence[Sequence[Promotion]]) -> None:
    for line in lines:
        names = headlines_of(line)[:_MOST_PRINTED]
        rows = [
            [
                found.at[:10],
                found.name,
                change,
                f"{found.cases:,}",
                *(wording.figure(found.headlines[n].value) if n in found.headlines else "" for n in names),
            ]
            for found, _, change in steps(line)
        ]
        say(f"{line_title(line)}\n", "bold")
        print_table(["Promoted", "Run", "What changed", "Cases", *names], rows, text_columns=3)


def _step(before: Promotion, after: Promotion) -> Step:
    if before.cohort_and_definition == after.cohort_and_definition:
        return Step(after, "", "nothing" if before.result == after.result else "model")
    link = after.succeeds if after.succeeds and after.succeeds.run_id == before.run_id else None
    parts = ["definition"] if before.definition != after.definition else []
    if before.cohort != after.cohort:
        counts = listing(f"{count:,} {kind}" for kind, count in link.cases.items()) if link else ""
        parts.insert(0, f"cohort ({counts})" if counts else "cohort")
    model = "perhaps the model too" if link is None else "same model" if link.same_model else "the model too"
    moved = "cohort" if before.cohort != after.cohort else "definition"
    return Step(after, moved, f"{' and '.join(parts)}; {model}")
