import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.results.test_by_case import EXAMPLES, write_cube
from tests.review.scenes import TOKEN, opened


@pytest.fixture
def client(tables, serve):
    with httpx.Client(base_url=serve("verdict"), trust_env=False) as client:
        yield client


def test_nothing_is_served_without_the_token(client):
    for path in ("/", "/?token=guess", "/?token=é", "/app.js", "/api/cases", f"/api/cases?token={TOKEN}"):
        assert client.get(path).status_code == 403
    page = client.get(f"/?token={TOKEN}")
    assert "default-src 'self'" in page.headers["content-security-policy"]
    assert "HttpOnly" in page.headers["set-cookie"]
    assert client.get("/api/cases").json()["total"] == 6


def test_another_page_gets_nothing_even_with_the_cookie(client):
    client.get(f"/?token={TOKEN}")
    port = client.base_url.port
    cookie = {"cookie": f"cohortgate-{port}={TOKEN}"}
    assert client.get("/api/cases", headers=cookie | {"host": f"localhost:{port}"}).status_code == 200
    for headers in ({"host": f"other.test:{port}"}, {"origin": "null"}, {"sec-fetch-site": "same-site"}):
        assert client.get("/api/cases", headers=cookie | headers).status_code == 403
        assert (
            client.put("/api/mark?case=c2", json={"mark": "unclear"}, headers=cookie | headers).status_code
            == 403
        )
    assert not Path("verdict.marks.csv").exists()


def test_only_the_studys_own_cases_are_answered_for(client):
    client.get(f"/?token={TOKEN}")
    for route in ("case", "view", "film/0", "volume", "volume/2/0"):
        refusal = client.get(f"/api/{route}", params={"case": "../cohort.csv"})
        assert (refusal.status_code, refusal.text) == (400, "There is no case '../cohort.csv' here.")
    assert client.get("/%2e%2e/server.py").status_code == 404
    for case, body in (("other", {"mark": "unclear"}), ("c2", {"mark": "fine"}), ("c2", {"seen": "x"})):
        assert client.put("/api/mark", params={"case": case}, json=body).status_code == 400


def test_the_command_serves_until_it_is_interrupted(tables):
    command = [sys.executable, "-m", "cohortgate", "review", "verdict", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = next(line.split()[1] for line in process.stdout if line.startswith("Open "))
            assert address.startswith("http://127.0.0.1:")
            assert httpx.get(address, trust_env=False, timeout=60).status_code == 200
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0


def test_the_manuals_plugin_shows_its_cases(cli, tmp_path, monkeypatch):
    site = tmp_path / "site"
    (site / "mine-1.dist-info").mkdir(parents=True)
    for module, text in EXAMPLES.items():
        (site / f"{module}.py").write_text(text)
        monkeypatch.setitem(sys.modules, module, None)  # So that it is forgotten after the test.
        del sys.modules[module]
    (site / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    (site / "mine-1.dist-info/entry_points.txt").write_text("[cohortgate.tasks]\nvolume = volume_view:TASK\n")
    monkeypatch.syspath_prepend(site)

    write_cube("ref/a.nii.gz", 4)
    write_cube("pred/a.nii.gz", 6)
    assert cli("score", "volume", "ref", "pred", "--out", "out").code == 0
    assert opened("out").view({"case": "a"}).facts[0].values == {
        "reference": "4.0 mL",
        "prediction": "6.0 mL",
    }
    Path("pred/a.nii.gz").write_text("damaged")
    assert "a.nii.gz" in opened("out").view({"case": "a"}).warnings[0]
