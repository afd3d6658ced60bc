"""Checks a value in the JSON of an answer."""

import json
import re
from functools import lru_cache
from typing import Any, Self

import msgspec
from pydantic_evals.evaluators import EvaluationReason

from ragpill.base.context import AnyContext
from ragpill.base.parameters import parse_json_check
from ragpill.common.json_path import MISSING, value_at
from ragpill.common.plain import shorten, to_text
from ragpill.errors import NoEvidence, RagpillError, UsageError
from ragpill.evaluators.built_in import BuiltInCheck, output_of, quoted
from ragpill.evaluators.pattern import pattern_for, refuse_a_mistyped_pattern
from ragpill.reading import Reading
from ragpill.reading.characters import APOSTROPHES, DOUBLE_QUOTES, plain_form, replace_each
from ragpill.reading.json_blocks import only_json
from ragpill.reading.statements import stated_quantities

_IN_BRACKETS = re.compile(r"\[[^\]]*\]")
_PATH_AND_VALUE = re.compile(r"((?:[^=\[]|\[[^\]]*\])++)==?(.*)", re.DOTALL)
_STRAIGHT_QUOTES = dict.fromkeys(DOUBLE_QUOTES, '"') | dict.fromkeys(APOSTROPHES, "'")
_IN_QUOTES = re.compile(r"""(["'])(.*)\1""", re.DOTALL)
_NEEDS_JSONPATH = re.compile(r"""\*|\.\.|\[\s*["'?]|\[[^\]]*[:,]""")
_MEANT_AS_A_COMPARISON = re.compile(r"[:=]| (?:is|equals|contains) ")
_SEVERAL_VALUES = re.compile(r"\w ?\| ?\w|(?:[,;]| and| or) [\w.]+ ?=", re.IGNORECASE)
_GROUPED_NUMBER = re.compile(r"-?\d+(?:[.,' ]\d+)+")


def same_value(actual: Any, wanted: Any) -> bool:
    """JSON equality, where a sheet's text also stands for a number, `true` or `null`, and case is ignored."""
    if isinstance(wanted, dict) and isinstance(actual, dict):
        return actual.keys() == wanted.keys() and all(same_value(actual[k], v) for k, v in wanted.items())
    if isinstance(wanted, list) and isinstance(actual, list):
        return len(actual) == len(wanted) and all(map(same_value, actual, wanted))
    if isinstance(wanted, str) and isinstance(actual, str):
        return plain_form(actual) == plain_form(wanted)
    if isinstance(wanted, str):
        try:
            wanted = msgspec.json.decode(wanted if wanted.startswith(("{", "[")) else wanted.lower())
        except msgspec.DecodeError:
            numbers = list(stated_quantities(Reading(wanted))) if _GROUPED_NUMBER.fullmatch(wanted) else []
            return len(numbers) == 1 and same_value(actual, float(numbers[0].value))
        return not isinstance(wanted, str) and same_value(actual, wanted)
    return bool(actual == wanted) and isinstance(actual, bool) == isinstance(wanted, bool)


@lru_cache(maxsize=1024)
def _query(path: str) -> Any:
    """The compiled JSONPath, or `None` for a dotted path, which needs no library."""
    if not _NEEDS_JSONPATH.search(path):
        return None
    import jsonpath_rfc9535 as jsonpath

    environment = jsonpath.JSONPathEnvironment()
    for name in ("match", "search"):  # their patterns would have no time limit
        del environment.function_extensions[name]
    try:
        return environment.compile(path if path.startswith("$") else "$" + "." * (path[0] not in "[.") + path)
    except jsonpath.JSONPathError as error:
        raise UsageError(f"{quoted(path)} is not a valid JSONPath: {error}.") from None


def _values_at(data: Any, path: str) -> list[Any]:
    query = _query(path)
    values = query.find(data).values() if query else [value_at(data, path)]
    return [value for value in values if value is not MISSING]


def _list_on_the_way(data: Any, path: str) -> str | None:
    """The start of a dotted path, if it leads to a list whose items have the path's next key."""
    steps = path.split(".")
    for at, step in enumerate(steps):
        items = value_at(data, start := ".".join(steps[:at]))
        if isinstance(items, list) and any(isinstance(item, dict) and step in item for item in items):
            return start
    return None


def _shown(value: Any) -> str:
    return shorten(json.dumps(value, ensure_ascii=False))


class JsonField(BuiltInCheck):
    """The answer's JSON has a value at `path`; optionally one that `equals` a value or fits a `pattern`."""

    path: str
    equals: Any = None
    pattern: str | None = None

    example = "order.status = shipped"
    when_unwanted = "which it should not be"

    @classmethod
    def from_csv_line(cls, /, expected: bool | None, tags: set[str], check: str, **kwargs: Any) -> Self:
        given = parse_json_check(check)
        if given is None:
            given = cls._read_plain_cell(replace_each(check, _STRAIGHT_QUOTES))
        elif given.get("equals", MISSING) is None:
            given["equals"] = "null"
        made = super().from_csv_line(expected, tags, json.dumps(given), **kwargs)
        refuse_a_mistyped_pattern(made.pattern or "")
        return made

    @classmethod
    def _read_plain_cell(cls, check: str) -> dict[str, Any]:
        if not (parts := _PATH_AND_VALUE.fullmatch(check)):
            if _MEANT_AS_A_COMPARISON.search(_IN_BRACKETS.sub("", check)):
                raise UsageError(
                    f"put = between the path and its value, as in {cls.example}. "
                    "If all of it is one key, write it as ['the key']."
                )
            return {"path": check} if check else {}
        path, value = parts[1].strip(), parts[2].strip()
        if in_quotes := _IN_QUOTES.fullmatch(value):
            value = in_quotes[2]
        elif _SEVERAL_VALUES.search(value):
            raise UsageError("give one path and one value. If all of it is one value, put it in quotes.")
        return {"path": path, "equals": value}

    def __post_init__(self) -> None:
        if not self.path or re.search("[<>!]", _IN_BRACKETS.sub("", self.path)):
            raise UsageError(f"write a path, or a path and its value: {self.example}.")
        _query(self.path)
        if self.pattern is not None:
            pattern_for(self.pattern)

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        text = to_text(output_of(ctx))
        try:
            data = only_json(text)
        except ValueError as error:
            raise NoEvidence(str(error)) from None
        values = _values_at(data, self.path)
        if not values and (within := _list_on_the_way(data, self.path)) is not None:
            raise RagpillError(f"{within or 'the JSON'} is a list. For each of its items, write {within}[*]")
        if not values:
            return EvaluationReason(False, f"the JSON has nothing at {quoted(self.path)}")
        misfits = list(map(self._misfit, values))
        if all(misfits):
            shown = _shown(values if len(values) > 1 else values[0])
            return EvaluationReason(False, f"{quoted(self.path)} is {shown}, {misfits[0]}")
        items, star, _ = self.path.rpartition("[*]")
        some_lack_it = star and len(_values_at(data, items + star)) > len(values)
        if (any(misfits) or some_lack_it) and not self.is_unwanted(ctx):
            raise RagpillError(
                f"only some values at {quoted(self.path)} fit: {_shown(values)}. If one is enough, write a "
                "filter such as items[?@.status == 'ok']. If all must fit, use != and expected=false"
            )
        return EvaluationReason(True, f"{quoted(self.path)} is {_shown(values[misfits.index(None)])}")

    def _misfit(self, value: Any) -> str | None:
        if self.equals is not None and not same_value(value, self.equals):
            return f"not {_shown(self.equals)}"
        if self.pattern and not pattern_for(self.pattern).find(to_text(value)):
            return f"which does not match {quoted(self.pattern)}"
        return None
