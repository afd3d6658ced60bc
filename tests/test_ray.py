import subprocess
import sys
import time
from pathlib import Path

import pytest
from fixtures.judge_server import fair_reply
from helpers import numbered_sheet, sheet, traces_of

from ragpill import load_run

APP = """
import os, signal
from ragpill import Answer, evaluator

def die_once(marker):
    if os.path.exists(marker):
        os.remove(marker)
        os.kill(os.getpid(), signal.SIGKILL)

def answer(question):
    if question == "q3":
        die_once("kill-the-app")
    if question == "q4":
        raise ValueError("boom")
    return Answer(f"ok {question}", [question])

@evaluator
def is_even(record):
    with open("graders", "a") as graders:
        graders.write(f"{'RAY_JOB_ID' in os.environ}\\n")
    if record.input == "q5":
        die_once("kill-the-check")
    return int(record.input[1:]) % 2 == 0
"""


def test_a_cluster_gives_the_same_run_and_survives_killed_workers(
    cli, write, judge, with_mlflow, monkeypatch
):
    write("app.py", APP)
    monkeypatch.setenv("RAGPILL_JUDGE_CONCURRENCY", "2")
    judge.respond = lambda request: time.sleep(0.05) or fair_reply(request)
    rows = [[f"q{n}", "RegexInSources", "", "", f"q{n}"] for n in range(12)]
    path = sheet(*rows, ["*", "is_even"], ["*", "LLMJudge", "", "", "Mentions ok"])
    command = ["run", path, "--task", "app.py:answer", "--evaluators", "app.py", "--no-cache"]
    cli(*command, "--no-mlflow")
    local = load_run()
    Path("graders").unlink()
    for marker in ("kill-the-app", "kill-the-check"):
        Path(marker).touch()
    assert cli(*command, "--ray", timeout=300).returncode == 1
    spread, columns = load_run(), ["case_id", "check_id", "outcome", "reason", "output"]
    assert spread.run_id != local.run_id and spread.checks[columns].equals(local.checks[columns])
    assert not list(Path().glob("kill-*")) and set(Path("graders").read_text().split()) == {"True"}
    assert judge.most_in_flight == 2 and len(traces_of(spread)) == 12


@pytest.mark.parametrize(
    ("variable", "amount", "reason"),
    [
        ("RAGPILL_RAY_GPUS", "1", "no node of the Ray cluster has that much"),
        ("RAGPILL_RAY_CPUS", "9999", "no node of the Ray cluster has that much"),
        ("RAGPILL_RAY_GPUS", "0.00001", "which Ray refuses"),
        ("RAGPILL_RAY_GPUS", "1.5", "only in whole numbers"),
    ],
)
def test_what_no_node_has_is_refused_before_the_run(cli, write, monkeypatch, variable, amount, reason):
    write("app.py", APP)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv(variable, amount)
    result = cli("run", numbered_sheet(1), "--task", "app.py:answer", "--ray")
    assert result.returncode == 2
    assert reason in " ".join(result.stderr.split())
    assert not list(Path().rglob("*.jsonl*"))


ON_A_RUNNING_CLUSTER = """
import sys, warnings, ray, ragpill
from ray.cluster_utils import Cluster

grows = sys.argv[1] == "grows"
cluster = Cluster(initialize_head=True, head_node_args={
    "num_cpus": 1, "num_gpus": 0, "include_dashboard": False, "no_monitor": grows
})
ray.init(cluster.address)

def add_a_node(message, *_):
    if grows and "waits for the cluster" in str(message):
        cluster.add_node(num_cpus=1, num_gpus=1, wait=False)

warnings.showwarning = add_a_node
try:
    run = ragpill.evaluate_sync(ragpill.load_testset("sheet.csv"), lambda _: "ok", ray=True, ray_gpus=1)
    print("outcomes:", *run.checks.outcome)
except ragpill.errors.UsageError as error:
    print(error)
finally:
    ray.shutdown()
    cluster.shutdown()
"""


@pytest.fixture
def on_a_running_cluster(monkeypatch):
    """What a script prints that asks for a GPU, on a cluster which it started without one."""
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # binds to loopback
    numbered_sheet(1)

    def run(kind):
        command = [sys.executable, "-c", ON_A_RUNNING_CLUSTER, kind]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=150).stdout

    return run


@pytest.mark.parametrize("is_version_2", ["0", "1"])
def test_either_autoscaler_says_that_a_cluster_cannot_grow(on_a_running_cluster, monkeypatch, is_version_2):
    monkeypatch.setenv("RAY_enable_autoscaler_v2", is_version_2)
    assert "It cannot add such a node." in on_a_running_cluster("fixed")


def test_a_cluster_that_may_grow_is_waited_for(on_a_running_cluster):
    assert "outcomes: passed" in on_a_running_cluster("grows")
