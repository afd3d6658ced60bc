"""How a case's question, inputs and history become the arguments of a task."""

import inspect
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import copy
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any, get_type_hints

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from ragpill.base.context import History
from ragpill.common.plain import shorten
from ragpill.csv.values import read_boolean
from ragpill.errors import UsageError
from ragpill.running.tasks.templates import Template

Task = Callable[..., Any]
_Parameter = inspect.Parameter
_TYPE_BY_DEFAULT = {bool: bool, int: int | float, float: float}
_ANY_ARGUMENTS = inspect.Signature(
    [_Parameter("args", _Parameter.VAR_POSITIONAL), _Parameter("kwargs", _Parameter.VAR_KEYWORD)]
)


class Signature:
    """Describes how to call a task. With a `template`, the filled-in template replaces the question."""

    def __init__(self, task: Task, template: Template | None = None) -> None:
        self._task, self._first_argument = task, template
        self.template: Template | None = template or getattr(task, "request_template", None)
        try:
            self._parameters = inspect.signature(task).parameters
        except ValueError:  # a built-in without a signature
            self._parameters = _ANY_ARGUMENTS.parameters
        self.takes_history = "history" in self._parameters and not template
        self.sees_history = self.template.sends_history if self.template else self.takes_history
        self._adapters: dict[str, TypeAdapter[Any] | None] = {}
        kinds = {parameter.kind for parameter in self._parameters.values()}
        self._takes_any_name = _Parameter.VAR_KEYWORD in kinds
        first = next(iter(self._parameters.values()), None)
        question = self._parameters.get("question")
        # A task such as `def answer(role, question)` must be given the question by name.
        self._passes_question_by_name = bool(
            question
            and (question.kind is question.KEYWORD_ONLY or question is not first)
            and (question.default is question.empty or not first or first.kind is first.KEYWORD_ONLY)
            and question.kind is not question.POSITIONAL_ONLY
        )
        # A task such as `client.chat.completions.create` takes nothing by position, so each field of the
        # template becomes a keyword argument.
        self._passes_body_as_keywords = bool(
            template and first and first.kind is first.KEYWORD_ONLY and not question
        )
        taken = ("question" if self._passes_question_by_name else first and first.name, "history")
        self.keywords = {
            name: parameter
            for name, parameter in self._parameters.items()
            if name not in taken
            and parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        }

    @property
    def required(self) -> list[str]:
        given = self.template.body if self.template and self._passes_body_as_keywords else ()
        return [
            name for name, each in self.keywords.items() if each.default is each.empty and name not in given
        ]

    @property
    def names(self) -> set[str]:
        """The inputs that the task knows by name."""
        if self.template and not self._first_argument:
            return self.template.inputs
        return self.keywords.keys() | (self.template.inputs if self.template else set())

    def accepts(self, name: str) -> bool:
        is_free = self._takes_any_name and not self.template and name not in self._parameters
        return is_free or name in self.names

    def refuse_what_cannot_be_asked(self) -> None:
        if self._passes_body_as_keywords:
            return
        others = dict.fromkeys([*self.required, *["history"] * self.takes_history])
        args, kwargs = ([], {"question": ""}) if self._passes_question_by_name else ([""], {})
        try:
            inspect.Signature(list(self._parameters.values())).bind(*args, **kwargs, **others)
        except TypeError as error:
            raise UsageError(f"the task must take the question as its first argument: {error}.") from None

    def arguments(
        self, question: Any, inputs: Mapping[str, Any], history: History
    ) -> tuple[list[Any], dict[str, Any]]:
        if template := self._first_argument:
            question = template.filled(question, history, inputs)
            inputs = {name: value for name, value in inputs.items() if name not in template.inputs}
        elif type(question) in (dict, list):
            question = copy(question)  # a task that pops from it must not change the next attempt's
        kwargs = {name: self.converted(name, value) for name, value in inputs.items()}
        if self._passes_body_as_keywords:
            return [], question | kwargs
        if self.takes_history:
            kwargs["history"] = [*history]
        return (
            ([], kwargs | {"question": question}) if self._passes_question_by_name else ([question], kwargs)
        )

    def converted(self, name: str, value: Any) -> Any:
        """Converts a cell's text to the parameter's type. Raises `UsageError` if that is not possible."""
        if name not in self._adapters:
            self._adapters[name] = self._adapter(name)
        if (adapter := self._adapters[name]) is None or not isinstance(value, str):
            return value
        if re.fullmatch(r"[1-9]\d{0,2}\.000", value):
            raise UsageError(f"{value!r} could be {value[:-4]} or {value[:-4]}000. Write one of those.")
        with suppress(ValidationError):
            return (
                adapter.validate_json(value, strict=True)
                if value[:1] in "[{"
                else adapter.validate_python(value)
            )
        with suppress(ValidationError):  # for a type such as `Literal[1, 2]`
            return adapter.validate_json(value, strict=True)
        if (truth := read_boolean(value)) is not None:
            with suppress(ValidationError):
                return adapter.validate_python(truth, strict=True)
        try:
            return adapter.validate_python(value)
        except ValidationError as error:
            fault = error.errors()[0]
            is_data = any(
                word in fault["type"] for word in ("list", "dict", "tuple", "set", "model", "dataclass")
            )
            advice = ' Write it as JSON, such as ["a", "b"] or {"year": 2024}.' if is_data else ""
            why = fault["msg"].replace("Input should", "it should", 1)
            raise UsageError(
                f"{shorten(value, 40)!r} is no value for the task's {name}: {why}.{advice}"
            ) from None

    def _adapter(self, name: str) -> TypeAdapter[Any] | None:
        """The converter for a parameter, or `None` if its text is passed on unchanged."""
        hint = self.keywords[name].annotation if name in self.keywords else _Parameter.empty
        # Without an annotation, the default gives the type. As text, "FALSE" would count as true.
        if hint is _Parameter.empty and name in self.keywords:
            hint = _TYPE_BY_DEFAULT.get(type(self.keywords[name].default), hint)
        if hint in (_Parameter.empty, str, Any):
            return None
        try:
            # Only this annotation is resolved, since another may name a type that only type checkers import.
            holder = SimpleNamespace(__annotations__={name: hint})
            hint = get_type_hints(holder, _globals_of(self._task), include_extras=True)[name]
            try:
                return TypeAdapter(hint, config=ConfigDict(arbitrary_types_allowed=True))
            except PydanticUserError:  # a model or a dataclass has a configuration of its own
                return TypeAdapter(hint)
        except (NameError, PydanticUserError) as error:
            raise UsageError(f"cannot read the annotation of the task's {name}: {error}.") from None


def _globals_of(task: Any) -> dict[str, Any]:
    while isinstance(task, partial):
        task = task.func
    function = inspect.unwrap(task if inspect.isroutine(task) else type(task).__call__)
    return dict(getattr(function, "__globals__", {}))


_cached_signature = lru_cache(maxsize=64)(Signature)


def signature_of(task: Task, template: Template | None = None) -> Signature:
    try:
        return _cached_signature(task, template)
    except TypeError:  # not hashable
        return Signature(task, template)
