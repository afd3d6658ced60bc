"""`Number` tells units apart that look alike, and things that are counted."""

import pytest
from helpers import assert_holds, try_row

# A check, answers for which it holds, and answers for which it does not.
TABLE = [
    (
        "30 days",
        ["30 calendar days", "30 full days", "30 full calendar days", "30 in total", "It is 30 overall."],
        ["30 business days", "thirty working days", "a 30-business-day term", "30 full business days"],
    ),
    ("30 business days", ["30 working days", "30 full business days", "30"], ["30 days", "30 calendar days"]),
    ("20 days", ["twenty (20) days"], ["20 to 30 business days", "twenty (20) business days"]),
    ("20 business days", ["20 to 30 business days", "twenty (20) business days"], []),
    ("4 stars", ["4 out of 5 stars", "4/5 stars", "4 very large old stars"], ["4 to 5 moons"]),
    ("24 hours", ["24 hours, on business days"], ["24 business hours"]),
    (
        "5 words",
        ["5 new words", "a 5-word title", "5 of them", "5", "5 exactly", "5 short, plain words", "5 more."],
        ["It has 5 pages.", "5 new pages", "5 pages and 300 words", "5 pages of words", "5 workers"],
    ),
    ("5 new words", ["5 words"], ["5 new pages"]),
    ("1 page", ["one page", "1 single page"], ["1 word"]),
    ("12 employees", ["12 full-time employees", "It is 12 because two left."], ["12 employers"]),
    ("3 people", ["3 persons"], ["3 dogs"]),
    ("5 Wörter", ["Es sind 5 neue Wörter.", "Es sind 5 insgesamt."], ["Es sind 5 Seiten."]),
    ("< 5 words", ["3 words on 9 pages", "3"], ["3 pages", "9 words on 3 pages"]),
    ("5 mW", ["5mW", "5 mw"], ["5 MW", "5 kW"]),
    ("5 MW", ["5 MW"], ["5 mW"]),
    ("5 mg", ["5 MG", "5 milligrams"], ["5 Mg"]),
    ("100 MB", ["100 mb", "100 megabytes"], ["100 Mb"]),
    ("100 Mbps", ["100 mbps", "100 Mbit/s"], ["100 MBps"]),
    ("5 V", ["5V", "5 V"], ["5 A"]),
]


@pytest.mark.parametrize(
    ("check", "answer", "holds"),
    [(check, answer, answer in right) for check, right, wrong in TABLE for answer in right + wrong],
)
def test_the_unit_must_be_the_same(check, answer, holds):
    assert_holds("Number", check, answer, holds)


@pytest.mark.parametrize(("reference", "answer"), [("5 words", "5 pages"), ("30 days", "30 business days")])
def test_a_reference_has_a_unit_too(reference, answer):
    assert_holds("Number", "", answer, False, reference=reference)


@pytest.mark.parametrize(("check", "answer"), [("> 10 days", "9 business days"), ("> 10 mW", "5 MW")])
def test_bounds_are_not_compared_with_a_variant_of_their_unit(check, answer):
    assert try_row("Number", check, answer, "false").outcome == "error"


@pytest.mark.parametrize(("check", "answer"), [("30 days", "30 business days"), ("5 words", "5 pages")])
def test_the_reason_names_both_units(check, answer):
    assert try_row("Number", check, answer).reason == f"did not find {check}; the answer has {answer}"
