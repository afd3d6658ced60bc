"""The starter workbook and app that `ragpill init` writes."""

from pathlib import Path

from ragpill.errors import UsageError
from ragpill.reports.excel import Book
from ragpill.reports.help_tab import add_dropdowns, write_help

_WIDTHS = {
    "Question": 42,
    "test_type": 30,
    "expected": 11,
    "tags": 14,
    "check": 36,
    "good_answer": 34,
    "bad_answer": 34,
}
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
    workbook, program = folder / "testset.xlsx", folder / "app.py"
    for path in (workbook, program):
        if path.exists():
            raise UsageError(f"{path} exists already. Name another folder: ragpill init DIR.")
    folder.mkdir(parents=True, exist_ok=True)
    book = Book(workbook)
    checks = book.add_tab("Checks")
    for column, width in enumerate(_WIDTHS.values()):
        checks.set_column(column, column, width, book.text)
    for number, cells in enumerate([list(_WIDTHS), *_ROWS]):
        book.write_row(checks, number, cells, [book.text if number else book.heading()] * len(cells))
    checks.freeze_panes(1, 0)
    add_dropdowns(checks, {"test_type": 1, "expected": 2}, write_help(book), len(_ROWS))
    book.close()
    program.write_text(_APP, encoding="utf-8")
    return workbook, program
