"""Look for traces that cannot match the gold set, however well the agent chose its tools."""

from collections.abc import Iterator, Sequence

from cohortgate.core.errors import listing
from cohortgate.tasks.agent.outcome import GradedCase


def doubts(outcomes: Sequence[GradedCase]) -> Iterator[str]:
    """Yield a note on each likely mistake. `refuse_stale` refuses answers to other cases' questions."""
    expected = {call.tool for own in outcomes for call in own.case.expected_tools}
    called = {call.tool for own in outcomes for call in own.trace.calls}
    if expected and called and expected.isdisjoint(called):
        yield (
            f"The agent called {listing(sorted(called), limit=3)}, and none of the gold set's tools "
            f"({listing(sorted(expected), limit=3)}). If they are the same tools, give them the same names "
            "in both files."
        )
    elif expected and not called and not any(own.record.trace_path for own in outcomes):
        yield "No record has a `trace_path`, so no tool counts as called. Give each record its trace."
