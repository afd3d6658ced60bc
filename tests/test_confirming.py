"""The baseline gate asks newly failing cases again."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import numbered_sheet, run_sheet, sheet

from ragpill import column_evaluator, compare, evaluator, load_run


class App:
    """Gives each question's scripted answers in turn, and then the last one for good."""

    task_name = "scripted"

    def __init__(self, **scripts):
        self.scripts, self.calls = scripts, Counter()

    def __call__(self, question, history=()):
        self.calls[question] += 1
        script = self.scripts.get(question, "ok").split()
        answer = script[min(self.calls[question], len(script)) - 1]
        if answer == "ctrl-c":
            raise KeyboardInterrupt
        return 1 / 0 if answer == "crash" else answer


def gated(app, path=None, before=None, **options):
    path = path or numbered_sheet(10)
    base = run_sheet(
        path, before or App(), **{k: v for k, v in options.items() if k not in ("confirm", "min_pass_rate")}
    )
    run = run_sheet(path, app, baseline=base, **options)
    return run, compare(base, run)


def headline(comparison):
    return comparison.save("change.md").read_text().splitlines()[0]


@pytest.mark.parametrize("script", ["no no ok", "crash crash ok"])
def test_a_case_that_passes_again_is_unstable(script):
    app = App(q3=script)
    run, comparison = gated(app)
    assert (run.gate.holds, run.gate.unstable, run.gate.regressed) == (True, ["q3"], [])
    assert app.calls == Counter({f"q{n}": 3 if n == 3 else 1 for n in range(10)})
    assert run.summary.pass_rate == 0.9
    assert "No regression" in headline(comparison)


def test_a_case_that_keeps_failing_is_a_confirmed_regression():
    app = App(q3="no")
    run, comparison = gated(app, confirm=4)
    assert (run.gate.holds, run.gate.regressed, app.calls["q3"]) == (False, ["q3"], 5)
    assert headline(comparison) == "## 1 confirmed regression"


def test_no_tries_is_the_strict_gate():
    app = App(q3="no ok")
    run, comparison = gated(app, confirm=0)
    assert (run.gate.holds, app.calls["q3"]) == (False, 1)
    assert headline(comparison) == "## 1 case that passed now fails"


def test_a_drop_that_the_paired_test_shows_fails_at_once():
    app = App(**{f"q{n}": "no ok" for n in range(7)})
    run, comparison = gated(app)
    assert (run.gate.holds, app.calls.total()) == (False, 10)
    assert headline(comparison) == "## It got worse"


def test_a_drop_within_cases_that_already_failed_fails_the_gate():
    rows = [[f"q{n}", "Contains", "", "", word] for n in range(8) for word in ("ok", "never")]
    run, _ = gated(App(**{f"q{n}": "no" for n in range(8)}), sheet(*rows, ["other", "NotEmpty"]))
    assert run.gate.objections == ["the pass rate dropped by more than chance would give"]


def test_a_rise_does_not_hide_a_regression():
    _, comparison = gated(
        App(q0="no"), numbered_sheet(20), App(**{f"q{n}": "no" for n in range(1, 15)}), confirm=1
    )
    assert headline(comparison) == "## 1 confirmed regression, though the pass rate rose"


def test_the_headline_does_not_reassure_while_another_gate_fails():
    _, comparison = gated(App(q3="no ok"), min_pass_rate=1)
    assert headline(comparison) == "## No case regressed, but the gate does not hold"


def test_a_case_that_failed_before_is_not_asked_again():
    app = App(q3="no")
    run, _ = gated(app, before=App(q3="no"))
    assert (run.gate.holds, app.calls["q3"]) == (True, 1)


@pytest.mark.parametrize(("repeat", "threshold"), [("3", ""), ("", "100%")])
def test_a_cases_own_repeat_or_threshold_binds(repeat, threshold):
    path = sheet(["q", "Contains", "", "", "ok", repeat, threshold], extra=["repeat", "threshold"])
    app = App(q="no ok")
    assert (gated(app, path)[0].gate.holds, app.calls["q"]) == (False, int(repeat or 1))


@pytest.mark.parametrize(
    ("script", "holds", "calls"), [("no no no no ok ok", True, 6), ("no no ok no ok no no no ok", False, 8)]
)
def test_a_try_must_meet_the_runs_threshold_and_ends_once_that_is_decided(script, holds, calls):
    app = App(q0=script)
    run, _ = gated(app, numbered_sheet(1), repeat=3, threshold=0.6, confirm=2, concurrency=1)
    assert (run.gate.holds, app.calls["q0"]) == (holds, calls)


def test_one_answer_must_pass_all_the_checks():
    path = sheet(["q", "Contains", "", "", "a"], ["q", "Contains", "", "", "b"])
    assert not gated(App(q="a b a b"), path, lambda _: "a b", confirm=3)[0].gate


def test_a_new_row_is_not_checked_in_a_try():
    seen = []
    new_row = evaluator(name="new_row")(lambda record: bool(seen.append(record.output)))
    base = run_sheet(numbered_sheet(1), App())
    path = sheet(["q0", "Contains", "", "", "ok"], ["q0", "new_row"])
    assert run_sheet(path, App(q0="no ok"), [new_row], baseline=base).gate
    assert seen == ["no"]


def test_a_conversation_is_asked_whole():
    asked = []

    def task(question, history):
        asked.append((question, len(history)))
        return "no" if len(asked) == 2 else "ok"

    path = sheet(
        *([question, "Contains", "", "", "ok", "c"] for question in "abc"), extra=["conversation_id"]
    )
    assert gated(task, path)[0].gate.unstable == ["b"]
    assert asked == [("a", 0), ("b", 2), ("c", 4)] * 2


def test_turns_that_fail_by_turns_are_a_regression():
    path = sheet(*([question, "Contains", "", "", "ok", "c"] for question in "ab"), extra=["conversation_id"])
    assert gated(App(a="no ok", b="ok no"), path, confirm=3)[0].gate.regressed == ["a"]


def test_an_unstable_case_stays_guarded_when_its_run_becomes_the_baseline():
    unstable, _ = gated(App(q3="no ok"))
    assert run_sheet("sheet.csv", App(q3="no"), baseline=unstable, confirm=2).gate.regressed == ["q3"]


def test_a_report_of_the_run_alone_has_its_gate():
    run, _ = gated(App(q1="no", q3="no ok"), confirm=2)
    assert "regressed: 'q1'; unstable: 'q3'" in run.save("run.html").read_text().replace("&#39;", "'")
    assert ElementTree.parse(run.save("run.xml")).find(".//testcase[@name='q3']/skipped") is not None


def test_recorded_answers_stay_strict():
    base, worse = run_sheet(numbered_sheet(3), App()), run_sheet("sheet.csv", App(q1="no ok"))
    run = run_sheet("sheet.csv", answers=worse, baseline=base)
    assert (run.gate.regressed, run.tries) == (["q1"], {})


def test_a_column_evaluator_stays_strict_only_where_it_failed():
    is_new = column_evaluator(alias="is_new", column="output")(lambda answers: ~answers.duplicated())
    path = sheet(["a", "Contains", "", "", "ok"], ["b", "NotEmpty"], ["c", "NotEmpty"], ["*", "is_new"])
    run, _ = gated(App(a="no ok", b="same", c="same other"), path, App(b="one", c="two"), evaluators=[is_new])
    assert (run.gate.unstable, run.gate.regressed) == (["a"], ["c"])


def test_a_changed_evaluator_is_not_asked_away():
    def check(version, passes):
        return evaluator(name="fine", version=version)(lambda _: passes)

    base, app = run_sheet(sheet(["q", "fine"]), App(), [check("1", True)]), App()
    assert not run_sheet("sheet.csv", app, [check("2", False)], baseline=base).gate
    assert app.calls["q"] == 1


def test_tries_are_stored_and_resumed():
    base, app = run_sheet(numbered_sheet(3), App()), App(q1="no no no ctrl-c no")
    with pytest.raises(KeyboardInterrupt):
        run_sheet("sheet.csv", app, baseline=base, confirm=4)
    assert not load_run().gate
    run = run_sheet("sheet.csv", app, resume=True)
    assert (app.calls["q1"], app.calls["q0"]) == (1 + 4 + 1, 1)
    assert load_run(run.run_id).gate.regressed == ["q1"]


NOISY = """
import os
from collections import Counter
calls = Counter()
def answer(question):
    calls[question] += 1
    script = os.environ.get(question, "ok").split()
    return script[min(calls[question], len(script)) - 1]
"""


@pytest.fixture
def command(cli, write, monkeypatch):
    """With a baseline called main, in which q2 fails."""
    write("app.py", NOISY)
    monkeypatch.setenv("q2", "no")
    words = ["run", numbered_sheet(4), "--task", "app.py:answer"]
    cli(*words, "--name", "main", "--out", "main.xml")
    monkeypatch.setenv("q0", "no ok")
    return [*words, "--baseline", "main"]


def test_the_command_and_its_reports_agree(cli, command):
    result = cli(*command, "--out", "r.json", "--out", "r.xml", "--out", "r.html")
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "The gate holds.")
    assert "q0 (passed on further try 1)" in result.stdout
    assert "q0 (passed on further try 1)" in Path("r.html").read_text()
    report = json.loads(Path("r.json").read_text())
    assert (report["gate"]["holds"], report["comparison"]["unstable"][0]["question"]) == (True, "q0")
    assert ElementTree.parse("r.xml").find(".//testcase[@name='q0']/failure") is None
    assert cli("compare", "main", "latest", "--gate").returncode == 0
    assert cli(*command, "--confirm", "0").returncode == 1


def test_junit_has_the_same_class_in_every_run(cli, command):
    cli(*command, "--name", "other", "--out", "other.xml")
    names = [
        [(t.get("classname"), t.get("name")) for t in ElementTree.parse(f).iter("testcase")]
        for f in ("main.xml", "other.xml")
    ]
    assert names[0] == names[1]


@pytest.mark.parametrize(
    ("script", "code", "counts"),
    [("ok", 0, "2 passed, 2 xfailed"), ("no", 1, "1 failed, 1 passed, 2 xfailed")],
)
def test_pytest_has_the_same_gate(command, monkeypatch, script, code, counts):
    monkeypatch.setenv("q1", script)
    options = [
        "--ragpill-sheet",
        "sheet.csv",
        "--ragpill-task",
        "app.py:answer",
        "--ragpill-baseline",
        "main",
    ]
    result = subprocess.run([sys.executable, "-m", "pytest", *options], capture_output=True, text=True)
    assert (result.returncode, counts in result.stdout) == (code, True), result.stdout
    assert "Unstable: q0" in result.stdout
