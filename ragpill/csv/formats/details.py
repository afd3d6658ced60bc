"""The facts about a tab that the workbook reader leaves out. Each file type finds them in its own way."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

Range = tuple[tuple[int, int], tuple[int, int]]  # the top left and bottom right cells, counted from 0


class Span(NamedTuple):
    """The rectangle from A1 that holds every filled cell."""

    rows: int
    columns: int
    filled: int  # how many of the rectangle's cells are filled

    @property
    def empty(self) -> int:
        return max(0, self.rows * self.columns - self.filled)


class Misread(NamedTuple):
    """A cell for which the workbook reader gives a value that the author never saw."""

    row: int
    column: int
    text: str  # what the cell shows, or empty if that is unknown
    doubt: str  # why the text may be wrong, or empty if it is certain


class TabDetails(Protocol):
    """What each file type must tell about a tab. Rows count from 1, and columns from 0."""

    @property
    def span(self) -> Span: ...

    def shown(self, row: int, column: int, number: str) -> str | None:
        """The text of a number cell, or `None` if its format cannot be reproduced."""

    def misread(self) -> Iterable[Misread]: ...
