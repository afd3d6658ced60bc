"""Reads the verdicts that an expert gave in a results file."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar
from urllib.parse import quote, unquote

from ragpill.common.plain import shorten
from ragpill.csv.formats.grid import HEADER_WITHIN_ROWS, Grid
from ragpill.csv.formats.tables import read_grids
from ragpill.csv.problems import Problem, SheetError, refusal
from ragpill.results.reviews import Review, add_reviews, answer_digest
from ragpill.results.run_results import Result, RunResults

SomeRun = TypeVar("SomeRun", bound=RunResults)

KEY, VERDICT, COMMENT = "ragpill key", "Your verdict", "Your comment"
CHOICES = ("pass", "fail")
_PASSES = {"pass": True, "passed": True, "fail": False, "failed": False}


class ReviewedRow(NamedTuple):
    """A row in which the expert wrote something."""

    place: str
    key: str
    verdict: str
    comment: str


def result_key(run: RunResults, result: Result) -> str:
    """Travels with its row, so that the file can be sorted and filtered."""
    case_id, name = quote(result.case.case_id, safe=""), quote(result.verdict.name, safe="")
    attempt, answer = result.reply.attempt, answer_digest(result.reply.output)
    return f"run/{run.run_id}/{case_id}/{attempt}/{result.check.check_id}/{name}/{answer}"


def read_result_grids(path: Path) -> list[Grid]:
    return read_grids(path, lambda cells: 10 * (KEY in cells) + min(len(cells), 9))


def entries_in(grids: list[Grid]) -> list[ReviewedRow] | None:
    """`None` if these are not ragpill's results."""
    found = [
        (grid, at)
        for grid in grids
        for at, row in enumerate(grid.rows[:HEADER_WITHIN_ROWS])
        if KEY in row and VERDICT in row
    ]
    return [entry for grid, at in found for entry in _entries(grid, at)] if found else None


def _entries(grid: Grid, header_at: int) -> Iterator[ReviewedRow]:
    columns = {name: index for index, name in enumerate(grid.rows[header_at])}
    for number, cells in enumerate(grid.rows[header_at + 1 :], header_at + 2):
        key, verdict, comment = (
            "".join(cells[columns[name] :][:1]) if name in columns else "" for name in (KEY, VERDICT, COMMENT)
        )
        if verdict or comment:
            yield ReviewedRow(grid.place(number, columns[VERDICT]), key, verdict, comment)


def parse_entry(entry: ReviewedRow, now: float = 0) -> tuple[str, Review] | Problem:
    """The run's id and the review."""
    parts = entry.key.split("/")
    if len(parts) != 7 or not parts[3].isdecimal():
        return Problem(
            entry.place, "this row is not about one answer. Give the verdict on the 'Each answer' tab."
        )
    if entry.verdict.casefold() not in _PASSES:
        return Problem(
            entry.place,
            f"the verdict is {shorten(entry.verdict)!r}. Write pass or fail: what the outcome should be.",
        )
    _, run_id, case_id, attempt, check_id, name, answer = parts
    passes = _PASSES[entry.verdict.casefold()]
    return run_id, Review(
        unquote(case_id), int(attempt), check_id, unquote(name), answer, passes, entry.comment, now
    )


def store_verdicts(path: Path, load_run: Callable[[str], SomeRun]) -> SomeRun:
    """Stores all of them or none, and gives the run that they are about."""
    entries = entries_in(read_result_grids(path))
    if entries is None:
        raise refusal(
            str(path), f"it has no {VERDICT!r} and {KEY!r} columns. Make one with --out results.xlsx."
        )
    problems: list[Problem] = []
    reviews: dict[object, tuple[ReviewedRow, Review]] = {}
    run_ids, now = set(), time.time()
    for entry in entries:
        parsed = parse_entry(entry, now) if entry.verdict else None
        if isinstance(parsed, Problem):
            problems.append(parsed)
        elif parsed:
            run_ids.add(parsed[0])
            first, known = reviews.setdefault(parsed[1].key, (entry, parsed[1]))
            if known.passes != parsed[1].passes:
                problems.append(
                    Problem(entry.place, f"this contradicts {first.place}, which is about the same result.")
                )
            known.comment = known.comment or entry.comment
    if problems:
        raise SheetError(problems)
    if len(run_ids) != 1:
        raise refusal(
            str(path), "it mixes rows of several runs." if run_ids else f"{VERDICT!r} is empty in every row."
        )
    run = load_run(run_ids.pop())
    add_reviews(run.path, [review for _, review in reviews.values()])
    return run
