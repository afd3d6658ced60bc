"""Follows a run file, and brings the MLflow run in line with it. Safe to repeat at any point."""

import json
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout
from mlflow.entities import Metric, Param, RunTag, TraceInfo
from mlflow.entities import Span as MlflowSpan

from ragpill.common.plain import digest
from ragpill.errors import TrackingError
from ragpill.results.reviews import Review, read_reviews
from ragpill.results.run_results import AttemptKey, results_of
from ragpill.results.runfile import MLFLOW_NOTE, SHEET_FOLDER
from ragpill.tracking.destination import without_credentials
from ragpill.tracking.index import RunIndex
from ragpill.tracking.ledger import UNCONFIRMED, Ledger, SentTrace
from ragpill.tracking.mlflow_store import Store, note_mlflow_run
from ragpill.tracking.run_data import params_of, tags_of
from ragpill.tracking.text import storable
from ragpill.tracking.traces import AttemptTrace, trace_id

T = TypeVar("T")
Report = Callable[..., None]

_TRACES_A_BATCH = 100
_SPANS_A_REQUEST = 1000
_REQUESTS_IN_FLIGHT = 4  # to a server. SQLite has one writer, and its pool stalls under many threads
_HURRIED_SECONDS = 1.5
_SLOWEST_UPLOAD = 200_000  # bytes a second
_STATUS = {"finished": "FINISHED", "stopped": "FAILED", "interrupted": "KILLED", "unfinished": "KILLED"}


@dataclass
class Signals:
    finish: threading.Event = field(default_factory=threading.Event)
    hurry: threading.Event = field(default_factory=threading.Event)
    # The metrics and the results table. They come with `finish`, from the caller, which has the whole run.
    totals: dict[str, Any] = field(default_factory=dict)


def publish(home: Path, run_file: Path, signals: Signals, report: Report) -> str:
    lock = FileLock(run_file.with_name("mlflow.lock"), timeout=1)
    while not lock.is_locked:
        try:
            lock.acquire()
        except Timeout:
            if signals.hurry.is_set():
                raise TrackingError("another process is uploading this run") from None
            report(traces=0)

    def attempt() -> str:
        with Store(home) as store:
            return Publisher(store, run_file, signals, report).follow()

    with lock:
        try:
            return attempt()
        except Exception:
            if signals.finish.is_set():
                raise
        signals.finish.wait()  # the store may be back by then
        return attempt()


class Publisher:
    def __init__(self, store: Store, run_file: Path, signals: Signals, report: Report) -> None:
        self._store, self._signals, self._report = store, signals, report
        self._client, self._tracing = store.client, store.tracing
        self._index = RunIndex(run_file)
        self._reviews: defaultdict[AttemptKey, list[Review]] = defaultdict(list)
        for review in read_reviews(run_file):
            self._reviews[review.case_id, review.attempt].append(review)
        self._handled = 0
        self._hurried_since: float | None = None

    def follow(self) -> str:
        changed = self._index.catch_up()
        self._open()
        while True:
            is_last_pass = self._signals.finish.is_set()
            is_whole = self._send_changed(list(dict.fromkeys(changed + self._index.catch_up())))
            if is_last_pass:
                return self._close(is_whole)
            changed = [] if is_whole else list(self._index.graded)
            self._signals.finish.wait(0.5)

    def _open(self) -> None:
        path, start, client = self._index.path, self._index.start, self._client
        self._experiment_id = self._store.experiment_id()
        found: list[Any] = []
        if (note := path.with_name(MLFLOW_NOTE)).exists():
            experiments = {self._experiment_id, json.loads(note.read_text())["experiment_id"]}
            found = self._store.find_runs(list(experiments), start.run_id)
        if found:
            self._id, self._experiment_id = found[0].info.run_id, found[0].info.experiment_id
            if not self._index.end:
                client.update_run(self._id, status="RUNNING")
        else:
            note_mlflow_run(path, self._experiment_id, None)  # from here on, look before making another
            created = client.create_run(
                self._experiment_id, int(start.time * 1000), tags_of(start), storable(start.name, 250)
            )
            self._id = created.info.run_id
        note_mlflow_run(path, self._experiment_id, self._id)
        self._ledger = Ledger(path.with_name(f"mlflow-{self._id}.traces"))
        if params := params_of(start):
            client.log_batch(self._id, params=[Param(*item) for item in params.items()], synchronous=True)

    def _is_wanted(self, key: AttemptKey) -> bool:
        traces = self._index.start.traces
        if traces == "none" or not self._index.is_planned(key):
            return False
        return traces == "all" or key in self._reviews or self._index.graded[key].has_failed

    def _is_out_of_time(self) -> bool:
        if self._signals.hurry.is_set():
            self._hurried_since = self._hurried_since or time.monotonic()
        return self._hurried_since is not None and time.monotonic() - self._hurried_since > _HURRIED_SECONDS

    def _send_changed(self, changed: list[AttemptKey]) -> bool:
        wanted = [key for key in changed if self._is_wanted(key)]
        self._handled += len(changed) - len(wanted)
        for keys in _chunks(wanted, _TRACES_A_BATCH):
            if self._is_out_of_time():
                return False
            self._send(keys)
            self._handled += len(keys)
            self._report(traces=self._handled)
        return True

    def _send(self, keys: Sequence[AttemptKey]) -> None:
        judge = self._index.start.judge_model
        entries: dict[str, SentTrace] = {}
        infos: list[TraceInfo] = []
        spans: list[MlflowSpan] = []
        for key in keys:
            case, of_app, reply, grading = self._index.read(key)
            trace, reviews = AttemptTrace(self._id, case, reply), self._reviews.get(key, [])
            entry = SentTrace(
                digest(reply.time, grading.verdicts, case.tags, case.attributes), digest(reviews)
            )
            if self._ledger.entries.get(trace.id) != entry:
                entries[trace.id] = entry
                infos.append(
                    trace.info(self._experiment_id, results_of(case, reply, grading), reviews, judge)
                )
                spans += trace.spans(of_app)
        known = self._ledger.entries
        self._delete([i for i, entry in entries.items() if i in known and known[i].content != entry.content])
        self._ledger.note((i, entry._replace(reviews=UNCONFIRMED)) for i, entry in entries.items())
        if self._store.is_remote:
            with ThreadPoolExecutor(_REQUESTS_IN_FLIGHT) as pool:
                for _ in pool.map(self._tracing.start_trace, infos):
                    self._report(traces=self._handled)
        else:
            for info in infos:
                self._tracing.start_trace(info)
        for some in _chunks(spans, _SPANS_A_REQUEST):
            self._tracing.log_spans(self._experiment_id, list(some))
        self._ledger.note(entries.items())

    def _delete(self, trace_ids: list[str]) -> None:
        for some in _chunks(trace_ids, _TRACES_A_BATCH):
            self._tracing.delete_traces(self._experiment_id, trace_ids=list(some))
            self._ledger.note((i, _DELETED) for i in some)

    def _close(self, is_whole: bool) -> str:
        index, client, totals = self._index, self._client, self._signals.totals
        status = index.end.status if index.end else "unfinished"
        ended = int((index.end.time if index.end else index.path.stat().st_mtime) * 1000)
        if not is_whole or status != "finished":
            client.update_run(self._id, status="KILLED")  # first, in case time runs out
        if not is_whole:
            raise TrackingError("the upload was cut short")
        self._report(traces=self._handled, expect_silence=3 * index.path.stat().st_size / _SLOWEST_UPLOAD)
        # After a resume, some attempts may no longer be in the sheet, or no longer fail.
        wanted = {trace_id(self._id, *key) for key in index.graded if self._is_wanted(key)}
        self._delete(
            [i for i, entry in self._ledger.entries.items() if i not in wanted and entry != _DELETED]
        )
        tags = tags_of(index.start) | {"ragpill.status": status}
        if table := totals.get("table"):
            client.log_artifact(self._id, table)
            tags["mlflow.loggedArtifacts"] = json.dumps([{"path": Path(table).name, "type": "table"}])
        metrics = [Metric(name, value, ended, 0) for name, value in totals.get("metrics", {}).items()]
        client.log_batch(self._id, metrics, tags=[RunTag(*item) for item in tags.items()], synchronous=True)
        if (sheets := index.path.with_name(SHEET_FOLDER)).exists():
            client.log_artifacts(self._id, str(sheets), SHEET_FOLDER)
        client.log_artifact(self._id, str(index.path))
        client.set_terminated(self._id, _STATUS[status], ended)
        if self._store.uri.startswith("http"):
            address = without_credentials(self._store.uri).rstrip("/")
            return f"MLflow: {address}/#/experiments/{self._experiment_id}/runs/{self._id}"
        return f"MLflow run {self._id}. `ragpill ui` shows it."


_DELETED = SentTrace("deleted", "-")


def _chunks(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[at : at + size] for at in range(0, len(items), size))
