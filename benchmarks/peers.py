"""Runs ragpill and its peers side by side, as whole processes. docs/benchmarks.md has the method.

python benchmarks/peers.py [--rounds N] [--only TOOL]... [WORKLOAD]...
"""

import argparse
import compileall
import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import ExitStack, chdir
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from measure import measure
from mlflow_server import mlflow_server
from mock_judge import MockJudge
from workloads import write_workload

import ragpill

HERE = Path(__file__).resolve().parent
OFFLINE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0",
    "DO_NOT_TRACK": "1",
}


class Tool(NamedTuple):
    script: str | None  # `None` for ragpill's command line
    packages: tuple[str, ...] = ()  # for an environment of its own
    settings: dict[str, str] = {}


TOOLS = {
    "ragpill run": Tool(None),
    "ragpill, Python": Tool("with_ragpill.py"),
    "pydantic-evals": Tool("with_pydantic_evals.py"),
    "mlflow.genai": Tool(
        "with_mlflow.py",
        settings={
            "MLFLOW_GENAI_EVAL_PREDICT_RATE_LIMIT": "0",
            "MLFLOW_GENAI_EVAL_SCORER_RATE_LIMIT": "0",
            "MLFLOW_GENAI_EVAL_SKIP_TRACE_VALIDATION": "true",
        },
    ),
    "pypi-ragpill": Tool(
        "with_pypi_ragpill.py",
        ("ragpill==0.5.0", "httpx", f"mlflow=={version('mlflow')}"),
        {"MLFLOW_ENABLE_ASYNC_TRACE_LOGGING": "false"},
    ),
    "inspect": Tool("with_inspect.py", ("inspect-ai==0.3.299", "openai")),
    "deepeval": Tool("with_deepeval.py", ("deepeval==4.3.1",)),
    "evalsi": Tool("with_evalsi.py", ("evalsi==0.3.1",)),
}
OURS = ("ragpill run", "ragpill, Python")
MLFLOW_PEERS = ("mlflow.genai", "pypi-ragpill")
JUDGE_PEERS = ("evalsi", "inspect", "pydantic-evals")


class Workload(NamedTuple):
    questions: int
    kind: str
    tools: tuple[str, ...]
    store: str | None = None
    judge_delay: float = 0
    variants: int = 1


WORKLOADS = {
    "mlflow": Workload(1000, "regex", OURS + MLFLOW_PEERS, "fresh"),
    "server": Workload(1000, "regex", OURS + MLFLOW_PEERS, "server"),
    "realistic-mlflow": Workload(1000, "realistic", OURS + MLFLOW_PEERS, "fresh"),
    "sweep": Workload(200, "sweep", (*OURS, "pypi-ragpill"), "fresh", variants=6),
    "realistic": Workload(1000, "realistic", (*OURS, "pydantic-evals", "evalsi", "deepeval")),
    "waiting": Workload(1000, "waiting", OURS),
    "plain": Workload(1000, "regex", (*OURS, "pydantic-evals", "deepeval", "inspect")),
    "large": Workload(10_000, "regex", (*OURS, "pydantic-evals", "evalsi", "deepeval")),
    "traced": Workload(200, "traced", OURS + MLFLOW_PEERS, "fresh"),
    "judge": Workload(100, "judge", OURS + JUDGE_PEERS, judge_delay=0.2),
    "slow-judge": Workload(100, "judge", OURS + JUDGE_PEERS, judge_delay=1),
    "small": Workload(5, "regex", OURS + MLFLOW_PEERS, "existing"),
    "scale-10k": Workload(10_000, "regex", OURS[:1], "failed only"),
    "scale-100k": Workload(100_000, "regex", OURS[:1], "failed only"),
    "score": Workload(100_000, "score", ("ragpill, Python", "evalsi")),
}


def python_for(name):
    packages = TOOLS[name].packages
    if not packages:
        return sys.executable
    home = HERE / ".peers" / name
    installed = home / "installed.txt"
    if not installed.exists() or installed.read_text() != " ".join(packages):
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin/python", "-m", "pip", "install", "--quiet", *packages], check=True)
        installed.write_text(" ".join(packages))
    return home / "bin/python"


def stored(uri):
    """How many traces the store has, with spans, and how many assessments on them."""
    from mlflow import MlflowClient

    client, traces, token = MlflowClient(uri), [], None
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    while True:
        page = client.search_traces(locations=experiments, max_results=500, page_token=token)
        traces += [trace for trace in page if trace.data.spans]
        if not (token := page.token):
            return len(traces), sum(len(trace.info.assessments) for trace in traces)


def passed_checks(name, output):
    """How many checks passed in each run that the tool made."""
    if TOOLS[name].script:
        return [int(count) for count in re.findall(r"^passed (\d+)", output, re.MULTILINE)]
    return [run["summary"]["passed"] for run in map(last_record, Path(".ragpill/runs").glob("*/run.jsonl"))]


def last_record(run_file):
    return json.loads(run_file.read_bytes().splitlines()[-1])


def run_once(name, workload, folder, uri):
    """Exits unless the tool's results are right."""
    tool = TOOLS[name]
    passing, failing_cases = write_workload(folder, workload.questions, workload.kind)
    judge = MockJudge(workload.judge_delay)
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("RAGPILL_", "MLFLOW_", "OTEL_"))}
    environment |= OFFLINE | tool.settings | {"MLFLOW_TRACKING_URI": uri, "JUDGE_URL": judge.url}
    if workload.kind == "judge":  # `Correct` too would ask a judge, if there were one
        environment |= {"RAGPILL_JUDGE_MODEL": "ragpill", "RAGPILL_JUDGE_BASE_URL": judge.url}
    environment["RAGPILL_MLFLOW"] = str(bool(workload.store))
    environment["RAGPILL_TRACES"] = "failed" if workload.store == "failed only" else "all"
    if workload.kind == "traced":
        environment["MLFLOW_GENAI_EVAL_MAX_WORKERS"] = "16"
    if workload.kind == "waiting":
        environment["RAGPILL_CONCURRENCY"] = "250"
    if tool.script:
        command = [python_for(name), HERE / "contenders" / tool.script, workload.kind]
    else:
        command = [Path(sys.executable).with_name("ragpill"), "run", "sheet.csv", "--task", "app.py:answer"]
        command += ["--sweep", "variant=1,2,3,4,5,6"] if workload.kind == "sweep" else []
    before = (0, 0)
    if workload.store == "existing":
        measure(command, folder, environment)
        before = stored(uri)
    result = measure(command, folder, environment)
    if passed_checks(name, result.output)[-workload.variants :] != [passing] * workload.variants:
        sys.exit(f"{name} should have passed {passing} checks, but printed:\n{result.output[-3000:]}")
    note = ""
    if workload.store:
        traces, assessments = (now - then for now, then in zip(stored(uri), before, strict=True))
        note = f"{traces} traces, {assessments} assessments"
        wanted = failing_cases if workload.store == "failed only" else workload.questions * workload.variants
        if traces < wanted or assessments < (2 if name in OURS else 3) * wanted:
            if name in OURS:
                sys.exit(f"{name} stored only {note}")
            note += " (incomplete)"
    if workload.kind == "judge":
        note = f"{judge.requests} requests, {judge.most_in_flight} at once, {judge.characters:,} characters"
        if name in OURS:
            judge.requests = 0
            note += f"; rerun {measure(command, folder, environment).wall:.1f} s, {judge.requests} requests"
    judge.shutdown()
    return result, note


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"of: {', '.join(WORKLOADS)}")
    parser.add_argument("--rounds", type=int, default=3, help="the median round is shown")
    parser.add_argument("--only", action="append", help="tools whose name starts with this")
    arguments = parser.parse_args()
    os.environ.update(OFFLINE, MLFLOW_LOGGING_LEVEL="ERROR")
    compileall.compile_dir(Path(ragpill.__file__).parent, quiet=1)
    for title in arguments.workloads or WORKLOADS:
        workload = WORKLOADS[title]
        names = [name for name in workload.tools if name.startswith(tuple(arguments.only or [""]))]
        rounds = {name: [] for name in names}
        for _ in range(arguments.rounds):
            for name in names:
                with tempfile.TemporaryDirectory() as folder, chdir(folder), ExitStack() as stack:
                    is_remote = workload.store == "server"
                    uri = (
                        stack.enter_context(mlflow_server()) if is_remote else f"sqlite:///{folder}/store.db"
                    )
                    rounds[name].append(run_once(name, workload, Path(folder), uri))
        medians = {name: sorted(results)[len(results) // 2] for name, results in rounds.items()}
        print(f"\n{title}: {workload.questions:,} questions\n")
        print("| tool | wall s | CPU s | peak MB | ratio | |\n| --- | --: | --: | --: | --: | --- |")
        for name, (result, note) in medians.items():
            ratio = result.wall / medians[names[0]][0].wall
            print(
                f"| {name} | {result.wall:.2f} | {result.cpu:.1f} | "
                f"{result.megabytes:.0f} | {ratio:.1f}x | {note} |"
            )


if __name__ == "__main__":
    main()
