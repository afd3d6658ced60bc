import time
from pathlib import Path

from fixtures.judge_server import fair_reply
from helpers import sheet, traces_of

from ragpill import load_run

APP = """
import os, signal
from ragpill import Answer, evaluator

def die_once(marker):
    if os.path.exists(marker):
        os.remove(marker)
        os.kill(os.getpid(), signal.SIGKILL)

def answer(question):
    if question == "q3":
        die_once("kill-the-app")
    if question == "q4":
        raise ValueError("boom")
    return Answer(f"ok {question}", [question])

@evaluator
def is_even(record):
    with open("graders", "a") as graders:
        graders.write(f"{'RAY_JOB_ID' in os.environ}\\n")
    if record.input == "q5":
        die_once("kill-the-check")
    return int(record.input[1:]) % 2 == 0
"""


def test_a_cluster_gives_the_same_run_and_survives_killed_workers(
    cli, write, judge, with_mlflow, monkeypatch
):
    write("app.py", APP)
    monkeypatch.setenv("RAGPILL_JUDGE_CONCURRENCY", "2")
    judge.respond = lambda request: time.sleep(0.05) or fair_reply(request)
    rows = [[f"q{n}", "RegexInSources", "", "", f"q{n}"] for n in range(12)]
    path = sheet(*rows, ["*", "is_even"], ["*", "LLMJudge", "", "", "Mentions ok"])
    command = ["run", path, "--task", "app.py:answer", "--evaluators", "app.py", "--no-cache"]
    cli(*command, "--no-mlflow")
    local = load_run()
    Path("graders").unlink()
    for marker in ("kill-the-app", "kill-the-check"):
        Path(marker).touch()
    assert cli(*command, "--ray", timeout=300).returncode == 1
    spread, columns = load_run(), ["case_id", "check_id", "outcome", "reason", "output"]
    assert spread.run_id != local.run_id and spread.checks[columns].equals(local.checks[columns])
    assert not list(Path().glob("kill-*")) and set(Path("graders").read_text().split()) == {"True"}
    assert judge.most_in_flight == 2 and len(traces_of(spread)) == 12
