"""`review` and `publish`, which work on a run after it has ended."""

import os
import shlex
from pathlib import Path

from ragpill.api.review_outcome import ReviewOutcome
from ragpill.api.runs import Run, RunReference, load_run
from ragpill.csv.problems import refusal
from ragpill.csv.results_layout import COMMENT, KEY, VERDICT
from ragpill.errors import TrackingError, UsageError
from ragpill.reports.progress import Progress
from ragpill.reports.read_back import ExpertsWork, experts_work, not_in_the_sheet
from ragpill.reports.read_back.lines import read_results_file
from ragpill.reports.read_back.strays import stray_mark
from ragpill.results.reviews import add_reviews
from ragpill.running.run_options import with_settings
from ragpill.tracking import Tracker


def review(
    results: str | os.PathLike[str] | None = None,
    *,
    run: RunReference | None = None,
    update: str | os.PathLike[str] | None = None,
) -> ReviewOutcome:
    """Take in the expert's work from a results file, and say how far a run agrees with all stored verdicts.

    Args:
        results: A results workbook or CSV file with verdicts, comments or changed rows. Without it, nothing
            new is stored.
        run: The run to measure. The default is the one that the file was made from, or else the latest.
        update: The sheet to which the edited, added and deleted rows are applied. Without it, they are
            only listed.
    """
    if results is None:
        if update is not None:
            raise UsageError("to update a sheet, also name the results file that has the changes.")
        return _agreement_of(load_run(run or "latest"))
    file = read_results_file(Path(results))
    if not file.tabs:
        raise refusal(
            file.path, f"it has no {VERDICT!r} and {KEY!r} columns. Make one with --out results.xlsx."
        )
    work = experts_work(file, load_run)
    has_work = bool(work.reviews or work.changes or work.strays)
    if not has_work and not any(VERDICT in line.added or COMMENT in line.added for line in file.lines):
        outcome = _agreement_of(load_run(run)) if run else ReviewOutcome(work.run)
        outcome.is_untouched = True
        return outcome
    if work.reviews:  # These are stored first, so that they are kept even if the sheet cannot be updated.
        add_reviews(work.run.path, work.reviews)
    outcome = _agreement_of(load_run(run)) if run else ReviewOutcome(work.run)
    outcome.stored, outcome.changes, outcome.strays = work.reviews, work.changes, work.strays
    taken_in = {*map(stray_mark, work.strays), *filter(None, (change.listed_mark for change in work.changes))}
    if update is not None:
        taken_in |= _update(work, os.fspath(update), file.path, outcome)
    elif waiting := not_in_the_sheet(work, work.changes):
        sheet = work.run.tables[waiting[0].table].path or "SHEET"
        outcome.waiting = waiting
        outcome.command = shlex.join(["ragpill", "review", file.path, "--update", sheet])
    if taken_in:
        add_reviews(work.run.path, [], taken_in)
    if work.reviews and work.run.mlflow_run_id and with_settings({})["mlflow"]:
        try:
            publish(work.run, quiet=True)
        except TrackingError as error:
            outcome.mlflow_error = (
                f"{error} The verdicts are kept; `ragpill publish {work.run.run_id}` uploads them."
            )
    return outcome


def _agreement_of(run: Run) -> ReviewOutcome:
    outcome = ReviewOutcome(run)
    if not outcome.by_evaluator:
        raise UsageError(f"no stored review is about an answer of run {run.run_id}.")
    return outcome


def _update(work: ExpertsWork[Run], sheet: str, results: str, outcome: ReviewOutcome) -> set[str]:
    """Applies the changed rows to the sheet, and returns the marks of the changes that it now has."""
    from ragpill.reports.read_back.merging import Merge

    if Path(sheet).resolve() == Path(results).resolve():
        raise UsageError(f"{sheet} is the results file itself. Name the sheet that was run.")
    merge = Merge(work.run, work.changes, sheet)
    outcome.saved, outcome.applied, outcome.conflicts = merge.save(), merge.applied, merge.conflicts
    outcome.problems = merge.problems_of(outcome.saved.path) if outcome.saved else []
    return merge.settled


def publish(run: Run, *, tracker: Tracker | None = None, quiet: bool = False) -> str:
    """Uploads what MLflow still lacks of a run, and returns a line that says where it is.

    Args:
        run: The run.
        tracker: An upload process that has been started already. It is closed afterwards.
        quiet: Whether to show no progress bar.
    """
    with tracker or Tracker() as tracker, Progress("MLflow", len(run.gradings), quiet=quiet) as progress:
        tracker.follow(run.path)
        return tracker.finish(run, progress.reach)
