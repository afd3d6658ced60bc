"""`BaseEvaluator`, and the metadata that decides what a check expects."""

import dis
import inspect
import sys
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import MISSING, Field, dataclass, field, fields
from functools import cache, wraps
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, cast, dataclass_transform

from pydantic_evals import Dataset
from pydantic_evals.evaluators import EvaluationReason, Evaluator, EvaluatorContext, EvaluatorOutput
from pydantic_settings import BaseSettings

from ragpill.base.context import Context, as_context
from ragpill.base.metadata import EvaluatorMetadata, TestCaseMetadata, merge_expected, merge_metadata
from ragpill.base.parameters import Parameter, read_check, resolved
from ragpill.base.verdicts import verdicts_from
from ragpill.common.plain import to_plain, to_text
from ragpill.errors import RagpillError, StopRun, UsageError
from ragpill.results.records import Table, Verdict

__all__ = ["BaseEvaluator", "EvaluatorMetadata", "TestCaseMetadata", "merge_metadata"]

# An exception in place of a named result makes that one result an error or a skip.
Found = EvaluationReason | Mapping[str, EvaluationReason | Exception]


class Origin(NamedTuple):
    """The sheet row that an evaluator was made from."""

    table: Table
    row: int
    test_type: str  # as registered, however it was typed
    check: str
    saved_file: bytes = b""  # the whole file as it was read; empty for a DataFrame


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class _FieldsByAnnotation:
    """Makes each subclass a dataclass on first use, so that its own `@dataclass` line can come first."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for base in cls.__bases__:
            if issubclass(base, _FieldsByAnnotation) and base is not _FieldsByAnnotation:
                _make_dataclass(base)

    if not TYPE_CHECKING:

        def __new__(cls, *args, **kwargs):
            return object.__new__(_make_dataclass(cls))


def _make_dataclass(cls: type[Any]) -> type[Any]:
    return cls if "__dataclass_fields__" in cls.__dict__ else dataclass(kw_only=True, repr=False)(cls)


@dataclass(kw_only=True, repr=False)
class BaseEvaluator(_FieldsByAnnotation, Evaluator[Any, Any, Any]):
    """A check. Declare its configuration as annotated fields, and implement `run`."""

    expected: bool | None = None
    tags: set[str] = field(default_factory=set)
    attributes: dict[str, Any] = field(default_factory=dict)
    weight: float = 1

    # Set by the loader. It has no annotation, so that it is not a field.
    origin = cast("Origin | None", None)

    # Ends the reason when the condition holds and `expected` is false.
    when_unwanted: ClassVar[str] = "but the opposite was expected"
    # What `check` might hold, for help texts.
    example: ClassVar[str] = ""
    is_batch: ClassVar[bool] = False

    @classmethod
    def from_csv_line(cls, /, expected: bool | None, tags: set[str], check: str, **kwargs: Any) -> Self:
        """Build one from a sheet row. `check` is a JSON object of fields, or plain text for the first."""
        return cls(expected=expected, tags=tags, attributes=kwargs, **read_check(check, cls.parameters()))

    @classmethod
    def parameters(cls) -> Mapping[str, Parameter]:
        """The fields that configure this kind of check."""
        return _own_parameters(cast(Hashable, cls))

    async def run(self, ctx: EvaluatorContext[Any, Any, Any]) -> Found:
        """Say whether the condition holds, whatever `expected` is."""
        raise _no_run_method(self)

    def prepare(self) -> None:
        """Called before the app is. Raise `UsageError` if this check cannot work."""
        if type(self).run is BaseEvaluator.run and type(self).verdicts is BaseEvaluator.verdicts:
            raise _no_run_method(self)

    @property
    def uses_judge(self) -> bool:
        return False

    @property
    def needs_event_loop(self) -> bool:
        """A `run` that never awaits gets a thread instead, where blocking holds up no other case."""
        return awaits(type(self).run)

    @property
    def needs_reference(self) -> bool:
        """Whether this compares with the case's reference answer, so that a case without one is a mistake."""
        return False

    @property
    def reads_reference(self) -> bool:
        """Whether editing the reference edits this check. Of users' own code, that must be assumed."""
        return self.needs_reference or self.uses_judge or not self.is_built_in

    @property
    def is_built_in(self) -> bool:
        return type(self).__module__.startswith("ragpill.evaluators.")

    @property
    def only_awaits_judge(self) -> bool:
        """The judge bounds its own requests, so waiting for its rate limit must be no timeout."""
        return False

    @property
    def metadata(self) -> EvaluatorMetadata:
        return EvaluatorMetadata(
            expected=self.expected,
            tags=self.tags,
            attributes=self.attributes,
            is_global=id(self) in global_evaluator_ids.get(),
        )

    def describe(self) -> tuple[str, str]:
        """The `test_type` and `check` that results show and that `check_id` is made of."""
        if self.origin:
            return self.origin.test_type, self.origin.check
        return self.get_default_evaluation_name(), describe_arguments(self, self.parameters())

    def expectation(self, case: TestCaseMetadata | None, is_global: bool) -> bool:
        return merge_expected(case.expected if case else None, self.expected, is_global)

    async def verdicts(self, ctx: Context, is_global: bool) -> list[Verdict]:
        """Run the check and compare with `expected`. Only `StopRun` and cancellation get out."""
        found: Any
        token = global_evaluator_ids.set(frozenset([id(self)] if is_global else ()))  # for `self.metadata`
        try:
            found = self.run(ctx)
            if hasattr(found, "__await__"):
                found = await found
        except StopRun:
            raise
        except (Exception, SystemExit) as error:
            found = error
        finally:
            global_evaluator_ids.reset(token)
        return verdicts_from(found, self.expectation(ctx.case_metadata, is_global), self.when_unwanted)

    async def evaluate(self, ctx: EvaluatorContext[Any, Any, Any]) -> EvaluatorOutput:
        """The verdicts as pydantic-evals reports them. A skipped check reports nothing."""
        try:
            verdicts = await self.verdicts(as_context(ctx), id(self) in global_evaluator_ids.get())
        except StopRun as error:
            return EvaluationReason(False, str(error))
        results = {v.name: EvaluationReason(v.value, v.reason) for v in verdicts if v.value is not None}
        return results.get("", results)


class BatchEvaluator(BaseEvaluator):
    """A check that sees many answers at once. Those with equal `batch_key`s share one call."""

    is_batch = True

    @property
    def batch_key(self) -> Hashable:
        return type(self), self.describe()

    def run_many(self, batch: Sequence[tuple[Self, Context]]) -> Sequence[Found | Exception]:
        """What `run` would give for each evaluator and answer, in order."""
        raise NotImplementedError

    async def run(self, ctx: EvaluatorContext[Any, Any, Any]) -> Found:
        raise RagpillError("this check needs all the answers at once: run it with ragpill.evaluate")


def describe_arguments(evaluator: Evaluator[Any, Any, Any], names: Iterable[str]) -> str:
    """An evaluator's own arguments as a sheet would give them. Settings stay out: they may hold keys."""
    names = list(names)
    arguments = {
        name: value
        for name, value in evaluator.build_serialization_arguments().items()
        if name in names and not isinstance(value, BaseSettings)
    }
    if list(arguments) == names[:1] and arguments and isinstance(arguments[names[0]], str):
        return to_text(arguments[names[0]])
    return to_text(to_plain(arguments)) if arguments else ""


@cache
def awaits(function: Callable[..., Any]) -> bool:
    """Whether a function may await something."""
    code = getattr(function, "__code__", None)
    if code is None or not inspect.iscoroutinefunction(function):
        return inspect.iscoroutinefunction(inspect.unwrap(function))
    return any(instruction.opname == "SEND" for instruction in dis.get_instructions(code))


def parameters_of(cls: type[Any], own: Sequence[Field[Any]]) -> dict[str, Parameter]:
    """Some of a dataclass's fields, as what a `check` cell can set."""
    modules = (sys.modules.get(base.__module__) for base in reversed(cls.__mro__))
    namespace = {name: value for module in modules if module for name, value in vars(module).items()}
    return {
        f.name: Parameter(
            f.name, resolved(f.type, namespace), f.default is MISSING and f.default_factory is MISSING
        )
        for f in own
        if f.init
    }


@cache
def _own_parameters(cls: type[BaseEvaluator]) -> dict[str, Parameter]:
    inherited = BaseEvaluator.__dataclass_fields__
    return parameters_of(cls, [f for f in fields(_make_dataclass(cls)) if f.name not in inherited])


def _no_run_method(evaluator: BaseEvaluator) -> UsageError:
    return UsageError(
        f"{type(evaluator).__name__} has no run method. Write: "
        "async def run(self, ctx) -> EvaluationReason: return EvaluationReason(value=True, reason='why')"
    )


global_evaluator_ids: ContextVar[frozenset[int]] = ContextVar("global_evaluator_ids", default=frozenset())


def _let_evaluators_know_they_are_global() -> None:
    """pydantic-evals tells an evaluator nothing of where it stands, so `Dataset.evaluate` is wrapped."""
    evaluate = Dataset.evaluate

    @wraps(evaluate)
    async def evaluate_with_globals(self: Dataset[Any, Any, Any], *args: Any, **kwargs: Any) -> Any:
        token = global_evaluator_ids.set(frozenset(map(id, self.evaluators)))
        try:
            return await evaluate(self, *args, **kwargs)
        finally:
            global_evaluator_ids.reset(token)

    Dataset.evaluate = evaluate_with_globals  # type: ignore[method-assign]


_let_evaluators_know_they_are_global()
