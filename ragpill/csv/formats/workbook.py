"""Reads xlsx, xls and ods."""

import io
import re
import zipfile
import zlib
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
)

from ragpill.csv.formats.grid import MAX_CELLS, MAX_ROWS, MAX_UNPACKED_BYTES, Grid, cell_text, trimmed
from ragpill.csv.formats.number_formats import AS_TEXT, Formats
from ragpill.csv.problems import place, refusal

_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_FILLED_FAR_COLUMN = re.compile(rb' r="([A-Z]{2,3})\d+"[^>/]*>')
_ROW_WITH_A_VALUE = re.compile(rb'<(?:\w+:)?row r="(\d{5,})"[^>]*>(?:<[^>]*/>)*<(?:\w+:)?c ')
_FORMULA_WITHOUT_VALUE = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)


def is_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP, _OLE))


def read_workbook(path: str, data: bytes, tab: str | None) -> list[Grid]:
    """Every tab, or the one named."""
    try:
        has_bare_formulas = data.startswith(_ZIP) and _inspect_archive(path, data)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if tab is not None:
            chosen = [name for name in names if name.strip().casefold() == tab.strip().casefold()]
            if not chosen:
                raise refusal(path, f"there is no tab {tab!r}. The tabs are: {', '.join(names)}.")
            names = chosen
        formats = Formats(data)
        grids = [
            _read_tab(path, workbook.get_sheet_by_name(name, load_merged_cells=not formats.ods), formats)
            for name in names
        ]
        if has_bare_formulas:
            for grid in grids:
                for cell in formats.formulas_without_value(grid.tab):
                    grid.doubts[cell] = (
                        "this formula has no saved result. "
                        "Open the file in a spreadsheet program and save it."
                    )
        return grids
    except PasswordError:
        raise refusal(path, "it is protected by a password. Save a copy without one.") from None
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise refusal(
            path, f"cannot read it as a workbook ({error}). Save or export it as xlsx or CSV."
        ) from None


def _inspect_archive(path: str, data: bytes) -> bool:
    """Refuses what would not fit in memory, and tells whether some formula lacks its result."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise refusal(
                path, f"unpacked, it is larger than the limit of {MAX_UNPACKED_BYTES // 10**6:,} MB."
            )
        has_bare_formulas = False
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                xml = archive.read(name)
                # The reader allocates the whole rectangle around the filled cells.
                columns = max(map(_column_count, set(_FILLED_FAR_COLUMN.findall(xml))), default=0)
                if columns and columns * max(map(int, _ROW_WITH_A_VALUE.findall(xml)), default=0) > MAX_CELLS:
                    raise refusal(
                        path,
                        f"a tab spans more than {MAX_CELLS:,} cells. Delete stray cells far from the table.",
                    )
                has_bare_formulas |= b"</f>" in xml and bool(_FORMULA_WITHOUT_VALUE.search(xml))
        return has_bare_formulas


def _column_count(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(letters)))


def _read_tab(path: str, sheet: CalamineSheet, formats: Formats) -> Grid:
    if sheet.total_height >= MAX_ROWS:
        raise refusal(place(path, sheet.name), f"it has more than {MAX_ROWS:,} rows, which is the limit.")
    grid = Grid(path, sheet.name, [])
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for number, cells in enumerate(rows, 1):
        for column, value in enumerate(cells):
            if type(value) is not str:
                cells[column], doubt = _as_seen(value, formats, sheet.name, number, column)
                if doubt:
                    grid.doubts[number, column] = doubt
    for (top, left), (bottom, _) in (
        formats.ods.merged(sheet.name) if formats.ods else sheet.merged_cell_ranges
    ):
        if top < len(rows) and left < len(rows[top]):
            for cells in rows[top + 1 : bottom + 1]:
                if any(cells):
                    cells[left] = rows[top][left]
    grid.rows = [trimmed(cells) for cells in rows]
    return grid


def _as_seen(value: Any, formats: Formats, tab: str, row: int, column: int) -> tuple[str, str | None]:
    if isinstance(value, CellError):
        return value.value, f"the cell holds the error {value.value}. {AS_TEXT}"
    text = cell_text(value)
    if isinstance(value, bool):
        return text, None
    if not isinstance(value, int | float):
        return text, f"the spreadsheet stored a date or time here ({text}). {AS_TEXT}"
    if abs(value) >= 1e15:
        return text, f"the spreadsheet keeps only 15 digits of this number. {AS_TEXT}"
    shown = formats.shown(tab, row, column, text)
    if shown is None:
        return text, f"the cell holds the number {text}, but its format shows something else. {AS_TEXT}"
    return shown, None
