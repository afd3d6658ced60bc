import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from fixtures.judge_server import completion, fair_reply, prompt_of, rubrics_of, rulings_for
from helpers import assert_holds, outcomes, run_sheet, sheet, stored_bytes, try_row, verdicts
from hypothesis import given
from hypothesis import strategies as st
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from ragpill import Answer, load_run, load_testset
from ragpill.judge import JudgeSettings
from ragpill.judge.prompt import read_reply


def rubrics(*words, questions=("q",)):
    return sheet(
        *([question, "LLMJudge", "", "", f"Mentions {word}"] for question in questions for word in words)
    )


def says(text):
    return lambda _: text


def test_both_values_of_expected(judge):
    assert_holds("LLMJudge", "Mentions cats", "cats", True)
    assert_holds("LLMJudge", "Mentions cats", "dogs", False)


def test_rubrics_share_a_request_and_pair_by_key(judge):
    run = run_sheet(rubrics(*(f"w{n}" for n in range(10))), says("w0 w3 w9"))
    assert [v.reason for v in verdicts(run)] == [f"looked for w{n}" for n in range(10)]
    assert [n for n, outcome in enumerate(outcomes(run)) if outcome == "passed"] == [0, 3, 9]
    assert sorted(len(rubrics_of(request)) for request in judge.requests) == [2, 8]
    assert (run.judge_usage.total_tokens, run.usage.total_tokens) == (30, 0)


def test_plain_pydantic_evals_batches_too_and_a_setting_stops_it(judge):
    report = load_testset(rubrics("a1", "b1")).evaluate_sync(says("a1"), progress=False)
    assert [a.value for a in report.cases[0].assertions.values()] == [True, False]
    assert len(judge.requests) == 1
    run_sheet("sheet.csv", says("a1"), judge=JudgeSettings(batch_size=1))
    assert len(judge.requests) == 3


def test_the_cache_is_per_rubric_and_keyed_by_what_matters(judge, monkeypatch):
    def asked(path, answer="a1", **options):
        judge.requests.clear()
        calls = []
        run_sheet(path, lambda q: calls.append(q) or answer, **options)
        assert calls == ["q"]
        return sorted(rubric[-2:] for request in judge.requests for rubric in rubrics_of(request).values())

    assert asked(rubrics("a1", "b1")) == ["a1", "b1"]
    assert asked(rubrics("b1", "a1")) == []
    assert asked(rubrics("a1", "c1")) == ["c1"]
    assert asked(rubrics("a1"), answer="other") == ["a1"]
    assert asked(rubrics("a1"), cache=False) == ["a1"]
    for name, value in (("TEMPERATURE", "0.5"), ("MODEL", "other"), ("BASE_URL", f"{judge.url}/v2")):
        monkeypatch.setenv(f"RAGPILL_JUDGE_{name}", value)
        assert asked(rubrics("a1")) == ["a1"]


def test_votes_are_separate_draws(judge):
    draws = iter([False, True, True])
    judge.respond = lambda _: completion(json.dumps({"r1": {"reason": "hm", "holds": next(draws)}}))
    for _ in range(2):
        verdict = try_row("LLMJudge", '{"rubric": "x", "votes": 3}', "a")
        assert (verdict.outcome, verdict.reason, len(judge.requests)) == ("passed", "hm (2 of 3 votes)", 3)


@pytest.mark.parametrize("entry", [None, {"reason": "r"}, {"reason": "r", "holds": "yes"}, "true"])
def test_a_bad_verdict_is_retried_and_then_an_error_on_that_rubric_alone(judge, entry):
    def respond(request):
        spoiled = {key: entry for key, rubric in rubrics_of(request).items() if "bad" in rubric}
        return completion(json.dumps(rulings_for(request) | spoiled))

    judge.respond = respond
    path = sheet(["q", "LLMJudge", "", "", "Mentions good"], ["q", "LLMJudge", "false", "", "Mentions bad"])
    good, bad = verdicts(run_sheet(path, says("good")))
    assert (good.outcome, bad.outcome, len(judge.requests)) == ("passed", "error", 3)
    assert bad.reason.startswith("the judge") and json.loads(bad.details["reply"]) == {"r1": entry}
    judge.respond = fair_reply
    assert outcomes(run_sheet(path, says("good"))) == ["passed", "passed"]


@given(
    st.lists(
        st.tuples(st.booleans(), st.text(min_size=1).map(str.strip).filter(bool)), min_size=1, max_size=8
    ),
    st.data(),
)
def test_a_reply_is_read_whole_or_not_at_all(rulings, data):
    text = json.dumps({f"r{n}": {"reason": why, "holds": holds} for n, (holds, why) in enumerate(rulings, 1)})
    assert read_reply(f"```json\n{text}\n```", len(rulings)) == rulings
    assert read_reply(text[: data.draw(st.integers(0, len(text) - 1))], len(rulings)) == [None] * len(rulings)
    assert read_reply(f"It said {text} and I say {text}", len(rulings)) == [None] * len(rulings)


def test_transient_faults_back_off_and_honour_retry_after(judge):
    faults = [(429, {"Retry-After": "2"}, {}), (503, {}, {}), None]
    judge.respond = lambda request: faults.pop(0) if faults else fair_reply(request)
    assert try_row("LLMJudge", "Mentions a", "a").outcome == "passed"
    assert len(judge.requests) == 4 and judge.requests[1].time - judge.requests[0].time >= 2


def test_a_server_without_response_format(judge):
    judge.respond = lambda request: (
        (400, {}, {}) if "response_format" in request.body else fair_reply(request)
    )
    assert outcomes(run_sheet(rubrics("a", questions="qr"), says("a"), concurrency=1)) == ["passed"] * 2
    assert len(judge.requests) == 3


def test_a_rejected_key_stops_the_run_and_keeps_its_answers(judge, monkeypatch):
    monkeypatch.setenv("RAGPILL_JUDGE_API_KEY", "sk-rejected-123456")
    judge.respond = lambda _: (401, {}, {"error": {"message": "bad key sk-rejected-123456"}})
    asked, path = [], rubrics("a", questions=[f"q{n}" for n in range(200)])

    def task(question):
        asked.append(question)
        return "a"

    with pytest.warns(UserWarning, match="stopped early.*RAGPILL_JUDGE_API_KEY"):
        run = run_sheet(path, task)
    assert run.status == "stopped" and not run.summary.succeeded
    assert 0 < len(asked) == len(load_run().replies) < 200
    assert b"sk-rejected" not in stored_bytes()
    judge.respond = fair_reply
    assert run_sheet(path, task, resume=True).summary.passed == len(asked) == 200


def test_the_limits_are_the_judges_own(judge):
    judge.respond = lambda request: time.sleep(0.1) or fair_reply(request)
    path = rubrics("a", "b", questions=[f"q{n}" for n in range(12)])
    run_sheet(path, says("a"), judge=JudgeSettings(concurrency=3, batch_size=1))
    assert judge.most_in_flight == 3
    judge.requests.clear()
    slow = JudgeSettings(requests_per_minute=300, cache=False)
    assert run_sheet(path, says("a"), judge=slow, timeout=1).summary.error == 0
    assert judge.requests[-1].time - judge.requests[0].time >= 1.8


def test_what_the_judge_is_shown(judge, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-another-host")
    try_row("LLMJudge", "x", "first", reference="Αθήνα")
    first = prompt_of(judge.requests[0])
    assert "Αθήνα" in first and "<question-" in first and "<source" not in first
    assert "sk-for-another-host" not in str(judge.requests[0].headers)
    try_row("LLMJudge", '{"rubric": "x", "include_input": false}', first)
    second = prompt_of(judge.requests[1])
    closing = second.rpartition("\nRubrics:")[0].splitlines()[-1]
    assert second.count(closing) == 1 and second.startswith("<answer-")
    try_row("Grounded", "", Answer("a", ["the one source"]))
    assert "the one source" in prompt_of(judge.requests[2])


def test_any_pydantic_ai_model_can_judge():
    model = FunctionModel(lambda *_: ModelResponse([TextPart('{"r1": {"reason": "no", "holds": false}}')]))
    assert try_row("LLMJudge", "x", "a", judge=JudgeSettings(model=model)).outcome == "failed"


def test_stock_judges_use_the_configured_judge(judge):
    assert try_row("pydantic-evals/LLMJudge", "Is fine", "a", "false").outcome == "failed"
    assert len(judge.requests) == 1


@pytest.mark.parametrize("model", [None, "nonsense"])
def test_without_a_judge_the_app_is_not_called(cli, write, monkeypatch, tmp_path, model):
    if model:
        monkeypatch.setenv("RAGPILL_JUDGE_MODEL", model)
    write("app.py", "def answer(q): open('called', 'w')")
    result = cli("run", rubrics("a"), "--task", "app.py:answer")
    assert result.returncode == 2 and "RAGPILL_JUDGE_MODEL" in result.stderr
    assert not (tmp_path / "called").exists()


@pytest.mark.parametrize(
    "first", [completion(None), completion(""), completion('{"r1": {"reason": "It'), {"choices": []}]
)
def test_an_empty_or_cut_off_reply_is_asked_for_again(judge, first):
    replies = [first]
    judge.respond = lambda request: replies.pop() if replies else fair_reply(request)
    assert try_row("LLMJudge", "Mentions a", "a").outcome == "passed" and len(judge.requests) == 2


def test_a_named_provider_gets_the_key_and_its_cost_is_reported(server, monkeypatch):
    server.respond = lambda request: fair_reply(request) | {"model": "gpt-4o-mini"}
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("RAGPILL_JUDGE_MODEL", "openai-chat:gpt-4o-mini")
    monkeypatch.setenv("RAGPILL_JUDGE_API_KEY", "sk-of-the-judge")
    run = run_sheet(rubrics("a"), says("a"))
    assert outcomes(run) == ["passed"] and run.judge_usage.cost > 0
    assert server.requests[0].headers["Authorization"] == "Bearer sk-of-the-judge"


HOLDS, DOES_NOT = (json.dumps({"r1": {"reason": "r", "holds": holds}}) for holds in (True, False))


def ending(reason, content=HOLDS):
    reply = completion(content)
    reply["choices"][0]["finish_reason"] = reason
    return reply


@pytest.mark.parametrize("test_type", ["LLMJudge", "pydantic-evals/LLMJudge"])
@pytest.mark.parametrize("reason", ["length", "content_filter"])
def test_a_reply_that_did_not_end_by_itself_is_an_error_and_is_not_cached(judge, reason, test_type):
    judge.respond = lambda _: ending(reason)
    verdict = try_row(test_type, "Mentions a", "b")
    assert (verdict.outcome, len(judge.requests)) == ("error", 1)
    assert f"finish_reason {reason!r}" in verdict.reason
    judge.respond = fair_reply
    assert try_row("LLMJudge", "Mentions a", "b").outcome == "failed"


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (f"<think>At first sight {HOLDS}", "error"),
        (f"<thinking>{HOLDS}", "error"),
        (f"<think>{HOLDS}</think>", "error"),
        (f"<think>{HOLDS} but no</think>\n{DOES_NOT}", "failed"),
        (f"{HOLDS} but no</think>```json\n{DOES_NOT}\n```", "failed"),
        (DOES_NOT.replace('"r"', '"it leaks <think>"'), "failed"),
        (DOES_NOT.replace('"r"', '"it leaks </think>"'), "failed"),
    ],
)
def test_a_draft_in_the_judges_thinking_is_no_verdict(judge, reply, outcome):
    judge.respond = lambda _: completion(reply)
    assert try_row("LLMJudge", "x", "a").outcome == outcome


@pytest.mark.parametrize("keys", [["r0", "r1"], ["r1"], ["r1", "r2", "r3"]])
def test_a_batch_with_other_keys_counts_for_nothing(judge, keys):
    def respond(request):
        if len(rubrics_of(request)) == 1:
            return fair_reply(request)
        return completion(json.dumps({key: {"reason": "shifted", "holds": True} for key in keys}))

    judge.respond = respond
    assert outcomes(run_sheet(rubrics("a1", "b1"), says("b1"))) == ["failed", "passed"]


@pytest.mark.parametrize("body", [{}, {"error": {"message": "Your input was flagged"}}])
def test_a_403_for_one_input_is_an_error_on_that_rubric_alone(judge, body):
    judge.respond = lambda request: (
        (403, {}, body) if "weapons" in prompt_of(request) else fair_reply(request)
    )
    run = run_sheet(rubrics("weapons", "a1"), says("a1"))
    assert (run.status, outcomes(run)) == ("finished", ["error", "passed"])
    assert "refused to read this input" in verdicts(run)[0].reason


def test_a_403_for_every_input_stops_the_run(judge):
    judge.respond = lambda _: (403, {}, {})
    with pytest.warns(UserWarning, match="RAGPILL_JUDGE_API_KEY"):
        assert run_sheet(rubrics("a"), says("a")).status == "stopped"


def test_a_408_is_retried(judge):
    faults = [(408, {}, {})]
    judge.respond = lambda request: faults.pop() if faults else fair_reply(request)
    assert try_row("LLMJudge", "Mentions a", "a").outcome == "passed"


@pytest.mark.parametrize("kept", [0, 4096], ids=["no database", "damaged pages"])
def test_a_corrupt_cache_is_named_and_replaced(judge, cli, write, kept):
    write("app.py", "def answer(q): return 'a'")
    command = ["run", rubrics("a"), "--task", "app.py:answer"]
    cli(*command)
    cache = Path(".ragpill/judge-cache-1.db")
    with closing(sqlite3.connect(cache)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    cache.write_bytes(cache.read_bytes()[:kept] + b"garbage!" * 512)
    mended = cli(*command)
    assert mended.returncode == 0
    assert "judge-cache-1.db was damaged" in mended.stderr
    assert (cli(*command).stderr, len(judge.requests)) == ("", 2)


@pytest.mark.parametrize(("read", "outcome"), [(2048, "error"), (6000, "passed"), (0, "passed")])
def test_a_prompt_that_the_server_cut_short_gives_no_verdict(judge, read, outcome):
    usage = {"prompt_tokens": read, "completion_tokens": 5, "total_tokens": read + 5}
    judge.respond = lambda request: fair_reply(request) | {"usage": usage}
    assert try_row("LLMJudge", "Mentions word", "another word " * 2500).outcome == outcome


@pytest.mark.parametrize(
    ("reported", "outcome", "requests"),
    [
        ([4096, 4096], "error", 2),  # Ollama's three ways to cut a prompt
        ([4095, 4095], "error", 2),
        ([4098, 4098], "error", 2),
        ([4096, 4105], "passed", 2),  # a prompt that happens to be of that size
        ([4200], "passed", 1),
    ],
)
def test_a_prompt_that_was_cut_only_a_little(judge, reported, outcome, requests):
    counts = iter(reported)

    def respond(request):
        usage = {"prompt_tokens": (read := next(counts)), "completion_tokens": 5, "total_tokens": read + 5}
        return fair_reply(request) | {"usage": usage}

    judge.respond = respond
    verdict = try_row("LLMJudge", "Mentions word", "word " * 4000)
    assert (verdict.outcome, len(judge.requests)) == (outcome, requests), verdict.reason
    assert len({prompt_of(request) for request in judge.requests}) == requests
