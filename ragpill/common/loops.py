"""Event loops on daemon threads, so that nothing on them can keep the process from exiting."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


def in_daemon_thread(function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
    future: Future[T] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function(*args, **kwargs))
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


class _DaemonExecutor(ThreadPoolExecutor):
    """For `asyncio.to_thread`. The stock executor has few threads, and waits for hung ones at exit."""

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return in_daemon_thread(fn, *args, **kwargs)


_loops: dict[str, asyncio.AbstractEventLoop] = {}
_lock = threading.Lock()


def shared_loop(name: str, *, replacing: object = None) -> asyncio.AbstractEventLoop:
    """The process's loop of that name. It outlives a run, as the async clients bound to it do."""
    with _lock:
        if name not in _loops or _loops[name] is replacing:
            loop = _loops[name] = asyncio.new_event_loop()
            loop.set_default_executor(_DaemonExecutor())
            threading.Thread(target=loop.run_forever, name=f"ragpill-{name}", daemon=True).start()
        return _loops[name]


def on_service_loop(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    """Run ragpill's own async code, on a loop that users' code cannot block."""
    return asyncio.run_coroutine_threadsafe(coroutine, shared_loop("service"))
