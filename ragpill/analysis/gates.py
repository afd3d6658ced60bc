"""Decides whether a run is good enough."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from ragpill.analysis.differences import Differences
from ragpill.errors import UsageError, did_you_mean
from ragpill.results.run_results import RunResults


@dataclass
class Gate:
    """With neither minimums nor a baseline, the gate is that no case fails."""

    min_pass_rates: dict[str | None, float] = field(default_factory=dict)  # by tag; `None` for the whole run
    baseline: RunResults | None = None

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

    def objections(self, run: RunResults, comparison: Differences | None = None) -> list[str]:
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
            comparison = comparison or Differences(self.baseline, run)
            if count := len(comparison.cases_regressed):
                found.append(
                    f"{count:,} of the {comparison.cases_passed_before:,} cases "
                    f"that passed in the baseline no longer do"
                )
            elif not comparison.cases_passed_before:
                found.append("no case that passed in the baseline is in this run, so nothing was compared")
        return found

    def _low_rates(self, run: RunResults) -> Iterator[str]:
        for tag, minimum in self.min_pass_rates.items():
            tally = run.tally(r.verdict for r in run.results() if tag is None or tag in r.check.tags)
            if not tally.reaches(minimum):
                of_what = f" of {tag!r}" if tag else ""
                yield f"the pass rate{of_what} is {tally.rate_text}, below {minimum * 100:g}%"
