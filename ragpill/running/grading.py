"""Grades answers: in live runs, in re-scoring, and for `ragpill check` and `ragpill try` alike."""

from collections import defaultdict
from collections.abc import Awaitable, Hashable, Mapping, Sequence
from functools import partial

from ragpill.base import BaseEvaluator
from ragpill.base.context import Context
from ragpill.base.placement import global_evaluator_ids
from ragpill.evaluators.adapters.columns import ColumnFunction
from ragpill.evaluators.any_of import AnyOf, leaves
from ragpill.results.answers import Usage
from ragpill.results.records import APP_CHECK, Check, Grading, Verdict
from ragpill.results.summary import worst_outcome
from ragpill.running.diagnosing import add_cause
from ragpill.running.executors import Executor
from ragpill.running.plan import Item

# What column evaluators found, by the ids of the evaluator and of the answer's context.
ColumnFindings = Mapping[tuple[int, int], object]

_MASKED = (
    "a key was masked in this answer before it was stored, so a new or changed check cannot be applied "
    "to it. Ask the app again"
)


async def grade(
    item: Item,
    ctx: Context,
    executor: Executor,
    kept: Sequence[Verdict] = (),
    columns: ColumnFindings | None = None,
) -> Grading:
    """The verdicts on one answer. All its checks run at once, except those whose verdicts are `kept`.

    Checks that need a column evaluator are left out, unless `columns` has what those found.
    """
    reply = ctx.reply
    if reply.error:
        reason = reply.error if reply.duration is None else f"the app failed: {reply.error}"
        checks = item.record.checks or [APP_CHECK]
        errors = [Verdict("error", False, reason, check_id=check.check_id) for check in checks]
        return Grading(reply.case_id, reply.attempt, errors)
    by_check: dict[str, list[Verdict]] = {}
    for verdict in kept:
        by_check.setdefault(verdict.check_id, []).append(verdict)
    started: list[tuple[BaseEvaluator, Check, list[Awaitable[object] | None]]] = []
    for evaluator, check in zip(item.evaluators, item.record.checks, strict=True):
        if reply.is_masked:
            by_check.setdefault(check.check_id, [Verdict("error", False, _MASKED, check_id=check.check_id)])
        elif check.check_id in item.column_checks and columns is None:
            by_check.pop(check.check_id, None)  # other answers may have changed since
        elif check.check_id not in by_check:
            calls = [
                None if isinstance(leaf, ColumnFunction) else executor.check(leaf, ctx, check.is_global)
                for leaf in leaves(evaluator)
            ]
            started.append((evaluator, check, calls))
    for evaluator, check, calls in started:
        found = []
        for leaf, call in zip(leaves(evaluator), calls, strict=True):
            finding = (columns or {})[id(leaf), id(ctx)] if call is None else await call
            found.append(leaf.conclude(finding, ctx, check.is_global))
        by_check[check.check_id] = evaluator.combine(found) if type(evaluator) is AnyOf else found[0]
        _label(by_check[check.check_id], check, ctx)
        if (verdict := by_check[check.check_id][0]).outcome == "failed":
            pairs = zip(leaves(evaluator), found, strict=True)
            failed = [leaf for leaf, own in pairs if worst_outcome(own) == "failed"]
            await add_cause(verdict, failed, ctx, check.is_global, executor)
    ctx.shared.clear()
    usage, ctx.judge_usage = ctx.judge_usage, Usage()
    verdicts = [verdict for check in item.record.checks for verdict in by_check.get(check.check_id, ())]
    return Grading(reply.case_id, reply.attempt, verdicts, usage if usage.requests else None)


def _label(verdicts: list[Verdict], check: Check, ctx: Context) -> None:
    for verdict in verdicts:
        verdict.check_id = check.check_id
        if (
            ctx.reply.output_type
            and ctx.any_output is ctx.reply.output
            and verdict.outcome in ("failed", "error")
        ):
            verdict.reason += f" (checked on the stored JSON form of a {ctx.reply.output_type})"


async def run_columns(answers: Sequence[tuple[Item, Context]], executor: Executor) -> ColumnFindings:
    """Call each column evaluator once, with all the answers that it applies to."""
    batches: defaultdict[Hashable, list[tuple[ColumnFunction, Context]]] = defaultdict(list)
    global_ids = set()
    for item, ctx in answers:
        for evaluator, check in zip(item.evaluators, item.record.checks, strict=True):
            for leaf in leaves(evaluator):
                if isinstance(leaf, ColumnFunction):
                    batches[leaf.batch_key].append((leaf, ctx))
                    global_ids |= {id(leaf)} if check.is_global else set()
    global_evaluator_ids.set(frozenset(global_ids))
    findings: dict[tuple[int, int], object] = {}
    for batch in batches.values():
        found = await executor.call(partial(batch[0][0].run_many, batch), timeouts=1 + len(batch) // 1000)
        for index, (leaf, ctx) in enumerate(batch):
            findings[id(leaf), id(ctx)] = found if isinstance(found, BaseException) else found[index]
    return findings
