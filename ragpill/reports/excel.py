"""Writes workbooks in which no text can be taken for a formula, a number or a date."""

import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import xlsxwriter

from ragpill.common.plain import printable
from ragpill.errors import UsageError
from ragpill.reports.sealing import BLANK_SEAL
from ragpill.reports.sheet_rows import fit

INK, ACCENT = "#1F2937", "#1D4E89"
_MOST_LINES = 10
LAST_ROW = 1_048_575


def _lines(text: str, width: float) -> int:
    """Estimates how many lines a text takes in a column of this width."""
    if len(text) < width - 1 and "\n" not in text:
        return 1
    return sum(1 + int(len(line) * 1.15 / width) for line in text[:1000].split("\n"))


class Book:
    def __init__(self, path: Path) -> None:
        self.workbook = xlsxwriter.Workbook(path, {"use_zip64": True})
        self._titles = {"history"}  # Excel reserves this name.
        self.text = self.style()

    def style(self, **more: Any) -> Any:
        plain = {
            "num_format": "@",
            "valign": "top",
            "text_wrap": True,
            "bottom": 1,
            "bottom_color": "#E5E7EB",
        }
        return self.workbook.add_format(plain | more)

    def heading(self, colour: str = INK) -> Any:
        return self.style(bold=True, font_color="white", bg_color=colour, valign="vcenter")

    def add_tab(self, title: str) -> Any:
        """Adds a tab. Its title is changed as needed to be valid in Excel and unique."""
        stem = re.sub(r"[\[\]:*?/\\]", " ", printable(title))[:31].strip("' ") or "Results"
        title, number = stem, 1
        while title.casefold() in self._titles:
            number += 1
            title = f"{stem[:26]} {number}"
        self._titles.add(title.casefold())
        tab = self.workbook.add_worksheet(title)
        tab.set_landscape()
        tab.fit_to_pages(1, 0)
        return tab

    def write_wrapped_row(
        self, tab: Any, row: int, cells: Sequence[str], styles: Sequence[Any], widths: Sequence[float]
    ) -> None:
        """Writes a row, and sets its height to fit the text, because not every program does so on opening."""
        lines = max(
            (_lines(cell, width) for cell, width in zip(cells, widths, strict=False) if width), default=1
        )
        if lines > 1:
            tab.set_row(row, 3 + 15 * min(lines, _MOST_LINES))
        self.write_row(tab, row, cells, styles)

    def write_row(self, tab: Any, row: int, cells: Sequence[str], styles: Sequence[Any]) -> None:
        if row > LAST_ROW:
            raise UsageError("there are more results than a workbook has rows. Write .csv or .json instead.")
        for column, (cell, style) in enumerate(zip(cells, styles, strict=False)):
            if cell:
                # xlsxwriter would put text of the form <r>...</r> into the file as XML.
                tab.write_string(
                    row, column, printable(fit(cell + " " if cell.endswith("</r>") else cell)), style
                )

    def close(self) -> None:
        self.workbook.close()
        # The seal goes into the archive's comment. Saving the workbook in any program breaks it.
        with zipfile.ZipFile(self.workbook.filename, "a") as archive:
            archive.comment = BLANK_SEAL.encode()
