"""Reads live spans of MLflow, OpenTelemetry's GenAI conventions and OpenInference into one form."""

import json
import re
import time
from collections import defaultdict
from typing import Any

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import StatusCode

from ragpill.common.plain import to_plain, to_text
from ragpill.results.records import Span

USAGE = "mlflow.chat.tokenUsage"
TOOL_NAME = "gen_ai.tool.name"
INCOMPLETE = "ragpill.incomplete"

_TYPE_BY_OPERATION = {
    "chat": "CHAT_MODEL",
    "text_completion": "LLM",
    "generate_content": "LLM",
    "invoke_agent": "AGENT",
    "embeddings": "EMBEDDING",
    "retrieval": "RETRIEVER",
}
_INPUTS = ("gen_ai.tool.call.arguments", "tool_arguments", "input.value", "gen_ai.input.messages")
_OUTPUTS = (
    *("gen_ai.retrieval.documents", "gen_ai.tool.call.result", "tool_response", "output.value"),
    *("gen_ai.output.messages", "final_result"),
)
_DOCUMENT_FIELD = re.compile(r"(?:retrieval\.documents|reranker\.output_documents)\.(\d+)\.document\.(\w+)")


def is_mlflow_span(span: ReadableSpan) -> bool:
    return "mlflow.traceRequestId" in (span.attributes or ())


def to_records(spans: list[ReadableSpan]) -> list[Span]:
    known = {span.context.span_id for span in spans}
    return [_to_record(span, known) for span in spans]


def _to_record(live: ReadableSpan, known: set[int]) -> Span:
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
    if is_mlflow_span(live):
        _read_mlflow(span)
    else:
        _read_opentelemetry(span)
    if live.dropped_attributes:
        span.attributes[INCOMPLETE] = True
    span.attributes, span.inputs, span.outputs = to_plain([span.attributes, span.inputs, span.outputs])
    return span


def _decoded(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def _read_mlflow(span: Span) -> None:
    span.attributes = attributes = {name: _decoded(value) for name, value in span.attributes.items()}
    del attributes["mlflow.traceRequestId"]
    span.span_type = str(attributes.pop("mlflow.spanType", None) or "UNKNOWN").upper()
    span.inputs = attributes.pop("mlflow.spanInputs", None)
    span.outputs = attributes.pop("mlflow.spanOutputs", None)


def _read_opentelemetry(span: Span) -> None:
    attributes = span.attributes
    if kind := attributes.get("openinference.span.kind"):
        span.span_type = str(kind).upper()
    elif TOOL_NAME in attributes:
        span.span_type = "TOOL"
    else:
        span.span_type = _TYPE_BY_OPERATION.get(str(attributes.get("gen_ai.operation.name")), "UNKNOWN")
    span.inputs = next((_decoded(attributes.pop(name)) for name in _INPUTS if name in attributes), None)
    span.outputs = next((_decoded(attributes.pop(name)) for name in _OUTPUTS if name in attributes), None)
    if span.span_type in ("RETRIEVER", "RERANKER"):
        documents = _take_flattened_documents(attributes)
        if documents or (kind and span.outputs in (None, {"documents": []})):
            span.outputs = documents
    used = [
        attributes.get(f"gen_ai.usage.{ours}_tokens", attributes.get(f"llm.token_count.{theirs}"))
        for ours, theirs in (("input", "prompt"), ("output", "completion"))
    ]
    if any(isinstance(count, int) for count in used):
        sent, received = (count if isinstance(count, int) else 0 for count in used)
        attributes[USAGE] = {"input_tokens": sent, "output_tokens": received, "total_tokens": sent + received}


def _take_flattened_documents(attributes: dict[str, Any]) -> list[dict[str, Any]]:
    documents: defaultdict[int, dict[str, Any]] = defaultdict(dict)
    for name in list(attributes):
        if match := _DOCUMENT_FIELD.fullmatch(name):
            value = attributes.pop(name)
            field = "page_content" if match[2] == "content" else match[2]
            documents[int(match[1])][field] = _decoded(value) if field == "metadata" else value
    return [documents[index] for index in sorted(documents)]
