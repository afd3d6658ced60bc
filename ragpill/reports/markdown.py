"""Writes `.md` that is short enough for a pull-request comment, which GitHub limits to 65,536 characters."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ragpill.analysis.differences import KINDS, Differences
from ragpill.common.plain import printable, shorten
from ragpill.reports import diagnosis, wording
from ragpill.reports.analyses import shown_analyses
from ragpill.reports.counts import count_text
from ragpill.reports.excerpts import first_cases, first_changes, first_faults
from ragpill.results.groups import weakest_first
from ragpill.results.records import PlannedCase
from ragpill.results.run_results import RunResults

_MOST_ITEMS = 12
_MOST_FAULTS = 3
_LONGEST = 60_000


def code_span(text: str, width: int = 160) -> str:
    """Wraps a user's text in a code span, so that no link, mention, image or tag in it takes effect."""
    text = printable(shorten(text, width)) or "(empty)"
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def table_lines(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    for cells in (header, ["---"] * len(header), *rows):
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _table(header: list[str], rows: list[list[str]]) -> Iterator[str]:
    if rows:
        yield from table_lines(header, rows[:_MOST_ITEMS])
        yield _more(len(rows))


def _more(count: int) -> str:
    return f"\n… and {count - _MOST_ITEMS:,} more.\n" if count > _MOST_ITEMS else ""


def _notices(notices: list[str], is_complete: bool) -> Iterator[str]:
    return (
        f"**{'Note' if is_complete else 'Not complete'}.** {code_span(notice, 600)}\n" for notice in notices
    )


def write_lines(path: Path, lines: list[str]) -> None:
    text = "\n".join(lines)
    if len(text) > _LONGEST:
        text = text[:_LONGEST].rpartition("\n")[0] + "\n\n… cut to fit a comment.\n"
    path.write_text(text, encoding="utf-8")


def write_run(run: RunResults, comparison: Differences | None, path: Path) -> None:
    write_lines(
        path, [*_run(run, with_failures=comparison is None), *(_comparison(comparison) if comparison else ())]
    )


def write_comparison(comparison: Differences, path: Path) -> None:
    write_lines(path, list(_comparison(comparison)))


def _run(run: RunResults, *, with_failures: bool) -> Iterator[str]:
    yield f"## ragpill: {code_span(run.name)}\n"
    yield from _notices(wording.notices(run), run.summary.complete)
    interval = wording.interval_text(run)
    yield f"- **Checks:** {wording.checks_line(run)}" + (f" ({interval})" if interval else "")
    yield f"- **Cases:** {wording.cases_line(run)}"
    yield from (f"- {code_span(name)}: {code_span(text)}" for name, text in wording.measurements(run))
    yield ""
    for title, text, table in shown_analyses(run):
        yield f"{code_span(title)}{': ' + code_span(text, 400) if text else ''}\n"
        cells = [[code_span(cell, 40) for cell in row] for row in table]
        yield from _table(cells[0], cells[1:]) if cells else ()
    if not with_failures:
        return
    yield from _cases("Failed cases", run, wording.failed_cases(run))
    yield from _cases("Cases that failed on some attempts", run, wording.failed_on_some_attempts(run))
    yield from _table(
        ["Tag or attribute", "Passed"],
        [[code_span(name), tally.rate_text] for name, tally in weakest_first(run)],
    )


def _cases(title: str, run: RunResults, cases: list[PlannedCase]) -> Iterator[str]:
    if not cases:
        return
    yield f"### {title} ({len(cases):,})\n"
    shown, other_cases = first_cases(run, cases, _MOST_ITEMS)
    for case in shown:
        yield f"- {code_span(case.label(160))} {wording.attempts_text(run, case)}"
        faults, other_faults = first_faults(wording.faults(run, case), _MOST_FAULTS)
        for answer, results in wording.by_answer(faults):
            yield f"  - {answer}: {code_span(results[0].answer, 240)}"
            for result in results:
                yield (
                    f"  - **{result.verdict.outcome}** {code_span(wording.check_label(run, result))}: "
                    f"{code_span(result.verdict.reason, 240)}{diagnosis.mark(result.verdict)}"
                )
        if other_faults:
            yield f"  - {other_faults}"
    yield f"\n{other_cases}.\n" if other_cases else ""


def _comparison(comparison: Differences) -> Iterator[str]:
    yield f"## {wording.comparison_verdict(comparison)}\n"
    yield f"{code_span(comparison.base.name)} → {code_span(comparison.new.name)}\n"
    yield from _notices(wording.comparison_notices(comparison), comparison.complete)
    if comparison.overall:
        yield f"{wording.overall_text(comparison.overall)}\n"
    if causes := diagnosis.moved_line(comparison):
        yield f"- {diagnosis.MOVED_TITLE}: {causes}"
    if unchecked := wording.unchecked_text(comparison):
        yield f"- Not checked: {unchecked}"
    yield from (
        f"- {code_span(measure.name)}: {wording.measure_text(measure)}" for measure in comparison.measures
    )
    yield ""
    for title, cases in wording.asked_again(comparison):
        yield f"**{title}**\n"
        yield from (f"- {code_span(text)}" for text in cases[:_MOST_ITEMS])
        yield _more(len(cases))
    moved = [shift for shift in comparison.groups if shift.cases_better or shift.cases_worse]
    rows = [
        [code_span(shift.group), wording.rates_text(shift), wording.difference_text(shift)] for shift in moved
    ]
    yield from _table(["Tag or attribute", "Passed", "Change"], rows)
    for kind, changes in comparison.changes.items():
        if changes:
            yield (
                f"<details{' open' if kind == 'regressed' else ''}><summary>{KINDS[kind]} "
                f"({count_text(comparison, kind)})</summary>\n"
            )
            shown, rest = first_changes(changes, _MOST_ITEMS)
            for change in shown:
                yield (
                    f"- {code_span(change.label(160))} {code_span(wording.change_label(comparison, change))} "
                    f"{wording.cause_text(change)}"
                )
                for label, side in (("before", change.base), ("now", change.new)):
                    if side:
                        yield (
                            f"  - {label} **{side.outcome}**{wording.share_text(side)}: "
                            f"{code_span(side.shown.verdict.reason, 120)} "
                            f"on {code_span(side.shown.answer, 120)}{diagnosis.mark(side.shown.verdict)}"
                        )
            yield (f"\n{rest}.\n" if rest else "") + "\n</details>\n"
    yield from _cases("Flaky cases", comparison.new, wording.unlisted_flaky_cases(comparison))
