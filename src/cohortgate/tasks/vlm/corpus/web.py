"""Fetch one file by its URL, going on from where an earlier attempt stopped."""

from pathlib import Path

import httpx

from cohortgate.core.errors import InputError
from cohortgate.core.hashing import digest
from cohortgate.tasks.vlm.corpus.images import file_hash

_ATTEMPTS = 3


class NeedsCredentialsError(InputError):
    """The server wants a login, which is never ours to give."""


def fetch(client: httpx.Client, url: str, target: Path, *, sha256: str) -> None:
    """Messages leave the URL out, since it may hold a token."""
    # Named after the URL, so that the start of one file is never joined to the end of another.
    stem = f".{digest([url, target.name])[:16]}"
    part, version = target.with_name(f"{stem}.part"), target.with_name(f"{stem}.version")
    for path in (part, version):
        if path.is_symlink() or (path.is_file() and path.stat().st_nlink > 1):
            path.unlink()
    problem = ""
    for _ in range(_ATTEMPTS):
        # With neither a checksum nor the server's word, nothing shows that the two halves belong together.
        start = part.stat().st_size if part.is_file() and (sha256 or version.is_file()) else 0
        try:
            whole = _transfer(client, url, part, version, start)
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise InputError("its url is not an http or https address. Correct it.") from None
        except httpx.RequestError as error:
            problem = f"the transfer failed ({type(error).__name__}). Run the command again to resume it."
            continue
        version.unlink(missing_ok=True)
        if whole and (not sha256 or file_hash(part) == sha256):
            part.replace(target)
            return
        part.unlink(missing_ok=True)
        problem = "what the server sent has the wrong checksum, and was discarded. Check the url and sha256."
        if not whole:
            problem = "the server did not send the whole file. Check the url."
        if not start:
            break
    raise InputError(problem)


def _transfer(client: httpx.Client, url: str, part: Path, version: Path, start: int) -> bool:
    """Whether `part` now holds the whole file."""
    headers = {"Accept-Encoding": "identity"}
    if start:
        headers["Range"] = f"bytes={start}-"
        if version.is_file():
            headers["If-Range"] = version.read_text()
    with client.stream("GET", url, headers=headers) as response:
        if start and response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
            return False
        _check(response)
        partial = response.status_code == httpx.codes.PARTIAL_CONTENT
        span, _, size = response.headers.get("Content-Range", "").partition("/")
        if partial and not span.startswith(f"bytes {start}-"):
            return False
        with part.open("ab" if partial and start else "wb") as file:
            if not partial:
                _remember(response, version)
            for chunk in response.iter_bytes():
                file.write(chunk)
            return file.tell() > 0 and (not partial or size == str(file.tell()))


def _check(response: httpx.Response) -> None:
    answer = f"{response.url.host} answered {response.status_code} {response.reason_phrase}"
    if response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
        raise NeedsCredentialsError(f"{answer}.")
    if not response.is_success:
        raise InputError(f"{answer}. Check the url, or try again later.")
    if response.headers.get("Content-Type", "").lower().startswith("text/html"):
        raise NeedsCredentialsError(f"{response.url.host} sent a web page, perhaps a login, and no image.")


def _remember(response: httpx.Response, version: Path) -> None:
    """Keep what lets the server tell whether its file has changed since."""
    mark = response.headers.get("ETag") or response.headers.get("Last-Modified")
    if mark and mark.isascii() and not mark.startswith("W/") and "Content-Encoding" not in response.headers:
        version.write_text(mark)
    else:
        version.unlink(missing_ok=True)
