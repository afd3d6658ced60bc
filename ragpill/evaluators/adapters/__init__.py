"""Turns a function, a column function or another library's evaluator into a `BaseEvaluator`."""
