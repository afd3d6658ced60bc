"""Keeps a report from replacing a sheet, recorded answers, or an expert's work that nobody has read back."""

from pathlib import Path

from ragpill.csv.editing import keep_version
from ragpill.csv.formats.grid import Grid
from ragpill.csv.problems import SheetError
from ragpill.errors import UsageError
from ragpill.reports.read_back import ExpertsWork, experts_work, not_in_the_sheet
from ragpill.reports.read_back.lines import ResultsFile, read_results_file
from ragpill.reports.read_back.strays import stray_mark
from ragpill.reports.sealing import is_sealed
from ragpill.results.reviews import changes_taken_in, read_reviews
from ragpill.results.run_results import RunResults
from ragpill.results.runfile import RUN_FILE, read_ends
from ragpill.results.stored_runs import find_run_file
from ragpill.settings import home

# A board's workbook has this mark in its first cell, and a board's CSV has it as its last header.
BOARD_MARK = "ragpill board"
BOARD_TABS = ("Board", "Tags", "Questions")


def _is_a_board(grids: list[Grid]) -> bool:
    """Whether a file is a board as ragpill wrote it, with no tab or last column that someone added."""
    if not (grids and grids[0].rows and all(grid.tab in ("", *BOARD_TABS) for grid in grids)):
        return False
    first = grids[0].rows[0]
    return (
        first == [BOARD_MARK] if grids[0].tab else [*first[:2], *first[-1:]] == ["name", "run_id", BOARD_MARK]
    )


def refuse_to_overwrite(path: Path) -> None:
    """Raises `UsageError` unless the file is ragpill's own and all work in it has been taken in."""
    if not path.stat().st_size or is_sealed(path):
        return
    try:
        file = read_results_file(path)
    except SheetError:
        file = ResultsFile(str(path), [], [])
    if not file.tabs:
        if _is_a_board(file.grids):
            return
        raise UsageError(
            f"{path} cannot be read as ragpill's results, so it is not overwritten. Choose another name."
        )
    first = f"Run `ragpill review {path}` first, or choose another name."
    try:
        work = experts_work(file, _local_run)
    except SheetError as error:
        raise UsageError(f"{path} has work that is not stored ({error.problems[0]}) {first}") from None
    except FileNotFoundError:
        raise UsageError(
            f"{path} may have been edited, and its run is not in {home()} to compare it with. {first}"
        ) from None
    if _has_unstored_reviews(work):
        raise UsageError(f"{path} has a verdict or a comment that is not stored. {first}")
    taken_in = changes_taken_in(work.run.path)
    if stray := next((stray for stray in work.strays if stray_mark(stray) not in taken_in), None):
        raise UsageError(f"{path} has typing that is not stored ({stray.place}). {first}")
    unlisted = [change for change in work.changes if change.listed_mark not in taken_in]
    for change in not_in_the_sheet(work, unlisted):
        sheet = work.run.tables[change.table].path or "SHEET"
        raise UsageError(
            f"{path} has a row that was {change.kind} ({change.place}), and the change is not stored in the "
            f"sheet. Run `ragpill review {path} --update {sheet}` first, or choose another name."
        )


def keep_if_edited(path: Path) -> None:
    """Keeps a copy of a results file that someone has saved, as its colours and notes would be lost."""
    if path.exists() and path.stat().st_size and not is_sealed(path):
        keep_version(path, path.read_bytes())


def _local_run(run_id: str) -> RunResults:
    """Reads a run from this computer. Unlike `load_run`, it never asks MLflow for one."""
    if path := find_run_file(run_id):
        return RunResults.read(path)
    # The folders of fetched runs and of the workbench's runs are not named after the run.
    for path in home().glob(f"*/*/{RUN_FILE}"):
        if path.parent.parent.name != "runs" and (start := read_ends(path)[0]) and start.run_id == run_id:
            return RunResults.read(path)
    raise FileNotFoundError(run_id)


def _has_unstored_reviews(work: ExpertsWork[RunResults]) -> bool:
    stored = {(r.key, r.answer_digest, r.passes, r.comment) for r in read_reviews(work.run.path)}
    return any((r.key, r.answer_digest, r.passes, r.comment) not in stored for r in work.reviews)
