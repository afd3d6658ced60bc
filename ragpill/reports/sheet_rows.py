"""Puts the results beside the author's rows, for the workbook and for CSV."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ragpill.analysis.differences import KINDS, Differences
from ragpill.common.plain import printable, shorten, to_text
from ragpill.csv.results_layout import (
    ADDED_COLUMNS,
    ANSWER,
    ASKED,
    ATTEMPT,
    CAUSE,
    CHANGE,
    CLASH,
    COMMENT,
    KEY,
    OUTCOME,
    REASON,
    SOURCES,
    VERDICT,
    authors_headers,
)
from ragpill.reports.result_keys import LineKey, review_digest
from ragpill.results.answers import Source
from ragpill.results.causes import has_known_causes
from ragpill.results.records import Reply
from ragpill.results.reviews import Review, comments_on_whole_rows, key_of, reviews_for
from ragpill.results.run_results import Result, RunResults

LONGEST_CELL = 32_767  # Excel's limit, in UTF-16 units
CUT = " … [cut to fit the cell]"
BARE_HEADER = ["Question", "test_type", "expected", "tags", "check"]
OTHER_TABS = ("Summary", "Recall", "Analyses", "Help")
_MOST_SOURCES = 10


@dataclass(slots=True)
class Line:
    cells: list[str]  # The cells as the author typed them.
    results: list[Result]


@dataclass
class Page:
    title: str
    header: list[str]
    lines: list[Line]
    columns: dict[str, int]  # The index of each standard column, such as "question".


def fit(text: str) -> str:
    """Cuts a text that is too long for an Excel cell, and says so at its end."""
    if len(text) <= LONGEST_CELL // 2 or len(units := text.encode("utf-16-le")) <= 2 * (LONGEST_CELL - 1):
        return text
    return units[: 2 * (LONGEST_CELL - 1 - len(CUT))].decode("utf-16-le", errors="ignore") + CUT


class ResultRows:
    """Makes the cells that ragpill adds to each row. With `for_people`, they include the sources."""

    def __init__(self, run: RunResults, comparison: Differences | None, *, for_people: bool = False) -> None:
        self.run = run
        self._reviews = reviews_for(run)
        self._for_people = for_people
        self._has_sources = for_people and any(map(_sources, run.replies.values()))
        self._sources_cells: dict[tuple[str, int], str] = {}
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
        # The hidden key is between visible columns, so that it is included when someone selects them to sort.
        self.header = [
            ANSWER,
            *[SOURCES] * self._has_sources,
            OUTCOME,
            REASON,
            *[CAUSE] * self._has_causes,
            *[CHANGE] * bool(comparison),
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
            # If a results file was run as a sheet, the columns of that earlier run are left out.
            own = {at: name for at, name in enumerate(authors_headers(table.header)) if name is not None}
            lines = [
                Line([cells[at] if at < len(cells) else "" for at in own], by_row.get((index, n), []))
                for n, cells in table.rows.items()
            ]
            columns = {name: list(own).index(at) for name, at in table.columns.items()}
            yield Page(table.tab or "Results", list(map(self._without_clash, own.values())), lines, columns)
        if without_row or not self.run.tables:
            lines = [Line(bare_cells(found[0]), found) for found in without_row.values()]
            yield Page("Results", BARE_HEADER, lines, {"question": 0, "check": BARE_HEADER.index("check")})

    def _without_clash(self, name: str) -> str:
        ours = ADDED_COLUMNS if self._for_people else (*self.header, ASKED, ATTEMPT)
        return name + CLASH if name in ours else name

    def change(self, result: Result) -> str:
        return (self._changes or {}).get(
            (result.case.case_id, result.check.check_id, result.verdict.name), ""
        )

    def cells(self, result: Result | None) -> list[str]:
        """The cells under `header`. The result is `None` for a row that was filtered out or not reached."""
        if result is None:
            return ["not run" if name == OUTCOME else "" for name in self.header]
        verdict = result.verdict
        return [
            result.answer,
            *([self._sources_cell(result.reply)] if self._has_sources else []),
            verdict.outcome,
            reason_of(result),
            *[verdict.cause or ""] * self._has_causes,
            *([] if self._changes is None else [self.change(result)]),
            *_review_cells(LineKey.of(self.run.run_id, result), self._reviews.get(key_of(result))),
        ]

    def _sources_cell(self, reply: Reply) -> str:
        """Every check of an answer shows the same sources, so their text is made only once."""
        if (key := (reply.case_id, reply.attempt)) not in self._sources_cells:
            self._sources_cells[key] = _sources_text(reply)
        return self._sources_cells[key]

    def review_cells_of_a_whole_row(self, check_id: str) -> list[str]:
        """The key, verdict and comment cells for a row that checked several questions."""
        return _review_cells(
            LineKey(self.run.run_id, "", 0, check_id, "", ""), self._row_comments.get(check_id)
        )

    @cached_property
    def _row_comments(self) -> dict[str, Review]:
        return comments_on_whole_rows(self.run)


def _review_cells(key: LineKey, review: Review | None) -> list[str]:
    if review is None:
        return [str(key), "", ""]
    verdict = "" if review.passes is None else "pass" if review.passes else "fail"
    comment = printable(fit(review.comment))
    return [str(key._replace(filled_in=review_digest(verdict, comment))), verdict, comment]


def _sources(reply: Reply) -> list[Source]:
    return (reply.evidence and reply.evidence.recorded_sources) or []


def _sources_text(reply: Reply) -> str:
    sources = _sources(reply)
    lines = []
    for number, source in enumerate(sources[:_MOST_SOURCES], 1):
        name = shorten(", ".join(map(to_text, source.metadata.values())), 60)
        lines.append(f"[{number}] {name}{': ' * bool(name)}{shorten(source.text, 300)}")
    if len(sources) > _MOST_SOURCES:
        lines.append(f"and {len(sources) - _MOST_SOURCES:,} more")
    return "\n".join(lines)


def reason_of(result: Result) -> str:
    verdict = result.verdict
    reason = verdict.reason
    if verdict.outcome == "measured":
        reason = f"{_measured(result)}. {reason}".removesuffix(". ")
    return f"{verdict.name}: {reason}" if verdict.name else reason


def _measured(result: Result) -> object:
    return f"{result.verdict.value:.3g}" if result.check.reads_gold_sources else result.verdict.value


def bare_cells(result: Result) -> list[str]:
    """The cells under `BARE_HEADER`, for a result that is shown without its row of the sheet."""
    check = result.check
    return [
        result.case.label(),
        check.test_type,
        str(check.expected).lower(),
        ", ".join(check.tags),
        check.check,
    ]
