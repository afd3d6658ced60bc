"""An evaluator's annotated fields: how they are declared, saved in a dataset's file, and read back."""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import MISSING, Field, dataclass, field, fields
from functools import wraps
from typing import TYPE_CHECKING, Any, dataclass_transform

from pydantic_core import to_jsonable_python

from ragpill.base.parameters import Parameter, resolved, shared_settings
from ragpill.errors import UsageError


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class FieldsByAnnotation:
    """Makes each subclass a dataclass when it is first used.

    Doing so when the subclass is defined would get ahead of any `@dataclass` decorator that it has itself.
    """

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for base in cls.__bases__:
            if issubclass(base, FieldsByAnnotation) and base is not FieldsByAnnotation:
                _as_dataclass(base)

    if not TYPE_CHECKING:

        def __new__(cls, *args, **kwargs):
            return object.__new__(completed(cls))


def _as_dataclass(cls: type[Any]) -> type[Any]:
    return cls if "__dataclass_fields__" in vars(cls) else dataclass(kw_only=True, repr=False)(cls)


def completed(cls: type[Any]) -> type[Any]:
    """Makes the class a dataclass whose constructor also accepts the JSON values of a saved dataset."""
    if "_field_parameters" not in vars(cls):
        parameters = parameters_of(cls, fields(_as_dataclass(cls)))
        cls.__init__ = _taking_saved_values(cls.__init__, parameters)
        cls._field_parameters = parameters
    return cls


def field_parameters(cls: type[Any]) -> dict[str, Parameter]:
    parameters: dict[str, Parameter] = completed(cls)._field_parameters
    return parameters


def parameters_of(cls: type[Any], own: Sequence[Field[Any]]) -> dict[str, Parameter]:
    """Describes the given fields of a dataclass as parameters that a `check` cell can set."""
    modules = (sys.modules.get(base.__module__) for base in reversed(cls.__mro__))
    namespace = {name: value for module in modules if module for name, value in vars(module).items()}
    return {
        f.name: Parameter(
            f.name, resolved(f.type, namespace), f.default is MISSING and f.default_factory is MISSING
        )
        for f in own
        if f.init
    }


def _taking_saved_values(init: Callable[..., None], parameters: Mapping[str, Parameter]) -> Any:
    """Wraps `__init__` to convert saved values to their fields' types, and to supply required settings.

    pydantic-evals passes a file's JSON values as they are, such as a list for a set, or text for an enum.
    """
    taken = [parameters[name] for name in inspect.signature(init).parameters if name in parameters]
    converted = [parameter for parameter in taken if not parameter.is_plain_json]
    settings = [parameter for parameter in taken if parameter.is_settings and parameter.required]

    @wraps(init)
    def take(self: Any, *args: Any, **kwargs: Any) -> None:
        for parameter in converted:
            if parameter.name in kwargs:
                kwargs[parameter.name] = _restored(parameter, kwargs[parameter.name])
        for parameter in () if args else settings:
            if parameter.name not in kwargs:
                kwargs[parameter.name] = shared_settings(parameter.annotation)
        init(self, *args, **kwargs)

    return take


def _restored(parameter: Parameter, value: Any) -> Any:
    if type(value) in (str, int, float, list, dict) and not parameter.is_plain_json:
        with suppress(UsageError):
            return parameter.validate(value)
    return value


def saved_arguments(
    owner: str, values: Mapping[str, Any], parameters: Mapping[str, Parameter]
) -> dict[str, Any]:
    """A check's own arguments as JSON values. Raises if one may hold a key, or would load differently."""
    saved = {}
    for name, value in values.items():
        parameter = parameters[name]
        if parameter.is_settings or parameter.is_secret:
            with suppress(ValueError):  # raised if the environment lacks the settings
                if parameter.is_settings and parameter.required and value == parameter.annotation():
                    continue
            raise UsageError(
                f"{owner} cannot be saved: its {name!r} may hold a key. Let it come from the environment."
            )
        saved[name] = to_jsonable_python(value, serialize_unknown=True)
        if _restored(parameter, saved[name]) != value:
            raise UsageError(
                f"{owner} cannot be saved: its {name!r} would be read back as {saved[name]!r}. "
                "Keep plain values in its fields, and annotate their types."
            )
    return saved
