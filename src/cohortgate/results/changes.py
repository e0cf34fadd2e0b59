"""Ask a task what changed in the cases that a comparison's report lists."""

from collections.abc import Iterable
from contextlib import suppress

from cohortgate.core.errors import InputError
from cohortgate.core.scorecard import Scorecard
from cohortgate.gate.verdict import CaseChange
from cohortgate.report.html.comparison_page import Facts
from cohortgate.results.registry import load_task
from cohortgate.results.result import Result
from cohortgate.results.viewing import case_viewer, view_request

_UNREAD = "the task could not read that from the bundles, which may have been edited"


def facts_of(changes: Iterable[CaseChange], baseline: list[Scorecard], candidate: list[Scorecard]) -> Facts:
    """Return the facts of each case and metric from the bundles alone, or why there are none."""
    rows = [(change.case, change.metric) for change in changes]
    old, new = baseline[0], candidate[0]
    if not (rows and isinstance(old, Result) and isinstance(new, Result)):
        return Facts({})
    try:
        if load_task(new.task).view is None:
            return Facts({})
    except InputError:
        return Facts({}, f"the {new.task} task is not installed")
    if len(baseline) + len(candidate) > 2:
        return Facts({}, "the values are means over seeds, which no one seed explains")

    # No hash guards the files that a view reads. One that was edited must not cost the verdict.
    found = {}
    with suppress(Exception):
        show = case_viewer(view_request({"baseline": old, "candidate": new}))
        assert show is not None
        for row in rows:
            with suppress(Exception):
                found[row] = show(*row, False).facts
    return Facts(found, _UNREAD)
