from deepeval import evaluate
from deepeval.evaluate.configs import AsyncConfig, CacheConfig, DisplayConfig
from deepeval.metrics import BaseMetric
from deepeval.test_case import LLMTestCase
from sheet import CHECKS, EACH_CHECK, holds, parts

from app import answer  # isort: skip


class NthCheck(BaseMetric):
    def __init__(self, n):
        self.n, self.threshold = n, 1

    def measure(self, test_case, *_, **__):
        self.success = holds(test_case.input, self.n, test_case.actual_output, test_case.retrieval_context)
        self.score = float(self.success)
        return self.score

    async def a_measure(self, test_case, *_, **__):
        return self.measure(test_case)

    def is_successful(self):
        return self.success

    @property
    def __name__(self):
        return f"check {self.n}"


def asked(question):
    text, sources = parts(answer(question))
    return LLMTestCase(input=question, actual_output=text, retrieval_context=sources or None)


result = evaluate(
    [asked(question) for question in CHECKS],
    [NthCheck(n) for n in EACH_CHECK],
    async_config=AsyncConfig(run_async=False),
    display_config=DisplayConfig(show_indicator=False, print_results=False, inspect_after_run=False),
    cache_config=CacheConfig(write_cache=False),
)
print("passed", sum(metric.success for test in result.test_results for metric in test.metrics_data))
