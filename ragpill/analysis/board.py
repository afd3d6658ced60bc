"""Ranks many runs, tests which of them are really worse than the best, and finds where they differ."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import combinations
from operator import gt
from statistics import fmean

from ragpill.analysis.board_checks import Line, SharedCheck, line_up, shared_checks
from ragpill.analysis.board_entries import Entry, Gaps, Question, Rate, Score, Side, labels_of
from ragpill.analysis.statistics import ALPHA, by_unit, holm, percentile, rate_interval, sign_test
from ragpill.errors import UsageError
from ragpill.results.groups import Group, grouping_attributes, groups_of
from ragpill.results.run_results import Result, RunResults
from ragpill.results.spending import Spending

# Runs are ranked on the checks that all of them decided. A run that decided less than this share of what the
# fullest run did is not ranked, because it would shrink that common ground too much.
LEAST_COVERAGE = 0.9


class Ranking:
    """Ranks runs on the checks that all of them decided.

    Attributes:
        given: An entry for each run, in the order in which the runs were given.
        entries: The same entries with the best first, and those that could not be ranked last.
        ranked: The entries that could be ranked, with the best first.
        shared: The checks that the ranking rests on.
    """

    def __init__(self, runs: Sequence[RunResults]) -> None:
        _refuse_repeats(runs)
        self.runs = list(runs)
        self.given = [Entry(run, label) for run, label in zip(runs, labels_of(runs), strict=True)]
        whole = {at: run for at, run in enumerate(runs) if run.summary.complete}
        self._lines = line_up(whole)
        self._positions = self._comparable(list(whole))
        self._measure_spending()
        self.scores = self._measure_scores()
        self._totals = self._totals_passed()
        self._positions.sort(key=self._order(shared_checks(self._lines, self._positions)))
        self.shared = shared_checks(self._lines, self._positions)
        self.ranked = [self.given[at] for at in self._positions] if self.shared else []
        self.entries = self.ranked + [entry for entry in self.given if entry not in self.ranked]
        for number, entry in enumerate(self.entries, 1):
            entry.number = number
        self._by_case: defaultdict[str, list[SharedCheck]] = defaultdict(list)
        for check in self.shared:
            self._by_case[check.line.case_id].append(check)
        self.groups = self._rate_groups()
        if self.ranked:
            self._rank()

    def _comparable(self, whole: list[int]) -> list[int]:
        """The positions of the runs that have a verdict on nearly all the checks that most runs have."""
        usual = [line for line in self._lines if line.is_assertion and 2 * len(line.passes) > len(whole)]
        for at in whole:
            kinds = Counter(
                _why_no_verdict(line, at, self.runs[at]) for line in usual if not line.passes.get(at)
            )
            self.given[at].gaps = Gaps(len(usual), **kinds)
        fullest = max((self.given[at].gaps.covered for at in whole), default=0)
        return [at for at in whole if self.given[at].gaps.covered >= LEAST_COVERAGE * fullest]

    def _totals_passed(self) -> dict[int, tuple[float, int]]:
        """How many checks each run passed and decided, shared or not. A repeated check counts once."""
        totals = {}
        for at in self._positions:
            decided = [passes for line in self._lines if (passes := line.passes.get(at))]
            totals[at] = (sum(sum(passes) / len(passes) for passes in decided), len(decided))
        return totals

    def _order(self, shared: list[SharedCheck]) -> Callable[[int], tuple[float, ...]]:
        """Gives the key that sorts runs by their passes on the shared checks.

        A tie goes to the run that passed more checks in all, then to the one that decided more, and then to
        the cheaper one.
        """
        passed = dict(zip(self._positions, _passes_by_run(shared), strict=False))

        def key(at: int) -> tuple[float, ...]:
            cost, (all_passed, all_decided) = self.given[at].cost_per_1000, self._totals[at]
            is_priced = cost is not None
            return -passed.get(at, 0), -round(all_passed, 6), -all_decided, not is_priced, cost or 0

        return key

    def _rank(self) -> None:
        planned = self.ranked[0].run.planned
        units = by_unit((planned[check.line.case_id], check) for check in self.shared)
        sizes = [sum(check.attempts for check in checks) for checks in units]
        columns = list(zip(*map(_passes_by_run, units), strict=True))
        totals = [sum(column) for column in columns]
        for entry, column, total in zip(self.ranked, columns, totals, strict=True):
            entry.rate, entry.rank = Rate(total, sum(sizes)), 1 + totals.index(total)
            entry.interval = rate_interval(list(zip(column, sizes, strict=True)))
        # The first run is known only after seeing the results, so the p-values are adjusted for all pairs of
        # runs, and not only for the pairs that include it.
        wins = [(sum(map(gt, b, a)), sum(map(gt, a, b))) for a, b in combinations(columns, 2)]
        p_values = [sign_test(*pair) for pair in wins]
        self.ranked[0].standing = "first"
        # `combinations` yields the pairs that include the first run before all the others.
        for entry, (better, worse), p_value, adjusted in zip(
            self.ranked[1:], wins, p_values, holm(p_values), strict=False
        ):
            entry.cases_better, entry.cases_worse = better, worse
            entry.p_value, entry.adjusted_p_value = p_value, adjusted
            entry.standing = "close" if adjusted >= ALPHA else "worse" if worse > better else "split"

    def _rate_groups(self) -> list[str]:
        attributes = grouping_attributes(check.line.check for check in self.shared)
        members: defaultdict[Group, list[SharedCheck]] = defaultdict(list)
        for check in self.shared:
            for group in groups_of(check.line.check, attributes):
                members[group].append(check)
        groups = sorted(members, key=lambda group: (group.attribute or "", group.value))
        for group in groups:
            decided = sum(check.attempts for check in members[group])
            for entry, passed in zip(self.ranked, _passes_by_run(members[group]), strict=True):
                entry.groups[str(group)] = Rate(passed, decided)
        return list(dict.fromkeys(map(str, groups)))

    def _measure_scores(self) -> list[Score]:
        by_name: defaultdict[str, list[Line]] = defaultdict(list)
        for line in self._lines:
            if line.scores:
                by_name[line.name or line.check.test_type].append(line)
        scores = []
        for name, lines in by_name.items():
            having = {at for line in lines for at in line.scores}.intersection(self._positions)
            if having and (shared := [line for line in lines if having <= line.scores.keys()]):
                scores.append(Score(name, shared[0].higher_is_better, len(shared)))
                for at in having:
                    self.given[at].scores[name] = fmean(line.scores[at] for line in shared)
        return scores

    def _measure_spending(self) -> None:
        """Measures latency and cost.

        Only the cases that all comparable runs have count, because some questions cost more than others.
        """
        cases = [set(self.runs[at].planned) for at in self._positions]
        common = set.intersection(*cases) if cases else set()
        for at, entry in enumerate(self.given):
            wanted = common if common and at in self._positions else entry.run.planned
            replies = [reply for reply in entry.run.replies.values() if reply.case_id in wanted]
            durations = [r.duration for r in replies if r.duration is not None and not r.error]
            entry.latency = percentile(durations, 0.5) if durations else None
            entry.cost_per_1000 = Spending.of(replies).cost_of_1000

    @property
    def cases(self) -> int:
        """How many cases the ranking rests on."""
        return len(self._by_case)

    @cached_property
    def passed_more_elsewhere(self) -> Entry | None:
        """A run that passed more checks than the first, once those that are not shared count too."""
        if not self.ranked:
            return None
        ours = self._unshared_passes(self._positions[0])
        for at in self._positions[1:]:
            lead = sum((c.passed[0] - c.passed[self.given[at].number - 1]) / c.attempts for c in self.shared)
            theirs = self._unshared_passes(at)
            if theirs > ours and theirs - ours > lead + 1e-9:
                return self.given[at]
        return None

    def _unshared_passes(self, at: int) -> float:
        return sum(sum(passes) / len(passes) for line in self._unshared if (passes := line.passes.get(at)))

    @cached_property
    def _unshared(self) -> list[Line]:
        shared = {id(check.line) for check in self.shared}
        return [line for line in self._lines if id(line) not in shared]

    @cached_property
    def left_out(self) -> int:
        """How many checks some comparable run decided, and another did not."""
        return sum(any(line.passes.get(at) for at in self._positions) for line in self._unshared)

    @cached_property
    def left_out_for_version(self) -> int:
        """How many checks had different judges or evaluator versions in the comparable runs."""
        versions: defaultdict[tuple[str, str], set[str | None]] = defaultdict(set)
        for line in self._unshared:
            if any(at in line.passes for at in self._positions):
                versions[line.case_id, line.check.check_id].add(line.check.version)
        return sum(len(seen) > 1 for seen in versions.values())

    @cached_property
    def best_entry(self) -> Entry | None:
        """The first run, unless it passed nothing or another run passed more checks in all."""
        first = self.ranked[0] if self.ranked else None
        has_passed = first and first.rate and first.rate.passed
        return first if has_passed and not self.passed_more_elsewhere else None

    @cached_property
    def questions(self) -> list[Question]:
        """The questions on which the runs differ.

        Those on which another run beats the first one come first. Within that, the wider the runs differ, the
        earlier a question comes.
        """
        found = []
        for case_id, checks in self._by_case.items():
            differing = {(c.line.check.check_id, c.line.name) for c in checks if len(set(c.passed)) > 1}
            if differing:
                case, decided = self.ranked[0].run.planned[case_id], sum(c.attempts for c in checks)
                found.append(Question(case, decided, _passes_by_run(checks), differing))
        return sorted(
            found, key=lambda question: (not question.is_lost_by_the_first, -_disagreement(question))
        )

    def sides(self, question: Question) -> list[Side]:
        """Each ranked run's answer to a question, from an attempt that shows its outcome."""
        sides, ids = [], {check_id for check_id, _ in question.checks}
        for entry, passed in zip(self.ranked, question.passed, strict=True):
            attempts: defaultdict[int, list[Result]] = defaultdict(list)
            for result in entry.run.results([entry.run.planned[question.case.case_id]]):
                check_id, name = result.check.check_id, result.verdict.name
                if (check_id, name) in question.checks or (check_id in ids and not name):
                    attempts[result.reply.attempt].append(result)
            wanted = ("passed",) if passed == question.decided else ("failed", "error")
            showing = (rs for rs in attempts.values() if any(r.verdict.outcome in wanted for r in rs))
            results = next(showing, None) or next(iter(attempts.values()))
            sides.append(Side(entry, Rate(passed, question.decided), results))
        return sides


def _refuse_repeats(runs: Sequence[RunResults]) -> None:
    if not runs:
        raise UsageError("a board needs at least one run.")
    for run_id, count in Counter(run.run_id for run in runs).items():
        if count > 1:
            name = next(run.name for run in runs if run.run_id == run_id)
            raise UsageError(
                f"run {name!r} ({run_id}) is given {count} times. A name means the newest run that has it, "
                "so give older ones by their ids, which `ragpill runs` lists."
            )


def _why_no_verdict(line: Line, at: int, run: RunResults) -> str:
    """Names the field of `Gaps` that says why a run has no verdict on this check."""
    if at in line.passes:
        return "skipped"
    case = run.planned.get(line.case_id)
    same_id = (check for check in (case.checks if case else ()) if check.check_id == line.check.check_id)
    return "other_version" if any(check.version != line.check.version for check in same_id) else "absent"


def _passes_by_run(checks: Sequence[SharedCheck]) -> list[int]:
    return [sum(column) for column in zip(*(check.passed for check in checks), strict=True)]


def _disagreement(question: Question) -> float:
    mean = fmean(question.passed)
    return sum((passed - mean) ** 2 for passed in question.passed) / question.decided**2
