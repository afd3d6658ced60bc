"""The steps that `run` and `score` share: starting MLflow early, writing reports, and the exit code."""

import shlex
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import typer

from ragpill.cli.app import ExitCode, shown
from ragpill.cli.garbage import collect_only_new_garbage
from ragpill.common.redaction import MASK
from ragpill.common.secret_names import secrets_within
from ragpill.csv.formats.links import file_name, name_of
from ragpill.errors import UsageError
from ragpill.running.run_options import RunOptions

if TYPE_CHECKING:
    from ragpill.api.runs import Comparison, Run
    from ragpill.api.variants import Sweep
    from ragpill.running.execution import Execution


def start_mlflow(options: RunOptions) -> None:
    """Call this before the slow imports of a command, so that both processes import at the same time."""
    from ragpill.tracking import start_early

    if options.get("mlflow") is not False:
        start_early()


def finish_run(execution: "Execution", out: list[Path] | None, can_resume: bool = False) -> NoReturn:
    """Performs a prepared run, writes its reports, prints the gate's decision, and exits.

    Args:
        execution: The prepared run.
        out: The report files to write.
        can_resume: Whether to print the command that continues a partial run.
    """
    from ragpill.api.performing import perform
    from ragpill.common.loops import run_here
    from ragpill.reports import check_destination, save_run

    for path in out or []:
        check_destination(path)
    unwritten: list[str] = []

    def conclude(run: "Run", comparison: "Comparison | None") -> None:
        for path in out or []:
            try:
                print(f"Wrote {save_run(run, path, comparison)}")
            except (OSError, UsageError) as error:
                unwritten.append(f"{error}. Try again with `ragpill report {run.run_id} --out {path}`.")
        if can_resume and not run.summary.complete:
            print(shown(f"To go on: {_resume_command(run)}"))

    collect_only_new_garbage()
    with execution.stop.on_signal(signal.SIGTERM):  # CI systems and containers cancel a job with this signal.
        run = run_here(perform(execution, on_end=conclude))
    _leave([run], run.gate.objections, unwritten, execution.stop.is_interrupted)


def finish_sweep(sweep: "Sweep", out: list[Path] | None) -> NoReturn:
    """Performs a prepared sweep, writes its board to the `out` files, and exits."""
    from ragpill.common.loops import run_here
    from ragpill.reports import check_destination

    for path in out or []:
        check_destination(path)
    collect_only_new_garbage()
    with sweep.stop.on_signal(signal.SIGTERM):
        board = run_here(sweep.perform())
    runs, unwritten = sweep.runs, []
    for path in out or []:
        try:
            print(f"Wrote {board.save(path)}")
        except (OSError, UsageError) as error:
            ids = " ".join(run.run_id for run in runs)
            unwritten.append(f"{error}. Try again with `ragpill compare {ids} --out {path}`.")
    if partial := next((run for run in runs if not run.summary.complete), None):
        print(shown(f"To go on: {_resume_command(partial)}"))
    objections = [f"for {run.name!r}, {', and '.join(run.gate.objections)}" for run in runs if not run.gate]
    _leave(runs, objections, unwritten, sweep.stop.is_interrupted)


def _leave(runs: "list[Run]", objections: list[str], unwritten: list[str], is_interrupted: bool) -> NoReturn:
    from ragpill.reports.wording import gate_line

    unpublished = [run.mlflow_error for run in runs if run.mlflow_error]
    for trouble in (*unwritten, *unpublished):
        print(shown(f"ragpill: {trouble}"), file=sys.stderr)
    print(shown(gate_line(objections)))
    if is_interrupted:
        raise typer.Exit(ExitCode.INTERRUPTED)
    if objections:
        raise typer.Exit(ExitCode.GATE_FAILED)
    raise typer.Exit(
        ExitCode.BAD_INPUT if unwritten else ExitCode.NOT_PUBLISHED if unpublished else ExitCode.OK
    )


def _resume_command(run: "Run") -> str:
    from ragpill.results.stored_runs import find_run_file

    words = ["ragpill", *(_without_credentials(word, run) for word in sys.argv[1:])]
    if not any(word.startswith("--resume") for word in words):
        words += ["--resume", run.run_id]
    if run.status == "stopped" and run.summary.error and "--retry-errors" not in words:
        words.append("--retry-errors")
    if run.start.baseline and find_run_file(run.start.baseline) and "--baseline" in words:
        # By now `latest`, or a name, may mean this very run, so the baseline is given by its id.
        words[words.index("--baseline") + 1] = run.start.baseline
    return shlex.join(words)


def _without_credentials(word: str, run: "Run") -> str:
    """Masks the credentials in one word of a command line.

    Unlike `redact`, this also covers very short ones, and a sheet's URL, any part of which may be a secret.
    """
    if (name := name_of(word)) != word and name in run.start.sheets:
        return f"URL-OF-{file_name(name)}"
    for secret, marked in secrets_within(word):
        before, _, after = marked.rpartition(secret)
        word = word.replace(marked, f"{before}{MASK}{after}") if secret in marked else word
    return word
