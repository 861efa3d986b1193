"""The web application. It answers only its own page, on this machine.

The server keeps no session: the page sends its `State`, all that the user has entered, with each
request for a view or for fixes. `files.version` changes whenever the rules or the table are read
again.
"""

import socket
from collections.abc import Callable

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from norms_cli.explorer import page
from norms_cli.explorer.files import Files
from norms_cli.explorer.state import State
from norms_dsl import NormError
from norms_dsl.diagnostics import reason

LOOPBACK = "127.0.0.1"

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; "
        "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def application(files: Files, port: int) -> Starlette:
    """The explorer of these files, for a server that listens on this port.

    The handlers are coroutines, so that they all run on one thread, as the solvers need.
    """

    async def guard(request: Request, answer: RequestResponseEndpoint) -> Response:
        if not _is_from_own_page(request, port):
            return PlainTextResponse("The explorer answers only its own page.", 403, _HEADERS)
        response = await answer(request)
        response.headers.update(_HEADERS)
        return response

    async def home(request: Request) -> Response:
        return HTMLResponse(page.frame(files))

    async def style(request: Request) -> Response:
        return Response(page.style_sheet(), media_type="text/css")

    async def script(request: Request) -> Response:
        return Response((page.FOLDER / "explorer.js").read_bytes(), media_type="text/javascript")

    async def version(request: Request) -> Response:
        files.refresh()
        return JSONResponse(files.version)

    async def view(request: Request) -> Response:
        files.refresh()
        asked = await request.json()
        action = (asked["action"], asked["value"])
        if asked["version"] != files.version:  # its button may mean something else by now
            action = ("", "")
        shown = page.view(files, State(**asked["state"]), *action)
        return JSONResponse({"version": files.version, **shown._asdict()})

    async def fixes(request: Request) -> Response:
        return JSONResponse(page.fixes(files, State(**await request.json())))

    routes = [
        Route("/", home),
        Route("/style.css", style),
        Route("/explorer.js", script),
        Route("/version", version),
        Route("/view", view, methods=["POST"]),
        Route("/fixes", fixes, methods=["POST"]),
    ]
    return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard)])


def _is_from_own_page(request: Request, port: int) -> bool:
    """Another site can point its own host name here, or have a browser send requests here."""
    headers = request.headers
    hosts = {f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")}
    own_origin = f"http://{headers.get('host')}"
    return (
        headers.get("host") in hosts
        and headers.get("origin", own_origin) == own_origin
        and headers.get("sec-fetch-site", "none") in ("none", "same-origin")
    )


def serve(files: Files, port: int, on_start: Callable[[str], None]) -> None:
    """Serve the explorer until the process is stopped.

    Args:
        files: What it shows.
        port: The port on the loopback address; or 0 for any that is free.
        on_start: It is called with the page's address, once that can be opened.
    """
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        help = "give another `--port`, or none for any that is free"
        raise NormError(f"cannot listen on port {port}: {reason(error)}", help) from None
    with listener:
        port = listener.getsockname()[1]
        config = uvicorn.Config(application(files, port), log_level="warning", lifespan="off")
        on_start(f"http://{LOOPBACK}:{port}/")
        uvicorn.Server(config).run([listener])
