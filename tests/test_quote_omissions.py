"""What a quote may leave out. The labels are model-labelled."""

import pytest
from helpers import assert_holds, try_row

from ragpill import Answer


@pytest.mark.parametrize(
    ("source", "quote", "negation"),
    [
        ("The drug is not safe for children", "The drug is … safe for children", "not"),
        ("The drug is **never** safe.", "The drug is [...] safe.", "never"),
        ("The drug is not safe.", "The drug is\n>\n> safe.", "not"),
        ("The drug isn’t safe.", "The drug ... safe.", "isn't"),
        ("The drug is not safe for children.", "… safe for children.", "not"),
        ("The drug is not only safe, it is cheap and not new.", "The drug is … new.", "not"),
        ("The drug is not safe. Water is good for children.", "The drug is … good for children.", "not"),
        ("It is cheap. Do not give it to children.", "It is cheap. … give it to children.", "not"),
        ("The drug is not\nFDA approved.", "The drug is … FDA approved.", "not"),
        ("There are no 24-hour refunds.", "There are … 24-hour refunds.", "no"),
        ("Das Mittel hilft Kindern nicht.", "Das Mittel hilft Kindern …", "nicht"),
        ("Ten lek nie jest bezpieczny.", "Ten lek … jest bezpieczny.", "nie"),
        ("该药对儿童不安全。", "该药对儿童……安全", "不"),
    ],
)
def test_an_omission_may_not_drop_a_negation(source, quote, negation):
    verdict = try_row("LiteralQuote", "", Answer(f"> {quote}", [source]))
    assert verdict.outcome == "failed"
    assert f"leaves out the negation '{negation}' of source 1" in verdict.reason


@pytest.mark.parametrize(
    ("source", "quote"),
    [
        ("The drug is generally safe for children.", "The drug is … safe for children."),
        ("The drug is not at all safe.", "The drug is not … safe."),
        ("It is safe. It is not cheap. Take it daily.", "It is safe. … Take it daily."),
        ("It is safe, but not cheap. Take it daily.", "It is safe … Take it daily."),
        ("It is not cheap, but it is safe.", "… it is safe."),
        ("The drug is not only cheap but safe.", "The drug is … safe."),
        ("Order No. 5 is ready.", "Order … is ready."),
        ("The office in Omaha, NE is open to the public.", "The office … is open to the public."),
        ("The drug is not safe for dogs. The drug is very safe for us.", "The drug is … safe for us."),
        ("- Free returns\n- No fees\n- Fast shipping", "Free returns … Fast shipping"),
        ("该药对儿童非常安全。", "该药对儿童……安全"),
    ],
)
def test_harmless_omissions_pass(source, quote):
    assert_holds("LiteralQuote", "", Answer(f"> {quote}", [source]), True)


def test_another_source_may_hold_the_quote_without_the_negation():
    answer = Answer("> The drug is … safe.", ["The drug is not safe.", "The drug is very safe."])
    assert_holds("LiteralQuote", "", answer, True)
