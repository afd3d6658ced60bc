"""What an app gives back: the answer, and the evidence behind it."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec

from ragpill.common.plain import shorten, to_plain
from ragpill.errors import RagpillError

_TEXT_FIELDS = ("page_content", "text", "content")


@dataclass(slots=True)
class Source:
    """One retrieved document or passage.

    Attributes:
        text: Its content.
        metadata: What else is known of it, such as `{"source": "returns.md"}`.
    """

    text: str
    metadata: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class ToolCall:
    """One call that the app made to a tool.

    Attributes:
        name: The tool's name.
        arguments: What it was given, usually as a dict. `None` means that this was not recorded.
        result: What it gave back, if that is known.
    """

    name: str
    arguments: Any = field(default_factory=dict)
    result: Any = None


@dataclass(slots=True)
class Answer:
    """An answer with its evidence, for a task to return.

    An empty list says that there were none, and `None` that it is not known.

    Attributes:
        text: The answer, which is what checks read.
        sources: The retrieved documents, best first: strings, `Source`s, or a framework's own documents.
        tool_calls: The calls that the app made, in order: names, `ToolCall`s, or a client's own objects.
        tokens: How many tokens the app used, input and output together.
        cut_off: Whether the model reached its token limit before the answer was complete.
    """

    text: str
    sources: Sequence[Any] | None = None
    tool_calls: Sequence[Any] | None = None
    tokens: int | None = None
    cut_off: bool = False


class Usage(msgspec.Struct, omit_defaults=True, gc=False):
    """What calls to a model consumed. `cost` is in US dollars, where the price is known."""

    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    total_tokens: int = 0
    cost: float | None = None

    def add(self, other: "Usage") -> None:
        self.requests += other.requests
        self.input_tokens += other.input_tokens
        self.output_tokens += other.output_tokens
        self.total_tokens += other.total_tokens
        if other.cost is not None:
            self.cost = (self.cost or 0) + other.cost


class ModelCall(msgspec.Struct, omit_defaults=True, gc=False):
    """One request of the app's to a model. The cached tokens are among the `input_tokens`."""

    input_tokens: int = 0
    output_tokens: int = 0
    model: str | None = None
    provider: str | None = None
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


class Evidence(msgspec.Struct, omit_defaults=True, gc=False):
    """What is known of how an answer came about. `None` means that there is no record."""

    recorded_sources: list[Source] | None = msgspec.field(default=None, name="sources")
    recorded_tool_calls: list[ToolCall] | None = msgspec.field(default=None, name="tool_calls")
    usage: Usage | None = None
    sources_error: str | None = None
    tool_calls_error: str | None = None
    model_calls: list[ModelCall] | None = None  # what `usage` adds up, for pricing

    @property
    def sources(self) -> list[Source] | None:
        """The sources, best first. Raises if the app's record of them is unreadable."""
        if self.sources_error:
            raise RagpillError(self.sources_error)
        return self.recorded_sources

    @property
    def tool_calls(self) -> list[ToolCall] | None:
        """The tool calls, in order. Raises if the app's record of them is unreadable."""
        if self.tool_calls_error:
            raise RagpillError(self.tool_calls_error)
        return self.recorded_tool_calls

    def count(self, calls: list[ModelCall]) -> None:
        """Make `usage` the sum of these calls, if there are any."""
        if calls:
            sent, received = sum(c.input_tokens for c in calls), sum(c.output_tokens for c in calls)
            self.model_calls, self.usage = calls, Usage(len(calls), sent, received, sent + received)

    def fill_from(self, other: "Evidence") -> None:
        """Take from `other` what this has no record of."""
        if self.recorded_sources is None and not self.sources_error:
            self.recorded_sources, self.sources_error = other.recorded_sources, other.sources_error
        if self.recorded_tool_calls is None and not self.tool_calls_error:
            self.recorded_tool_calls, self.tool_calls_error = (
                other.recorded_tool_calls,
                other.tool_calls_error,
            )
        if not self.usage:
            self.usage, self.model_calls = other.usage, other.model_calls


def read_sources(documents: object) -> list[Source]:
    """Documents in the shapes that retrievers return. Raises `RagpillError` for any other shape."""
    return [_read_source(document) for document in _items(documents)]


def read_tool_calls(calls: object) -> list[ToolCall]:
    """Tool calls in the shapes that model clients give. Raises `RagpillError` for any other shape."""
    return [_read_tool_call(call) for call in _items(calls)]


def _items(value: Any) -> Iterable[Any]:
    is_single = isinstance(value, str | Mapping) or hasattr(value, "model_dump")
    return [value] if is_single or not isinstance(value, Iterable) else value


def _field(item: object, *names: str) -> Any:
    for name in names:
        value = item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)
        if value is not None:
            return value
    return None


def _read_source(document: object) -> Source:
    if isinstance(document, str):
        return Source(to_plain(document))
    if isinstance(document, list | tuple) and len(document) == 2 and isinstance(document[1], float):
        return _read_source(document[0])  # with its similarity score
    text = _field(document, *_TEXT_FIELDS)
    if not isinstance(text, str):
        raise RagpillError(
            f"cannot read the source {shorten(repr(document))}: "
            "a source is a string, or has text in 'page_content', 'text' or 'content'"
        )
    nested = _field(document, "metadata")
    metadata = dict(nested) if isinstance(nested, Mapping) else {}
    if isinstance(document, Mapping):
        for key, value in document.items():
            if key not in (*_TEXT_FIELDS, "metadata") and value is not None:
                metadata.setdefault(key, value)
    return Source(to_plain(text), to_plain(metadata))


def _read_tool_call(call: object) -> ToolCall:
    if isinstance(call, str):
        return ToolCall(to_plain(call))
    function = _field(call, "function") or call  # OpenAI nests the name and arguments
    name = _field(function, "name", "tool_name")
    if not isinstance(name, str):
        raise RagpillError(f"cannot read the tool call {shorten(repr(call))}: it has no 'name'")
    arguments = _field(function, "arguments", "args", "input", "parameters")
    if isinstance(arguments, str):
        with suppress(msgspec.DecodeError):
            arguments = msgspec.json.decode(to_plain(arguments))
    return ToolCall(name, {} if arguments is None else to_plain(arguments), to_plain(_field(call, "result")))
