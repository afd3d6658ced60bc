"""Verdicts and comments are stored, and come back in later results."""

import json

import pytest
from fixtures.results_files import ROWS, Expert, app
from helpers import run_sheet, sheet, traces_of

from ragpill import review


@pytest.fixture
def run():
    return run_sheet(sheet(*ROWS), app)


def test_verdicts_and_comments_come_back_while_the_answer_is_the_same(run, cli):
    with Expert(run.save("r.xlsx")) as file:
        file["30 days"].update({"Your verdict": "pass", "Your comment": "=in words"})
        file["4.90"]["Your comment"] = "Say which currency."
        file["=nine"]["Your verdict"] = "fail"
        file["at most 60 words"]["Your comment"] = "Too lax."
    assert "Verdicts stored: 2; comments stored: 3." in str(review("r.xlsx"))
    later = run_sheet("sheet.csv", lambda question: "From nine." if question == "Hours?" else app(question))
    assert [(line["Your verdict"], line["Your comment"]) for line in Expert(later.save("r.xlsx")).lines] == [
        ("pass", "=in words"),
        ("", ""),
        ("", "Say which currency."),
        ("", ""),
        ("", "Too lax."),
    ]
    assert Expert(later.save("r.csv"))["30 days"]["Your comment"] == "'=in words"
    line = "85.7% (6/7) passed with the expert's verdict applied"
    for summary in (cli("report").stdout, later.save("r.md").read_text()):
        assert "71.4% (5/7)" in summary and line in summary
    assert json.loads(later.save("r.json").read_text())["reviewed"]["passed"] == 6

    with Expert("r.xlsx") as file:
        file["30 days"].update({"Your verdict": "", "Your comment": ""})
    assert "taken back: 1" in str(review("r.xlsx"))
    assert (
        Expert(later.save("r.xlsx"))["30 days"]["Your verdict"] == "" and "expert" not in cli("report").stdout
    )


@pytest.mark.parametrize("path", ["r.xlsx", "r.csv"])
@pytest.mark.parametrize("options", [[], ["--update", "sheet.csv"]])
def test_an_untouched_file_has_nothing_to_take_in(run, cli, path, options):
    result = cli("review", str(run.save(path)), *options)
    assert result.returncode == 0
    assert "There is nothing to take in" in result.stdout


def test_a_verdict_that_was_only_filled_in_does_not_undo_a_newer_one(run):
    for path, verdict in (("first.xlsx", "pass"), ("second.xlsx", "fail")):
        with Expert(run.save(path)) as file:
            file["30 days"]["Your verdict"] = verdict
        review(path)
        if verdict == "pass":
            with Expert(run.save("stale.xlsx")) as file:
                file["4.90"]["Your verdict"] = "pass"
    assert review("stale.xlsx").by_evaluator["Contains"].true_fails == 1


def test_a_comment_without_a_verdict_reaches_mlflow(with_mlflow):
    run = run_sheet(sheet(*ROWS), app)
    with Expert(run.save("r.xlsx")) as file:
        file["4.90"]["Your comment"] = "Say which currency."
    review("r.xlsx")
    human = [a for trace in traces_of(run) for a in trace.info.assessments if a.source.source_type == "HUMAN"]
    assert [(each.name, each.value) for each in human] == [("review comment", "Say which currency.")]
