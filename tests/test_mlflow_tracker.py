"""The MLflow process: when it starts and ends, and how it serves several runs, as a sweep needs."""

import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from helpers import mlflow_client, numbered_sheet, run_program, run_sheet, traces_of, wait_until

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


SCRIPT = """
import psutil
from ragpill import evaluate_sync, load_testset, sweep

def started():
    return {child.pid for child in psutil.Process().children()}

assert not started()
dataset = load_testset("sheet.csv")
early = started()
"""


def test_a_scripts_run_uses_the_process_that_loading_its_sheet_started(write, with_mlflow):
    numbered_sheet(1)
    run_program(
        write,
        SCRIPT
        + """
during = []
assert evaluate_sync(dataset, lambda _: during.append(started()) or "ok").mlflow_run_id
assert len(early) == 1
assert during == [early]
""",
    )


def test_a_run_without_mlflow_ends_that_process_and_makes_no_store(write, with_mlflow):
    numbered_sheet(1)
    run_program(write, SCRIPT + "evaluate_sync(dataset, str, mlflow=False)\nassert early and not started()")
    assert not list(Path().rglob("*.db"))


def test_a_script_that_only_loads_a_sheet_leaves_no_process_behind(write, with_mlflow):
    numbered_sheet(1)
    run_program(write, SCRIPT + "open('pid', 'w').write(str(early.pop()))")
    assert not psutil.pid_exists(int(Path("pid").read_text()))


def test_no_process_is_started_if_mlflow_is_turned_off(write):
    numbered_sheet(1)
    run_program(write, SCRIPT + "assert not early")
