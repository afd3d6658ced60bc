"""Keeps MLflow from exporting the app's spans, since ragpill puts them in the attempt's own trace."""

import threading
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any

from mlflow.entities import TraceInfo, TraceLocation, TraceState
from mlflow.entities.span import LiveSpan
from mlflow.tracing.provider import provider as mlflow_provider
from mlflow.tracing.trace_manager import InMemoryTraceManager
from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor
from opentelemetry.trace import Tracer

from ragpill.common.patching import Patches
from ragpill.running.capture.provider import recording_provider


class _InMemoryOnly(SpanProcessor):
    """Does the bookkeeping that MLflow's tracing API relies on, and touches no store."""

    def __init__(self) -> None:
        self._manager = InMemoryTraceManager.get_instance()
        self._open_spans: Counter[int] = Counter()
        self._lock = threading.Lock()

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        number = span.context.trace_id
        with self._lock:
            trace_id = self._manager.get_mlflow_trace_id_from_otel_id(number)
            if trace_id is None:
                trace_id = f"tr-{number:032x}"
                location = TraceLocation.from_experiment_id("0")
                began = (span.start_time or 0) // 1_000_000
                self._manager.register_trace(
                    number, TraceInfo(trace_id, location, began, TraceState.IN_PROGRESS)
                )
            elif number not in self._open_spans:
                self._open_spans[number] = 1  # the caller began this trace, so the extra count keeps it open
            self._open_spans[number] += 1
        self._manager.register_span(LiveSpan(span, trace_id))

    def on_end(self, span: ReadableSpan) -> None:
        number = span.context.trace_id
        with self._lock:
            self._open_spans[number] -= 1
            if self._open_spans[number] <= 0:
                del self._open_spans[number]
                self._manager.pop_trace(number)


@cache
def _in_memory_tracer() -> Tracer:
    provider = recording_provider()
    provider.add_span_processor(_InMemoryOnly())
    return provider.get_tracer("mlflow")


def divert(patches: Patches, when: Callable[[], bool]) -> None:
    """Makes MLflow use a tracer that exports nothing, whenever `when()` is true.

    This needs a patch, because MLflow has no public way to swap its tracer or to record without exporting.
    """
    tracer = _in_memory_tracer()

    def choose(original: Callable[..., Any], _instance: object, args: Any, kwargs: Any) -> Any:
        return tracer if when() else original(*args, **kwargs)

    patches.wrap(type(mlflow_provider), "get_or_init_tracer", choose)
