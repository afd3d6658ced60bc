"""What a returned graph state or list of messages proves about the tools that ran."""

import pytest
from helpers import try_row
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from ragpill import Answer

QUESTION = HumanMessage("q")
REPLY = AIMessage("Done.", id="run-1", response_metadata={"model_name": "m"})
SEARCHED = [
    AIMessage("", tool_calls=[{"name": "search", "args": {}, "id": "1"}]),
    ToolMessage("found", tool_call_id="1", name="search"),
]


def forbidding_refund(returned):
    return try_row("ToolCalled", "refund", returned, expected="false")


@pytest.mark.parametrize(
    "returned",
    [
        {"messages": [QUESTION, REPLY]},
        {"messages": [QUESTION, REPLY], "structured_response": {"text": "Done."}},
        {"messages": [HumanMessage("earlier"), *SEARCHED, REPLY, QUESTION, REPLY]},
        [QUESTION, REPLY],
        [{"role": "user", "content": "q"}, {"role": "assistant", "content": "Done."}],
        iter([{"messages": [QUESTION]}, {"messages": [QUESTION, REPLY]}]),
        iter([{"ask": {"messages": [QUESTION]}}, {"think": {"messages": [REPLY]}}]),
    ],
    ids=["state", "structured", "earlier turn", "messages", "dicts", "values", "updates"],
)
def test_messages_without_a_tool_call_do_not_prove_that_none_was_made(returned):
    verdict = forbidding_refund(returned)
    assert verdict.outcome == "skipped"
    assert "may have made one outside them. Trace the app" in verdict.reason


def test_messages_without_a_tool_call_do_not_pass_a_limit_on_calls():
    assert try_row("MaxToolCalls", "0", {"messages": [QUESTION, REPLY]}).outcome == "failed"


@pytest.mark.parametrize(
    "returned", [Answer(REPLY, tool_calls=[]), {"input": "q", "output": "Done.", "intermediate_steps": []}]
)
def test_a_list_of_every_call_proves_that_none_was_made(returned):
    assert forbidding_refund(returned).outcome == "passed"


def test_a_verdict_that_rests_on_messages_says_so():
    verdict = forbidding_refund({"messages": [QUESTION, *SEARCHED, REPLY]})
    assert verdict.outcome == "passed"
    assert "the app called search in the messages that it returned" in verdict.reason


def test_a_tool_message_that_no_reply_asked_for_is_a_call():
    by_a_node = ToolMessage("paid", tool_call_id="2", name="refund")
    assert forbidding_refund({"messages": [QUESTION, *SEARCHED, by_a_node, REPLY]}).outcome == "failed"


def test_a_tool_that_only_an_event_shows_is_a_call():
    state = {"messages": [QUESTION, *SEARCHED, REPLY]}
    events = [
        {"event": "on_tool_start", "name": "refund", "run_id": "2", "parent_ids": ["1"], "data": {}},
        {"event": "on_chain_end", "run_id": "1", "parent_ids": [], "data": {"output": state}},
    ]
    assert forbidding_refund(iter(events)).outcome == "failed"
