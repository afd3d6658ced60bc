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
        ancestor of the other. `spans` must be in the order in which they started.
        """
        groups: list[list[Span]] = []
        begun_by: dict[str, int] = {}  # the index of each group, by the id of its first span
        running: dict[tuple[str, str], list[int]] = {}  # the same, by that span's tracer, until it ends
        for span in spans:
            above, tracer = {ancestor.span_id for ancestor in self.ancestors(span)}, tracer_of(span)
            # A span can join only a group that an ancestor began, or another tracer's that is still running.
            candidates = {begun_by[span_id] for span_id in above if span_id in begun_by}
            for other_tracer, indexes in running.items():
                if other_tracer != tracer:
                    indexes[:] = [at for at in indexes if groups[at][0].end_ns > span.start_ns]
                    candidates.update(indexes)
            for at in sorted(candidates, reverse=True):
                if all(
                    overlap(other, span)
                    and (other.span_id in above or tracer_of(other) != tracer)
                    and agree(other, span)
                    for other in groups[at]
                ):
                    groups[at].append(span)
                    break
            else:
                begun_by[span.span_id] = len(groups)
                running.setdefault(tracer, []).append(len(groups))
                groups.append([span])
        return groups


def tracer_of(span: Span) -> tuple[str, str]:
    """Identifies a span's tracer. MLflow's autologs share one, so they are told apart by message format."""
    return str(span.attributes.get(TRACER)), str(span.attributes.get("mlflow.message.format"))


def overlap(one: Span, other: Span) -> bool:
    return one.start_ns < other.end_ns and other.start_ns < one.end_ns


def encloses(outer: Span, inner: Span) -> bool:
    return outer.start_ns <= inner.start_ns and inner.end_ns <= outer.end_ns
