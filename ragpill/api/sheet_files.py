"""Writes a new sheet: as a workbook with dropdowns and a help tab, or as CSV."""

import csv
from collections.abc import Sequence
from pathlib import Path

from ragpill.common.files import replacing
from ragpill.csv.formats.grid import MAX_CELL_LENGTH, MAX_ROWS
from ragpill.csv.importing.draft import Draft
from ragpill.csv.results_layout import READ_AS_FORMULA
from ragpill.errors import UsageError
from ragpill.reports.excel import Book
from ragpill.reports.help_tab import add_dropdowns, write_help
from ragpill.reports.sheet_rows import LONGEST_CELL, fit

_WIDTHS = {"Question": 42, "test_type": 30, "expected": 11, "tags": 14, "check": 36}
_OTHER_WIDTH = 34


def refuse_unfit_path(path: Path) -> None:
    if path.suffix.lower() not in (".xlsx", ".csv"):
        raise UsageError(f"cannot write a sheet to {path}. Its name must end in .xlsx or .csv.")
    if path.exists():
        raise UsageError(f"{path} exists already. Name another file.")


def fit_cells(draft: Draft, path: Path | None) -> None:
    """Shortens cells that are too long, in columns that no check reads. Raises `UsageError` for any other."""
    if len(draft.rows) >= MAX_ROWS:
        raise UsageError(f"the sheet would have more than {MAX_ROWS:,} rows, which is the limit.")
    is_a_workbook, cut = path is not None and path.suffix.lower() == ".xlsx", 0
    for row in draft.rows:
        for at, cell in enumerate(row):
            if len(cell) <= LONGEST_CELL // 2:
                continue
            fitted = fit(cell) if is_a_workbook else cell[:MAX_CELL_LENGTH]
            if fitted != cell and draft.header[at] not in draft.kept:
                advice = " Write a .csv file instead." if len(cell) <= MAX_CELL_LENGTH else ""
                raise UsageError(
                    f"{draft.header[at]} has {len(cell):,} characters for the question {row[0][:40]!r}, "
                    f"which is more than a cell can hold.{advice}"
                )
            row[at], cut = fitted, cut + (fitted != cell)
    if cut:
        draft.warnings.append(f"Cells of the other columns that were too long, and are cut: {cut:,}.")


def write_sheet(path: Path, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    refuse_unfit_path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        (_write_csv if path.suffix.lower() == ".csv" else _write_workbook)(draft, header, rows)
        path.touch(exist_ok=False)  # This fails if another process has made the file meanwhile.


def _write_csv(path: Path, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    # Without a byte order mark, Excel misreads UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        # A leading space keeps a spreadsheet from running the text as a formula. ragpill trims it on reading.
        csv.writer(file).writerows(
            [f" {cell}" if READ_AS_FORMULA.match(cell) else cell for cell in row] for row in (header, *rows)
        )


def _write_workbook(path: Path, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    book = Book(path)
    checks = book.add_tab("Checks")
    for column, name in enumerate(header):
        checks.set_column(column, column, _WIDTHS.get(name, _OTHER_WIDTH), book.text)
    book.write_row(checks, 0, header, [book.heading()] * len(header))
    for number, cells in enumerate(rows, 1):
        book.write_row(checks, number, cells, [book.text] * len(cells))
    checks.freeze_panes(1, 0)
    add_dropdowns(checks, {"test_type": 1, "expected": 2}, write_help(book), len(rows))
    book.close()
