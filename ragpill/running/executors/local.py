"""Runs users' code in this process: coroutines on the run's event loop, and plain functions in threads."""

import asyncio
import inspect
import re
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import copy_context
from functools import partial
from typing import Any, Self

from pydantic_evals import Case

from ragpill.base import BaseEvaluator
from ragpill.base.context import Context, History
from ragpill.base.placement import global_evaluator_ids
from ragpill.common.loops import as_blocking_code
from ragpill.common.retrying import ask_again, even_pace, is_transient
from ragpill.errors import NoAnswer, RagpillError, StopRun, TimedOut, describe_error
from ragpill.results.records import Span
from ragpill.running.capture import Recording, capturing
from ragpill.running.executors.threads import Threads
from ragpill.running.executors.timekeeper import Call, Timekeeper
from ragpill.running.run_options import RunOptions
from ragpill.running.stopping import Stop, run_has_ended
from ragpill.running.tasks.arguments import Task
from ragpill.running.tasks.python import Asking, answered, call_task

# How sqlite3, signal, greenlet, asyncio and filelock say that they were used from the wrong thread.
_BOUND_TO_A_THREAD = re.compile(
    "in that same thread|only works in main thread|switch to a different thread"
    "|no current event loop in thread|bound to a different event loop|unsafe while filelock"
)
_NOT_GLOBAL: frozenset[int] = frozenset()


class LocalExecutor:
    """With a concurrency of 1 there are no threads: plain functions too run on the loop's own thread."""

    def __init__(self, options: RunOptions, stop: Stop) -> None:
        self._timeout, self._retries, concurrency = (
            options["timeout"],
            options["retries"],
            options["concurrency"],
        )
        self._asking = Asking.of(options)
        self._pace = even_pace(options["requests_per_minute"])
        self._stop, self._loop, self._keeper = stop, asyncio.get_running_loop(), Timekeeper(stop)
        self._is_alone = concurrency == 1
        # Checks have their own threads, so that slow ones cannot delay calls to the app.
        self._app_threads, self._other_threads = Threads(concurrency), Threads(concurrency)

    @contextmanager
    def opened(self) -> Iterator[Self]:
        with (
            capturing(one_at_a_time=self._is_alone),
            closing(self._app_threads),
            closing(self._other_threads),
            self._keeper.keeping_time(),
        ):
            yield self

    async def await_turn(self) -> None:
        """Wait until the app may be called."""
        if self._pace and not self._stop.is_wanted:
            await self._pace.acquire()
        self._stop.raise_if_wanted()

    async def ask(
        self, task: Task, case: Case[Any, Any, Any], history: History
    ) -> tuple[Context, list[Span]]:
        tries: list[tuple[float, Call, Recording]] = []

        async def once() -> object:
            await self.await_turn()
            with Recording() as recording:
                began = time.time()
                call = self._start(
                    partial(self._unless_stopped, task, case, history), task, self._timeout, self._app_threads
                )
                tries.append((began, call, recording))
                if isinstance(result := await call.result, TimedOut):
                    recording.abandon()
                return result

        returned = await once()
        if isinstance(returned, Exception) and is_transient(returned):
            returned = await ask_again(returned, once, self._retries)
        if isinstance(returned, StopRun):
            raise returned
        began, call, recording = tries[-1]
        ctx, spans = answered(case, history, returned, recording, call)
        ctx.reply.time, ctx.reply.held_up = began, call.held_up
        return ctx, spans

    def _unless_stopped(self, task: Task, case: Case[Any, Any, Any], history: History) -> Any:
        self._stop.raise_if_wanted()  # The run may have been stopped while this call waited to start.
        return call_task(task, case, history, self._asking)

    def check(self, evaluator: BaseEvaluator, ctx: Context, is_global: bool) -> Awaitable[object]:
        global_evaluator_ids.set(frozenset([id(evaluator)]) if is_global else _NOT_GLOBAL)
        run = evaluator.run
        return self._start(partial(run, ctx), run, self._timeout, self._other_threads).result

    def call(self, function: Callable[[], Any], timeouts: int = 1) -> Awaitable[Any]:
        return self._start(function, function, timeouts * self._timeout, self._other_threads).result

    def _start(self, work: Callable[[], Any], declared: object, timeout: float, threads: Threads) -> Call:
        """Where `work` runs depends on whether the function in it was `declared` with `async def`."""
        call = Call(timeout, result=self._loop.create_future())
        if inspect.iscoroutinefunction(declared):
            call.task = self._loop.create_task(self._on_the_loop(call, work))
        elif self._is_alone:
            call.task = self._loop.create_task(self._on_the_loop(call, partial(_in_place, call, work)))
        else:
            call.threads = threads
            threads.submit(partial(copy_context().run, self._in_a_thread, call, work))
        return call

    async def _on_the_loop(self, call: Call, work: Callable[[], Any]) -> None:
        try:
            result = work() if call.began or self._keeper.begin(call) else run_has_ended()
            if inspect.isawaitable(result):
                result = await result
        except BaseException as error:
            result = self._as_result(error)
        call.task = None  # The task refers back to the call, and that cycle would linger in memory.
        self._keeper.end(call, result)

    def _in_a_thread(self, call: Call, work: Callable[[], Any]) -> None:
        try:
            result = work() if self._keeper.begin(call) else run_has_ended()
        except BaseException as error:
            result = self._as_result(error)
            if _BOUND_TO_A_THREAD.search(said := describe_error(error)):
                result = RagpillError(
                    f"{said.rstrip('.')}. This code must stay on one thread: run with --concurrency 1 "
                    "(in Python, concurrency=1)"
                )
            elif "no running event loop" in said:
                result = RagpillError(f"{said}. Call this from a task that is declared with `async def`")
        call.threads = None
        with suppress(RuntimeError):  # the loop is closed: this call outlived its run
            if inspect.isawaitable(result):
                self._loop.call_soon_threadsafe(self._go_on_awaiting, call, result)
            else:
                call.ended = time.monotonic()
                self._loop.call_soon_threadsafe(self._keeper.end, call, result)

    def _go_on_awaiting(self, call: Call, awaitable: Awaitable[Any]) -> None:
        if not call.result.done():
            call.task = self._loop.create_task(self._on_the_loop(call, lambda: awaitable))

    def _as_result(self, error: BaseException) -> Exception | NoAnswer:
        """Whatever users' code raises, even `SystemExit`, is an error of that call. Ctrl-C ends the run."""
        if isinstance(error, KeyboardInterrupt):
            self._stop.interrupt()
            return run_has_ended()
        return error if isinstance(error, Exception | NoAnswer) else RagpillError(describe_error(error))


def _in_place(call: Call, work: Callable[[], Any]) -> Any:
    call.is_in_place = True
    try:
        with as_blocking_code():
            return work()
    finally:
        call.is_in_place = False
