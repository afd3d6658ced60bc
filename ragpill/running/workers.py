"""Works through a run's jobs, a fixed number at a time."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from typing import Any

from ragpill.running.stopping import Stop

Job = Callable[[], Coroutine[Any, Any, None]]


async def work_through(
    jobs: Iterable[Job], workers: int, stop: Stop, on_tick: Callable[[], None] = lambda: None
) -> None:
    """A job that raises is noted in `stop`. The jobs under way then finish, and no others start."""
    remaining = iter(jobs)

    async def work() -> None:
        try:
            while not stop.is_wanted and (job := next(remaining, None)):
                await job()
        except KeyboardInterrupt:
            stop.interrupt()
        except Exception as failure:
            stop.failure = stop.failure or failure

    working = {asyncio.create_task(work()) for _ in range(workers)}
    try:
        while working and not stop.is_overdue:
            _, working = await asyncio.wait(working, timeout=0.1)
            on_tick()
    finally:
        for worker in working:
            worker.cancel()
        await asyncio.gather(*working, return_exceptions=True)
