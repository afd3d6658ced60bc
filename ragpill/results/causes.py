"""Counts failed checks by their cause."""

from collections import Counter
from collections.abc import Iterable

from ragpill.results.records import CAUSES, Cause, Verdict
from ragpill.results.run_results import RunResults


def count_causes(verdicts: Iterable[Verdict]) -> dict[Cause, int]:
    counts = Counter(verdict.cause for verdict in verdicts)
    return {cause: counts[cause] for cause in CAUSES}


def has_known_causes(run: RunResults) -> bool:
    """Whether any failure has a known cause. If not, as when no sources are recorded, tables omit causes."""
    return any(count for cause, count in failure_causes(run).items() if cause != "unknown")


def failure_causes(run: RunResults) -> dict[Cause, int]:
    """Counts a run's failed checks by cause.

    The result is empty if the run is from a release that did not look for causes, since zeros would mislead.
    """
    if not run.start.finds_causes:
        return {}
    return count_causes(verdict for case in run.planned.values() for verdict in run.verdicts_of(case))
