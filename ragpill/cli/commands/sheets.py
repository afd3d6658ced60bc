"""`ragpill init` and `ragpill check`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from ragpill.cli import arguments as shared
from ragpill.cli.app import ExitCode, app, shown
from ragpill.csv.sheet_options import SheetOptions


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path()) -> None:
    """Write a starter workbook and a tiny app."""
    from ragpill.api.starter import write_starter

    workbook, program = write_starter(folder)
    command = shlex.join(["ragpill", "run", str(workbook), "--task", f"{program}:answer"])
    print(f"Wrote {workbook} and {program}. Run them with:\n\n  {command}")


@app.command()
@shared.taking("options", SheetOptions)
def check(
    sheets: shared.SheetsArgument,
    judge: Annotated[
        bool, typer.Option("--judge", help="Also try the examples of the judge's rows.")
    ] = False,
    *,
    options: SheetOptions,
) -> None:
    """Find what is wrong with a sheet, without calling the app."""
    from ragpill.api.sheet_check import check_testset

    report = check_testset(sheets, judge=judge, **options)
    print(shown(str(report)))
    raise typer.Exit(
        ExitCode.BAD_INPUT if report.problems else ExitCode.OK if report.ok else ExitCode.GATE_FAILED
    )
