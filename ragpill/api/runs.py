"""The public `Run` and `Comparison`, and the functions that load and compare stored runs."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from ragpill import reports
from ragpill.analysis.differences import Differences
from ragpill.analysis.gates import Gate
from ragpill.analysis.recall import recall_curve
from ragpill.api.boards import Board
from ragpill.errors import UsageError, did_you_mean
from ragpill.reports.wording import gate_line
from ragpill.results.frames import cases_frame, checks_frame
from ragpill.results.records import Gating, Start
from ragpill.results.run_results import RunResults
from ragpill.results.stored_runs import find_run_file, runs_called, stored_runs
from ragpill.tracking import Tracker, may_be_in_mlflow

if TYPE_CHECKING:
    import pandas as pd
    from pydantic_evals.reporting import EvaluationReport


@dataclass
class GateResult:
    """What a run's gate decided. It is true if the gate holds.

    Attributes:
        objections: Why it does not hold.
        regressed: The questions that passed in the baseline, and fail the gate now.
        unstable: The questions that newly failed, and passed when they were asked again.
    """

    objections: list[str]
    regressed: list[str]
    unstable: list[str]

    @property
    def holds(self) -> bool:
        return not self.objections

    def __bool__(self) -> bool:
        return self.holds

    def __str__(self) -> str:
        return gate_line(self.objections)


class Run(RunResults):
    """The results of running a testset. `evaluate_sync` and `score` make one, and `load_run` reads one."""

    # Why the upload to MLflow failed, if this process tried one and it did.
    mlflow_error: str | None = None

    @cached_property
    def checks(self) -> "pd.DataFrame":
        """A row for each attempt and check."""
        return checks_frame(self)

    @cached_property
    def cases(self) -> "pd.DataFrame":
        """A row for each case."""
        return cases_frame(self)

    @property
    def gate(self) -> GateResult:
        """Whether the run meets its `baseline` and `min_pass_rate`. Without those, no case may fail."""
        gating = self.gating or Gating(Gate().objections(self))
        named = ([self.planned[key].label() for key in ids] for ids in (gating.regressed, gating.unstable))
        return GateResult(gating.objections, *named)

    @property
    def recall_at_k(self) -> dict[int, float]:
        """The mean recall of the gold sources in the top k documents, by k. Empty without gold sources."""
        curve = recall_curve(self)
        return curve.recall if curve else {}

    def wide(self) -> "pd.DataFrame":
        """A row for each answer, with a column for each check."""
        from ragpill.results.wide import wide_frame

        return wide_frame(self)

    def to_report(self) -> "EvaluationReport[Any, Any, Any]":
        """The run as pydantic-evals' own report, with its `print`, `averages` and `analyses`.

        There, a check that had an error is both a false assertion and an evaluator failure. An attempt in
        which the app failed is among the report's `failures`, which its averages leave out.
        """
        from ragpill.results.evaluation_report import evaluation_report

        return evaluation_report(self)

    def save(self, path: str | os.PathLike[str], *, baseline: "RunReference | None" = None) -> Path:
        """Write a report, and return its path.

        Args:
            path: The file. Its extension names the format: .json, .csv, .xlsx, .html, .md or .xml.
            baseline: An earlier run, or its name or id. The report then shows what changed since.
        """
        return reports.save_run(self, Path(path), compare(baseline, self) if baseline else None)

    def _repr_html_(self) -> str:
        from ragpill.reports.notebook import run_html

        return run_html(self)


RunReference = Run | str | os.PathLike[str]


class Interrupted(KeyboardInterrupt):
    """Raised on Ctrl-C during a run. `run` has what was finished, and so does `load_run("latest")`."""

    def __init__(self, run: Run) -> None:
        super().__init__(f"load_run({run.run_id!r}) has what was finished; pass resume=True to go on")
        self.run = run


class Comparison(Differences):
    """What got better or worse between two runs. `compare` makes one.

    `regressed`, `fixed`, `still_failing`, `no_longer_checked`, `newly_checked`, `edited`, `added` and
    `removed` are lists of the checks that changed in that way. `cases_regressed` has the cases that no longer
    pass. If a gate asked those again, `unstable` has the ones that then passed, and `confirmed` the others.
    """

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a report, and return its path.

        Args:
            path: The file. Its extension names the format: .json, .csv, .xlsx, .html, .md or .xml.
        """
        return reports.save_comparison(self, Path(path))

    def _repr_html_(self) -> str:
        from ragpill.reports.notebook import comparison_html

        return comparison_html(self)


def load_run(reference: RunReference = "latest") -> Run:
    """Read a stored run.

    Args:
        reference: The run's id or the start of it, its name, `latest`, its MLflow run id, or its file.
            A name stands for the newest run that has it. A whole id that is not known here is fetched
            from MLflow.
    """
    if isinstance(reference, Run):
        return reference
    reference = os.fspath(reference)
    if path := find_run_file(reference):
        return Run.read(path)
    if may_be_in_mlflow(reference):
        with Tracker() as tracker:
            return Run.read(tracker.fetch(reference))
    hint = did_you_mean(reference, {run.start.name for run in stored_runs()}) or " `ragpill runs` lists them."
    raise UsageError(f"there is no run {reference!r}.{hint}")


def load_baseline(
    reference: RunReference, of_run: Start, *, for_a_gate: bool = False
) -> tuple[Run, list[str]]:
    """Loads the baseline for a run, and gives a sentence on each newer candidate that was passed over.

    Args:
        reference: The baseline. A name or `latest` never means the run itself.
        of_run: The first record of the run that is to be compared with it.
        for_a_gate: Whether to also pass over runs that failed their own baseline gate or were filtered
            differently. Otherwise a failing gate would pass simply by being run twice.
    """
    candidates = runs_called(reference) if isinstance(reference, str) else []
    passed_over = []
    for candidate in candidates:
        run_id = candidate.start.run_id
        if run_id == of_run.run_id:
            passed_over.append(
                f"Run {run_id} is not the baseline, since it is the run that is being compared."
            )
        elif for_a_gate and candidate.failed_its_baseline and not candidate.is_finished:
            passed_over.append(f"Run {run_id} is not the baseline, since it is partial.")
        elif for_a_gate and candidate.failed_its_baseline:
            passed_over.append(
                f"Run {run_id} is not the baseline, since it did not pass its own baseline gate."
            )
        elif (
            for_a_gate
            and candidate.start.only_some_cases
            and (not of_run.only_some_cases or candidate.start.chosen_by != of_run.chosen_by)
        ):
            passed_over.append(
                f"Run {run_id} is not the baseline, since it was filtered to only some of its sheet's cases."
            )
        else:
            return Run.read(candidate.path), passed_over
    if candidates:
        raise UsageError(f"{reference!r} names no run that can be the baseline. {' '.join(passed_over[:5])}")
    return load_run(reference), []


@overload
def compare(base: RunReference, new: RunReference) -> Comparison: ...
@overload
def compare(base: RunReference, new: RunReference, third: RunReference, /, *more: RunReference) -> Board: ...
def compare(base: RunReference, new: RunReference, *more: RunReference) -> Comparison | Board:
    """Say what got better or worse from one run to another, or rank three or more runs on a board.

    Args:
        base: The earlier run: a `Run`, or anything that `load_run` takes. Of two runs, a name or `latest`
            never means `new` itself.
        new: The later run, given in the same way.
        more: Further runs.
    """
    if more:
        return Board([load_run(reference) for reference in (base, new, *more)])
    later = load_run(new)
    return Comparison(load_baseline(base, later.start)[0], later)
