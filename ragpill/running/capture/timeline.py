"""How an attempt's spans relate to one another: by parent, and by time where two tracers saw one call."""

from collections.abc import Callable, Iterable, Iterator

from ragpill.results.records import Span
from ragpill.running.capture.vocabulary import TRACER


class Timeline:
    """The spans of one attempt. `spans` must be in the order in which they started."""

    def __init__(self, spans: list[Span]) -> None:
        self.spans = spans
        self._by_id = {span.span_id: span for span in spans}

    def of_type(self, *types: str) -> list[Span]:
        return [span for span in self.spans if span.span_type in types]

    def ancestors(self, span: Span) -> Iterator[Span]:
        while span.parent_id:
            span = self._by_id[span.parent_id]
            yield span

    def innermost(self, spans: list[Span]) -> list[Span]:
        """The spans in `spans` that are not an ancestor of any of the others."""
        outer = {ancestor.span_id for span in spans for ancestor in self.ancestors(span)}
        return [span for span in spans if span.span_id not in outer]

    def by_call(self, spans: Iterable[Span], agree: Callable[[Span, Span], bool]) -> list[list[Span]]:
        """Groups the spans that record one and the same call.

        Two tracers do not know of each other's spans, so their spans are matched if they overlap in time and
        `agree` says that their contents match. Spans of a single tracer are separate calls, unless one is an
        ancestor of the other.
        """
        groups: list[list[Span]] = []
        for span in spans:
            above = {ancestor.span_id for ancestor in self.ancestors(span)}
            for group in reversed(groups):
                if all(
                    overlap(other, span)
                    and (other.span_id in above or tracer_of(other) != tracer_of(span))
                    and agree(other, span)
                    for other in group
                ):
                    group.append(span)
                    break
            else:
                groups.append([span])
        return groups


def tracer_of(span: Span) -> tuple[object, object]:
    """Identifies a span's tracer. MLflow's autologs share one, so they are told apart by message format."""
    return span.attributes.get(TRACER), span.attributes.get("mlflow.message.format")


def overlap(one: Span, other: Span) -> bool:
    return one.start_ns < other.end_ns and other.start_ns < one.end_ns


def encloses(outer: Span, inner: Span) -> bool:
    return outer.start_ns <= inner.start_ns and inner.end_ns <= outer.end_ns
