"""Grades one answer: for live runs, re-scoring, `ragpill check` and remote workers alike."""

import asyncio
from collections import defaultdict
from collections.abc import Coroutine, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from ragpill.base import BaseEvaluator, BatchEvaluator, global_evaluator_ids
from ragpill.base.context import Context
from ragpill.base.verdicts import verdicts_from
from ragpill.common.loops import on_service_loop
from ragpill.errors import RagpillError, StopRun
from ragpill.evaluators.any_of import AnyOf, leaves
from ragpill.results.records import Check, Verdict
from ragpill.running.scheduler import Bounded, Steps
from ragpill.running.user_loop import UserLoop


@dataclass(slots=True)
class Slot:
    """One evaluator's place in the grading of one answer. Each alternative of an `any_of` has its own."""

    evaluator: BaseEvaluator
    check: Check
    verdicts: list[Verdict] | None = None

    def fill(self, found: object, ctx: Context) -> None:
        if isinstance(found, StopRun):
            raise found
        expected = self.evaluator.expectation(ctx.case_metadata, self.check.is_global)
        self.verdicts = verdicts_from(found, expected, self.evaluator.when_unwanted)


def slots_for(evaluator: BaseEvaluator, check: Check) -> list[Slot]:
    return [Slot(leaf, check) for leaf in leaves(evaluator)]


def collect(evaluator: BaseEvaluator, slots: list[Slot]) -> list[Verdict]:
    """A check's verdicts, once its slots are filled."""
    found = [slot.verdicts or [] for slot in slots]
    verdicts = evaluator.combine(found) if type(evaluator) is AnyOf else found[0]
    for verdict in verdicts:
        verdict.check_id = slots[0].check.check_id
    return verdicts


def grade(slots: Sequence[Slot], ctx: Context, loop: UserLoop, timeout: float) -> Steps[None]:
    """Fill the open slots, except those that wait for `grade_batches`."""
    judged, awaited, plain = [], [], []
    for slot in slots:
        evaluator = slot.evaluator
        if slot.verdicts is not None or evaluator.is_batch:
            continue
        call = partial(evaluator.verdicts, ctx, slot.check.is_global)
        if not evaluator.needs_event_loop:
            plain.append((slot, call))
        elif evaluator.only_awaits_judge:
            judged.append(slot)
        else:
            awaited.append((slot, loop.start(call, timeout)))
    # Started together, so that the judge can put them in one request.
    ruling = on_service_loop(_judge(judged, ctx)) if judged else None
    for slot, call in plain:
        try:
            slot.verdicts = yield Bounded(partial(_finish_at_once, call), timeout)
        except Exception as error:
            slot.fill(error, ctx)
    for slot, started in awaited:
        try:
            slot.verdicts = started.result()
        except Exception as error:
            slot.fill(error, ctx)
    if ruling:
        ruling.result()


async def _judge(slots: list[Slot], ctx: Context) -> None:
    found = await asyncio.gather(*(slot.evaluator.verdicts(ctx, slot.check.is_global) for slot in slots))
    for slot, verdicts in zip(slots, found, strict=True):
        slot.verdicts = verdicts


def _finish_at_once(start: "partial[Coroutine[Any, Any, Any]]") -> Any:
    coroutine = start()
    try:
        coroutine.send(None)
    except StopIteration as done:
        return done.value
    coroutine.close()
    raise RagpillError("run() gave something to await. Declare it `async def`, and await that inside it.")


def grade_batches(waiting: Sequence[tuple[Slot, Context]], timeout: float) -> Steps[None]:
    """Fill the slots of evaluators that see many answers at once, with one call for each kind."""
    batches: defaultdict[Hashable, list[tuple[Slot, Context]]] = defaultdict(list)
    for slot, ctx in waiting:
        batches[cast(BatchEvaluator, slot.evaluator).batch_key].append((slot, ctx))
    global_evaluator_ids.set(frozenset(id(slot.evaluator) for slot, _ in waiting if slot.check.is_global))
    for batch in batches.values():
        pairs = [(cast(BatchEvaluator, slot.evaluator), ctx) for slot, ctx in batch]
        try:
            results = yield Bounded(partial(pairs[0][0].run_many, pairs), timeout * (1 + len(batch) // 1000))
        except Exception as error:
            results = [error] * len(batch)
        for (slot, ctx), found in zip(batch, results, strict=True):
            slot.fill(found, ctx)
