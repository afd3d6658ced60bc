"""The terminal shows the first few failures once, counts the others, and says how to see them."""

import shlex
from itertools import cycle
from pathlib import Path

import pytest
from helpers import ROOT, numbered_sheet, run_sheet, sheet

from ragpill import evaluate_sync, load_testset, sweep

SCREEN = 45  # lines


def right(_):
    return "ok"


def wrong(question):
    if question in ("q20", "q21"):
        raise RuntimeError("the index is down")
    return "no"


@pytest.fixture
def printed(capsys):
    def run(path, task, **options):
        evaluate_sync(load_testset(path), task, **options)
        return capsys.readouterr().out

    return run


def command_to_see_all(text):
    [line] = [line for line in text.splitlines() if "To see all: ragpill " in line]
    return shlex.split(line.partition("To see all: ragpill ")[2])


def test_the_demo_fits_a_screen_and_shows_a_failure_once(cli):
    example = ROOT / "testsets/helpdesk"
    command = ["run", example / "testset.csv", "--task"]
    cli(*command, f"{example}/app.py:answer", "--name", "before")
    text = cli(*command, f"{example}/app.py:answer_with_small_chunks", "--baseline", "before").stdout
    assert len(text.splitlines()) <= SCREEN
    assert text.count("When will my refund arrive?") == 1
    assert "14 failed: 13 retrieval" in text
    assert "… and 11 more checks" in text


@pytest.mark.parametrize(("options", "noun"), [({}, "cases"), ({"baseline": "before"}, "checks")])
def test_errors_far_down_the_sheet_are_shown_and_counted(printed, cli, options, noun):
    run_sheet(path := numbered_sheet(30), right, name="before")
    text = printed(path, wrong, **options)
    assert len(text.splitlines()) <= SCREEN
    assert "the index is down" in text
    assert f"… and 27 more {noun}, 1 with an error" in text
    assert "28 failed, 2 error" in text
    assert cli(*command_to_see_all(text)).returncode == 0
    assert "q29" in Path("report.html").read_text()


def test_an_added_row_that_fails_is_shown_before_those_that_pass(printed):
    baseline = run_sheet(numbered_sheet(1), right)
    path = sheet(*([f"q{n}", "Contains", "", "", "ok"] for n in range(9)), ["q9", "Contains", "", "", "new"])
    assert "did not find 'new'" in printed(path, right, baseline=baseline)


def test_compare_counts_what_was_not_checked(cli):
    path = sheet(*([f"q{n}", "Contains", "", "", "ok"] for n in range(30)), ["q0", "ValidCitations"])
    text = cli("compare", run_sheet(path, right).run_id, run_sheet(path, wrong).run_id).stdout
    assert len(text.splitlines()) <= SCREEN
    assert "Not checked: errors 0 → 2, skipped 1 → 1" in text


def test_a_report_with_a_baseline_lists_a_failure_once(cli):
    path = sheet(["Which way?", "Contains", "", "", "ok"])
    base, new = run_sheet(path, right), run_sheet(path, wrong)
    assert cli("report", new.run_id, "--baseline", base.run_id).stdout.count("did not find 'ok'") == 1


def test_the_checks_of_a_case_that_do_not_fit_are_counted(printed):
    text = printed(sheet(*(["q", "Contains", "", "", f"word{n}"] for n in range(12))), wrong)
    assert "… and 9 more checks" in text
    assert command_to_see_all(text)[0] == "report"


def test_a_sweep_has_a_line_for_each_run_and_a_short_board(capsys, cli):
    def app(question, k: int):
        return right(question) if k > 1 else wrong(question)

    sweep(load_testset(numbered_sheet(30)), app, {"k": range(1, 7)})
    text = capsys.readouterr().out
    assert len(text.splitlines()) <= SCREEN
    assert "28 failed, 2 error" in text
    assert "the index is down" in text
    assert cli(*command_to_see_all(text)).returncode == 0
    assert "q29" in Path("board.html").read_text()


@pytest.mark.parametrize("where", ["terminal", "md"])
@pytest.mark.parametrize("has_baseline", [False, True])
@pytest.mark.parametrize("threshold", [0.3, 0.6, 1])
def test_checks_that_fail_on_different_attempts_are_all_named(printed, where, has_baseline, threshold):
    path = sheet(*(["Colours?", "Contains", "", "", word] for word in ("red", "blue")))
    options = {"repeat": 3, "threshold": threshold, "concurrency": 1}
    baseline = run_sheet(path, lambda _: "red blue", **options) if has_baseline else None
    answers = cycle(["red", "blue", "red blue"])
    if where == "terminal":
        text = printed(path, lambda _: next(answers), baseline=baseline, confirm=0, **options)
    else:
        text = run_sheet(path, lambda _: next(answers), **options).save("r.md", baseline=baseline).read_text()
    assert text.count("did not find 'red'") == 1
    assert text.count("did not find 'blue'") == 1


@pytest.mark.parametrize("command", ["report b --baseline a", "compare a b --gate", "compare a b c"])
def test_showing_stored_runs_does_not_import_the_evaluators(cli, monkeypatch, command):
    for name in "abc":
        run_sheet(numbered_sheet(2), right, name=name)
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imports = cli(*command.split()).stderr
    assert "ragpill.reports.terminal" in imports
    assert "pydantic_evals" not in imports
