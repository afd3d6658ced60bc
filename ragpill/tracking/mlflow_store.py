"""Opens the MLflow store, and finds ragpill's runs in it."""

import json
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

from mlflow import MlflowClient
from mlflow.entities import TraceInfo
from mlflow.exceptions import MlflowException
from mlflow.tracing.client import TracingClient
from mlflow.utils.uri import is_local_uri
from sqlalchemy import Engine, event, make_url

from ragpill.common.files import locking, replacing
from ragpill.errors import TrackingError
from ragpill.results.runfile import MLFLOW_NOTE, RUN_FILE
from ragpill.tracking.destination import default_uri, is_database, sqlite_uri, tracking_uri
from ragpill.tracking.experiment import chosen_id, chosen_name
from ragpill.tracking.run_data import RUN_ID_TAG
from ragpill.tracking.schema import refuse_another_version


class Store:
    def __init__(self, home: Path) -> None:
        self.home, self.uri = home, tracking_uri(home)
        self.is_default = self.uri == default_uri(home)
        self.is_remote = not (self.uri.startswith("sqlite") or is_local_uri(self.uri))
        self._callers_folder = Path.cwd()
        if self.is_default:
            os.chdir(home)  # MLflow makes `mlruns` wherever it runs
        elif is_database(self.uri):
            refuse_another_version(self.uri)
        if self.uri.startswith("sqlite:") and (database := make_url(self.uri).database):
            _create_sqlite_store(Path(database).resolve())
        self.client, self.tracing = MlflowClient(self.uri), TracingClient(self.uri)
        # An SQL store looks the experiment up again for each trace, which is a quarter of a trace's cost, so
        # the look-up is cached. MLflow reuses its store objects, so this wraps the class's method and not the
        # cache that an earlier run left.
        store = self.tracing.store
        store.get_experiment = cache(partial(type(store).get_experiment, store))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.chdir(self._callers_folder)
        if engine := getattr(self.tracing.store, "engine", None):
            engine.dispose()  # this merges SQLite's write-ahead log into the database file

    def find_runs(self, experiment_ids: list[str], run_id: str) -> list[Any]:
        return list(
            self.client.search_runs(experiment_ids, f"tags.`{RUN_ID_TAG}` = '{run_id}'", max_results=1)
        )

    def can_read(self, mlflow_run_id: str) -> bool:
        """Whether the run can be read. This tells a store that is down from one that refused a request."""
        with suppress(Exception):
            self.client.get_run(mlflow_run_id)
            return True
        return False

    def traces_of(self, experiment_id: str, mlflow_run_id: str) -> Iterator[TraceInfo]:
        token = None
        while True:
            page, token = self.tracing.store.search_traces(
                locations=[experiment_id],
                filter_string=f"request_metadata.`mlflow.sourceRun` = '{mlflow_run_id}'",
                max_results=500,
                page_token=token,
            )
            yield from page
            if not token:
                return

    def experiment_id(self) -> str:
        """The experiment that the user chose, else ragpill's own."""
        if not self.is_default and (chosen := chosen_id()):
            return chosen
        name = chosen_name(self._callers_folder)
        if found := self.client.get_experiment_by_name(name):
            return str(found.experiment_id)
        location = (self.home / "mlflow-artifacts").as_uri() if self.is_default else None
        try:
            return self.client.create_experiment(
                name, location, {"mlflow.experimentKind": "genai_development"}
            )
        except MlflowException:
            if found := self.client.get_experiment_by_name(name):  # another run was quicker
                return str(found.experiment_id)
            raise


def _create_sqlite_store(path: Path) -> None:
    """Creates the database under a temporary name, so that neither a race nor a kill leaves half a schema."""
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with locking(path.with_name(f".{path.name}.lock")):
        if not path.exists():
            with replacing(path) as draft:
                with closing(sqlite3.connect(draft)) as database:
                    # MLflow commits once for each trace. With a write-ahead log, a commit need not wait for
                    # the disk.
                    database.execute("PRAGMA journal_mode = WAL")
                TracingClient(sqlite_uri(draft)).store.engine.dispose()


@event.listens_for(Engine, "connect")
def _sync_at_checkpoints(connection: object, _: object) -> None:
    """Makes SQLite sync to disk less often, but only with a write-ahead log, where that cannot corrupt it."""
    if isinstance(connection, sqlite3.Connection) and connection.execute(
        "PRAGMA journal_mode"
    ).fetchone() == ("wal",):
        connection.execute("PRAGMA synchronous = NORMAL")


def fetch_run_file(home: Path, run_id: str) -> Path:
    """Downloads a run file from MLflow. `run_id` may be MLflow's id for the run, or ragpill's."""
    with Store(home) as store:
        client = store.client
        if len(run_id) == 32:
            found = [client.get_run(run_id)]
        else:
            experiments = [
                experiment.experiment_id for experiment in client.search_experiments(max_results=5000)
            ]
            found = store.find_runs(experiments, run_id)
        if not found or RUN_FILE not in {
            artifact.path for artifact in client.list_artifacts(found[0].info.run_id)
        }:
            raise TrackingError(f"{store.uri} has no such run of ragpill's, or not all of it yet")
        about = found[0].info
        folder = home / "fetched" / str(about.run_id)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as downloads, replacing(folder / RUN_FILE) as draft:
            shutil.move(client.download_artifacts(about.run_id, RUN_FILE, downloads), draft)
    note_mlflow_run(folder / RUN_FILE, about.experiment_id, about.run_id)
    return folder / RUN_FILE


def note_mlflow_run(run_file: Path, experiment_id: str, mlflow_run_id: str | None) -> None:
    with replacing(run_file.with_name(MLFLOW_NOTE)) as draft:
        draft.write_text(json.dumps({"experiment_id": experiment_id, "run_id": mlflow_run_id}))
