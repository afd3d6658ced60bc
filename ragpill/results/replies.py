"""Turns whatever a task returned into a `Reply`, the one form in which ragpill holds an answer."""

import math
from contextlib import suppress
from typing import Any

from ragpill.common.plain import to_plain, to_text
from ragpill.errors import RagpillError, describe_error
from ragpill.results.answers import Answer, Evidence, read_sources, read_tool_calls
from ragpill.results.records import Reply
from ragpill.results.returned import Parts, unpack

JSON_TYPES = (str, int, float, bool, list, dict, type(None))
_NO_EVIDENCE = Evidence()


def read_answer(returned: object, question: object = None) -> tuple[Any, Reply]:
    """Returns the answer as its original object, and a `Reply` that has no case or attempt yet."""
    if type(returned) is str:
        return returned, Reply("", 0, 0, None, to_plain(returned))
    parts = returned if isinstance(returned, Parts) else unpack(returned, question)
    output = parts.answer
    reply = Reply("", 0, 0, None, to_plain(output), evidence=evidence_of(parts), returned_in=parts.wrapper)
    reply.cut_off, reply.thoughts = parts.cut_off, to_plain(parts.reasoning)
    reply.output_type = None if isinstance(output, JSON_TYPES) else type(output).__name__
    if isinstance(output, float) and math.isnan(output):  # pandas marks a missing value with NaN
        reply.output_type = "float"
    if not _is_stored_as_it_is(output, reply.output):
        names = (name for kind in type(output).__mro__ for name in (kind.__name__, kind.__qualname__))
        reply.output_classes = tuple(dict.fromkeys(names))
    return output, reply


def _is_stored_as_it_is(output: object, stored: object) -> bool:
    with suppress(Exception):  # an array in a dict cannot be compared
        return type(output) in JSON_TYPES and (not isinstance(output, dict | list) or output == stored)
    return False


def metrics_of(reply: Reply) -> dict[str, int | float]:
    return {name: math.nan if value is None else value for name, value in (reply.metrics or {}).items()}


def as_returned(reply: Reply, output: Any) -> Any:
    """Rebuilds what the task returned, as far as the reply allows, by putting its wrapper around `output`."""
    if reply.returned_in not in ("Answer", "dict"):
        return output
    found = reply.evidence or _NO_EVIDENCE
    sources, calls = found.recorded_sources, found.recorded_tool_calls
    if reply.returned_in == "Answer":
        return Answer(
            output, sources, calls, found.usage.total_tokens if found.usage else None, reply.cut_off
        )
    texts = None if sources is None else [source.text for source in sources]
    beside = {"sources": texts, "tool_calls": to_plain(calls)}
    return {"answer": output} | {key: value for key, value in beside.items() if value is not None}


def evidence_of(parts: Parts) -> Evidence | None:
    """Reads the sources, tool calls and usage that the task returned.

    If sources or tool calls cannot be read, the error is stored, and affects only the checks that need them.
    """
    found = Evidence(usage=parts.usage, sources_error=parts.sources_error)
    found.tool_calls_from_messages = parts.tool_calls_from_messages
    found.count(parts.model_calls or [])
    if found.usage and parts.usage:
        found.usage.cost = parts.usage.cost
        found.usage.total_tokens = parts.usage.total_tokens or found.usage.total_tokens
    if found.usage and not found.usage.has_no_count:
        found.tokens_from = parts.tokens_from
        if parts.lacks_requests:
            found.keep_tokens_as_lower_bound()
    try:
        found.recorded_sources = None if parts.sources is None else read_sources(parts.sources)
    except Exception as error:  # a generator may raise anything
        found.sources_error = _unreadable("sources", error)
    try:
        found.recorded_tool_calls = None if parts.tool_calls is None else read_tool_calls(parts.tool_calls)
    except Exception as error:
        found.tool_calls_error = _unreadable("tool calls", error)
    return None if found == _NO_EVIDENCE else found


def _unreadable(what: str, error: Exception) -> str:
    return to_text(
        str(error) if isinstance(error, RagpillError) else f"cannot read the {what}: {describe_error(error)}"
    )
