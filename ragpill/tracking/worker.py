"""The MLflow process. Requests, each followed by its signals, come on stdin, and reports go to stdout."""

import gc
import json
import os
import queue
import sys
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from ragpill.errors import TrackingError
from ragpill.tracking.signals import Signals

_Requests = queue.SimpleQueue[tuple[dict[str, Any], Signals] | None]


def main() -> None:
    reports = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever MLflow prints must not pass for a report

    reporting = threading.Lock()

    def report(**message: Any) -> None:
        with reporting, suppress(OSError):  # the caller is gone, and the run is still to be marked
            print(json.dumps(message), file=reports, flush=True)

    gc.disable()
    _import_mlflow()
    from ragpill.tracking.failures import describe_failure
    from ragpill.tracking.mlflow_store import fetch_run_file
    from ragpill.tracking.publisher import publish
    from ragpill.tracking.trace_reader import read_traces

    gc.freeze()
    gc.enable()
    gc.set_threshold(20_000)
    requests: _Requests = queue.SimpleQueue()
    threading.Thread(target=_relay, args=(requests,), daemon=True).start()
    for request, signals in iter(requests.get, None):
        os.environ.clear()
        os.environ.update(request["environment"])
        os.chdir(request["cwd"])
        home = Path(request["home"])
        report(traces=0)
        try:
            if request["action"] == "fetch":
                report(done=str(fetch_run_file(home, request["subject"])))
            elif request["action"] == "read":
                for batch in read_traces(home, request["subject"], request["filter"], request["limit"]):
                    report(batch=batch)
                    if signals.hurry.is_set():
                        raise TrackingError("the reading was stopped")
                report(done="")
            else:
                report(done=publish(home, Path(request["subject"]), signals, report))
        except Exception as error:
            report(error=describe_failure(error))
    os._exit(0)  # all is committed, and tearing down MLflow's modules takes long


def _import_mlflow() -> None:
    """Without the data libraries, which MLflow imports if it finds them and which nothing here needs."""
    unneeded = [name for name in ("pandas", "numpy", "scipy", "pyarrow") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(unneeded))  # type: ignore[arg-type]
    import_module("mlflow")
    if not os.environ.get("MLFLOW_TRACKING_URI", "").startswith("http"):
        import_module("mlflow.store.tracking.sqlalchemy_store")
    for name in unneeded:
        del sys.modules[name]


def _relay(requests: _Requests) -> None:
    """Each request gets signals of its own, so one that comes late cannot reach the next run."""
    signals = Signals()
    try:
        for message in map(json.loads, sys.stdin):
            if message == "hurry":
                signals.hurry.set()
            elif "action" in message:
                signals = Signals()
                requests.put((message, signals))
            else:
                signals.totals = message
                signals.finish.set()
    finally:  # the caller is gone, perhaps in the middle of a line
        signals.hurry.set()
        signals.finish.set()
        requests.put(None)


if __name__ == "__main__":
    main()
