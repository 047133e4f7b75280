"""The application, and its server."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from streamrec.errors import InvalidArgument, StreamrecError
from streamrec.web.backend import Backend
from streamrec.web.clusters import cluster_routes
from streamrec.web.feeds import feed_routes
from streamrec.web.guard import Guard, check_token, is_loopback
from streamrec.web.operations import operation_routes
from streamrec.web.posts import post_routes
from streamrec.web.requests import refuse_unknown_parameters
from streamrec.web.schemas import Problem, components, reply
from streamrec.web.users import user_routes

_STATIC = Path(__file__).with_name("static")


def create_app(backend: Backend, token: str | None) -> FastAPI:
    """FastAPI's own documentation pages are off, as they load scripts from the internet."""
    app = FastAPI(title="streamrec", version=version("streamrec"), docs_url=None, redoc_url=None)
    for routes in (feed_routes, user_routes, post_routes, cluster_routes, operation_routes):
        app.include_router(routes(backend), dependencies=[Depends(refuse_unknown_parameters)])
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.add_middleware(Guard, token=token)

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return FileResponse(_STATIC / "index.html")

    @app.exception_handler(StreamrecError)
    async def explain(_: Request, error: StreamrecError) -> Response:
        return reply(Problem(str(error)), 422 if isinstance(error, ValueError) else 503)

    @app.exception_handler(RequestValidationError)
    async def explain_parameters(_: Request, error: RequestValidationError) -> Response:
        return reply(Problem("; ".join(f"{e['loc'][-1]}: {e['msg']}" for e in error.errors())), 422)

    description = app.openapi()
    bearer = {"token": {"type": "http", "scheme": "bearer"}}
    description["components"] = {"schemas": components(), "securitySchemes": bearer}
    description["security"] = [{"token": []}] if token else []
    return app


def listen(host: str, port: int, token: str | None) -> socket.socket:
    """Bind before anything slow, so that a wrong address fails at once."""
    check_token(token or "")
    if not token and not is_loopback(host):
        raise InvalidArgument(
            f"host: {host!r} is not loopback, and feeds are private. Set STREAMREC_TOKEN, which "
            "callers then send as a bearer token."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family, backlog=1_024)


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The command handles signals, for the worker beside this server too."""
        yield


async def serve(backend: Backend, listener: socket.socket, token: str | None) -> None:
    """Answer requests until cancelled, then let those under way finish."""
    config = uvicorn.Config(
        create_app(backend, token),
        log_config=None,
        access_log=False,  # paths hold users' ids
        lifespan="off",
        timeout_graceful_shutdown=3,
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        await asyncio.gather(backend.follow(), backend.watch())
    finally:
        server.should_exit = True
        await serving
