"""Reads xlsx, xls and ods."""

import io
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import Any
from xml.etree import ElementTree

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
)

from ragpill.csv.formats.details import TabDetails
from ragpill.csv.formats.formulas import SAVED_ZERO
from ragpill.csv.formats.grid import Grid, cell_text, trimmed
from ragpill.csv.formats.number_formats import AS_TEXT
from ragpill.csv.formats.ods import OdsTab, ods_tabs
from ragpill.csv.formats.size_limits import check_repeats, check_rows, check_spans, check_unpacked_size
from ragpill.csv.formats.xls import XlsBook
from ragpill.csv.formats.xlsx import XlsxBook
from ragpill.csv.problems import SheetError, refusal

_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_WIDE = 20  # columns
_DAMAGED = (
    CalamineError,
    ElementTree.ParseError,
    EOFError,
    NotImplementedError,  # an unknown kind of compression
    ValueError,
    struct.error,
    zipfile.BadZipFile,
    zlib.error,
)

_Opened = tuple[CalamineWorkbook, Callable[[str], TabDetails]]


def is_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP, _OLE))


def read_workbook(path: str, data: bytes, tab: str | None) -> list[Grid]:
    """Returns a grid for every tab, or only for `tab` if it is given."""
    try:
        workbook, details_of = _open(path, data)
        tabs = {name: details_of(name) for name in _chosen(path, workbook, tab)}
        check_spans(path, {name: details.span for name, details in tabs.items()})
        return [_read_tab(path, workbook, name, details) for name, details in tabs.items()]
    except PasswordError:
        raise refusal(path, "it is protected by a password. Save a copy without one.") from None
    except SheetError:  # a SheetError is a ValueError, so the next clause would catch it
        raise
    except _DAMAGED as error:
        raise refusal(
            path, f"cannot read it as a workbook ({error}). Save or export it as xlsx or CSV."
        ) from None


def _open(path: str, data: bytes) -> _Opened:
    if data.startswith(_OLE):
        return _open_xls(path, data)
    archive = zipfile.ZipFile(io.BytesIO(data))
    check_unpacked_size(path, archive)
    if "content.xml" in archive.namelist():
        return _open_ods(path, data, archive.read("content.xml"))
    return CalamineWorkbook.from_filelike(io.BytesIO(data)), XlsxBook(archive).tab


def _open_xls(path: str, data: bytes) -> _Opened:
    """The workbook reader loads every tab of an xls or ods file as it opens it, so all are measured first."""
    book = XlsBook(data)
    check_spans(path, {f"tab {number}": span for number, span in enumerate(book.spans, 1)})
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    return workbook, lambda name: book.tab(workbook.sheet_names.index(name), name)


def _open_ods(path: str, data: bytes, xml: bytes) -> _Opened:
    tabs = ods_tabs(xml)
    check_repeats(path, tabs, len(xml))
    check_spans(path, {name: tab.span for name, tab in tabs.items()})
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    in_order = list(tabs.values())
    if len(in_order) != len(workbook.sheet_names):
        raise ValueError("its tabs cannot be told apart")
    return workbook, lambda name: in_order[workbook.sheet_names.index(name)]


def _chosen(path: str, workbook: CalamineWorkbook, tab: str | None) -> list[str]:
    names = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    chosen = [name for name in names if tab is None or name.strip().casefold() == tab.strip().casefold()]
    if tab is not None and not chosen:
        raise refusal(path, f"there is no tab {tab!r}. The tabs are: {', '.join(names)}.")
    return chosen


def _read_tab(path: str, workbook: CalamineWorkbook, name: str, details: TabDetails) -> Grid:
    check_rows(path, name, details.span)
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=not isinstance(details, OdsTab))
    grid = Grid(path, name, [])
    _read_values(grid, sheet, details)
    for row, column, text, doubt in details.misread():
        if doubt:
            grid.doubts[row, column] = doubt
        if doubt == SAVED_ZERO:  # the 0 stays, for the columns in which it does no harm
            continue
        if text:  # the workbook reader leaves out the last rows if it takes them to be empty
            grid.rows += [[] for _ in range(row - len(grid.rows))]
        _put(grid, row, column, text)
    for (top, left), (bottom, _) in (
        details.merged() if isinstance(details, OdsTab) else sheet.merged_cell_ranges
    ):
        if top < len(grid.rows) and left < len(grid.rows[top]):
            for row, cells in enumerate(grid.rows[top + 1 : bottom + 1], top + 2):
                if cells:
                    _put(grid, row, left, grid.rows[top][left])
    return grid


def _read_values(grid: Grid, sheet: CalamineSheet, details: TabDetails) -> None:
    if not sheet.start:
        return
    margin = [""] * sheet.start[1]  # the workbook reader leaves out empty columns on the left
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    is_wide = sheet.width > _WIDE
    for row, values in enumerate(rows, 1):
        cells = _without_empty_end(values) if is_wide else values
        if margin:
            cells = margin + cells
        try:
            grid.rows.append(trimmed(cells))
        # A cell is not text; this is rare, so catching it is faster than testing each cell.
        except AttributeError:
            grid.rows.append(trimmed(_as_text(grid, details, row, cells)))


def _as_text(grid: Grid, details: TabDetails, row: int, cells: list[Any]) -> list[str]:
    for column, value in enumerate(cells):
        if type(value) is not str:
            cells[column], doubt = _as_seen(value, details, row, column)
            if doubt:
                grid.doubts[row, column] = doubt
    return cells


def _without_empty_end(values: list[Any]) -> list[Any]:
    """Drops most of a row's empty end, in large steps. One stray cell can make every row very wide."""
    step = len(values) // 2
    while step > 4:
        if values[-step:] == [""] * step:
            del values[-step:]
        step //= 2
    return values


def _put(grid: Grid, row: int, column: int, text: str) -> None:
    if row <= len(grid.rows) and (text or column < len(grid.rows[row - 1])):
        cells = grid.rows[row - 1]
        cells += [""] * (column + 1 - len(cells))
        cells[column] = text
        while cells and not cells[-1]:
            cells.pop()


def _as_seen(value: Any, details: TabDetails, row: int, column: int) -> tuple[str, str | None]:
    """Returns the text that the author sees in a cell, and the reason to doubt that text, if any."""
    if isinstance(value, CellError):
        return value.value, f"the cell holds the error {value.value}. {AS_TEXT}"
    text = cell_text(value)
    if isinstance(value, bool):
        return text, None
    if not isinstance(value, int | float):
        return text, f"the spreadsheet stored a date or time here ({text}). {AS_TEXT}"
    if abs(value) >= 1e15:
        return text, f"the spreadsheet keeps only 15 digits of this number. {AS_TEXT}"
    shown = details.shown(row, column, text)
    if shown is None:
        return text, f"the cell holds the number {text}, but its format shows something else. {AS_TEXT}"
    return shown, None
