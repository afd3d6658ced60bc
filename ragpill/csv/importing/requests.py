"""Finds the question in what an app was given: text, arguments, or chat messages."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ragpill.common.json_path import first_at
from ragpill.common.plain import to_text
from ragpill.common.secret_names import is_secret
from ragpill.csv.header import input_name
from ragpill.results.returned.messages import role_of, text_of

_QUESTION_KEYS = (
    *("question", "query", "user_input", "user_query", "user_message", "query_str", "str_or_query_bundle"),
    *("user_msg", "user_prompt", "messages", "message", "input", "inputs", "prompt", "request", "q", "text"),
)
_HISTORY_KEYS = ("history", "chat_history", "message_history", "previous_response_id")
# These say who asked, or how the answer is delivered, and are no part of the question.
_PLUMBING = (
    *("self", "config", "callbacks", "stream", "attempt", "case_id", "conversation", "conversation_id"),
    *("session", "session_id", "thread_id", "request_id", "trace_id", "user_id", "timestamp"),
)


@dataclass
class Request:
    question: str
    inputs: dict[str, str] = field(default_factory=dict)
    earlier_turns: int = 0  # the least number of earlier turns, judging by the request alone


def request_in(given: Any) -> Request | None:
    """Finds the question and the other inputs in `given`. Returns `None` if no question can be found."""
    if isinstance(given, str):
        return Request(given) if given.strip() else None
    if isinstance(given, list):
        return _in_messages(given) if any(map(_role, given)) or len(given) != 1 else request_in(given[0])
    if not isinstance(given, Mapping):
        return None
    if _role(given):
        return _in_messages([given])
    named = {
        name: value
        for name, value in given.items()
        if name not in _PLUMBING and value not in (None, "", [], {})
    }
    histories = [named.pop(name) for name in _HISTORY_KEYS if name in named]
    key = next(
        (key for key in _QUESTION_KEYS if key in named), next(iter(named)) if len(named) == 1 else None
    )
    if key is None or (request := request_in(named.pop(key))) is None:
        return None
    request.earlier_turns = max(request.earlier_turns, int(any(histories)))
    if "model" in named and key in ("messages", "input", "prompt"):  # the rest are a model's settings
        return request
    if "messages" in named and (chat := request_in(named["messages"])):
        del named["messages"]
        request.earlier_turns = max(
            request.earlier_turns, chat.earlier_turns + (chat.question != request.question)
        )
    for name, value in named.items():
        if not is_secret(name, text := to_text(value)):
            request.inputs[input_name(name) or name] = text
    return request


def _role(message: Any) -> str | None:
    return role_of(_as_message(message))


def _as_message(message: Any) -> Any:
    """LangChain also accepts a message as a pair of role and text. This turns such a pair into a dict."""
    is_a_pair = isinstance(message, list) and len(message) == 2 and isinstance(message[0], str)
    return {"role": message[0], "content": message[1]} if is_a_pair else message


def _in_messages(given: list[Any]) -> Request | None:
    """Takes the last message as the question. It must be the user's, and be text that a cell can hold."""
    messages = [_as_message(message) for message in given if _role(message) != "system"]
    if not messages or role_of(messages[-1]) != "user":
        return None
    content = first_at(messages[-1], "content", "blocks")
    parts = content if isinstance(content, list) else [content]
    texts = [part if isinstance(part, str) else first_at(part, "text") for part in parts]
    if not all(isinstance(text, str) for text in texts) or not "".join(texts).strip():
        return None
    return Request(
        "\n".join(texts), earlier_turns=sum(role_of(message) == "user" for message in messages) - 1
    )


def turns_before(question: str, returned: Any) -> int:
    """Counts the user's turns before `question` in the messages that the app returned.

    A graph with a memory is given only the new message, but returns the earlier ones too.
    """
    messages = first_at(returned, "messages")
    asked = [
        text_of(first_at(message, "content"))
        for message in (messages if isinstance(messages, list) else ())
        if role_of(message) == "user"
    ]
    return max((at for at, text in enumerate(asked) if text == question), default=0)
