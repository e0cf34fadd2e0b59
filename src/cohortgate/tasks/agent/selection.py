"""Whether an agent called the right tools."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from cohortgate.core.errors import listing
from cohortgate.tasks.agent.calls import ToolCall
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
    order = [call.tool for call in calls if call.ok or call.tool in case.may_fail]
    made, expected = Counter(order), Counter(case.expected_tools)
    groups = [Counter(group) for group in case.expected_any_of]
    faults = []
    if missing := expected - made:
        faults.append(f"No successful call of {listing(missing.elements())}.")
    if forbidden := sorted({call.tool for call in calls} & set(case.forbidden_tools)):
        faults.append(f"Called {listing(forbidden)}, which is forbidden.")
    if groups and not any(group <= made for group in groups):
        faults.append(f"Called none of: {'; '.join(' and '.join(own) for own in case.expected_any_of)}.")
    firsts = [order.index(tool) for tool in expected if tool in made]
    if case.tool_order == "strict" and firsts != sorted(firsts):
        faults.append(f"The first calls were not in the order {listing(expected)}.")

    useful = max((made & (expected | group)).total() for group in groups or [expected])
    without_calls = None if expected or groups else 1.0
    return Selection(
        tuple(faults),
        recall=1 - missing.total() / expected.total() if expected else 1.0,
        precision=useful / len(calls) if calls else without_calls,
    )
