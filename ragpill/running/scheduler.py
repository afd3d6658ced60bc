"""Runs jobs on a bounded number of threads, and goes on without any thread that hangs.

A job is a generator. It yields a `Bounded` call for each piece of users' code, which the same thread
then makes, so the usual case costs no hand-over. If the call overruns, its thread is abandoned and
a new one resumes the generator with `TimedOut`.
"""

import threading
import time
from collections.abc import Callable, Generator, Iterable
from contextvars import Context, copy_context
from typing import Any, NamedTuple, TypeVar

from ragpill.errors import TimedOut, as_exception

T = TypeVar("T")
_TICK = 0.05
_TICK_WHILE_ALONE = 0.005
_INSTANT_JOBS_A_SECOND = 1000


class Bounded(NamedTuple):
    function: Callable[[], Any]
    timeout: float


Steps = Generator[Bounded, Any, T]


def timed_out(timeout: float) -> TimedOut:
    return TimedOut(f"timed out after {timeout:g} s")


class _Job(NamedTuple):
    steps: Steps[None]
    context: Context


class Scheduler:
    def __init__(self, jobs: Iterable[Steps[None]]) -> None:
        self.failure: BaseException | None = None
        self.stopping = False
        self._jobs = iter(jobs)
        self._context = copy_context()
        self._lock = threading.Lock()
        self._workers = self._in_reserve = self._taken = 0
        self._last_look = time.monotonic(), 0
        self._done = threading.Event()
        self._calls: dict[object, tuple[float, float, _Job]] = {}

    def start(self, workers: int) -> None:
        """One thread at first: it does instant jobs faster than many that fight for the interpreter."""
        self._workers, self._in_reserve = 1, workers - 1
        self._spawn()

    def wait(self, seconds: float) -> bool:
        """Enforce timeouts for that long, or until all jobs are done, which it tells."""
        until = time.monotonic() + seconds
        while not self._done.wait(_TICK_WHILE_ALONE if self._in_reserve else _TICK):
            now = time.monotonic()
            if self._in_reserve:
                self._add_threads_if_slow(now)
            for token, (began, timeout, job) in self._calls.copy().items():
                if now - began > timeout and self._calls.pop(token, None) is not None:
                    self._spawn(job, timed_out(timeout))
            if now >= until:
                return False
        return True

    def _add_threads_if_slow(self, now: float) -> None:
        since, taken_then = self._last_look
        # The longer jobs have been instant, the less a hiccup means.
        if now - since < min(0.25, 0.01 + taken_then / 10_000):
            return
        self._last_look = now, self._taken
        if (self._taken - taken_then) / (now - since) < _INSTANT_JOBS_A_SECOND:
            with self._lock:
                added, self._in_reserve = self._in_reserve if self._workers else 0, 0
                self._workers += added
            for _ in range(added):
                self._spawn()

    def _spawn(self, job: _Job | None = None, error: BaseException | None = None) -> None:
        threading.Thread(target=self._work, args=(job, error), name="ragpill-worker", daemon=True).start()

    def _work(self, job: _Job | None, error: BaseException | None) -> None:
        try:
            while job := job or self._next_job():
                if not self._drive(job, error):
                    return  # abandoned: another thread has taken this one's place
                job = error = None
        except BaseException as failure:
            self.failure = self.failure or failure
            self.stopping = True
        with self._lock:
            self._workers -= 1
            if not self._workers:
                self._done.set()

    def _next_job(self) -> _Job | None:
        with self._lock:
            steps = None if self.stopping else next(self._jobs, None)
            self._taken += 1
        return None if steps is None else _Job(steps, self._context.copy())

    def _drive(self, job: _Job, error: BaseException | None) -> bool:
        steps, context = job
        result = None
        while True:
            try:
                call = context.run(steps.send, result) if error is None else context.run(steps.throw, error)
            except StopIteration:
                return True
            token = object()
            self._calls[token] = time.monotonic(), call.timeout, job
            try:
                # A copy, since a context that a hung thread is in cannot be entered by another.
                result, error = context.copy().run(call.function), None
            except BaseException as raised:
                error = as_exception(raised)
            if self._calls.pop(token, None) is None:
                return False


def run_all(jobs: Iterable[Steps[None]], workers: int) -> None:
    scheduler = Scheduler(jobs)
    try:
        scheduler.start(workers)
        scheduler.wait(float("inf"))
    finally:
        scheduler.stopping = True
    if scheduler.failure:
        raise scheduler.failure


def run_steps(steps: Steps[T]) -> T:
    """Run one job, and give its result."""
    results = []

    def job() -> Steps[None]:
        results.append((yield from steps))

    run_all([job()], 1)
    return results[0]
