"""Writes the tabs of a results workbook that sum up the run."""

import itertools
from typing import Any

from ragpill.analysis.differences import Differences
from ragpill.analysis.recall import RecallCurve, recall_curve
from ragpill.reports import diagnosis, wording
from ragpill.reports.analyses import shown_analyses
from ragpill.reports.excel import ACCENT, Book
from ragpill.results.groups import tallies_by_group
from ragpill.results.run_results import RunResults

_MOST_BARS = 25


def write_figures(book: Book, run: RunResults, comparison: Differences | None) -> None:
    _write_summary(book, run, comparison)
    if curve := recall_curve(run):
        _write_recall(book, curve)
    if run.analyses:
        _write_analyses(book, run)


def _write_summary(book: Book, run: RunResults, comparison: Differences | None) -> None:
    tab = book.add_tab("Summary")
    tab.hide_gridlines(2)
    tab.set_column(0, 0, 28)
    tab.set_column(1, 5, 11)
    line = book.style(text_wrap=False, bottom=0)
    label, alarm = (
        book.style(text_wrap=False, bottom=0, bold=True),
        book.style(text_wrap=False, bottom=0, bold=True, font_color="#B91C1C"),
    )
    book.write_row(tab, 0, [run.name], [book.style(text_wrap=False, bottom=0, bold=True, font_size=16)])
    started = wording.date_text(run.started)
    facts = [
        ("Run", f"{run.run_id}, {started}"),
        ("Checks", ", ".join(filter(None, [wording.checks_line(run), wording.interval_text(run)]))),
    ]
    facts += [("Cases", wording.cases_line(run)), *wording.measurements(run)]
    if comparison:
        facts.append((f"Since {comparison.base.name}", wording.comparison_verdict(comparison)))
        facts += [("", wording.overall_text(comparison.overall))] if comparison.overall else []
        facts += [(diagnosis.MOVED_TITLE, moved)] if (moved := diagnosis.moved_line(comparison)) else []
    notices = wording.notices(run)
    for row, notice in enumerate(notices, 1):
        book.write_row(tab, row, [notice], [alarm])
        tab.activate()
    first = 1 + max(1, len(notices))
    for row, fact in enumerate(facts, first):
        book.write_row(tab, row, fact, [label, line])
    top = first + len(facts) + 1
    book.write_row(
        tab,
        top,
        ["Tag or attribute", "Pass rate", "Passed", "Out of", "Errors", "Skipped"],
        [book.heading()] * 6,
    )
    tallies = [("All checks", run.summary), *((str(g), t) for g, t in tallies_by_group(run).items())]
    percent, count = book.style(num_format="0.0%", align="left"), book.style(num_format="#,##0", align="left")
    for row, (name, tally) in enumerate(tallies, top + 1):
        book.write_row(tab, row, [name], [book.text])
        tab.write(row, 1, tally.pass_rate, percent)
        tab.write_row(row, 2, [tally.passed, tally.decided, tally.error, tally.skipped], count)
    _add_chart(book, tab, top, min(len(tallies), _MOST_BARS))


def _write_recall(book: Book, curve: RecallCurve) -> None:
    tab = book.add_tab("Recall")
    tab.hide_gridlines(2)
    book.write_row(
        tab,
        0,
        [f"Recall against k: {diagnosis.basis(curve)}"],
        [book.style(text_wrap=False, bottom=0, bold=True)],
    )
    book.write_row(tab, 2, ["k", "Recall"], [book.heading()] * 2)
    tab.write_column(3, 0, list(curve.recall), book.style(num_format="0", align="left"))
    tab.write_column(3, 1, list(curve.recall.values()), book.style(num_format="0.0%", align="left"))
    ks, means = ([tab.name, 3, column, 2 + len(curve.recall), column] for column in (0, 1))
    marker = {"type": "circle", "size": 6, "fill": {"color": ACCENT}, "border": {"color": ACCENT}}
    chart = book.workbook.add_chart({"type": "line"})
    chart.add_series({"categories": ks, "values": means, "line": {"color": ACCENT}, "marker": marker})
    chart.set_x_axis({"name": "k: the number of top documents"})
    grid = {"visible": True, "line": {"color": "#E5E7EB"}}
    chart.set_y_axis({"name": "Recall", "min": 0, "max": 1, "num_format": "0%", "major_gridlines": grid})
    chart.set_legend({"none": True})
    tab.insert_chart(2, 3, chart)


def _write_analyses(book: Book, run: RunResults) -> None:
    tab, rows = book.add_tab("Analyses"), itertools.count()
    tab.set_column(0, 50, 24)
    heading, bold = book.heading(), book.style(bold=True)
    for title, text, table in shown_analyses(run):
        book.write_row(tab, next(rows), [title, text], [bold, book.text])
        for index, cells in enumerate(table):
            book.write_row(tab, next(rows), cells, [book.text if index else heading] * len(cells))
        next(rows)


def _add_chart(book: Book, tab: Any, top: int, bars: int) -> None:
    chart = book.workbook.add_chart({"type": "bar"})
    names, rates = ([tab.name, top + 1, column, top + bars, column] for column in (0, 1))
    chart.add_series(
        {"name": "Pass rate", "categories": names, "values": rates, "fill": {"color": ACCENT}, "gap": 50}
    )
    chart.set_title({"name": "Pass rate", "name_font": {"size": 12}})
    chart.set_x_axis(
        {
            "min": 0,
            "max": 1,
            "num_format": "0%",
            "major_gridlines": {"visible": True, "line": {"color": "#E5E7EB"}},
        }
    )
    chart.set_y_axis({"reverse": True})
    chart.set_legend({"none": True})
    chart.set_size({"width": 520, "height": 110 + 20 * bars})
    tab.insert_chart(top, 6, chart, {"x_offset": 16})
