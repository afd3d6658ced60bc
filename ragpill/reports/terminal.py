"""Runs and comparisons in the terminal: what went wrong first, and the totals last, where the eye lands."""

from contextlib import suppress
from itertools import zip_longest

from rich.console import Console
from rich.text import Text

from ragpill.analysis.differences import KINDS, Change, Differences
from ragpill.common.plain import printable, shorten
from ragpill.reports import diagnosis, wording
from ragpill.reports.analyses import shown_analyses
from ragpill.reports.counts import count_of, count_text
from ragpill.results.groups import weakest_first
from ragpill.results.records import PlannedCase, Verdict
from ragpill.results.run_results import RunResults

MOST_SHOWN = 20
_MOST_GROUPS = 6
_COLOURS = {
    "passed": "green",
    "fixed": "green",
    "better": "green",
    "failed": "red",
    "regressed": "red",
    "worse": "red",
    "error": "magenta",
}


class Lines:
    """Users' text is never read as markup."""

    def __init__(self) -> None:
        self._text = Text()

    def add(self, *parts: str | tuple[str, str]) -> None:
        for part in parts:
            text, style = (part, "") if isinstance(part, str) else part
            self._text.append(printable(text), _COLOURS.get(style, style))
        self._text.append("\n")

    def print(self) -> None:
        console = Console(force_jupyter=False, soft_wrap=True)
        with console.capture() as captured:  # left to itself, rich ends the process if the pipe is closed
            console.print(self._text, end="")
        print_text(captured.get(), end="")


def print_text(text: str, end: str = "\n") -> None:
    """A reader that has gone, as after `| head`, must not cost the run its reports or its upload."""
    with suppress(OSError, ValueError):
        print(text, end=end, flush=True)


def print_run(run: RunResults, *, in_full: bool = True) -> None:
    """Unless it is `in_full`, this leaves out the failed cases."""
    lines = Lines()
    troubled = wording.failed_cases(run) + [
        case
        for case in run.planned.values()
        if run.case_outcomes[case.case_id] != "failed" and case.repeat > 1 and wording.faults(run, case)
    ]
    troubled = troubled if in_full else []
    for case in troubled[:MOST_SHOWN]:
        _add_case(lines, run, case)
    if len(troubled) > MOST_SHOWN:
        lines.add(
            f"… and {len(troubled) - MOST_SHOWN:,} more. "
            f"`ragpill report {run.run_id} --out report.html` has all.\n"
        )
    lines.add((f"Run {run.name!r} ({run.run_id})", "bold"))
    for notice in wording.notices(run):
        lines.add((f"  {notice}", "bold yellow"))
    summary = run.summary
    lines.add(
        "  Checks   ", (wording.checks_line(run), "failed" if summary.failed or summary.error else "passed")
    )
    lines.add("  Cases    ", wording.cases_line(run))
    if weak := [(name, tally) for name, tally in weakest_first(run) if tally.passed < tally.decided]:
        lines.add("  Weakest  ", ", ".join(f"{shorten(name, 30)} {t.rate_text}" for name, t in weak[:3]))
    for name, text in wording.measurements(run):
        lines.add(f"  {shorten(name, 40):<8} {text}")
    for title, text, table in shown_analyses(run):
        lines.add(f"  {shorten(title, 60):<8} {shorten(text, 400)}".rstrip())
        cells = [[shorten(cell, 30) for cell in row] for row in table]
        widths = [max(map(len, column)) for column in zip_longest(*cells, fillvalue="")]
        for row in cells:
            lines.add(f"    {'  '.join(map(str.ljust, row, widths))}".rstrip())
    lines.print()


def _add_case(lines: Lines, run: RunResults, case: PlannedCase) -> None:
    faults, outcome = wording.faults(run, case), run.case_outcomes[case.case_id]
    heading = (
        ("FAILED ", "bold red")
        if outcome == "failed"
        else ("FLAKY " if outcome == "passed" else "UNFINISHED ", "yellow")
    )
    attempts = wording.attempts_text(run, case)
    lines.add(heading, (case.label(200), "bold"), f"  ({attempts})" if attempts else "")
    if faults and faults[0].reply.error:
        places = shorten(", ".join(filter(None, (run.place(result.check) for result in faults))))
        lines.add("  ", ("error", "error"), f" {places}: {shorten(faults[0].verdict.reason, 400)}")
    elif faults:
        lines.add(("  answer: ", "dim"), shorten(faults[0].answer, 300) or "(empty)")
        for result in faults[:10]:
            verdict = result.verdict
            lines.add(
                "  ",
                (verdict.outcome, verdict.outcome),
                f" {wording.check_label(run, result)}: {shorten(verdict.reason, 400)}",
            )
            _add_cause(lines, verdict, "    ")
    lines.add()


def _add_cause(lines: Lines, verdict: Verdict, indent: str) -> None:
    if verdict.has_known_cause:
        lines.add((f"{indent}cause: {diagnosis.explained(verdict)}", "dim"))


def print_comparison(comparison: Differences) -> None:
    lines = Lines()
    for kind, changes in comparison.changes.items():
        is_flip = kind in ("regressed", "fixed", "no_longer_checked")
        limit = MOST_SHOWN if kind == "regressed" else 5
        if changes:
            lines.add((f"{KINDS[kind]} ({count_text(comparison, kind)})", _COLOURS.get(kind, "bold")))
            for change in changes[:limit]:
                _add_change(lines, comparison, change, in_full=is_flip)
            lines.add(f"  … and {len(changes) - limit:,} more\n" if len(changes) > limit else "")
    base, new, overall = comparison.base, comparison.new, comparison.overall
    lines.add((f"{base.name!r} ({base.run_id}) → {new.name!r} ({new.run_id})", "bold"))
    for notice in wording.comparison_notices(comparison):
        lines.add((f"  {notice}", "bold yellow"))
    counts = ", ".join(
        f"{count_of(comparison, kind).number:,} {KINDS[kind].lower()}"
        for kind, found in comparison.changes.items()
        if found
    )
    counts += " (checks, at the first answer)" if comparison.unstable else ""
    lines.add(
        (f"  {wording.comparison_verdict(comparison)}.", wording.verdict_tone(comparison)), f" {counts}"
    )
    if overall:
        lines.add(f"  {wording.overall_text(overall)}")
    for shift in [shift for shift in comparison.groups if shift.cases_better or shift.cases_worse][
        :_MOST_GROUPS
    ]:
        lines.add(
            f"    {shorten(shift.group, 24):<24} {wording.rates_text(shift)}  ",
            (shift.direction or "", shift.direction or ""),
        )
    if moved := diagnosis.moved_line(comparison):
        lines.add(f"  {diagnosis.MOVED_TITLE}: {moved}")
    for measure in comparison.measures:
        lines.add(f"  {shorten(measure.name, 40)}: {wording.measure_text(measure)}")
    for title, cases in wording.asked_again(comparison):
        lines.add(f"  {title}:")
        for text in cases[:MOST_SHOWN]:
            lines.add(f"    {text}")
        if len(cases) > MOST_SHOWN:
            lines.add(f"    … and {len(cases) - MOST_SHOWN:,} more")
    if comparison.flaky:
        lines.add(f"  Flaky cases: {len(comparison.flaky):,}")
    lines.print()


def _add_change(lines: Lines, comparison: Differences, change: Change, *, in_full: bool) -> None:
    lines.add(
        f"  {wording.change_label(comparison, change)}  ",
        (change.label(120), "bold"),
        (f"  {wording.cause_text(change)}", "dim"),
    )
    for label, side in (("before", change.base), ("now   ", change.new)):
        if side and (in_full or side is (change.new or change.base)):
            lines.add(
                f"    {label} ",
                (side.outcome, side.outcome),
                f": {shorten(side.shown.verdict.reason, 200)}",
            )
            if in_full:
                lines.add((f"           {shorten(side.shown.answer, 200)}", "dim"))
            _add_cause(lines, side.shown.verdict, "           ")
