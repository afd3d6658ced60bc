"""Decides whether a run is good enough."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from ragpill.analysis.differences import VERSION, Differences
from ragpill.errors import UsageError, did_you_mean
from ragpill.results.records import Gating, Start
from ragpill.results.run_results import RunResults


@dataclass
class Gate:
    """The conditions that a run must meet. Without minimum pass rates or a baseline, no case may fail."""

    # The keys are tags. The key `None` stands for the whole run.
    min_pass_rates: dict[str | None, float] = field(default_factory=dict)
    baseline: RunResults | None = None

    def __post_init__(self) -> None:
        if self.baseline and not self.baseline.summary.complete:
            raise UsageError(
                f"the baseline {self.baseline.run_id} is a partial run. Resume it, or choose another."
            )

    def require_tags(self, known: Collection[str]) -> None:
        """Raises `UsageError` if a minimum pass rate names a tag that is not among the `known` ones."""
        for tag in self.min_pass_rates:
            if tag is not None and tag not in known:
                raise UsageError(
                    f"--min-pass-rate names the tag {tag!r}, which no check has.{did_you_mean(tag, known)}"
                )

    def require_a_fitting_baseline(self, start: Start) -> None:
        """Raises `UsageError` if the baseline covers less than the run that begins with `start`."""
        if self.baseline is None:
            return
        base = self.baseline.start
        if base.run_id == start.run_id:
            raise UsageError(f"run {base.run_id} cannot be its own baseline. Name an earlier run.")
        if base.only_tags and not (start.only_tags and set(start.only_tags) <= set(base.only_tags)):
            raise UsageError(
                f"the baseline {base.run_id} ran only the checks tagged {', '.join(base.only_tags)}, "
                "so it cannot show a regression in the others. Give the same --tag, or choose another."
            )
        if base.only_some_cases and not start.only_some_cases:
            raise UsageError(
                f"the baseline {base.run_id} ran only some of its sheet's cases. Choose a whole run."
            )

    def objections(self, run: RunResults, comparison: Differences | None = None) -> list[str]:
        """The reasons why the gate does not hold, or an empty list if it does."""
        summary = run.summary
        if not summary.complete:
            return ["the run is partial"]
        if not summary.decided and not summary.measured:
            return ["nothing was checked", *self._rows_that_saw_nothing(run)]
        found = list(self._low_rates(run))
        if not self.min_pass_rates and not self.baseline and summary.cases_failed:
            found.append(f"{summary.cases_failed:,} of {summary.cases:,} cases failed")
        if self.baseline:
            found += self._regressions(comparison or Differences(self.baseline, run, is_gated=True))
        return [*found, *self._rows_that_saw_nothing(run)]

    def doubts(self, run: RunResults) -> dict[str, set[str]]:
        """The cases that are worth asking again, each with the ids of the checks that it must pass."""
        if self.baseline is None:
            return {}
        comparison = Differences(self.baseline, run, is_gated=True)
        if comparison.got_worse:
            return {}
        # Asking again cannot tell whether another judge or evaluator is right about the same answer.
        app_changed = {c.case_id for c in comparison.regressed if c.causes != [VERSION]}
        evaluator_only = {c.case_id for c in comparison.regressed} - app_changed
        return {key: checks for key, checks in comparison.checks_to_pass.items() if key not in evaluator_only}

    def decide(self, run: RunResults) -> tuple[Gating, bool]:
        """Gives the gate's decision on a finished run, and whether the baseline's condition alone holds."""
        if self.baseline is None:
            return Gating(self.objections(run), is_default=not self.min_pass_rates), False
        comparison = Differences(self.baseline, run, is_gated=True)
        gating = Gating(
            self.objections(run, comparison),
            [case.case_id for case in comparison.standing_regressions],
            [case.case_id for case in comparison.unstable],
        )
        return gating, not Gate(baseline=self.baseline).objections(run, comparison)

    def _low_rates(self, run: RunResults) -> Iterator[str]:
        for tag, minimum in self.min_pass_rates.items():
            tally = run.tally(r.verdict for r in run.results() if tag is None or tag in r.check.tags)
            if not tally.reaches(minimum):
                of_what = f" of {tag!r}" if tag else ""
                yield f"the pass rate{of_what} is {tally.rate_text}, below {minimum * 100:g}%"

    def _regressions(self, comparison: Differences) -> Iterator[str]:
        if count := len(comparison.standing_regressions):
            before = comparison.cases_passed_before
            cause = ", since the evaluator changed" * comparison.only_the_evaluator_changed
            yield f"{count:,} of the {before:,} cases that passed in the baseline no longer do{cause}"
        elif comparison.got_worse:
            yield "the pass rate dropped by more than chance would give"
        elif not comparison.cases_passed_before:
            yield "no case that passed in the baseline is in this run, so nothing was compared"
        named_anyway = {(r.case.case_id, r.check.check_id) for r in comparison.new.rows_that_saw_nothing}
        unstable = {case.case_id for case in comparison.unstable}
        lost = [
            r
            for r in comparison.lost_their_record
            if (r.case.case_id, r.check.check_id) not in named_anyway and r.case.case_id not in unstable
        ]
        if lost:
            yield f"{comparison.new.name_rows(lost)} passed in the baseline, and now had no record to check"

    def _rows_that_saw_nothing(self, run: RunResults) -> Iterator[str]:
        if rows := run.rows_that_saw_nothing:
            yield f"{run.name_rows(rows)} had no record to check on any answer"
