"""Sources and tool calls from an app's spans. These also guard the private hooks in `ragpill.capture`."""

import asyncio
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mlflow
import pytest
import wrapt
from helpers import outcomes, run_sheet, sheet, traces_of, verdicts
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import tool
from openinference.instrumentation.langchain import LangChainInstrumentor
from opentelemetry import trace
from opentelemetry.sdk.trace import Span, TracerProvider
from pydantic_ai import Agent
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.usage import RequestUsage

from ragpill import evaluator, load_run


def own_sources_sheet(count):
    """Each answer must have its own document, and no other."""
    rows = (
        (["RegexInSources", "", "", f"^doc q{n}$"], ["RegexInSources", "false", "", f"^doc (?!q{n}$)"])
        for n in range(count)
    )
    return sheet(*([f"q{n}", *row] for n, pair in enumerate(rows) for row in pair))


@mlflow.trace(span_type="RETRIEVER")
def retrieve(question):
    return [{"page_content": f"doc {question}", "metadata": {"source": "a.md"}}]


POOL = ThreadPoolExecutor(2)


def in_a_thread(question):
    thread = threading.Thread(target=retrieve, args=(question,))
    thread.start()
    thread.join()


async def in_a_task(question):
    await asyncio.sleep(0.005)
    await asyncio.to_thread(retrieve, question)


@pytest.mark.parametrize(
    "task", [retrieve, in_a_thread, in_a_task, lambda q: POOL.submit(retrieve, q).result()]
)
def test_spans_reach_the_right_attempt(task):
    assert set(outcomes(run_sheet(own_sources_sheet(60), task))) == {"passed"}
    assert not list(Path().rglob("mlflow.db"))


def test_spans_of_a_long_lived_thread_are_not_guessed():
    from queue import Queue

    questions, answers = Queue(), Queue()
    threading.Thread(
        target=lambda: [answers.put(retrieve(q)) for q in iter(questions.get, None)], daemon=True
    ).start()

    def task(question):
        questions.put(question)
        return str(answers.get())

    with pytest.warns(UserWarning, match="no check saw them"):
        assert "passed" not in outcomes(run_sheet(own_sources_sheet(3), task))
    assert set(outcomes(run_sheet("sheet.csv", task, concurrency=1))) == {"passed"}
    questions.put(None)


def test_a_reranker_has_the_last_word_and_tools_are_seen():
    @mlflow.trace(span_type="RERANKER")
    def rerank(documents):
        return ["kept"]

    @mlflow.trace(span_type="TOOL")
    def refund(order):
        return "done"

    @evaluator
    def sees_the_same(record):
        return [s.text for s in record.sources] == ["kept"] and record.tool_calls[0].arguments == {"order": 7}

    run = run_sheet(
        sheet(["q", "sees_the_same"]), lambda q: (rerank(retrieve(q)), refund(7)), evaluators=[sees_the_same]
    )
    assert outcomes(run) == ["passed"]


def test_an_unreadable_retriever_span_is_an_error():
    odd = mlflow.trace(lambda _: {"hits": 3}, span_type="RETRIEVER")
    assert outcomes(run_sheet(sheet(["q", "RegexInSources", "false", "", "x"]), odd)) == ["error"]


def test_a_pydantic_ai_agent():
    def script(messages, info):
        question = messages[0].parts[-1].content
        parts = (
            [ToolCallPart("find_order", {"order": question})]
            if len(messages) == 1 and question != "hi"
            else [TextPart("ok")]
        )
        return ModelResponse(parts, usage=RequestUsage(input_tokens=10, output_tokens=5))

    def find_order(order: str) -> str:
        return "shipped"

    agent = Agent(FunctionModel(script), tools=[find_order], capabilities=[Instrumentation()])

    async def task(question):
        return (await agent.run(question)).output

    rows = [
        [f"q{n}", "ToolCalled", "", "", json.dumps({"name": "find_order", "arguments": {"order": f"q{n}"}})]
        for n in range(20)
    ]
    rows += [
        ["hi", "ToolCalled", "false", "", "find_order"],
        ["*", "MaxToolCalls", "", "", "1"],
        ["*", "MaxTokens", "", "", "30"],
    ]
    run = run_sheet(
        sheet(*rows, ["q0", "TrajectoryMatch", "", "", '{"expected_trajectory": ["find_order"], "min": 1}']),
        task,
    )
    assert set(outcomes(run)) == {"passed"} and run.usage.total_tokens == 20 * 30 + 15


def openinference_retriever(tracer, count):
    def task(question):
        with tracer.start_as_current_span(
            "search", attributes={"openinference.span.kind": "RETRIEVER"}
        ) as span:
            for n in range(count):
                span.set_attribute(f"retrieval.documents.{n}.document.content", f"doc {n}")
                span.set_attribute(f"retrieval.documents.{n}.document.metadata", json.dumps({"page": n}))

    return task


def test_an_openinference_retriever_on_any_provider():
    path = sheet(["q", "SourceRank", "", "", '{"pattern": "^10$", "key": "page", "k": 11}'])
    for tracer, count in ((trace.get_tracer("app"), 200), (TracerProvider().get_tracer("app"), 20)):
        [verdict] = verdicts(run_sheet(path, openinference_retriever(tracer, count)))
        assert (verdict.outcome, verdict.score) == ("passed", 1 / 11)
    [cut] = verdicts(run_sheet(path, openinference_retriever(TracerProvider().get_tracer("app"), 200)))
    assert cut.outcome == "error" and "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT" in cut.reason


def test_a_provider_set_after_a_run_gets_its_spans(write):
    program = """
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
import ragpill

tracer = trace.get_tracer("app")
def task(question):
    tracer.start_span("look", attributes={"gen_ai.tool.name": "look"}).end()

def run():
    assert ragpill.evaluate_sync(ragpill.load_testset("sheet.csv"), task).summary.passed == 1

run()
provider, exporter = TracerProvider(), InMemorySpanExporter()
provider.add_span_processor(SimpleSpanProcessor(exporter))
trace.set_tracer_provider(provider)
run()
task("outside")
assert trace.get_tracer_provider() is provider and len(exporter.get_finished_spans()) == 2
"""
    sheet(["q", "ToolCalled", "", "", "look"])
    assert subprocess.run([sys.executable, write("program.py", program)]).returncode == 0


def test_a_langchain_retriever_is_nested_once_in_the_attempts_trace(cli, write, with_mlflow, judge):
    app = """
import mlflow
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

mlflow.langchain.autolog()
mlflow.openai.autolog()

class Search(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return [Document(f"doc {query}", metadata={"source": "a.md"})]

@mlflow.trace
def answer(question):
    mlflow.update_current_trace(tags={"a": "b"})
    return Search().invoke(question)[0].page_content
"""
    write("app.py", app)
    judged = sheet(["*", "LLMJudge", "", "", "Mentions doc"], ["q0", "NotEmpty"], name="judged.csv")
    result = cli("run", own_sources_sheet(20), judged, "--task", "app.py:answer")
    assert result.returncode == 0, result.stdout + result.stderr
    traces = traces_of(load_run())
    assert len(traces) == 20
    for stored in traces:
        names = {span.span_id: span.name for span in stored.data.spans}
        assert sorted((s.name, names.get(s.parent_id)) for s in stored.data.spans) == [
            ("Search", "answer"),
            ("answer", "attempt"),
            ("attempt", None),
        ]
    assert [str(path) for path in Path().rglob("mlflow.db")] == [".ragpill/mlflow.db"] and not Path(
        "mlruns"
    ).exists()


def test_openinference_on_a_real_langchain_retriever_and_tool():
    class Search(BaseRetriever):
        def _get_relevant_documents(self, query, *, run_manager):
            return [Document(f"doc {query}", metadata={"source": "a.md"})] if query != "nothing" else []

    @tool
    def refund(order: int, reason: str) -> str:
        """Refunds an order."""
        return "done"

    def task(question):
        return str(Search().invoke(question)) + refund.invoke({"order": 7, "reason": "late"})

    more = [
        ["nothing", "RegexInSources", "false", "", "doc"],
        ["*", "ToolCalled", "", "", '{"name": "refund", "arguments": {"order": 7}}'],
    ]
    LangChainInstrumentor().instrument(tracer_provider=TracerProvider())
    try:
        run = run_sheet([own_sources_sheet(20), sheet(*more, name="more.csv")], task)
    finally:
        LangChainInstrumentor().uninstrument()
    assert {(v.outcome, v.outcome == "passed" or v.reason) for v in verdicts(run)} == {("passed", True)}


@pytest.mark.parametrize("recorded", [{}, {"gen_ai.tool.call.arguments": "{cut off"}])
def test_tool_arguments_that_cannot_be_read_never_pass_a_stock_check(recorded):
    def task(_):
        attributes = {"gen_ai.tool.name": "t", **recorded}
        trace.get_tracer("app").start_span("execute_tool t", attributes=attributes).end()

    row = ["q", "ArgumentCorrectness", "false", "", '{"tool_name": "t", "expected_arguments": {"a": 1}}']
    assert outcomes(run_sheet(sheet(row), task)) == ["error"]


def test_a_tool_counts_once_if_another_library_wrapped_the_hook_of_an_earlier_run(monkeypatch):
    tracer = TracerProvider().get_tracer("app")
    monkeypatch.setattr(Span, "start", Span.start)

    def task(_):
        wrapt.wrap_function_wrapper(Span, "start", lambda start, _, args, kwargs: start(*args, **kwargs))
        attributes = {"openinference.span.kind": "TOOL", "tool.name": "refund"}
        tracer.start_span("refund", attributes=attributes).end()
        return "done"

    for _ in range(2):
        [reply] = run_sheet(sheet(["q", "NotEmpty"]), task).replies.values()
        assert [call.name for call in reply.evidence.tool_calls] == ["refund"]
