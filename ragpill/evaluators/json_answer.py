"""Checks on answers that are JSON."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Self

import msgspec
from pydantic_evals.evaluators import EvaluationReason

from ragpill.base.context import AnyContext
from ragpill.base.parameters import parse_json_check
from ragpill.common.json_path import MISSING, value_at
from ragpill.common.plain import shorten, to_text
from ragpill.errors import NoEvidence, UsageError, did_you_mean
from ragpill.evaluators.built_in import BuiltInCheck, output_of, quoted
from ragpill.evaluators.pattern import literal_stand_in, matching, pattern_for
from ragpill.evaluators.text import fold

_IN_A_FENCE = re.compile(r"```[A-Za-z]*\s(.*)```", re.DOTALL)
_SCHEMA_NOTES = (
    *("title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly", "definitions"),
    *("then", "else", "minContains", "maxContains", "id"),
)


def _parsed(ctx: AnyContext) -> Any:
    text = to_text(output_of(ctx)).strip()
    fenced = _IN_A_FENCE.fullmatch(text)
    return msgspec.json.decode(fenced[1] if fenced else text)


def same_value(actual: Any, wanted: Any) -> bool:
    """JSON equality, where a sheet's text also stands for a number, `true` or `null`, and case is ignored."""
    if isinstance(wanted, dict) and isinstance(actual, dict):
        return actual.keys() == wanted.keys() and all(same_value(actual[k], v) for k, v in wanted.items())
    if isinstance(wanted, list) and isinstance(actual, list):
        return len(actual) == len(wanted) and all(map(same_value, actual, wanted))
    if isinstance(wanted, str) and isinstance(actual, str):
        return fold(actual) == fold(wanted)
    if isinstance(wanted, str):
        try:
            wanted = msgspec.json.decode(wanted.lower())
        except msgspec.DecodeError:
            return False
    return bool(actual == wanted) and isinstance(actual, bool) == isinstance(wanted, bool)


class ValidJson(BuiltInCheck):
    """The answer is JSON, bare or in a code fence. `check` may hold a JSON Schema that it must fit."""

    schema: dict[str, Any] | None = None

    example = '{"type": "object", "required": ["status"]}'

    @classmethod
    def from_csv_line(cls, /, expected: bool | None, tags: set[str], check: str, **kwargs: Any) -> Self:
        given = parse_json_check(check)
        if given and "schema" not in given:
            check = json.dumps({"schema": given})
        return super().from_csv_line(expected, tags, check, **kwargs)

    def __post_init__(self) -> None:
        if self.schema:
            _validator(json.dumps(self.schema))

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        try:
            data = _parsed(ctx)
        except msgspec.DecodeError as error:
            return EvaluationReason(False, f"the answer is not valid JSON ({error})")
        if not self.schema:
            return EvaluationReason(True, "the answer is valid JSON")
        validator = _validator(schema_text := json.dumps(self.schema))
        if '"patternProperties"' in schema_text:
            validator = validator.evolve(schema=_with_literal_keys(validator.schema, set(_keys_in(data))))
        for misfit in validator.iter_errors(data):
            return EvaluationReason(
                False, f"the JSON misses the schema at {misfit.json_path}: {shorten(misfit.message, 200)}"
            )
        return EvaluationReason(True, "the answer is JSON that fits the schema")


@lru_cache(maxsize=1024)
def _validator(schema_text: str) -> Any:
    import jsonschema
    from referencing import Registry

    schema = json.loads(schema_text)
    for reference in _references(schema):
        if not reference.startswith("#"):
            raise UsageError(
                f"the schema refers to {quoted(reference)}, but may refer only to itself (#/...)."
            )
    kind = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
    try:
        kind.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise UsageError(f"check is not a valid JSON Schema: {shorten(error.message, 200)}.") from None
    # A schema ignores words that it does not know, so a typo would let every answer pass.
    for word in schema.keys() - {*kind.VALIDATORS, *_SCHEMA_NOTES}:
        if not word.startswith(("$", "x-")):
            raise UsageError(f"{word!r} is not a JSON Schema keyword.{did_you_mean(word, kind.VALIDATORS)}")

    def bounded_pattern(
        _validator: object, pattern: str, value: object, _schema: object
    ) -> Iterator[Exception]:
        if isinstance(value, str) and not matching(pattern, [value]):
            yield jsonschema.ValidationError(f"{value!r} does not match {pattern!r}")

    kind = jsonschema.validators.extend(kind, {"pattern": bounded_pattern})  # type: ignore[no-untyped-call]
    # At each `$schema`, jsonschema would go back to its own class, whose patterns have no time limit.
    schema = json.loads(schema_text, object_hook=_without_dialect)
    return kind(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER)


def _without_dialect(part: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in part.items() if key != "$schema" or not isinstance(value, str)}


def _with_literal_keys(schema: Any, keys: set[str]) -> Any:
    """jsonschema matches `patternProperties` with `re` in several places, so they are matched here first."""
    if isinstance(schema, list):
        return [_with_literal_keys(part, keys) for part in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {word: _with_literal_keys(part, keys) for word, part in schema.items()}
    if isinstance(by_pattern := schema.get("patternProperties"), dict):
        # The comment keeps apart two patterns that match the same keys.
        schema["patternProperties"] = {
            f"{literal_stand_in(pattern, keys)}(?#{number})": part
            for number, (pattern, part) in enumerate(by_pattern.items())
        }
    return schema


def _keys_in(data: Any) -> Iterator[str]:
    if isinstance(data, dict):
        yield from data
    for item in data.values() if isinstance(data, dict) else data if isinstance(data, list) else ():
        yield from _keys_in(item)


def _references(schema: Any) -> Iterator[str]:
    for key, value in schema.items() if isinstance(schema, dict) else enumerate(schema):
        if isinstance(value, dict | list):
            yield from _references(value)
        elif key in ("$ref", "$dynamicRef", "$recursiveRef"):
            yield str(value)


class JsonField(BuiltInCheck):
    """The JSON answer has a value at `path`; optionally one that `equals` a value or matches a `pattern`."""

    path: str
    equals: Any = None
    pattern: str | None = None

    example = "order.status = shipped"
    when_unwanted = "which it should not be"

    @classmethod
    def from_csv_line(cls, /, expected: bool | None, tags: set[str], check: str, **kwargs: Any) -> Self:
        given = parse_json_check(check)
        if given is None and "=" in check:
            path, value = re.split("==?", check, maxsplit=1)
            check = json.dumps({"path": path.strip(), "equals": value.strip().strip('"')})
        elif given and given.get("equals", MISSING) is None:
            check = json.dumps(given | {"equals": "null"})
        return super().from_csv_line(expected, tags, check, **kwargs)

    def __post_init__(self) -> None:
        if not self.path or re.search("[<>!]", self.path):
            raise UsageError(f"write a path, or a path and its value: {self.example}.")
        if self.pattern is not None:
            pattern_for(self.pattern)

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        try:
            value = value_at(_parsed(ctx), self.path)
        except msgspec.DecodeError as error:
            raise NoEvidence(f"the answer is not valid JSON ({error})") from None
        if value is MISSING:
            return EvaluationReason(False, f"the JSON has nothing at {quoted(self.path)}")
        found = f"{quoted(self.path)} is {shorten(json.dumps(value, ensure_ascii=False))}"
        if self.equals is not None and not same_value(value, self.equals):
            return EvaluationReason(
                False, f"{found}, not {shorten(json.dumps(self.equals, ensure_ascii=False))}"
            )
        if self.pattern and pattern_for(self.pattern).find(to_text(value)) is None:
            return EvaluationReason(False, f"{found}, which does not match {quoted(self.pattern)}")
        return EvaluationReason(True, found)
