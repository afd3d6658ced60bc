"""Asks the app one question, as a run does, and keeps the answer for the workbench alone."""

from pathlib import Path
from typing import Any

from pydantic_evals import Case, Dataset

from ragpill.api.bench.grader import Question
from ragpill.api.performing import perform, prepare
from ragpill.common.loops import run_here
from ragpill.errors import UsageError
from ragpill.results.run_results import RunResults
from ragpill.results.runfile import RUN_FILE
from ragpill.running.run_options import RunOptions
from ragpill.running.tasks.arguments import Task
from ragpill.running.tasks.python import ImportedTask


class Asking:
    """Asks the app for the workbench.

    Each answer is a run of one question. That run is moved next to `folder`, out of the stored runs, so that
    it never becomes `latest`.
    """

    def __init__(self, folder: Path, task: Task | ImportedTask | None, options: RunOptions) -> None:
        self.folder, self.task, self._options = folder, task, options

    def earlier_runs(self) -> list[RunResults]:
        """The runs that this sheet's workbench has made before, newest first."""
        paths = self.folder.parent.glob(f"{self.folder.name}-*/{RUN_FILE}")
        return sorted(map(RunResults.read, paths), key=lambda run: -run.started)

    def ask(self, question: Question) -> RunResults:
        """Asks a question after its conversation's earlier turns. No check runs, so no judge is called."""
        if self.task is None:
            raise UsageError("To ask the app, start the workbench with --task.")
        cases = [
            Case(name=case.name, inputs=case.inputs, metadata=case.metadata)
            for case in (turn.item.case for turn in (*question.earlier, question))
        ]
        dataset = Dataset[Any, Any, Any](name="workbench", cases=cases)
        imported = self.task if isinstance(self.task, ImportedTask) else None
        task = self.task.function if isinstance(self.task, ImportedTask) else self.task
        options = self._options | {"mlflow": False, "quiet": True, "name": "workbench"}
        execution = prepare(dataset, task, options, imported=imported)
        execution.gate = None
        run = run_here(perform(execution))
        folder = run.path.parent.rename(self.folder.with_name(f"{self.folder.name}-{run.run_id}"))
        if run.status == "interrupted":
            raise KeyboardInterrupt
        if run.end and run.end.reason:
            raise UsageError(f"The app could not be asked: {run.end.reason}")
        return RunResults.read(folder / RUN_FILE)
