"""Seeded inputs that every contender reads. About one check in ten must fail."""

import csv
import json
import random
from pathlib import Path

WORDS = [
    "order",
    "refund",
    "invoice",
    "parcel",
    "battery",
    "frame",
    "warranty",
    "account",
    "payment",
    "delivery",
    "helmet",
    "workshop",
    "return",
    "charge",
    "address",
    "customer",
    "support",
    "policy",
    "days",
    "euros",
    "within",
    "after",
    "before",
    "please",
]

INSTANT_APP = """
import json

with open("answers.json") as file:
    ANSWERS = json.load(file)


def answer(question):
    return ANSWERS[question]
"""

TRACED_APP = """
import asyncio
import json

import mlflow

with open("answers.json") as file:
    ANSWERS = json.load(file)


@mlflow.trace(span_type="RETRIEVER")
def retrieve(question):
    return [{"page_content": ANSWERS[question], "metadata": {"doc_uri": f"{n}.md"}} for n in range(3)]


async def answer(question):
    retrieve(question)
    await asyncio.sleep(0.05)
    return ANSWERS[question]
"""


def write_workload(folder: Path, questions: int, kind: str) -> tuple[int, int]:
    """Writes sheet.csv, answers.json and app.py, and returns how many checks must pass, and cases fail."""
    chance = random.Random(questions)
    rows, answers, passing, failing = [], {}, 0, set()
    for number in range(questions):
        question = f"Question {number}: what about my {chance.choice(WORDS)}?"
        words = chance.choices(WORDS, k=40)
        for test_type, check, satisfied_by in (_rubrics if kind == "judge" else _patterns)(number):
            rows.append(
                [question, test_type, "true", chance.choice(["billing", "returns", "shipping"]), check]
            )
            if chance.random() >= 0.1:
                words.insert(chance.randrange(len(words)), satisfied_by)
                passing += 1
            else:
                failing.add(number)
        answers[question] = " ".join(words)
    with (folder / "sheet.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["Question", "test_type", "expected", "tags", "check"], *rows])
    (folder / "answers.json").write_text(json.dumps(answers))
    (folder / "app.py").write_text(TRACED_APP if kind == "traced" else INSTANT_APP)
    return passing, len(failing)


def _patterns(number):
    """No two are the same, so nobody gains by caching one."""
    return [
        ("RegexInOutputEvaluator", f"ticket t{number}x", f"ticket t{number}x"),
        ("RegexInOutputEvaluator", rf"\bref-{number}-\d+\b", f"ref-{number}-77"),
        ("RegexInOutputEvaluator", f"(plan|tier) p{number}x", f"tier p{number}x"),
    ]


def _rubrics(number):
    return [
        ("LLMJudge", f"The answer mentions the code K{number}x{n}.", f"[K{number}x{n}]") for n in range(4)
    ]
