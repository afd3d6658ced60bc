"""Follows a run file, and brings the MLflow run in line with it. Safe to repeat at any point."""

import json
import shutil
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from filelock import FileLock, Timeout
from mlflow.entities import Metric, Param, RunTag, TraceInfo
from mlflow.entities import Span as MlflowSpan

from ragpill.errors import TrackingError
from ragpill.plain import digest
from ragpill.results.frames import CHECK_COLUMNS, check_rows
from ragpill.results.records import Grading, Record, Reply, Span, Spans, Start, Table
from ragpill.results.reviews import Review, read_reviews
from ragpill.results.run import AttemptKey, Run
from ragpill.results.runfile import MLFLOW_NOTE, SHEET_FOLDER, RunReader
from ragpill.results.summary import attempt_outcome
from ragpill.tracking.destination import without_credentials
from ragpill.tracking.ledger import UNCONFIRMED, Entry, Ledger
from ragpill.tracking.run_data import RUN_ID_TAG, metrics_of, params_of, tags_of
from ragpill.tracking.store import Store, note_mlflow_run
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
        self._reader = RunReader(run_file, spans=True)
        start = next(iter(self._reader), None)
        assert isinstance(start, Start)
        self._run = Run(run_file, start)
        self._spans_at: dict[AttemptKey, int] = {}
        self._unclaimed_spans: dict[AttemptKey, int] = {}
        self._changed: dict[AttemptKey, None] = {}
        self._reviews: defaultdict[AttemptKey, list[Review]] = defaultdict(list)
        for review in read_reviews(run_file):
            self._reviews[review.case_id, review.attempt].append(review)
        self._handled = 0
        self._hurried_since: float | None = None

    def follow(self) -> str:
        self._run.add(self._new_records())
        self._open()
        while True:
            is_last_pass = self._signals.finish.is_set()
            self._run.add(self._new_records())
            is_whole = self._send_changed()
            if is_last_pass:
                return self._close(is_whole)
            self._signals.finish.wait(0.5)

    def _new_records(self) -> Iterator[Record]:
        """Spans are big, so only their place in the file is kept. The sheet's cells are not needed."""
        at = self._reader.offset
        for record in self._reader:
            if isinstance(record, Spans):
                self._unclaimed_spans[record.case_id, record.attempt] = at
            elif isinstance(record, Reply):
                key = record.case_id, record.attempt
                self._spans_at[key] = self._unclaimed_spans.pop(key, 0)
            elif isinstance(record, Grading):
                self._changed[record.case_id, record.attempt] = None
            elif isinstance(record, Table):
                record.rows.clear()
            elif isinstance(record, Start):
                self._unclaimed_spans.clear()
            at = self._reader.offset
            yield record

    def _open(self) -> None:
        run, client = self._run, self._client
        self._experiment_id = self._store.experiment_id()
        found: list[Any] = []
        if (note := run.path.with_name(MLFLOW_NOTE)).exists():
            experiments = {self._experiment_id, json.loads(note.read_text())["experiment_id"]}
            found = client.search_runs(
                list(experiments), f"tags.`{RUN_ID_TAG}` = '{run.run_id}'", max_results=1
            )
        if found:
            self._id, self._experiment_id = found[0].info.run_id, found[0].info.experiment_id
            if not run.end:
                client.update_run(self._id, status="RUNNING")
        else:
            note_mlflow_run(run.path, self._experiment_id, None)  # from here on, look before making another
            self._id = client.create_run(
                self._experiment_id, int(run.started * 1000), tags_of(run), run.name[:250]
            ).info.run_id
        note_mlflow_run(run.path, self._experiment_id, self._id)
        self._ledger = Ledger(run.path.with_name(f"mlflow-{self._id}.traces"))
        if params := params_of(run):
            client.log_batch(self._id, params=[Param(*item) for item in params.items()], synchronous=True)

    def _is_wanted(self, key: AttemptKey) -> bool:
        case, grading, traces = (
            self._run.planned.get(key[0]),
            self._run.gradings.get(key),
            self._run.start.traces,
        )
        if case is None or grading is None or key[1] >= case.repeat or traces == "none":
            return False
        return traces == "all" or key in self._reviews or attempt_outcome(grading.verdicts) == "failed"

    def _is_out_of_time(self) -> bool:
        if self._signals.hurry.is_set():
            self._hurried_since = self._hurried_since or time.monotonic()
        return self._hurried_since is not None and time.monotonic() - self._hurried_since > _HURRIED_SECONDS

    def _send_changed(self) -> bool:
        wanted = [key for key in self._changed if self._is_wanted(key)]
        self._handled += len(self._changed) - len(wanted)
        self._changed.clear()
        for keys in _chunks(wanted, _TRACES_A_BATCH):
            if self._is_out_of_time():
                return False
            self._send(keys)
            self._handled += len(keys)
            self._report(traces=self._handled)
        return True

    def _send(self, keys: Sequence[AttemptKey]) -> None:
        run = self._run
        entries: dict[str, Entry] = {}
        infos: list[TraceInfo] = []
        spans: list[MlflowSpan] = []
        for key in keys:
            case, reply, grading = run.planned[key[0]], run.replies[key], run.gradings[key]
            trace, reviews = AttemptTrace(self._id, case, reply), self._reviews.get(key, [])
            entry = Entry(digest(reply.time, grading.verdicts), digest(reviews))
            if self._ledger.entries.get(trace.id) != entry:
                entries[trace.id] = entry
                infos.append(
                    trace.info(
                        self._experiment_id, run.results_of(case, grading), reviews, run.start.judge_model
                    )
                )
                spans += trace.spans(self._spans_of(key))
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

    def _spans_of(self, key: AttemptKey) -> list[Span]:
        if not self._spans_at.get(key):
            return []
        record = next(iter(RunReader(self._run.path, spans=True, offset=self._spans_at[key])))
        assert isinstance(record, Spans)
        return record.spans

    def _delete(self, trace_ids: list[str]) -> None:
        for some in _chunks(trace_ids, _TRACES_A_BATCH):
            self._tracing.delete_traces(self._experiment_id, trace_ids=list(some))
            self._ledger.note((i, _DELETED) for i in some)

    def _close(self, is_whole: bool) -> str:
        run, client = self._run, self._client
        ended = int((run.end.time if run.end else run.path.stat().st_mtime) * 1000)
        if not is_whole or run.status != "finished":
            client.update_run(self._id, status="KILLED")  # first, in case time runs out
        if not is_whole:
            raise TrackingError("the upload was cut short")
        size = run.path.stat().st_size
        self._report(traces=self._handled, expect_silence=3 * size / _SLOWEST_UPLOAD)
        # After a resume, some attempts may no longer be in the sheet, or no longer fail.
        wanted = {trace_id(self._id, *key) for key in run.gradings if self._is_wanted(key)}
        self._delete(
            [i for i, entry in self._ledger.entries.items() if i not in wanted and entry != _DELETED]
        )
        metrics = [Metric(name, value, ended, 0) for name, value in metrics_of(run).items()]
        tags = tags_of(run) | {
            "mlflow.loggedArtifacts": json.dumps([{"path": "results.json", "type": "table"}])
        }
        client.log_batch(self._id, metrics, tags=[RunTag(*item) for item in tags.items()], synchronous=True)
        with tempfile.TemporaryDirectory() as folder:
            with (Path(folder) / "results.json").open("wb") as table:
                table.write(b'{"columns":%s,"data":[' % msgspec.json.encode(CHECK_COLUMNS))
                table.writelines(
                    (b"," if n else b"") + msgspec.json.encode(row) for n, row in enumerate(check_rows(run))
                )
                table.write(b"]}")
            if (sheets := run.path.with_name(SHEET_FOLDER)).exists():
                shutil.copytree(sheets, Path(folder) / SHEET_FOLDER)
            client.log_artifacts(self._id, folder)
        client.log_artifact(self._id, str(run.path))
        client.set_terminated(self._id, _STATUS[run.status], ended)
        if self._store.uri.startswith("http"):
            address = without_credentials(self._store.uri).rstrip("/")
            return f"MLflow: {address}/#/experiments/{self._experiment_id}/runs/{self._id}"
        return f"MLflow run {self._id}. `ragpill ui` shows it."


_DELETED = Entry("deleted", "-")


def _chunks(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[at : at + size] for at in range(0, len(items), size))
