"""Lets a sheet name any of pydantic-evals' own evaluators."""

import inspect
from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from functools import cache
from typing import Any, ClassVar, Self

from pydantic_evals import evaluators
from pydantic_evals.evaluators import Evaluator
from pydantic_evals.otel import SpanTreeRecordingError

from ragpill.base import Found, parameters_of
from ragpill.base.context import as_context
from ragpill.base.parameters import Parameter, read_check
from ragpill.errors import NoEvidence
from ragpill.evaluators.adapters.foreign import ForeignEvaluator
from ragpill.evaluators.adapters.scores import BOUND_PARAMETERS, Bounds
from ragpill.evaluators.built_in import AnyContext
from ragpill.judge import current_judge

PACK = "pydantic-evals"
# A sheet is data: it names no model, and so no host.
_NOT_FROM_A_SHEET = ("model", "model_settings", "output_type")
_GIVE_NUMBERS = ("GEval", "TrajectoryMatch")
_EXAMPLES = {
    "ArgumentCorrectness": '{"tool_name": "find_order", "expected_arguments": {"order_id": "A-1042"}}',
    "Contains": "30 days",
    "Equals": "Yes",
    "GEval": '{"criteria": "Politeness", "evaluation_steps": ["Read the answer", "Rate its tone"], "min": 4}',
    "HasMatchingSpan": '{"query": {"name_contains": "find_order"}}',
    "IsInstance": "str",
    "LLMJudge": "The answer is polite.",
    "MaxDuration": '{"seconds": 2.5}',
    "MaxModelRequests": "4",
    "MaxToolCalls": "3",
    "StructuredJudge": "Is the answer polite?",
    "ToolCorrectness": '{"expected_tools": ["find_order"], "allow_extra": true}',
    "TrajectoryMatch": '{"expected_trajectory": ["find_order", "refund"], "min": 1}',
}


class StockEvaluator(ForeignEvaluator):
    stock: ClassVar[type[Evaluator[Any, Any, Any]]]
    bounds: Bounds | None = None  # for those that give a number

    @classmethod
    def parameters(cls) -> Mapping[str, Parameter]:
        return _parameters(cls.stock.__name__)

    @classmethod
    def from_csv_line(cls, /, expected: bool | None, tags: set[str], check: str, **kwargs: Any) -> Self:
        given = read_check(check, cls.parameters())
        bounds = {name: given.pop(name) for name in BOUND_PARAMETERS if name in given}
        inner = cls.stock(**given)
        return cls(
            expected=expected,
            tags=tags,
            attributes=kwargs,
            inner=inner,
            bounds=Bounds(**bounds) if bounds else None,
        )

    @property
    def uses_judge(self) -> bool:
        return hasattr(self.inner, "model")

    @property
    def only_awaits_judge(self) -> bool:
        return self.uses_judge

    def prepare(self) -> None:
        if self.uses_judge:
            current_judge().require()

    def get_evaluator_version(self) -> str | None:
        return current_judge().model_name if self.uses_judge else None

    async def run(self, ctx: AnyContext) -> Found:
        inner: Any = self.inner
        if self.uses_judge:
            inner = replace(inner, model=current_judge().as_model(as_context(ctx).judge_usage))
        elif self.stock.__module__.endswith("agentic") or self.stock is evaluators.HasMatchingSpan:
            try:
                ctx.span_tree  # noqa: B018  These give False without spans, which `expected=false` would pass.
            except SpanTreeRecordingError as error:
                raise NoEvidence(str(error)) from None
        found = self.found_in(await inner.evaluate_async(ctx))
        return self.bounds.apply(found) if self.bounds else found


@cache
def _parameters(name: str) -> dict[str, Parameter]:
    stock = getattr(evaluators, name)
    own = parameters_of(stock, [f for f in fields(stock) if f.name not in _NOT_FROM_A_SHEET])
    return own | (
        {bound: BOUND_PARAMETERS[bound] for bound in ("min", "max")} if name in _GIVE_NUMBERS else {}
    )


def stock_evaluators(taken: Collection[str]) -> list[type[StockEvaluator]]:
    """A class for each. Where a built-in has the name, the stock one is `pydantic-evals/<name>`."""
    classes = []
    for name in evaluators.__all__:
        stock = getattr(evaluators, name)
        is_check = inspect.isclass(stock) and issubclass(stock, Evaluator) and not inspect.isabstract(stock)
        if is_check and stock is not evaluators.FunctionEvaluator:
            members = {"stock": stock, "example": _EXAMPLES.get(name, ""), "__doc__": stock.__doc__}
            classes.append(type(f"{PACK}/{name}" if name in taken else name, (StockEvaluator,), members))
    return classes
