"""`search_literature`: PubMed, through NCBI's E-utilities."""

import re
import threading
import time
from typing import Annotated, Any
from xml.etree import ElementTree

import httpx
import tenacity
from pydantic import BeforeValidator, ConfigDict, Field

from cohortgate.core.validation import Positive, Settings, Text, not_boolean
from cohortgate.llm.failures import http_failure
from cohortgate.llm.keys import read_key
from cohortgate.llm.spec import Address, KeyVariable
from cohortgate.models.agent.tool import Tool, ToolError

INTERVAL_S = 0.35
"""The pause between requests. NCBI allows three a second, and a third would let in a fourth."""

ATTEMPTS, LONGEST_WAIT_S = 3, 30.0
_BUSY = {429, 500, 502, 503, 504}
_GARBLED = "PubMed's reply could not be read."


class LiteratureSettings(Settings):
    # A key pasted into the wrong field must not come back in the error.
    model_config = ConfigDict(hide_input_in_errors=True)

    enabled: bool = False
    """Whether the agent's queries may go to PubMed. While it is off, every call fails and says so."""
    base_url: Address = "https://eutils.ncbi.nlm.nih.gov/entrez/eutils"
    """The address of NCBI's E-utilities, or of a server like them."""
    timeout_s: Positive = 15.0
    """How many seconds to wait for a connection, and then each time for data."""
    email: Text | None = None
    """A contact address, which NCBI may write to before it blocks a caller."""
    api_key_env: KeyVariable | None = None
    """The environment variable that holds an optional NCBI key, such as `NCBI_API_KEY`.

    The key reaches no URL or trace.
    """


class LiteratureQuery(Settings):
    query: Text = Field(description="PubMed search terms. No case ids and no text from a report.")
    k: Annotated[int, Field(ge=1, le=10), BeforeValidator(not_boolean)] = Field(
        default=3, description="How many papers to return."
    )


class _Pace:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._next = 0.0

    def wait(self) -> None:
        # Sleeping under the lock, since threads that each booked a time could wake together.
        with self._lock:
            time.sleep(max(0.0, self._next - time.monotonic()))
            self._next = time.monotonic() + INTERVAL_S

    def pause(self, seconds: float) -> None:
        """Hold back every thread's next request."""
        with self._lock:
            self._next = max(self._next, time.monotonic() + seconds)


_PACE = _Pace()
"""The one rate limiter of the process, since NCBI counts by address."""


def literature_tool(settings: LiteratureSettings) -> Tool[LiteratureQuery]:
    common = {"db": "pubmed", "tool": "cohortgate"}
    if settings.email:
        common["email"] = settings.email
    if settings.enabled and settings.api_key_env:
        common["api_key"] = read_key((settings.api_key_env,), needed_by="search_literature")

    def search(arguments: LiteratureQuery) -> dict[str, Any]:
        if not settings.enabled:
            raise ToolError("Literature search is turned off in the settings, so no paper can be cited.")
        with httpx.Client(base_url=settings.base_url, timeout=settings.timeout_s) as client:
            terms = {"term": arguments.query, "retmax": arguments.k, "sort": "relevance", "retmode": "json"}
            pmids = _pmids(_post(client, "esearch.fcgi", common | terms))[: arguments.k]
            if not pmids:
                return {"results": []}
            papers = _papers(_post(client, "efetch.fcgi", common | {"id": ",".join(pmids), "retmode": "xml"}))
        return {"results": [papers[pmid] for pmid in pmids if pmid in papers]}

    description = (
        "Search PubMed for published papers. Gives each one's PMID, title, journal, year and abstract."
    )
    return Tool("search_literature", description, LiteratureQuery, search)


def _post(client: httpx.Client, utility: str, form: dict[str, Any]) -> httpx.Response:
    """Post a form, which keeps the key out of URLs. Errors omit the server's words, which may quote it."""

    def send() -> httpx.Response:
        _PACE.wait()
        return client.post(utility, data=form)

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_result(
            lambda own: own.status_code in _BUSY and _wait_s(own) <= LONGEST_WAIT_S
        ),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=lambda state: _wait_s(_last(state)),
        sleep=_PACE.pause,
        retry_error_callback=_last,
    )
    try:
        response = retrying(send)
    except httpx.TimeoutException:
        raise ToolError("PubMed did not answer in time.") from None
    except httpx.RequestError as error:
        raise ToolError(f"PubMed could not be reached ({type(error).__name__}).") from None
    if response.status_code in _BUSY:
        raise ToolError(
            f"PubMed is busy (HTTP {response.status_code}). Try again in {_wait_s(response):.0f} s."
        )
    if response.status_code != httpx.codes.OK:
        raise ToolError(f"PubMed answered with HTTP {response.status_code}.")
    return response


def _wait_s(response: httpx.Response) -> float:
    """Return the wait that Retry-After asks for, or a second, which is the span of NCBI's limit."""
    return max(1.0, http_failure(response.status_code, "", response.headers).retry_after_s or 0)


def _last(state: tenacity.RetryCallState) -> httpx.Response:
    assert state.outcome
    response: httpx.Response = state.outcome.result()
    return response


def _pmids(response: httpx.Response) -> list[str]:
    try:
        found = response.json()["esearchresult"]
        if "ERROR" in found:
            raise ToolError("PubMed could not run this search. Try other terms.")
        return [str(int(pmid)) for pmid in found["idlist"]]
    except (ValueError, LookupError, TypeError):
        raise ToolError(_GARBLED) from None


def _papers(response: httpx.Response) -> dict[str, dict[str, Any]]:
    try:
        root = ElementTree.fromstring(response.content)
    except ElementTree.ParseError:
        raise ToolError(_GARBLED) from None
    records = [
        *root.findall("PubmedArticle/MedlineCitation"),
        *root.findall("PubmedBookArticle/BookDocument"),
    ]
    if not records:  # The search found some, so this must not read as "nothing is published".
        raise ToolError(_GARBLED)
    return {paper["pmid"]: paper for paper in map(_paper, records)}


def _paper(record: ElementTree.Element) -> dict[str, Any]:
    book = _text(record.find("Book/BookTitle"))
    year = re.search(r"\d{4}", _text(record.find(".//PubDate")))
    sections = [
        f"{label}: {_text(section)}" if (label := section.get("Label")) else _text(section)
        for section in record.findall(".//Abstract/AbstractText")
    ]
    return {
        "pmid": _text(record.find("PMID")),
        "title": _text(record.find(".//ArticleTitle")) or book,
        "journal": _text(record.find("Article/Journal/Title")) or book,
        "year": int(year[0]) if year else None,
        "abstract": "\n".join(sections),
    }


def _text(element: ElementTree.Element | None) -> str:
    return "" if element is None else " ".join(_flattened(element).split())


def _flattened(element: ElementTree.Element) -> str:
    inner = (element.text or "") + "".join(_flattened(child) + (child.tail or "") for child in element)
    # Without the mark, ten to the seventh would read as 107.
    return f"^{inner}" if element.tag == "sup" else inner
