"""`ragpill runs`, `report`, `compare` and `review`."""

from pathlib import Path
from typing import Annotated

import typer

from ragpill.cli import arguments as shared
from ragpill.cli.app import ExitCode, app, shown
from ragpill.errors import TrackingError, UsageError


@app.command()
def runs(limit: Annotated[int, typer.Option(min=1, help="How many of the newest to list.")] = 30) -> None:
    """List the runs, with their params, cost, and change since the run before of the same sheet."""
    from ragpill.common.plain import shorten
    from ragpill.reports.wording import date_text, params_text
    from ragpill.results.records import OUTCOMES
    from ragpill.results.stored_runs import stored_runs
    from ragpill.results.summary import Tally

    rows, earlier, stored = [], dict[object, float](), stored_runs()
    costs = {run.path: _cost_text(run.path) for run in stored[:limit]}
    for path, start, end in reversed(stored):
        rate, trend, status = "", "", end.status if end else "unfinished"
        if end and status == "finished":
            tally = Tally(**{outcome: end.summary[outcome] for outcome in OUTCOMES})
            rate = tally.rate_text
            if start.only_some_cases:
                rate += " (filtered)"
            elif (share := tally.pass_rate) is not None:
                series = (start.sheets, start.only_tags) if start.sheets else start.name
                trend = "█" * round(10 * share) + "░" * (10 - round(10 * share))
                trend += f" {100 * (share - earlier[series]):+.1f}" if series in earlier else ""
                earlier[series] = share
        started = date_text(start.time)
        sheets = shorten(", ".join(Path(sheet).name for sheet in start.sheets), 30)
        params = params_text(start.params, 60)
        about = [start.run_id, started, shorten(start.name, 30), sheets]
        rows.append([*about, rate or f"{status} (partial)", trend, costs.get(path, ""), params])
    if not rows:
        print("No runs yet. `ragpill init` writes a sheet to start with.")
        return
    table = [
        ["run", "started", "name", "sheet", "checks passed", "trend", "cost", "params"],
        *rows[::-1][:limit],
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        print(shown("  ".join(map(str.ljust, row, widths)).rstrip()))
    if len(rows) > limit:
        print(f"… and {len(rows) - limit:,} older; --limit shows more.")


def _cost_text(run_file: Path) -> str:
    """What a run's answers cost. Only the replies are read from its file, which keeps the list quick."""
    from ragpill.reports.wording import dollars
    from ragpill.results.records import Reply
    from ragpill.results.runfile import RunReader
    from ragpill.results.spending import Spending

    records = RunReader(run_file, skip=("spans", "table", "case", "grading", "analyses"))
    try:
        replies = {(r.case_id, r.attempt): r for r in records if isinstance(r, Reply)}
    except (UsageError, OSError):
        return dollars(None)  # One damaged file must not hide the other runs.
    return dollars(Spending.of(replies.values()).usage.cost)


@app.command()
def report(
    run: shared.RunArgument = "latest",
    out: shared.OutOption = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="RUN", help="Show the change since this run.")
    ] = None,
) -> None:
    """Show a run, or write it as a report."""
    from ragpill.api.runs import compare, load_run
    from ragpill.reports import save_run
    from ragpill.reports.terminal import print_report

    loaded = load_run(run)
    comparison = compare(baseline, loaded) if baseline else None
    for path in out or []:
        print(f"Wrote {save_run(loaded, path, comparison)}")
    if not out:
        print_report(loaded, comparison)


@app.command()
def compare(
    base: Annotated[str, typer.Argument(metavar="BASE", help="The earlier run.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The later run.")] = "latest",
    more: Annotated[
        list[str] | None, typer.Argument(metavar="[RUN]...", help="Further runs, to rank all on a board.")
    ] = None,
    out: shared.OutOption = None,
    gate: Annotated[
        bool, typer.Option("--gate", help="Exit 1 if a case that passed no longer does.")
    ] = False,
) -> None:
    """Show what got better or worse between two runs, or rank three or more."""
    from ragpill.api import runs
    from ragpill.api.gating import baseline_gate
    from ragpill.reports.terminal import print_comparison
    from ragpill.reports.wording import gate_line

    if more and gate:
        raise UsageError(f"--gate takes two runs, a baseline and a later one, but {2 + len(more)} are given.")
    if more:
        _show_board([base, new, *more], out or [])
        return
    later = runs.load_run(new)
    its_gate, notes = baseline_gate(base, later.start) if gate else (None, [])
    for note in notes:
        print(note)
    baseline = its_gate and its_gate.baseline
    comparison = runs.Comparison(baseline, later, is_gated=True) if baseline else runs.compare(base, later)
    print_comparison(comparison)
    for path in out or []:
        print(f"Wrote {comparison.save(path)}")
    if its_gate and (objections := its_gate.objections(later, comparison)):
        print(shown(gate_line(objections)))
        raise typer.Exit(ExitCode.GATE_FAILED)


def _show_board(references: list[str], out: list[Path]) -> None:
    from ragpill.api.boards import Board
    from ragpill.api.runs import load_run
    from ragpill.reports.board import print_board

    board = Board([load_run(reference) for reference in references])
    print_board(board)
    for path in out:
        print(f"Wrote {board.save(path)}")


@app.command()
def review(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A results file with the expert's work.")
    ] = None,
    run: Annotated[
        str | None, typer.Option(metavar="RUN", help="Measure this run against the verdicts.")
    ] = None,
    update: Annotated[
        str | None,
        typer.Option(metavar="SHEET", help="Apply the edited, added and deleted rows to this sheet."),
    ] = None,
) -> None:
    """Take in an expert's verdicts and changes, and show how far the checks agree."""
    from ragpill.api import reviewing

    outcome = reviewing.review(file, run=run, update=update)
    print(shown(str(outcome)))
    if outcome.mlflow_error:
        raise TrackingError(outcome.mlflow_error)
    if outcome.conflicts:
        raise typer.Exit(ExitCode.GATE_FAILED)
