"""Server-sent events, as the pieces of a stream."""

import json
from collections.abc import Iterator
from typing import Any

import httpx2

from ragpill.common.plain import shorten
from ragpill.errors import RagpillError
from ragpill.results.documents import is_source_key

_WITH_TEXT = ("message", "token", "data", "delta", "chunk", "text", "content", "answer")


def pieces_of(response: httpx2.Response) -> Iterator[Any]:
    for event in httpx2.EventSource(response, max_event_size=None):
        name, data = event.event.lower(), _decoded(event.data)
        if name == "error":
            raise RagpillError(f"the stream ended in an error: {shorten(event.data, 300)}")
        if data == "[DONE]":
            return
        if isinstance(data, dict):
            yield data if name in _WITH_TEXT else {"event": name} | data
        elif is_source_key(name):
            yield {name: data}
        elif name in _WITH_TEXT:
            yield data if isinstance(data, str) else event.data


def _decoded(data: str) -> Any:
    """A bare token such as `30` or `true` is text, though it reads as JSON."""
    try:
        return json.loads(data) if data.startswith(("{", "[", '"')) else data
    except ValueError:
        return data
