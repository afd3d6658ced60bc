"""Turns each row of a tab into an evaluator, with the question that it is for."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ragpill.base import BaseEvaluator, Origin
from ragpill.base.parameters import as_meant
from ragpill.common.plain import shorten
from ragpill.csv.header import OPTIONAL, STANDARD, Tab
from ragpill.csv.problems import Problem, cell_name
from ragpill.csv.sheet_options import BlankQuestion
from ragpill.csv.values import read_boolean, read_repeat, read_share, read_tags, read_weight
from ragpill.errors import UsageError
from ragpill.evaluators.registry import BadCheck, CheckDescription, Registration, Registry, UnknownEvaluator

GLOBAL = "*"

_READERS: dict[str, Callable[[str], Any]] = {
    "repeat": read_repeat,
    "threshold": read_share,
    "weight": read_weight,
}
_GARBLED = re.compile("[ÃÂ][\u00a1-\u00bf]|â€.")


@dataclass(slots=True)
class Row:
    tab: Tab
    number: int
    question: str
    evaluator: BaseEvaluator
    optional: dict[str, Any]  # the optional columns that are filled
    inputs: tuple[tuple[str, str], ...] = ()  # the name and text of each filled `input.*` cell, sorted

    @property
    def asked(self) -> tuple[str, tuple[tuple[str, str], ...]]:
        """All that the app is given for this row."""
        return self.question, self.inputs

    def place(self, column: str) -> str:
        return self.tab.grid.place(self.number, self.tab.table.columns.get(column))


@dataclass
class RowReader:
    registry: Registry
    blank_question: BlankQuestion
    skip_unknown: bool
    problems: list[Problem]
    warnings: list[Problem]

    def read(self, tab: Tab) -> Iterator[Row]:
        columns = tab.table.columns
        width = len(tab.table.header)
        standard = [columns.get(name, width) for name in STANDARD]
        optional = [(name, columns[name]) for name in OPTIONAL if name in columns]
        input_columns = sorted(tab.inputs.items())
        above: str | None = None
        inputs_above: tuple[tuple[str, str], ...] = ()
        for number, cells in tab.table.rows.items():
            cells = cells[:width] + [""] * (1 + width - min(len(cells), width))
            question, test_type, expected, tags, check = [_as_typed(cells[index]) for index in standard]
            before = len(self.problems)
            if not check.isascii() and (garbled := _GARBLED.search(check)):
                message = (
                    f"{garbled[0]!r} looks like UTF-8 that was opened in another encoding, "
                    f"and may never match."
                )
                self.warnings.append(Problem(tab.grid.place(number, columns["check"]), message))
            inputs = tuple((name, _as_typed(cells[at])) for name, at in input_columns if cells[at])
            if not question:
                question = self._blank_question(tab, number, above)
                inputs = inputs or (inputs_above if question != GLOBAL else ())
            above, inputs_above = question if question != GLOBAL or above else None, inputs
            if inputs and question == GLOBAL:
                message = "an input belongs to one question, but this row is for all of them. Empty the cell."
                self._problem(tab, number, tab.inputs[inputs[0][0]], message)
            wanted = read_boolean(expected) if expected else None
            if expected and wanted is None:
                self._problem(tab, number, columns["expected"], _not_a_boolean(expected, check, tab, number))
            filled = {}
            for name, index in optional:
                if cells[index]:
                    try:
                        filled[name] = _READERS.get(name, _as_typed)(cells[index])
                    except UsageError as error:
                        self._problem(tab, number, index, str(error))
            if tab.grid.separator and "\n" in "".join(cells):
                self._refuse_swallowed_rows(tab, number, cells)
            if registration := self._registration(tab, number, test_type):
                attributes = {header: cells[index] for header, index in tab.extras.items() if cells[index]}
                description = CheckDescription(
                    registration.name, check, wanted, read_tags(tags), attributes, filled.get("weight")
                )
                evaluator = self._build(tab, number, description)
                if evaluator and len(self.problems) == before:
                    evaluator.origin = Origin(
                        tab.table, number, registration.name, as_meant(check), tab.grid.saved_file
                    )
                    yield Row(tab, number, question, evaluator, filled, inputs)

    def _problem(self, tab: Tab, number: int, column: int | None, message: str) -> None:
        self.problems.append(Problem(tab.grid.place(number, column), message))

    def _blank_question(self, tab: Tab, number: int, above: str | None) -> str:
        if above is None or self.blank_question == "global":
            return GLOBAL
        if self.blank_question is None:
            message = (
                "Question is empty. Repeat the question above, or type * to check every answer. "
                "(For a whole sheet: blank_question or --blank-question, 'above' or 'global'.)"
            )
            self._problem(tab, number, tab.table.columns["question"], message)
        return above

    def _registration(self, tab: Tab, number: int, test_type: str) -> Registration | None:
        column = tab.table.columns["test_type"]
        try:
            if not test_type:
                raise UsageError("test_type is empty. Name a check, such as Contains, or delete the row.")
            return self.registry.find(test_type[:200])
        except UsageError as error:
            if self.skip_unknown and isinstance(error, UnknownEvaluator):
                self.warnings.append(Problem(tab.grid.place(number, column), f"left out: {error}"))
            else:
                self._problem(tab, number, column, str(error))
            return None

    def _build(self, tab: Tab, number: int, description: CheckDescription) -> BaseEvaluator | None:
        try:
            return self.registry.build(description)
        except BadCheck as error:
            column = tab.extras[error.attribute] if error.attribute else tab.table.columns.get("check")
            self._problem(tab, number, column, str(error))
            return None

    def _refuse_swallowed_rows(self, tab: Tab, number: int, cells: list[str]) -> None:
        """A quote that is not closed runs on to the next one, and takes whole rows into its cell."""
        at = tab.table.columns["test_type"]
        for column, cell in enumerate(cells):
            for line in cell.splitlines()[1:]:
                parts = line.split(tab.grid.separator)
                if len(parts) > max(at, 2) and self.registry.knows(parts[at]):
                    self._problem(
                        tab,
                        number,
                        column,
                        'a quote (") is not closed, so the rows below ended up in this cell.',
                    )
                    return


def _as_typed(cell: str) -> str:
    """The same text whichever system saved it."""
    if "\r" in cell:
        cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    return cell if cell.isascii() else unicodedata.normalize("NFC", cell)


def _not_a_boolean(expected: str, check: str, tab: Tab, number: int) -> str:
    message = f"expected is {shorten(expected)!r}, but it takes true or false."
    if check:
        return message
    column = tab.table.columns.get("check")
    return (
        f"{message} Put the text to look for in "
        f"'check'{'' if column is None else f' ({cell_name(number, column)})'}."
    )
