"""The result of `review`, and how it is printed."""

from collections.abc import Iterator, Sequence

from ragpill.analysis.agreement import Agreement
from ragpill.csv.editing import Saved
from ragpill.csv.problems import Problem
from ragpill.csv.results_layout import VERDICT
from ragpill.reports.read_back.row_changes import RowChange
from ragpill.reports.wording import checks_line, reviewed_line
from ragpill.results.reviews import Review
from ragpill.results.run_results import RunResults
from ragpill.settings import home


class ReviewOutcome(Agreement):
    """How far the checks agree with the expert, and what else the expert did in the file.

    Attributes:
        changes: The rows that were edited, added or deleted in the results file.
        applied: What `update` changed in the sheet.
        conflicts: What `update` left alone, and why.
        problems: What keeps the updated sheet from running.
        strays: What was typed where ragpill cannot take it in.
        is_untouched: Whether the file has no verdict, no comment and no changed row.
    """

    def __init__(self, run: RunResults) -> None:
        super().__init__(run)
        self.stored: list[Review] = []
        self.changes: list[RowChange] = []
        self.applied: list[RowChange] = []
        self.conflicts: list[Problem] = []
        self.problems: list[Problem] = []
        self.strays: list[Problem] = []
        self.is_untouched = False
        self.saved: Saved | None = None
        self.waiting: list[RowChange] = []
        self.command = ""  # The command that would apply the waiting changes.

    def __str__(self) -> str:
        return "\n".join(self._lines())

    __repr__ = __str__

    def _lines(self) -> Iterator[str]:
        if self.is_untouched:
            yield f"There is nothing to take in: {VERDICT!r} is empty in every row, and no row was changed."
        if self.stored:
            verdicts = sum(review.passes is not None for review in self.stored)
            comments = sum(bool(review.comment) for review in self.stored)
            withdrawn = sum(review.is_withdrawn for review in self.stored)
            taken_back = f"; taken back: {withdrawn:,}" if withdrawn else ""
            yield f"Verdicts stored: {verdicts:,}; comments stored: {comments:,}{taken_back}."
        if self.by_evaluator:
            yield super().__str__()
            yield f"By the checks alone, {checks_line(self.run)}."
            yield f"{reviewed_line(self.run)}."
        yield from _listed("These rows were changed, and the sheet does not have them yet:", self.waiting)
        if self.waiting:
            yield f"To apply them: {self.command}"
        if self.saved:
            yield from _listed(f"Updated {self.saved.path}:", self.applied)
            yield self.saved.why_a_copy or f"The version before is {self.saved.backup}."
        elif self.changes and not self.waiting and not self.conflicts:
            yield "The sheet already has every change that was made to the rows."
        yield from _listed("Correct these in the sheet before you run it:", self.problems)
        yield from _listed("Conflicts, which were left alone:", self.conflicts)
        if self.conflicts:
            yield "Make the two files agree on each of these, by editing either one."
        yield from _listed("These cannot be taken in:", self.strays)
        if self.strays:
            yield f"When the file is next overwritten, a copy of it goes to {home() / 'sheet-versions'}."


def _listed(title: str, items: Sequence[object]) -> list[str]:
    return [title, *(f"  {item}" for item in items)] if items else []
