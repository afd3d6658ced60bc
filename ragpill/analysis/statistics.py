"""Confidence intervals and significance tests.

These methods assume independent units. The checks and repeats of one case tend to pass or fail together, and
so do the turns of a conversation. So "case" here means a whole conversation, or a question on its own.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import NormalDist
from typing import TypeVar

from ragpill.results.records import PlannedCase

_Z = NormalDist().inv_cdf(0.975)
ALPHA = 0.05

Interval = tuple[float, float]
Value = TypeVar("Value")


def by_unit(values: Iterable[tuple[PlannedCase, Value]]) -> list[list[Value]]:
    """Groups values by the independent unit that their case is in: its conversation, or else itself."""
    units: defaultdict[tuple[str, str], list[Value]] = defaultdict(list)
    for case, value in values:
        unit = ("conversation", case.conversation_id) if case.conversation_id else ("case", case.case_id)
        units[unit].append(value)
    return list(units.values())


def rate_interval(cases: Sequence[tuple[float, float]]) -> Interval | None:
    """Wilson's 95% interval for a pass rate, from each case's numbers of passed and decided checks.

    It uses the effective sample size, which is smaller the more a case's checks pass or fail together.
    """
    cases = [case for case in cases if case[1]]
    total = sum(decided for _, decided in cases)
    if not total:
        return None
    rate = sum(passed for passed, _ in cases) / total
    variance = sum((passed - rate * decided) ** 2 for passed, decided in cases) / total**2
    size = min(total, rate * (1 - rate) / variance) if variance > 1e-15 else len(cases)
    centre = (rate + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
    margin = _Z * math.sqrt(rate * (1 - rate) / size + _Z**2 / (4 * size**2)) / (1 + _Z**2 / size)
    return max(0.0, min(rate, centre - margin)), min(1.0, max(rate, centre + margin))


def difference_interval(cases: Sequence[tuple[float, float]]) -> Interval:
    """A 95% interval for the change in pass rate, from each case's change in passed checks and its size.

    This is Agresti and Min's interval, extended to cases of any size. It adds half a case that got better,
    half a case that got worse and one that stayed the same, so that a small sample never gives an interval of
    zero width.
    """
    checks = sum(size for _, size in cases)
    typical = sum(size**2 for _, size in cases) / checks  # The mean size of the case that a check belongs to.
    weighted = [(1.0, change, size) for change, size in cases]
    weighted += [(0.5, typical, typical), (0.5, -typical, typical), (1.0, 0.0, typical)]
    total = sum(weight * size for weight, _, size in weighted)
    centre = sum(weight * change for weight, change, _ in weighted) / total
    margin = (
        _Z
        * math.sqrt(sum(weight * (change - centre * size) ** 2 for weight, change, size in weighted))
        / total
    )
    observed = sum(change for change, _ in cases) / checks
    return max(-1.0, min(observed, centre - margin)), min(1.0, max(observed, centre + margin))


def sign_test(better: int, worse: int) -> float:
    """The exact two-sided p-value of the sign test. If each case has one check, this is McNemar's test."""
    count, fewer = better + worse, min(better, worse)
    if count <= 1000:
        return min(1.0, 2 * sum(math.comb(count, k) for k in range(fewer + 1)) / (1 << count))
    whole = math.lgamma(count + 1) - count * math.log(2)
    return min(
        1.0,
        2 * sum(math.exp(whole - math.lgamma(k + 1) - math.lgamma(count - k + 1)) for k in range(fewer + 1)),
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusts p-values by Holm's method, because one of many groups would otherwise differ by chance."""
    adjusted, floor = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = adjusted[index] = max(floor, min(1.0, p_values[index] * (len(p_values) - rank)))
    return adjusted


def percentile(values: Sequence[float], share: float) -> float:
    """The value below which this share of the values lies, by the nearest-rank method."""
    return sorted(values)[max(0, math.ceil(share * len(values)) - 1)]
