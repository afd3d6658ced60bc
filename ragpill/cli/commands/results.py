"""`ragpill runs`, `report`, `compare` and `review`."""

import datetime
from pathlib import Path
from typing import Annotated

import typer

from ragpill.cli import arguments as shared
from ragpill.cli.app import ExitCode, app, shown
from ragpill.cli.finishing import baseline_gate
from ragpill.errors import TrackingError


@app.command()
def runs(limit: Annotated[int, typer.Option(min=1, help="How many of the newest to list.")] = 30) -> None:
    """List the runs, each with its change since the run before it of the same sheet."""
    from ragpill.common.plain import shorten
    from ragpill.results.records import OUTCOMES
    from ragpill.results.stored_runs import stored_runs
    from ragpill.results.summary import Tally

    rows, earlier = [], dict[object, float]()
    for _, start, end in reversed(stored_runs()):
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
        started = datetime.datetime.fromtimestamp(start.time).strftime("%Y-%m-%d %H:%M")
        sheets = shorten(", ".join(Path(sheet).name for sheet in start.sheets), 30)
        rows.append(
            [start.run_id, started, shorten(start.name, 30), sheets, rate or f"{status} (partial)", trend]
        )
    if not rows:
        print("No runs yet. `ragpill init` writes a sheet to start with.")
        return
    table = [["run", "started", "name", "sheet", "checks passed", "trend"], *rows[::-1][:limit]]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        print(shown("  ".join(map(str.ljust, row, widths)).rstrip()))
    if len(rows) > limit:
        print(f"… and {len(rows) - limit:,} older; --limit shows more.")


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
    from ragpill.reports.terminal import print_comparison, print_run

    loaded = load_run(run)
    comparison = compare(baseline, loaded) if baseline else None
    for path in out or []:
        print(f"Wrote {save_run(loaded, path, comparison)}")
    if not out:
        print_run(loaded)
        if comparison:
            print_comparison(comparison)


@app.command()
def compare(
    base: Annotated[str, typer.Argument(metavar="BASE", help="The earlier run.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The later run.")] = "latest",
    out: shared.OutOption = None,
    gate: Annotated[
        bool, typer.Option("--gate", help="Exit 1 if a case that passed no longer does.")
    ] = False,
) -> None:
    """Show what got better or worse between two runs."""
    from ragpill.api import runs
    from ragpill.reports.terminal import print_comparison

    later = runs.load_run(new)
    its_gate = baseline_gate(base, later.start) if gate else None
    baseline = its_gate and its_gate.baseline
    comparison = runs.Comparison(baseline, later) if baseline else runs.compare(base, later)
    print_comparison(comparison)
    for path in out or []:
        print(f"Wrote {comparison.save(path)}")
    if its_gate and (objections := its_gate.objections(later, comparison)):
        print(shown(f"The gate does not hold: {'; '.join(objections)}."))
        raise typer.Exit(ExitCode.GATE_FAILED)


@app.command()
def review(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A results file with verdicts.")
    ] = None,
    run: Annotated[
        str | None, typer.Option(metavar="RUN", help="Measure this run against the verdicts.")
    ] = None,
) -> None:
    """Store an expert's verdicts, and show how far the checks agree with them."""
    from ragpill.api import reviewing

    agreement = reviewing.review(file, run=run)
    print(shown(str(agreement)))
    if agreement.mlflow_error:
        raise TrackingError(agreement.mlflow_error)
