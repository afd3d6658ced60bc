"""The size, number formats and uncalculated formulas of an xls file's tabs."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ragpill.csv.formats.details import Misread, Span
from ragpill.csv.formats.formulas import NO_RESULT, SAVED_ZERO
from ragpill.csv.formats.number_formats import formatted

# Kinds of record, as [MS-XLS] numbers them.
_FORMULA, _END, _PASSWORD, _TAB, _NUMBERS, _RECALCULATED = 0x06, 0x0A, 0x2F, 0x85, 0xBD, 0x1C1
_FILLED = {_FORMULA, _NUMBERS, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E}
_EMPTY_TEXT = b"\x03\0\0\0\0\0\xff\xff"
_ZERO = struct.pack("<d", 0)
_TWO_NUMBERS = struct.Struct("<HH")


@dataclass
class XlsTab:
    formats: "XlsFormats"
    name: str
    span: Span
    uncalculated: list[Misread]

    def shown(self, row: int, column: int, number: str) -> str | None:
        return formatted(number, self.formats.codes.get((self.name, row, column), "General"))

    def misread(self) -> list[Misread]:
        return self.uncalculated


class XlsFormats:
    def __init__(self, data: bytes) -> None:
        self._data = data

    @cached_property
    def codes(self) -> dict[tuple[str, int, int], str]:
        """The format code of each number cell, by tab, row and column."""
        import xlrd

        try:
            book = xlrd.open_workbook(
                file_contents=self._data, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
            )
            return {
                (sheet.name, row + 1, column): (
                    book.format_map[book.xf_list[cell.xf_index].format_key].format_str or "General"
                )
                for sheet in book.sheets()
                for row in range(sheet.nrows)
                for column, cell in enumerate(sheet.row(row))
                if cell.ctype == xlrd.XL_CELL_NUMBER
            }
        except Exception as error:  # xlrd has no one error for a damaged file
            raise ValueError("its number formats are damaged") from error


class XlsBook:
    """Walks the file's records, because xlrd does not tell a formula from its result."""

    def __init__(self, data: bytes) -> None:
        import xlrd

        try:
            document = xlrd.compdoc.CompDoc(data, logfile=io.StringIO(), ignore_workbook_corruption=True)
            self._stream = document.get_named_stream("Workbook") or document.get_named_stream("Book") or b""
        except Exception as error:  # xlrd has no one error for a damaged file
            raise ValueError("it is damaged") from error
        settings = list(self._records(0))
        # Excel records which of its versions calculated the file. The xlwt library does not, and it saves
        # empty text as the result of every formula.
        self._is_calculated = any(kind == _RECALCULATED for kind, _ in settings)
        is_protected = any(kind == _PASSWORD for kind, _ in settings)
        self._tabs = [
            self._scan(int.from_bytes(record[:4], "little"))
            for kind, record in settings
            if kind == _TAB and not is_protected
        ]
        self._formats = XlsFormats(data)

    @property
    def spans(self) -> list[Span]:
        return [span for span, _ in self._tabs]

    def tab(self, index: int, name: str) -> XlsTab:
        return XlsTab(self._formats, name, *self._tabs[index])

    def _scan(self, start: int) -> tuple[Span, list[Misread]]:
        rows, columns, filled, uncalculated = 0, 0, 0, []
        for kind, record in self._records(start):
            if kind in _FILLED:
                row, column = _TWO_NUMBERS.unpack_from(record)
                # This record holds a run of numbers, and ends with the last one's column.
                if kind == _NUMBERS:
                    column = int.from_bytes(record[-2:], "little")
                elif kind == _FORMULA and not self._is_calculated and record[6:14] == _EMPTY_TEXT:
                    uncalculated.append(Misread(row + 1, column, "", NO_RESULT))
                elif kind == _FORMULA and record[6:14] == _ZERO:
                    uncalculated.append(Misread(row + 1, column, "", SAVED_ZERO))
                if row >= rows or column >= columns:
                    rows, columns = max(rows, row + 1), max(columns, column + 1)
                filled += 1
        return Span(rows, columns, filled), uncalculated

    def _records(self, at: int) -> Iterator[tuple[int, bytes]]:
        """Yields the kind and content of each record, from the offset `at` to the end of that section."""
        stream = self._stream
        while at + 4 <= len(stream):
            kind, size = _TWO_NUMBERS.unpack_from(stream, at)
            if kind == _END:
                return
            at += 4 + size
            yield kind, stream[at - size : at]
