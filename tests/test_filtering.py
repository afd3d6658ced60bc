"""Runs of only some of a sheet's cases."""

import pytest
from helpers import numbered_sheet, run_sheet, sheet

from ragpill import RagpillError, compare, load_run


def fails_on_odd(question):
    return "no" if int(question[1:]) % 2 else "ok"


def asked(**options):
    return list(run_sheet(numbered_sheet(12), fails_on_odd, **options).cases.question)


def test_by_text_and_by_number():
    assert asked(cases="Q1") == ["q1", "q10", "q11"]
    assert asked(cases=["q7", "q1"], limit=2) == ["q1", "q7"]


def test_by_id():
    case_id = run_sheet(numbered_sheet(12), fails_on_odd).cases.case_id[4]
    assert asked(cases=[case_id]) == ["q4"]


def test_by_failure():
    assert asked(failed_in=run_sheet(numbered_sheet(5), fails_on_odd)) == ["q1", "q3"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cases": ["q1", "zebra"]}, "no case has 'zebra'"),
        ({"limit": 0}, "1 or more"),
        ({"failed_in": "latest"}, "none of"),
    ],
)
def test_a_filter_that_chooses_nothing_is_refused(options, words):
    run_sheet(numbered_sheet(1), fails_on_odd)
    with pytest.raises(RagpillError, match=words):
        asked(**options)


def test_the_turns_before_a_chosen_one_are_asked_but_not_checked():
    path = sheet(*([question, "NotEmpty", "", "", "", "c"] for question in "abc"), extra=["conversation_id"])
    run = run_sheet(path, lambda question, history: str(len(history)), cases="b")
    assert list(run.checks.output) == ["2"]


def test_a_resume_keeps_the_filter():
    whole = run_sheet(numbered_sheet(6), fails_on_odd)
    run = run_sheet("sheet.csv", fails_on_odd, failed_in=whole, limit=2)
    assert list(run_sheet("sheet.csv", fails_on_odd, resume=run.run_id).cases.question) == ["q1", "q3"]


def test_cases_that_were_left_out_are_not_removed_rows():
    whole, part = run_sheet(numbered_sheet(6), fails_on_odd), run_sheet("sheet.csv", fails_on_odd, limit=2)
    assert (compare(whole, part).removed, compare(part, whole).added) == ([], [])


def test_a_filtered_run_says_so_and_is_no_baseline(cli, write):
    write("app.py", "def answer(question):\n    return 'ok'")
    command = ["run", numbered_sheet(3), "--task", "app.py:answer"]
    cli(*command)
    whole = load_run().run_id
    assert "Filtered run: it has only 1 of" in cli(*command, "--limit", "1").stdout
    part = load_run().run_id
    assert "(filtered)" in cli("runs").stdout
    assert cli(*command, "--baseline", part).returncode == 2
    assert f"The baseline is run {whole}" in cli(*command, "--baseline", "latest").stdout
