"""The starter workbook and app that `ragpill init` writes."""

from pathlib import Path

from ragpill.api.sheet_files import write_sheet
from ragpill.errors import UsageError

_HEADER = ["Question", "test_type", "expected", "tags", "check", "good_answer", "bad_answer"]
_ROWS = [
    [
        "How long do I have to return an item?",
        "Contains",
        "true",
        "returns",
        "30 days",
        "You have 30 days.",
        "You have 130 days.",
    ],
    ["How long do I have to return an item?", "RegexInSourcesEvaluator", "true", "returns", "return"],
    [
        "What does shipping cost?",
        "Number",
        "true",
        "shipping",
        "4.90",
        "It is 4.9 euros.",
        "It is 14.90 euros.",
    ],
    ["What does shipping cost?", "ContainsAny", "false", "shipping", "free | no charge"],
    ["*", "Length", "true", "style", "at most 60 words"],
]
_APP = '''"""A stand-in for your app. Make `answer` call the real one."""

from ragpill import Answer

FACTS = {
    "return": "You can return an item within 30 days.",
    "shipping": "Shipping costs 4.90 euros.",
}


def answer(question: str) -> Answer:
    found = [fact for topic, fact in FACTS.items() if topic in question.lower()]
    return Answer(" ".join(found) or "I do not know.", sources=found)
'''


def write_starter(folder: Path) -> tuple[Path, Path]:
    """Writes the workbook and the app into a folder, and returns their paths."""
    workbook, program = folder / "testset.xlsx", folder / "app.py"
    for path in (workbook, program):
        if path.exists():
            raise UsageError(f"{path} exists already. Name another folder: ragpill init DIR.")
    write_sheet(workbook, _HEADER, _ROWS)
    program.write_text(_APP, encoding="utf-8")
    return workbook, program
