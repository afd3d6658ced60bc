"""Works out how an expert's changes apply to the sheet as it is now."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ragpill.common.redaction import MASK
from ragpill.csv.editing import RowEdit, Saved, save_edits
from ragpill.csv.editing.handing_over import handed_over
from ragpill.csv.editing.row_pairs import Cells, content, named_rows, paired_rows, telling_headers
from ragpill.csv.formats.links import name_of
from ragpill.csv.header import STANDARD, Tab
from ragpill.csv.problems import Problem
from ragpill.csv.results_layout import authors_headers
from ragpill.csv.sheet_options import BlankQuestion
from ragpill.csv.testset import load_sheets, read_tabs
from ragpill.evaluators.registry import Registry, name_key
from ragpill.reports.read_back.row_changes import RowChange, quoted
from ragpill.reports.sheet_rows import CUT
from ragpill.results.records import Table
from ragpill.results.reviews import changes_taken_in
from ragpill.results.run_results import RunResults


class Merge:
    """Compares three versions of each changed row: as it was run, as the expert left it, and as it is now.

    Attributes:
        applied: What saving will change, each with its place in the sheet.
        conflicts: What is left alone, and why.
        settled: The marks of the changes that the sheet has once it is saved.
    """

    def __init__(self, run: RunResults, changes: Sequence[RowChange], sheet: str) -> None:
        self._run, self._taken_in = run, changes_taken_in(run.path)
        self._edits: list[RowEdit] = []
        self.applied: list[RowChange] = []
        self.conflicts: list[Problem] = []
        self.settled: set[str] = set()
        name = name_of(sheet)
        tables = _tables_from(run, name)
        first = run.tables[tables[0]] if tables else Table("", "", [], {})
        headers: Any = {
            f"{role}_column": first.header[at] for role, at in first.columns.items() if role in STANDARD
        }
        self._headers = headers
        self._tabs = read_tabs(sheet, headers)
        by_name = {tab.table.tab: tab for tab in self._tabs}
        only = self._tabs[0] if len(self._tabs) == len(tables) == 1 else None
        for index, table in enumerate(run.tables):
            own = [change for change in changes if change.table == index and change.marks - self._taken_in]
            tab = by_name.get(table.tab, only) if index in tables else None
            if own and tab:
                self._merge_tab(table, tab, own)
            elif own:
                where = f"the tab {table.tab!r}" if index in tables else table.path
                self.conflicts += (
                    Problem(c.place, f"this row belongs to {where}, not to {name}.") for c in own
                )

    def save(self) -> Saved | None:
        return (
            save_edits(self._tabs, self._edits, blank_question=self._blank_question) if self._edits else None
        )

    def problems_of(self, sheet: Path) -> list[Problem]:
        """The problems that would stop the next run. Rows of the team's own evaluators are not checked."""
        used = {check.test_type for case in self._run.planned.values() for check in case.checks}
        loaded = load_sheets(sheet, None, self._headers | {"blank_question": self._blank_question})
        own = {name_key(name) for name in used} - {name_key(entry.name) for entry in Registry().entries()}
        unchecked = {
            tab.grid.place(number, at)
            for tab in loaded.tabs
            for number, cells in tab.table.rows.items()
            if name_key("".join(cells[(at := tab.table.columns["test_type"]) : at + 1])) in own
        }
        return [each for each in loaded.problems if each.place not in unchecked]

    @cached_property
    def _blank_question(self) -> BlankQuestion:
        """What an empty question meant when the sheet was run."""
        for case in self._run.planned.values():
            for check in case.checks:
                if check.row is not None and not check.is_global:
                    table = self._run.tables[check.table]
                    if not any(table.rows[check.row][table.columns["question"] :][:1]):
                        return "above"
        return "global"

    def _merge_tab(self, table: Table, tab: Tab, changes: list[RowChange]) -> None:
        now, telling = named_rows(tab.table), telling_headers(table)
        columns = set(authors_headers(table.header))
        in_old_columns = {
            n: {name: cells[name] for name in cells.keys() & columns} for n, cells in now.items()
        }
        moved = paired_rows(named_rows(table), in_old_columns, telling)
        paired = set(moved.values())
        new_rows = {content(cells) for number, cells in now.items() if number not in paired}
        for change in changes:
            number = moved.get(change.row or 0)
            wanted = {name: text for name, text in (change.before | change.cells).items() if text}
            if change.kind == "deleted":
                self._delete(change, tab, number, now)
            elif content(wanted) in new_rows:
                self.settled |= change.marks
            elif change.kind == "added" and telling[0] not in wanted:
                self.conflicts.append(
                    Problem(change.place, "the new row has no question. Type it, or * for all.")
                )
            elif change.kind == "added" and _is_a_turn_before_the_last(wanted, number, tab, now):
                message = "a workbook takes new rows only at its end. Insert this turn in the sheet yourself."
                self.conflicts.append(Problem(change.place, message))
            elif change.kind == "added":
                self._apply(change, tab, None, after=number)
            elif number is None:
                message = f"{tab.grid.place()} no longer has this row, or it has changed too much to be told."
                self.conflicts.append(Problem(change.place, message))
            else:
                self._edit(change, tab, number, now[number])
        self._hand_over(tab, now, changes[0].table)

    def _hand_over(self, tab: Tab, now: dict[int, Cells], table: int) -> None:
        """Moves each deleted row's reference and other settings to another row of the same question."""
        edits = {edit.row: edit for edit in self._edits if edit.tab == tab.table.tab and edit.row}
        deleted = [number for number, edit in edits.items() if edit.is_deleted]
        edited = {n: now[n] | edit.cells for n, edit in edits.items()}
        rows = now | {n: {name: text for name, text in cells.items() if text} for n, cells in edited.items()}
        for number, cells in handed_over(tab, rows, deleted, blank_is_above=self._blank_question == "above"):
            self._apply(RowChange("edited", "", now[number], cells, table, None), tab, number)

    def _delete(self, change: RowChange, tab: Tab, number: int | None, now: dict[int, Cells]) -> None:
        if number is None:
            self.settled |= change.marks
        elif now[number] == change.before:
            self._apply(change, tab, number)
        else:
            message = "the expert deleted this row, but it has been edited in the sheet."
            self.conflicts.append(Problem(tab.grid.place(number), message))

    def _edit(self, change: RowChange, tab: Tab, number: int, now: Cells) -> None:
        applicable: Cells = {}
        names = authors_headers(tab.table.header)
        for name, typed in change.cells.items():
            current = now.get(name, "")
            where = tab.grid.place(number, names.index(name) if name in names else None)
            if typed == current or change.mark(name, typed) in self._taken_in:
                self.settled.add(change.mark(name, typed))
            elif CUT.strip() in typed or (MASK in typed and MASK not in current):
                message = f"{change.place} shows only part of this cell, so edit it here."
                self.conflicts.append(Problem(where, message))
            elif current == change.before.get(name, "") or change.mark(name, current) in self._taken_in:
                applicable[name] = typed
            else:
                message = (
                    f"{name} was {quoted(change.before.get(name))}. The sheet now has {quoted(current)}, "
                    f"and {change.place} has {quoted(typed)}."
                )
                self.conflicts.append(Problem(where, message))
        if applicable:
            self._apply(replace(change, before=now, cells=applicable), tab, number)

    def _apply(self, change: RowChange, tab: Tab, number: int | None, after: int | None = None) -> None:
        headers = dict(zip(authors_headers(tab.table.header), tab.table.header, strict=True))
        cells = {headers.get(name, name): text for name, text in change.cells.items()}
        self._edits.append(RowEdit(tab.table.tab, number, cells, change.kind == "deleted", after))
        self.applied.append(replace(change, place=tab.grid.place(number)))
        self.settled |= change.marks


def _is_a_turn_before_the_last(cells: Cells, after: int | None, tab: Tab, now: dict[int, Cells]) -> bool:
    """Whether a new row is a turn in mid-conversation, which cannot go to the end of a workbook."""
    table = tab.table
    if tab.grid.separator or "conversation_id" not in table.columns:
        return False
    conversation, question = (table.header[table.columns[name]] for name in ("conversation_id", "question"))
    if conversation not in cells:
        return False
    turns = {n: row.get(question) for n, row in now.items() if row.get(conversation) == cells[conversation]}
    return cells.get(question) not in turns.values() and (after or 0) < max(turns, default=0)


def _tables_from(run: RunResults, sheet: str) -> list[int]:
    """The indexes of the run's tables that came from this file.

    If the run had only one file, that is taken to be this one, even if it has been renamed.
    """
    paths = {table.path for table in run.tables}
    if len(paths) > 1:
        paths = (paths & {sheet}) or {path for path in paths if Path(path).name == Path(sheet).name}
    return [index for index, table in enumerate(run.tables) if table.path in paths and len(paths) == 1]
