"""One question's work: an agent calls its tools through this, and so leaves a trace."""

import copy
import datetime
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from cohortgate.core.errors import InputError, suggestion
from cohortgate.core.hashing import rounded
from cohortgate.models.agent.cases import Cases
from cohortgate.models.agent.tool import Tool, ToolError
from cohortgate.tasks.agent.calls import ToolCall


class CancelledError(Exception):
    """The user cancelled the question."""


@dataclass
class Episode:
    question: str
    tools: Mapping[str, Tool[Any]]
    run_id: str = "ask"
    iteration: int = 0
    """The agent's round, which each event records."""
    events: list[dict[str, Any]] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    picked_case: str | None = None
    """The id of the case that the user has open. A question that names no case is about this one."""
    cases: Cases = field(default_factory=Cases)
    gave_up: str | None = None
    """Why the agent reached no answer, if it says."""
    cancelled: bool = False
    on_cancel: list[Callable[[], object]] = field(default_factory=list)

    def cancel(self) -> None:
        """Stop the agent at its next step. Another thread calls this."""
        self.cancelled = True
        for stop in self.on_cancel:
            stop()

    def stop_if_cancelled(self) -> None:
        if self.cancelled:
            raise CancelledError

    def log(self, event: str, **fields: Any) -> None:
        now = datetime.datetime.now(datetime.UTC).isoformat()
        self.events.append(
            {"ts": now, "run_id": self.run_id, "iteration": self.iteration, "event": event, **rounded(fields)}
        )

    def call(self, name: str, arguments: object) -> dict[str, Any]:
        """Run and log a tool, and return its result with `ok`. A bad name or argument is a result too."""
        self.stop_if_cancelled()
        started = time.perf_counter()
        try:
            if name not in self.tools:
                raise ToolError(f"There is no tool {name!r}. {suggestion(name, self.tools)}")
            tool = self.tools[name]
            result = {"ok": True, **tool.run(_parsed(tool, arguments))}
        except ToolError as error:
            result = {"ok": False, "error": str(error), "recoverable": True}
        call = ToolCall(
            tool=name.strip() or "unnamed",
            arguments=arguments,
            ok=result["ok"],
            error=result.get("error"),
            latency_s=time.perf_counter() - started,
            result=copy.deepcopy(result),  # The agent must not be able to edit its evidence.
        )
        self.calls.append(call)
        self.log("tool_call", **call.model_dump(mode="json"))
        return result


def _parsed(tool: Tool[Any], arguments: object) -> Any:
    try:
        return tool.arguments.parse(arguments, source=f"The arguments of {tool.name}")
    except InputError as error:
        raise ToolError(str(error)) from None


Agent: TypeAlias = Callable[[Episode], str | None]
"""Gives the answer, or None if it reached none. The runner logs `start` and `final`, and adds the notice."""
