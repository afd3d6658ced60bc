"""Prints runs and comparisons in about one screen: the first few failures once, and then the totals."""

from contextlib import suppress
from itertools import zip_longest

from rich.console import Console
from rich.text import Text

from ragpill.analysis.differences import KINDS, Change, Differences
from ragpill.common.plain import printable, shorten
from ragpill.reports import diagnosis, wording
from ragpill.reports.analyses import shown_analyses
from ragpill.reports.counts import count_of, count_text
from ragpill.reports.excerpts import as_argument, first_cases, first_changes, first_faults
from ragpill.results.groups import weakest_first
from ragpill.results.records import PlannedCase, Verdict
from ragpill.results.run_results import RunResults

_FEW = 3
# `ragpill report` is run in order to read the failures, so it lists more of them.
_MOST_IN_A_REPORT = 20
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
    """Collects coloured lines to print. Text from a sheet or an answer is never read as markup."""

    def __init__(self) -> None:
        self._text = Text()

    def add(self, *parts: str | tuple[str, str]) -> None:
        """Adds a line. Each part is a text, or a text with a style or with an outcome that has a colour."""
        for part in parts:
            text, style = (part, "") if isinstance(part, str) else part
            self._text.append(printable(text), _COLOURS.get(style, style))
        self._text.append("\n")

    def print(self) -> None:
        console = Console(force_jupyter=False, soft_wrap=True)
        with (
            console.capture() as captured
        ):  # If rich printed this itself, a closed pipe would end the process.
            console.print(self._text, end="")
        print_text(captured.get(), end="")


def print_text(text: str, end: str = "\n") -> None:
    """Prints, and ignores a closed pipe, as after `| head`, so that reports and the upload still happen."""
    with suppress(OSError, ValueError):
        print(text, end=end, flush=True)


def print_run(run: RunResults, *, in_full: bool = True) -> None:
    """Prints a run that has just ended.

    A run with a baseline lists no failures here, because the comparison that follows it lists them.

    Args:
        run: The run.
        in_full: False for one variant of a sweep, whose figures the board will show.
    """
    lines = Lines()
    if not in_full:
        _add_variant(lines, run)
    elif run.start.baseline:
        _add_summary(lines, run, before_a_comparison=True)
    else:
        _add_cases(lines, run, _FEW)
        _add_summary(lines, run)
    lines.print()


def print_report(run: RunResults, comparison: Differences | None) -> None:
    """Prints a stored run. With a comparison, the failures are listed as changes instead of as cases."""
    lines = Lines()
    if not comparison:
        _add_cases(lines, run, _MOST_IN_A_REPORT)
    _add_summary(lines, run)
    if comparison:
        lines.add()
        _add_comparison(lines, comparison, _MOST_IN_A_REPORT)
    lines.print()


def print_comparison(comparison: Differences) -> None:
    lines = Lines()
    _add_comparison(lines, comparison, _FEW)
    lines.print()


def _add_cases(lines: Lines, run: RunResults, most: int) -> None:
    cases, rest = first_cases(run, wording.failed_cases(run) + wording.failed_on_some_attempts(run), most)
    is_cut = bool(rest)
    for case in cases:
        is_cut |= _add_case(lines, run, case)
    if is_cut:
        command = f"ragpill report {as_argument(run)} --out report.html"
        lines.add(f"{rest}. " if rest else "", f"To see all: {command}\n")


def _add_case(lines: Lines, run: RunResults, case: PlannedCase) -> bool:
    """Returns whether some of the case's faults were left out."""
    outcome, attempts = run.case_outcomes[case.case_id], wording.attempts_text(run, case)
    heading = {"failed": ("FAILED ", "bold red"), "passed": ("FLAKY ", "yellow")}.get(
        outcome, ("UNFINISHED ", "yellow")
    )
    lines.add(heading, (case.label(200), "bold"), f"  ({attempts})" if attempts else "")
    faults = wording.faults(run, case)
    # When the app fails, every check of that attempt has the same error, so they share one line.
    for _, results in wording.by_answer([result for result in faults if result.reply.error]):
        places = shorten(", ".join(filter(None, (run.place(result.check) for result in results))))
        lines.add("  ", ("error", "error"), f" {places}: {shorten(results[0].verdict.reason, 400)}")
    shown, rest = first_faults([result for result in faults if not result.reply.error], _FEW)
    for title, results in wording.by_answer(shown):
        lines.add((f"  {title}: ", "dim"), shorten(results[0].answer, 300) or "(empty)")
        for result in results:
            verdict = result.verdict
            lines.add(
                "  ",
                (verdict.outcome, verdict.outcome),
                f" {wording.check_label(run, result)}: {shorten(verdict.reason, 400)}",
            )
            _add_cause(lines, verdict, "    ")
    lines.add(f"  {rest}\n" if rest else "")
    return bool(rest)


def _add_cause(lines: Lines, verdict: Verdict, indent: str) -> None:
    if verdict.has_known_cause:
        lines.add((f"{indent}cause: {diagnosis.explained(verdict)}", "dim"))


def _checks(run: RunResults) -> tuple[str, str]:
    return wording.checks_line(run), "failed" if run.summary.failed or run.summary.error else "passed"


def _add_variant(lines: Lines, run: RunResults) -> None:
    """Adds a run's counts, and whatever else the board will not show."""
    lines.add((f"Run {run.name!r} ({run.run_id}): ", "bold"), _checks(run))
    if notice := wording.partial_notice(run):
        lines.add((f"  {notice}", "bold yellow"))
    errors = (r for r in run.results() if r.verdict.outcome == "error") if run.summary.error else iter(())
    if error := next(errors, None):
        lines.add(f"  First error, {wording.check_label(run, error)}: {shorten(error.verdict.reason, 400)}")
    if judge := wording.judge_text(run):
        lines.add(f"  Judge    {judge}")
    _add_analyses(lines, run)


def _add_summary(lines: Lines, run: RunResults, *, before_a_comparison: bool = False) -> None:
    lines.add((f"Run {run.name!r} ({run.run_id})", "bold"))
    for notice in wording.notices(run):
        lines.add((f"  {notice}", "bold yellow"))
    lines.add("  Checks   ", _checks(run))
    lines.add("  Cases    ", wording.cases_line(run))
    if weak := [(name, tally) for name, tally in weakest_first(run) if tally.passed < tally.decided]:
        lines.add("  Weakest  ", ", ".join(f"{shorten(name, 30)} {t.rate_text}" for name, t in weak[:_FEW]))
    for name, text in wording.measurements(run):
        if name == wording.GATE and before_a_comparison and run.gating:  # The comparison names the cases.
            text = "does not hold" if run.gating.objections else "holds"
        lines.add(f"  {shorten(name, 40):<8} {text}")
    _add_analyses(lines, run)


def _add_analyses(lines: Lines, run: RunResults) -> None:
    for title, text, table in shown_analyses(run):
        lines.add(f"  {shorten(title, 60):<8} {shorten(text, 400)}".rstrip())
        cells = [[shorten(cell, 30) for cell in row] for row in table]
        widths = [max(map(len, column)) for column in zip_longest(*cells, fillvalue="")]
        for row in cells:
            lines.add(f"    {'  '.join(map(str.ljust, row, widths))}".rstrip())


def _add_comparison(lines: Lines, comparison: Differences, most: int) -> None:
    is_cut = _add_changes(lines, comparison, most)
    is_cut |= _add_flaky_cases(lines, comparison, most)
    base, new = comparison.base, comparison.new
    lines.add((f"{base.name!r} ({base.run_id}) → {new.name!r} ({new.run_id})", "bold"))
    _add_verdict(lines, comparison)
    is_cut |= _add_further_tries(lines, comparison, most)
    if is_cut:
        lines.add(
            f"To see all: ragpill report {as_argument(new)} --baseline {as_argument(base)} --out report.html"
        )


def _add_changes(lines: Lines, comparison: Differences, most: int) -> bool:
    """Lists the first changes of each kind, and returns whether any were left out."""
    is_cut = False
    for kind, changes in comparison.changes.items():
        if not changes:
            continue
        lines.add((f"{KINDS[kind]} ({count_text(comparison, kind)})", _COLOURS.get(kind, "bold")))
        # Regressions get the most room. With the default length, each other kind gets one example.
        shown, rest = first_changes(changes, most if kind == "regressed" else most // _FEW)
        for change in shown:
            _add_change(lines, comparison, change)
        lines.add(f"  {rest}\n" if rest else "")
        is_cut |= bool(rest)
    return is_cut


def _add_change(lines: Lines, comparison: Differences, change: Change) -> None:
    lines.add(
        f"  {wording.change_label(comparison, change)}  ",
        (change.label(120), "bold"),
        (f"  {wording.cause_text(change)}", "dim"),
    )
    has_flipped = change.kind in ("regressed", "fixed", "no_longer_checked")
    for label, side in (("before", change.base), ("now   ", change.new)):
        is_latest = side is (change.new or change.base)
        if side and (has_flipped or is_latest):
            reason = shorten(side.shown.verdict.reason, 200)
            lines.add(f"    {label} ", (side.outcome, side.outcome), f"{wording.share_text(side)}: {reason}")
            if has_flipped and is_latest:
                lines.add((f"           answer: {shorten(side.shown.answer, 200)}", "dim"))
            _add_cause(lines, side.shown.verdict, "           ")


def _add_flaky_cases(lines: Lines, comparison: Differences, most: int) -> bool:
    """Lists the flaky cases that no list of changes explains, and returns whether any were left out."""
    cases, rest = first_cases(comparison.new, wording.unlisted_flaky_cases(comparison), most // _FEW)
    is_cut = bool(rest)
    for case in cases:
        is_cut |= _add_case(lines, comparison.new, case)
    if rest:
        lines.add(f"{rest}\n")
    return is_cut


def _add_verdict(lines: Lines, comparison: Differences) -> None:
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
    if comparison.overall:
        lines.add(f"  {wording.overall_text(comparison.overall)}")
    # A group is listed only if it moved by more than chance would give. The report files have all of them.
    for shift in [shift for shift in comparison.groups if shift.direction][:_FEW]:
        direction = str(shift.direction)
        lines.add(f"    {shorten(shift.group, 24):<24} {wording.rates_text(shift)}  ", (direction, direction))
    if causes := diagnosis.moved_line(comparison):
        lines.add(f"  {diagnosis.MOVED_TITLE}: {causes}")
    if unchecked := wording.unchecked_text(comparison):
        lines.add(f"  Not checked: {unchecked}")
    for measure in filter(wording.has_moved, comparison.measures):
        lines.add(f"  {shorten(measure.name, 40)}: {wording.measure_text(measure)}")
    if comparison.flaky:
        lines.add(f"  Flaky cases: {len(comparison.flaky):,}")


def _add_further_tries(lines: Lines, comparison: Differences, most: int) -> bool:
    """Says what came of asking the regressed cases again, and returns whether any case went unnamed."""
    if text := wording.further_answers_text(comparison.new) if comparison.is_gated else "":
        lines.add(f"  The gate asked for {text}.")
    is_cut = False
    for title, cases in wording.asked_again(comparison):
        rest = f"; {wording.left_out_text(len(cases) - most, 'case', 0)}" if cases[most:] else ""
        lines.add(f"  {title}: {'; '.join(cases[:most])}{rest}")
        is_cut |= bool(rest)
    return is_cut
