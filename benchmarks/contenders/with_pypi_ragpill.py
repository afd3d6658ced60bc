"""The unrelated package of the same name on PyPI."""

import asyncio
import os
from dataclasses import dataclass
from functools import partial

from sheet import MODE, RULES, TEST_TYPES, VARIANTS, parts

from ragpill import evaluate_testset_with_mlflow
from ragpill.base import BaseEvaluator
from ragpill.csv.testset import load_testset
from ragpill.eval_types import EvaluationReason
from ragpill.settings import MLFlowSettings

from app import answer  # isort: skip


def evaluator_for(test_type):
    @dataclass(kw_only=True)
    class Check(BaseEvaluator):
        check: str

        @classmethod
        def from_csv_line(cls, expected, tags, check, **_):
            return cls(expected=expected, tags=tags, check=check)

        async def run(self, ctx):
            return EvaluationReason(RULES[test_type](self.check, *parts(ctx.output)), test_type)

    Check.__name__ = test_type
    return Check


if MODE == "realistic":
    dataset = load_testset("sheet.csv", {test_type: evaluator_for(test_type) for test_type in TEST_TYPES})
else:
    dataset = load_testset("sheet.csv")
settings = MLFlowSettings(ragpill_tracking_uri=os.environ["MLFLOW_TRACKING_URI"])
for variant in VARIANTS:
    task = partial(answer, variant=variant) if MODE == "sweep" else answer
    result = asyncio.run(evaluate_testset_with_mlflow(dataset, task, mlflow_settings=settings))
    runs = [run for case in result.case_results for run in case.run_results]
    print("passed", sum(bool(assertion.value) for run in runs for assertion in run.assertions.values()))
