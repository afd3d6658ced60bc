"""Reads what an expert did in a results file: their verdicts, comments and changes to the rows."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from ragpill.csv.problems import Problem, SheetError, refusal
from ragpill.reports.read_back.lines import ResultsFile
from ragpill.reports.read_back.row_changes import RowChange, RowChanges
from ragpill.reports.read_back.strays import strays_in
from ragpill.reports.read_back.verdicts import reviews_in
from ragpill.results.reviews import Review, changes_taken_in
from ragpill.results.run_results import RunResults

SomeRun = TypeVar("SomeRun", bound=RunResults)


@dataclass
class ExpertsWork(Generic[SomeRun]):
    run: SomeRun
    reviews: list[Review]
    changes: list[RowChange]
    strays: list[Problem]  # Typing that is neither a review nor a change to the sheet.


def experts_work(file: ResultsFile, load_run: Callable[[str], SomeRun]) -> ExpertsWork[SomeRun]:
    """Finds all that was changed in a results file. Raises `SheetError` for cells that make no sense."""
    run_ids = {line.key.run_id for line in file.lines if line.key}
    if len(run_ids) != 1:
        why = "it mixes rows of several runs." if run_ids else "its hidden column is empty in every row."
        raise refusal(file.path, why)
    run = load_run(run_ids.pop())
    rows = RowChanges(run, file)
    return ExpertsWork(run, reviews_in(run, rows.known_lines), rows.changes, strays_in(run, file, rows))


def not_in_the_sheet(work: ExpertsWork[SomeRun], changes: list[RowChange]) -> list[RowChange]:
    """The changes that `review --update` has not applied, and that nobody has made in the sheet by hand."""
    settled = changes_taken_in(work.run.path)
    waiting = [change for change in changes if not change.marks <= settled]
    for sheet in {work.run.tables[change.table].path for change in waiting}:
        if Path(sheet).is_file():
            from ragpill.reports.read_back.merging import Merge

            with suppress(SheetError):
                merge = Merge(work.run, waiting, sheet)
                settled |= merge.settled.difference(*(change.marks for change in merge.applied))
    return [change for change in waiting if not change.marks <= settled]
