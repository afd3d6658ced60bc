"""Runs an evaluator that was written for pydantic-evals as pydantic-evals would."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from pydantic_evals.evaluators import (
    ArgumentCorrectness,
    Contains,
    EvaluationReason,
    Evaluator,
    FunctionEvaluator,
    IsInstance,
)

from ragpill.base import COMMON_FIELDS, BaseEvaluator, describe_arguments, no_run_method
from ragpill.base.context import AnyContext, as_context
from ragpill.base.metadata import TestCaseMetadata
from ragpill.base.placement import global_evaluator_ids
from ragpill.base.verdicts import Found
from ragpill.errors import RagpillError, SkipCheck
from ragpill.evaluators.any_of import AnyOf

# With these reasons, False means "could not check". `expected=false` must not turn that into a pass.
_COULD_NOT_CHECK: dict[type, tuple[str, ...]] = {
    Contains: ("Containment check failed",),
    ArgumentCorrectness: ("arguments not available in span", "arguments could not be parsed"),
}


async def run_foreign(evaluator: Evaluator[Any, Any, Any], ctx: AnyContext) -> Found:
    """Runs a pydantic-evals evaluator, and gives each of its results a reason."""
    name = evaluator.get_default_evaluation_name()

    def with_reason(item: Any) -> EvaluationReason:
        value, reason = (item.value, item.reason) if isinstance(item, EvaluationReason) else (item, None)
        if any(words in (reason or "") for words in _COULD_NOT_CHECK.get(type(evaluator), ())):
            raise RagpillError(reason)
        return EvaluationReason(value, reason or f"{name} gave {value}")

    if type(evaluator) is IsInstance and (classes := _classes_before_storing(ctx)):
        return EvaluationReason(evaluator.type_name in classes, f"the answer was a {classes[0]}")
    output = await evaluator.evaluate_async(ctx)
    if not isinstance(output, Mapping):
        return with_reason(output)
    if not output:
        raise SkipCheck(f"{name} gave no result")
    return {key: with_reason(item) for key, item in output.items()}


def _classes_before_storing(ctx: AnyContext) -> tuple[str, ...]:
    """The names of the answer's original class and its bases. Empty if storing did not change its type."""
    context = as_context(ctx)
    reply = context.reply
    if ctx is not context and reply.returned_in == "object" and context.returned is None:
        raise RagpillError("the object that the app returned was not kept, so its type is not known")
    if ctx.output is not reply.output or not (reply.output_type or reply.output_classes):
        return ()
    if not reply.output_classes:
        raise RagpillError(
            f"the bases of the answer's class {reply.output_type} were not stored. Ask the app again"
        )
    return reply.output_classes


class ForeignEvaluator(BaseEvaluator):
    """Wraps an evaluator with an `evaluate` of its own. Its result is final: no `expected` flips it."""

    inner: Evaluator[Any, Any, Any]

    async def run(self, ctx: AnyContext) -> Found:
        if self.metadata.is_global:
            global_evaluator_ids.set(frozenset([id(self.inner)]))
        return await run_foreign(self.inner, as_context(ctx).as_given())

    def prepare(self) -> None:
        inner = self.inner
        if not isinstance(inner, BaseEvaluator):
            return
        if type(inner).run is not BaseEvaluator.run:
            inner.prepare()
        elif inner.expected is False:  # its own `evaluate` may ignore `expected`
            raise no_run_method(inner)

    def expectation(self, case: TestCaseMetadata | None, is_global: bool) -> bool:
        return True

    def get_default_evaluation_name(self) -> str:
        return self.inner.get_default_evaluation_name()

    def get_evaluator_version(self) -> str | None:
        return self.inner.get_evaluator_version()

    def describe(self) -> tuple[str, str]:
        inner = self.inner
        if isinstance(inner, BaseEvaluator):
            return inner.describe()
        names = [] if isinstance(inner, FunctionEvaluator) else [f.name for f in fields(inner) if f.repr]
        return self.get_default_evaluation_name(), describe_arguments(inner, names)


def as_base_evaluator(evaluator: Evaluator[Any, Any, Any]) -> BaseEvaluator:
    """Wraps the evaluator if necessary, so that the result has a `run` method for the runner to call."""
    if not isinstance(evaluator, BaseEvaluator):
        return ForeignEvaluator(inner=evaluator)
    if type(evaluator) is AnyOf:
        adapted: BaseEvaluator = replace(evaluator, members=[*map(as_base_evaluator, evaluator.members)])
    elif type(evaluator).evaluate is not BaseEvaluator.evaluate:
        adapted = ForeignEvaluator(
            inner=evaluator, **{name: getattr(evaluator, name) for name in COMMON_FIELDS}
        )
    else:
        return evaluator
    adapted.origin = evaluator.origin
    return adapted
