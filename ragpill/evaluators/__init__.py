"""The built-in checks. docs/checks.md shows each with an example."""

from ragpill.evaluators.adapters.stock import stock_evaluators
from ragpill.evaluators.any_of import AnyOf
from ragpill.evaluators.citations import ValidCitations
from ragpill.evaluators.correct import Correct
from ragpill.evaluators.declines import Declines
from ragpill.evaluators.json_answer import JsonField
from ragpill.evaluators.json_schema import ValidJson
from ragpill.evaluators.judged import Grounded, LLMJudge
from ragpill.evaluators.limits import Length, MaxDuration, MaxTokens
from ragpill.evaluators.number import Number
from ragpill.evaluators.phrases import Contains, ContainsAll, ContainsAny
from ragpill.evaluators.quotes import HasQuotesEvaluator, LiteralQuoteEvaluator
from ragpill.evaluators.regexes import (
    RegexInDocumentMetadataEvaluator,
    RegexInOutputEvaluator,
    RegexInSourcesEvaluator,
    SourceRank,
)
from ragpill.evaluators.retrieval import MRR, NDCG, Precision, Recall
from ragpill.evaluators.tools import MaxToolCalls, ToolCalled, ToolOrder
from ragpill.evaluators.whole_answer import Equals, NotEmpty, Similar

__all__ = [
    "MRR",
    "NDCG",
    "AnyOf",
    "Contains",
    "ContainsAll",
    "ContainsAny",
    "Correct",
    "Declines",
    "Equals",
    "Grounded",
    "HasQuotesEvaluator",
    "JsonField",
    "LLMJudge",
    "Length",
    "LiteralQuoteEvaluator",
    "MaxDuration",
    "MaxTokens",
    "MaxToolCalls",
    "NotEmpty",
    "Number",
    "Precision",
    "Recall",
    "RegexInDocumentMetadataEvaluator",
    "RegexInOutputEvaluator",
    "RegexInSourcesEvaluator",
    "Similar",
    "SourceRank",
    "ToolCalled",
    "ToolOrder",
    "ValidCitations",
    "ValidJson",
]

__evaluators__ = [*(globals()[name] for name in __all__), *stock_evaluators(taken=__all__)]
