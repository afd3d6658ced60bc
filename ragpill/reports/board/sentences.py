"""The sentences that all reports of a board share."""

from collections.abc import Iterator, Sequence

from ragpill.analysis.board import Ranking
from ragpill.analysis.board_entries import Entry, Side
from ragpill.reports import wording
from ragpill.reports.wording import counted

METHOD = (
    "Intervals are 95%. p is from an exact sign test over cases against the first run, "
    "with Holm's adjustment for every pair of runs. A conversation counts as one case."
)


def _names(entries: Sequence[Entry], most: int = 3) -> str:
    names = [repr(entry.label) for entry in entries[:most]]
    names += [f"{len(entries) - most} more"] if len(entries) > most else []
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def headline(board: Ranking) -> str:
    """Says which run is the best and how sure that is, or why none is."""
    if not board.ranked:
        if not any(entry.run.summary.complete for entry in board.entries):
            return "No run is the best, since none is complete"
        return "No run is the best, since the runs share no check that passed or failed"
    first, *others = board.ranked
    if rival := board.passed_more_elsewhere:
        return (
            f"No run is the best: {first.label!r} leads on the shared checks, "
            f"but {rival.label!r} passed more checks in all"
        )
    if not board.best_entry:
        return "No run is the best, since none passed a shared check"
    if not others:
        return f"{first.label!r} is the only run" + (" that can be ranked" if len(board.entries) > 1 else "")
    among = " of the ranked runs" if len(board.ranked) < len(board.entries) else ""
    if tied := [entry for entry in others if entry.rank == 1]:
        close = [entry for entry in others if entry.rank != 1 and entry.standing == "close"]
        rest = f", and {len(close)} more cannot be told from {first_run(board)}" if close else ""
        return f"{_names([first, *tied])} tie for the highest pass rate{among}{rest}"
    if split := [entry for entry in others if entry.standing == "split"]:
        return f"{first.label!r} has the highest pass rate{among}, but {_names(split)} won on more questions"
    if close := [entry for entry in others if entry.standing == "close"]:
        return f"{first.label!r} has the highest pass rate{among}, but {_names(close)} cannot be told from it"
    return f"{first.label!r} is the best{among}, by more than chance would give"


def basis(board: Ranking) -> str:
    """Says which checks the ranking rests on."""
    if not board.ranked:
        return "Each pass rate is the run's own."
    shared = f"{counted(len(board.shared), 'check')} of {counted(board.cases, 'question')}"
    return f"Ranked on the {shared} that every ranked run decided."


def first_run(board: Ranking) -> str:
    return "the best" if board.best_entry else "the first"


def standing_text(board: Ranking, entry: Entry) -> str:
    if entry.standing == "unranked":
        return "not ranked" + ("" if entry.run.summary.complete else " (partial)")
    is_tied = entry.rank == 1 and sum(each.rank == 1 for each in board.ranked) > 1
    if is_tied and board.best_entry and entry.standing in ("first", "close"):
        return "tied for best"
    if entry.standing == "first":
        return "best" if board.best_entry else "first, but not the best"
    close = f"cannot be told from {first_run(board)}"
    return {"close": close, "split": "wins on more questions", "worse": "worse"}[entry.standing]


def p_text(entry: Entry) -> str:
    return "" if entry.adjusted_p_value is None else wording.p_text(entry.adjusted_p_value)


def interval_text(entry: Entry) -> str:
    return f"{entry.interval[0]:.1%} to {entry.interval[1]:.1%}" if entry.interval else ""


def outcome_text(side: Side) -> str:
    return side.outcome + (f" ({side.rate.passed}/{side.rate.decided})" if side.rate.decided > 1 else "")


def why_unranked(entry: Entry) -> str | None:
    """Says why a run is not ranked. Gives `None` if it is ranked, or if the reason does not lie with it."""
    if not entry.run.summary.complete:
        done = sum(outcome != "unfinished" for outcome in entry.run.case_outcomes.values())
        return (
            f"it is partial, with {done:,} of {counted(entry.run.summary.cases, 'case')} ({entry.run.status})"
        )
    gaps = entry.gaps
    if entry.rate or gaps.covered == gaps.of:
        return None
    reasons = {
        "skipped": gaps.skipped,
        "checked by another judge or evaluator version": gaps.other_version,
        "edited, filtered out or not in its sheet": gaps.absent,
    }
    listed = "; ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count)
    lacking = f"{gaps.of - gaps.covered:,} of the {counted(gaps.of, 'check')}"
    return f"it has no verdict on {lacking} that most runs have ({listed})"


def notices(board: Ranking) -> list[str]:
    """What a reader must know before trusting the board."""
    found = [
        f"{entry.label!r} is not ranked: {why}." for entry in board.entries if (why := why_unranked(entry))
    ]
    found += _differences_in_checking(board)
    if errors := [f"{n:,} in {e.label!r}" for e in board.entries if (n := e.run.summary.error)]:
        found.append(f"Checks that ended in an error, and so did not pass: {', '.join(errors)}.")
    for entry in board.entries:
        gating = entry.run.gating
        if gating and (gating.objections or gating.unstable) and (text := wording.gate_text(entry.run)):
            found.append(f"The gate of {entry.label!r} {text}.")
    about: dict[str, list[Entry]] = {}
    for entry in board.entries:
        run, partial = entry.run, wording.partial_notice(entry.run)
        for notice in (notice for notice in wording.notices(run) if notice != partial):
            about.setdefault(notice, []).append(entry)
    return found + [f"{_names(entries, len(entries))}: {notice}" for notice, entries in about.items()]


def remarks(board: Ranking) -> list[str]:
    """The headline, the basis of the ranking and the notices, for a format that has one place for text."""
    return [f"{headline(board)}.", basis(board), *notices(board)]


def _differences_in_checking(board: Ranking) -> Iterator[str]:
    """Warns of each way in which the runs were not checked alike."""
    if board.left_out and board.ranked:
        skips = ", ".join(f"{e.gaps.skipped:,} by {e.label!r}" for e in board.ranked if e.gaps.skipped)
        yield (
            f"The ranking leaves out {counted(board.left_out, 'check')} that some runs skipped, "
            "do not have, or have in another form." + (f" Skipped: {skips}." if skips else "")
        )
    if changed := board.left_out_for_version:
        yield (
            f"The judge or evaluator version differs on {counted(changed, 'check')}. "
            "To compare like with like, check the older answers again with --answers RUN."
        )
    if spare := sum(check.has_spare_attempts for check in board.shared):
        yield (
            f"The runs have different numbers of attempts on {counted(spare, 'check')}. "
            "The ranking takes as many from each run as the one with the fewest has."
        )
    if other := sum(check.line.has_other_columns for check in board.shared):
        yield (
            f"The extra columns of {counted(other, 'shared check')} differ between the runs. "
            "If an evaluator reads them, those checks are not alike."
        )
