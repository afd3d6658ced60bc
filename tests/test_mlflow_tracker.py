"""One tracker serves several runs, as a sweep needs."""

import subprocess
import sys

import pytest
from helpers import mlflow_client, numbered_sheet, run_sheet, traces_of, wait_until

from ragpill.errors import TrackingError
from ragpill.tracking import Tracker


@pytest.fixture
def runs():
    return [run_sheet(numbered_sheet(count), lambda _: "ok") for count in (1, 2, 3)]


@pytest.fixture
def processes(monkeypatch):
    """Those that are started from here on."""
    # Another test may have made this process look like a notebook, which keeps a spare one ready.
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr("ragpill.tracking.tracker._spares", [])
    started, start = [], subprocess.Popen.__init__

    def note(process, *arguments, **options):
        start(process, *arguments, **options)
        started.append(process)

    monkeypatch.setattr(subprocess.Popen, "__init__", note)
    return started


def upload(tracker, run):
    tracker.follow(run.path)
    tracker.finish(run, lambda _: None)


def test_several_runs_share_one_process(runs, processes):
    with Tracker() as tracker:
        for run in runs:
            upload(tracker, run)
    assert len(processes) == 1
    wait_until(lambda: processes[0].poll() is not None)
    assert [len(traces_of(run)) for run in runs] == [1, 2, 3]
    assert [mlflow_client().get_run(run.mlflow_run_id).data.metrics["passed"] for run in runs] == [1, 2, 3]


def test_a_failed_upload_does_not_cost_the_next(runs, monkeypatch):
    with Tracker() as tracker:
        with monkeypatch.context() as patch:
            patch.setenv("MLFLOW_TRACKING_URI", "nonsense://store")
            with pytest.raises(TrackingError):
                upload(tracker, runs[0])
        upload(tracker, runs[1])
    assert len(traces_of(runs[1])) == 2


def test_a_process_that_died_is_replaced(runs, processes):
    with Tracker() as tracker:
        processes[0].kill()
        processes[0].wait()
        upload(tracker, runs[1])
    assert len(traces_of(runs[1])) == 2


def test_a_run_that_was_left_unfinished_gets_none_of_the_next_ones_metrics(runs):
    with Tracker() as tracker:
        tracker.follow(runs[0].path)
        wait_until(lambda: runs[0].mlflow_run_id)
        upload(tracker, runs[1])
    client = mlflow_client()
    wait_until(lambda: client.get_run(runs[0].mlflow_run_id).info.status == "KILLED")
    assert client.get_run(runs[0].mlflow_run_id).data.metrics == {}
    assert client.get_run(runs[1].mlflow_run_id).data.metrics["passed"] == 2
