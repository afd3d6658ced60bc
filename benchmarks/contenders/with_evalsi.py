"""evalsi only scores, so the app is called here, and its answers are written out first."""

import json
import os

import evalsi
from evalsi.packs.judge import rubric_score
from sheet import CHECKS, EACH_CHECK, MODE, holds, parts

from app import answer  # isort: skip


def nth_check(n):
    @evalsi.evaluator(name=f"bench/check-{n}", version="1.0.0")
    async def check(record):
        sources = [source.as_text() for source in record.context]
        return evalsi.Score(passed=holds(record.input.as_text(), n, record.output.as_text(), sources))

    return check


def nth_rubric(n):
    @evalsi.evaluator(name=f"bench/rubric-{n}", version="1.0.0", requires=evalsi.Requirements(judge=True))
    async def judged(record, *, ctx):
        score = await rubric_score(record, CHECKS[record.input.as_text()][n], ctx, label="custom")
        return evalsi.Score(passed=score.number == 1, explanation=score.explanation)

    return judged


def asked(question):
    text, sources = parts(answer(question))
    return {"input": question, "output": text} | ({"context": sources} if sources else {})


with open("recorded.jsonl", "w") as file:  # noqa: PTH123
    file.writelines(json.dumps(asked(question)) + "\n" for question in CHECKS)
if MODE == "judge":
    judge = evalsi.JudgeConfig("openai-compatible", "evalsi", base_url=os.environ["JUDGE_URL"])
    result = evalsi.evaluate("recorded.jsonl", [nth_rubric(n) for n in range(4)], judge=judge, cache=False)
else:
    result = evalsi.evaluate("recorded.jsonl", [nth_check(n) for n in EACH_CHECK])
result.save("results.json")
print("passed", sum(score.passed for item in result.results for score in item.scores))
