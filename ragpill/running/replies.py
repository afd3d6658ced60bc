"""Between what the app gave, the `Reply` that is stored, and the `Context` that checks see."""

import math
from typing import Any

from pydantic_evals import Case
from pydantic_evals.otel import SpanTreeRecordingError

from ragpill.base.context import Context
from ragpill.common.plain import to_plain, to_text
from ragpill.results.answers import Evidence, split_output
from ragpill.results.records import Reply, Span
from ragpill.running.capture.evidence import evidence_in
from ragpill.running.plan import Item
from ragpill.running.tasks.python import Asked, History

_NO_SPANS = SpanTreeRecordingError("the app recorded no OpenTelemetry spans for this answer")
_NO_EVIDENCE = Evidence()
_JSON_TYPES = (str, int, float, bool, list, dict, type(None))


def from_app(item: Item, attempt: int, asked: Asked, history: History) -> tuple[Reply, list[Span], Context]:
    recording = asked.recording
    assert recording
    output, found = split_output(asked.returned)
    spans = recording.spans()
    if spans:
        found.fill_from(evidence_in(spans))
    tree = recording.span_tree()
    reply = Reply(
        item.record.case_id,
        attempt,
        asked.began,
        asked.duration,
        output=to_plain(output),
        output_type=None if isinstance(output, _JSON_TYPES) else type(output).__name__,
        error=None if asked.error is None else to_text(asked.error),
        evidence=None if found == _NO_EVIDENCE else found,
        attributes=to_plain(recording.attributes) if recording.attributes else None,
        metrics={name: float(value) for name, value in recording.metrics.items()} or None,
    )
    return reply, spans, context_of(item.case, reply, history, output=output, span_tree=tree)


def context_of(
    case: Case[Any, Any, Any], reply: Reply, history: History, output: Any = None, span_tree: Any = None
) -> Context:
    """Pass `output` and `span_tree` while they are at hand: the reply holds only plain data."""
    return Context(
        name=case.name,
        inputs=case.inputs,
        metadata=case.metadata,
        expected_output=case.expected_output,
        output=reply.output if output is None else output,
        duration=math.nan if reply.duration is None else reply.duration,
        _span_tree=_NO_SPANS if span_tree is None else span_tree,
        attributes=dict(reply.attributes or ()),
        metrics=dict(reply.metrics or ()),
        evidence=reply.evidence or Evidence(),
        history=history,
    )
