"""Holds each call of users' code to its timeout.

A heartbeat on the event loop gives up the calls that have overrun. Code that blocks the loop stops that
heartbeat too. A watchdog thread then finds the call that is blocking, and gives the lost time back to the
other calls. If the blocking call overruns, the watchdog sends a signal, whose handler raises inside it.
"""

import asyncio
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from types import FrameType
from typing import Any

from ragpill.common.forks import handling, on_main_thread
from ragpill.common.stopwatch import Stopwatch, current_stopwatch
from ragpill.errors import RagpillError, TimedOut
from ragpill.running.executors.threads import Threads
from ragpill.running.stopping import Stop, run_has_ended

_HEARTBEAT = 0.05
# The loop counts as blocked if there has been no heartbeat for this long.
_BLOCKED = 2 * _HEARTBEAT
# The signal that interrupts a blocking call. Apps use SIGALRM for their own timeouts. Windows has neither.
_WAKE = getattr(signal, "SIGVTALRM", None)


class Overrun(BaseException):
    """Raised inside a call that blocks past its timeout. The app's `except Exception` does not catch it."""


@dataclass(eq=False, slots=True, kw_only=True)
class Call(Stopwatch):
    """One call of users' code."""

    result: "asyncio.Future[Any]"  # receives what the call returned or raised
    task: "asyncio.Task[None] | None" = None
    threads: Threads | None = None  # the pool, for as long as the call occupies one of its threads
    is_in_place: bool = False  # true while the call runs on the loop's thread as a plain function
    given_up_for: RagpillError | None = None
    held_up: float = 0  # seconds in which other calls blocked the loop


class Timekeeper:
    def __init__(self, stop: Stop) -> None:
        self._stop, self._loop = stop, asyncio.get_running_loop()
        self._running: set[Call] = set()
        self._beaten_at = time.monotonic()
        # The task or callback of the app's own that is blocking the loop, if any, and since when.
        self._subtask: tuple[object, float] | None = None
        self._closed = threading.Event()

    @contextmanager
    def keeping_time(self) -> Iterator[None]:
        with handling(_WAKE, self._interrupt) if _WAKE else nullcontext():
            # Python runs signal handlers only on the main thread. Elsewhere, a blocked loop is waited for.
            can_interrupt = _WAKE and on_main_thread() and signal.getsignal(_WAKE) == self._interrupt
            watchdog = threading.Thread(
                target=self._watch, args=[can_interrupt], name="ragpill-watchdog", daemon=True
            )
            self._beat()
            watchdog.start()
            try:
                yield
            finally:
                self._next_beat.cancel()
                self._closed.set()
                watchdog.join()
                for call in self._running.copy():
                    self._give_up(call, run_has_ended())

    def begin(self, call: Call) -> bool:
        """Starts timing a call, and returns false if the run is over.

        Call this on the loop or the thread where the call's code is about to run.
        """
        call.began = time.monotonic()
        self._running.add(call)
        current_stopwatch.set(call)
        return not self._closed.is_set() and not self._stop.is_overdue

    def end(self, call: Call, result: object) -> None:
        self._running.discard(call)
        call.ended = call.ended or time.monotonic()
        if not call.result.done():
            is_late = call.has_overrun(call.ended)
            call.result.set_result(call.given_up_for or (_timed_out(call) if is_late else result))

    def _beat(self) -> None:
        self._beaten_at = now = time.monotonic()
        for call in self._running.copy():
            if call.given_up_for or call.has_overrun(now):
                self._give_up(call, call.given_up_for or _timed_out(call))
        self._next_beat = self._loop.call_later(_HEARTBEAT, self._beat)

    def _give_up(self, call: Call, reason: RagpillError) -> None:
        call.given_up_for = reason
        self.end(call, reason)
        if call.task:
            call.task.cancel()
        elif (threads := call.threads) and not self._closed.is_set():
            threads.replace_one()

    def _watch(self, can_interrupt: bool) -> None:
        looked_at = signalled_at = time.monotonic()
        while not self._closed.wait(_HEARTBEAT):
            now, before = time.monotonic(), looked_at
            looked_at = now
            if now - self._beaten_at < _BLOCKED:
                self._subtask = None
                continue
            blamed = self._excuse_those_who_wait(now - max(before, self._beaten_at), now)
            if (
                can_interrupt
                and _WAKE
                and now - signalled_at > 0.5
                and any(map(self._must_be_interrupted, blamed))
            ):
                signal.pthread_kill(threading.main_thread().ident or 0, _WAKE)
                signalled_at = now

    def _excuse_those_who_wait(self, seconds: float, now: float) -> list[Call]:
        """Gives the blocked time back to the waiting calls. Returns the calls that may be to blame."""
        holder = asyncio.current_task(self._loop)
        on_the_loop = [call for call in self._running.copy() if call.threads is None]
        owners = [call for call in on_the_loop if call.is_in_place or (holder and call.task is holder)]
        if owners:
            self._subtask = None
        elif not self._subtask or self._subtask[0] is not holder:
            self._subtask = holder, now
        # There is no telling which call a subtask belongs to, so all calls on the loop share the time it
        # blocks.
        share = 1 / len(on_the_loop) if self._subtask and on_the_loop else 0
        for call in on_the_loop:
            if call not in owners and share < 1:
                call.excused += seconds * (1 - share)
                call.held_up += seconds
        return on_the_loop if self._subtask else owners

    def _must_be_interrupted(self, call: Call) -> bool:
        now, subtask = time.monotonic(), self._subtask
        has_overrun = call.has_overrun(now) or (subtask is not None and now - subtask[1] > call.timeout)
        return now - self._beaten_at > _BLOCKED and (has_overrun or self._stop.is_overdue)

    def _interrupt(self, _number: int, _frame: FrameType | None) -> None:
        """Handles the watchdog's signal by raising `Overrun`, if the call that it interrupts must end.

        A signal handler runs in the context of the code that it interrupts, so the current stopwatch is that
        call.
        """
        call = current_stopwatch.get()
        if isinstance(call, Call) and self._must_be_interrupted(call):
            call.given_up_for = run_has_ended() if self._stop.is_overdue else _timed_out(call)
            raise Overrun


def _timed_out(call: Call) -> TimedOut:
    return TimedOut(f"timed out after {call.timeout:g} s")
