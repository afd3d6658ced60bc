"""Edits the cells of an xlsx file, and leaves every other part of it as it is.

A workbook library would write the file anew, without its charts and without the results of its formulas.
No row moves, so no reference to one breaks: a deleted row is emptied, and a new one goes to the end.
"""

import io
import re
import zipfile
from collections.abc import Sequence
from xml.dom import minidom

from ragpill.csv.editing.changes import Changes
from ragpill.csv.formats.xlsx import XlsxBook
from ragpill.csv.formats.xlsx_tab import position_of
from ragpill.csv.problems import cell_name
from ragpill.errors import UsageError

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_LONGEST_CELL = 32_767


def edited_workbook(data: bytes, all_changes: Sequence[Changes]) -> bytes:
    archive = zipfile.ZipFile(io.BytesIO(data))
    book, parts = XlsxBook(archive), {}
    # calcChain.xml lists the formulas. Excel calls the file damaged if one of them is gone.
    lists_formulas = any(name.endswith("calcChain.xml") for name in archive.namelist())
    for changes in all_changes:
        part, tables = book.parts_of(changes.grid.tab)
        tab = _TabXml(archive.read(part), changes, lists_formulas)
        parts[part] = tab.edited()
        parts |= {table: tab.with_longer_ranges(archive.read(table)) for table in tables}
    # Formulas may depend on the edited rows. Excel recalculates a file that claims to come from an older
    # version, so the version is set to 0. XlsxWriter's 124519 is old enough already.
    parts[book.main_part] = re.sub(rb'\bcalcId="(?!124519")\d+"', b'calcId="0"', archive.read(book.main_part))
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as copy:
        for name in archive.namelist():
            copy.writestr(name, parts.get(name) or archive.read(name))
    return result.getvalue()


def _children(parent: minidom.Element, name: str) -> list[minidom.Element]:
    return [n for n in parent.childNodes if isinstance(n, minidom.Element) and n.localName == name]


class _TabXml:
    def __init__(self, xml: bytes, changes: Changes, lists_formulas: bool) -> None:
        self._lists_formulas = lists_formulas
        self._document, self._changes, self._grid = minidom.parseString(xml), changes, changes.grid
        assert self._document.documentElement
        self._root = self._document.documentElement
        [self._data] = _children(self._root, "sheetData")
        self._rows: dict[int, minidom.Element] = {}
        number = 0
        for row in _children(self._data, "row"):  # A row without a number follows the one before it.
            number = int(row.getAttribute("r") or number + 1)
            row.setAttribute("r", str(number))
            self._rows[number] = row
        self._last = max(n for n, cells in enumerate(self._grid.rows, 1) if cells)

    def edited(self) -> bytes:
        changes = self._changes
        texts = {(n, at): text for n, cells in changes.changed.items() for at, text in cells.items()}
        texts |= {(n, at): "" for n in changes.deleted for at in range(len(self._grid.rows[n - 1]))}
        for number, (_, cells) in enumerate(changes.added, self._last + 1):
            texts |= {(number, at): text for at, text in enumerate(cells)}
        texts = self._unmerged(texts) | texts
        self._refuse_to_mislead_formulas(texts)
        for (number, column), text in sorted(texts.items()):
            self._write(number, column, text)
        # This element is optional, and its range may now be too small.
        for dimension in _children(self._root, "dimension"):
            self._root.removeChild(dimension)
        for filtered in _children(self._root, "autoFilter"):
            filtered.setAttribute("ref", self._longer(filtered.getAttribute("ref")))
        return self._document.toxml("UTF-8")

    def with_longer_ranges(self, table: bytes) -> bytes:
        """Extends an Excel table over the new rows, unless it ends in a row of totals."""
        if re.search(rb'totalsRowCount="[1-9]', table):
            return table
        return re.sub(rb'(?<= ref=")[^"]+', lambda found: self._longer(found[0].decode()).encode(), table)

    def _longer(self, cells: str) -> str:
        return re.sub(rf"(?<=[A-Z]){self._last}\Z", str(self._last + len(self._changes.added)), cells)

    def _unmerged(self, texts: dict[tuple[int, int], str]) -> dict[tuple[int, int], str]:
        """Splits the merged cells that an edit touches, and returns the text that each row keeps."""
        kept: dict[tuple[int, int], str] = {}
        for merges in _children(self._root, "mergeCells"):
            for merge in _children(merges, "mergeCell"):
                first, _, last = merge.getAttribute("ref").encode().partition(b":")
                (top, left), (bottom, right) = position_of(first), position_of(last or first)
                if any(top <= number <= bottom and left <= column <= right for number, column in texts):
                    merges.removeChild(merge)
                    rows = enumerate(self._grid.rows[top:bottom], top + 1)
                    kept |= {(number, left): cells[left] for number, cells in rows if cells[left:]}
            merges.setAttribute("count", str(len(_children(merges, "mergeCell"))))
            if not _children(merges, "mergeCell"):
                self._root.removeChild(merges)
        return kept

    def _refuse_to_mislead_formulas(self, texts: dict[tuple[int, int], str]) -> None:
        """Refuses to edit a formula or a cell that one uses, because ragpill cannot recalculate it."""
        edited = {cell_name(*position) for position in texts}
        for formula in self._data.getElementsByTagNameNS("*", "f"):
            text = "".join(node.nodeValue or "" for node in formula.childNodes).replace("$", "")
            assert isinstance(formula.parentNode, minidom.Element)
            address = formula.parentNode.getAttribute("r")
            if text in ("TRUE()", "FALSE()") and not self._lists_formulas:
                continue  # This is how LibreOffice saves a typed TRUE or FALSE.
            if used := edited.intersection(
                [address, *re.findall(r"(?<![!:\w])[A-Z]{1,3}\d+(?![:\w(])", text)]
            ):
                cell = min(used)
                how = "is a formula" if cell == address else f"is used by the formula in {address}"
                raise UsageError(f"{self._grid.place()}!{cell} {how}. Change it in your spreadsheet program.")

    def _element(self, name: str) -> minidom.Element:
        prefix = f"{self._root.prefix}:" if self._root.prefix else ""
        return self._document.createElementNS(self._root.namespaceURI, prefix + name)

    def _cells(self, number: int) -> dict[int, minidom.Element]:
        cells, column = {}, -1
        for cell in _children(self._rows[number], "c") if number in self._rows else ():
            column = position_of(cell.getAttribute("r").encode())[1] if cell.hasAttribute("r") else column + 1
            cell.setAttribute("r", cell_name(number, column))
            cells[column] = cell
        return cells

    def _write(self, number: int, column: int, text: str) -> None:
        if len(text) > _LONGEST_CELL:
            raise UsageError(
                f"{self._grid.place(number, column)} cannot hold more than {_LONGEST_CELL:,} characters."
            )
        cell = self._cell(number, column)
        for child in [*cell.childNodes]:
            cell.removeChild(child)
        cell.setAttribute("t", "inlineStr" if text else "n")
        if text:
            words = cell.appendChild(self._element("is")).appendChild(self._element("t"))
            words.setAttribute("xml:space", "preserve")
            escaped = _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
            words.appendChild(self._document.createTextNode(escaped))

    def _cell(self, number: int, column: int) -> minidom.Element:
        if number not in self._rows:
            below = min((other for other in self._rows if other > number), default=None)
            row = self._element("row")
            row.setAttribute("r", str(number))
            self._data.insertBefore(row, None if below is None else self._rows[below])
            self._rows[number] = row
        row, cells = self._rows[number], self._cells(number)
        if column in cells:
            return cells[column]
        cell = self._element("c")
        cell.setAttribute("r", cell_name(number, column))
        # A new row takes the style of the last row, and a new column that of the column before it.
        model = self._cells(self._last).get(column) if number > self._last else cells.get(column - 1)
        if model and model.hasAttribute("s"):
            cell.setAttribute("s", model.getAttribute("s"))
        if row.hasAttribute("spans"):
            row.removeAttribute("spans")
        row.insertBefore(cell, cells.get(min((other for other in cells if other > column), default=-1)))
        return cell
