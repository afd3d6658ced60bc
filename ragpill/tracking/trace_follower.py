"""Keeps an MLflow run's traces in line with the run file, as that grows."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeVar

from ragpill.common.plain import digest
from ragpill.results.reviews import Review, answer_digest, read_reviews
from ragpill.results.run_results import AttemptKey, results_of
from ragpill.tracking.assessments import Assessor
from ragpill.tracking.failures import describe_failure
from ragpill.tracking.ids import trace_id
from ragpill.tracking.index import RunIndex
from ragpill.tracking.ledger import DELETED, UNCONFIRMED, Ledger, SentTrace
from ragpill.tracking.mlflow_store import Store
from ragpill.tracking.signals import Report, Signals
from ragpill.tracking.trace_writer import Delivery, TraceWriter
from ragpill.tracking.traces import AttemptTrace, case_tag

T = TypeVar("T")

_TRACES_A_BATCH = 100
_HURRIED_SECONDS = 1.5


class TraceFollower:
    def __init__(
        self, store: Store, index: RunIndex, experiment_id: str, run_id: str, signals: Signals, report: Report
    ) -> None:
        self._store, self._index, self._signals, self._report = store, index, signals, report
        self._experiment_id, self._run_id = experiment_id, run_id
        self._writer = TraceWriter(store, experiment_id, run_id, self._report_progress)
        self._ledger = Ledger(index.path.with_name(f"mlflow-{run_id}.traces"))
        self._reviews: defaultdict[AttemptKey, list[Review]] = defaultdict(list)
        for review in read_reviews(index.path):
            self._reviews[review.case_id, review.attempt].append(review)
        self._handled: set[AttemptKey] = set()
        self._shortened: dict[AttemptKey, str] = {}
        self._refused: set[AttemptKey] = set()
        self._why_lost = ""
        self._hurried_since: float | None = None

    def follow(self) -> str | None:
        """Sends traces until the run has ended. Returns what went wrong, or `None` if nothing did."""
        try:
            while not self._signals.finish.is_set():
                self._index.catch_up()
                self._send_all(self._index.take_changed())
                self._signals.finish.wait(0.5)
        except Exception:
            self._signals.finish.wait()  # wait for the run's end, by when the store may be back
        self._index.catch_up()
        self._handled -= set(self._index.take_changed())
        wanted = [key for key in self._index.graded if self._is_wanted(key)]
        failure = None
        try:
            left = [key for key in self._index.graded if key not in self._handled]
            refused_before = [key for key in left if key in self._refused]
            self._send_all([key for key in left if key not in self._refused])
            self._send_all(refused_before)  # these go last, since another refusal may end the upload
            if self._is_out_of_time():
                self._why_lost = "the upload was cut short"
            else:
                self._delete_unwanted(wanted)
        except Exception as error:
            failure = self._why_lost = describe_failure(error)
        self._tell_of_reductions(wanted)
        if lost := sum(key not in self._handled for key in wanted):
            return f"{lost} of {len(wanted)} traces could not be written: {self._why_lost}"
        return failure and f"outdated traces could not be deleted: {failure}"

    def _tell_of_reductions(self, wanted: list[AttemptKey]) -> None:
        if reasons := [self._shortened[key] for key in wanted if key in self._shortened]:
            self._report(
                notice=f"MLflow took {len(reasons)} of {len(wanted)} traces only in a shortened form. "
                f"The run file has them whole, and `ragpill publish` tries again. It said: {reasons[0]}"
            )
        if self._has_new_ids():
            self._report(
                notice="this MLflow server is too old to store assessments. "
                "Each trace has its verdicts in the attribute `verdicts` of its first span"
            )

    def _report_progress(self) -> None:
        self._report(traces=len(self._handled))

    def _has_new_ids(self) -> bool:
        return any(entry.new_id for entry in self._ledger.entries.values())

    def _is_wanted(self, key: AttemptKey) -> bool:
        traces = self._index.start.traces
        if traces == "none" or not self._index.is_planned(key):
            return False
        return traces == "all" or key in self._reviews or self._index.graded[key].has_failed

    def _is_out_of_time(self) -> bool:
        if self._signals.hurry.is_set():
            self._hurried_since = self._hurried_since or time.monotonic()
        return self._hurried_since is not None and time.monotonic() - self._hurried_since > _HURRIED_SECONDS

    def _send_all(self, keys: list[AttemptKey]) -> None:
        wanted = [key for key in keys if self._is_wanted(key)]
        self._handled.update(keys)
        self._handled.difference_update(wanted)
        for batch in _chunks(wanted, _TRACES_A_BATCH):
            if self._is_out_of_time():
                return
            self._send(batch)
            self._report_progress()

    def _send(self, keys: Sequence[AttemptKey]) -> None:
        known = self._ledger.entries
        due: dict[AttemptKey, tuple[Delivery, SentTrace]] = {}
        outdated: list[str] = []
        for key in keys:
            case, of_app, reply, grading = self._index.read(key)
            trace = AttemptTrace(self._run_id, case, reply)
            # A resume may have replaced the answer that was reviewed.
            reviews = [
                r for r in self._reviews.get(key, ()) if r.answer_digest == answer_digest(reply.output)
            ]
            entry = SentTrace(
                digest(reply.time, grading.verdicts, case.tags, case.attributes),
                digest(reviews, case.reference, [(check.row, check.tags) for check in case.checks]),
            )
            earlier = known.get(trace.id, DELETED)
            if (earlier.content, earlier.notes) == (entry.content, entry.notes):
                self._handled.add(key)
                continue
            if earlier != DELETED and (earlier.content != entry.content or earlier.new_id):
                outdated.append(trace.id)
            results = results_of(case, reply, grading)
            assessor = Assessor(self._run_id, trace.id, self._index.start.judge_model, self._index.place)
            info = trace.info(self._experiment_id, results, assessor.assess(case, reply, results, reviews))
            due[key] = Delivery(trace, info, of_app), entry
        self._delete(outdated)
        self._ledger.note((d.trace.id, entry._replace(notes=UNCONFIRMED)) for d, entry in due.values())
        try:
            self._writer.write([delivery for delivery, _ in due.values()])
        finally:
            self._refused.update(key for key, (delivery, _) in due.items() if delivery.why_lost)
        self._ledger.note((d.trace.id, _as_it_fared(d, entry)) for d, entry in due.values())
        for key, (delivery, _) in due.items():
            self._shortened.pop(key, None)
            if delivery.why_lost:
                self._why_lost = delivery.why_lost
                continue
            self._handled.add(key)
            if delivery.why_shortened:
                self._shortened[key] = delivery.why_shortened

    def _delete(self, trace_ids: list[str]) -> None:
        for some in _chunks(trace_ids, _TRACES_A_BATCH):
            self._delete_stored([self._ledger.entries[i].new_id or i for i in some])
            self._ledger.note((i, DELETED) for i in some)

    def _delete_stored(self, stored_ids: Sequence[str]) -> None:
        for some in _chunks(stored_ids, _TRACES_A_BATCH):
            self._store.tracing.delete_traces(self._experiment_id, trace_ids=list(some))

    def _delete_unwanted(self, wanted: list[AttemptKey]) -> None:
        """Deletes the traces of attempts that, after a resume, have left the sheet or no longer fail."""
        ids = {trace_id(self._run_id, *key) for key in wanted}
        if self._has_new_ids():
            self._delete_copies(wanted)
        self._delete([i for i, entry in self._ledger.entries.items() if i not in ids and entry != DELETED])

    def _delete_copies(self, wanted: list[AttemptKey]) -> None:
        """Deletes older copies of traces. A server that gives out its own ids stores one on every send."""
        stored: defaultdict[str | None, set[str]] = defaultdict(set)
        for info in self._store.traces_of(self._experiment_id, self._run_id):
            stored[info.tags.get("case_id")].add(info.trace_id)
            self._report_progress()
        latest: defaultdict[str, set[str]] = defaultdict(set)
        for case_id, attempt in wanted:
            sent = self._ledger.entries.get(trace_id(self._run_id, case_id, attempt), DELETED)
            latest[case_tag(case_id)].add(sent.new_id)
        copies: list[str] = []
        for case, ours in latest.items():
            # If our latest traces are missing, someone else's upload has replaced them, and theirs must stay.
            if ours <= stored[case]:
                copies += stored[case] - ours
        self._delete_stored(copies)


def _as_it_fared(delivery: Delivery, entry: SentTrace) -> SentTrace:
    """The ledger's entry for a trace that was sent.

    A trace that did not arrive whole stays unconfirmed, so that the next upload tries it again.
    """
    is_whole = not (delivery.why_lost or delivery.why_shortened)
    return SentTrace(entry.content, entry.notes if is_whole else UNCONFIRMED, delivery.new_id or "")


def _chunks(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[at : at + size] for at in range(0, len(items), size))
