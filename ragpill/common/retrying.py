"""When to ask again and how fast to ask: the same rules for the app and for the judge."""

from collections.abc import Awaitable, Callable
from typing import Any

import httpx2
from aiolimiter import AsyncLimiter
from pydantic_ai.exceptions import ModelConnectionError, ModelQuotaExceededError
from pydantic_ai.retries import wait_retry_after
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    stop_after_attempt,
    wait_exponential_jitter,
)

_LONGEST_WAIT = 300
_DROPPED = (ConnectionError, httpx2.NetworkError, httpx2.RemoteProtocolError, ModelConnectionError)
_back_off = wait_exponential_jitter(multiplier=0.5, max=30, jitter=0.25)
_wait_for_response = wait_retry_after(_back_off, _LONGEST_WAIT)


def status_of(error: BaseException) -> int | None:
    """The HTTP status in an exception of any of the usual clients."""
    status = getattr(error, "status_code", None) or getattr(
        getattr(error, "response", None), "status_code", None
    )
    return status if isinstance(status, int) else None


def is_transient(error: BaseException) -> bool:
    if isinstance(error, ModelQuotaExceededError):  # a 429 that waiting does not mend
        return False
    status = status_of(error)
    return isinstance(error, _DROPPED) if status is None else status in (408, 429) or status >= 500


def _wait(state: RetryCallState) -> float:
    asked = getattr(state.outcome.exception() if state.outcome else None, "retry_after", None)
    return min(asked, _LONGEST_WAIT) if isinstance(asked, int | float) else _wait_for_response(state)


def retry_policy(retries: int) -> dict[str, Any]:
    """Arguments for tenacity."""
    stop = stop_after_attempt(retries + 1)
    return {"retry": retry_if_exception(is_transient), "wait": _wait, "stop": stop, "reraise": True}


async def ask_again(fault: Exception, once: Callable[[], Awaitable[object]], retries: int) -> object:
    """Go on after a first try that ended in a transient fault. Faults are returned, not raised."""
    result: object = fault
    async for attempt in AsyncRetrying(**retry_policy(retries), retry_error_callback=lambda _: None):
        if attempt.retry_state.attempt_number > 1:
            result = await once()
        with attempt:
            if isinstance(result, Exception) and is_transient(result):
                raise result
    return result


def even_pace(requests_per_minute: float | None) -> AsyncLimiter | None:
    """A limiter without bursts, which would exceed the limit within the first minute."""
    return AsyncLimiter(1, 60 / requests_per_minute) if requests_per_minute else None
