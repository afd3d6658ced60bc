"""Writes a board as `.md`, short enough for a pull-request comment."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ragpill.analysis.board import Ranking
from ragpill.reports import wording
from ragpill.reports.board import sentences, tables
from ragpill.reports.markdown import code_span, table_lines, write_lines

_MOST_GROUPS = 20
_MOST_QUESTIONS = 12
_MOST_ANSWERS = 6


def write_board(board: Ranking, path: Path) -> None:
    write_lines(path, list(_lines(board)))


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    return [*table_lines(header, rows), ""]


def _lines(board: Ranking) -> Iterator[str]:
    yield f"## ragpill: {wording.counted(len(board.runs), 'run')}\n"
    yield f"**{code_span(sentences.headline(board), 800)}**\n"
    yield from (f"**Note.** {code_span(notice, 2000)}\n" for notice in sentences.notices(board))
    columns = tables.run_columns(board)
    cells = ([code_span(cell, 200) if c.is_users and cell else cell for cell in c.cells] for c in columns)
    yield from _table([column.title for column in columns], zip(*cells, strict=True))
    yield f"{sentences.basis(board)} {sentences.METHOD}\n"
    for title, entries, rows in (
        ("Mean score", board.entries, tables.score_rows(board)),
        ("Tag or attribute", board.ranked, tables.group_rows(board, _MOST_GROUPS)),
    ):
        if rows:
            # GitHub would link a bare #1 to an issue.
            header = [title, "of", *(code_span(f"#{entry.number}") for entry in entries)]
            yield from _table(header, ([code_span(name), *rest] for name, *rest in rows))
    if len(board.groups) > _MOST_GROUPS:
        yield f"… and {len(board.groups) - _MOST_GROUPS:,} more, on which the runs are closer.\n"
    if board.questions:
        yield from _questions(board)


def _questions(board: Ranking) -> Iterator[str]:
    yield f"<details><summary>Questions on which the runs differ ({len(board.questions):,})</summary>\n"
    for question in board.questions[:_MOST_QUESTIONS]:
        yield f"- {code_span(question.case.label(160))}"
        shown, others = tables.contrast(board.sides(question), _MOST_ANSWERS)
        for same in shown:
            outcome, names = sentences.outcome_text(same[0]), code_span(tables.run_names(same), 200)
            yield f"  - **{outcome}** {names}: {code_span(same[0].answer)}"
        if others:
            yield f"  - … and {wording.counted(others, 'more run')}"
    if len(board.questions) > _MOST_QUESTIONS:
        yield f"\n… and {len(board.questions) - _MOST_QUESTIONS:,} more."
    yield "\n</details>\n"
