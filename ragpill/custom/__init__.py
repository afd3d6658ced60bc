"""Adapters that make a `BaseEvaluator` of a function, a column function or a LangSmith code evaluator."""

from ragpill.custom.columns import column_evaluator
from ragpill.custom.functions import Record, evaluator
from ragpill.scores import Score

__all__ = ["Record", "Score", "column_evaluator", "evaluator"]
