"""The starter workbook and app that `ragpill init` writes."""

from pathlib import Path

from ragpill.errors import UsageError
from ragpill.evaluators.registry import Registry
from ragpill.reports.excel import Book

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
_HOW_TO = [
    "One row is one check. Repeat a question to give it several checks. The question * checks every answer.",
    "Under expected, true means that the check should hold, and false that it should not. Empty means true.",
    "A good_answer and a bad_answer are optional. `ragpill check` tries the row on them.",
]
_HELP_WIDTHS = (36, 62, 46, 40)
_DROPDOWN_ROWS = 5000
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
    book, entries = Book(workbook), Registry().entries()
    checks, help_tab = book.add_tab("Checks"), book.add_tab("Help")

    for column, width in enumerate(_WIDTHS.values()):
        checks.set_column(column, column, width, book.text)
    for number, cells in enumerate([list(_WIDTHS), *_ROWS]):
        book.write_row(checks, number, cells, [book.text if number else book.heading()] * len(cells))
    checks.freeze_panes(1, 0)
    first = len(_HOW_TO) + 2
    names = f"=Help!$A${first + 1}:$A${first + len(entries)}"
    # Only a warning, since the team's own evaluators may not be in the list.
    checks.data_validation(
        1, 1, _DROPDOWN_ROWS, 1, {"validate": "list", "source": names, "error_type": "warning"}
    )
    checks.data_validation(1, 2, _DROPDOWN_ROWS, 2, {"validate": "list", "source": ["true", "false"]})

    for column, width in enumerate(_HELP_WIDTHS):
        help_tab.set_column(column, column, width)
    for number, sentence in enumerate(_HOW_TO):
        book.write_row(help_tab, number, [sentence], [book.style(text_wrap=False, bottom=0)])
    book.write_row(
        help_tab,
        first - 1,
        ["Name", "Holds when", "Example for check", "Options, in JSON"],
        [book.heading()] * 4,
    )
    for number, entry in enumerate(entries, first):
        cells = [
            entry.name,
            entry.description.replace("`", ""),
            entry.factory.example,
            ", ".join(entry.factory.parameters()),
        ]
        book.write_wrapped_row(help_tab, number, cells, [book.text] * 4, _HELP_WIDTHS)
    book.close()
    program.write_text(_APP, encoding="utf-8")
    return workbook, program
