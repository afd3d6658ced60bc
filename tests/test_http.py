import pytest
from fixtures.judge_server import completion
from helpers import numbered_sheet, outcomes, run_sheet, sheet, stored_bytes, verdicts

from ragpill import HttpTask, load_run


def test_a_json_service_from_the_command_line(server, cli, monkeypatch):
    question = 'Say "hi", \\ {{history}}\nπ'
    monkeypatch.setenv("MY_HEADER", "hunter2-hunter2")
    server.respond = lambda r: {
        "data": [{"text": f"{r.body['in']['q']} {r.headers['X-Key']}"}],
        "docs": [{"content": "atlas"}],
    }
    path = sheet([question, "Contains", "", "", "π"], [question, "RegexInSources", "", "", "atlas"])
    options = [
        "--body",
        '{"in": {"q": "{{question}}"}, "k": 3}',
        "--answer-path",
        "data.0.text",
        "--sources-path",
        "docs",
    ]
    result = cli(
        "run",
        path,
        "--task",
        f"{server.url}/ask?api_key=in-the-url-1",
        *options,
        "--header",
        "X-Key=MY_HEADER",
        "--out",
        "r.json",
    )
    assert result.returncode == 0
    assert server.requests[0].body == {"in": {"q": question}, "k": 3}
    for secret in (b"hunter2", b"in-the-url"):
        assert secret not in stored_bytes() + result.stdout.encode()


def test_an_openai_compatible_endpoint_gets_the_conversation(server, cli, monkeypatch):
    monkeypatch.setenv("RAGPILL_TASK_API_KEY", "sk-task-123456")
    server.respond = lambda request: completion(f"{len(request.body['messages'])} messages")
    path = sheet(
        ["a", "Contains", "", "", "1", "c"], ["b", "Contains", "", "", "3", "c"], extra=["conversation_id"]
    )
    assert cli("run", path, "--task", f"{server.url}/v1", "--model", "m").returncode == 0
    request = server.requests[1]
    assert (request.path, request.headers["Authorization"]) == (
        "/v1/chat/completions",
        "Bearer sk-task-123456",
    )
    assert request.body["messages"][1] == {"role": "assistant", "content": "1 messages"}
    assert load_run().usage.total_tokens == 30


def test_one_pooled_client_without_cookies(server):
    server.respond = lambda _: (200, {"Set-Cookie": "session=1"}, {"answer": "ok"})
    assert run_sheet(numbered_sheet(10), HttpTask(server.url), concurrency=1).summary.passed == 10
    assert len({request.port for request in server.requests}) == 1
    assert not any(request.headers["Cookie"] for request in server.requests)


def test_transient_faults_are_retried_but_a_failed_check_is_not(server):
    faults = [(429, {"Retry-After": "2"}, {}), (502, {}, {}), None]
    server.respond = lambda _: faults.pop(0) if faults else {"answer": "wrong"}
    assert outcomes(run_sheet(numbered_sheet(1), HttpTask(server.url))) == ["failed"]
    assert len(server.requests) == 4 and server.requests[1].time - server.requests[0].time >= 2


@pytest.mark.parametrize(
    ("reply", "requests", "words"),
    [
        ((400, {}, {"why": "too long"}), 1, "too long"),
        ((307, {"Location": "/elsewhere"}, {}), 1, "307"),
        ((500, {}, {}), 2, "500"),
        ({"result": "x"}, 1, "nothing at 'answer'"),
        ({"answer": None}, 1, "null"),
    ],
)
def test_faults_are_errors_that_name_the_cause(server, reply, requests, words):
    server.respond = lambda _: reply
    [verdict] = verdicts(
        run_sheet(sheet(["q", "Contains", "false", "", "x"]), HttpTask(server.url), retries=1)
    )
    assert verdict.outcome == "error" and words in verdict.reason
    assert len(server.requests) == requests


def test_requests_per_minute(server):
    server.respond = lambda _: {"answer": "ok"}
    assert (
        run_sheet(numbered_sheet(8), HttpTask(server.url), requests_per_minute=240, timeout=1).summary.passed
        == 8
    )
    assert server.requests[-1].time - server.requests[0].time >= 1.4
