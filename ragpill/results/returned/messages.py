"""Reads a model's reply, or a list of chat messages, in the forms that clients and frameworks use."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from typing import Any

import msgspec

from ragpill.common.json_path import MISSING, first_at, value_at
from ragpill.common.plain import to_plain, to_text
from ragpill.errors import RagpillError
from ragpill.results.answers import ModelCall, ToolCall, read_tool_calls
from ragpill.results.emptiness import is_hollow
from ragpill.results.reasoning import THINKING_PARTS, words_in
from ragpill.results.returned.parts import Parts

_ROLES = {
    **dict.fromkeys(("assistant", "ai", "AIMessageChunk", "model", "chatbot"), "assistant"),
    **dict.fromkeys(("user", "human", "HumanMessageChunk"), "user"),
    **dict.fromkeys(("tool", "function", "ToolMessageChunk"), "tool"),
    **dict.fromkeys(("system", "developer"), "system"),
}
_TEXT_PARTS = ("text", "output_text", "refusal")
_CALL_PARTS = ("tool_use", "server_tool_use", "mcp_tool_use", "tool_call", "tool-call", "builtin-tool-call")
_REACHED_THE_LIMIT = ("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded")
_ENDINGS = (
    *("choices.0.finish_reason", "stop_reason", "stopReason", "finish_reason", "incomplete_details.reason"),
    *("response_metadata.finish_reason", "response_metadata.stop_reason", "response_metadata.done_reason"),
    *("response_metadata.incomplete_details.reason", "meta.finish_reason"),
    *("raw.choices.0.finish_reason", "raw.stop_reason"),
)


def role_of(message: Any) -> str | None:
    """Returns "assistant", "user", "tool" or "system", or `None` if this is not a chat message."""
    if isinstance(message, Parts):
        return "assistant"
    if all(value_at(message, name) is MISSING for name in ("content", "tool_calls", "blocks")):
        return None
    role = first_at(message, "role", "type")
    role = role.value if isinstance(role, Enum) else role
    return _ROLES.get(role) if isinstance(role, str) else None


def reply_in(found: Any) -> Parts | None:
    """The parts of one reply of a model, or `None` if this is something else."""
    if isinstance(found, Parts):
        return found
    if (message := first_at(found, "choices.0.message")) is not None and not isinstance(message, str):
        parts = _message(message)
    elif first_at(found, "object") == "text_completion":
        parts = Parts(first_at(found, "choices.0.text") or "")
    elif first_at(found, "object") == "response" and isinstance(first_at(found, "output"), list):
        parts = _response(found)
    elif first_at(found, "kind") == "response" and first_at(found, "parts") is not None:  # pydantic-ai
        parts = _content(first_at(found, "parts"))
    elif first_at(found, "stopReason") and role_of(message := first_at(found, "output.message")):  # Bedrock
        parts = _message(message)
    elif role_of(found) == "assistant":
        parts = _message(found)
    elif value_at(found, "delta") is not MISSING and value_at(found, "raw") is not MISSING:  # LlamaIndex
        message = first_at(found, "message")
        parts = Parts(first_at(found, "text") or "") if message is None else _message(message)
    else:
        return None
    parts.model_calls = model_calls_in(found)
    return ended(parts, first_at(found, *_ENDINGS))


def ended(parts: Parts, ending: object) -> Parts:
    """Marks a reply that hit the token limit as cut off. Raises if it was filtered, or has no answer yet."""
    if ending == "content_filter":
        raise RagpillError("a content filter stopped the reply (finish_reason 'content_filter')")
    if isinstance(ending, str) and ending.lower() in _REACHED_THE_LIMIT:
        if not parts.tool_calls and isinstance(parts.answer, str) and is_hollow([parts.answer]):
            raise RagpillError(
                f"the model reached its token limit before it answered (finish_reason {ending!r})"
            )
        parts.cut_off = True
    return parts


def _message(message: Any) -> Parts:
    parts = _content(first_at(message, "blocks", "content", "texts"))
    requested = first_at(message, "tool_calls", "additional_kwargs.tool_calls") or ()
    old_style = [call] if (call := first_at(message, "function_call")) else []
    calls = [*requested, *(first_at(message, "invalid_tool_calls") or ()), *old_style]
    # An app may have run tools before this reply, so a reply that asks for none proves nothing.
    parts.tool_calls = calls or parts.tool_calls
    parts.answer = parts.answer or first_at(
        message, "refusal", "additional_kwargs.refusal", "audio.transcript"
    )
    if (parsed := first_at(message, "parsed")) is not None:
        parts.answer = parsed
    parts.answer = "" if parts.answer is None else parts.answer
    thought = first_at(
        message,
        *(
            "reasoning_content",
            "reasoning.reasoning_text",
            "reasoning",
            "additional_kwargs.reasoning_content",
        ),
    )
    parts.reasoning = parts.reasoning or (thought if isinstance(thought, str) and thought else None)
    return parts


def _content(content: Any) -> Parts:
    """Reads a message's content. If that is a list of parts, only the text parts make up the answer."""
    if not isinstance(content, list | tuple):
        return Parts(content)
    texts, thoughts, calls = [], [], []
    for part in content:
        kind = _kind(part)
        if isinstance(part, str):
            texts.append(part)
        elif kind in _TEXT_PARTS:
            texts.append(to_text(first_at(part, "text", "refusal", "content")))
        elif kind in THINKING_PARTS:
            thoughts.append(words_in(part))
        elif kind in _CALL_PARTS:
            calls.append(part)
    return Parts(
        "".join(texts), tool_calls=calls or None, reasoning="\n".join(filter(None, thoughts)) or None
    )


def _kind(part: Any) -> Any:
    kind = first_at(part, "type", "block_type", "part_kind")
    return "text" if kind is None and isinstance(first_at(part, "text"), str) else kind


def text_of(content: Any) -> str:
    return to_text(_content(content).answer)


def _response(response: Any) -> Parts:
    """Reads a reply of OpenAI's Responses API, which lists messages, reasoning and calls side by side."""
    if error := first_at(response, "error.message"):
        raise RagpillError(f"the model's response failed: {error}")
    items, calls, sources = first_at(response, "output"), [], None
    messages = [item for item in items if _kind(item) == "message"]
    messages = [message for message in messages if first_at(message, "phase") != "commentary"] or messages
    parts = _content(
        [part for message in messages for part in first_at(message, "content") or ()]
        + [item for item in items if _kind(item) == "reasoning"]
    )
    for item in items:
        if (kind := str(_kind(item))).endswith("_call"):
            name = first_at(item, "name") or kind.removesuffix("_call")
            arguments = first_at(item, "arguments", "input", "action")
            calls.append(ToolCall(name, arguments, first_at(item, "output", "results")))
            if kind == "file_search_call" and (results := first_at(item, "results")) is not None:
                found = ({"text": first_at(r, "text"), "source": first_at(r, "filename")} for r in results)
                sources = [*(sources or ()), *found]
    if not isinstance(response, Mapping) and (parsed := first_at(response, "output_parsed")) is not None:
        parts.answer = parsed
    parts.tool_calls, parts.sources = calls or None, sources
    return parts


def model_calls_in(reply: Any) -> list[ModelCall] | None:
    usage = first_at(
        reply, "usage_metadata", "usage", "meta.usage", "raw.usage", "response_metadata.token_usage"
    )
    model = first_at(
        reply,
        *("model", "model_name", "response_metadata.model_name", "response_metadata.model"),
        *("meta.model", "raw.model"),
    )
    provider = first_at(reply, "provider_name", "response_metadata.model_provider")
    return model_calls_of(usage, model, provider)


def model_calls_of(usage: Any, model: object, provider: object = None) -> list[ModelCall] | None:
    """Reads token counts. Returns `None` if all are 0, which is what clients report when they got none."""

    def count(*paths: str) -> int:
        found = first_at(usage, *paths)
        return found if isinstance(found, int) else 0

    sent, received = (
        count("input_tokens", "prompt_tokens", "inputTokens"),
        count("output_tokens", "completion_tokens", "outputTokens"),
    )
    read, written = count("cache_read_input_tokens"), count("cache_creation_input_tokens")
    if first_at(usage, "prompt_tokens") is None:
        sent += read + written  # Anthropic leaves cached tokens out of the input tokens
    read = read or count(
        *("cache_read_tokens", "input_token_details.cache_read"),
        *("prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens"),
    )
    written = written or count("cache_write_tokens", "input_token_details.cache_creation")
    names = (name if isinstance(name, str) else None for name in (model, provider))
    return [ModelCall(sent, received, next(names), next(names), read, written)] if sent or received else None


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
    # Finding no tool calls proves nothing if the turn's start is missing, or if a node wrote a message.
    if not whole.tool_calls and (asked_at < 0 or any(map(_is_made_by_a_node, latest))):
        whole.tool_calls = None
    return whole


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


def _is_made_by_a_node(message: Any) -> bool:
    """Whether a graph's node wrote this message. A node may pass on an agent's answer without its calls."""
    if first_at(message, "type") != "ai" or first_at(message, "usage_metadata"):
        return False
    message_id = first_at(message, "id")
    is_a_models = first_at(message, "response_metadata") or str(message_id).startswith(("lc_run", "run-"))
    return bool(message_id) and not is_a_models


def _is_a_question(message: Any) -> bool:
    """Whether the user wrote this message. Anthropic also sends the results of tools in the user's role."""
    return role_of(message) == "user" and _kind(first_at(message, "content.0")) != "tool_result"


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
