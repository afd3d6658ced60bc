import gzip
import inspect
import os
import pty
import re
import shlex
import subprocess
import sys
import termios
from pathlib import Path

import openpyxl
import pytest
from helpers import numbered_sheet, sheet

import ragpill
from ragpill.csv.sheet_options import SheetOptions
from ragpill.running.run_options import RunOptions


@pytest.fixture(autouse=True)
def app(write):
    write(
        "app.py",
        "def answer(q):\n    open('called', 'w')\n    return '[red]Lyon \\x1b[2J'\ndef two(a, b): ...",
    )


def test_the_summary_leads_with_what_failed_and_is_quiet_in_a_log(cli):
    result = cli(
        "run", sheet(["ok?", "NotEmpty"], ["Capital?", "Contains", "", "", "Paris"]), "--task", "app:answer"
    )
    assert (result.returncode, result.stderr) == (1, "")
    assert result.stdout.startswith(
        "FAILED Capital?\n  answer: [red]Lyon \ufffd[2J\n  failed row 3 Contains: did not find 'Paris'"
    )
    assert "50.0% (1/2)" in result.stdout and "50.0% (1/2)" in cli("runs").stdout


def test_a_terminal_gets_a_progress_bar(monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    command = [sys.executable, "-m", "ragpill", "run", numbered_sheet(3), "--task", "app.py:answer"]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal)
    assert b"0/3" in os.read(screen, 10_000)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("shet.csv --task app.py:answer", "Did you mean 'sheet.csv'"),
        ("bad.csv --task app.py:answer", "bad.csv:E2"),
        ("sheet.csv --task app.py:anser", "Did you mean 'answer'"),
        ("sheet.csv --task app.py:two", "no column 'input.b'"),
        ("sheet.csv --task nowhere:answer", "No module named 'nowhere'"),
        ("sheet.csv --task broken.py:answer", "SyntaxError"),
        ("sheet.csv --task app.py", "FILE.py:FUNC"),
        ("sheet.csv", "exactly one"),
        ("sheet.csv --answers nothing", "no run 'nothing'"),
        ("sheet.csv --task app.py:answer --out r.pdf", ".xlsx"),
        ("sheet.csv --task app.py:answer --param k", "NAME=VALUE"),
        ("sheet.csv --task app.py:answer --repeat 0", "repeat"),
        ("sheet.csv --task app.py:answer --baseline nothing", "no run 'nothing'"),
        ("sheet.csv --task app.py:answer --min-pass-rate 90", "80%"),
        ("sheet.csv --task http://127.0.0.1:9 --body {}", "{{question}}"),
    ],
)
def test_bad_input_exits_2_before_the_app_is_called(cli, write, arguments, words):
    numbered_sheet(1)
    sheet(["q", "RegexInOutput", "", "", "(("], name="bad.csv")
    write("broken.py", "def (")
    result = cli("run", *arguments.split())
    assert result.returncode == 2 and words in result.stderr
    assert not Path("called").exists() and not Path(".ragpill/runs").exists()


def test_init_prints_a_command_that_passes(cli):
    command = shlex.split(cli("init", "my tests").stdout.splitlines()[-1])
    assert cli(*command[1:]).returncode == 0 and cli("check", "my tests/testset.xlsx").returncode == 0
    book = openpyxl.load_workbook("my tests/testset.xlsx")
    tab = book["Checks"]
    assert (tab.freeze_panes, tab["E4"].number_format, len(tab.data_validations.dataValidation)) == (
        "A2",
        "@",
        2,
    )
    assert "LLMJudge" in [cell.value for cell in book["Help"]["A"]]
    assert cli("init", "my tests").returncode == 2


def imported_by(*arguments):
    result = subprocess.run([sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True)
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in result.stderr.splitlines()}


@pytest.mark.parametrize(
    "arguments",
    [["-m", "ragpill", "--help"], ["-m", "ragpill", "runs"], ["-c", "import ragpill.pytest_plugin"]],
)
def test_nothing_slow_is_imported_before_it_is_needed(arguments):
    imported = imported_by(*arguments)
    assert "ragpill" in imported and imported.isdisjoint({"mlflow", "pandas", "pydantic_evals"})


def test_a_run_imports_neither_mlflow_nor_pandas():
    imported = imported_by("-m", "ragpill", "run", numbered_sheet(1), "--task", "app.py:answer")
    assert "pydantic_evals" in imported and imported.isdisjoint({"mlflow", "pandas"})


def test_the_public_names():
    assert " ".join(name for name in ragpill.__all__ if getattr(ragpill, name)) == (
        "Answer HttpTask RagpillError Record Run Score SkipCheck Source "
        "ToolCall check_testset column_evaluator "
        "compare evaluate evaluate_sync evaluator evidence import_table import_traces "
        "load_run load_testset review score sweep"
    )


@pytest.mark.parametrize("name", ragpill.__all__)
def test_each_public_function_explains_each_argument(name):
    public = getattr(ragpill, name)
    wanted = (
        set() if name in ("Run", "RagpillError", "SkipCheck") else set(inspect.signature(public).parameters)
    )
    if "options" in wanted:
        declared = {"load_testset": SheetOptions, "check_testset": SheetOptions}.get(name, RunOptions)
        wanted ^= {
            "options",
            *(declared.__annotations__ if name != "column_evaluator" else ["alias", "column"]),
        }
    wanted -= (
        {"task_factory", "answers", "body", "arguments", "answer_path", "sources_path"}
        if name == "score"
        else set()
    )
    wanted -= {"answers"} if name == "sweep" else set()
    assert wanted <= set(re.findall(r"^ +(\w+): \S", public.__doc__, re.MULTILINE))


LEFT_OPEN = {
    "since its import": "log = open('app.log', 'w')\ndef answer(q):\n    log.write('asked')\n    return 'ok'",
    "since its first call": """
logs = []
def answer(q):
    logs.append(open('app.log', 'w'))
    logs[0].write('asked')
    return 'ok'
""",
    "beside a thread that never ends": """
import threading
log = open('app.log', 'w')
def wait():
    threading.Event().wait()
def answer(q):
    threading.Thread(target=wait, daemon=True).start()
    log.write('asked')
    return 'ok'
""",
    "in an object with a finalizer": """
import os
class Log:
    text = b''
    def __del__(self, os=os):
        os.write(os.open('app.log', os.O_CREAT | os.O_WRONLY), self.text)
log = Log()
def answer(q):
    log.text = b'asked'
    return 'ok'
""",
}


@pytest.mark.parametrize("how", LEFT_OPEN)
def test_what_the_app_has_yet_to_write_is_saved_at_exit(cli, write, how):
    write("logs.py", LEFT_OPEN[how])
    assert cli("run", numbered_sheet(1), "--task", "logs.py:answer").returncode == 0
    assert Path("app.log").read_text() == "asked"


def test_an_archive_that_the_app_left_open_is_whole(cli, write):
    write("logs.py", "from gzip import open\n" + LEFT_OPEN["since its import"].replace("'w'", "'wt'"))
    cli("run", numbered_sheet(1), "--task", "logs.py:answer")
    assert gzip.decompress(Path("app.log").read_bytes()) == b"asked"
