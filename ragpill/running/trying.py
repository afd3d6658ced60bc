"""Tries single checks on single answers, outside any run."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from pydantic_evals import Case, Dataset

from ragpill.base import BaseEvaluator
from ragpill.base.context import Context
from ragpill.common.loops import run_here
from ragpill.judge import Judge, judging
from ragpill.results.records import Verdict
from ragpill.results.replies import read_answer
from ragpill.running.executors.local import LocalExecutor
from ragpill.running.grading import grade, run_columns
from ragpill.running.plan import Plan
from ragpill.running.run_options import with_settings
from ragpill.running.stopping import Stop
from ragpill.running.workers import work_through


def try_out(
    trials: Sequence[tuple[BaseEvaluator, Case[Any, Any, Any], Any]], judge: Judge
) -> list[list[Verdict]]:
    """Returns the verdicts of each trial: an evaluator, its case, and what a task might have returned."""
    if not trials:
        return []
    cases = [
        Case(
            inputs=case.inputs,
            metadata=case.metadata,
            expected_output=case.expected_output,
            evaluators=[evaluator],
        )
        for evaluator, case, _ in trials
    ]
    plan = Plan(Dataset(name="trials", cases=cases), judge)
    plan.prepare()
    options, stop = with_settings({}), Stop()
    verdicts: list[list[Verdict]] = [[] for _ in trials]

    async def try_one(executor: LocalExecutor, index: int) -> None:
        item, (_, reply) = plan.items[index], read_answer(trials[index][2])
        ctx = Context.of(item.case, reply, [])
        columns = await run_columns([(item, ctx)], executor)
        verdicts[index] = (await grade(item, ctx, executor, columns=columns)).verdicts

    async def try_all() -> None:
        with judging(judge), LocalExecutor(options, stop).opened() as executor:
            jobs = (partial(try_one, executor, index) for index in range(len(trials)))
            await work_through(jobs, options["concurrency"], stop)

    run_here(try_all())
    if stop.is_wanted:
        raise KeyboardInterrupt if stop.is_interrupted or not stop.failure else stop.failure
    return verdicts
