"""A fixed number of threads for functions that block."""

import threading
from collections.abc import Callable
from queue import SimpleQueue


class Threads:
    """Unlike `ThreadPoolExecutor`, this can leave a hung thread behind: it does not delay the exit."""

    def __init__(self, size: int) -> None:
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._size, self._started = size, 0

    def submit(self, job: Callable[[], None]) -> None:
        self._jobs.put(job)
        if self._started < self._size:
            self._start_one()

    def replace_one(self) -> None:
        """Make up for a thread whose job hangs."""
        self._size += 1
        self._start_one()

    def close(self) -> None:
        for _ in range(self._started):
            self._jobs.put(None)

    def _start_one(self) -> None:
        self._started += 1
        threading.Thread(target=self._work, name="ragpill-worker", daemon=True).start()

    def _work(self) -> None:
        while job := self._jobs.get():
            job()
