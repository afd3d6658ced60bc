"""Pairs the checks of one case across two runs, by id and never by position."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import msgspec

from ragpill.results.records import Outcome, PlannedCase
from ragpill.results.result import edited_from
from ragpill.results.run_results import Result, RunResults
from ragpill.results.summary import Tally, worst_outcome


class Standing(msgspec.Struct, gc=False):
    """How one result of one check did over all the attempts of its case."""

    results: list[Result]
    passed: int
    decided: int
    outcome: Outcome

    @classmethod
    def of(cls, results: list[Result]) -> "Standing":
        verdicts = [result.verdict for result in results]
        tally = Tally(**Counter[str](verdict.outcome for verdict in verdicts))
        outcome = "passed" if tally.reaches(results[0].case.threshold) else worst_outcome(verdicts)
        return cls(results, tally.passed, tally.decided, outcome)

    @property
    def shown(self) -> Result:
        """The first attempt that has the overall outcome, which reports show as the example."""
        return next(result for result in self.results if result.verdict.outcome == self.outcome)


class Pair(msgspec.Struct, gc=False):
    """A check in the base run and in the new one. A side is `None` if that run lacks the check.

    `is_edited` means that the two sides are different versions of one row.
    """

    base: Standing | None
    new: Standing | None
    name: str = ""
    is_edited: bool = False


def _by_check(run: RunResults, case: PlannedCase | None) -> dict[str, list[Result]]:
    results: defaultdict[str, list[Result]] = defaultdict(list)
    for result in run.results([case] if case else []):
        results[result.check.check_id].append(result)
    return results


def pair_case(base: RunResults, new: RunResults, case_id: str) -> Iterator[Pair]:
    """Yields a pair for each result of each check that the case has in either run."""
    before, now = base.planned.get(case_id), new.planned.get(case_id)
    old, fresh = _by_check(base, before), _by_check(new, now)
    gone = [results[0].check for check_id, results in old.items() if check_id not in fresh]
    come = [results[0].check for check_id, results in fresh.items() if check_id not in old]
    earlier = edited_from(gone, come) if gone and come else {}
    for check_id, results in fresh.items():
        previous = old.pop(earlier.get(check_id, check_id), [])
        is_edited = check_id in earlier or bool(previous and means_otherwise(previous[0], results[0]))
        yield from _pairs(previous, results, is_edited, new.result_names.get(check_id, []))
    for results in old.values():
        yield from _pairs(results, [], False, [])


def means_otherwise(before: Result, now: Result) -> bool:
    """Whether two checks with the same id nevertheless test different things.

    The id covers only test_type, check and expected. A check can also depend on the reference, on the gold
    sources, or on an extra column. An extra column counts only if the same answer got another verdict.
    """
    reads_reference = before.check.reads_reference or now.check.reads_reference
    if reads_reference and before.case.reference != now.case.reference:
        return True
    if now.check.reads_gold_sources and before.case.gold_sources != now.case.gold_sources:
        return True
    return (
        before.check.attributes != now.check.attributes
        and before.verdict.outcome != now.verdict.outcome
        and (before.reply.output, before.reply.evidence, before.reply.error, before.check.version)
        == (now.reply.output, now.reply.evidence, now.reply.error, now.check.version)
    )


def _pairs(before: list[Result], now: list[Result], is_edited: bool, usual: list[str]) -> Iterator[Pair]:
    """Pairs one check's results by their names.

    `usual` has the names that the check gives on other answers. They are used if it gave no named result
    here, as after an error.
    """
    names = dict.fromkeys(r.verdict.name for r in (*now, *before) if r.verdict.name)
    for name in names or usual or [""]:
        # An error or a skip of the whole check has no name, and stands for each of its results.
        old, fresh = ([r for r in side if r.verdict.name in (name, "")] for side in (before, now))
        yield Pair(Standing.of(old) if old else None, Standing.of(fresh) if fresh else None, name, is_edited)
