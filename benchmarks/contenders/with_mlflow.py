import mlflow
from mlflow.genai.scorers import scorer
from sheet import CHECKS, EACH_CHECK, holds, parts

from app import answer  # isort: skip


def nth_check(n):
    @scorer(name=f"check_{n}")
    def check(inputs, outputs):
        return holds(inputs["question"], n, *parts(outputs))

    return check


result = mlflow.genai.evaluate(
    data=[{"inputs": {"question": question}} for question in CHECKS],
    predict_fn=mlflow.trace(answer),
    scorers=[nth_check(n) for n in EACH_CHECK],
)
print("passed", round(sum(result.metrics[f"check_{n}/mean"] for n in EACH_CHECK) * len(CHECKS)))
