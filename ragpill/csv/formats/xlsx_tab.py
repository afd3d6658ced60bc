"""The size, number formats and uncalculated formulas of one xlsx tab."""

import re
import string
from collections.abc import Iterator
from functools import cached_property
from itertools import product

from ragpill.csv.formats.details import Misread, Span
from ragpill.csv.formats.formulas import NO_RESULT, SAVED_ZERO, cannot_give
from ragpill.csv.formats.markup import ATTRIBUTES, attributes_of, text_of, with_plain_text
from ragpill.csv.formats.number_formats import formatted, is_general
from ragpill.csv.problems import cell_name

_PREFIX = re.compile(rb"""xmlns:([\w.-]+)\s*=\s*["'][^"']*/spreadsheetml/(?:2006/)?main["']""")
_UNADDRESSED_CELL = re.compile(rb'<c(?! r="[A-Z]{1,7}+[0-9]++")[\s>/]')
_ROW_OR_CELL = re.compile(rb"<(row|c)(?=[\s>/])([^>]*)")
_ADDRESS_ATTRIBUTE = re.compile(rb"""\sr\s*=\s*["']([^"']*)["']""")
_ADDRESS = re.compile(rb"\$?([A-Z]{1,7})\$?(\d+)")

# The patterns below match only XML that has been through `_in_standard_form`.
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,7}+\d++)"[^>]*+(?<!/)>(?!</c>)')
_STYLE = re.compile(rb"""<c r="(\w++)"[^>]*?\ss\s*=\s*["'](\d+)""")
_FORMULA_WITH_BLANK_OR_ZERO = re.compile(
    rb"<f(?=[\s>/])(?P<attributes>" + ATTRIBUTES + rb")(?:/>|>(?P<formula>[^<]*+)</f\s*>)\s*+"
    rb"(?:(?P<saved><v(?:\s[^>]*?)?(?:/>|>(?P<zero>0(?:\.0*)?)?</v\s*>))|(?!<v[\s>]|<is[\s>]))"
)


class XlsxTab:
    def __init__(self, xml: bytes, codes: list[str], awaits_calculation: bool) -> None:
        self._xml = _in_standard_form(xml)
        self._codes = {index: code for index, code in enumerate(codes) if not is_general(code)}
        self._awaits_calculation = awaits_calculation

    @cached_property
    def span(self) -> Span:
        """Measures the cells themselves, because some programs write a wrong `<dimension>`."""
        addresses = _FILLED_CELL.findall(self._xml)
        listed = b" ".join(addresses)  # splitting all addresses at once is much faster than one at a time
        rows = set(listed.translate(None, string.ascii_uppercase.encode()).split())
        columns = set(listed.translate(None, string.digits.encode()).split())
        return Span(
            max(map(int, rows), default=0), max(map(_column_index, columns), default=-1) + 1, len(addresses)
        )

    def shown(self, row: int, column: int, number: str) -> str | None:
        if not self._codes:
            return number
        style = int(self._styles.get(cell_name(row, column).encode(), 0))
        return formatted(number, self._codes.get(style, "General"))

    def misread(self) -> Iterator[Misread]:
        for found in _FORMULA_WITH_BLANK_OR_ZERO.finditer(self._xml):
            start = self._xml.rfind(b'<c r="', 0, found.start())
            tag = self._xml[start : found.start()]
            if start >= 0 and (doubt := self._doubt_about(tag, found)):
                for row, column in self._cells_filled_by(tag, found):
                    yield Misread(row, column, "", doubt)

    def _doubt_about(self, tag: bytes, found: re.Match[bytes]) -> str | None:
        is_text = b"str" in tag
        if not found["saved"] or not (found["zero"] or is_text):
            return NO_RESULT
        if found["zero"] and (is_text or b'"b"' in tag or b'"s"' in tag):  # "0", FALSE or a shared string
            return None
        if self._awaits_calculation or cannot_give(found["formula"] or b"", "0" if found["zero"] else ""):
            return NO_RESULT
        return SAVED_ZERO if found["zero"] else None

    def _cells_filled_by(self, tag: bytes, found: re.Match[bytes]) -> Iterator[tuple[int, int]]:
        """An array formula is written in the first cell of its range only."""
        formula = attributes_of(found["attributes"])
        area = formula.get(b"ref", b"") if formula.get(b"t") == b"array" else b""
        corners = (area or attributes_of(tag)[b"r"]).split(b":")
        (top, left), (bottom, right) = position_of(corners[0]), position_of(corners[-1])
        return product(
            range(top, min(bottom, self.span.rows) + 1), range(left, min(right + 1, self.span.columns))
        )

    @cached_property
    def _styles(self) -> dict[bytes, bytes]:
        return dict(_STYLE.findall(self._xml))


def _in_standard_form(xml: bytes) -> bytes:
    """Rewrites the XML as Excel writes it: no tag has a prefix, and each cell starts like `<c r="A1"`."""
    xml = with_plain_text(xml)
    for prefix in set(_PREFIX.findall(xml)):
        xml = xml.replace(b"<%s:" % prefix, b"<").replace(b"</%s:" % prefix, b"</")
    return _with_addresses(xml) if _UNADDRESSED_CELL.search(xml) else xml


def _with_addresses(xml: bytes) -> bytes:
    """Gives every cell an address. A row or cell that has none comes right after the one before it."""
    row, column = 0, -1

    def addressed(tag: re.Match[bytes]) -> bytes:
        nonlocal row, column
        given = _ADDRESS_ATTRIBUTE.search(tag[2])
        if tag[1] == b"row":
            row, column = int(given[1]) if given else row + 1, -1
            return tag[0]
        own_row, column = position_of(given[1]) if given else (row, column + 1)
        others = tag[2].replace(given[0], b"") if given else tag[2]
        return b'<c r="%s"%s' % (cell_name(own_row, column).encode(), others)

    return _ROW_OR_CELL.sub(addressed, xml)


def position_of(address: bytes) -> tuple[int, int]:
    parts = _ADDRESS.fullmatch(address.upper())
    if not parts:
        raise ValueError(f"{text_of(address[:20])!r} is no cell address")
    return int(parts[2]), _column_index(parts[1])


def _column_index(letters: bytes) -> int:
    count = 0
    for letter in letters:
        count = count * 26 + letter - ord("@")
    return count - 1
