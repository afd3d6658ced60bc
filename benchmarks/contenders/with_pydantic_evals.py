"""Bare pydantic-evals, which stores nothing."""

import os
from dataclasses import dataclass

from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator, StructuredJudge
from sheet import CHECKS, EACH_CHECK, MODE, holds, parts

from app import answer  # isort: skip


@dataclass
class NthCheck(Evaluator):
    n: int

    def evaluate(self, ctx):
        return holds(ctx.inputs, self.n, *parts(ctx.output))


if MODE == "judge":
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    model = OpenAIChatModel("structured", provider=OpenAIProvider(os.environ["JUDGE_URL"], "none"))


def evaluators(checks):
    if MODE == "judge":
        return [
            StructuredJudge(
                {f"r{n}": rubric for n, rubric in enumerate(checks)}, model=model, include_input=True
            )
        ]
    return [NthCheck(n) for n in EACH_CHECK]


async def task(question):  # quicker than a sync task, which gets a thread
    return answer(question)


dataset = Dataset(name="sheet", cases=[Case(inputs=q, evaluators=evaluators(c)) for q, c in CHECKS.items()])
report = dataset.evaluate_sync(task, max_concurrency=16, progress=False)
print("passed", sum(result.value for case in report.cases for result in case.assertions.values()))
