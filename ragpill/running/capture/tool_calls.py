"""The tool calls of an attempt, from the tools' own spans and from what the model asked for."""

from collections import Counter
from typing import Any

from ragpill.errors import RagpillError
from ragpill.results.answers import ToolCall
from ragpill.results.records import Span
from ragpill.running.capture.frameworks import is_from_langchain, is_no_call, traces_its_tools
from ragpill.running.capture.messages import Asked, asked_in, results_in, stopped_for_a_tool
from ragpill.running.capture.timeline import Timeline, encloses
from ragpill.running.capture.vocabulary import MODEL_TYPES, TOOL_NAME, decoded, decoded_structure, whole

_REMEDY = "Trace the tools, as with @mlflow.trace(span_type='TOOL'), or return Answer(text, tool_calls=[...])"


class _Request:
    """One request to a model, with every span that records it."""

    def __init__(self, spans: list[Span], agents: list[Span]) -> None:
        self.spans = spans
        self.asked = max((a for a in map(asked_in, spans) if a is not None), key=len, default=None)
        self.has_traced_tools = any(encloses(agent, span) for agent in agents for span in spans)


def tool_calls_in(timeline: Timeline) -> list[ToolCall] | None:
    """Returns `None` if the spans do not show whether tools were called. Raises if some calls are missing."""
    agents = [span for span in timeline.spans if traces_its_tools(span)]
    models = [span for span in timeline.of_type(*MODEL_TYPES) if not span.error]
    requests = [_Request(spans, agents) for spans in _by_request(timeline, models)]
    asked = [(request, call) for request in requests for call in request.asked or ()]
    calls = _traced_calls(timeline, [call for _, call in asked])

    unsure = [request for request in requests if not request.has_traced_tools]
    unseen = [request for request in unsure if request.asked is None]
    if sum(any(map(stopped_for_a_tool, request.spans)) for request in unseen) > len(calls):
        raise RagpillError(f"the model asked for a tool, but no span shows which. {_REMEDY}")

    unclaimed = Counter(call.name for _, call in calls)
    # If tools get spans, a requested call that has none may never have run. The result that the model got for
    # it could be a refusal, so that result is no proof of a call.
    has_tool_spans = bool(calls) or any(map(is_from_langchain, models))
    results: dict[str, Any] | None = None
    for request, call in asked:
        unclaimed[call.name] -= 1
        if call.is_run_by_provider:
            calls.append((request.spans[0].end_ns, ToolCall(call.name, call.arguments)))
        elif unclaimed[call.name] < 0 and not request.has_traced_tools:
            if results is None:
                results = {key: result for span in models for key, result in results_in(span).items()}
            if has_tool_spans or call.call_id not in results:
                raise RagpillError(
                    f"the model asked for {call.name!r}, but no span shows whether it was called. {_REMEDY}"
                )
            calls.append(
                (request.spans[0].end_ns, ToolCall(call.name, call.arguments, results[call.call_id]))
            )
    if not calls and (unseen or not (requests or agents)):
        return None
    return [call for _, call in sorted(calls, key=lambda timed: timed[0])]


def _by_request(timeline: Timeline, models: list[Span]) -> list[list[Span]]:
    """Groups the model spans by request.

    An outer span that wraps a single request joins its group, since it may show a reply that the inner span
    lacks.
    """
    innermost = timeline.innermost(models)
    above = {
        span.span_id: [outer for outer in timeline.ancestors(span) if outer.span_type in MODEL_TYPES]
        for span in innermost
    }
    wrapped = Counter(outer.span_id for spans in above.values() for outer in spans)
    names = {
        span.span_id: None if (asked := asked_in(span)) is None else [call.name for call in asked]
        for span in innermost
    }

    def agree(one: Span, other: Span) -> bool:
        first, second = names[one.span_id], names[other.span_id]
        return first is None or second is None or first == second

    return [
        group + [outer for span in group for outer in above[span.span_id] if wrapped[outer.span_id] == 1]
        for group in timeline.by_call(innermost, agree)
    ]


def _traced_calls(timeline: Timeline, asked: list[Asked]) -> list[tuple[int, ToolCall]]:
    """The calls that have spans of their own, each with the time at which it began."""
    spans = timeline.of_type("TOOL")
    said = {span.span_id: ToolCall(_name(span), _arguments(span, asked), _result(span)) for span in spans}

    def agree(one: Span, other: Span) -> bool:
        first, second = said[one.span_id], said[other.span_id]
        given, more = first.arguments or {}, second.arguments or {}
        return first.name == second.name and all(
            given[key] == more[key] for key in given.keys() & more.keys()
        )

    calls = []
    for group in timeline.by_call(spans, agree):
        if not any(is_no_call(span, next(timeline.ancestors(span), None)) for span in group):
            records = [said[span.span_id] for span in group]
            arguments = next((call.arguments for call in records if call.arguments is not None), None)
            result = next((call.result for call in records if call.result is not None), None)
            calls.append((group[0].start_ns, ToolCall(records[0].name, arguments, result)))
    return calls


def _name(span: Span) -> str:
    return str(span.attributes.get(TOOL_NAME) or span.name)


def _arguments(span: Span, asked: list[Asked]) -> dict[str, Any] | None:
    given = whole(span, "inputs")
    if isinstance(given, dict) and given.keys() >= {"input_str", "inputs"}:  # OpenLLMetry
        given = given["input_str"] if given["inputs"] is None else given["inputs"]
    # LangChain's tracers record a tool's only argument without its name, but the model's reply has it.
    for call in asked:
        if call.name == _name(span) and call.arguments is not None:
            values = [decoded(value) for value in call.arguments.values()]
            if (given is not None and values == [decoded(given)]) or (span.inputs is None and not values):
                return call.arguments
    if not isinstance(given, dict):
        return None
    if given.keys() <= {"args", "kwargs"} and isinstance(given.get("args"), list) and given["args"]:
        return None  # the arguments were given by position, so their names are not known
    if isinstance(given.get("kwargs"), dict):
        rest = {
            name: value for name, value in given.items() if name != "kwargs" and (name != "args" or value)
        }
        return {**rest, **given["kwargs"]}
    return given


def _result(span: Span) -> Any:
    result = None if span.error else whole(span, "outputs")
    if isinstance(result, dict) and result.keys() == {"output", "kwargs"}:  # OpenLLMetry
        result = result["output"]
    if not isinstance(result, dict):
        return result
    if result.keys() >= {"raw_output", "tool_name"}:  # LlamaIndex
        return result["raw_output"]
    for message in (result, result.get("data"), result.get("kwargs")):  # LangChain's ToolMessage
        if isinstance(message, dict) and message.get("type") == "tool" and "tool_call_id" in message:
            return decoded_structure(message.get("content"))
    return result
