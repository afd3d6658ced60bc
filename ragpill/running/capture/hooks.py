"""The hooks that lead spans to the attempt that made them. They are in place only during a run."""

import asyncio
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import Context
from functools import cache, partial
from typing import Any

import wrapt
from opentelemetry.sdk.trace import Span

from ragpill.common.patching import Patches
from ragpill.running.capture.carriers import Carrier, carriers, extended, running_task
from ragpill.running.capture.provider import stand_in_provider
from ragpill.running.capture.recording import (
    NOT_THE_APP,
    Capture,
    Recording,
    Sighting,
    current,
    current_capture,
)

_Call = Callable[..., Any]

_runs: list[Capture] = []


@contextmanager
def capturing(*, one_at_a_time: bool = False) -> Iterator[None]:
    """While this is open, spans made inside a `Recording` go to it."""
    run = Capture(one_at_a_time)
    _runs.append(run)
    token, capture_token = current.set(NOT_THE_APP), current_capture.set(run)
    try:
        with _patches.applied(), stand_in_provider():
            yield
    finally:
        current.reset(token)
        current_capture.reset(capture_token)
        _runs.remove(run)
    if run.has_lost_spans:
        warnings.warn(
            "Some spans were made in threads or tasks that outlive an attempt, so no check saw them. "
            "Return the sources in an Answer, or run with a concurrency of 1.",
            stacklevel=3,
        )


def _install() -> None:
    # The hook is on the `Span` class, because an app may give its libraries a provider other than the global
    # one.
    _patches.wrap(Span, "start", _on_span_start)
    _patches.wrap(threading.Thread, "start", _on_thread_start)
    _patches.wrap(ThreadPoolExecutor, "submit", _on_submit)
    _patches.wrap(asyncio.BaseEventLoop, "create_task", _on_create_task)
    if "mlflow" in sys.modules:
        _divert_mlflow()
    else:
        _await_mlflow()


_patches = Patches(_install)


@cache
def _await_mlflow() -> None:
    """Diverts MLflow's spans as soon as it is imported, which the app may put off until its first call."""
    wrapt.register_post_import_hook(lambda _: _divert_mlflow() if _runs else None, "mlflow")


def _on_span_start(start: _Call, span: Span, args: Any, kwargs: Any) -> Any:
    if _runs and (recording := current.get()) is not NOT_THE_APP:
        _report(span, recording)
    return start(*args, **kwargs)


def _report(span: Span, recording: Recording | None) -> None:
    """Tell each attempt that the span could belong to."""
    chain, task = carriers.get(), running_task()
    # Loops such as uvloop's bypass the `create_task` hook, so their tasks are added to the chain here.
    if recording and task and task is not recording.opener and all(c.task is not task for c in chain):
        chain = (*chain, Carrier(task))
    if recording in Recording.open:
        for carrier in chain:
            carrier.has_served = True
        recording.sightings.append(Sighting(span, "this attempt", chain))
    else:
        sighting = Sighting(span, "an ended attempt" if recording else "no attempt", chain)
        for other in Recording.open.copy():
            other.sightings.append(sighting)


def _carrying(function: _Call, carrier: Carrier, target: object) -> _Call:
    """Wraps `function`, so that it runs as part of the attempt that is running now."""
    recording, chain = current.get(), extended(carriers.get(), carrier)
    # A target such as `copy_context().run` switches to a copy of the caller's context, which lacks this
    # carrier. So the carrier is added to that copy too.
    context = getattr(target.func if isinstance(target, partial) else target, "__self__", None)
    if isinstance(context, Context):
        _add_to(context, carrier)

    def run(*args: Any, **kwargs: Any) -> Any:
        token, chain_token = current.set(recording), carriers.set(chain)
        try:
            return function(*args, **kwargs)
        finally:
            carrier.has_returned = True
            carriers.reset(chain_token)
            current.reset(token)

    return run


def _add_to(context: Context, carrier: Carrier) -> None:
    with suppress(RuntimeError):  # the context is in use
        context.run(carriers.set, extended(context.get(carriers, ()), carrier))


def _is_the_app() -> bool:
    return current.get() not in (None, NOT_THE_APP)


def _on_thread_start(start: _Call, thread: threading.Thread, args: Any, kwargs: Any) -> Any:
    if _is_the_app():
        carrier = Carrier()
        carrier.thread = thread
        thread.run = _carrying(thread.run, carrier, getattr(thread, "_target", None))  # type: ignore[method-assign]
    return start(*args, **kwargs)


def _on_submit(submit: _Call, _executor: object, args: Any, kwargs: Any) -> Any:
    if current.get() is None or not args:
        return submit(*args, **kwargs)
    carrier = Carrier()
    future = submit(_carrying(args[0], carrier, args[0]), *args[1:], **kwargs)
    # A job that is cancelled before it starts never runs the wrapper, so it is marked as ended here.
    future.add_done_callback(lambda _: setattr(carrier, "has_returned", True))
    return future


def _on_create_task(create_task: _Call, _loop: object, args: Any, kwargs: Any) -> Any:
    if not _is_the_app():
        return create_task(*args, **kwargs)
    carrier = Carrier()
    if (context := kwargs.get("context")) is not None:
        _add_to(context, carrier)
    token = carriers.set(extended(carriers.get(), carrier))  # the task copies the context as it is now
    try:
        carrier.task = create_task(*args, **kwargs)
    finally:
        carriers.reset(token)
        carrier.has_returned = carrier.task is None
    return carrier.task


def _divert_mlflow() -> None:
    from ragpill.running.capture.mlflow_spans import divert

    divert(_patches, when=lambda: bool(_runs) and current.get() is not None)
