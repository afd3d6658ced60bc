"""The Help tab and the dropdowns of a workbook in which people write checks."""

from collections.abc import Iterable
from typing import Any

from xlsxwriter.utility import quote_sheetname

from ragpill.evaluators.registry import Registry
from ragpill.reports.excel import LAST_ROW, Book

_HOW_TO = [
    "One row is one check. Repeat a question to give it several checks. The question * checks every answer.",
    "Under expected, true means that the check should hold, and false that it should not. Empty means true.",
    "A good_answer and a bad_answer are optional. `ragpill check` tries the row on them.",
]
_WIDTHS = (36, 62, 46, 40)
_ROWS_TO_GROW = 5000


def write_help(book: Book, used: Iterable[str] = ()) -> str:
    """Writes the Help tab, and returns the range of cells that has the checks' names, for the dropdown.

    `used` may name the team's own checks, which are then listed too.
    """
    tab = book.add_tab("Help")
    for column, width in enumerate(_WIDTHS):
        tab.set_column(column, column, width)
    for number, sentence in enumerate(_HOW_TO):
        book.write_row(tab, number, [sentence], [book.style(text_wrap=False, bottom=0)])
    first = len(_HOW_TO) + 2
    header = ["Name", "Holds when", "Example for check", "Options, in JSON"]
    book.write_row(tab, first - 1, header, [book.heading()] * 4)
    lines = [
        [
            each.name,
            each.description.replace("`", ""),
            each.factory.example,
            ", ".join(each.factory.parameters()),
        ]
        for each in Registry().entries()
    ]
    lines += ([name] for name in sorted(set(used) - {"AnyOf", *(line[0] for line in lines)}))
    for number, cells in enumerate(lines, first):
        book.write_wrapped_row(tab, number, cells, [book.text] * 4, _WIDTHS)
    return f"={quote_sheetname(tab.name)}!$A${first + 1}:$A${first + len(lines)}"


def add_dropdowns(tab: Any, columns: dict[str, int], names: str, filled_rows: int) -> None:
    for name, source in (("test_type", names), ("expected", ["true", "false"])):
        if (at := columns.get(name)) is not None:
            # Other values only cause a warning, because the lists lack other spellings and new evaluators.
            rule = {"validate": "list", "source": source, "error_type": "warning"}
            tab.data_validation(1, at, min(filled_rows + _ROWS_TO_GROW, LAST_ROW), at, rule)
