"""`review` and `publish`: what is done with a run after it has ended."""

import os
from pathlib import Path

from ragpill.analysis.agreement import Agreement
from ragpill.analysis.reviewed_file import store_verdicts
from ragpill.api.runs import Run, RunReference, load_run
from ragpill.errors import TrackingError
from ragpill.reports.progress import Progress
from ragpill.running.run_options import with_settings
from ragpill.tracking import Tracker


def review(results: str | os.PathLike[str] | None = None, *, run: RunReference | None = None) -> Agreement:
    """Store the expert's verdicts from a results file, and say how far a run agrees with all stored ones.

    Args:
        results: A results workbook or CSV file in which "Your verdict" is filled in. Without it, nothing
            new is stored.
        run: The run to measure. The default is the one that the file was made from, or else the latest.
    """
    reviewed = store_verdicts(Path(results), load_run) if results else None
    agreement = Agreement(load_run(run or reviewed or "latest"))
    if reviewed and reviewed.mlflow_run_id and with_settings({})["mlflow"]:
        try:
            publish(reviewed, quiet=True)
        except TrackingError as error:
            agreement.mlflow_error = (
                f"{error} The verdicts are kept; `ragpill publish {reviewed.run_id}` uploads them."
            )
    return agreement


def publish(run: Run, *, tracker: Tracker | None = None, quiet: bool = False) -> str:
    with tracker or Tracker() as tracker, Progress("MLflow", len(run.gradings), quiet=quiet) as progress:
        tracker.follow(run.path)
        return tracker.finish(run, progress.reach)
