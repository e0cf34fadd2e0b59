"""Everything that the harness finds of one case."""

from dataclasses import dataclass, replace

from cohortgate.tasks.agent.checks import answer_faults
from cohortgate.tasks.agent.gold import GoldCase
from cohortgate.tasks.agent.grounding import Grounding, check_answer
from cohortgate.tasks.agent.records import AgentRecord
from cohortgate.tasks.agent.selection import Selection, check_selection
from cohortgate.tasks.agent.traces import Trace


@dataclass(frozen=True)
class GradedCase:
    case: GoldCase
    record: AgentRecord
    trace: Trace
    selection: Selection
    answer_faults: tuple[str, ...] | None
    grounding: Grounding

    @classmethod
    def of(cls, case: GoldCase, record: AgentRecord, trace: Trace) -> "GradedCase":
        """Grade one case. A run that ended in an error counts as having no answer and no tool calls."""
        answer = record.graded_text
        selection = check_selection(case, () if record.error else trace.calls)
        if record.error:
            selection = replace(selection, faults=(f"Ended in an error: {record.error}",))
        grounding = check_answer(answer, trace.calls, case.question)
        return cls(case, record, trace, selection, answer_faults(case, answer), grounding)

    @property
    def faults(self) -> list[str]:
        return [
            *self.selection.faults,
            *(() if self.trace.converged or self.record.error else ["Reached no answer."]),
            *(self.answer_faults or ()),
            *(f"Unsupported quote: {quote}" for quote in self.grounding.unsupported),
            *(f"Unsupported identifier: PMID {number}" for number in self.grounding.unsupported_ids),
        ]
