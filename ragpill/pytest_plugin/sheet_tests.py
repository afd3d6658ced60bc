"""The tests of a sheet. They share one ragpill run, and each test drives it until its own case is done."""

import asyncio
import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from ragpill.analysis.gates import Gate
from ragpill.api.evaluating import perform, prepare
from ragpill.api.runs import Run
from ragpill.common.loops import borrowed_loop, run_here
from ragpill.common.plain import printable, shorten
from ragpill.csv.testset import load_testset
from ragpill.errors import RagpillError, UsageError
from ragpill.judge import Judge, JudgeSettings
from ragpill.reports import wording
from ragpill.results.records import PlannedCase
from ragpill.running.execution import Execution
from ragpill.running.plan import Plan
from ragpill.running.tasks.python import import_task


class SheetTests:
    def __init__(self, config: pytest.Config, sheets: Sequence[str | Path]) -> None:
        if getattr(config.option, "numprocesses", None):
            raise pytest.UsageError(
                "ragpill runs a sheet's cases concurrently itself. Leave out -n, or pass -n 0."
            )
        self._config = config
        self.sheets = [Path(os.path.relpath(sheet)) for sheet in sheets]
        self._execution: Execution | None = None
        self._performing: asyncio.Task[Run] | None = None
        self._loop_in_use = ExitStack()
        self._run: Run | None = None
        self._objections: list[str] = []

    def _setting(self, name: str) -> str | None:
        """A file named in the configuration is relative to it."""
        if given := self._config.getoption(f"ragpill_{name}"):
            return str(given)
        value = self._config.getini(f"ragpill_{name}")
        return str(self._config.rootpath / value) if ".py:" in f"{value}:" else value or None

    def load(self) -> list[PlannedCase]:
        spec, evaluators = self._setting("task"), self._setting("evaluators")
        if not spec:
            raise UsageError("name the app with --ragpill-task, or ragpill_task in pytest's configuration.")
        self._dataset = load_testset(self.sheets, evaluators=[evaluators] if evaluators else None)
        self._task = import_task(spec)
        return [item.record for item in Plan(self._dataset, Judge(JudgeSettings())).items]

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        report = yield
        if isinstance(collector, pytest.Session):
            report.result.append(SheetFile.from_parent(collector, path=self.sheets[0].resolve(), tests=self))
        return report

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """The run stands still during any other test, so those come first, whatever has reordered them."""
        items.sort(key=lambda item: isinstance(item, CaseTest))

    def wait_for(self, session: pytest.Session, case_id: str) -> tuple[Run, PlannedCase]:
        if self._execution is None or self._performing is None:
            chosen = {item.case_id for item in session.items if isinstance(item, CaseTest)}
            self._execution = prepare(
                self._dataset, self._task.function, {"quiet": True}, imported=self._task, only_cases=chosen
            )
            performing = perform(self._execution, on_open=lambda run: setattr(self, "_run", run))
            self._performing = self._loop_in_use.enter_context(borrowed_loop()).create_task(performing)
        run = run_here(self._until_done(self._performing, case_id), self._performing.get_loop())
        if self._execution.stop.is_interrupted:
            raise KeyboardInterrupt
        return run, run.planned[case_id]

    async def _until_done(self, performing: "asyncio.Task[Run]", case_id: str | None) -> Run:
        """Until the case has its outcome, or the run has ended. Without a case, until MLflow is done too."""
        while not performing.done():
            run = self._run
            if run and case_id and (run.end or run.case_outcome(run.planned[case_id]) != "unfinished"):
                return run
            await asyncio.wait([performing], timeout=0.005)
        return performing.result()

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        with self._loop_in_use:
            if self._execution and self._performing and self._run:
                if "unfinished" in self._run.case_outcomes.values():  # after -x or Ctrl-C
                    self._execution.stop.interrupt()
                run = run_here(self._until_done(self._performing, None), self._performing.get_loop())
                # No one test fails for a row that saw nothing, or for a run that checked nothing.
                if session.exitstatus == pytest.ExitCode.OK and not run.summary.succeeded:
                    session.exitstatus, self._objections = (
                        pytest.ExitCode.TESTS_FAILED,
                        Gate().objections(run),
                    )
                if run.mlflow_error and session.exitstatus == pytest.ExitCode.OK:
                    session.exitstatus = pytest.ExitCode.INTERNAL_ERROR  # 3, as for `ragpill run`

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if run := self._run:
            terminalreporter.section("ragpill")
            for line in filter(
                None,
                [
                    f"Run {run.run_id}: {wording.checks_line(run)}",
                    *wording.notices(run),
                    self._objections and f"The gate does not hold: {'; '.join(self._objections)}.",
                    run.mlflow_error,
                ],
            ):
                terminalreporter.write_line(printable(str(line)))


class SheetFile(pytest.File):
    def __init__(self, *, tests: SheetTests, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.tests = tests

    def collect(self) -> Iterator["CaseTest"]:
        try:
            cases = self.tests.load()
        except RagpillError as error:
            raise self.CollectError(str(error)) from None
        names = set()
        for case in cases:
            name = printable(shorten(case.question, 100)).replace("::", ":")
            name = f"{name} [{case.case_id}]" if name in names else name
            names.add(name)
            test = CaseTest.from_parent(self, name=name, tests=self.tests, case_id=case.case_id)
            test.extra_keyword_matches |= {
                case.case_id,
                *(tag for c in case.checks if not c.is_global for tag in c.tags),
            }
            yield test


class CaseTest(pytest.Item):
    def __init__(self, *, tests: SheetTests, case_id: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.tests, self.case_id = tests, case_id

    def runtest(self) -> None:
        try:
            run, case = self.tests.wait_for(self.session, self.case_id)
        except UsageError as error:
            pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)
        outcome = run.case_outcome(case)
        if outcome == "skipped":
            pytest.skip("no check passed or failed")
        if outcome != "passed":
            text = wording.failure_text(run, case) if outcome == "failed" else wording.partial_notice(run)
            pytest.fail(printable(text or ""), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
