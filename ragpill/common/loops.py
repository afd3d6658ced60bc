"""Event loops: one on the caller's own thread for a run, and one in the background for the judge."""

import asyncio
import ctypes
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from ragpill.common.forks import in_each_child

T = TypeVar("T")
Loop = asyncio.AbstractEventLoop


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
    """Gives each `asyncio.to_thread` call its own daemon thread.

    The standard executor has few threads, and waits at exit for those that hang.
    """

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return in_daemon_thread(fn, *args, **kwargs)


class _Loops:
    """Holds ragpill's event loops.

    They last as long as the process, because an async client stays bound to the first loop that it runs on.
    """

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.idle: list[Loop] = []
        self.all: set[Loop] = set()
        self.background: Loop | None = None
        self.for_blocking_code: Loop | None = None
        self.lock = threading.Lock()

    def new(self) -> Loop:
        loop = asyncio.new_event_loop()
        loop.set_default_executor(_DaemonExecutor())
        # This extra reference keeps the loop from ever being garbage collected. At exit, a task that ignores
        # being cancelled could otherwise spin for ever. In a forked child, closing the loop would cut off the
        # events of the parent's loop, since the two share a selector.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(loop))
        self.all.add(loop)
        return loop


_loops = _Loops()
in_each_child(_loops.forget)
# Remembers the loop that blocking code left marked as running on this thread. Playwright's sync API leaves
# its loop like that between calls, and needs the mark to be there on the next call.
_between_calls = threading.local()


@contextmanager
def borrowed_loop() -> Iterator[Loop]:
    """Lends an idle loop for the length of the block. Runs that follow one another get the same loop."""
    with _loops.lock:
        loop = _loops.idle.pop() if _loops.idle else _loops.new()
    try:
        yield loop
    finally:
        _loops.idle.append(loop)


def run_here(coroutine: Coroutine[Any, Any, T], loop: Loop | None = None) -> T:
    """Run a coroutine on this thread, even if the thread is inside another loop, as a notebook's is."""
    if loop is None:
        with borrowed_loop() as loop:
            return run_here(coroutine, loop)
    with _outside_the_loop():
        task = loop.create_task(coroutine)
        try:
            return loop.run_until_complete(task)
        finally:
            if task.cancel():  # an exception such as KeyboardInterrupt stopped the loop: let it clean up
                with suppress(asyncio.CancelledError):
                    loop.run_until_complete(task)


@contextmanager
def as_blocking_code() -> Iterator[None]:
    """Hides the run's loop from a plain function that is called on its thread, as if no run were going on."""
    with _outside_the_loop():
        asyncio._set_running_loop(getattr(_between_calls, "loop", None))
        try:
            yield
        finally:
            _between_calls.loop = asyncio._get_running_loop()


@contextmanager
def _outside_the_loop() -> Iterator[None]:
    """Hides this thread's running loop, so that the code in the block can run one of its own.

    asyncio has no public way to do this, so this uses the private functions that it offers to event loops.
    """
    loop = asyncio._get_running_loop()
    task = asyncio.current_task() if loop else None
    if loop is None or task is None:
        _between_calls.loop = loop
        asyncio._set_running_loop(None)
        try:
            yield
        finally:
            asyncio._set_running_loop(_between_calls.loop)
        return
    is_the_users = loop not in _loops.all
    asyncio._leave_task(loop, task)
    asyncio._set_running_loop(None)
    # `get_event_loop` would still return the user's loop, which is running and cannot be run a second time.
    if is_the_users:
        if not _loops.for_blocking_code or _loops.for_blocking_code.is_closed():
            _loops.for_blocking_code = _loops.new()
        asyncio.set_event_loop(_loops.for_blocking_code)
    try:
        yield
    finally:
        if is_the_users:
            asyncio.set_event_loop(loop)
        asyncio._set_running_loop(loop)
        asyncio._enter_task(loop, task)


def in_the_background(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    """Run ragpill's own async code on a loop that users' code cannot block."""
    with _loops.lock:
        if _loops.background is None:
            _loops.background = _loops.new()
            threading.Thread(target=_loops.background.run_forever, name="ragpill-judge", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(coroutine, _loops.background)
