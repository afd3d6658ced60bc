"""What the author sees in a number cell: 15% where 0.15 is stored.

The workbook reader gives values only, so formats come from each file type's own library, and only
for files that have numbers and formats at all.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property

from ragpill.csv.formats.ods import OdsContent

AS_TEXT = "Format the cell as text, and type it again."

Cell = tuple[str, int, int]  # tab, row number, column

_SIMPLE_FORMAT = re.compile(r"(?P<grouped>#,##)?(?P<whole>0+)(?:\.(?P<fraction>0+))?(?P<percent>(?:\\? )?%)?")
_SOME_NUMBER_FORMAT = re.compile(rb'<(?:\w+:)?xf [^>]*numFmtId="(?!0"|49")')


class Formats:
    def __init__(self, data: bytes) -> None:
        self._data = data

    def shown(self, tab: str, row: int, column: int, number: str) -> str | None:
        """`None` where the format is too elaborate to reproduce, or hides digits."""
        if self.ods:
            return self.ods.shown(tab, row, column) or number
        code = self._codes.get((tab, row, column), "General")
        if code.lower() in ("general", "@"):
            return number
        if code.startswith('"TRUE"'):  # how LibreOffice saves a boolean in xls
            return "FALSE" if number == "0" else "TRUE"
        simple = _SIMPLE_FORMAT.fullmatch(code)
        if not simple:
            return None
        value, decimals = Decimal(number) * (100 if simple["percent"] else 1), len(simple["fraction"] or "")
        if value != round(value, decimals):
            return None
        width = len(simple["whole"]) + (decimals and decimals + 1) + (value < 0)
        digits = f"{value:0{width}{',' if simple['grouped'] else ''}.{decimals}f}"
        return digits + (simple["percent"] or "").removeprefix("\\")

    def formulas_without_value(self, tab: str) -> Iterator[tuple[int, int]]:
        import openpyxl

        formulas, values = (
            openpyxl.load_workbook(io.BytesIO(self._data), read_only=True, data_only=only)[tab]
            for only in (False, True)
        )
        for row, (written, saved) in enumerate(zip(formulas.iter_rows(), values.iter_rows(), strict=True), 1):
            for column, (cell, result) in enumerate(zip(written, saved, strict=True)):
                if cell.data_type == "f" and result.value is None and result.data_type == "n":
                    yield row, column

    @cached_property
    def _archive(self) -> zipfile.ZipFile | None:
        return zipfile.ZipFile(io.BytesIO(self._data)) if self._data.startswith(b"PK") else None

    @cached_property
    def ods(self) -> OdsContent | None:
        is_ods = self._archive is not None and "content.xml" in self._archive.namelist()
        return OdsContent(self._archive.read("content.xml")) if self._archive and is_ods else None

    @cached_property
    def _codes(self) -> dict[Cell, str]:
        if self._archive is None:
            return dict(self._xls_codes())
        styles = self._archive.read("xl/styles.xml") if "xl/styles.xml" in self._archive.namelist() else b""
        return dict(self._xlsx_codes()) if _SOME_NUMBER_FORMAT.search(styles) else {}

    def _xlsx_codes(self) -> Iterator[tuple[Cell, str]]:
        import openpyxl

        for sheet in openpyxl.load_workbook(
            io.BytesIO(self._data), read_only=True, data_only=True
        ).worksheets:
            sheet.reset_dimensions()  # some programs state them wrongly
            for cells in sheet.iter_rows():
                for cell in cells:
                    if cell.data_type == "n" and cell.value is not None:
                        yield (sheet.title, cell.row, cell.column - 1), cell.number_format

    def _xls_codes(self) -> Iterator[tuple[Cell, str]]:
        import xlrd

        book = xlrd.open_workbook(file_contents=self._data, formatting_info=True, logfile=io.StringIO())
        for sheet in book.sheets():
            for row in range(sheet.nrows):
                for column, cell in enumerate(sheet.row(row)):
                    if cell.ctype == xlrd.XL_CELL_NUMBER:
                        code = book.format_map[book.xf_list[cell.xf_index].format_key].format_str
                        yield (sheet.name, row + 1, column), code or "General"
