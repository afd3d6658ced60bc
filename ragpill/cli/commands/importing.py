"""`ragpill import`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from ragpill.cli import arguments as shared
from ragpill.cli.app import app, shown
from ragpill.errors import UsageError


@app.command("import")
def import_sheet(
    table: Annotated[
        str | None, typer.Argument(metavar="[TABLE]", help="CSV, a workbook, JSONL or JSON.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The new sheet: .xlsx or .csv.")] = Path(
        "testset.xlsx"
    ),
    column: Annotated[
        list[str] | None, typer.Option(metavar="ROLE=HEADER", help="Such as reference=solution.")
    ] = None,
    traces: Annotated[
        str | None, typer.Option(metavar="EXPERIMENT", help="In place of a table: this experiment's traces.")
    ] = None,
    filter_string: Annotated[
        str | None, typer.Option("--filter", metavar="TEXT", help="Only the traces that this filter finds.")
    ] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", help="Only the newest so many traces.")] = None,
) -> None:
    """Make a sheet of a table of gold answers, or of MLflow's traces."""
    if (table is None) == (traces is None):
        raise UsageError("give either a table or --traces EXPERIMENT.")
    if table and (filter_string or limit is not None):
        raise UsageError("--filter and --limit go with --traces.")
    from ragpill.api.importing import sheet_of_table, sheet_of_traces

    columns = shared.pairs("--column", column)
    if table:
        draft, source = sheet_of_table(table, out, columns), ["--task", "app.py:answer"]
    else:
        draft, run = sheet_of_traces(traces or "", out, columns, filter_string, limit)
        source = ["--answers", run.run_id]
    print(shown("\n".join(draft.notes)))
    for warning in draft.warnings:
        print(f"warning: {shown(warning)}", file=sys.stderr)
    print(f"Wrote {out}. Run it with:\n\n  {shlex.join(['ragpill', 'run', str(out), *source])}")
