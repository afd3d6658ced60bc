"""Says what a gate decided."""

from collections.abc import Sequence

from ragpill.reports.wording.amounts import dollars
from ragpill.results.run_results import RunResults
from ragpill.results.spending import Spending


def gate_line(objections: Sequence[str]) -> str:
    return f"The gate does not hold: {'; '.join(objections)}." if objections else "The gate holds."


def gate_text(run: RunResults) -> str | None:
    """What the gate decided, in full. Gives `None` if the user asked for no baseline or minimum pass rate."""
    if run.gating is None or run.gating.is_default:
        return None
    gating, on = run.gating, f" on baseline {run.start.baseline}" if run.start.baseline else ""
    parts = [f"does not hold{on}: {', and '.join(gating.objections)}" if gating.objections else f"holds{on}"]
    for title, ids in (("regressed", gating.regressed), ("unstable", gating.unstable)):
        names = ", ".join(repr(run.planned[case_id].label(50)) for case_id in ids[:3])
        parts += [f"{title}: {names}" + (f" and {len(ids) - 3:,} more" if ids[3:] else "")] if ids else []
    return "; ".join(filter(None, [*parts, further_answers_text(run)]))


def further_answers_text(run: RunResults) -> str:
    """How often the gate asked the app again, and what that cost. Empty if it never did."""
    if not (replies := [each.reply for tries in run.tries.values() for each in tries]):
        return ""
    cost = Spending.of(replies).usage.cost
    return f"{len(replies):,} further answers" + ("" if cost is None else f" for {dollars(cost)}")
