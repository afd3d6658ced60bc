import re

import mlflow
from mlflow.genai.scorers import scorer
from sheet import CHECKS

from app import answer  # isort: skip


def nth_pattern(n):
    @scorer(name=f"pattern_{n}")
    def matches(inputs, outputs):
        return bool(re.search(CHECKS[inputs["question"]][n], outputs, re.IGNORECASE))

    return matches


result = mlflow.genai.evaluate(
    data=[{"inputs": {"question": question}} for question in CHECKS],
    predict_fn=mlflow.trace(answer),
    scorers=[nth_pattern(n) for n in range(3)],
)
print("passed", round(sum(result.metrics[f"pattern_{n}/mean"] for n in range(3)) * len(CHECKS)))
