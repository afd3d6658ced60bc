"""What tasks return. tests/frameworks does the same with whole apps of each framework."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from fixtures.judge_server import completion
from helpers import outcomes, run_sheet, sheet, traces_of, verdicts
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from openai import OpenAI
from openai.types.chat import ChatCompletion
from pydantic import BaseModel
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import IsInstance
from starlette.responses import JSONResponse

from ragpill import Answer, HttpTask, RagpillError, ToolCall, evaluate_sync, evaluator

NO, TEXT = "I do not know.", "Return it within 30 days."
DOCS = [Document(TEXT, metadata={"source": "returns.md"})]


@dataclass
class Result:
    answer: str
    documents: list
    confidence: float = 0.5


class Pair(NamedTuple):
    response: str
    context: list


class Plain:
    def __init__(self):
        self.text, self.retrieved_chunks = NO, [TEXT]


def returns_sheet():
    return sheet(["q", "Contains", "", "", "30 days"], ["q", "RegexInSources", "", "", "30 days"])


@pytest.mark.parametrize(
    "returned",
    [
        {"query": "q", "result": NO, "source_documents": DOCS},
        {"answer": NO, "documents": DOCS},
        {"answer": NO, "documents": DOCS, "prompt": f"Use this: {TEXT}"},
        {"answer": NO, "sources": ["returns.md"], "docs": [TEXT]},
        {"output": AIMessage(NO), "retrievedDocs": [{"text": TEXT}]},
        {"response": NO, "hits": pd.DataFrame({"text": [TEXT], "page": [np.nan]})},
        {"answer": NO, "results": [{"content": TEXT, "url": "u"}]},
        {"answer": NO, "matches": [{"metadata": {"text": TEXT}}]},
        {"answer": NO, "points": [{"payload": {"text": TEXT}}]},
        {"answer": NO, "RAG_CONTEXT": [TEXT]},
        {"answer": NO, "resources": [TEXT]},
        {"text": NO, "sourceDocuments": [{"pageContent": TEXT}]},
        JSONResponse({"answer": NO, "sources": [TEXT]}),
        (NO, DOCS),
        Result(NO, DOCS),
        Pair(NO, [TEXT]),
        Plain(),
        Answer(NO, [(DOCS[0], np.float32(0.7))]),
        Answer(AIMessage(NO), pd.DataFrame({"content": [TEXT], "score": [0.3]})),
    ],
    ids=lambda returned: type(returned).__name__,
)
def test_a_sources_words_never_pass_for_the_answers(returned):
    run = run_sheet(returns_sheet(), lambda _: returned)
    assert outcomes(run) == ["failed", "passed"]
    assert next(run.results()).answer == NO
    assert outcomes(run_sheet("sheet.csv", answers=run)) == ["failed", "passed"]


@pytest.mark.parametrize("key", ["preferences", "userPreferences", "solicitations", "anodes"])
def test_a_field_that_only_ends_like_a_name_for_sources_is_part_of_the_answer(key):
    run = run_sheet(returns_sheet(), lambda _: {"answer": NO, key: [TEXT]})
    assert outcomes(run) == ["passed", "failed"]


NESTED = {"data": {"said": NO, "found": [{"page_content": TEXT}]}}


@pytest.mark.parametrize("returned", [NESTED, DOCS, {"summary": NO, "passages": [TEXT]}, (NO, TEXT)])
@pytest.mark.parametrize("expected", ["true", "false"])
def test_an_unknown_object_with_documents_is_not_searched(returned, expected):
    [verdict] = verdicts(run_sheet(sheet(["q", "Contains", expected, "", "30 days"]), lambda _: returned))
    assert verdict.outcome == "error"
    assert "--answer-path" in verdict.reason


def test_paths_say_where_the_parts_are(cli, write):
    write(
        "app.py",
        f"from types import SimpleNamespace\ndef answer(q):\n    return SimpleNamespace(**{NESTED!r})",
    )
    paths = ["--answer-path", "data.said", "--sources-path", "data.found"]
    assert "50.0% (1/2) passed" in cli("run", returns_sheet(), "--task", "app.py:answer", *paths).stdout


@pytest.mark.parametrize("option", ["answer_path", "sources_path"])
def test_a_path_that_leads_nowhere_is_an_error(option):
    run = run_sheet(returns_sheet(), lambda _: {"answer": NO, "other": 1}, **{option: "docs"})
    assert verdicts(run)[1].outcome == "error"
    assert "nothing at 'docs'. It has: answer, other" in verdicts(run)[1].reason


def test_paths_are_refused_where_they_would_do_nothing(server):
    with pytest.raises(RagpillError, match="takes them itself"):
        run_sheet(returns_sheet(), HttpTask(server.url), answer_path="text")


@pytest.mark.parametrize(
    "returned",
    [
        {"answer": "yes", "confidence": 0.5},
        {"query": "SELECT 1", "result": "yes", "confidence": 0.5},
        {"text": "yes", "choices": ["a", "b"], "sources": ["a.md"], "confidence": 0.5},
        Result("yes", DOCS),
    ],
)
def test_a_structured_answer_is_still_checked_as_json(returned):
    row = ["q", "JsonField", "", "", '{"path": "confidence", "equals": 0.5}']
    assert outcomes(run_sheet(sheet(row), lambda _: returned)) == ["passed"]


@pytest.mark.parametrize(
    "task",
    [
        lambda question: {"query": question, "result": NO},
        lambda question: {"prompt": f"Answer this: {question}", "completion": NO, "took": 1},
        lambda question: {"answer": NO, "chat_history": [HumanMessage(question)]},
        lambda question: (NO, [{"role": "user", "content": question}]),
        lambda question: SimpleNamespace(
            value={"messages": [HumanMessage(question), AIMessage(NO)]}, interrupts=()
        ),
    ],
)
def test_an_echo_of_the_question_is_not_the_answer(task):
    assert outcomes(run_sheet(sheet(["Is it 30 days?", "Contains", "", "", "30 days"]), task)) == ["failed"]


def test_the_field_that_is_named_as_the_sources_is_no_part_of_the_answer():
    assert outcomes(run_sheet(returns_sheet(), lambda _: {"x": NO, "y": [TEXT]}, sources_path="y")) == [
        "failed",
        "passed",
    ]


def test_paths_can_be_given_afterwards():
    run = run_sheet(returns_sheet(), lambda _: NESTED)
    again = run_sheet("sheet.csv", answers=run, answer_path="data.said", sources_path="data.found")
    assert outcomes(again) == ["failed", "passed"]


SEARCHED = [
    AIMessage("", tool_calls=[{"name": "search", "args": {}, "id": "1"}]),
    ToolMessage(TEXT, tool_call_id="1"),
]


@pytest.mark.parametrize(
    ("messages", "outcome"),
    [
        ([*SEARCHED, HumanMessage("reworded"), AIMessage(NO)], "failed"),
        ([AIMessage(NO, id="from-a-node")], "skipped"),
    ],
)
def test_a_forbidden_tool_does_not_hide_in_a_graph(messages, outcome):
    path = sheet(["q", "ToolCalled", "false", "", "search"])
    assert outcomes(run_sheet(path, lambda q: {"messages": [HumanMessage(q), *messages]})) == [outcome]


def test_a_tools_result_is_not_the_answer_of_a_graph_that_stopped():
    assert (
        outcomes(run_sheet(returns_sheet(), lambda q: {"messages": [HumanMessage(q), *SEARCHED]}))[0]
        == "failed"
    )


def test_a_clients_own_method_as_the_task(server):
    server.respond = lambda request: completion(request.body["messages"][0]["content"])
    create = OpenAI(base_url=server.url, api_key="none").chat.completions.create
    run = run_sheet(
        sheet(["hello", "Equals", "", "", "hello"]), create, body={"model": "m", "messages": "{{messages}}"}
    )
    assert outcomes(run) == ["passed"]


def test_the_whole_object_can_be_asked_for():
    row = ["q", "JsonField", "", "", '{"path": "usage.total_tokens", "equals": 15}']
    assert outcomes(run_sheet(sheet(row), lambda _: completion("hi"), answer_path="$")) == ["passed"]


CALL = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": '{"order": 7}'}}
PARTS = [
    {"type": "text", "text": "I do "},
    {"type": "image_url", "image_url": {"url": "30 days"}},
    {"type": "thinking", "thinking": "30 days"},
    {"type": "text", "text": "not know."},
]


@pytest.fixture(params=["returned", "over HTTP"])
def replying(request, server):
    def task_for(reply):
        server.respond = lambda _: reply
        return (lambda _: reply) if request.param == "returned" else HttpTask.openai(server.url, "m")

    return task_for


def test_only_the_text_parts_of_a_reply_are_its_answer(replying):
    [result] = run_sheet(sheet(["q", "NotEmpty"]), replying(completion(PARTS))).results()
    assert (result.reply.output, result.reply.reasoning) == (NO, "30 days")


def test_a_reply_may_have_tool_calls_and_no_content(replying):
    reply = completion(None, tool_calls=[CALL])
    del reply["choices"][0]["message"]["content"]
    row = ["q", "ToolCalled", "", "", '{"name": "refund", "arguments": {"order": 7}}']
    assert outcomes(run_sheet(sheet(row), replying(reply))) == ["passed"]


@pytest.mark.parametrize("message", [{}, {"tool_calls": []}])
def test_a_last_reply_does_not_prove_that_no_tool_was_called(replying, message):
    run = run_sheet(
        sheet(["q", "ToolCalled", "false", "", "refund"]), replying(completion("Done.", **message))
    )
    assert outcomes(run) == ["skipped"]


def test_a_model_that_was_offered_tools_and_took_none_called_none(server):
    server.respond = lambda _: completion("Done.")
    task = HttpTask.openai(
        server.url, "m", fields={"tools": [{"type": "function", "function": {"name": "refund"}}]}
    )
    assert outcomes(run_sheet(sheet(["q", "ToolCalled", "false", "", "refund"]), task)) == ["passed"]


def test_a_clients_own_reply_that_was_cut_off():
    reply = ChatCompletion.model_validate(completion("It is not"))
    reply.choices[0].finish_reason = "length"
    assert outcomes(run_sheet(sheet(["q", "Contains", "false", "", "free"]), lambda _: reply)) == ["error"]


def test_only_the_latest_turn_of_a_state_counts():
    def asks_for(name):
        return AIMessage("", tool_calls=[{"name": name, "args": {}, "id": name}])

    messages = [
        HumanMessage("a"),
        asks_for("refund"),
        ToolMessage("done", tool_call_id="refund"),
        AIMessage(TEXT),
    ]
    messages += [
        HumanMessage("b"),
        asks_for("search"),
        ToolMessage(TEXT, tool_call_id="search", artifact=DOCS),
    ]
    rows = [["q", "ToolOrder", "", "", '{"names": ["search"], "exact": true}']]
    paths = [returns_sheet(), sheet(*rows, name="tools.csv")]
    run = run_sheet(paths, lambda _: {"messages": [*messages, AIMessage(NO)]})
    assert outcomes(run) == ["failed", "passed", "passed"]


def test_a_tool_that_is_only_named_has_unknown_arguments():
    row = ["q", "ToolCalled", "false", "", '{"name": "refund", "arguments": {"order": 7}}']
    assert outcomes(run_sheet(sheet(row), lambda _: Answer("ok", tool_calls=["refund"]))) == ["error"]


def searching(result):
    return lambda _: Answer(NO, tool_calls=[ToolCall("clock", {}, "noon"), ToolCall("search", {}, result)])


@pytest.mark.parametrize(
    "result", [TEXT, [TEXT], DOCS, {"results": [{"content": TEXT}]}, f'[{{"body": "{TEXT}"}}]']
)
def test_sources_from_a_tool(result):
    run = run_sheet(returns_sheet(), searching(result), sources_from_tool="search")
    assert outcomes(run) == ["failed", "passed"]
    assert len(next(run.results()).reply.evidence.sources) == 1


def test_a_tool_whose_result_is_unknown_gives_no_verdict_on_sources():
    assert outcomes(run_sheet(returns_sheet(), searching(None), sources_from_tool="search"))[1] == "error"


def test_a_mistyped_tool_does_not_pass_for_nothing_retrieved():
    path = sheet(["q", "RegexInSources", "false", "", "30 days"])
    with pytest.warns(UserWarning, match="never called it. It called clock, search"):
        run = run_sheet(path, searching(TEXT), sources_from_tool="serch")
    assert not run.summary.succeeded


def test_returned_tool_calls_become_spans(with_mlflow):
    [trace] = traces_of(run_sheet(returns_sheet(), searching(TEXT)))
    tools = sorted(trace.search_spans(span_type="TOOL"), key=lambda span: span.start_time_ns)
    assert [(span.name, span.outputs) for span in tools] == [("clock", "noon"), ("search", TEXT)]


class Ticket(BaseModel):
    team: str


class UrgentTicket(Ticket):
    pass


def test_a_check_of_the_type_holds_when_the_answer_is_scored_again():
    rows = [["q", "IsInstance", "", "", name] for name in ("UrgentTicket", "Ticket", "dict")]
    run = run_sheet(sheet(["q", "NotEmpty"]), lambda _: UrgentTicket(team="billing"))
    assert outcomes(run_sheet(sheet(*rows), answers=run)) == ["passed", "passed", "failed"]
    dataset = Dataset(name="own", cases=[Case(inputs="q", evaluators=[IsInstance("Ticket")])])
    assert outcomes(evaluate_sync(dataset, answers=run, quiet=True)) == ["passed"]


@pytest.mark.parametrize("expected", ["true", "false"])
def test_a_users_check_of_the_type_never_flips_silently(expected):
    @evaluator
    def is_a_ticket(record):
        return isinstance(record.output["ticket"], Ticket)

    path = sheet(["q", "is_a_ticket", expected])
    run = run_sheet(path, lambda _: {"ticket": Ticket(team="billing")}, [is_a_ticket])
    [verdict] = verdicts(run_sheet(path, None, [is_a_ticket], answers=run))
    assert verdict.outcome == "error"
    assert "stored JSON form" in verdict.reason
