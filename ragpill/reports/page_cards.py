"""Decides which answers go on the page of a run or a comparison, and groups them into cards."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ragpill.analysis.differences import Change, Differences
from ragpill.reports import wording
from ragpill.reports.page_data import Card, Side
from ragpill.results.run_results import Result, RunResults
from ragpill.results.summary import worst_outcome


def run_cards(run: RunResults) -> Iterator[Card]:
    for results, note in _answers(run):
        yield Card(worst_outcome(result.verdict for result in results), note, [Side(run, "", results)])


def comparison_cards(comparison: Differences, *, with_unchanged: bool) -> Iterator[Card]:
    """A card for each answer of the new run, with the earlier answer beside it where a check changed."""
    base, new = comparison.base, comparison.new
    on_answer: defaultdict[tuple[str, int], list[Change]] = defaultdict(list)
    for changes in comparison.changes.values():  # These are ordered with the worst kind first.
        for change in changes:
            on_answer[change.case_id, change.new.shown.reply.attempt if change.new else 0].append(change)
    for results, note in _answers(new):
        if changes := on_answer.pop((results[0].case.case_id, results[0].reply.attempt), []):
            kinds = {id(c.new.shown.verdict): c.kind for c in reversed(changes) if c.new}
            now = Side(new, f"Now: {new.name}", results, kinds)
            notes = dict.fromkeys([note, *map(wording.cause_text, changes)])
            yield Card(changes[0].kind, " · ".join(filter(None, notes)), [*_before(base, changes), now])
        elif with_unchanged:
            yield Card(worst_outcome(result.verdict for result in results), note, [Side(new, "", results)])
    for changes in on_answer.values():  # What is left belongs to questions that were removed.
        yield Card(changes[0].kind, "", _before(base, changes))


def _answers(run: RunResults) -> Iterator[tuple[list[Result], str]]:
    for case in run.planned.values():
        attempts = wording.attempts_text(run, case)
        for grading in run.graded_attempts(case):
            if results := run.results_of(case, grading):
                yield results, attempts and f"Attempt {grading.attempt + 1}; {attempts}"


def _before(base: RunResults, changes: Sequence[Change]) -> list[Side]:
    """The base run's side of a card.

    With repeats there can be several, as checks may show different attempts.
    """
    by_attempt: defaultdict[int, dict[int, Result]] = defaultdict(dict)
    for change in changes:
        if change.base:
            shown = change.base.shown
            by_attempt[shown.reply.attempt][id(shown.verdict)] = shown
    # The page's filters look at the new run's checks, so a removed check has to be marked on this side.
    removed = {id(c.base.shown.verdict): c.kind for c in changes if c.base and not c.new}
    return [
        Side(base, f"Before: {base.name}", list(results.values()), removed) for results in by_attempt.values()
    ]
