"""Brings an MLflow run in line with a run file. Safe to repeat at any point."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag

from ragpill.common.files import Locked, locking
from ragpill.csv.formats.links import is_url
from ragpill.errors import TrackingError
from ragpill.results.records import Start
from ragpill.results.runfile import MLFLOW_NOTE, SHEET_FOLDER
from ragpill.tracking.destination import without_credentials
from ragpill.tracking.failures import describe_failure
from ragpill.tracking.index import RunIndex
from ragpill.tracking.mlflow_store import Store, note_mlflow_run
from ragpill.tracking.named_values import log_values
from ragpill.tracking.run_data import params_of, tags_of
from ragpill.tracking.signals import Report, Signals
from ragpill.tracking.text import storable
from ragpill.tracking.trace_follower import TraceFollower

_SLOWEST_UPLOAD = 200_000  # bytes a second
_STATUS = {"finished": "FINISHED", "stopped": "FAILED", "interrupted": "KILLED", "unfinished": "KILLED"}


def publish(home: Path, run_file: Path, signals: Signals, report: Report) -> str:
    lock = ExitStack()
    while True:
        try:
            lock.enter_context(locking(run_file.with_name("mlflow.lock"), wait=False))
            break
        except Locked:
            if signals.hurry.wait(0.5):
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


def _dataset_of(start: Start) -> DatasetInput:
    """Made by hand, since `mlflow.data` needs pandas. Runs of the same rows get the same dataset."""
    name = ", ".join(Path(sheet).name for sheet in start.sheets) or "testset"
    kind = "code" if not start.sheets else "http" if all(map(is_url, start.sheets)) else "local"
    source = json.dumps({"url" if kind == "http" else "uri": storable(", ".join(start.sheets), 5000)})
    dataset = Dataset(storable(name, 500), start.sheet_digest, kind, source)
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "evaluation")])


class Publisher:
    def __init__(self, store: Store, run_file: Path, signals: Signals, report: Report) -> None:
        self._store, self._client, self._signals, self._report = store, store.client, signals, report
        self._index = RunIndex(run_file)
        self._refused: dict[str, str] = {}  # each part that was not written, and why

    def follow(self) -> str:
        self._index.catch_up()
        self._open()
        follower = TraceFollower(
            self._store, self._index, self._experiment_id, self._id, self._signals, self._report
        )
        # Traces have a thread of their own, so that one that hangs cannot hold up the end of the run.
        with ThreadPoolExecutor(1) as pool:
            traces = pool.submit(follower.follow)
            self._signals.finish.wait()
            if not self._store.is_remote:
                wait([traces])  # a store on disk has one writer
            self._close()
        trouble = traces.result()
        if self._refused:
            parts = ", ".join([*self._refused, *(["some traces"] if trouble else [])])
            raise TrackingError(f"{parts} could not be written: {next(iter(self._refused.values()))}")
        if trouble:
            raise TrackingError(f"it has the run's metrics and artifacts, but {trouble}")
        if self._store.uri.startswith("http"):
            address = without_credentials(self._store.uri).rstrip("/")
            return f"MLflow: {address}/#/experiments/{self._experiment_id}/runs/{self._id}"
        return f"MLflow run {self._id}. `ragpill ui` shows it."

    def _open(self) -> None:
        path, start, client = self._index.path, self._index.start, self._client
        self._experiment_id = self._store.experiment_id()
        found: list[Any] = []
        if (note := path.with_name(MLFLOW_NOTE)).exists():
            experiments = {self._experiment_id, json.loads(note.read_text())["experiment_id"]}
            found = self._store.find_runs(list(experiments), start.run_id)
        if found:
            run = found[0]
            if not self._index.end:
                client.update_run(run.info.run_id, status="RUNNING")
        else:
            note_mlflow_run(path, self._experiment_id, None)  # A later upload now searches first.
            run = client.create_run(
                self._experiment_id, int(start.time * 1000), tags_of(start), storable(start.name, 250)
            )
        self._id, self._experiment_id, self._logged = run.info.run_id, run.info.experiment_id, run.data
        note_mlflow_run(path, self._experiment_id, self._id)
        self._has_params = False
        with suppress(Exception):  # they are tried again at the end, where a failure is reported
            self._log_params()

    def _log_params(self) -> None:
        def log(params: dict[str, str]) -> None:
            self._client.log_batch(
                self._id, params=[Param(*item) for item in params.items()], synchronous=True
            )

        log_values(params_of(self._index.start), self._logged.params, log, self._report)
        self._has_params = True

    def _close(self) -> None:
        index, client, totals = self._index, self._client, self._signals.totals
        index.catch_up()
        status = index.end.status if index.end else "unfinished"
        ended = int((index.end.time if index.end else index.path.stat().st_mtime) * 1000)
        if status != "finished" or self._signals.hurry.is_set():
            client.update_run(self._id, status="KILLED")  # first, in case time runs out
        self._report(expect_silence=3 * index.path.stat().st_size / _SLOWEST_UPLOAD)

        def log_metrics(values: dict[str, float]) -> None:
            metrics = [Metric(name, value, ended, 0) for name, value in values.items()]
            client.log_batch(self._id, metrics, synchronous=True)

        with self._part("the metrics"):
            log_values(totals.get("metrics", {}), self._logged.metrics, log_metrics, self._report)
        if not self._has_params:
            with self._part("the params"):
                self._log_params()
        tags = tags_of(index.start) | {"ragpill.status": status}
        if table := totals.get("table"):
            with self._part(Path(table).name):
                client.log_artifact(self._id, table)
                tags["mlflow.loggedArtifacts"] = json.dumps([{"path": Path(table).name, "type": "table"}])
        with self._part("the tags"):
            client.log_batch(self._id, tags=[RunTag(*item) for item in tags.items()], synchronous=True)
        if (sheets := index.path.with_name(SHEET_FOLDER)).exists():
            with self._part("the sheet"):
                client.log_artifacts(self._id, str(sheets), SHEET_FOLDER)
        if index.has_sheet:
            with self._part("the dataset"):
                client.log_inputs(self._id, [_dataset_of(index.start)])
        with self._part(index.path.name):
            client.log_artifact(self._id, str(index.path))
        has_metrics = totals or self._logged.metrics  # a caller that was killed has sent none
        client.set_terminated(self._id, _STATUS[status] if has_metrics else "KILLED", ended)

    @contextmanager
    def _part(self, name: str) -> Iterator[None]:
        """A part that the store refuses costs none of the others. A store that is down ends the upload."""
        try:
            yield
        except Exception as error:
            if not self._store.can_read(self._id):
                raise
            self._refused[name] = describe_failure(error)
