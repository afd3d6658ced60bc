"""The JSON that goes to a plugin, and the JSON that comes back."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import msgspec

from ragpill.common.plain import shorten, to_plain
from ragpill.errors import RagpillError, SkipCheck
from ragpill.evaluators.adapters.functions import Record
from ragpill.evaluators.adapters.scores import Score
from ragpill.evaluators.adapters.wasm.manifest import Entry
from ragpill.results.answers import ToolCall

_KINDS = ("passed", "number", "label", "structured")
_LONGEST_REASON = 2000
_Outcome = Literal["OUTCOME_UNSPECIFIED", "OUTCOME_SCORED", "OUTCOME_SKIPPED", "OUTCOME_ERROR"]


def request(entry: Entry, params: Mapping[str, Any], records: Sequence[Record]) -> bytes:
    written = [_record(record, number) for number, record in enumerate(records, 1)]
    body = {"abi": 1, "evaluator": entry.name, "params": to_plain(params), "records": written}
    return msgspec.json.encode(body)


def _record(record: Record, number: int) -> dict[str, Any]:
    written: dict[str, Any] = {"id": str(number)}
    written |= _contents(input=record.input, output=record.output, reference=record.reference)
    if record.sources:
        written["context"] = [_content(source.text) for source in record.sources]
    if metadata := record.attributes | {f"input.{name}": cell for name, cell in record.inputs.items()}:
        written["metadata"] = to_plain(metadata)
    if record.tool_calls is not None:
        written["trajectory"] = {"steps": [*map(_step, record.tool_calls)]} if record.tool_calls else {}
    return written


def _step(call: ToolCall) -> dict[str, Any]:
    contents = _contents(input=call.arguments, output=call.result)
    return {"type": "STEP_TYPE_TOOL", "name": to_plain(call.name), **contents}


def _contents(**values: Any) -> dict[str, Any]:
    return {name: _content(value) for name, value in values.items() if value is not None}


def _content(value: Any) -> dict[str, Any]:
    plain = to_plain(value)
    if isinstance(plain, str):
        return {"text": plain}
    if plain and isinstance(plain, list) and all(map(_is_message, plain)):
        return {"messages": {"messages": plain}}
    return {"json": plain}


def _is_message(item: Any) -> bool:
    return (
        isinstance(item, dict)
        and {"role"} <= item.keys() <= {"role", "content", "name"}
        and all(isinstance(value, str) for value in item.values())
    )


class _Score(msgspec.Struct):
    name: str | None = None
    passed: bool | None = None
    number: float | None = None
    label: str | None = None
    structured: Any = None
    explanation: str | None = None


class _Result(msgspec.Struct):
    outcome: _Outcome | None = None
    scores: list[_Score] | None = None
    reason: str | None = None


class _Response(_Result):
    """`evaluate` fills `results`. What `reduce` writes is itself one result."""

    results: list[_Result] | None = None


def scores_in(stdout: bytearray, entry: Entry) -> dict[str, Score]:
    """Returns the scores by output name. Raises for a skip, an error, or output that breaks the ABI."""
    try:
        response = msgspec.json.decode(stdout, type=_Response)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        wrote = shorten(stdout[:200].decode(errors="replace"))
        raise RagpillError(f"the plugin's output is not valid ({error}): {wrote!r}") from None
    results = [response] if entry.scope == "dataset" else response.results or []
    if len(results) != 1:
        raise RagpillError(f"the plugin gave {len(results)} results for one answer")
    [result] = results
    reason = (result.reason or "")[:_LONGEST_REASON]
    if result.outcome == "OUTCOME_SKIPPED":
        raise SkipCheck(reason)
    if result.outcome == "OUTCOME_ERROR":
        raise RagpillError(f"the plugin reported an error: {reason or 'it gave no reason'}")
    if not result.scores:
        raise RagpillError("the plugin gave no score")
    scores = dict(_named(score, entry) for score in result.scores)
    if len(scores) < len(result.scores):
        raise RagpillError("the plugin gave two scores with the same name")
    return scores


def _named(score: _Score, entry: Entry) -> tuple[str, Score]:
    declared = {output.name: output.type for output in entry.outputs}
    name = score.name or (entry.outputs[0].name if len(declared) == 1 else entry.name.rpartition("/")[2])
    values = {kind: value for kind in _KINDS if (value := getattr(score, kind)) is not None}
    if len(values) != 1:
        raise RagpillError(f"the plugin's score {name!r} must have exactly one of {', '.join(_KINDS)}")
    [kind] = values
    if declared.get(name) not in (None, kind):
        raise RagpillError(f"the plugin's score {name!r} has {kind}, but its manifest says {declared[name]}")
    return name, Score(**values, explanation=(score.explanation or "")[:_LONGEST_REASON])
