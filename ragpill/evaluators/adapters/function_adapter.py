"""The base class for checks that are made from functions."""

import inspect
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import field, replace
from typing import Any, Self

from pydantic_evals.evaluators import EvaluatorSpec

from ragpill.base import COMMON_FIELDS, BaseEvaluator, saved_name
from ragpill.base.fields import saved_arguments
from ragpill.base.parameters import Parameter, read_check, resolved, validate_arguments
from ragpill.common.plain import to_text
from ragpill.errors import UsageError
from ragpill.evaluators.adapters.scores import BOUND_PARAMETERS, Bounds


class FunctionAdapter(BaseEvaluator):
    """A decorated function. It can still be called, works as an evaluator, and builds checks for rows."""

    function: Callable[..., Any]
    name: str
    version: str | None = None
    requires: frozenset[str] = frozenset()
    bounds: Bounds = field(default_factory=Bounds)
    arguments: dict[str, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        self.__doc__, self.__name__, self.__wrapped__ = self.function.__doc__, self.name, self.function
        signature = inspect.signature(self.function).parameters
        own = [p for p in list(signature.values())[1:] if p.kind is p.KEYWORD_ONLY and p.name != "judge"]
        self._own = {
            p.name: Parameter(p.name, _annotation(self.function, p), p.default is p.empty) for p in own
        }
        self._unbound = self._own | {name: p for name, p in BOUND_PARAMETERS.items() if name not in self._own}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **(self.arguments | kwargs))

    def parameters(self) -> Mapping[str, Parameter]:  # type: ignore[override]
        return self._unbound

    def bind(self, /, **given: Any) -> Self:
        """Return a copy of this check with some values set.

        Args:
            **given: The function's own keyword arguments; the bounds `min`, `max` and `one_of`; or
                `expected`, `tags`, `attributes` and `weight`.
        """
        fields = {name: given.pop(name) for name in COMMON_FIELDS if name in given and name not in self._own}
        if "tags" in fields:
            fields["tags"] = {*fields["tags"]}
        optional = {name: replace(p, required=False) for name, p in self._unbound.items()}
        return self._with(validate_arguments(given, optional), **fields)

    def from_csv_line(  # type: ignore[override]
        self, /, expected: bool | None, tags: set[str], check: str, **kwargs: Any
    ) -> Self:
        given = read_check(check, self._unbound)
        for name in BOUND_PARAMETERS.keys() & (kwargs.keys() - given.keys() - self._own.keys()):
            cell = kwargs[name]  # a bound may also have a column of its own
            typed = [label.strip() for label in cell.split(",")] if name == "one_of" else cell
            given[name] = BOUND_PARAMETERS[name].validate(typed)
        expected = self.expected if expected is None else expected
        return self._with(
            given, expected=expected, tags={*self.tags, *tags}, attributes=self.attributes | kwargs
        )

    def _with(self, given: dict[str, Any], **fields: Any) -> Self:
        bound = copy(self)
        vars(bound).update(fields)
        if given:
            bound.arguments = self.arguments | {name: v for name, v in given.items() if name in self._own}
            bound.bounds = replace(
                self.bounds, **{name: v for name, v in given.items() if name not in self._own}
            )
            bound._unbound = {n: _optional(p) if n in given else p for n, p in self._unbound.items()}
        return bound

    def prepare(self) -> None:
        super().prepare()
        self._require_arguments()

    def _require_arguments(self) -> None:
        if any(p.required for p in self._unbound.values()):
            try:
                self.arguments = self.arguments | validate_arguments({}, self._unbound)
            except UsageError as error:
                raise UsageError(f"{self.name}: {error} Give it with .bind(...).") from None

    def get_default_evaluation_name(self) -> str:
        return self.name

    def get_evaluator_version(self) -> str | None:
        return self.version

    def build_serialization_arguments(self) -> dict[str, Any]:
        bounds = {
            name: value for name in BOUND_PARAMETERS if (value := getattr(self.bounds, name)) is not None
        }
        return {
            name: value for name, value in self.arguments.items() if not self._own[name].is_settings
        } | bounds

    def describe(self) -> tuple[str, str]:
        if self.origin:
            return super().describe()
        arguments = self.build_serialization_arguments()
        return self.name, to_text(dict(sorted(arguments.items()))) if arguments else ""

    def _serialization_spec(self) -> EvaluatorSpec:
        values = self.arguments | self.build_serialization_arguments()
        return self._spec(
            saved_name(self.name), saved_arguments(self.name, values, BOUND_PARAMETERS | self._own)
        )

    def evaluator_type(self) -> type[BaseEvaluator]:
        """Makes a class that stands for this function, since `Dataset.from_file` accepts only classes."""

        def build(_cls: type, /, **saved: Any) -> BaseEvaluator:
            bounds = Bounds(higher_is_better=self.bounds.higher_is_better)
            bare = replace(
                self, arguments={}, bounds=bounds, expected=None, tags=set(), attributes={}, weight=1
            )
            restored = bare.bind(**saved)
            restored._require_arguments()
            return restored

        return type(self.name, (BaseEvaluator,), {"__new__": build})


def _optional(parameter: Parameter) -> Parameter:
    return replace(parameter, required=False) if parameter.required else parameter


def _annotation(function: Callable[..., Any], parameter: inspect.Parameter) -> Any:
    annotation = parameter.annotation
    if annotation is parameter.empty:
        return type(parameter.default) if isinstance(parameter.default, bool | int | float | str) else Any
    return resolved(annotation, getattr(inspect.unwrap(function), "__globals__", {}))
