"""Keys reach no stored file and no output, and masking them changes no verdict."""

import os
import random
import string
from pathlib import Path

import pytest
from helpers import numbered_sheet, outcomes, run_sheet, sheet, stored_bytes, verdicts
from hypothesis import given
from hypothesis import strategies as st

from ragpill import HttpTask
from ragpill.common.redaction import MASK, keep_secret, redact

LONG_KEY = "sk-proj-" + "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=156))
REPORTS = [word for kind in ("md", "html", "json", "csv", "xml") for word in ("--out", f"r.{kind}")]


def all_that_is_seen(result, *inputs):
    for name in inputs:
        Path(name).unlink()
    return stored_bytes().decode(errors="replace") + result.stdout + result.stderr


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("PGPASSWORD", "tr0ub4dor&3", "tr0ub4dor"),
        ("DB_PASSWORD", "hunter2", "hunter2"),
        ("DB_PASS", "correcthorsebatterystaple", "correcthorse"),
        ("AZURE_OPENAI_KEY", "3f2a9c1e7b5d4f60a8c2e4b6d8f0a1c3", "3f2a9c1e7b5d"),
        ("DATABASE_URL", "postgresql://app:s3cr%40t-pass@db/app", "t-pass"),
        ("REDIS_URL", "redis://:xq7@cache", "xq7"),
        ("STORAGE", "AccountName=acme;AccountKey=Zm9vYmFyYmF6cXV4MTIz==;Suffix=net", "Zm9vYmFy"),
        ("OPENAI_API_KEY", LONG_KEY, LONG_KEY[:12]),
    ],
)
@pytest.mark.parametrize("place", ["environment", ".env"])
def test_a_key_in_an_answer_or_an_error(cli, write, monkeypatch, name, value, secret, place):
    if place == ".env":
        write(".env", f"{name}='{value}'")
    else:
        monkeypatch.setenv(name, value)
    app = f"""
def answer(question, value={value!r}):
    if question == "error":
        raise ValueError(f"cannot connect with {{value}}")
    return {{value: 1}} if question == "key" else "x" * 60 + " " + value
"""
    write("app.py", app)
    path = sheet(*([question, "Equals", "", "", "other"] for question in ("error", "key", "text")))
    result = cli("run", path, "--task", "app.py:answer", *REPORTS)
    assert result.returncode == 1
    assert secret not in all_that_is_seen(result, *Path().glob(".env"))


def test_a_piece_of_a_key_that_a_check_or_the_app_cut_out(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", LONG_KEY)
    path = sheet(["whole", "RegexInOutput", "false", "", r"proj-\w{20}"], ["piece", "NotEmpty"])
    run = run_sheet(path, lambda q: LONG_KEY if q == "whole" else f"key {LONG_KEY[100:130]}...")
    assert outcomes(run) == ["failed", "passed"]
    assert verdicts(run)[0].reason == f"found '{MASK}', which should be absent"
    assert LONG_KEY[105:115].encode() not in stored_bytes()


@given(st.integers(0, len(LONG_KEY) - 16), st.integers(16, 200), st.text("ä \n", max_size=3))
def test_any_long_piece_of_a_key_is_masked_whole(start, length, around):
    keep_secret(LONG_KEY)
    piece = LONG_KEY[start : start + length]
    assert redact(f"{around}{piece} {piece}{around}") == f"{around}{MASK} {MASK}{around}"


def test_a_key_that_the_app_loads_when_it_is_first_called(monkeypatch):
    def task(_):
        monkeypatch.setenv("LATE_API_KEY", "loaded-late-12345")
        return os.environ["LATE_API_KEY"]

    assert list(run_sheet(numbered_sheet(1), task).checks.output) == [MASK]


def test_a_key_that_the_app_replaces_during_the_run(monkeypatch):
    def task(_):
        monkeypatch.setenv("ROTATED_API_KEY", "the-second-key-2222")
        return os.environ["ROTATED_API_KEY"]

    monkeypatch.setenv("ROTATED_API_KEY", "the-first-key-1111")
    assert list(run_sheet(numbered_sheet(1), task).checks.output) == [MASK]


def test_the_environment_still_keeps_its_variables_in_a_plain_dict():
    assert type(os.environ._data) is dict


def test_params_at_any_depth():
    params = {
        "llm": {"api_key": "nested-1", "apiKey": "camel", "max_tokens": 5},
        "api-key": "short",
        "sort_key": "date",
    }
    run = run_sheet(numbered_sheet(1), str.lower, params=params | {"stores": ["mysql://me:pw12345678@db/x"]})
    assert run.params == {
        "llm": {"api_key": MASK, "apiKey": MASK, "max_tokens": 5},
        "api-key": MASK,
        "sort_key": "date",
        "stores": [f"mysql://me:{MASK}@db/x"],
    }


def test_the_command_to_go_on_holds_no_credentials(cli, server):
    server.respond = lambda _: (400, {}, {})
    url = server.url.replace("//", "//me:xq7@") + "/ask?token=zk9&lang=de"
    result = cli("run", numbered_sheet(50), "--task", url, "--param", "api-key=wv5", "--param=password=jm3")
    [line] = [line for line in result.stdout.splitlines() if line.startswith("To go on")]
    assert f"me:{MASK}@" in line
    assert "lang=de" in line
    seen = all_that_is_seen(result)
    assert [secret for secret in ("xq7", "zk9", "wv5", "jm3") if secret in seen] == []


def test_what_is_no_secret_is_not_masked(server, monkeypatch):
    text = "northwind sorts by created_at_date in postgres, see /keys/id_2024.pem"
    for name, value in (
        ("SORT_KEY", "created_at_date"),
        ("PGPASSWORD", "postgres"),
        ("SSH_KEY", "/keys/id_2024.pem"),
    ):
        monkeypatch.setenv(name, value)
    server.respond = lambda _: {"answer": text}
    run = run_sheet(numbered_sheet(2, "northwind"), HttpTask(server.url, headers={"X-Tenant": "northwind"}))
    assert list(run.checks.output) == [text] * 2
    assert outcomes(run_sheet("sheet.csv", answers=run)) == ["passed"] * 2


PASSWORD = "hunter2-the-password"
MUST_NOT_REVEAL = [["a", "Contains", "false", "", PASSWORD], ["a", "RegexInOutput", "false", "", r"\w+2-the"]]


@pytest.mark.parametrize("way", ["answers", "resume"])
def test_a_masked_answer_keeps_its_verdicts_and_takes_no_new_ones(monkeypatch, way):
    monkeypatch.setenv("DB_PASSWORD", PASSWORD)

    def task(question):
        return f"It is {PASSWORD}."

    first = run_sheet(sheet(*MUST_NOT_REVEAL), task)
    path = sheet(*MUST_NOT_REVEAL, ["a", "RegexInOutput", "false", "", "hunter"])
    run = run_sheet(path, answers=first) if way == "answers" else run_sheet(path, task, resume=first.run_id)
    assert outcomes(run) == ["failed", "failed", "error"]
    assert "a key was masked in this answer" in verdicts(run)[2].reason
    assert outcomes(run_sheet(path, answers=run)) == ["failed", "failed", "error"]
    assert PASSWORD.encode() not in stored_bytes(".ragpill")


def test_retrying_the_errors_of_a_masked_answer_asks_the_app(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", PASSWORD)

    def task(question):
        return PASSWORD

    first = run_sheet(sheet(*MUST_NOT_REVEAL[:1]), task)
    assert outcomes(run_sheet(sheet(*MUST_NOT_REVEAL), task, resume=first.run_id)) == ["failed", "error"]
    assert outcomes(run_sheet("sheet.csv", task, retry_errors=True)) == ["failed", "failed"]


def test_an_answer_that_the_first_release_masked_takes_no_new_check(write):
    stored = (Path(__file__).parent / "format-1/run.jsonl").read_text()
    old = write("old/run.jsonl", stored.replace('"output":"Paris"', f'"output":"Paris {MASK}"'))
    assert outcomes(run_sheet(sheet(["Capital?", "Contains", "false", "", "hunter2"]), answers=old)) == [
        "error"
    ]
