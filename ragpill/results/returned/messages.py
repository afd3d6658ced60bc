"""Reads one reply of a model, in the forms that clients and frameworks use."""

from collections.abc import Mapping
from enum import Enum
from typing import Any

from ragpill.common.json_path import MISSING, first_at, value_at
from ragpill.common.plain import to_text
from ragpill.errors import RagpillError
from ragpill.results.answers import ModelCall, ToolCall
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
    parts.model_calls, parts.tokens_from = model_calls_in(found), "reply"
    parts.lacks_requests = bool(first_at(found, "previous_response_id"))  # OpenAI's Responses API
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
