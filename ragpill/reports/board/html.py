"""Shows a board as `.html` and in notebooks. Both have the same charts, which need no script."""

from pathlib import Path
from typing import Any

from ragpill.analysis.board import Ranking
from ragpill.reports.board import charts, sentences, tables
from ragpill.reports.html import templates
from ragpill.reports.page_data import Card, PageData, Side

# A page with more answers than this is slow to open.
_MOST_ANSWERS = 40_000


def _render(template: str, board: Ranking, **values: Any) -> str:
    modules = {"charts": charts, "sentences": sentences, "tables": tables}
    return templates().get_template(template).render(board=board, **modules, **values)


def notebook_html(board: Ranking) -> str:
    return _render("board_notebook.html", board)


def write_board(board: Ranking, path: Path) -> None:
    data, answers = PageData(board.entries[0].run), 0
    for question in board.questions:
        if answers >= _MOST_ANSWERS:
            break
        sides = board.sides(question)
        shown = [
            Side(
                same[0].entry.run,
                f"{tables.run_names(same)}: {sentences.outcome_text(same[0])}",
                same[0].results,
            )
            for same in tables.same_answers(sides)
        ]
        answers += len(shown)
        note = f"Passed in {sum(side.outcome == 'passed' for side in sides)} of {len(sides)} runs"
        data.cards.append(Card("failed" if question.is_lost_by_the_first else "passed", note, shown))
    kinds = {"failed": "Another run beats #1", "passed": "No run beats #1"}
    left_off = len(board.questions) - len(data.cards)
    page = _render("board.html", board, data=data.as_script(kinds, filters_checks=False), left_off=left_off)
    path.write_text(page, encoding="utf-8")
