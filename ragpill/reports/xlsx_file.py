"""Writes a run as `.xlsx`: the expert's own sheet, with results beside each row and room for a verdict."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

from ragpill.analysis.differences import Differences
from ragpill.analysis.statistics import percentile
from ragpill.csv.results_layout import ANSWER, ATTEMPT, COMMENT, KEY, SOURCES, VERDICT
from ragpill.reports.excel import ACCENT, Book
from ragpill.reports.help_tab import add_dropdowns, write_help
from ragpill.reports.sheet_rows import BARE_HEADER, Line, Page, ResultRows, bare_cells
from ragpill.reports.xlsx_figures import write_figures
from ragpill.results.run_results import Result, RunResults
from ragpill.results.summary import worst_outcome

Item = TypeVar("Item")

EACH_ANSWER = "Each answer"
_GOOD, _BAD, _ODD, _NEUTRAL = (
    ("#14532D", "#DCFCE7"),
    ("#7F1D1D", "#FECACA"),
    ("#78350F", "#FDE68A"),
    ("#374151", "#E5E7EB"),
)
COLOURS = {
    "passed": _GOOD,
    "fixed": _GOOD,
    "failed": _BAD,
    "regressed": _BAD,
    "error": _ODD,
    "no longer checked": _ODD,
    "skipped": _NEUTRAL,
    "not run": _NEUTRAL,
    "measured": ("#1E3A8A", "#DBEAFE"),
}
_WIDTHS = {
    ANSWER: 50,
    SOURCES: 34,
    "Outcome": 11,
    "Reason": 40,
    "Cause": 12,
    "Change": 12,
    KEY: 0,
    VERDICT: 14,
    COMMENT: 30,
}


def write_run(run: RunResults, comparison: Differences | None, path: Path) -> None:
    book, rows = Book(path), ResultRows(run, comparison, for_people=True)
    writer = _TabWriter(book, rows)
    several: dict[int, Result] = {}
    editable = []
    for page in rows.pages():
        tab, order = writer.write(page, (line.cells + _summed_up(rows, line) for line in page.lines))
        if "test_type" in page.columns:
            editable.append(
                (tab, {name: order.index(at) for name, at in page.columns.items()}, len(page.lines))
            )
        several |= {
            id(result.verdict): result
            for line in page.lines
            if len(line.results) > 1
            for result in line.results
        }
    if several:
        worst_first = sorted(
            several.values(), key=lambda result: result.verdict.outcome not in ("failed", "error")
        )
        lines = [
            Line([run.place(r.check), *bare_cells(r), str(r.reply.attempt + 1)], [r]) for r in worst_first
        ]
        header = ["Row", *BARE_HEADER, ATTEMPT]
        page = Page(EACH_ANSWER, header, lines, {"question": 1, "check": header.index("check")})
        writer.write(page, (line.cells + rows.cells(line.results[0]) for line in lines))
    write_figures(book, run, comparison)
    if editable:
        used = {check.test_type for case in run.planned.values() for check in case.checks}
        names = write_help(book, used)
        for tab, columns, filled in editable:
            add_dropdowns(tab, columns, names, filled)
    book.close()


def _summed_up(rows: ResultRows, line: Line) -> list[str]:
    """The result cells of a row. One that checked several answers shows the worst, and how many passed."""
    results = line.results
    if len(results) < 2:
        return rows.cells(results[0] if results else None)
    outcome = worst_outcome(result.verdict for result in results)
    candidates = [result for result in results if result.verdict.outcome == outcome]
    shown = next(
        (
            result
            for result in results
            if rows.change(result) == "regressed" and result.verdict.outcome == outcome
        ),
        candidates[0],
    )
    cells = dict(zip(rows.header, rows.cells(shown), strict=True))
    outcomes = [result.verdict.outcome for result in results]
    counts = ", ".join(f"{outcomes.count(name):,} {name}" for name in dict.fromkeys(["passed", *outcomes]))
    tally = f"{counts} of {len(results):,} (see '{EACH_ANSWER}')."
    if shown.check.reads_gold_sources and (
        scores := [r.verdict.score for r in results if r.verdict.score is not None]
    ):
        tally = f"Mean {fmean(scores):.3g}. {tally.removeprefix('0 passed, ')}"
    if any(result.case is not shown.case for result in results):
        is_fault = outcome in ("failed", "error")
        cells |= {name: "" for name in (ANSWER, SOURCES) if name in cells and not is_fault}
        cells[KEY], cells[VERDICT], cells[COMMENT] = rows.review_cells_of_a_whole_row(shown.check.check_id)
        cells["Reason"] = f"{tally}\nFor {shown.case.label(80)!r}: {cells['Reason']}" if is_fault else tally
    else:
        cells["Reason"] = f"{tally}\nAttempt {shown.reply.attempt + 1}: {cells['Reason']}"
    if "Change" in cells and "regressed" in map(rows.change, results):
        cells["Change"] = "regressed"
    return list(cells.values())


def _width(header: str, cells: list[str]) -> int:
    """A column width that fits most of its cells, but is narrow enough to leave the results on the screen."""
    usual = percentile([len(cell) for cell in cells] or [0], 0.85)
    return int(min(32, max(len(header) + 4, usual + 2, 16 * any(len(cell) > 16 for cell in cells))))


def _column_order(page: Page, ours: list[str]) -> list[int]:
    """Puts the answer right after the question, and the outcome right after the check."""
    width = len(page.header)
    after_question = page.columns["question"] + 1
    after_check = (
        max(page.columns.get(name, 0) for name in ("question", "test_type", "expected", "check")) + 1
    )
    outcome = width + ours.index("Outcome")
    return [
        *range(after_question),
        *range(width, outcome),
        *range(after_question, after_check),
        *range(outcome, width + len(ours)),
        *range(after_check, width),
    ]


class _TabWriter:
    def __init__(self, book: Book, rows: ResultRows) -> None:
        self._book, self._rows = book, rows
        self._marked = {
            word: book.style(font_color=ink, bg_color=fill, bold=True)
            for word, (ink, fill) in COLOURS.items()
        }

    def write(self, page: Page, lines: Iterable[list[str]]) -> tuple[Any, list[int]]:
        """Writes a tab, and returns it with the order of its columns.

        Each of the `lines` has the author's cells, followed by those that ragpill adds.
        """
        book, ours = self._book, self._rows.header
        tab, start = book.add_tab(page.title), len(page.header)
        order = _column_order(page, ours)

        def arranged(cells: Sequence[Item]) -> list[Item]:
            return [cells[at] for at in order]

        header = arranged(page.header + ours)
        widths = [
            _width(name, [line.cells[at] for line in page.lines[:200]]) for at, name in enumerate(page.header)
        ]
        widths = arranged(widths + [_WIDTHS[name] for name in ours])
        for column, width in enumerate(widths):
            tab.set_column(column, column, width or 12, book.text, {"hidden": not width})
        tab.set_row(0, 22)
        book.write_row(
            tab, 0, header, arranged([book.heading()] * start + [book.heading(ACCENT)] * len(ours))
        )
        marked = [header.index(name) for name in ("Outcome", "Change") if name in ours]
        # The sources do not count towards a row's height, or every row would be as high as it can be.
        fitted = [0 if name == SOURCES else width for name, width in zip(header, widths, strict=True)]
        for number, cells in enumerate(map(arranged, lines), 1):
            styles = [book.text] * len(cells)
            for column in marked:
                styles[column] = self._marked.get(cells[column], book.text)
            book.write_wrapped_row(tab, number, cells, styles, fitted)
        last, verdict = max(1, len(page.lines)), header.index(VERDICT)
        hint = {
            "input_title": "What should the outcome be?",
            "input_message": "pass or fail. Leave empty if unsure.",
        }
        tab.data_validation(
            1, verdict, last, verdict, {"validate": "list", "source": ["pass", "fail"], **hint}
        )
        tab.autofilter(0, 0, last, len(header) - 1)
        tab.freeze_panes(1, 1)
        tab.repeat_rows(0)
        tab.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        return tab, order
