"""Checks that an answer is JSON, and that it fits a schema."""

import json
import re
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Any, Self

from pydantic_evals.evaluators import EvaluationReason

from ragpill.base.context import AnyContext
from ragpill.base.parameters import parse_json_check
from ragpill.common.plain import shorten, to_text
from ragpill.errors import UsageError, did_you_mean
from ragpill.evaluators.built_in import BuiltInCheck, output_of, quoted
from ragpill.evaluators.pattern import literal_stand_in, matching
from ragpill.reading.json_blocks import whole_json

# These keywords check nothing on their own. The last two are OpenAPI's, which pydantic writes too.
_NOTES = (
    *("title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly", "definitions"),
    *("then", "else", "minContains", "maxContains", "id", "contentEncoding", "contentMediaType"),
    *("contentSchema", "exclusiveMinimum", "exclusiveMaximum", "required", "discriminator", "example"),
)
# These formats only say how a value is stored or shown.
_FORMATS_WITHOUT_RULES = ("int32", "int64", "float", "double", "password", "binary", "path")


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
            data = whole_json(to_text(output_of(ctx)))
        except ValueError as error:
            return EvaluationReason(False, str(error))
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
    from referencing.jsonschema import specification_with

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
    _refuse_unknown_words(schema, kind, specification_with(kind.META_SCHEMA["$schema"]))
    if not schema.keys() & kind.VALIDATORS.keys():
        raise UsageError(f"this schema has only notes, so any JSON would pass. Try {ValidJson.example}.")

    def bounded_pattern(
        _validator: object, pattern: str, value: object, _schema: object
    ) -> Iterator[Exception]:
        if isinstance(value, str) and not matching(pattern, [value]):
            yield jsonschema.ValidationError(f"{value!r} does not match {pattern!r}")

    def exact_multiple(
        _validator: object, step: float, value: object, _schema: object
    ) -> Iterator[Exception]:
        # In floating point, 19.99 is no multiple of 0.01.
        if type(value) in (int, float) and Fraction(str(value)) % Fraction(str(step)):
            yield jsonschema.ValidationError(f"{value!r} is not a multiple of {step}")

    formats = jsonschema.FormatChecker(())
    formats.checkers = {**kind.FORMAT_CHECKER.checkers, "email": (_is_an_email_address, ())}
    own = {"pattern": bounded_pattern, "multipleOf": exact_multiple}
    kind = jsonschema.validators.extend(kind, own)  # type: ignore[no-untyped-call]
    # At each `$schema`, jsonschema would go back to its own class, whose patterns have no time limit.
    schema = json.loads(schema_text, object_hook=_without_dialect)
    if "required" in schema or "properties" in schema:  # on their own, these let any text or number pass
        schema.setdefault("type", "object")
    return kind(schema, registry=Registry(), format_checker=formats)


def _is_an_email_address(value: object) -> bool:
    """The check of jsonschema itself accepts any text with an @."""
    return not isinstance(value, str) or bool(re.fullmatch(r"[^@\s]+@[^@\s.]+(?:\.[^@\s.]+)+", value))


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
        # Two patterns may match the same keys, so a regex comment with a number keeps their entries apart.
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


def _refuse_unknown_words(schema: Any, kind: Any, specification: Any) -> None:
    """A schema ignores words and formats that it does not know, so a typo would let every answer pass."""
    if not isinstance(schema, dict):
        return
    for word in schema.keys() - {*kind.VALIDATORS, *_NOTES}:
        if not word.startswith(("$", "x-")):
            raise UsageError(f"{word!r} is not a JSON Schema keyword.{did_you_mean(word, kind.VALIDATORS)}")
    formats = kind.FORMAT_CHECKER.checkers
    if "format" in schema and (name := schema["format"]) not in (*formats, *_FORMATS_WITHOUT_RULES):
        raise UsageError(
            f"the format {name!r} cannot be checked.{did_you_mean(name, formats) or ' Use a pattern.'}"
        )
    for part in specification.subresources_of(schema):
        _refuse_unknown_words(part, kind, specification)
