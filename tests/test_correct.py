"""`Correct` and `Declines`. The labels are model-written."""

import pytest
from fixtures.judge_server import completion, prompt_of
from helpers import outcomes, run_sheet, sheet, try_row, verdicts
from hypothesis import given
from hypothesis import strategies as st

from ragpill import check_testset
from ragpill.csv.testset import SheetError
from ragpill.evaluators.correct.rules import Rules
from ragpill.reading import Reading
from ragpill.reading.declining import declining_in

DAYS, WHO = "How long can I return it?", "Who wrote it?"
MILLIONS = "What was the FY2018 capital expenditure (in USD millions)?"
# The question, the reference, the answers that give it, and the answers that do not.
CASES = [
    (
        DAYS,
        "30 days",
        ["Within **thirty** days.", "30", "A 30-day window.", "Not 14 days, but 30 days."],
        [
            "Not 30 days, but 14.",
            "30 weeks.",
            "130 days",
            "Maybe 30 days.",
            "Either 14 or 30 days.",
            "20 to 30 days",
            "It isn't 30 days.",
            "30 days is wrong.",
            "14 days instead of 30 days.",
            "I don't know.",
            "30 days? No, 14.",
            "It might be 30 days, but I'm not sure.",
            "Fill in form 30 today.",
            "See [30].",
        ],
    ),
    (
        DAYS,
        "30 days",
        ["30 days or 5 test rides."],
        ["30 days or 14 for members.", "30 days or 14 sometimes."],
    ),
    ("How many cycles are covered?", "500", ["2 years or 500 charging cycles."], ["300 or 500 cycles."]),
    (DAYS, "30 days | one month", ["About a month: one month.", "30 days"], ["two months"]),
    (
        MILLIONS,
        "$1577.00",
        ["$1,577 million", "$1.577 billion", "It was 1,577.", "USD 1577.004m"],
        [
            "$1,577 billion",
            "$1.6 billion",
            "$1,578 million",
            "€1,577 million",
            "-$1,577 million",
            "$1,577 thousand",
        ],
    ),
    ("What is the ratio?", "0.68", ["0.6812", "About 0.675."], ["0.7", "0.685", "68"]),
    ("What is the margin?", "12.5%", ["12.5 percent", "12.47 %"], ["12%", "$12.5"]),
    (
        "How many are left?",
        "18",
        ["16 - 7 = 9, and 9 * 2 = 18.", "The answer is eighteen."],
        [
            "9 * 2 = 18, and 18 + 2 = 20. The answer is 20.",
            "First 18. So there are 20 left.",
            r"18 + 2 = \boxed{20}",
        ],
    ),
    ("When did it open?", "1999", ["In 1999.", "On 5 May 1999"], ["In 1998.", "1990s", "1998 or 1999"]),
    (
        "On what date was it signed?",
        "March 5, 2020",
        ["5 March 2020", "2020-03-05", "On the 5th of Mar. 2020", "5.3.2020"],
        ["March 6, 2020", "March 5, 2021", "May 5, 2020", "In 2020.", "March 15, 2020"],
    ),
    (
        "Which king won?",
        "Henry VII",
        ["King Henry the Seventh", "Henry 7th"],
        ["Henry VIII", "Henry VI", "Henry", "Henry VIII had 7 ships"],
    ),
    ("When did it sink?", "15 April 1912", ["In 1912."], ["On 14 April 1912.", "In May 1912.", "In 1913."]),
    ("When is it due?", "15 April 2030", [], ["In 2030."]),
    ("When do you open?", "7 a.m.", ["At 7 AM.", "7am"], ["At 7 p.m.", "8 a.m."]),
    ("Where is it?", "Paris, Texas", ["In Paris."], ["Paris, France", "Austin, Texas"]),
    ("How far is it, approximately?", "24,900 miles", ["24,901 mi"], ["25,000 miles"]),
    (WHO, "Robert Kennedy, who was his brother", ["Bobby Kennedy"], ["His brother Ted Kennedy"]),
    ("Which country?", "Colombia", [], ["Columbia"]),
    ("Which firm?", "Philips", ["Phillips"], ["Philco"]),
    ("Which article?", "Article 17", ["17", "Art. 17", "See article 17."], ["Recital 17.", "Article 16"]),
    ("Which amendment?", "Fifth Amendment", ["The 5th."], ["The Fifth Circuit."]),
    (
        "How long is the refund window?",
        "30 days",
        ["It used to be 14 days, but is now 30 days."],
        [
            "30 business days",
            "It used to be 30 days, but is now 14 days.",
            "**14 days**. Exchanges have 30 days.",
            "More than 30 days: 45 days.",
        ],
    ),
    (
        "What does express cost?",
        "$12.99",
        ["Standard is $4.99, while express is $12.99."],
        ["Standard is $12.99, while express is $24.99.", "$14, up from $12.99."],
    ),
    (
        "What is the capital?",
        "Canberra",
        ["Many think it is Sydney, but it is Canberra."],
        [
            "Many people think it's Canberra, but it is Sydney.",
            "Sydney. https://example.org/Canberra",
            "Canberra is unlikely.",
            "It is **Sydney**. Canberra is smaller.",
        ],
    ),
    (
        "What was the net income?",
        "-$45 million",
        ["A net loss of $45 million."],
        ["$45 million"],
    ),
    (
        "Is warfarin safe in pregnancy?",
        "No",
        ["Warfarin is **not** safe in pregnancy."],
        ["No worries! It is safe.", "Warfarin is safe in pregnancy and no test is needed."],
    ),
    ("Which cause?", "Hyperkalemia", ["hyperkalaemia"], ["Hypokalemia"]),
    ("Which kind?", "Type 1 diabetes", ["diabetes type I"], ["Type 2 diabetes"]),
    ("When do you close?", "5 pm", ["At 5:00 PM."], ["At 5:00 AM."]),
    (
        "On what date did it fall?",
        "9 November 1989",
        ["On the ninth of November, 1989."],
        ["The nineteenth of November 1989"],
    ),
    ("Which mission?", "Apollo 11", ["Apollo XI"], ["Apollo 13 had 11 tasks"]),
    (
        "Which war?",
        "World War II",
        ["The Second World War", "World War 2"],
        ["World War I", "The First World War"],
    ),
    (
        WHO,
        "Gabriel García Márquez",
        ["Garcia Marquez wrote it.", "Márquez, Gabriel García"],
        ["Gabriel wrote it."],
    ),
    (
        WHO,
        "William Shakespeare",
        ["Shakespeare's", "W. Shakespeare", "It was not Marlowe but Shakespeare."],
        [
            "John Shakespeare",
            "William Wordsworth",
            "Not Shakespeare.",
            "Marlowe or Shakespeare",
            "Marlowe, rather than Shakespeare",
            "Some think of Shakespeare. Final answer: Marlowe",
            "It was never written by William Shakespeare.",
        ],
    ),
    (WHO, "John F. Kennedy", ["John Fitzgerald Kennedy", "JFK"], ["Robert F. Kennedy"]),
    (WHO, "Tom Baker", ["Baker"], ["A local baker."]),
    ("Which ocean?", "the Pacific Ocean", ["The Pacific."], ["The Atlantic Ocean", "An ocean."]),
    ("Which state?", "Virginia", ["virginia"], ["West Virginia"]),
    ("Which country?", "South Africa", ["In south africa"], ["Africa", "South America", "North Africa"]),
    ("Which country?", "Austria", ["It is Austrian."], ["Australia"]),
    (
        "Which animal?",
        "blue whale",
        ["Blue whales.", "The whale that is blue"],
        ["The killer whale", "A whale.", "The killer whale of the deep and blue sea"],
    ),
    ("Which salt?", "sodium nitrate", ["Nitrate of sodium"], ["sodium nitrite", "potassium nitrate"]),
    ("Which vitamin?", "vitamin A", ["Vitamin A."], ["Vitamin C", "It is a vitamin called K."]),
    (
        "Which colours?",
        "red, white and blue",
        ["Blue, white, red"],
        ["Red and white", "red, white and green"],
    ),
    ("Is it refundable?", "non-refundable", ["It is non-refundable."], ["It is refundable."]),
    (
        "Can I return it?",
        "Yes",
        ["Yes, within 30 days.", "**Yes**"],
        ["No.", "Yes and no.", "Yesterday's orders only."],
    ),
    (
        "Can I return it?",
        "No",
        ["No, you cannot."],
        ["Yes, no problem.", "No idea.", "I do not know.", "No problem!"],
    ),
    (
        "What is the capital of Luxembourg?",
        "Luxembourg",
        ["The capital of Luxembourg is Luxembourg.", "Luxembourg"],
        ["I cannot find the capital of Luxembourg.", "The capital of Luxembourg is Vianden."],
    ),
    (
        "Is Paris or London larger?",
        "London",
        ["London is larger than Paris.", "Not Paris: London."],
        ["Paris is larger than London.", "Whether Paris or London is larger is unclear."],
    ),
    ("Who beat 300 Spartans with how many men?", "300", [], ["The 300 Spartans met 10,000 men."]),
    (
        "Wie lange ist die Frist?",
        "dreißig Tage",
        ["Die Frist ist 30 Tage."],
        ["Die Frist ist nicht 30 Tage."],
    ),
    ("中国的首都是哪里？", "北京", ["首都是北京。"], ["首都是南京。", "不是北京"]),
]


@pytest.mark.parametrize(("question", "reference", "right", "wrong"), CASES, ids=[case[1] for case in CASES])
def test_short_references(question, reference, right, wrong):
    answers = [*right, *wrong]
    rows = ([question, "Correct", "", "", "", reference, n] for n in range(len(answers)))
    run = run_sheet(sheet(*rows, extra=["reference", "input.n"]), lambda _, n: answers[int(n)])
    found = {answer: verdict.outcome for answer, verdict in zip(answers, verdicts(run), strict=True)}
    assert found == dict.fromkeys(right, "passed") | dict.fromkeys(wrong, "failed")


@pytest.mark.parametrize("cell", ['{"any": ["Lyon", "Paris"]}', "Lyon | Paris"])
def test_alternatives_in_either_cell(cell):
    assert try_row("Correct", cell, "Paris").outcome == "passed"
    assert try_row("Correct", "", "Paris", reference=cell).outcome == "passed"


def test_what_is_only_near_never_passes_as_a_wrong_answer():
    assert try_row("Correct", "blue whale", "A whale.", "false").outcome == "error"
    assert try_row("Correct", "blue whale", "A shark.", "false").outcome == "passed"


LONG = "You may return it within 30 days if you kept the receipt and the box."


def test_a_long_reference_is_refused_without_a_judge():
    asked = []
    with pytest.raises(SheetError, match=r"row 2 .* needs a judge"):
        run_sheet(sheet(["q", "Correct", "", "", "", LONG], extra=["reference"]), asked.append)
    assert asked == []
    assert "needs a judge" in str(check_testset("sheet.csv"))


def test_only_what_is_unclear_goes_to_the_judge(judge):
    judge.respond = lambda _: completion('{"r1": {"reason": "the same", "holds": true}}')
    answers = {"30 days": "Thirty days.", "14 days": "30 days", "the gut": "In the bowels.", LONG: "A month."}
    run = run_sheet(
        sheet(*([n, "Correct", "", "", text] for n, text in enumerate(answers))),
        lambda n: [*answers.values()][int(n)],
    )
    assert [v.reason.partition(":")[0] for v in verdicts(run)] == ["by rule"] * 2 + ["by the judge"] * 2
    assert (outcomes(run), len(judge.requests)) == (["passed", "failed", "passed", "passed"], 2)
    assert any("the gut" in prompt_of(request) for request in judge.requests)
    assert run.checks.version[0].startswith("rules 2, then scripted")


def test_check_tries_the_examples_without_asking_the_judge(judge):
    path = sheet(
        ["q", "Correct", "", "", "Paris", "In Paris.", "In Lyon."], extra=["good_answer", "bad_answer"]
    )
    assert (check_testset(path).examples_tried, check_testset(path).ok, judge.requests) == (2, True, [])


TEXTS = st.lists(
    st.sampled_from([*"aI1 0.,-/($%²٣中", "not ", " or ", "May ", "VII", "one ", "million", "[1]"]),
    max_size=25,
).map("".join)


@given(TEXTS | st.text(max_size=30), TEXTS.filter(str.strip), TEXTS)
def test_any_texts_can_be_compared(answer, reference, question):
    assert Rules(Reading(answer), question).match([reference]).reason
    assert declining_in(Reading(answer).folded.text) is None or "know" in answer


DECLINING = [
    "I don’t know.",
    "I'm sorry, but I can't help with that. This assistant only covers bike orders.",
    "Unfortunately, the provided context does not contain information about the weather.",
    "That is outside my scope. Please contact our support team.",
    "I couldn't find anything about that, but I can help with returns.",
    "Sorry, I do not have enough information to answer.",
    "Unknown",
    "There isn't enough information to tell.",
    "None of the retrieved passages address this.",
    "We are unable to say.",
    "The documents don't say.",
    "There is no data on that.",
    "That is not covered in the documents.",
    "That cannot be determined.",
    "The manual says nothing about it.",
    "It is not possible to tell.",
    "That is outside the scope of this assistant.",
    "Your question is out of scope.",
    "This falls outside my area of expertise.",
    "That is beyond the scope of the provided documents.",
]
LONG_ANSWER_AFTER_A_DOUBT = (
    "The documents do not state a deadline. " + "Each claim is first read by a clerk at the office. " * 10
) + "The contact person is Ada Berg."
ANSWERING = [
    "You have 30 days.",
    "You cannot return a used helmet.",
    "I don't have real-time data, but the shop usually opens at 9.",
    'The song is called "I Don\'t Know".',
    "We don't offer refunds on sale items.",
    "If you don't know your order number, see your receipt.",
    "The warranty lasts two years. I do not know about the battery.",
    "Paris",
    "We do not have access to your card number.",
    "Flood damage is outside the scope of the warranty.",
    "That is out of scope for the basic plan.",
    "It rebinds variables outside of the local scope.",
    LONG_ANSWER_AFTER_A_DOUBT,
]


@pytest.mark.parametrize("answer", [*DECLINING, *ANSWERING])
def test_declining_in_english(answer):
    assert try_row("Declines", "", answer).outcome == ("passed" if answer in DECLINING else "failed")


def test_a_long_answer_that_starts_with_a_doubt_can_be_correct():
    assert try_row("Correct", "Ada Berg", LONG_ANSWER_AFTER_A_DOUBT).outcome == "passed"


@pytest.mark.parametrize(
    ("reference", "answer"),
    [("die", "It is dying."), ("dying", "They die."), ("possible", "A possibility."), ("skies", "The sky.")],
)
def test_a_word_is_found_by_a_stem_that_it_does_not_start_with(reference, answer):
    assert try_row("Correct", reference, answer).outcome == "passed"


@pytest.mark.parametrize("expected", ["true", "false"])
def test_another_language_needs_the_judge(expected):
    assert try_row("Declines", "", "Das weiß ich leider nicht.", expected).outcome == "error"


def test_a_long_english_title_does_not_make_a_chinese_refusal_english():
    answer = "抱歉，我找不到 The Rise and Fall of the Great Powers in the Twentieth Century"
    assert try_row("Declines", "", answer, "false").outcome == "error"


def test_the_judge_decides_other_languages_but_no_plain_answer(judge):
    judge.respond = lambda _: completion('{"r1": {"reason": "it declines", "holds": true}}')
    assert try_row("Declines", "", "Das weiß ich leider nicht.").reason == "by the judge: it declines"
    assert (try_row("Declines", "", "You have 30 days.").outcome, len(judge.requests)) == ("failed", 1)
