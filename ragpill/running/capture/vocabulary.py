"""The attribute names that the modules in this package share, and helpers to search a span's data."""

import json
from collections.abc import Iterator
from typing import Any

from ragpill.results.records import Span

USAGE = "mlflow.chat.tokenUsage"
TOOL_NAME = "gen_ai.tool.name"
TRACER = "ragpill.tracer"  # the instrumentation that made the span
INCOMPLETE = "ragpill.incomplete"  # OpenTelemetry dropped some attributes
CUT = "ragpill.cut"  # the attributes that OpenTelemetry shortened; may also list "inputs" and "outputs"
UNATTRIBUTED = "ragpill.unattributed"  # the types of the spans that may or may not be this attempt's

HIDDEN = "__REDACTED__"  # what OpenInference writes in place of a value
MODEL_TYPES = ("LLM", "CHAT_MODEL")
RETRIEVING_TYPES = ("RETRIEVER", "RERANKER")


def decoded(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def decoded_structure(value: Any) -> Any:
    """Parses text that holds a JSON list or dict. Any other text stays as it is, even "7"."""
    found = decoded(value)
    return found if isinstance(found, list | dict) else value


def is_cut(span: Span, name: str) -> bool:
    return name in span.attributes.get(CUT, ())


def whole(span: Span, role: str) -> Any:
    """The span's "inputs" or "outputs", or `None` if they were hidden or cut."""
    value = getattr(span, role)
    return None if value == HIDDEN or is_cut(span, role) else value


def first_of(data: dict[str, Any], *names: str) -> Any:
    return next((data[name] for name in names if data.get(name) is not None), None)


def dicts_in(data: Any, skipping: tuple[str, ...] = ()) -> Iterator[dict[str, Any]]:
    """Every dict at any depth, outermost first, except under the keys in `skipping`."""
    if isinstance(data, dict):
        yield data
        data = [value for name, value in data.items() if name not in skipping]
    if isinstance(data, list):
        for item in data:
            yield from dicts_in(item, skipping)
