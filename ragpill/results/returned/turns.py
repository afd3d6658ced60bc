"""Reads the latest turn of a list of chat messages: its answer, tool calls and tokens."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from ragpill.common.json_path import first_at
from ragpill.common.plain import to_plain
from ragpill.results.answers import ToolCall, read_tool_calls
from ragpill.results.returned.messages import reply_in, role_of, text_of
from ragpill.results.returned.parts import Parts


def conversation_in(messages: Any, question: object = None) -> Parts | None:
    """Reads the latest turn of a list of chat messages. Returns `None` if this is not such a list."""
    if not isinstance(messages, list | tuple) or not any(map(role_of, messages)):
        return None
    asked_at = _start_of_the_turn(messages, question)
    latest = messages[asked_at + 1 :]
    replies = [
        reply for message in latest if role_of(message) == "assistant" and (reply := reply_in(message))
    ]
    whole = whole_turn(replies, _tool_results(latest))
    if latest and role_of(latest[-1]) == "tool":  # the agent stopped before it answered
        whole.answer = ""
    artifacts = [first_at(message, "artifact") for message in latest if role_of(message) == "tool"]
    if found := [a for a in artifacts if isinstance(a, list) and first_at(a, "0.page_content") is not None]:
        whole.sources = [document for documents in found for document in documents]
    # An app can call a tool without adding a message, so finding no call does not prove that there was none.
    whole.tool_calls = [*whole.tool_calls, *_calls_that_no_reply_asked_for(latest, replies)] or None
    whole.tool_calls_from_messages, whole.tokens_from = True, "messages"
    # A list that begins with a tool's result was cut short, and lacks the request that asked for the tool.
    whole.lacks_requests = role_of(messages[0]) == "tool" and asked_at < 0
    return whole


def _calls_that_no_reply_asked_for(messages: Iterable[Any], replies: Iterable[Parts]) -> list[ToolCall]:
    """The calls that only a tool's own message shows, as when a graph's node runs the tool itself."""
    asked = {call.name for reply in replies for call in read_tool_calls(reply.tool_calls or ())}
    return [
        ToolCall(name, None, decoded(first_at(message, "content")))
        for message in messages
        if role_of(message) == "tool" and (name := first_at(message, "name")) and name not in asked
    ]


def _start_of_the_turn(messages: Sequence[Any], question: object) -> int:
    """The index of the message that asked the question, or -1 if there is none.

    It need not be the last message in the user's role. A graph may add more, such as a reworded query.
    """
    asked = {
        at: text_of(first_at(m, "content", "texts")) for at, m in enumerate(messages) if _is_a_question(m)
    }
    same = [at for at, text in asked.items() if text == question]
    within = [at for at, text in asked.items() if isinstance(question, str) and question in text]
    return max(same or within or asked, default=-1)


def _is_a_question(message: Any) -> bool:
    """Whether the user wrote this message. Anthropic also sends the results of tools in the user's role."""
    return role_of(message) == "user" and first_at(message, "content.0.type") != "tool_result"


def _tool_results(messages: Iterable[Any]) -> dict[object, Any]:
    """The results of tools in these messages, by the id of their call."""
    results: dict[object, Any] = {}
    for message in messages:
        content = first_at(message, "content")
        if (call_id := first_at(message, "tool_call_id")) is not None:
            artifact = first_at(message, "artifact")
            results[call_id] = artifact if isinstance(artifact, list) else content
        elif role_of(message) != "assistant":
            for part in (
                content if isinstance(content, list) else first_at(message, "tool_call_results") or ()
            ):
                results[first_at(part, "tool_use_id", "origin.id")] = first_at(part, "content", "result")
    results.pop(None, None)
    return results


def decoded(result: Any) -> Any:
    """Parses a tool's result if it is a dict or list, which messages hold as JSON text."""
    if isinstance(result, str) and result.startswith(("[", "{")):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(to_plain(result))
    return result


def whole_turn(replies: Sequence[Parts], results: Mapping[object, Any]) -> Parts:
    """Combines all of a model's replies to one question. The last reply is the answer."""
    whole = Parts("", tool_calls=[])
    for reply in replies:
        whole.answer, whole.cut_off, whole.reasoning = reply.answer, reply.cut_off, reply.reasoning
        for given in reply.tool_calls or ():
            [call] = read_tool_calls([given])
            call.result = decoded(results.get(first_at(given, "tool_call_id", "id"), call.result))
            whole.tool_calls.append(call)
    if replies and all(reply.model_calls for reply in replies):
        whole.model_calls = [call for reply in replies for call in reply.model_calls or ()]
    return whole
