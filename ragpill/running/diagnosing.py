"""Gives a failed check its cause."""

from collections.abc import Sequence
from functools import partial

from ragpill.base import BaseEvaluator
from ragpill.base.context import Context
from ragpill.errors import StopRun, describe_error
from ragpill.evaluators.causes import Diagnosis, diagnose, of_alternatives
from ragpill.evaluators.causes.wanted import wants_something
from ragpill.results.answers import Source
from ragpill.results.records import Verdict
from ragpill.running.executors import Executor

_ALTERNATIVE_WITHOUT_A_CAUSE = Diagnosis(
    "unknown", "one of the alternatives does not ask for something in the answer"
)


async def add_cause(
    verdict: Verdict, failed: Sequence[BaseEvaluator], ctx: Context, is_global: bool, executor: Executor
) -> None:
    """Sets the verdict's cause. A fault in finding it never changes the outcome.

    `failed` holds the failed check, or the failed members of an `any_of`.
    """
    wanting = [c for c in failed if wants_something(c, c.expectation(ctx.case_metadata, is_global))]
    if not wanting:
        return
    sources = ctx.evidence.recorded_sources
    if sources is None or ctx.evidence.sources_error:
        found = Diagnosis("unknown", "there is no record of the sources")
    else:
        # This goes through the executor, so that its time does not count against the app's timeouts.
        found = await executor.call(partial(_diagnose, wanting, ctx, sources, is_global))
        if isinstance(found, StopRun):
            raise found
        if isinstance(found, BaseException):
            found = Diagnosis("unknown", f"the sources could not be searched: {describe_error(found)}")
    verdict.cause, verdict.cause_reason = of_alternatives(
        [found, *[_ALTERNATIVE_WITHOUT_A_CAUSE] * (len(failed) - len(wanting))]
    )


async def _diagnose(
    checks: Sequence[BaseEvaluator], ctx: Context, sources: list[Source], is_global: bool
) -> Diagnosis:
    return of_alternatives([diagnose(check, ctx, sources, is_global) for check in checks])
