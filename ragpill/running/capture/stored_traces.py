"""Reads the question, the reply and people's expectations from a trace that MLflow stored."""

import json
from base64 import b64decode
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any

from ragpill.common.json_path import first_at
from ragpill.common.plain import to_text
from ragpill.common.redaction import masked_params
from ragpill.csv.importing.requests import Request, request_in, turns_before
from ragpill.errors import describe_error
from ragpill.results.answers import Answer, Evidence
from ragpill.results.records import Reply, Span
from ragpill.results.replies import read_answer
from ragpill.results.returned import Parts, Paths, unpack
from ragpill.results.returned.chunks import Joiner
from ragpill.running.capture.evidence import evidence_in
from ragpill.running.capture.spans import read_stored
from ragpill.running.capture.vocabulary import RETRIEVING_TYPES, decoded

_ONLY_A_STEP = (*RETRIEVING_TYPES, "EMBEDDING", "TOOL", "PARSER", "EVALUATOR", "GUARDRAIL")
_FIELDS_OF_AN_ANSWER = {each.name for each in fields(Answer)}


@dataclass
class StoredTrace:
    trace_id: str
    began: float
    session: str
    reply: Reply
    spans: list[Span] = field(default_factory=list)
    request: Request | None = None
    flaw: str | None = None  # why the trace has no answer to check; this is then also the reply's error
    # The time and the value, by name.
    expectations: dict[str, tuple[float, Any]] = field(default_factory=dict)


def read_trace(given: Any) -> StoredTrace:
    """Reads one of MLflow's `Trace` objects, or the JSON text of one."""
    data = json.loads(given if isinstance(given, str) else given.to_json())
    info = data["info"]
    session = info.get("trace_metadata", {}).get("mlflow.trace.session", "")
    trace = StoredTrace(info["trace_id"], _seconds(info.get("request_time")), session, Reply("", 0, 0, None))
    try:
        trace.spans = sorted(map(_span, data["data"].get("spans") or ()), key=lambda span: span.start_ns)
        trace.flaw = _read_root(trace, info)
    except (KeyError, TypeError, ValueError, AttributeError):
        trace.flaw = "its spans are in a form that cannot be read"
    if trace.flaw:
        trace.reply = Reply("", 0, 0, None, error=f"the trace has no answer to check: {trace.flaw}")
    return trace


def _read_root(trace: StoredTrace, info: dict[str, Any]) -> str | None:
    """Fills in `trace` from its root span. Returns why it has no answer to check, or else `None`."""
    known, roots = {span.span_id for span in trace.spans}, [s for s in trace.spans if not s.parent_id]
    if info.get("state") == "IN_PROGRESS":
        return "it has not ended"
    if len(roots) != 1 or any(span.parent_id and span.parent_id not in known for span in trace.spans):
        return "its spans are missing, or are kept outside the store"
    [root] = roots
    if root.span_type in _ONLY_A_STEP:
        return "it records only one step, such as a retrieval"
    for span in trace.spans:
        masked_params(span.inputs)  # registers any keys among the arguments, so that they are masked later
    trace.began, trace.expectations = root.start_ns / 1e9, _expectations(info, root)
    trace.request = request = request_in(root.inputs)
    if request:
        request.earlier_turns = max(request.earlier_turns, turns_before(request.question, root.outputs))
    if root.error or info.get("state") == "ERROR":
        trace.reply.error = root.error or "the trace ended in an error"
    elif root.outputs is None:
        return "it records no output"
    else:
        trace.reply = _reply(root, trace.spans, request.question if request else None)
    trace.reply.duration = max(0, root.end_ns - root.start_ns) / 1e9
    return None


def _reply(root: Span, spans: list[Span], question: str | None) -> Reply:
    try:
        _, reply = read_answer(_parts(root, question))
        found = reply.evidence or Evidence()
        (found.complete_from if reply.returned_in == "object" else found.fill_from)(evidence_in(spans))
    except Exception as error:  # an unreadable value makes only this attempt an error, as with a live app
        return Reply("", 0, 0, None, error=to_text(describe_error(error)))
    reply.evidence = None if found == Evidence() else found
    return reply


def _parts(root: Span, question: str | None) -> Parts:
    """Takes the root span's output apart. A stream, a pair or a framework's object is only JSON here."""
    outputs = root.outputs
    if isinstance(outputs, list) and any(e["name"].startswith("mlflow.chunk.item.") for e in root.events):
        joiner = Joiner(question, Paths())
        for piece in outputs:
            joiner.add(piece)
        return joiner.whole()
    if isinstance(outputs, list) and [*map(type, outputs)] == [str, list]:
        return unpack(tuple(outputs), question)
    if (generation := first_at(outputs, "generations.0.0")) is not None:  # LangChain's
        return unpack(first_at(generation, "message", "text"), question)
    if isinstance(outputs, dict) and outputs.keys() >= {"response", "source_nodes"}:  # LlamaIndex's
        return Parts(outputs["response"], outputs["source_nodes"])
    if isinstance(outputs, dict) and outputs.keys() >= {"text", "sources", "tool_calls", "cut_off"}:
        return unpack(Answer(**{name: outputs[name] for name in outputs.keys() & _FIELDS_OF_AN_ANSWER}))
    return unpack(outputs, question)


def _span(data: dict[str, Any]) -> Span:
    start = int(data["start_time_unix_nano"])
    span = Span(
        span_id=b64decode(data["span_id"]).hex(),
        name=to_text(data["name"]),
        start_ns=start,
        end_ns=int(data.get("end_time_unix_nano") or start),
        parent_id=b64decode(data.get("parent_span_id") or "").hex() or None,
        attributes=data["attributes"],
        events=data.get("events") or [],
    )
    if data["status"]["code"].endswith("ERROR"):
        span.error = to_text(data["status"].get("message")) or "error"
    read_stored(span)
    return span


def _expectations(info: dict[str, Any], root: Span) -> dict[str, tuple[float, Any]]:
    """The latest expectation of each name. Only a person's valid ones, for the whole trace, count."""
    latest: dict[str, tuple[float, Any]] = {}
    for given in info.get("assessments", ()):
        is_a_persons = first_at(given, "source.source_type") == "HUMAN" and given.get("valid", True)
        if "expectation" in given and is_a_persons and given.get("span_id") in (None, "", root.span_id):
            serialized = first_at(given, "expectation.serialized_value.value")
            value = first_at(given, "expectation.value") if serialized is None else decoded(serialized)
            name, when = given["assessment_name"], _seconds(given.get("last_update_time"))
            if name not in latest or when >= latest[name][0]:
                latest[name] = when, value
    return latest


def _seconds(timestamp: str | None) -> float:
    return datetime.fromisoformat(timestamp).timestamp() if timestamp else 0
