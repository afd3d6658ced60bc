"""What the workbook reader does not tell about a tab. Each file type has its own source for it."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

Range = tuple[tuple[int, int], tuple[int, int]]  # its corners, counting from 0


class Span(NamedTuple):
    """The rectangle from A1 that holds every filled cell."""

    rows: int
    columns: int
    filled: int  # how many of its cells

    @property
    def empty(self) -> int:
        return max(0, self.rows * self.columns - self.filled)


class Misread(NamedTuple):
    """A cell for which the workbook reader gives a value that the author never saw."""

    row: int
    column: int
    text: str  # what it shows; empty if that is unknown
    doubt: str  # empty if the text is certain


class TabDetails(Protocol):
    """Rows count from 1, and columns from 0."""

    @property
    def span(self) -> Span: ...

    def shown(self, row: int, column: int, number: str) -> str | None:
        """The text of a number cell, or `None` if its format cannot be reproduced."""

    def misread(self) -> Iterable[Misread]: ...
