"""Reads the lines of a results file, and separates the author's cells from those that ragpill added."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ragpill.common.plain import printable
from ragpill.csv.formats.grid import HEADER_WITHIN_ROWS, Grid, trimmed
from ragpill.csv.formats.tables import read_grids
from ragpill.csv.results_layout import KEY, authors_headers, is_results, unguarded
from ragpill.reports.read_back.reformatting import may_be_reformatted
from ragpill.reports.result_keys import LineKey
from ragpill.reports.sealing import SEAL
from ragpill.reports.sheet_rows import fit


@dataclass(eq=False)
class ResultsTab:
    grid: Grid
    header_row: int
    lines: list["Line"] = field(default_factory=list)

    @property
    def header(self) -> list[str]:
        return self.grid.rows[self.header_row - 1]

    def comparable(self, cell: str) -> str:
        """Evens out what merely opening and saving the file can change, such as `true` to `TRUE` in a CSV."""
        cell = cell.replace("\r\n", "\n").replace("\r", "\n")
        if not self.grid.separator:
            return cell
        return cell.lower() if cell in ("TRUE", "True", "FALSE", "False") else cell

    def may_have_reformatted(self, written: str, now: str) -> bool:
        return bool(self.grid.separator) and may_be_reformatted(written, now)

    def as_written(self, text: str) -> str:
        """What `comparable` gives for a cell that ragpill filled with this text."""
        return self.comparable("".join(trimmed([printable(fit(text))])))


@dataclass(eq=False, slots=True)
class Line:
    """One line of a results file.

    Attributes:
        own: The filled cells of the author's columns, by header.
        added: The filled cells of ragpill's columns, by header.
        loose: The cells that have no header or a repeated one, by column.
        key: Which result the line was written for.
    """

    tab: ResultsTab
    number: int
    own: dict[str, str]
    added: dict[str, str]
    loose: dict[int, str]
    key: LineKey | None

    def column(self, header: str, *, is_own: bool = False) -> int | None:
        names = zip(self.tab.header, authors_headers(self.tab.header), strict=True)
        wanted = (own == header if is_own else own is None and text == header for text, own in names)
        return next((at for at, is_it in enumerate(wanted) if is_it), None)

    def place(self, header: str = "", *, is_own: bool = False) -> str:
        return self.tab.grid.place(self.number, self.column(header, is_own=is_own) if header else None)


@dataclass
class ResultsFile:
    path: str
    grids: list[Grid]
    tabs: list[ResultsTab]  # This is empty if the file is not one of ragpill's results files.

    @property
    def lines(self) -> Iterator[Line]:
        return (line for tab in self.tabs for line in tab.lines)


def read_results_file(path: Path) -> ResultsFile:
    grids = read_grids(path, lambda cells: 10 * (KEY in cells) + min(len(cells), 9))
    tabs = []
    for grid in grids:
        first_rows = enumerate(grid.rows[:HEADER_WITHIN_ROWS], 1)
        if header_row := next((number for number, row in first_rows if is_results(row)), None):
            tabs.append(tab := ResultsTab(grid, header_row))
            tab.lines += _lines(tab)
    return ResultsFile(str(path), grids, tabs)


def _lines(tab: ResultsTab) -> Iterator[Line]:
    header, names = tab.header, authors_headers(tab.header)
    for number, cells in enumerate(tab.grid.rows[tab.header_row :], tab.header_row + 1):
        if not cells or cells == header:
            continue
        line = Line(tab, number, {}, {}, {}, None)
        for at, cell in enumerate(map(unguarded, cells) if tab.grid.separator else cells):
            if not cell:
                continue
            if at < len(header) and (name := names[at]) and name not in line.own:
                line.own[name] = cell
            elif at < len(header) and names[at] is None and header[at] not in line.added:
                line.added[header[at]] = cell
            else:
                line.loose[at] = cell
        line.key = LineKey.parse(SEAL.sub("", line.added.pop(KEY, "")))
        yield line
