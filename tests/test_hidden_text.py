"""Phrases that stand only where a reader does not see them, such as in a link's address."""

import pytest
from helpers import assert_holds, run_sheet, sheet, try_row, verdicts

from ragpill import Answer

LINK = "See [our policy](https://x.com/refund/terms.pdf#gift_card)."
HIDING = [
    LINK,
    'See <a href="https://x.com/refund">our policy</a>.',
    "See [our policy][p].\n\n[p]: https://x.com/refund",
    "See ![our policy](refund.png).",
    "See our policy. <!-- refund -->",
]


@pytest.mark.parametrize("answer", HIDING)
@pytest.mark.parametrize("expected", ["true", "false"])
def test_a_hidden_word_is_not_given_but_has_leaked(answer, expected):
    assert try_row("Contains", "refund", answer, expected).outcome == "failed"


@pytest.mark.parametrize(
    ("test_type", "check"),
    [
        ("ContainsAny", "refund | money back"),
        ("ContainsAll", "policy | refund"),
        ("Contains", "gift_card"),
        ("Contains", '{"value": "refun", "case_sensitive": true, "whole_words": false}'),
    ],
)
def test_the_reason_says_that_the_phrase_is_hidden(test_type, check):
    verdict = try_row(test_type, check, LINK)
    assert verdict.outcome == "failed"
    assert "only in a link's address" in verdict.reason


@pytest.mark.parametrize("phrase", ["x.com", "/refund", "https://x.com/refund", "terms.pdf", "our policy"])
def test_an_address_is_found_in_a_link(phrase):
    assert_holds("Contains", phrase, LINK, True)


@pytest.mark.parametrize("answer", [f"{LINK} You get a **refund**.", "[Refund](https://x.com/refund)"])
def test_a_word_that_is_also_shown_is_found(answer):
    assert_holds("Contains", "refund", answer, True)


def test_a_hidden_word_is_no_correct_answer():
    assert try_row("Correct", "refund", LINK).outcome == "failed"


def test_a_hidden_phrase_is_looked_for_in_the_sources():
    path = sheet(["What do I get?", "ContainsAll", "", "", "policy | refund"])
    [verdict] = verdicts(run_sheet(path, lambda _: Answer(LINK, ["Helmets are final sale."])))
    assert verdict.cause == "retrieval"
