"""One attempt at a case or a conversation: get each answer, store it, grade it, store the verdicts."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ragpill.base.context import Context
from ragpill.common.plain import shorten, to_text
from ragpill.errors import StopRun, describe_error
from ragpill.results.records import APP_CHECK, Grading, Reply, RunRecord, Spans, Verdict
from ragpill.results.run_results import RunResults
from ragpill.running.grading import Slot, collect, grade, grade_batches, slots_for
from ragpill.running.plan import Item, Plan
from ragpill.running.replies import context_of, from_app
from ragpill.running.scheduler import Bounded, Steps
from ragpill.running.tasks.python import Caller, History, Task, takes_history
from ragpill.running.tasks.stored import StoredAnswers

if TYPE_CHECKING:
    from ragpill.running.executors.cluster import Cluster

FIRST_ATTEMPTS = 20
_REQUEST_ID = re.compile(r"(?=[\w-]*\d)[\w-]{12,}")


class EarlyStop:
    """Stops a run whose first attempts all failed in one way. First to start: errors often end sooner."""

    def __init__(self, attempts: int) -> None:
        self._errors: list[tuple[str, str]] = []  # each with and without its question
        self._watching = attempts > FIRST_ATTEMPTS
        self._started = 0
        self._lock = threading.Lock()

    def is_among_first(self) -> bool:
        if not self._watching:
            return False
        with self._lock:
            self._started += 1
            return self._started <= FIRST_ATTEMPTS

    def saw(self, question: str, error: str | None) -> None:
        if error is None:
            self._watching = False
            return
        general = _REQUEST_ID.sub("", error[:2000])
        self._errors.append((general, general.replace(question, "")))
        is_alike = any(len(set(forms)) == 1 for forms in zip(*self._errors, strict=True))
        if self._watching and len(self._errors) >= FIRST_ATTEMPTS and is_alike:
            raise StopRun(f"the app failed its first {FIRST_ATTEMPTS} attempts in the same way: {error}")


@dataclass(slots=True)
class Scorecard:
    """The verdicts on one answer, as they are being filled in."""

    item: Item
    reply: Reply
    ctx: Context
    kept: dict[str, list[Verdict]]  # from before a resume, by check id
    slots: dict[str, list[Slot]] = field(default_factory=dict)

    def open(self) -> list[Slot]:
        for evaluator, check in zip(self.item.evaluators, self.item.record.checks, strict=True):
            slots = slots_for(evaluator, check)
            if check.check_id not in self.kept or any(slot.evaluator.is_batch for slot in slots):
                self.slots[check.check_id] = slots
        return [slot for slots in self.slots.values() for slot in slots]

    def grading(self) -> Grading:
        verdicts = []
        for evaluator, check in zip(self.item.evaluators, self.item.record.checks, strict=True):
            slots = self.slots.get(check.check_id)
            verdicts += collect(evaluator, slots) if slots else self.kept[check.check_id]
        if self.reply.output_type and self.ctx.output is self.reply.output:
            for verdict in verdicts:
                if verdict.outcome in ("failed", "error") and verdict.check_id in self.slots:
                    verdict.reason += f" (checked on the stored JSON form of a {self.reply.output_type})"
        usage = self.ctx.judge_usage
        return Grading(self.reply.case_id, self.reply.attempt, verdicts, usage if usage.requests else None)


@dataclass(kw_only=True)
class Attempts:
    """Makes the jobs of a run. What the run already holds, from before a resume, is not done again."""

    plan: Plan
    run: RunResults
    record: Callable[[list[RunRecord]], None]
    caller: Caller
    task: Task | None = None
    task_factory: Callable[[], Task] | None = None
    answers: StoredAnswers | None = None
    cluster: "Cluster | None" = None
    retry_errors: bool = False
    done: int = 0

    def __post_init__(self) -> None:
        self._waiting: list[Scorecard] = []
        has_answered = any(reply.error is None for reply in self.run.replies.values())
        self._early_stop = EarlyStop(0 if has_answered or self.answers else self.run.start.attempts)

    def jobs(self) -> Iterator[Steps[None]]:
        """Takes the items out of the plan, so that a large sheet's memory is freed as the run goes on."""
        conversations = self.plan.conversations()[::-1]
        self.plan.items = []
        while conversations:
            turns = conversations.pop()
            for attempt in range(max(item.record.repeat for item in turns)):
                yield self._converse(turns, attempt)

    def finish_batches(self) -> Steps[None]:
        """Grade what needs all the answers, in the order of the sheet."""
        order = {case_id: index for index, case_id in enumerate(self.run.planned if self._waiting else ())}
        self._waiting.sort(key=lambda card: (order[card.reply.case_id], card.reply.attempt))
        waiting = [
            (slot, card.ctx)
            for card in self._waiting
            for slots in card.slots.values()
            for slot in slots
            if slot.verdicts is None
        ]
        yield from grade_batches(waiting, self.caller.timeout)
        self.record([card.grading() for card in self._waiting])

    def _converse(self, turns: list[Item], attempt: int) -> Steps[None]:
        history: History = []
        task, blocker = self.task, None
        stored = self._usable_replies(turns, attempt)
        if self.task_factory and len(stored) < len(turns):
            try:
                task = yield Bounded(self.task_factory, self.caller.timeout)
                if not takes_history(task):
                    stored = []  # the task itself remembers the conversation, so it must hear all of it
            except Exception as error:
                blocker = to_text(f"task_factory failed: {describe_error(error)}")
        for index, item in enumerate(turns):
            if self.caller.stopping:
                return
            if attempt >= item.record.repeat:
                continue
            is_watched = index == 0 and self._early_stop.is_among_first()
            if index < len(stored):
                reply = stored[index]
                yield from self._grade(self._resumed_card(item, reply, history))
            elif blocker or self.answers:
                reply = self._reply_without_app(item, attempt, blocker)
                self.record([reply])
                yield from self._grade(Scorecard(item, reply, context_of(item.case, reply, history), {}))
            else:
                assert task
                reply = yield from self._ask_and_grade(task, item, attempt, history)
            self.done += 1
            if is_watched:
                self._early_stop.saw(item.record.question, reply.error)
            if len(turns) > 1:
                if reply.error and not self.answers:
                    blocker = (
                        blocker
                        or f"an earlier turn failed ({shorten(item.record.question)!r}: {reply.error})"
                    )
                history = [
                    *history,
                    {"role": "user", "content": item.record.question},
                    {"role": "assistant", "content": to_text(reply.output)},
                ]

    def _usable_replies(self, turns: list[Item], attempt: int) -> list[Reply]:
        """The stored replies up to the first gap: later ones followed a history that will now differ."""
        replies = []
        for item in turns:
            reply = self.run.replies.get((item.record.case_id, attempt))
            if reply is None or (reply.error and self.retry_errors):
                break
            replies.append(reply)
        return replies

    def _reply_without_app(self, item: Item, attempt: int, blocker: str | None) -> Reply:
        if self.answers:
            return self.answers.reply(item.record, attempt)
        return Reply(item.record.case_id, attempt, time.time(), None, error=f"not asked: {blocker}")

    def _resumed_card(self, item: Item, reply: Reply, history: History) -> Scorecard:
        kept: dict[str, list[Verdict]] = {}
        earlier = self.run.gradings.get((reply.case_id, reply.attempt))
        for verdict in earlier.verdicts if earlier else ():
            kept.setdefault(verdict.check_id, []).append(verdict)
        if self.retry_errors:
            kept = {key: found for key, found in kept.items() if all(v.outcome != "error" for v in found)}
        return Scorecard(item, reply, context_of(item.case, reply, history), kept)

    def _ask_and_grade(self, task: Task, item: Item, attempt: int, history: History) -> Steps[Reply]:
        if self.cluster:
            reply, spans, ctx = self.cluster.ask(task, item, attempt, history)
        else:
            asked = yield from self.caller.ask(task, item.case.inputs, history)
            reply, spans, ctx = from_app(item, attempt, asked, history)
        if reply.error and self.caller.stopping:
            raise StopRun("the run has ended")  # Ctrl-C may be the error's cause, so a resume asks again
        self.record([Spans(reply.case_id, attempt, spans), reply] if spans else [reply])
        yield from self._grade(Scorecard(item, reply, ctx, {}))
        return reply

    def _grade(self, card: Scorecard) -> Steps[None]:
        reply = card.reply
        if reply.error:
            reason = reply.error if reply.duration is None else f"the app failed: {reply.error}"
            checks = card.item.record.checks or [APP_CHECK]
            verdicts = [Verdict("error", False, reason, check_id=check.check_id) for check in checks]
            self.record([Grading(reply.case_id, reply.attempt, verdicts)])
            return
        slots = card.open()
        if self.cluster:
            self.cluster.grade(slots, card.ctx)
        yield from grade(slots, card.ctx, self.caller.loop, self.caller.timeout)
        card.ctx.shared.clear()
        if any(slot.verdicts is None for slot in slots):
            self._waiting.append(card)
        else:
            self.record([card.grading()])
