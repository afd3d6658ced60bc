"""Says what went wrong in a case."""

from ragpill.reports import diagnosis
from ragpill.results.records import PlannedCase
from ragpill.results.run_results import Result, RunResults
from ragpill.results.summary import counts_as_attempt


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
