import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from types import SimpleNamespace
from urllib.parse import parse_qsl

import pytest

from cohortgate.core.errors import InputError
from cohortgate.models.agent import literature
from cohortgate.models.agent.episode import Episode
from cohortgate.models.agent.literature import LiteratureSettings, literature_tool

QUERY, KEY = "heart size & <ribs>", "made-up-key-0123456789"
SEARCH, FETCH = "/eutils/esearch.fcgi", "/eutils/efetch.fcgi"
# Invented papers, in the layout of PubMed's DTD.
PAPERS = """<?xml version="1.0" ?><PubmedArticleSet>
<PubmedArticle><MedlineCitation><PMID Version="1">1111</PMID><DateRevised><Year>2024</Year></DateRevised>
<Article><Journal><JournalIssue><PubDate><MedlineDate>1998 Dec-1999 Jan</MedlineDate></PubDate></JournalIssue>
<Title>Thorax Notes</Title></Journal><ArticleTitle>The <i>ratio</i> again.</ArticleTitle><Abstract>
<AbstractText Label="AIM">To measure.</AbstractText>
<AbstractText Label="RESULTS">Of 10<sup>3</sup> films, 5 were &#x2265; 0.5.</AbstractText></Abstract>
</Article>
<CommentsCorrectionsList><CommentsCorrections><PMID>9999</PMID></CommentsCorrections></CommentsCorrectionsList>
</MedlineCitation></PubmedArticle>
<PubmedBookArticle><BookDocument><PMID>2222</PMID><Book><BookTitle>Chest Book</BookTitle>
<PubDate><Year>2020</Year></PubDate></Book><ArticleTitle>Heart size</ArticleTitle></BookDocument>
</PubmedBookArticle></PubmedArticleSet>"""


def found(*pmids):
    return 200, json.dumps({"esearchresult": {"idlist": pmids, "querytranslation": QUERY}})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = self.rfile.read(int(self.headers["content-length"])).decode()
        self.server.requests.append((self.path, dict(parse_qsl(form))))
        if self.server.busy:
            status, wait = self.server.busy.pop(0)
            self.send_response(status)
            self.send_header("Retry-After", wait)
            self.end_headers()
            return
        status, body = self.server.replies[self.path]
        if status == "silence":
            self.server.finished.wait()
        elif status != "hang up":
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *message):
        pass


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Time passes only by sleeping."""
    clock = SimpleNamespace(woken=[0.0])
    clock.monotonic = lambda: clock.woken[-1]
    clock.sleep = lambda seconds: clock.woken.append(clock.woken[-1] + seconds)
    monkeypatch.setattr(literature, "time", clock)
    monkeypatch.setattr(literature, "_PACE", literature._Pace())
    return clock


@pytest.fixture
def pubmed():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.busy, server.finished = [], [], threading.Event()
        server.replies = {SEARCH: found("2222", "1111"), FETCH: (200, PAPERS)}
        server.url = f"http://127.0.0.1:{server.server_port}/eutils"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.finished.set()
        server.shutdown()


def search(pubmed, k=2, **settings):
    tool = literature_tool(LiteratureSettings(base_url=pubmed.url, **{"enabled": True, **settings}))
    return Episode("?", {tool.name: tool}).call("search_literature", {"query": QUERY, "k": k})


def test_papers_come_in_order_of_relevance_without_the_query_or_the_key(pubmed, monkeypatch):
    monkeypatch.setenv("OUR_KEY", KEY)
    book = {"pmid": "2222", "title": "Heart size", "journal": "Chest Book", "year": 2020, "abstract": ""}
    article = {"pmid": "1111", "title": "The ratio again.", "journal": "Thorax Notes", "year": 1998}
    article["abstract"] = "AIM: To measure.\nRESULTS: Of 10^3 films, 5 were ≥ 0.5."
    result = search(pubmed, email="me@example.org", api_key_env="OUR_KEY")
    assert result == {"ok": True, "results": [book, article]}
    common = {"db": "pubmed", "tool": "cohortgate", "email": "me@example.org", "api_key": KEY}
    assert pubmed.requests == [
        (SEARCH, common | {"term": QUERY, "retmax": "2", "sort": "relevance", "retmode": "json"}),
        (FETCH, common | {"id": "2222,1111", "retmode": "xml"}),
    ]


def test_no_hits_need_no_fetch(pubmed):
    pubmed.replies[SEARCH] = found()
    assert search(pubmed) == {"ok": True, "results": []}
    assert len(pubmed.requests) == 1


def test_it_is_off_unless_enabled(pubmed):
    assert not LiteratureSettings(base_url=pubmed.url).enabled
    assert "turned off" in search(pubmed, enabled=False, api_key_env="UNSET_KEY")["error"]
    assert not pubmed.requests


@pytest.mark.parametrize(
    ("path", "reply", "message"),
    [
        (SEARCH, (400, json.dumps({"error": "API key invalid", "api-key": KEY})), "HTTP 400"),
        (SEARCH, (200, json.dumps({"esearchresult": {"ERROR": QUERY}})), "could not run"),
        (SEARCH, (200, "<html>Sign in</html>"), "could not be read"),
        (SEARCH, ("hang up", ""), "could not be reached"),
        (FETCH, (429, ""), "HTTP 429"),
        (FETCH, (200, PAPERS[:200]), "could not be read"),
        (FETCH, (200, "<eFetchResult><ERROR>Failed</ERROR></eFetchResult>"), "could not be read"),
    ],
)
def test_a_failure_is_an_error_in_our_own_words(pubmed, path, reply, message):
    pubmed.replies[path] = reply
    error = search(pubmed)["error"]
    assert message in error
    assert KEY not in error
    assert QUERY not in error


@pytest.mark.parametrize(
    ("status", "header", "wait_s"),
    [(429, "1", 1), (429, "7", 7), (503, "", 1), (429, "Thu, 01 Jan 2015 00:00:00 GMT", 1)],
)
def test_a_busy_server_is_asked_again_when_it_says(pubmed, clock, status, header, wait_s):
    pubmed.busy = [(status, header)]
    assert len(search(pubmed)["results"]) == 2
    assert [path for path, _ in pubmed.requests] == [SEARCH, SEARCH, FETCH]
    assert clock.woken[2] - clock.woken[1] == wait_s


@pytest.mark.parametrize(("header", "requests"), [("1", 3), ("3600", 1)])
def test_a_server_that_stays_busy_is_given_up(pubmed, header, requests):
    pubmed.busy = [(429, header)] * 9
    assert f"Try again in {header} s" in search(pubmed)["error"]
    assert len(pubmed.requests) == requests


def test_a_silent_server_times_out(pubmed):
    pubmed.replies[SEARCH] = ("silence", "")
    assert "in time" in search(pubmed, timeout_s=0.05)["error"]


def test_threads_and_tools_share_three_requests_a_second(pubmed, clock):
    with ThreadPoolExecutor(4) as pool:
        assert all(result["ok"] for result in pool.map(search, [pubmed] * 4))
    starts = clock.woken[1:]
    assert len(starts) == len(pubmed.requests) == 8
    assert all(later - earlier > 1 / 3 for earlier, later in pairwise(starts))


@pytest.mark.parametrize("k", [0, 11, True])
def test_k_is_bounded(pubmed, k):
    assert not search(pubmed, k)["ok"]
    assert not pubmed.requests


def test_a_key_must_be_named_and_set(pubmed):
    with pytest.raises(InputError, match="UNSET_KEY is not set"):
        search(pubmed, api_key_env="UNSET_KEY")
    with pytest.raises(InputError, match="never the key") as refusal:
        LiteratureSettings.parse({"api_key_env": KEY}, source="literature")
    assert KEY not in str(refusal.value)
