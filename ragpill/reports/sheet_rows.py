"""The author's rows with the results beside them, for the workbook and for CSV."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ragpill.analysis.differences import KINDS, Differences
from ragpill.analysis.reviewed_file import COMMENT, KEY, VERDICT, result_key
from ragpill.results.causes import has_known_causes
from ragpill.results.records import Table
from ragpill.results.run_results import Result, RunResults

LONGEST_CELL = 32_767  # Excel's limit, in UTF-16 units
_CUT = " … [cut to fit the cell]"
_BARE_HEADER = ["Question", "test_type", "expected", "tags", "check"]


@dataclass(slots=True)
class Line:
    cells: list[str]  # as the author typed them
    results: list[Result]


@dataclass
class Page:
    title: str
    header: list[str]
    lines: list[Line]


def fit(text: str) -> str:
    if len(text) <= LONGEST_CELL // 2 or len(units := text.encode("utf-16-le")) <= 2 * (LONGEST_CELL - 1):
        return text
    return units[: 2 * (LONGEST_CELL - 1 - len(_CUT))].decode("utf-16-le", errors="ignore") + _CUT


class ResultRows:
    def __init__(self, run: RunResults, comparison: Differences | None) -> None:
        self.run = run
        self._changes = None
        if comparison:
            self._changes = {
                (change.case_id, change.check_id, result.verdict.name): KINDS[kind]
                .lower()
                .removesuffix(" rows")
                for kind, changes in comparison.changes.items()
                for change in changes
                for result in (change.new.results if change.new else ())
            }
        self._has_causes = has_known_causes(run)
        # The key stands between columns that people sort, so that no selection leaves it behind.
        self.header = [
            "Answer",
            "Outcome",
            "Reason",
            *(["Cause"] if self._has_causes else []),
            *(["Change"] if comparison else []),
            KEY,
            VERDICT,
            COMMENT,
        ]

    def pages(self) -> Iterator[Page]:
        by_row: defaultdict[tuple[int, int], list[Result]] = defaultdict(list)
        without_row: defaultdict[tuple[str, str], list[Result]] = defaultdict(list)
        for result in self.run.results():
            check = result.check
            if check.row is None:
                without_row[result.case.case_id, check.check_id].append(result)
            else:
                for place in check.member_rows or [(check.table, check.row)]:
                    by_row[place].append(result)
        for index, table in enumerate(self.run.tables):
            width = len(table.header)
            lines = [
                Line((cells + [""] * width)[:width], by_row.get((index, n), []))
                for n, cells in table.rows.items()
            ]
            yield Page(table.tab or "Results", self._unlike_ours(table), lines)
        if without_row or not self.run.tables:
            yield Page(
                "Results", _BARE_HEADER, [Line(bare_cells(found[0]), found) for found in without_row.values()]
            )

    def _unlike_ours(self, table: Table) -> list[str]:
        return [
            f"{name} (sheet)" if name in (*self.header, "Asked", "Attempt") else name for name in table.header
        ]

    def change(self, result: Result) -> str:
        return (self._changes or {}).get(
            (result.case.case_id, result.check.check_id, result.verdict.name), ""
        )

    def cells(self, result: Result | None) -> list[str]:
        """For `header`. A row that was filtered out, or not reached, has no result."""
        if result is None:
            return ["", "not run", *[""] * (len(self.header) - 2)]
        verdict = result.verdict
        reason = (
            f"{_measured(result)}. {verdict.reason}".removesuffix(". ")
            if verdict.outcome == "measured"
            else verdict.reason
        )
        reason = f"{verdict.name}: {reason}" if verdict.name else reason
        change = [] if self._changes is None else [self.change(result)]
        cause = [verdict.cause or ""] if self._has_causes else []
        return [result.answer, verdict.outcome, reason, *cause, *change, result_key(self.run, result), "", ""]


def _measured(result: Result) -> object:
    return f"{result.verdict.value:.3g}" if result.check.reads_gold_sources else result.verdict.value


def bare_cells(result: Result) -> list[str]:
    check = result.check
    return [
        result.case.label(),
        check.test_type,
        str(check.expected).lower(),
        ", ".join(check.tags),
        check.check,
    ]
