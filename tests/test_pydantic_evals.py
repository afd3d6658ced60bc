"""What works under pydantic-evals works here: its evaluators, its reports, and its dataset files."""

import asyncio
import enum
import json
import re
import sqlite3
from dataclasses import dataclass

import openpyxl
import pytest
from helpers import ROOT, mlflow_client, outcomes, run_sheet, sheet
from pydantic import SecretStr
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import (
    ConfusionMatrixEvaluator,
    Contains,
    EqualsExpected,
    EvaluationReason,
    Evaluator,
    ReportEvaluator,
)
from pydantic_evals.reporting.analyses import ScalarResult
from pydantic_settings import BaseSettings

from ragpill import Answer, Source, column_evaluator, evaluate_sync, evaluator, load_run, load_testset
from ragpill.base import BaseEvaluator, TestCaseMetadata
from ragpill.csv.testset import default_evaluator_classes, evaluator_types
from ragpill.errors import UsageError
from ragpill.evaluators import RegexInOutputEvaluator as Regex

AnyDataset = Dataset[object, object, object]


async def later(value):
    await asyncio.sleep(0)
    return value


@dataclass
class ReturnsACoroutine(Evaluator):
    def evaluate(self, ctx):
        return later(True)


@dataclass
class ReturnsAFuture(Evaluator):
    def evaluate(self, ctx):
        return asyncio.get_running_loop().run_in_executor(None, bool, 1)


@dataclass
class BoundToItsThread(Evaluator):
    def __post_init__(self):
        self.db = sqlite3.connect(":memory:")

    def evaluate(self, ctx):
        return self.db.execute("select 1").fetchone() == (1,)


class UsesTheLoop(BaseEvaluator):
    async def run(self, ctx):
        return EvaluationReason(asyncio.get_running_loop().time() > 0 and bool(asyncio.current_task()))


class RunReturnsACoroutine(BaseEvaluator):
    def run(self, ctx):
        return later(EvaluationReason(True))


class OverridesEvaluate(BaseEvaluator):
    async def run(self, ctx):
        return EvaluationReason(False)

    async def evaluate(self, ctx):
        return not (await super().evaluate(ctx)).value


def sees_what_the_task_returned(ctx):
    return ctx.output == {"answer": "a", "sources": ["s"]} and ctx.metadata == {"expected": None}


@pytest.mark.parametrize("concurrency", [1, 16])
@pytest.mark.parametrize(
    "make",
    [
        ReturnsACoroutine,
        ReturnsAFuture,
        BoundToItsThread,
        UsesTheLoop,
        RunReturnsACoroutine,
        OverridesEvaluate,
        lambda: sees_what_the_task_returned,
        lambda: evaluator(name="f")(lambda record: later(True)),
    ],
)
def test_an_evaluator_gives_the_same_verdict_under_both(make, concurrency):
    def task(_):
        return {"answer": "a", "sources": ["s"]}

    dataset = Dataset(name="d", cases=[Case(inputs="q", metadata={"expected": None})], evaluators=[make()])
    assert dataset.evaluate_sync(task, progress=False).averages().assertions == 1
    run = evaluate_sync(dataset, task, concurrency=concurrency, quiet=True)
    assert outcomes(run) == ["passed"]
    assert outcomes(evaluate_sync(dataset, answers=run, quiet=True)) == ["passed"]


def test_an_own_evaluate_is_refused_where_it_could_ignore_expected():
    class OnlyEvaluate(BaseEvaluator):
        def evaluate(self, ctx):
            return True

    assert outcomes(run_sheet(sheet(["q", "OnlyEvaluate"]), str.lower, [OnlyEvaluate])) == ["passed"]
    with pytest.raises(UsageError, match="no run method"):
        run_sheet(sheet(["q", "OnlyEvaluate", "false"]), str.lower, [OnlyEvaluate])


def results_in(report):
    return [
        (
            case.name,
            case.inputs,
            case.output,
            {n: r.value for n, r in (case.assertions | case.scores | case.labels).items()},
        )
        for case in report.cases
    ]


def test_to_report_is_the_report_that_pydantic_evals_would_make():
    measures = evaluator(name="measures")(lambda record: {"size": len(record.output), "kind": "word"})
    rows = [["a", "Contains", "", "", "a"], ["a", "Contains", "false", "", "a"], ["boom", "NotEmpty"]]
    dataset = load_testset(sheet(*rows, ["*", "measures"]), evaluators=[measures])

    def task(question):
        return 1 / 0 if question == "boom" else question

    theirs = dataset.evaluate_sync(task, progress=False, repeat=2)
    evaluate_sync(dataset, task, quiet=True, repeat=2)
    ours = load_run().to_report()
    assert results_in(ours) == results_in(theirs)
    assert [failure.name for failure in ours.failures] == [failure.name for failure in theirs.failures]
    assert ours.averages().assertions == theirs.averages().assertions == 0.5
    better = evaluate_sync(dataset, lambda q: f"{q} bb", quiet=True, repeat=2).to_report()
    assert "size: 1 → 4" in better.render(baseline=ours, width=200)


def test_an_error_is_no_pass_in_the_report():
    broken = evaluator(name="broken")(lambda record: 1 / 0)
    report = run_sheet(sheet(["q", "broken", "false"], ["q", "NotEmpty"]), str.lower, [broken]).to_report()
    assert report.averages().assertions == 0.5
    assert "ZeroDivisionError" in report.cases[0].evaluator_failures[0].error_message


@dataclass
class Share(ReportEvaluator):
    async def evaluate(self, ctx):
        return ScalarResult(title="Share <b>", value=ctx.report.averages().assertions)


@dataclass
class Broken(ReportEvaluator):
    def evaluate(self, ctx):
        raise KeyError("nothing")


def test_report_evaluators_are_run_stored_and_shown(capsys, with_mlflow):
    cases = [Case(inputs=text, expected_output="cat") for text in ("cat", "dog")]
    dataset = Dataset(
        name="d",
        cases=cases,
        evaluators=[EqualsExpected()],
        report_evaluators=[ConfusionMatrixEvaluator(), Broken(), Share()],
    )
    evaluate_sync(dataset, lambda q: q)
    printed, run = capsys.readouterr().out, load_run()
    assert run.to_report().analyses == dataset.evaluate_sync(lambda q: q, progress=False).analyses
    assert [failure.name for failure in run.to_report().report_evaluator_failures] == ["Broken"]
    assert re.search(r"cat +1 +1\n +dog +0 +0\n +Share <b> 0.5\n +Broken +error: KeyError", printed)
    assert "<b>Share &lt;b&gt;</b> 0.5" in run.save("r.html").read_text()
    assert "Confusion Matrix" in run._repr_html_()
    assert "| `cat` | `1` | `1` |" in run.save("r.md").read_text()
    assert json.loads(run.save("r.json").read_text())["analyses"][1]["value"] == 0.5
    assert openpyxl.load_workbook(run.save("r.xlsx"))["Analyses"]["A1"].value == "Confusion Matrix"
    metrics = mlflow_client().get_run(run.mlflow_run_id).data.metrics
    assert [value for name, value in metrics.items() if name.startswith("analysis/Share")] == [0.5]


def saved_and_read(dataset, types, name="saved.yaml"):
    dataset.to_file(name, custom_evaluator_types=types)
    return AnyDataset.from_file(name, custom_evaluator_types=types)


def decisions(dataset, task):
    run = evaluate_sync(dataset, task, quiet=True)
    return run.checks[
        ["case_id", "attempt", "expected", "outcome", "reason", "tags", "attributes", "weight"]
    ].to_dict("records")


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", ["saved.yaml", "saved.json"])
def test_the_example_survives_a_file(name):
    def task(question):
        return Answer(
            f"Under Orders, within 30 days [1].\n> {question}", [Source(question, {"source": "returns"})], []
        )

    dataset = load_testset(ROOT / "testsets/helpdesk/testset.csv")
    read = saved_and_read(dataset, list(default_evaluator_classes.values()), name)
    assert decisions(read, task) == decisions(dataset, task)


def test_each_kind_of_check_survives_a_file(judge):
    rows = [
        ["q", name, expected, "a, b", kind.example, "Yes", "a.md"]
        for name, kind in default_evaluator_classes.items()
        for expected in ("true", "false")
        if (name, expected) != ("AnyOf", "false") and "Duration" not in name
    ]
    dataset = load_testset(sheet(*rows, extra=["reference", "gold_sources"]))
    read = saved_and_read(dataset, list(default_evaluator_classes.values()))
    assert decisions(read, lambda _: "30 days") == decisions(dataset, lambda _: "30 days")


@pytest.mark.filterwarnings("ignore:Could not determine the generic")
def test_a_hand_built_datasets_metadata_counts_after_a_file():
    metadata = TestCaseMetadata(expected=False, tags={"t"}, attributes={"a": 1}, repeat=2, case_id="mine")
    case = Case(
        inputs="a b", metadata=metadata, evaluators=[Regex(pattern="a"), Contains("A", case_sensitive=False)]
    )
    dataset = Dataset(name="d", cases=[case], evaluators=[Regex(pattern="b", expected=True)])
    read = saved_and_read(dataset, list(default_evaluator_classes.values()))
    assert decisions(read, str.lower) == decisions(dataset, str.lower)
    assert outcomes(load_run()) == ["failed", "passed", "failed"] * 2
    assert type(read.cases[0].evaluators[1]) is Contains
    assert [a.value for a in read.evaluate_sync(str.lower, progress=False).cases[0].assertions.values()] == [
        False,
        True,
        False,
    ]


def test_a_mistyped_key_in_saved_metadata_is_refused():
    metadata = {"expected": False, "tags": [], "attributes": {}, "repat": 3}
    with pytest.raises(UsageError, match="unknown key 'repat'"):
        evaluate_sync(Dataset(name="d", cases=[Case(inputs="q", metadata=metadata)]), str.lower)


class Mode(enum.Enum):
    ALL = "all"
    ANY = "any"


class Glossary(BaseSettings):
    glossary_key: SecretStr


class Words(BaseEvaluator):
    words: frozenset[str]
    settings: Glossary
    mode: Mode = Mode.ALL

    async def run(self, ctx):
        found = self.words & set(ctx.output.split())
        holds = bool(found) if self.mode is Mode.ANY else found == self.words
        return EvaluationReason(holds, f"key of {len(self.settings.glossary_key.get_secret_value())}")


@evaluator(version="2")
def size(record, *, unit: int = 1):
    return len(record.output) * unit


@column_evaluator(column="output")
def unique(outputs):
    return ~outputs.duplicated(keep=False)


def test_your_own_evaluators_survive_a_file_without_their_keys(monkeypatch, tmp_path):
    monkeypatch.setenv("GLOSSARY_KEY", "a-key-of-the-team")
    rows = [
        ["a b", "Words", "", "", '{"words": ["a", "z"], "mode": "any"}'],
        ["a b", "size", "false", "", '{"unit": 10, "max": 20}', "either"],
        ["a b", "Words", "", "", '{"words": ["z"]}', "either"],
        ["*", "unique"],
    ]
    dataset = load_testset(sheet(*rows, extra=["any_of"]), evaluators=[Words, size, unique])
    read = saved_and_read(dataset, evaluator_types(Words, size, unique))
    assert decisions(read, str.lower) == decisions(dataset, str.lower)
    assert outcomes(load_run()) == ["passed"] * 3
    assert "a-key-of" not in (tmp_path / "saved.yaml").read_text()


def test_what_would_come_back_changed_is_not_saved():
    """This also guards the private method of pydantic-evals that `BaseEvaluator` overrides."""

    class Compiled(BaseEvaluator):
        pattern: re.Pattern

    for check, words in (
        (Compiled(pattern=re.compile("a", re.IGNORECASE)), "would be read back as 'a'"),
        (Words(words=frozenset("a"), settings=Glossary(glossary_key="by-hand")), "may hold a key"),
    ):
        with pytest.raises(Exception, match=words):
            AnyDataset(name="d", cases=[Case(inputs="q", evaluators=[check])]).to_file("saved.yaml")


def test_any_of_in_one_cell():
    row = ["AnyOf", "", "t", '{"Contains": {"any": ["a month"]}, "Number": 30}']
    run = run_sheet(sheet(["30 days", *row], ["31 days", *row]), str.lower)
    assert outcomes(run) == ["passed", "failed"]
    assert list(run.checks.row) == [2, 3]
    with pytest.raises(UsageError, match="cannot have expected=false"):
        load_testset(sheet(["q", "AnyOf", "false", "", '{"Number": 30}']))
