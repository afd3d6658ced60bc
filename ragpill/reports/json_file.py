"""Writes all of a run or a comparison as `.json`, for other programs."""

from pathlib import Path
from typing import Any

import msgspec

from ragpill.analysis.differences import Differences
from ragpill.analysis.recall import recall_curve
from ragpill.analysis.shifts import RateShift
from ragpill.reports import wording
from ragpill.results.causes import failure_causes
from ragpill.results.frames import CASE_COLUMNS, CHECK_COLUMNS, case_rows, check_rows
from ragpill.results.reviews import reviewed_tally
from ragpill.results.run_results import RunResults


def _about(run: RunResults) -> dict[str, Any]:
    curve = recall_curve(run)
    reviewed, verdicts = reviewed_tally(run)
    return {
        "run_id": run.run_id,
        "name": run.name,
        "status": run.status,
        "filtered": run.start.only_some_cases,
        "params": run.params,
        "summary": dict(run.summary),
        "reviewed": dict(reviewed) | {"verdicts": verdicts} if verdicts else None,
        "failure_causes": failure_causes(run),
        "recall_at_k": curve and curve._asdict(),
        "gate": run.gating and {"holds": not run.gating.objections, "objections": run.gating.objections},
        "notices": wording.notices(run),
        "code": [version for version in (*run.start.earlier_code, run.start.code) if version],
    }


def write_run(run: RunResults, comparison: Differences | None, path: Path) -> None:
    head = _about(run) | {"usage": run.usage, "judge_usage": run.judge_usage}
    head["metrics"] = {name: dict(metric) for name, metric in run.metrics.items()}
    if run.analyses:
        head |= {"analyses": run.analyses.found, "report_evaluator_failures": run.analyses.failures}
    if comparison:
        head["comparison"] = _comparison(comparison)
    encode = msgspec.json.encode
    # Rows are written one at a time to save memory, since each repeats its answer.
    with path.open("wb") as file:
        file.write(encode(head)[:-1])
        for name, columns, rows in (
            ("cases", CASE_COLUMNS, case_rows(run)),
            ("results", CHECK_COLUMNS, check_rows(run)),
        ):
            file.write(b',\n"%s":[' % name.encode())
            file.writelines(
                (b",\n" if n else b"\n") + encode(dict(zip(columns, row, strict=True)))
                for n, row in enumerate(rows)
            )
            file.write(b"]")
        file.write(b"}\n")


def write_comparison(comparison: Differences, path: Path) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(_comparison(comparison))))


def _shift(shift: RateShift) -> dict[str, Any]:
    return vars(shift) | {"direction": shift.direction}


def _comparison(comparison: Differences) -> dict[str, Any]:
    cases = {
        "cases_regressed": comparison.cases_regressed,
        "confirmed": comparison.confirmed,
        "unstable": comparison.unstable,
        "flaky": comparison.flaky,
        "not_compared": comparison.not_compared,
    }
    return {
        "base": _about(comparison.base),
        "new": _about(comparison.new),
        "complete": comparison.complete,
        "p_value": comparison.p_value,
        "overall": comparison.overall and _shift(comparison.overall),
        "groups": [_shift(shift) for shift in comparison.groups],
        "measures": comparison.measures,
        "failure_causes": {
            cause: {"base": before, "new": now} for cause, (before, now) in comparison.failure_causes.items()
        },
        **{
            name: [{"case_id": c.case_id, "question": c.question, "inputs": c.keywords or {}} for c in found]
            for name, found in cases.items()
        },
        **{kind: [change.as_dict() for change in changes] for kind, changes in comparison.changes.items()},
    }
