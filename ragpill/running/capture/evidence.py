"""The sources, tool calls and token counts that an attempt's spans show."""

from collections.abc import Iterator

from ragpill.common.plain import digest
from ragpill.errors import RagpillError
from ragpill.results.answers import Evidence, Source, ToolCall, Usage, read_sources
from ragpill.results.records import Span
from ragpill.running.capture.spans import INCOMPLETE, TOOL_NAME, USAGE

_RETRIEVING = ("RETRIEVER", "RERANKER")
# With one of these on record, having no tool span means that no tool was called.
_SHOW_TOOL_USE = ("TOOL", "AGENT")


def evidence_in(spans: list[Span]) -> Evidence:
    """`spans` are in the order in which they started."""
    by_id = {span.span_id: span for span in spans}

    def ancestors(span: Span) -> Iterator[Span]:
        while span.parent_id:
            span = by_id[span.parent_id]
            yield span

    found = Evidence()
    # What an outer retriever returns is what the app got, whatever inner ones found.
    retrievals = [
        span
        for span in spans
        if span.span_type in _RETRIEVING
        and all(outer.span_type not in _RETRIEVING for outer in ancestors(span))
    ]
    try:
        found.recorded_sources = _sources(retrievals) if retrievals else None
    except RagpillError as error:
        found.sources_error = str(error)

    if any(span.span_type in _SHOW_TOOL_USE for span in spans):
        # Two instrumentations of one call nest under the same name.
        found.recorded_tool_calls = [
            ToolCall(_tool_name(span), {} if span.inputs is None else span.inputs, span.outputs)
            for span in spans
            if span.span_type == "TOOL"
            and not any(o.span_type == "TOOL" and _tool_name(o) == _tool_name(span) for o in ancestors(span))
        ]

    counted = [span for span in spans if isinstance(span.attributes.get(USAGE), dict)]
    totals = {outer.span_id for span in counted for outer in ancestors(span)}
    for span in counted:
        if span.span_id not in totals:
            counts = span.attributes[USAGE]
            sent, received, total = (
                _count(counts.get(f"{kind}_tokens")) for kind in ("input", "output", "total")
            )
            found.usage = found.usage or Usage()
            found.usage.add(Usage(1, sent, received, total or sent + received))
    return found


def _count(value: object) -> int:
    return value if isinstance(value, int) else 0


def _tool_name(span: Span) -> str:
    return str(span.attributes.get(TOOL_NAME) or span.attributes.get("tool.name") or span.name)


def _sources(retrievals: list[Span]) -> list[Source]:
    """A reranker's output replaces what was retrieved since the reranker before it."""
    reranked: list[list[Source]] = []
    pending: list[Span] = []
    for span in retrievals:
        if span.span_type == "RERANKER" and not span.error:
            reranked.append(_documents(span))
            pending = []
        elif not span.error:
            pending.append(span)
    sources: list[Source] = []
    for group in (*reranked, *map(_documents, pending)):
        seen = {digest(source.text, source.metadata) for source in sources}
        sources += [s for s in group if not seen or digest(s.text, s.metadata) not in seen]
    return sources


def _documents(span: Span) -> list[Source]:
    if span.attributes.get(INCOMPLETE):
        raise RagpillError(
            f"OpenTelemetry dropped some documents of the span {span.name!r}. "
            "Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT."
        )
    if span.outputs is None:
        raise RagpillError(f"the {span.span_type} span {span.name!r} recorded no outputs")
    return read_sources(span.outputs)
