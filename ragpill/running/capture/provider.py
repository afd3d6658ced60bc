"""A temporary tracer provider for apps that set none. It gives way as soon as the app sets its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from opentelemetry import trace
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_ON


def recording_provider() -> TracerProvider:
    """A provider that exports nothing and has no limits. The default limits keep about 30 documents."""
    limits = SpanLimits(max_span_attributes=SpanLimits.UNSET, max_span_attribute_length=SpanLimits.UNSET)
    return TracerProvider(ALWAYS_ON, span_limits=limits, shutdown_on_exit=False)


class _StandIn(trace.TracerProvider):
    def __init__(self) -> None:
        self.recording = recording_provider()
        self.runs = 0

    def get_tracer(self, *args: Any, **kwargs: Any) -> trace.Tracer:
        return _FollowingTracer(args, kwargs)


class _FollowingTracer(trace.Tracer):
    """Looks up the current provider for each span, because libraries keep a tracer once they have one."""

    def __init__(self, args: Any, kwargs: Any) -> None:
        self._args, self._kwargs = args, kwargs

    def _tracer(self) -> trace.Tracer:
        provider = trace.get_tracer_provider()
        if isinstance(provider, _StandIn):
            provider = provider.recording
        elif isinstance(provider, trace.ProxyTracerProvider):
            return trace.NoOpTracer()
        return provider.get_tracer(*self._args, **self._kwargs)

    def start_span(self, *args: Any, **kwargs: Any) -> trace.Span:
        return self._tracer().start_span(*args, **kwargs)

    def start_as_current_span(self, *args: Any, **kwargs: Any) -> Any:
        return self._tracer().start_as_current_span(*args, **kwargs)


_stand_in = cache(_StandIn)


@contextmanager
def stand_in_provider() -> Iterator[None]:
    """Installs the temporary provider for the length of a run, unless the app has set its own."""
    # OpenTelemetry lets a process call `set_tracer_provider` only once. Setting its private variable instead
    # leaves that one call for the app to make.
    stand_in = _stand_in()
    stand_in.runs += 1
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        trace._TRACER_PROVIDER = stand_in
    try:
        yield
    finally:
        stand_in.runs -= 1
        if not stand_in.runs and trace._TRACER_PROVIDER is stand_in:
            trace._TRACER_PROVIDER = None
