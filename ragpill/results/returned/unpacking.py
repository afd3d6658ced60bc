"""Finds the answer and its evidence in whatever a task returned."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from typing import Any, NamedTuple

from ragpill.common.json_path import MISSING, first_at, value_at
from ragpill.common.plain import shorten, to_plain, to_text
from ragpill.errors import RagpillError
from ragpill.results.answers import Answer, ModelCall, ToolCall, Usage
from ragpill.results.documents import SOURCE_KEYS, answer_key, are_documents, is_source_key
from ragpill.results.returned.frameworks import INTERRUPTED, framework_result, sources_key_in
from ragpill.results.returned.messages import model_calls_in, reply_in
from ragpill.results.returned.parts import Parts
from ragpill.results.returned.turns import conversation_in, decoded

_SCALARS = (str, int, float, type(None))
# Beside an `answer`, these always name its sources, whatever else the dict holds.
_PLAIN_SOURCE_KEYS = SOURCE_KEYS[:4]
_CHAIN_KEYS = ("chat_history", "history", "intermediate_steps", "tool_calls", "usage", "model")


class Paths(NamedTuple):
    """Where the user said that the answer and the sources are."""

    answer: str | None = None
    sources: str | None = None


class AnswerInParts(Answer):
    """An `Answer` with facts that its fields cannot hold, such as when its first token came."""

    def __init__(self, parts: Parts) -> None:
        tokens = parts.usage.total_tokens if parts.usage else parts.counted_tokens or None
        super().__init__(parts.answer, parts.sources, parts.tool_calls, tokens, parts.cut_off)
        self.parts = parts


def unpack(returned: Any, question: object = None, paths: Paths | None = None) -> Parts:
    """Takes apart what a task returned. Raises `RagpillError` for a reply that reports a failure.

    The answer in the result may still be a stream.

    Args:
        returned: The task's return value.
        question: What was asked. It helps to find the latest turn, and fields that only echo the question.
        paths: Where the user said that the answer and the sources are.
    """
    returned = payload(returned)
    if paths and paths.answer:
        parts = _at_path(returned, paths.answer, question)
    elif isinstance(returned, _SCALARS) or is_stream(returned):
        parts = Parts(returned, wrapper=None)
    else:
        parts = _reply_or_result(returned, question) or _wrapped(returned, question) or _kept_whole(returned)
    if paths and paths.sources:
        found = value_at(returned, paths.sources)
        parts.sources = None if found is MISSING else found
        parts.sources_error = _nothing_at(paths.sources, returned) if found is MISSING else None
        if parts.answer is returned and not paths.answer and found is not MISSING:
            parts.answer, parts.wrapper = _answer_beside_sources(returned, paths.sources), "object"
    return parts


def payload(returned: Any) -> Any:
    """Unwraps a web framework's response, or LangGraph's `GraphOutput`. Anything else is unchanged."""
    if isinstance(returned, _SCALARS):
        return returned
    named = getattr(returned, "__dict__", {})
    if "status_code" in named and "background" in named:  # Starlette's, and so FastAPI's
        if named["status_code"] >= 400:
            raise RagpillError(
                f"the handler answered {named['status_code']}: {shorten(to_text(named.get('body')))}"
            )
        return named.get("body_iterator") or decoded(to_text(named.get("body")))
    if hasattr(returned, "interrupts") and hasattr(returned, "value"):
        if returned.interrupts:
            raise RagpillError(INTERRUPTED)
        return returned.value
    return returned


def _answer_beside_sources(returned: Any, sources_path: str) -> Any:
    """Finds the answer among the other fields, when the user has given only the path to the sources."""
    named = fields_of(returned) or (dict(enumerate(returned)) if isinstance(returned, list | tuple) else {})
    taken = re.split(r"[.\[\]]", sources_path.lstrip("$.["))[0]
    rest = {name: value for name, value in named.items() if str(name) != taken}
    if key := answer_key(rest):
        return rest[key]
    if not rest:
        raise RagpillError(f"the answer too is within {taken!r}. Say where with --answer-path")
    return next(iter(rest.values())) if len(rest) == 1 else rest


def _reply_or_result(found: Any, question: object = None) -> Parts | None:
    """Reads a value that is certainly a model's reply or a framework's result. Otherwise returns `None`."""
    if isinstance(found, _SCALARS):
        return None
    if isinstance(found, Answer):
        return _with_inner(_declared(found))
    if isinstance(found, list):
        return conversation_in(found, question)
    if isinstance(found, dict) and found.keys() == {"raw", "parsed", "parsing_error"}:  # LangChain's
        return Parts(found["parsed"], model_calls=model_calls_in(found["raw"]), tokens_from="reply")
    if parts := reply_in(found):
        if parts is not found and parts.sources is None and isinstance(found, Mapping):
            parts.sources = found.get(sources_key_in(found))
        return parts
    result = framework_result(found, question)
    return result and _with_inner(result)


def _with_inner(outer: Parts) -> Parts:
    """Unpacks the answer too if it is itself a client's reply. A structured answer is left as it is."""
    inner = _reply_or_result(outer.answer) if not isinstance(outer.answer, dict | list) else None
    inner = inner or (reply_in(outer.answer) if isinstance(outer.answer, dict) else None)
    return outer.with_answer(inner) if inner else outer


def _declared(answer: Answer) -> Parts:
    if isinstance(answer, AnswerInParts):  # a task around an `HttpTask` may have changed its fields
        return replace(answer.parts, answer=answer.text, sources=answer.sources, tool_calls=answer.tool_calls)
    parts = Parts(
        answer.text, answer.sources, answer.tool_calls, cut_off=bool(answer.cut_off), wrapper="Answer"
    )
    total, sent, received = map(_count, (answer.tokens, answer.input_tokens, answer.output_tokens))
    if sent is not None and received is not None:
        parts.model_calls = [ModelCall(sent, received, to_text(answer.model) or None)]
    cost = amount(answer.cost)
    if total is not None or cost is not None:
        parts.usage = Usage(total_tokens=total or 0, cost=cost, has_no_count=total is None)
    return parts


def amount(given: Any) -> float | None:
    """Returns a finite number of 0 or more as a float, and `None` for anything else, such as NaN."""
    with suppress(TypeError, ValueError):
        return number if 0 <= (number := float(given)) < float("inf") else None
    return None


def _count(given: Any) -> int | None:
    return None if (number := amount(given)) is None else int(number)


def _wrapped(returned: Any, question: object) -> Parts | None:
    """Reads a dict or pair that only wraps an answer and its evidence, as LangChain's chains return."""
    if isinstance(returned, tuple) and len(returned) == 2 and not hasattr(returned, "_fields"):
        answer, documents = returned
        if conversation_in(documents):  # a chat's history, as Gradio's handlers return it
            return Parts(answer)
        is_a_list = not isinstance(documents, str | Mapping) and hasattr(documents, "__len__")
        has_documents = is_a_list and (len(documents) == 0 or are_documents(to_plain(documents)))
        return (
            _with_inner(Parts(answer, documents)) if has_documents and not isinstance(answer, list) else None
        )
    if not isinstance(returned, Mapping) or not (key := answer_key(returned)):
        return None
    if key == "answer":
        named = [name for name in _PLAIN_SOURCE_KEYS if name in returned]
        if named or len(returned) == 1 or "tool_calls" in returned:
            source_key = sources_key_in(returned) if len(returned) > 2 else None
            sources = returned.get(source_key or next(iter(named), None))
            parts = Parts(returned[key], sources, returned.get("tool_calls"), wrapper="dict")
            parts.model_calls = model_calls_in(returned)
            return _with_inner(parts)
    source_key = sources_key_in(returned)
    echoes = [name for name, value in returned.items() if name != key and _echoes(question, value)]
    rest = [name for name in returned if name not in (key, source_key, *echoes, *_CHAIN_KEYS)]
    is_a_chain = echoes or source_key is not None or "intermediate_steps" in returned
    if not is_a_chain or any(not is_source_key(name) for name in rest):
        return None
    calls = returned.get("tool_calls")
    if isinstance(steps := returned.get("intermediate_steps"), list) and all(
        first_at(step, "0.tool") for step in steps
    ):
        calls = [_step_as_call(*step) for step in steps]
    return _with_inner(Parts(returned[key], returned.get(source_key), calls, model_calls_in(returned)))


def _echoes(question: object, value: object) -> bool:
    return isinstance(value, str) and isinstance(question, str) and value == question


def _step_as_call(action: Any, result: Any) -> ToolCall:
    """Converts a LangChain agent's step. A tool's only argument has no name there, so it stays unknown."""
    arguments = first_at(action, "tool_input")
    return ToolCall(first_at(action, "tool"), arguments if isinstance(arguments, Mapping) else None, result)


def _kept_whole(returned: Any) -> Parts:
    """Keeps a structured answer whole. Any documents in it become its sources, and text checks skip them."""
    named = fields_of(returned)
    key = answer_key(named)
    source_key = sources_key_in(named) if key else None
    parts = Parts(returned, named.get(source_key), wrapper=None)
    # An object that cannot be stored as a dict would lose its field names, so only its answer is kept.
    loses_its_names = source_key is not None and not isinstance(to_plain(returned), dict)
    if key and (loses_its_names or is_stream(named[key]) or _reply_or_result(named[key])):
        parts.answer, parts.wrapper = named[key], "object"
        return _with_inner(parts)
    return parts


def fields_of(found: Any) -> Mapping[Any, Any]:
    if isinstance(found, Mapping):
        return found
    if isinstance(found, tuple) and hasattr(found, "_fields"):
        return dict(zip(found._fields, found, strict=True))
    if is_dataclass(found):
        return {field.name: getattr(found, field.name) for field in fields(found)}
    return getattr(found, "__dict__", {})


def is_stream(found: object) -> bool:
    """Whether this yields the answer piece by piece, either directly or inside a `with` block."""
    kind = type(found)
    return (
        hasattr(kind, "__next__")
        or hasattr(kind, "__aiter__")
        or (hasattr(kind, "stream_response") and hasattr(kind, "get_output"))
        or (
            hasattr(kind, "__enter__")
            and kind.__name__.endswith(("StreamManager", "GeneratorContextManager"))
        )
        or hasattr(kind, "__aenter__")
    )


def _at_path(returned: Any, path: str, question: object) -> Parts:
    found = value_at(returned, path)
    if found is MISSING:
        raise RagpillError(_nothing_at(path, returned))
    around = unpack(returned, question)
    if around.sources is None and (key := sources_key_in(named := fields_of(returned))) is not None:
        around.sources = named[key]
    around.answer, around.wrapper = found, "object"
    return around if found is returned else _with_inner(around)


def _nothing_at(path: str, returned: Any) -> str:
    names = ", ".join(str(name) for name in fields_of(returned) if not str(name).startswith("_"))
    has = f"It has: {shorten(names, 200)}" if names else f"It is a {type(returned).__name__}"
    return f"what the task returned has nothing at {path!r}. {has}"
