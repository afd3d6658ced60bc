"""Tracks the threads, pool jobs and asyncio tasks that an attempt starts. Each is called a carrier.

The spans made in a carrier belong to the attempt only if the carrier ends with it. A carrier that lives on
may be a worker that the app started on first use, and that serves every question.
"""

import asyncio
import threading
from contextvars import ContextVar
from typing import Any

# A thread that hands over its result through a queue needs a moment more to end.
_SECONDS_TO_END = 0.2


class Carrier:
    def __init__(self, task: asyncio.Task[Any] | None = None) -> None:
        self.task = task
        self.thread: threading.Thread | None = None
        self.has_returned = False
        self.has_served = False  # whether it made a span while the attempt that started it was still open

    @property
    def is_running(self) -> bool:
        if self.task:
            return not self.task.done() and not self.task.cancelling()
        return not self.has_returned

    def outlives_attempt(self) -> bool:
        thread, self.thread = self.thread, None  # only the first caller waits for the thread
        if thread and self.is_running and thread.is_alive() and thread is not threading.current_thread():
            thread.join(_SECONDS_TO_END)
        return self.is_running


carriers: ContextVar[tuple[Carrier, ...]] = ContextVar("ragpill_carriers", default=())


def extended(chain: tuple[Carrier, ...], carrier: Carrier) -> tuple[Carrier, ...]:
    """Adds a carrier to the chain, and drops the earlier ones that have ended."""
    return (*(earlier for earlier in chain if earlier.is_running), carrier)


def running_task() -> asyncio.Task[Any] | None:
    try:
        return asyncio.current_task()
    except RuntimeError:
        return None
