"""Nothing paid for is lost or asked for twice: real processes, and a real MLflow server."""

import resource
import shlex
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from helpers import mlflow_client, numbered_sheet, outcomes, run_sheet, sheet, traces_of, wait_until
from jupyter_client.manager import start_new_kernel

from ragpill import compare, load_run, review
from ragpill.api import Interrupted
from ragpill.errors import UsageError

APP = """
import os, time
from ragpill import evaluator

def wait_while(flag):
    while os.path.exists(flag):
        open(f"reached-{flag}", "w").close()
        time.sleep(0.02)

def answer(question):
    wait_while(f"hold-{question}")
    with open("calls", "a") as calls:
        calls.write(question + "\\n")
    if os.path.exists(f"fail-{question}"):
        raise RuntimeError("flaky")
    return "ok " + "x" * 500

other = answer

@evaluator
def slow_check(record):
    wait_while(f"hold-check-{record.input}")
    return not os.path.exists(f"crash-check-{record.input}") or 1 / 0
"""
RUN = ["run", "sheet.csv", "--task", "app.py:answer", "--evaluators", "app.py"]


@pytest.fixture(autouse=True)
def app(write):
    write("app.py", APP)
    numbered_sheet(10)


def start(*arguments, **options):
    command = [sys.executable, "-m", "ragpill", *arguments]
    # A test run that was started in the background ignores SIGINT, and would pass that on.
    options.setdefault("preexec_fn", lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def held_at(flag, *arguments):
    Path(flag).touch()
    process = start(*RUN, "--concurrency", "1", *arguments)
    wait_until(Path(f"reached-{flag}").exists)
    return process


def calls():
    return Counter(Path("calls").read_text().split())


def assert_whole(uri, count=10):
    """One finished MLflow run, with one trace and all assessments for each attempt."""
    run, client = load_run(), mlflow_client(uri)
    experiment = client.get_run(run.mlflow_run_id).info.experiment_id
    [logged] = client.search_runs([experiment], f"tags.`ragpill.run_id` = '{run.run_id}'")
    assert (logged.info.status, logged.data.metrics["passed"]) == ("FINISHED", run.summary.passed)
    traces = traces_of(run, uri)
    assert len(traces) == count
    of_checks = [a for trace in traces for a in trace.info.assessments if a.name != "passed"]
    assert Counter(a.metadata["outcome"] for a in of_checks) == Counter(run.checks.outcome)


def test_ctrl_c_keeps_what_finished_and_says_how_to_go_on(link, cli):
    process = held_at("hold-q6", "--repeat", "1", "--min-pass-rate", "0")
    wait_until(lambda: load_run().mlflow_run_id)
    process.send_signal(signal.SIGINT)
    output = process.communicate(timeout=60)[0]
    assert process.returncode == 130 and "has 6 of 10 cases" in output and "the run is partial" in output
    partial = load_run()
    wait_until(lambda: mlflow_client(link.url).get_run(partial.mlflow_run_id).info.status == "KILLED")
    assert "pass_rate" not in mlflow_client(link.url).get_run(partial.mlflow_run_id).data.metrics
    assert cli(*RUN, "--baseline", "latest").returncode == 2
    Path("hold-q6").unlink()
    command = shlex.split(output.partition("To go on: ragpill ")[2].splitlines()[0])
    assert cli(*command).returncode == 0 and set(calls().values()) == {1}
    assert_whole(link.url)
    comparison = compare(load_run(), partial)
    assert (comparison.complete, len(comparison.not_compared), comparison.removed) == (False, 4, [])


def test_resume_after_kill_with_a_torn_record_and_an_edited_sheet(link, cli):
    sheet(*([f"q{n}", "Contains", "", "", "ok"] for n in range(10)), ["*", "slow_check"])
    process = held_at("hold-check-q6")
    wait_until(lambda: load_run().mlflow_run_id and len(traces_of(load_run(), link.url)) == 6)
    assert "still going" in cli(*RUN, "--resume").stderr
    process.kill()
    process.communicate()
    wait_until(lambda: mlflow_client(link.url).get_run(load_run().mlflow_run_id).info.status == "KILLED")
    with load_run().path.open("ab") as file:
        file.write(b'{"record":"reply","case_id":"12')
    Path("hold-check-q6").unlink()
    for other in (["--task", "app.py:other"], ["--param", "k=2"]):
        refused = cli(*RUN, "--resume", *other)
        assert refused.returncode == 2 and "cannot resume" in refused.stderr
    rows = [[f"q{n}", "Contains", "", "", "edited" if n == 2 else "ok"] for n in range(10, 0, -1)]
    sheet(["*", "slow_check"], *rows)
    assert cli(*RUN, "--resume").returncode == 1
    assert calls() == Counter(f"q{n}" for n in range(11))
    assert load_run().checks.query("outcome != 'passed'")[["question", "row"]].values.tolist() == [["q2", 11]]
    assert_whole(link.url)


def test_resume_after_a_full_disk(link, cli):
    numbered_sheet(60)
    limit = 35_000  # for any one file
    process = start(
        *RUN,
        "--concurrency",
        "1",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    output = process.communicate(timeout=120)[0]
    assert process.returncode == 1 and "cannot write" in output and "Traceback" not in output
    kept = {load_run().planned[case_id].question for case_id, _ in load_run().replies}
    assert 0 < len(kept) < 60
    assert cli(*RUN, "--resume").returncode == 0
    assert {calls()[question] for question in kept} == {1} and calls().total() <= 61
    assert_whole(link.url, 60)


def test_retry_errors_redoes_only_those(link, cli):
    sheet(*([f"q{n}", "Contains", "", "", "no" if n == 0 else "ok"] for n in range(10)), ["*", "slow_check"])
    for flag in ("fail-q1", "crash-check-q2"):
        Path(flag).touch()
    cli(*RUN)
    assert load_run().summary.error == 3
    for flag in ("fail-q1", "crash-check-q2"):
        Path(flag).unlink()
    assert cli(*RUN, "--resume").returncode == 2
    cli(*RUN, "--retry-errors")
    assert calls() == Counter([f"q{n}" for n in range(10)] + ["q1"])
    assert (load_run().summary.error, load_run().summary.failed) == (0, 1)
    assert_whole(link.url)


def test_rescoring_is_a_run_of_its_own_with_no_app_call(link, cli):
    cli(*RUN, "--no-mlflow")
    assert cli("run", numbered_sheet(11, check="x" * 500), "--answers", "latest").returncode == 1
    assert outcomes(load_run()) == ["passed"] * 10 + ["error"] and calls().total() == 10
    assert_whole(link.url, 11)


@pytest.mark.parametrize(("when", "state"), [("before", "cut"), ("during", "cut"), ("before", "silent")])
def test_mlflow_down_and_published_later(link, cli, when, state):
    link.state = state if when == "before" else "up"
    process = held_at("hold-q5", "--out", "r.json")
    if when == "during":
        wait_until(lambda: load_run().mlflow_run_id and len(traces_of(load_run(), link.url)) == 5)
        link.state = state
    Path("hold-q5").unlink()
    output = process.communicate(timeout=150)[0]
    assert (
        process.returncode == 3
        and "(10/10)" in output
        and "ragpill publish" in output
        and Path("r.json").exists()
    )
    link.state = "up"
    for _ in range(2):
        assert cli("publish", "latest").returncode == 0
        for ledger in load_run().path.parent.glob("*.traces"):
            ledger.unlink()  # as if the first upload had died before noting what it sent
    assert_whole(link.url)
    assert calls().total() == 10


def test_runs_that_race_to_create_the_store(with_mlflow):
    numbered_sheet(50)
    processes = [start(*RUN, "--name", f"run{n}") for n in range(3)]
    assert [(process.communicate(timeout=200)[0], process.returncode)[1] for process in processes] == [
        0,
        0,
        0,
    ]
    assert [len(traces_of(load_run(f"run{n}"))) for n in range(3)] == [50] * 3


def test_an_interrupted_run_is_reachable_from_python():
    asked = []

    def task(question, history):
        asked.append(question)
        if asked == ["a", "b"]:
            raise KeyboardInterrupt
        return str(len(history))

    path = sheet(
        *([q, "Equals", "", "", "", "c", str(2 * n)] for n, q in enumerate("abc")),
        extra=["conversation_id", "reference"],
    )
    with pytest.raises(Interrupted) as raised:
        run_sheet(path, task)
    assert (raised.value.run.status, raised.value.run.summary.succeeded) == ("interrupted", False)
    assert outcomes(run_sheet(path, task, resume=True)) == ["passed"] * 3 and asked == list("abbc")


def test_a_run_file_of_format_1_still_opens():
    run = load_run(Path(__file__).parent / "format-1/run.jsonl")
    assert outcomes(run) == ["passed", "failed", "measured", "skipped", "error", "error", "error"]
    first = next(run.results())
    assert (first.check.row, first.check.attributes, first.reply.evidence.sources[0].metadata) == (
        2,
        {"team": "law"},
        {"source": "a.md"},
    )
    assert run.params == {"k": 3} and run.tables[0].header[0] == "Question"
    assert "accuracy 0.0% (0/1)" in str(review(run=run))
    Path("new.jsonl").write_text('{"record":"start","format":99}\n')
    with pytest.raises(UsageError, match="newer ragpill"):
        load_run("new.jsonl")


@pytest.mark.parametrize("call", ["evaluate_sync", "await evaluate"])
def test_interrupting_a_notebook_leaves_the_partial_run(call):
    manager, client = start_new_kernel()
    try:
        Path("hold-q6").touch()
        client.execute(
            f"from ragpill import *\nimport app\n{call}(load_testset('sheet.csv'), app.answer, concurrency=1)"
        )
        wait_until(Path("reached-hold-q6").exists)
        manager.interrupt_kernel()
        assert client.get_shell_msg(timeout=30)["content"]["status"] == "error"
        wait_until(lambda: load_run().status == "interrupted")
        Path("hold-q6").unlink()
        assert load_run().summary.passed == 6
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
