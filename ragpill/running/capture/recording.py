"""What one attempt's app call leaves behind, and which attempt the running code belongs to."""

import threading
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from secrets import token_hex
from typing import Any, ClassVar, Literal, Self

from opentelemetry.sdk.trace import ReadableSpan
from pydantic_evals import _task_run  # set_eval_attribute has no public reader outside Dataset.evaluate
from pydantic_evals.otel import SpanTree

from ragpill.results.records import Span
from ragpill.running.capture.carriers import Carrier, carriers, running_task
from ragpill.running.capture.spans import is_mlflow_span, to_records
from ragpill.running.capture.vocabulary import MODEL_TYPES, RETRIEVING_TYPES, UNATTRIBUTED

_EVIDENCE_TYPES = {*MODEL_TYPES, *RETRIEVING_TYPES, "TOOL"}


@dataclass(eq=False)
class Capture:
    """What the attempts of one run have in common."""

    one_at_a_time: bool
    has_abandoned_work: bool = False  # an attempt timed out, and its work may turn up in a later one
    has_lost_spans: bool = False


@dataclass(slots=True)
class Sighting:
    """A span that started while an attempt was open, and where the code that made it came from."""

    span: ReadableSpan
    origin: Literal["this attempt", "an ended attempt", "no attempt"]
    carriers: tuple[Carrier, ...]


current_capture: ContextVar[Capture | None] = ContextVar("ragpill_capture", default=None)


class Recording:
    open: ClassVar[set["Recording"]] = set()
    _opening = threading.Lock()  # Runs in different threads share the set.

    def __init__(self) -> None:
        self.sightings: list[Sighting] = []
        self._capture = current_capture.get() or Capture(one_at_a_time=False)
        self._had_company = False
        self._task_run = _task_run.TaskRun()

    def __enter__(self) -> Self:
        with Recording._opening:
            # If several are open, they have already been marked.
            if len(Recording.open) == 1:
                for other in Recording.open.copy():
                    other._had_company = True
            self._had_company = bool(Recording.open)
            Recording.open.add(self)
        self.opener = running_task()
        self._outer, self._outer_carriers = current.get(), carriers.get()
        current.set(self)
        carriers.set(())
        _task_run.CURRENT_TASK_RUN.set(self._task_run)
        return self

    def __exit__(self, *_: object) -> None:
        Recording.open.discard(self)
        current.set(self._outer)
        carriers.set(self._outer_carriers)
        _task_run.CURRENT_TASK_RUN.set(None)

    def abandon(self) -> None:
        """Say that the call timed out. A shared worker may yet do its work during a later attempt."""
        self._capture.has_abandoned_work = True

    @property
    def attributes(self) -> dict[str, Any]:
        return self._task_run.attributes

    @property
    def metrics(self) -> dict[str, int | float]:
        return self._task_run.metrics

    def spans(self) -> list[Span]:
        """The attempt's spans, and one more if some evidence may or may not be this attempt's."""
        own, doubted = self._sorted_out
        spans = to_records(own)
        if doubted:
            first, kinds = doubted[0], sorted({span.span_type for span in doubted})
            note = Span(token_hex(8), "spans of a shared worker", first.start_ns, first.start_ns)
            note.attributes = {UNATTRIBUTED: kinds}
            spans.append(note)
        return spans

    @cached_property
    def _sorted_out(self) -> tuple[list[ReadableSpan], list[Span]]:
        """The spans that are surely this attempt's, and the evidence that may be another's."""
        judged = [(sighting.span, self._owns(sighting)) for sighting in self.sightings[:]]
        doubted = to_records([span for span, is_own in judged if is_own is None])
        self._capture.has_lost_spans |= bool(doubted)
        own = [span for span, is_own in judged if is_own]
        return own, [span for span in doubted if span.span_type in _EVIDENCE_TYPES]

    def _owns(self, sighting: Sighting) -> bool | None:
        """Whether the span belongs to this attempt, or `None` if that cannot be told."""
        is_alone = not self._had_company and not self._capture.has_abandoned_work
        if sighting.origin == "this attempt" and is_alone:
            return True
        workers = [carrier for carrier in sighting.carriers if carrier.outlives_attempt()]
        if sighting.origin == "this attempt":
            return None if workers else True
        if sighting.origin == "an ended attempt" and not workers:
            return False  # work that its own attempt left behind
        could_be_for_this = all(worker.has_served for worker in workers)
        return True if is_alone and self._capture.one_at_a_time and could_be_for_this else None

    def span_tree(self) -> SpanTree | None:
        """The spans for pydantic-evals' span checks. Also adds their token counts to `metrics`."""
        own, doubted = self._sorted_out
        spans = [span for span in own if span.end_time and not is_mlflow_span(span)]
        if not spans or doubted:
            return None
        tree = SpanTree()
        tree.add_readable_spans(spans)
        _task_run.extract_span_tree_metrics(self._task_run, tree)
        return tree


# Never opened: it marks code that is part of a run but not of the app, such as the judge.
NOT_THE_APP = Recording()

current: ContextVar[Recording | None] = ContextVar("ragpill_recording", default=None)
