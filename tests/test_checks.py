"""The built-in checks on an answer, each with near misses and both values of `expected`."""

import time

import pytest
import regex
from helpers import assert_holds, holds, outcomes, run_sheet, sheet, try_row
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ragpill import Answer, evaluate_sync, load_testset
from ragpill.errors import UsageError
from ragpill.evaluators import Number, RegexInOutputEvaluator

SCHEMA = (
    '{"type": "object", "required": ["a"], "properties": {"a": {"$ref": "#/$defs/n"}}, "$defs": {"n": '
    '{"type": "integer"}}}'
)
# A test_type and check, answers for which it holds, and answers for which it does not.
TABLE = [
    ("RegexInOutput", "PARIS", ["in paris."], ["Pari s"]),
    ("RegexInOutput", '{"pattern": "Paris", "case_sensitive": true}', ["Paris"], ["paris"]),
    ("RegexInOutput", "3", ["a 3", 3], ["three"]),
    ("RegexInOutput", r"^\D+$", ["abc"], ["123"]),
    ("RegexInOutput", r"^\S\W\S$", ["a b", "a–b"], ["abc"]),
    ("RegexInOutput", "(?m)^two", ["one\ntwo", "é’\ntwo"], ["one two"]),
    ("RegexInOutput", ".*2024.*", ["in 2024."], ["2023"]),
    ("RegexInOutput", "don't e-mail 30 days", ["don’t e‑mail 30\u202fdays"], ["dont e-mail 30 days"]),
    ("RegexInOutput", "don’t", ["don't", "don’t"], ["dont"]),
    ("RegexInOutput", r"\d[- ]\d [a-c]", ["1–2 b", "1\u00a02 b"], ["1–2 –"]),
    ("RegexInOutput", r"^[\x00-\x7f]*$", ["it's"], ["it’s"]),
    ("RegexInOutput", r"^(?!.*can't)", ["I can"], ["I can’t"]),
    ("RegexInOutput", r"(?x) a \s b (?-i:C)", ["’ a bC"], ["’ a bc"]),
    ("RegexInOutput", "can(’t|not)\u00a0say “no”", ['can\'t say "no"', "can’t say “no”"], ["can say no"]),
    ("RegexInOutput", "n[’]t", ["don’t"], ["don't"]),
    ("RegexInOutput", ".*2024.*", ["x" * 200_000 + "2024"], ["x" * 200_000]),
    ("Length", "at\u00a0most 2\u00a0words", ["a b"], ["a b c"]),
    ("RegexInOutput", r"\bnever\b", [{"text": "a\nnever"}], [{"answer": "a", "context": ["never"]}]),
    ("RegexInOutput", "—", ["a—b"], ["a-b"]),
    ("RegexInOutput", "{{total}}", ["sum: {{total}}"], ["total"]),
    ("RegexInOutput", "item{s}", ["é item{s}"], ["é itex"]),
    ("RegexInOutput", "café", ["cafe\u0301"], ["cafe"]),
    ("Contains", "5", ["5", "$5.", "(5%)", "3-5 days"], ["25", "2.5", "5.5", "5,000", "-5", "5th"]),
    ("Contains", "30 days", ["**30** days", "30\u00a0Days", "30\ndays"], ["130 days", "30 dayspan"]),
    ("Contains", "can", ["You can."], ["You can’t.", "cannot"]),
    ("Contains", "C++ (a+b)", ["use c++ (a+b)"], ["c (ab)"]),
    ("Contains", "東京", ["首都は東京です"], ["京都"]),
    ("Contains", '{"value": "refund", "whole_words": false}', ["refunds"], ["fund"]),
    ("Contains", '{"all": ["a", "b"]}', ["b a"], ["a"]),
    ("Contains", '{"any": ["a", "b"]}', ["b"], ["ab"]),
    ("Contains", '{"any": ["a", "b", "c"], "at_least": 2}', ["c a"], ["a a"]),
    ("Equals", "Yes", [" yes\n", "**Yes**"], ["Yes, but"]),
    ("Equals", '{"value": {"a": 1}}', [{"a": 1}], [{"a": 2}]),
    ("Similar", "The parcel arrives on Monday", ["the parcel arives on monday."], ["No idea"]),
    (
        "Number",
        "8,849",
        ["8849 m", "8,849.0", "8\u202f849 m", "8.849,0"],
        ["18849", "8.849", "8,848", "-8849", "none"],
    ),
    ("Number", "3,5", ["3.5", "3,50 €"], ["35", "3, 5"]),
    ("Number", "100 ± 2%", ["98", "102"], ["102.1"]),
    ("Number", '{"value": 0.3, "tolerance": 0.1}', ["0.4", ".2"], ["0.41"]),
    ("Number", '{"value": "8.849", "decimal": ","}', ["8.849 m", "8849"], ["8,849"]),
    ("Number", "2", ["2kg", "1-2"], ["So it is [2].", "1. a\n2. b", "2 million", "v2", "1.2.3"]),
    ("Number", "-4", ["−4 °C"], ["4 °C", "3-4"]),
    ("Length", "3", ["a b c"], ["a b c d"]),
    ("Length", "2-3 words", ["a b"], ["a"]),
    ("Length", "at least 3 characters", ["abc"], ["ab "]),
    ("NotEmpty", "", ["x", 0], ["", " \u200b\n", None, []]),
    ("ValidJson", "", ["[1]", '```json\n{"a": 1}\n```', {"a": 1}], ["{'a': 1}", "NaN", 'Here: {"a": 1}']),
    ("ValidJson", SCHEMA, ['{"a": 1}'], ['{"a": "1"}', "{}"]),
    ("ValidJson", '{"pattern": "^A"}', ['"A1"'], ['"a1"']),
    ("JsonField", "a.0.b", ['{"a": [{"b": null}]}'], ['{"a": []}']),
    ("JsonField", "n = 1", ['{"n": 1.0}', '{"n": "1"}'], ['{"n": 11}', '{"n": true}']),
    ("JsonField", '{"path": "n", "equals": null}', ['{"n": null}'], ['{"n": 0}']),
    ("JsonField", '{"path": "id", "pattern": "^A-"}', ['{"id": "A-1"}'], ['{"id": "BA-1"}']),
    ("MaxTokens", "100", [Answer("a", tokens=100)], [Answer("a", tokens=101)]),
    ("IsInstance", "str", ["a"], [1]),
    ("pydantic-evals/Contains", '{"value": "5"}', ["25"], ["6"]),
]


@pytest.mark.parametrize(
    ("test_type", "check", "hits", "misses"), TABLE, ids=[f"{row[0]} {row[1][:20]}" for row in TABLE]
)
def test_check(test_type, check, hits, misses):
    for answer in hits:
        assert_holds(test_type, check, answer, True)
    for answer in misses:
        assert_holds(test_type, check, answer, False)


@pytest.mark.parametrize("test_type", ["Contains", "Equals", "Similar", "Number", "EqualsExpected"])
def test_an_empty_check_compares_with_the_reference(test_type):
    assert_holds(test_type, "", "42", True, reference="42")
    assert_holds(test_type, "", "7", False, reference="42")


def test_a_changed_field_takes_effect():
    dataset = load_testset(sheet(["q", "RegexInOutput", "", "", "old"]))
    dataset.cases[0].evaluators[0].pattern = "new"
    assert outcomes(evaluate_sync(dataset, lambda _: "new")) == ["passed"]


@pytest.mark.parametrize("expected", ["true", "false"])
def test_an_exception_that_the_stock_contains_swallows_is_an_error(expected):
    assert try_row("pydantic-evals/Contains", '{"value": "x"}', 5, expected).outcome == "error"


def test_max_duration():
    path = sheet(
        ["q", "MaxDuration", "", "", "10 ms"],
        ["q", "MaxDuration", "", "", "600"],
        ["q", "MaxDuration", "no", "", "0,01"],
    )
    assert outcomes(run_sheet(path, lambda _: time.sleep(0.02))) == ["failed", "passed", "passed"]


@pytest.mark.parametrize(
    ("test_type", "check", "words"),
    [
        ("Contains", '["a", "b"]', "all or any"),
        ("Contains", '{"any": []}', "empty"),
        ("Contains", '{"any": ["a"], "at_least": 2}', "at_least"),
        ("Similar", '{"value": "a", "min": 80}', "at most 1"),
        ("Number", "many", "exactly one number"),
        ("Length", "short", "80 words"),
        ("NotEmpty", "x", "no plain text"),
        ("ValidJson", '{"$ref": "http://127.0.0.1:9/schema"}', "only to itself"),
        ("ValidJson", '{"requird": ["a"]}', "Did you mean 'required'"),
        ("JsonField", "n > 1", "write a path"),
        ("HasQuotes", '{"min_quotes": 3, "max_quotes": 1}', "minimum"),
        ("LLMJudge", '{"rubric": "x", "votes": 2}', "odd"),
        (
            "GEval",
            '{"criteria": "x", "evaluation_steps": ["y"], "model": "openai:gpt-4o"}',
            "unknown option 'model'",
        ),
    ],
)
def test_bad_options_are_found_at_load(test_type, check, words):
    with pytest.raises(UsageError, match=f"E2.*{words}"):
        try_row(test_type, check, "")


@pytest.mark.parametrize("expected", ["true", "false"])
def test_a_pattern_that_backtracks_without_end_is_an_error(expected):
    verdict = try_row("RegexInOutput", "(a|aa)+$", "a" * 80 + "b", expected)
    assert verdict.outcome == "error" and "timed out" in verdict.reason
    assert try_row("ValidJson", '{"pattern": "(a|aa)+$"}', f'"{"a" * 80}b"', expected).outcome == "error"


pieces = [
    *"ab1 -'.^$|()?*+",
    r"\d",
    r"\W",
    r"\s",
    r"\b",
    r"\.",
    "[a-z]",
    "[^a ]",
    "{2}",
    "{0,2}",
    "(?:",
    "[",
    "]",
]


@settings(max_examples=600)
@given(
    st.lists(st.sampled_from(pieces), min_size=1, max_size=6).map("".join), st.text("abAB1 -'.\n", max_size=8)
)
def test_every_way_of_matching_agrees_with_the_regex_library(pattern, answer):
    try:
        wanted = regex.search(pattern, answer, regex.IGNORECASE)
    except regex.error:
        with pytest.raises(UsageError):
            RegexInOutputEvaluator(pattern=pattern)
        return
    compiled = RegexInOutputEvaluator(pattern=pattern).compiled
    found = compiled.find(answer)
    if wanted or " " not in pattern:  # a typed space also stands for a line break
        assert (found and found.text) == (wanted and wanted[0])
    assume(" " not in pattern or wanted or not found)
    assert (compiled.find(answer.replace("'", "’").replace(" ", "\u00a0")) is None) == (wanted is None)


@given(st.decimals(-(10**12), 10**12, places=2), st.sampled_from(["", ",", "\u202f", "'"]))
def test_numbers_are_read_back_as_written(number, separator):
    written = f"{number:,f}".replace(",", separator)
    assert holds(Number(value=str(number)), f"about {written} m.")
    assert holds(Number(value=written), f"It is {number}.")
    assert not holds(Number(value=str(number + 1)), f"about {written} m.")
