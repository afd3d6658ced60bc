"""One attempt at a case or a conversation: get each answer, store it, grade it, store the verdicts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from ragpill.base.context import Context
from ragpill.results.records import Grading, Reply, RunRecord, Spans, Verdict
from ragpill.results.run_results import AttemptKey, RunResults
from ragpill.running.asking import Asker, Conversation
from ragpill.running.grading import ColumnFindings, grade, run_columns
from ragpill.running.plan import Item
from ragpill.running.rescoring import without_flips
from ragpill.running.stopping import EarlyStop
from ragpill.running.workers import Job


@dataclass(kw_only=True)
class Attempts:
    """Makes the jobs of a run. What the run already holds, from before a resume, is not done again."""

    asker: Asker
    run: RunResults
    record: Callable[[list[RunRecord]], None]

    def __post_init__(self) -> None:
        self.done = 0
        asker = self.asker
        self.plan, self.app, self.executor, self.stop = asker.plan, asker.app, asker.executor, asker.stop
        self._retry_errors = bool(asker.options["retry_errors"])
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
        talk, stored = Conversation(self.app.task), self._usable_replies(turns, attempt)
        if self.app.task_factory and len(stored) < len(turns):
            talk = await self.asker.new_conversation()
            if talk.task and self.asker.remembers_by_itself(talk.task):
                stored = []  # The new task keeps its own history, so every turn must be asked again.
        for index, item in enumerate(turns):
            if self.stop.is_wanted:
                return
            if attempt >= item.record.repeat:
                continue
            is_watched = index == 0 and self._early_stop.is_among_first()
            if index < len(stored):
                ctx, kept = (
                    Context.of(item.case, stored[index], talk.history),
                    self._kept_verdicts(stored[index]),
                )
            else:
                (ctx, spans), kept = await self.asker.answer(item, attempt, talk), []
                # The answer is stored before any check runs, so that it is never paid for twice.
                self.record([Spans(ctx.reply.case_id, attempt, spans), ctx.reply] if spans else [ctx.reply])
                if self.app.answers and ctx.reply.is_masked:
                    kept = self.app.answers.standing_verdicts(item.record, attempt)
            await self._grade(item, ctx, kept)
            self.done += 1
            if is_watched:
                self._early_stop.saw(item.record.question, ctx.reply.error)
            if len(turns) > 1:
                self.asker.note_turn(talk, item, ctx.reply)

    def _usable_replies(self, turns: list[Item], attempt: int) -> list[Reply]:
        """The stored replies up to the first missing one. Later turns will have another history."""
        replies = []
        for item in turns:
            reply = self.run.replies.get((item.record.case_id, attempt))
            if reply is None or (self._retry_errors and self._must_be_asked_again(reply)):
                break
            replies.append(reply)
        return replies

    def _must_be_asked_again(self, reply: Reply) -> bool:
        """Whether redoing errors needs a new answer: the app failed, or the stored answer is masked."""
        grading = self.run.gradings.get((reply.case_id, reply.attempt))
        has_errors = not grading or any(verdict.outcome == "error" for verdict in grading.verdicts)
        return bool(reply.error or (reply.is_masked and has_errors))

    def _kept_verdicts(self, reply: Reply) -> list[Verdict]:
        earlier = self.run.gradings.get((reply.case_id, reply.attempt))
        verdicts = earlier.verdicts if earlier else []
        redone = {v.check_id for v in verdicts if v.outcome == "error"} if self._retry_errors else ()
        return [verdict for verdict in verdicts if verdict.check_id not in redone]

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
