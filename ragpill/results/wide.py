"""A run as a table with a row per answer and a column per check."""

from collections import Counter
from typing import Any

import pandas as pd

from ragpill.common.plain import shorten
from ragpill.results.records import PlannedCase, Reply
from ragpill.results.run_results import Result, RunResults

_OF_A_SHEET = {"output": "output", "reference": "reference"}


def wide_frame(run: RunResults) -> pd.DataFrame:
    """A cell says whether the check passed, or what it measured. Errors and skips are empty."""
    inputs = {f"input.{name}": "" for case in run.planned.values() for name in case.keywords or ()}
    columns = run.start.input_columns or {"input": "input"} | inputs | _OF_A_SHEET
    rows: dict[tuple[str, int], dict[Any, Any]] = {}
    samples: dict[tuple[str, str], Result] = {}
    for result in run.results():
        case, reply, verdict = result.case, result.reply, result.verdict
        row = rows.get((case.case_id, reply.attempt))
        if row is None:
            row = rows[case.case_id, reply.attempt] = {
                h: _cell(h, role, case, reply) for h, role in columns.items()
            }
        key = result.check.check_id, verdict.name
        samples.setdefault(key, result)
        if verdict.outcome not in ("error", "skipped"):
            row[key] = verdict.value
    # A check with named results has no name for an error or a skip, and needs no column for those.
    named = {check_id for check_id, name in samples if name}
    samples = {key: result for key, result in samples.items() if key[1] or key[0] not in named}
    frame = pd.DataFrame([[row.get(key) for key in (*columns, *samples)] for row in rows.values()])
    return frame.reindex(columns=range(len(columns) + len(samples))).set_axis(
        _headers(list(columns), list(samples.values())), axis=1
    )


def _cell(header: str, role: str, case: PlannedCase, reply: Reply) -> Any:
    if role in ("context", "tool_calls"):
        sources = reply.evidence and reply.evidence.recorded_sources
        calls = reply.evidence and reply.evidence.recorded_tool_calls
        return calls if role == "tool_calls" else sources and [source.text for source in sources]
    given = {
        "input": case.input,
        "output": reply.output,
        "reference": case.reference,
    }
    return given[role] if role in given else (case.attributes or {}).get(header)


def _headers(taken: list[str], results: list[Result]) -> list[str]:
    counts = Counter([*taken, *(result.metric for result in results)])
    headers = dict.fromkeys(taken)
    for result in results:
        header = result.metric
        if counts[header] > 1:
            header = (
                f"{'' if result.check.expected else 'not '}{header}: "
                f"{shorten(result.check.check, 60) or 'check'}"
            )
        headers[f"{header} ({result.check.check_id})" if header in headers else header] = None
    return list(headers)
