"""Checks on sources, quotes, citations and tools."""

import pytest
from helpers import assert_holds, try_row
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ragpill import Answer, Source

MANUAL = (
    "The heater is safe for indoor use. Refunds take 30 days — sometimes **much** longer.\n"
    "The fee is 12.50 euros and it’s non-refundable after use. Store it at -5 degrees. Open the file: notes."
)
SOURCES = [
    Source("Helmets are not safe after a crash.", {"source": "docs/helmets.md", "year": 2030}),
    Source(MANUAL, {"source": "docs/manual.pdf", "year": 2031, "about": {"langs": ["en", "de"]}}),
]


def said(text, sources=SOURCES):
    return Answer(text, sources)


@pytest.mark.parametrize(
    ("test_type", "check", "holds"),
    [
        ("RegexInSources", "it's non-refundable", True),
        ("RegexInSources", r"crash\.\s*The heater", False),
        ("RegexInDocumentMetadata", '{"pattern": ".*2031.*", "key": "year"}', True),
        ("RegexInDocumentMetadataEvaluator", '{"pattern": "manual", "key": "year"}', False),
        ("RegexInDocumentMetadata", '{"pattern": "^de$", "key": "about.langs"}', True),
        ("RegexInDocumentMetadata", '{"pattern": ".*", "key": "author"}', False),
        ("SourceRank", "heater", True),
        ("SourceRank", '{"pattern": "heater", "k": 1}', False),
        ("SourceRank", '{"pattern": "helmets", "key": "source", "k": 1}', True),
    ],
)
def test_sources(test_type, check, holds):
    assert_holds(test_type, check, said("x"), holds)


def test_source_rank_records_the_reciprocal_rank():
    assert [try_row("SourceRank", word, said("x")).score for word in ("crash", "heater", "zebra")] == [
        1,
        0.5,
        0,
    ]


@pytest.mark.parametrize(
    "answer",
    [
        "> the heater is SAFE\n> for indoor use.",
        "> “Refunds take 30 days - sometimes much longer”",
        "> *The fee* is 12.50 euros and it's non‑refundable",
        "> The heater ... indoor use […] Refunds take [...] days…",
        "> [t]he heater is safe",
        "> The heater is safe (Source: manual.pdf)",
        "> The heater is safe\n> — File: docs/manual.pdf",
        "> The heater is safe\n\n**Source:** [manual](http://example.org/m), page 3",
        "> The heater is safe [2]",
        "- > Helmets are not safe\n  Source: helmets\n\n> Store it at -5 degrees\nSource: [2]",
        "> Open the file: notes.",
        "> The heater is safe\n```\n> invented\n```",
    ],
)
def test_real_quotes(answer):
    assert_holds("LiteralQuote", "", said(answer), True)


@pytest.mark.parametrize(
    "answer",
    [
        "> The heater is waterproof. Source: manual.pdf",
        "> The heater is waterproof (source: manual.pdf)",
        "> The heater is [not] safe",
        "> Helmets are safe",
        "> Refunds take 3",
        "> The fee is 12",
        "> 50 euros",
        "> The heat",
        "> refundable after use",
        "> 5 degrees",
        "> Refunds take ... The heater",
        "> Helmets are not safe ... for indoor use",
        "> The heater is safe\nSource: helmets.md",
        "> The heater is safe — Source: annual.pdf",
        "> The heater is safe\n> File: manual.pdf.bak",
        "> The heater is safe [1]",
        "> The heater is safe\n\nText.\n\n> and it floats",
    ],
)
def test_false_quotes(answer):
    assert_holds("LiteralQuote", "", said(answer), False)


def test_quote_reasons():
    assert "Refunds take 30 days" in try_row("LiteralQuote", "", said("> Refunds take 60 days")).reason
    assert "docs/manual.pdf" in try_row("LiteralQuote", "", said("> The heater\nSource: helmets.md")).reason
    nothing = try_row("LiteralQuote", "", said("> The heater", []))
    assert nothing.outcome == "failed" and "nothing was retrieved" in nothing.reason
    assert try_row("LiteralQuote", "", said("No quote.")).outcome == "skipped"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.sampled_from(["alpha", "Beta,", "it’s", "12.5", "—", "(gamma)", "δέλτα", "a-b", "**bold**"]),
        min_size=1,
        max_size=12,
    ),
    st.data(),
)
def test_any_run_of_words_is_a_quote_and_no_longer_with_one_more(words, data):
    words = ["first", *words, "last"]
    start = data.draw(st.integers(0, len(words) - 1))
    quote, sources = " ".join(words[start:]), [" ".join(words)]
    assert try_row("LiteralQuote", "", said(f"> {quote}", sources)).outcome == "passed"
    assert try_row("LiteralQuote", "", said(f"> {quote} not", sources)).outcome == "failed"


@pytest.mark.parametrize(
    ("test_type", "check", "answer", "holds"),
    [
        ("HasQuotes", "", "> a", True),
        ("HasQuotes", "", "a > b\n```\n> c\n```", False),
        ("HasQuotes", "2", "> a\n> b", False),
        ("HasQuotes", "2", "> a\n\n> b", True),
        ("HasQuotes", '{"max_quotes": 1}', "> a\n\n> b", False),
        ("HasQuotes", '{"max_quotes": 0}', "a", True),
        ("ValidCitations", "", "a [1] b [1, 2] c [1-2] `x[9]`", True),
        ("ValidCitations", "", "a [0]", False),
        ("ValidCitations", "", "a [1] b [3]", False),
        ("ValidCitations", "", "a [1-999999999]", False),
        ("ValidCitations", "", "no citation", False),
        ("ValidCitations", "2", "a [2]", False),
        ("ValidCitations", '{"min_citations": 0}', "no citation", True),
    ],
)
def test_counting_quotes_and_citations(test_type, check, answer, holds):
    assert_holds(test_type, check, said(answer), holds)


def test_dangling_citations_are_named():
    assert "[7], [3]" in try_row("ValidCitations", "", said("[1, 7] [2-3]")).reason
    assert try_row("ValidCitations", "", "[1]").outcome == "skipped"


CALLS = [
    {"name": "find_order", "arguments": {"id": 7, "full": True}},
    {"function": {"name": "log", "arguments": '{"level": "info"}'}},
    "refund",
]


@pytest.mark.parametrize(
    ("test_type", "check", "holds"),
    [
        ("ToolCalled", "refund", True),
        ("ToolCalled", "find", False),
        ("ToolCalled", '{"name": "find_order", "arguments": {"id": 7}}', True),
        ("ToolCalled", '{"name": "find_order", "arguments": {"id": 77}}', False),
        ("ToolCalled", '{"name": "log", "arguments": {"level": "info"}}', True),
        ("ToolOrder", "find_order > refund", True),
        ("ToolOrder", "refund, find_order", False),
        ("ToolOrder", '{"names": ["find_order", "refund"], "exact": true}', False),
        ("MaxToolCalls", "3", True),
        ("MaxToolCalls", "2", False),
        ("MaxToolCalls", '{"max_calls": 1, "name": "log"}', True),
    ],
)
def test_tools(test_type, check, holds):
    assert_holds(test_type, check, Answer("x", tool_calls=CALLS), holds)


@pytest.mark.parametrize(
    ("test_type", "check"),
    [
        ("RegexInSources", "x"),
        ("RegexInDocumentMetadata", '{"pattern": "x", "key": "k"}'),
        ("SourceRank", "x"),
        ("LiteralQuote", ""),
        ("Grounded", ""),
        ("ToolCalled", "x"),
        ("MaxToolCalls", "5"),
        ("MaxTokens", "5"),
        ("MaxModelRequests", "5"),
        ("JsonField", "a"),
    ],
)
def test_without_a_record_nothing_passes(test_type, check, judge):
    assert try_row(test_type, check, "> x", "true").outcome == "failed"
    assert try_row(test_type, check, "> x", "false").outcome == "skipped"


def test_the_reason_says_how_to_record_sources():
    assert "Answer(text, sources=" in try_row("RegexInSources", "x", "a").reason
    assert try_row("RegexInSources", "x", said("a", []), "false").outcome == "passed"


@pytest.mark.parametrize(
    "sources",
    [["doc"], "doc", [{"page_content": "doc"}], [{"text": "doc"}], [{"content": "doc"}], [("doc", 0.5)]],
)
def test_shapes_of_documents(sources):
    assert try_row("RegexInSources", "^doc$", said("a", sources)).outcome == "passed"


@pytest.mark.parametrize("expected", ["true", "false"])
def test_an_unreadable_shape_is_an_error_on_source_checks_alone(expected):
    answer = said("a", [{"body": "doc"}])
    assert try_row("RegexInSources", "doc", answer, expected).outcome == "error"
    assert try_row("Contains", "a", answer).outcome == "passed"
