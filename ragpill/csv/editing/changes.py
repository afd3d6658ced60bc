"""Turns edits of a sheet's rows into changes of single cells."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ragpill.csv.formats.grid import Grid, trimmed
from ragpill.csv.header import Tab, header_key
from ragpill.csv.rows import GLOBAL
from ragpill.csv.sheet_options import BlankQuestion
from ragpill.errors import UsageError


class CannotKeep(Exception):
    """The edits cannot go into the file without damaging something else in it. The message says why."""


@dataclass
class RowEdit:
    """A change to one row.

    Attributes:
        tab: The tab's name, which is empty for a text file.
        row: The number that the author sees, or `None` for a new row.
        cells: The new texts, by header. A header that the tab lacks becomes a new column.
        is_deleted: Whether the row is to go.
        after: For a new row, the row that it should follow. In a workbook it goes to the end.
    """

    tab: str
    row: int | None
    cells: dict[str, str] = field(default_factory=dict)
    is_deleted: bool = False
    after: int | None = None


@dataclass
class Changes:
    """What is to change in one tab. Rows count from 1, and columns from 0."""

    grid: Grid
    width: int
    changed: dict[int, dict[int, str]] = field(default_factory=dict)
    deleted: set[int] = field(default_factory=set)
    added: list[tuple[int | None, list[str]]] = field(default_factory=list)

    def row(self, number: int) -> list[str]:
        """The cells of a row after the changes."""
        cells = self.grid.rows[number - 1]
        cells = [*cells, *[""] * (self.width - len(cells))]
        return [self.changed.get(number, {}).get(column, text) for column, text in enumerate(cells)]

    def filled_rows(self) -> list[list[str]]:
        """Every row that is not empty after the changes, with the new rows last."""
        kept = (self.row(n) for n in range(1, len(self.grid.rows) + 1) if n not in self.deleted)
        return [row for cells in (*kept, *(cells for _, cells in self.added)) if (row := trimmed(cells))]


def changes_to(tab: Tab, edits: Sequence[RowEdit], blank_question: BlankQuestion) -> Changes:
    table, grid = tab.table, tab.grid
    header_row = next(number for number, cells in enumerate(grid.rows, 1) if cells is table.header)
    # A new column goes to the right of all cells, including those that have no header.
    changes = Changes(grid, max(map(len, grid.rows[header_row - 1 :])))
    columns = {header_key(text): at for at, text in enumerate(table.header) if text} | {
        header_key(name): at for name, at in table.columns.items()
    }
    columns |= {text: at for at, text in enumerate(table.header) if text}

    def column_of(header: str) -> int:
        if header not in columns and header_key(header) not in columns:
            changes.changed.setdefault(header_row, {})[changes.width] = header
            columns[header] = changes.width
            changes.width += 1
        return columns[header if header in columns else header_key(header)]

    for edit in edits:
        known = {
            h: text for h, text in edit.cells.items() if text or h in columns or header_key(h) in columns
        }
        cells = {column_of(header): text for header, text in known.items()}
        if edit.row is None:
            changes.added.append((edit.after, [cells.get(at, "") for at in range(changes.width)]))
        elif edit.row not in table.rows:
            raise UsageError(f"{grid.place(edit.row)} is no row of checks.")
        elif edit.is_deleted:
            changes.deleted.add(edit.row)
        else:
            before = changes.row(edit.row)
            changes.changed.setdefault(edit.row, {}).update(
                {at: t for at, t in cells.items() if t != before[at]}
            )
    if blank_question == "above":
        _keep_the_questions_below(tab, changes)
    return changes


def _keep_the_questions_below(tab: Tab, changes: Changes) -> None:
    """Writes out the question in a row that inherits it from a row that is deleted or moved away.

    Otherwise that row would take the question of whichever row ends up above it.
    """
    columns = [tab.table.columns["question"], *tab.inputs.values()]
    disturbed = {*changes.deleted, *(after for after, _ in changes.added)}
    # A question that is only reworded stays the question of the rows below it.
    disturbed |= {
        number for number, cells in changes.changed.items() if cells.get(columns[0]) in ("", GLOBAL)
    }
    asked: dict[int, str] = {}
    needs_it = False
    for number, given in tab.table.rows.items():
        own = {at: "".join(given[at : at + 1]) for at in columns}
        if number not in disturbed:
            own |= {at: text for at, text in changes.changed.get(number, {}).items() if at in own}
        if own[columns[0]]:
            asked, needs_it = own, False
        elif needs_it and number not in changes.deleted:
            inherited = asked if not any(own.values()) else {columns[0]: asked.get(columns[0], "")}
            changes.changed[number], needs_it = inherited | changes.changed.get(number, {}), False
        needs_it = needs_it or number in disturbed
