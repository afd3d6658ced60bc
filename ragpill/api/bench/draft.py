"""Keeps the edits that are not in the sheet yet. Each is written to disk before the page is answered."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from ragpill.common.files import replacing
from ragpill.csv.editing.row_pairs import content, equal_rows
from ragpill.errors import UsageError

DRAFT_FORMAT = 1

Cells = dict[str, str]  # The key is a standard column's name, or else the header as it was typed.
RowKey = tuple[str, int]  # The tab's name and the row's number.


class Change(msgspec.Struct, omit_defaults=True):
    """An edit, addition or deletion of one row. A new row has a number beyond the end of its tab."""

    tab: str
    row: int
    cells: Cells  # Only the cells that differ from `before`.
    # The row as the file has it, which is used to find it again. It is `None` for a new row.
    before: Cells | None = None
    is_deleted: bool = False
    after: int | None = None  # The row of the file that a new row follows.

    @property
    def key(self) -> RowKey:
        return self.tab, self.row


class _File(msgspec.Struct):
    format: int
    edition: str
    steps: list[list[Change]]


class Draft:
    """The unsaved edits of one sheet.

    Attributes:
        steps: The changes, grouped so that one undo takes back one step.
        edition: A digest of the version of the file whose row numbers the changes use.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            stored = msgspec.json.decode(path.read_bytes(), type=_File) if path.exists() else None
        except msgspec.DecodeError as error:
            raise UsageError(f"the unsaved edits in {path} are damaged: {error}") from None
        if stored and stored.format > DRAFT_FORMAT:
            raise UsageError(f"the unsaved edits in {path} need a newer ragpill.")
        self.edition, self.steps = (stored.edition, stored.steps) if stored else ("", [])

    def keep(self, edition: str, steps: list[list[Change]]) -> None:
        with replacing(self._path) as draft:
            draft.write_bytes(msgspec.json.encode(_File(DRAFT_FORMAT, edition, steps)))
        self.edition, self.steps = edition, steps

    @property
    def changes(self) -> dict[RowKey, Change]:
        """The latest change to each row, without those that would leave the file as it is."""
        return self.changes_after([])

    def changes_after(self, step: list[Change]) -> dict[RowKey, Change]:
        """What `changes` would be after one more step."""
        last = {change.key: change for each in (*self.steps, step) for change in each}
        return {
            key: change
            for key, change in last.items()
            if (change.before is not None if change.is_deleted else change.cells)
        }

    def move_to(self, edition: str, rows: dict[RowKey, Cells], ends: dict[str, int]) -> list[Change]:
        """Carries the edits over to a file that has changed, and returns those whose rows it no longer has.

        An edit of such a row becomes a new row, so that it is not lost.

        Args:
            edition: The digest of the changed file.
            rows: Its rows.
            ends: The number of the last row of each of its tabs.
        """
        changes = self.changes
        in_file = {key: change.before for key, change in changes.items() if change.before is not None}
        moved = equal_rows(in_file, rows, lambda old, new: (old[0] != new[0], abs(old[1] - new[1])))
        contents = set(map(content, rows.values()))
        ends, steps, unplaced = dict(ends), [], []
        for key, change in changes.items():
            whole = (change.before or {}) | change.cells
            if key in moved:
                tab, row = moved[key]
                steps.append([replace(change, tab=tab, row=row)])
            elif change.is_deleted:
                unplaced.append(change)
            elif content(whole) not in contents:  # Otherwise the file already has this edit.
                tab = change.tab if change.tab in ends else next(iter(ends))
                ends[tab] += 1
                question = whole.get("question")
                others = [n for (t, n), cells in rows.items() if t == tab and cells["question"] == question]
                steps.append([Change(tab, ends[tab], whole, after=max(others, default=None))])
                unplaced += [change] * (change.before is not None)
        self.keep(edition, steps)
        return unplaced
