"""Counts a comparison's changes. Edits to the sheet are counted in rows, and all others in checks."""

from collections import defaultdict
from typing import NamedTuple

from ragpill.analysis.differences import Differences
from ragpill.results.records import Check


class Count(NamedTuple):
    number: int
    noun: str

    @property
    def unit(self) -> str:
        return self.noun + "s" * (self.number != 1)

    def __str__(self) -> str:
        return f"{self.number:,} {self.unit}"


def count_of(comparison: Differences, kind: str) -> Count:
    if kind in ("added", "removed", "edited"):
        return Count(_rows(comparison, kind), "row")
    return Count(len(comparison.changes[kind]), "check")


def count_text(comparison: Differences, kind: str) -> str:
    """The count for the heading of a list of changes, with the number of checks if that is different."""
    number, checks = count_of(comparison, kind).number, len(comparison.changes[kind])
    return f"{number:,}" if number == checks else f"{number:,}, with {Count(checks, 'check')}"


def _rows(comparison: Differences, kind: str) -> int:
    """Counts the rows behind one kind of change.

    A `*` row counts once. It does not count if it only applies to a question that was added or removed.
    """
    other = comparison.new if kind == "removed" else comparison.base
    kept = {(c.test_type, c.check) for case in other.planned.values() for c in case.checks if c.is_global}
    by_case: defaultdict[str, list[Check]] = defaultdict(list)
    for change in comparison.changes[kind]:
        by_case[change.case_id].append(change.latest.check)
    rows: set[object] = set()
    for case_id, checks in by_case.items():
        own = [c for c in checks if kind == "edited" or not (c.is_global and (c.test_type, c.check) in kept)]
        for check in own:
            if check.row is None:
                rows.add(check.check_id if check.is_global else (case_id, check.check_id))
            else:
                rows.update(check.member_rows or [(check.table, check.row)])
        if not own or (case_id not in other.planned and all(check.is_global for check in checks)):
            rows.add(case_id)  # A question with no check of its own counts as one row.
    return len(rows)
