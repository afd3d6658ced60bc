"""Reads the expert's verdicts and comments from a results file."""

import time
from collections.abc import Iterable

from ragpill.common.plain import shorten
from ragpill.csv.problems import Problem, SheetError
from ragpill.csv.results_layout import COMMENT, VERDICT
from ragpill.reports.read_back.lines import Line
from ragpill.reports.result_keys import review_digest
from ragpill.results.reviews import ResultKey, Review, reviews_for
from ragpill.results.run_results import RunResults

_PASSES = {"pass": True, "passed": True, "fail": False, "failed": False}


def reviews_in(run: RunResults, lines: Iterable[Line]) -> list[Review]:
    """The reviews that the expert typed, changed or cleared, without those that ragpill filled in."""
    problems: list[Problem] = []
    found: dict[ResultKey, tuple[Line, Review]] = {}
    now = time.time()
    for line in lines:
        key, verdict, comment = line.key, line.added.get(VERDICT, ""), line.added.get(COMMENT, "")
        if review_digest(verdict, comment) == (key.filled_in if key else ""):
            continue
        if verdict and not (key and key.case_id):
            message = "this row is not about one answer. Give the verdict on the 'Each answer' tab."
            problems.append(Problem(line.place(VERDICT), message))
        elif verdict and verdict.casefold() not in _PASSES:
            message = f"the verdict is {shorten(verdict)!r}. Write pass or fail: what the outcome should be."
            problems.append(Problem(line.place(VERDICT), message))
        elif key:
            passes = _PASSES.get(verdict.casefold())
            review = Review(
                key.case_id, key.attempt, key.check_id, key.name, key.answer, passes, comment, now
            )
            first, known = found.setdefault(review.key, (line, review))
            if {known.passes, passes} == {True, False}:
                message = f"this contradicts {first.place(VERDICT)}, which is about the same result."
                problems.append(Problem(line.place(VERDICT), message))
            known.passes = known.passes if passes is None else passes
            if comment not in known.comment:
                known.comment = f"{known.comment}\n{comment}".strip()
    if problems:
        raise SheetError(problems)
    _keep_what_the_line_did_not_show(run, found.values())
    return [review for _, review in found.values()]


def _keep_what_the_line_did_not_show(run: RunResults, found: Iterable[tuple[Line, Review]]) -> None:
    """Keeps a verdict that was given after the file was written, if the line adds only a comment."""
    unjudged = [r for line, r in found if r.passes is None and line.key and not line.key.filled_in]
    stored = reviews_for(run) if unjudged else {}
    for review in unjudged:
        if earlier := stored.get(review.key):
            review.passes = earlier.passes
