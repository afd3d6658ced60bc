"""One tab's cells as text: the form that every file format is read into."""

import datetime
import sys
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from ragpill.common.plain import to_text
from ragpill.csv.problems import place

MAX_FILE_BYTES = 200_000_000
MAX_UNPACKED_BYTES = 1_000_000_000
MAX_ROWS = 1_000_000
MAX_EMPTY_CELLS = 10_000_000
MAX_REPEATED_BYTES = 100_000_000
MAX_CELL_LENGTH = 1_000_000
HEADER_WITHIN_ROWS = 100
TOO_LARGE = f"it is larger than the limit of {MAX_FILE_BYTES // 10**6} MB."
TOO_MANY_ROWS = f"it has more than {MAX_ROWS:,} rows, which is the limit."

PADDING = " \t\r\n\x0b\x0c\u00a0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"


@dataclass
class Grid:
    path: str
    tab: str
    rows: list[list[str]]  # the author sees `rows[0]` as row 1
    # Says why a cell's text may not be what its author sees. The key is the row's number and the column.
    doubts: dict[tuple[int, int], str] = field(default_factory=dict)
    encoding: str | None = None
    separator: str | None = None
    saved_file: bytes = b""

    def place(self, row: int | None = None, column: int | None = None) -> str:
        return place(self.path, self.tab, row, column)

    def is_lost(self, row: int, column: int) -> bool:
        """Whether the cell has content that could not be read, such as a formula with no saved result."""
        cells = self.rows[row - 1] if row <= len(self.rows) else []
        return (row, column) in self.doubts and not any(cells[column : column + 1])


def trimmed(cells: list[str]) -> list[str]:
    """Strips invisible padding from each cell, and drops the empty cells at the end of the row."""
    # Interning saves memory, since most cells repeat.
    cells = [sys.intern(cell.strip(PADDING)) for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def cell_text(value: Any) -> str:
    """The text that a spreadsheet shows for a value, such as a number or a date, by default."""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float):
        return format(Decimal(f"{value:.15g}"), "f")  # spreadsheets keep 15 digits
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return str(value)
    return to_text(value)
