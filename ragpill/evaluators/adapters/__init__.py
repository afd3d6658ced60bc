"""Makes a `BaseEvaluator` of a function, a column function, or an evaluator of another library."""
