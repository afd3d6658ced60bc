import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from helpers import mlflow_client, numbered_sheet, run_sheet, sheet, traces_of

from ragpill import Answer, compare, evaluator

pytestmark = pytest.mark.usefixtures("with_mlflow")


@evaluator
def size(record):
    return len(record.output)


def test_what_a_run_logs(mlflow_server, monkeypatch):
    rows = [
        [f"q{n}", "Contains", "", "Q&A" if n % 2 else "Q@A", "1.5", "high", f"note {n}"] for n in range(40)
    ]
    path = sheet(
        *rows,
        ["*", "size"],
        ["q0", "ValidJson", "", "Q@A", "", "high"],
        ["q1", "LiteralQuote", "", "Q&A"],
        extra=["priority", "note"],
    )

    def task(question):
        return (
            1 / 0
            if question == "q2"
            else Answer("1.5" if int(question[1:]) % 2 else "no", ["doc"], tokens=10)
        )

    for uri in (None, mlflow_server):
        if uri:
            monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        run = run_sheet(path, task, evaluators=[size], name="first", params={"top k?": 3})
        client = mlflow_client(uri)
        logged = client.get_run(run.mlflow_run_id)
        metrics = logged.data.metrics
        assert (logged.info.status, logged.info.run_name, list(logged.data.params.values())) == (
            "FINISHED",
            "first",
            ["3"],
        )
        for name in ("pass_rate", "case_pass_rate", "passed", "failed", "error", "skipped", "measured"):
            assert metrics[name] == run.summary[name]
        assert sorted(value for name, value in metrics.items() if name.startswith("pass_rate/tag/")) == [0, 1]
        assert {"pass_rate/priority/high", "score/size", "weighted_score", "latency/p95"} <= metrics.keys()
        assert metrics["tokens/total"] == 390 and not any("note" in name for name in metrics)
        assert {"ragpill.sheet_digest", "ragpill.version"} <= logged.data.tags.keys()
        folder = Path(client.download_artifacts(run.mlflow_run_id, ""))
        assert (folder / "sheet/sheet.csv").read_bytes() == Path(path).read_bytes()
        assert (folder / "run.jsonl").read_bytes() == run.path.read_bytes()
        assert len(json.loads((folder / "results.json").read_text())["data"]) == len(run.checks)
        traces = {trace.info.request_preview: trace for trace in traces_of(run, uri)}
        reasons = [a.rationale for t in traces.values() for a in t.info.assessments if a.name != "passed"]
        assert Counter(re.findall(r"\*\*(\w+)", " ".join(reasons))) == Counter(run.checks.outcome)
        on_q3 = {a.name: a.value for a in traces["q3"].info.assessments}
        assert on_q3 == {"passed": True, "test: Contains": True, "score: size": 3}
        assert traces["q3"].info.tags["priority"] == "high" and traces["q2"].info.state == "ERROR"
        assert [span.name for span in traces["q3"].data.spans] == ["attempt", "sources"]


def test_nothing_is_dropped():
    run = run_sheet(numbered_sheet(5000), lambda _: "ok")
    traces = traces_of(run)
    assert (
        len(traces)
        == sum(len(t.info.assessments) for t in traces) / 2
        == sum(len(t.data.spans) for t in traces)
        == 5000
    )


def test_only_failed_traces_or_none(monkeypatch, tmp_path):
    monkeypatch.setenv("RAGPILL_HOME", "a folder, 100% odd?")
    for traces, questions in (("failed", ["q1"]), ("none", [])):
        run = run_sheet(numbered_sheet(3), lambda q: "no" if q == "q1" else "ok", traces=traces)
        uri = f"sqlite:///{tmp_path}/a folder, 100%25 odd%3F/mlflow.db"
        assert [trace.info.request_preview for trace in traces_of(run, uri)] == questions


def test_the_callers_mlflow_is_as_it_was(write):
    program = """
import mlflow, ragpill
mlflow.set_tracking_uri("sqlite:///mine.db")
experiment = mlflow.set_experiment("mine")

@mlflow.trace
def task(question):
    return "ok"

with mlflow.start_run() as mine:
    run = ragpill.evaluate_sync(ragpill.load_testset("sheet.csv"), task)
    assert mlflow.active_run().info.run_id == mine.info.run_id != run.mlflow_run_id
assert mlflow.get_tracking_uri() == "sqlite:///mine.db"
assert mlflow.get_run(run.mlflow_run_id).info.experiment_id == experiment.experiment_id
task("afterwards")
mlflow.flush_trace_async_logging()
assert len(mlflow.search_traces(locations=[experiment.experiment_id])) == 3
"""
    numbered_sheet(2)
    assert subprocess.run([sys.executable, write("program.py", program)]).returncode == 0


def test_a_colleagues_run_by_its_mlflow_id(mlflow_server, monkeypatch, cli):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server)
    their_run = run_sheet(numbered_sheet(2), lambda _: "ok")
    theirs, returned = their_run.mlflow_run_id, their_run.save("r.csv")
    monkeypatch.setenv("RAGPILL_HOME", "mine")
    assert len(compare(theirs, run_sheet("sheet.csv", lambda _: "no", mlflow=False)).regressed) == 2
    assert cli("report", "0" * 32).returncode == 2
    returned.write_bytes(returned.read_bytes().replace(b",,\r\n", b",fail,\r\n"))
    assert "false passes 2" in cli("review", returned).stdout
    assert [len(trace.info.assessments) for trace in traces_of(their_run, mlflow_server)] == [3, 3]
