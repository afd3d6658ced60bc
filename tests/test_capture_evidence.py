"""How spans are read, for shapes that the apps in tests/frameworks do not make."""

import json

import mlflow
import pytest
from helpers import run_sheet, sheet
from opentelemetry import trace
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from pydantic_ai import Agent, ApprovalRequired, DeferredToolRequests
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.models.test import TestModel

from ragpill import ToolCall
from ragpill.results.answers import Evidence

NO_REFUND = ["q", "ToolCalled", "false", "", "refund"]
SAYS_HELLO = {"type": "text", "content": "Hello"}
ASKS_FOR_A_REFUND = {"type": "tool_call", "id": "1", "name": "refund", "arguments": {"order": 7}}


def result_of(work, row=("q", "NotEmpty")):
    def task(_):
        work()
        return "ok"

    [result] = run_sheet(sheet(row), task).results()
    assert result.reply.error is None
    return result


def evidence_of(work):
    return result_of(work).reply.evidence or Evidence()


def texts_of(work):
    return [source.text for source in evidence_of(work).sources]


def span(attributes, name="step", tracer="app"):
    return trace.get_tracer(tracer).start_as_current_span(name, attributes=attributes)


def request(part=None, tokens=None, tracer="app"):
    attributes = {"gen_ai.operation.name": "chat"}
    if part:
        attributes["gen_ai.output.messages"] = json.dumps([{"role": "assistant", "parts": [part]}])
    if tokens:
        attributes |= {"gen_ai.usage.input_tokens": tokens, "gen_ai.usage.output_tokens": 1}
    return span(attributes, tracer=tracer)


@mlflow.trace(span_type="RETRIEVER")
def retrieve(*texts):
    return list(texts)


@mlflow.trace(span_type="RERANKER")
def keep(documents, count):
    return documents[:count]


@pytest.mark.parametrize(
    ("replies", "outcome"),
    [
        ([], "skipped"),
        ([SAYS_HELLO], "passed"),
        ([SAYS_HELLO, None], "skipped"),
        ([ASKS_FOR_A_REFUND, SAYS_HELLO], "error"),
        ([{"type": "mcp_call", "name": "refund"}], "failed"),
    ],
)
def test_an_agent_without_tool_spans_is_judged_by_its_models_replies(replies, outcome):
    @mlflow.trace(span_type="AGENT")
    def agent():
        for reply in replies:
            with request(reply):
                pass

    assert result_of(agent, NO_REFUND).verdict.outcome == outcome


def test_a_call_that_awaits_approval_was_not_made():
    def refund() -> str:
        raise ApprovalRequired

    agent = Agent(
        TestModel(), tools=[refund], output_type=[str, DeferredToolRequests], capabilities=[Instrumentation()]
    )
    assert result_of(lambda: agent.run_sync("q"), NO_REFUND).verdict.outcome == "passed"


def test_a_tool_that_calls_itself_with_other_arguments_is_called_twice():
    @mlflow.trace(span_type="TOOL")
    def refund(order):
        return refund(order - 1) if order else "done"

    assert [call.arguments for call in evidence_of(lambda: refund(1)).tool_calls] == [
        {"order": 1},
        {"order": 0},
    ]


def test_arguments_that_a_tool_takes_as_keywords_have_their_own_names():
    @mlflow.trace(span_type="TOOL")
    def refund(order, **kwargs):
        return "done"

    calls = evidence_of(lambda: refund(7, amount=30)).tool_calls
    assert calls == [ToolCall("refund", {"order": 7, "amount": 30}, "done")]


def test_alike_calls_at_the_same_time_each_count_once_under_two_tracers():
    def work():
        attributes = {"gen_ai.tool.name": "refund"}
        spans = [trace.get_tracer(name).start_span("tool", attributes=attributes) for name in "aabb"]
        for started in spans:
            started.end()

    assert len(evidence_of(work).tool_calls) == 2


def test_tokens_are_unknown_if_one_request_has_no_counts():
    def work():
        for tokens in (10, None):
            with request(SAYS_HELLO, tokens):
                pass

    assert evidence_of(work).usage is None


def test_two_tracers_requests_one_after_the_other_both_count():
    def work():
        for tracer in "ab":
            with request(SAYS_HELLO, 10, tracer):
                pass

    assert evidence_of(work).usage.total_tokens == 22


def test_reasoning_that_is_only_in_the_total_counts_as_output():
    def work():
        counts = {"llm.token_count.prompt": 10, "llm.token_count.completion": 1, "llm.token_count.total": 50}
        with span({"openinference.span.kind": "LLM", **counts}):
            pass

    assert evidence_of(work).usage.output_tokens == 40


def test_the_last_of_two_rerankers_has_the_last_word():
    assert texts_of(lambda: keep(keep(retrieve("a", "b", "c"), 2), 1)) == ["a"]


def test_a_reranker_replaces_only_the_results_that_it_chose_from():
    def work():
        first, _ = retrieve("a", "b"), retrieve("c", "d")
        keep(first, 1)

    assert texts_of(work) == ["a", "c", "d"]


def test_two_searches_with_a_document_in_common_are_each_reranked():
    def work():
        keep(retrieve("a", "b", "c"), 2)
        keep(retrieve("d", "a", "b"), 1)

    assert texts_of(work) == ["a", "b", "d"]


@pytest.mark.parametrize(("limit", "outcome"), [(50, "error"), (200, "failed")])
def test_a_document_that_was_cut_short_is_an_error(limit, outcome):
    tracer = TracerProvider(span_limits=SpanLimits(max_span_attribute_length=limit)).get_tracer("app")
    attributes = {"openinference.span.kind": "RETRIEVER"}
    attributes["retrieval.documents.0.document.content"] = "x" * 100 + " secret"
    row = ["q", "RegexInSources", "false", "", "secret"]
    result = result_of(lambda: tracer.start_span("search", attributes=attributes).end(), row)
    assert result.verdict.outcome == outcome


def test_a_retriever_span_that_records_nothing_is_no_proof_of_no_documents():
    def work():
        with span({"openinference.span.kind": "RETRIEVER"}):
            pass

    assert "recorded no outputs" in evidence_of(work).sources_error


def test_a_postprocessor_that_may_have_changed_the_text_is_an_error():
    document = {"retrieval.documents.0.document.id": "n1", "retrieval.documents.0.document.content": "a"}
    printed = json.dumps(["<NodeWithScore(node=TextNode(id_=n1), score=1.0)>"])

    def work():
        with span({"openinference.span.kind": "RETRIEVER", **document}):
            pass
        with span({"output.value": printed}, "MetadataReplacementPostProcessor._postprocess_nodes"):
            pass

    assert "does not record their text" in evidence_of(work).sources_error
