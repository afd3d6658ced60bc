"""One run from start to end: what is refused beforehand, the run file, and how it closes."""

import asyncio
import secrets
import subprocess
import threading
import time
import warnings
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Literal

from pydantic_evals import Dataset

from ragpill.common.loops import on_service_loop
from ragpill.common.plain import digest, to_plain
from ragpill.common.redaction import MASK, is_secret_name, keep_environment_secrets, redact
from ragpill.common.retrying import even_pace
from ragpill.common.version import __version__
from ragpill.errors import StopRun, UsageError, did_you_mean
from ragpill.judge import Judge, JudgeSettings, judging
from ragpill.results.records import FORMAT_VERSION, End, RunRecord, Start
from ragpill.results.runfile import SHEET_FOLDER, RunReader, RunWriter
from ragpill.results.stored_runs import new_run_file
from ragpill.running.attempts import Attempts
from ragpill.running.capture import capturing
from ragpill.running.plan import Plan
from ragpill.running.resuming import refuse_other_setup, run_to_resume
from ragpill.running.run_options import RunOptions
from ragpill.running.scheduler import Scheduler
from ragpill.running.tasks.python import Caller, Task, check_signature, name_of, takes_history
from ragpill.running.tasks.stored import StoredAnswers
from ragpill.running.user_loop import UserLoop
from ragpill.settings import Settings

# After Ctrl-C, how long answers that are on their way may still arrive.
_GRACE_SECONDS = 2


class Execution:
    """Building one raises `UsageError` for whatever is wrong. Only `perform` calls the app."""

    def __init__(
        self,
        dataset: Dataset[Any, Any, Any],
        task: Task | None,
        options: RunOptions,
        *,
        task_name: str | None = None,
        only_cases: Collection[str] | None = None,
    ) -> None:
        for name in options.keys() - RunOptions.__optional_keys__:
            raise UsageError(f"unknown option {name!r}.{did_you_mean(name, RunOptions.__optional_keys__)}")
        if not isinstance(dataset, Dataset):
            raise UsageError("the first argument must be a Dataset. Make one with load_testset('sheet.csv').")
        keep_environment_secrets()
        self.options, self.task = options, task
        given: Mapping[str, Any] = options
        self.settings = Settings(**{name: given[name] for name in Settings.model_fields if name in given})
        self.interrupted = threading.Event()
        self.attempts: Attempts | None = None
        self._task_factory, self._answers = options.get("task_factory"), options.get("answers")
        if [task, self._task_factory, self._answers].count(None) != 2:
            raise UsageError("give exactly one of a task, a task_factory, or recorded answers.")
        if task is not None:
            check_signature(task)
        self._judge = Judge(options.get("judge") or JudgeSettings(), cache=options.get("cache"))
        with judging(self._judge):
            self._make_plan(dataset, only_cases)
        self.start = self._describe(task_name or name_of(task or self._task_factory or self._answers))
        if self._resumed:
            refuse_other_setup(self._resumed.start, self.start)

    def _make_plan(self, dataset: Dataset[Any, Any, Any], only_cases: Collection[str] | None) -> None:
        options, settings = self.options, self.settings
        tags = options.get("tags") or ()
        self._tags = (tags,) if isinstance(tags, str) else tuple(tags)
        self._resumed = None
        if (resume := options.get("resume")) or options.get("retry_errors"):
            self._resumed = run_to_resume(
                resume if isinstance(resume, str) else None,
                tuple(Plan(dataset).saved_files),
                even_finished=bool(options.get("retry_errors")),
            )
            earlier = self._resumed.start
            settings.repeat = options.get("repeat") or earlier.repeat
            settings.threshold = options.get("threshold") or earlier.threshold
            settings.traces = options.get("traces") or earlier.traces
            self._tags = self._tags or earlier.only_tags
        self.plan = Plan(dataset, repeat=settings.repeat, threshold=settings.threshold, tags=self._tags)
        if only_cases is not None:
            self.plan.keep(only_cases)
        self.plan.prepare()
        if isinstance(self._answers, StoredAnswers):
            for item in self.plan.items:
                item.record.repeat = self._answers.count(item.record) or item.record.repeat
        has_conversations = any(item.record.earlier_turns for item in self.plan.items)
        if (
            has_conversations
            and self.task
            and not getattr(self.task, "sends_history", takes_history(self.task))
        ):
            message = "the sheet has conversations, but the task takes no `history`: it sees each turn alone"
            warnings.warn(message, stacklevel=2)

    def _describe(self, task_name: str) -> Start:
        plan, earlier = self.plan, self._resumed.start if self._resumed else None
        sheets = tuple(plan.saved_files)
        params = to_plain(dict(self.options.get("params") or {}))
        default_name = earlier.name if earlier else Path(sheets[0]).stem if sheets else "run"
        return Start(
            format=FORMAT_VERSION,
            run_id=earlier.run_id if earlier else secrets.token_hex(6),
            name=to_plain(self.options.get("name") or default_name),
            time=time.time(),
            ragpill_version=__version__,
            task=redact(task_name),
            cases=len(plan.items),
            attempts=sum(item.record.repeat for item in plan.items),
            params={name: MASK if is_secret_name(name) else redact(value) for name, value in params.items()},
            sheets=sheets,
            sheet_digest=digest([(table.header, list(table.rows.values())) for table in plan.tables]),
            repeat=self.settings.repeat,
            threshold=self.settings.threshold,
            only_tags=self._tags,
            input_columns=getattr(self._answers, "input_columns", {}),
            git_commit=_git_commit(),
            judge_model=self._judge.model_name if plan.uses_judge else None,
            traces=self.settings.traces,
        )

    def perform(
        self,
        run_class: Any,
        *,
        on_open: Callable[[Any], None],
        on_progress: Callable[[int], None],
        callers_loop: asyncio.AbstractEventLoop | None = None,
    ) -> Any:
        """Run to the end, or until `interrupted` is set or Ctrl-C is pressed."""
        with ExitStack() as stack:
            cluster = None
            if address := self.options.get("ray"):
                from ragpill.running.executors.cluster import Cluster

                cluster = stack.enter_context(Cluster(address, self.settings))
            path = self._resumed.path if self._resumed else new_run_file(self.start.run_id)
            self._writer = stack.enter_context(RunWriter(path))
            self._open(path, run_class)
            on_open(self.run)
            caller = Caller(UserLoop(callers_loop), self.settings.timeout, self.settings.retries)
            if pace := even_pace(self.settings.requests_per_minute):
                caller.await_turn = lambda: on_service_loop(pace.acquire()).result()
            if cluster:
                cluster.await_turn = caller.await_turn
            stack.callback(setattr, caller.loop, "closed", True)
            stack.callback(setattr, self._judge.endpoint, "refusal", StopRun("the run has ended"))
            stack.enter_context(capturing(one_at_a_time=self.settings.concurrency == 1))
            stack.enter_context(judging(self._judge))
            self.attempts = Attempts(
                plan=self.plan,
                run=self.run,
                record=self._record,
                caller=caller,
                task=self.task,
                task_factory=self._task_factory,
                answers=self._answers if isinstance(self._answers, StoredAnswers) else None,
                cluster=cluster,
                retry_errors=bool(self.options.get("retry_errors")),
            )
            workers = min(self.settings.concurrency, self.start.attempts)
            failure = self._work(Scheduler(self.attempts.jobs()), workers, on_progress)
            if not failure and not self.interrupted.is_set():
                failure = self._work(Scheduler([self.attempts.finish_batches()]), 1, on_progress)
            self._close(failure)
        return self.run

    def _open(self, path: Path, run_class: Any) -> None:
        if self._resumed:
            reader = RunReader(path)
            self.run = run_class.read(reader)
            self._writer.drop_after(reader.offset)
        else:
            self.run = run_class(path, self.start)
        self._record([self.start, *self.plan.tables])
        for at in range(0, len(self.plan.items), 1000):
            self._record([item.record for item in self.plan.items[at : at + 1000]])
        folder = path.with_name(SHEET_FOLDER)
        folder.mkdir(exist_ok=True)
        names = [Path(sheet).name for sheet in self.plan.saved_files]
        for index, (name, content) in enumerate(zip(names, self.plan.saved_files.values(), strict=True)):
            (folder / (f"{index + 1}-{name}" if names.count(name) > 1 else name)).write_bytes(content)

    def _record(self, records: list[RunRecord]) -> None:
        self._writer.append(records, self.run.add)

    def _work(
        self, scheduler: Scheduler, workers: int, on_progress: Callable[[int], None]
    ) -> BaseException | None:
        assert self.attempts
        try:
            scheduler.start(workers)
            while not scheduler.wait(0.1) and not self.interrupted.is_set():
                self.attempts.caller.stopping = scheduler.stopping
                on_progress(self.attempts.done)
        except KeyboardInterrupt:
            self.interrupted.set()
        if self.interrupted.is_set():
            scheduler.stopping = self.attempts.caller.stopping = True
            with suppress(KeyboardInterrupt):
                scheduler.wait(_GRACE_SECONDS)
        on_progress(self.attempts.done)
        return scheduler.failure

    def _close(self, failure: BaseException | None) -> None:
        status: Literal["finished", "interrupted", "stopped"] = "stopped" if failure else "finished"
        if self.interrupted.is_set() or isinstance(failure, KeyboardInterrupt):
            status, failure = "interrupted", None
        self._writer.end_appending()
        end = End(status, time.time(), {}, redact(str(failure))[:2000] if failure else None)
        self.run.add([end])
        end.summary = dict(self.run.summary)
        try:
            self._writer.close_with(end)
        except StopRun as error:
            self.run.add([End("stopped", end.time, {}, str(error))])
        if failure and not isinstance(failure, StopRun):
            raise failure


def _git_commit() -> str | None:
    try:
        command = ["git", "describe", "--always", "--abbrev=40", "--dirty", "--exclude=*"]
        return subprocess.run(command, capture_output=True, text=True, timeout=5).stdout.strip() or None
    except (OSError, subprocess.TimeoutExpired):
        return None
