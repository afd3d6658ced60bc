"""The size, merged ranges, shown numbers and uncalculated formulas of an ods file's tabs."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import NamedTuple

from ragpill.csv.formats.details import Misread, Range, Span
from ragpill.csv.formats.formulas import NO_RESULT, SAVED_ZERO, cannot_give
from ragpill.csv.formats.markup import ATTRIBUTES, attributes_of, text_of, with_plain_text
from ragpill.csv.formats.number_formats import AS_TEXT

# These patterns assume the usual XML prefixes, because the workbook reader knows no others.
_TAB = re.compile(rb"<table:table(?=[\s>])(" + ATTRIBUTES + rb")/?>")
_ROW, _ROW_END = b"<table:table-row", b"</table:table-row>"
_CELL = re.compile(rb"<table:(?:covered-)?table-cell(" + ATTRIBUTES + rb")/?>")
_ROWS_REPEATED = re.compile(rb"""[^>]*?number-rows-repeated\s*=\s*["'](\d+)""")
_COLUMNS_REPEATED = re.compile(rb"""number-columns-repeated\s*=\s*["'](\d+)""")
_NOTE_OR_DRAWING = re.compile(rb"<(office:annotation|draw:[\w-]++)[^>]*+(?<!/)>.*?</\1>", re.DOTALL)
_LINE = re.compile(rb"<text:p(?:\s[^>]*)?(?<!/)>(.*?)</text:p>", re.DOTALL)
_VALUES = tuple(b"office:%svalue" % kind for kind in (b"", b"string-", b"boolean-", b"date-", b"time-"))
# LibreOffice saves most formulas in one of these two forms. Both hold a real result, and need no closer look.
_WITH_A_VALUE = rb'="[^"]*+" office:value-type="\w++" office:(?:string-)?value="(?!0?"|0\.0*")'
_IF_WITH_EMPTY_TEXT = rb'="of:=IF(?:[^"&]++|&(?!amp;))*+"[^>]*+><text:p/>'
# A script may leave out a text cell's type. Spreadsheet programs show such a cell, but the workbook reader
# takes it to be empty.
_UNTYPED = re.compile(rb"<table:table-cell(?![^>]*(?:value-type|table:formula))[^>]*+(?<!/)>\s*+<text:p")
_FORMULA_TO_INSPECT = re.compile(rb"table:formula(?!%s|%s)" % (_WITH_A_VALUE, _IF_WITH_EMPTY_TEXT))


class _Cell(NamedTuple):
    rows: range  # one cell in the file can be repeated over several rows and columns
    columns: range
    attributes: dict[bytes, bytes]
    content: bytes

    @property
    def text(self) -> str:
        return text_of(b"".join(_LINE.findall(_NOTE_OR_DRAWING.sub(b"", self.content))))


def ods_tabs(xml: bytes) -> dict[str, "OdsTab"]:
    tabs: dict[str, list[bytes]] = {}
    current: list[bytes] = []
    for number, row in enumerate(with_plain_text(xml).split(_ROW)):
        if number and not row.startswith((b"s", b"-")):  # skips `table-rows` and `table-row-group`
            current.append(row)
        # Whatever follows the end of a row may hold the start of the next tab.
        if not number or not row.endswith(_ROW_END):
            for tag in _TAB.findall(row):
                current = tabs.setdefault(text_of(attributes_of(tag).get(b"table:name", b"")), [])
    has_untyped = bool(_UNTYPED.search(xml))
    return {name: OdsTab(rows, has_untyped) for name, rows in tabs.items()}


class OdsTab:
    def __init__(self, rows: list[bytes], has_untyped: bool) -> None:
        self._has_untyped = has_untyped
        self._rows: list[tuple[int, int, bytes]] = []  # each filled row's number, repeats and XML
        self.repeated_bytes = 0  # how much longer the file would be with its filled cells written out
        number, height, width, filled = 1, 0, 0, 0
        for row in rows:
            found = _ROWS_REPEATED.match(row) if b"rows-repeated" in row else None
            repeats = int(found[1]) if found else 1
            columns, cells = self._measure(row, repeats)
            if columns:
                self._rows.append((number, repeats, row))
                height, filled = number + repeats - 1, filled + cells
                if columns > width:
                    width = columns
            number += repeats
        self.span = Span(height, width, filled)

    def _measure(self, row: bytes, repeats: int) -> tuple[int, int]:
        """Returns the row's width up to its last filled cell, and how many cells the file spells out."""
        last = row.rfind(b"value")
        last = max(last, row.rfind(b"table:formula", last + 1))
        untyped = self._has_untyped and _UNTYPED.search(row)
        if last < 0 and not untyped:
            return 0, 0
        end = row.find(b"<", last)
        if repeats == 1 and not untyped and row.find(b"-repeated", 0, end) < 0:
            count = row.count(b"<table:table-cell", 0, end) + row.count(b"<table:covered-", 0, end)
            return count, count
        width = column = count = 0
        for tag, content in _tags_and_contents(row):
            found = _COLUMNS_REPEATED.search(tag)
            across = int(found[1]) if found else 1
            column += across
            if b"office:" in tag or b"table:formula" in tag or (untyped and b"<text:p" in content):
                width, count = column, count + 1
                self.repeated_bytes += (repeats * across - 1) * (len(tag) + len(content))
        return width, count

    def shown(self, row: int, column: int, number: str) -> str:
        return self._number_texts.get((row, column), number)

    def merged(self) -> list[Range]:
        return [
            ((cell.rows.start - 1, cell.columns.start), (cell.rows.start + height - 2, cell.columns.start))
            for cell in self._cells(b"number-rows-spanned")
            if (height := int(cell.attributes.get(b"table:number-rows-spanned", 1))) > 1
        ]

    def misread(self) -> Iterator[Misread]:
        for cell in self._cells(b"", _UNTYPED) if self._has_untyped else ():
            if not cell.attributes.keys() & {b"office:value-type", b"table:formula"} and (text := cell.text):
                yield from (Misread(*at, text, "") for at in product(cell.rows, cell.columns))
        for cell in self._cells(b"table:formula", _FORMULA_TO_INSPECT):
            if cell.attributes.get(b"calcext:value-type") == b"error":
                text, doubt = cell.text, f"the cell holds the error {cell.text}. {AS_TEXT}"
            elif _lacks_result(cell):
                text, doubt = "", NO_RESULT
            elif cell.attributes.get(b"office:value") in (b"0", b"0.0"):
                text, doubt = "", SAVED_ZERO
            else:
                continue
            yield from (Misread(*at, text, doubt) for at in product(*self._area_filled_by(cell)))

    def _area_filled_by(self, cell: _Cell) -> tuple[range, range]:
        """An array formula is written in the first cell of its range only."""
        bottom = cell.rows.stop + int(cell.attributes.get(b"table:number-matrix-rows-spanned", 1)) - 1
        right = cell.columns.stop + int(cell.attributes.get(b"table:number-matrix-columns-spanned", 1)) - 1
        return (
            range(cell.rows.start, min(bottom, self.span.rows + 1)),
            range(cell.columns.start, min(right, self.span.columns)),
        )

    @cached_property
    def _number_texts(self) -> dict[tuple[int, int], str]:
        return {
            at: text
            for cell in self._cells(b"office:value=")
            if (text := cell.text) and text.encode() != cell.attributes.get(b"office:value")
            for at in product(cell.rows, cell.columns)
        }

    def _cells(self, having: bytes, in_rows: re.Pattern[bytes] | None = None) -> Iterator[_Cell]:
        """The cells whose tag contains `having`. For speed, rows that do not match `in_rows` are skipped."""
        for number, repeats, row in self._rows:
            if having not in row or (in_rows and not in_rows.search(row)):
                continue
            column = 0
            for tag, content in _tags_and_contents(row):
                found = _COLUMNS_REPEATED.search(tag)
                start, column = column, column + (int(found[1]) if found else 1)
                if having in tag:
                    yield _Cell(
                        range(number, number + repeats), range(start, column), attributes_of(tag), content
                    )


def _tags_and_contents(row: bytes) -> Iterator[tuple[bytes, bytes]]:
    parts = _CELL.split(row.partition(_ROW_END)[0])
    return zip(parts[1::2], parts[2::2], strict=True)


def _lacks_result(cell: _Cell) -> bool:
    attributes = cell.attributes
    is_text = attributes.get(b"office:value-type") == b"string"
    saved = next((attributes[name] for name in _VALUES if name in attributes), None)
    if saved is None and cell.text:
        return not is_text  # only for a text cell does the workbook reader fall back on the shown text
    if saved and (is_text or saved not in (b"0", b"0.0")):
        return False
    # A spreadsheet program saves the text that a cell shows, even if it is empty. A script does not.
    if b"<text:p" not in cell.content:
        return True
    formula = attributes.get(b"table:formula", b"").partition(b"=")[2]
    return cannot_give(formula, "0" if saved else "")
