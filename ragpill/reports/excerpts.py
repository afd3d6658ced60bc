"""Chooses the few entries that a short report shows of a long list."""

import shlex
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from ragpill.analysis.differences import Change
from ragpill.reports import wording
from ragpill.results.records import PlannedCase
from ragpill.results.run_results import Result, RunResults

Item = TypeVar("Item")


class Excerpt(NamedTuple, Generic[Item]):
    shown: list[Item]
    rest: str  # a line that counts the other entries; empty if there are none


def first_faults(faults: Sequence[Result], most: int) -> Excerpt[Result]:
    return _excerpt(faults, most, "check", lambda result: result.verdict.outcome == "error")


def first_cases(run: RunResults, cases: Sequence[PlannedCase], most: int) -> Excerpt[PlannedCase]:
    return _excerpt(
        cases, most, "case", lambda case: any(v.outcome == "error" for v in run.verdicts_of(case))
    )


def first_changes(changes: Sequence[Change], most: int) -> Excerpt[Change]:
    """A list such as the added rows has both passes and failures, and the failures are shown first."""

    def outcome(change: Change) -> str | None:
        return change.new.outcome if change.new else None

    failures_first = sorted(changes, key=lambda change: outcome(change) not in ("failed", "error"))
    return _excerpt(failures_first, most, "check", lambda change: outcome(change) == "error")


def _excerpt(items: Sequence[Item], most: int, noun: str, has_error: Callable[[Item], bool]) -> Excerpt[Item]:
    """Takes the first entries. If only later ones have an error, the first of those is shown last."""
    if len(items) <= most:
        return Excerpt(list(items), "")
    shown, errors = list(items[:most]), list(filter(has_error, items))
    if shown and errors and not any(map(has_error, shown)):
        shown[-1] = errors[0]
    errors_left_out = len(errors) - sum(map(has_error, shown))
    return Excerpt(shown, wording.left_out_text(len(items) - most, noun, errors_left_out))


def as_argument(run: RunResults) -> str:
    """Names a run in a command. A run that is not stored under its id is named by its file."""
    return run.run_id if run.path.parent.name == run.run_id else shlex.quote(str(run.path))
