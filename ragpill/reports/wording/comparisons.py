"""Says what changed between two runs."""

from ragpill.analysis.differences import VERSION, Change, Differences
from ragpill.analysis.pairing import Standing
from ragpill.analysis.shifts import COST, FIRST_TOKEN, LATENCY, MeasureShift, RateShift
from ragpill.reports.wording.amounts import dollars, p_text, time_text
from ragpill.reports.wording.failures import check_label, faults
from ragpill.reports.wording.gates import gate_line
from ragpill.reports.wording.runs import notices, partial_notice
from ragpill.results.records import PlannedCase
from ragpill.results.summary import format_rate


def comparison_notices(comparison: Differences) -> list[str]:
    """What a reader must know before trusting the comparison."""
    found = [notice for notice in (partial_notice(comparison.base), *notices(comparison.new)) if notice]
    if comparison.base.start.only_some_cases:
        found.append(f"{comparison.base.name!r} is a filtered run, so only its cases are compared.")
    if (
        comparison.is_gated
        and (gating := comparison.new.gating)
        and gating.objections
        and comparison.complete
        and not gating.regressed
    ):
        found.append(gate_line(gating.objections))
    before, now = ((run.start.repeat, run.start.threshold) for run in (comparison.base, comparison.new))
    if comparison.is_gated and before != now:
        found.append(
            "The baseline was made with another --repeat or --threshold, so a case may fail only for that."
        )
    if comparison.not_compared:
        found.append(f"{len(comparison.not_compared):,} unfinished cases are not compared.")
    if moved := comparison.moved_with_the_evaluator:
        found.append(
            f"The evaluator changed for {len(moved):,} of the checks that moved. To compare like with like, "
            f"make a new baseline with --answers {comparison.base.run_id}."
        )
    return found


def comparison_verdict(comparison: Differences) -> str:
    """The comparison's headline, such as `It got worse`."""
    if gated := _gated_verdict(comparison):
        return gated
    overall = comparison.overall
    if overall is None:
        return "The runs have no check in common"
    if comparison.only_the_evaluator_changed:
        verdict = "The evaluator changed, and not the answers"
    elif overall.direction:
        verdict = f"It got {overall.direction}"
    elif overall.cases_better or overall.cases_worse or comparison.regressed or comparison.fixed:
        verdict = "The change is within what chance would give"
    else:
        verdict = "No change on the checks that both runs decided"
    return verdict if comparison.complete else f"{verdict}, so far as both runs got"


def _gated_verdict(comparison: Differences) -> str | None:
    """The headline for when the gate decided differently from what the statistics alone suggest."""
    if not comparison.is_gated or not comparison.complete or comparison.got_worse:
        return None
    is_better = comparison.overall is not None and comparison.overall.direction == "better"
    if (count := len(comparison.standing_regressions)) and not comparison.only_the_evaluator_changed:
        if count == len(comparison.confirmed):
            verdict = f"{count:,} confirmed regression{'s' * (count > 1)}"
        else:
            verdict = (
                f"{count:,} {'cases that passed now fail' if count > 1 else 'case that passed now fails'}"
            )
        return f"{verdict}, though the pass rate rose" if is_better else verdict
    gating = comparison.new.gating if comparison.new.start.baseline == comparison.base.run_id else None
    if gating and gating.objections and not count:
        return "No case regressed, but the gate does not hold"
    if comparison.unstable and not count and not is_better:
        return "No regression: what newly failed passed when it was asked again"
    return None


def verdict_tone(comparison: Differences) -> str:
    if comparison.is_gated and comparison.standing_regressions:
        return "worse"
    return (comparison.overall and comparison.overall.direction) or ""


def asked_again(comparison: Differences) -> list[tuple[str, list[str]]]:
    """The cases that a gate asked again, under a title for each outcome."""
    confirm = comparison.new.start.confirm
    unstable = [
        f"{case.label(120)} (passed on further try {(comparison.passing_try(case) or 0) + 1})"
        for case in comparison.unstable
    ]
    confirmed = [case.label(120) for case in comparison.confirmed]
    groups = [
        (f"Confirmed regressions, which failed all {confirm:,} further tries", confirmed),
        ("Unstable", unstable),
    ]
    return [(title, cases) for title, cases in groups if cases]


def rates_text(shift: RateShift) -> str:
    return (
        f"{format_rate(shift.base_passed, shift.base_decided)} → "
        f"{format_rate(shift.new_passed, shift.new_decided)}"
    )


def difference_text(shift: RateShift) -> str:
    low, high = shift.interval
    return (
        f"{100 * shift.difference:+.1f} points (95% interval {100 * low:+.1f} to {100 * high:+.1f}), "
        f"{p_text(shift.adjusted_p_value)}"
    )


def units_text(shift: RateShift) -> str:
    """What the sign test counted, such as `12 cases` or `9 cases and 3 conversations`."""
    alone = shift.cases - shift.conversations
    counts = [(alone, "case"), (shift.conversations, "conversation")]
    return " and ".join(f"{count:,} {noun}{'s' * (count > 1)}" for count, noun in counts if count)


def overall_text(shift: RateShift) -> str:
    cases = f"{shift.cases_worse:,} worse and {shift.cases_better:,} better of {units_text(shift)}"
    return f"{rates_text(shift)}: {difference_text(shift)}; {cases}"


def measure_text(shift: MeasureShift) -> str:
    return " → ".join(_before_and_now(shift)) + (f", {shift.direction}" if shift.direction else "")


def has_moved(shift: MeasureShift) -> bool:
    """Whether a reader would see a difference between the two figures."""
    before, now = _before_and_now(shift)
    return before != now or shift.direction is not None


def _before_and_now(shift: MeasureShift) -> tuple[str, str]:
    shown = {LATENCY: time_text, FIRST_TOKEN: time_text, COST: dollars}.get(shift.name, "{:.4g}".format)
    return shown(shift.base), shown(shift.new)


def unchecked_text(comparison: Differences) -> str:
    """How many checks had an error or were skipped in each run, such as `errors 0 → 2, skipped 6 → 6`."""
    before, now = comparison.base.summary, comparison.new.summary
    counts = {"errors": (before.error, now.error), "skipped": (before.skipped, now.skipped)}
    return ", ".join(f"{name} {pair[0]:,} → {pair[1]:,}" for name, pair in counts.items() if any(pair))


def share_text(standing: Standing) -> str:
    """Follows the outcome of a check that passed on only some attempts, as in `failed (2 of 3 passed)`."""
    is_mixed = 0 < standing.passed < standing.decided
    return f" ({standing.passed} of {standing.decided} passed)" if is_mixed else ""


def unlisted_flaky_cases(comparison: Differences) -> list[PlannedCase]:
    """The new run's flaky cases that have a failing check which no list of changes shows."""
    new = comparison.new
    listed = {
        (change.case_id, change.check_id)
        for changes in comparison.changes.values()
        for change in changes
        if change.new and change.new.outcome in ("failed", "error")
    }
    return [
        case
        for case in comparison.flaky
        if case.case_id in new.planned
        and any((case.case_id, fault.check.check_id) not in listed for fault in faults(new, case))
    ]


def change_label(comparison: Differences, change: Change) -> str:
    return check_label(comparison.new if change.new else comparison.base, change.latest)


def cause_text(change: Change) -> str:
    """Says what differs between the two sides of a change, such as the answer or the sources."""
    if change.kind in ("added", "removed", "edited"):
        return ""
    causes = change.causes
    if causes == [VERSION]:
        text = "only the judge or evaluator version changed"
    elif causes:
        text = f"changed: {', '.join(causes)}"
    else:
        text = (
            "same answer"
            if change.kind == "still_failing"
            else "same answer and sources: the check itself decided otherwise"
        )
    return text + ("; unstable" if change.unstable else "; flaky" if change.flaky else "")
