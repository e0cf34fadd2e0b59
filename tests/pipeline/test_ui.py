import json
import socket
import subprocess
from contextlib import contextmanager

import psutil
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


@contextmanager
def served():
    """`cohortgate ui` on a free port, and the link that it prints."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(["cohortgate", "ui", "--port", str(port)], stdout=subprocess.PIPE, text=True) as ui:
        try:
            link = next(line.split()[1] for line in ui.stdout if line.startswith("ours: "))
            family = psutil.Process(ui.pid).children(recursive=True)
            yield link, family
        finally:
            ui.terminate()
    assert not psutil.wait_procs(family, timeout=10)[1]


@pytest.mark.browser
def test_the_link_opens_on_the_runs_and_they_compare(project, cli, page):
    for model in ("v1", "v2"):
        cli("run", "ours", f"model={model}")
    runs = project.logged()
    page.set_default_timeout(60_000)
    with served() as (link, family):
        listening = [c for process in family for c in process.net_connections() if c.status == "LISTEN"]
        assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}

        page.goto(link)
        page.get_by_role("link", name="v2", exact=True).wait_for()
        page.get_by_text("1 of 3 checks failed: dice/fg in site = B.").wait_for()
        ids, experiment = json.dumps([run.info.run_id for run in runs]), runs[0].info.experiment_id
        page.goto(f'{link.partition("#")[0]}#/compare-runs?runs={ids}&experiments=["{experiment}"]')
        page.get_by_role("link", name="dice/fg.diff", exact=True).wait_for()
        # At site B, half the cohort, Dice falls from 0.961 to 0.667.
        expect(page.get_by_text("-0.147", exact=True).first).to_be_attached()


def test_a_taken_port_is_explained(project, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("ui", "--port", taken.getsockname()[1])
    assert (done.code, "Choose another with --port" in done.err) == (2, True)
