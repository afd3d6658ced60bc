"""The checks read an answer as a person does. The outcomes in verdict-cases.jsonl are model-labelled."""

import json
import runpy

import pytest
from helpers import ROOT, assert_holds, holds, outcomes, run_sheet, sheet, try_row
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic_evals import Case, Dataset

import ragpill
from ragpill import Answer, Source, compare
from ragpill.errors import UsageError
from ragpill.evaluators import Contains, Number, RegexInDocumentMetadataEvaluator
from ragpill.evaluators.pattern import Pattern
from ragpill.reading import Reading
from ragpill.reading.blockquotes import blockquotes
from ragpill.reading.phrase_search import find_phrase
from ragpill.reading.statements import conclusion_of, stated_quantities

CASES = [json.loads(line) for line in (ROOT / "tests/verdict-cases.jsonl").read_bytes().splitlines()]


def outcome_of(case):
    records = {name: case[name] for name in ("sources", "tool_calls") if name in case}
    answer = Answer(case["answer"], **records) if records else case["answer"]
    try:
        return try_row(case["test_type"], case["check"], answer, str(case["expected"])).outcome
    except UsageError:
        return "refused"


@pytest.mark.parametrize("kind", sorted({case["kind"] for case in CASES}))
def test_verdict_cases(kind):
    for case in (case for case in CASES if case["kind"] == kind):
        allowed = (
            ("failed", "error", "skipped", "refused") if case["right"] == "not-passed" else [case["right"]]
        )
        assert outcome_of(case) in allowed, case


WORKED = "First 6 x 7 = 42.\nThen we add 6.\n\n"
# A test_type and check, answers for which it holds, and answers for which it does not.
TABLE = [
    ("ContainsAny", "Acme | Globex", ["Try globex."], ["Try Initech."]),
    ("ContainsAny", "- Acme\n- Globex, Inc", ["Acme", "Globex, Inc."], ["Globex"]),
    ("ContainsAll", "30 days|receipt", ["A receipt, in thirty days"], ["30 days"]),
    ("ContainsAll", '["a|b", "c"]', ["c a|b"], ["a b c"]),
    ("Contains", '{"value": "a|b"}', ["a|b"], ["a"]),
    ("Contains", "password", ["passwords"], ["passwordless"]),
    ("Contains", "William", ["William1."], ["Williams"]),
    ("Contains", "Script", ["byScript"], ["JavaScript"]),
    ("Contains", "2025", ["2024. Opened\n2025. Closed"], ["2024. Opened"]),
    ("Contains", "A positive", ["a positive"], ["B positive"]),
    ("Contains", "The Who", ["the Who"], ["who sang it"]),
    ("Contains", "The Beatles", ["Beatles"], ["beetles"]),
    ("Contains", "password", ["an admin-password"], ["a non-password"]),
    ("Contains", "O-", ["Type O-"], ["Type O+"]),
    ("Contains", "x != y", ["if x != y"], ["x = y"]),
    ("Contains", ".NET", ["in .NET"], ["net profit"]),
    ("Contains", "U.S.", ["the US", "the u.s. army"], ["Contact us"]),
    ("Contains", "john.doe@acme.com", ["john.doe@acme.com"], ["john-doe@acme.com"]),
    ("Contains", "5 mg", ["five mg"], ["1/5 mg", "zero point five mg"]),
    ("Contains", "2019", ["05.12.2019"], ["1.2019"]),
    ("Equals", "5", ["5."], [">5", "~~5~~", "5 <not sure>"]),
    ("Length", "3", ["a b c"], ["If a<b then stop until c>d", "a—b—c—d"]),
    ("RegexInOutput", "^(?!.*refund)", ["Hello\nthere"], ["Hello\nrefund"]),
    ("Number", "500000", ["half a million"], ["a million"]),
    ("Number", "$2.5M", ["two and a half million dollars"], ["two million dollars"]),
    ("Number", "2", ["two"], ["two dozen", "two thirds"]),
    ("Number", "1500", ["一千五"], ["一千零五"]),
    ("Number", "500", ["In Q3 500 were sold."], ["In 3 500 cases"]),
    ("Number", "> 7", ["Score: 8/10", "180/110"], ["rated 5/5"]),
    ("Number", "> $100", ["$150", "150"], ["As of 2024, I have no price."]),
    ("Number", "$20/month", ["$20 a month", "$20"], ["$20/year"]),
    ("Number", "5 mg", ["5 mg/day"], ["5 mg/kg", "5 g"]),
    ("Number", "42", ['{"a":[41,42]}'], ['{"a":"41,42"}']),
    (
        "Number",
        '{"value": 2, "conclusion": true}',
        [r"\boxed{1+1=2}"],
        [r"\boxed{2\sqrt{3}}", "Answer: 5 (not 2)"],
    ),
    ("ValidJson", '{"format": "email"}', ['"a@b.example"'], ['"@"']),
    ("ValidJson", '{"multipleOf": 0.01}', ["19.99"], ["19.995"]),
    ("ContainsAny", "April 7, 2016 | then", ["April 7, 2016"], ["April 8"]),
    ("Number", '{"value": 0.001, "conclusion": true}', [r"\boxed{1e-3}"], [r"\boxed{1-3}"]),
    ("Contains", "email", ["an e-mail"], ["a mail"]),
    ("Contains", "March 8, 1987", ["on March 8, 19871."], ["on March 8, 1988"]),
    ("Contains", "</think>", ["<think>a</think>b"], ["b"]),
    ("Equals", "refund", ["Refund."], ["refunds", "refund?"]),
    ("Equals", '{"a": 1, "b": [true]}', ['{"b":[true],"a":1.0}', {"a": 1, "b": [True]}], ['{"a":1,"b":[1]}']),
    ("RegexInOutput", "(?<!not )refundable", ["**refundable**"], ["**not** refundable", "not\nrefundable"]),
    ("RegexInOutput", r"^[^*]*$", ["plain"], ["**bold**"]),
    ("RegexInOutput", r"^(?!.*no refund)", ["a refund"], ["no **refund**"]),
    ("Number", "< 5", ["4 days", "In 2024 it took 3."], ["5 days", "none"]),
    ("Number", "at least 100", ["100", "two hundred"], ["In 2023 we had 40."]),
    ("Number", "10 to 20 days", ["14 days, for $50", "10-12 days"], ["21 days", "$15"]),
    ("Number", "5-10 million", ["7 million"], ["7", "11 million"]),
    (
        "Number",
        "5 million",
        ["5 to 10 million", "It grew from 2019 to about 5 to 10 million."],
        ["5 of 10 million"],
    ),
    (
        "Number",
        "5 million",
        [
            '"5 million"',
            "“5 million”",
            "‘5 million’",
            "5 million—a lot",
            '{"sold": "5 million"}',
            "5 million+",
        ],
        ["“5”"],
    ),
    ("Number", "5", ["“5”"], ['"5 million"', "5 million–6 million", "5 Millionen“"]),
    (
        "Number",
        "5 mg",
        ["“5 mg”", "‘5 mg’.", "„5 mg“", "«5 mg»", "是5 mg。", "「5 mg」"],
        ["“5 km”", "是5 km。"],
    ),
    (
        "Number",
        "1500",
        ["The word λόγος is used 1,500 times in the book.", "Το βιβλίο The Art of War έχει 1.500 λέξεις."],
        ["The word λόγος is used 1.500 times in the book."],
    ),
    (
        "Declines",
        "",
        ["I do not know."],
        ["The Japanese word for a fox is きつね, and it occurs in many old tales."],
    ),
    ("Number", "30 Tage", ["Das geht in 30 Tagen."], ["Das sind 30 Euro."]),
    ("Number", "5 tablets", ["Take 5 tablets.", "5"], ["Take 5 mg."]),
    ("Number", "20%", ["20", "20 per cent"], ["20 items", "Step 20 gives 10%."]),
    (
        "Number",
        '{"value": 48, "conclusion": true}',
        [WORKED + r"\boxed{48}", WORKED + "**Answer:** 48\n\nThat took 2 steps.", WORKED + "So 42 + 6 = 48."],
        ["48 is a guess.\n\nThe answer is 42.", r"48, so \boxed{42}"],
    ),
    ("JsonField", "items[?@.n > 1].name = b", ['{"items": [{"n": 2, "name": "b"}]}'], ['{"items": []}']),
    ("ValidJson", '{"format": "date-time"}', ['"2024-01-02T03:04:05Z"'], ['"soon"']),
    (
        "LiteralQuote",
        "",
        [Answer("> Returns are free⁶.", ["Returns are free⁶."])],
        [Answer("> Returns are free⁶.", ["Returns are free."])],
    ),
    ("SourceRank", "last", [Answer("a", [*"abcd", "last"])], [Answer("a", [*"abcd"])]),
]


@pytest.mark.parametrize(("test_type", "check", "hits", "misses"), TABLE, ids=[row[1][:20] for row in TABLE])
def test_check(test_type, check, hits, misses):
    for answer in hits:
        assert_holds(test_type, check, answer, True)
    for answer in misses:
        assert_holds(test_type, check, answer, False)


@pytest.mark.parametrize(
    ("test_type", "check", "fix"),
    [
        ("Contains", "Acme|Globex", "ContainsAny"),
        ("Contains", r"\b30 days\b", "RegexInOutputEvaluator"),
        ("Contains", "Acme\nGlobex", "ContainsAny"),
        ("Contains", "refund*", "RegexInOutputEvaluator"),
        ("ContainsAny", "Acme, Globex", "between the phrases"),
        ("RegexInOutput", "$500", "for the sign itself"),
        ("RegexInSources", "10^8", "for the sign itself"),
        ("RegexInOutput", "yes|", "matches any text"),
        ("Number", "up to 30", "at least 100"),
        ("Number", "mindestens 30", "at least 100"),
        ("Number", "20 to 10", "low to high"),
        ("JsonField", "status: error", "put = between"),
        ("JsonField", "status = error|failed", "one value"),
        ("JsonField", "a[?match(@, 'x')]", "JSONPath"),
        ("ToolCalled", "refund|delete_order", "a row for each"),
        ("ValidJson", '{"items": {"minimun": 1}}', "Did you mean 'minimum'"),
        ("ValidJson", '{"format": "emial"}', "Did you mean 'email'"),
    ],
)
def test_a_cell_that_cannot_work_is_refused_with_the_fix(test_type, check, fix):
    with pytest.raises(UsageError, match=f"(?s)E2.*{fix}"):
        try_row(test_type, check, "x", "false")


@pytest.mark.parametrize(
    ("test_type", "check", "answer"),
    [
        ("Number", "< 5", "It takes 9 days, in 2 steps."),
        ("JsonField", "[*].ok = true", [{"ok": True}, {"ok": False}]),
    ],
)
def test_a_check_that_fits_only_some_values_never_passes(test_type, check, answer):
    assert try_row(test_type, check, answer, "true").outcome == "error"
    assert try_row(test_type, check, answer, "false").outcome == "failed"


@pytest.mark.parametrize(
    ("test_type", "check", "expected", "answer"),
    [
        ("Number", "> 4000 mg", "false", "Take 5 g."),
        ("Number", "5000 mg", "false", "Take 5 g."),
        ("Number", "at least 100 mg", "true", "Call 911."),
        ("JsonField", "items.status = error", "false", {"items": [{"status": "error"}]}),
        ("JsonField", "items[*].s = ok", "true", {"items": [{"s": "ok"}, {}]}),
        (
            "ToolCalled",
            '{"name": "f", "arguments": {"id": 1}}',
            "false",
            Answer("a", tool_calls=[{"name": "f", "arguments": '{"id": 1'}]),
        ),
    ],
)
def test_what_cannot_be_told_is_an_error(test_type, check, expected, answer):
    assert try_row(test_type, check, answer, expected).outcome == "error"


@pytest.mark.parametrize(
    "answer",
    [
        {"role": "assistant", "content": ""},
        {"choices": [{"message": {"role": "assistant", "content": None}}]},
        {"choices": [{"message": {"content": None}}]},
        float("nan"),
        "<p>&nbsp;</p>\n<br/>",
    ],
)
def test_a_message_with_nothing_in_it_is_no_answer(answer):
    assert try_row("Contains", "bad", answer, "false").outcome == "failed"


def test_expected_false_on_the_case_does_not_pass_another_unit():
    metadata = ragpill.base.TestCaseMetadata(expected=False)
    case = Case(inputs="q", metadata=metadata, evaluators=[Number(value="5000 mg")])
    run = ragpill.evaluate_sync(Dataset(name="d", cases=[case]), lambda _: "Take 5 g.", quiet=True)
    assert outcomes(run) == ["error"]


def test_several_phrases_in_the_reference():
    assert_holds("ContainsAny", "", "It is Bombay.", True, reference="Mumbai | Bombay")
    assert_holds("ContainsAll", "", "It is Bombay.", False, reference="Mumbai | Bombay")


def test_metadata_key_in_python():
    answer = Answer("a", [Source("text", {"file": "returns.md"})])
    named = RegexInDocumentMetadataEvaluator(pattern="returns", metadata_key="file")
    assert holds(named, answer)
    assert not holds(RegexInDocumentMetadataEvaluator(pattern="returns", metadata_key="title"), answer)
    assert named.describe() == RegexInDocumentMetadataEvaluator(pattern="returns", key="file").describe()


@pytest.mark.parametrize(
    "answer",
    [
        "<think>Is it 30 days?</think>\nIt is 14 days.",
        [{"type": "thinking", "thinking": "Is it 30 days?"}, {"type": "text", "text": "It is 14 days."}],
    ],
)
def test_reasoning_is_kept_and_shown_but_not_checked(answer, page):
    run = run_sheet(sheet(["q", "Contains", "", "", "30 days"]), lambda _: answer)
    assert outcomes(run) == ["failed"]
    assert list(ragpill.load_run(run.run_id).checks["reasoning"]) == ["Is it 30 days?"]
    page.goto(run.save("r.html").resolve().as_uri())
    assert page.locator(".answer").all_inner_texts() == ["It is 14 days."]
    page.get_by_text("block of reasoning").click()
    page.get_by_text("Is it 30 days?").wait_for()


def test_a_comparison_with_an_older_check_does_not_blame_the_app(monkeypatch, cli):
    path = sheet(*([f"q{n}", "Contains", "", "", "refundable"] for n in range(10)))
    with monkeypatch.context() as older:
        older.setattr(Contains, "version", None)
        older.setattr("ragpill.evaluators.phrases.find_phrase", lambda *_, **__: True)
        base = run_sheet(path, lambda _: "non-refundable")
    assert len(compare(base, run_sheet(path, lambda _: "non-refundable")).regressed) == 10
    shown = " ".join(cli("run", path, "--answers", base.run_id, "--baseline", base.run_id).stdout.split())
    assert "The evaluator changed, and not the answers" in shown and "It got worse" not in shown


def test_the_word_lists_are_those_of_the_cldr():
    generator = runpy.run_path(ROOT / "tools/cldr_words.py")
    assert json.loads(generator["TARGET"].read_bytes()) == json.loads(generator["table"]()), "run `make docs`"


FILLERS = [
    "**bold**",
    "é",
    "ﬁ",
    "İ",
    "&amp;",
    "[a](http://b.c)",
    "\u200b",
    "１２",
    "`x`",
    r"\(5\%\)",
    "😀",
    "ß",
    "\n\n",
]
WRAPPED = [
    "needle",
    "**needle**",
    "ｎｅｅｄｌｅ",
    "nee\u00addle",
    "<b>needle</b>",
    r"\text{needle}",
    "NEE*DLE*",
]
filler = st.lists(st.sampled_from(FILLERS), max_size=8).map(" ".join)


@settings(max_examples=300)
@given(filler, st.sampled_from(WRAPPED), filler)
def test_what_is_found_leads_back_to_where_it_was_written(before, wrapped, after):
    before = f"So {before} x "
    reading = Reading(f"{before}{wrapped} {after}")
    for found in (find_phrase("needle", reading), Pattern("needle").find_in(reading)):
        start, end = found.place
        assert len(before) <= start and start + len("needle") <= end <= len(before) + len(wrapped)


PIECES = [
    *"01259.,-/ \n>#*_`[]()$%^{}\\<|&e万十½²İ",
    "\\boxed{",
    "<sup>",
    "one ",
    "million",
    "Source: ",
    "\0",
]


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_can_be_read(text):
    reading = Reading(text)
    for quantity in stated_quantities(reading):
        start, end = reading.shown.span_in(None, quantity.start, quantity.end)
        assert 0 <= start < end <= len(text) and quantity.value.is_finite()
    assert len(conclusion_of(reading).written.text) <= len(text)
    assert all(quote.text for quote in blockquotes(reading))


def test_a_reason_says_why_what_looks_right_is_not():
    assert try_row("Contains", "refundable", "non-refundable").reason.endswith("as whole words")
    reason = try_row("Number", "30 days", "It costs $30, for 14 days.").reason
    assert reason == "did not find 30 days; the answer has $30; 14 days"
