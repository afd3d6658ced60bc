"""Finds a tab's header, and what each column is for."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice

from ragpill.common.plain import shorten
from ragpill.csv.formats.formulas import SAVED_ZERO
from ragpill.csv.formats.grid import HEADER_WITHIN_ROWS, MAX_CELL_LENGTH, Grid
from ragpill.csv.problems import Problem
from ragpill.csv.results_layout import authors_headers, lists_answers, rows_of_the_sheet
from ragpill.csv.values import is_boolean_word
from ragpill.results.records import Table, is_gold_header

REQUIRED = ("question", "test_type")
STANDARD = (*REQUIRED, "expected", "tags", "check")
OF_A_CASE = ("case_id", "repeat", "threshold", "reference", "conversation_id")
OPTIONAL = (*OF_A_CASE, "any_of", "weight", "good_answer", "bad_answer")
# The text of these columns is used exactly as it stands, so a date or a rounded number in them is refused.
_EXACT = ("question", "check", "reference", "good_answer", "bad_answer")
_INPUT_HEADER = re.compile(r"inputs?\s*\.\s*(.*)", re.IGNORECASE | re.DOTALL)
_TAKEN_INPUTS = {
    "question": "The question goes in the Question column.",
    "history": "Earlier turns come from conversation_id.",
    "": "Put the argument's name after the dot, as in input.role.",
}


def input_name(header: str) -> str | None:
    """Returns `role` for the header `input.role`, and `None` for any other kind of column."""
    match = _INPUT_HEADER.fullmatch(header)
    return match[1] if match else None


def is_of_a_case(name: str) -> bool:
    """Whether the column is about a whole question, and so may be filled on any one of its rows."""
    return name in OF_A_CASE or is_gold_header(name)


def header_key(text: str) -> str:
    """The form in which headers are compared: without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", text[:200]).casefold()


def lost_headers(grid: Grid, header_row: int) -> list[Problem]:
    """The header cells that could not be read. Each would cause a whole column to be left out."""
    return [
        Problem(grid.place(number, index), doubt)
        for (number, index), doubt in grid.doubts.items()
        if number == header_row and grid.is_lost(number, index)
    ]


@dataclass
class Tab:
    grid: Grid
    table: Table
    extras: dict[str, int]  # the index of each column that has no standard meaning, by header
    inputs: dict[str, int]  # the index of each `input.*` column, by the name after the dot


class Columns:
    def __init__(self, renamed: Mapping[str, str]) -> None:
        self.headers = {name: renamed.get(name, name) for name in (*STANDARD, *OPTIONAL)}
        # Reversed, so that a standard column wins if it was renamed to an optional column's header.
        self._by_key = {header_key(header): name for name, header in reversed(self.headers.items())}

    def score(self, cells: list[str]) -> int:
        """How much a row looks like the header."""
        names = {self._by_key.get(header_key(cell)) for cell in cells[:1000]}
        return sum(3 if name in REQUIRED else 1 for name in names if name)

    def header_row(self, grid: Grid) -> int | None:
        """Finds the row that has both required columns, or else one clearly meant as the header."""
        filled = islice(((number, row) for number, row in enumerate(grid.rows, 1) if row), HEADER_WITHIN_ROWS)
        meant = None
        for number, cells in filled:
            found = {self._by_key.get(header_key(cell)) for cell in cells} & set(STANDARD)
            if found.issuperset(REQUIRED):
                return None if lists_answers(cells) else number
            if not meant and found:
                near = {name for name in REQUIRED for cell in cells if self._is_near(cell, name)}
                meant = number if len(found) >= 3 or (found | near).issuperset(REQUIRED) else None
        return meant

    def read(
        self, grid: Grid, header_row: int, problems: list[Problem], warnings: list[Problem]
    ) -> Tab | None:
        """Assigns the columns their meanings. Returns `None` if the header has problems."""
        header = grid.rows[header_row - 1]
        columns: dict[str, int] = {}
        extras: dict[str, int] = {}
        inputs: dict[str, int] = {}
        before = len(problems)
        problems += lost_headers(grid, header_row)
        for index, text in enumerate(authors_headers(header)):
            if text is None:
                continue
            name = self._by_key.get(header_key(text))
            known, key = (columns, name) if name else (extras, text)
            if not name and (argument := input_name(text)) is not None:
                known, key = inputs, argument
                if advice := _TAKEN_INPUTS.get(argument):
                    problems.append(
                        Problem(grid.place(header_row, index), f"{text!r} cannot be an input. {advice}")
                    )
            if text and known.setdefault(key, index) != index:
                problems.append(
                    Problem(
                        grid.place(header_row, index),
                        f"there are two {text!r} columns. Rename or delete one.",
                    )
                )
        rows = rows_of_the_sheet(grid, header_row)
        tab = Tab(grid, Table(grid.path, grid.tab, header, rows, columns), extras, inputs)
        problems += self._missing_columns(tab, header_row)
        if len(problems) > before:
            return None
        _check_cells(tab, header_row, problems, warnings)
        return tab

    def _missing_columns(self, tab: Tab, header_row: int) -> Iterator[Problem]:
        for name, header in self.headers.items():
            if name in tab.table.columns:
                continue
            shown = "Question" if header == "question" else header
            near = [text for text in tab.extras if self._is_near(text, name)]
            if name == "expected":
                near += [
                    text for text, index in tab.extras.items() if _stands_for_expected(text, index, tab.table)
                ]
            if near:
                message = f"unknown column {near[0]!r}. Did you mean {shown!r}? If not, name it less alike."
                yield Problem(tab.grid.place(header_row, tab.extras[near[0]]), message)
            elif name in REQUIRED:
                message = (
                    f"there is no {shown!r} column. The columns are: "
                    f"{shorten(', '.join(tab.table.header), 200)}."
                )
                yield Problem(tab.grid.place(header_row), message)

    def _is_near(self, text: str, name: str) -> bool:
        """Whether the header `text` looks like a mistyped header for the column `name`."""
        typed, meant = header_key(text), header_key(self.headers[name])
        if abs(len(typed) - len(meant)) > 2 or (name not in STANDARD and typed[:1] != meant[:1]):
            return False
        from rapidfuzz.distance import OSA

        return OSA.distance(typed, meant) <= (
            2 if name in STANDARD and len(meant) >= 8 and typed[:1] == meant[:1] else 1
        )


def _stands_for_expected(text: str, index: int, table: Table) -> bool:
    """Whether a column has "expect" in its header and only true or false in its cells."""
    cells = (
        {row[index] for row in table.rows.values() if index < len(row) and row[index]}
        if "expect" in text.casefold()
        else ()
    )
    return bool(cells) and all(map(is_boolean_word, cells))


def _check_cells(tab: Tab, header_row: int, problems: list[Problem], warnings: list[Problem]) -> None:
    grid, table = tab.grid, tab.table
    width = len(table.header)
    unnamed = [index for index, text in enumerate(table.header) if not text]
    ignored: dict[int, int] = {}
    has_long_cell = max(map(len, chain.from_iterable(table.rows.values())), default=0) > MAX_CELL_LENGTH
    suspects = [n for n, row in table.rows.items() if has_long_cell or unnamed or len(row) > width]
    for number in suspects:
        row = table.rows[number]
        if has_long_cell and max(map(len, row)) > MAX_CELL_LENGTH:
            where = grid.place(number, row.index(max(row, key=len)))
            problems.append(
                Problem(where, f"the cell is longer than the limit of {MAX_CELL_LENGTH:,} characters.")
            )
            del table.rows[number]
        elif len(row) > width and grid.separator:
            message = (
                f"the row has {len(row)} cells, but the header has {width}. "
                f'Put a cell that holds {grid.separator!r} in quotes ("), or give the column a header.'
            )
            problems.append(Problem(grid.place(number, width), message))
            del table.rows[number]
        elif unnamed or len(row) > width:
            for index in (*unnamed, *range(width, len(row))):
                if index < len(row) and row[index]:
                    ignored.setdefault(index, number)
    for index, number in ignored.items():
        warnings.append(Problem(grid.place(number, index), "this column has no header, so it is left out."))
    exact = {index for name, index in table.columns.items() if name in _EXACT} | {*tab.inputs.values()}
    own = {*table.columns.values(), *(index for text, index in tab.extras.items() if is_gold_header(text))}
    for (number, index), doubt in grid.doubts.items():
        is_named = index < width and bool(table.header[index])
        is_read = index in exact or (doubt == SAVED_ZERO and index in own)
        if number > header_row and (is_read or (is_named and grid.is_lost(number, index))):
            problems.append(Problem(grid.place(number, index), doubt))
            table.rows.pop(number, None)
