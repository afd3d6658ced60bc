"""Runs a dataset's report evaluators, which look at the whole run."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from pydantic import TypeAdapter
from pydantic_evals.evaluators import ReportEvaluatorContext
from pydantic_evals.reporting.analyses import ReportAnalysis

from ragpill.common.plain import to_plain, to_text
from ragpill.errors import StopRun, describe_error
from ragpill.results.evaluation_report import evaluation_report
from ragpill.results.records import Analyses, RunRecord
from ragpill.results.run_results import AttemptKey, RunResults
from ragpill.running.executors import Executor
from ragpill.running.plan import Plan


async def analyse(
    plan: Plan,
    run: RunResults,
    returned: Mapping[AttemptKey, Any],
    executor: Executor,
    record: Callable[[list[RunRecord]], None],
) -> None:
    """Records what each report evaluator finds, or its error. As in pydantic-evals, no verdict changes."""
    report = evaluation_report(run, {item.record.case_id: item.case for item in plan.items}, returned)
    report.dataset_name = plan.name
    ctx = ReportEvaluatorContext(name=run.name, report=report, experiment_metadata=report.experiment_metadata)
    analyses = Analyses([])
    adapter: TypeAdapter[list[ReportAnalysis]] = TypeAdapter(list[ReportAnalysis])
    for evaluator in plan.report_evaluators:
        found = await executor.call(
            partial(evaluator.evaluate_async, ctx), timeouts=1 + len(report.cases) // 1000
        )
        if isinstance(found, StopRun):
            raise found
        try:
            if isinstance(found, Exception):
                raise found
            valid = adapter.validate_python(found if isinstance(found, list) else [found])
        except Exception as error:
            analyses.failures.append((evaluator.get_serialization_name(), to_text(describe_error(error))))
        else:
            report.analyses += valid
            analyses.found += to_plain(valid)
    record([analyses])
