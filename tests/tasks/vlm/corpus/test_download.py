import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.tasks.vlm.corpus.benchmarks import picture, sha256, write_benchmark
from tests.tasks.vlm.scenes import task

IMAGE = picture()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.asked.append(self.path)
        body, status, headers = server.body, 200, {}
        if self.path == "/moved":
            body, status, headers = b"", 302, {"Location": "/image"}
        elif self.path == "/login":
            body, headers = b"<html>", {"Content-Type": "text/html"}
        elif self.path != "/image":
            body, status = b"", int(self.path[1:4])
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: server.cut])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.cut, server.asked = IMAGE, None, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def download(cli, tmp_path, server):
    def run(*options, route="/image", **entry):
        sources = {"x/a.png": {"url": server.url + route, "sha256": sha256(IMAGE)} | entry}
        return cli("corpus", "download", *write_benchmark(tmp_path, sources), *options)

    return run


@pytest.fixture
def target(tmp_path):
    return tmp_path / "corpus/images/x/a.png"


def test_a_file_is_fetched_once(download, server, target):
    assert download(route="/moved").code == 0
    assert (target.read_bytes(), list(target.parent.iterdir())) == (IMAGE, [target])
    assert download().out == "1 image: 1 present.\n"
    assert len(server.asked) == 2


def test_a_dry_run_contacts_and_writes_nothing(download, server, target):
    assert "1 to fetch" in download("--dry-run").out
    assert not server.asked
    assert not target.parents[1].exists()


def test_a_wrong_checksum_is_discarded(download, server, target):
    server.body = picture(1)
    done = download()
    assert (done.code, list(target.parent.iterdir())) == (2, [])
    assert "wrong checksum" in done.out


def test_a_file_that_differs_is_never_overwritten(download, target):
    target.parent.mkdir(parents=True)
    target.write_bytes(b"mine")
    assert (download().code, target.read_bytes()) == (2, b"mine")


@pytest.mark.parametrize(
    ("checksum", "then"),
    [(sha256(IMAGE), IMAGE), (sha256(b"short"), b"short"), (None, IMAGE), (None, picture(1))],
    ids=["same", "shorter", "no checksum", "changed"],
)
def test_an_interrupted_transfer_ends_in_the_right_file(download, server, target, checksum, then):
    server.cut = 100
    assert download(sha256=checksum).code == 2
    assert (len(server.asked), list(target.parent.iterdir())) == (3, [])
    server.cut, server.body = None, then
    done = download(sha256=checksum)
    assert (done.code, target.read_bytes()) == (0, then)
    assert list(target.parent.iterdir()) == [target]
    assert checksum or sha256(then) in done.out


@pytest.mark.parametrize("route", ["/401", "/403", "/login"])
def test_a_login_is_left_to_the_user(download, target, route):
    done = download(route=route, sha256=None)
    assert (done.code, target.exists()) == (0, False)
    assert f"Left to you: {target}" in done.out


def test_one_failure_does_not_stop_the_rest(cli, tmp_path, server):
    sources = {
        "a.png": {"url": f"{server.url}/404?token=hush"},
        "b.png": {"url": "b.png"},
        "c.png": {"source": "mimic-cxr", "source_id": "s5"},
        "d.png": {"url": f"{server.url}/image"},
    }
    folders = write_benchmark(tmp_path, sources, tasks=[task("d"), task("e")])
    done = cli("corpus", "download", *folders)
    assert done.code == 2
    for text in ["404 Not Found", "not an http", "from mimic-cxr s5", "2 failed, 1 fetched, 2 left to you"]:
        assert text in done.out
    assert "hush" not in done.out
    assert cli("corpus", "download", *folders, "--task", "d").out == "1 image: 1 present.\n"


@pytest.mark.parametrize("link", ["images", "images/x", "images/x/a.png"])
def test_nothing_is_written_through_a_link(download, tmp_path, link):
    outside, place = tmp_path / "outside", tmp_path / "corpus" / link
    outside.mkdir()
    place.parent.mkdir(parents=True)
    place.symlink_to(outside / "a.png" if place.suffix else outside)
    done = download()
    assert (done.code, list(outside.iterdir())) == (2, [])
    assert "link" in done.out
