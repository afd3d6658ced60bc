"""Puts what a dataset's report evaluators found into one form that every report can show."""

from typing import Any, NamedTuple

from ragpill.common.plain import to_text
from ragpill.results.run_results import RunResults

_MOST_ROWS = 50


class Shown(NamedTuple):
    title: str
    text: str
    table: list[list[str]]  # The first row is the header. It is empty if the analysis is only a text.


def shown_analyses(run: RunResults) -> list[Shown]:
    if not run.analyses:
        return []
    broken = (Shown(name, f"error: {error}", []) for name, error in run.analyses.failures)
    return [*map(_shown, run.analyses.found), *broken]


def _shown(analysis: dict[str, Any]) -> Shown:
    title, kind = analysis["title"], analysis["type"]
    if kind == "scalar":
        return Shown(title, f"{_cell(analysis['value'])} {analysis['unit'] or ''}".strip(), [])
    if kind == "table":
        header, rows = analysis["columns"], analysis["rows"]
    elif kind == "confusion_matrix":
        labels = analysis["class_labels"]
        header = ["expected \\ predicted", *labels]
        rows = [[label, *counts] for label, counts in zip(labels, analysis["matrix"], strict=False)]
    else:
        return Shown(title, "; ".join(map(_curve, analysis.get("curves", ()))), [])
    left_out = f"the first {_MOST_ROWS} of {len(rows):,} rows" if len(rows) > _MOST_ROWS else ""
    table = [[_cell(value) for value in row[: _MOST_ROWS + 1]] for row in (header, *rows[:_MOST_ROWS])]
    return Shown(title, "; ".join(filter(None, [analysis["description"], left_out])), table)


def _curve(curve: dict[str, Any]) -> str:
    area = "" if curve.get("auc") is None else f", AUC {_cell(curve['auc'])}"
    return f"{curve['name']}: {len(curve['points']):,} points{area}"


def _cell(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else to_text(value)
