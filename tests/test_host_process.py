"""A run leaves the process that hosts it alone."""

import pytest
from helpers import numbered_sheet, run_program, sheet


def test_ragpill_imports_nothing_once_threads_are_at_work(write, judge):
    """Two threads that import parts of one package can each see it half made."""
    rows = [
        ["Similar", "", "", "x"],
        ["LiteralQuote"],
        ["ValidJson", "", "", '{"type": "object"}'],
        ["column"],
    ]
    sheet(*(["q", *row] for row in [*rows, ["LLMJudge", "", "", "Mentions x"]]))
    program = """
import sys, ragpill

late = []
def note(event, arguments):
    if event == "import":
        frame = sys._getframe(1)
        while frame.f_globals["__name__"].startswith(("importlib", "_frozen")):
            frame = frame.f_back
        if frame.f_globals["__name__"].startswith("ragpill"):
            late.append(arguments[0])

def task(question):
    sys.addaudithook(note)
    return ragpill.Answer("> invented", ["a source"])

column = ragpill.column_evaluator(alias="column")(lambda frame: frame.output != "")
run = ragpill.evaluate_sync(ragpill.load_testset("sheet.csv", evaluators=[column]), task)
assert (run.summary.error, late) == (0, []), late
"""
    run_program(write, program)


@pytest.mark.parametrize("imports_mlflow", ["before", "during"])
def test_a_run_leaves_the_process_as_it_found_it(write, imports_mlflow):
    sheet(["q", "RegexInSources", "", "", "doc"])
    program = f"""
import csv, gc, os, signal, sys, threading
from concurrent.futures import ThreadPoolExecutor
from opentelemetry import trace
from opentelemetry.sdk.trace import Span
import ragpill
{"import mlflow" * (imports_mlflow == "before")}

def state():
    methods = [vars(threading.Thread)["start"], vars(ThreadPoolExecutor)["submit"], vars(Span)["start"]]
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    provider = type(trace.get_tracer_provider())
    return [*map(id, methods), handlers, csv.field_size_limit(), provider, collector()]

def collector():
    return gc.isenabled(), gc.get_freeze_count(), gc.get_threshold()

def task(question):
    import mlflow
    assert collector() == before[-1]
    return str(mlflow.trace(lambda: ["doc"], span_type="RETRIEVER")())

before = state()
for _ in range(2):
    assert ragpill.evaluate_sync(ragpill.load_testset("sheet.csv"), task).summary.passed == 1
    assert state() == before
    from mlflow.tracing.provider import provider
    assert not hasattr(type(provider).get_or_init_tracer, "__wrapped__")
for thread in threading.enumerate():
    if thread.name.startswith("ragpill"):
        thread.join()
"""
    run_program(write, program)


def test_an_unrelated_thread_keeps_its_mlflow_traces_during_a_run(write):
    numbered_sheet(1)
    program = """
import threading, mlflow, ragpill
mlflow.set_tracking_uri("sqlite:///mine.db")
experiment = mlflow.set_experiment("mine").experiment_id
meeting = threading.Barrier(2)

def serve():
    meeting.wait()
    mlflow.trace(lambda: "served", name="unrelated")()
    meeting.wait()

@mlflow.trace
def task(question):
    meeting.wait()
    meeting.wait()
    return "ok"

threading.Thread(target=serve).start()
ragpill.evaluate_sync(ragpill.load_testset("sheet.csv"), task)
mlflow.flush_trace_async_logging()
traces = mlflow.search_traces(locations=[experiment], return_type="list")
assert [trace.data.spans[0].name for trace in traces] == ["unrelated"]
"""
    run_program(write, program)
