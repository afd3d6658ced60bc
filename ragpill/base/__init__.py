"""`BaseEvaluator`, and the metadata that decides what a check expects."""

from collections.abc import Awaitable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar, NamedTuple, Self, cast
from weakref import WeakValueDictionary

import pydantic_evals.evaluators
from pydantic_evals.evaluators import EvaluationReason, Evaluator, EvaluatorOutput, EvaluatorSpec
from pydantic_settings import BaseSettings

from ragpill.base.context import AnyContext, Context, as_context
from ragpill.base.fields import FieldsByAnnotation, completed, field_parameters, saved_arguments
from ragpill.base.metadata import EvaluatorMetadata, TestCaseMetadata, merge_expected, merge_metadata
from ragpill.base.parameters import Parameter, read_check
from ragpill.base.placement import global_evaluator_ids
from ragpill.base.verdicts import Found, doubt_passes, verdicts_from
from ragpill.common.plain import to_plain, to_text
from ragpill.errors import NoAnswer, RagpillError, UsageError
from ragpill.results.records import Table, Verdict

__all__ = ["BaseEvaluator", "EvaluatorMetadata", "TestCaseMetadata", "merge_metadata"]

_SAVED_PREFIX = "ragpill/"
# Each class is noted here when pydantic-evals asks for its name, which it does just before it reads a file.
# That lets `AnyOf` find the classes of its saved members.
classes_by_saved_name: "WeakValueDictionary[str, type[BaseEvaluator]]" = WeakValueDictionary()


class Origin(NamedTuple):
    """The sheet row that an evaluator was made from."""

    table: Table
    row: int
    test_type: str  # the registered name, whichever way the author spelled it
    check: str
    saved_file: bytes = b""  # the whole file as it was read; empty for a DataFrame


@dataclass(kw_only=True, repr=False)
class BaseEvaluator(FieldsByAnnotation, Evaluator[Any, Any, Any]):
    """A check. Declare its configuration as annotated fields, and implement `run`.

    Attributes:
        expected: Whether the condition should hold. `None` leaves that to the case, and then means true.
        tags: Words to group results by.
        attributes: The row's other columns, by header.
        weight: How much the check counts in its question's weighted score.
    """

    expected: bool | None = None
    tags: set[str] = field(default_factory=set)
    attributes: dict[str, Any] = field(default_factory=dict)
    weight: float = 1

    # Set by the loader. It has no annotation, so that it is not a field.
    origin = cast("Origin | None", None)

    # This is added to the end of the reason when the condition holds and `expected` is false.
    when_unwanted: ClassVar[str] = "but the opposite was expected"
    # An example of a `check` cell, for help texts.
    example: ClassVar[str] = ""
    # False for a check that looks only at other things, such as sources or tool calls.
    reads_answer: ClassVar[bool] = True
    # Whether an edit to a question's gold sources counts as an edit to this check when runs are compared.
    reads_gold_sources: ClassVar[bool] = False

    @classmethod
    def from_csv_line(cls, /, expected: bool | None, tags: set[str], check: str, **kwargs: Any) -> Self:
        """Build one from a sheet's row.

        Args:
            expected: The `expected` cell, or `None` if it is empty.
            tags: The words in the `tags` cell.
            check: The `check` cell: a JSON object of fields, or plain text for the first field.
            **kwargs: The row's other cells that are filled, by header.
        """
        return cls(expected=expected, tags=tags, attributes=kwargs, **read_check(check, cls.parameters()))

    @classmethod
    def parameters(cls) -> Mapping[str, Parameter]:
        """The fields that configure this kind of check."""
        return _own_parameters(cast(Hashable, cls))

    def run(self, ctx: AnyContext) -> Found | Awaitable[Found]:
        """Say whether the condition holds, whatever `expected` is.

        Write it with `async def` if it awaits or is quick, and with `def` if it blocks. The first runs on
        the event loop that all checks share, and the second in a thread.

        Args:
            ctx: The answer as `ctx.output`, with `ctx.inputs` and `ctx.expected_output`.
                `evidence(ctx)` gives its sources and tool calls.
        """
        raise no_run_method(self)

    def prepare(self) -> None:
        """A hook that runs before the app is first called. Raise `UsageError` if this check cannot work."""
        if type(self).run is BaseEvaluator.run:
            raise no_run_method(self)

    @property
    def needs_reference(self) -> bool:
        """Whether this check compares with the reference answer. If so, a case that has none is a mistake."""
        return False

    @property
    def reads_reference(self) -> bool:
        """Whether an edit to the reference counts as an edit to this check when runs are compared."""
        return True

    @property
    def metadata(self) -> EvaluatorMetadata:
        """This check's own metadata, which `merge_metadata` combines with the case's."""
        return EvaluatorMetadata(
            expected=self.expected,
            tags=self.tags,
            attributes=self.attributes,
            is_global=id(self) in global_evaluator_ids.get(),
        )

    def describe(self) -> tuple[str, str]:
        """The `test_type` and `check` to show in results. They also go into the `check_id`."""
        if self.origin:
            return self.origin.test_type, self.origin.check
        return self.get_default_evaluation_name(), describe_arguments(self, self.parameters())

    def expectation(self, case: TestCaseMetadata | None, is_global: bool) -> bool:
        return merge_expected(case.expected if case else None, self.expected, is_global)

    def passes_by_absence(self, expected: bool) -> bool:
        """Whether a pass depends on something being absent from the answer.

        A cut-off answer cannot pass such a check, because the missing part might have said it.
        """
        return self.reads_answer and not expected

    def conclude(self, found: object, ctx: Context, is_global: bool) -> list[Verdict]:
        """The verdicts for what `run` returned or raised."""
        expected = self.expectation(ctx.case_metadata, is_global)
        verdicts = verdicts_from(found, expected, self.when_unwanted)
        if self.passes_by_absence(expected):
            doubt_passes(verdicts, ctx.reply)
        return verdicts

    # pydantic-evals calls the methods below when it runs or saves a dataset itself.

    async def evaluate(self, ctx: AnyContext) -> EvaluatorOutput:
        """The verdicts as pydantic-evals reports them. A skipped check reports nothing."""
        try:
            verdicts = await self._verdicts(as_context(ctx), id(self) in global_evaluator_ids.get())
        except RagpillError as error:
            return EvaluationReason(False, str(error))
        results = {v.name: EvaluationReason(v.value, v.reason) for v in verdicts if v.value is not None}
        return results.get("", results)

    async def _verdicts(self, ctx: Context, is_global: bool) -> list[Verdict]:
        found: Any
        try:
            found = self.run(ctx)
            if isinstance(found, Awaitable):
                found = await found
        except (Exception, NoAnswer, SystemExit) as error:
            found = error
        return self.conclude(found, ctx, is_global)

    @classmethod
    def get_serialization_name(cls) -> str:
        name = saved_name(cls.__name__)
        classes_by_saved_name[name] = completed(cls)
        return name

    def get_default_evaluation_name(self) -> str:
        return self.get_serialization_name().removeprefix(_SAVED_PREFIX)

    def _serialization_spec(self) -> EvaluatorSpec:
        """What `Dataset.to_file` writes."""
        own = self.build_serialization_arguments()
        name, parameters = self.get_serialization_name(), field_parameters(type(self))
        own = {key: value for key, value in own.items() if key not in COMMON_FIELDS}
        return self._spec(name, saved_arguments(name, own, parameters))

    def _spec(self, name: str, own: dict[str, Any]) -> EvaluatorSpec:
        common: dict[str, Any] = {
            "expected": self.expected,
            "tags": sorted(self.tags),
            "attributes": self.attributes,
        }
        common = {key: value for key, value in common.items() if value not in (None, [], {})}
        if self.weight != 1:
            common["weight"] = self.weight
        for clash in own.keys() & common.keys():
            raise UsageError(f"{name} cannot be saved: rename its parameter {clash!r}.")
        return EvaluatorSpec(name=name, arguments=own | common or None)


COMMON_FIELDS = ("expected", "tags", "attributes", "weight")


def saved_name(name: str) -> str:
    """The name under which an evaluator is saved in a dataset's file.

    A name that pydantic-evals also uses gets a prefix, so that it is not read back as their evaluator.
    """
    return _SAVED_PREFIX + name if name in pydantic_evals.evaluators.__all__ else name


def describe_arguments(evaluator: Evaluator[Any, Any, Any], names: Iterable[str]) -> str:
    """An evaluator's own arguments as a `check` cell. Settings are left out, since they may hold keys."""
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
def _own_parameters(cls: type[BaseEvaluator]) -> dict[str, Parameter]:
    return {name: parameter for name, parameter in field_parameters(cls).items() if name not in COMMON_FIELDS}


def no_run_method(evaluator: BaseEvaluator) -> UsageError:
    return UsageError(
        f"{type(evaluator).__name__} has no run method. Write: "
        "async def run(self, ctx) -> EvaluationReason: return EvaluationReason(value=True, reason='why')"
    )
