"""Where users' code runs, and what a timeout does."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import nbformat
import psutil
import pytest
from fixtures.judge_server import fair_reply
from helpers import numbered_sheet, outcomes, run_program, run_sheet, sheet, verdicts, wait_until
from nbclient import NotebookClient
from pydantic_evals.evaluators import EvaluationReason

from ragpill import column_evaluator, evaluate, evaluator, load_run, load_testset
from ragpill.api import Interrupted
from ragpill.api.performing import perform, prepare
from ragpill.base import BaseEvaluator
from ragpill.common.loops import run_here
from ragpill.running.execution import Execution


def with_evaluate(path, task, **options):
    return asyncio.run(evaluate(load_testset(path), task, quiet=True, **options))


def on_another_thread(path, task, **options):
    runs = []
    thread = threading.Thread(target=lambda: runs.append(run_sheet(path, task, **options)))
    thread.start()
    thread.join()
    return runs[0]


@pytest.mark.parametrize("start", [run_sheet, with_evaluate, on_another_thread])
def test_a_call_that_blocks_the_loop_costs_its_neighbours_nothing(start):
    asked = Counter()

    async def task(question):
        asked[question] += 1
        await asyncio.sleep(0.01 if question == "q1" else 0.1)
        time.sleep(3 if question == "q1" else 0)
        return "ok"

    run = start(numbered_sheet(6), task, timeout=1)
    assert set(asked.values()) == {1}
    assert outcomes(run) == ["passed", "error", *["passed"] * 4]
    assert verdicts(run)[1].reason == "the app failed: timed out after 1 s"


def test_calls_that_each_block_the_loop_briefly_do_not_time_each_other_out():
    async def task(_):
        for _step in range(2):
            time.sleep(0.2)
            await asyncio.sleep(0.01)
        return "ok"

    assert outcomes(run_sheet(numbered_sheet(12), task, timeout=2)) == ["passed"] * 12


def test_a_call_that_blocks_the_loop_again_and_again_times_out():
    async def task(_):
        while True:
            time.sleep(0.2)
            await asyncio.sleep(0)

    assert outcomes(run_sheet(numbered_sheet(2), task, timeout=1)) == ["error"] * 2


def test_after_ctrl_c_a_blocking_app_gets_no_further_call():
    asked = []

    async def task(question):
        asked.append(question)
        signal.raise_signal(signal.SIGINT)
        return "ok"

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(Interrupted) as raised:
            run_sheet(numbered_sheet(20), task)
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert (asked, outcomes(raised.value.run)) == (["q0"], ["passed"])


@pytest.mark.parametrize("started", ["client()", ""], ids=["before the run", "on the first call"])
def test_an_app_on_playwrights_sync_api(write, server, started):
    server.respond = lambda _: "ok"
    numbered_sheet(3)
    program = f"""
import functools, ragpill
from playwright.sync_api import sync_playwright

client = functools.cache(lambda: sync_playwright().start().request.new_context())
task = lambda _: client().post({server.url!r}, data={{"a": 1}}).json()
{started}
assert ragpill.evaluate_sync(ragpill.load_testset("sheet.csv"), task, concurrency=1).summary.passed == 3
assert task("afterwards") == "ok"
"""
    run_program(write, program)


def test_a_subtask_that_blocks_the_loop_is_its_own_attempts_fault():
    async def step(question):
        await asyncio.sleep(0.01 if question == "q1" else 0.1)
        with suppress(Exception):
            time.sleep(9999 if question == "q1" else 0)

    async def task(question):
        await asyncio.gather(step(question))
        return "ok"

    assert outcomes(run_sheet(numbered_sheet(3), task, timeout=1)) == ["passed", "error", "passed"]


def test_time_that_a_check_blocked_the_loop_is_not_blamed_on_the_app():
    class Blocks(BaseEvaluator):
        async def run(self, ctx):
            time.sleep(1.5)
            return EvaluationReason(True)

    async def task(question):
        await asyncio.sleep(0.1 if question == "b" else 0)

    path = sheet(["a", "Blocks"], ["b", "MaxDuration", "false", "", "1"], ["b", "MaxDuration", "", "", "99"])
    _, unknown, certain = verdicts(run_sheet(path, task, evaluators=[Blocks]))
    assert unknown.outcome == "error"
    assert "blocked the event loop" in unknown.reason
    assert certain.outcome == "passed"


def test_a_hung_call_times_out_on_the_callers_thread_too():
    run = run_sheet(
        numbered_sheet(3), lambda q: time.sleep(9999 * (q == "q1")) or "ok", concurrency=1, timeout=1
    )
    assert outcomes(run) == ["passed", "error", "passed"]


def test_an_async_client_is_shared_by_the_app_its_checks_and_the_next_run():
    gate = asyncio.Semaphore(1)  # it binds to the first loop on which it must wait

    async def use_it():
        async with gate:
            await asyncio.sleep(0.001)
        return True

    @evaluator
    async def uses_it(record):
        return await use_it()

    async def task(_):
        return await use_it()

    path = sheet(*([f"q{n}", "uses_it"] for n in range(5)))
    for _ in range(2):
        assert outcomes(run_sheet(path, task, evaluators=[uses_it])) == ["passed"] * 5


THREAD_BOUND = {
    "sqlite3": "import sqlite3\ndb = sqlite3.connect(':memory:')\n"
    "def answer(q): return db.execute(\"select 'ok'\").fetchone()[0]",
    "signal": "import signal\ndef answer(q):\n    signal.signal(signal.SIGALRM, print)\n    return 'ok'",
}


@pytest.mark.parametrize("kind", THREAD_BOUND)
def test_an_app_that_is_bound_to_its_thread(kind, write, cli):
    write("app.py", THREAD_BOUND[kind])
    command = ["run", numbered_sheet(3), "--task", "app.py:answer"]
    assert cli(*command, "--concurrency", 1).returncode == 0
    assert "run with --concurrency 1" in cli(*command).stdout
    program = """
import asyncio, app, ragpill
dataset = ragpill.load_testset("sheet.csv")
assert ragpill.evaluate_sync(dataset, app.answer, concurrency=1).summary.passed == 3
assert asyncio.run(ragpill.evaluate(dataset, app.answer, concurrency=1)).summary.passed == 3
"""
    run_program(write, program)


def test_a_notebook_runs_a_thread_bound_app_that_has_a_loop_of_its_own():
    """This also guards the private asyncio calls in `common/loops.py`."""
    numbered_sheet(2)
    cell = """
import asyncio, sqlite3, ragpill
db, kernels_loop = sqlite3.connect(":memory:"), asyncio.get_running_loop()

async def look_up():
    return db.execute("select 'ok'").fetchone()[0]

dataset = ragpill.load_testset("sheet.csv")
on_the_threads_loop = lambda _: asyncio.get_event_loop().run_until_complete(look_up())
for task in (on_the_threads_loop, lambda _: asyncio.run(look_up())):
    assert ragpill.evaluate_sync(dataset, task, concurrency=1).summary.passed == 2
    assert (await ragpill.evaluate(dataset, task, concurrency=1)).summary.passed == 2
assert asyncio.get_event_loop_policy().get_event_loop() is kernels_loop
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)])
    assert "100.0% (2/2)" in str(NotebookClient(notebook, timeout=120).execute().cells[0].outputs)


POOL_APP = """
import multiprocessing, os, time

def answer(question):
    with multiprocessing.get_context("fork").Pool(3) as pool:
        [text] = pool.map(str.lower, ["OK"])
        if os.path.exists(f"hold-{question}"):
            open("reached", "w").close()
            pool.apply(time.sleep, [9999])
    return text
"""


@pytest.mark.parametrize("concurrency", [1, 16])
def test_an_app_with_a_process_pool(cli, write, concurrency):
    write("app.py", POOL_APP)
    command = ["run", numbered_sheet(48), "--task", "app.py:answer", "--timeout", 60]
    assert cli(*command, "--concurrency", concurrency).returncode == 0


def test_resume_after_kill_while_the_apps_children_live_on(cli, write, with_mlflow):
    write("app.py", POOL_APP)
    write("hold-q2", "")
    command = ["run", numbered_sheet(4), "--task", "app.py:answer", "--concurrency", "1"]
    process = subprocess.Popen([sys.executable, "-m", "ragpill", *command], start_new_session=True)
    try:
        wait_until(lambda: Path("reached").exists() and load_run().mlflow_run_id)
        children = psutil.Process(process.pid).children()
        process.kill()
        process.wait()
        Path("hold-q2").unlink()
        assert cli(*command, "--resume", timeout=60).returncode == 0
        assert any(child.is_running() for child in children)
    finally:
        os.killpg(process.pid, signal.SIGKILL)


def test_a_forked_child_runs_a_sheet_after_its_parent(write, judge):
    sheet(["q", "LLMJudge", "", "", "Mentions ok"], ["q", "Contains", "", "", "ok"])
    program = """
import asyncio, os, sys, ragpill

async def task(question):
    return await asyncio.to_thread(str.lower, "OK")

def passes():
    dataset = ragpill.load_testset("sheet.csv")
    return ragpill.evaluate_sync(dataset, task, cache=False, timeout=20).summary.passed

assert passes() == 2
if not (child := os.fork()):
    sys.exit(passes())
assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2
assert passes() == 2
"""
    run_program(write, program)


def test_a_column_evaluator_holds_back_no_other_verdict():
    checked, stored = [], []

    @evaluator
    def costly(record):
        checked.append(record.input)
        return True

    @column_evaluator
    def column(frame):
        stored.append(list(load_run().checks.test_type))
        if len(stored) == 1:
            raise KeyboardInterrupt
        return frame.output != ""

    path = sheet(["*", "column"], ["a", "costly"], ["b", "costly"])
    with pytest.raises(Interrupted) as raised:
        run_sheet(path, str.lower, evaluators=[costly, column])
    assert stored == [["costly", "costly"]]
    assert list(raised.value.run.cases.outcome) == ["unfinished"] * 2
    assert outcomes(run_sheet(path, str.lower, evaluators=[costly, column], resume=True)) == ["passed"] * 4
    assert sorted(checked) == ["a", "b"]


def test_a_plan_can_be_run_twice(judge):
    dataset = load_testset(sheet(["q", "LLMJudge", "", "", "Mentions Q"]))
    first = prepare(dataset, str.upper, {"quiet": True, "cache": False})
    second = Execution(first.plan, replace(first.app, task=str.lower), first.options)
    assert [outcomes(run_here(perform(execution))) for execution in (first, second)] == [
        ["passed"],
        ["failed"],
    ]


def test_waiting_for_the_judge_times_no_function_out(judge):
    @evaluator
    async def waits(record, judge):
        return await judge.ask("Mentions q")

    @evaluator
    def blocks(record, judge):
        return judge.ask_sync("Names q")

    judge.respond = lambda request: time.sleep(1.5) or fair_reply(request)
    path = sheet(["q", "waits"], ["q", "blocks"])
    for concurrency in (1, 2):
        run = run_sheet(path, str.lower, [waits, blocks], timeout=1, concurrency=concurrency, cache=False)
        assert outcomes(run) == ["passed", "passed"]


def test_rubrics_of_functions_and_rows_share_a_request(judge):
    @evaluator
    async def asks(record, judge):
        return await judge.ask("Names q")

    run = run_sheet(sheet(["q", "asks"], ["q", "LLMJudge", "", "", "Mentions q"]), str.lower, [asks])
    assert (outcomes(run), len(judge.requests)) == (["passed", "passed"], 1)
