"""A run as a table with a row for each answer, and a column for each evaluator or named result."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from ragpill.common.plain import shorten
from ragpill.results.kinds import all_passed, measurement
from ragpill.results.records import PlannedCase, Reply, Verdict
from ragpill.results.run_results import Result, RunResults

_OF_A_SHEET = {"output": "output", "reference": "reference", "passed": "passed"}


class _Column(NamedTuple):
    of: str  # the check's id in a scored table, and otherwise its `test_type`
    name: str  # the result's name, if the check gives several results


def wide_frame(run: RunResults) -> pd.DataFrame:
    """Builds the table.

    A scored table has the same few evaluators on every row, so each of them gets its own column.
    A sheet has different checks for each question, so checks of one kind share a column.
    """
    is_scored = bool(run.start.input_columns)
    inputs = {f"input.{name}": "" for case in run.planned.values() for name in case.keywords or ()}
    given = run.start.input_columns or {"input": "input"} | inputs | _OF_A_SHEET
    samples: dict[_Column, Result] = {}
    measuring: set[_Column] = set()
    answers: list[tuple[list[Any], dict[_Column, list[Verdict]]]] = []
    for case in run.planned.values():
        for grading in run.graded_attempts(case):
            found: defaultdict[_Column, list[Verdict]] = defaultdict(list)
            for result in run.results_of(case, grading):
                check, verdict = result.check, result.verdict
                column = _Column(check.check_id if is_scored else check.test_type, verdict.name)
                samples.setdefault(column, result)
                found[column].append(verdict)
                if verdict.outcome == "measured":
                    measuring.add(column)
            reply = run.replies[case.case_id, grading.attempt]
            answers.append(([*_given_cells(given, case, reply, grading.verdicts)], found))
    samples = _without_empty_columns(samples, [found for _, found in answers])
    frame = pd.DataFrame(
        [
            [*cells, *(_cell(column, found, column in measuring, is_scored) for column in samples)]
            for cells, found in answers
        ]
    )
    return frame.reindex(columns=range(len(given) + len(samples))).set_axis(
        _headers(list(given), list(samples.values()), is_scored), axis=1
    )


def _without_empty_columns(
    samples: dict[_Column, Result], answers: Sequence[dict[_Column, list[Verdict]]]
) -> dict[_Column, Result]:
    """Drops the nameless column of a check that has named results, if it holds only errors and skips.

    Such a column arises because an error or a skip of the whole check has no result name.
    """
    named = {column.of for column in samples if column.name}
    filled = {
        column
        for found in answers
        for column, verdicts in found.items()
        if any(verdict.outcome not in ("error", "skipped") for verdict in verdicts)
    }
    return {c: result for c, result in samples.items() if c.name or c in filled or c.of not in named}


def _cell(column: _Column, found: dict[_Column, list[Verdict]], is_measure: bool, is_scored: bool) -> Any:
    verdicts = found.get(column, [])
    if is_scored:
        return next((v.value for v in verdicts if v.outcome not in ("error", "skipped")), None)
    if is_measure and not any(verdict.outcome in ("passed", "failed") for verdict in verdicts):
        return measurement(verdicts)
    of_the_whole_check = [v for v in found.get(column._replace(name=""), ()) if v.outcome == "error"]
    return all_passed([*verdicts, *of_the_whole_check])


def _given_cells(
    given: dict[str, str], case: PlannedCase, reply: Reply, verdicts: Sequence[Verdict]
) -> Iterator[Any]:
    sources = reply.evidence.recorded_sources if reply.evidence else None
    by_role = {
        "input": case.input,
        "output": reply.output,
        "reference": case.reference,
        "context": None if sources is None else [source.text for source in sources],
        "tool_calls": reply.evidence and reply.evidence.recorded_tool_calls,
        "passed": all_passed(verdicts),
    }
    for header, role in given.items():
        yield by_role[role] if role in by_role else (case.attributes or {}).get(header)


def _headers(taken: list[str], results: list[Result], is_scored: bool) -> list[str]:
    counts = Counter([*taken, *(result.metric for result in results)])
    headers = dict.fromkeys(taken)
    for result in results:
        check, header = result.check, result.metric
        if counts[header] > 1 and is_scored:
            header = f"{'' if check.expected else 'not '}{header}: {shorten(check.check, 60) or 'check'}"
        elif counts[header] > 1:
            header = f"{check.test_type}: {result.verdict.name or 'check'}"
        headers[f"{header} ({check.check_id})" if header in headers else header] = None
    return list(headers)
