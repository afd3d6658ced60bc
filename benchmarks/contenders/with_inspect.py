import os
import re

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, ModelOutput, get_model
from inspect_ai.scorer import Score, accuracy, model_graded_qa, scorer
from inspect_ai.solver import solver
from sheet import CHECKS, MODE

from app import answer  # isort: skip


@solver
def app():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("app", answer(state.input_text))
        return state

    return solve


@scorer(metrics=[accuracy()])
def nth_pattern(n):
    async def score(state, target):
        found = re.search(state.metadata[f"check{n}"], state.output.completion, re.IGNORECASE)
        return Score(value="C" if found else "I")

    return score


if MODE == "judge":
    config = GenerateConfig(max_connections=16)
    judge = get_model(
        "openai-api/mock/inspect", base_url=os.environ["JUDGE_URL"], api_key="none", config=config
    )
    template = "Question: {question}\nAnswer: {answer}\nCriterion: {checkN}\n{instructions}"
    scorers = [model_graded_qa(template.replace("checkN", f"check{n}"), model=judge) for n in range(4)]
else:
    scorers = [nth_pattern(n) for n in range(3)]
samples = [Sample(q, metadata={f"check{n}": check for n, check in enumerate(c)}) for q, c in CHECKS.items()]
task = inspect_ai.Task(samples, solver=app(), scorer=scorers)
options = {
    "display": "none",
    "log_realtime": False,
    "score_display": False,
    "log_buffer": 10_000,
    "max_samples": 32,
}
[log] = inspect_ai.eval(task, model="none", **options)
print("passed", round(sum(score.metrics["accuracy"].value for score in log.results.scores) * len(samples)))
