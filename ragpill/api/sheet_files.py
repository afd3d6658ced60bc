"""Writes a new sheet: as a workbook with dropdowns and a help tab, or as CSV."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

from ragpill.common.files import replacing
from ragpill.csv.formats.grid import MAX_CELL_LENGTH, MAX_ROWS
from ragpill.csv.importing.draft import Draft
from ragpill.errors import UsageError
from ragpill.evaluators.registry import Registry
from ragpill.reports.excel import Book
from ragpill.reports.sheet_rows import LONGEST_CELL, fit

_WIDTHS = {"Question": 42, "test_type": 30, "expected": 11, "tags": 14, "check": 36}
_OTHER_WIDTH = 34
_HOW_TO = [
    "One row is one check. Repeat a question to give it several checks. The question * checks every answer.",
    "Under expected, true means that the check should hold, and false that it should not. Empty means true.",
    "A good_answer and a bad_answer are optional. `ragpill check` tries the row on them.",
]
_HELP_WIDTHS = (36, 62, 46, 40)
_SPARE_DROPDOWNS = 5000
_READ_AS_FORMULA = re.compile(r"[=+\-@＝＋－＠](?!\d+(?:[.,]\d+)?$)")


def refuse_unfit_path(path: Path) -> None:
    if path.suffix.lower() not in (".xlsx", ".csv"):
        raise UsageError(f"cannot write a sheet to {path}. Its name must end in .xlsx or .csv.")
    if path.exists():
        raise UsageError(f"{path} exists already. Name another file.")


def fit_cells(draft: Draft, path: Path | None) -> None:
    """Cuts what is too long in the columns that no check reads. Anywhere else, it is refused."""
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
        path.touch(exist_ok=False)  # fails if another process has made the file meanwhile


def _write_csv(path: Path, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # without the mark, Excel misreads UTF-8
        # A space keeps a spreadsheet from running the text as a formula, and ragpill reads it without.
        csv.writer(file).writerows(
            [f" {cell}" if _READ_AS_FORMULA.match(cell) else cell for cell in row] for row in (header, *rows)
        )


def _write_workbook(path: Path, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    book, entries = Book(path), Registry().entries()
    checks, help_tab = book.add_tab("Checks"), book.add_tab("Help")

    for column, name in enumerate(header):
        checks.set_column(column, column, _WIDTHS.get(name, _OTHER_WIDTH), book.text)
    book.write_row(checks, 0, header, [book.heading()] * len(header))
    for number, cells in enumerate(rows, 1):
        book.write_row(checks, number, cells, [book.text] * len(cells))
    checks.freeze_panes(1, 0)
    first, last_row = len(_HOW_TO) + 2, len(rows) + _SPARE_DROPDOWNS
    names = f"=Help!$A${first + 1}:$A${first + len(entries)}"
    # Only a warning, since the team's own evaluators may not be in the list.
    checks.data_validation(1, 1, last_row, 1, {"validate": "list", "source": names, "error_type": "warning"})
    checks.data_validation(1, 2, last_row, 2, {"validate": "list", "source": ["true", "false"]})

    for column, width in enumerate(_HELP_WIDTHS):
        help_tab.set_column(column, column, width)
    for number, sentence in enumerate(_HOW_TO):
        book.write_row(help_tab, number, [sentence], [book.style(text_wrap=False, bottom=0)])
    book.write_row(
        help_tab,
        first - 1,
        ["Name", "Holds when", "Example for check", "Options, in JSON"],
        [book.heading()] * 4,
    )
    for number, entry in enumerate(entries, first):
        cells = [
            entry.name,
            entry.description.replace("`", ""),
            entry.factory.example,
            ", ".join(entry.factory.parameters()),
        ]
        book.write_wrapped_row(help_tab, number, cells, [book.text] * 4, _HELP_WIDTHS)
    book.close()
