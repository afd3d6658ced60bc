"""What an app gives back: the answer, and the evidence behind it."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from ragpill.common.json_path import first_at
from ragpill.common.plain import shorten, to_plain
from ragpill.errors import RagpillError

# Where token counts were read, if that place may not show every request: in one reply, or in chat messages.
TokensFrom = Literal["reply", "messages"]

TEXT_FIELDS = (
    "page_content",
    "text",
    "content",
    "long_text",
    "chunk",
    "passage",
    "snippet",
    "pageContent",
    "metadata.text",
    "payload.text",
    "payload.page_content",
)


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
        text: The answer, which is what checks read. It may be a stream, or a client's own reply.
        sources: The retrieved documents, best first: strings, `Source`s, or a framework's own documents.
        tool_calls: The calls that the app made, in order: names, `ToolCall`s, or a client's own objects.
        tokens: How many tokens the app used, input and output together.
        cut_off: Whether the model reached its token limit before the answer was complete.
        input_tokens: How many of the tokens were sent to the model.
        output_tokens: How many of them the model wrote.
        model: The model's name. With the two counts above, it gives the cost.
        cost: What the answer cost in US dollars, if the app knows that itself.
    """

    text: Any
    sources: Sequence[Any] | None = None
    tool_calls: Sequence[Any] | None = None
    tokens: int | None = None
    cut_off: bool = False
    input_tokens: int | None = None
    output_tokens: int | None = None
    model: str | None = None
    cost: float | None = None


class Usage(msgspec.Struct, omit_defaults=True, gc=False):
    """What calls to a model consumed. `cost` is in US dollars, where the price is known."""

    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    total_tokens: int = 0
    cost: float | None = None
    input_cost: float | None = None  # known where the cost was worked out from the requests' tokens
    has_no_count: bool = False  # only the cost is known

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
    tool_calls_from_messages: bool = False  # whether only the returned messages were searched for tool calls
    tokens_from: TokensFrom | None = None
    least_tokens: int | None = None  # set in place of `usage` if some requests are known to be uncounted
    uncounted_requests: int = 0  # how many requests the spans show, if they lack the tokens of some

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

    def keep_tokens_as_lower_bound(self) -> None:
        """Make the tokens and their price unknown, since some requests are missing from them."""
        if self.usage and not self.usage.has_no_count:
            cost = self.usage.cost  # the app's own figure, if it gave one
            self.least_tokens, self.model_calls = self.usage.total_tokens, None
            self.usage = None if cost is None else Usage(cost=cost, has_no_count=True)

    def fill_from(self, other: "Evidence") -> None:
        """Take from `other` what this has no record of, or what returned replies showed only in part."""
        if self.tokens_from:
            self._correct_tokens_by(other)
        elif not self.usage:
            self.usage, self.model_calls = other.usage, other.model_calls
            self.tokens_from, self.least_tokens = other.tokens_from, other.least_tokens
        if self.recorded_sources is None and not self.sources_error:
            self.recorded_sources, self.sources_error = other.recorded_sources, other.sources_error
        if self.tool_calls_from_messages and other.recorded_tool_calls is not None:
            self._add_tool_calls_from(other)
            self.tool_calls_from_messages = other.tool_calls_from_messages
        if self.recorded_tool_calls is None and not self.tool_calls_error:
            self.tool_calls_from_messages |= other.tool_calls_from_messages
            self.recorded_tool_calls, self.tool_calls_error = (
                other.recorded_tool_calls,
                other.tool_calls_error,
            )

    def complete_from(self, other: "Evidence") -> None:
        """For a framework's result, which may show only the last step: take what more `other` has seen."""
        if self.usage and other.usage and other.usage.total_tokens > self.usage.total_tokens:
            self.usage, self.tokens_from = None, None
        self.fill_from(other)
        self._add_tool_calls_from(other)

    def _correct_tokens_by(self, other: "Evidence") -> None:
        ours = self.usage or Usage()
        counted = self.least_tokens or ours.total_tokens
        if other.usage and other.usage.total_tokens >= counted:
            if other.usage.total_tokens > ours.total_tokens:
                cost = other.usage.cost if ours.cost is None else ours.cost
                self.usage, self.model_calls = replace(other.usage, cost=cost), other.model_calls
            self.tokens_from, self.least_tokens = other.tokens_from, None
        elif self._lacks_a_request_of(other):
            self.keep_tokens_as_lower_bound()

    def _lacks_a_request_of(self, other: "Evidence") -> bool:
        # Tracers differ in how they count input tokens, so requests are told apart by their output tokens.
        ours = [call.output_tokens for call in self.model_calls or ()]
        if other.model_calls:
            return any(call.output_tokens not in ours for call in other.model_calls)
        if other.uncounted_requests:
            return other.uncounted_requests > len(ours)
        # A tool call that is not in the reply was asked for in an earlier request.
        other_calls = _calls_beyond(other.recorded_tool_calls or [], self.recorded_tool_calls or [])
        return self.tokens_from == "reply" and bool(other_calls)

    def _add_tool_calls_from(self, other: "Evidence") -> None:
        ours, theirs = self.recorded_tool_calls, other.recorded_tool_calls
        if ours is not None and theirs and _calls_beyond(theirs, ours):
            self.recorded_tool_calls = [*theirs, *_calls_beyond(ours, theirs)]


def _calls_beyond(calls: list[ToolCall], known: list[ToolCall]) -> list[ToolCall]:
    """The calls that are left when each known one has taken away one of its name."""
    unmatched = Counter(call.name for call in known)
    beyond = []
    for call in calls:
        unmatched[call.name] -= 1
        if unmatched[call.name] < 0:
            beyond.append(call)
    return beyond


def read_sources(documents: object) -> list[Source]:
    """Documents in the shapes that retrievers return. Raises `RagpillError` for any other shape."""
    return [_read_source(document) for document in _items(documents)]


def read_tool_calls(calls: object) -> list[ToolCall]:
    """Tool calls in the shapes that model clients give. Raises `RagpillError` for any other shape."""
    return [_read_tool_call(call) for call in _items(calls)]


def _items(value: Any) -> Iterable[Any]:
    if hasattr(value, "columns") and hasattr(value, "to_dict"):  # a DataFrame of pandas or polars
        rows = value.to_dicts() if hasattr(type(value), "to_dicts") else value.to_dict("records")
        return [{name: cell for name, cell in row.items() if not _is_nan(cell)} for row in rows]
    is_single = isinstance(value, str | Mapping) or hasattr(value, "model_dump")
    return [value] if is_single or not isinstance(value, Iterable) else value


def _is_nan(cell: object) -> bool:
    return isinstance(cell, float) and math.isnan(cell)


def _read_source(document: Any) -> Source:
    if isinstance(document, str):
        return Source(to_plain(document))
    if isinstance(document, list | tuple) and len(document) == 2:  # with its similarity score
        others = [part for part in document if not isinstance(part, Real)]
        if len(others) == 1:
            return _read_source(others[0])
    if (node := first_at(document, "node")) is not None:  # LlamaIndex keeps the score around the document
        return _read_source(node)
    text_field = next((name for name in TEXT_FIELDS if isinstance(first_at(document, name), str)), None)
    if text_field is None:
        raise RagpillError(
            f"cannot read the source {shorten(repr(document))}: "
            "a source is a string, or has text in 'page_content', 'text' or 'content'"
        )
    nested = first_at(document, "metadata", "meta", "payload")
    metadata = dict(nested) if isinstance(nested, Mapping) else {}
    if isinstance(document, Mapping):
        for key, value in document.items():
            if key not in (*TEXT_FIELDS[:3], text_field, "metadata") and value is not None:
                metadata.setdefault(key, value)
    return Source(to_plain(first_at(document, text_field)), to_plain(metadata))


def _read_tool_call(call: Any) -> ToolCall:
    if isinstance(call, str):
        return ToolCall(to_plain(call), None)
    if isinstance(call, ToolCall) and call.arguments is None:
        return ToolCall(to_plain(call.name), None, to_plain(call.result))
    function = first_at(call, "function", "custom") or call  # OpenAI nests the name and arguments
    name = first_at(function, "name", "tool_name")
    if not isinstance(name, str):
        raise RagpillError(f"cannot read the tool call {shorten(repr(call))}: it has no 'name'")
    arguments = first_at(function, "arguments", "args", "input", "parameters", "tool_kwargs")
    if isinstance(arguments, str):
        with suppress(msgspec.DecodeError):
            arguments = msgspec.json.decode(to_plain(arguments) or "{}")
    return ToolCall(
        name, {} if arguments is None else to_plain(arguments), to_plain(first_at(call, "result"))
    )
