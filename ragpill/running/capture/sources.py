"""Works out from an attempt's spans which documents it retrieved, and which it kept after reranking."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ragpill.common.plain import digest
from ragpill.errors import RagpillError
from ragpill.results.answers import Source, read_sources
from ragpill.results.records import Span
from ragpill.running.capture.timeline import Timeline, encloses, tracer_of
from ragpill.running.capture.vocabulary import HIDDEN, INCOMPLETE, RETRIEVING_TYPES, dicts_in, is_cut, whole

# OpenInference records some documents of LlamaIndex and Haystack only as their `repr`, which has their id.
_PRINTED = re.compile(r"<NodeWithScore\(node=\w+\(id_=(.*?)\), score=.*|Document\(id=(\w+), .*", re.DOTALL)
# These postprocessors of LlamaIndex never change a node's text. Others may change the text and keep the id.
_KEEPS_THE_TEXT = re.compile(r"Similarity|KeywordNode|Reorder|Recency|TimeWeighted|Rerank")


@dataclass(eq=False)
class _Retrieval:
    """What one span returned, or why that cannot be read."""

    span: Span
    sources: list[Source]
    error: RagpillError | None = None

    @property
    def texts(self) -> set[str]:
        return {source.text for source in self.sources}


def sources_in(timeline: Timeline) -> list[Source] | None:
    """Returns `None` if no retrieval was recorded, and raises if one was but cannot be read."""
    # Only the outermost retrievers count, since their results are what the app received.
    spans = [
        span
        for span in timeline.of_type(*RETRIEVING_TYPES)
        if all(outer.span_type not in RETRIEVING_TYPES for outer in timeline.ancestors(span))
    ]
    if not spans:
        return None
    by_id: dict[str, Source] = {}
    read = [_read(span, by_id) for span in spans if not span.error]
    kept: list[_Retrieval] = []
    for found in _without_duplicates(timeline, read):
        if found.span.span_type == "RERANKER":
            replaced = _replaced_by(found, kept, by_id)
            kept = [earlier for earlier in kept if earlier not in replaced]
        kept.append(found)
    sources: list[Source] = []
    for found in sorted(kept, key=lambda found: found.span.span_type != "RERANKER"):
        if found.error:
            raise found.error
        seen = {digest(source.text, source.metadata) for source in sources}
        sources += [s for s in found.sources if not seen or digest(s.text, s.metadata) not in seen]
    return sources


def _without_duplicates(timeline: Timeline, read: list[_Retrieval]) -> list[_Retrieval]:
    """Drops the duplicates that arise when two tracers record the same step, or a step inside it."""
    by_span = {found.span.span_id: found for found in read}

    def agree(one: Span, other: Span) -> bool:
        first, second = by_span[one.span_id], by_span[other.span_id]
        return one.name == other.name if first.error or second.error else first.texts == second.texts

    steps = [
        min((by_span[span.span_id] for span in group), key=lambda found: bool(found.error))
        for group in timeline.by_call((found.span for found in read), agree)
    ]
    return [
        inner
        for inner in steps
        if not any(
            tracer_of(outer.span) != tracer_of(inner.span)
            and encloses(outer.span, inner.span)
            and (outer.texts & inner.texts or not outer.texts)
            for outer in steps
        )
    ]


def _replaced_by(
    reranker: _Retrieval, earlier: list[_Retrieval], by_id: dict[str, Source]
) -> list[_Retrieval]:
    """The earlier results that the reranker chose from."""
    given = _given_to(reranker.span, by_id)
    retrieved = [found for found in earlier if found.span.span_type == "RETRIEVER"]
    reranked = [found for found in earlier if found.span.span_type == "RERANKER"]
    if not given:
        # The reranker's inputs were not recorded. Assume that it chose from what was retrieved since the
        # previous reranker or, if nothing was, from that reranker's results.
        recent = [
            found for found in retrieved if not reranked or found.span.start_ns > reranked[-1].span.start_ns
        ]
        return recent or [found for found in reranked[-1:] if reranker.texts <= found.texts]
    replaced = (
        [found for found in retrieved if found.texts and found.texts <= given]
        or [found for found in retrieved if found.texts & given]
        or ([] if any(given <= found.texts for found in reranked) else retrieved)
    )
    if not given <= {text for found in replaced for text in found.texts}:
        chosen = [found for found in reranked if found.texts <= given or given <= found.texts]
        exact = [found for found in chosen if found.texts == given]
        replaced += exact[-1:] or chosen
    return replaced


def _given_to(span: Span, by_id: dict[str, Source]) -> set[str]:
    """The texts of the documents that a reranker was given. Empty if they cannot be read."""
    inputs = whole(span, "inputs")
    for name in ("documents", "nodes", "docs") if isinstance(inputs, dict) else ():
        if isinstance(given := inputs.get(name), list):
            # A joiner is given a list for each retriever.
            flat = [one for item in given for one in (item if isinstance(item, list) else [item])]
            with suppress(RagpillError):
                return {_source(document, span, by_id).text for document in flat}
    return set()


def _read(span: Span, by_id: dict[str, Source]) -> _Retrieval:
    try:
        sources = [_source(document, span, by_id) for document in _documents(span)]
    except RagpillError as error:
        return _Retrieval(span, [], error)
    by_id.update((str(source.metadata["id"]), source) for source in sources if "id" in source.metadata)
    return _Retrieval(span, sources)


def _documents(span: Span) -> list[Any]:
    outputs = span.outputs
    if span.attributes.get(INCOMPLETE):
        raise RagpillError(
            f"OpenTelemetry dropped some documents of the span {span.name!r}. "
            "Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT."
        )
    if is_cut(span, "outputs"):
        raise RagpillError(
            f"OpenTelemetry cut the documents of the span {span.name!r} short. "
            "Raise OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT."
        )
    if outputs == HIDDEN or any(HIDDEN in part.values() for part in dicts_in(outputs, ("metadata",))):
        raise RagpillError(
            f"OpenInference hid the documents of the span {span.name!r}. "
            "Unset OPENINFERENCE_HIDE_OUTPUTS and OPENINFERENCE_HIDE_RETRIEVAL_DOCUMENTS."
        )
    if outputs is None:
        raise RagpillError(f"the {span.span_type} span {span.name!r} recorded no outputs")
    if isinstance(outputs, dict):
        lists = (outputs.get(name) for name in ("documents", "passages"))
        outputs = next((found for found in lists if isinstance(found, list)), outputs)
    return outputs if isinstance(outputs, list) else [outputs]


def _source(document: Any, span: Span, by_id: dict[str, Source]) -> Source:
    if isinstance(document, str) and (printed := _PRINTED.fullmatch(document)):
        known = by_id.get(printed[1] or printed[2])
        if known is None or (printed[1] and not _KEEPS_THE_TEXT.search(span.name)):
            raise RagpillError(f"the span {span.name!r} names its documents, but does not record their text")
        return known
    if isinstance(document, dict) and isinstance(node := document.get("node"), dict):  # LlamaIndex
        fields = {"text": node.get("text"), "metadata": node.get("metadata"), "id": node.get("id_")}
        document = {**fields, "score": document.get("score")}
    [source] = read_sources([document])
    # OpenInference leaves out the metadata of what Haystack's rankers return.
    known = by_id.get(str(source.metadata.get("id")))
    if known and known.text == source.text and span.span_type == "RERANKER":
        source.metadata = known.metadata | source.metadata
    return source
