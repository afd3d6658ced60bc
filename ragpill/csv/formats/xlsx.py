"""Finds the tabs, number formats and calculation state of an xlsx file, transitional or strict."""

import posixpath
import zipfile
from xml.etree import ElementTree

from ragpill.csv.formats.xlsx_tab import XlsxTab

_BUILT_IN_FORMATS = {
    0: "General",
    1: "0",
    2: "0.00",
    3: "#,##0",
    4: "#,##0.00",
    9: "0%",
    10: "0.00%",
    49: "@",
}
_FIRST_CUSTOM_FORMAT = 164
_SCRIPTS_CALC_ID = "124519"  # xlsxwriter and openpyxl both write this as the calculating version


class XlsxBook:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
        main = _of_kind(self._related(""), "officeDocument") or "xl/workbook.xml"
        if main.endswith(".bin"):
            raise ValueError("it is an xlsb file")
        self.main_part = self._members.get(main, main)
        book, related = ElementTree.fromstring(self._read(main)), self._related(main)
        self._tab_parts = {
            sheet.get("name"): related[value][1]
            for sheet in book.iterfind("{*}sheets/{*}sheet")
            for name, value in sheet.items()
            if name.endswith("}id") and value in related
        }
        self._codes = self._format_codes(_of_kind(related, "styles") or "xl/styles.xml")
        self._awaits_calculation = any(map(_awaits_calculation, book.iterfind("{*}calcPr")))

    def parts_of(self, name: str) -> tuple[str, list[str]]:
        """Returns the archive's file name for the tab, and the file names of the tables on that tab."""
        part = self._tab_parts[name]
        tables = [table for kind, table in self._related(part).values() if kind == "table"]
        return self._members[part], [self._members[table] for table in tables if table in self._members]

    def tab(self, name: str) -> XlsxTab:
        if name not in self._tab_parts:
            raise ValueError(f"the tab {name!r} is missing")
        return XlsxTab(self._read(self._tab_parts[name]), self._codes, self._awaits_calculation)

    def _read(self, part: str) -> bytes:
        if part not in self._members:
            raise ValueError(f"it has no {part}")
        return self._archive.read(self._members[part])

    def _related(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and the path of each part that this one refers to, by id."""
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        if listing not in self._members:
            return {}
        return {
            link.get("Id", ""): (
                posixpath.basename(link.get("Type", "")),
                posixpath.normpath(posixpath.join("/", folder, link.get("Target", ""))).lstrip("/").lower(),
            )
            for link in ElementTree.fromstring(self._read(listing))
        }

    def _format_codes(self, part: str) -> list[str]:
        """The number format of each cell style. It is empty for a built-in format that we cannot show."""
        if part not in self._members:
            return []
        styles = ElementTree.fromstring(self._read(part))
        codes = _BUILT_IN_FORMATS | {
            int(custom.get("numFmtId", 0)): custom.get("formatCode") or "General"
            for custom in styles.iterfind("{*}numFmts/{*}numFmt")
        }
        numbers = (int(style.get("numFmtId") or 0) for style in styles.iterfind("{*}cellXfs/{*}xf"))
        return [codes.get(number, "" if number < _FIRST_CUSTOM_FORMAT else "General") for number in numbers]


def _of_kind(related: dict[str, tuple[str, str]], wanted: str) -> str | None:
    return next((part for kind, part in related.values() if kind == wanted), None)


def _awaits_calculation(settings: ElementTree.Element) -> bool:
    """Whether a script wrote the file, and left its formulas for a spreadsheet program to calculate."""
    return settings.get("fullCalcOnLoad") in ("1", "true") or (
        settings.get("calcOnSave") in ("0", "false") and settings.get("calcId") == _SCRIPTS_CALC_ID
    )
