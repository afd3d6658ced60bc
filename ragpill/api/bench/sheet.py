"""Loads a sheet as it would be if some changes were saved, with the same reader that a run uses."""

from collections.abc import Collection, Iterable, Mapping
from hashlib import blake2b
from pathlib import Path
from typing import Any

from pydantic_evals import Dataset

from ragpill.api.bench.draft import Cells, Change, RowKey
from ragpill.csv.cases import CaseBuilder
from ragpill.csv.editing import RowEdit, Saved, checked_changes, save_edits
from ragpill.csv.formats.grid import trimmed
from ragpill.csv.formats.links import is_url
from ragpill.csv.header import OPTIONAL, STANDARD, Tab, input_name
from ragpill.csv.problems import Problem, SheetError
from ragpill.csv.rows import GLOBAL, RowReader
from ragpill.csv.sheet_options import SheetOptions
from ragpill.csv.testset import Loaded, load_sheets
from ragpill.evaluators.registry import Registry
from ragpill.results.records import Table


class Sheet:
    """One file, as it was when it was read. Raises `SheetError` if no tab of it can be read."""

    def __init__(self, path: str, options: SheetOptions, registry: Registry) -> None:
        self.path, self._options, self._registry = path, options, registry
        self.loaded = load_sheets(path, None, options)
        if not self.loaded.tabs:
            raise SheetError(self.loaded.problems)
        self.tabs = {tab.table.tab: tab for tab in self.loaded.tabs}
        self._content = self.loaded.tabs[0].grid.saved_file
        self.edition = blake2b(self._content, digest_size=6).hexdigest()
        self._names = {name: _column_names(tab) for name, tab in self.tabs.items()}
        self._read_rows = {(row.tab.table.tab, row.number): row for row in self.loaded.rows}
        of_rows = set(self.with_changes({}).problems) if self.loaded.problems else set()
        # These problems are in the file itself, such as a cell that the spreadsheet turned into a date. No
        # edit in the workbench can mend them.
        self.file_problems = [
            problem
            for problem in self.loaded.problems
            if problem not in of_rows and (self.loaded.dataset.cases or self.row_of(problem))
        ]

    @property
    def has_changed_on_disk(self) -> bool:
        path = Path(self.path).expanduser()
        return not is_url(self.path) and not (path.is_file() and path.read_bytes() == self._content)

    @property
    def ends(self) -> dict[str, int]:
        return {name: len(tab.grid.rows) for name, tab in self.tabs.items()}

    def row_keys(self) -> list[RowKey]:
        return [(name, number) for name, tab in self.tabs.items() for number in tab.table.rows]

    def cells(self, key: RowKey) -> Cells | None:
        """A row of the file.

        An empty question is filled in, so that the row no longer depends on those above.
        """
        typed = self.tabs[key[0]].table.rows.get(key[1])
        if typed is None:
            return None
        cells = {"question": ""} | dict(zip(self._names[key[0]], typed, strict=False))
        cells.pop("", None)
        if not cells["question"] and (row := self._read_rows.get(key)):
            header = row.tab.table.header
            cells |= {header[row.tab.inputs[name]]: text for name, text in row.inputs}
            cells["question"] = row.question
        return cells

    def row_of(self, problem: Problem) -> RowKey | None:
        """The row that a problem is about, or `None` if it is not about one row."""
        cell = problem.place.rstrip("0123456789")
        number = problem.place[len(cell) :]
        for name, tab in self.tabs.items() if number else ():
            start = tab.grid.place(1).removesuffix("row 1")
            if cell.startswith(start) and "!" not in cell[len(start) :]:
                return name, int(number)
        return None

    def with_changes(
        self, changes: Mapping[RowKey, Change], only: Collection[RowKey] | None = None
    ) -> Loaded:
        """Loads the sheet with these changes.

        With `only`, just those rows are loaded. They must include every row of each case that they belong to.
        """
        loaded = Loaded(Dataset[Any, Any, Any](name=self.loaded.dataset.name, cases=[]))
        for name, tab in self.tabs.items():
            own = {row: change for (of, row), change in changes.items() if of == name}
            numbers = {*tab.table.rows, *own} if only is None else {row for of, row in only if of == name}
            loaded.tabs.append(self._edited(tab, own, numbers))
        reader = RowReader(
            self._registry,
            self._options.get("blank_question"),
            self._options.get("skip_unknown_evaluators", False),
            loaded.problems,
            loaded.warnings,
        )
        loaded.rows = [row for tab in loaded.tabs for row in reader.read(tab)]
        builder = CaseBuilder(loaded.problems, loaded.warnings)
        loaded.case_rows = builder.group(loaded.rows)
        loaded.dataset.cases += builder.cases(loaded.case_rows)
        loaded.dataset.evaluators += builder.global_evaluators(loaded.rows)
        return loaded

    def _edited(self, tab: Tab, changes: Mapping[int, Change], numbers: Iterable[int]) -> Tab:
        table, names = tab.table, self._names[tab.table.tab]
        added = [*{name: 0 for c in changes.values() for name in c.cells if name not in names}]
        columns, extras, inputs = dict(table.columns), dict(tab.extras), dict(tab.inputs)
        for index, name in enumerate(added, len(names)):
            known = columns if name in (*STANDARD, *OPTIONAL) else inputs if input_name(name) else extras
            known[input_name(name) or name] = index

        def position(number: int) -> tuple[int, int]:
            return (changes[number].after or number if number in changes else number), number

        rows, at = {}, table.columns["question"]
        for number in sorted(numbers, key=position):
            typed, change = table.rows.get(number), changes.get(number)
            if change is None and typed and "".join(typed[at : at + 1]):
                rows[number] = typed
            elif not (change and change.is_deleted):
                cells = (self.cells((table.tab, number)) or {}) | (change.cells if change else {})
                rows[number] = trimmed([cells.get(name, "") for name in (*names, *added)])
        return Tab(
            tab.grid, Table(table.path, table.tab, table.header + added, rows, columns), extras, inputs
        )

    def refuse_unless_savable(self, changes: Iterable[Change]) -> None:
        checked_changes(self.loaded.tabs, self._edits(changes), self._options.get("blank_question"))

    def save(self, changes: Iterable[Change]) -> Saved:
        return save_edits(
            self.loaded.tabs, self._edits(changes), blank_question=self._options.get("blank_question")
        )

    def _edits(self, changes: Iterable[Change]) -> list[RowEdit]:
        edits = []
        for change in changes:
            headers = dict(zip(self._names[change.tab], self.tabs[change.tab].table.header, strict=True))
            cells = {headers.get(name, name): text for name, text in change.cells.items()}
            row = None if change.before is None else change.row
            edits.append(RowEdit(change.tab, row, cells, change.is_deleted, change.after))
        return edits


def global_keys(loaded: Loaded) -> list[RowKey]:
    return [(row.tab.table.tab, row.number) for row in loaded.rows if row.question == GLOBAL]


def _column_names(tab: Tab) -> list[str]:
    standard = {index: name for name, index in tab.table.columns.items()}
    return [standard.get(index, header) for index, header in enumerate(tab.table.header)]
