"""The functions that users call: each joins the parts below into one job."""

import asyncio
import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Any, Unpack

from ragpill.api.runs import Run, RunReference
from ragpill.api.runs import compare as compare
from ragpill.api.runs import load_run as load_run
from ragpill.common.loops import in_daemon_thread
from ragpill.errors import TrackingError
from ragpill.results.run_results import RunResults
from ragpill.results.runfile import RUN_FILE
from ragpill.running.run_options import RunOptions
from ragpill.settings import Settings
from ragpill.tracking import Tracker

if TYPE_CHECKING:
    from pydantic_evals import Dataset

    from ragpill.analysis.agreement import Agreement
    from ragpill.running.execution import Execution


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a run. `run` has what was finished, as does `load_run("latest")`."""

    def __init__(self, run: Run) -> None:
        super().__init__(f"load_run({run.run_id!r}) has what was finished; pass resume=True to go on")
        self.run = run


def review(results: str | os.PathLike[str] | None = None, *, run: RunReference | None = None) -> "Agreement":
    """Store the expert's verdicts from a results file, and say how far a run agrees with all stored ones.

    The run is the one that the file was made from, unless `run` names another on the same answers.
    """
    from ragpill.analysis.agreement import Agreement
    from ragpill.analysis.reviewed_file import store_verdicts

    reviewed = store_verdicts(Path(results), load_run) if results else None
    agreement = Agreement(load_run(run or reviewed or "latest"))
    if reviewed and reviewed.mlflow_run_id and Settings().mlflow:
        try:
            publish(reviewed, quiet=True)
        except TrackingError as error:
            agreement.mlflow_error = (
                f"{error} The verdicts are kept; `ragpill publish {reviewed.run_id}` uploads them."
            )
    return agreement


def publish(run: Run, *, tracker: Tracker | None = None, quiet: bool = False) -> str:
    from ragpill.reports.progress import Progress

    with tracker or Tracker() as tracker, Progress("MLflow", len(run.gradings), quiet=quiet) as progress:
        tracker.follow(run.path)
        return tracker.finish(run, progress.reach)


def evaluate_sync(
    dataset: "Dataset[Any, Any, Any]", task: Callable[..., Any] | None = None, **options: Unpack[RunOptions]
) -> Run:
    """Ask the app each question and check its answers. Works inside a running event loop too."""
    return concluded(perform(prepare(dataset, task, options)))


async def evaluate(
    dataset: "Dataset[Any, Any, Any]", task: Callable[..., Any] | None = None, **options: Unpack[RunOptions]
) -> Run:
    """As `evaluate_sync`, with async tasks and evaluators running on the caller's event loop."""
    execution = prepare(dataset, task, options)
    work = in_daemon_thread(copy_context().run, perform, execution, callers_loop=asyncio.get_running_loop())
    performing = asyncio.wrap_future(work)
    try:
        with _also_on_ctrl_c(execution.interrupted.set):
            return concluded(await asyncio.shield(performing))
    except (asyncio.CancelledError, KeyboardInterrupt):
        execution.interrupted.set()
        await asyncio.wait([performing])
        raise


@contextmanager
def _also_on_ctrl_c(action: Callable[[], None]) -> Iterator[None]:
    """A notebook's kernel may not cancel an awaiting cell until its coroutine has ended anyway."""
    earlier = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(earlier):
        yield
        return

    def handle(number: int, frame: FrameType | None) -> None:
        action()
        earlier(number, frame)

    signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGINT) is handle:
            signal.signal(signal.SIGINT, earlier)


def prepare(
    dataset: "Dataset[Any, Any, Any]", task: Callable[..., Any] | None, options: RunOptions, **more: Any
) -> "Execution":
    from ragpill.running.execution import Execution
    from ragpill.running.tasks.stored import StoredAnswers

    answers = options.get("answers")
    if answers is not None and not isinstance(answers, StoredAnswers):
        if isinstance(answers, RunResults):
            answers = StoredAnswers.of_run(answers)
        elif not _is_a_table(Path(answers)):
            answers = StoredAnswers.of_run(load_run(answers))
        else:
            answers = StoredAnswers.of_file(Path(answers))
    return Execution(dataset, task, options | {"answers": answers}, **more)


def _is_a_table(path: Path) -> bool:
    return path.name != RUN_FILE and path.suffix.lower() in (
        ".csv",
        ".tsv",
        ".txt",
        ".xlsx",
        ".xls",
        ".ods",
        ".jsonl",
    )


def perform(
    execution: "Execution",
    *,
    tracker: Tracker | None = None,
    callers_loop: asyncio.AbstractEventLoop | None = None,
    on_open: Callable[[Run], None] | None = None,
    on_end: Callable[[Run], None] | None = None,
) -> Run:
    """`on_end` comes before the wait for MLflow. A `tracker` that was started early saves time."""
    from ragpill.reports.progress import Progress
    from ragpill.reports.terminal import print_run

    quiet = bool(execution.options.get("quiet"))
    with ExitStack() as stack:
        publisher = stack.enter_context(tracker or Tracker()) if execution.settings.mlflow else None

        def opened(run: Run) -> None:
            if publisher:
                publisher.follow(run.path)
            if on_open:
                on_open(run)

        with Progress("Checking", execution.start.attempts, quiet=quiet) as progress:
            run: Run = execution.perform(
                Run, on_open=opened, on_progress=progress.reach, callers_loop=callers_loop
            )
        if not quiet:
            print_run(run)
        if on_end:
            on_end(run)
        if publisher:
            try:
                with Progress("MLflow", len(run.gradings), quiet=quiet) as progress:
                    where = publisher.finish(run, progress.reach, hurry=execution.interrupted)
                if not quiet:
                    print(where)
            except TrackingError as error:
                run.mlflow_error = (
                    f"{error} The results are kept; `ragpill publish {run.run_id}` uploads them."
                )
    return run


def concluded(run: Run) -> Run:
    if run.status == "interrupted":
        raise Interrupted(run)
    if run.end and run.end.reason:
        warnings.warn(f"the run stopped early, so its results are partial: {run.end.reason}", stacklevel=3)
    if run.mlflow_error:
        warnings.warn(run.mlflow_error, stacklevel=3)
    return run
