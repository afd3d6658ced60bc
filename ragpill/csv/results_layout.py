"""Tells the columns that ragpill adds to a results file from the author's own."""

import re

from ragpill.csv.formats.grid import Grid

ANSWER, SOURCES, OUTCOME, REASON, CAUSE, CHANGE = "Answer", "Sources", "Outcome", "Reason", "Cause", "Change"
KEY, VERDICT, COMMENT = "ragpill key", "Your verdict", "Your comment"
ASKED, ATTEMPT = "Asked", "Attempt"
ADDED_COLUMNS = (ASKED, ATTEMPT, ANSWER, SOURCES, OUTCOME, REASON, CAUSE, CHANGE, KEY, VERDICT, COMMENT)
CLASH = " (sheet)"  # This is appended to an author's header that is also one of ragpill's.

READ_AS_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠](?!\d+(?:[.,]\d+)?$)")


def is_results(header: list[str]) -> bool:
    """Whether this is the header of a results file that ragpill wrote."""
    return KEY in header and VERDICT in header


def lists_answers(header: list[str]) -> bool:
    """Whether this is a workbook's tab "Each answer", which only repeats rows of the other tabs."""
    return is_results(header) and ATTEMPT in header and ASKED not in header


def repeats_rows(header: list[str]) -> bool:
    """Whether this is a results CSV, which repeats a row for each answer that the row checked."""
    return is_results(header) and ASKED in header


def authors_headers(header: list[str]) -> list[str | None]:
    """Each column's header as the author wrote it, or `None` where ragpill added the column."""
    if not is_results(header):
        return list(header)
    first = min(header.index(name) for name in (ASKED, ATTEMPT, ANSWER, OUTCOME, KEY) if name in header)
    restored = {name + CLASH: name for name in ADDED_COLUMNS}
    return [
        None if at >= first and text in ADDED_COLUMNS else restored.get(text, text)
        for at, text in enumerate(header)
    ]


def guarded(cell: str) -> str:
    """Puts an apostrophe before a CSV cell that a spreadsheet would otherwise run as a formula."""
    return f"'{cell}" if READ_AS_FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    """Removes the apostrophe that `guarded` added."""
    return cell[1:] if cell.startswith("'") and READ_AS_FORMULA.match(cell, 1) else cell


def rows_of_the_sheet(grid: Grid, header_row: int) -> dict[int, list[str]]:
    """The rows below the header, by number. A results CSV's repeated rows come once, as they were typed."""
    header = grid.rows[header_row - 1]
    # The header is repeated where several files were joined into one.
    rows = {n: row for n, row in enumerate(grid.rows[header_row:], header_row + 1) if row and row != header}
    if not repeats_rows(header):
        return rows
    own = [at for at, name in enumerate(authors_headers(header)) if name is not None]
    question = next((at for at in own if header[at].casefold() == "question"), own[0] if own else 0)
    kept: dict[int, list[str]] = {}
    seen: set[tuple[str, ...]] = set()
    previous: tuple[str, ...] = ()
    for number, row in rows.items():
        typed = tuple("".join(row[at : at + 1]) for at in own)
        # A row with an empty question may rightly come again under another question, so it counts as a repeat
        # only if it directly follows its twin.
        if typed not in seen if any(row[question : question + 1]) else typed != previous:
            kept[number] = [unguarded(cell) for cell in row]
        seen.add(typed)
        previous = typed
    return kept
