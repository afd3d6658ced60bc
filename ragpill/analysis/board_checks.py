"""Matches the checks of many runs, so that a check is compared only with the very same check."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

import msgspec

from ragpill.analysis.pairing import means_otherwise
from ragpill.common.plain import digest
from ragpill.results.records import Check
from ragpill.results.run_results import Result, RunResults

_DECIDED = ("passed", "failed", "error")

# One check's results in each run that has the check, by the run's position.
_Sides = dict[int, list[Result]]


class Line(msgspec.Struct, gc=False):
    """One result of one check of one case, across all runs. Each dict is keyed by a run's position."""

    case_id: str
    check: Check
    name: str
    # Whether each decided attempt passed. It is empty if the run skipped the check.
    passes: dict[int, tuple[bool, ...]]
    scores: dict[int, float]
    higher_is_better: bool
    # True if some run passed or failed it. A measurement that had an error is not an assertion.
    is_assertion: bool
    has_other_columns: bool  # True if the row's extra columns differ between the runs.


def line_up(runs: dict[int, RunResults]) -> list[Line]:
    """Gives a line for each check.

    A check whose question, reference, gold sources or evaluator version differs between runs gets a separate
    line for each form.
    """
    usual_names: dict[str, list[str]] = {}
    for run in runs.values():
        usual_names |= run.result_names
    lines: list[Line] = []
    for case_id in dict.fromkeys(case_id for run in runs.values() for case_id in run.planned):
        by_meaning: defaultdict[object, _Sides] = defaultdict(dict)
        for at, run in runs.items():
            if not (case := run.planned.get(case_id)):
                continue
            asked = digest(case.asked)
            for result in run.results([case]):
                check = result.check
                reference = digest(case.reference) if check.reads_reference else ""
                gold = case.gold_sources if check.reads_gold_sources else ()
                sides = by_meaning[check.check_id, check.version, asked, reference, gold]
                sides.setdefault(at, []).append(result)
        for sides in by_meaning.values():
            for alike in _split_by_columns(sides):
                lines += _lines(alike, usual_names)
    return lines


def _has_other_columns(sides: _Sides) -> bool:
    first, *others = (results[0].check.attributes for results in sides.values())
    return any(attributes != first for attributes in others)


def _split_by_columns(sides: _Sides) -> list[_Sides]:
    """Splits a check by its extra columns, if those changed the verdict on the same answer.

    Most extra columns are only notes, so a difference in them is not enough by itself.
    """
    firsts = [results[0] for results in sides.values()]
    if not (_has_other_columns(sides) and any(means_otherwise(*pair) for pair in combinations(firsts, 2))):
        return [sides]
    by_columns: defaultdict[str, _Sides] = defaultdict(dict)
    for at, results in sides.items():
        by_columns[digest(results[0].check.attributes)][at] = results
    return list(by_columns.values())


def _lines(sides: _Sides, usual_names: dict[str, list[str]]) -> Iterator[Line]:
    latest = sides[max(sides)][0]
    names = dict.fromkeys(r.verdict.name for results in sides.values() for r in results if r.verdict.name)
    has_other_columns = _has_other_columns(sides)
    for name in names or usual_names.get(latest.check.check_id) or [""]:
        line = Line(latest.case.case_id, latest.check, name, {}, {}, True, False, has_other_columns)
        for at, results in sides.items():
            # An error or a skip of the whole check has no name, and stands for each of its results.
            verdicts = [result.verdict for result in results if result.verdict.name in (name, "")]
            line.passes[at] = tuple([v.outcome == "passed" for v in verdicts if v.outcome in _DECIDED])
            line.is_assertion = line.is_assertion or any(v.outcome in ("passed", "failed") for v in verdicts)
            if scored := [v for v in verdicts if v.score is not None]:
                line.scores[at] = sum(v.score or 0 for v in scored) / len(scored)
                line.higher_is_better = scored[0].higher_is_better
        yield line


class SharedCheck(msgspec.Struct, gc=False):
    """A check that every ranked run decided. `attempts` is the fewest that any of those runs has."""

    line: Line
    attempts: int
    passed: list[int]  # How many of those attempts each ranked run passed.
    has_spare_attempts: bool


def shared_checks(lines: Sequence[Line], positions: Sequence[int]) -> list[SharedCheck]:
    """The lines that all the runs at these positions decided.

    Each run counts with the same number of attempts, because a sign test of one attempt against the mean of
    five would be biased.
    """
    shared = []
    for line in lines if positions else ():
        passes = [line.passes.get(at, ()) for at in positions]
        if attempts := min(map(len, passes)):
            passed = [sum(each[:attempts]) for each in passes]
            shared.append(SharedCheck(line, attempts, passed, max(map(len, passes)) > attempts))
    return shared
