"""Turns whatever a task returned into a `Reply`, the one form in which ragpill holds an answer."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ragpill.common.json_path import MISSING, value_at
from ragpill.common.plain import to_plain, to_text
from ragpill.errors import RagpillError, describe_error
from ragpill.results.answers import Answer, Evidence, Usage, read_sources, read_tool_calls
from ragpill.results.emptiness import is_hollow
from ragpill.results.records import Reply

# Also as LangChain's chains name them. Left in the output, a source's words would pass for the answer's.
_SOURCE_KEYS = ("sources", "context", "contexts", "source_documents")
_JSON_TYPES = (str, int, float, bool, list, dict, type(None))
_NO_EVIDENCE = Evidence()


def read_answer(returned: object) -> tuple[Any, Reply]:
    """The answer as the object that it is, and a reply that does not yet say which attempt it is."""
    reply, output = Reply("", 0, 0, None), returned
    if answer := returned if isinstance(returned, Answer) else _answer_in_a_dict(returned):
        output, reply.evidence = answer.text, evidence_of(answer)
        reply.cut_off = bool(answer.cut_off)
        reply.returned_in = "Answer" if answer is returned else "dict"
    reply.output = to_plain(output)
    reply.output_type = None if isinstance(output, _JSON_TYPES) else type(output).__name__
    if isinstance(output, float) and math.isnan(output):  # how pandas says that a value is missing
        reply.output_type = "float"
    if isinstance(reply.output, dict) and "choices" in reply.output:
        reply.cut_off = was_cut_off(reply.output)
    return output, reply


def was_cut_off(completion: Any) -> bool:
    """Whether a reply in OpenAI's format ends part-way. Raises if it ended before it held an answer."""
    ending = value_at(completion, "choices.0.finish_reason")
    if ending == "content_filter":
        raise RagpillError("a content filter stopped the reply (finish_reason 'content_filter')")
    if ending != "length":
        return False
    parts = (
        value_at(completion, f"choices.0.{path}")
        for path in ("message.content", "message.tool_calls", "text")
    )
    if is_hollow([part for part in parts if part is not MISSING]):
        raise RagpillError("the model reached its token limit before it answered (finish_reason 'length')")
    return True


def metrics_of(reply: Reply) -> dict[str, int | float]:
    return {name: math.nan if value is None else value for name, value in (reply.metrics or {}).items()}


def as_returned(reply: Reply, output: Any) -> Any:
    """The way back, as far as the reply tells: the output inside what the task had put around it."""
    if reply.returned_in is None:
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


def _answer_in_a_dict(returned: object) -> Answer | None:
    if isinstance(returned, Mapping) and "answer" in returned:
        sources = [returned[key] for key in _SOURCE_KEYS if key in returned]
        if sources or len(returned) == 1 or "tool_calls" in returned:
            return Answer(returned["answer"], next(iter(sources), None), returned.get("tool_calls"))
    return None


def evidence_of(answer: Answer) -> Evidence | None:
    """What cannot be read is an error only for the checks that need it."""
    found = Evidence()
    with suppress(TypeError, ValueError, OverflowError):  # such as None or NaN: the count is not known
        if (tokens := int(answer.tokens)) >= 0:  # type: ignore[arg-type]
            found.usage = Usage(total_tokens=tokens)
    try:
        found.recorded_sources = None if answer.sources is None else read_sources(answer.sources)
    except Exception as error:  # a generator may raise anything
        found.sources_error = _unreadable("sources", error)
    try:
        found.recorded_tool_calls = None if answer.tool_calls is None else read_tool_calls(answer.tool_calls)
    except Exception as error:
        found.tool_calls_error = _unreadable("tool calls", error)
    return None if found == _NO_EVIDENCE else found


def _unreadable(what: str, error: Exception) -> str:
    return to_text(
        str(error) if isinstance(error, RagpillError) else f"cannot read the {what}: {describe_error(error)}"
    )
