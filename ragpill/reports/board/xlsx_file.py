"""Writes a board as `.xlsx`: the ranking with a chart, the rates by tag, and the answers side by side."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import xlsxwriter

from ragpill.analysis.board import Ranking
from ragpill.reports.board import sentences, tables
from ragpill.reports.excel import ACCENT, INK, Book
from ragpill.reports.overwriting import BOARD_MARK, BOARD_TABS
from ragpill.reports.wording import params_text
from ragpill.reports.xlsx_file import COLOURS

_RUNS, _TAGS, _QUESTIONS = BOARD_TABS
_PERCENT, _DOLLARS = "0.0%", "$#,##0.00##"
# The title and the number format of each figure.
_FIGURES = {
    "shared_pass_rate": ("Shared checks passed", _PERCENT),
    "interval_low": ("95% interval from", _PERCENT),
    "interval_high": ("to", _PERCENT),
    "adjusted_p_value": ("Adjusted p", '[<0.001]"< 0.001";0.000'),
    "pass_rate": ("All its checks passed", _PERCENT),
    "latency": ("Median latency (s)", "0.000"),
    "cost_per_1000": ("Cost of 1,000", _DOLLARS),
    "cost": ("Cost of the run", _DOLLARS),
}
_TEXTS = {"Run": 28, "Params": 26, "Standing": 33}


def write_board(board: Ranking, path: Path) -> None:
    book = Book(path)
    _write_runs(book, board)
    if board.groups:
        _write_tags(book, board)
    if board.questions:
        _write_questions(book, board)
    book.close()


def _write_header(book: Book, tab: Any, row: int, titles: Sequence[str], widths: Sequence[float]) -> None:
    for column, width in enumerate(widths):
        tab.set_column(column, column, width)
    book.write_wrapped_row(tab, row, titles, [book.heading()] * len(titles), widths)


def _write_runs(book: Book, board: Ranking) -> None:
    tab = book.add_tab(_RUNS)
    tab.hide_gridlines(2)
    plain = {"text_wrap": False, "bottom": 0}
    remarks = [
        (BOARD_MARK, book.style(**plain, font_color="#566070")),
        (sentences.headline(board), book.style(**plain, bold=True, font_size=14)),
        (f"{sentences.basis(board)} {sentences.METHOD}", book.style(**plain)),
    ]
    alarm = book.style(**plain, bold=True, font_color="#B91C1C")
    remarks += [(notice, alarm) for notice in sentences.notices(board)]
    for row, (text, style) in enumerate(remarks):
        book.write_row(tab, row, [text], [style])
    tab.set_row(1, 24)
    top = len(remarks) + 1
    scores = [row[0] for row in tables.score_rows(board)]
    titles = [*_TEXTS, *(title for title, _ in _FIGURES.values()), *scores, "Run id"]
    widths = [*_TEXTS.values(), *[15] * (len(_FIGURES) + len(scores)), 26]
    _write_header(book, tab, top, titles, widths)
    formats = [*(shown for _, shown in _FIGURES.values()), *["0.000"] * len(scores)]
    styles = [book.style(num_format=shown, align="left") for shown in formats]
    for row, entry in enumerate(board.entries, top + 1):
        figures = tables.figures(board, entry)
        texts = [entry.label, params_text(entry.run.params, 2000), figures["standing"]]
        book.write_wrapped_row(tab, row, texts, [book.text] * len(texts), widths)
        numbers = ["unknown" if figures[n] is None and "cost" in n else figures[n] for n in _FIGURES]
        numbers += [entry.scores.get(score.name) for score in board.scores]
        for column, (number, style) in enumerate(zip(numbers, styles, strict=True), len(texts)):
            tab.write(row, column, number, style)
        tab.write_string(row, len(titles) - 1, entry.run.run_id, book.text)
    if board.ranked:
        tab.insert_chart(top + len(board.entries) + 2, 0, _chart(book, board, tab, top, len(titles)))


def _chart(book: Book, board: Ranking, tab: Any, top: int, hidden: int) -> Any:
    """Builds the chart of pass rates.

    LibreOffice draws error bars only if their sizes come from cells, so two hidden columns hold them.
    """
    spans = [(e.interval[0], e.rate.share, e.interval[1]) for e in board.ranked if e.rate and e.interval]
    for row, (low, rate, high) in enumerate(spans, top + 1):
        tab.write_row(row, hidden, [rate - low, high - rate])
    tab.set_column(hidden, hidden + 1, None, None, {"hidden": True})
    names, rates, below, above = (
        f"={_RUNS}!{xlsxwriter.utility.xl_range_abs(top + 1, at, top + len(spans), at)}"
        for at in (0, len(_TEXTS), hidden, hidden + 1)
    )
    intervals = {"type": "custom", "minus_values": below, "plus_values": above, "line": {"color": INK}}
    chart = book.workbook.add_chart({"type": "column"})
    fill = {"color": "#7DB2F0"}
    chart.add_series({"categories": names, "values": rates, "fill": fill, "y_error_bars": intervals})
    chart.set_title({"name": "Shared checks passed, with 95% intervals", "name_font": {"size": 12}})
    grid = {"visible": True, "line": {"color": "#E5E7EB"}}
    chart.set_y_axis({"min": 0, "max": 1, "num_format": "0%", "major_gridlines": grid})
    chart.show_hidden_data()
    chart.set_legend({"none": True})
    chart.set_size({"width": max(600, 60 * len(spans)), "height": 340})
    return chart


def _write_tags(book: Book, board: Ranking) -> None:
    tab, labels = book.add_tab(_TAGS), [entry.label for entry in board.ranked]
    _write_header(book, tab, 0, ["Tag or attribute", "Out of", *labels], [28, 9, *[16] * len(labels)])
    percent, count = (
        book.style(num_format=_PERCENT, align="left"),
        book.style(num_format="#,##0", align="left"),
    )
    for row, group in enumerate(tables.widest_groups(board), 1):
        book.write_row(tab, row, [group], [book.text])
        tab.write(row, 1, board.ranked[0].groups[group].decided, count)
        tab.write_row(row, 2, [entry.groups[group].share for entry in board.ranked], percent)
    scale = {"type": "2_color_scale", "min_color": "#FFFFFF", "max_color": "#7DB2F0"}
    ends = {"min_type": "num", "min_value": 0, "max_type": "num", "max_value": 1}
    tab.conditional_format(1, 2, len(board.groups), 1 + len(labels), scale | ends)
    tab.freeze_panes(1, 1)


def _write_questions(book: Book, board: Ranking) -> None:
    tab, labels = book.add_tab(_QUESTIONS), [entry.label for entry in board.ranked]
    widths = [36, 28, *[40] * len(labels)]
    _write_header(book, tab, 0, ["Question", "Checks that differ", *labels], widths)
    marked = {word: book.style(font_color=ink, bg_color=fill) for word, (ink, fill) in COLOURS.items()}
    asked = book.style(bold=True, font_color=ACCENT)
    for row, question in enumerate(board.questions, 1):
        sides = board.sides(question)
        checks = dict.fromkeys(
            f"{'' if r.check.expected else 'not '}{r.metric} {r.check.check}".strip()
            for r in sides[0].results
        )
        answers = [f"{sentences.outcome_text(side)}: {side.answer}" for side in sides]
        styles = [asked, book.text, *(marked[side.outcome] for side in sides)]
        book.write_wrapped_row(tab, row, [question.case.label(), "\n".join(checks), *answers], styles, widths)
    tab.autofilter(0, 0, len(board.questions), len(widths) - 1)
    tab.freeze_panes(1, 1)
    tab.repeat_rows(0)
