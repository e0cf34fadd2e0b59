"""Whether an agent called the right tools."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from cohortgate.core.errors import listing
from cohortgate.tasks.agent.calls import ToolCall
from cohortgate.tasks.agent.expected import NamedCall
from cohortgate.tasks.agent.gold import GoldCase


@dataclass(frozen=True)
class Selection:
    faults: tuple[str, ...]
    recall: float
    precision: float | None
    """None where calls were wanted and none was tried."""

    @property
    def passed(self) -> bool:
        return not self.faults


def check_selection(case: GoldCase, calls: Sequence[ToolCall]) -> Selection:
    """Check the calls against the gold case. A failed call still breaks a ban and lowers precision."""
    made = [call for call in calls if call.ok or call.tool in case.may_fail]
    expected, groups = case.expected_tools, case.expected_any_of
    served = _matched(expected, made)
    faults = []
    if missing := Counter(expected) - Counter(own for own, _ in served):
        faults.append(f"No successful call of {listing(map(str, missing.elements()))}.")
    if forbidden := sorted({str(ban) for ban in case.forbidden_tools if any(map(ban.fits, calls))}):
        faults.append(f"Called {listing(forbidden)}, which is forbidden.")
    if groups and not any(len(_matched(group, made)) == len(group) for group in groups):
        faults.append(f"Called none of: {'; '.join(' and '.join(map(str, own)) for own in groups)}.")
    distinct = list(dict.fromkeys(expected))
    firsts = [min(turns) for own in distinct if (turns := [turn for met, turn in served if met == own])]
    if case.tool_order == "strict" and firsts != sorted(firsts):
        faults.append(f"The first calls were not in the order {listing(map(str, distinct))}.")

    wanted = [Counter(expected) | Counter(group) for group in groups or [expected]]
    useful = max(len(_matched(list(own.elements()), made)) for own in wanted)
    without_calls = None if expected or groups else 1.0
    return Selection(
        tuple(faults),
        recall=1 - missing.total() / len(expected) if expected else 1.0,
        precision=useful / len(calls) if calls else without_calls,
    )


def _matched(expected: Sequence[NamedCall], calls: Sequence[ToolCall]) -> list[tuple[NamedCall, int]]:
    """Pair as many expectations as possible with a call of their own, and return each with its call's index.

    Taking them in turn would let a plain name use up the one call that another's arguments need.
    """
    count = len(expected)
    fits = np.array([[own.fits(call) for call in calls] for own in expected]).reshape(count, len(calls))
    # Of the largest pairings, the one with the earliest calls in the listed order wins.
    lateness = np.outer(np.arange(count, 0, -1), np.arange(len(calls)))
    pairs = zip(*linear_sum_assignment(fits * (lateness.sum() + 1 - lateness), maximize=True), strict=True)
    return [(expected[int(row)], int(turn)) for row, turn in pairs if fits[row, turn]]
