"""Finds the changes of a repeated case that fails although each of its checks reaches the threshold.

That happens when different checks fail on different attempts, which is called a scattered failure here. No
single check changes its outcome, so a comparison lists the checks that made an attempt fail.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ragpill.analysis.pairing import Pair, Standing
from ragpill.results.summary import CaseOutcome, worst_outcome

_FAULTS = ("failed", "error")


def scattered_changes(
    pairs: Sequence[Pair], before: CaseOutcome, now: CaseOutcome, *, is_guarded: bool
) -> Iterator[tuple[str, Pair]]:
    """Yields the checks to list for a scattered failure, each with its kind of change.

    Args:
        pairs: The case's checks in both runs.
        before: The case's outcome in the base run.
        now: Its outcome in the new run.
        is_guarded: Whether the gate treats the case as one that passed in the base run.
    """
    shared = [(p.base, p.new, p.name) for p in pairs if p.base and p.new and not p.is_edited]
    was_scattered = before == "failed" and all(base.outcome not in _FAULTS for base, _, _ in shared)
    is_scattered = now == "failed" and all(new.outcome not in _FAULTS for _, new, _ in shared)
    for base, new, name in shared:
        if (base.outcome, new.outcome) != ("passed", "passed"):
            continue  # The comparison already lists this check.
        if is_scattered and (at_fault := _at_its_worst(new)):
            if before == "passed" or is_guarded:
                yield "regressed", Pair(base, at_fault, name)
            elif was_scattered:
                yield "still_failing", Pair(_at_its_worst(base) or base, at_fault, name)
        elif was_scattered and now == "passed" and (at_fault := _at_its_worst(base)):
            yield "fixed", Pair(at_fault, new, name)


def _at_its_worst(standing: Standing) -> Standing | None:
    """A copy of the standing whose example is an attempt that did not pass, or `None` if there is none."""
    faults = [r.verdict for r in standing.results if r.verdict.outcome in _FAULTS or r.verdict.lacks_record]
    return replace(standing, outcome=worst_outcome(faults)) if faults else None
