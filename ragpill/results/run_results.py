"""A run, as read from its run file."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import msgspec

from ragpill.common.redaction import MASK
from ragpill.errors import UsageError, did_you_mean
from ragpill.results.answers import Usage
from ragpill.results.records import (
    OUTCOMES,
    Analyses,
    Check,
    End,
    Gating,
    Grading,
    PlannedCase,
    Reply,
    RunRecord,
    Start,
    Table,
    Try,
    Verdict,
)
from ragpill.results.result import Result as Result
from ragpill.results.result import results_of as results_of
from ragpill.results.result import unchanged_checks as unchanged_checks
from ragpill.results.runfile import MLFLOW_NOTE, RunReader
from ragpill.results.spending import Spending
from ragpill.results.summary import (
    CaseOutcome,
    Metric,
    Summary,
    Tally,
    attempt_outcome,
    case_outcome,
    saw_nothing,
)

AttemptKey = tuple[str, int]

_RELEASE_WITHOUT_MARKS = "0.1.0"  # It masked keys in answers, but did not mark those answers.
_CACHED_FIGURES = (
    *("summary", "case_outcomes", "result_names", "rows_that_saw_nothing"),
    *("metrics", "checks", "cases"),
)


class RunResults:
    """What a run file says. Users get the subclass `Run`, which can also show and save it."""

    def __init__(self, path: Path, start: Start) -> None:
        self.path = path
        self.start = start
        self.started = start.time
        self.end: End | None = None
        self.tables: list[Table] = []
        self.planned: dict[str, PlannedCase] = {}
        self.replies: dict[AttemptKey, Reply] = {}
        self.gradings: dict[AttemptKey, Grading] = {}
        self.analyses: Analyses | None = None
        self.tries: dict[str, list[Try]] = {}  # by case
        self.gating: Gating | None = None
        self.judge_usage = Usage()
        self._planned_before: dict[str, PlannedCase] = {}

    @classmethod
    def read(cls, source: Path | RunReader) -> Self:
        reader = source if isinstance(source, RunReader) else RunReader(source)
        records = iter(reader)
        start = next(records, None)
        if not isinstance(start, Start):
            raise UsageError(f"{reader.path} holds no run.")
        run = cls(reader.path, start)
        run.add(records)
        return run

    def add(self, records: Iterable[RunRecord]) -> None:
        """Take in the next records of the run file."""
        are_figures_stale = False
        for record in records:
            are_figures_stale = are_figures_stale or not isinstance(record, Gating)
            if isinstance(record, Grading):
                self.gradings[record.case_id, record.attempt] = record
                if record.judge_usage:
                    self.judge_usage.add(record.judge_usage)
            elif isinstance(record, Reply):
                if self.start.ragpill_version == _RELEASE_WITHOUT_MARKS:
                    record.is_masked = MASK.encode() in msgspec.json.encode([record.output, record.evidence])
                self.replies[record.case_id, record.attempt] = record
                self.gradings.pop((record.case_id, record.attempt), None)
            elif isinstance(record, PlannedCase):
                self.planned[record.case_id] = record
                if before := self._planned_before.pop(record.case_id, None):
                    self._forget_what_was_edited(before, record)
            elif isinstance(record, Table):
                self.tables.append(record)
            elif isinstance(record, Start):
                self._planned_before |= self.planned
                self.start, self.end, self.tables, self.planned = record, None, [], {}
                self.analyses = self.gating = None
            elif isinstance(record, Try):
                self.tries.setdefault(record.reply.case_id, []).append(record)
                if record.judge_usage:
                    self.judge_usage.add(record.judge_usage)
            elif isinstance(record, Gating):
                self.gating = record
            elif isinstance(record, Analyses):
                self.analyses = record
            elif isinstance(record, End):
                self.end = record
        for derived in _CACHED_FIGURES if are_figures_stale else ():
            self.__dict__.pop(derived, None)

    def _forget_what_was_edited(self, before: PlannedCase, now: PlannedCase) -> None:
        """Drops the answers, verdicts and tries that an edit to the sheet made stale before a resume."""
        unchanged = unchanged_checks(before, now)
        if (before.asked, before.repeat, len(unchanged)) != (now.asked, now.repeat, len(now.checks)):
            self.tries.pop(now.case_id, None)
        for attempt in range(max(before.repeat, now.repeat)):
            key = (now.case_id, attempt)
            if before.asked != now.asked:
                self.replies.pop(key, None)
                self.gradings.pop(key, None)
            elif grading := self.gradings.get(key):
                kept = [v for v in grading.verdicts if v.check_id in unchanged]
                self.gradings[key] = msgspec.structs.replace(grading, verdicts=kept)

    @property
    def run_id(self) -> str:
        return self.start.run_id

    @property
    def name(self) -> str:
        return self.start.name

    @property
    def params(self) -> dict[str, Any]:
        return self.start.params

    @property
    def status(self) -> str:
        """`finished`, `interrupted`, `stopped`, or `unfinished` for one that was killed or is still going."""
        return self.end.status if self.end else "unfinished"

    @property
    def mlflow_run_id(self) -> str | None:
        note = self.path.with_name(MLFLOW_NOTE)
        return msgspec.json.decode(note.read_bytes()).get("run_id") if note.exists() else None

    def graded_attempts(self, case: PlannedCase) -> list[Grading]:
        """The attempts of a case that have verdicts. In a run that is not finished, some may lack a few."""
        gradings = (self.gradings.get((case.case_id, attempt)) for attempt in range(case.repeat))
        return [grading for grading in gradings if grading]

    def whole_attempts(self, case: PlannedCase) -> list[list[Verdict]]:
        """The verdicts of each attempt that has one on every check."""
        attempts = [grading.verdicts for grading in self.graded_attempts(case)]
        if self.status == "finished":
            return attempts
        wanted = {check.check_id for check in case.checks}
        return [verdicts for verdicts in attempts if wanted <= {verdict.check_id for verdict in verdicts}]

    def results_of(self, case: PlannedCase, grading: Grading) -> list[Result]:
        return results_of(case, self.replies[case.case_id, grading.attempt], grading)

    def results(self, cases: Iterable[PlannedCase] | None = None) -> Iterator[Result]:
        """Every verdict, in the order of the sheet's cases, then by attempt."""
        for case in self.planned.values() if cases is None else cases:
            for grading in self.graded_attempts(case):
                yield from self.results_of(case, grading)

    def place(self, check: Check) -> str:
        """Where the author finds a check: `row 7`, with the tab or file where the run has several."""
        if check.row is None:
            return ""
        table = self.tables[check.table]
        parts = [Path(table.path).name] if len(self.start.sheets) > 1 else []
        if table.tab and len(self.tables) > 1:
            parts.append(table.tab)
        return " ".join([*parts, f"row {check.row}"])

    def case_outcome(self, case: PlannedCase) -> CaseOutcome:
        return case_outcome(self.whole_attempts(case), case.repeat, case.threshold)

    @cached_property
    def case_outcomes(self) -> dict[str, CaseOutcome]:
        return {case_id: self.case_outcome(case) for case_id, case in self.planned.items()}

    def attempts_passed(self, case: PlannedCase) -> int:
        return [*map(attempt_outcome, self.whole_attempts(case))].count("passed")

    def is_flaky(self, case: PlannedCase) -> bool:
        """Whether the case both passed and failed among its repeats."""
        return {"passed", "failed"} <= set(map(attempt_outcome, self.whole_attempts(case)))

    @cached_property
    def result_names(self) -> dict[str, list[str]]:
        """The result names of each check that gives several, from the answer where it decided the most."""
        most: dict[str, list[str]] = {}
        for grading in self.gradings.values():
            names: dict[str, list[str]] = {}
            for verdict in grading.verdicts:
                if verdict.name and verdict.outcome in ("passed", "failed"):
                    names.setdefault(verdict.check_id, []).append(verdict.name)
            for check_id, given in names.items():
                most[check_id] = max(most.get(check_id, []), given, key=len)
        return most

    def tally(self, verdicts: Iterable[Verdict]) -> Tally:
        """Every pass rate comes from here.

        A check that gives three results and breaks counts as three errors. Counted as one, breaking
        would be better for the pass rate than failing.
        """
        counts: dict[str, int] = dict.fromkeys(OUTCOMES, 0)
        for verdict in verdicts:
            is_whole_check = verdict.outcome == "error" and not verdict.name
            counts[verdict.outcome] += (
                len(self.result_names.get(verdict.check_id, ())) or 1 if is_whole_check else 1
            )
        return Tally(**counts)

    @cached_property
    def rows_that_saw_nothing(self) -> list[Result]:
        """One result of each row that lacked its record on every answer that it applies to."""
        lacking = {
            v.check_id for grading in self.gradings.values() for v in grading.verdicts if v.lacks_record
        }
        by_row: defaultdict[tuple[str, str], list[Result]] = defaultdict(list)
        for result in self.results() if lacking else ():
            if (check := result.check).check_id in lacking:
                by_row[check.check_id, "" if check.is_global else result.case.case_id].append(result)
        return [
            next(result for result in results if result.verdict.lacks_record)
            for results in by_row.values()
            if saw_nothing([result.verdict for result in results])
        ]

    def name_rows(self, results: Sequence[Result], most: int = 5) -> str:
        """Such as `row 3 RegexInSources, row 9 ToolCalled and 2 more`."""
        names = [f"{self.place(r.check) or repr(r.case.label(40))} {r.check.test_type}" for r in results]
        names = list(dict.fromkeys(names))
        return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")

    def verdicts_of(self, case: PlannedCase) -> list[Verdict]:
        return [verdict for grading in self.graded_attempts(case) for verdict in grading.verdicts]

    def weighted_score(self, case: PlannedCase) -> float | None:
        """The case's pass rate, with each check counted by its weight."""
        by_weight: defaultdict[float, list[Verdict]] = defaultdict(list)
        for result in self.results([case]):
            by_weight[result.check.weight].append(result.verdict)
        tallies = {weight: self.tally(verdicts) for weight, verdicts in by_weight.items()}
        total = sum(weight * tally.decided for weight, tally in tallies.items())
        return sum(weight * tally.passed for weight, tally in tallies.items()) / total if total else None

    @cached_property
    def summary(self) -> Summary:
        checks = self.tally(verdict for case in self.planned.values() for verdict in self.verdicts_of(case))
        cases = Counter(f"cases_{outcome}" for outcome in self.case_outcomes.values())
        is_complete = self.status == "finished" and not cases["cases_unfinished"]
        return Summary(
            **checks.counts(),
            **cases,
            cases=self.start.cases,
            complete=is_complete,
            rows_that_saw_nothing=len(self.rows_that_saw_nothing),
        )

    @property
    def durations(self) -> list[float]:
        """Seconds that the app took for each answer."""
        return [r.duration for r in self.replies.values() if r.duration is not None and not r.error]

    @property
    def first_tokens(self) -> list[float]:
        """Seconds until each streamed answer gave its first text."""
        return [reply.first_token for reply in self.replies.values() if reply.first_token is not None]

    @property
    def usage(self) -> Usage:
        """What the app consumed. Its `cost` is `None` unless it is known for every answer."""
        return Spending.of(self.replies.values()).usage

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """By the result's own name, else its `test_type`."""
        verdicts: defaultdict[str, list[Verdict]] = defaultdict(list)
        names: defaultdict[str, set[str]] = defaultdict(set)
        names_of_check: defaultdict[str, set[str]] = defaultdict(set)
        for result in self.results():
            verdicts[result.metric].append(result.verdict)
            if result.verdict.name:
                names[result.check.test_type].add(result.verdict.name)
                if result.check.reads_gold_sources:  # each of these rows has its own name, such as Recall@5
                    names_of_check[result.check.check_id].add(result.verdict.name)
        # If a check with named results broke or was skipped, that counts once under each of its names.
        for test_type, given in names.items():
            lost = [
                v for v in verdicts.get(test_type, ()) if not v.name and v.outcome in ("error", "skipped")
            ]
            for name in given - {test_type}:
                verdicts[name] += [v for v in lost if name in names_of_check.get(v.check_id, given)]
        return {name: Metric.of(name, group) for name, group in verdicts.items()}

    def metric(self, name: str) -> Metric:
        """The mean of one evaluator or named result, with counts of scored, skipped and errored.

        Args:
            name: A `test_type`, or a key of the dict that an evaluator returns.
        """
        if name not in self.metrics:
            hint = did_you_mean(name, self.metrics) or f" It has: {', '.join(self.metrics)}."
            raise UsageError(f"this run has no metric {name!r}.{hint}")
        return self.metrics[name]

    def __repr__(self) -> str:
        return f"<Run {self.name!r} {self.run_id}, {self.status}: {self.summary.rate_text} of checks passed>"
