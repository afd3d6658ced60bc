"""Turns a board into tables: of plain values for programs, and of text for people."""

from typing import Any, NamedTuple

from ragpill.analysis.board import Ranking
from ragpill.analysis.board_entries import Entry, Rate, Side
from ragpill.common.plain import shorten
from ragpill.reports.board import sentences
from ragpill.reports.diagnosis import causes_text
from ragpill.reports.wording import dollars, params_text, time_text
from ragpill.results.causes import failure_causes, has_known_causes
from ragpill.results.records import CAUSES


def figures(board: Ranking, entry: Entry) -> dict[str, Any]:
    """One run's figures.

    `pass_rate` and `cost` cover the whole run, but the ranking is by `shared_pass_rate`.
    """
    run, (low, high) = entry.run, entry.interval or (None, None)
    is_tested = board.best_entry is not None and entry.standing != "unranked"
    return {
        "name": run.name,
        "run_id": run.run_id,
        "rank": entry.rank,
        "standing": sentences.standing_text(board, entry),
        "pass_rate": run.summary.pass_rate,
        "shared_pass_rate": entry.rate.share if entry.rate else None,
        "interval_low": low,
        "interval_high": high,
        "differs_from_best": entry.standing in ("worse", "split") if is_tested else None,
        "cases_better": entry.cases_better,
        "cases_worse": entry.cases_worse,
        "p_value": entry.p_value,
        "adjusted_p_value": entry.adjusted_p_value,
        "errors": run.summary.error,
        "skipped": run.summary.skipped,
        "latency": entry.latency,
        "cost": run.usage.cost,
        "cost_per_1000": entry.cost_per_1000,
        "complete": run.summary.complete,
    }


def records(board: Ranking) -> list[dict[str, Any]]:
    """A flat row for each run. Params, scores and tags get prefixes, so that their names cannot clash."""
    params = dict.fromkeys(name for run in board.runs for name in run.params)
    causes = CAUSES if _has_known_causes(board) else ()
    return [
        figures(board, entry)
        | {f"param.{name}": entry.run.params.get(name) for name in params}
        | {f"cause.{cause}": failure_causes(entry.run).get(cause) for cause in causes}
        | {f"score.{score.name}": entry.scores.get(score.name) for score in board.scores}
        | {f"tag.{group}": entry.groups[group].share if entry.rate else None for group in board.groups}
        for entry in board.entries
    ]


class Column(NamedTuple):
    title: str
    cells: list[str]
    is_users: bool = False  # True if the cells hold a user's text, which markdown must escape.


def run_columns(board: Ranking) -> list[Column]:
    """The columns of the table that has a line for each run. A column that would be empty is left out."""
    entries = board.entries
    own = [entry.run.summary.rate_text for entry in entries]
    shared = [str(entry.rate or "") for entry in entries]
    is_alike = own == shared
    columns = [
        Column("#", [str(entry.number) for entry in entries]),
        Column("run", [entry.label for entry in entries], True),
        Column("passed" if is_alike else "shared checks", shared),
        Column("95% interval", [sentences.interval_text(entry) for entry in entries]),
        Column("all its checks", [] if is_alike else own),
        Column("standing", [_standing(board, entry) for entry in entries]),
        Column("why it failed", [causes_text(e.run) for e in entries] if _has_known_causes(board) else []),
        Column("latency", ["" if e.latency is None else time_text(e.latency) for e in entries]),
        Column("cost of 1,000", [dollars(entry.cost_per_1000) for entry in entries]),
        Column("params", [params_text(entry.run.params) for entry in entries], True),
    ]
    return [column for column in columns if any(column.cells)]


def _has_known_causes(board: Ranking) -> bool:
    return any(map(has_known_causes, board.runs))


def _standing(board: Ranking, entry: Entry) -> str:
    return ", ".join(filter(None, [sentences.standing_text(board, entry), sentences.p_text(entry)]))


def percent(rate: Rate) -> str:
    return str(rate).partition(" ")[0]


def widest_groups(board: Ranking) -> list[str]:
    """The tags and attributes, with those on which the runs are furthest apart first."""

    def spread(group: str) -> float:
        shares = [entry.groups[group].share for entry in board.ranked]
        return max(shares) - min(shares)

    return sorted(board.groups, key=spread, reverse=True)


def group_rows(board: Ranking, most: int) -> list[list[str]]:
    """A row for each of the widest groups: its name, its number of checks, and each ranked run's rate."""
    return [
        [shorten(group, 60), f"{board.ranked[0].groups[group].decided:,}"]
        + [percent(entry.groups[group]) for entry in board.ranked]
        for group in widest_groups(board)[:most]
    ]


def score_rows(board: Ranking) -> list[list[str]]:
    """A row for each score: its name, its number of results, and each run's mean."""
    return [
        [shorten(score.name, 60) + ("" if score.higher_is_better else " (lower is better)")]
        + [f"{score.results:,}"]
        + [f"{e.scores[score.name]:.4g}" if score.name in e.scores else "n/a" for e in board.entries]
        for score in board.scores
    ]


def same_answers(sides: list[Side]) -> list[list[Side]]:
    """Groups the runs that gave the same answer and got the same verdicts, so that it is shown only once."""
    together: dict[object, list[Side]] = {}
    for side in sides:
        verdicts = tuple((r.check.check_id, r.verdict.name, r.verdict.outcome) for r in side.results)
        together.setdefault((side.answer, side.rate, verdicts), []).append(side)
    return list(together.values())


def contrast(sides: list[Side], most: int) -> tuple[list[list[Side]], int]:
    """Picks a few different answers, including the best and the worst, and counts the runs left out."""
    answers = same_answers(sides)
    ends = [pick(answers, key=lambda same: same[0].rate.passed) for pick in (max, min)]
    chosen = list(dict.fromkeys(map(id, [*ends, *answers])))[:most]
    shown = [same for same in answers if id(same) in chosen]
    return shown, len(sides) - sum(map(len, shown))


def run_names(same: list[Side]) -> str:
    others = "".join(f", #{side.entry.number}" for side in same[1:])
    return f"#{same[0].entry.number} {same[0].entry.label}{others}"
