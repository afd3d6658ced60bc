"""Reads the `gold_sources` column.

A sheet may use this header for a check of its own. So the column also stays among each row's attributes, and
its cells are refused only in a sheet that measures retrieval.
"""

from collections.abc import Iterator

from ragpill.base.metadata import read_gold_sources
from ragpill.csv.problems import Problem
from ragpill.csv.rows import GLOBAL, Row
from ragpill.evaluators.any_of import leaves
from ragpill.results.records import is_gold_header


class GoldColumn:
    def __init__(self, rows: list[Row]) -> None:
        tabs = {id(row.tab): row.tab for row in rows}
        self._columns = {
            key: index
            for key, tab in tabs.items()
            for text, index in tab.extras.items()
            if is_gold_header(text)
        }
        self._retrieval_rows = {
            id(row): row for row in rows if any(e.reads_gold_sources for e in leaves(row.evaluator))
        }

    def _filled(self, rows: list[Row]) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Yields the place of each filled `gold_sources` cell, and the document names in it."""
        for row in rows if self._columns else ():
            at, cells = self._columns.get(id(row.tab)), row.tab.table.rows[row.number]
            if at is not None and at < len(cells) and (names := read_gold_sources(cells[at])):
                yield row.tab.grid.place(row.number, at), names

    def of_case(self, rows: list[Row], problems: list[Problem]) -> list[str]:
        """Returns the gold documents of the case with these rows, and adds any faults to `problems`."""
        filled = list(self._filled(rows))
        others = [place for place, names in filled if names != filled[0][1]]
        if self._retrieval_rows:
            problems += (Problem(at, f"gold_sources differs from {filled[0][0]}. Keep one.") for at in others)
            message = "this question has no gold_sources. Name its documents in that column, one a line."
            problems += (
                Problem(r.place("test_type"), message)
                for r in rows
                if id(r) in self._retrieval_rows and not filled
            )
        return list(filled[0][1]) if filled and not others else []

    def check_global_rows(self, rows: list[Row], problems: list[Problem], warnings: list[Problem]) -> None:
        """Refuses gold documents on a `*` row, and warns of a retrieval check that no question can use."""
        if not self._retrieval_rows:
            return
        for_all = [row for row in rows if row.question == GLOBAL]
        message = "gold_sources belongs to one question, but this row is for all of them. Empty the cell."
        problems += (Problem(place, message) for place, _ in self._filled(for_all))
        if not any(self._filled(rows)):
            message = "no question has gold_sources, so this row is skipped for all of them."
            warnings += (
                Problem(r.place("test_type"), message) for r in for_all if id(r) in self._retrieval_rows
            )
