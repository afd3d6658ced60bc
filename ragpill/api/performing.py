"""The steps of every run, whichever shell starts it: prepare it, perform it, and say how it ended."""

import asyncio
import os
import signal
import warnings
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, cast

from pydantic_evals import Dataset

from ragpill.api.gating import baseline_of, set_up_gate
from ragpill.api.runs import Comparison, Interrupted, Run, load_run
from ragpill.common.loops import in_daemon_thread
from ragpill.common.redaction import keep_environment_secrets
from ragpill.errors import TrackingError, UsageError
from ragpill.judge import Judge, JudgeSettings
from ragpill.reports.progress import Progress
from ragpill.reports.terminal import print_comparison, print_run, print_text
from ragpill.reports.wording import failed_cases
from ragpill.results.records import Choice
from ragpill.results.run_results import RunResults
from ragpill.results.runfile import RUN_FILE
from ragpill.running.execution import Execution
from ragpill.running.plan import Plan, sheets_of
from ragpill.running.resuming import options_to_resume, run_to_resume
from ragpill.running.run_options import RunOptions, with_settings
from ragpill.running.tasks import App
from ragpill.running.tasks.python import ImportedTask
from ragpill.running.tasks.stored import StoredAnswers
from ragpill.tracking import Tracker, end_unused_process

OnEnd = Callable[[Run, Comparison | None], None]

_TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".jsonl", ".ndjson")


def prepare(
    dataset: Dataset[Any, Any, Any],
    task: Callable[..., Any] | None,
    given: RunOptions,
    *,
    imported: ImportedTask | None = None,
    answers: StoredAnswers | None = None,
    only_cases: Collection[str] | None = None,
    like: Execution | None = None,
) -> Execution:
    """Plans a run without calling the app. Raises `UsageError` if an option or the dataset is wrong.

    `like` is another variant of the same sweep, whose judge and plan this one shares.
    """
    options = with_settings(given)
    if not isinstance(dataset, Dataset):
        raise UsageError("the first argument must be a Dataset. Make one with load_testset('sheet.csv').")
    keep_environment_secrets()
    app = App(
        task, options["task_factory"], answers or _stored_answers(options["answers"], options["columns"])
    )
    if imported:
        app.name, app.folder = imported.name, imported.folder
    resumed = None
    if (resume := options["resume"]) or options["retry_errors"]:
        reference = resume if isinstance(resume, str) else None
        resumed = run_to_resume(reference, sheets_of(dataset), even_finished=bool(options["retry_errors"]))
        options = with_settings(options_to_resume(resumed.start, given))
    _keep_what_applies(app, given, options)
    failed_in = load_run(cast(Run, options["failed_in"])) if options["failed_in"] else None
    choice = Choice(_texts(options["cases"]), failed_in.run_id if failed_in else None, options["limit"])
    plan = (
        like.plan
        if like and not resumed
        else Plan(
            dataset,
            like.plan.judge if like else Judge(options["judge"] or JudgeSettings(), cache=options["cache"]),
            repeat=options["repeat"],
            threshold=options["threshold"],
            tags=_texts(options["tags"]),
            only_cases=only_cases,
            chosen_by=None if choice == Choice() else choice,
            failed={case.case_id for case in failed_cases(failed_in)} if failed_in else None,
            stored_attempts=app.answers.count if app.answers else None,
        )
    )
    execution = Execution(plan, app, options, resumed)
    set_up_gate(execution)
    return execution


def _texts(given: Collection[str] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given or ())


def _keep_what_applies(app: App, given: RunOptions, options: RunOptions) -> None:
    """Refuses options that do not fit this kind of app. RAGPILL_* paths apply only to a Python task."""
    is_http = hasattr(app.task, "request_template")
    if is_http and any(given.get(name) for name in ("body", "answer_path", "sources_path")):
        raise UsageError(
            "body, answer_path and sources_path are not options here: an HttpTask takes them itself."
        )
    if app.answers and given.get("body"):
        raise UsageError("a body does not go with recorded answers.")
    if is_http or app.answers:
        options["answer_path"], options["sources_path"] = given.get("answer_path"), given.get("sources_path")


def _stored_answers(given: Any, columns: Mapping[str, str] | None) -> StoredAnswers | None:
    path = Path(given) if isinstance(given, str | os.PathLike) else None
    if path and path.name != RUN_FILE and path.suffix.lower() in _TABLES:
        return StoredAnswers.of_file(path, columns)
    if columns:
        raise UsageError("--column (in Python, columns) goes with a file of answers.")
    if given is None:
        return None
    return StoredAnswers.of_run(given if isinstance(given, RunResults) else load_run(given))


async def perform(
    execution: Execution,
    *,
    tracker: Tracker | None = None,
    on_open: Callable[[Run], None] = lambda _: None,
    on_end: OnEnd | None = None,
) -> Run:
    """Performs a prepared run. It calls `on_end` before it waits for MLflow, and leaves `tracker` open."""
    with execution.stop.on_signal(signal.SIGINT):
        performing = asyncio.create_task(_perform(execution, tracker, on_open, on_end))
        try:
            return await asyncio.shield(performing)
        except asyncio.CancelledError:  # the run must still be closed, as after Ctrl-C
            execution.stop.interrupt()
            await asyncio.wait([performing])
            raise


async def _perform(
    execution: Execution,
    tracker: Tracker | None,
    on_open: Callable[[Run], None],
    on_end: OnEnd | None,
) -> Run:
    quiet = bool(execution.options["quiet"])
    with ExitStack() as stack:
        publisher = (tracker or stack.enter_context(Tracker())) if execution.options["mlflow"] else None
        if not publisher:
            end_unused_process()
        for note in () if quiet else execution.notes:
            print_text(note)

        def opened(run: Run) -> None:
            if publisher:
                publisher.follow(run.path)
            on_open(run)

        with Progress("Checking", execution.start.attempts, quiet=quiet) as progress:
            run = await execution.perform(Run, opened, progress.reach)
        if not quiet:
            print_run(run, in_full=not execution.start.sweep)
        base = baseline_of(execution)
        comparison = Comparison(base, run) if base and (on_end or not quiet) else None
        if comparison and not quiet and not execution.start.sweep:
            print_text("")
            print_comparison(comparison)
        if on_end:
            on_end(run, comparison)
        if publisher:
            try:
                with Progress("MLflow", len(run.gradings), quiet=quiet) as progress:
                    upload = in_daemon_thread(
                        publisher.finish, run, progress.reach, hurry=lambda: execution.stop.is_interrupted
                    )
                    where = await asyncio.wrap_future(upload)
                if not quiet:
                    print_text(where)
            except TrackingError as error:
                run.mlflow_error = (
                    f"{error} The results are kept; `ragpill publish {run.run_id}` uploads them."
                )
    return run


def concluded(run: Run) -> Run:
    """Tells a Python caller how the run ended: it raises after Ctrl-C, and warns of other trouble."""
    if run.status == "interrupted":
        raise Interrupted(run)
    if run.end and run.end.reason:
        warnings.warn(f"the run stopped early, so its results are partial: {run.end.reason}", stacklevel=3)
    if run.mlflow_error:
        warnings.warn(run.mlflow_error, stacklevel=3)
    return run
