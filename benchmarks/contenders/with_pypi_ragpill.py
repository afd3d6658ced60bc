"""The unrelated package of the same name on PyPI."""

import asyncio
import os
import sys

from ragpill import evaluate_testset_with_mlflow
from ragpill.csv.testset import load_testset
from ragpill.settings import MLFlowSettings

sys.path.insert(0, ".")
from app import answer

settings = MLFlowSettings(ragpill_tracking_uri=os.environ["MLFLOW_TRACKING_URI"])
result = asyncio.run(
    evaluate_testset_with_mlflow(load_testset("sheet.csv"), answer, mlflow_settings=settings)
)
runs = [run for case in result.case_results for run in case.run_results]
print("passed", sum(bool(assertion.value) for run in runs for assertion in run.assertions.values()))
