import csv
import socket
import subprocess
import sys
import time
from pathlib import Path

from pydantic_evals import Case, Dataset

import ragpill

ROOT = Path(__file__).parent.parent
PIP = [
    sys.executable,
    *["-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "--no-index", "--target", "site"],
]
HEADER = ["Question", "test_type", "expected", "tags", "check"]


def sheet(*rows, extra=(), name="sheet.csv"):
    """Writes a CSV of these rows into the test's folder."""
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([[*HEADER, *extra], *rows])
    return name


def numbered_sheet(count, check="ok", name="sheet.csv"):
    return sheet(*([f"q{n}", "Contains", "", "", check] for n in range(count)), name=name)


def run_sheet(path, task=None, evaluators=(), **options):
    return ragpill.evaluate_sync(
        ragpill.load_testset(path, evaluators=evaluators), task, quiet=True, **options
    )


def verdicts(run):
    return [result.verdict for result in run.results()]


def outcomes(run):
    return [verdict.outcome for verdict in verdicts(run)]


def try_row(test_type, check, answer, expected="true", reference="", **options):
    """The verdict of one row on one answer."""
    path = sheet(["q", test_type, expected, "", check, reference], extra=["reference"])
    [verdict] = verdicts(run_sheet(path, lambda _: answer, **options))
    return verdict


def assert_holds(test_type, check, answer, holds, **options):
    """With both values of `expected`."""
    wanted = try_row(test_type, check, answer, "true", **options)
    unwanted = try_row(test_type, check, answer, "false", **options)
    assert (wanted.outcome, unwanted.outcome) == (("passed", "failed") if holds else ("failed", "passed")), (
        wanted
    )


def stored_bytes(folder="."):
    return b"".join(
        path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and path.suffix != ".py"
    )


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def mlflow_client(uri=None):
    from mlflow import MlflowClient

    return MlflowClient(uri or f"sqlite:///{Path('.ragpill/mlflow.db').resolve()}")


def traces_of(run, uri=None, spans=True):
    client, traces, token = mlflow_client(uri), [], None
    experiment = client.get_run(run.mlflow_run_id).info.experiment_id
    while True:
        page = client.search_traces(
            locations=[experiment],
            run_id=run.mlflow_run_id,
            max_results=500,
            page_token=token,
            include_spans=spans,
        )
        traces += page
        if not (token := page.token):
            return traces


def holds(evaluator, answer):
    """Whether a check passes, as pydantic-evals finds it. This is quicker than a run."""
    case = Case(inputs="q", evaluators=[evaluator])
    report = Dataset(name="one", cases=[case]).evaluate_sync(lambda _: answer, progress=False)
    [assertion] = report.cases[0].assertions.values()
    return assertion.value


def run_program(write, text):
    result = subprocess.run(
        [sys.executable, write("program.py", text)], capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result
