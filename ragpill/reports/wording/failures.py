"""Says what went wrong in a case."""

from collections.abc import Sequence
from itertools import groupby

from ragpill.common.plain import counted
from ragpill.reports import diagnosis
from ragpill.results.records import PlannedCase
from ragpill.results.run_results import Result, RunResults
from ragpill.results.summary import counts_as_attempt


def failed_cases(run: RunResults) -> list[PlannedCase]:
    return [case for case_id, case in run.planned.items() if run.case_outcomes[case_id] == "failed"]


def failed_on_some_attempts(run: RunResults) -> list[PlannedCase]:
    """The repeated cases that did not fail as a whole, although one of their attempts did."""
    return [
        case
        for case_id, case in run.planned.items()
        if case.repeat > 1 and run.case_outcomes[case_id] != "failed" and faults(run, case)
    ]


def faults(run: RunResults, case: PlannedCase) -> list[Result]:
    """Each check of a case that failed or ended in an error, from the first attempt on which it did so."""
    first: dict[tuple[str, str, str], Result] = {}
    for result in run.results([case]):
        verdict = result.verdict
        if verdict.outcome in ("failed", "error"):
            first.setdefault((verdict.check_id, verdict.name, verdict.outcome), result)
    if first or run.case_outcome(case) != "failed":
        return list(first.values())
    # A case can also fail because its checks had no record to look at.
    return [result for result in run.results([case]) if result.verdict.lacks_record][:1]


def by_answer(results: Sequence[Result]) -> list[tuple[str, list[Result]]]:
    """Groups a case's faults by the answer that they were found on, under titles such as `answer 2`."""
    return [
        (f"answer {attempt + 1}" if results[0].case.repeat > 1 else "answer", list(group))
        for attempt, group in groupby(results, key=lambda result: result.reply.attempt)
    ]


def attempts_text(run: RunResults, case: PlannedCase) -> str:
    if case.repeat == 1:
        return ""
    attempts = case.repeat - sum(not counts_as_attempt(verdicts) for verdicts in run.whole_attempts(case))
    return f"{run.attempts_passed(case)} of {attempts} attempts passed, {case.threshold:.0%} needed"


def check_label(run: RunResults, result: Result) -> str:
    name = result.check.test_type + (f" / {result.verdict.name}" if result.verdict.name else "")
    if result.check.reads_gold_sources:
        name = result.metric  # A name such as Recall@5 already includes the test_type.
    return " ".join(filter(None, [run.place(result.check), name]))


def left_out_text(count: int, noun: str, errors: int) -> str:
    """Ends a list that was cut short. It counts the errors, so that the cut never hides one."""
    return f"… and {counted(count, f'more {noun}')}" + (f", {errors:,} with an error" if errors else "")


def failure_text(run: RunResults, case: PlannedCase) -> str:
    """A failed case, as a test runner shows it."""
    found = faults(run, case)
    lines = [
        attempts_text(run, case),
        *(f"{check_label(run, r)} {r.verdict.outcome}: {r.verdict.reason}" for r in found),
        *dict.fromkeys(
            f"cause: {diagnosis.explained(r.verdict)}" for r in found if r.verdict.has_known_cause
        ),
        f"question: {case.label()}",
        *(f"{title}: {results[0].answer[:10_000]}" for title, results in by_answer(found)),
    ]
    return "\n".join(filter(None, lines))
