"""Counts the tokens of each request to a model once, however many spans record that request."""

from typing import Any

from ragpill.results.answers import ModelCall
from ragpill.results.records import Span
from ragpill.running.capture.timeline import Timeline, encloses, tracer_of
from ragpill.running.capture.vocabulary import INCOMPLETE, MODEL_TYPES, USAGE, dicts_in, first_of, whole

_MODEL = ("gen_ai.response.model", "llm.model_name", "mlflow.llm.model", "gen_ai.request.model")
_PROVIDER = ("gen_ai.provider.name", "llm.provider", "mlflow.llm.provider", "gen_ai.system", "llm.system")


def model_calls_in(timeline: Timeline) -> list[ModelCall | None]:
    """One entry for each request, which is `None` if no span has its token counts."""
    said = {span.span_id: call for span in timeline.spans if (call := _model_call(span))}
    counted = timeline.innermost([span for span in timeline.spans if span.span_id in said])
    of_models = [span for span in counted if span.span_type in MODEL_TYPES]
    # An agent's span is left out if it holds the sum of requests that another tracer recorded singly.
    counted = [
        span
        for span in counted
        if span.span_type in MODEL_TYPES
        or not any(encloses(span, other) and tracer_of(span) != tracer_of(other) for other in of_models)
    ]
    counted_ids = {span.span_id for span in counted}
    above_counted = {outer.span_id for inner in counted for outer in timeline.ancestors(inner)}
    uncounted_ids = {
        span.span_id
        for span in timeline.innermost(timeline.of_type(*MODEL_TYPES))
        if not span.error
        and span.span_id not in said
        and not any(outer.span_id in counted_ids for outer in timeline.ancestors(span))
        and span.span_id not in above_counted
    }

    def agree(one: Span, other: Span) -> bool:
        first, second = said.get(one.span_id), said.get(other.span_id)
        return first is None or second is None or _are_alike(first, second)

    wanted = counted_ids | uncounted_ids
    requests = [
        [said[span.span_id] for span in group if span.span_id in said]
        for group in timeline.by_call((span for span in timeline.spans if span.span_id in wanted), agree)
    ]
    return [_merged(records) if records else None for records in requests]


def _are_alike(one: ModelCall, other: ModelCall) -> bool:
    """Whether two counts can be of one request. Only some tracers count cached tokens as input tokens."""
    cached = max(call.cache_read_tokens + call.cache_write_tokens for call in (one, other))
    return one.output_tokens == other.output_tokens and abs(one.input_tokens - other.input_tokens) in (
        0,
        cached,
    )


def _merged(records: list[ModelCall]) -> ModelCall:
    return ModelCall(
        max(call.input_tokens for call in records),
        records[0].output_tokens,
        next((call.model for call in records if call.model), None),
        next((call.provider for call in records if call.provider), None),
        max(call.cache_read_tokens for call in records),
        max(call.cache_write_tokens for call in records),
    )


def _model_call(span: Span) -> ModelCall | None:
    if span.span_type == "EMBEDDING":
        return None
    given = span.attributes.get(USAGE)
    if not isinstance(given, dict):
        given = {}
    if span.attributes.get(INCOMPLETE) and not given.keys() >= {"input_tokens", "output_tokens"}:
        given = {}
    reply = _reply_with_usage(span)
    records = [call for call in (_counts(given), _counts_of_reply(reply.get("usage", {}))) if call]
    if not records:
        return None
    call = _merged([record for record in records if _are_alike(record, records[0])])
    if not call.input_tokens:
        return call  # a total alone cannot be priced, so the model is left out
    model = reply.get("model") or first_of(span.attributes, *_MODEL)
    provider = first_of(span.attributes, *_PROVIDER)
    call.provider = provider.lower() if isinstance(provider, str) else None
    call.model = model.removeprefix(f"{call.provider}/") if isinstance(model, str) else None
    return call


def _reply_with_usage(span: Span) -> dict[str, Any]:
    """The model's reply, if it has token counts. Some tracers record all or part of them nowhere else."""
    replies = dicts_in(whole(span, "outputs")) if span.span_type in MODEL_TYPES else ()
    return next((reply for reply in replies if isinstance(reply.get("usage"), dict)), {})


def _number(counts: dict[str, Any], *names: str) -> int:
    return next((found[n] for found in dicts_in(counts) for n in names if isinstance(found.get(n), int)), 0)


def _counts(counts: dict[str, Any]) -> ModelCall | None:
    call = ModelCall(
        _number(counts, "input_tokens", "prompt_tokens"),
        _number(counts, "output_tokens", "completion_tokens"),
        cache_read_tokens=_number(counts, "cache_read_input_tokens", "cache_read_tokens", "cached_tokens"),
        cache_write_tokens=_number(counts, "cache_creation_input_tokens", "cache_write_tokens"),
    )
    # Tokens that are only in the total are cached input with some providers, and reasoning with others.
    rest = max(0, _number(counts, "total_tokens") - call.input_tokens - call.output_tokens)
    if rest == call.cache_read_tokens + call.cache_write_tokens:
        call.input_tokens += rest
    else:
        call.output_tokens += rest
    return call if call.input_tokens or call.output_tokens else None


def _counts_of_reply(counts: dict[str, Any]) -> ModelCall | None:
    call = _counts(counts)
    # Anthropic's own reply leaves the cached tokens out of the input tokens.
    if call and "cache_read_input_tokens" in counts and "total_tokens" not in counts:
        call.input_tokens += call.cache_read_tokens + call.cache_write_tokens
    return call
