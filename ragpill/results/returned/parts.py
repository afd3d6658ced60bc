"""The parts of what a task returned."""

from collections.abc import Sized
from dataclasses import dataclass
from typing import Any, Literal, Self

from ragpill.results.answers import ModelCall, TokensFrom, Usage


@dataclass(slots=True)
class Parts:
    """An answer and its evidence. A field is `None` if it was not recorded.

    Sources and tool calls are still in the app's own shapes.
    """

    answer: Any
    sources: Any = None
    tool_calls: Any = None
    model_calls: list[ModelCall] | None = None
    usage: Usage | None = None  # set if the app gave only totals
    tool_calls_from_messages: bool = False  # whether only a list of messages was searched for tool calls
    tokens_from: TokensFrom | None = None
    lacks_requests: bool = False  # whether there were earlier requests, whose tokens are not counted here
    cut_off: bool = False
    reasoning: str | None = None
    sources_error: str | None = None
    first_token_at: float | None = None  # on the monotonic clock
    # What the answer was wrapped in. "object" is a framework's result, to which the app's spans may add.
    wrapper: Literal["Answer", "dict", "object"] | None = "object"

    def with_answer(self, inner: "Parts") -> Self:
        """Replaces the answer with that of `inner`, and fills any other missing field from `inner`."""
        self.answer, self.cut_off = inner.answer, self.cut_off or inner.cut_off
        self.wrapper = self.wrapper or inner.wrapper
        if self.sources is None and not self.sources_error:
            self.sources, self.sources_error = inner.sources, inner.sources_error
        if self.model_calls is None:
            self._take_tokens(inner)
        if self.tool_calls is None:
            self.tool_calls_from_messages |= inner.tool_calls_from_messages
        for name in ("tool_calls", "usage", "reasoning", "first_token_at"):
            if getattr(self, name) is None:
                setattr(self, name, getattr(inner, name))
        return self

    def _take_tokens(self, inner: "Parts") -> None:
        if self.usage and not self.usage.has_no_count:
            # The app gave its own total. Counts that fall short of it would give too low a cost.
            is_whole = inner.counted_tokens >= self.usage.total_tokens
            self.model_calls = inner.model_calls if is_whole else None
            return
        self.model_calls, self.tokens_from = inner.model_calls, inner.tokens_from
        # A tool call that is not in the reply was asked for in an earlier request.
        has_other_calls = _size(self.tool_calls) > _size(inner.tool_calls)
        self.lacks_requests = inner.lacks_requests or (inner.tokens_from == "reply" and has_other_calls)

    @property
    def counted_tokens(self) -> int:
        return sum(call.input_tokens + call.output_tokens for call in self.model_calls or ())


def _size(calls: object) -> int:
    return len(calls) if isinstance(calls, Sized) else int(calls is not None)
