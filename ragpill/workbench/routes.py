"""Offers the workbench's methods over HTTP, to the page that has the token and to nothing else."""

import asyncio
import secrets
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, get_type_hints

import msgspec
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

import ragpill.reports
from ragpill.api.bench import Workbench
from ragpill.common.redaction import may_hold_a_secret, redact
from ragpill.errors import RagpillError, describe_error

Job = Callable[[], bytes]

_METHODS = (
    *("kinds", "overview", "questions", "question", "review", "preview", "effect", "keep", "delete"),
    *("undo", "add_question", "ask", "ask_judge", "save", "reload"),
)
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_SHARED = Path(ragpill.reports.__file__).with_name("templates")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def make_app(bench: Workbench, submit: Callable[[Job], Future[bytes]], port: int, token: str) -> Starlette:
    """Builds the web app. Calls need the token. The page's own files hold no data, so they do not.

    Args:
        bench: The workbench.
        submit: Runs a job on the workbench's thread.
        port: The port that is served. Requests for any other host or port are refused.
        token: The secret in the link that was printed.
    """
    hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}
    paths = [*Path(__file__).with_name("static").iterdir(), _SHARED / "answer.js", _SHARED / "answer.css"]
    files = {path.name: path for path in paths if path.suffix in _TYPES}
    methods = {name: _taking_json(getattr(bench, name)) for name in _METHODS}

    def is_ours(request: Request) -> bool:
        host = request.headers.get("host")
        return host in hosts and request.headers.get("origin", f"http://{host}") == f"http://{host}"

    async def file(request: Request) -> Response:
        if not is_ours(request):
            return _refusal(403, "Open the link that the workbench printed.")
        if not (path := files.get(request.path_params.get("name", "index.html"))):
            return _refusal(404, "There is no such file.")
        return Response(path.read_bytes(), media_type=_TYPES[path.suffix], headers=_HEADERS)

    async def call(request: Request) -> Response:
        given = request.headers.get("authorization", "").encode()
        if not (is_ours(request) and secrets.compare_digest(given, f"Bearer {token}".encode())):
            return _refusal(403, "Open the link that the workbench printed. Each start prints a new one.")
        if not (method := methods.get(request.path_params["name"])):
            return _refusal(404, "There is no such call.")
        body = await request.body()
        try:
            reply = await asyncio.wrap_future(submit(lambda: method(body)))
        except (RagpillError, OSError, msgspec.DecodeError) as error:
            return _refusal(400, describe_error(error))
        except Exception as error:
            return _refusal(500, f"This is a fault in ragpill: {describe_error(error)}")
        return Response(reply, media_type="application/json", headers=_HEADERS)

    return Starlette(
        routes=[Route("/", file), Route("/{name}", file), Route("/api/{name}", call, methods=["POST"])]
    )


def _taking_json(method: Callable[..., Any]) -> Callable[[bytes], bytes]:
    """Wraps a method so that it takes its arguments as a JSON object, checked against its annotations."""
    hints = [(name, kind) for name, kind in get_type_hints(method).items() if name != "return"]
    arguments = msgspec.defstruct("Arguments", hints)

    def call(body: bytes) -> bytes:
        data = method(**msgspec.structs.asdict(msgspec.json.decode(body or b"{}", type=arguments)))
        encoded = msgspec.json.encode(data)
        return msgspec.json.encode(redact(data)) if may_hold_a_secret(encoded) else encoded

    return call


def _refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": redact(message)}, status, _HEADERS)
