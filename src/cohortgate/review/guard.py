"""Answer only the review's own page, in the browser of whoever was given the address.

Other users of the machine lack the token, other sites fail the origin checks, and a site that points its own
name at 127.0.0.1 fails the check of the host.
"""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"
_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",  # Patients' pixels stay out of the browser's cache on disk.
}


class Guard:
    """Middleware that trades the address's token for a cookie, and refuses every request without either."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request = Request(scope)
        host, _, port = request.headers.get("host", "").partition(":")
        cookie = f"cohortgate-{port}"  # Browsers share cookies between ports.
        is_page = request.method == "GET" and scope["path"] == "/"
        is_invited = is_page and self._is_token(request.query_params.get("token", ""))
        refusal = None
        if host not in (HOST, "localhost") or not (is_page or _is_same_origin(request)):
            refusal = "This server answers only its own page."
        elif not (is_invited or self._is_token(request.cookies.get(cookie, ""))):
            refusal = (
                "Open the address that `cohortgate review` printed, with its token. Then this one works."
            )

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if is_invited and not refusal:
                    headers.append("set-cookie", f"{cookie}={self._token}; HttpOnly; SameSite=Lax; Path=/")
            await send(message)

        await (PlainTextResponse(refusal, 403) if refusal else self._app)(scope, receive, send_guarded)

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(), self._token.encode())


def _is_same_origin(request: Request) -> bool:
    own, headers = f"http://{request.headers['host']}", request.headers
    return headers.get("origin", own) == own and headers.get("sec-fetch-site", "none") in (
        "same-origin",
        "none",
    )
