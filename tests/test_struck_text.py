"""Text that is struck out is not said, but a reader can still see it."""

import pytest
from helpers import assert_holds, run_sheet, sheet, try_row

from ragpill.reports.answer_view import marks_of

STRUCK = [
    "You have ~~30 days~~ 14 days.",
    "You have ~~**30** days~~ 14 days.",
    "You have ~~30~~ 14 days.",
    "You have <del>30 days</del> 14 days.",
    'You have <S class="old">30 days</S> 14 days.',
    "<strike>30 days</strike> 14 days",
    "~~You have\n30 days.~~\n\nYou have 14 days.",
]
KINDS = ["Contains", "Number", "Correct"]


@pytest.mark.parametrize("answer", STRUCK)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("check", "outcome"), [("30 days", "failed"), ("14 days", "passed")])
def test_only_what_stands_is_said(kind, answer, check, outcome):
    assert try_row(kind, check, answer).outcome == outcome


@pytest.mark.parametrize("answer", [STRUCK[0], STRUCK[1], STRUCK[3], "You have ~~30~~ days."])
@pytest.mark.parametrize("kind", ["Contains", "Number"])
def test_what_is_forbidden_is_still_found(kind, answer):
    assert try_row(kind, "30 days", answer, "false").outcome == "failed"


@pytest.mark.parametrize(
    "answer",
    [
        "It takes ~30 days or ~5 weeks.",
        "Type `~~` and wait 30 days, then type `~~`.",
        "~~~\n30 days\n~~~",
        "~~Old\n\nYou have 30 days.\n\nnew~~",
        "<s> You have 30 days.</s>",
        "You have 30 ~~business~~ days.",
        "~~14 days~~ 30 days ~~or more~~",
    ],
)
@pytest.mark.parametrize("kind", ["Contains", "Number"])
def test_what_is_not_struck_out_counts(kind, answer):
    assert_holds(kind, "30 days", answer, True)


@pytest.mark.parametrize(
    ("kind", "check", "answer", "outcome"),
    [
        ("Equals", "Yes", "~~No~~ Yes", "passed"),
        ("Equals", "No", "<del>No</del>", "failed"),
        ("Similar", "Thirty whole days", "~~Thirty whole days~~", "failed"),
        ("Correct", "Paris", "~~Paris~~", "failed"),
        ("Correct", "Paris", "It is ~~Paris~~ Lyon.", "failed"),
        ("Declines", "", "~~I don't know.~~ It is 5.", "failed"),
        ("Contains", "x.com", "See ~~x.com~~ y.org.", "failed"),
        ("Contains", "~~old~~", "It is ~~old~~ new.", "passed"),
    ],
)
def test_other_checks_and_phrases(kind, check, answer, outcome):
    assert try_row(kind, check, answer).outcome == outcome


def test_the_reason_says_that_the_phrase_is_struck_out():
    assert try_row("Contains", "30 days", STRUCK[0]).reason.endswith("'30 days' is struck out")


@pytest.mark.parametrize(("kind", "marked"), [("Contains", "30 days"), ("Number", "30")])
def test_the_mark_is_on_what_stands(kind, marked):
    answer = "~~30 days~~ Yes, 30 days."
    [result] = run_sheet(sheet(["q", kind, "true", "", "30 days"]), lambda _: answer).results()
    start = answer.rindex("30")
    assert [mark[:2] for mark in marks_of(result)] == [(start, start + len(marked))]
