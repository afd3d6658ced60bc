"""evalsi only scores, so the app is called here, and its answers are written out first."""

import json
import os
import re

import evalsi
from evalsi.packs.judge import rubric_score
from sheet import CHECKS, MODE

from app import answer  # isort: skip


def nth_pattern(n):
    @evalsi.evaluator(name=f"bench/pattern-{n}", version="1.0.0")
    async def matches(record):
        found = re.search(CHECKS[record.input.as_text()][n], record.output.as_text(), re.IGNORECASE)
        return evalsi.Score(passed=bool(found))

    return matches


def nth_rubric(n):
    @evalsi.evaluator(name=f"bench/rubric-{n}", version="1.0.0", requires=evalsi.Requirements(judge=True))
    async def judged(record, *, ctx):
        score = await rubric_score(record, CHECKS[record.input.as_text()][n], ctx, label="custom")
        return evalsi.Score(passed=score.number == 1, explanation=score.explanation)

    return judged


with open("recorded.jsonl", "w") as file:  # noqa: PTH123
    file.writelines(json.dumps({"input": question, "output": answer(question)}) + "\n" for question in CHECKS)
if MODE == "judge":
    judge = evalsi.JudgeConfig("openai-compatible", "evalsi", base_url=os.environ["JUDGE_URL"])
    result = evalsi.evaluate("recorded.jsonl", [nth_rubric(n) for n in range(4)], judge=judge, cache=False)
else:
    result = evalsi.evaluate("recorded.jsonl", [nth_pattern(n) for n in range(3)])
result.save("results.json")
print("passed", sum(score.passed for item in result.results for score in item.scores))
