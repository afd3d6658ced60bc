"""Lays out a board's charts. Positions are percentages, so that text keeps its size on a phone."""

import math
from collections.abc import Callable
from typing import NamedTuple

from ragpill.analysis.board import Ranking
from ragpill.analysis.board_entries import Entry

# If costs are further apart than this factor, the axis is logarithmic, or the cheap runs would crowd
# together.
_WIDEST_EVEN_AXIS = 30
# Points that are closer than this, in percent of the width and height, would hide each other's labels.
_CROWDED = (9, 5)


class Axis(NamedTuple):
    place: Callable[[float], float]
    ticks: list[tuple[float, str]]
    is_logarithmic: bool = False


class Point(NamedTuple):
    entry: Entry
    x: float
    y: float
    low: float
    high: float


class CostChart(NamedTuple):
    costs: Axis
    rates: Axis
    points: list[Point]
    # Points that lie close together share a label, which names them from left to right.
    labels: list[list[Point]]
    unpriced: list[Entry]


def _even_axis(low: float, high: float, text: Callable[[float], str]) -> Axis:
    rough = (high - low) / 4
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)

    def place(value: float) -> float:
        return round(100 * (value / step - first) / (last - first), 2)

    return Axis(place, [(place(n * step), text(n * step)) for n in range(first, last + 1)])


def rate_axis(board: Ranking) -> Axis:
    ends = [end for entry in board.ranked for end in entry.interval or ()]
    return _even_axis(min(ends), max(ends), lambda share: f"{100 * share:.6g}%")


def shading(board: Ranking) -> Callable[[float], float]:
    """Gives a function from a tag's pass rate to the strength of its colour.

    The scale starts at the lowest rate on the board, so that small gaps are visible.
    """
    lowest = min(rate.share for entry in board.ranked for rate in entry.groups.values())
    highest = max(rate.share for entry in board.ranked for rate in entry.groups.values())
    return lambda share: round(0.6 * (share - lowest) / max(highest - lowest, 0.1), 2)


def _price(amount: float) -> str:
    whole, _, fraction = f"${amount:,.10f}".rstrip("0").partition(".")
    return f"{whole}.{fraction:0<2}" if fraction else whole


def _cost_axis(costs: list[float]) -> Axis:
    low, high = min(costs), max(costs)
    if low <= 0 or high <= _WIDEST_EVEN_AXIS * low:
        return _even_axis(min(0, low), high if high > 0 else 1, _price)
    first, last = math.floor(math.log10(low)), math.ceil(math.log10(high))

    def place(cost: float) -> float:
        return round(100 * (math.log10(cost) - first) / (last - first), 2)

    powers = range(first, last + 1, math.ceil((last - first) / 4))
    return Axis(place, [(place(10.0**n), _price(10.0**n)) for n in powers], True)


def cost_chart(board: Ranking) -> CostChart | None:
    """Lays out the chart of pass rate against cost, or gives `None` if no ranked run has a known cost."""
    known = [entry.cost_per_1000 for entry in board.ranked if entry.cost_per_1000 is not None]
    if not known:
        return None
    costs, rates = _cost_axis(known), rate_axis(board)
    points = [
        Point(e, costs.place(e.cost_per_1000), *(100 - rates.place(v) for v in (e.rate.share, *e.interval)))
        for e in board.ranked
        if e.cost_per_1000 is not None and e.rate and e.interval
    ]
    labels: list[list[Point]] = []
    for point in points:
        if crowd := next((crowd for crowd in labels if _are_crowded(crowd[0], point)), None):
            crowd.append(point)
        else:
            labels.append([point])
    labels = [sorted(crowd, key=lambda point: point.x) for crowd in labels]
    return CostChart(costs, rates, points, labels, [e for e in board.ranked if e.cost_per_1000 is None])


def _are_crowded(one: Point, other: Point) -> bool:
    return abs(one.x - other.x) < _CROWDED[0] and abs(one.y - other.y) < _CROWDED[1]
