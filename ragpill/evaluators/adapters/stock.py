"""Lets a sheet name any of pydantic-evals' own evaluators."""

import inspect
from collections.abc import Collection, Mapping
from dataclasses import field, fields, replace
from functools import cache
from typing import Any, ClassVar, Self

from pydantic_evals import evaluators
from pydantic_evals.evaluators import Evaluator
from pydantic_evals.otel import SpanTreeRecordingError

from ragpill.base import BaseEvaluator, describe_arguments
from ragpill.base.context import AnyContext, as_context
from ragpill.base.fields import parameters_of
from ragpill.base.parameters import Parameter, options_in, validate_arguments
from ragpill.base.verdicts import Found
from ragpill.errors import NoEvidence
from ragpill.evaluators.adapters.foreign import run_foreign
from ragpill.evaluators.adapters.scores import BOUND_PARAMETERS, Bounds
from ragpill.evaluators.judged import JudgedCheck
from ragpill.evaluators.pattern import literal_stand_in
from ragpill.judge import current_judge

PACK = "pydantic-evals"
# A sheet is only data, so it must not be able to choose a model, and with it a host to call.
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


class StockEvaluator(BaseEvaluator):
    """One of pydantic-evals' own evaluators, with `expected`, tags and bounds."""

    stock: ClassVar[type[Evaluator[Any, Any, Any]]]
    options: dict[str, Any] = field(default_factory=dict)  # the arguments from the `check` cell

    def __post_init__(self) -> None:
        given = validate_arguments(self.options, self.parameters())
        bounds = {name: given.pop(name) for name in BOUND_PARAMETERS if name in given}
        self._inner, self._bounds = self.stock(**given), Bounds(**bounds) if bounds else None

    @classmethod
    def parameters(cls) -> Mapping[str, Parameter]:
        return _parameters(cls.stock.__name__)

    @classmethod
    def from_csv_line(cls, /, expected: bool | None, tags: set[str], check: str, **kwargs: Any) -> Self:
        options = options_in(check, cls.parameters())
        return cls(expected=expected, tags=tags, attributes=kwargs, options=options)

    def describe(self) -> tuple[str, str]:
        if self.origin:
            return super().describe()
        inner = self._inner
        return inner.get_default_evaluation_name(), describe_arguments(
            inner, [f.name for f in fields(inner) if f.repr]
        )

    @property
    def reads_reference(self) -> bool:
        return self.stock is evaluators.EqualsExpected or isinstance(self, JudgedCheck)

    def get_default_evaluation_name(self) -> str:
        return self._inner.get_default_evaluation_name()

    async def run(self, ctx: AnyContext) -> Found:
        found = await run_foreign(self._ready_for(ctx), ctx)
        return self._bounds.apply(found) if self._bounds else found

    def _ready_for(self, ctx: AnyContext) -> Evaluator[Any, Any, Any]:
        return self._inner


class StockJudge(StockEvaluator, JudgedCheck):
    def get_evaluator_version(self) -> str | None:
        return current_judge().model_name

    def _ready_for(self, ctx: AnyContext) -> Evaluator[Any, Any, Any]:
        inner: Any = self._inner
        return replace(inner, model=current_judge().as_model(as_context(ctx).judge_usage))  # type: ignore[no-any-return]


class StockSpanCheck(StockEvaluator):
    reads_answer = False

    def _ready_for(self, ctx: AnyContext) -> Evaluator[Any, Any, Any]:
        try:
            names = {span.name for span in ctx.span_tree}
        # Without spans, these evaluators give False, which `expected=false` would turn into a pass.
        except SpanTreeRecordingError as error:
            raise NoEvidence(str(error)) from None
        if isinstance(self._inner, evaluators.HasMatchingSpan):
            return replace(self._inner, query=_with_bounded_patterns(self._inner.query, names))
        return self._inner


def _with_bounded_patterns(query: Any, span_names: set[str]) -> Any:
    """Replaces each regular expression in a span query, so that matching it has a time limit."""
    if isinstance(query, list):
        return [_with_bounded_patterns(part, span_names) for part in query]
    if not isinstance(query, dict):
        return query
    return {
        key: literal_stand_in(value, span_names, at_start=True)
        if key == "name_matches_regex"
        else _with_bounded_patterns(value, span_names)
        for key, value in query.items()
    }


@cache
def _parameters(name: str) -> dict[str, Parameter]:
    stock = getattr(evaluators, name)
    own = parameters_of(stock, [f for f in fields(stock) if f.name not in _NOT_FROM_A_SHEET])
    return own | (
        {bound: BOUND_PARAMETERS[bound] for bound in ("min", "max")} if name in _GIVE_NUMBERS else {}
    )


def stock_evaluators(taken: Collection[str]) -> list[type[StockEvaluator]]:
    """Makes a class for each stock evaluator. One whose name is `taken` becomes `pydantic-evals/<name>`."""
    classes = []
    for name in evaluators.__all__:
        stock = getattr(evaluators, name)
        is_check = inspect.isclass(stock) and issubclass(stock, Evaluator) and not inspect.isabstract(stock)
        if is_check and stock is not evaluators.FunctionEvaluator:
            members = {"stock": stock, "example": _EXAMPLES.get(name, ""), "__doc__": stock.__doc__}
            classes.append(type(f"{PACK}/{name}" if name in taken else name, (_base_for(stock),), members))
    return classes


def _base_for(stock: Any) -> type[StockEvaluator]:
    if "model" in stock.__dataclass_fields__:
        return StockJudge
    reads_spans = stock.__module__.endswith("agentic") or stock is evaluators.HasMatchingSpan
    return StockSpanCheck if reads_spans else StockEvaluator
