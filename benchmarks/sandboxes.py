"""What a sandboxed check costs: `python benchmarks/sandboxes.py [CHECKS]`. It needs deno and bubblewrap.

Start-up is the time to load a sheet that names the file. A call is the evaluator alone, on one record.
A check is a whole run's time divided by its checks, so it includes the app, the grading and the run file.
It exits 1 if a sandboxed check takes more than 1 ms.
"""

import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from statistics import median

import ragpill

LIMIT_MS = 1
ROUNDS = 3
ANSWER = "You can return a bicycle within 30 days of delivery. " * 10
PYTHON = "def perform_eval(run, example):\n    return {'found': '30 days' in run['outputs']['answer']}"
TYPESCRIPT = "function performEval(run: any) { return { found: run.outputs.answer.includes('30 days') } }"
KINDS = {
    "Python, trusted": ("evaluators", "check.py", PYTHON),
    "Python, sandboxed": ("sandboxed", "check.py", PYTHON),
    "TypeScript": ("sandboxed", "check.ts", TYPESCRIPT),
}


def timed(function):
    """Its milliseconds, and what it returned."""
    began = time.perf_counter()
    returned = function()
    return (time.perf_counter() - began) * 1000, returned


def measure(option, file, checks):
    Path("sheet.csv").write_text("Question,test_type\nq,check")
    start_up, _ = timed(lambda: ragpill.load_testset("sheet.csv", **{option: [file]}))
    Path("sheet.csv").write_text("Question,test_type" + "".join(f"\nq{n},check" for n in range(checks)))
    dataset = ragpill.load_testset("sheet.csv", **{option: [file]})
    evaluator, record = dataset.cases[0].evaluators[0], ragpill.Record("q", ANSWER)
    calls, _ = timed(lambda: [evaluator(record) for _ in range(checks)])
    whole, run = timed(lambda: ragpill.evaluate_sync(dataset, lambda _: ANSWER, quiet=True, mlflow=False))
    assert [result.verdict.outcome for result in run.results()] == ["passed"] * checks
    return start_up, calls / checks, whole / checks


def main(checks=2000):
    print("| | start-up | a call | a check in a run |\n| --- | --- | --- | --- |")
    slowest = 0
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for label, (option, file, source) in KINDS.items():
            Path(file).write_text(source)
            rounds = [measure(option, file, checks) for _ in range(ROUNDS)]
            start_up, call, check = map(median, zip(*rounds, strict=True))
            print(f"| {label} | {start_up:.0f} ms | {call:.2f} ms | {check:.2f} ms |")
            slowest = max(slowest, check if option == "sandboxed" else 0)
    return int(slowest > LIMIT_MS)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
