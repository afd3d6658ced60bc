"""Writes traces in the fullest form that the store takes.

Like MLflow's own exporter, it sends spans with `log_spans`, and else as an artifact of the trace.
What the store refuses even so is sent shortened, and only then given up.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from mlflow.entities import Span as MlflowSpan
from mlflow.entities import TraceData, TraceInfo
from mlflow.tracing.constant import SpansLocation, TraceTagKey

from ragpill.results.records import Span
from ragpill.tracking.failures import describe_failure
from ragpill.tracking.ids import assessment_id
from ragpill.tracking.mlflow_store import Store
from ragpill.tracking.text import storable_data
from ragpill.tracking.traces import TAG_PREFIX, AttemptTrace

_SPANS_A_REQUEST = 1000
_REQUESTS_IN_FLIGHT = 4  # to a server. SQLite has one writer, and its pool stalls under many threads
_SHORT_TEXT = 250
# After so many failures in a row, the fault is taken to be the store's and not the traces'.
_MOST_FAILURES_IN_A_ROW = 8


@dataclass
class Delivery:
    """One trace on its way, and how it fared."""

    trace: AttemptTrace
    info: TraceInfo
    of_app: Sequence[Span]
    stored: TraceInfo | None = None
    why_shortened: str | None = None
    why_lost: str | None = None

    @property
    def new_id(self) -> str | None:
        """An old server, such as 3.1, gives a trace an id of its own, and keeps no assessments."""
        return self.stored.trace_id if self.stored and self.stored.trace_id != self.trace.id else None

    def spans(self, longest: int | None = None, *, only_root: bool = False) -> list[MlflowSpan]:
        verdicts = self.info.assessments if self.new_id else []
        spans = self.trace.spans(self.of_app, self.new_id or self.trace.id, verdicts, longest)
        return spans[:1] if only_root else spans


class TraceWriter:
    def __init__(
        self, store: Store, experiment_id: str, run_id: str, on_progress: Callable[[], None]
    ) -> None:
        self._store, self._tracing, self._on_progress = store, store.tracing, on_progress
        self._experiment_id, self._run_id = experiment_id, run_id
        # Databricks reads the experiment id in `log_spans` as the name of a table.
        self._can_log_spans = not store.uri.startswith("databricks")
        self._refusals_of_spans = 0

    def write(self, deliveries: Sequence[Delivery]) -> None:
        """Notes in each how it fared. Raises only if the store is down, or takes no traces at all."""
        # Repeats of a question tend to be refused together, which would look like a broken store.
        # Sorting by id spreads them out.
        deliveries = sorted(deliveries, key=lambda delivery: delivery.trace.id)
        self._for_each(self._start, deliveries)
        started = [delivery for delivery in deliveries if delivery.stored]
        refused = [delivery for group in _requests(started) for delivery in self._log_spans(group)]
        self._for_each(self._write_refused_spans, refused)

    def _for_each(self, step: Callable[[Delivery], None], deliveries: Sequence[Delivery]) -> None:
        losses, has_taken_one = 0, False

        def take(delivery: Delivery) -> None:
            nonlocal losses, has_taken_one
            try:
                step(delivery)
                has_taken_one = True
            except Exception as error:
                delivery.why_lost = describe_failure(error)
                losses += 1
                is_hopeless = losses >= _MOST_FAILURES_IN_A_ROW and not has_taken_one
                if is_hopeless or not self._store.can_read(self._run_id):
                    raise

        if self._store.is_remote:
            with ThreadPoolExecutor(_REQUESTS_IN_FLIGHT) as pool:
                for _ in pool.map(take, deliveries):
                    self._on_progress()
        else:
            for delivery in deliveries:
                take(delivery)

    def _start(self, delivery: Delivery) -> None:
        info = delivery.info
        try:
            delivery.stored = self._tracing.start_trace(info)
        except Exception:
            if not self._store.can_read(self._run_id):
                raise
            # A file store and older servers refuse a trace that they have already.
            with suppress(Exception):
                self._tracing.delete_traces(self._experiment_id, trace_ids=[info.trace_id])
            apart = replace(info, assessments=[])  # they then follow one by one
            delivery.stored = _first_taken(
                delivery,
                lambda: self._tracing.start_trace(apart),
                lambda: self._tracing.start_trace(_shortened(apart)),
            )
        if not delivery.new_id and _missing_assessments(info, delivery.stored):
            for assessment in _missing_assessments(info, self._tracing.get_trace_info(info.trace_id)):
                self._tracing.store.create_assessment(assessment)
        if not delivery.new_id:
            self._remove_outdated(info, delivery.stored)

    def _remove_outdated(self, info: TraceInfo, stored: TraceInfo) -> None:
        """Deletes our outdated assessments and tags from a trace that was sent again. People's own stay."""
        wanted = {assessment.assessment_id for assessment in info.assessments}
        for found in stored.assessments:
            ours = assessment_id(info.trace_id, found.name, found.source.source_type)
            if found.assessment_id == ours and ours not in wanted:
                self._tracing.store.delete_assessment(info.trace_id, ours)
        for name in stored.tags.keys() - info.tags.keys():
            if name.startswith(TAG_PREFIX):
                self._tracing.store.delete_trace_tag(info.trace_id, name)

    def _log_spans(self, deliveries: Sequence[Delivery]) -> list[Delivery]:
        """Returns those that were refused. A trace's spans go together, so none is ever stored in part."""
        if not self._can_log_spans or self._refusals_of_spans >= _MOST_FAILURES_IN_A_ROW:
            return list(deliveries)
        try:
            self._tracing.log_spans(self._experiment_id, [span for d in deliveries for span in d.spans()])
        except NotImplementedError:
            self._can_log_spans = False
            return list(deliveries)
        except Exception:
            if not self._store.can_read(self._run_id):
                raise
        else:
            self._refusals_of_spans = 0
            return []
        self._on_progress()
        if not (half := len(deliveries) // 2):
            self._refusals_of_spans += 1
            return list(deliveries)
        return self._log_spans(deliveries[:half]) + self._log_spans(deliveries[half:])

    def _write_refused_spans(self, delivery: Delivery) -> None:
        _first_taken(
            delivery,
            lambda: self._write_spans(delivery, delivery.spans()),
            lambda: self._write_spans(delivery, delivery.spans(_SHORT_TEXT)),
            lambda: self._write_spans(delivery, delivery.spans(_SHORT_TEXT, only_root=True)),
        )

    def _write_spans(self, delivery: Delivery, spans: list[MlflowSpan]) -> None:
        assert delivery.stored
        # Once a trace has spans in the database, MLflow no longer looks at its artifact.
        if delivery.stored.tags.get(TraceTagKey.SPANS_LOCATION) == SpansLocation.TRACKING_STORE.value:
            self._tracing.log_spans(self._experiment_id, spans)
            return
        try:
            self._tracing._upload_trace_data(delivery.stored, TraceData(spans))
        except Exception:
            if not self._can_log_spans:
                raise
            self._tracing.log_spans(self._experiment_id, spans)


def _first_taken(delivery: Delivery, whole: Callable[[], Any], *shorter: Callable[[], Any]) -> Any:
    """Tries the ways of sending in turn, and notes why if the first was refused."""
    try:
        return whole()
    except Exception as error:
        if not shorter:
            raise
        delivery.why_shortened = delivery.why_shortened or describe_failure(error)
    return _first_taken(delivery, *shorter)


def _shortened(info: TraceInfo) -> TraceInfo:
    return replace(
        info,
        request_preview=storable_data(info.request_preview, _SHORT_TEXT),
        response_preview=storable_data(info.response_preview, _SHORT_TEXT),
        trace_metadata=storable_data(info.trace_metadata, _SHORT_TEXT),
        tags=storable_data(info.tags, _SHORT_TEXT),
    )


def _missing_assessments(info: TraceInfo, stored: TraceInfo | None) -> list[Any]:
    present = {(found.name, found.source.source_type) for found in stored.assessments} if stored else set()
    return [wanted for wanted in info.assessments if (wanted.name, wanted.source.source_type) not in present]


def _requests(deliveries: Sequence[Delivery]) -> Iterator[list[Delivery]]:
    group: list[Delivery] = []
    spans = 0
    for delivery in deliveries:
        group.append(delivery)
        spans += len(delivery.of_app) + 1
        if spans >= _SPANS_A_REQUEST:
            yield group
            group, spans = [], 0
    if group:
        yield group
