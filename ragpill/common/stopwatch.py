"""The time that counts against one call's timeout."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(eq=False, slots=True)
class Stopwatch:
    timeout: float
    began: float = 0
    ended: float = 0
    excused: float = 0  # seconds that do not count
    pauses: int = 0  # how many waits are pausing it now
    paused_at: float = 0

    def has_overrun(self, now: float) -> bool:
        return not self.pauses and (self.ended or now) - self.began - self.excused > self.timeout


# The stopwatch of the call that the running code is part of.
current_stopwatch: ContextVar[Stopwatch | None] = ContextVar("ragpill_stopwatch", default=None)


@contextmanager
def stopwatch_paused() -> Iterator[None]:
    """Pauses the current call's stopwatch while it waits for the judge.

    The judge has a timeout of its own, and time spent in its queue must not make a check time out.
    """
    watch = current_stopwatch.get() or Stopwatch(0)
    if not watch.pauses:
        watch.paused_at = time.monotonic()
    watch.pauses += 1
    try:
        yield
    finally:
        watch.pauses -= 1
        if not watch.pauses:
            watch.excused += time.monotonic() - watch.paused_at
