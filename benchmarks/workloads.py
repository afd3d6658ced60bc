"""Seeded inputs that every contender reads. About one check in ten must fail."""

import csv
import json
import random
from pathlib import Path

from realistic import realistic_case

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


def answer(question, variant=1):
    return ANSWERS[question]
"""

WAITING_APP = """
import json
import time

with open("answers.json") as file:
    ANSWERS = json.load(file)


def answer(question):
    time.sleep(1)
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


APPS = {"traced": TRACED_APP, "waiting": WAITING_APP}


def write_workload(folder: Path, questions: int, kind: str) -> tuple[int, int]:
    """Writes sheet.csv, answers.json and app.py, and returns how many checks must pass, and cases fail."""
    chance = random.Random(questions)
    rows, answers, passing, failing = [], {}, 0, 0
    for number in range(questions):
        if kind == "realistic":
            question, answer, checks = realistic_case(chance, number)
        else:
            question, answer, checks = _short_case(chance, number, _rubrics if kind == "judge" else _patterns)
        answers[question] = answer
        for test_type, check, _ in checks:
            tag = chance.choice(["billing", "returns", "shipping"])
            rows.append([question, test_type, "true", tag, check])
        passing += sum(holds for _, _, holds in checks)
        failing += not all(holds for _, _, holds in checks)
    with (folder / "sheet.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["Question", "test_type", "expected", "tags", "check"], *rows])
    (folder / "answers.json").write_text(json.dumps(answers))
    (folder / "app.py").write_text(APPS.get(kind, INSTANT_APP))
    return passing, failing


def _short_case(chance, number, checks_for):
    """Returns the question, an answer of 40 words, and each check as (test_type, check, whether it holds)."""
    words, checks = chance.choices(WORDS, k=40), []
    for test_type, check, satisfied_by in checks_for(number):
        if holds := chance.random() >= 0.1:
            words.insert(chance.randrange(len(words)), satisfied_by)
        checks.append((test_type, check, holds))
    return f"Question {number}: what about my {chance.choice(WORDS)}?", " ".join(words), checks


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
