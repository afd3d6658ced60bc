"""Says how a run did, and what a reader must know before trusting its figures."""

from collections.abc import Mapping
from typing import Any

from ragpill.analysis.recall import names_that_never_meet
from ragpill.analysis.statistics import by_unit, rate_interval
from ragpill.common.plain import shorten, to_text
from ragpill.results.reviews import reviewed_tally
from ragpill.results.run_results import RunResults
from ragpill.results.summary import format_rate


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
        versions = ", then ".join([*run.start.earlier_code, run.start.code or "the present one"])
        found.append(f"The answers come from several versions of the code: {versions}.")
    return [notice for notice in found if notice]


def interval_text(run: RunResults) -> str | None:
    units = by_unit((case, run.tally(run.verdicts_of(case))) for case in run.planned.values())
    interval = rate_interval([(sum(t.passed for t in unit), sum(t.decided for t in unit)) for unit in units])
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


def params_text(params: Mapping[str, Any], width: int = 200) -> str:
    return shorten(", ".join(f"{name}={to_text(value)}" for name, value in params.items()), width)


def reviewed_line(run: RunResults) -> str | None:
    tally, verdicts = reviewed_tally(run)
    which = "verdict" if verdicts == 1 else f"{verdicts:,} verdicts"
    return f"{tally.rate_text} passed with the expert's {which} applied" if verdicts else None
