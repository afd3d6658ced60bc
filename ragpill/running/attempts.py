"""One attempt at a case or a conversation: get each answer, store it, grade it, store the verdicts."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from ragpill.base.context import Context, History
from ragpill.common.plain import shorten, to_text
from ragpill.errors import StopRun, UsageError, describe_error
from ragpill.results.documents import without_documents
from ragpill.results.records import Grading, Reply, RunRecord, Spans, Verdict
from ragpill.results.run_results import AttemptKey, RunResults
from ragpill.running.completing import complete
from ragpill.running.executors import Executor
from ragpill.running.grading import ColumnFindings, grade, run_columns
from ragpill.running.plan import Item, Plan
from ragpill.running.rescoring import without_flips
from ragpill.running.run_options import RunOptions
from ragpill.running.stopping import EarlyStop, Stop
from ragpill.running.tasks import App
from ragpill.running.tasks.arguments import Task, signature_of
from ragpill.running.tasks.fitting import refuse_unfit_inputs
from ragpill.running.tasks.python import Asking
from ragpill.running.workers import Job


@dataclass(kw_only=True)
class Attempts:
    """Makes the jobs of a run. What the run already holds, from before a resume, is not done again."""

    plan: Plan
    app: App
    run: RunResults
    record: Callable[[list[RunRecord]], None]
    executor: Executor
    stop: Stop
    options: RunOptions

    def __post_init__(self) -> None:
        self.done = 0
        self._retry_errors = bool(self.options["retry_errors"])
        self._template = Asking.of(self.options).template
        self._has_made_a_task = False
        # For report evaluators, which read the very objects that the task returned.
        self.returned: dict[AttemptKey, Any] = {}
        self._awaiting_columns: list[tuple[Item, Context, Grading]] = []
        self._columns: ColumnFindings = {}
        has_answered = any(reply.error is None for reply in self.run.replies.values())
        self._early_stop = EarlyStop(0 if has_answered or self.app.answers else self.run.start.attempts)

    def stages(self) -> Iterator[Iterator[Job]]:
        """Each stage's jobs start when those of the stage before have all ended."""
        yield (
            partial(self._converse, turns, attempt)
            for turns in self.plan.conversations()
            for attempt in range(max(item.record.repeat for item in turns))
        )
        if self._awaiting_columns:
            yield iter([self._run_columns])
            yield (partial(self._complete_grading, *waiting) for waiting in self._awaiting_columns)

    async def _converse(self, turns: list[Item], attempt: int) -> None:
        history: History = []
        task, blocker = self.app.task, None
        stored = self._usable_replies(turns, attempt)
        if self.app.task_factory and len(stored) < len(turns):
            task, blocker = await self._new_task(self.app.task_factory)
            if task and not signature_of(task, self._template).sees_history:
                stored = []  # the task itself remembers the conversation, so it must hear all of it
        for index, item in enumerate(turns):
            if self.stop.is_wanted:
                return
            if attempt >= item.record.repeat:
                continue
            is_watched = index == 0 and self._early_stop.is_among_first()
            if index < len(stored):
                ctx, kept = Context.of(item.case, stored[index], history), self._kept_verdicts(stored[index])
            else:
                ctx, kept = await self._answer(item, attempt, history, task, blocker), []
                if self.app.answers and ctx.reply.is_masked:
                    kept = self.app.answers.standing_verdicts(item.record, attempt)
            await self._grade(item, ctx, kept)
            self.done += 1
            reply = ctx.reply
            if is_watched:
                self._early_stop.saw(item.record.question, reply.error)
            if len(turns) > 1:
                if reply.error and not self.app.answers and not blocker:
                    blocker = f"an earlier turn failed ({shorten(item.record.question)!r}: {reply.error})"
                history = [
                    *history,
                    {"role": "user", "content": item.record.question},
                    {"role": "assistant", "content": to_text(without_documents(reply.output)[0])},
                ]

    async def _new_task(self, factory: Callable[[], Task]) -> tuple[Task | None, str | None]:
        """The task, or else why there is none."""
        made = await self.executor.call(factory)
        if isinstance(made, StopRun):
            raise made
        if isinstance(made, Exception):
            return None, to_text(f"task_factory failed: {describe_error(made)}")
        if not callable(made):
            return None, f"task_factory returned a {type(made).__name__}, not a function of the question"
        if not self._has_made_a_task:  # only now is it known what the task takes
            try:
                refuse_unfit_inputs(signature_of(made, self._template), self.plan)
            except UsageError as error:
                raise StopRun(str(error)) from None
            self._has_made_a_task = True
        return made, None

    def _usable_replies(self, turns: list[Item], attempt: int) -> list[Reply]:
        """The stored replies up to the first gap: later ones followed a history that will now differ."""
        replies = []
        for item in turns:
            reply = self.run.replies.get((item.record.case_id, attempt))
            if reply is None or (self._retry_errors and self._must_be_asked_again(reply)):
                break
            replies.append(reply)
        return replies

    def _must_be_asked_again(self, reply: Reply) -> bool:
        """To redo its errors: a masked answer cannot be checked again."""
        grading = self.run.gradings.get((reply.case_id, reply.attempt))
        has_errors = not grading or any(verdict.outcome == "error" for verdict in grading.verdicts)
        return bool(reply.error or (reply.is_masked and has_errors))

    def _kept_verdicts(self, reply: Reply) -> list[Verdict]:
        earlier = self.run.gradings.get((reply.case_id, reply.attempt))
        verdicts = earlier.verdicts if earlier else []
        redone = {v.check_id for v in verdicts if v.outcome == "error"} if self._retry_errors else ()
        return [verdict for verdict in verdicts if verdict.check_id not in redone]

    async def _answer(
        self, item: Item, attempt: int, history: History, task: Task | None, blocker: str | None
    ) -> Context:
        """Get the answer, and store it before anything else can go wrong."""
        case_id, spans = item.record.case_id, None
        if self.app.answers:
            ctx = Context.of(item.case, self.app.answers.reply(item.record, attempt), history)
        elif blocker or task is None:
            ctx = Context.of(
                item.case, Reply("", 0, time.time(), None, error=f"not asked: {blocker}"), history
            )
        else:
            ctx, spans = await self.executor.ask(task, item.case, history)
            if ctx.reply.error:
                self.stop.raise_if_wanted()  # Ctrl-C may be the error's cause, so a resume asks again
        ctx.reply.case_id, ctx.reply.attempt = case_id, attempt
        complete(ctx.reply, self.options)
        self.record([Spans(case_id, attempt, spans), ctx.reply] if spans else [ctx.reply])
        return ctx

    async def _grade(self, item: Item, ctx: Context, kept: list[Verdict]) -> None:
        grading = await grade(item, ctx, self.executor, kept)
        if self.app.answers and not ctx.reply.error:
            without_flips(grading, item, ctx.reply, self.app.answers)
        self.record([grading])
        if item.column_checks and not ctx.reply.error:
            self._awaiting_columns.append((item, ctx, grading))
        if self.plan.report_evaluators:
            self.returned[grading.case_id, grading.attempt] = ctx.as_given().output

    async def _run_columns(self) -> None:
        order = {case_id: index for index, case_id in enumerate(self.run.planned)}
        self._awaiting_columns.sort(key=lambda waiting: (order[waiting[2].case_id], waiting[2].attempt))
        self._columns = await run_columns(
            [(item, ctx) for item, ctx, _ in self._awaiting_columns], self.executor
        )

    async def _complete_grading(self, item: Item, ctx: Context, so_far: Grading) -> None:
        self.record([await grade(item, ctx, self.executor, so_far.verdicts, self._columns)])
