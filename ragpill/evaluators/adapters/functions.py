"""`@evaluator`, which makes a check from a function of one answer."""

import inspect
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, overload

from ragpill.base import BaseEvaluator
from ragpill.base.context import AnyContext, Context, as_context
from ragpill.base.metadata import merge_metadata
from ragpill.base.verdicts import Found
from ragpill.common.plain import to_text
from ragpill.errors import NoAnswer, SkipCheck, UsageError, did_you_mean
from ragpill.evaluators.adapters.function_adapter import FunctionAdapter
from ragpill.evaluators.adapters.scores import Bounds
from ragpill.evaluators.judged import JudgedCheck
from ragpill.judge import BoundJudge, Material, current_judge
from ragpill.results.answers import Source, ToolCall, read_sources

REQUIREMENTS = ("input", "output", "reference", "sources", "tool_calls")


@dataclass(slots=True)
class Record:
    """One answer, and what is known about it. A field is `None` if it was not recorded.

    Attributes:
        input: The question.
        output: The answer.
        reference: The question's model answer.
        sources: What the app retrieved, best first.
        tool_calls: The calls that the app made, in order.
        attributes: The extra columns of the row and of its question.
        inputs: The question's `input.*` cells as text, such as `{"role": "agent"}`.
    """

    input: Any = None
    output: Any = None
    reference: Any = None
    sources: list[Source] | None = None
    tool_calls: list[ToolCall] | None = None
    attributes: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.sources and not isinstance(self.sources[0], Source):  # a unit test may give plain strings
            self.sources = read_sources(self.sources)


class _RecordWithoutAnswer(Record):
    """The record for an attempt with no answer. Reading its `output` raises `NoAnswer`."""

    def __init__(self, record: Record, reason: str) -> None:
        self._reason = reason
        for name in {each.name for each in fields(Record)} - {"output"}:
            setattr(self, name, getattr(record, name))

    def __getattr__(self, name: str) -> Any:
        raise NoAnswer(self._reason) if name == "output" else AttributeError(name)


def record_for(evaluator: BaseEvaluator, ctx: Context, requires: Collection[str] = ()) -> Record:
    """Builds the record for a function. Raises `SkipCheck` if a field named in `requires` is `None`."""
    case, found = ctx.case_metadata, ctx.evidence
    has_attributes = case and case.attributes
    attributes = (
        merge_metadata(case, evaluator.metadata).attributes if has_attributes else {**evaluator.attributes}
    )
    sources, calls = found.sources, found.tool_calls
    # The lists are copied, so that a function that sorts them cannot change another check's verdict.
    record = Record(
        ctx.question,
        ctx.any_output,
        ctx.expected_output,
        sources and [*sources],
        calls and [*calls],
        attributes,
        ctx.keywords,
    )
    for name in requires:
        if getattr(record, name) is None:
            raise SkipCheck(f"needs {name}, which this record lacks")
    try:
        record.output = ctx.output
    except NoAnswer as missing:
        return _RecordWithoutAnswer(record, str(missing))
    return record


def checked_requirements(requires: Collection[str]) -> frozenset[str]:
    names = frozenset([requires] if isinstance(requires, str) else requires)
    for name in names.difference(REQUIREMENTS):
        hint = did_you_mean(name, REQUIREMENTS) or f" It takes: {', '.join(REQUIREMENTS)}."
        raise UsageError(f"requires has {name!r}.{hint}")
    return names


class RecordFunction(FunctionAdapter):
    @property
    def run(self) -> Callable[[AnyContext], Found | Awaitable[Found]]:
        """Async if the function is, so that the runner treats it as it would treat the function."""
        return self._run_async if inspect.iscoroutinefunction(self.function) else self._run

    def _run(self, ctx: AnyContext) -> Found | Awaitable[Found]:
        returned = self._call(as_context(ctx))
        return self._awaited(returned) if inspect.isawaitable(returned) else self.bounds.apply(returned)

    async def _run_async(self, ctx: AnyContext) -> Found:
        return await self._awaited(self._call(as_context(ctx)))

    async def _awaited(self, returned: Awaitable[Any]) -> Found:
        return self.bounds.apply(await returned)

    def _call(self, ctx: Context) -> Any:
        return self.function(record_for(self, ctx, self.requires), **self.arguments)


class JudgedFunction(RecordFunction, JudgedCheck):
    """A function with a `judge` parameter."""

    def get_evaluator_version(self) -> str | None:
        return ", ".join(filter(None, [self.version, current_judge().version])) or None

    def _call(self, ctx: Context) -> Any:
        record = record_for(self, ctx, self.requires)
        shown = Material(to_text(record.output), ctx.asked, reference=to_text(record.reference) or None)
        judge = BoundJudge(current_judge(), shown, ctx.judge_usage)
        return self.function(record, **self.arguments, judge=judge)


@overload
def evaluator(function: Callable[..., Any], /) -> RecordFunction: ...
@overload
def evaluator(
    *,
    name: str | None = None,
    version: str | None = None,
    requires: Collection[str] = (),
    higher_is_better: bool = True,
) -> Callable[[Callable[..., Any]], RecordFunction]: ...
def evaluator(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    version: str | None = None,
    requires: Collection[str] = (),
    higher_is_better: bool = True,
) -> Any:
    """Make a check of a function that takes a `Record`. Its keyword-only arguments come from `check`.

    Args:
        function: Sync or async. It returns a bool, a number, a label, a `Score`, or a dict of these.
        name: What a sheet's `test_type` calls it. The default is the function's name.
        version: Change it with the logic, so that comparisons can say that the evaluator changed.
        requires: Fields of the `Record`. Where one of them is `None`, the check is skipped.
        higher_is_better: For a number, which direction a comparison calls better.
    """
    if function is None:
        return partial(
            evaluator, name=name, version=version, requires=requires, higher_is_better=higher_is_better
        )
    require_one_positional(function, "record")
    kind = JudgedFunction if "judge" in inspect.signature(function).parameters else RecordFunction
    return kind(
        function=function,
        name=name or function.__name__,
        version=version,
        requires=checked_requirements(requires),
        bounds=Bounds(higher_is_better=higher_is_better),
    )


def require_one_positional(function: object, argument: str) -> None:
    if not callable(function):
        raise UsageError(f"give the name as a keyword: name={function!r}.")
    parameters = inspect.signature(function).parameters.values()
    positional = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD and p.name != "judge"]
    if len(positional) != 1:
        rest = "".join(f", {name}" for name in (["*", *positional[1:]] if positional else []))
        raise UsageError(f"write: def {getattr(function, '__name__', 'check')}({argument}{rest})")
