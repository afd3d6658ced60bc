"""The sentences that every report shares."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from ragpill.analysis.differences import VERSION, Change, Differences
from ragpill.analysis.recall import names_that_never_meet
from ragpill.analysis.shifts import COST, FIRST_TOKEN, LATENCY, MeasureShift, RateShift
from ragpill.analysis.statistics import percentile, rate_interval
from ragpill.common.plain import shorten
from ragpill.reports import diagnosis
from ragpill.results.answers import Usage
from ragpill.results.prices import unpriced_models
from ragpill.results.records import PlannedCase
from ragpill.results.reviews import reviewed_tally
from ragpill.results.run_results import Result, RunResults
from ragpill.results.spending import Spending
from ragpill.results.summary import Metric, counts_as_attempt, format_rate


def partial_notice(run: RunResults) -> str | None:
    summary = run.summary
    if summary.complete:
        return None
    done = sum(outcome != "unfinished" for outcome in run.case_outcomes.values())
    if done == summary.cases and run.start.confirm and not (run.end and run.end.reason):
        return f"Partial run: {run.name!r} has all its answers, but its gate has not decided ({run.status})."
    why = f": {run.end.reason}" if run.end and run.end.reason else ""
    return f"Partial run: {run.name!r} has {done:,} of {summary.cases:,} cases ({run.status}{why})."


def notices(run: RunResults) -> list[str]:
    """What a reader must know before trusting the run's figures."""
    found = [partial_notice(run)]
    if run.start.only_some_cases:
        found.append(f"Filtered run: it has only {run.start.cases:,} of its sheet's cases.")
    if rows := run.rows_that_saw_nothing:
        reason = shorten(rows[0].verdict.reason, 300)
        found.append(f"Not checked, for lack of a record on any answer: {run.name_rows(rows)} ({reason}).")
    if cut_off := sum(reply.cut_off for reply in run.replies.values()):
        found.append(f"Answers that were cut off at the model's token limit: {cut_off:,}.")
    if names := names_that_never_meet(run):
        gold, retrieved = (shorten(name, 60) for name in names)
        found.append(f"No gold source was ever retrieved. Check their names: {gold!r} met {retrieved!r}.")
    if run.start.earlier_code:
        versions = ", then ".join([*run.start.earlier_code, run.start.code or "unknown"])
        found.append(f"The answers come from several versions of the code: {versions}.")
    return [notice for notice in found if notice]


def interval_text(run: RunResults) -> str | None:
    tallies = (run.tally(run.verdicts_of(case)) for case in run.planned.values())
    interval = rate_interval([(tally.passed, tally.decided) for tally in tallies])
    return interval and f"95% interval {interval[0]:.1%} to {interval[1]:.1%}"


def checks_line(run: RunResults) -> str:
    summary = run.summary
    counts = ", ".join(
        f"{summary[name]:,} {name}" for name in ("failed", "error", "skipped", "measured") if summary[name]
    )
    return f"{summary.rate_text} passed" + (f"; {counts}" if counts else "")


def cases_line(run: RunResults) -> str:
    summary = run.summary
    flaky = sum(case.repeat > 1 and run.is_flaky(case) for case in run.planned.values())
    others = {
        "failed": summary.cases_failed,
        "skipped": summary.cases_skipped,
        "unfinished": summary.cases_unfinished,
        "flaky": flaky,
    }
    counts = ", ".join(f"{count:,} {name}" for name, count in others.items() if count)
    rate = format_rate(summary.cases_passed, summary.cases_passed + summary.cases_failed)
    return f"{rate} passed" + (f"; {counts}" if counts else "")


def reviewed_line(run: RunResults) -> str | None:
    tally, verdicts = reviewed_tally(run)
    which = "verdict" if verdicts == 1 else f"{verdicts:,} verdicts"
    return f"{tally.rate_text} passed with the expert's {which} applied" if verdicts else None


def time_text(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.{1 if seconds < 0.01 else 0}f} ms"


def measurements(run: RunResults) -> Iterator[tuple[str, str]]:
    """The experts' pass rate, causes, scores, latency and tokens, each with its name."""
    if reviewed := reviewed_line(run):
        yield "Reviewed", reviewed
    if causes := diagnosis.causes_line(run):
        yield diagnosis.TITLE, causes
    has_any = any(
        v.score is not None or v.outcome == "measured" for g in run.gradings.values() for v in g.verdicts
    )
    for metric in run.metrics.values() if has_any else ():
        if metric.is_score or metric.labels:
            yield metric.name, _metric_text(metric)
    if durations := run.durations:
        yield (
            "Latency",
            f"median {time_text(percentile(durations, 0.5))}, "
            f"95th percentile {time_text(percentile(durations, 0.95))}",
        )
    if waits := run.first_tokens:
        yield "Stream", f"first token after a median of {time_text(percentile(waits, 0.5))}"
    spent = Spending.of(run.replies.values())
    if spent.usage.total_tokens or len(spent.unpriced) < spent.answers:
        tokens = f"{spent.usage.total_tokens:,} tokens, " if spent.usage.total_tokens else ""
        yield "App", tokens + _cost_text(spent)
    if text := gate_text(run):
        yield "Gate", text
    if run.start.judge_model:
        yield "Judge", f"{run.start.judge_model}: {_usage_text(run.judge_usage)}"


def dollars(amount: float | None) -> str:
    """With enough digits that only nothing reads as 0."""
    if amount is None:
        return "unknown"
    return f"${amount:,.{max(2, 2 - math.floor(math.log10(amount))) if 0 < amount < 1 else 2}f}"


def _cost_text(spent: Spending) -> str:
    if not spent.unpriced:
        return f"{dollars(spent.usage.cost)} ({dollars(spent.cost_of_1000)} for 1,000 answers)"
    priced = spent.answers - len(spent.unpriced)
    part = f", but {dollars(spent.known_cost)} for {priced:,} of {spent.answers:,} answers" if priced else ""
    models = unpriced_models(reply.evidence for reply in spent.unpriced if reply.evidence)
    advice = f" (give --price {shorten(models[0], 60)}=IN/OUT)" if models else ""
    return f"cost unknown{part}{advice}"


def _metric_text(metric: Metric) -> str:
    labels = ", ".join(
        f"{shorten(label, 30)} {count:,}" for label, count in Counter(metric.labels).most_common(6)
    )
    apart = "".join(
        f", {count:,} {name}"
        for name, count in (("skipped", metric.skipped), ("errored", metric.errored))
        if count
    )
    return f"{f'mean {metric.mean:.4g}' if metric.is_score else labels} over {metric.scored:,} scored{apart}"


def _usage_text(usage: Usage) -> str:
    cost = "" if usage.cost is None else f", {dollars(usage.cost)}"
    return f"{usage.requests:,} requests, {usage.total_tokens:,} tokens{cost}"


def failed_cases(run: RunResults) -> list[PlannedCase]:
    return [case for case_id, case in run.planned.items() if run.case_outcomes[case_id] == "failed"]


def faults(run: RunResults, case: PlannedCase) -> list[Result]:
    """What went wrong in the first attempt in which anything did."""
    for grading in run.graded_attempts(case):
        if found := [r for r in run.results_of(case, grading) if r.verdict.outcome in ("failed", "error")]:
            return found
    return (
        [result for result in run.results([case]) if result.verdict.lacks_record][:1]
        if run.case_outcome(case) == "failed"
        else []
    )


def attempts_text(run: RunResults, case: PlannedCase) -> str:
    if case.repeat == 1:
        return ""
    counted = case.repeat - sum(not counts_as_attempt(verdicts) for verdicts in run.whole_attempts(case))
    return f"{run.attempts_passed(case)} of {counted} attempts passed, {case.threshold:.0%} needed"


def check_label(run: RunResults, result: Result) -> str:
    name = result.check.test_type + (f" / {result.verdict.name}" if result.verdict.name else "")
    if result.check.reads_gold_sources:
        name = result.metric  # such as Recall@5, which has the test_type in it
    return " ".join(filter(None, [run.place(result.check), name]))


def failure_text(run: RunResults, case: PlannedCase) -> str:
    """A failed case, as a test runner shows it."""
    found = faults(run, case)
    lines = [
        attempts_text(run, case),
        *(f"{check_label(run, r)} {r.verdict.outcome}: {r.verdict.reason}" for r in found),
        *dict.fromkeys(
            f"cause: {diagnosis.explained(r.verdict)}" for r in found if r.verdict.has_known_cause
        ),
    ]
    lines += [f"question: {case.label()}", f"answer: {found[0].answer[:10_000]}" if found else ""]
    return "\n".join(filter(None, lines))


def comparison_notices(comparison: Differences) -> list[str]:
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


def gate_line(objections: Sequence[str]) -> str:
    return f"The gate does not hold: {'; '.join(objections)}." if objections else "The gate holds."


def gate_text(run: RunResults) -> str | None:
    """What a gate that was asked for decided, for reports that do not have its baseline at hand."""
    if run.gating is None or run.gating.is_default:
        return None
    gating, on = run.gating, f" on baseline {run.start.baseline}" if run.start.baseline else ""
    parts = [f"does not hold{on}: {', and '.join(gating.objections)}" if gating.objections else f"holds{on}"]
    for title, ids in (("regressed", gating.regressed), ("unstable", gating.unstable)):
        names = ", ".join(repr(run.planned[case_id].label(50)) for case_id in ids[:3])
        parts += [f"{title}: {names}" + (f" and {len(ids) - 3:,} more" if ids[3:] else "")] if ids else []
    if replies := [each.reply for tries in run.tries.values() for each in tries]:
        cost = Spending.of(replies).usage.cost
        parts.append(f"{len(replies):,} further answers" + ("" if cost is None else f" for {dollars(cost)}"))
    return "; ".join(parts)


def _gated_verdict(comparison: Differences) -> str | None:
    """Where the statistics alone would say something else than the gate."""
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


def comparison_verdict(comparison: Differences) -> str:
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


def rates_text(shift: RateShift) -> str:
    return (
        f"{format_rate(shift.base_passed, shift.base_decided)} → "
        f"{format_rate(shift.new_passed, shift.new_decided)}"
    )


def difference_text(shift: RateShift) -> str:
    low, high = shift.interval
    p_value = "p < 0.001" if shift.adjusted_p_value < 0.001 else f"p = {shift.adjusted_p_value:.3f}"
    return (
        f"{100 * shift.difference:+.1f} points (95% interval {100 * low:+.1f} to {100 * high:+.1f}), "
        f"{p_value}"
    )


def overall_text(shift: RateShift) -> str:
    cases = f"{shift.cases_worse:,} worse and {shift.cases_better:,} better of {shift.cases:,} cases"
    return f"{rates_text(shift)}: {difference_text(shift)}; {cases}"


def measure_text(shift: MeasureShift) -> str:
    shown = {LATENCY: time_text, FIRST_TOKEN: time_text, COST: dollars}.get(shift.name, "{:.4g}".format)
    return f"{shown(shift.base)} → {shown(shift.new)}" + (f", {shift.direction}" if shift.direction else "")


def change_label(comparison: Differences, change: Change) -> str:
    return check_label(comparison.new if change.new else comparison.base, change.latest)


def cause_text(change: Change) -> str:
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
