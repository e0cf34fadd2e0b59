import socket
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest
import yaml
from playwright.sync_api import expect
from streamlit import net_util
from streamlit.web.server.server_util import is_url_from_allowed_origins

from cohortgate.cli.streamlit_app.server import keep_to_this_machine
from cohortgate.models.agent.film_reports import build
from cohortgate.tasks.agent.records import NOTICE
from cohortgate.tasks.retrieval.reports import read_reports
from tests.cli.agent_scenes import hanging_provider
from tests.llm_servers import HttpError, LlmServer, ToolCalls, in_turn
from tests.projects import REPOSITORY

INVENTED = "A large mass fills the left upper lobe."


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def served(folder):
    command = ["cohortgate", "agent", "app", "--config", "agent.yaml", "--port", str(free_port())]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as app:
        try:
            link = next(line.split()[1] for line in app.stdout if "URL: " in line)
            sockets = psutil.Process(app.pid).net_connections()
            assert [(c.laddr.ip, c.status) for c in sockets] == [("127.0.0.1", "LISTEN")]
            yield link
            app.terminate()
            app.communicate(timeout=60)
        finally:
            app.kill()
    assert app.returncode == 0


def ask(page, question):
    page.get_by_role("textbox", name="Question").fill(question)
    page.get_by_role("button", name="Ask", exact=True).click()


def pick(page, case):
    page.get_by_role("combobox").click()
    page.keyboard.press("Control+A")
    page.keyboard.type(case)
    page.get_by_role("option", name=case).click()


@pytest.mark.slow
@pytest.mark.browser
def test_a_person_picks_a_case_asks_and_is_warned_of_a_fabrication(tmp_path, page):
    build(tmp_path / "data/agent")
    first, second = read_reports(tmp_path / "data/agent/reports.csv")[:2]
    settings = yaml.safe_load((REPOSITORY / "conf/model/planner.yaml").read_text())
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_default_timeout(60_000)

    def shown(text):
        page.get_by_text(text).first.wait_for()

    with LlmServer() as llm:
        markup = f"![a]({llm.url}/a.png) [b]({llm.url}/b) <img src={llm.url}/c.png> **bold**"
        llm.script = in_turn(
            ToolCalls(("get_report_by_image", {"image_id": second.image_id})),
            f'The report says "{second.findings}"',
            ToolCalls((markup, {"image_id": markup})),
            f'It says "{INVENTED} {markup}" (PMID 12345678)',
            HttpError(400, "scripted refusal"),
        )
        (tmp_path / "agent.yaml").write_text(yaml.safe_dump(settings | {"llm": llm.settings()}))
        with served(tmp_path) as link:
            page.goto(link)
            pick(page, second.image_id)
            ask(page, "What does the report say?")
            shown(f'The report says "{second.findings}"')
            shown("tool_call · get_report_by_image")
            assert llm.requests[0].prompt == "What does the report say?"
            assert f'"{second.image_id}"' in llm.requests[0].system
            expect(page.get_by_text("Possible fabrication")).to_have_count(0)

            film = page.locator("img").get_attribute("src")
            page.get_by_text("Show the overlay").click()
            shown("segmentation model's masks")
            assert page.locator("img").get_attribute("src") != film
            for structure, colour in (("Heart", "213, 94, 0"), ("Left Lung", "86, 180, 233")):
                swatch = page.get_by_text(f"\u25a0 {structure}", exact=True).locator("span")
                expect(swatch).to_have_css("color", f"rgb({colour})")

            pick(page, first.image_id)
            expect(page.get_by_text("The report says")).to_have_count(0, timeout=30_000)
            ask(page, f"Quote it. {markup}")
            shown("Possible fabrication")
            shown(f"Quote: {INVENTED} {markup}")
            shown("Identifier: 12345678")
            shown(f"{markup} · failed")
            expect(page.locator(f'[src^="{llm.url}"], [href^="{llm.url}"]')).to_have_count(0)
            page.get_by_text(". final").scroll_into_view_if_needed()
            expect(page.get_by_role("note").filter(has_text=NOTICE)).to_be_in_viewport(ratio=1)

            ask(page, "And now?")
            shown("scripted refusal")
    assert [url for url in requests if not url.startswith((link, "data:", "blob:"))] == []


@pytest.mark.slow
@pytest.mark.browser
def test_a_provider_that_hangs_shows_its_steps_blocks_no_other_tab_and_is_cancelled(tmp_path, page):
    build(tmp_path / "data/agent")
    page.set_default_timeout(60_000)
    with hanging_provider() as (llm, _):
        (tmp_path / "agent.yaml").write_text(yaml.safe_dump({"llm": llm.settings()}))
        with served(tmp_path) as link, page.context.browser.new_context() as window:
            page.goto(link)
            ask(page, "Hang")
            page.get_by_text("tool_call · get_report_by_image").wait_for()

            other = window.new_page()
            other.goto(link)
            ask(other, "Hello")
            other.get_by_text("At once.").first.wait_for()

            page.get_by_role("button", name="Cancel").click()
            page.get_by_text("You cancelled this question.").wait_for()
            expect(page.get_by_text("tool_call · get_report_by_image")).to_have_count(1)


def test_another_origin_is_refused_without_looking_up_an_address(monkeypatch):
    for lookup in ("get_external_ip", "get_internal_ip"):
        monkeypatch.setattr(net_util, lookup, lambda: pytest.fail("An address was looked up."))
    keep_to_this_machine()
    assert not is_url_from_allowed_origins("http://elsewhere.invalid")


def test_a_missing_extra_is_named(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "streamlit", None)
    done = cli("agent", "app")
    assert (done.code, "pip install 'cohortgate[app]'" in done.err) == (2, True)


def test_bad_settings_and_a_taken_port_stop_it_before_it_serves(cli, tmp_path):
    done = cli("agent", "app", "--config", tmp_path / "absent.yaml", "--port", free_port())
    assert (done.code, "absent.yaml" in done.err) == (2, True)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("agent", "app", "--port", taken.getsockname()[1])
    assert (done.code, "Choose another with --port" in done.err) == (2, True)
