"""Words the causes of failures, and lays out the chart of recall, for every report."""

from typing import NamedTuple

from ragpill.analysis.differences import Differences
from ragpill.analysis.recall import RecallCurve, recall_curve
from ragpill.results.causes import failure_causes
from ragpill.results.records import Verdict
from ragpill.results.run_results import RunResults

TITLE, MOVED_TITLE = "Why", "Failed checks by cause"
# The corners of the plot in recall.html.
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 540, 24, 170
_MOST_LABELS = 10


def causes_text(run: RunResults) -> str:
    """Counts all the failed checks by their cause, as in `11 retrieval, 2 generation`."""
    counts = failure_causes(run)
    parts = [f"{count:,} {cause}" for cause, count in counts.items() if count]
    others = run.summary.failed - sum(counts.values())
    return ", ".join(parts + [f"{others:,} of other kinds"] * bool(parts and others))


def causes_line(run: RunResults) -> str:
    return (text := causes_text(run)) and f"{run.summary.failed:,} failed: {text}"


def moved_line(comparison: Differences) -> str:
    """Each cause's count in the base and in the new run, as in `retrieval 0 → 13`."""
    moved = comparison.failure_causes.items()
    return ", ".join(f"{cause} {before:,} → {now:,}" for cause, (before, now) in moved if before or now)


def explained(verdict: Verdict) -> str:
    return f"{verdict.cause}, since {verdict.cause_reason}" if verdict.cause else ""


def mark(verdict: Verdict) -> str:
    """The cause in brackets, to follow a verdict's reason. Empty if the cause is not known."""
    return f" [{verdict.cause}]" if verdict.has_known_cause else ""


def basis(curve: RecallCurve) -> str:
    """Says which answers a recall curve is the mean of."""
    left_out = f"; {curve.left_out:,} more had no sources that are known by name" if curve.left_out else ""
    return f"mean over {curve.answers:,} answer{'s' * (curve.answers != 1)} with gold sources{left_out}"


class Point(NamedTuple):
    k: int
    recall: float
    x: float
    y: float
    is_labelled: bool


class Line(NamedTuple):
    name: str
    basis: str
    points: list[Point]


def recall_lines(*runs: RunResults) -> list[Line]:
    """A line for each run that has a curve, on axes that they share."""
    curves = [(run.name, curve) for run in runs if (curve := recall_curve(run))]
    deepest = max((len(curve.recall) for _, curve in curves), default=1)
    step = -(-deepest // _MOST_LABELS)

    def point(k: int, recall: float) -> Point:
        x, y = _LEFT + (_RIGHT - _LEFT) * (k - 0.5) / deepest, _BOTTOM - (_BOTTOM - _TOP) * recall
        return Point(k, recall, round(x, 1), round(y, 1), k == 1 or k % step == 0)

    return [
        Line(name, basis(curve), [point(*each) for each in curve.recall.items()]) for name, curve in curves
    ]
