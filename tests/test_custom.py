"""Evaluators in each style that users write."""

import asyncio
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import PIP, ROOT, numbered_sheet, outcomes, run_sheet, sheet, stored_bytes, verdicts
from pydantic import SecretStr
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EvaluationReason
from pydantic_settings import BaseSettings

from ragpill import (
    Record,
    Score,
    SkipCheck,
    column_evaluator,
    compare,
    evaluate_sync,
    evaluator,
    load_run,
    load_testset,
    score,
)
from ragpill.base import BaseEvaluator
from ragpill.errors import UsageError


def answers(*outputs, **columns):
    return pd.DataFrame({"input": [f"q{n}" for n in range(len(outputs))], "output": outputs, **columns})


class Service(BaseSettings):
    service_key: SecretStr
    region: str = "eu"


class Remote(BaseEvaluator):
    word: str
    settings: Service
    token: SecretStr = SecretStr("token-in-a-field")

    async def run(self, ctx):
        if self.word == "leak":
            raise ValueError(
                f"{self.settings.service_key.get_secret_value()} {self.token.get_secret_value()}"
            )
        return EvaluationReason(self.word in ctx.output, f"{self.settings.region} {self.attributes['team']}")


def test_a_class_reads_settings_json_and_extra_columns_and_keeps_its_secrets(monkeypatch, with_mlflow):
    monkeypatch.setenv("SERVICE_KEY", "key-from-the-environment")
    path = sheet(
        ["q", "Remote", "", "", "q", "law"],
        ["q", "Remote", "", "", '{"word": "leak"}', "tax"],
        extra=["team"],
    )
    dataset = load_testset(path, evaluators=[Remote])
    first, second = dataset.cases[0].evaluators
    assert first.settings is second.settings
    dataset.add_evaluator(Remote(word="leak", settings=Service(), token=SecretStr("built-by-hand")))
    run = evaluate_sync(dataset, str.lower)
    assert verdicts(run)[0].reason == "eu law" and outcomes(run) == ["passed", "error", "error"]
    run.save("r.html")
    for secret in (b"key-from-the", b"token-in-a-field", b"built-by-hand"):
        assert secret not in stored_bytes()
    with pytest.raises(UsageError, match="a sheet cannot set it"):
        load_testset(sheet(["q", "Remote", "", "", '{"word": "a", "token": "b"}']), evaluators=[Remote])


@evaluator(name="acme/mentions", version="1.2.0", requires={"sources"})
def mentions(record: Record, *, word: str, times: int = 1) -> Score:
    return Score(passed=record.output.count(word) >= times, explanation=f"counted {word}")


def test_a_function_stays_callable_and_a_missing_requirement_skips():
    assert (
        mentions(Record(output="a"), word="a").passed
        and mentions.bind(word="b")(Record(output="a")).passed is False
    )
    run = score(
        answers("yes", "no", "no", "yes", context=[["s"], ["s"], [], None]), [mentions.bind(word="yes")]
    )
    metric = run.metric("acme/mentions")
    assert (round(metric.mean, 2), metric.scored, metric.skipped, metric.errored) == (0.33, 3, 1, 0)
    assert set(run.checks.version) == {"1.2.0"}


def test_parameters_come_from_check_and_are_validated_at_load():
    def load(check):
        return (
            load_testset(sheet(["q", "acme/mentions", "", "", check]), evaluators=[mentions])
            .cases[0]
            .evaluators[0]
        )

    assert load("cat").arguments == {"word": "cat"}
    assert load('{"word": "cat", "times": "2"}').arguments == {"word": "cat", "times": 2}
    for check, words in (
        ('{"wrod": "a"}', "Did you mean 'word'"),
        ('{"word": "a", "times": "x"}', "integer"),
        ("", "'word'"),
    ):
        with pytest.raises(UsageError, match=f"E2.*{words}"):
            load(check)
    with pytest.raises(UsageError, match=r"\.bind"):
        score(answers("a"), [mentions])


@pytest.mark.parametrize(
    ("returned", "bounds", "wanted"),
    [
        (True, {}, [("passed", True)]),
        (np.bool_(False), {}, [("failed", False)]),
        (0, {}, [("measured", 0)]),
        (np.float32(0.5), {"min": 0.5}, [("passed", True)]),
        (Score(number=3), {"min": 1, "max": 2}, [("failed", False)]),
        ("calm", {}, [("measured", "calm")]),
        (Score(label="rude"), {"one_of": ["calm"]}, [("failed", False)]),
        (Score(structured={"a": 1}), {}, [("measured", "structured")]),
        (
            {"ok": True, "n": 2, "nan": float("nan")},
            {},
            [("passed", True), ("measured", 2), ("error", False)],
        ),
        ({"a": 1, "b": 1}, {"min": {"a": 2}}, [("failed", False), ("measured", 1)]),
        ({"a": 1}, {"min": {"typo": 2}}, [("error", False)]),
        ("calm", {"min": 1}, [("error", False)]),
        (float("nan"), {"max": 1, "expected": False}, [("error", False)]),
        (None, {}, [("error", False)]),
        ({}, {}, [("error", False)]),
        (SkipCheck("no"), {}, [("skipped", None)]),
        (KeyError("x"), {"expected": False}, [("error", False)]),
    ],
)
@pytest.mark.parametrize("is_async", [False, True])
def test_what_a_function_returns(returned, bounds, wanted, is_async):
    def give(record):
        if isinstance(returned, Exception):
            raise returned
        return returned

    async def give_later(record):
        await asyncio.sleep(0)
        return give(record)

    run = score(answers("a"), [evaluator(give_later if is_async else give).bind(**bounds)])
    assert [(verdict.outcome, verdict.value) for verdict in verdicts(run)] == wanted


def test_a_score_has_exactly_one_value():
    for given in ({}, {"passed": True, "number": 1}):
        with pytest.raises(UsageError, match="exactly one"):
            Score(**given)


def test_comparisons_respect_lower_is_better():
    length = evaluator(name="length", higher_is_better=False)(lambda record: len(record.output))
    short, long = (score(answers(*[text] * 8), [length]) for text in ("a", "aaa"))
    assert [(m.name, m.base, m.new, m.direction) for m in compare(short, long).measures] == [
        ("length", 1, 3, "worse")
    ]


def test_a_judge_parameter_gets_the_judge_with_its_cache(judge):
    @evaluator
    async def waits(record, *, judge):
        return await judge.ask("Mentions cats")

    @evaluator
    def blocks(record, judge):
        return judge.ask_sync("Mentions dogs", answer="only cats").holds

    for _ in range(2):
        assert outcomes(score(answers("cats"), [waits, blocks])) == ["passed", "failed"]
    assert len(judge.requests) == 2


def test_a_column_function_sees_all_answers_once():
    calls = []

    @column_evaluator(alias="unique", column="output")
    def is_unique(outputs):
        calls.append(list(outputs))
        return ~outputs.duplicated(keep=False)

    @column_evaluator
    def shape(frame, *, unit: int = 1):
        return {"size": frame.output.str.len() * unit, "team": frame.team}

    rows = [
        ["*", "unique"],
        ["a", "shape", "", "", '{"unit": 10, "max": 10}', "x"],
        ["b", "unique"],
        ["c", "NotEmpty"],
    ]
    run = run_sheet(
        sheet(*rows, extra=["team"]), {"a": "1", "b": "2", "c": "1"}.get, evaluators=[is_unique, shape]
    )
    assert calls == [["1", "2", "1"]]
    assert outcomes(run) == ["passed", "measured", "failed", "passed", "passed", "passed", "failed"]


@pytest.mark.parametrize(
    "spoil", [lambda s: s[1:], lambda s: s.sort_values(), lambda s: s.set_axis(["a", "b"]), lambda s: s.sum()]
)
def test_a_misaligned_column_is_an_error(spoil):
    check = column_evaluator(alias="c", column="output")(lambda outputs: spoil(outputs.str.len()))
    assert outcomes(score(answers("long", "a"), [check])) == ["error", "error"]


def test_a_column_function_does_not_guess_under_plain_pydantic_evals():
    unique = column_evaluator(alias="unique")(lambda frame: ~frame.output.duplicated())
    [case] = (
        Dataset(name="d", cases=[Case(inputs="a")], evaluators=[unique])
        .evaluate_sync(str.lower, progress=False)
        .cases
    )
    assert "ragpill.evaluate" in case.assertions["unique"].reason


def test_a_langsmith_file_runs_unchanged(write):
    source = """
def perform_eval(run, example):
    same = run["outputs"]["answer"] == example["outputs"]["answer"]
    return {"exact": same, "asked": len(run["inputs"]["question"] + run["inputs"]["text"])}
"""
    path = sheet(["abc", "my_eval", "", "", "", "ABC"], extra=["reference"])
    run = run_sheet(path, lambda q: q.upper(), evaluators=[write("my_eval.py", source)])
    assert [(v.name, v.outcome, v.value) for v in verdicts(run)] == [
        ("exact", "passed", True),
        ("asked", "measured", 6),
    ]


def test_scoring_a_file_gives_a_wide_table(write, cli):
    rows = [{"q": "a", "reply": "yes", "context": ["s"], "id": 7}, {"q": "a", "reply": "no", "id": 8}]
    write("data.jsonl", "\n".join(map(json.dumps, rows)))
    run = score("data.jsonl", [mentions.bind(word="yes")], columns={"input": "q", "output": "reply"})
    assert load_run(run.run_id).wide().to_dict("records") == [
        rows[0] | {"acme/mentions": True},
        rows[1] | {"context": None, "acme/mentions": None},
    ]
    result = cli("score", "data.jsonl", "-e", "Contains=yes", "--column", "output=reply")
    assert result.returncode == 1 and "(1/2)" in result.stdout
    with pytest.raises(UsageError, match="no 'output' or 'answer' column"):
        score("data.jsonl", [mentions])


def test_try(cli):
    result = cli("try", "RegexInSources", "--check", "b+", "--answer", "x", "--source", "a", "--source", "bb")
    assert (result.returncode, result.stdout) == (0, "passed: source 2 has 'bb'\n")
    assert cli("try", "Contains", "--check", "5", "--answer", "25").returncode == 1


def test_a_blocking_evaluator_stalls_nothing_else(cli, write):
    source = """
import asyncio, time
from pydantic_evals.evaluators import EvaluationReason
from ragpill import evaluator
from ragpill.base import BaseEvaluator

class Sleeps(BaseEvaluator):
    async def run(self, ctx):
        time.sleep(9999 if ctx.inputs == "q0" else 0)
        return EvaluationReason(True)

@evaluator
def spins(record):
    while record.input == "q1":
        time.sleep(0.01)
    return True

@evaluator
async def blocks_the_loop(record):
    await asyncio.sleep(0.01)
    time.sleep(9999 if record.input == "q2" else 0)
    return True

async def answer(question):
    await asyncio.sleep(0.01)
    return "ok"
"""
    write("app.py", source)
    path = sheet(*([f"q{n}", name] for n in range(20) for name in ("Sleeps", "spins", "blocks_the_loop")))
    assert (
        cli("run", path, "--task", "app.py:answer", "--evaluators", "app.py", "--timeout", 2).returncode == 1
    )
    errors = load_run().checks.query("outcome != 'passed'")
    assert errors[["question", "test_type"]].values.tolist() == [
        ["q0", "Sleeps"],
        ["q1", "spins"],
        ["q2", "blocks_the_loop"],
    ]


def test_packs(cli, write, tmp_path, monkeypatch):
    pack = ROOT / "examples/acme-pack"
    subprocess.run([*PIP, pack], check=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    assert (
        subprocess.run([sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", pack]).returncode == 0
    )

    def add_pack(name, source):
        write(f"site/{name}.py", source)
        write(f"site/{name}-1.dist-info/METADATA", f"Name: {name}\nVersion: 1")
        write(f"site/{name}-1.dist-info/entry_points.txt", f"[ragpill.evaluators]\n{name} = {name}")

    add_pack("broken", "open('loaded', 'w')\nraise ImportError('no torch')")
    write("app.py", "def answer(q): return {'answer': 'ok, 5 CHF', 'sources': ['5 CHF']}")
    assert cli("run", numbered_sheet(1), "--task", "app.py:answer").returncode == 0
    assert not (tmp_path / "loaded").exists()
    assert (
        cli("run", sheet(["q", "acme/mentions-price", "", "", "CHF"]), "--task", "app.py:answer").returncode
        == 0
    )
    listing = cli("evaluators", "--pack", "acme")
    assert "no torch" in listing.stderr and "Contains" not in listing.stdout
    for words in ("acme/mentions-price 1.0.0", "currency: str", "requires: sources", "gives a price"):
        assert words in listing.stdout
    assert "no torch" in cli("check", sheet(["q", "broken/thing"], name="b.csv")).stdout
    add_pack(
        "rival",
        "from ragpill import evaluator\nit = evaluator(name='acme/mentions-price')(lambda record: True)",
    )
    clash = cli("run", "sheet.csv", "--task", "app.py:answer")
    assert clash.returncode == 2 and "acme" in clash.stderr and "rival" in clash.stderr
