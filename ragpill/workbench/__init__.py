"""Serves the workbench's page on this computer. Its logic is in `ragpill.api.bench`."""

import queue
import secrets
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

import uvicorn

from ragpill.api.bench import Workbench
from ragpill.errors import UsageError
from ragpill.workbench.routes import Job, make_app


def serve(bench: Workbench, port: int, on_ready: Callable[[str], None]) -> None:
    """Serves until Ctrl-C. `on_ready` gets the link, which holds the token.

    The workbench's own work is done on this thread, one request at a time, since the app and the checks were
    imported here and may be bound to it. HTTP has a thread of its own.
    """
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise UsageError(f"cannot listen on port {port}: {error}. Choose another with --port.") from None
    # Without this, the body of each reply is delayed by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
    jobs: queue.SimpleQueue[tuple[Job, Future[bytes]]] = queue.SimpleQueue()

    def submit(job: Job) -> Future[bytes]:
        jobs.put((job, future := Future[bytes]()))
        return future

    app = make_app(bench, submit, port, token)
    config = uvicorn.Config(app, log_level="warning", loop="asyncio", ws="none", lifespan="off")
    threading.Thread(target=uvicorn.Server(config).run, args=([listener],), daemon=True).start()
    # The token comes after the #, a part that browsers do not send, so it ends up in no log.
    on_ready(f"http://127.0.0.1:{port}/#token={token}")
    with suppress(KeyboardInterrupt):
        while True:
            with suppress(queue.Empty):
                _perform(*jobs.get(timeout=0.5))  # On Windows, a wait without a timeout ignores Ctrl-C.


def _perform(job: Job, future: Future[bytes]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(job())
        except Exception as error:
            future.set_exception(error)
