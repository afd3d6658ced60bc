"""Tries single checks on single answers, outside any run."""

from collections.abc import Sequence
from typing import Any

from pydantic_evals import Case

from ragpill.base import BaseEvaluator
from ragpill.results.answers import split_output
from ragpill.results.records import APP_CHECK, Reply, Verdict
from ragpill.running.grading import Slot, grade, grade_batches
from ragpill.running.plan import keep_secrets_of
from ragpill.running.replies import context_of
from ragpill.running.scheduler import Steps, run_all
from ragpill.running.user_loop import UserLoop
from ragpill.settings import Settings


def try_out(trials: Sequence[tuple[BaseEvaluator, Case[Any, Any, Any], Any]]) -> list[list[Verdict]]:
    """The verdicts of each evaluator, for its case, on what a task might have returned."""
    settings, loop = Settings(), UserLoop()

    def job(slot: Slot, case: Case[Any, Any, Any], returned: Any) -> Steps[None]:
        output, found = split_output(returned)
        ctx = context_of(case, Reply("", 0, 0, None, output, evidence=found), [])
        yield from grade([slot], ctx, loop, settings.timeout)
        yield from grade_batches([(slot, ctx)] if slot.verdicts is None else [], settings.timeout)

    for evaluator, _, _ in trials:
        evaluator.prepare()
        keep_secrets_of(evaluator)
    slots = [Slot(evaluator, APP_CHECK) for evaluator, _, _ in trials]
    run_all((job(slot, *trial[1:]) for slot, trial in zip(slots, trials, strict=True)), settings.concurrency)
    return [slot.verdicts or [] for slot in slots]
