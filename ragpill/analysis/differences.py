"""Finds what changed between two runs, check by check and case by case."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ragpill.analysis.pairing import Pair, Standing, pair_case
from ragpill.analysis.scattered import scattered_changes
from ragpill.analysis.shifts import (
    MeasureShift,
    RateShift,
    Shared,
    cost_shifts,
    group_shifts,
    rate_shift,
    score_shifts,
)
from ragpill.results.causes import count_causes
from ragpill.results.records import Cause, PlannedCase, Try, Verdict
from ragpill.results.run_results import Result, RunResults
from ragpill.results.summary import CaseOutcome, case_outcome, saw_nothing
from ragpill.results.tries import passing_try

# The name under which `Change.causes` lists a change of the evaluator itself.
VERSION = "judge or evaluator version"
_FEW_TRIES = 3  # A case that needed at most this many further tries to pass is taken to have been unlucky.
# The lists of a comparison, in the order in which reports show them.
KINDS = {
    "regressed": "Regressed",
    "no_longer_checked": "No longer checked",
    "fixed": "Fixed",
    "still_failing": "Still failing",
    "newly_checked": "Newly checked",
    "edited": "Edited rows",
    "added": "Added rows",
    "removed": "Removed rows",
}


@dataclass(slots=True)
class Change:
    """One check, before and after. `base` or `new` is `None` for an added or removed row."""

    kind: str
    base: Standing | None
    new: Standing | None
    name: str
    flaky: bool
    unstable: bool = False  # True if its case passed when a gate asked it again.

    @property
    def latest(self) -> Result:
        """The result in the new run, or in the base if the row was removed."""
        side = self.new or self.base
        assert side
        return side.shown

    @property
    def question(self) -> str:
        return self.latest.case.question

    def label(self, width: int | None = None) -> str:
        """The question with its inputs, cut to `width` characters if that is given."""
        return self.latest.case.label(width)

    @property
    def case_id(self) -> str:
        return self.latest.case.case_id

    @property
    def check_id(self) -> str:
        return self.latest.check.check_id

    @property
    def causes(self) -> list[str]:
        """What differs between the two sides, such as `answer` or `sources`."""
        if not (self.base and self.new):
            return []
        before, now = _facets(self.base.shown), _facets(self.new.shown)
        return [name for name in now if before[name] != now[name]]

    def as_dict(self) -> dict[str, Any]:
        """The change as plain data, as a JSON report has it."""
        check = self.latest.check
        fields = {
            "question": self.question,
            "inputs": dict(self.latest.case.keywords or {}),
            "case_id": self.case_id,
            "check_id": self.check_id,
            "row": check.row,
        }
        fields |= {"test_type": check.test_type, "check": check.check, "metric": self.name or check.test_type}
        return fields | {
            "causes": self.causes,
            "flaky": self.flaky,
            "unstable": self.unstable,
            "base": _side_as_dict(self.base),
            "new": _side_as_dict(self.new),
        }

    def __getitem__(self, name: str) -> Any:
        return self.as_dict()[name]


def _facets(result: Result) -> dict[str, object]:
    """The things that a verdict depends on, under the names that `Change.causes` uses."""
    evidence = result.reply.evidence
    return {
        "question": result.case.asked,
        "answer": (result.reply.output, result.reply.error, result.reply.cut_off),
        # Floats in the metadata are ignored, because a retriever's scores differ from run to run.
        "sources": [
            (
                source.text,
                {key: value for key, value in source.metadata.items() if not isinstance(value, float)},
            )
            for source in (evidence and evidence.recorded_sources) or ()
        ],
        "tool calls": [
            (call.name, call.arguments) for call in (evidence and evidence.recorded_tool_calls) or ()
        ],
        VERSION: result.check.version,
    }


def _side_as_dict(standing: Standing | None) -> dict[str, Any] | None:
    if standing is None:
        return None
    shown = standing.shown
    counts = {"passed": standing.passed, "decided": standing.decided}
    return {
        "outcome": standing.outcome,
        "output": shown.reply.output,
        "reason": shown.verdict.reason,
        "cause": shown.verdict.cause,
        "check": shown.check.check,
    } | counts


def _kind(pair: Pair) -> str | None:
    """Names the list in `KINDS` that a pair belongs in, or gives `None` if it needs no listing."""
    before, now = pair.base, pair.new
    if before is None or now is None:
        return "added" if now else "removed"
    if pair.is_edited:
        return "edited"
    if before.decided and now.decided:
        if now.outcome == "passed":
            return None if before.outcome == "passed" else "fixed"
        return "regressed" if before.outcome == "passed" else "still_failing"
    return "no_longer_checked" if before.decided else "newly_checked" if now.decided else None


class Differences:
    """Compares two runs.

    For each name in `KINDS` there is an attribute with a list of `Change`s. The statistics cover only the
    checks that both runs decided.
    """

    regressed: list[Change]
    no_longer_checked: list[Change]
    fixed: list[Change]
    still_failing: list[Change]
    newly_checked: list[Change]
    edited: list[Change]
    added: list[Change]
    removed: list[Change]

    def __init__(self, base: RunResults, new: RunResults, *, is_gated: bool = False) -> None:
        self.base, self.new = base, new
        self.changes: dict[str, list[Change]] = {kind: [] for kind in KINDS}
        vars(self).update(self.changes)
        self.flaky: list[PlannedCase] = []
        self.not_compared: list[PlannedCase] = []  # These are unfinished in one of the runs.
        self.cases_regressed: list[PlannedCase] = []
        self.unstable: list[PlannedCase] = []  # These regressed, but passed when they were asked again.
        # For each regressed case, the checks that it passed in the base.
        self.checks_to_pass: dict[str, set[str]] = {}
        self.is_gated = is_gated or new.start.baseline == base.run_id
        self.cases_passed_before = 0
        self._shared: list[Shared] = []
        only_before = {case_id: case for case_id, case in base.planned.items() if case_id not in new.planned}
        for case_id, case in (new.planned | only_before).items():
            if any(run.start.only_some_cases and case_id not in run.planned for run in (base, new)):
                continue  # A filter left the case out. It was not added or removed.
            if "unfinished" in (base.case_outcomes.get(case_id), new.case_outcomes.get(case_id)):
                self.not_compared.append(case)
            else:
                self._compare_case(case)
        unstable = {case.case_id for case in self.unstable}
        for change in self.regressed if unstable else ():
            change.unstable = change.case_id in unstable
        self._decided = [(before, now) for before, now in self._shared if before.decided and now.decided]
        self.overall = rate_shift("all", self._decided)

    def _compare_case(self, case: PlannedCase) -> None:
        sides = [
            (run, run.planned[case.case_id]) for run in (self.base, self.new) if case.case_id in run.planned
        ]
        is_flaky = any(known.repeat > 1 and run.is_flaky(known) for run, known in sides)
        if is_flaky:
            self.flaky.append(case)
        shared = []
        pairs = list(pair_case(self.base, self.new, case.case_id))
        for pair in pairs:
            if kind := _kind(pair):
                self.changes[kind].append(Change(kind, pair.base, pair.new, pair.name, is_flaky))
            if pair.base and pair.new and not pair.is_edited:
                shared.append((pair.base, pair.new))
        self._shared += shared
        if len(sides) < 2:
            return
        if shared:
            before, now = (_outcome_on([pair[side] for pair in shared], sides[side][1]) for side in (0, 1))
        else:  # Every row was edited, so no check can be compared. A failure of the app still counts.
            has_failed = any(self.new.replies[case.case_id, attempt].error for attempt in range(case.repeat))
            before, now = (self.base.case_outcomes[case.case_id] if has_failed else "skipped"), "failed"
        lost_its_record = any(_lost_its_record(*pair) for pair in shared)
        is_guarded = before == "failed" and self._was_only_unstable(case)
        if shared and any(known.repeat > 1 for _, known in sides):
            for kind, pair in scattered_changes(pairs, before, now, is_guarded=is_guarded):
                self.changes[kind].append(Change(kind, pair.base, pair.new, pair.name, is_flaky))
        if is_guarded:
            before = "passed"
        self.cases_passed_before += before == "passed"
        if before == "passed" and (now == "failed" or lost_its_record):
            self.cases_regressed.append(case)
            self.checks_to_pass[case.case_id] = {
                now.results[0].check.check_id for before, now in shared if before.decided
            }
            if self.passing_try(case) is not None:
                self.unstable.append(case)

    def _was_only_unstable(self, case: PlannedCase) -> bool:
        """Whether the case failed in the base run, but soon passed when that run's gate asked it again.

        The gate treats such a case as passed. Otherwise one unlucky answer in the baseline would leave the
        case unprotected from then on.
        """
        gating, tries = self.base.gating, self.base.tries.get(case.case_id)
        if not (self.is_gated and gating and tries and case.case_id in gating.unstable):
            return False
        return max(each.number for each in tries) < _FEW_TRIES

    def tries_of(self, case: PlannedCase) -> list[Try]:
        """The further tries that the gate gave a case and that were graded."""
        tries = self.new.tries.get(case.case_id, ())
        return [each for each in tries if each.number < self.new.start.confirm and each.verdicts]

    def passing_try(self, case: PlannedCase) -> int | None:
        """The number of the first further try on which a regressed case passed, counted from 0."""
        return passing_try(case, self.tries_of(case), self.checks_to_pass[case.case_id])

    @property
    def standing_regressions(self) -> list[PlannedCase]:
        """The regressed cases that did not pass on any further try."""
        unstable = {case.case_id for case in self.unstable}
        return [case for case in self.cases_regressed if case.case_id not in unstable]

    @property
    def confirmed(self) -> list[PlannedCase]:
        """The regressed cases that were asked again as often as allowed, and kept failing."""
        last = self.new.start.confirm - 1
        return [c for c in self.standing_regressions if any(each.number == last for each in self.tries_of(c))]

    @property
    def got_worse(self) -> bool:
        """Whether the pass rate dropped by more than chance would give."""
        return self.overall is not None and self.overall.direction == "worse"

    @property
    def lost_their_record(self) -> list[Result]:
        """The checks that passed in the base, but now lack the sources or other record that they need."""
        return [now.shown for before, now in self._shared if _lost_its_record(before, now)]

    @property
    def moved_with_the_evaluator(self) -> list[Change]:
        """The checks that regressed or were fixed, and whose judge or evaluator has another version."""
        return [change for change in (*self.regressed, *self.fixed) if VERSION in change.causes]

    @property
    def only_the_evaluator_changed(self) -> bool:
        """Whether every check that moved did so on the same answer and sources."""
        moved = (*self.regressed, *self.fixed)
        return bool(moved) and all(change.causes == [VERSION] for change in moved)

    @property
    def p_value(self) -> float:
        return self.overall.p_value if self.overall else 1.0

    @property
    def complete(self) -> bool:
        return self.base.summary.complete and self.new.summary.complete

    @cached_property
    def failure_causes(self) -> dict[Cause, tuple[int, int]]:
        """How many of the shared checks failed for each cause, before and now. A repeated one counts once."""
        if not (self.base.start.finds_causes and self.new.start.finds_causes):
            return {}
        before, now = (count_causes(pair[side].shown.verdict for pair in self._decided) for side in (0, 1))
        return {cause: (before[cause], now[cause]) for cause in now}

    @cached_property
    def groups(self) -> list[RateShift]:
        return group_shifts(self._decided)

    @cached_property
    def measures(self) -> list[MeasureShift]:
        return score_shifts(self._shared) + cost_shifts(self.base, self.new)

    def __repr__(self) -> str:
        counts = ", ".join(
            f"{len(found)} {kind.replace('_', ' ')}" for kind, found in self.changes.items() if found
        )
        return (
            f"<{'' if self.complete else 'Partial '}Comparison of {self.base.name!r} "
            f"and {self.new.name!r}: {counts or 'no change'}>"
        )


def _lost_its_record(before: Standing, now: Standing) -> bool:
    return before.outcome == "passed" and saw_nothing([result.verdict for result in now.results])


def _outcome_on(standings: list[Standing], case: PlannedCase) -> CaseOutcome:
    """The outcome that a case would have if these were its only checks."""
    verdicts: defaultdict[int, list[Verdict]] = defaultdict(list)
    for standing in standings:
        for result in standing.results:
            verdicts[result.reply.attempt].append(result.verdict)
    return case_outcome([verdicts[n] for n in range(case.repeat)], case.repeat, case.threshold)
