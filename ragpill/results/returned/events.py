"""Server-sent events, as the pieces of a stream."""

import json
from collections.abc import Iterator
from typing import Any

import httpx2

from ragpill.common.json_path import first_at
from ragpill.common.plain import shorten
from ragpill.errors import RagpillError
from ragpill.results.documents import is_source_key

_TEXT_EVENTS = ("message", "token", "data", "delta", "chunk", "text", "content", "answer")


def pieces_of(response: httpx2.Response) -> Iterator[Any]:
    is_quoted: bool | None = None  # whether tokens are sent as JSON strings; the first token decides
    is_open = False  # whether a reply in OpenAI's format has begun and not ended
    for event in httpx2.EventSource(response, max_event_size=None):
        name, data = event.event.lower(), _decoded(event.data)
        if name == "error":
            raise RagpillError(f"the stream ended in an error: {shorten(event.data, 300)}")
        if event.data == "[DONE]":
            return
        if isinstance(data, dict) and data:
            if first_at(data, "choices.0.delta") is not None and "finish_reason" in data["choices"][0]:
                is_open = not data["choices"][0]["finish_reason"]
            yield data if name in _TEXT_EVENTS else {"event": name} | data
        elif is_source_key(name):
            yield {name: data}
        elif name in _TEXT_EVENTS:
            is_a_string = isinstance(data, str) and data != event.data
            is_quoted = is_a_string if is_quoted is None else is_quoted
            yield data if is_quoted and is_a_string else event.data
    if is_open:
        raise RagpillError("the stream ended before the model's reply did")


def pieces_in(texts: list[str]) -> Iterator[Any] | None:
    """Parses texts that are raw server-sent events or JSON lines, as a web handler yields them.

    Returns `None` if they are ordinary text.
    """
    whole = "".join(texts)
    if whole.startswith(("data:", "event:", "id:", ": ")) and whole.endswith(("\n\n", "\r\n\r\n")):
        request, headers = httpx2.Request("GET", "/"), {"content-type": "text/event-stream"}
        return pieces_of(httpx2.Response(200, headers=headers, text=whole, request=request))
    if len(texts) > 1 and all(text.startswith("{") and text.endswith("}\n") for text in texts):
        lines = [*map(_decoded, texts)]
        return iter(lines) if all(isinstance(line, dict) for line in lines) else None
    return None


def _decoded(data: str) -> Any:
    """Parses JSON objects, lists and strings. A token such as `30` or `true` stays text."""
    try:
        return json.loads(data) if data.startswith(("{", "[", '"')) else data
    except ValueError:
        return data
