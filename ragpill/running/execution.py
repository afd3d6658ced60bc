"""One run of a plan against an app, from opening its run file to closing it."""

import secrets
import time
import warnings
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack, chdir
from functools import partial
from pathlib import Path
from typing import Any, Literal, Protocol, TypeVar

from ragpill.common.plain import digest, to_plain
from ragpill.common.redaction import masked_params, redact
from ragpill.common.version import __version__
from ragpill.csv.formats.links import file_name
from ragpill.errors import StopRun
from ragpill.judge import judging
from ragpill.results.records import FORMAT_VERSION, End, Gating, RunRecord, Start
from ragpill.results.run_results import RunResults
from ragpill.results.runfile import SHEET_FOLDER, RunReader, RunWriter
from ragpill.results.stored_runs import StoredRun, new_run_file
from ragpill.running.analysing import analyse
from ragpill.running.asking import Asker
from ragpill.running.attempts import Attempts
from ragpill.running.code_version import code_version, source_digests
from ragpill.running.completing import unused_prices, why_no_tool_gave_sources
from ragpill.running.confirming import Confirming
from ragpill.running.executors import Executor
from ragpill.running.executors.local import LocalExecutor
from ragpill.running.plan import Plan
from ragpill.running.resuming import earlier_code, refuse_other_setup
from ragpill.running.run_options import RunOptions
from ragpill.running.stopping import Stop
from ragpill.running.tasks import App
from ragpill.running.tasks.arguments import signature_of
from ragpill.running.tasks.fitting import refuse_unfit_inputs
from ragpill.running.tasks.python import Asking
from ragpill.running.workers import work_through

SomeRun = TypeVar("SomeRun", bound=RunResults)


class RunGate(Protocol):
    """What a run needs of its gate."""

    def doubts(self, run: RunResults) -> Mapping[str, Collection[str]]: ...

    def decide(self, run: RunResults) -> tuple[Gating, bool]: ...


class Execution:
    """One run. The constructor raises `UsageError` if it cannot be made, and only `perform` calls the app."""

    def __init__(self, plan: Plan, app: App, options: RunOptions, resumed: StoredRun | None = None) -> None:
        self.plan, self.app, self.options, self._resumed = plan, app, options, resumed
        self.stop = Stop()
        self.gate: RunGate | None = None
        self.notes: list[str] = []  # for the user to read before it starts
        plan.prepare()
        self.start = self._describe()
        if resumed:
            refuse_other_setup(resumed.start, self.start)
            may_differ = options["allow_changed_code"] or options["retry_errors"] or app.answers
            self.start.earlier_code = earlier_code(resumed.start, self.start, may_differ=bool(may_differ))
        if app.task:
            asking = Asking.of(options)
            refuse_unfit_inputs(app.task, asking, plan)
            if not signature_of(app.task, asking.template).sees_history and any(
                item.record.earlier_turns for item in plan.items
            ):
                message = (
                    "the sheet has conversations, but the task takes no `history`: it sees each turn alone"
                )
                warnings.warn(message, stacklevel=2)

    def _describe(self) -> Start:
        plan, earlier = self.plan, self._resumed.start if self._resumed else None
        sheets = tuple(plan.saved_files)
        version = code_version(sheets)
        default_name = earlier.name if earlier else Path(sheets[0]).stem if sheets else "run"
        reading = [
            self.options.get(name) for name in ("body", "answer_path", "sources_path", "sources_from_tool")
        ]
        masked_params(reading[0])  # This registers any keys in the body, so that they are masked later.
        return Start(
            format=FORMAT_VERSION,
            run_id=earlier.run_id if earlier else secrets.token_hex(6),
            name=to_plain(self.options["name"] or default_name),
            time=time.time(),
            ragpill_version=__version__,
            task=redact(self.app.name) + (f"#{digest(reading)}" if any(reading) else ""),
            cases=len(plan.items),
            attempts=sum(item.record.repeat for item in plan.items),
            params=redact(masked_params(to_plain({**(self.options["params"] or {}), **self._arguments()}))),
            sheets=sheets,
            sheet_digest=digest([(table.header, list(table.rows.values())) for table in plan.tables]),
            repeat=plan.repeat,
            threshold=plan.threshold,
            only_tags=plan.tags,
            input_columns=self.app.answers.input_columns if self.app.answers else {},
            git_commit=version.commit,
            code=version.code,
            source_digests={} if self.app.answers else source_digests(self.app.task or self.app.task_factory),
            judge_model=plan.judge.model_name if plan.uses_judge else None,
            traces=self.options["traces"],
            only_some_cases=plan.has_only_some_cases,
            chosen_by=plan.chosen_by if plan.has_only_some_cases else None,
            baseline=earlier.baseline if earlier else None,
            sweep=earlier.sweep if earlier else None,
            sweep_name=earlier.sweep_name if earlier else None,
            finds_causes=earlier.finds_causes if earlier else True,
        )

    def _arguments(self) -> dict[str, Any]:
        """The fixed arguments, converted so that `k=5` is the same param from a command and from Python."""
        asking = Asking.of(self.options)
        if self.app.task is None:
            return dict(asking.arguments)
        signature = signature_of(self.app.task, asking.template)
        return {name: signature.converted(name, value) for name, value in asking.arguments.items()}

    def gate_with(self, gate: RunGate, baseline: str | None) -> None:
        """`baseline` is the id of the run that the gate compares with."""
        self.gate, self.start.baseline = gate, baseline or self.start.baseline
        self.start.confirm = self.options["confirm"] if baseline and not self.app.answers else 0

    async def perform(
        self, kind: type[SomeRun], on_open: Callable[[SomeRun], None], on_progress: Callable[[int], None]
    ) -> SomeRun:
        """Run to the end, or until `stop` says otherwise. The results are gathered in a new `kind`."""
        with ExitStack() as stack:
            stack.enter_context(judging(self.plan.judge))
            stack.callback(self.plan.judge.abandon_requests)
            executor = self._executor(stack)
            path = self._resumed.path if self._resumed else new_run_file(self.start.run_id)
            writer = stack.enter_context(RunWriter(path))
            run = self._open(writer, kind)
            on_open(run)

            def record(records: list[RunRecord]) -> None:
                run.add(writer.append(records))

            asker = Asker(
                plan=self.plan, app=self.app, executor=executor, stop=self.stop, options=self.options
            )
            attempts = Attempts(asker=asker, run=run, record=record)
            workers = min(self.options["concurrency"], self.start.attempts)
            with chdir(self.app.folder or Path.cwd()):  # This also undoes any `chdir` of the app's.
                for jobs in attempts.stages():
                    await work_through(jobs, workers, self.stop, lambda: on_progress(attempts.done))
                if self.gate and self.start.confirm and not self.stop.is_wanted:
                    confirming = Confirming(asker=asker, run=run, record=record, doubts=self.gate.doubts(run))
                    await work_through(confirming.jobs(), workers, self.stop)
                if self.plan.report_evaluators:
                    analysing = partial(analyse, self.plan, run, attempts.returned, executor, record)
                    await work_through([analysing], 1, self.stop)
            self._close(writer, run)
        return run

    def _executor(self, stack: ExitStack) -> Executor:
        local = stack.enter_context(LocalExecutor(self.options, self.stop).opened())
        if not self.options["ray"]:
            return local
        from ragpill.running.executors.cluster import on_ray

        return stack.enter_context(on_ray(local, self.options))

    def _open(self, writer: RunWriter, kind: type[SomeRun]) -> SomeRun:
        if self._resumed:
            reader = RunReader(writer.path)
            run = kind.read(reader)
            writer.drop_after(reader.offset)
        else:
            run = kind(writer.path, self.start)
        run.add(writer.append([self.start, *self.plan.tables]))
        for at in range(0, len(self.plan.items), 1000):
            run.add(writer.append([item.record for item in self.plan.items[at : at + 1000]]))
        # A file cannot be masked, so there is no copy of one in which a key was found.
        with_a_key = {
            own.path for own, stored in zip(self.plan.tables, run.tables, strict=True) if own != stored
        }
        files = {
            sheet: content for sheet, content in self.plan.saved_files.items() if sheet not in with_a_key
        }
        folder = writer.path.with_name(SHEET_FOLDER)
        folder.mkdir(exist_ok=True)
        names = [file_name(sheet) for sheet in files]
        for index, (name, content) in enumerate(zip(names, files.values(), strict=True)):
            (folder / (f"{index + 1}-{name}" if names.count(name) > 1 else name)).write_bytes(content)
        return run

    def _close(self, writer: RunWriter, run: RunResults) -> None:
        failure = None if self.stop.is_interrupted else self.stop.failure
        tool = self.options["sources_from_tool"]
        if tool and not failure and (reason := why_no_tool_gave_sources(run, tool)):
            failure = StopRun(reason)
        if (
            self.options["prices"]
            and not self.start.sweep
            and (advice := unused_prices(run, self.options["prices"]))
        ):
            warnings.warn(advice, stacklevel=2)
        status: Literal["finished", "interrupted", "stopped"] = (
            "interrupted" if self.stop.is_interrupted else "stopped" if failure else "finished"
        )
        end = End(status, time.time(), {}, redact(str(failure))[:2000] if failure else None)
        run.add([end])
        end.summary = dict(run.summary)
        try:
            if self.gate:
                gating, end.held_baseline = self.gate.decide(run)
                run.add(writer.append([gating]))
            writer.close_with(end)
        except StopRun as error:
            run.add([End("stopped", end.time, {}, str(error)), Gating(["the run is partial"])])
        if failure and not isinstance(failure, StopRun):
            raise failure
