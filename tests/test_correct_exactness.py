"""`Correct` on signs, labels, preambles and the Portuguese "no". The cases are model-labelled."""

import pytest
from fixtures.judge_server import completion
from helpers import outcomes, run_sheet, sheet

# The outcomes without a judge, of a row with `expected=true` and of one with `expected=false`.
RIGHT, WRONG, NOT_SURE = ["passed", "failed"], ["failed", "passed"], ["failed", "error"]


def outcomes_of(question, gold, answer):
    rows = ([question, "Correct", expected, "", gold] for expected in ("true", "false"))
    return [outcomes(run_sheet(sheet(row), lambda _: answer))[0] for row in rows]


@pytest.mark.parametrize(
    ("gold", "answer", "verdict"),
    [
        ("O-", "The type is O+.", WRONG),
        ("O-", "The type is O-.", RIGHT),
        ("O-", "The type is **O−**.", RIGHT),
        ("O-", "O negative", RIGHT),
        ("O-", "It is O Rh-negative.", RIGHT),
        ("O-", "O positive", WRONG),
        ("O-", "Type O.", NOT_SURE),
        ("O-", "Type O - the most common one.", NOT_SURE),
        ("O-", "It is not O-, but O+.", WRONG),
        ("O-", "It is not O+, but O-.", RIGHT),
        ("O-", "O+ or O-", NOT_SURE),
        ("O-", "O- or O+", NOT_SURE),
        ("o-", "O+", WRONG),
        ("O negative", "The type is O-.", RIGHT),
        ("O negative", "The type is O+.", WRONG),
        ("AB+", "AB-", WRONG),
        ("A+", "A-", WRONG),
        ("A+", "She got an A plus.", RIGHT),
        ("A+", "She got a B.", NOT_SURE),
        ("A+", "A positive result shows B-.", NOT_SURE),
        ("A+ and A-", "A- and A+", RIGHT),
        ("A", "She got an A+.", NOT_SURE),
        ("A", "A good grade: A-.", NOT_SURE),
        ("A", "She got an A*.", NOT_SURE),
        ("A", "She got an A.", RIGHT),
        ("A*", "She got an A.", NOT_SURE),
        ("A*", "She got an A*.", RIGHT),
        ("BBB+", "It is rated BBB-.", WRONG),
        ("BBB+", "It is rated BBB+ with a stable outlook.", RIGHT),
        ("C", "It is written in C++.", WRONG),
        ("C", "It is written in C#.", WRONG),
        ("C++", "It is written in C.", WRONG),
        ("C++", "It is written in C++17.", RIGHT),
        ("C#", "It is written in C sharp.", RIGHT),
        ("Na+", "Na⁺", RIGHT),
        ("Na+", "Na", NOT_SURE),
        ("HER2+", "It is HER2-negative.", WRONG),
        ("HER2+", "It is HER2-positive.", RIGHT),
        ("HIV+", "HIV-", WRONG),
        ("65+", "People aged 65+.", RIGHT),
        ("65+", "People aged 65 or older.", RIGHT),
        ("65+", "At least 65.", RIGHT),
        ("65+", "People under 65.", NOT_SURE),
        ("Disney+", "On Disney.", NOT_SURE),
        ("Paris", "Paris- the capital.", RIGHT),
        ("Paris", "Paris*", RIGHT),
        ("NASA", "NASA- the agency.", RIGHT),
        ("B", "B - the second option.", RIGHT),
        ("B", "B—the second option.", RIGHT),
        ("vitamin C", "Vitamin C plus zinc.", RIGHT),
        ("LESLEY SHARP", "Lesley Sharp starred.", RIGHT),
        ("Python 3.10+", "Python 3.10 or later.", RIGHT),
        ("18", "18+0 = 18", RIGHT),
    ],
)
def test_a_sign_is_a_part_of_a_name(gold, answer, verdict):
    assert outcomes_of("Which is it?", gold, answer) == verdict


def test_the_judge_decides_whether_a_missing_sign_matters(judge):
    judge.respond = lambda _: completion('{"r1": {"reason": "the same group", "holds": true}}')
    run = run_sheet(sheet(["Which blood group?", "Correct", "", "", "A"]), lambda _: "It is A+.")
    assert run.checks.reason[0] == "by the judge: the same group"


@pytest.mark.parametrize(
    ("question", "gold", "answer", "verdict"),
    [
        ("Which Python version is needed?", "Python 3.10", "Python 3.1 is needed.", WRONG),
        ("Which Python version is needed?", "Python 3.10", "You need 3.10.", RIGHT),
        ("Which Python version is needed?", "3.10", "Not 3.1, but 3.10.", RIGHT),
        ("Which Python version is needed?", "3.10", "Not 3.10, but 3.1.", WRONG),
        ("Which Python version is needed?", "3.10", "Python 3.10+", RIGHT),
        ("What is needed?", "python 3.10", "python 3.1", NOT_SURE),
        ("Which code is it?", "007", "7", WRONG),
        ("What is the minimum version?", "3.1", "3.14", WRONG),
        ("What is needed?", "Python 3.10", "Python 3.1", NOT_SURE),
        ("What is needed?", "3.1", "Version 3.14", WRONG),
        ("What is needed?", "3.1", "Python 3.14 is needed.", NOT_SURE),
        ("What is needed?", "v2.10", "v2.1", WRONG),
        ("What is needed?", "version 2.0", "Version 2", NOT_SURE),
        ("Which section applies?", "2.1", "Section 2.12", WRONG),
        ("Which section applies?", "2.1", "2.12", WRONG),
        ("Which section applies?", "2", "Section 2.4", NOT_SURE),
        ("Which section applies?", "Section 2.1", "Section 2.12 applies.", WRONG),
        ("Which section applies?", "Section 2.1", "Section 2.1 applies.", RIGHT),
        ("Which section applies?", "Section 2.1 and 2.10", "Sections 2.10 and 2.1.", RIGHT),
        ("Where is it said?", "§ 4.1", "In § 4.10.", WRONG),
        ("Welcher Abschnitt gilt?", "2.1", "Abschnitt 2.12", WRONG),
        ("What is the ratio?", "0.68", "Roughly 0.6812.", RIGHT),
        ("What is the ratio?", "0.68", "It is 0.6812, says section 4.2.", RIGHT),
        ("What is the code coverage?", "0.68", "0.6812", RIGHT),
        ("What is the fee in this section?", "4.9", "4.90", RIGHT),
        ("What does it cost?", "EUR 4.90", "EUR 4.9", RIGHT),
    ],
)
def test_a_label_is_not_rounded(question, gold, answer, verdict):
    assert outcomes_of(question, gold, answer) == verdict


@pytest.mark.parametrize(
    ("gold", "answer", "verdict"),
    [
        ("Yes", "## Answer\n\nYes, you can.", RIGHT),
        ("Yes", "## Selling copies\n\n**Yes**, you can.", RIGHT),
        ("Yes", "Can I sell it? Yes.", RIGHT),
        ("Yes", "Great question! Yes, you can.", RIGHT),
        ("No", "Great question! Yes, you can.", WRONG),
        ("Yes", "According to the licence, yes, you can.", RIGHT),
        ("Yes", "Hi! Thanks for asking. Under section 2.1 of the terms, yes.", RIGHT),
        ("Yes", "No problem! Yes, you can.", RIGHT),
        ("No", "**Short answer:** No.", RIGHT),
        ("No", "Based on the documents, no.", RIGHT),
        ("No", "Based on the documents, no. You cannot.", RIGHT),
        ("No", "Great question! No problem!", NOT_SURE),
        ("No", "No relevant documents found.", WRONG),
        ("No", "There is no fee.", NOT_SURE),
        ("No", "According to the licence, no fee is due.", NOT_SURE),
        ("Yes", "Some say yes, but it is forbidden.", NOT_SURE),
        ("Yes", "According to some sources, yes.", NOT_SURE),
        ("Yes", "Under the old policy, yes.", NOT_SURE),
        ("Yes", "According to the FAQ, yes, but that is wrong.", NOT_SURE),
        ("Yes", "Great question! Yes and no.", NOT_SURE),
        ("Yes", "## Can I copy it?\n\nYes.", NOT_SURE),
    ],
)
def test_a_yes_or_no_may_follow_a_preamble(gold, answer, verdict):
    assert outcomes_of("Can I sell it?", gold, answer) == verdict


@pytest.mark.parametrize(
    ("question", "answer", "verdict"),
    [
        ("Onde fica São Paulo?", "No Brasil.", RIGHT),
        ("Em que país fica São Paulo?", "No Brasil.", RIGHT),
        ("Onde fica Lima?", "Não no Brasil.", WRONG),
        ("Where is Lima?", "No Brasil.", WRONG),
        ("¿Dónde está Lima?", "No Brasil.", WRONG),
    ],
)
def test_the_question_shows_that_no_is_portuguese(question, answer, verdict):
    assert outcomes_of(question, "Brasil", answer) == verdict
