"""Finds what was typed into a results file but belongs neither in a review nor in the sheet."""

import re
from collections.abc import Iterator

from ragpill.common.plain import digest
from ragpill.csv.problems import Problem
from ragpill.csv.results_layout import ANSWER, ATTEMPT, COMMENT, OUTCOME, REASON, VERDICT, lists_answers
from ragpill.reports.read_back.lines import Line, ResultsFile
from ragpill.reports.read_back.row_changes import RowChanges, quoted
from ragpill.reports.result_keys import review_digest
from ragpill.reports.sheet_rows import BARE_HEADER, OTHER_TABS, bare_cells, reason_of
from ragpill.results.reviews import answer_digest, key_of
from ragpill.results.run_results import Result, RunResults

_OUR_TABS = re.compile(f"(?:{'|'.join(OTHER_TABS)})(?: \\d+)?")


def stray_mark(stray: Problem) -> str:
    """A digest by which a stray is remembered once it was listed.

    It ignores the place, which sorting changes.
    """
    return digest(stray.message)


def strays_in(run: RunResults, file: ResultsFile, rows: RowChanges) -> list[Problem]:
    results = {key_of(result): result for result in run.results()}
    read = {id(tab.grid) for tab in file.tabs}
    found = [
        Problem(grid.place(), f"ragpill did not write this tab ({sum(map(len, grid.rows)):,} cells).")
        for grid in file.grids
        if id(grid) not in read and any(grid.rows) and not _OUR_TABS.fullmatch(grid.tab)
    ]
    found += rows.reformatted.values()
    for line in file.lines:
        result = results.get(line.key[1:5]) if line.key else None
        if result and line.key and line.key.answer != answer_digest(result.reply.output):
            result = None  # The run was resumed after the file was written, and has another answer now.
        found += _in_line(run, line, result, rows)
    return found


def _in_line(run: RunResults, line: Line, result: Result | None, rows: RowChanges) -> Iterator[Problem]:
    tab, row, is_added = line.tab, rows.row_of.get(line), line in rows.added_lines
    written = run.tables[row[0]].rows[row[1]] if row and line.loose else []
    for column, text in line.loose.items():
        if tab.comparable(text) not in map(tab.as_written, written):
            yield Problem(
                tab.grid.place(line.number, column), f"{quoted(text)} is in a column with no header."
            )
    verdict, comment = line.added.get(VERDICT, ""), line.added.get(COMMENT, "")
    if (is_added or not line.key) and review_digest(verdict, comment) not in (
        "",
        line.key and line.key.filled_in,
    ):
        text = ": ".join(filter(None, [verdict, comment]))
        yield Problem(line.place(COMMENT if comment else VERDICT), f"{quoted(text)} is about no answer.")
    if result and not is_added:
        yield from _typed_over(line, result)
    if row is None and not is_added and (result or not line.key):
        yield from _typed_outside_the_sheet(line, result)


def _typed_over(line: Line, result: Result) -> Iterator[Problem]:
    """Finds typing that replaced the answer, the outcome or the reason."""
    for name, text in (
        (ANSWER, result.answer),
        (OUTCOME, result.verdict.outcome),
        (REASON, reason_of(result)),
    ):
        typed = line.added.get(name, text)
        if typed == text:
            continue
        now, written = line.tab.comparable(typed), line.tab.as_written(text)
        # A row that checked several answers has their counts in front of its reason.
        is_same = now.endswith(written) if name == REASON else now == written
        if not is_same and not line.tab.may_have_reformatted(written, now):
            yield Problem(line.place(name), f"{quoted(typed)} was typed over the {name.lower()}.")


def _typed_outside_the_sheet(line: Line, result: Result | None) -> Iterator[Problem]:
    """Finds edits on lines that stand for no row: in "Each answer", or for checks made in Python."""
    written = dict(zip(BARE_HEADER, bare_cells(result), strict=True)) if result else {}
    advice = " Type it on the row's own tab." if lists_answers(line.tab.header) else ""
    for name, text in line.own.items():
        if name not in ("Row", ATTEMPT) and line.tab.comparable(text) != line.tab.as_written(
            written.get(name, "")
        ):
            yield Problem(line.place(name, is_own=True), f"{quoted(text)} is in no row of the sheet.{advice}")
