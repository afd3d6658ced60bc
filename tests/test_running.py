import asyncio
import datetime
import json
import threading
from collections import Counter
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import numbered_sheet, outcomes, run_sheet, sheet, stored_bytes, verdicts
from pydantic import BaseModel

from ragpill import Answer, evaluate, load_run, load_testset
from ragpill.errors import UsageError


def test_results_and_summary():
    path = sheet(
        ["q", "Contains", "", "a", "q", "high"],
        ["q", "Contains", "", "", "x"],
        ["r", "NotEmpty"],
        extra=["priority"],
    )
    run = run_sheet(path, lambda question: question, name="first", params={"top_k": 3})
    assert (run.summary.passed, run.summary["failed"], run.summary.pass_rate) == (2, 1, 2 / 3)
    assert list(run.cases.outcome) == ["failed", "passed"]
    saved = json.loads(run.save("results.json").read_text())
    assert saved["run_id"] == run.run_id and saved["summary"] == dict(run.summary)
    first = {
        "question": "q",
        "attempt": 0,
        "row": 2,
        "test_type": "Contains",
        "check": "q",
        "expected": True,
        "outcome": "passed",
    }
    first |= {
        "value": True,
        "reason": "found 'q'",
        "output": "q",
        "tags": ["a"],
        "attributes": {"priority": "high"},
    }
    assert first.items() <= saved["results"][0].items() and list(saved["results"][0]) == list(
        run.checks.columns
    )
    for reference in ("latest", "first", run.run_id[:6], run.path):
        assert load_run(reference).checks.equals(run.checks)
    assert load_run().params == {"top_k": 3}
    assert Path(".ragpill/.gitignore").read_text() == "*\n"


def test_sixteen_sync_attempts_at_a_time():
    meeting, inside, most = threading.Barrier(16, timeout=60), set(), []

    def task(question):
        inside.add(question)
        meeting.wait()
        most.append(len(inside))
        inside.discard(question)
        return "ok"

    assert run_sheet(numbered_sheet(48), task).summary.passed == 48
    assert max(most) == 16


def test_await_evaluate_runs_async_tasks_on_the_callers_loop():
    async def main():
        loop, meeting = asyncio.get_running_loop(), asyncio.Barrier(4)

        async def task(_):
            await meeting.wait()
            return "ok" if asyncio.get_running_loop() is loop else "elsewhere"

        return await evaluate(load_testset(numbered_sheet(8)), lambda q: task(q), concurrency=4, quiet=True)

    assert asyncio.run(main()).summary.passed == 8


def test_a_factory_gives_each_attempt_a_new_task():
    def factory():
        calls = count()
        return lambda _: "ok" if next(calls) == 0 else "reused"

    assert run_sheet(numbered_sheet(3), task_factory=factory, repeat=2).summary.passed == 6


def test_repeat_and_threshold():
    calls = Counter()

    def task(question):
        calls[question] += 1
        return "bad" if calls[question] == 1 else "ok"

    path = sheet(
        ["a", "Contains", "", "", "ok"],
        ["b", "Contains", "", "", "ok", "5", "80%"],
        extra=["repeat", "threshold"],
    )
    run = run_sheet(path, task, repeat=3, threshold=0.7, concurrency=1)
    assert run.cases[["attempts", "outcome", "flaky"]].values.tolist() == [
        [3, "failed", True],
        [5, "passed", True],
    ]


def test_tags_choose_rows_and_keep_the_global_checks():
    path = sheet(
        ["*", "NotEmpty"], ["a", "Contains", "", "x", "a"], ["a", "Contains", "", "y", "z"], ["b", "NotEmpty"]
    )
    assert list(run_sheet(path, str.lower, tags=["x"]).checks.row) == [3, 2]
    with pytest.raises(UsageError, match="no check has the tag 'z'"):
        run_sheet(path, str.lower, tags=["z"])


class Order(BaseModel):
    due: datetime.date


class Unprintable:
    def __str__(self):
        raise RuntimeError


CIRCULAR = []
CIRCULAR.append(CIRCULAR)


@pytest.mark.parametrize(
    ("output", "stored"),
    [
        (Order(due="2031-01-02"), {"due": "2031-01-02"}),
        (datetime.date(2031, 1, 2), "2031-01-02"),
        (None, None),
        ({(1, 2): {3}, 4: float("nan")}, {"[1, 2]": [3], "4": "nan"}),
        (np.array([1, 2]), [1, 2]),
        (b"\xff", "\ufffd"),
        ("half \ud83d", "half ?"),
        (10**30, 10**30),
        (CIRCULAR, ["..."]),
        (Unprintable(), "<Unprintable>"),
        (Answer("a", [{"text": "t", "when": datetime.date(2031, 1, 2)}], tokens=np.int64(3)), "a"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_any_output_is_recorded(output, stored):
    run = run_sheet(numbered_sheet(1), lambda _: output)
    assert [result.reply.output for result in load_run().results()] == [stored]
    assert outcomes(run) == ["failed"]
    for extension in ("json", "csv", "xlsx", "html", "md", "xml"):
        run.save(f"out.{extension}")


@pytest.mark.parametrize(
    "error",
    [
        ValueError("boom"),
        SystemExit("boom"),
        TimeoutError("boom"),
        StopIteration("boom"),
        asyncio.CancelledError("boom"),
    ],
)
@pytest.mark.parametrize("is_async", [False, True])
def test_an_app_error_is_never_a_pass(error, is_async):
    def task(_):
        raise error

    async def async_task(question):
        task(question)

    run = run_sheet(sheet(["q", "Contains", "false", "", "x"]), async_task if is_async else task)
    [verdict] = verdicts(run)
    assert (verdict.outcome, verdict.value, run.summary.pass_rate) == ("error", False, 0)
    assert type(error).__name__ in verdict.reason


def test_a_run_that_checks_nothing_does_not_succeed():
    run = run_sheet(sheet(["q", "ValidCitations"]), str.lower)
    assert list(run.cases.outcome) == ["skipped"] and not run.summary.succeeded


HANGS = {
    "sync": "def answer(q):\n    time.sleep(9999 if q == 'q1' else 0.01)",
    "async": "async def answer(q):\n    await asyncio.sleep(9999 if q == 'q1' else 0.01)",
    "blocks the loop": (
        "async def answer(q):\n    await asyncio.sleep(0.01)\n    time.sleep(9999 if q == 'q1' else 0)"
    ),
    "in to_thread": "async def answer(q):\n    await asyncio.to_thread(time.sleep, 9999 if q == 'q1' else 0)",
    "in its own pool": (
        "def answer(q):\n    ThreadPoolExecutor().submit(time.sleep, 9999 if q == 'q1' else 0).result()"
    ),
    "ignores cancelling": (
        "async def answer(q):\n    while q == 'q1':\n        with suppress(BaseException):\n "
        "           await asyncio.sleep(9)"
    ),
}


@pytest.mark.parametrize("kind", HANGS)
def test_a_hung_task_is_an_error_and_the_process_exits(cli, write, kind):
    imports = (
        "import asyncio, time\nfrom concurrent.futures import "
        "ThreadPoolExecutor\nfrom contextlib import suppress\n"
    )
    write("app.py", f"{imports}{HANGS[kind]}\n    return 'ok'\n")
    assert cli("run", numbered_sheet(30), "--task", "app.py:answer", "--timeout", 2).returncode == 1
    run = load_run()
    assert outcomes(run) == ["passed", "error", *["passed"] * 28]
    assert "timed out after 2 s" in verdicts(run)[1].reason


def test_an_app_that_always_fails_the_same_way_stops_the_run():
    asked = []

    def task(question):
        asked.append(question)
        raise KeyError(f"no index for {question}")

    with pytest.warns(UserWarning, match="first 20 attempts in the same way: KeyError"):
        run = run_sheet(numbered_sheet(500), task)
    assert run.status == "stopped" and len(asked) < 500
    assert run_sheet("sheet.csv", lambda q: "ok" if q == "q7" else task(q)).status == "finished"


def conversation_sheet():
    turns = [("Hi", "a"), ("Hi", "b"), ("More", "a"), ("Fail", "b"), ("Bye", "a"), ("Bye", "b")]
    return sheet(*([q, "NotEmpty", "", f"{q}-{c}", "", c] for q, c in turns), extra=["conversation_id"])


def test_conversations():
    meeting, numbers = threading.Barrier(4, timeout=60), count()

    def task(question, history):
        if question == "Fail":
            raise ValueError("no")
        if not history:
            meeting.wait()
            return f"#{next(numbers)}"
        return " ".join(f"{turn['role']}:{turn['content']}" for turn in history)

    checks = run_sheet(conversation_sheet(), task, repeat=2).checks
    for attempt in (0, 1):
        rows = checks[checks.attempt == attempt].set_index("row")
        assert rows.output[4] == f"user:Hi assistant:{rows.output[2]}"
        assert rows.output[6].startswith(f"{rows.output[4]} user:More")
        assert rows.outcome[7] == "error" and "an earlier turn failed ('Fail'" in rows.reason[7]


def test_a_tag_on_a_later_turn_still_asks_the_earlier_ones():
    run = run_sheet(conversation_sheet(), lambda _, history: str(len(history)), tags=["Bye-a"])
    assert list(run.checks.output) == ["4"]


def test_rescoring_a_run_calls_no_app():
    answer = Answer("Paris", ["atlas"], ["lookup"])
    first = run_sheet(sheet(["capital?", "Contains", "", "", "Lyon"]), lambda _: answer, repeat=2)
    path = sheet(
        ["capital?", "Contains", "", "", "Paris"],
        ["capital?", "RegexInSources", "", "", "atlas"],
        ["capital?", "ToolCalled", "", "", "lookup"],
        ["new?", "Contains", "false", "", "x"],
    )
    assert outcomes(run_sheet(path, answers=first.run_id)) == ["passed"] * 6 + ["error"]


def test_a_reworded_question_does_not_take_the_old_answer():
    first = run_sheet(sheet(["old?", "NotEmpty", "", "", "", "id"], extra=["case_id"]), str.upper)
    assert outcomes(
        run_sheet(sheet(["new?", "NotEmpty", "", "", "", "id"], extra=["case_id"]), answers=first)
    ) == ["error"]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.jsonl"])
def test_answers_from_a_file(name):
    table = pd.DataFrame(
        {"Question": ["q", "r"], "answer": ["0042", None], "sources": [["one", "two"], None]}
    )
    if name.endswith("jsonl"):
        table.to_json(name, orient="records", lines=True)
    else:
        (table.to_csv if name.endswith("csv") else table.to_excel)(name, index=False)
    rows = [
        ["q", "Equals", "", "", "0042"],
        ["q", "RegexInSources", "", "", "^two$"],
        ["q", "MaxDuration", "", "", "9"],
    ]
    path = sheet(*rows, ["r", "Contains", "false", "", "x"], ["s", "Contains", "false", "", "x"])
    assert outcomes(run_sheet(path, answers=name)) == ["passed", "passed", "failed", "error", "error"]


def test_keys_reach_no_stored_file(monkeypatch, capsys):
    monkeypatch.setenv("ACME_API_KEY", "acme-0123456789")

    def task(_):
        raise PermissionError("acme-0123456789 was refused")

    path = sheet(["q", "Contains", "false", "", "acme-0123456789"])
    run = run_sheet(pd.read_csv(path), task, params={"api_key": "other-9876", "max_tokens": 5})
    run.save("out.json")
    Path(path).unlink()
    assert b"acme-0123" not in stored_bytes() and b"other-9876" not in stored_bytes()
    assert run.params["max_tokens"] == 5


def test_settings_come_from_arguments_then_variables_then_dotenv(write, monkeypatch):
    write(".env", "RAGPILL_REPEAT=2\nRAGPILL_HOME=state\nUNRELATED=1")
    assert len(run_sheet(numbered_sheet(1), str.lower).checks) == 2
    monkeypatch.setenv("RAGPILL_REPEAT", "3")
    assert len(run_sheet("sheet.csv", str.lower).checks) == 3
    assert len(run_sheet("sheet.csv", str.lower, repeat=4).checks) == 4
    assert len(list(Path("state/runs").iterdir())) == 3
    with pytest.raises(UsageError, match="RAGPILL_CONCURRENCY"):
        run_sheet("sheet.csv", str.lower, concurrency=0)


def test_recorded_turns_may_differ_in_their_number_of_answers(write):
    path = sheet(
        ["a", "NotEmpty", "", "", "", "c"], ["b", "Equals", "", "", "1", "c"], extra=["conversation_id"]
    )
    run = run_sheet(path, answers=write("a.csv", "question,answer\na,x\nb,1\nb,2\n"))
    assert outcomes(run) == ["passed", "passed", "failed"]


def test_no_call_that_waited_for_its_turn_is_made_after_the_run():
    asked = []

    def task(question):
        asked.append(question)
        if len(asked) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_sheet(numbered_sheet(30), task, requests_per_minute=60)
    assert len(asked) == 2
