"""Rows with an empty check cell, whose reference holds alternatives."""

import pytest
from helpers import assert_holds, run_sheet, sheet, try_row

from ragpill import Answer
from ragpill.reports.answer_view import marks_of

FORMS = ["30 days | 1 month", '{"any": ["30 days", "1 month"]}']
KINDS = ["Contains", "ContainsAny", "Equals", "Similar", "Number"]


@pytest.mark.parametrize("reference", FORMS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("answer", "holds"), [("30 days.", True), ("1 month", True), ("9 years", False)])
def test_one_alternative_is_enough(kind, reference, answer, holds):
    assert_holds(kind, "", answer, holds, reference=reference)


@pytest.mark.parametrize("reference", FORMS)
@pytest.mark.parametrize(("answer", "holds"), [("30 days, or 1 month", True), ("30 days", False)])
def test_contains_all_needs_every_one(reference, answer, holds):
    assert_holds("ContainsAll", "", answer, holds, reference=reference)


def test_a_check_cell_is_not_split():
    assert_holds("Equals", "a | b", "a", False)


@pytest.mark.parametrize("data", ['{"a": "x | y"}', '["x", "y"]'])
def test_equals_takes_json_as_one_value(data):
    assert_holds("Equals", "", data, True, reference=data)


@pytest.mark.parametrize("expected", ["true", "false"])
def test_one_item_of_a_list_is_not_clearly_equal(expected):
    assert try_row("Equals", "", "x", expected, reference='["x", "y"]').outcome == "error"


@pytest.mark.parametrize(
    ("answer", "outcome"), [("0 euros", "passed"), ("5 euros", "failed"), ("It is free.", "error")]
)
def test_number_with_an_alternative_that_is_no_number(answer, outcome):
    assert try_row("Number", "", answer, reference="free | 0 euros").outcome == outcome


@pytest.mark.parametrize("reference", FORMS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("source", "cause"), [("You have 1 month.", "generation"), ("Helmets are final sale.", "retrieval")]
)
def test_the_cause_follows_any_alternative(kind, reference, source, cause):
    assert try_row(kind, "", Answer("Come back soon.", [source]), reference=reference).cause == cause


@pytest.mark.parametrize("reference", FORMS)
@pytest.mark.parametrize(
    ("kind", "marked"), [("Contains", "1 month"), ("ContainsAny", "1 month"), ("Number", "1")]
)
def test_the_alternative_that_was_found_is_marked(kind, marked, reference):
    path = sheet(["q", kind, "true", "", "", reference], extra=["reference"])
    [result] = run_sheet(path, lambda _: "You have 1 month.").results()
    assert [result.answer[mark.start : mark.end] for mark in marks_of(result)] == [marked]
