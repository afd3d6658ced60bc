"""The hooks that lead spans to the attempt that made them. They are in place only during a run."""

import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import wrapt
from opentelemetry.sdk.trace import Span

from ragpill.common.patching import Patches
from ragpill.running.capture.provider import stand_in_provider
from ragpill.running.capture.recording import NOT_THE_APP, Recording, current

_Call = Callable[..., Any]


@dataclass(eq=False)
class _Run:
    one_at_a_time: bool
    strays: int = 0


_runs: list[_Run] = []


@contextmanager
def capturing(*, one_at_a_time: bool = False) -> Iterator[None]:
    """While this is open, spans made inside a `Recording` go to it."""
    run = _Run(one_at_a_time)
    _runs.append(run)
    token = current.set(NOT_THE_APP)
    try:
        with _patches.applied(), stand_in_provider():
            yield
    finally:
        current.reset(token)
        _runs.remove(run)
    if run.strays:
        warnings.warn(
            f"{run.strays} spans were made in threads that outlive an attempt, so no check saw them. "
            "Return the sources in an Answer, or run with a concurrency of 1.",
            stacklevel=3,
        )


def _install() -> None:
    # On the class, since an app may hand its libraries a provider that is not the global one.
    _patches.wrap(Span, "start", _on_span_start)
    _patches.wrap(threading.Thread, "start", _on_thread_start)
    _patches.wrap(ThreadPoolExecutor, "submit", _on_submit)
    if "mlflow" in sys.modules:
        _divert_mlflow()
    else:
        _await_mlflow()


_patches = Patches(_install)


@cache
def _await_mlflow() -> None:
    """The app may import MLflow only when it is first called."""
    wrapt.register_post_import_hook(lambda _: _divert_mlflow() if _runs else None, "mlflow")


def _recording() -> Recording | None:
    recording = current.get()
    if recording is NOT_THE_APP or recording in Recording.open:
        return recording
    if len(_runs) == 1 and _runs[0].one_at_a_time:
        return next(iter(Recording.open.copy()), None)
    return None


def _on_span_start(start: _Call, span: Span, args: Any, kwargs: Any) -> Any:
    if _runs and (recording := _recording()) is not NOT_THE_APP:
        if recording:
            recording.started.append(span)
        else:
            for run in _runs:
                run.strays += 1
    return start(*args, **kwargs)


def _as_part_of(recording: Recording, function: _Call, /, *args: Any, **kwargs: Any) -> Any:
    token = current.set(recording)
    try:
        return function(*args, **kwargs)
    finally:
        current.reset(token)


def _on_thread_start(start: _Call, thread: threading.Thread, args: Any, kwargs: Any) -> Any:
    if (recording := current.get()) and recording is not NOT_THE_APP:
        thread.run = partial(_as_part_of, recording, thread.run)  # type: ignore[method-assign]
    return start(*args, **kwargs)


def _on_submit(submit: _Call, _executor: object, args: Any, kwargs: Any) -> Any:
    recording = current.get()
    return submit(_as_part_of, recording, *args, **kwargs) if recording else submit(*args, **kwargs)


def _divert_mlflow() -> None:
    from ragpill.running.capture.mlflow_spans import divert

    divert(_patches, when=lambda: bool(_runs) and current.get() is not None)
