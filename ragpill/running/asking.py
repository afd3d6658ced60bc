"""Gets one answer from the app, for an attempt or for a gate's try."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from ragpill.base.context import Context, History
from ragpill.common.plain import shorten, to_text
from ragpill.errors import StopRun, UsageError, describe_error
from ragpill.results.documents import without_documents
from ragpill.results.records import Reply, Span
from ragpill.running.completing import complete
from ragpill.running.executors import Executor
from ragpill.running.plan import Item, Plan
from ragpill.running.run_options import RunOptions
from ragpill.running.stopping import Stop
from ragpill.running.tasks import App
from ragpill.running.tasks.arguments import Task, signature_of
from ragpill.running.tasks.fitting import refuse_unfit_inputs
from ragpill.running.tasks.python import Asking


@dataclass(slots=True)
class Conversation:
    """One pass through a conversation's turns, or one question on its own."""

    task: Task | None
    blocker: str | None = None  # why the next turn cannot be asked
    history: History = field(default_factory=list)


@dataclass(kw_only=True)
class Asker:
    plan: Plan
    app: App
    executor: Executor
    stop: Stop
    options: RunOptions

    def __post_init__(self) -> None:
        self._asking = Asking.of(self.options)
        self._has_made_a_task = False

    async def new_conversation(self) -> Conversation:
        return (
            await self._with_new_task(self.app.task_factory)
            if self.app.task_factory
            else Conversation(self.app.task)
        )

    def remembers_by_itself(self, task: Task) -> bool:
        return not signature_of(task, self._asking.template).sees_history

    async def _with_new_task(self, factory: Callable[[], Task]) -> Conversation:
        made = await self.executor.call(factory)
        if isinstance(made, StopRun):
            raise made
        if isinstance(made, Exception):
            return Conversation(None, to_text(f"task_factory failed: {describe_error(made)}"))
        if not callable(made):
            return Conversation(
                None, f"task_factory returned a {type(made).__name__}, not a function of the question"
            )
        if not self._has_made_a_task:  # only now is it known what the task takes
            try:
                refuse_unfit_inputs(made, self._asking, self.plan)
            except UsageError as error:
                raise StopRun(str(error)) from None
            self._has_made_a_task = True
        return Conversation(made)

    async def answer(self, item: Item, attempt: int, talk: Conversation) -> tuple[Context, list[Span]]:
        spans: list[Span] = []
        if self.app.answers:
            ctx = Context.of(
                item.case, self.app.answers.reply(item.record, attempt, self._asking.paths), talk.history
            )
        elif talk.blocker or talk.task is None:
            reply = Reply("", 0, time.time(), None, error=f"not asked: {talk.blocker}")
            ctx = Context.of(item.case, reply, talk.history)
        else:
            ctx, spans = await self.executor.ask(talk.task, item.case, talk.history)
            if ctx.reply.error:
                self.stop.raise_if_wanted()  # Ctrl-C may be the error's cause, so a resume asks again
        ctx.reply.case_id, ctx.reply.attempt = item.record.case_id, attempt
        complete(ctx.reply, self.options)
        return ctx, spans

    def note_turn(self, talk: Conversation, item: Item, reply: Reply) -> None:
        question = item.record.question
        if reply.error and not self.app.answers and not talk.blocker:
            talk.blocker = f"an earlier turn failed ({shorten(question)!r}: {reply.error})"
        talk.history = [
            *talk.history,
            {"role": "user", "content": question},
            {"role": "assistant", "content": to_text(without_documents(reply.output)[0])},
        ]
