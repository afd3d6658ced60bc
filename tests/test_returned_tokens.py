"""The tokens of a returned reply, which may be the last of several requests."""

import pytest
from helpers import run_sheet, sheet
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from opentelemetry import trace

from ragpill import Answer

USAGE = {"input_tokens": 90, "output_tokens": 10, "total_tokens": 100}
REPLY = AIMessage("Done.", usage_metadata=USAGE)
RESPONSE = {
    "object": "response",
    "output": [{"type": "message", "content": [{"type": "output_text", "text": "Done."}]}],
    "usage": USAGE,
}
TOOL = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "refund"}
UNCOUNTED = {"gen_ai.operation.name": "chat"}


def request(sent, received):
    return UNCOUNTED | {"gen_ai.usage.input_tokens": sent, "gen_ai.usage.output_tokens": received}


def app(returned, *spans):
    def task(_):
        for attributes in spans:
            with trace.get_tracer("app").start_as_current_span("step", attributes=attributes):
                pass
        return returned

    return task


def limited_to(tokens, task, expected="true"):
    """The verdict of `MaxTokens`, and the run's cost at a dollar for each token."""
    run = run_sheet(sheet(["q", "MaxTokens", expected, "", tokens]), task, prices={"*": (1e6, 1e6)})
    return next(run.results()).verdict, run.usage.cost


WITH_EARLIER_REQUESTS = {
    "listed tool calls": app(Answer(REPLY, tool_calls=["refund"])),
    "tool calls in a dict": app({"answer": REPLY, "tool_calls": ["refund"]}),
    "a tool's span": app(REPLY, TOOL),
    "a tool's span and an Answer": app(Answer(REPLY), TOOL),
    "spans without counts": app(REPLY, UNCOUNTED, UNCOUNTED),
    "a span of another request": app(REPLY, request(5, 1)),
    "a state and spans without counts": app({"messages": [HumanMessage("q"), REPLY]}, UNCOUNTED, UNCOUNTED),
    "trimmed messages": app([ToolMessage("paid", tool_call_id="1"), REPLY]),
    "a previous response": app(RESPONSE | {"previous_response_id": "resp_1"}),
    "two streamed responses": lambda _: iter([{"type": "response.completed", "response": RESPONSE}] * 2),
}
with_earlier_requests = pytest.mark.parametrize(
    "task", WITH_EARLIER_REQUESTS.values(), ids=WITH_EARLIER_REQUESTS
)


@with_earlier_requests
def test_too_few_tokens_neither_pass_nor_give_a_cost(task):
    verdict, cost = limited_to(150, task)
    assert verdict.outcome == "failed"
    assert "at least 100 tokens, but what it returned leaves out earlier requests" in verdict.reason
    assert cost is None


@with_earlier_requests
def test_a_lower_bound_over_the_limit_decides(task):
    verdict, _ = limited_to(50, task)
    assert verdict.reason == "the app used at least 100 tokens, more than 50"


def test_a_lower_bound_under_the_limit_does_not_prove_that_it_was_exceeded():
    verdict, _ = limited_to(150, app(REPLY, TOOL), expected="false")
    assert verdict.outcome == "skipped"


def test_a_lower_bound_is_kept_when_the_answer_is_scored_again():
    path = sheet(["q", "MaxTokens", "", "", 150])
    again = run_sheet(path, answers=run_sheet(path, app(REPLY, TOOL)))
    assert "at least 100 tokens" in next(again.results()).verdict.reason


@pytest.mark.parametrize(
    ("task", "counted"),
    [
        (app(REPLY), "100 tokens in the one request that its reply reports"),
        (app(Answer(REPLY, tool_calls=[])), "100 tokens in the one request that its reply reports"),
        (app(REPLY, UNCOUNTED, TOOL), "100 tokens in the one request that its reply reports"),
        (
            app({"messages": [HumanMessage("q"), REPLY]}),
            "100 tokens in the requests that its messages report",
        ),
        (app(REPLY, request(90, 10), TOOL), "100 tokens"),
        (app(Answer("Done.", tokens=100), TOOL), "100 tokens"),
    ],
)
def test_a_pass_says_what_was_counted(task, counted):
    verdict, cost = limited_to(150, task)
    assert verdict.reason == f"the app used {counted} (at most 150)"
    assert cost == 100


@pytest.mark.parametrize(
    "task",
    [
        app(REPLY, request(90, 10), request(90, 10)),
        app(Answer(REPLY), request(90, 10), request(90, 10)),
        app(Answer(REPLY, tool_calls=["refund"]), request(90, 10), request(90, 10)),
        app(Answer(REPLY, tool_calls=["refund"], tokens=200)),
    ],
)
def test_the_whole_count_wins_over_the_last_replys(task):
    verdict, cost = limited_to(150, task)
    assert verdict.reason == "the app used 200 tokens, more than 150"
    assert cost == 200


def test_the_apps_own_cost_stands_when_its_tokens_are_not_known():
    _, cost = limited_to(150, app(Answer(REPLY, tool_calls=["refund"], cost=0.5)))
    assert cost == 0.5
