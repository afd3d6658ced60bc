"""What the workbook reader does not give for ods files: merged ranges, and the text that a number shows."""

import io
from collections.abc import Iterator
from functools import cached_property
from xml.etree import ElementTree

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value"
_LINE = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}p"

Range = tuple[tuple[int, int], tuple[int, int]]  # its corners, counting from 0


class OdsContent:
    def __init__(self, xml: bytes) -> None:
        self._xml = xml

    def shown(self, tab: str, row: int, column: int) -> str | None:
        """Where that differs from the number that is stored."""
        return self._texts.get((tab, row, column))

    def merged(self, tab: str) -> list[Range]:
        return [corners for name, corners in self._merged if name == tab]

    @cached_property
    def _texts(self) -> dict[tuple[str, int, int], str]:
        texts: dict[tuple[str, int, int], str] = {}
        for tab, rows, columns, cell in self._cells():
            text = "".join(part for line in cell.findall(_LINE) for part in line.itertext())
            if text and text != cell.get(_VALUE, text):
                texts |= {(tab, row, column): text for row in rows for column in columns}
        return texts

    @cached_property
    def _merged(self) -> list[tuple[str, Range]]:
        return [
            (tab, ((rows[0] - 1, column), (rows[0] + height - 2, column)))
            for tab, rows, columns, cell in (self._cells() if b"number-rows-spanned" in self._xml else ())
            if (height := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1
            for column in columns
        ]

    def _cells(self) -> Iterator[tuple[str, range, range, ElementTree.Element]]:
        """Each with its tab, and the row numbers and columns over which it repeats."""
        tab, rows = "", range(1)
        for event, element in ElementTree.iterparse(io.BytesIO(self._xml), ("start", "end")):
            if event == "start" and element.tag == f"{_TABLE}table":
                tab, rows = element.get(f"{_TABLE}name", ""), range(1)
            elif event == "end" and element.tag == f"{_TABLE}table-row":
                rows = range(rows.stop, rows.stop + int(element.get(f"{_TABLE}number-rows-repeated", 1)))
                columns = range(0)
                for cell in element:
                    width = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                    columns = range(columns.stop, columns.stop + width)
                    yield tab, rows, columns, cell
                element.clear()
