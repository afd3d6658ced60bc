"""Whether a reply holds an answer at all."""

import re
from typing import Any

from ragpill.common.json_path import value_at
from ragpill.results.records import Reply

_BLANK = re.compile(r"(?:[\s\x00\u00ad\u200b-\u200f\u2060\ufeff]|&nbsp;|</?(?:p|br|div|span) ?/?>)*+")
# An object that has no data or text of its own is stored as only its name, such as `<app.Result object>`.
_ONLY_A_NAME = re.compile(r"<[^\n]*>")
_NESTED_ONLY_A_NAME = re.compile(r"<(?:[\w.<>]+ object|\w+ object [\w.<>]+)>")
_PARTS_OF_A_MESSAGE = ("content", "tool_calls", "function_call", "refusal", "audio", "parsed")


def is_opaque(reply: Reply) -> bool:
    """Whether the answer was an object of which only the name could be stored."""
    return bool(reply.output_type and isinstance(reply.output, str) and _ONLY_A_NAME.fullmatch(reply.output))


def why_no_answer(reply: Reply) -> str | None:
    if reply.output is None:
        return "the app gave no answer: it returned None"
    if isinstance(answer := reply.answer, str) and _BLANK.fullmatch(answer):
        return f"the app gave no answer: {'it only reasoned' if reply.reasoning else 'its text is empty'}"
    if isinstance(answer, dict) and _is_an_empty_message(answer):
        return "the app gave no answer: it returned a chat message with nothing in it"
    if reply.output_type == "float" and answer == "nan":
        return "the app gave no answer: it returned NaN"
    if is_opaque(reply):
        return f"the app gave no answer: it returned {reply.output[:100]}, which has no text. Return the text"
    return None


def _is_an_empty_message(data: dict[str, Any]) -> bool:
    """Whether this is a chat message that says nothing. Its role, id and finish reason do not count."""
    message = value_at(data, "choices.0.message") if "choices" in data else data
    if not isinstance(message, dict) or "content" not in message:
        return False
    is_a_reply = message is not data or message.get("role") == "assistant" or message.get("type") == "ai"
    return is_a_reply and _holds_nothing([message.get(part) for part in _PARTS_OF_A_MESSAGE])


def is_hollow(output: Any) -> bool:
    """Whether this is structured data with nothing in it, such as `[]` or `{"text": ""}`."""
    return isinstance(output, dict | list) and _holds_nothing(output)


def _holds_nothing(data: Any) -> bool:
    if isinstance(data, dict | list):
        return all(map(_holds_nothing, data.values() if isinstance(data, dict) else data))
    if isinstance(data, str):
        return bool(_BLANK.fullmatch(data) or _NESTED_ONLY_A_NAME.fullmatch(data))
    return data is None
