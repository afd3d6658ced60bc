"""The parts of what a task returned."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from ragpill.results.answers import ModelCall, Usage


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
        if self.tool_calls is None:
            self.tool_calls_from_messages |= inner.tool_calls_from_messages
        for name in ("tool_calls", "model_calls", "usage", "reasoning", "first_token_at"):
            if getattr(self, name) is None:
                setattr(self, name, getattr(inner, name))
        return self
