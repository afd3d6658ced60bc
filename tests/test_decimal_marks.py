"""Numbers in answers that are too short to show their language. The labels are model-labelled."""

import pytest
from helpers import run_sheet, sheet, verdicts

GERMAN, ENGLISH = "Wie viele Teile?", "How many parts?"


def verdict_on(test_type, question, check, answer):
    [verdict] = verdicts(run_sheet(sheet([question, test_type, "", "", check]), lambda _: answer))
    return verdict


@pytest.mark.parametrize("test_type", ["Number", "Correct"])
@pytest.mark.parametrize(
    ("question", "answer", "right", "wrong"),
    [
        (GERMAN, "1.500 Stück", "1500", "1.5"),
        (GERMAN, "In 1.500 Kisten.", "1500", "1.5"),
        (GERMAN, "1,125", "1.125", "1125"),
        (GERMAN, "1500", "1.500", "1.5"),
        (GERMAN, "1.125", "1.125", "1.126"),
        (GERMAN, "Acht.", "8", "9"),
        (GERMAN, "There are 1,500 of them.", "1500", "1.5"),
        ("Сколько деталей?", "1.500", "1500", "1.5"),
        ("¿Cuántas piezas?", "1.500 piezas", "1500", "1.5"),
        (ENGLISH, "1.500", "1.5", "1500"),
        (ENGLISH, "1,500 W", "1500", "1.5"),
        (ENGLISH, "Es sind 1.500.", "1500", "1.5"),
        ("?", "1.500 Stück", "1500", "1.5"),
        ("?", "1,500", "1500", "1.5"),
    ],
)
def test_a_short_answer_is_read_in_the_language_of_its_question(test_type, question, answer, right, wrong):
    assert verdict_on(test_type, question, right, answer).outcome == "passed"
    assert verdict_on(test_type, question, wrong, answer).outcome == "failed"


@pytest.mark.parametrize("test_type", ["Number", "Correct"])
@pytest.mark.parametrize(
    ("question", "check", "answer", "note"),
    [
        (GERMAN, "1500", "1.500 Stück", "reading 1.500 as 1500"),
        (GERMAN, "1.5", "1.500 Stück", "reading 1.500 as 1500"),
        ("?", "1500", "1.500", "reading 1.500 as 1.5"),
    ],
)
def test_the_reason_names_a_guess_that_decided_the_verdict(test_type, question, check, answer, note):
    assert note in verdict_on(test_type, question, check, answer).reason


@pytest.mark.parametrize("test_type", ["Number", "Correct"])
@pytest.mark.parametrize(("check", "answer"), [("7", "1.500 Stück"), ("1500", "Es sind 1.500 Stück.")])
def test_the_reason_is_plain_if_no_guess_mattered(test_type, check, answer):
    assert "reading" not in verdict_on(test_type, GERMAN, check, answer).reason


def test_a_given_decimal_mark_wins():
    assert verdict_on("Number", GERMAN, '{"value": 1.5, "decimal": "."}', "1.500").reason == "found 1.500"


def test_declines_does_not_take_a_short_german_answer_for_english():
    assert verdict_on("Declines", GERMAN, "", "Keine Ahnung.").outcome == "error"
