"""Tells real changes from noise in pass rates, scores, latency, tokens and cost."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from ragpill.analysis.pairing import Standing
from ragpill.analysis.statistics import ALPHA, Interval, by_unit, difference_interval, holm, sign_test
from ragpill.results.groups import grouping_attributes, groups_of
from ragpill.results.records import PlannedCase, Reply
from ragpill.results.run_results import RunResults
from ragpill.results.spending import cost_of, tokens_of

Shared = tuple[Standing, Standing]
LATENCY = "Median latency"
FIRST_TOKEN = "Median time to the first token"
COST = "Cost of 1,000 answers"
_TINY = 1e-12


@dataclass
class RateShift:
    """The change in the pass rate, on the checks that both runs decided.

    In the numbers of cases, a whole conversation counts as one. `conversations` says how many there are.
    """

    group: str
    base_passed: int
    base_decided: int
    new_passed: int
    new_decided: int
    difference: float
    interval: Interval
    cases: int
    cases_better: int
    cases_worse: int
    p_value: float
    adjusted_p_value: float
    conversations: int = 0

    @property
    def direction(self) -> str | None:
        """`better` or `worse`, or `None` if chance could explain the change."""
        if self.adjusted_p_value >= ALPHA:
            return None
        return "better" if self.cases_better > self.cases_worse else "worse"


@dataclass
class MeasureShift:
    """The change in a score, a latency, a token count or a cost, over the cases that have it in both runs."""

    name: str
    base: float
    new: float
    cases: int
    higher_is_better: bool
    p_value: float
    direction: str | None


def rate_shift(group: str, shared: Sequence[Shared]) -> RateShift | None:
    if not shared:
        return None
    cases = [*map(_change_and_size, by_unit((pair[1].results[0].case, pair) for pair in shared))]
    better, worse = sum(change > _TINY for change, _ in cases), sum(change < -_TINY for change, _ in cases)
    p_value = sign_test(better, worse)
    return RateShift(
        group=group,
        base_passed=sum(before.passed for before, _ in shared),
        base_decided=sum(before.decided for before, _ in shared),
        new_passed=sum(now.passed for _, now in shared),
        new_decided=sum(now.decided for _, now in shared),
        difference=sum(change for change, _ in cases) / sum(size for _, size in cases),
        interval=difference_interval(cases),
        cases=len(cases),
        cases_better=better,
        cases_worse=worse,
        p_value=p_value,
        adjusted_p_value=p_value,
        conversations=len({now.results[0].case.conversation_id or "" for _, now in shared} - {""}),
    )


def _change_and_size(shared: Iterable[Shared]) -> tuple[float, float]:
    """How many more of these checks pass now, and how many of them there are."""
    change = total = 0.0
    for before, now in shared:
        size = (before.decided + now.decided) / 2  # The runs may have different numbers of attempts.
        change += size * (now.passed / now.decided - before.passed / before.decided)
        total += size
    return change, total


def group_shifts(shared: Sequence[Shared]) -> list[RateShift]:
    """The change in the pass rate of each of the new run's tags and attributes, largest drop first."""
    attributes = grouping_attributes(now.results[0].check for _, now in shared)
    members = defaultdict(list)
    for pair in shared:
        for group in groups_of(pair[1].results[0].check, attributes):
            members[group].append(pair)
    shifts = [shift for group, pairs in members.items() if (shift := rate_shift(str(group), pairs))]
    for shift, adjusted in zip(shifts, holm([shift.p_value for shift in shifts]), strict=True):
        shift.adjusted_p_value = adjusted
    return sorted(shifts, key=lambda shift: (shift.difference, shift.group))


def score_shifts(shared: Iterable[Shared]) -> list[MeasureShift]:
    planned: dict[str, PlannedCase] = {}
    values: defaultdict[tuple[str, bool], defaultdict[str, list[list[float]]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for pair in shared:
        sides = [[r.verdict.score for r in side.results if r.verdict.score is not None] for side in pair]
        if all(sides):
            scored = next(r for r in pair[1].results if r.verdict.score is not None)
            planned[scored.case.case_id] = scored.case
            values[scored.metric, scored.verdict.higher_is_better][scored.case.case_id].append(
                [*map(fmean, sides)]
            )
    return [
        _measure_shift(name, [(planned[key], _means(pairs)) for key, pairs in cases.items()], higher, fmean)
        for (name, higher), cases in values.items()
    ]


def cost_shifts(base: RunResults, new: RunResults) -> list[MeasureShift]:
    shifts = []
    for name, read, summarise in (
        (LATENCY, lambda reply: None if reply.error else reply.duration, median),
        (FIRST_TOKEN, lambda reply: reply.first_token, median),
        ("Tokens an answer", tokens_of, fmean),
        (COST, lambda reply: None if (cost := cost_of(reply)) is None else 1000 * cost, fmean),
    ):
        before, now = _by_case(base, read), _by_case(new, read)
        if pairs := [
            (new.planned[case_id], (fmean(before[case_id]), fmean(values)))
            for case_id, values in now.items()
            if case_id in before and case_id in new.planned
        ]:
            shifts.append(_measure_shift(name, pairs, False, summarise))
    return shifts


def _by_case(run: RunResults, read: Callable[[Reply], float | None]) -> dict[str, list[float]]:
    values = defaultdict(list)
    for reply in run.replies.values():
        if (value := read(reply)) is not None:
            values[reply.case_id].append(value)
    return values


def _means(pairs: Sequence[Sequence[float]]) -> tuple[float, float]:
    return fmean(before for before, _ in pairs), fmean(now for _, now in pairs)


def _measure_shift(
    name: str,
    cases: list[tuple[PlannedCase, tuple[float, float]]],
    higher_is_better: bool,
    summarise: Callable[[list[float]], float],
) -> MeasureShift:
    pairs, units = [pair for _, pair in cases], [*map(_means, by_unit(cases))]
    rose, fell = (
        sum(now > before + _TINY for before, now in units),
        sum(now < before - _TINY for before, now in units),
    )
    before, now = summarise([pair[0] for pair in pairs]), summarise([pair[1] for pair in pairs])
    p_value = sign_test(rose, fell)
    is_clear = p_value < ALPHA and abs(now - before) >= 0.001 and (now > before) == (rose > fell)
    direction = ("better" if (rose > fell) == higher_is_better else "worse") if is_clear else None
    return MeasureShift(name, before, now, len(pairs), higher_is_better, p_value, direction)
