"""How an answer's checks of one kind add up to one cell, in tables that have a column for each kind."""

from collections.abc import Iterable
from statistics import fmean

from ragpill.results.records import Verdict
from ragpill.results.summary import attempt_outcome


def all_passed(verdicts: Iterable[Verdict]) -> bool | None:
    """Whether the verdicts pass together. An error makes it false. It is `None` if no verdict counts."""
    outcome = attempt_outcome(verdicts)
    return None if outcome == "skipped" else outcome == "passed"


def measurement(verdicts: Iterable[Verdict]) -> float | str | None:
    """The mean of the numbers that were measured, or else the labels."""
    values = [v.value for v in verdicts if v.outcome == "measured" and v.value is not None]
    if len(values) < 2:
        return values[0] if values else None
    numbers = [value for value in values if not isinstance(value, str)]
    return fmean(numbers) if numbers == values else ", ".join(sorted(set(map(str, values))))
