"""What `run` and `score` share: an early start for MLflow, the gate, the reports and the exit code."""

import gc
import os
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import typer

from ragpill.cli.app import ExitCode, shown
from ragpill.common.redaction import MASK
from ragpill.common.secret_names import secrets_within
from ragpill.errors import UsageError
from ragpill.running.run_options import RunOptions

if TYPE_CHECKING:
    from ragpill.analysis.gates import Gate
    from ragpill.api.runs import Run
    from ragpill.results.records import Start
    from ragpill.results.run_results import RunResults
    from ragpill.running.execution import Execution
    from ragpill.tracking import Tracker


@contextmanager
def tracker_started_early(options: RunOptions) -> Iterator["Tracker | None"]:
    """Before anything slow is imported here, so that the two processes import side by side."""
    from ragpill.tracking import Tracker

    is_off = options.get("mlflow") is False or os.environ.get("RAGPILL_MLFLOW", "").lower() in ("0", "false")
    with nullcontext() if is_off else Tracker() as tracker:
        yield tracker


def baseline_gate(reference: str, start: "Start") -> "Gate":
    """The gate of the run that `start` opens. This says which runs were passed over as its baseline."""
    from ragpill.analysis.gates import Gate
    from ragpill.api.runs import load_baseline

    baseline, passed_over = load_baseline(reference, start, for_a_gate=True)
    gate = Gate(baseline=baseline)
    gate.require_a_fitting_baseline(start)
    for line in passed_over[:5]:
        print(line)
    if passed_over:
        print(f"The baseline is run {baseline.run_id}. To use another, give its id.")
    return gate


def finish_run(
    execution: "Execution",
    tracker: "Tracker | None",
    min_pass_rate: list[str] | None,
    baseline: str | None,
    out: list[Path] | None,
    can_resume: bool = False,
) -> NoReturn:
    from ragpill.analysis.gates import Gate
    from ragpill.api.evaluating import perform
    from ragpill.api.runs import Comparison
    from ragpill.common.loops import run_here
    from ragpill.reports import check_destination, save_run
    from ragpill.reports.terminal import print_comparison

    minimums = dict(map(_minimum, min_pass_rate or []))
    gate = baseline_gate(baseline, execution.start) if baseline else Gate()
    base = gate.baseline
    compared = cache(lambda run: Comparison(base, run) if base else None)
    if base:
        execution.gate_on(base.run_id, lambda run: not Gate(baseline=base).objections(run, compared(run)))
    gate.min_pass_rates = minimums
    if any(gate.min_pass_rates):
        gate.require_tags(
            {tag for item in execution.plan.items for check in item.record.checks for tag in check.tags}
        )
    for path in out or []:
        check_destination(path)
    objections: list[str] = []
    unwritten: list[str] = []

    def conclude(run: "Run") -> None:
        comparison = compared(run)
        if comparison:
            print()
            print_comparison(comparison)
        objections.extend(gate.objections(run, comparison))
        for path in out or []:
            try:
                print(f"Wrote {save_run(run, path, comparison)}")
            except (OSError, UsageError) as error:
                unwritten.append(f"{error}. Try again with `ragpill report {run.run_id} --out {path}`.")
        if can_resume and not run.summary.complete:
            print(shown(f"To go on: {_resume_command(run, gate.baseline)}"))

    # The app's garbage must be collected, but the sheet and the libraries need not be walked for it.
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    with execution.stop.on_signal(signal.SIGTERM):  # how CI and containers cancel a job
        run = run_here(perform(execution, tracker=tracker, on_end=conclude))
    for trouble in filter(None, [*unwritten, run.mlflow_error]):
        print(shown(f"ragpill: {trouble}"), file=sys.stderr)
    print(shown(f"The gate does not hold: {'; '.join(objections)}.") if objections else "The gate holds.")
    if execution.stop.is_interrupted:
        raise typer.Exit(ExitCode.INTERRUPTED)
    if objections:
        raise typer.Exit(ExitCode.GATE_FAILED)
    raise typer.Exit(
        ExitCode.BAD_INPUT if unwritten else ExitCode.NOT_PUBLISHED if run.mlflow_error else ExitCode.OK
    )


def _resume_command(run: "Run", baseline: "RunResults | None") -> str:
    words = ["ragpill", *(_without_credentials(word) for word in sys.argv[1:])]
    if not any(word.startswith("--resume") for word in words):
        words += ["--resume", run.run_id]
    if run.status == "stopped" and run.summary.error and "--retry-errors" not in words:
        words.append("--retry-errors")
    if baseline and "--baseline" in words:  # `latest`, or a name, may now mean this very run
        words[words.index("--baseline") + 1] = baseline.run_id
    return shlex.join(words)


def _without_credentials(word: str) -> str:
    """Also those that are too short for `redact`."""
    for secret, marked in secrets_within(word):
        before, _, after = marked.rpartition(secret)
        word = word.replace(marked, f"{before}{MASK}{after}") if secret in marked else word
    return word


def _minimum(text: str) -> tuple[str | None, float]:
    from ragpill.csv.values import read_share

    tag, _, share = text.rpartition("=")
    return tag or None, read_share(share, "--min-pass-rate", may_be_zero=True)
