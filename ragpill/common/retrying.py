"""The rules for retries and for the pace of requests, which the app and the judge share."""

import errno
import socket
import ssl
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from aiolimiter import AsyncLimiter
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    stop_after_attempt,
    wait_exponential_jitter,
)

_LONGEST_WAIT = 300
_back_off = wait_exponential_jitter(multiplier=0.5, max=30, jitter=0.25)

# Exceptions are named by package and class, so that no client has to be installed or imported.
_CONNECTION_FAULTS = {
    "aiohttp": {"ClientConnectionError", "ClientPayloadError"},
    "anthropic": {"APIConnectionError"},
    "builtins": {"ConnectionError"},
    "http": {"IncompleteRead"},
    "httpx": {"NetworkError", "RemoteProtocolError", "TimeoutException"},
    "openai": {"APIConnectionError"},
    "pydantic_ai": {"ModelConnectionError"},
    "requests": {"ConnectionError", "ChunkedEncodingError", "Timeout", "RetryError"},
    "ssl": {"SSLEOFError"},
    "urllib3": {"ProtocolError", "TimeoutError"},
}
# Retrying does not help with these. Clients wrap several of them in a connection fault, so the errors inside
# a fault are checked too.
_LASTING_FAULTS = {
    "aiohttp": {"ContentEncodingError", "ServerFingerprintMismatch"},
    "httpx": {"DecodingError", "InvalidURL", "LocalProtocolError", "TooManyRedirects", "UnsupportedProtocol"},
    "pydantic_ai": {"ModelQuotaExceededError"},
    "ragpill": {"StopRun"},
    "ssl": {"SSLCertVerificationError"},
}
_WITH_A_STATUS = {"aiohttp": {"ClientResponseError"}, "urllib": {"HTTPError"}}
_FROM_A_PROVIDER = {"anthropic": {"APIError"}, "openai": {"APIError"}}
# These errors are transient. A stream has already answered 200 when it reports one, so only the type tells.
_PASSING_ERROR_TYPES = ("api_error", "overloaded_error", "rate_limit_error", "server_error", "timeout_error")
# These mean that the account's quota is used up. OpenAI and Anthropic send them with a 429, as they do a rate
# limit, but waiting does not help.
_QUOTA_CODES = (
    "insufficient_quota",
    "billing_hard_limit_reached",
    "credit_balance_exhausted",
    "spend_limit_exceeded",
    "enforced_spend_limit_reached",
)
_NETWORK_IS_DOWN = (errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTUNREACH, socket.EAI_AGAIN)
_TLS_IS_MISCONFIGURED = ("CERTIFICATE", "UNKNOWN_CA", "PROTOCOL", "WRONG_VERSION_NUMBER")


def status_of(error: BaseException) -> int | None:
    """The HTTP status in an exception of any of the usual clients."""
    status = getattr(error, "status" if _is_among(error, _WITH_A_STATUS) else "status_code", None)
    status = status or getattr(getattr(error, "response", None), "status_code", None)
    return status if isinstance(status, int) else None


def is_transient(error: BaseException) -> bool:
    """Whether waiting may mend this error, or the one that it was raised from."""
    try:
        return not any(map(_is_lasting, _with_causes(error))) and _may_pass(error, ())
    except Exception:  # an app's own exception may have properties that raise
        return False


def _may_pass(error: BaseException, groups: tuple[BaseException, ...]) -> bool:
    """Whether the error, or one that it wraps, is of a kind that goes away by itself.

    `groups` are the exception groups that contain it. They are not entered again, because a member that was
    raised from its own group would make this recurse for ever.
    """
    for link in _with_causes(error):
        if link in groups:
            break
        if (status := status_of(link)) and status >= 400:
            return status in (408, 429) or status >= 500
        if _is_connection_fault(link):
            return True
        if _is_among(link, _FROM_A_PROVIDER) and getattr(link, "type", None) in _PASSING_ERROR_TYPES:
            return True
        if isinstance(link, BaseExceptionGroup):
            return all(_may_pass(member, (*groups, link)) for member in link.exceptions)
    return False


def _with_causes(error: BaseException) -> list[BaseException]:
    """The error and all that it wraps, outermost first.

    `__context__` is left out, because a bug in an `except` block has nothing to do with what was caught.
    """
    chain = [error]
    for link in chain:
        members = link.exceptions if isinstance(link, BaseExceptionGroup) else ()
        for inner in (link.__cause__, getattr(link, "reason", None), *link.args, *members):
            if isinstance(inner, BaseException) and not any(inner is known for known in chain):
                chain.append(inner)
    return chain


def _is_among(error: BaseException, classes: dict[str, set[str]]) -> bool:
    for kind in type(error).__mro__:
        package = kind.__module__.partition(".")[0]
        if kind.__name__ in classes.get("httpx" if package == "httpx2" else package, ()):
            return True
    return False


def _is_connection_fault(error: BaseException) -> bool:
    is_down = isinstance(error, OSError) and error.errno in _NETWORK_IS_DOWN
    return is_down or _is_among(error, _CONNECTION_FAULTS)


def _is_lasting(error: BaseException) -> bool:
    if _is_among(error, _LASTING_FAULTS):
        return True
    if isinstance(error, socket.gaierror):
        return error.errno == socket.EAI_NONAME
    if isinstance(error, ssl.SSLError) and not isinstance(error, ssl.SSLEOFError):
        return any(word in str(getattr(error, "reason", "")) for word in _TLS_IS_MISCONFIGURED)
    body = _body_of(error)
    return any(code in body for code in _QUOTA_CODES)


def _body_of(error: BaseException) -> str:
    # This reads the private `_content`. On a streamed response, the public `content` would raise in httpx,
    # and wait for the server in requests.
    received = getattr(getattr(error, "response", None), "_content", None)
    return str(getattr(error, "body", None) or received)


def _wait(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = []
    for link in _with_causes(error) if error else ():
        with suppress(Exception):  # an exception's properties may raise, and a date may be out of range
            if (seconds := _asked_wait(link)) >= 0:
                asked.append(seconds)
    return min(max(asked), _LONGEST_WAIT) if asked else _back_off(state)


def _asked_wait(error: BaseException) -> float:
    """The seconds that the server asked for. Negative if it did not ask, or named a past date."""
    if isinstance(seconds := getattr(error, "retry_after", None), int | float):
        return seconds
    given = getattr(error, "headers", None) or getattr(getattr(error, "response", None), "headers", None)
    headers = {str(name).lower(): str(value) for name, value in (given or {}).items()}
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) / per_second) >= 0:
                return seconds
    date = parsedate_tz(headers.get("retry-after", ""))
    return mktime_tz(date) - time.time() if date else -1


def retry_policy(retries: int) -> dict[str, Any]:
    """Arguments for tenacity."""
    stop = stop_after_attempt(retries + 1)
    return {"retry": retry_if_exception(is_transient), "wait": _wait, "stop": stop, "reraise": True}


async def ask_again(fault: Exception, once: Callable[[], Awaitable[object]], retries: int) -> object:
    """Retries `once` after a first try ended in a transient fault. Faults are returned, not raised."""
    result: object = fault
    async for attempt in AsyncRetrying(**retry_policy(retries), retry_error_callback=lambda _: None):
        if attempt.retry_state.attempt_number > 1:
            result = await once()
        with attempt:
            if isinstance(result, Exception) and is_transient(result):
                raise result
    return result


def even_pace(requests_per_minute: float | None) -> AsyncLimiter | None:
    """A limiter that spaces requests evenly. A burst at the start would exceed the first minute's limit."""
    return AsyncLimiter(1, 60 / requests_per_minute) if requests_per_minute else None
