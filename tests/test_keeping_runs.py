"""A run is not lost, moved or mixed up: by odd values, changed code, a closed pipe or `os.chdir`."""

import math
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import mlflow_client, numbered_sheet, outcomes, run_sheet, sheet
from pydantic_evals import Case, Dataset, increment_eval_metric
from pydantic_evals.evaluators import EvaluationReason

from ragpill import Answer, evaluate_sync, evaluator, load_run
from ragpill.base import BaseEvaluator, TestCaseMetadata


class Unspeakable(Exception):
    def __str__(self):
        raise RuntimeError


def failing_sources():
    yield "first"
    raise Unspeakable


ODD = {
    "NaN metric": (lambda: increment_eval_metric("m", math.nan) or "ok", "passed"),
    "infinite metric": (lambda: increment_eval_metric("m", math.inf) or "ok", "passed"),
    "huge metric": (lambda: increment_eval_metric("m", 10**400) or "ok", "error"),
    "metric with no name": (lambda: increment_eval_metric((1, 2), 1) or "ok", "passed"),
    "NaN tokens": (lambda: Answer("ok", tokens=math.nan), "passed"),
    "infinite tokens": (lambda: Answer("ok", tokens=math.inf), "passed"),
    "words for tokens": (lambda: Answer("ok", tokens="many"), "passed"),
    "sources that raise": (lambda: Answer("ok", failing_sources()), "passed"),
    "tool calls that raise": (lambda: Answer("ok", tool_calls=failing_sources()), "passed"),
    "an error with no text": (lambda: [*failing_sources()], "error"),
}


@pytest.mark.parametrize("kind", ODD)
def test_one_odd_value_costs_one_attempt_at_most(kind):
    make, outcome = ODD[kind]
    run_sheet(numbered_sheet(3), lambda question: make() if question == "q1" else "ok")
    assert outcomes(load_run()) == ["passed", outcome, "passed"]
    assert outcomes(run_sheet("sheet.csv", answers="latest")) == ["passed", outcome, "passed"]
    assert len(load_run().to_report().cases) == 2 + (outcome == "passed")


def test_what_could_not_be_read_passes_no_check_that_needs_it():
    path = sheet(["q", "RegexInSources", "false", "", "second"], ["q", "MaxTokens", "", "", "9"])
    assert outcomes(run_sheet(path, lambda _: Answer("ok", failing_sources(), tokens=math.nan))) == [
        "error",
        "failed",
    ]


def test_a_run_file_with_a_nan_metric_opens(write):
    stored = (Path(__file__).parent / "format-1/run.jsonl").read_text()
    old = write("old/run.jsonl", stored.replace('"output":"Paris"', '"output":"Paris","metrics":{"m":null}'))
    assert math.isnan(load_run(old).to_report().cases[0].metrics["m"])


def test_odd_values_of_a_hand_built_dataset_leave_a_file_that_opens():
    class Huge(BaseEvaluator):
        async def run(self, ctx):
            return EvaluationReason(10**400)

    case = Case(inputs="q", metadata=TestCaseMetadata(case_id=7, conversation_id=1))
    checks = [evaluator(name="f", version=2)(lambda record: True), Huge()]
    evaluate_sync(Dataset(name="d", cases=[case], evaluators=checks), str.lower, quiet=True)
    assert outcomes(load_run()) == ["passed", "error"]


APP = """
import os

def answer(question):
    if os.path.exists(f"stop-{question}"):
        raise KeyboardInterrupt
    return 1 / 0 if os.path.exists(f"fail-{question}") else "ok"
"""
RUN = ["run", "sheet.csv", "--task", "app.py:answer", "--concurrency", "1"]


def commit():
    for command in (
        "init -q",
        "add app.py sheet.csv",
        "-c user.name=t -c user.email=t@localhost commit -qm step",
    ):
        subprocess.run(["git", *command.split()], check=True)
    return subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()


@pytest.fixture
def first_commit(write):
    write("app.py", APP)
    numbered_sheet(3)
    return commit()


@pytest.mark.parametrize("is_committed", [True, False])
def test_resuming_with_changed_code_is_refused_unless_insisted_on(cli, write, first_commit, is_committed):
    stop = write("stop-q1", "")
    cli(*RUN)
    stop.unlink()
    write("app.py", f"{APP}# changed")
    second = commit() if is_committed else f"{first_commit}+"
    refused = cli(*RUN, "--resume")
    assert (refused.returncode, "--allow-changed-code" in refused.stderr) == (2, True)
    insisted = cli(*RUN, "--resume", "--allow-changed-code")
    assert insisted.returncode == 0
    assert f"several versions of the code: {first_commit}, then {second}" in insisted.stdout


@pytest.mark.parametrize("edited", ["app.py", "prompts/system.py"])
def test_resuming_is_refused_after_an_edit_that_git_does_not_see(cli, write, edited):
    write("prompts/system.py", "")
    write("app.py", f"import prompts.system\n{APP}")
    numbered_sheet(3)
    stop = write("stop-q1", "")
    cli(*RUN)
    stop.unlink()
    write(edited, f"{Path(edited).read_text()}# changed")
    refused = cli(*RUN, "--resume")
    assert (refused.returncode, f"there are edits to {edited}" in refused.stderr) == (2, True)
    assert f"the one before edits to {edited}" in cli(*RUN, "--resume", "--allow-changed-code").stdout


@pytest.mark.parametrize(("answer", "code"), [("ok", 0), ("ok again", 1)])
def test_of_a_script_that_resumes_only_the_task_must_be_unchanged(write, answer, code):
    def run_script(answer, options):
        call = f"ragpill.evaluate_sync(ragpill.load_testset('sheet.csv'), answer, {options})"
        write("script.py", f"import ragpill\n{APP.replace('ok', answer)}\n{call}")
        return subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)

    numbered_sheet(3)
    stop = write("stop-q1", "")
    run_script("ok", "concurrency=1")
    stop.unlink()
    resumed = run_script(answer, "resume=True")
    assert (resumed.returncode, "there are edits to the task" in resumed.stderr) == (code, bool(code))


def test_an_edited_sheet_is_no_change_of_code(cli, write, first_commit):
    stop = write("stop-q1", "")
    cli(*RUN)
    stop.unlink()
    numbered_sheet(4)
    result = cli(*RUN, "--resume")
    assert (result.returncode, "several versions" in result.stdout) == (0, False)


def test_retrying_errors_after_a_fix_names_both_commits(cli, write, first_commit, with_mlflow):
    write("fail-q1", "")
    cli(*RUN)
    write("app.py", APP.replace("1 / 0", "'ok'"))
    second = commit()
    assert f"{first_commit}, then {second}" in cli(*RUN, "--retry-errors").stdout
    tags = mlflow_client().get_run(load_run().mlflow_run_id).data.tags
    assert (tags["ragpill.earlier_code"], tags["mlflow.source.git.commit"]) == (first_commit, second)


def test_an_unfinished_run_before_a_finished_one_is_resumed_only_by_its_id(cli, write, first_commit):
    stop = write("stop-q1", "")
    to_go_on = shlex.split(cli(*RUN).stdout.partition("To go on: ragpill ")[2].splitlines()[0])
    older = load_run().run_id
    stop.unlink()
    cli(*RUN)
    refused = cli(*RUN, "--resume")
    assert (refused.returncode, f"--resume {older}" in refused.stderr) == (2, True)
    assert cli(*to_go_on).returncode == 0
    assert load_run(older).status == "finished"


PRINTING_APP = "def answer(q):\n    print('x' * 100_000)\n    return 'ok'"
SCRIPT = (
    "import ragpill; ragpill.evaluate_sync(ragpill.load_testset('sheet.csv'), lambda _: 'ok').save('r.json')"
)


@pytest.mark.parametrize(
    "command", [["-m", "ragpill", *RUN, "--out", "r.json"], ["-c", SCRIPT]], ids=["command", "script"]
)
def test_a_closed_stdout_loses_nothing(write, with_mlflow, command):
    write("app.py", PRINTING_APP)
    numbered_sheet(3)
    reading, writing = os.pipe()
    os.close(reading)
    result = subprocess.run([sys.executable, *command], stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert "Traceback" not in result.stderr
    assert Path("r.json").exists()
    assert mlflow_client().get_run(load_run().mlflow_run_id).data.metrics["pass_rate"] == 1


@pytest.mark.parametrize("when", ["at import", "when called"])
def test_an_app_that_changes_its_folder_moves_nothing(cli, write, with_mlflow, judge, tmp_path, when):
    write("elsewhere/fact.txt", "ok")
    move = f"os.chdir({str(tmp_path / 'elsewhere')!r})"
    at_import, when_called = (move, "pass") if when == "at import" else ("", move)
    app = f"import os, ragpill\n{at_import}\nmine = ragpill.evaluator(name='mine')(lambda record: True)\n"
    write("app.py", f"{app}def answer(q):\n    {when_called}\n    return open('fact.txt').read()")
    sheet(["q", "LLMJudge", "", "", "Mentions ok"], ["q", "mine"])
    for more in ([], ["--baseline", "latest"]):
        assert cli(*RUN, "--evaluators", "app.py", "--out", "r.json", *more).returncode == 0
    assert [path.name for path in Path("elsewhere").iterdir()] == ["fact.txt"]
    assert Path("r.json").exists()
    assert mlflow_client().get_run(load_run().mlflow_run_id).data.metrics["pass_rate"] == 1


def test_a_python_caller_is_back_in_its_folder_after_the_run(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    run = run_sheet(numbered_sheet(1), lambda _: os.chdir(tmp_path / "elsewhere") or "ok")
    assert load_run().run_id == run.run_id


def test_a_runs_name_sends_no_escape_code(cli, write):
    write("app.py", APP)
    name = "a\x1b[2J\x9b\x07\rb"
    numbered_sheet(1)
    commands = [
        [*RUN, "--name", name],
        [*RUN, "--baseline", name],
        ["runs"],
        ["report", name],
        ["report", f"{name}c"],
    ]
    printed = "".join(result.stdout + result.stderr for result in (cli(*command) for command in commands))
    assert set(printed).isdisjoint("\x1b\x9b\x07")
