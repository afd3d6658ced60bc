"""No pattern can stall a run."""

import json
import re

import pytest
from helpers import run_sheet, sheet, try_row, verdicts
from opentelemetry import trace

RUNAWAY, LONG = "^(a|a)+$", "a" * 60 + "!"


@pytest.mark.parametrize(
    ("test_type", "check", "answer"),
    [
        ("ValidJson", {"patternProperties": {RUNAWAY: {}}, "additionalProperties": False}, {LONG: 1}),
        (
            "ValidJson",
            {
                "$schema": "https://json-schema.org/draft/2020-12/schema",
                "items": {"$ref": "#"},
                "pattern": RUNAWAY,
            },
            [LONG],
        ),
        ("HasMatchingSpan", {"query": {"or_": [{"name_matches_regex": RUNAWAY}]}}, ""),
    ],
    ids=["patternProperties", "behind $ref", "span name"],
)
def test_every_pattern_is_bound_by_the_time_limit(test_type, check, answer):
    def task(_):
        trace.get_tracer("app").start_span(LONG).end()
        return answer

    [verdict] = verdicts(run_sheet(sheet(["q", test_type, "false", "", json.dumps(check)]), task))
    assert verdict.outcome == "error"
    assert "too many ways to match" in verdict.reason


@pytest.mark.parametrize(("pattern", "length"), [(r".*\w?\w?\w?@", 10_000), (r"\w*\w*\w*\w*\w*\w*@", 300)])
def test_a_search_that_could_take_long_never_goes_to_re(pattern, length, monkeypatch):
    """`re` has no timeout. It needs 5 seconds for the first, and hours for the second."""
    search = re.search
    monkeypatch.setattr(re, "search", lambda text, *more: 1 / 0 if text == pattern else search(text, *more))
    assert try_row("RegexInOutput", pattern, "a" * length).outcome == "failed"


def test_pattern_properties_still_mean_what_they_did():
    schema = {
        "patternProperties": {"^n": {"type": "number"}, "1$": {"minimum": 5}},
        "additionalProperties": False,
    }
    answers = ({"n1": 5}, {"n1": 4}, {"n1": "5"}, {"other": 5})
    found = [try_row("ValidJson", json.dumps(schema), answer).outcome for answer in answers]
    assert found == ["passed", "failed", "failed", "failed"]
