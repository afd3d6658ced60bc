"""`@evaluator`: a function of one record."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from typing import Any, overload

from ragpill.base import BaseEvaluator, Found, awaits
from ragpill.base.context import Context, as_context
from ragpill.base.metadata import merge_metadata
from ragpill.common.plain import to_text
from ragpill.errors import SkipCheck, UsageError, did_you_mean
from ragpill.evaluators.adapters.function_adapter import FunctionAdapter
from ragpill.evaluators.adapters.scores import Bounds
from ragpill.evaluators.built_in import AnyContext
from ragpill.judge import BoundJudge, Material, current_judge
from ragpill.results.answers import Source, ToolCall, read_sources

REQUIREMENTS = ("input", "output", "reference", "sources", "tool_calls")


@dataclass(slots=True)
class Record:
    """One answer with what is known about it. `None` means that there is no record."""

    input: Any = None
    output: Any = None
    reference: Any = None
    sources: list[Source] | None = None
    tool_calls: list[ToolCall] | None = None
    attributes: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.sources and not isinstance(self.sources[0], Source):  # plain strings, in a unit test
            self.sources = read_sources(self.sources)


def record_for(evaluator: BaseEvaluator, ctx: Context, requires: Collection[str] = ()) -> Record:
    """Raises `SkipCheck` if it lacks something that is required."""
    case, found = ctx.case_metadata, ctx.evidence
    has_attributes = case and case.attributes
    attributes = (
        merge_metadata(case, evaluator.metadata).attributes if has_attributes else {**evaluator.attributes}
    )
    sources, calls = found.sources, found.tool_calls
    # Copies of the lists, so that a function that sorts them changes no other check's verdict.
    record = Record(
        ctx.inputs, ctx.output, ctx.expected_output, sources and [*sources], calls and [*calls], attributes
    )
    for name in requires:
        if getattr(record, name) is None:
            raise SkipCheck(f"needs {name}, which this record lacks")
    return record


def checked_requirements(requires: Collection[str]) -> frozenset[str]:
    names = frozenset([requires] if isinstance(requires, str) else requires)
    for name in names.difference(REQUIREMENTS):
        hint = did_you_mean(name, REQUIREMENTS) or f" It takes: {', '.join(REQUIREMENTS)}."
        raise UsageError(f"requires has {name!r}.{hint}")
    return names


class RecordFunction(FunctionAdapter):
    @property
    def uses_judge(self) -> bool:
        return self.takes_judge

    @property
    def needs_event_loop(self) -> bool:
        return awaits(self.function)

    def prepare(self) -> None:
        super().prepare()
        if self.takes_judge:
            current_judge().require()

    def get_evaluator_version(self) -> str | None:
        judge = current_judge().version if self.takes_judge else None
        return ", ".join(filter(None, [self.version, judge])) if judge else self.version

    async def run(self, ctx: AnyContext) -> Found:
        context = as_context(ctx)
        record, arguments = record_for(self, context, self.requires), self.arguments
        if self.takes_judge:
            shown = Material(
                to_text(record.output), to_text(record.input), reference=to_text(record.reference) or None
            )
            arguments = arguments | {"judge": BoundJudge(current_judge(), shown, context.judge_usage)}
        returned = self.function(record, **arguments)
        return self.bounds.apply(await returned if hasattr(returned, "__await__") else returned)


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
    """Make a check of a function that takes a `Record`. Its keyword-only arguments come from `check`."""
    if function is None:
        return partial(
            evaluator, name=name, version=version, requires=requires, higher_is_better=higher_is_better
        )
    require_one_positional(function, "record")
    return RecordFunction(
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
