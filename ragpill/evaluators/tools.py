"""Checks on the tools that the app called."""

import json
import re
from collections.abc import Mapping
from typing import Any, Self

from pydantic_evals.evaluators import EvaluationReason

from ragpill.base.context import AnyContext, evidence
from ragpill.base.parameters import parse_json_check
from ragpill.common.plain import counted, shorten, to_text
from ragpill.errors import NoEvidence, RagpillError, UsageError
from ragpill.evaluators.built_in import BuiltInCheck, quoted, tool_calls_of
from ragpill.evaluators.json_answer import same_value
from ragpill.evaluators.limits import check_range, within
from ragpill.results.answers import ToolCall

_SEVERAL_NAMES = re.compile(r"[,;(|*\n]| (?:or|and) ", re.IGNORECASE)


def _is_named(call: ToolCall, name: str) -> bool:
    return call.name.casefold() == name.casefold()


def _calls(ctx: AnyContext) -> list[ToolCall]:
    if evidence(ctx).tool_calls is None and evidence(ctx).tool_calls_from_messages:
        raise NoEvidence(
            "the messages that the app returned show no tool call, but it may have made one outside them. "
            "Trace the app, as with mlflow.langchain.autolog(), or return Answer(text, tool_calls=[...])"
        )
    return tool_calls_of(ctx)


def _where(ctx: AnyContext) -> str:
    """Says where the calls were looked for, if that place may not show them all."""
    return " in the messages that it returned" if evidence(ctx).tool_calls_from_messages else ""


def _listed(ctx: AnyContext) -> str:
    names = shorten(", ".join(call.name for call in _calls(ctx)), 160)
    return f"the app called {names or 'no tool'}{_where(ctx)}"


class ToolCalled(BuiltInCheck):
    """The app called this tool; optionally with these `arguments` among others."""

    name: str
    arguments: dict[str, Any] | None = None

    example = '{"name": "find_order", "arguments": {"order_id": "A-1042"}}'
    reads_answer = False
    when_unwanted = "which it should not have"

    def __post_init__(self) -> None:
        if not self.name or _SEVERAL_NAMES.search(self.name):
            raise UsageError(
                f"give the name of one tool, or JSON such as {self.example}. For several tools, write a row "
                "for each; if one of them is enough, give those rows the same label in the any_of column."
            )

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        named = [call for call in _calls(ctx) if _is_named(call, self.name)]
        if not named:
            return EvaluationReason(False, f"{quoted(self.name)} was not called; {_listed(ctx)}")
        wanted = f" with {to_text(self.arguments)}" if self.arguments else ""
        if any(self._has_arguments(call.arguments) for call in named):
            return EvaluationReason(True, f"the app called {quoted(self.name)}{wanted}")
        if any(call.arguments is None for call in named):
            raise RagpillError(f"the app called {quoted(self.name)}, but did not record the arguments")
        if any(isinstance(call.arguments, str) for call in named):
            raise RagpillError(f"the arguments of {quoted(self.name)} are not valid JSON")
        used = shorten(" and ".join(to_text(call.arguments) for call in named), 200)
        return EvaluationReason(
            False, f"the app called {quoted(self.name)} with {used}{_where(ctx)}, not{wanted}"
        )

    def _has_arguments(self, given: Any) -> bool:
        return all(
            isinstance(given, Mapping)
            and name in given
            and (same_value(given[name], value) or same_value(value, given[name]))
            for name, value in (self.arguments or {}).items()
        )


class ToolOrder(BuiltInCheck):
    """The app called these tools in this order. Others may come between, unless `exact`."""

    names: list[str]
    exact: bool = False

    example = "find_order, refund"
    version = None
    reads_answer = False

    @classmethod
    def from_csv_line(cls, /, expected: bool | None, tags: set[str], check: str, **kwargs: Any) -> Self:
        if parse_json_check(check) is None:
            names = (name.strip(" []\"'") for name in re.split(r"-?>|[,;→\n]", check))
            check = json.dumps({"names": [name for name in names if name]})
        return super().from_csv_line(expected, tags, check, **kwargs)

    def __post_init__(self) -> None:
        if not self.names or any(map(_SEVERAL_NAMES.search, self.names)):
            raise UsageError(f"list the tools, as in: {self.example}.")

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        calls = _calls(ctx)
        remaining = iter(calls)
        in_order = all(any(_is_named(call, name) for call in remaining) for name in self.names)
        if in_order and not (self.exact and len(calls) > len(self.names)):
            return EvaluationReason(True, f"the app called {', then '.join(self.names)}{_where(ctx)}")
        return EvaluationReason(False, f"{_listed(ctx)}, not {', then '.join(self.names)}")


class MaxToolCalls(BuiltInCheck):
    """The app made at most this many tool calls; optionally counting only the tool `name`."""

    max_calls: int
    name: str | None = None

    example = "3"
    version = None
    reads_answer = False

    def __post_init__(self) -> None:
        check_range(0, self.max_calls)
        if self.name and _SEVERAL_NAMES.search(self.name):
            raise UsageError("'name' must be the name of one tool.")

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        count = sum(self.name is None or _is_named(call, self.name) for call in _calls(ctx))
        what = f"the app made {counted(count, 'call')} to {quoted(self.name) if self.name else 'tools'}"
        return within(count, None, self.max_calls, what + _where(ctx))
