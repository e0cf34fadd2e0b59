"""Draw the agent's page.

Streamlit reads labels and alerts as Markdown, in which an image would make the browser call out. So whatever
a person, model or report wrote goes only through `st.text` and `st.code`.
"""

import html
import json
from dataclasses import dataclass, field
from typing import Any, ClassVar

import streamlit as st

from cohortgate.cli.streamlit_app.job import Job
from cohortgate.core.errors import InputError
from cohortgate.formats.images.rendering import render
from cohortgate.models.agent.bench import Attempt, Bench
from cohortgate.models.agent.episode import CancelledError, Episode
from cohortgate.models.agent.imaging import overlay_path
from cohortgate.models.agent.imaging.masks import COLOURS
from cohortgate.models.agent.steps import heading, is_precomputed, remarks, usage
from cohortgate.tasks.agent.grounding import check_answer
from cohortgate.tasks.agent.records import NOTICE

_BANNER = (
    '<div role="note" style="position: fixed; inset: 0 0 auto; z-index: 1000000; padding: 0.6rem; '
    f'text-align: center; font-weight: 600; color: #3d2e00; background: #ffe9a8">{html.escape(NOTICE)}</div>'
)
_REFRESH_S = 0.5


@dataclass
class SharedAgent:
    """The one agent that all browser tabs share. Their questions run side by side."""

    current: ClassVar["SharedAgent"]
    bench: Bench
    _segmented: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def cases(self) -> list[str]:
        return list(dict.fromkeys([*(report.case_id for report in self.bench.reports), *self.bench.films]))

    def segmented(self, case: str) -> dict[str, Any]:
        """Return the result of `segment_lungs`, which also draws the overlay."""
        if case not in self._segmented:
            result = Episode("", self.bench.tools).call("segment_lungs", {"image_id": case})
            if not result["ok"]:
                raise InputError(result["error"])
            self._segmented[case] = result
        return self._segmented[case]


def draw(agent: SharedAgent) -> None:
    st.set_page_config(page_title="cohortgate agent", layout="wide")
    st.html(_BANNER)
    left, right = st.columns([2, 3], gap="large")
    with left:
        case = st.selectbox("Case", agent.cases)
        _film(agent, case)
    with right:
        # Kept by case, so that picking another film does not leave the last answer beside it.
        jobs: dict[str, Job] = st.session_state.setdefault("jobs", {})
        if episode := _asked(agent.bench, case):
            if case in jobs:
                jobs[case].cancel()
            jobs[case] = Job(agent.bench, episode)
        if case not in jobs:
            return
        if outcome := jobs[case].outcome(wait_s=_REFRESH_S):
            _answer(outcome)
            _trace(outcome.episode)
        else:
            _progress(jobs[case])


def _asked(bench: Bench, case: str) -> Episode | None:
    with st.form("question"):
        question = st.text_input("Question", placeholder="What does the report say?").strip()
        is_about_case = st.checkbox("About this case", value=True)
        if not st.form_submit_button("Ask", type="primary"):
            return None
    if not question:
        st.info("Type a question first.")
        return None
    return bench.begin(question, case=case if is_about_case else None)


def _film(agent: SharedAgent, case: str) -> None:
    film = agent.bench.films.get(case)
    overlaid = st.toggle("Show the overlay", disabled=film is None or not film.path.is_file())
    if film is None or not film.path.is_file():
        absence = "This case's image file is not in the corpus." if film else "This case has no image."
        st.info(f"{absence} You can still ask about its report.")
        return
    if overlaid:
        try:
            _overlay(agent, case)
            return
        except InputError as error:
            _problem("There is no overlay.", str(error))
    try:
        st.image(render(film.path).png, caption="Film", width="stretch")
    except InputError as error:
        _problem("The image cannot be shown.", str(error))


def _overlay(agent: SharedAgent, case: str) -> None:
    result = agent.segmented(case)
    st.html(
        "".join(
            '<span style="margin-right: 1.2em; white-space: nowrap">'
            f'<span aria-hidden="true" style="color: rgb{colour}">&#9632;</span> {name}'
            f"{'' if name in result['structures'] else ' (not found)'}</span> "
            for name, colour in COLOURS.items()
        )
    )
    caption = "Film with the segmentation model's masks" + ", precomputed" * is_precomputed(result)
    st.image(overlay_path(agent.bench.work, case).read_bytes(), caption=caption, width="stretch")


@st.fragment(run_every=_REFRESH_S)
def _progress(job: Job) -> None:
    """Draw the steps so far, again and again, and then the whole page once the job has ended."""
    if job.outcome():
        st.rerun()
    _question(job.episode, "Working")
    st.button("Cancel", on_click=job.cancel)
    _trace(job.episode)


def _question(episode: Episode, title: str) -> None:
    st.subheader(title, anchor=False)
    about = f" with {episode.picked_case} picked" if episode.picked_case else ""
    _text(f"Asked{about}: {episode.question}")


def _answer(outcome: Attempt) -> None:
    _question(outcome.episode, "Answer")
    if isinstance(outcome.failure, CancelledError):
        st.info("You cancelled this question.")
        return
    if outcome.answer is None:
        _problem("The agent gave no answer.", outcome.cause)
        return
    grounding = check_answer(outcome.answer, outcome.episode.calls, outcome.episode.question)
    if grounding.unsupported or grounding.unsupported_ids:
        _problem(
            "Possible fabrication: no tool returned these quotes or identifiers.",
            *(f"Quote: {quote}" for quote in grounding.unsupported),
            *(f"Identifier: {identifier}" for identifier in grounding.unsupported_ids),
        )
    with st.container(border=True):
        for remark in remarks(outcome.episode):
            _text(remark)
        _text(outcome.answer)
    st.caption("Only quotes and cited identifiers are checked against the tools' results. The rest is not.")


def _trace(episode: Episode) -> None:
    events = list(episode.events)  # The agent's thread may be adding to them.
    st.subheader("Trace", anchor=False)
    _text("\n".join(usage(events)))
    for number, event in enumerate(events, start=1):
        is_tool = event["event"] == "tool_call"
        _text(f"{number}. {heading(event)}")
        shown = {key: event.get(key) for key in ("arguments", "result")} if is_tool else event
        with st.expander("Arguments and result" if is_tool else "Details", expanded=is_tool):
            details = json.dumps(shown, indent=2, ensure_ascii=False, default=str)
            st.code(_sendable(details), language="json", wrap_lines=True)


def _problem(title: str, *details: str) -> None:
    st.error(title)
    for detail in details:
        _text(detail)


def _text(text: str) -> None:
    st.text(_sendable(text))


def _sendable(text: str) -> str:
    """Escape half of a surrogate pair, which would stop the page."""
    return text.encode(errors="backslashreplace").decode()
