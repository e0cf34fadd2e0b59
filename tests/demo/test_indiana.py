import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from cohortgate.tasks.retrieval.reports import Report, read_reports
from tests.tasks.vlm.corpus.benchmarks import picture

IMAGES = "/images%2Fimages_normalized%2F"
TEXTS = b"uid,MeSH,Problems,findings,impression\n1,m,Nodule,A nodule.,\n2,m,normal,,Clear.\n3,m,normal,,\n"
VIEWS = b"uid,filename,projection\n1,1_L.dcm.png,Lateral\n1,1_F.dcm.png,Frontal\n2,2_F.dcm.png,Frontal\n"


def zipped(name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        body = self.server.files.get(self.path, b"")
        self.send_response(200 if body else 401)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked = []
        server.files = {
            "/indiana_reports.csv": zipped("indiana_reports.csv", TEXTS),
            "/indiana_projections.csv": VIEWS,
            f"{IMAGES}1_F.dcm.png": zipped("1_F.dcm.png", picture()),
            f"{IMAGES}2_F.dcm.png": picture(),
        }
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def download(cli, server, tmp_path):
    mirror = f"http://127.0.0.1:{server.server_port}"
    return lambda *words: cli("corpus", "download", "--indiana", tmp_path, "--mirror", mirror, *words)


def test_reports_come_first_and_images_when_asked(download, server, tmp_path):
    assert download().code == 0
    assert read_reports(tmp_path / "reports.csv") == [
        Report("1", "1_F", "1_F.dcm.png", "Frontal", "Nodule", "A nodule.", ""),
        Report("2", "2_F", "2_F.dcm.png", "Frontal", "normal", "", "Clear."),
    ]
    assert len(server.asked) == 2
    assert download("--images", 1, "--image", "2_f").code == 0
    saved = {path.name: path.read_bytes() for path in (tmp_path / "images").iterdir()}
    assert saved == {"1_F.dcm.png": picture(), "2_F.dcm.png": picture()}
    assert download("--images", 9).out == "3 files: 3 present.\n"
    assert len(server.asked) == 4


def test_a_dry_run_contacts_and_writes_nothing(download, server, tmp_path):
    assert "2 to fetch" in download("--dry-run", "--images", 1).out
    assert (server.asked, list(tmp_path.iterdir())) == ([], [])


def test_tables_saved_by_hand_are_used_when_a_login_is_needed(download, server, tmp_path):
    server.files.clear()
    done = download()
    assert (done.code, "401" in done.err, "save it there" in done.err) == (2, True, True)
    (tmp_path / "indiana_reports.csv").write_bytes(TEXTS)
    (tmp_path / "indiana_projections.csv").write_bytes(VIEWS)
    assert download().code == 0
    assert len(read_reports(tmp_path / "reports.csv")) == 2


@pytest.mark.parametrize("body", [picture()[:-20], b"busy", zipped("other.png", picture())], ids=len)
def test_a_damaged_image_is_not_kept(download, server, tmp_path, body):
    server.files[f"{IMAGES}1_F.dcm.png"] = body
    assert download("--images", 1).code == 2
    assert not list(tmp_path.glob("images/*"))


def test_unknown_ids_and_names_with_folders_are_refused(download, server):
    server.files["/indiana_projections.csv"] = VIEWS.replace(b"1_F", b"../1_F")
    assert "not plain names" in download("--images", 1).err
    assert "called 9_F" in download("--image", "9_F").err
    assert len(server.asked) == 2


def test_options_of_the_other_kind_of_download_are_refused(download, cli, tmp_path):
    assert "takes no TASKS" in download("--task", "a").err
    assert "need --indiana" in cli("corpus", "download", tmp_path, tmp_path, "--images", 1).err
