"""A run as pydantic-evals' own `EvaluationReport`."""

from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter
from pydantic_evals import Case
from pydantic_evals.evaluators import EvaluationResult, EvaluatorFailure, EvaluatorSpec
from pydantic_evals.reporting import EvaluationReport, ReportCase, ReportCaseFailure
from pydantic_evals.reporting.analyses import ReportAnalysis

from ragpill.results.records import PlannedCase
from ragpill.results.replies import metrics_of
from ragpill.results.run_results import AttemptKey, Result, RunResults

AnyCase = Case[Any, Any, Any]


def evaluation_report(
    run: RunResults,
    cases: Mapping[str, AnyCase] | None = None,
    returned: Mapping[AttemptKey, Any] | None = None,
) -> EvaluationReport[Any, Any, Any]:
    """Builds the report. The run holds only plain data, so pass the original objects if they are at hand.

    `cases` has the dataset's cases by id, and `returned` has what the task returned for each attempt.
    """
    report: EvaluationReport[Any, Any, Any] = EvaluationReport(
        name=run.name, cases=[], experiment_metadata=dict(run.params) or None
    )
    for number, planned in enumerate(run.planned.values(), 1):
        case = cases[planned.case_id] if cases else _stored_case(planned)
        name = case.name or f"Case {number}"
        for grading in run.graded_attempts(planned):
            key = planned.case_id, grading.attempt
            reply, is_repeated = run.replies[key], planned.repeat > 1
            about: dict[str, Any] = {
                "name": f"{name} [{grading.attempt + 1}/{planned.repeat}]" if is_repeated else name,
                "source_case_name": name if is_repeated else None,
                "inputs": case.inputs,
                "metadata": case.metadata,
                "expected_output": case.expected_output,
            }
            if reply.error:
                report.failures.append(
                    ReportCaseFailure(**about, error_message=reply.error, error_stacktrace="")
                )
                continue
            answered: ReportCase[Any, Any, Any] = ReportCase(
                **about,
                output=returned[key] if returned else reply.output,
                metrics=metrics_of(reply),
                attributes=dict(reply.attributes or {}),
                scores={},
                labels={},
                assertions={},
                task_duration=reply.duration or 0,
                total_duration=reply.duration or 0,
            )
            _add_results(answered, run.results_of(planned, grading))
            report.cases.append(answered)
    if run.analyses:
        report.analyses = TypeAdapter(list[ReportAnalysis]).validate_python(run.analyses.found)
        report.report_evaluator_failures = [_failure(*failure) for failure in run.analyses.failures]
    return report


def _stored_case(planned: PlannedCase) -> AnyCase:
    ours = {**(planned.attributes or {}), **({"tags": list(planned.tags)} if planned.tags else {})}
    return Case(
        name=planned.question if planned.name is None else planned.name,
        inputs=planned.question if planned.inputs is None else planned.inputs,
        expected_output=planned.reference,
        metadata=ours or planned.metadata,
    )


def _add_results(case: ReportCase[Any, Any, Any], results: list[Result]) -> None:
    taken: set[str] = set()
    for result in results:
        verdict, check = result.verdict, result.check
        name, suffix = result.metric, 1
        while name in taken:  # a repeated name gets a number, as it does in pydantic-evals
            name = f"{result.metric}_{(suffix := suffix + 1)}"
        taken.add(name)
        source = EvaluatorSpec(name=check.test_type, arguments=(check.check,) if check.check else None)
        about: dict[str, Any] = {
            "name": name,
            "reason": verdict.reason,
            "source": source,
            "evaluator_version": check.version,
        }
        # An error is also reported as a false assertion, because pydantic-evals leaves evaluator failures out
        # of its pass rate.
        if isinstance(verdict.value, bool):
            case.assertions[name] = EvaluationResult(value=verdict.value, **about)
        elif isinstance(verdict.value, str):
            case.labels[name] = EvaluationResult(value=verdict.value, **about)
        if verdict.score is not None:
            value = verdict.value if type(verdict.value) is int else verdict.score
            case.scores[name] = EvaluationResult(value=value, **about)
        if verdict.outcome == "error":
            case.evaluator_failures.append(_failure(name, verdict.reason))


def _failure(name: str, message: str) -> EvaluatorFailure:
    source = EvaluatorSpec(name=name, arguments=None)
    return EvaluatorFailure(name=name, error_message=message, error_stacktrace="", source=source)
