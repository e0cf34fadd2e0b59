"""Download one file by its URL. pooch would log the URL, and leave a file that only its owner can read."""

import httpx
import tenacity

from cohortgate.core.errors import InputError


class NeedsCredentialsError(InputError):
    """The server wants a login, which is never ours to give."""


def fetch(client: httpx.Client, url: str) -> bytes:
    """Return the content at a URL, trying up to three times. Errors omit the URL, which may hold a token."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(httpx.RequestError),
        stop=tenacity.stop_after_attempt(3),
        reraise=True,
    )
    try:
        response = retrying(client.get, url)
    except (httpx.InvalidURL, httpx.UnsupportedProtocol):
        raise InputError("its url is not an http or https address. Correct it.") from None
    except httpx.RequestError as error:
        raise InputError(f"the transfer failed ({type(error).__name__}). Run the command again.") from None
    answer = f"{response.url.host} answered {response.status_code} {response.reason_phrase}"
    if response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
        raise NeedsCredentialsError(f"{answer}.")
    if not response.is_success:
        raise InputError(f"{answer}. Check the url, or try again later.")
    if response.headers.get("Content-Type", "").lower().startswith("text/html"):
        raise NeedsCredentialsError(f"{response.url.host} sent a web page, perhaps a login, and no image.")
    if not response.content or response.status_code == httpx.codes.PARTIAL_CONTENT:
        raise InputError("the server did not send the whole file. Check the url.")
    return response.content
