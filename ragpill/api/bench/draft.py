"""The edits that are not in the sheet yet. They are on disk before the page hears that they were made."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from ragpill.common.files import replacing
from ragpill.csv.editing.row_pairs import content, equal_rows
from ragpill.errors import UsageError

DRAFT_FORMAT = 1

Cells = dict[str, str]  # by a standard column's name, or else by the header as typed
RowKey = tuple[str, int]  # the tab's name and the row's number


class Change(msgspec.Struct, omit_defaults=True):
    """What has become of one row. A new row has a number beyond the end of its tab."""

    tab: str
    row: int
    cells: Cells  # those that differ from `before`
    before: Cells | None = None  # the row in the file, by which it is found again; `None` for a new row
    is_deleted: bool = False
    after: int | None = None  # the row of the file that a new row follows

    @property
    def key(self) -> RowKey:
        return self.tab, self.row


class _File(msgspec.Struct):
    format: int
    edition: str
    steps: list[list[Change]]


class Draft:
    """`steps` are what undo takes back. `edition` stands for the file whose row numbers they use."""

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
        """The last change to each row, unless it leaves the file as it is."""
        return self.changes_after([])

    def changes_after(self, step: list[Change]) -> dict[RowKey, Change]:
        last = {change.key: change for each in (*self.steps, step) for change in each}
        return {
            key: change
            for key, change in last.items()
            if (change.before is not None if change.is_deleted else change.cells)
        }

    def move_to(self, edition: str, rows: dict[RowKey, Cells], ends: dict[str, int]) -> list[Change]:
        """Carry the edits over to a file that has changed, and give those whose rows are no longer in it.

        Such an edit becomes a new row, so that it is not lost. `ends` has each tab's last row number.
        """
        changes = self.changes
        in_file = {key: change.before for key, change in changes.items() if change.before is not None}
        moved = equal_rows(in_file, rows, lambda old, new: (old[0] != new[0], abs(old[1] - new[1])))
        contents = set(map(content, rows.values()))
        ends, steps, homeless = dict(ends), [], []
        for key, change in changes.items():
            whole = (change.before or {}) | change.cells
            if key in moved:
                tab, row = moved[key]
                steps.append([replace(change, tab=tab, row=row)])
            elif change.is_deleted:
                homeless.append(change)
            elif content(whole) not in contents:  # Otherwise the file already has this edit.
                tab = change.tab if change.tab in ends else next(iter(ends))
                ends[tab] += 1
                question = whole.get("question")
                others = [n for (t, n), cells in rows.items() if t == tab and cells["question"] == question]
                steps.append([Change(tab, ends[tab], whole, after=max(others, default=None))])
                homeless += [change] * (change.before is not None)
        self.keep(edition, steps)
        return homeless
