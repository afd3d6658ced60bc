"""The tests of a sheet. They share one ragpill run, which each test advances until its own case is done."""

import asyncio
import os
import re
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from ragpill.api.performing import perform, prepare
from ragpill.api.runs import Run
from ragpill.common.loops import borrowed_loop, run_here
from ragpill.common.plain import printable, shorten
from ragpill.csv.formats.links import name_of
from ragpill.csv.testset import load_testset
from ragpill.errors import RagpillError, UsageError
from ragpill.evaluators.adapters.sandbox import is_script
from ragpill.evaluators.adapters.wasm import is_plugin
from ragpill.judge import Judge, JudgeSettings
from ragpill.reports import diagnosis, wording
from ragpill.results.records import PlannedCase
from ragpill.running.execution import Execution
from ragpill.running.plan import Plan
from ragpill.running.tasks.python import import_task

_MOST_NAMED = 3


class SheetTests:
    """The plugin that collects the sheets' cases and performs their run.

    Args:
        config: pytest's configuration.
        sheets: All sheets. Each is loaded, because one may hold checks for the questions of another.
        paths: Each sheet's path as pytest knows it.
        wanted: The sheets whose cases become tests.
    """

    def __init__(
        self, config: pytest.Config, sheets: Sequence[str], paths: Sequence[Path], wanted: Sequence[Path]
    ) -> None:
        if getattr(config.option, "numprocesses", None):
            raise pytest.UsageError(
                "ragpill runs a sheet's cases concurrently itself. Leave out -n, or pass -n 0."
            )
        self._config = config
        self._sheets, self._wanted = sheets, wanted
        self._paths = {name_of(sheet): path.resolve() for sheet, path in zip(sheets, paths, strict=True)}
        self._execution: Execution | None = None
        self._performing: asyncio.Task[Run] | None = None
        self._loop_in_use = ExitStack()
        self._run: Run | None = None

    def _setting(self, name: str) -> str | None:
        """An option from the command line, or else from the configuration.

        A file that the configuration names is relative to pytest's root folder.
        """
        if given := self._config.getoption(f"ragpill_{name}"):
            return str(given)
        value = self._config.getini(f"ragpill_{name}")
        path = self._config.rootpath / value
        is_file = ".py:" in f"{value}:" or (name == "evaluators" and (is_script(path) or is_plugin(path)))
        return str(path) if value and is_file else value or None

    @cached_property
    def cases_by_sheet(self) -> dict[Path, list[PlannedCase]]:
        """Each sheet's cases.

        A case with rows in several sheets is under each of them, so that naming any one runs all its rows.
        """
        spec, evaluators = self._setting("task"), self._setting("evaluators")
        if not spec:
            raise UsageError("name the app with --ragpill-task, or ragpill_task in pytest's configuration.")
        sandboxed = self._config.getoption("ragpill_sandboxed") or self._config.getini("ragpill_sandboxed")
        self._dataset = load_testset(
            self._sheets, evaluators=[evaluators] if evaluators else None, sandboxed=sandboxed
        )
        self._task = import_task(spec)
        plan = Plan(self._dataset, Judge(JudgeSettings()))
        paths = [self._paths[table.path] for table in plan.tables]
        cases = defaultdict(list)
        for case in (item.record for item in plan.items):
            own = [check for check in case.checks if not check.is_global]
            tables = {table for c in own for table, _ in c.member_rows or [(c.table, c.row)]}
            for path in {paths[table] for table in tables} or {self._paths[name_of(self._sheets[0])]}:
                cases[path].append(case)
        return cases

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> "SheetFile | None":
        """Collects a sheet that an argument names, so that pytest can look for a node id in it."""
        if parent.session.isinitpath(file_path) and file_path.resolve() in map(Path.resolve, self._wanted):
            return self._file(parent, file_path)
        return None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        """Adds the other sheets, which may lie outside `testpaths` or in a folder that pytest skips."""
        report = yield
        if isinstance(collector, pytest.Session) and report.passed:
            named = {node.path.resolve() for node in report.result}
            for sheet in self._wanted:
                if sheet.resolve() not in named:
                    # `--lf` derives this same path from the node id, even for a sheet outside the root.
                    path = self._config.rootpath / self._node_id(sheet)
                    report.result.append(self._file(collector, path))
        return report

    def _file(self, parent: pytest.Collector, path: Path) -> "SheetFile":
        return SheetFile.from_parent(parent, path=path, nodeid=self._node_id(path), tests=self)

    def _node_id(self, sheet: Path) -> str:
        return Path(os.path.relpath(sheet, self._config.rootpath)).as_posix()

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Puts the sheets' tests last, because the run would stand still during any other test."""
        items.sort(key=lambda item: isinstance(item, CaseTest))

    def wait_for(self, session: pytest.Session, case_id: str) -> tuple[Run, PlannedCase]:
        """Starts the run if this is the first test, and advances it until the case has its outcome."""
        if self._execution is None or self._performing is None:
            chosen = {item.case_id for item in session.items if isinstance(item, CaseTest)}
            gate: Any = {name: self._setting(name) for name in ("baseline", "confirm")}
            self._execution = prepare(
                self._dataset,
                self._task.function,
                gate | {"quiet": True},
                imported=self._task,
                only_cases=chosen,
            )
            performing = perform(self._execution, on_open=lambda run: setattr(self, "_run", run))
            self._performing = self._loop_in_use.enter_context(borrowed_loop()).create_task(performing)
        run = run_here(self._until_done(self._performing, case_id), self._performing.get_loop())
        if self._execution.stop.is_interrupted:
            raise KeyboardInterrupt
        return run, run.planned[case_id]

    async def _until_done(self, performing: "asyncio.Task[Run]", case_id: str | None) -> Run:
        """Waits until the case has its outcome, or without a case until the run and its upload have ended."""
        while not performing.done():
            run = self._run
            if run and case_id and (run.gating or _is_settled(run, run.planned[case_id])):
                return run
            await asyncio.wait([performing], timeout=0.005)
        return performing.result()

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        with self._loop_in_use:
            if self._execution and self._performing and self._run:
                if (
                    "unfinished" in self._run.case_outcomes.values()
                    or session.exitstatus == pytest.ExitCode.INTERRUPTED
                ):  # pytest stopped early, after -x or Ctrl-C.
                    self._execution.stop.interrupt()
                run = run_here(self._until_done(self._performing, None), self._performing.get_loop())
                # The gate can fail although no test did, as when a row never had a record to check.
                if session.exitstatus == pytest.ExitCode.OK and not run.gate:
                    session.exitstatus = pytest.ExitCode.TESTS_FAILED
                if run.mlflow_error and session.exitstatus == pytest.ExitCode.OK:
                    # This is exit code 3, as for `ragpill run`.
                    session.exitstatus = pytest.ExitCode.INTERNAL_ERROR

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if run := self._run:
            terminalreporter.section("ragpill")
            for line in filter(
                None,
                [
                    f"Run {run.run_id}: {wording.checks_line(run)}",
                    diagnosis.causes_line(run),
                    *wording.notices(run),
                    *(self._execution.notes if self._execution else ()),
                    _unstable_line(run),
                    str(run.gate),
                    run.mlflow_error,
                ],
            ):
                terminalreporter.write_line(printable(str(line)))


def _unstable_line(run: Run) -> str | None:
    if not (questions := run.gate.unstable):
        return None
    named = "; ".join(shorten(question, 120) for question in questions[:_MOST_NAMED])
    others = len(questions) - _MOST_NAMED
    return f"Unstable: {named}" + (f"; and {others:,} more, which `pytest -rx` lists" if others > 0 else "")


def _is_settled(run: Run, case: PlannedCase) -> bool:
    """Whether a case's test can report. With a baseline, a failure must wait for the gate's decision."""
    outcome = run.case_outcome(case)
    return outcome != "unfinished" and not (run.start.baseline and outcome != "passed")


class SheetFile(pytest.File):
    def __init__(self, *, tests: SheetTests, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.tests = tests

    def collect(self) -> Iterator["CaseTest"]:
        try:
            cases = self.tests.cases_by_sheet.get(self.path.resolve(), [])
        except RagpillError as error:
            raise self.CollectError(str(error)) from None
        for case, name in zip(cases, _test_names(cases), strict=True):
            test = CaseTest.from_parent(self, name=name, tests=self.tests, case_id=case.case_id)
            test.extra_keyword_matches |= {
                case.case_id,
                *(tag for c in case.checks if not c.is_global for tag in c.tags),
            }
            yield test


def _test_names(cases: list[PlannedCase]) -> Iterator[str]:
    """Names the tests. Cases with the same label all get their id too, so that row order changes no name."""
    labels = [_as_name(case.label(100)) for case in cases]
    counts = Counter(labels)
    taken: set[str] = set()
    for case, label in zip(cases, labels, strict=True):
        name = label if counts[label] == 1 else f"{label} ({_as_name(case.case_id)})"
        while name in taken:
            name += "+"
        taken.add(name)
        yield name


def _as_name(text: str) -> str:
    """Replaces `::` and brackets, which pytest would read as a separator and as parameters in a node id."""
    return re.sub(":{2,}", ":", printable(shorten(text, 100))).replace("[", "(").replace("]", ")")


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
        if run.start.baseline and run.gating and run.summary.complete:
            if case.case_id in run.gating.regressed:
                pytest.fail(printable(f"regressed\n{wording.failure_text(run, case)}"), pytrace=False)
            if case.case_id in run.gating.unstable:
                pytest.xfail("unstable: it failed, and passed when it was asked again")
            if outcome == "failed":
                pytest.xfail("it fails, but on no check that made it pass in the baseline")
        if outcome == "skipped":
            pytest.skip("no check passed or failed")
        if outcome != "passed":
            text = wording.failure_text(run, case) if outcome == "failed" else wording.partial_notice(run)
            pytest.fail(printable(text or ""), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        # The heading differs from the node id's end, or `-v` would print each of its dots as `::`.
        return self.path, 0, f"{self.path.name}: {self.name}"
