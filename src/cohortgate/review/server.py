"""The review's routes, and the server on this machine's loopback address."""

import mimetypes
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn
from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from cohortgate.core.errors import InputError
from cohortgate.core.views import Volume
from cohortgate.review import volumes
from cohortgate.review.answers import Address, Document, Review
from cohortgate.review.guard import HOST, Guard
from cohortgate.review.viewer import film_png, view_document

_USUAL_PORT = 8642


class _Marking(BaseModel):
    model_config = ConfigDict(extra="forbid")

    mark: str = ""
    comment: str = ""


def application(review: Review, token: str) -> Starlette:
    """Return the app. No route takes a path: cases, metrics and films are looked up among the study's own."""
    mimetypes.add_type("text/javascript", ".js")  # Windows may call it plain text, which no browser runs.

    def as_json(answer: Callable[[Address], Document]) -> Callable[[Request], Response]:
        return lambda request: JSONResponse(answer(request.query_params))

    def film(request: Request) -> Response:
        films = review.view(request.query_params).films
        if request.path_params["number"] >= len(films):
            raise InputError("This case has no such film.")
        return Response(film_png(films[request.path_params["number"]]), media_type="image/png")

    def volume_of(request: Request) -> Volume:
        if (volume := review.view(request.query_params).volume) is None:
            raise InputError("This case has no volume.")
        return volume

    async def mark(request: Request) -> Response:
        cells = _Marking.model_validate_json(await request.body()).model_dump(exclude_unset=True)
        await run_in_threadpool(review.mark, request.query_params, cells)
        return JSONResponse({})

    def refuse(_: Request, error: Exception) -> Response:
        return PlainTextResponse(str(error), 400)

    routes = [
        Route("/api/outline", as_json(review.outline)),
        Route("/api/cases", as_json(review.page)),
        Route("/api/forest", as_json(review.forest)),
        Route("/api/scatter", as_json(review.scatter)),
        Route("/api/case", as_json(review.case)),
        Route("/api/view", as_json(lambda address: view_document(review.view(address)))),
        Route("/api/film/{number:int}", film),
        Route("/api/mark", mark, methods=["PUT"]),
        *volumes.routes(volume_of),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return Starlette(
        routes=routes,
        middleware=[Middleware(Guard, token=token)],
        exception_handlers={InputError: refuse, ValidationError: refuse},
    )


def listen(port: int | None) -> socket.socket:
    """Take a port. Without one it is the usual port, so that addresses outlive a restart, or any free one."""
    try:
        return socket.create_server((HOST, _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        raise InputError(f"Port {port} cannot be used: {error.strerror}. Give another --port.") from None


def server_of(app: Starlette) -> uvicorn.Server:
    # The log of requests would hold the token and the cases' ids.
    config = uvicorn.Config(
        app, log_level="warning", access_log=False, lifespan="off", ws="none", timeout_graceful_shutdown=2
    )
    return uvicorn.Server(config)
