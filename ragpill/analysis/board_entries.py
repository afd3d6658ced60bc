"""What a board says of one run, and of one question."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ragpill.analysis.statistics import Interval
from ragpill.common.plain import shorten
from ragpill.results.records import PlannedCase
from ragpill.results.run_results import Result, RunResults
from ragpill.results.summary import format_rate

# `first` has the highest rate. `close` cannot be told from it, and `split` wins on more cases than it.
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
    """How many of the checks that most runs have are without a verdict in one run, by the reason."""

    of: int = 0
    skipped: int = 0
    other_version: int = 0
    absent: int = 0

    @property
    def covered(self) -> int:
        return self.of - self.skipped - self.other_version - self.absent


@dataclass(eq=False)
class Entry:
    """One run. Its rate, groups and scores are on what all ranked runs share."""

    run: RunResults
    label: str
    number: int = 0  # its line on the board, which also marks it in charts
    standing: Standing = "unranked"
    rank: int | None = None  # runs with the same rate have the same
    rate: Rate | None = None
    interval: Interval | None = None
    gaps: Gaps = field(default_factory=Gaps)
    cases_better: int | None = None  # than the first run
    cases_worse: int | None = None
    p_value: float | None = None
    adjusted_p_value: float | None = None
    groups: dict[str, Rate] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)
    latency: float | None = None  # the median, in seconds
    cost_per_1000: float | None = None


class Score(NamedTuple):
    name: str
    higher_is_better: bool
    results: int  # how many every run that has this score was scored on


class Side(NamedTuple):
    """How one run did on a question. `results` are of one attempt, on the checks that the runs differ on."""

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
    passed: list[int]  # by each ranked run, in the board's order
    checks: set[tuple[str, str]]  # the id and the result's name of each that they differ on

    @property
    def is_lost_by_the_first(self) -> bool:
        return self.passed[0] < max(self.passed)


def labels_of(runs: Sequence[RunResults]) -> list[str]:
    """Each run's name, with its id where another would read the same."""
    names = [shorten(run.name, _LONGEST_NAME) for run in runs]
    counts = Counter(names)
    return [
        f"{name} ({run.run_id})" if counts[name] > 1 else name for name, run in zip(names, runs, strict=True)
    ]
