"""Decides whether a run is good enough."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from ragpill.comparison.comparison import Comparison
from ragpill.errors import UsageError, did_you_mean
from ragpill.results.groups import Group, tallies_by_group
from ragpill.results.run import Run
from ragpill.results.summary import Tally, format_rate, reaches


@dataclass
class Gate:
    """With neither minimums nor a baseline, the gate is that no case fails."""

    min_pass_rates: dict[str | None, float] = field(default_factory=dict)  # by tag; `None` for the whole run
    baseline: Run | None = None

    def __post_init__(self) -> None:
        if self.baseline and not self.baseline.summary.complete:
            raise UsageError(
                f"the baseline {self.baseline.run_id} is a partial run. Resume it, or choose another."
            )

    def require_tags(self, known: Collection[str]) -> None:
        for tag in self.min_pass_rates:
            if tag is not None and tag not in known:
                raise UsageError(
                    f"--min-pass-rate names the tag {tag!r}, which no check has.{did_you_mean(tag, known)}"
                )

    def objections(self, run: Run, comparison: Comparison | None = None) -> list[str]:
        """Why the gate does not hold; empty if it does."""
        summary = run.summary
        if not summary.complete:
            return ["the run is partial"]
        if not summary.decided and not summary.measured:
            return ["nothing was checked"]
        if not self.min_pass_rates and not self.baseline:
            return (
                [f"{summary.cases_failed:,} of {summary.cases:,} cases failed"]
                if summary.cases_failed
                else []
            )
        found = list(self._low_rates(run))
        if self.baseline:
            comparison = comparison or Comparison(self.baseline, run)
            if count := len(comparison.cases_regressed):
                found.append(
                    f"{count:,} of the {comparison.cases_passed_before:,} cases "
                    f"that passed in the baseline no longer do"
                )
            elif not comparison.cases_passed_before:
                found.append("no case that passed in the baseline is in this run, so nothing was compared")
        return found

    def _low_rates(self, run: Run) -> Iterator[str]:
        tallies = tallies_by_group(run) if any(self.min_pass_rates) else {}
        for tag, minimum in self.min_pass_rates.items():
            tally = run.summary if tag is None else tallies.get(Group(None, tag), Tally())
            if tally.pass_rate is None or not reaches(tally.pass_rate, minimum):
                rate = format_rate(tally.passed, tally.decided)
                yield f"the pass rate{f' of {tag!r}' if tag else ''} is {rate}, below {minimum * 100:g}%"
