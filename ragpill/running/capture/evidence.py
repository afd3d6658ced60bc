"""The sources, tool calls and token counts that an attempt's spans show."""

from ragpill.errors import RagpillError
from ragpill.results.answers import Evidence
from ragpill.results.records import Span
from ragpill.running.capture.sources import sources_in
from ragpill.running.capture.timeline import Timeline
from ragpill.running.capture.tool_calls import tool_calls_in
from ragpill.running.capture.usage import model_calls_in
from ragpill.running.capture.vocabulary import MODEL_TYPES, RETRIEVING_TYPES, UNATTRIBUTED


def evidence_in(spans: list[Span]) -> Evidence:
    """Reads the evidence in an attempt's spans, which must be in the order in which they started."""
    timeline, found = Timeline(spans), Evidence()
    doubted = {kind for span in spans for kind in span.attributes.get(UNATTRIBUTED, ())}
    try:
        if doubted.intersection(RETRIEVING_TYPES):
            raise _shared("a retrieval", "sources")
        found.recorded_sources = sources_in(timeline)
    except RagpillError as error:
        found.sources_error = str(error)
    try:
        if "TOOL" in doubted:
            raise _shared("a tool", "tool_calls")
        calls = tool_calls_in(timeline)
        # A model's reply that could not be tied to an attempt may have asked for a tool. Finding no calls
        # then proves nothing.
        found.recorded_tool_calls = None if not calls and doubted.intersection(MODEL_TYPES) else calls
    except RagpillError as error:
        found.tool_calls_error = str(error)
    requests = model_calls_in(timeline)
    if all(requests) and not doubted.intersection(MODEL_TYPES):
        found.count([*filter(None, requests)])
    else:  # a partial sum would mislead
        found.uncounted_requests = len(requests)
    return found


def _shared(what: str, field: str) -> RagpillError:
    return RagpillError(
        f"{what} ran in a thread or task that outlives an attempt, so it may have been for another question. "
        f"Return Answer(text, {field}=[...]), or run with a concurrency of 1 and no attempt that times out."
    )
