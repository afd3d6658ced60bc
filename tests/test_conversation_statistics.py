"""A conversation is one unit in every test and interval, since its turns fail together."""

import re

from helpers import run_sheet, sheet

from ragpill import Answer, compare
from ragpill.api.boards import Board

TURNS = 8


def conversations(count=1, turns=TURNS, alone=0):
    rows = [[f"c{c} t{t}", "Contains", "", "", "ok", f"c{c}"] for c in range(count) for t in range(turns)]
    rows += [[f"q{n}", "Contains", "", "", "ok", ""] for n in range(alone)]
    return sheet(*rows, extra=["conversation_id"])


def answering(answer):
    return lambda question, history: answer


def interval_of(run):
    return re.search(r"95% interval [\d.]+% to [\d.]+%", run.save("run.md").read_text())[0]


def test_one_hiccup_in_a_long_conversation_is_asked_again():
    path, faults = conversations(), [TimeoutError()]

    def app(question, history):
        if faults:
            raise faults.pop()
        return "ok"

    run = run_sheet(path, app, baseline=run_sheet(path, answering("ok")))
    assert run.gate.holds
    assert len(run.gate.unstable) == TURNS


def test_a_conversation_that_keeps_failing_fails_the_gate():
    path = conversations()
    run = run_sheet(path, answering("no"), baseline=run_sheet(path, answering("ok")))
    assert not run.gate.holds


def test_the_sign_test_counts_conversations():
    path = conversations(count=2, alone=1)
    comparison = compare(run_sheet(path, answering("ok")), run_sheet(path, answering("no")))
    assert comparison.p_value == 0.25
    assert "3 worse and 0 better of 1 case and 2 conversations" in comparison.save("change.md").read_text()


def test_enough_conversations_show_a_drop():
    path = conversations(count=6, turns=2)
    assert compare(run_sheet(path, answering("ok")), run_sheet(path, answering("no"))).got_worse


def test_one_conversation_does_not_show_a_change_in_tokens():
    path = conversations()
    base, new = (run_sheet(path, answering(Answer("ok", tokens=tokens))) for tokens in (10, 20))
    [tokens] = [shift for shift in compare(base, new).measures if shift.name == "Tokens an answer"]
    assert tokens.direction is None


def test_one_conversation_does_not_separate_the_runs_of_a_board():
    path = conversations()
    board = Board([run_sheet(path, answering("ok")), run_sheet(path, answering("no"))])
    assert board.entries[1].standing == "close"


def test_more_turns_do_not_narrow_the_interval_of_a_pass_rate():
    long, short = (run_sheet(conversations(turns=turns), answering("ok")) for turns in (TURNS, 1))
    assert interval_of(long) == interval_of(short)
