"""Finds tool use in a model's span: the calls in its reply, and the tools' results in its request."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from ragpill.results.records import Span
from ragpill.running.capture.vocabulary import (
    HIDDEN,
    INCOMPLETE,
    decoded,
    decoded_structure,
    dicts_in,
    first_of,
    is_cut,
    whole,
)

_ARGUMENTS = ("arguments", "args", "input", "tool_kwargs", "action")
# These keys are skipped. They hold the tools on offer, a second copy of the reply, or a tool's own data.
_NOT_THE_REPLY = ("tools", "raw", "provider_data", *_ARGUMENTS)
_HOLDS_A_CALL = ("function", "custom", "tool_call", "function_call", "functionCall", "toolUse")
_RUN_BY_THE_APP = re.compile(
    r"(invalid_|custom_)?tool[_-](call|use)|(function|computer|\w*shell|apply_patch)_call"
)
_RUN_BY_THE_PROVIDER = re.compile(r"\w+_tool_use|builtin-tool-call|\w+_call")
_FLAT_CALL = re.compile(
    r"llm\.output_messages\.(\d+\.message\.tool_calls\.\d+)\.tool_call\.(?:function\.)?(\w+)"
)
_RESULT_TYPES = ("function_call_output", "tool_result", "tool_call_response")
_FINISH_REASONS = ("llm.finish_reason", "gen_ai.response.finish_reasons", "anthropic.message.stop_reason")


@dataclass(slots=True)
class Asked:
    """A tool call in a model's reply."""

    name: str
    arguments: dict[str, Any] | None
    call_id: str | None
    is_run_by_provider: bool = False


def asked_in(span: Span) -> list[Asked] | None:
    """The calls in the model's reply, or `None` if the span does not show the reply."""
    calls = _in_outputs(span)
    if calls is None:
        calls = _in_attributes(span)
    return None if not calls and stopped_for_a_tool(span) else calls


def stopped_for_a_tool(span: Span) -> bool:
    reasons = [span.attributes.get(name) for name in _FINISH_REASONS]
    reasons += [
        first_of(part, "finish_reason", "stop_reason", "stopReason")
        for part in dicts_in(whole(span, "outputs"), _NOT_THE_REPLY)
    ]
    return any(re.search("tool|function", str(reason)) for reason in reasons if reason)


def _in_outputs(span: Span) -> list[Asked] | None:
    parts = list(dicts_in(whole(span, "outputs"), _NOT_THE_REPLY))
    if not any(map(_is_reply, parts)):
        return None
    calls = [call for call in map(_call_in, parts) if call]
    return list({call.call_id or place: call for place, call in enumerate(calls)}.values())


def _is_reply(part: dict[str, Any]) -> bool:
    return (
        part.get("role") in ("assistant", "model")
        or part.get("type") in ("ai", "AIMessageChunk")
        or "response" in (part.get("object"), part.get("kind"))
    )


def _call_in(part: dict[str, Any]) -> Asked | None:
    kind = str(first_of(part, "type", "block_type", "part_kind"))
    held = first_of(part, *_HOLDS_A_CALL)
    if isinstance(held, dict):
        call, is_providers = {**part, **held}, False
    elif _RUN_BY_THE_APP.fullmatch(kind):
        call, is_providers = part, bool(part.get("builtin"))
    elif _RUN_BY_THE_PROVIDER.fullmatch(kind):
        call, is_providers = part, True
    else:
        return None
    name = first_of(call, "name", "tool_name") or kind.removesuffix("_call")
    call_id = first_of(call, "call_id", "tool_call_id", "id", "toolUseId")
    return Asked(str(name), _as_dict(first_of(call, *_ARGUMENTS)), call_id and str(call_id), is_providers)


def _as_dict(arguments: Any) -> dict[str, Any] | None:
    found = decoded(arguments)
    return found if isinstance(found, dict) else None


def _in_attributes(span: Span) -> list[Asked] | None:
    """Reads the calls in OpenInference's form, which has an attribute for each field of each message."""
    names = [name for name in span.attributes if name.startswith("llm.output_messages.")]
    if not names or span.attributes.get(INCOMPLETE) or any("function_call" in name for name in names):
        return None
    calls: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for match in filter(None, map(_FLAT_CALL.fullmatch, names)):
        calls[match[1]][match[2]] = span.attributes[match[0]]
    return [Asked(str(c.get("name")), _as_dict(c.get("arguments")), c.get("id")) for c in calls.values()]


def results_in(span: Span) -> dict[str, Any]:
    """The tools' results that the app sent to the model, by the id of the call."""
    results = {}
    for name, call_id in span.attributes.items():
        if name.startswith("llm.input_messages.") and name.endswith(".message.tool_call_id"):
            content = name.removesuffix("tool_call_id") + "content"
            results[str(call_id)] = None if is_cut(span, content) else span.attributes.get(content)
    for part in dicts_in(whole(span, "inputs"), ("tools",)):
        call_id = first_of(part, "tool_call_id", "tool_use_id", "call_id", "id")
        if call_id and (part.get("type") in _RESULT_TYPES or part.get("role") == "tool"):
            results[str(call_id)] = first_of(part, "content", "output", "response", "result")
    return {key: None if result == HIDDEN else decoded_structure(result) for key, result in results.items()}
