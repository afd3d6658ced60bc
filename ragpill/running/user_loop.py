"""Awaits users' coroutines from worker threads, with timeouts that hold even if the loop is blocked."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any

from ragpill.common.loops import shared_loop
from ragpill.errors import as_exception
from ragpill.running.scheduler import timed_out

_POLL = 0.1
_PROBE = 0.5


class UserLoop:
    """One loop for the app and all evaluators, since they may share an async client."""

    def __init__(self, callers_loop: asyncio.AbstractEventLoop | None = None) -> None:
        self._loop = callers_loop
        self.closed = False

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        self._loop = self._loop or shared_loop("user")
        return self._loop

    def start(self, function: Callable[[], Awaitable[Any]], timeout: float) -> "LoopCall":
        return LoopCall(self, function, timeout)

    def replace_if_blocked(self, loop: asyncio.AbstractEventLoop, patience: float) -> None:
        """Move to a new loop if one piece of code holds this one for `patience` seconds."""
        holder, answered = asyncio.current_task(loop), threading.Event()
        loop.call_soon_threadsafe(answered.set)
        if not answered.wait(patience) and asyncio.current_task(loop) is holder:
            self._loop = shared_loop("user", replacing=loop)


class LoopCall:
    """The timeout counts from when the coroutine starts, not from when it was queued."""

    def __init__(self, owner: UserLoop, function: Callable[[], Awaitable[Any]], timeout: float) -> None:
        self._owner, self._function, self._timeout = owner, function, timeout
        self._submit()

    def _submit(self) -> None:
        self._loop, self._since = self._owner.loop, time.monotonic()
        self._task: asyncio.Task[Any] | None = None
        self._future: Future[tuple[Any, BaseException | None]] = asyncio.run_coroutine_threadsafe(
            self._call(self._loop), self._loop
        )

    async def _call(self, loop: asyncio.AbstractEventLoop) -> tuple[Any, BaseException | None]:
        if loop is not self._loop:
            return None, None  # this call has moved to another loop
        self._task, self._since = asyncio.current_task(), time.monotonic()
        try:
            result = await self._function()
        except BaseException as error:  # even `SystemExit`, which would stop the loop
            return None, as_exception(error)
        self.duration = time.monotonic() - self._since
        return (result, None) if self.duration <= self._timeout else (None, timed_out(self._timeout))

    def result(self) -> Any:
        while True:
            try:
                result, error = self._future.result(_POLL)
            except TimeoutError:
                self._watch()
                continue
            if error is not None:
                raise error
            return result

    def _watch(self) -> None:
        overdue = time.monotonic() - self._since > self._timeout
        if overdue and self._loop is self._owner.loop:
            self._owner.replace_if_blocked(self._loop, _PROBE if self._task else self._timeout)
        if self._future.done():
            return
        holder = asyncio.current_task(self._loop)
        is_bystander = self._task is None or holder not in (None, self._task)
        if self._loop is not self._owner.loop and is_bystander and not self._owner.closed:
            self._future.cancel()
            self._submit()
        elif (overdue and self._task) or self._owner.closed:
            self._future.cancel()
            raise timed_out(self._timeout)
