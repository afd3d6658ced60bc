"""Runs a LangSmith code evaluator, `perform_eval(run, example)`, unchanged."""

import inspect
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

from pydantic_evals.evaluators import EvaluationReason

from ragpill.common.plain import to_plain
from ragpill.evaluators.adapters.functions import Record, RecordFunction


def langsmith_evaluator(
    perform_eval: Callable[..., Any], name: str, version: str | None = None
) -> RecordFunction:
    takes_example = len(inspect.signature(perform_eval).parameters) > 1

    def adapted(record: Record) -> Any:
        inputs = _as_dict(record.input, "question", "text") | record.inputs
        outputs = _as_dict(record.output, "answer")
        if record.sources is not None:
            outputs.setdefault("sources", to_plain(record.sources))
        reference = {} if record.reference is None else _as_dict(record.reference, "answer")
        run = {"inputs": inputs, "outputs": outputs}
        example = {"inputs": inputs, "outputs": reference, "metadata": record.attributes}
        return _by_metric(perform_eval(run, example) if takes_example else perform_eval(run))

    adapted.__doc__ = perform_eval.__doc__ or "A LangSmith code evaluator."
    return RecordFunction(function=adapted, name=name, version=version)


def _as_dict(value: Any, *keys: str) -> dict[str, Any]:
    return deepcopy(dict(value)) if isinstance(value, Mapping) else dict.fromkeys(keys, value)


def _by_metric(returned: Any) -> Any:
    """Converts LangSmith's long form of a result, `{"key": ..., "score": ..., "comment": ...}`."""
    if isinstance(returned, Mapping) and "key" in returned and returned.keys() & {"score", "value"}:
        value = returned.get("score", returned.get("value"))
        return {returned["key"]: EvaluationReason(value, returned.get("comment"))}
    return returned
