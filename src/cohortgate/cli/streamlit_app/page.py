"""Draw the agent's page.

Streamlit reads labels and alerts as Markdown, in which an image would make the browser call out. So whatever
a person, model or report wrote goes only through `st.text` and `st.code`.
"""

import html
import json
import re
import threading
from dataclasses import dataclass, field
from typing import Any, ClassVar

import streamlit as st

from cohortgate.core.errors import InputError
from cohortgate.formats.images.rendering import render
from cohortgate.models.agent.bench import Attempt, Bench
from cohortgate.models.agent.episode import Episode
from cohortgate.models.agent.imaging import overlay_path
from cohortgate.tasks.agent.grounding import check_answer
from cohortgate.tasks.agent.records import NOTICE

_BANNER = (
    '<div role="note" style="position: fixed; inset: 0 0 auto; z-index: 1000000; padding: 0.6rem; '
    f'text-align: center; font-weight: 600; color: #3d2e00; background: #ffe9a8">{html.escape(NOTICE)}</div>'
)


@dataclass
class SharedAgent:
    """The one agent that all browser tabs share. Its tools write to one folder, so they take turns."""

    current: ClassVar["SharedAgent"]
    bench: Bench
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def cases(self) -> list[str]:
        reported = {report.image_id for report in self.bench.reports if report.image_id}
        return [*sorted(self.bench.films), *sorted(reported - set(self.bench.films))]

    def ask(self, question: str) -> Attempt:
        with self.lock:
            return self.bench.ask(question)

    def overlay(self, case: str) -> bytes:
        path = overlay_path(self.bench.work, case)
        with self.lock:
            if not path.exists():
                result = Episode("", self.bench.tools).call("segment_lungs", {"image_id": case})
                if not result["ok"]:
                    raise InputError(result["error"])
            return path.read_bytes()


def draw(agent: SharedAgent) -> None:
    st.set_page_config(page_title="cohortgate agent", layout="wide")
    st.html(_BANNER)
    left, right = st.columns([2, 3], gap="large")
    with left:
        case = st.selectbox("Case", agent.cases)
        _film(agent, case)
    with right:
        # Kept by case, so that picking another film does not leave the last answer beside it.
        answers: dict[str | None, Attempt] = st.session_state.setdefault("answers", {})
        if question := _question(case, agent.cases):
            answers.pop(case, None)
            try:
                with st.spinner("Asking the agent..."):
                    answers[case] = agent.ask(question)
            except InputError as error:
                _problem("The agent could not be asked.", str(error))
        if case in answers:
            _answer(answers[case])
            _trace(answers[case].episode.events)


def about_case(question: str, case: str, cases: list[str]) -> str:
    """Put the case before a question that names none, since the agent sees only the question."""
    words = question.lower()
    present = (known.lower() for known in cases if known.lower() in words)
    if any(re.search(rf"(?<![\w-]){re.escape(known)}(?![\w-])", words) for known in present):
        return question
    return f"Case {case}: {question}"


def _question(case: str | None, cases: list[str]) -> str | None:
    with st.form("question"):
        question = st.text_input("Question", placeholder="What does the report say?").strip()
        named = st.checkbox("About this case", value=True)
        if not st.form_submit_button("Ask", type="primary"):
            return None
    if not question:
        st.info("Type a question first.")
        return None
    return about_case(question, case, cases) if named and case else question


def _film(agent: SharedAgent, case: str | None) -> None:
    has_film = case in agent.bench.films
    overlaid = st.toggle("Show the overlay", disabled=not has_film)
    if case is None or not has_film:
        st.info("This case has no image.")
        return
    if overlaid:
        try:
            st.image(agent.overlay(case), caption="Film with the segmentation model's masks", width="stretch")
            return
        except InputError as error:
            _problem("There is no overlay.", str(error))
    try:
        st.image(render(agent.bench.films[case].path).png, caption="Film", width="stretch")
    except InputError as error:
        _problem("The image cannot be shown.", str(error))


def _answer(outcome: Attempt) -> None:
    st.subheader("Answer", anchor=False)
    _text(f"Asked: {outcome.episode.question}")
    if outcome.answer is None:
        _problem("The agent gave no answer.", outcome.error or "It stopped before it reached one.")
        return
    grounding = check_answer(outcome.answer, outcome.episode.calls)
    if grounding.unsupported or grounding.unsupported_ids:
        _problem(
            "Possible fabrication: no tool returned these quotes or identifiers.",
            *(f"Quote: {quote}" for quote in grounding.unsupported),
            *(f"Identifier: {identifier}" for identifier in grounding.unsupported_ids),
        )
    with st.container(border=True):
        _text(outcome.answer)
    st.caption("Only quotes and cited identifiers are checked against the tools' results. The rest is not.")


def _trace(events: list[dict[str, Any]]) -> None:
    st.subheader("Trace", anchor=False)
    for number, event in enumerate(events, start=1):
        is_tool = event["event"] == "tool_call"
        heading = [f"{number}. {event['event']}", event.get("tool") or event.get("model")]
        heading.append("failed" if event.get("ok") is False else None)
        heading.append(f"{event['latency_s']:.2f} s" if event.get("latency_s") is not None else None)
        _text(" · ".join(filter(None, heading)))
        shown = {key: event.get(key) for key in ("arguments", "result")} if is_tool else event
        with st.expander("Arguments and result" if is_tool else "Details", expanded=is_tool):
            details = json.dumps(shown, indent=2, ensure_ascii=False, default=str)
            st.code(_sendable(details), language="json", wrap_lines=True)


def _problem(heading: str, *details: str) -> None:
    st.error(heading)
    for detail in details:
        _text(detail)


def _text(text: str) -> None:
    st.text(_sendable(text))


def _sendable(text: str) -> str:
    """Escape half of a surrogate pair, which would stop the page."""
    return text.encode(errors="backslashreplace").decode()
