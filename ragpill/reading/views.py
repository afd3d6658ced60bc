"""A rewritten text that can say where each of its parts came from."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import NamedTuple

Span = tuple[int, int]
Edit = tuple[int, int, str]  # the start and end of what is replaced, and what replaces it
_Piece = tuple[int, int, int, int]  # a replacement's start and end, and those of what it replaced


class View:
    __slots__ = ("_edits", "_pieces", "parent", "text")

    def __init__(
        self, text: str, parent: "View | None" = None, edits: Callable[[], Iterable[Edit]] = tuple
    ) -> None:
        """`edits` returns the changes from the parent to this text. It is called only to map a position."""
        self.text, self.parent, self._edits = text, parent, edits
        self._pieces: list[_Piece] | None = None

    def edited(self, edits: list[Edit]) -> "View":
        """A view of this text with the edits made. They must be in order, and must not overlap."""
        if not edits:
            return self
        parts: list[str] = []
        done = 0
        for start, end, replacement in edits:
            parts += self.text[done:start], replacement
            done = end
        return View("".join([*parts, self.text[done:]]), self, lambda: edits)

    def replaced(self, pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str]) -> "View":
        changes = ((match, replace(match)) for match in pattern.finditer(self.text))
        return self.edited([(match.start(), match.end(), new) for match, new in changes if new != match[0]])

    def span_in(self, ancestor: "View | None", start: int, end: int) -> Span:
        """Where this part stood in an earlier view, or with `None`, in the text as it was written."""
        view = self
        while view is not ancestor and view.parent is not None:
            start, end = _mapped_span(view._all_pieces(), start, end, 0)
            view = view.parent
        return start, end

    def span_from(self, ancestor: "View", start: int, end: int) -> Span:
        """Where a part of an earlier view stands in this one."""
        if self is ancestor or self.parent is None:
            return start, end
        return _mapped_span(self._all_pieces(), *self.parent.span_from(ancestor, start, end), 2)

    def _all_pieces(self) -> list[_Piece]:
        if self._pieces is None:
            self._pieces, shift = [], 0
            for start, end, replacement in self._edits():
                self._pieces.append((start + shift, start + shift + len(replacement), start, end))
                shift += len(replacement) - (end - start)
        return self._pieces


class Found(NamedTuple):
    view: View
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.view.text[self.start : self.end]

    @property
    def place(self) -> Span:
        """Where the match stands in the text as it was written."""
        return self.view.span_in(None, self.start, self.end)


def _mapped_span(pieces: list[_Piece], start: int, end: int, side: int) -> Span:
    """Maps a span across the edits: from the new text if `side` is 0, and from the old one if it is 2.

    A span that covers a part of an edit grows to cover all of it.
    """
    other = 2 - side
    if at := bisect_right(pieces, start, key=itemgetter(side)):
        piece = pieces[at - 1]
        start = piece[other] if start < piece[side + 1] else start - piece[side + 1] + piece[other + 1]
    if at := bisect_left(pieces, end, key=itemgetter(side)):
        piece = pieces[at - 1]
        end = piece[other + 1] + max(0, end - piece[side + 1])
    return start, max(start, end)
