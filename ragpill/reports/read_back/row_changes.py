"""Finds the rows that an expert edited, added or deleted in a results file."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Literal

from ragpill.common.plain import digest, shorten
from ragpill.csv.editing.row_pairs import (
    Cells,
    differences,
    named_rows,
    paired_rows,
    telling_headers,
)
from ragpill.csv.problems import Problem, SheetError, place
from ragpill.csv.results_layout import OUTCOME, authors_headers, lists_answers, repeats_rows
from ragpill.reports.read_back.lines import Line, ResultsFile, ResultsTab
from ragpill.results.run_results import RunResults

RowId = tuple[int, int]  # The index of the run's table, and the row's number in it.


@dataclass
class RowChange:
    """One row that differs from the sheet as it was run.

    Attributes:
        kind: `edited`, `added` or `deleted`.
        place: Where it is in the results file or, if it was deleted, where it was in the sheet.
        before: The row as it was run, by header. It is empty for an added row.
        cells: What the expert typed, by header. An emptied cell is an empty text.
    """

    kind: Literal["edited", "added", "deleted"]
    place: str
    before: Cells
    cells: Cells
    table: int = field(repr=False)
    row: int | None = field(repr=False)  # For an added row, this is the number of the row above it.

    def mark(self, header: str = "", text: str = "") -> str:
        """A digest by which the change is remembered once it is taken in.

        An edited row has one for each cell.
        """
        if self.kind == "edited":
            return digest(self.table, self.row, header, text)
        return digest(self.table, self.cells if self.kind == "added" else self.row)

    @property
    def marks(self) -> set[str]:
        return {self.mark(*cell) for cell in self.cells.items()} or {self.mark()}

    @property
    def listed_mark(self) -> str | None:
        """The mark that says that a deletion was shown to the user, or `None` for other changes.

        A deletion holds no typing that could be lost, so after it was listed the file may be overwritten.
        """
        return digest("listed", self.mark()) if self.kind == "deleted" else None

    def __str__(self) -> str:
        if self.kind != "edited":
            whole = " | ".join(shorten(cell, 60) for cell in (self.cells or self.before).values())
            return f"{self.kind:<8} {self.place}  {shorten(whole, 200)}"
        cells = (
            f"{name}: {quoted(self.before.get(name))} -> {quoted(new)}" for name, new in self.cells.items()
        )
        return f"edited   {self.place}  {'; '.join(cells)}"


def quoted(cell: str | None) -> str:
    return repr(shorten(cell, 200)) if cell else "empty"


class RowChanges:
    """Works out which row of the run each line stands for. A tab that is missing counts as unchanged."""

    def __init__(self, run: RunResults, file: ResultsFile) -> None:
        self._run = run
        self._typed = {
            (index, number): cells
            for index, table in enumerate(run.tables)
            for number, cells in named_rows(table).items()
        }
        self._rows_by_check: dict[tuple[str, str], list[RowId]] = {
            (case_id, check.check_id): list(check.member_rows or [(check.table, check.row)])
            for case in run.planned.values()
            for check in case.checks
            if check.row is not None
            for case_id in (case.case_id, *[""] * check.is_global)
        }
        self._problems: list[Problem] = []
        self.changes: list[RowChange] = []
        self.row_of: dict[Line, RowId] = {}
        self.added_lines: set[Line] = set()
        self.reformatted: dict[object, Problem] = {}
        shown = {tab: tables for tab in file.tabs if (tables := self._tables_of(tab))}
        for tab, tables in shown.items():
            self._compare(tab, tables)
        tables_shown, kept = {t for tables in shown.values() for t in tables}, set(self.row_of.values())
        self.changes += (
            self._deleted(row) for row in self._typed if row[0] in tables_shown and row not in kept
        )
        if self._problems:
            raise SheetError(self._problems)
        self.known_lines = [line for line in file.lines if line not in self.added_lines]

    def _rows_in_key(self, line: Line) -> list[RowId]:
        return self._rows_by_check.get((line.key.case_id, line.key.check_id), []) if line.key else []

    def _tables_of(self, tab: ResultsTab) -> list[int]:
        if lists_answers(tab.header):
            return []
        if repeats_rows(tab.header):
            return list(range(len(self._run.tables)))
        in_keys = Counter(table for line in tab.lines for table, _ in self._rows_in_key(line))
        by_name = [at for at, table in enumerate(self._run.tables) if table.tab[:31] == tab.grid.tab != ""]
        return [in_keys.most_common(1)[0][0]] if in_keys else by_name[:1]

    def _compare(self, tab: ResultsTab, tables: list[int]) -> None:
        columns = set(authors_headers(tab.header))
        written = {
            row: {name: text for name in cells.keys() & columns if (text := tab.as_written(cells[name]))}
            for row, cells in self._typed.items()
            if row[0] in tables
        }
        now = {line: {name: tab.comparable(cell) for name, cell in line.own.items()} for line in tab.lines}
        # A row that was emptied counts as deleted.
        now = {line: cells for line, cells in now.items() if cells}
        self._pair_by_key(tab, written, now)
        for table in tables:
            kept = set(self.row_of.values())
            rows = {row: cells for row, cells in written.items() if row[0] == table and row not in kept}
            lines = {line: now[line] for line in now if OUTCOME in line.added and line not in self.row_of}
            pairs = paired_rows(rows, lines, telling_headers(self._run.tables[table]))
            self.row_of |= {
                line: row for row, line in pairs.items() if not line.key or rows[row] == now[line]
            }
        edits: dict[RowId, RowChange] = {}
        above: tuple[int, int | None] = (tables[0], None)
        for line, cells in now.items():
            if (row := self.row_of.get(line)) is None:
                self.added_lines.add(line)
                self.changes.append(RowChange("added", line.place(), {}, self._read(line, [*cells]), *above))
                continue
            above = row
            if changed := self._read(line, self._edited_headers(line, cells, written[row])):
                if row not in edits:
                    edits[row] = RowChange("edited", line.place(), self._typed[row], {}, *row)
                    self.changes.append(edits[row])
                self._add_cells(edits[row], line, changed)

    def _pair_by_key(self, tab: ResultsTab, written: dict[RowId, Cells], now: dict[Line, Cells]) -> None:
        """Pairs lines with rows by their hidden key.

        A copied line has the same key as its original, so the row goes to the line that is most like it.
        """
        candidates: defaultdict[int, list[tuple[Line, RowId]]] = defaultdict(list)
        for line, cells in now.items():
            for row in filter(written.__contains__, self._rows_in_key(line)):
                distance = 0 if cells == written[row] else len(differences(cells, written[row]))
                candidates[distance].append((line, row))
        repeats, taken = repeats_rows(tab.header), set()
        for distance in sorted(candidates):
            for line, row in candidates[distance]:
                slot = (row, line.key if repeats else None)
                if line not in self.row_of and slot not in taken:
                    self.row_of[line] = row
                    taken.add(slot)

    def _edited_headers(self, line: Line, now: Cells, written: Cells) -> list[str]:
        edited = []
        for name in differences(now, written):
            if line.tab.may_have_reformatted(before := written.get(name, ""), after := now.get(name, "")):
                message = (
                    f"{quoted(before)} became {quoted(after)}, which a spreadsheet program may have done. "
                    "If it was meant, change it in the sheet."
                )
                doubt = Problem(line.place(name, is_own=True), message)
                self.reformatted.setdefault((self.row_of[line], name), doubt)
            else:
                edited.append(name)
        return edited

    def _read(self, line: Line, headers: list[str]) -> Cells:
        doubts = line.tab.grid.doubts
        for name in headers if doubts else ():
            column = line.column(name, is_own=True)
            if column is not None and (doubt := doubts.get((line.number, column))):
                self._problems.append(Problem(line.place(name, is_own=True), doubt))
        return {name: line.own.get(name, "") for name in headers}

    def _add_cells(self, edit: RowChange, line: Line, cells: Cells) -> None:
        for name, text in cells.items():
            if edit.cells.setdefault(name, text) != text:
                message = f"this contradicts {edit.place}, which shows the same row of the sheet."
                self._problems.append(Problem(line.place(name, is_own=True), message))

    def _deleted(self, row: RowId) -> RowChange:
        table = self._run.tables[row[0]]
        return RowChange("deleted", place(table.path, table.tab, row[1]), self._typed[row], {}, *row)
