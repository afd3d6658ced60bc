"""Plain words for the built-in checks and their fields. Any other is shown under its own name."""

EVERYDAY = {
    "Contains": "Says these words",
    "ContainsAny": "Says one of these",
    "ContainsAll": "Says all of these",
    "Number": "States this number",
    "Correct": "Gives this answer",
    "LLMJudge": "An AI judge finds this true",
    "RegexInSourcesEvaluator": "Retrieves a source that says",
    "Grounded": "An AI judge finds it all in the sources",
    "LiteralQuoteEvaluator": "Quotes its sources word for word",
    "ValidCitations": "Cites only sources that it has",
    "Declines": "Says that it cannot answer",
    "Length": "Has this length",
    "Equals": "Is just this text",
    "NotEmpty": "Gives an answer",
}

KIND_LABELS = EVERYDAY | {
    "RegexInOutputEvaluator": "Has text that fits this pattern",
    "RegexInDocumentMetadataEvaluator": "Retrieves a source with this detail",
    "SourceRank": "Ranks this source highly",
    "HasQuotesEvaluator": "Has quotes",
    "Similar": "Is spelled much like this",
    "ToolCalled": "Calls this tool",
    "ToolOrder": "Calls tools in this order",
    "MaxToolCalls": "Calls few enough tools",
    "MaxDuration": "Is quick enough",
    "MaxTokens": "Uses few enough tokens",
}

FIELD_LABELS = {
    "value": "What to look for",
    "pattern": "Words to look for",
    "rubric": "What must be true of the answer",
    "all": "Or all of these",
    "any": "Or any of these",
    "at_least": "How many of those",
    "whole_words": "Only as whole words",
    "case_sensitive": "Capitals must match",
    "tolerance": "May be off by, such as 2 or 5%",
    "decimal": "Decimal mark",
    "conclusion": "Look only at the answer's conclusion",
    "max": "At most",
    "min": "At least",
    "votes": "How many times to ask the judge",
    "include_input": "Show the judge the question",
    "include_reference": "Show the judge the reference",
    "include_sources": "Show the judge the sources",
    "min_citations": "At least this many citations",
    "k": "Among the first so many sources",
    "key": "In this detail of the source",
}
