"""Runs a pydantic-evals evaluator that is not a `BaseEvaluator` as one."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from pydantic_evals.evaluators import (
    ArgumentCorrectness,
    Contains,
    EvaluationReason,
    Evaluator,
    EvaluatorContext,
    EvaluatorOutput,
    FunctionEvaluator,
)

from ragpill.base import BaseEvaluator, Found, awaits, describe_arguments
from ragpill.base.metadata import TestCaseMetadata
from ragpill.errors import RagpillError, SkipCheck

# These give False where they could not check at all, which `expected=false` would turn into a pass.
_COULD_NOT_CHECK: dict[type, tuple[str, ...]] = {
    Contains: ("Containment check failed",),
    ArgumentCorrectness: ("arguments not available in span", "arguments could not be parsed"),
}


class ForeignEvaluator(BaseEvaluator):
    """Gives any pydantic-evals evaluator tags, `expected` and the five outcomes."""

    inner: Evaluator[Any, Any, Any]

    async def run(self, ctx: EvaluatorContext[Any, Any, Any]) -> Found:
        return self.found_in(await self.inner.evaluate_async(ctx))

    def found_in(self, output: EvaluatorOutput) -> Found:
        if not isinstance(output, Mapping):
            return self._with_reason(output)
        if not output:
            raise SkipCheck(f"{self.get_default_evaluation_name()} gave no result")
        return {name: self._with_reason(item) for name, item in output.items()}

    def _with_reason(self, output: Any) -> EvaluationReason:
        value, reason = (
            (output.value, output.reason) if isinstance(output, EvaluationReason) else (output, None)
        )
        if any(words in (reason or "") for words in _COULD_NOT_CHECK.get(type(self.inner), ())):
            raise RagpillError(reason)
        return EvaluationReason(value, reason or f"{self.get_default_evaluation_name()} gave {value}")

    @property
    def needs_event_loop(self) -> bool:
        inner = self.inner
        return awaits(inner.function if isinstance(inner, FunctionEvaluator) else type(inner).evaluate)

    def get_default_evaluation_name(self) -> str:
        return self.inner.get_default_evaluation_name()

    def get_evaluator_version(self) -> str | None:
        return self.inner.get_evaluator_version()

    def describe(self) -> tuple[str, str]:
        if self.origin:
            return super().describe()
        names = (
            []
            if isinstance(self.inner, FunctionEvaluator)
            else [f.name for f in fields(self.inner) if f.repr]
        )
        return self.get_default_evaluation_name(), describe_arguments(self.inner, names)


class UnwrappedEvaluator(ForeignEvaluator):
    """One that stands bare in a `Dataset`. As under pydantic-evals, no case's `expected` flips it."""

    def expectation(self, case: TestCaseMetadata | None, is_global: bool) -> bool:
        return True


def as_base_evaluator(evaluator: Evaluator[Any, Any, Any]) -> BaseEvaluator:
    return evaluator if isinstance(evaluator, BaseEvaluator) else UnwrappedEvaluator(inner=evaluator)
