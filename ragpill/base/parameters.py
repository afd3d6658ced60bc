"""Turns a `check` cell into an evaluator's arguments."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, Secret, SecretBytes, SecretStr, TypeAdapter, ValidationError
from pydantic_settings import BaseSettings

from ragpill.common.plain import shorten
from ragpill.errors import UsageError, did_you_mean

_QUOTES = "\"'“”„‟‘’«»"
# Matches text that was meant as JSON. It has a quote mark or `name:` after its opening brace, or it starts
# with `"name":` and lacks only that brace.
_MEANT_AS_JSON = re.compile(
    rf"\s*[{_QUOTES}]?\{{\s*(\\?[{_QUOTES}]|[A-Za-z_]\w*[{_QUOTES}]?\s*[:=]|\}}\s*$)"
    rf"|\s*[{_QUOTES}]\w+[{_QUOTES}]\s*:[^{{]*\}}\s*$"
)
_ESCAPED_JSON = re.compile(r'\s*\{\s*\\"')
# Matches one of JSON's escapes, or else a lone backslash. `\b` does not count as an escape, because an author
# means a word boundary by it and never a backspace.
_BACKSLASH = re.compile(r'(\\["\\/fnrt]|\\u[0-9a-fA-F]{4})|\\')


def as_meant(check: str) -> str:
    """Repairs two common slips in JSON: `\\"` in place of each quote, and a regex's single backslashes."""
    if "\\" not in check or not _MEANT_AS_JSON.match(check):
        return check
    if _ESCAPED_JSON.match(check):
        check = re.sub(r'\\(["\\])', r"\1", check)
    return _BACKSLASH.sub(lambda match: match[1] or "\\\\", check)


def parse_json_check(check: str) -> dict[str, Any] | None:
    """The JSON object in a `check` cell, or `None` if the cell is plain text. Broken JSON raises."""
    if not _MEANT_AS_JSON.match(check):
        return None
    try:
        options: dict[str, Any] = json.loads(
            as_meant(check), strict=False, object_pairs_hook=_without_repeats
        )
    except RecursionError:
        raise UsageError("check is JSON that is nested too deeply.") from None
    except json.JSONDecodeError as error:
        fix = (
            'Retype its quote marks as straight double ones (").'
            if check[error.pos : error.pos + 1] in set(_QUOTES[1:])
            else 'It should look like {"name": "text", "other": 3}.'
        )
        raise UsageError(
            f"check looks like JSON but is not valid ({error.msg} at character {error.pos + 1}). {fix}"
        ) from None
    return options


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    options = dict(pairs)
    if len(options) < len(pairs):
        names = [name for name, _ in pairs]
        raise UsageError(f"check gives {max(names, key=names.count)!r} twice.")
    return options


@dataclass(frozen=True)
class Parameter:
    """One thing that a `check` cell can set."""

    name: str
    annotation: Any
    required: bool
    json_only: bool = False

    @cached_property
    def takes_plain_text(self) -> bool:
        return not (self.json_only or self.is_settings or self.is_secret)

    @cached_property
    def is_settings(self) -> bool:
        return _mentions(self.annotation, BaseSettings)

    @cached_property
    def is_secret(self) -> bool:
        return _mentions(self.annotation, (SecretStr, SecretBytes, Secret))

    @cached_property
    def is_plain_json(self) -> bool:
        """Whether a value of this type is the same after it was written as JSON and read back."""
        return _is_plain_json(self.annotation)

    @cached_property
    def _validator(self) -> Callable[[Any], Any]:
        config = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True)
        # The type is wrapped in a tuple, because pydantic refuses a config for a bare model or dataclass.
        adapter: TypeAdapter[Any] = TypeAdapter(tuple[self.annotation], config=config)  # type: ignore[name-defined]
        return lambda value: adapter.validate_python((value,))[0]

    def validate(self, value: Any) -> Any:
        if type(value) is str and self.annotation in (str, str | None):
            return value
        try:
            return self._validator(value)
        except ValidationError as error:
            problem = error.errors()[0]["msg"]
            raise UsageError(f"{self.name!r} cannot be {shorten(repr(value))}: {problem}.") from None


def resolved(annotation: Any, namespace: dict[str, Any]) -> Any:
    """Evaluates an annotation that may be a string.

    The result is `Any` if it uses a name that exists only for type checkers, or only inside a function.
    """
    holder = type("Holder", (), {"__annotations__": {"it": annotation}})
    try:
        return get_type_hints(holder, namespace, namespace, include_extras=True)["it"]
    except NameError:
        return Any


def read_check(check: str, parameters: Mapping[str, Parameter]) -> dict[str, Any]:
    """Reads a `check` cell, and returns its arguments validated."""
    return validate_arguments(options_in(check, parameters), parameters)


def options_in(check: str, parameters: Mapping[str, Parameter]) -> dict[str, Any]:
    """Reads a cell's arguments. Plain text goes to the first parameter that can take it."""
    given = parse_json_check(check)
    if given is None:
        first = next((p.name for p in parameters.values() if p.takes_plain_text), None)
        if check and first is None:
            raise UsageError(f"check is {shorten(check)!r}, but this test_type takes no plain text.")
        given = {first: check} if check and first else {}
    for name in given:
        if name in parameters and (parameters[name].is_secret or parameters[name].is_settings):
            raise UsageError(f"{name!r} comes from the environment; a sheet cannot set it.")
    return given


def validate_arguments(given: Mapping[str, Any], parameters: Mapping[str, Parameter]) -> dict[str, Any]:
    """Validates `given`, and adds the shared instance of each settings class that is required."""
    arguments = {}
    for name, value in given.items():
        if name not in parameters:
            hint = did_you_mean(name, parameters) or f" It takes: {', '.join(parameters) or 'none'}."
            raise UsageError(f"unknown option {name!r}.{hint}")
        arguments[name] = parameters[name].validate(value)
    for name, parameter in parameters.items():
        if parameter.required and name not in arguments:
            if not parameter.is_settings:
                raise UsageError(f"check needs a value for {name!r}.")
            arguments[name] = shared_settings(parameter.annotation)
    return arguments


@cache
def shared_settings(settings_class: type[BaseSettings]) -> BaseSettings:
    """The instance that all rows share. Loading a sheet clears the cache, to read the environment anew."""
    try:
        return settings_class()
    except ValidationError as error:
        # The error's own text is not used, because it quotes the other values, which may include keys.
        problems = "; ".join(f"{'.'.join(map(str, p['loc']))}: {p['msg']}" for p in error.errors())
        raise UsageError(
            f"{settings_class.__name__} cannot be read from the environment ({problems})."
        ) from None


def _mentions(annotation: Any, kinds: type | tuple[type, ...]) -> bool:
    if isinstance(annotation, type) and issubclass(annotation, kinds):
        return True
    return any(_mentions(argument, kinds) for argument in get_args(annotation))


def _is_plain_json(annotation: Any) -> bool:
    origin = get_origin(annotation)
    if origin in (list, dict, Union, UnionType):
        return all(map(_is_plain_json, get_args(annotation)))
    return origin is Literal or annotation in (Any, str, int, float, bool, list, dict, NoneType)
