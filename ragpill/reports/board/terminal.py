"""Prints a board: a few questions and tags first, and the ranking last, where it stays on the screen."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from ragpill.analysis.board import Ranking
from ragpill.common.plain import shorten
from ragpill.reports import wording
from ragpill.reports.board import sentences, tables
from ragpill.reports.excerpts import as_argument
from ragpill.reports.terminal import Lines

_MOST_QUESTIONS = 3
_MOST_ANSWERS = 2
_MOST_GROUPS = 3
_STYLES = {"first": "bold", "unranked": "yellow"}


def print_board(board: Ranking) -> None:
    lines = Lines()
    _add_questions(lines, board)
    for title, entries, rows in (
        ("Tag or attribute", board.ranked, tables.group_rows(board, _MOST_GROUPS)),
        ("Mean score", board.entries, tables.score_rows(board)),
    ):
        if rows:
            header, *body = _aligned([[title, "of", *(f"#{entry.number}" for entry in entries)], *rows])
            lines.add((header, "bold"))
            lines.add("\n".join(body))
            hidden = len(board.groups) - len(rows) if entries is board.ranked else 0
            lines.add(f"… and {hidden:,} more, on which the runs are closer.\n" if hidden else "")
    columns = tables.run_columns(board)
    header, *body = _aligned(list(zip(*([c.title, *c.cells] for c in columns), strict=True)))
    lines.add((header, "dim"))
    for entry, line in zip(board.entries, body, strict=True):
        lines.add((line, _STYLES.get(entry.standing, "")))
    lines.add()
    for notice in sentences.notices(board):
        lines.add((notice, "bold yellow"))
    if skipped := [f"{n:,} in #{e.number}" for e in board.entries if (n := e.run.summary.skipped)]:
        lines.add(f"Skipped checks, which are in no pass rate: {', '.join(skipped)}.")
    lines.add((f"{sentences.headline(board)}.", "bold"))
    lines.add(sentences.basis(board))
    if board.questions:
        lines.add(f"To see all: ragpill compare {' '.join(map(as_argument, board.runs))} --out board.html")
    lines.print()


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        yield "  ".join(cells).rstrip()


def _add_questions(lines: Lines, board: Ranking) -> None:
    if not board.questions:
        return
    lines.add((f"Questions on which the runs differ ({len(board.questions):,})", "bold"))
    for question in board.questions[:_MOST_QUESTIONS]:
        lines.add("  ", (question.case.label(120), "bold"))
        shown, others = tables.contrast(board.sides(question), _MOST_ANSWERS)
        for same in shown:
            lines.add(
                "    ",
                (sentences.outcome_text(same[0]), same[0].outcome),
                f" {tables.run_names(same)}: ",
                (shorten(same[0].answer, 120) or "(empty)", "dim"),
            )
        if others:
            lines.add(f"    … and {wording.counted(others, 'more run')}")
    hidden = len(board.questions) - _MOST_QUESTIONS
    lines.add(f"  … and {hidden:,} more\n" if hidden > 0 else "")
