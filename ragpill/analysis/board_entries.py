"""The data that a board holds about one run, and about one question."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ragpill.analysis.statistics import Interval
from ragpill.common.plain import shorten
from ragpill.results.records import PlannedCase
from ragpill.results.run_results import Result, RunResults
from ragpill.results.summary import format_rate

# `first` has the highest pass rate. A `close` run differs from it by no more than chance would give. A
# `split` run has a lower rate, but beats it on more cases than it loses.
Standing = Literal["first", "close", "split", "worse", "unranked"]

_LONGEST_NAME = 60


class Rate(NamedTuple):
    passed: int
    decided: int

    @property
    def share(self) -> float:
        return self.passed / self.decided

    def __str__(self) -> str:
        return format_rate(self.passed, self.decided)


class Gaps(NamedTuple):
    """Counts the checks that most runs have but on which this run has no verdict, by the reason.

    `of` is the number of checks that most runs have.
    """

    of: int = 0
    skipped: int = 0
    other_version: int = 0
    absent: int = 0

    @property
    def covered(self) -> int:
        return self.of - self.skipped - self.other_version - self.absent


@dataclass(eq=False)
class Entry:
    """One run on a board. Its rate, groups and scores cover only the checks that all ranked runs share."""

    run: RunResults
    label: str
    number: int = 0  # The run's line on the board. Charts label it with this number.
    standing: Standing = "unranked"
    rank: int | None = None  # Runs with the same pass rate share a rank.
    rate: Rate | None = None
    interval: Interval | None = None
    gaps: Gaps = field(default_factory=Gaps)
    cases_better: int | None = None  # On how many cases it did better than the first run.
    cases_worse: int | None = None
    p_value: float | None = None
    adjusted_p_value: float | None = None
    groups: dict[str, Rate] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)
    latency: float | None = None  # The median, in seconds.
    cost_per_1000: float | None = None


class Score(NamedTuple):
    name: str
    higher_is_better: bool
    results: int  # The number of results that the mean is taken over.


class Side(NamedTuple):
    """How one run did on a question. `results` are from one attempt, for the checks on which runs differ."""

    entry: Entry
    rate: Rate
    results: list[Result]

    @property
    def answer(self) -> str:
        reply = self.results[0].reply
        return f"({reply.error})" if reply.error else reply.shown_answer

    @property
    def outcome(self) -> str:
        if self.rate.passed == self.rate.decided:
            return "passed"
        return "error" if any(result.verdict.outcome == "error" for result in self.results) else "failed"


@dataclass(slots=True)
class Question:
    """A case on which the ranked runs differ."""

    case: PlannedCase
    decided: int
    passed: list[int]  # How many checks each ranked run passed, in the board's order.
    checks: set[tuple[str, str]]  # The check id and result name of each check on which the runs differ.

    @property
    def is_lost_by_the_first(self) -> bool:
        return self.passed[0] < max(self.passed)


def labels_of(runs: Sequence[RunResults]) -> list[str]:
    """Each run's name. Runs that have the same name also get their id."""
    names = [shorten(run.name, _LONGEST_NAME) for run in runs]
    counts = Counter(names)
    return [
        f"{name} ({run.run_id})" if counts[name] > 1 else name for name, run in zip(names, runs, strict=True)
    ]
