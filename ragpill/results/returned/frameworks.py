"""The result objects of pydantic-ai, LlamaIndex, DSPy, Haystack and LangGraph."""

from collections.abc import Mapping
from typing import Any

from ragpill.common.json_path import first_at
from ragpill.common.plain import to_plain
from ragpill.errors import RagpillError
from ragpill.results.answers import ToolCall
from ragpill.results.documents import answer_key, are_documents, holds_hits, is_source_key
from ragpill.results.returned.messages import model_calls_in, model_calls_of, reply_in
from ragpill.results.returned.parts import Parts
from ragpill.results.returned.turns import conversation_in, whole_turn

# pydantic-ai gives these results for a tool call that only delivers the structured output.
_OUTPUT_TOOL_RESULTS = ("Final result processed.", "Output tool not used")
INTERRUPTED = "the graph was interrupted and waits for a person, so it has not answered"
_DSPY_WORKING = ("reasoning", "rationale", "trajectory", "history", "termination_reason")


def framework_result(found: Any, question: object = None) -> Parts | None:
    if isinstance(found, Mapping):
        return _graph_state(found, question) or _haystack(found)
    if hasattr(type(found), "new_messages") and hasattr(found, "output"):
        return _agent_run(found)
    if hasattr(type(found), "get_lm_usage"):
        return _prediction(found)
    fields = getattr(found, "__dict__", ())
    if "source_nodes" in fields and ("response" in fields or "response_gen" in fields):
        return _query_response(found)
    if hasattr(found, "current_agent_name") and hasattr(found, "response"):
        return _agent_output(found)
    return None


def _agent_run(result: Any) -> Parts:
    """pydantic-ai's `AgentRunResult`."""
    messages = result.new_messages()
    returns = [
        part for message in messages for part in message.parts if part.part_kind.endswith("tool-return")
    ]
    output_tools = {
        part.tool_name
        for part in returns
        if isinstance(part.content, str) and part.content.startswith(_OUTPUT_TOOL_RESULTS)
    }
    # An earlier reply may have been cut off and then retried, so only the last one's ending counts.
    replies = [message for message in messages if message.kind == "response"]
    turns = [
        Parts(
            "",
            tool_calls=[p for p in r.parts if p.part_kind.endswith("tool-call")],
            model_calls=model_calls_in(r),
        )
        for r in replies
    ]
    whole = whole_turn(turns, {part.tool_call_id: part.content for part in returns})
    if replies and (last := reply_in(replies[-1])):
        whole.cut_off, whole.reasoning = last.cut_off, last.reasoning
    whole.answer = result.output
    whole.tool_calls = [call for call in whole.tool_calls if call.name not in output_tools]
    # The run's total also has the tokens of agents that its tools called, whose models are not known.
    usage = result.usage() if callable(result.usage) else result.usage
    if whole.model_calls:
        others = {
            name: getattr(usage, name) - sum(getattr(call, name) for call in whole.model_calls)
            for name in ("input_tokens", "output_tokens")
        }
        if usage.requests > len(replies) and min(others.values()) >= 0:
            whole.model_calls += model_calls_of(others, None) or []
    return whole


def _query_response(result: Any) -> Parts:
    """What LlamaIndex's query and chat engines return."""
    fields = vars(result)
    if fields.get("achat_stream") is not None:
        answer = result.async_response_gen()
    elif fields.get("chat_stream") is not None or "response_gen" in fields:
        answer = fields.get("response_txt") or result.response_gen
    else:
        answer = result.response
    # The list is also empty where a custom engine never filled it in.
    found_nothing = isinstance(answer, str) and answer == "Empty Response"
    return Parts(answer, result.source_nodes or ([] if found_nothing else None))


def _agent_output(result: Any) -> Parts:
    """What a LlamaIndex agent returns. It has the tokens of its last request only, so those are left out."""
    whole = reply_in(result.response) or Parts(result.response)
    whole.cut_off = first_at(result, "raw.choices.0.finish_reason") == "length"
    if (structured := first_at(result, "structured_response")) is not None:
        whole.answer = structured
    whole.tool_calls = []
    for call in result.tool_calls:
        output = first_at(call, "tool_output.raw_output")
        nodes = first_at(output, "source_nodes")
        whole.tool_calls.append(
            ToolCall(call.tool_name, call.tool_kwargs, output if nodes is None else nodes)
        )
        if nodes is not None:
            whole.sources = [*(whole.sources or ()), *nodes]
    return whole


def _prediction(prediction: Any) -> Parts:
    """DSPy's `Prediction`. One with several output fields is a structured answer."""
    fields = dict(prediction.items())
    source_key = sources_key_in(fields)
    outputs = {name: value for name, value in fields.items() if name not in (*_DSPY_WORKING, source_key)}
    reasoning = first_at(fields, "reasoning", "rationale")
    whole = Parts(next(iter(outputs.values())) if len(outputs) == 1 else outputs)
    whole.sources = None if source_key is None else fields[source_key]
    whole.reasoning = None if reasoning is None else str(reasoning)
    whole.tool_calls = _react_calls(fields)
    by_model = (model_calls_of(usage, model) for model, usage in (prediction.get_lm_usage() or {}).items())
    whole.model_calls = [call for calls in by_model for call in calls or ()] or None
    return whole


def _react_calls(fields: Mapping[str, Any]) -> list[ToolCall] | None:
    """The tool calls of DSPy's ReAct, without the last one, which only submits the answer.

    They are in its `history`, or in its `trajectory` in older versions.
    """
    calls = []
    if isinstance(steps := fields.get("trajectory"), Mapping):
        for n in range(len(steps)):
            if name := steps.get(f"tool_name_{n}"):
                calls.append(ToolCall(name, steps.get(f"tool_args_{n}"), steps.get(f"observation_{n}")))
        return [call for call in calls if call.name != "finish"]
    if "termination_reason" not in fields or (steps := first_at(fields, "history.messages")) is None:
        return None
    for step in steps:
        for n, call in enumerate(first_at(step, "tool_calls.tool_calls") or ()):
            result = first_at(step, f"tool_calls.tool_call_results.tool_call_results.{n}.value")
            calls.append(ToolCall(call.name, call.args, result))
    return [call for call in calls if call.name != "submit"]


def sources_key_in(fields: Mapping[Any, Any]) -> Any:
    """The key that holds the sources. Of several candidates, one with passages beats a list of names."""
    keys = [key for key in fields if is_source_key(key) or holds_hits(fields, key)]
    return next((key for key in keys if are_documents(to_plain(fields[key]))), None) or next(
        (key for key in keys if isinstance(fields[key], list) and not fields[key]), None
    )


def _graph_state(state: Mapping[Any, Any], question: object = None) -> Parts | None:
    """The state of a LangGraph graph, or the result of a Haystack agent."""
    if not (whole := conversation_in(state.get("messages"), question)):
        return None
    if state.get("__interrupt__"):
        raise RagpillError(INTERRUPTED)
    key = "structured_response" if state.get("structured_response") is not None else answer_key(state)
    if key and state[key] is not None and not (isinstance(state[key], str) and not state[key]):
        whole.answer = state[key]
        # The model hands over a structured answer by calling a tool that is named after its class.
        calls = [call for call in whole.tool_calls or () if call.name != type(whole.answer).__name__]
        whole.tool_calls = calls or None
    # A Haystack agent has no nodes of the app's own, so its messages list every call that it made.
    if hasattr(state.get("last_message"), "tool_call_results"):
        whole.tool_calls, whole.tool_calls_from_messages = whole.tool_calls or [], False
    if (key := sources_key_in(state)) is not None:
        whole.sources = state[key]
    return whole


def _haystack(result: Mapping[Any, Any]) -> Parts | None:
    """Reads a Haystack generator's result, or a pipeline's, which holds one for each last component."""
    nested = [output for output in result.values() if isinstance(output, Mapping)]
    outputs = nested if len(nested) == len(result) else [result]
    built = [answer for output in outputs if (answer := first_at(output, "answers.0")) is not None]
    built = [answer for answer in built if hasattr(answer, "query") and hasattr(answer, "data")]
    replies = [part for output in outputs if (part := _generated(output, is_nested=output is not result))]
    if not (built or replies):
        return None
    if len(built or replies) > 1:
        raise RagpillError("several components of the pipeline gave an answer. Choose one with --answer-path")
    whole = replies[0] if len(replies) == 1 else Parts("")
    if built:
        whole.answer = built[0].data
        whole.sources = first_at(built[0], "documents", "document") or None
        if not whole.model_calls:
            whole.model_calls, whole.tokens_from = model_calls_in(built[0]), "reply"
        whole.cut_off = first_at(built[0], "meta.finish_reason") == "length"
    if whole.sources is None:
        lists = [output["documents"] for output in outputs if output.get("documents") is not None]
        if len(lists) > 1:
            whole.sources_error = "several components gave documents. Choose one with --sources-path"
        whole.sources = lists[0] if len(lists) == 1 else None
    return whole


def _generated(output: Mapping[Any, Any], *, is_nested: bool) -> Parts | None:
    if is_nested and "last_message" in output:
        return _graph_state(output)
    reply = first_at(output, "replies.0")
    if isinstance(reply, str) and isinstance(first_at(output, "meta.0"), Mapping):
        return reply_in({"role": "assistant", "content": reply, "meta": first_at(output, "meta.0")})
    return reply_in(reply) if hasattr(reply, "tool_call_results") else None
