"""Turns whatever a task returned into a `Reply`, the one form in which ragpill holds an answer."""

from collections.abc import Mapping
from typing import Any

from ragpill.common.plain import to_plain
from ragpill.errors import RagpillError
from ragpill.results.answers import Answer, Evidence, Usage, read_sources, read_tool_calls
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
        reply.returned_in = "Answer" if answer is returned else "dict"
    reply.output = to_plain(output)
    reply.output_type = None if isinstance(output, _JSON_TYPES) else type(output).__name__
    return output, reply


def as_returned(reply: Reply, output: Any) -> Any:
    """The way back, as far as the reply tells: the output inside what the task had put around it."""
    if reply.returned_in is None:
        return output
    found = reply.evidence or _NO_EVIDENCE
    sources, calls = found.recorded_sources, found.recorded_tool_calls
    if reply.returned_in == "Answer":
        return Answer(output, sources, calls, found.usage.total_tokens if found.usage else None)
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
    found = Evidence(usage=None if answer.tokens is None else Usage(total_tokens=int(answer.tokens)))
    try:
        found.recorded_sources = None if answer.sources is None else read_sources(answer.sources)
    except RagpillError as error:
        found.sources_error = str(error)
    try:
        found.recorded_tool_calls = None if answer.tool_calls is None else read_tool_calls(answer.tool_calls)
    except RagpillError as error:
        found.tool_calls_error = str(error)
    return None if found == _NO_EVIDENCE else found
