"""`ragpill import --traces`, and `score` on traces, against real MLflow stores."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from helpers import outcomes, run_sheet, stored_bytes

import ragpill
from ragpill.csv.testset import SheetWarning
from ragpill.errors import UsageError
from ragpill.evaluators import Correct, RegexInSourcesEvaluator

KEY = "sk-9f8e7d6c5b4a39281706f5e4"
# In a process of its own, since tracing changes MLflow's global state.
TRAFFIC = f'''
import time
from contextlib import suppress
import mlflow
from mlflow.entities import AssessmentSource

def record(inputs, outputs, session=None, kind="CHAIN", **tags):
    with mlflow.start_span("app", kind) as span:
        span.set_inputs(inputs)
        span.set_outputs(outputs)
        metadata = {{"mlflow.trace.session": session}} if session else None
        mlflow.update_current_trace(tags=tags, metadata=metadata)
    time.sleep(0.002)
    return span.trace_id

def user(text): return {{"role": "user", "content": text}}
def assistant(text): return {{"role": "assistant", "content": text}}

@mlflow.trace(span_type="RETRIEVER")
def search(query):
    return [{{"page_content": "Returns take 30 days.", "metadata": {{"doc_uri": "returns.md"}}}}]

@mlflow.trace(span_type="TOOL")
def find_order(number): return "shipped"

@mlflow.trace
def shop(question, says):
    search(question)
    find_order(number=7)
    return says

@mlflow.trace
def ask(question):
    if question == "Broken?":
        raise RuntimeError("the index is down")
    return shop(question, next(answers))

@mlflow.trace
def stream(question):
    yield from ["You have 3", "0 days."]

def expect(trace_id, value, name="expected_response", by="HUMAN"):
    time.sleep(0.002)
    mlflow.log_expectation(trace_id=trace_id, name=name, value=value, source=AssessmentSource(by, "someone"))

mlflow.set_experiment("shop")
answers = iter(["You have 30 days.", "You have 14 days."])
ask("How long?")
first = mlflow.get_last_active_trace_id()
time.sleep(0.002)
ask("How long?")
expect(mlflow.get_last_active_trace_id(), "14 days")
expect(first, ["30 days", "a month"])
expect(first, "90 days", by="LLM_JUDGE")
time.sleep(0.002)
with suppress(RuntimeError):
    ask("Broken?")

mlflow.set_experiment("shapes")
record("plain", "A")
record({{"request": {{"query": "nested", "user_id": "u1"}}}}, {{"answer": "A", "sources": ["a b c"]}})
record({{"model": "m", "messages": [{{"role": "system", "content": "Be brief."}},
        user("openai")], "temperature": 0}},
       {{"choices": [{{"message": assistant("A")}}]}})
record({{"messages": [["user", "graph"]]}},
       {{"messages": [{{"type": "human", "content": "graph"}}, {{"type": "ai", "content": "A"}}]}})
record({{"input": "chain", "chat_history": []}}, {{"input": "chain", "context": ["a b c"], "answer": "A"}})
record({{"question": "pair"}}, ["A", ["a b c"]])
record({{"question": "role", "role": "agent"}}, "A")
list(stream("stream"))

mlflow.set_experiment("flawed")
record("fine", "A")
record({{"a": "one", "b": "two"}}, "A")
record("only a search", [], kind="RETRIEVER")
record({{"messages": [user("Hi"), assistant("Hello"), user("And then?")]}}, "A")
record({{"messages": [user("And now?")]}},
       {{"messages": [user("Hi"), assistant("Hello"), user("And now?"), assistant("A")]}})

mlflow.set_experiment("chat")
for session, topic in (("s1", "Bikes?"), ("s2", "Helmets?")):
    record(topic, "Yes.", session, part="first")
    record("How much?", topic[:-1] + " cost little.", session, part="second")
record("How much?", "Of what?")

mlflow.set_experiment("keys")
record({{"question": "Is {KEY} valid?", "api_key": "{KEY}"}}, "No, {KEY} is not.")
'''


def make_traffic(folder, uri, program=TRAFFIC):
    (folder / "traffic.py").write_text(program)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", uri)
        patch.setenv("MLFLOW_ENABLE_ASYNC_TRACE_LOGGING", "false")
        subprocess.run([sys.executable, "traffic.py"], cwd=folder, check=True)
    return uri


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traffic")
    return make_traffic(folder, f"sqlite:///{folder}/traffic.db")


@pytest.fixture(autouse=True)
def store(own_folder, traffic, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", traffic)


def dump(uri):
    with closing(sqlite3.connect(uri.removeprefix("sqlite:///"))) as database:
        return list(database.iterdump())


def test_traces_become_a_sheet_and_a_run_that_it_checks(cli, traffic, with_mlflow):
    before = dump(traffic)
    result = cli("import", "--traces", "shop")
    assert "Read 3 traces: 2 answers and 1 error." in result.stdout
    assert "expectations differ" in result.stderr
    assert dump(traffic) == before
    run = run_sheet("testset.xlsx", answers=result.stdout.split()[-1], mlflow=False)
    assert [case.reference for case in run.planned.values()] == ["30 days | a month", None]
    assert outcomes(run) == ["passed", "failed", "error"]
    first, _, broken = (result.reply for result in run.results())
    assert [source.metadata["doc_uri"] for source in first.evidence.sources] == ["returns.md"]
    assert first.evidence.tool_calls == [ragpill.ToolCall("find_order", {"number": 7}, "shipped")]
    assert "the index is down" in broken.error


def test_the_usual_shapes_of_a_root_span():
    sheet, run = ragpill.import_traces("shapes")
    assert " ".join(sheet["Question"]) == "plain nested openai graph chain pair role stream"
    assert [header for header in sheet if header.startswith("input.")] == ["input.role"]
    again = run_sheet(sheet, answers=run)
    assert [result.reply.output for result in again.results()] == [*"AAAAAAA", "You have 30 days."]


def test_what_cannot_be_read_is_left_out_and_counted():
    with pytest.warns(SheetWarning) as caught:
        sheet, _ = ragpill.import_traces("flawed")
    assert list(sheet["Question"]) == ["fine"]
    said = str(caught.pop(SheetWarning).message)
    assert "1 trace, as no question can be told" in said
    assert "1 trace, as it records only one step" in said
    assert "2 traces, as it is a later turn" in said


def test_a_follow_up_stays_in_its_conversation():
    sheet, run = ragpill.import_traces("chat")
    again = run_sheet(sheet, answers=run)
    assert [(result.case.question, result.reply.output) for result in again.results()] == [
        ("Bikes?", "Yes."),
        ("How much?", "Bikes cost little."),
        ("Helmets?", "Yes."),
        ("How much?", "Helmets cost little."),
        ("How much?", "Of what?"),
    ]


def test_a_limit_does_not_make_a_first_turn_of_a_later_one():
    with pytest.warns(SheetWarning, match="1 trace, as it is a later turn"):
        _, run = ragpill.import_traces("chat", limit=2)
    assert [reply.output for reply in run.replies.values()] == ["Of what?"]


def test_nor_does_a_filter():
    with pytest.raises(UsageError, match="none of the 2 traces can be used"):
        ragpill.import_traces("chat", filter_string="tags.part = 'second'")


def test_keys_reach_no_file():
    sheet, _ = ragpill.import_traces("keys", "sheet.csv")
    assert list(sheet["Question"]) == ["Is ********** valid?"]
    assert KEY.encode() not in stored_bytes()


def test_an_unknown_experiment_is_named():
    with pytest.raises(UsageError, match="Did you mean 'shop'"):
        ragpill.import_traces("shops")


def test_a_missing_store_is_not_made(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///typo.db")
    with pytest.raises(UsageError, match="there is no store"):
        ragpill.import_traces("shop")
    assert not Path("typo.db").exists()


@pytest.mark.parametrize("return_type", ["pandas", "list"])
def test_score_reads_the_spans_and_expectations(traffic, return_type, monkeypatch):
    import mlflow

    experiment = mlflow.MlflowClient(traffic).get_experiment_by_name("shop").experiment_id
    traces = mlflow.search_traces(locations=[experiment], order_by=["timestamp ASC"], return_type=return_type)
    run = ragpill.score(traces, [RegexInSourcesEvaluator(pattern="30 days"), Correct()], quiet=True)
    assert [case.question for case in run.planned.values()] == ["How long?", "How long?", "Broken?"]
    assert outcomes(run) == ["passed"] * 4 + ["error"] * 2


def test_pages_of_a_server(mlflow_server, tmp_path, monkeypatch):
    """These have no spans, which makes them quick to write, and must still be counted."""
    program = f"""{TRAFFIC.partition('mlflow.set_experiment("shop")')[0]}
from mlflow.entities import TraceInfo, TraceLocation, TraceState
from mlflow.tracing.client import TracingClient
place = TraceLocation.from_experiment_id(mlflow.set_experiment("paged").experiment_id)
record("the oldest", "A")
for n in range(500):
    TracingClient().start_trace(TraceInfo(f"tr-{{n:032x}}", place, int(time.time() * 1000), TraceState.OK))
record("the newest", "A")
"""
    monkeypatch.setenv("MLFLOW_TRACKING_URI", make_traffic(tmp_path, mlflow_server, program))
    with pytest.warns(SheetWarning, match="500 traces, as its spans are missing"):
        sheet, _ = ragpill.import_traces("paged")
    assert list(sheet["Question"]) == ["the oldest", "the newest"]
