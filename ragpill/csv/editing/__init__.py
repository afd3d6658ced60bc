"""Writes edits into a sheet's own file, and leaves everything else in the file as it is."""

import io
import itertools
import shutil
import time
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import xlsxwriter

from ragpill.common.files import locking, replacing
from ragpill.common.plain import digest
from ragpill.csv.editing.changes import CannotKeep, Changes, RowEdit, changes_to
from ragpill.csv.editing.text_edits import edited_text_file
from ragpill.csv.editing.turns import refuse_to_move_turns
from ragpill.csv.editing.xlsx_edits import edited_workbook
from ragpill.csv.formats.grid import Grid
from ragpill.csv.formats.links import is_url
from ragpill.csv.formats.tables import grids_in
from ragpill.csv.header import Tab
from ragpill.csv.problems import SheetError
from ragpill.csv.sheet_options import BlankQuestion
from ragpill.errors import UsageError
from ragpill.settings import home

__all__ = ["RowEdit", "Saved", "checked_changes", "keep_version", "save_edits"]


@dataclass
class Saved:
    """Where the edits went. `why_a_copy` is set if they went into a copy instead of the sheet."""

    path: Path
    backup: Path | None = None  # A copy of the version before, if the file was replaced.
    why_a_copy: str | None = None


def checked_changes(
    tabs: list[Tab], edits: Sequence[RowEdit], blank_question: BlankQuestion
) -> list[Changes]:
    """Turns edits of rows into changes of cells, without saving them.

    Raises `UsageError` if an edit names a tab or row that does not exist, or would reorder a conversation.
    """
    by_name = {tab.table.tab: tab for tab in tabs}
    for name in {edit.tab for edit in edits} - by_name.keys():
        raise UsageError(f"{tabs[0].grid.path} has no tab {name!r} with checks.")
    changes = [
        changes_to(tab, own, blank_question)
        for name, tab in by_name.items()
        if (own := [edit for edit in edits if edit.tab == name])
    ]
    for each in changes:
        refuse_to_move_turns(by_name[each.grid.tab], each)
    return changes


def save_edits(tabs: list[Tab], edits: Sequence[RowEdit], *, blank_question: BlankQuestion = None) -> Saved:
    """Saves edits into a sheet, or into a copy if its file cannot take them.

    Raises `UsageError` if the file has changed since it was read.

    Args:
        tabs: The tabs of one file, as they were read.
        edits: The changes to their rows.
        blank_question: What an empty question means in this sheet.
    """
    changes = checked_changes(tabs, edits, blank_question)
    grid, header = tabs[0].grid, tabs[0].table.header
    if not changes:
        return Saved(Path(grid.path))
    if not is_url(grid.path):
        _refuse_if_changed(Path(grid.path), grid.saved_file)
    try:
        content = _edited(grid, changes)
        _read_back(content, grid, header, changes)
    except CannotKeep as reason:
        copy = _write_copy(grid, header, changes)
        return Saved(copy, why_a_copy=f"{grid.path} is unchanged, since {reason}. The edits are in {copy}.")
    return _replace(Path(grid.path), grid.saved_file, content)


def _edited(grid: Grid, changes: list[Changes]) -> bytes:
    data = grid.saved_file
    if is_url(grid.path):
        raise CannotKeep("it is on the web")
    if grid.separator:
        return edited_text_file(changes[0])
    if (
        not zipfile.is_zipfile(io.BytesIO(data))
        or "content.xml" in zipfile.ZipFile(io.BytesIO(data)).namelist()
    ):
        raise CannotKeep("only xlsx and CSV files can be edited")
    return edited_workbook(data, changes)


def _grids(content: bytes, grid: Grid, header: list[str], encoding: str | None = None) -> list[Grid]:
    return grids_in(
        grid.path, content, lambda cells: len({cell.strip() for cell in cells} & {*header}), encoding=encoding
    )


def _read_back(content: bytes, grid: Grid, header: list[str], changes: list[Changes]) -> None:
    """Reads the edited content again, and raises `CannotKeep` unless it has exactly the expected rows."""
    wanted = {each.grid.tab: sorted(each.filled_rows()) for each in changes}
    # The next reader will detect the encoding, so that is tested too. The exception is a file whose encoding
    # already had to be given.
    is_detected = not grid.separator or _grids(grid.saved_file, grid, header)[0].rows == grid.rows
    try:
        found = {
            g.tab: sorted(filter(None, g.rows))
            for g in _grids(content, grid, header, None if is_detected else grid.encoding)
        }
    except SheetError:
        found = {}
    if any(found.get(name) != rows for name, rows in wanted.items()):
        raise CannotKeep("it would not read the same with the edits in it")


def _refuse_if_changed(path: Path, before: bytes) -> None:
    if not path.expanduser().is_file() or path.expanduser().read_bytes() != before:
        raise UsageError(f"{path} has changed on disk since it was read, so it is not overwritten.")


def _replace(path: Path, before: bytes, content: bytes) -> Saved:
    target = path.expanduser().resolve()
    if any(target.with_name(name).exists() for name in (f"~${target.name}", f".~lock.{target.name}#")):
        raise UsageError(
            f"{path} is open in a spreadsheet program, which would undo the edits. Close it there."
        )
    try:
        with locking(home(create=True) / "saving.lock"), replacing(target) as draft:
            draft.write_bytes(content)
            _refuse_if_changed(path, before)
            backup = keep_version(target, before)
            shutil.copymode(target, draft)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}.") from None
    return Saved(path, backup)


def keep_version(path: Path, content: bytes) -> Path:
    """Stores a copy of a file's content before the file is replaced, and returns the copy's path."""
    versions = home(create=True) / "sheet-versions"
    versions.mkdir(exist_ok=True)
    kept = versions / f"{path.stem}-{time.strftime('%Y%m%d-%H%M%S')}-{digest(content)[:6]}{path.suffix}"
    kept.write_bytes(content)
    return kept


def _write_copy(grid: Grid, header: list[str], changes: list[Changes]) -> Path:
    """Writes the edited texts of every tab into a new workbook, without their formatting."""
    beside = Path("sheet") if is_url(grid.path) else Path(grid.path).expanduser()
    names = (f"{beside.stem}-edited{'' if n == 1 else f'-{n}'}.xlsx" for n in itertools.count(1))
    path = next(path for path in map(beside.with_name, names) if not path.exists())
    edited = {each.grid.tab: each.filled_rows() for each in changes}
    with replacing(path) as draft, xlsxwriter.Workbook(draft) as book:
        as_text = book.add_format({"num_format": "@"})
        for each in _grids(grid.saved_file, grid, header, grid.encoding):
            tab = book.add_worksheet(each.tab[:31] or None)
            tab.set_column(0, 30, 24, as_text)
            for number, cells in enumerate(edited.get(each.tab, each.rows)):
                for column, text in enumerate(cells):
                    if text and tab.write_string(number, column, text + " " * text.endswith("</r>"), as_text):
                        raise UsageError(
                            f"{each.place(number + 1, column)} is too long for a workbook's cell."
                        )
    return path
