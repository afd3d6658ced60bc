"""The caller's handle on the MLflow process."""

import atexit
import json
import os
import queue
import re
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ragpill.common.forks import close_in_children, in_each_child
from ragpill.common.plain import shorten
from ragpill.common.redaction import redact
from ragpill.errors import TrackingError, UsageError
from ragpill.tracking.destination import STAY_LOCAL, without_credentials
from ragpill.tracking.experiment import choice_made_in_code

if TYPE_CHECKING:
    from ragpill.results.run_results import RunResults

# How long the process may be silent, in seconds: at start-up on a busy machine, later, and after Ctrl-C.
_PATIENCE_AT_FIRST = 90
_PATIENCE = 30
_PATIENCE_IN_A_HURRY = 8
_LONGEST_MESSAGE = 700

# MLflow's own defaults retry for minutes.
_DEFAULTS = STAY_LOCAL | {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "25",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}


def may_be_in_mlflow(reference: str) -> bool:
    """Whether this is an MLflow run id, or a whole ragpill run id that a shared store might have."""
    length = "{32}|[0-9a-f]{12}" if os.environ.get("MLFLOW_TRACKING_URI") else "{32}"
    return re.fullmatch(f"[0-9a-f]{length}", reference) is not None


def _fit_to_show(text: str) -> str:
    """Masks keys before it shortens the text, because a key that was cut would not be recognised."""
    return shorten(without_credentials(redact(text)), _LONGEST_MESSAGE).rstrip(".")


class _Process(subprocess.Popen[bytes]):
    def __init__(self) -> None:
        super().__init__(
            [sys.executable, "-P", "-m", "ragpill.tracking.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,  # a buffer has a lock, which a forked child could inherit while it is held
            env=_DEFAULTS | os.environ,
            start_new_session=True,  # so that it outlives Ctrl-C, to mark the run as killed
        )
        assert self.stdin
        # The process learns that we are gone when its input ends, so no child of the app may hold that open.
        self._stop_closing_in_children = close_in_children(self.stdin.fileno())

    def send(self, message: object) -> None:
        assert self.stdin
        line = json.dumps(message).encode() + b"\n"
        with suppress(OSError):  # if it has died, the end of its output says so
            while line:
                line = line[self.stdin.write(line) :]

    @property
    def is_listening(self) -> bool:
        assert self.stdin
        return not self.stdin.closed and self.poll() is None

    def hang_up(self) -> None:
        assert self.stdin
        if not self.stdin.closed:
            self._stop_closing_in_children()
            self.stdin.close()


_Messages = queue.SimpleQueue[dict[str, Any]]


def _listen(process: _Process, messages: _Messages) -> None:
    assert process.stdout
    # The pipe has no buffer, so its own `readline` would fetch one byte at a time.
    with process.stdout as pipe:
        pending = bytearray()
        while chunk := pipe.read(65536):
            pending += chunk
            if b"\n" in chunk:
                *lines, pending = pending.split(b"\n")
                for line in lines:
                    with suppress(ValueError):
                        messages.put(json.loads(line))
    messages.put({"error": f"its process ended with code {process.wait()}"})


# At most one process that has been started for the next `Tracker`. It opens no store until it gets a job.
_spares: list[_Process] = []
in_each_child(_spares.clear)


def start_early() -> None:
    """Starts the next run's MLflow process now, so that it imports MLflow while this one does other work."""
    if not _spares and os.environ.get("RAGPILL_MLFLOW", "").lower() not in ("0", "false"):
        with suppress(OSError):  # A run that needs the process tries again, and reports the error.
            _spares.append(_Process())


@atexit.register
def end_unused_process() -> None:
    while _spares:
        with _spares.pop() as spare:
            spare.hang_up()
            spare.kill()


class Tracker:
    """Does one job after another in the MLflow process: `follow` and then `finish`, `fetch`, or `read`."""

    def __init__(self) -> None:
        self._notices: dict[str, None] = {}
        self._connect()

    def _connect(self) -> None:
        spare = _spares.pop() if _spares else None
        self._process = spare if spare and spare.poll() is None else _Process()
        self._messages: _Messages = queue.SimpleQueue()
        self._has_work = False
        threading.Thread(target=_listen, args=(self._process, self._messages), daemon=True).start()

    def _disconnect(self) -> None:
        """If the process is still following a run, it marks that run as killed before it ends."""
        self._process.hang_up()
        if not self._has_work:
            self._process.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._disconnect()
        if "ipykernel" in sys.modules:  # In a notebook, another run usually follows.
            start_early()
        notices, self._notices = self._notices, {}
        for notice in notices:  # They wait until now, so that no progress bar is in the way.
            warnings.warn(notice, stacklevel=2)

    def follow(self, run_file: Path) -> None:
        """Upload what the file holds, and what is added to it."""
        self._begin("publish", str(run_file))

    def finish(
        self, run: "RunResults", on_progress: Callable[[int], None], hurry: Callable[[], bool] = lambda: False
    ) -> str:
        """Waits for the upload, and says where it went. When `hurry()` is true, it skips remaining traces."""
        from ragpill.tracking.run_data import metrics_of, write_results_table

        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            table = Path(folder) / "results.json"
            try:
                write_results_table(run, table)
            except OSError as error:
                raise TrackingError(f"cannot write the results table for MLflow: {error.strerror}.") from None
            self._process.send({"metrics": metrics_of(run), "table": str(table)})
            return self._result(on_progress, hurry)

    def fetch(self, run_id: str) -> Path:
        self._begin("fetch", run_id)
        try:
            return Path(self._result(lambda _: None, lambda: False))
        except TrackingError as error:  # That error would give exit code 3, which means that a gate holds.
            raise UsageError(f"cannot fetch run {run_id}. {error}") from None

    def read(
        self, experiment: str, filter_string: str | None, limit: int | None
    ) -> Iterator[tuple[str, int | None]]:
        """Yields each trace as JSON, with its turn. Traces may hold keys, so they never go into a file."""
        self._begin("read", experiment, filter=filter_string, limit=limit)
        while True:
            try:
                message = self._messages.get(timeout=_PATIENCE_AT_FIRST)
            except queue.Empty:
                self._process.kill()
                message = {"error": "MLflow did not answer in time"}
            self._has_work = not ("done" in message or "error" in message)
            if "error" in message:
                raise UsageError(f"cannot read the traces: {_fit_to_show(message['error'])}.")
            if "done" in message:
                return
            yield from ((item["trace"], item["turn"]) for item in message.get("batch", ()))

    def _begin(self, action: str, subject: str, **details: object) -> None:
        from ragpill.settings import home

        # A process that never answered for the last run could take this run's signals, or answer late.
        if self._has_work or not self._process.is_listening:
            self._disconnect()
            self._connect()
        self._has_work = True
        # The environment as it is now: the app may have chosen a store since this process started.
        place = {
            "home": str(home(create=True)),
            "cwd": str(Path.cwd()),
            "environment": _DEFAULTS | os.environ | choice_made_in_code(),
        }
        self._process.send({"action": action, "subject": subject, **details, **place})

    def _result(self, on_progress: Callable[[int], None], hurry: Callable[[], bool]) -> str:
        deadline, is_hurried, had_ctrl_c = time.monotonic() + _PATIENCE_AT_FIRST, False, False
        silent_until = 0.0  # A report on traces must not shorten the time allowed for a large artifact.
        while time.monotonic() < deadline:
            if (had_ctrl_c or hurry()) and not is_hurried:
                self._process.send("hurry")
                deadline, is_hurried = time.monotonic() + _PATIENCE_IN_A_HURRY, True
            try:
                message = self._messages.get(timeout=0.1)
            except queue.Empty:
                continue
            except KeyboardInterrupt:
                if is_hurried:
                    break
                had_ctrl_c = True
                continue
            self._has_work = not ("done" in message or "error" in message)
            if "done" in message:
                return str(message["done"])
            if "error" in message:
                raise TrackingError(f"MLflow failed: {_fit_to_show(message['error'])}.")
            if "notice" in message:
                self._notices[f"{_fit_to_show(message['notice'])}."] = None
            if "traces" in message:
                on_progress(message["traces"])
            silent_until = max(silent_until, time.monotonic() + message.get("expect_silence", 0))
            if not is_hurried:
                deadline = silent_until + _PATIENCE
        self._has_work = is_hurried  # A hurried process is left alive, so that it can still mark the run.
        self._disconnect()
        raise TrackingError("MLflow did not answer in time.")
