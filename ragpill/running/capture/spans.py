"""Reads live spans of MLflow, OpenTelemetry's GenAI conventions and OpenInference into one form."""

import re
import time
from collections import defaultdict
from collections.abc import Container
from typing import Any

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import StatusCode

from ragpill.common.plain import to_plain, to_text
from ragpill.results.records import Span
from ragpill.running.capture.frameworks import correct
from ragpill.running.capture.vocabulary import CUT, INCOMPLETE, TOOL_NAME, TRACER, USAGE, decoded

_TYPE_BY_OPERATION = {
    "chat": "CHAT_MODEL",
    "text_completion": "LLM",
    "generate_content": "LLM",
    "invoke_agent": "AGENT",
    "execute_tool": "TOOL",
    "embeddings": "EMBEDDING",
    "retrieval": "RETRIEVER",
    "vector_db_retrieve": "RETRIEVER",
}
_INPUTS = (
    *("mlflow.spanInputs", "gen_ai.tool.call.arguments", "tool_arguments", "input.value"),
    *("gen_ai.input.messages", "gen_ai.task.input", "haystack.component.input"),
    *("haystack.agent.step.llm.input", "haystack.agent.step.tool.input"),
)
_OUTPUTS = (
    *("mlflow.spanOutputs", "gen_ai.retrieval.documents", "gen_ai.tool.call.result", "tool_response"),
    *("output.value", "gen_ai.output.messages", "final_result", "gen_ai.task.output"),
    *("haystack.component.output", "haystack.agent.step.llm.output", "haystack.agent.step.tool.output"),
)
_DOCUMENT_FIELD = re.compile(r"(?:retrieval\.documents|reranker\.output_documents)\.(\d+)\.document\.(\w+)")


def is_mlflow_span(span: ReadableSpan) -> bool:
    return "mlflow.traceRequestId" in (span.attributes or ())


def to_records(spans: list[ReadableSpan]) -> list[Span]:
    # A span is reported twice if another library kept an earlier run's hook in place.
    by_id = {span.context.span_id: span for span in spans}
    return [_to_record(span, by_id) for span in by_id.values()]


def _to_record(live: ReadableSpan, known: Container[int]) -> Span:
    parent = live.parent.span_id if live.parent else None
    span = Span(
        span_id=f"{live.context.span_id:016x}",
        name=to_text(live.name),
        start_ns=live.start_time or time.time_ns(),
        end_ns=live.end_time or time.time_ns(),
        parent_id=f"{parent:016x}" if parent in known else None,
        attributes=dict(live.attributes or {}),
        events=[
            {
                "name": event.name,
                "time_unix_nano": event.timestamp,
                "attributes": to_plain(event.attributes or {}),
            }
            for event in live.events
        ],
    )
    if live.status.status_code is StatusCode.ERROR:
        span.error = to_text(live.status.description) or "error"
    cut = _cut_attributes(live)
    if is_mlflow_span(live):
        _read_mlflow(span)
    else:
        _read_opentelemetry(span)
    span.inputs = _take(span, _INPUTS, "inputs", cut)
    span.outputs = _take(span, _OUTPUTS, "outputs", cut)
    span.attributes[TRACER] = live.instrumentation_scope.name if live.instrumentation_scope else ""
    correct(span)
    if span.span_type in ("RETRIEVER", "RERANKER"):
        _gather_documents(span, cut, has_ended=bool(live.end_time))
    if cut:
        span.attributes[CUT] = sorted(cut)
    if live.dropped_attributes:
        span.attributes[INCOMPLETE] = True
    span.attributes, span.inputs, span.outputs = to_plain([span.attributes, span.inputs, span.outputs])
    return span


def read_stored(span: Span) -> None:
    """Converts a span from MLflow's store, in place.

    The store keeps every attribute as JSON, and does not say which tracer made the span.
    """
    span.attributes = attributes = {name: decoded(value) for name, value in span.attributes.items()}
    attributes.pop("mlflow.traceRequestId", None)
    attributes.setdefault(TRACER, "mlflow")
    declared = str(attributes.pop("mlflow.spanType", None) or "UNKNOWN").upper()
    _read_opentelemetry(span)
    span.span_type = span.span_type if declared == "UNKNOWN" else declared
    span.inputs = _take(span, _INPUTS, "inputs", set())
    span.outputs = _take(span, _OUTPUTS, "outputs", set())
    correct(span)
    if span.span_type in ("RETRIEVER", "RERANKER"):
        _gather_documents(span, set(), has_ended=True)
    span.inputs, span.outputs = to_plain([span.inputs, span.outputs])


def _cut_attributes(live: ReadableSpan) -> set[str]:
    """The attributes that are as long as the limit. OpenTelemetry does not mark the values that it cut."""
    limit = live._limits.max_span_attribute_length  # type: ignore[attr-defined]
    if limit is None:
        return set()
    values = (live.attributes or {}).items()
    return {name for name, value in values if isinstance(value, str) and len(value) >= limit}


def _take(span: Span, names: tuple[str, ...], role: str, cut: set[str]) -> Any:
    """Removes and returns the first of these attributes. If it was cut, `role` is added to `cut`."""
    for name in names:
        if name in span.attributes:
            if name in cut:
                cut.add(role)
            value = span.attributes.pop(name)
            return value if name.startswith("mlflow.") else decoded(value)
    return None


def _read_mlflow(span: Span) -> None:
    # MLflow encodes its own attributes as JSON. Those that Haystack adds to the span are not encoded.
    span.attributes = attributes = {
        name: value if name.startswith("haystack.") else decoded(value)
        for name, value in span.attributes.items()
    }
    del attributes["mlflow.traceRequestId"]
    span.span_type = str(attributes.pop("mlflow.spanType", None) or "UNKNOWN").upper()


def _read_opentelemetry(span: Span) -> None:
    attributes = span.attributes
    if kind := attributes.get("openinference.span.kind"):
        span.span_type = str(kind).upper()
    elif TOOL_NAME in attributes:
        span.span_type = "TOOL"
    elif any(map(_DOCUMENT_FIELD.fullmatch, attributes)):
        span.span_type = "RETRIEVER"
    else:
        span.span_type = _TYPE_BY_OPERATION.get(str(attributes.get("gen_ai.operation.name")), "UNKNOWN")

    def count(*names: str) -> int | None:
        return next((attributes[name] for name in names if isinstance(attributes.get(name), int)), None)

    gen_ai, openinference = "gen_ai.usage.", "llm.token_count."
    counts = {
        "input_tokens": count(f"{gen_ai}input_tokens", f"{gen_ai}prompt_tokens", f"{openinference}prompt"),
        "output_tokens": count(
            f"{gen_ai}output_tokens", f"{gen_ai}completion_tokens", f"{openinference}completion"
        ),
        "cache_read_input_tokens": count(
            f"{gen_ai}cache_read.input_tokens", f"{openinference}prompt_details.cache_read"
        ),
        "cache_creation_input_tokens": count(
            f"{gen_ai}cache_creation.input_tokens",
            f"{gen_ai}cache_write.input_tokens",
            f"{openinference}prompt_details.cache_write",
        ),
    }
    if given := {name: number for name, number in counts.items() if number is not None}:
        added_up = given.get("input_tokens", 0) + given.get("output_tokens", 0)
        total = count(f"{gen_ai}total_tokens", f"{openinference}total")
        attributes[USAGE] = {**given, "total_tokens": total or added_up}


def _gather_documents(span: Span, cut: set[str], has_ended: bool) -> None:
    """Builds the span's outputs from OpenInference's attributes, one for each field of each document.

    A retriever that found nothing has no such attributes, so its outputs become an empty list.
    """
    documents: defaultdict[int, dict[str, Any]] = defaultdict(dict)
    fields = [match for match in map(_DOCUMENT_FIELD.fullmatch, span.attributes) if match]
    for match in fields:
        value = span.attributes.pop(match[0])
        field = "page_content" if match[2] == "content" else match[2]
        documents[int(match[1])][field] = decoded(value) if field == "metadata" else value
    if documents:
        span.outputs = [documents[index] for index in sorted(documents)]
        cut.discard("outputs")
        if any(match[0] in cut for match in fields):
            cut.add("outputs")
    elif span.outputs is None and has_ended and span.attributes[TRACER].startswith("openinference."):
        span.outputs = [] if span.span_type == "RETRIEVER" else None
