"""The app's own script, run by Streamlit's AppTest."""

import threading
import time
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from cohortgate.cli.streamlit_app import page
from cohortgate.core.validation import Settings
from cohortgate.models.agent.bench import Bench
from cohortgate.models.agent.tool import Tool
from tests.cli.agent_scenes import DICOM_UID, awkward_corpus, hanging_provider
from tests.llm_servers import HttpError, LlmServer, Refused, ToolCalls, Truncated, in_turn
from tests.projects import REPOSITORY

LOOKUP = ToolCalls(("get_report_by_image", {"image_id": "1"}))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return awkward_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture
def serve(corpus, tmp_path, monkeypatch):
    def start(**settings):
        settings = {"corpus": corpus, "cache": False} | settings
        bench = Bench.read(REPOSITORY / "conf/model/planner.yaml", tmp_path, **settings)
        monkeypatch.setattr(page.SharedAgent, "current", page.SharedAgent(bench), raising=False)
        return Tab()

    return start


class Tab:
    def __init__(self):
        self.app = AppTest.from_file(Path(page.__file__).with_name("script.py"), default_timeout=60).run()

    def ask(self, question, case="SYN-0006", until="Answer"):
        self.app.selectbox[0].select(case).run()
        self.app.text_input[0].input(question)
        self.app.button[0].click().run()
        return self.wait_for(until)

    def wait_for(self, text):
        deadline = time.monotonic() + 60
        while not self.app.exception and text not in self.shown:
            assert time.monotonic() < deadline, self.shown
            self.app.run()
        assert not self.app.exception
        return self

    @property
    def shown(self):
        kinds = self.app.subheader, self.app.info, self.app.error, self.app.text
        return "\n".join(element.value for kind in kinds for element in kind)

    @property
    def hits(self):
        listed = self.shown.partition("The closest reports")[2].partition("\n\n")[0]
        return [line.partition(":")[0] for line in listed.splitlines()[1:]]


def test_a_dicom_uid_is_not_read_as_the_uid_1(serve):
    shown = serve().ask("What does the report say?", DICOM_UID).shown
    assert f'The report for {DICOM_UID} says: "A pacemaker is in place."' in shown
    assert "SYN-0001" not in shown


def test_an_absent_patient_is_not_answered_from_the_picked_case(serve):
    shown = serve().ask("the report for patient 9999").shown
    assert ("A report for 9999 was not found." in shown, "says" in shown) == (True, False)


def test_similar_cases_are_others_with_the_same_problems(serve):
    tab = serve().ask("Find similar cases")
    assert (len(tab.hits), "SYN-0006" in tab.hits, list(tab.app.error)) == (3, False, [])
    cases = page.SharedAgent.current.bench.cases
    assert cases.find("SYN-0006").problems in cases.find(tab.hits[0]).problems


def test_the_weather_is_declined(serve):
    shown = serve().ask("What is the weather in Paris?").shown
    assert ("I cannot answer that. I can quote" in shown, "Tools called: none" in shown) == (True, True)


def test_searches_keep_all_their_words(serve):
    tab = serve()
    assert tab.ask("Find reports that recommend a CT").hits[0] == "26"
    hits, cases = tab.ask("Find cardiomegaly with no effusion").hits, page.SharedAgent.current.bench.cases
    assert [cases.find(hit).problems.removesuffix(";Granuloma") for hit in hits] == ["Cardiomegaly"] * 3


def test_a_report_with_no_image_is_an_ordinary_case(serve):
    tab = serve().ask("What is the cardiothoracic ratio?", "26")
    assert ("The case 26 has a report, but no image." in tab.shown, list(tab.app.error)) == (True, [])
    assert "A spiculated mass" in tab.ask("What does the report say?", "26").shown


def test_an_answer_about_another_case_than_the_film_says_so(serve):
    tab = serve()
    assert "read about SYN-0002. The picked case is SYN-0006." in tab.ask("The report of case 2?").shown
    assert "read about" not in tab.ask("The report of case 6?").shown


def test_a_precomputed_result_is_marked_in_the_answer_and_the_trace(serve):
    saved = Tool("saved", "Saved.", Settings, lambda _: {"precomputed": True})
    shown = serve(tools=[saved], agent=lambda episode: episode.call("saved", {}) and "Done.").ask("?").shown
    assert ("Precomputed: the results of saved" in shown, "saved · precomputed" in shown) == (True, True)


@pytest.mark.parametrize(
    ("then", "cause"),
    [
        (HttpError(401), "HTTP 401"),
        (HttpError(400, "too long"), "too long"),
        (Truncated("It"), "cut off at max_tokens"),
        (Refused(), "declined or blocked"),
        ("", "blank"),
        (LOOKUP, "after 2 rounds"),
    ],
)
def test_a_failure_keeps_its_trace_and_says_its_cause(serve, then, cause):
    with LlmServer(in_turn(LOOKUP, then)) as llm:
        shown = serve(llm=llm.settings(), max_iterations=2).ask("Why?").shown
    assert (cause in shown, "3. tool_call · get_report_by_image" in shown) == (True, True)


def test_a_cancelled_question_blocks_no_tab_and_is_not_retried(serve):
    with hanging_provider() as (llm, released):
        before = set(threading.enumerate())
        tab = serve(llm=llm.settings()).ask("Hang", until="3. tool_call · get_report_by_image")
        assert "At once." in Tab().ask("Hello").shown
        next(button for button in tab.app.button if button.label == "Cancel").click().run()
        assert "3. tool_call" in tab.wait_for("You cancelled").shown
        [worker] = [thread for thread in set(threading.enumerate()) - before if "_work" in thread.name]
        released.set()
        worker.join(30)
        assert (worker.is_alive(), [own.prompt for own in llm.requests].count("Hang")) == (False, 2)


@pytest.mark.realdata
def test_the_indiana_tables_open_as_they_are(serve, real_data):
    tab = serve(corpus=real_data / "agent/indiana")
    assert len(tab.app.selectbox[0].options) == 3826
    tab.ask("What is the CTR, and what does the report say?", "2_IM-0652-1001")
    assert "Borderline cardiomegaly" in tab.shown
    assert "is not in the corpus, so it cannot be examined" in tab.shown
    assert list(tab.app.error) == []
