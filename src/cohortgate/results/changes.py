"""Ask a task what changed in the cases that a comparison's report lists."""

from collections.abc import Iterable
from contextlib import suppress

from cohortgate.core.scorecard import Scorecard
from cohortgate.core.views import Fact
from cohortgate.gate.verdict import CaseChange
from cohortgate.results.result import Result
from cohortgate.results.viewing import case_viewer, view_request


def facts_of(
    changes: Iterable[CaseChange], baseline: list[Scorecard], candidate: list[Scorecard]
) -> dict[tuple[str, str], tuple[Fact, ...]]:
    """Return the facts of each case and metric, from the bundles alone.

    There are none for several seeds, whose mean no single seed explains, or for a task that is not installed.
    """
    rows = [(change.case, change.metric) for change in changes]
    match baseline, candidate:
        case [Result() as old], [Result() as new] if rows:
            # No hash guards the files that a view reads. One that was edited must not cost the verdict.
            with suppress(Exception):
                if show := case_viewer(view_request({"baseline": old, "candidate": new})):
                    return {(case, metric): show(case, metric, False).facts for case, metric in rows}
    return {}
