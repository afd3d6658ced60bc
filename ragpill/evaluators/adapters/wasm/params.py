"""A plugin's `params_schema`, as the options of a `check` cell."""

from collections.abc import Mapping
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from ragpill.base.parameters import Parameter
from ragpill.common.plain import shorten, to_plain
from ragpill.errors import UsageError

_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list, "object": dict}


class Params:
    def __init__(self, evaluator: str, schema: dict[str, Any]) -> None:
        self._schema = schema = to_plain(schema)
        try:
            validator_for(schema, default=Draft202012Validator).check_schema(schema)
        except SchemaError as error:
            problem = shorten(error.message, 200)
            raise UsageError(f"the params_schema of {evaluator} is not a JSON Schema: {problem}.") from None
        required = schema.get("required", [])
        properties = {
            name: rules if isinstance(rules, dict) else {}
            for name, rules in schema.get("properties", {}).items()
        }
        properties |= {name: {} for name in required if name not in properties}
        self.defaults = {name: rules["default"] for name, rules in properties.items() if "default" in rules}
        self.parameters = {
            name: Parameter(name, _TYPES.get(str(rules.get("type")), Any), name in required)
            for name, rules in properties.items()
        }

    def validate(self, given: Mapping[str, Any]) -> None:
        kind = validator_for(self._schema, default=Draft202012Validator)
        # With an empty registry, a `$ref` cannot fetch a URL or read a file.
        validator = kind(self._schema, registry=Registry())
        try:
            for misfit in validator.iter_errors(to_plain(given)):
                what = repr(misfit.path[0]) if misfit.path else "check"
                raise UsageError(f"{what} does not fit the plugin's schema: {shorten(misfit.message, 200)}.")
        except Unresolvable as error:
            raise UsageError(f"the plugin's schema refers to {error.ref!r}, which is not in it.") from None
