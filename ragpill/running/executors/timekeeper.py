"""Holds each call of users' code to its timeout.

A heartbeat on the event loop gives up the calls that have overrun. A call that blocks the loop stops
that heartbeat too, so a watchdog thread then sends a signal, whose handler raises inside the call.
"""

import asyncio
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType
from typing import Any

from ragpill.common.forks import handling, on_main_thread
from ragpill.common.stopwatch import Stopwatch, current_stopwatch
from ragpill.errors import RagpillError, TimedOut
from ragpill.running.executors.threads import Threads
from ragpill.running.stopping import Stop, run_has_ended

_HEARTBEAT = 0.05
# A loop that shows no sign of life for this long is blocked.
_BLOCKED = 2 * _HEARTBEAT
# Not SIGALRM, which apps use for timeouts of their own. Windows has neither.
_WAKE = getattr(signal, "SIGVTALRM", None)


class Overrun(BaseException):
    """Raised inside a call that blocks past its timeout. Not an `Exception`, which the app might catch."""


@dataclass(eq=False, slots=True, kw_only=True)
class Call(Stopwatch):
    """One call of users' code."""

    result: "asyncio.Future[Any]"  # gets what it returned or raised
    task: "asyncio.Task[None] | None" = None
    threads: Threads | None = None  # for as long as it occupies one of them
    given_up_for: RagpillError | None = None
    held_up: float = 0  # seconds in which other calls blocked the loop


class Timekeeper:
    def __init__(self, stop: Stop) -> None:
        self._stop, self._loop = stop, asyncio.get_running_loop()
        self._running: set[Call] = set()
        self._alive_at = time.monotonic()
        self._closed = threading.Event()

    @contextmanager
    def keeping_time(self) -> Iterator[None]:
        self._beat()
        try:
            if _WAKE is None:
                yield
            else:
                with handling(_WAKE, self._interrupt), self._watchdog(_WAKE):
                    yield
        finally:
            self._next_beat.cancel()
            self._closed.set()
            for call in self._running.copy():
                self._give_up(call, run_has_ended())

    def begin(self, call: Call) -> bool:
        """Call this where the code is about to run, on the loop or in a thread. False if the run is over."""
        call.began = time.monotonic()
        if call.threads is None:
            self._alive_at = call.began
        self._running.add(call)
        current_stopwatch.set(call)
        return not self._closed.is_set()

    def end_on_the_loop(self, call: Call, result: object) -> None:
        call.ended, call.task = time.monotonic(), None  # the task's context refers back to the call
        self._excuse_others(call, call.ended)
        self.end(call, result)

    def end(self, call: Call, result: object) -> None:
        self._running.discard(call)
        if not call.result.done():
            is_late = call.has_overrun(call.ended)
            call.result.set_result(call.given_up_for or (_timed_out(call) if is_late else result))

    def _excuse_others(self, call: Call, now: float) -> None:
        """If this call has just blocked the loop, that time does not count against those who waited."""
        blocked, self._alive_at = now - self._alive_at, now
        if blocked > _BLOCKED:
            for other in self._running.copy():
                if other is not call and other.threads is None:
                    other.excused += blocked
                    other.held_up += blocked

    def _beat(self) -> None:
        self._alive_at = now = time.monotonic()
        for call in self._running.copy():
            if call.given_up_for or call.has_overrun(now):
                self._give_up(call, call.given_up_for or _timed_out(call))
        self._next_beat = self._loop.call_later(_HEARTBEAT, self._beat)

    def _give_up(self, call: Call, reason: RagpillError) -> None:
        call.given_up_for, call.ended = reason, time.monotonic()
        self.end(call, reason)
        if call.task:
            call.task.cancel()
        elif (threads := call.threads) and not self._closed.is_set():
            threads.replace_one()

    def _must_be_interrupted(self, call: Call) -> bool:
        blocked = time.monotonic() - self._alive_at
        return (blocked > _BLOCKED and self._stop.is_overdue) or (
            blocked > max(call.timeout + call.excused - call.held_up, _BLOCKED) and not call.pauses
        )

    @contextmanager
    def _watchdog(self, number: int) -> Iterator[None]:
        def watch() -> None:
            pause = _HEARTBEAT
            while not self._closed.wait(pause):
                pause = _HEARTBEAT
                if any(map(self._must_be_interrupted, self._running.copy())):
                    signal.pthread_kill(blocked_thread, number)
                    pause = 0.5

        blocked_thread = threading.get_ident()
        watchdog = threading.Thread(target=watch, name="ragpill-watchdog", daemon=True)
        # Python runs signal handlers on the main thread only. Elsewhere, a blocked loop must be waited for.
        if not on_main_thread() or signal.getsignal(number) != self._interrupt:
            yield
            return
        watchdog.start()
        try:
            yield
        finally:
            self._closed.set()
            watchdog.join()

    def _interrupt(self, _number: int, _frame: FrameType | None) -> None:
        """A handler runs in the context of the code that it interrupts, which tells whose code that is."""
        call = current_stopwatch.get()
        if isinstance(call, Call) and self._must_be_interrupted(call):
            call.given_up_for = run_has_ended() if self._stop.is_overdue else _timed_out(call)
            self._excuse_others(call, time.monotonic())
            raise Overrun


def _timed_out(call: Call) -> TimedOut:
    return TimedOut(f"timed out after {call.timeout:g} s")
