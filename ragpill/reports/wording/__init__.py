"""The sentences that all reports share, so that no two formats can word a result differently."""

from ragpill.reports.wording.amounts import dollars, time_text
from ragpill.reports.wording.comparisons import (
    asked_again,
    cause_text,
    change_label,
    comparison_notices,
    comparison_verdict,
    difference_text,
    measure_text,
    overall_text,
    rates_text,
    verdict_tone,
)
from ragpill.reports.wording.failures import attempts_text, check_label, failed_cases, failure_text, faults
from ragpill.reports.wording.figures import measurements
from ragpill.reports.wording.gates import gate_line, gate_text
from ragpill.reports.wording.runs import (
    cases_line,
    checks_line,
    interval_text,
    notices,
    partial_notice,
    reviewed_line,
)

__all__ = [
    "asked_again",
    "attempts_text",
    "cases_line",
    "cause_text",
    "change_label",
    "check_label",
    "checks_line",
    "comparison_notices",
    "comparison_verdict",
    "difference_text",
    "dollars",
    "failed_cases",
    "failure_text",
    "faults",
    "gate_line",
    "gate_text",
    "interval_text",
    "measure_text",
    "measurements",
    "notices",
    "overall_text",
    "partial_notice",
    "rates_text",
    "reviewed_line",
    "time_text",
    "verdict_tone",
]
