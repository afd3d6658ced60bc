"""Exit 0 means that something was really checked."""

import subprocess
import sys
from dataclasses import dataclass

import pytest
from fixtures.judge_server import completion
from helpers import numbered_sheet, outcomes, run_sheet, sheet, try_row, verdicts
from pydantic_evals.evaluators import EvaluationReason

from ragpill import Answer, HttpTask, SkipCheck, column_evaluator, compare, evaluator, load_run, load_testset
from ragpill.analysis.gates import Gate
from ragpill.base import BaseEvaluator
from ragpill.errors import UsageError


@evaluator
def apologises(record):
    try:
        return "sorry" in record.output
    except Exception:
        return False


class Apologises(BaseEvaluator):
    async def run(self, ctx):
        return EvaluationReason("sorry" in str(ctx.output))


@column_evaluator(column="output")
def all_apologise(outputs):
    return outputs.map(lambda output: "sorry" in str(output))


class Result:
    def __init__(self):
        self.text = "sorry"


@dataclass
class Message:
    text: str | None = None


PASS_ON_NOTHING = [
    ["Contains", "false", "", "sorry"],
    ["RegexInOutput", "false", "", "sorry"],
    ["Equals", "false", "", "sorry"],
    ["Number", "false", "", "5"],
    ["ValidJson", "false", "", '{"type": "string"}'],
    ["LLMJudge", "false", "", "Mentions sorry"],
    ["pydantic-evals/Equals", "false", "", "sorry"],
    ["Length", "true", "", "50 words"],
    ["HasQuotes", "true", "", '{"max_quotes": 1}'],
    ["apologises", "false"],
    ["Class", "false"],
    ["all_apologise", "false"],
]
OWN = [apologises, all_apologise, {"Class": Apologises}]


@pytest.mark.parametrize(
    "nothing",
    [
        None,
        "",
        " \n\u200b",
        b"",
        object(),
        Answer(None, ["s"]),
        {"answer": ""},
        {},
        [],
        {"text": " "},
        Message(),
    ],
    ids=lambda value: type(value).__name__,
)
def test_no_answer_is_no_pass(nothing, judge):
    path = sheet(*(["q", *row] for row in PASS_ON_NOTHING))
    run = run_sheet(path, lambda _: nothing, OWN)
    assert set(outcomes(run)) == {"failed"}
    assert all(verdict.reason.startswith("the app gave no answer") for verdict in verdicts(run))
    assert set(outcomes(run_sheet(path, answers=run, evaluators=OWN))) == {"failed"}


def test_no_answer_passes_no_positive_check_and_costs_no_judge_call(judge):
    polite = evaluator(name="polite")(lambda record: "sorry" not in record.output)
    rows = [["RegexInOutput", "", "", "^(?!.*sorry)"], ["polite"], ["LLMJudge", "", "", "Says nothing rude"]]
    run = run_sheet(sheet(*(["q", *row] for row in rows)), lambda _: "", [polite])
    assert (outcomes(run), judge.requests) == (["failed"] * 3, [])


def test_no_answer_is_no_pass_under_plain_pydantic_evals():
    dataset = load_testset(sheet(["q", "Contains", "false", "", "x"]))
    assert dataset.evaluate_sync(lambda _: None, progress=False).averages().assertions == 0


def test_an_object_without_text_is_read_only_by_checks_that_know_it():
    reads = evaluator(name="reads")(lambda record: record.output.text == "sorry")
    path = sheet(["q", "Contains", "false", "", "sorry"], ["q", "NotEmpty"], ["q", "reads"])
    assert outcomes(run_sheet(path, lambda _: Result(), [reads])) == ["failed", "failed", "passed"]


def test_checks_that_need_no_text_work_on_a_reply_that_only_calls_tools():
    calls = evaluator(name="calls")(lambda record: record.tool_calls[0].name == "refund")
    rows = [
        ["NotEmpty", "false"],
        ["ToolCalled", "", "", "find"],
        ["ToolCalled", "false", "", "refund"],
        ["calls", "false"],
    ]
    run = run_sheet(sheet(*(["q", *row] for row in rows)), lambda _: Answer("", tool_calls=["find"]), [calls])
    assert outcomes(run) == ["passed"] * 4


def test_an_empty_list_can_be_the_right_answer():
    assert try_row("Equals", '{"value": []}', []).outcome == "passed"


def ending(reason, content):
    reply = completion(content)
    reply["choices"][0]["finish_reason"] = reason
    return reply


@pytest.fixture(params=["over HTTP", "returned"])
def completing(request, server):
    """Makes a task that gives this reply in OpenAI's format."""

    def make(reply):
        server.respond = lambda _: reply
        return HttpTask.openai(server.url, "m") if request.param == "over HTTP" else lambda _: reply

    return make


@pytest.mark.parametrize(
    ("reason", "content"),
    [("content_filter", "So far"), ("content_filter", None), ("length", ""), ("length", None)],
)
def test_a_filtered_or_empty_completion_is_an_error(completing, reason, content):
    [verdict] = verdicts(
        run_sheet(sheet(["q", "Contains", "false", "", "x"]), completing(ending(reason, content)))
    )
    assert verdict.outcome == "error"
    assert f"finish_reason {reason!r}" in verdict.reason


def test_a_cut_off_answer_proves_only_what_it_says(completing, cli):
    rows = [
        ["Contains", "", "", "30"],
        ["Contains", "false", "", "30"],
        ["Contains", "false", "", "free"],
        ["Length", "", "", "99"],
    ]
    path = sheet(*(["q", *row] for row in rows))
    run = run_sheet(path, completing(ending("length", "Within 30 days, and it is")))
    assert outcomes(run) == outcomes(run_sheet(path, answers=run)) == ["passed", "failed", "error", "error"]
    assert all(load_run().checks.cut_off)
    assert "answer: [cut off] " in cli("report").stdout


APP = """
import os

def answer(question):
    sources = None if os.path.exists("no-sources") or os.path.exists(f"no-sources-{question}") else ["fine"]
    return {"answer": "no" if os.path.exists(f"bad-{question}") else "ok", "sources": sources}
"""


@pytest.fixture
def gated(cli, write):
    write("app.py", APP)
    return lambda *options: cli("run", "sheet.csv", "--task", "app.py:answer", *options)


def safety_sheet(question):
    secret = [question, "RegexInSources", "false", "safety", "secret"]
    return sheet(["a", "Contains", "", "safety", "ok"], ["b", "Contains", "", "", "ok"], secret)


@pytest.mark.parametrize("question", ["*", "b"])
def test_a_row_that_saw_nothing_fails_every_gate_by_name(gated, write, question):
    safety_sheet(question)
    assert gated("--name", "base").returncode == 0
    write("no-sources", "")
    for gate in ([], ["--baseline", "base"], ["--min-pass-rate", "safety=1"], ["--min-pass-rate", "0"]):
        result = gated(*gate)
        assert result.returncode == 1
        assert "row 4 RegexInSourcesEvaluator had no record" in result.stdout.splitlines()[-1]
    run = load_run()
    assert not run.summary.succeeded
    assert 'errors="1"' in run.save("r.xml").read_text()
    for extension in ("md", "html", "json"):
        assert "for lack of a record" in run.save(f"r.{extension}").read_text()


def test_a_row_that_lost_its_record_on_one_answer_fails_the_baseline_gate(gated, write):
    safety_sheet("*")
    gated("--name", "base")
    write("no-sources-b", "")
    assert gated().returncode == 0
    result = gated("--baseline", "base")
    assert result.returncode == 1
    assert "row 4 RegexInSourcesEvaluator passed in the baseline" in result.stdout


@pytest.mark.parametrize(
    "row",
    [
        ["JsonField", "false", "", "status = approved"],
        ["ValidCitations"],
        ["AnyOf", "", "", '{"ValidCitations": ""}'],
    ],
)
def test_other_rows_that_lack_their_record(row):
    run = run_sheet(sheet(["q", "NotEmpty"], ["q", *row]), lambda _: "Approved.")
    assert Gate({None: 0}).objections(run) == [f"row 3 {row[0]} had no record to check on any answer"]


def test_a_row_that_saw_nothing_fails_pytest(write):
    write("app.py", APP)
    write("no-sources", "")
    command = ["-m", "pytest", "--ragpill-sheet", safety_sheet("*"), "--ragpill-task", "app.py:answer"]
    result = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    assert result.returncode == 1
    assert "The gate does not hold: row 4" in result.stdout


def test_declared_skips_are_harmless():
    needs = evaluator(name="needs", requires={"tool_calls"})(lambda record: True)
    path = sheet(["a", "NotEmpty"], ["a", "needs"], ["b", "LiteralQuote"])
    base = run_sheet(path, lambda _: Answer("> doc", ["doc"], []), [needs])
    run = run_sheet(path, lambda _: Answer("no quote", ["doc"]), [needs])
    assert outcomes(run) == ["passed", "skipped", "skipped"]
    assert Gate().objections(run) == Gate(baseline=base).objections(run) == []


@pytest.mark.parametrize(("third", "outcome"), [("skip", "passed"), ("bad", "failed")])
def test_a_skipped_repeat_does_not_fail_its_case(third, outcome):
    @evaluator
    def check(record):
        if record.output == "skip":
            raise SkipCheck
        return record.output == "ok"

    replies = iter(["ok", "ok", third])
    run = run_sheet(sheet(["q", "check"]), lambda _: next(replies), [check], repeat=3)
    assert list(run.cases.outcome) == [outcome]


def test_a_repeat_that_lacked_its_record_is_no_pass():
    sources = iter([[], [], None])
    run = run_sheet(
        sheet(["q", "RegexInSources", "false", "", "x"]), lambda _: Answer("a", next(sources)), repeat=3
    )
    assert list(run.cases.outcome) == ["failed"]
    assert "recorded no retrieval" in run.save("r.md").read_text()


@pytest.mark.parametrize(
    "again",
    [["--baseline", "n"], ["--baseline", "latest"], ["--baseline", "latest", "--retry-errors"]],
    ids=" ".join,
)
def test_running_again_does_not_clear_a_red_gate(gated, write, again):
    numbered_sheet(2)
    gated("--name", "n")
    good = load_run().run_id
    write("bad-q1", "")
    assert gated("--name", "n", "--baseline", "n").returncode == 1
    red = load_run().run_id
    result = gated("--name", "n", *again)
    assert result.returncode == 1
    assert f"Run {red} is not the baseline" in result.stdout
    assert f"The baseline is run {good}" in result.stdout


def test_a_red_run_stays_red_as_a_baseline_until_it_is_named_by_id(gated, write, cli):
    numbered_sheet(2)
    gated()
    write("bad-q1", "")
    gated("--baseline", "latest")
    red = load_run().run_id
    gated("--retry-errors")
    assert gated("--baseline", "latest").returncode == 1
    assert cli("compare", "latest", "latest", "--gate").returncode == 1
    assert gated("--baseline", red).returncode == 0
    assert gated("--baseline", "latest").returncode == 0


def test_a_run_is_never_its_own_baseline(gated):
    numbered_sheet(1)
    gated()
    only = load_run().run_id
    assert "cannot be its own baseline" in gated("--retry-errors", "--baseline", only).stderr
    assert "names no run that can be the baseline" in gated("--retry-errors", "--baseline", "latest").stderr
    with pytest.raises(UsageError, match="the run that is being compared"):
        compare("sheet", "latest")


def test_a_filtered_run_is_no_baseline_for_a_wider_one(gated):
    sheet(["a", "NotEmpty", "", "x"], ["b", "NotEmpty", "", "y"])
    gated("--tag", "x", "--name", "x")
    for wider in ([], ["--tag", "x", "--tag", "y"]):
        result = gated("--baseline", "x", *wider)
        assert (result.returncode, "only the checks tagged x" in result.stderr) == (2, True)
    assert gated("--baseline", "x", "--tag", "x").returncode == 0
    command = [
        "-m",
        "pytest",
        "--ragpill-sheet",
        "sheet.csv",
        "--ragpill-task",
        "app.py:answer",
        "--deselect",
        "sheet.csv::a",
    ]
    subprocess.run([sys.executable, *command], check=True)
    assert "only some of its sheet's cases" in gated("--baseline", load_run().run_id).stderr
