"""How verdicts add up: to an attempt, a case, a group, a run."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ragpill.results.records import OUTCOMES, Outcome, Verdict

AttemptOutcome = Literal["passed", "failed", "skipped"]
CaseOutcome = Literal["passed", "failed", "skipped", "unfinished"]


WORST_FIRST: tuple[Outcome, ...] = ("error", "failed", "passed", "measured", "skipped")


def worst_outcome(verdicts: Iterable[Verdict]) -> Outcome:
    """The one outcome that stands for several results or repeats of a check."""
    return min((verdict.outcome for verdict in verdicts), key=WORST_FIRST.index, default="skipped")


def attempt_outcome(verdicts: Iterable[Verdict]) -> AttemptOutcome:
    outcomes = {verdict.outcome for verdict in verdicts}
    if "failed" in outcomes or "error" in outcomes:
        return "failed"
    return "passed" if "passed" in outcomes else "skipped"


def saw_nothing(verdicts: Sequence[Verdict]) -> bool:
    """Whether a check never had evidence: some verdicts lacked it, and the rest are skips or errors."""
    return any(v.lacks_record for v in verdicts) and all(
        v.lacks_record or v.outcome in ("skipped", "error") for v in verdicts
    )


def case_outcome(attempts: Sequence[Sequence[Verdict]], repeat: int, threshold: float) -> CaseOutcome:
    """An attempt to which no check applied does not count. One that lacked a record counts as not passed."""
    if len(attempts) < repeat:
        return "unfinished"
    outcomes = [attempt_outcome(verdicts) for verdicts in attempts]
    if outcomes.count("skipped") == repeat:
        return "skipped"
    return (
        "passed"
        if reaches(outcomes.count("passed") / sum(map(counts_as_attempt, attempts)), threshold)
        else "failed"
    )


def counts_as_attempt(verdicts: Sequence[Verdict]) -> bool:
    return any(v.outcome in ("passed", "failed", "error") or v.lacks_record for v in verdicts)


def reaches(share: float, threshold: float) -> bool:
    return share >= threshold - 1e-12  # 7/10 reaches 70 * 0.01


class _Fields(Mapping[str, Any]):
    """A dataclass that can also be read as a dict."""

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __len__(self) -> int:
        return len(vars(self))


@dataclass(eq=False, kw_only=True)
class Tally(_Fields):
    """Counts of outcomes. Errors count against the pass rate; skips and measurements stay out of it."""

    passed: int = 0
    failed: int = 0
    error: int = 0
    skipped: int = 0
    measured: int = 0
    pass_rate: float | None = field(init=False)

    def __post_init__(self) -> None:
        self.pass_rate = self.passed / self.decided if self.decided else None

    @property
    def decided(self) -> int:
        """The pass rate's denominator."""
        return self.passed + self.failed + self.error

    @property
    def rate_text(self) -> str:
        return format_rate(self.passed, self.decided)

    def reaches(self, minimum: float) -> bool:
        return self.pass_rate is not None and reaches(self.pass_rate, minimum)

    def counts(self) -> dict[str, int]:
        return {outcome: self[outcome] for outcome in OUTCOMES}


@dataclass(eq=False, kw_only=True)
class Summary(Tally):
    """A run in numbers. `complete` is false for a run that did not reach its end."""

    cases: int = 0
    cases_passed: int = 0
    cases_failed: int = 0
    cases_skipped: int = 0
    cases_unfinished: int = 0
    case_pass_rate: float | None = field(init=False)
    complete: bool = True
    rows_that_saw_nothing: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        decided = self.cases_passed + self.cases_failed
        self.case_pass_rate = self.cases_passed / decided if decided else None

    @property
    def succeeded(self) -> bool:
        """The default gate: the run is whole, every row had something to check, and no case failed."""
        has_checked = bool(self.decided or self.measured) and not self.rows_that_saw_nothing
        return self.complete and has_checked and not self.cases_failed


@dataclass(eq=False)
class Metric(_Fields):
    """One named result over a run. `mean` is over scores, or passes where there is no score."""

    name: str
    mean: float | None
    scored: int
    skipped: int
    errored: int
    labels: dict[str, int]
    is_score: bool
    higher_is_better: bool

    @classmethod
    def of(cls, name: str, verdicts: Sequence[Verdict]) -> "Metric":
        scored = [v for v in verdicts if v.outcome not in ("skipped", "error")]
        scores = [v.score for v in scored if v.score is not None]
        numbers = scores or [float(v.value) for v in scored if isinstance(v.value, bool)]
        skipped = sum(v.outcome == "skipped" for v in verdicts)
        return cls(
            name=name,
            mean=sum(numbers) / len(numbers) if numbers else None,
            scored=len(scores or scored),
            skipped=skipped,
            errored=len(verdicts) - len(scored) - skipped,
            labels=dict(Counter(v.value for v in scored if isinstance(v.value, str))),
            is_score=bool(scores),
            higher_is_better=all(v.higher_is_better for v in scored),
        )


def format_rate(passed: int, total: int) -> str:
    """A pass rate with its denominator. It is never rounded to 100% or to 0%."""
    if not total:
        return "n/a (0/0)"
    percent = 100 * passed / total
    if 0 < passed < total:
        percent = min(max(percent, 0.1), 99.9)
    return f"{percent:.1f}% ({passed:,}/{total:,})"
